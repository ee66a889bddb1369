/* Of all the solutions with the same fitted values, the shortest in the caller's units.

   The shortest ones are the row space of [I C], once that is put in the caller's units. There its
   entries can be of any size, so pivots are first exchanged until it is [I M] with M small. Then
   I + M M^T is well conditioned, and the projection is [I M]^T (I + M M^T)^-1 [I M]. Every step
   keeps exact zeros, so a feature is untouched by dependences that it has no part in. */
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/system.h"

/* However large the error of C, an entry that keeps this share of itself in an exchange is real. */
static const double largest_noise = 1e-6;

/* Sizes are kept between this and its inverse, so that their products with entries stay in
   range. */
static const double largest_size = 0x1p1000;

/* The error of an entry of C. */
static double entry_error(const lr_system *system) {
    return system->inverse_norm * (4 * LR_ROUNDOFF + system->misfit);
}

/* Only the sizes' ratios matter, so they are centred in the range of a double. */
static void measure_sizes(const lr_system *system, lr_minimum_norm *shortest) {
    const lr_moments *moments = &system->reduction.moments;
    const lr_penalty *penalty = &system->problem->penalty;
    const bool unitless = lr_is_penalised(penalty) && penalty->standardize;
    double least = INFINITY, most = 0;
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double size = system->lengths[j] / sqrt(moments->weight) / moments->columns[j].scale;
        shortest->places[place] = place;
        shortest->sizes[place] = unitless ? 1 : fmin(fmax(size, 1 / largest_size), largest_size);
        least = fmin(least, shortest->sizes[place]);
        most = fmax(most, shortest->sizes[place]);
    }
    const double middle = lr_unit_scale(sqrt(least) * sqrt(most));
    for (size_t place = 0; place < system->active; place++)
        shortest->sizes[place] = system->wide_ridge ? 1 / lr_penalty_root(system, place)
                                                    : shortest->sizes[place] * middle;
}

/* A Gauss-Jordan step that makes column `col` of M the pivot of `row`. */
static void exchange(lr_minimum_norm *shortest, size_t row, size_t col, double noise) {
    const lr_mat m = shortest->others;
    double *pivots = lr_col(m, col);
    const double pivot = pivots[row];
    for (size_t j = 0; j < m.cols; j++) {
        double *column = lr_col(m, j);
        const double ratio = column[row] / pivot;
        if (j == col || ratio == 0)
            continue;
        for (size_t i = 0; i < m.rows; i++) {
            const double rest = column[i] - ratio * pivots[i];
            column[i] = fabs(rest) > noise * fabs(column[i]) ? rest : 0;
        }
        column[row] = ratio;
    }
    for (size_t i = 0; i < m.rows; i++)
        pivots[i] = i == row ? 1 / pivot : -pivots[i] / pivot;

    const size_t other = m.rows + col, place = shortest->places[row];
    const double size = shortest->sizes[row];
    shortest->places[row] = shortest->places[other];
    shortest->sizes[row] = shortest->sizes[other];
    shortest->places[other] = place;
    shortest->sizes[other] = size;
}

/* The column of a row's largest entry in the caller's units, if that is much larger than its pivot;
   or else SIZE_MAX. */
static size_t better_pivot(const lr_minimum_norm *shortest, size_t row) {
    const lr_mat m = shortest->others;
    size_t best = SIZE_MAX;
    double largest = 4 * shortest->sizes[row];
    for (size_t j = 0; j < m.cols; j++) {
        const double entry = fabs(lr_col(m, j)[row]) * shortest->sizes[m.rows + j];
        best = entry > largest ? j : best;
        largest = entry > largest ? entry : largest;
    }
    return best;
}

/* Each exchange multiplies the pivots' determinant by more than 4, so the sweeps come to an end. */
static linreg_status exchange_pivots(lr_arena *arena, lr_minimum_norm *shortest, double noise) {
    const lr_mat m = shortest->others;
    double *largest = lr_take(arena, m.rows, sizeof(double));
    LR_TRY(arena->status);
    bool exchanged = true;
    for (int sweeps = 0; exchanged && sweeps < 32; sweeps++) {
        exchanged = false;
        /* A search along a row is slow, so a pass down the columns first shows which rows need
           one. */
        memset(largest, 0, m.rows * sizeof(double));
        for (size_t j = 0; j < m.cols; j++)
            for (size_t i = 0; i < m.rows; i++) {
                const double entry = fabs(lr_col(m, j)[i]) * shortest->sizes[m.rows + j];
                largest[i] = entry > largest[i] ? entry : largest[i];
            }
        for (size_t i = 0; i < m.rows; i++) {
            const size_t best =
                largest[i] > 4 * shortest->sizes[i] ? better_pivot(shortest, i) : SIZE_MAX;
            if (best == SIZE_MAX)
                continue;
            LR_TRY(lr_progress(arena, 100 * (double)m.rows * (double)m.cols));
            exchange(shortest, i, best, noise);
            exchanged = true;
        }
    }
    return LINREG_OK;
}

/* Scales M, and finds its amplifications. A shortest solution has w_j = the sum of C_ij w_i
   (size_j / size_i)^2 for each feature j that is not a pivot. An error in C moves w_j by that much,
   and the pivots along the null vector with it. */
