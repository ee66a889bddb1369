/* The reduction doesn't know of the intercept or the penalty. Here both become rows:

   1. Features that don't vary are set aside, and the rest are scaled to length 1.
   2. Without an intercept, a row of the means undoes the centring. Ridge adds a row for each
   feature.
   3. Householder's QR brings all the rows into one triangle.
   4. rank.c finds its rank and solves it.

   With fewer rows than features, rank.c or wide_ridge.c works on the rows as they are. */
#include "step/system.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"

/* Sets aside the features that are constant, or whose ridge is so large that their coefficient is
   0. */
static linreg_status choose_active(lr_arena *arena, lr_system *system) {
    const lr_moments *moments = &system->reduction.moments;
    const size_t features = moments->features;
    const bool intercept = system->problem->design.intercept;
    system->lengths = lr_take(arena, 2 * features, sizeof(double));
    system->order = lr_take(arena, features, sizeof(size_t));
    system->states = lr_take(arena, features, 1);
    LR_TRY(arena->status);
    system->ridge = system->lengths + features;
    for (size_t j = 0; j < features; j++)
        system->states[j] = lr_column_varies(moments, j, intercept) ? LINREG_STATE_INDEPENDENT
                                                                    : LINREG_STATE_CONSTANT;
    LR_TRY(lr_mark_stand_ins(arena, system));
    for (size_t j = 0, aside = features; j < features; j++) {
        const bool varies = system->states[j] != LINREG_STATE_CONSTANT;
        const double length = lr_column_length(moments, j, intercept);
        const double ridge = system->ridge[j] = lr_ridge_factor(system->problem, moments, j);
        system->lengths[j] = ridge > 0 ? sqrt(length * length + ridge) : length;
        system->order[varies && ridge < LR_HUGE_SQUARE ? system->active++ : --aside] = j;
    }
    system->basic = system->active;
    return LINREG_OK;
}

/* Copies rows of the reduction into [A Z]. The row after its last is that of the means, which turns
   the factor of the centred data into that of the data as it is. */
static void gather_rows(const lr_system *system, const size_t *rows, lr_mat to) {
    const lr_mat factor = system->reduction.factor;
    const lr_moments *moments = &system->reduction.moments;
    for (size_t place = 0; place < to.cols; place++) {
        const bool feature = place < system->active;
        const size_t j =
            feature ? system->order[place] : moments->features + place - system->active;
        const double shrink = feature ? 1 / system->lengths[j] : 1, *column = lr_col(factor, j);
        for (size_t i = 0; i < to.rows; i++)
            lr_col(to, place)[i] =
                shrink * (rows[i] < factor.rows
                              ? column[rows[i]]
                              : sqrt(moments->weight) * moments->columns[j].mean.hi);
    }
}

static bool row_is_zero(lr_mat a, size_t row) {
    for (size_t j = 0; j < a.cols; j++)
        if (lr_col(a, j)[row] != 0)
            return false;
    return true;
}

/* The rows that the reduction's own triangle doesn't have for the active features. */
static linreg_status gather_extra_rows(lr_arena *arena, const lr_system *system, lr_mat *extra) {
    const lr_mat factor = system->reduction.factor;
    const size_t features = system->reduction.moments.features;
    size_t *rows = lr_take(arena, factor.rows + 1, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    for (size_t i = 0; factor.rows < features && i < factor.rows; i++)
        rows[count++] = i;
    for (size_t place = system->active; factor.rows == features && place < features; place++)
        if (!row_is_zero(factor, system->order[place]))
            rows[count++] = system->order[place];
    if (!system->problem->design.intercept)
        rows[count++] = factor.rows;
    *extra = lr_take_mat(arena, count, system->active + system->reduction.moments.targets);
    LR_TRY(arena->status);
    gather_rows(system, rows, *extra);
    return LINREG_OK;
}

/* All the rows, the penalty's too, as one triangle beside its targets. */
static linreg_status triangulate(lr_arena *arena, const lr_system *system, lr_mat extra,
                                 lr_mat *triangle) {
    const bool square = system->reduction.factor.rows == system->reduction.moments.features;
    const bool ridge = lr_has_ridge(&system->problem->penalty);
    LR_TRY(lr_check_factor_size(system->active, system->active, extra.cols - system->active));
    *triangle = lr_take_mat(arena, system->active, extra.cols);
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat own = square && ridge ? lr_take_mat(arena, system->active, extra.cols) : *triangle;
    LR_TRY(arena->status);
    if (square)
        gather_rows(system, system->order, own);
    /* The penalty goes on top: added from below, a strong one would swamp the data's digits. */
    for (size_t place = 0; ridge && place < system->active; place++) {
        const size_t j = system->order[place];
        lr_col(*triangle, place)[place] = sqrt(system->ridge[j]) / system->lengths[j];
    }
    if (square && ridge)
        LR_TRY(lr_qr_update(arena, *triangle, own, true, NULL));
    lr_arena_rewind(arena, mark);
    return lr_qr_update(arena, *triangle, extra, false, NULL);
}

linreg_status lr_system_init(lr_arena *arena, const lr_reduction *reduction,
                             const lr_problem *problem, lr_system *system, lr_mat *w) {
    *system = (lr_system){.reduction = *reduction, .problem = problem};
    lr_mat rows;
    LR_TRY(choose_active(arena, system));
    *w = lr_take_mat(arena, system->active, reduction->moments.targets);
    LR_TRY(gather_extra_rows(arena, system, &rows));
    if (reduction->factor.rows == reduction->moments.features || rows.rows >= system->active)
        LR_TRY(triangulate(arena, system, rows, &rows));
    else if (lr_has_ridge(&problem->penalty))
        return lr_solve_wide_ridge(arena, system, rows, *w);
    return lr_solve_at_rank(arena, system, rows, *w);
}

linreg_status lr_system_step(lr_arena *arena, const lr_system *system, double *v, double *size) {
    if (system->wide_ridge)
        return lr_wide_ridge_step(arena, system, v, size);
    lr_forward_solve(system->factor, v);
    *size = lr_norm(v, system->basic);
    lr_back_solve(system->factor, v);
    memset(v + system->basic, 0, (system->active - system->basic) * sizeof(double));
    return lr_minimise_norm(arena, system, v);
}
