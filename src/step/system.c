/* The reduction doesn't know of the intercept or the penalty. Here both become rows:

   1. Without an intercept, a row of the means undoes the centring.
   2. Features that don't vary are set aside, and the rest are scaled to length 1. Ridge adds a row
      for each.
   3. Householder's QR brings all the rows into one triangle.
   4. rank.c finds its rank and solves it.

   With fewer rows than features, rank.c or wide_ridge.c works on the rows as they are. */
#include "step/system.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "step/baseline.h"

/* Sets aside the features that are constant, or whose ridge is so large that their coefficient is
   0. */
static linreg_status choose_active(lr_arena *arena, lr_system *system) {
    const lr_moments *moments = &system->reduction.moments;
    const size_t features = moments->features;
    const bool intercept = system->problem->design.intercept;
    system->lengths = lr_take(arena, 3 * features, sizeof(double));
    system->order = lr_take(arena, features, sizeof(size_t));
    system->states = lr_take(arena, features, 1);
    LR_TRY(arena->status);
    system->ridge = system->lengths + features;
    system->noise = system->ridge + features;
    for (size_t j = 0; j < features; j++) {
        system->lengths[j] = lr_column_length(moments, j, intercept);
        system->noise[j] = lr_column_noise(moments, j, intercept);
        system->states[j] = system->lengths[j] > system->noise[j] ? LINREG_STATE_INDEPENDENT
                                                                  : LINREG_STATE_CONSTANT;
    }
    LR_TRY(lr_mark_stand_ins(arena, system->problem, &system->reduction, system->states));
    for (size_t j = 0, aside = features; j < features; j++) {
        const bool varies = system->states[j] != LINREG_STATE_CONSTANT;
        const double ridge = system->ridge[j] = lr_ridge_factor(system->problem, moments, j);
        system->order[varies && ridge < LR_HUGE_SQUARE ? system->active++ : --aside] = j;
    }
    system->basic = system->active;
    return LINREG_OK;
}

void lr_lengthen_by_ridge(const lr_system *system) {
    for (size_t j = 0; j < system->reduction.moments.features; j++)
        if (system->ridge[j] > 0)
            system->lengths[j] = sqrt(system->lengths[j] * system->lengths[j] + system->ridge[j]);
}

linreg_status lr_append_rows(lr_arena *arena, lr_mat more, lr_reduction *reduction) {
    const lr_mat own = reduction->factor, all = lr_take_mat(arena, own.rows + more.rows, own.cols);
    const size_t features = reduction->moments.features, targets = own.cols - features;
    const size_t done = own.rows == features ? features : 0; /* the rows that are a triangle */
    double *leftover = lr_take(arena, targets, sizeof(double));
    reduction->factor = all.rows < features ? all
                        : done              ? lr_part(all, 0, 0, features, own.cols)
                                            : lr_take_mat(arena, features, own.cols);
    LR_TRY(arena->status);
    reduction->leftover = memcpy(leftover, reduction->leftover, targets * sizeof(double));
    lr_mat_copy(own, all);
    lr_mat_copy(more, lr_part(all, own.rows, 0, more.rows, own.cols));
    if (all.rows < features)
        return LINREG_OK;
    return lr_qr_update(arena, reduction->factor, lr_part(all, done, 0, all.rows - done, own.cols),
                        false, leftover);
}

linreg_status lr_undo_centring(lr_arena *arena, bool intercept, lr_reduction *reduction) {
    if (intercept)
        return LINREG_OK;
    const lr_mat means = lr_take_mat(arena, 1, reduction->factor.cols);
    LR_TRY(arena->status);
    for (size_t j = 0; j < means.cols; j++)
        means.values[j] = sqrt(reduction->moments.weight) * reduction->moments.columns[j].mean.hi;
    return lr_append_rows(arena, means, reduction);
}

static bool row_is_zero(lr_mat a, size_t row) {
    for (size_t j = 0; j < a.cols; j++)
        if (lr_col(a, j)[row] != 0)
            return false;
    return true;
}

/* Copies the data into [A Z]. Of a triangle, the active features' rows are still one. They go last,
   under the others that aren't zeros. */
