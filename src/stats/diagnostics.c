/* Figures that need the training data again: of each row, and the sandwich estimators. */
#include "linalg/linalg.h"
#include "stats/applies.h"
#include "stats/metrics.h"
#include "stats/overall.h"
#include "stats/points.h"
#include "stats/terms.h"

#include <float.h>
#include <linreg/diagnostics.h>

/* One target of a model, and the data to hold it against. */
typedef struct {
    const linreg_model *model;
    size_t target;
    lr_dataset data;
    lr_arena arena;
    /* For the classical figures, a block of rows at a time: */
    lr_points points;
    double *slopes;    /* of the target on the standardised features */
    double *residuals; /* in the frame's units, as the slopes are */
    /* The weighted mean squares so far, of each feature and target and then of 1. */
    double *mean_squares;
} diagnosis;

static linreg_status refuse_residual(const lr_dataset *data, size_t row, size_t target) {
    const size_t source = lr_source_row(&data->y, row);
    LR_TRY(lr_find_bad_cell(data));
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, source, target, "the residual of y[%zu, %zu] overflows",
                      source, target);
}

/* By way of prediction, which suits any model and keeps sparse rows sparse. */
static linreg_status plain_residuals(diagnosis *job, double *out) {
    const lr_dataset *data = &job->data;
    const size_t capacity = lr_batch_rows(data, data->rows);
    double *predicted = lr_take(&job->arena, capacity * data->targets, sizeof(double));
    LR_TRY(job->arena.status);
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        LR_TRY(lr_predict_rows(job->model, data, first, count, predicted));
        for (size_t row = first; row < first + count; row++) {
            out[row] = lr_view_cell(&data->y, row, job->target) -
                       predicted[(row - first) * data->targets + job->target];
            if (data->has_absent_rows && lr_view_cell(&data->weights, row, 0) == 0)
                out[row] = NAN;
            else if (!isfinite(out[row]))
                return refuse_residual(data, row, job->target);
        }
    }
    return LINREG_OK;
}

static double target_scale(const diagnosis *job) {
    return job->points.frame.scales[job->model->problem.design.features + job->target];
}

static linreg_status start_blocks(diagnosis *job) {
    const linreg_model *model = job->model;
    if (job->data.present != model->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the data has %zu rows of positive weight, but the fit had %.0f",
                       job->data.present, (double)model->rows);
    LR_TRY(lr_points_init(&job->arena, model, &job->data, job->data.rows, &job->points));
    job->slopes = lr_take(&job->arena, model->problem.design.features, sizeof(double));
    job->residuals = lr_take(&job->arena, job->points.capacity, sizeof(double));
    job->mean_squares =
        lr_take_zeros(&job->arena, lr_dataset_width(&job->data) + 1, sizeof(double));
    LR_TRY(job->arena.status);
    for (size_t j = 0; j < model->problem.design.features; j++)
        job->slopes[j] = lr_term_estimate(model, job->target, 1 + j) * lr_model_spread(model, j) *
                         target_scale(job);
    return LINREG_OK;
}

static void add_mean_squares(diagnosis *job) {
    const lr_block *block = &job->points.block;
    double *shares = job->residuals;
    for (size_t i = 0; i < block->count; i++) {
        shares[i] = lr_point_share(&job->points, i);
        job->mean_squares[block->values.cols] += shares[i];
    }
    for (size_t j = 0; j < block->values.cols; j++) {
        const double *column = lr_col(block->values, j);
        double sum = 0;
        for (size_t i = 0; i < block->count; i++)
            sum += shares[i] * column[i] * column[i];
        job->mean_squares[j] += sum;
    }
}

/* Whether `measured` units are the model's figure, but for rounding and for underflow. */
static bool matches(double measured, double unit, double figure) {
    return fabs(measured - figure / unit) <= (1e-4 * figure + 4 * DBL_TRUE_MIN) / unit + 1e-14;
}

