/* Figures that need the training data again: of each row, and robust standard errors. */
#include "base/crew.h"
#include "infer/applies.h"
#include "infer/covariance.h"
#include "infer/influence.h"
#include "infer/sandwich.h"
#include "loss/loss.h"

#include <float.h>
#include <linreg/diagnostics.h>

/* Where the other rows have under this share of the residual squares, the subtraction that finds it
   loses 3 digits, and a fit in double-double (hat.h) takes over. Without one, the figure is NaN
   once it would lose 7. */
static const double least_share_in_double = 1e-3, least_share = 1e-7;

/* A residual must be this many times its rounding error to have 9 digits. One in a thousand may
   have fewer: a few are near 0 by chance, and nothing hangs on their last digits. */
static const double least_residual = 1e9, tiny_by_chance = 1e-3;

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
    one.reported.coefficients += target * model->problem.design.features;
    one.intercepts += target;
    one.fits += target;
    return one;
}

/* By way of prediction, which suits any model and keeps sparse rows sparse. */
linreg_status lr_find_residuals(lr_arena *arena, const linreg_model *model, size_t target,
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
    lr_pass pass;
    linreg_row_stat stat;
    double *out;
} row_request;

/* What its pass adds up: share * residual^2, and the residuals that have too few digits. */
enum {
    MEAN_SQUARE,
    TINY_RESIDUALS,
    SUMS
};

/* A leverage just under 1 stays under it, so that 1 marks the rows that have no other figures. The
   other figures are for residuals of variance 1, and the caller scales them. A studentised residual
   starts as a standardised one. */
static double row_figure(linreg_row_stat stat, const lr_influence *rows, size_t i) {
    const double rest = rows->complements[i] > 0 ? rows->complements[i] : NAN;
    if (stat == LINREG_ROW_LEVERAGE)
        return rest > 0 ? (rows->leverages[i] < 1 ? rows->leverages[i] : 1 - DBL_EPSILON / 2) : 1;
    const double r = rows->residuals.values[i] * sqrt(rows->shares[i] / rest);
    return stat == LINREG_ROW_COOKS_DISTANCE ? r * r * rows->leverages[i] / rest : r;
}

static void write_figures(void *context, lr_influence *rows) {
    const row_request *request = context;
    const lr_sample *sample = request->pass.sample;
    const double least = least_residual * lr_residual_error(sample, 0), *r = rows->residuals.values;
    double squares = 0, tiny = 0;
    for (size_t i = 0; i < rows->count; i++)
        request->out[rows->first + i] =
            lr_has_row(sample, rows, i) ? row_figure(request->stat, rows, i) : NAN;
    for (size_t i = 0; request->stat != LINREG_ROW_LEVERAGE && i < rows->count; i++) {
        squares += rows->shares[i] * r[i] * r[i];
        tiny += rows->shares[i] > 0 && fabs(r[i]) < least;
    }
    rows->sums[MEAN_SQUARE] += squares;
    rows->sums[TINY_RESIDUALS] += tiny;
}

/* Without its row, the residual sum of squares is 1 - r^2 / df of what it was. Where that cancels,
   a hat finds the other rows' residuals afresh. */
static linreg_status studentize(lr_arena *arena, lr_pass *pass, double *out) {
    const double df = lr_residual_df(pass->sample->model);
    for (size_t row = 0; row < pass->sample->data.rows; row++) {
        double left = df > 1 ? 1 - out[row] * out[row] / df : NAN;
        if (left < least_share_in_double && lr_can_have_hat(pass->sample)) {
            LR_TRY(pass->hat ? LINREG_OK : lr_hat_new(arena, pass->sample, false, &pass->hat));
            LR_TRY(lr_hat_mean_square(arena, pass->hat, row, &left));
            left /= pass->sums[MEAN_SQUARE];
        } else if (left < least_share) {
            left = NAN;
        }
        out[row] *= sqrt((df - 1) / df / left);
    }
    return LINREG_OK;
}

static linreg_status find_row_stats(lr_arena *arena, const lr_sample *sample, linreg_row_stat stat,
                                    double *out) {
    const linreg_model *model = sample->model;
    const unsigned needs =
        LR_NEEDS_LEVERAGES | (stat == LINREG_ROW_LEVERAGE ? 0 : LR_NEEDS_RESIDUALS);
    row_request request = {{sample, needs, write_figures, &request, .cells = SUMS}, stat, out};
    lr_pass *pass = &request.pass;
    LR_TRY(lr_run_accurate_pass(arena, pass));
    if (stat == LINREG_ROW_LEVERAGE)
        return LINREG_OK;
    if (pass->sums[TINY_RESIDUALS] > tiny_by_chance * (double)model->rows)
        LR_TRY(lr_repeat_by_hat(arena, pass));
    const double variance = model->fits[sample->data.first_target].residual > 0
                                ? pass->sums[MEAN_SQUARE] / lr_residual_df(model)
                                : NAN;
    const double divisor =
        stat == LINREG_ROW_COOKS_DISTANCE ? variance * (double)model->rank : sqrt(variance);
    for (size_t row = 0; row < sample->data.rows; row++)
        out[row] /= divisor;
    return stat == LINREG_ROW_STUDENTIZED ? studentize(arena, pass, out) : LINREG_OK;
}

