#include "solvers/path.h"

#include "solvers/search.h"

#include <stdlib.h>

/* In scaled units a larger start is out of all proportion, and its loss could overflow. */
static const double largest_start = 1e100;

static linreg_status check_start(lr_mat start, const lr_dataset *data) {
    if (!start.values || (start.rows == data->design.features && start.cols == data->targets))
        return LINREG_OK;
    return LR_FAIL(
        LINREG_ERROR_SHAPE,
        "the starting model has %zu features and %zu targets, but this fit has %zu and %zu",
        start.rows, start.cols, data->design.features, data->targets);
}

/* Sets w to the starting model's coefficients, in scaled units. */
static linreg_status scale_start(const double *start, const lr_operator *op, lr_mat w) {
    const lr_column *columns = op->moments.columns;
    for (size_t t = 0; t < w.cols; t++)
        for (size_t j = 0; j < w.rows; j++) {
            const double given = op->lengths[j] > 0 ? start[t * w.rows + j] : 0;
            lr_col(w, t)[j] =
                ldexp(given, ilogb(columns[w.rows + t].scale) - ilogb(columns[j].scale));
            if (fabs(lr_col(w, t)[j]) > largest_start)
                return LR_FAIL(
                    LINREG_ERROR_LIMIT,
                    "the starting model's coefficient %zu, %g, is far too large for this data", j,
                    given);
        }
    return LINREG_OK;
}

/* For pointers into one array of alphas. Equal ones keep their order. */
static int larger_first(const void *left, const void *right) {
    const double *a = *(const double *const *)left, *b = *(const double *const *)right;
    return *a != *b ? (*a < *b) - (*a > *b) : (a > b) - (a < b);
}

static linreg_status prepare(lr_arena *arena, const lr_training *training, lr_form form,
                             const lr_reduction *summary, lr_operator *op, lr_mat *w) {
    const lr_dataset *data = &training->data;
    const size_t features = data->design.features;
    const lr_mat start = training->controls.start;
    LR_TRY(check_start(start, data));
    const lr_run *run = &training->controls.run;
    LR_TRY(summary ? lr_operator_of_reduction(arena, summary, data->design.intercept, run, op)
                   : lr_operator_init(arena, data, data->design.intercept, form, run, op));
    *w = lr_take_mat(arena, features, data->targets);
    LR_TRY(arena->status);
    return start.values ? scale_start(start.values, op, *w) : LINREG_OK;
}

linreg_status lr_follow_path(lr_arena *arena, const lr_training *training, lr_plan plan,
                             const lr_reduction *summary, const double *alphas, size_t count,
                             lr_path_visitor visit, void *context) {
    const double **order = lr_take(arena, count, sizeof *order);
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++)
        order[k] = &alphas[k];
    qsort(order, count, sizeof *order, larger_first);
    lr_operator op;
    lr_mat w; /* the latest coefficients */
    LR_TRY(prepare(arena, training, plan.form, summary, &op, &w));
    lr_problem problem = training->problem;
    lr_search search;
    problem.penalty.alpha = *order[0];
    LR_TRY(lr_search_init(arena, &op, &problem, &training->controls, w, &search));
    for (size_t k = 0; k < count; k++) {
        lr_estimate estimate;
        problem.penalty.alpha = *order[k];
        if (k > 0)
            lr_search_restart(&search);
        const lr_mark before = lr_arena_mark(arena);
        LR_TRY(plan.method->iterate(arena, &search));
        const lr_mark mark = search.kept ? lr_arena_mark(arena) : before;
        LR_TRY(lr_search_estimate(arena, &search, plan.method->id, &estimate));
        LR_TRY(visit(context, (size_t)(order[k] - alphas), &problem, &op.moments, &estimate));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