static linreg_status gather(lr_arena *arena, const lr_system *system, lr_mat data, lr_mat *to) {
    const size_t features = system->reduction.moments.features, active = system->active;
    size_t *rows = lr_take(arena, data.rows, sizeof(size_t)), count = 0;
    LR_TRY(arena->status);
    for (size_t place = active; data.rows == features && place < features; place++)
        if (!row_is_zero(data, system->order[place]))
            rows[count++] = system->order[place];
    for (size_t i = 0; i < (data.rows == features ? active : data.rows); i++)
        rows[count++] = data.rows == features ? system->order[i] : i;
    const size_t cols = active + data.cols - features;
    *to = lr_mat_of(lr_take(arena, lr_max(count, 1), cols * sizeof(double)), count, cols);
    LR_TRY(arena->status);
    for (size_t place = 0; place < cols; place++) {
        const size_t j = place < active ? system->order[place] : features + place - active;
        const double shrink = place < active ? 1 / system->lengths[j] : 1;
        for (size_t i = 0; i < count; i++)
            lr_col(*to, place)[i] = shrink * lr_col(data, j)[rows[i]];
    }
    return LINREG_OK;
}

linreg_status lr_system_factor(lr_arena *arena, lr_system *system, lr_mat data, lr_mat *w) {
    const bool square = data.rows == system->reduction.moments.features;
    const bool ridge = lr_has_ridge(&system->problem->penalty);
    lr_mat rows;
    system->tolerance = system->problem->rank_tolerance;
    LR_TRY(choose_active(arena, system));
    const size_t active = system->active;
    *w = lr_take_mat(arena, active, system->reduction.moments.targets);
    if (data.rows >= active)
        lr_lengthen_by_ridge(system);
    LR_TRY(gather(arena, system, data, &rows));
    if (rows.rows < active)
        return (ridge ? lr_solve_wide_ridge : lr_solve_at_rank)(arena, system, rows, *w);
    lr_mat top = lr_part(rows, rows.rows - active, 0, active, rows.cols);
    if (square && !ridge)
        rows.rows -= active;
    else
        top = lr_take_mat(arena, active, rows.cols);
    LR_TRY(arena->status);
    /* The penalty goes on top: added from below, a strong one would swamp the data's digits. */
    for (size_t place = 0; ridge && place < active; place++) {
        const size_t j = system->order[place];
        lr_col(top, place)[place] = sqrt(system->ridge[j]) / system->lengths[j];
    }
    LR_TRY(lr_qr_update(arena, top, rows, square && ridge, NULL));
    system->inner = top;
    return lr_solve_at_rank(arena, system, top, *w);
}

/* The right side is tiny beside its terms, so it is rounded only once they have cancelled. */
linreg_status lr_system_correct(lr_arena *arena, const lr_system *system, const lr_dd *gradient,
                                lr_correction *correction) {
    const lr_mark mark = lr_arena_mark(arena);
    double *step = lr_take(arena, system->active, sizeof(double)), size;
    LR_TRY(arena->status);
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        lr_dd slope = gradient[j];
        if (system->ridge[j] > 0)
            slope =
                lr_dd_subtract(slope, lr_dd_multiply(lr_dd_of(system->ridge[j]), correction->w[j]));
        step[place] = slope.hi / system->lengths[j];
    }
    if (system->wide_ridge) {
        LR_TRY(lr_wide_ridge_step(arena, system, step, &size));
    } else {
        lr_forward_solve(system->factor, step);
        size = sqrt(lr_dot(step, step, system->basic));
        lr_back_solve(system->factor, step);
        memset(step + system->basic, 0, (system->active - system->basic) * sizeof(double));
        LR_TRY(lr_minimise_norm(arena, system, step));
    }
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double scaled = step[place] / system->lengths[j];
        correction->w[j] = lr_dd_add(correction->w[j], lr_dd_of(scaled));
        correction->ridge_squares += system->ridge[j] * scaled * scaled;
    }
    correction->fit_squares = size * size - correction->ridge_squares;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
