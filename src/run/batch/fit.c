/* Fitting a batch: groups or windows -> spans -> tiles -> the ordinary fit for what they gave up.
 */
#include "run/fit/fit.h"
#include "infer/applies.h"
#include "infer/overall.h"
#include "run/batch/job.h"
#include "terms/covariance_kinds.h"

enum {
    MOST_TILE_FEATURES = 64 /* past that, the ordinary fit is as fast */
};

static linreg_status refuse(const char *what, const char *reason) {
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "a batch can't take %s: %s", what, reason);
}

static linreg_status check_options(const lr_training *training) {
    static const char *const closed_form = "its fits are least squares or ridge, in closed form";
    const lr_problem *problem = &training->problem;
    const linreg_covariance kind = problem->covariance;
    if (problem->design.absorbed.count > 0)
        return refuse("absorbed columns", "its fits share their terms, so use factor() instead");
    if (lr_has_l1(&problem->penalty))
        return refuse("an L1 penalty", closed_form);
    if (lr_is_robust(problem))
        return refuse("a robust loss", closed_form);
    if (lr_is_constrained(problem))
        return refuse("bounds or equalities", closed_form);
    if (training->controls.solver != LINREG_SOLVER_AUTO)
        return refuse("a choice of solver", "it has its own, so leave LINREG_SOLVER_AUTO");
    if (kind != LINREG_COVARIANCE_CLASSICAL && kind != LINREG_COVARIANCE_NONE &&
        kind != LINREG_COVARIANCE_HC1 && kind != LINREG_COVARIANCE_NEWEY_WEST)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a batch can't take %s errors: it gives classical, HC1 and Newey-West ones",
                       lr_covariance_name(kind));
    return lr_check_covariance(problem, lr_figures_of(problem, LINREG_METHOD_GRAM));
}

/* The coefficients as they were fitted. The intercept is in double-double, as it may cancel. */
static void keep_predictor(const linreg_model *model, size_t target, linreg_batch *batch,
                           size_t fit) {
    const lr_design *design = &model->problem.design;
    const lr_target_figures at = lr_figures_at(batch, target);
    const double *w = model->coefficients + target * design->features;
    lr_dd b = lr_dd_of(model->centred ? model->fits[target].at_means : model->intercepts[target]);
    for (size_t j = 0; j < design->features; j++) {
        if (model->centred)
            b = lr_dd_subtract(b, lr_two_product(w[j], model->means[j]));
        *lr_figure(batch, fit, at.fitted + 1 + j) = w[j];
        if (design->powers)
            *lr_figure(batch, fit, at.lows + 1 + j) = 0;
    }
    *lr_figure(batch, fit, at.fitted) = model->intercepts[target];
    *lr_figure(batch, fit, at.lows) = (b.hi - model->intercepts[target]) + b.lo;
}

static void keep_squares(const linreg_model *model, size_t target, linreg_batch *batch,
                         size_t fit) {
    const lr_target_figures at = lr_figures_at(batch, target);
    const size_t y = model->problem.design.features + target;
    const double root_weight = sqrt((double)model->rows) * sqrt(model->mean_weight);
    const double residual = model->fits[target].residual,
                 ratio = lr_model_spread(model, y) / residual;
    *lr_figure(batch, fit, at.residual) = residual * root_weight;
    const double r2 = lr_overall(model, target, LINREG_STAT_R2);
    *lr_figure(batch, fit, at.odds) = r2 < 0.5 ? r2 / (1 - r2) : r2 * ratio * ratio;
    if (batch->errors)
        *lr_figure(batch, fit, at.size) =
            hypot(model->means[y], model->deviations[y]) * root_weight;
}

static linreg_status keep_terms(const linreg_model *model, size_t target, linreg_term_stat stat,
                                double *scratch, linreg_batch *batch, size_t fit, size_t first) {
    LR_TRY(linreg_model_term_stats(model, target, stat, scratch, batch->terms));
    for (size_t term = 0; term < batch->terms; term++)
        *lr_figure(batch, fit, first + term) = scratch[term];
    return LINREG_OK;
}

