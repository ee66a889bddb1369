/* Making a model from the caller's coefficients. */
#include "model/model.h"
#include "run/fit/options.h"
#include "terms/abilities.h"
#include "terms/formula.h"

#include <linreg/fit.h>

static linreg_status copy_coefficients(const lr_view *w, const lr_view *b, linreg_model *model) {
    model->condition = NAN;
    for (size_t target = 0; target < w->cols; target++) {
        model->fits[target].digits = NAN;
        for (size_t j = 0; j < w->rows; j++) {
            const double value = model->coefficients[target * w->rows + j] =
                lr_view_cell(w, j, target);
            LR_TRY(lr_check_finite(w, "coefficients", j, target, value));
        }
        if (b->kind == LR_VIEW_NONE)
            continue;
        const size_t row = b->cols == 1 ? target : 0, col = target - row;
        model->intercepts[target] = lr_view_cell(b, row, col);
        LR_TRY(lr_check_finite(b, "intercepts", row, col, model->intercepts[target]));
    }
    return LINREG_OK;
}

static const char how_they_lie[] =
    "coefficients takes a row for each feature and a column for each target";

static linreg_status check_known_shapes(const lr_view *w, const lr_view *b) {
    if (w->rows == 0 || w->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "coefficients is empty: it is %zu x %zu", w->rows,
                       w->cols);
    if (w->cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "coefficients has %zu columns, and the limit is %d",
                       w->cols, LR_MOST_TARGETS);
    if (b->kind == LR_VIEW_NONE || (b->rows == w->cols && b->cols == 1) ||
        (b->rows == 1 && b->cols == w->cols))
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_SHAPE,
                   "coefficients is %zu x %zu, but intercepts is %zu x %zu: %s, and intercepts a "
                   "value for each target",
                   w->rows, w->cols, b->rows, b->cols, how_they_lie);
}

static linreg_status make_model(lr_arena *arena, linreg_options terms,
                                const linreg_matrix *coefficients, const linreg_matrix *intercepts,
                                linreg_model **model) {
    lr_view views[2], *w = &views[0], *b = &views[1];
    LR_TRY(lr_open_view(arena, coefficients, "coefficients", w));
    LR_TRY(lr_open_view(arena, intercepts, "intercepts", b));
    LR_TRY(check_known_shapes(w, b));
    const lr_design *given = &terms.problem.design;
    const bool intercept = b->kind != LR_VIEW_NONE;
    if (given->formula && given->columns == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "with a formula, the columns must be described");
    const size_t columns = given->columns ? given->columns : lr_divide_up(w->rows, given->degree);
    /* How a fit would have been made is no part of this model. */
    terms.problem = (lr_problem){.design = terms.problem.design, .comment = terms.problem.comment};
    terms.problem.design.intercept = intercept;
    lr_problem problem;
    LR_TRY(lr_options_begin(&terms, columns, w->cols, &problem));
    LR_TRY(lr_apply_formula(arena, &problem.design));
    LR_TRY(lr_design_complete(&problem.design));
    LR_TRY(lr_check_problem(&problem));
    LR_TRY(lr_check_abilities(lr_abilities_of(&problem) | LR_WITH(KNOWN_COEFFICIENTS)));
    if (problem.design.intercept != intercept)
        return LR_FAIL(LINREG_ERROR_SHAPE, "the formula has %s intercept, but intercepts is %s",
                       intercept ? "no" : "an", intercept ? "given" : "linreg_none()");
    if (problem.design.features != w->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "coefficients is %zu x %zu, but the options' number of features is %zu: %s",
                       w->rows, w->cols, problem.design.features, how_they_lie);
    LR_TRY(lr_model_new(&problem, 0, model));
    return copy_coefficients(w, b, *model);
}

linreg_status linreg_model_from_coefficients(linreg_matrix coefficients, linreg_matrix intercepts,
                                             const linreg_options *options, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    LR_ARENA(arena);
    return lr_keep_model_if(
        make_model(arena, *lr_options_or_defaults(options), &coefficients, &intercepts, model),
        model);
}