/* Other rows would give figures that look right and mean nothing. They seldom have the same total
   weight and the same spreads about the fit's means. */
static linreg_status require_training_data(const diagnosis *job) {
    static const char advice[] = "pass the x, y and weights that the model was fitted to";
    const linreg_model *model = job->model;
    const size_t y = model->problem.design.features + job->target;
    const double *squares = job->mean_squares, shares = squares[lr_dataset_width(&job->data)];
    if (!matches(shares, model->mean_weight, model->mean_weight))
        return LR_FAIL(LINREG_ERROR_SHAPE, "the weights don't add up as at the fit: %s", advice);
    for (size_t j = 0; j < model->problem.design.features; j++) {
        const double spread = lr_model_spread(model, j);
        if (model->states[j] == LINREG_STATE_CONSTANT ||
            matches(sqrt(squares[j] / shares), spread, spread))
            continue;
        const size_t column = lr_feature_column(&model->problem.design, j);
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, column,
                          "column %zu of x is not spread as at the fit: %s", column, advice);
    }
    if (matches(sqrt(squares[y] / shares), 1 / target_scale(job), lr_model_spread(model, y)))
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, job->target,
                      "column %zu of y is not spread as at the fit: %s", job->target, advice);
}

/* The residuals come from centred values, so that an offset in x or y costs them no digits. */
static linreg_status read_block(diagnosis *job, size_t first) {
    LR_TRY(lr_points_read_training(&job->points, &job->data, first, job->data.rows));
    add_mean_squares(job);
    const lr_block *block = &job->points.block;
    const size_t features = job->model->problem.design.features;
    memcpy(job->residuals, lr_col(block->values, features + job->target),
           block->count * sizeof(double));
    lr_gemv(-1, lr_part(block->values, 0, 0, block->count, features), LR_AS_IS, job->slopes, 1,
            job->residuals);
    return LINREG_OK;
}

/* A row of leverage 1 has a residual of 0 whatever its y, and so says nothing of its error. */
static double complement(double leverage) {
    return leverage < 1 ? 1 - leverage : NAN;
}

static double row_figure(const diagnosis *job, linreg_row_stat stat, size_t row) {
    const double h = lr_point_leverage(&job->points, row), df = lr_residual_df(job->model);
    if (stat == LINREG_ROW_LEVERAGE)
        return h;
    const double unit = lr_error_of_mean(job->model, job->target) * target_scale(job);
    const double share = lr_point_share(&job->points, row);
    const double r = unit > 0 ? job->residuals[row] / unit * sqrt(share / complement(h)) : NAN;
    if (stat == LINREG_ROW_STANDARDIZED)
        return r;
    if (stat == LINREG_ROW_STUDENTIZED)
        return df > 1 ? r * sqrt((df - 1) / fdim(df, r * r)) : NAN;
    return r * r * h / (complement(h) * (double)job->model->rank);
}

static linreg_status row_figures(diagnosis *job, linreg_row_stat stat, double *out) {
    LR_TRY(start_blocks(job));
    for (size_t first = 0; first < job->data.rows; first += job->points.block.count) {
        LR_TRY(read_block(job, first));
        for (size_t i = 0; i < job->points.block.count; i++)
            out[first + i] = row_figure(job, stat, i);
    }
    return require_training_data(job);
}

linreg_status linreg_model_row_stats(const linreg_model *model, size_t target, linreg_row_stat stat,
                                     linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                     double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_ROW_COOKS_DISTANCE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no row statistic %d", (int)stat);
    const bool plain = stat == LINREG_ROW_RESIDUAL;
    LR_TRY(lr_check_model(model, target, plain ? 0 : LR_GIVES_CLASSICAL));
    diagnosis job = {.model = model, .target = target};
    LR_TRY(lr_open_labelled(model, &x, &y, &weights, &job.data));
    LR_TRY(lr_check_output("out", out, length, job.data.rows, 1));
    lr_arena_init(&job.arena);
    const linreg_status status = plain ? plain_residuals(&job, out) : row_figures(&job, stat, out);
    lr_arena_free(&job.arena);
    return status;
}

