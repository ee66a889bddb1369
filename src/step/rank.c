/* The one place that decides the rank, and how each dependent feature is made of the others.

   A singular value counts if it is above the noise of its columns. The cheapest of these tests that
   gives a clear answer decides:

   1. An estimate of |R^-1| shows that all the features are independent. That is nearly all data.
   2. The features whose pivots are only noise go last, and that estimate shows the rest to be
      independent. That is the usual dependence, such as nested categories, at any size. With many
   more features than rows, a few of the first are searched for a basis.
   3. QR with column pivoting (Businger and Golub, 1965) brings a basis to the front, likewise.
   4. dgelsd counts the singular values, with each column divided by its noise.

   Each feature outside the basis is then written as a combination C of it, with exact zeros where
   it takes no part, and minimum_norm.c picks the shortest solution. */
#include "base/random.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/system.h"

enum {
    MOST_CORRECTIONS = 200,
    STRIP = 512,      /* columns that are rotated at once */
    FEW_FEATURES = 32 /* with no more, the SVD costs too little to be worth avoiding */
};

/* A basis that was not chosen by pivoting may be worse conditioned than need be. This much is
   harmless. */
static const double most_unpivoted_condition = 1e4;

/* Far above the rounding of a column's length, and far below any tolerance's own precision. */
static const double tie_break = 0x1p-36;

/* The least singular value, in unit coordinates, that is more than noise at a place in the order.
   Under a rank tolerance all columns are equally long, and rounding would choose the first pivot,
   and so the fit. The tolerance rises a little from each feature to the next, so that the earlier
   wins. */
static double noise_at(const lr_system *system, size_t place) {
    const size_t feature = system->order[place];
    const double noise = system->noise[feature] / system->lengths[feature];
    const double tolerance = system->tolerance * (1 + tie_break * (double)feature);
    return noise > tolerance ? noise : tolerance;
}

double lr_noise_share(const lr_system *system) {
    double noise = 0;
    for (size_t place = 0; place < system->active; place++)
        noise = fmax(noise, noise_at(system, place));
    return noise * system->inverse_norm;
}

/* Takes the first `basic` features of a triangle as the basis, and estimates its condition. Returns
   whether that is clearly the rank. `work` holds a column. */
static bool take_basis(lr_system *system, lr_mat rows, size_t basic, double *work) {
    system->basic = basic;
    system->factor = lr_part(rows, 0, 0, basic, system->active);
    /* A column of length 1 bounds both norms from below. */
    system->inverse_norm = fmax(lr_inverse_norm(system->factor, work), 1);
    system->condition = system->inverse_norm * fmax(lr_triangle_norm(system->factor, work), 1);
    system->misfit = 0;
    double squares = 0;
    for (size_t j = basic; basic < rows.rows && j < system->active; j++) {
        const double misfit = lr_norm(lr_col(rows, j) + basic, rows.rows - basic);
        system->misfit = fmax(system->misfit, misfit);
        squares += pow(misfit / noise_at(system, j), 2);
    }
    return squares <= 1 && lr_is_clearly_independent(system);
}

static bool has_pivot(const lr_system *system, lr_mat rows, size_t j) {
    return j < rows.rows && fabs(lr_col(rows, j)[j]) > noise_at(system, j);
}

/* Puts the features in the order that their columns have taken. It overwrites `places`. */
static void reorder(lr_system *system, size_t *places, size_t count) {
    for (size_t j = 0; j < count; j++)
        places[j] = system->order[places[j]];
    memcpy(system->order, places, count * sizeof(size_t));
}

/* Moves the rows and columns of a triangle that have no pivot to the end. The others are still a
   triangle, and a QR update adds what those rows have in its columns. */
