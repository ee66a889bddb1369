/* Figures that need the training data again: of each row, and the sandwich estimators. */
#include "infer/applies.h"
#include "infer/influence.h"
#include "infer/overall.h"
#include "infer/roots.h"
#include "infer/terms.h"

#include <float.h>
#include <linreg/diagnostics.h>

static linreg_status refuse_residual(const lr_dataset *data, size_t row, size_t target) {
    const size_t source = lr_source_row(&data->y, row);
    LR_TRY(lr_find_bad_cell(data));
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, source, target, "the residual of y[%zu, %zu] overflows",
                      source, target);
}

/* A model that predicts only one target. It borrows everything. */
static linreg_model narrowed(const linreg_model *model, size_t target) {
    linreg_model one = *model;
    one.problem.targets = 1;
    one.coefficients += target * model->problem.design.features;
    one.intercepts += target;
    one.fits += target;
    return one;
}

/* By way of prediction, which suits any model and keeps sparse rows sparse. */
static linreg_status plain_residuals(lr_arena *arena, const linreg_model *model, size_t target,
                                     const lr_dataset *data, double *out) {
    const linreg_model used = model->effects ? *model : narrowed(model, target);
    const size_t width = used.problem.targets, column = model->effects ? target : 0;
    const size_t capacity = lr_min(data->rows, lr_divide_up(8192, width));
    double *predicted = lr_take(arena, capacity * width, sizeof(double));
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        LR_TRY(lr_predict_rows(&used, data, first, count, predicted));
        lr_view_read_column(&data->y, target, first, count, out + first);
        for (size_t row = first; row < first + count; row++) {
            out[row] -= predicted[(row - first) * width + column];
            if (!lr_row_is_present(data, row))
                out[row] = NAN;
            else if (!isfinite(out[row]))
                return refuse_residual(data, row, target);
        }
    }
    return LINREG_OK;
}

typedef struct {
    linreg_row_stat stat;
    double *out;
} row_request;

/* A leverage just under 1 stays under it, so that 1 marks the rows that have no other figures. */
static double leverage_of(const lr_influence *rows, size_t i) {
    return rows->complements[i] > 0 ? fmin(rows->leverages[i], 1 - DBL_EPSILON / 2) : 1;
}

/* A residual that is to be studentised is standardised first. */
static double row_figure(const lr_influence *rows, linreg_row_stat stat, size_t i) {
    const linreg_model *model = rows->sample->model;
    if (isnan(rows->shares[i]) || stat == LINREG_ROW_LEVERAGE)
        return isnan(rows->shares[i]) ? NAN : leverage_of(rows, i);
    const double rest = rows->complements[i] > 0 ? rows->complements[i] : NAN;
    const double variance = rows->mean_square > 0 ? rows->mean_square / lr_residual_df(model) : NAN;
    const double r = rows->residuals.values[i] * sqrt(rows->shares[i] / rest / variance);
    if (stat != LINREG_ROW_COOKS_DISTANCE)
        return r;
    return r * r * rows->leverages[i] / (rest * (double)model->rank);
}

/* Without its row, the residual sum of squares is 1 - r^2 / df of what it was. Where that cancels,
   the other rows' residuals are found afresh. */
static void studentize(lr_influence *rows, double *out) {
    const double df = lr_residual_df(rows->sample->model);
    for (size_t row = 0; row < rows->sample->data.rows; row++) {
        double left = df > 1 ? 1 - out[row] * out[row] / df : NAN;
        rows->in_doubt |= left < 1e-3;
        const double afresh = left < 1e-3 ? lr_share_left_without(rows, row) : NAN;
        left = isnan(afresh) && left > 1e-7 ? left : afresh;
        out[row] *= sqrt((df - 1) / df / left);
    }
}

static linreg_status row_figures(lr_arena *arena, lr_influence *rows, void *context) {
    (void)arena;
    const row_request *request = context;
    for (size_t first = 0; first < rows->sample->data.rows; first += rows->count) {
        LR_TRY(lr_influence_read(rows, first));
        for (size_t i = 0; i < rows->count; i++)
            request->out[first + i] = row_figure(rows, request->stat, i);
    }
    if (request->stat == LINREG_ROW_STUDENTIZED)
        studentize(rows, request->out);
    return LINREG_OK;
}

static linreg_status find_row_stats(lr_arena *arena, lr_sample sample, row_request request) {
    if (request.stat == LINREG_ROW_RESIDUAL)
        return plain_residuals(arena, sample.model, sample.target, sample.whole, request.out);
    LR_TRY(lr_sample_init(arena, &sample));
    return lr_pass_over_influence(arena, &sample, LR_NEEDS_LEVERAGES, row_figures, &request);
}

static linreg_status check_leverages(const linreg_model *model, size_t target) {
    LR_TRY(lr_check_model(model, target, LR_GIVES_CLASSICAL));
    LR_TRY(lr_check_not_absorbed(&model->problem, "these diagnostics"));
    return lr_check_not_decayed(model, "these diagnostics");
}

linreg_status linreg_model_row_stats(const linreg_model *model, size_t target, linreg_row_stat stat,
                                     linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                     double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_ROW_COOKS_DISTANCE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no row statistic %d", (int)stat);
    LR_TRY(stat == LINREG_ROW_RESIDUAL ? lr_check_model(model, target, 0)
                                       : check_leverages(model, target));
    lr_dataset data;
    LR_ARENA(arena);
    LR_TRY(lr_open_labelled(arena, model, &x, &y, &weights, &data));
    LR_TRY(lr_check_output("out", out, length, data.rows, 1));
    const lr_sample sample = {model, &data, .target = target, .targets = 1};
    return find_row_stats(arena, sample, (row_request){stat, out});
}

static linreg_status robust_errors(lr_arena *arena, lr_sample sample, linreg_robust kind,
                                   double *out) {
    lr_covariance covariance = lr_classical_covariance(sample.model, sample.target);
    covariance.plus = lr_take_mat(arena, lr_dimensions(sample.model), lr_dimensions(sample.model));
    lr_recipe recipe;
    LR_TRY(lr_sample_init(arena, &sample));
    LR_TRY(lr_recipe_init(arena, sample.model,
                          (linreg_covariance)(LINREG_COVARIANCE_HC0 + (int)kind), &recipe));
    recipe.sample = &sample;
    recipe.roots = covariance.plus;
    LR_TRY(lr_find_roots(arena, &recipe, false));
    return lr_standard_errors(arena, &covariance, out);
}

linreg_status linreg_model_robust_std_errors(const linreg_model *model, size_t target,
                                             linreg_robust kind, linreg_matrix x, linreg_matrix y,
                                             linreg_matrix weights, double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)kind > LINREG_ROBUST_HC3)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no robust estimator %d", (int)kind);
    LR_TRY(check_leverages(model, target));
    LR_TRY(lr_check_output("out", out, length, 1 + model->problem.design.features, 1));
    lr_dataset data;
    LR_ARENA(arena);
    LR_TRY(lr_open_labelled(arena, model, &x, &y, &weights, &data));
    const lr_sample sample = {model, &data, .target = target, .targets = 1};
    return robust_errors(arena, sample, kind, out);
}
