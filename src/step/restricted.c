/* An equality is one more row, with no noise. So it can identify what the data alone can't, as when
   the effects of all of a category's levels add up to 0, and the rank is that of both together.

   If the columns of N span the moves that keep the equalities, the covariance is
   N (N^T X^T X N)^-1 N^T. That is W W^T for W = N U^-1, where U is the triangle of X N. N comes
   from elimination, not from a projection, so a small variance beside a large one keeps its digits.
 */
#include "step/restricted.h"

#include "linalg/linalg.h"
#include "step/factor.h"
#include "step/tableau.h"

enum {
    NO_EFFECT = -200 /* the exponent of a tiny unit */
};

void lr_unit_exponents(const lr_problem *problem, const lr_moments *moments, size_t target,
                       int *exponents) {
    const bool intercept = problem->design.intercept;
    const int y = ilogb(moments->columns[moments->features + target].scale);
    for (size_t j = 0; j < moments->features; j++) {
        const double root = sqrt(fmin(lr_ridge_factor(problem, moments, j), 0x1p900));
        const double length = lr_column_varies(moments, j, intercept)
                                  ? fmax(lr_column_length(moments, j, intercept), root)
                                  : root;
        exponents[j] =
            y - ilogb(moments->columns[j].scale) + (length > 0 ? ilogb(length) : NO_EFFECT);
    }
}

/* The tableau of the first target, and what turns its factors into those of scaled units. */
static linreg_status open_tableau(lr_arena *arena, const lr_problem *problem,
                                  const lr_moments *moments, lr_tableau *tableau, double **units) {
    int *exponents = lr_take(arena, moments->features, sizeof(int));
    *units = lr_take(arena, moments->features, sizeof(double));
    LR_TRY(arena->status);
    lr_unit_exponents(problem, moments, 0, exponents);
    const int y = ilogb(moments->columns[moments->features].scale);
    for (size_t j = 0; j < moments->features; j++)
        (*units)[j] = ldexp(1, exponents[j] - y + ilogb(moments->columns[j].scale));
    return lr_tableau_init(arena, problem, exponents, tableau);
}

/* The rows that restrict features that vary. A constant feature takes up its row by itself. */
static linreg_status gather_equalities(lr_arena *arena, const lr_problem *problem,
                                       const lr_moments *moments, lr_mat *rows) {
    lr_tableau tableau;
    double *units;
    LR_TRY(open_tableau(arena, problem, moments, &tableau, &units));
    *rows = lr_take_mat(arena, tableau.rows, moments->features + moments->targets);
    LR_TRY(arena->status);
    rows->rows = 0;
    for (size_t i = 0; i < tableau.rows; i++) {
        if (!lr_column_varies(moments, tableau.basic[i], problem->design.intercept))
            continue;
        for (size_t j = 0; j < moments->features; j++)
            lr_col(*rows, j)[rows->rows] = lr_tableau_row(&tableau, i)[j].hi * units[j];
        rows->rows++;
    }
    return LINREG_OK;
}

/* A factor with as many rows as features is a triangle. */
static linreg_status stack(lr_arena *arena, lr_mat rows, size_t features, lr_mat *factor) {
    const lr_mat own = *factor;
    const lr_mat both = lr_take_mat(arena, own.rows + rows.rows, own.cols);
    LR_TRY(arena->status);
    lr_mat_copy(own, both);
    lr_mat_copy(rows, lr_part(both, own.rows, 0, rows.rows, own.cols));
    *factor = both;
    if (both.rows < features)
        return LINREG_OK;
    const size_t top = own.rows == features ? features : 0;
    *factor = top ? lr_part(both, 0, 0, top, own.cols) : lr_take_mat(arena, features, own.cols);
    LR_TRY(arena->status);
    return lr_absorb_rows(arena, *factor, lr_part(both, top, 0, both.rows - top, own.cols), false,
                          NULL);
}