linreg_status linreg_model_row_stats(const linreg_model *model, size_t target, linreg_row_stat stat,
                                     linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                     double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_ROW_COOKS_DISTANCE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no row statistic %d", (int)stat);
    const bool plain = stat == LINREG_ROW_RESIDUAL;
    LR_TRY(lr_check_model(model, target, plain ? 0 : LR_WITH(DIAGNOSTICS)));
    lr_training training;
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    LR_TRY(plain ? lr_open_labelled(arena, model, &x, &y, &weights, &training.data)
                 : lr_reopen_training(arena, model, target, &x, &y, &weights, &training));
    LR_TRY(lr_check_output("out", out, length, training.data.rows, 1));
    if (plain)
        return lr_find_residuals(arena, model, target, &training.data, out);
    lr_sample sample;
    LR_TRY(lr_open_sample(arena, model, &training, true, &sample));
    return find_row_stats(arena, &sample, stat, out);
}

linreg_status linreg_model_robust_std_errors(const linreg_model *model, size_t target,
                                             linreg_robust kind, linreg_matrix x, linreg_matrix y,
                                             linreg_matrix weights, double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)kind > LINREG_ROBUST_HC3)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no robust estimator %d", (int)kind);
    LR_TRY(lr_check_model(model, target, LR_WITH(DIAGNOSTICS)));
    LR_TRY(lr_check_output("out", out, length, 1 + model->problem.design.features, 1));
    lr_training training;
    lr_dependence dependence;
    lr_sample sample;
    lr_covariance covariance = lr_classical_covariance(model, target);
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    LR_TRY(lr_reopen_training(arena, model, target, &x, &y, &weights, &training));
    covariance.roots = lr_take_mat(arena, lr_dimensions(model), lr_dimensions(model));
    LR_TRY(lr_open_sample(arena, model, &training, kind >= LINREG_ROBUST_HC2, &sample));
    LR_TRY(lr_find_dependence(arena, &sample,
                              (linreg_covariance)(LINREG_COVARIANCE_HC0 + (int)kind), &dependence));
    LR_TRY(lr_find_roots(arena, &sample, &dependence, NULL, covariance.roots, &(size_t){0}));
    return lr_standard_errors(covariance, out);
}

double lr_prediction_size(const linreg_model *model, size_t target) {
    const size_t features = model->problem.design.features;
    double size = fabs(model->intercepts[target]);
    for (size_t j = 0; j < features; j++)
        size += fabs(model->coefficients[target * features + j]) *
                hypot(model->means[j], model->deviations[j]);
    return size;
}

/* With a scale of 0, a row is on the fit to within rounding, or else is set aside. */
static double loss_weight(const linreg_model *model, const lr_dataset *data, size_t row,
                          size_t target, double residual, double prediction_size) {
    const lr_loss loss = model->problem.loss;
    const double limit = model->fits[target].scale * loss.parameter;
    if (limit > 0)
        return lr_loss_type_of(loss.kind)->weight(fabs(residual) * sqrt(lr_row_weight(data, row)) /
                                                  limit);
    return lr_is_on_fit(residual, lr_view_cell(&data->y, row, target), prediction_size);
}

linreg_status linreg_model_loss_weights(const linreg_model *model, linreg_matrix x, linreg_matrix y,
                                        linreg_matrix weights, double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    if (!lr_is_reweighted(&model->problem))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "only Huber's and the bisquare loss weigh the rows, and this model has %s",
                       lr_loss_type_of(model->problem.loss.kind)->name);
    LR_ARENA(arena);
    lr_dataset data;
    LR_TRY(lr_open_labelled(arena, model, &x, &y, &weights, &data));
    LR_TRY(lr_check_output("out", out, length, data.rows, data.targets));
    double *residuals = lr_take(arena, data.rows, sizeof(double));
    for (size_t t = 0; t < data.targets; t++) {
        const double size = lr_prediction_size(model, t);
        LR_TRY(lr_find_residuals(arena, model, t, &data, residuals));
        for (size_t i = 0; i < data.rows; i++)
            out[i * data.targets + t] =
                isnan(residuals[i]) ? NAN : loss_weight(model, &data, i, t, residuals[i], size);
    }
    return LINREG_OK;
}