/* The estimate of a row's standard deviation, times its share of the weight. */
static double row_noise(const diagnosis *job, linreg_robust kind, size_t row) {
    const double share = lr_point_share(&job->points, row), plain = share * job->residuals[row];
    if (share == 0 || kind == LINREG_ROBUST_HC0)
        return plain;
    if (kind == LINREG_ROBUST_HC1)
        return plain * sqrt((double)job->model->rows / lr_residual_df(job->model));
    const double rest = complement(lr_point_leverage(&job->points, row));
    return plain / (kind == LINREG_ROBUST_HC2 ? sqrt(rest) : rest);
}

/* A row's y moves the standardised slopes by its share times R^-1 v, and the intercept by its share
   times 1 + v . v_origin. Adds the squares of the moves that its noise makes, with the intercept's
   after those of the basis. That is the sandwich's diagonal, with no need for the rest of it. */
static void add_moves(diagnosis *job, linreg_robust kind, const lr_points *origin,
                      double *squares) {
    const lr_mat moves = job->points.whitened;
    double *noise = job->residuals;
    for (size_t i = 0; i < moves.rows; i++)
        noise[i] = row_noise(job, kind, i);
    for (size_t k = 0; k < moves.cols; k++)
        for (size_t i = 0; i < moves.rows; i++)
            lr_col(moves, k)[i] *= noise[i];
    lr_gemv(1, moves, LR_AS_IS, origin->whitened.values, 1, noise);
    squares[moves.cols] += lr_kernels()->dot(noise, noise, moves.rows);
    lr_solve_right(moves, lr_triangle(job->model), LR_TRANSPOSED);
    for (size_t k = 0; k < moves.cols; k++)
        squares[k] += lr_kernels()->dot(lr_col(moves, k), lr_col(moves, k), moves.rows);
}

static linreg_status robust_errors(diagnosis *job, linreg_robust kind, double *out) {
    const linreg_model *model = job->model;
    const size_t basic = model->factor.rows;
    LR_TRY(start_blocks(job));
    double *squares = lr_take_zeros(&job->arena, basic + 1, sizeof(double));
    lr_points origin;
    LR_TRY(lr_points_origin(&job->arena, model, &origin));
    for (size_t first = 0; first < job->data.rows; first += job->points.block.count) {
        LR_TRY(read_block(job, first));
        add_moves(job, kind, &origin, squares);
    }
    LR_TRY(require_training_data(job));
    lr_clear_terms(model, out);
    if (isnan(lr_residual_df(model)))
        return LINREG_OK;
    if (!isnan(origin.variances[0]))
        out[0] = sqrt(squares[basic]) / target_scale(job);
    for (size_t k = 0; k < basic; k++)
        if (lr_is_estimable(model, k))
            out[1 + model->order[k]] =
                sqrt(squares[k]) / target_scale(job) / lr_model_spread(model, model->order[k]);
    return LINREG_OK;
}

linreg_status linreg_model_robust_std_errors(const linreg_model *model, size_t target,
                                             linreg_robust kind, linreg_matrix x, linreg_matrix y,
                                             linreg_matrix weights, double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)kind > LINREG_ROBUST_HC3)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no robust estimator %d", (int)kind);
    LR_TRY(lr_check_model(model, target, LR_GIVES_CLASSICAL));
    LR_TRY(lr_check_output("out", out, length, 1 + model->problem.design.features, 1));
    diagnosis job = {.model = model, .target = target};
    LR_TRY(lr_open_labelled(model, &x, &y, &weights, &job.data));
    lr_arena_init(&job.arena);
    const linreg_status status = robust_errors(&job, kind, out);
    lr_arena_free(&job.arena);
    return status;
}