static linreg_status keep_model(const linreg_model *model, double *scratch, linreg_batch *batch,
                                size_t fit) {
    const lr_design *design = &model->problem.design;
    *lr_figure(batch, fit, LR_FIGURE_ROWS) = (double)model->rows;
    *lr_figure(batch, fit, LR_FIGURE_RANK) = (double)model->rank;
    for (size_t j = 0; design->origins && j < design->columns; j++)
        *lr_figure(batch, fit, LR_FIGURE_ORIGINS + j) = design->origins[j];
    for (size_t target = 0; target < batch->problem.targets; target++) {
        const lr_target_figures at = lr_figures_at(batch, target);
        keep_squares(model, target, batch, fit);
        keep_predictor(model, target, batch, fit);
        LR_TRY(keep_terms(model, target, LINREG_TERM_ESTIMATE, scratch, batch, fit, at.estimates));
        if (batch->errors)
            LR_TRY(
                keep_terms(model, target, LINREG_TERM_STD_ERROR, scratch, batch, fit, at.errors));
    }
    return LINREG_OK;
}

static linreg_status fit_ordinarily(lr_arena *arena, const lr_training *all, const lr_spans *spans,
                                    size_t fit, linreg_batch *batch) {
    const size_t first = spans->starts[fit], count = lr_span_rows(spans, fit);
    size_t *rows = lr_take(arena, count, sizeof(size_t));
    double *scratch = lr_take(arena, batch->terms, sizeof(double));
    LR_TRY(arena->status);
    for (size_t i = 0; i < count; i++)
        rows[i] = spans->order ? spans->order[first + i] : first + i;
    lr_training training = *all;
    LR_TRY(lr_dataset_select(arena, &all->data, rows, count, &training.data));
    lr_plan plan;
    LR_TRY(lr_plan_fit(&training, &plan));
    if (plan.method->iterate)
        return refuse("so wide a sparse x", "that needs an iterative solver, which finds no rank");
    linreg_model *model;
    LR_TRY(lr_fit_from_origins(arena, &training, &model));
    const linreg_status status = keep_model(model, scratch, batch, fit);
    linreg_model_free(model);
    return status;
}

static linreg_status name_fit(linreg_status status, size_t fit) {
    char cause[400];
    if (status == LINREG_OK)
        return LINREG_OK;
    const size_t length = lr_min(strlen(linreg_last_error()), sizeof cause - 1);
    memcpy(cause, linreg_last_error(), length);
    cause[length] = '\0';
    return LR_FAIL_AT(status, linreg_last_error_row(), linreg_last_error_column(), "in fit %zu, %s",
                      fit, cause);
}

static linreg_status fill_batch(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                                linreg_batch *batch) {
    const lr_mark mark = lr_arena_mark(arena);
    const bool tiled = training->problem.design.features <= MOST_TILE_FEATURES;
    size_t left = spans->count;
    if (tiled)
        LR_TRY(lr_fit_tiles(arena, training, spans, batch, &left));
    for (size_t fit = 0; left > 0; fit++) {
        if (tiled && !isnan(*lr_figure(batch, fit, LR_FIGURE_RANK)))
            continue;
        left--;
        lr_arena_rewind(arena, mark);
        lr_empty_fit(batch, fit);
        if (lr_span_rows(spans, fit) > 0)
            LR_TRY(name_fit(fit_ordinarily(arena, training, spans, fit, batch), fit));
    }
    return LINREG_OK;
}

/* The arguments of either call. */
typedef struct {
    const linreg_matrix *x, *y, *weights, *groups;
    const size_t *starts, *ends;
    size_t count;
    const linreg_options *options;
} request;

static linreg_status answer(lr_arena *arena, const request *asked, linreg_batch **batch) {
    lr_training training;
    lr_spans spans;
    if (asked->count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but a batch needs at least one fit");
    LR_TRY(lr_open_training(arena, asked->options, asked->x, asked->y, asked->weights, &training));
    LR_TRY(check_options(&training));
    const lr_dataset *data = &training.data;
    LR_TRY(asked->groups ? lr_spans_of_groups(arena, data, &training.controls.run, asked->groups,
                                              asked->count, &spans)
                         : lr_spans_of_windows(arena, data, asked->starts, asked->ends,
                                               asked->count, &spans));
    LR_TRY(lr_batch_new(&training.problem, asked->count, batch));
    return fill_batch(arena, &training, &spans, *batch);
}

static linreg_status fit_batch(const request *asked, linreg_batch **batch) {
    LR_REQUIRE(batch);
    *batch = NULL;
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = answer(&arena, asked, batch);
    lr_arena_free(&arena);
    if (status != LINREG_OK) {
        linreg_batch_free(*batch);
        *batch = NULL;
    }
    return status;
}

linreg_status linreg_fit_groups(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                linreg_matrix groups, size_t count, const linreg_options *options,
                                linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, &groups, NULL, NULL, count, options}, batch);
}

linreg_status linreg_fit_windows(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                 const size_t *starts, const size_t *ends, size_t count,
                                 const linreg_options *options, linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, NULL, starts, ends, count, options}, batch);
}