static void put_in_callers_units(const lr_minimum_norm *shortest) {
    const lr_mat m = shortest->others;
    double *restrict squares = shortest->amplifications, *restrict per_size = squares + m.rows;
    for (size_t i = 0; i < m.rows; i++)
        per_size[i] = 1 / shortest->sizes[i];
    for (size_t j = 0; j < m.cols; j++) {
        double *restrict c = lr_col(m, j);
        const double size = shortest->sizes[m.rows + j], null_squares = 1 + lr_dot(c, c, m.rows);
        for (size_t i = 0; i < m.rows; i++) {
            const double ratio = (c[i] != 0 ? size : 0) * per_size[i];
            const double term = ratio * ratio * null_squares;
            squares[i] += term * term;
            c[i] = c[i] * size * per_size[i];
        }
    }
    for (size_t i = 0; i < m.rows; i++)
        squares[i] = sqrt(squares[i]);
}

linreg_status lr_minimum_norm_init(lr_arena *arena, lr_system *system) {
    const size_t basic = system->basic, dependent = system->active - basic;
    lr_minimum_norm *shortest = &system->shortest;
    shortest->places = lr_take(arena, system->active, sizeof(size_t));
    shortest->sizes = lr_take(arena, system->active, sizeof(double));
    const lr_mat m = shortest->others =
        lr_mat_of(lr_take(arena, lr_max(basic, 1), dependent * sizeof(double)), basic, dependent);
    const size_t side = system->wide_ridge ? basic : lr_min(basic, dependent);
    shortest->cholesky = lr_take_mat(arena, side, side);
    shortest->amplifications = lr_take_zeros(arena, basic, 2 * sizeof(double));
    LR_TRY(arena->status);
    measure_sizes(system, shortest);
    lr_mat_copy(lr_cols(system->factor, basic, dependent), m);
    LR_TRY(exchange_pivots(arena, shortest, fmin(16 * entry_error(system), largest_noise)));
    put_in_callers_units(shortest);
    for (size_t i = 0; i < side; i++)
        lr_col(shortest->cholesky, i)[i] = 1;
    LR_TRY(lr_progress(arena, (double)(basic * dependent) * (double)side));
    lr_syrk(m, side < basic ? LR_TRANSPOSED : LR_AS_IS, shortest->cholesky);
    LR_TRY(lr_progress(arena, (double)(side * side) * (double)side));
    if (!lr_cholesky(shortest->cholesky))
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "dependent columns differ too much in size to be fitted");
    return LINREG_OK;
}

/* y = factor op(M) x + keep y */
static void multiply(double factor, lr_mat m, lr_op op, lr_mat x, double keep, lr_mat y) {
    if (x.cols == 1)
        lr_gemv(factor, m, op, x.values, keep, y.values);
    else
        lr_gemm(factor, m, op, x, LR_AS_IS, keep, y);
}

/* The pivots' part p_B of the projection solves (I + M M^T) p_B = v_B + M v_D, and p_D is M^T p_B.
   A round corrects p_B from the residual v_B - p_B + M (v_D - p_D), so the second takes out the
   Cholesky factor's rounding. With fewer columns than rows, (I + M M^T)^-1 is
   I - M (I + M^T M)^-1 M^T. */
void lr_project_on_rows(const lr_minimum_norm *shortest, lr_mat v, lr_mat p, lr_mat work) {
    const lr_mat m = shortest->others, others = lr_part(work, m.rows, 0, m.cols, v.cols);
    const lr_mat pivots = lr_part(work, 0, 0, m.rows, v.cols);
    const bool by_columns = shortest->cholesky.rows < m.rows;
    for (int round = 0; round < 2; round++) {
        for (size_t j = 0; j < v.cols; j++)
            for (size_t k = 0; k < v.rows; k++)
                lr_col(work, j)[k] = lr_col(v, j)[k] - lr_col(p, j)[k];
        multiply(1, m, LR_AS_IS, others, 1, pivots);
        if (by_columns)
            multiply(1, m, LR_TRANSPOSED, pivots, 0, others);
        for (size_t j = 0; j < v.cols; j++)
            lr_cholesky_solve(shortest->cholesky, lr_col(by_columns ? others : pivots, j));
        if (by_columns)
            multiply(-1, m, LR_AS_IS, others, 1, pivots);
        for (size_t j = 0; j < v.cols; j++)
            lr_axpy(1, lr_col(pivots, j), lr_col(p, j), m.rows);
        multiply(1, m, LR_TRANSPOSED, lr_part(p, 0, 0, m.rows, v.cols), 0,
                 lr_part(p, m.rows, 0, m.cols, v.cols));
    }
}

linreg_status lr_minimise_norm(lr_arena *arena, const lr_system *system, double *w) {
    const lr_minimum_norm *shortest = &system->shortest;
    if (system->basic == system->active)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, system->active, 3);
    LR_TRY(arena->status);
    double *v = lr_col(room, 0), *p = lr_col(room, 1);
    for (size_t k = 0; k < system->active; k++)
        v[k] = w[shortest->places[k]] / shortest->sizes[k];
    lr_project_on_rows(shortest, lr_cols(room, 0, 1), lr_cols(room, 1, 1), lr_cols(room, 2, 1));
    for (size_t k = 0; k < system->active; k++)
        w[shortest->places[k]] = p[k] * shortest->sizes[k];
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* A step that keeps the fitted values is rounded too, and so is the basis's share of w. */
double lr_minimum_norm_error(const lr_system *system, const lr_dd *w, double length) {
    if (system->basic == system->active)
        return 0;
    double moved = 0;
    for (size_t i = 0; i < system->basic; i++) {
        const size_t j = system->order[system->shortest.places[i]];
        if (w[j].hi != 0)
            moved = hypot(moved, w[j].hi * system->lengths[j] * system->shortest.amplifications[i]);
    }
    return entry_error(system) * (moved + length);
}