static linreg_status defer_small_pivots(lr_arena *arena, lr_system *system, lr_mat rows,
                                        size_t *basic) {
    const lr_mark mark = lr_arena_mark(arena);
    double *column = lr_take(arena, rows.rows, sizeof(double));
    size_t *places = lr_take(arena, rows.rows, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    for (size_t j = 0; j < rows.rows; j++)
        if (has_pivot(system, rows, j))
            places[count++] = j;
    *basic = count;
    for (size_t j = 0; j < rows.rows; j++)
        if (!has_pivot(system, rows, j))
            places[count++] = j;
    const lr_mat deferred = lr_take_mat(arena, rows.rows, rows.rows - *basic);
    LR_TRY(arena->status);
    for (size_t k = 0; k < deferred.cols; k++)
        lr_mat_copy(lr_cols(rows, places[*basic + k], 1), lr_cols(deferred, k, 1));
    for (size_t j = 0; j < rows.cols; j++) {
        const double *from = j < *basic      ? lr_col(rows, places[j])
                             : j < rows.rows ? lr_col(deferred, j - *basic)
                                             : lr_col(rows, j);
        for (size_t i = 0; i < rows.rows; i++)
            column[i] = from[places[i]];
        memcpy(lr_col(rows, j), column, rows.rows * sizeof(double));
    }
    reorder(system, places, rows.rows);
    lr_arena_rewind(arena, mark);
    const lr_mat below = lr_part(rows, *basic, 0, rows.rows - *basic, rows.cols);
    LR_TRY(lr_qr_update(arena, lr_part(rows, 0, 0, *basic, rows.cols), below, false, NULL));
    lr_mat_clear(lr_cols(below, 0, *basic));
    return LINREG_OK;
}

/* Multiplies the first features' columns by their noises, or divides by them. */
static void scale_by_noise(const lr_system *system, lr_mat rows, bool divide) {
    for (size_t j = 0; j < rows.cols; j++) {
        const double noise = noise_at(system, j);
        lr_kernels()->copy(lr_col(rows, j), false, rows.rows, divide ? 1 / noise : noise, 0,
                           lr_col(rows, j));
    }
}

/* b = Q^T b. Beside a wide b it costs little to form Q, and a product with that is twice as fast as
   the reflectors. */
static linreg_status rotate(lr_arena *arena, lr_mat a, const double *tau, lr_mat b) {
    if (b.cols < 2 * b.rows)
        return lr_apply_q(arena, a, tau, LR_TRANSPOSED, b);
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat q = lr_take_mat(arena, b.rows, b.rows), room = lr_take_mat(arena, b.rows, STRIP);
    LR_TRY(arena->status);
    for (size_t i = 0; i < q.rows; i++)
        lr_col(q, i)[i] = 1;
    LR_TRY(lr_apply_q(arena, a, tau, LR_TRANSPOSED, q));
    for (size_t j = 0; j < b.cols; j += STRIP) {
        const lr_mat strip = lr_cols(b, j, lr_min(STRIP, b.cols - j));
        LR_TRY(lr_progress(arena, 2 * (double)(strip.rows * strip.cols) * (double)q.rows));
        lr_mat_copy(strip, room);
        lr_gemm(1, q, LR_AS_IS, lr_cols(room, 0, strip.cols), LR_AS_IS, 0, strip);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Leaves [R Q^T Z] in `rows`, with those of the first `count` features that stand furthest above
   their noise first. */
static linreg_status pivot(lr_arena *arena, lr_system *system, lr_mat rows, size_t count,
                           size_t *basic) {
    const lr_mat a = lr_cols(rows, 0, count);
    size_t *places = lr_take(arena, a.cols, sizeof(size_t));
    double *tau = lr_take(arena, a.rows, sizeof(double));
    LR_TRY(arena->status);
    scale_by_noise(system, a, true);
    LR_TRY(lr_qr(arena, a, tau, places));
    LR_TRY(rotate(arena, a, tau, lr_cols(rows, a.cols, rows.cols - a.cols)));
    reorder(system, places, count);
    for (size_t j = 0; j < a.rows; j++)
        lr_mat_clear(lr_part(a, j + 1, j, a.rows - j - 1, 1));
    scale_by_noise(system, a, false);
    for (*basic = 0; has_pivot(system, rows, *basic);)
        ++*basic;
    return LINREG_OK;
}

/* The basis, by the tests above. `w` comes as zeros, and gets dgelsd's solutions if that
   decides. */
static linreg_status find_basis(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    double *work = lr_take(arena, rows.rows, sizeof(double));
    LR_TRY(arena->status);
    const bool square = rows.rows == system->active;
    const bool avoid_svd =
        (rows.rows > FEW_FEATURES || system->wide_ridge) && system->tolerance == 0;
    size_t basic = rows.rows;
    if (square && take_basis(system, rows, basic, work))
        return LINREG_OK;
    if (avoid_svd && (square || 3 * rows.rows < system->active)) {
        LR_TRY(square ? defer_small_pivots(arena, system, rows, &basic)
                      : pivot(arena, system, rows, 5 * rows.rows / 4, &basic));
        if (take_basis(system, rows, basic, work) && system->condition < most_unpivoted_condition)
            return LINREG_OK;
    }
    LR_TRY(pivot(arena, system, rows, system->active, &basic));
    if (avoid_svd && take_basis(system, rows, basic, work))
        return LINREG_OK;
    const lr_mat r = lr_cols(rows, 0, rows.rows);
    scale_by_noise(system, r, true);
    LR_TRY(lr_dgelsd(arena, r, lr_cols(rows, system->active, w.cols), 1,
                     lr_part(w, 0, 0, r.rows, w.cols), &basic));
    scale_by_noise(system, r, false);
    for (size_t target = 0; target < w.cols; target++)
        for (size_t j = 0; j < rows.rows; j++)
            lr_col(w, target)[j] /= noise_at(system, j);
    take_basis(system, rows, basic, work);
    return LINREG_OK;
}

/* How much noise of length 1 in a dependent feature can move each of its coefficients on the basis:
   the lengths of the rows of R^-1. They are the deviations of R^-1 v for a random v of variance 1,
   and a few draws give them to a factor of 2. */
static void find_sensitivities(lr_mat r, double *lengths, double *v) {
    enum {
        DRAWS = 8
    };
    uint64_t state = 1;
    for (int draw = 0; draw < DRAWS; draw++) {
        for (size_t i = 0; i < r.rows; i++)
            v[i] = (double)(int64_t)lr_random(&state) * 0x1p-63 * sqrt(3.0 / DRAWS);
        lr_back_solve(r, v);
        for (size_t i = 0; i < r.rows; i++)
            lengths[i] = hypot(lengths[i], v[i]);
    }
}

/* Fits R c again on the entries of `kept` that aren't zero, and gives the distance that is left. */
static linreg_status refit(lr_arena *arena, lr_mat r, const double *c, double *kept, size_t count,
                           double *distance) {
    const lr_mat a = lr_take_mat(arena, r.rows, count), b = lr_take_mat(arena, r.rows, 1);
    LR_TRY(arena->status);
    for (size_t i = 0, k = 0; i < r.rows; i++) {
        if (kept[i] != 0)
            lr_mat_copy(lr_cols(r, i, 1), lr_cols(a, k++, 1));
        else if (c[i] != 0)
            lr_kernels()->axpy(c[i], lr_col(r, i), b.values, i + 1);
    }
    LR_TRY(lr_dgels(arena, a, b));
    for (size_t i = 0, k = 0; i < r.rows; i++)
        if (kept[i] != 0)
            kept[i] += b.values[k++];
    *distance = lr_norm(b.values + count, r.rows - count);
    return LINREG_OK;
}

/* Zeroes the coefficients of one dependent feature that are only noise. In the caller's units such
   an entry could outweigh the real ones. Where the basis is ill-conditioned, noise in one entry
   cancels noise in others, so the rest are then fitted again. All those fits together should cost
   no more than a QR of 256 columns, so a large one is made only if the combination would be lost
   without it. */
static linreg_status drop_noise(lr_arena *arena, lr_system *system, const double *sensitivity,
                                double noise, double *c) {
    const lr_mat r = lr_cols(system->factor, 0, system->basic);
    double *kept = lr_take(arena, r.rows, sizeof(double));
    double *dropped = lr_take_zeros(arena, r.rows, sizeof(double));
    LR_TRY(arena->status);
    size_t count = 0;
    for (size_t i = 0; i < r.rows; i++) {
        kept[i] = fabs(c[i]) > noise * sensitivity[i] ? c[i] : 0;
        count += kept[i] != 0;
        if (kept[i] != c[i])
            lr_kernels()->axpy(c[i], lr_col(r, i), dropped, i + 1);
    }
    const size_t affordable =
        256 + lr_min(r.rows, 256) * lr_min(system->active, 256) / (system->active - r.rows);
    const double moved = lr_norm(dropped, r.rows);
    double distance = 0;
    if (count * count > affordable && moved <= noise / 2)
        system->misfit = fmax(system->misfit, moved);
    else if (moved > 2 * LR_SUM_ERROR && count > 0)
        LR_TRY(refit(arena, r, c, kept, count, &distance));
    if (count > 0 && distance <= 2 * noise)
        memcpy(c, kept, r.rows * sizeof(double));
    return LINREG_OK;
}

static bool is_all_above_noise(const double *c, const double *sensitivity, double noise,
                               size_t count) {
    size_t i = 0;
    while (i < count && fabs(c[i]) > noise * sensitivity[i])
        i++;
    return i == count;
}

/* Cleans C of noise, and marks the features that take part in what is left. `*whole` comes as C,
   and stays what that was. */
static linreg_status mark_dependents(lr_arena *arena, lr_system *system, lr_mat *whole) {
    const size_t basic = system->basic;
    const lr_mat r = lr_cols(system->factor, 0, basic);
    double *sensitivity = lr_take_zeros(arena, basic, sizeof(double));
    double *noise = lr_take(arena, system->active, sizeof(double));
    double *inherited = lr_take(arena, basic, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < system->active; j++)
        noise[j] = noise_at(system, j);
    const double cells = (double)basic * (double)basic;
    find_sensitivities(r, sensitivity, inherited);
    for (size_t j = basic, unmarked = basic; j < system->active; j++) {
        double *c = lr_col(system->factor, j);
        for (size_t i = 0; i < basic; i++)
            inherited[i] = c[i] * noise[i];
        const double squares = noise[j] * noise[j] + lr_kernels()->dot(inherited, inherited, basic);
        LR_TRY(lr_progress(arena, cells));
        const bool is_clean = is_all_above_noise(c, sensitivity, sqrt(squares), basic);
        if (!is_clean && lr_col(*whole, j - basic) == c) {
            const lr_mat own = *whole;
            *whole = lr_take_mat(arena, own.rows, own.cols);
            LR_TRY(arena->status);
            lr_mat_copy(own, *whole);
        }
        const lr_mark mark = lr_arena_mark(arena);
        if (!is_clean)
            LR_TRY(drop_noise(arena, system, sensitivity, sqrt(squares), c));
        lr_arena_rewind(arena, mark);
        system->states[system->order[j]] = LINREG_STATE_DEPENDENT;
        for (size_t i = 0; i < basic && unmarked > 0; i++) {
            if (c[i] == 0 || system->states[system->order[i]] == LINREG_STATE_DEPENDENT)
                continue;
            system->states[system->order[i]] = LINREG_STATE_DEPENDENT;
            unmarked--;
        }
    }
    return LINREG_OK;
}

/* Makes w the shortest solution of R [I C] w = z, by corrections while its residual shrinks. The
   first takes out dgelsd's error, which grows with the spread of the noises. More are needed only
   under a tolerance, where what drop_noise() took from C can be far more than rounding. */
static linreg_status fit_rows(lr_arena *arena, const lr_system *system, lr_mat c, const double *z,
                              double *w) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, system->active, 3),
                 step = lr_part(room, 0, 0, c.rows, 1);
    const lr_mat r = lr_cols(system->factor, 0, c.rows);
    LR_TRY(arena->status);
    double *candidate = memcpy(lr_col(room, 1), w, room.rows * sizeof(double));
    double *on_basis = lr_col(room, 2), last = INFINITY;
    for (int steps = 0; steps < MOST_CORRECTIONS; steps++) {
        memcpy(on_basis, candidate, c.rows * sizeof(double));
        memcpy(step.values, z, c.rows * sizeof(double));
        lr_gemv(1, c, LR_AS_IS, candidate + c.rows, 1, on_basis);
        lr_gemv(-1, r, LR_AS_IS, on_basis, 1, step.values);
        const double size = lr_norm(step.values, step.rows);
        if (steps > 1 && !(size < last))
            break;
        last = size;
        memcpy(w, candidate, room.rows * sizeof(double));
        if (steps == 1 && system->tolerance == 0)
            break;
        LR_TRY(lr_solve_triangle(arena, r, step));
        lr_axpy(1, step.values, candidate, step.rows);
        LR_TRY(lr_minimise_norm(arena, system, candidate));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_solve_at_rank(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w) {
    LR_TRY(find_basis(arena, system, rows, w));
    const size_t basic = rows.rows = system->basic;
    if (basic == system->active) {
        lr_mat_copy(lr_cols(rows, basic, w.cols), w);
        if (!system->reduction.moments.merged || w.cols > 1)
            return lr_solve_triangle(arena, system->factor, w);
        lr_back_solve(system->factor, w.values);
        return LINREG_OK;
    }
    lr_mat c = lr_cols(rows, basic, system->active - basic);
    LR_TRY(lr_progress(arena, (double)(basic * c.cols) * (double)basic));
    lr_solve_left(lr_cols(rows, 0, basic), LR_AS_IS, c);
    LR_TRY(mark_dependents(arena, system, &c));
    LR_TRY(lr_minimum_norm_init(arena, system));
    for (size_t target = 0; target < w.cols && !system->wide_ridge; target++)
        LR_TRY(
            fit_rows(arena, system, c, lr_col(rows, system->active + target), lr_col(w, target)));
    return LINREG_OK;
}