linreg_status lr_restricted_system_init(lr_arena *arena, const lr_reduction *reduction,
                                        const lr_problem *problem, lr_system *system, lr_mat *w) {
    lr_reduction stacked = *reduction;
    lr_mat rows = {0};
    if (problem->constraints.equalities > 0 && !lr_has_ridge(&problem->penalty)) {
        LR_TRY(gather_equalities(arena, problem, &reduction->moments, &rows));
        LR_TRY(stack(arena, rows, reduction->moments.features, &stacked.factor));
    }
    LR_TRY(lr_system_init(arena, &stacked, problem, false, system, w));
    system->reduction = *reduction;
    system->restrictions = lr_min(rows.rows, system->basic);
    return LINREG_OK;
}

/* Pivots until every basic variable that varies is in the system's basis, since its dependent
   features are held at 0 here. `places` has each feature's place in the system's order. */
static bool pivot_into_basis(const lr_system *system, const size_t *places, lr_tableau *tableau) {
    for (size_t i = 0; i < tableau->rows; i++) {
        const lr_dd *cells = lr_tableau_row(tableau, i);
        const size_t basic = tableau->basic[i];
        if (places[basic] >= system->active && system->problem->design.intercept &&
            system->reduction.moments.columns[basic].mean.hi != 0)
            return false; /* a constant trades its share of the equality with the intercept */
        if (places[basic] < system->basic || places[basic] >= system->active)
            continue;
        size_t best = system->order[0];
        for (size_t place = 0; place < system->basic; place++)
            if (fabs(cells[system->order[place]].hi) > fabs(cells[best].hi))
                best = system->order[place];
        if (system->basic == 0 || cells[best].hi == 0)
            return false;
        lr_tableau_pivot(tableau, i, best, LR_HELD);
    }
    return true;
}

/* Writes N into the first columns of w, and returns them. */
static lr_mat null_space(const lr_system *system, const lr_tableau *tableau, const size_t *places,
                         const double *units, lr_mat w) {
    size_t count = 0;
    for (size_t place = 0; place < system->basic; place++) {
        const size_t j = system->order[place];
        if (tableau->roles[j] == LR_BASIC)
            continue;
        double *move = lr_col(w, count++);
        move[place] = system->lengths[j] / units[j];
        for (size_t i = 0; i < tableau->rows; i++) {
            const size_t basic = tableau->basic[i];
            if (places[basic] < system->basic)
                move[places[basic]] =
                    -lr_tableau_row(tableau, i)[j].hi * (system->lengths[basic] / units[basic]);
        }
    }
    return lr_cols(w, 0, count);
}

linreg_status lr_restriction(lr_arena *arena, const lr_system *system, lr_mat w) {
    const lr_moments *moments = &system->reduction.moments;
    size_t *places = lr_take(arena, moments->features, sizeof(size_t));
    double *tau = lr_take(arena, system->basic, sizeof(double)), *units;
    const lr_mat room = lr_take_mat(arena, system->basic, system->basic);
    lr_tableau tableau;
    LR_TRY(open_tableau(arena, system->problem, moments, &tableau, &units));
    for (size_t place = 0; place < moments->features; place++)
        places[system->order[place]] = place;
    const bool known = pivot_into_basis(system, places, &tableau);
    for (size_t j = 0; j < w.cols; j++)
        lr_kernels()->fill(known ? 0 : NAN, lr_col(w, j), w.rows);
    if (!known)
        return LINREG_OK;
    const lr_mat n = null_space(system, &tableau, places, units, w), u = lr_cols(room, 0, n.cols);
    for (size_t k = 0; k < n.cols; k++)
        for (size_t place = 0; place < n.rows; place++)
            if (lr_col(n, k)[place] != 0)
                lr_kernels()->axpy(lr_col(n, k)[place], lr_col(system->factor, place), lr_col(u, k),
                                   place + 1);
    LR_TRY(lr_qr(arena, u, tau, NULL));
    lr_solve_right(n, lr_part(u, 0, 0, n.cols, n.cols), LR_AS_IS);
    return LINREG_OK;
}
