#include "infer/metrics.h"

#include <float.h>

/* sum * 2^exponent, so that squares of any doubles fit. */
typedef struct {
    lr_dd sum;
    int exponent;
} wide_sum;

struct lr_target_sums {
    wide_sum loss;      /* of weight * |error|, or of its square */
    wide_sum variation; /* for R2: of weight * (truth - mean)^2 */
    lr_dd mean;
};

/* Some rows of a dataset, with room to work on one target. */
typedef struct {
    const lr_dataset *data;
    size_t first, count;
    bool errors; /* they are given in place of the predictions */
    lr_frame frame;
    lr_mat truth;
    double *weights, *work;
    lr_dd weight;
    size_t heaviest;
} batch;

static lr_dd shifted(lr_dd a, int exponent) {
    return (lr_dd){ldexp(a.hi, exponent), ldexp(a.lo, exponent)};
}

static void add_wide(wide_sum *total, wide_sum part) {
    if (part.sum.hi == 0)
        return;
    const int top =
        total->sum.hi == 0 || part.exponent > total->exponent ? part.exponent : total->exponent;
    total->sum = lr_dd_add(shifted(total->sum, total->exponent - top),
                           shifted(part.sum, part.exponent - top));
    total->exponent = top;
}

static void add_compensated(lr_dd *total, double term) {
    const lr_dd sum = lr_two_sum(total->hi, term);
    *total = (lr_dd){sum.hi, total->lo + sum.lo};
}

/* The sum of weight * value, or of weight * value^2. */
static wide_sum sum_of(const double *weights, const double *values, size_t count, bool squared) {
    double largest = DBL_MIN;
    for (size_t i = 0; i < count; i++)
        largest = fabs(values[i]) > largest ? fabs(values[i]) : largest;
    const int exponent = ilogb(fmin(largest, DBL_MAX));
    const double scale = ldexp(1, -exponent);
    lr_dd sum = {0, 0};
    for (size_t i = 0; i < count; i++) {
        const double value = values[i] * scale;
        add_compensated(&sum, weights[i] * (squared ? value * value : value));
    }
    return (wide_sum){lr_two_sum(sum.hi, sum.lo), squared ? 2 * exponent : exponent};
}

static void read_batch(const lr_scorer *scorer, batch *rows) {
    const lr_dataset *data = rows->data;
    rows->truth.rows = rows->count;
    lr_view_read(&data->y, rows->first, rows->frame.scales, rows->frame.shifts, rows->truth);
    lr_read_weights(data, rows->first, rows->count, scorer->weight_scale, rows->weights);
    lr_dd weight = {0, 0};
    rows->heaviest = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->weights[i] > rows->weights[rows->heaviest])
            rows->heaviest = i;
        add_compensated(&weight, rows->weights[i]);
    }
    rows->weight = lr_two_sum(weight.hi, weight.lo);
}

/* Says why a row's error is not a finite number. */
static linreg_status refuse(const lr_scorer *scorer, const lr_dataset *data, size_t row,
                            size_t target, double truth, double predicted) {
    const char *name = scorer->x_is_predicted ? "truth" : "y";
    const size_t source = lr_source_row(&data->y, row);
    LR_TRY(lr_check_finite(&data->y, name, row, target, truth));
    if (scorer->x_is_predicted)
        LR_TRY(lr_check_finite(&data->x, "predicted", row, target, predicted));
    else if (!isfinite(predicted))
        LR_TRY(lr_find_bad_cell(data));
    if (scorer->metric == LINREG_METRIC_MAPE && truth == 0)
        return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, source, target,
                          "MAPE is undefined, because %s[%zu, %zu] is 0", name, source, target);
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, source, target,
                      "the error in predicting %s[%zu, %zu] overflows", name, source, target);
}

static linreg_status add_loss(lr_scorer *scorer, const batch *rows, size_t target,
                              const double *predictions) {
    const double *truth = lr_col(rows->truth, target);
    const bool relative = scorer->metric == LINREG_METRIC_MAPE;
    const bool pinball = scorer->metric == LINREG_METRIC_PINBALL;
    for (size_t i = 0; i < rows->count; i++) {
        const double predicted = predictions[i * scorer->targets + target];
        double error = rows->errors ? predicted : truth[i] - predicted;
        if (relative)
            error /= truth[i];
        else if (pinball)
            error *= error > 0 ? scorer->quantile : 1 - scorer->quantile;
        rows->work[i] = rows->weights[i] > 0 ? fabs(error) : 0;
        if (!isfinite(rows->work[i]))
            return refuse(scorer, rows->data, rows->first + i, target, truth[i], predicted);
    }
    const bool squared = !relative && !pinball && scorer->metric != LINREG_METRIC_MAE;
    add_wide(&scorer->sums[target].loss, sum_of(rows->weights, rows->work, rows->count, squared));
    return LINREG_OK;
}

/* Measures a batch from one of its own values, so that an offset costs nothing and a constant
   varies by exactly 0. Then pools it by the update of Chan, Golub and LeVeque. */
static void add_variation(lr_scorer *scorer, const batch *rows, size_t target) {
    struct lr_target_sums *sums = &scorer->sums[target];
    const double *truth = lr_col(rows->truth, target), origin = truth[rows->heaviest];
    for (size_t i = 0; i < rows->count; i++)
        rows->work[i] = rows->weights[i] > 0 ? truth[i] - origin : 0;
    const wide_sum total = sum_of(rows->weights, rows->work, rows->count, false);
    const double centre = ldexp(total.sum.hi / rows->weight.hi, total.exponent);
    for (size_t i = 0; i < rows->count; i++)
        rows->work[i] -= centre;
    add_wide(&sums->variation, sum_of(rows->weights, rows->work, rows->count, true));

    const lr_dd step = lr_dd_subtract(lr_two_sum(origin, centre), sums->mean);
    const double share = rows->weight.hi / (scorer->weight.hi + rows->weight.hi);
    const double between = scorer->weight.hi * share;
    if (between > 0)
        add_wide(&sums->variation, sum_of(&between, &step.hi, 1, true));
    sums->mean = lr_dd_add(sums->mean, lr_dd_multiply(step, lr_dd_of(share)));
}

static linreg_status add_batch(lr_scorer *scorer, batch *rows, const double *predicted) {
    read_batch(scorer, rows);
    if (rows->weight.hi == 0)
        return LINREG_OK;
    for (size_t target = 0; target < scorer->targets; target++) {
        LR_TRY(add_loss(scorer, rows, target, predicted));
        if (scorer->metric == LINREG_METRIC_R2)
            add_variation(scorer, rows, target);
    }
    scorer->weight = lr_dd_add(scorer->weight, rows->weight);
    return LINREG_OK;
}

linreg_status lr_check_metric(linreg_metric metric) {
    if ((unsigned)metric > LINREG_METRIC_PINBALL)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no metric %d", (int)metric);
    return LINREG_OK;
}

linreg_status lr_check_metric_for(linreg_metric metric, const lr_problem *problem) {
    if (metric == LINREG_METRIC_PINBALL && !(problem && problem->loss.kind == LINREG_LOSS_QUANTILE))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "the pinball metric takes its quantile from a model or options with "
                       "LINREG_LOSS_QUANTILE");
    return lr_check_metric(metric);
}

linreg_status lr_scorer_init(lr_arena *arena, linreg_metric metric, const lr_dataset *whole,
                             lr_scorer *scorer) {
    LR_TRY(lr_check_metric(metric));
    *scorer = (lr_scorer){.metric = metric,
                          .targets = whole->targets,
                          .weight_scale = whole->weight_scale,
                          .sums = lr_take_zeros(arena, whole->targets, sizeof *scorer->sums)};
    return arena->status;
}

static linreg_status add_rows(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                              size_t first, size_t count, const double *predicted, bool errors) {
    if (scorer->quantile == 0)
        LR_TRY(lr_check_metric_for(scorer->metric, NULL));
    const lr_mark mark = lr_arena_mark(arena);
    const size_t capacity = lr_batch_rows(data, count);
    batch rows = {.data = data, .errors = errors, .frame = lr_take_frame(arena, data->targets)};
    rows.truth = lr_take_mat(arena, capacity, data->targets);
    rows.weights = lr_take(arena, capacity, sizeof(double));
    rows.work = lr_take(arena, capacity, sizeof(double));
    linreg_status status = arena->status;
    for (size_t done = 0; done < count && status == LINREG_OK; done += capacity) {
        rows.first = first + done;
        rows.count = lr_min(capacity, count - done);
        status = add_batch(scorer, &rows, predicted + done * data->targets);
    }
    lr_arena_rewind(arena, mark);
    return status;
}

linreg_status lr_scorer_add(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                            size_t first, size_t count, const double *predicted) {
    return add_rows(arena, scorer, data, first, count, predicted, false);
}

linreg_status lr_scorer_add_errors(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                   size_t first, size_t count, const double *errors) {
    return add_rows(arena, scorer, data, first, count, errors, true);
}

/* Reads the predictions that x holds, row-major. */
static void read_predictions(const lr_dataset *data, size_t first, const lr_frame *frame,
                             lr_mat columns, double *out) {
    lr_view_read(&data->x, first, frame->scales, frame->shifts, columns);
    for (size_t i = 0; i < columns.rows; i++)
        for (size_t j = 0; j < columns.cols; j++)
            *out++ = lr_col(columns, j)[i];
}

linreg_status lr_scorer_add_model(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                  const linreg_model *model) {
    LR_TRY(lr_check_metric_for(scorer->metric, model ? &model->problem : NULL));
    scorer->quantile = model ? model->problem.loss.parameter : 0;
    const lr_mark mark = lr_arena_mark(arena);
    const size_t capacity = lr_batch_rows(data, data->rows), given = model ? 0 : data->targets;
    double *predicted = lr_take(arena, capacity * data->targets, sizeof(double));
    const lr_frame frame = lr_take_frame(arena, given);
    lr_mat columns = lr_take_mat(arena, capacity, given);
    linreg_status status = arena->status;
    for (size_t first = 0; first < data->rows && status == LINREG_OK; first += capacity) {
        columns.rows = lr_min(capacity, data->rows - first);
        if (model)
            status = lr_predict_rows(model, data, first, columns.rows, predicted);
        else
            read_predictions(data, first, &frame, columns, predicted);
        if (status == LINREG_OK)
            status = lr_scorer_add(arena, scorer, data, first, columns.rows, predicted);
    }
    lr_arena_rewind(arena, mark);
    return status;
}

static double result_of(const lr_scorer *scorer, const struct lr_target_sums *sums) {
    const wide_sum loss = sums->loss, variation = sums->variation;
    if (scorer->metric == LINREG_METRIC_R2) {
        const lr_dd unexplained = shifted(loss.sum, loss.exponent - variation.exponent);
        return lr_dd_subtract(variation.sum, unexplained).hi / variation.sum.hi;
    }
    const double mean = loss.sum.hi / scorer->weight.hi;
    return scorer->metric == LINREG_METRIC_RMSE ? ldexp(sqrt(mean), loss.exponent / 2)
                                                : ldexp(mean, loss.exponent);
}

linreg_status lr_scorer_result(const lr_scorer *scorer, double *out) {
    lr_dd mean = {0, 0};
    for (size_t target = 0; target < scorer->targets; target++) {
        const struct lr_target_sums *sums = &scorer->sums[target];
        if (scorer->metric == LINREG_METRIC_R2 && sums->variation.sum.hi == 0)
            return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, LINREG_NOWHERE, target,
                              "R2 is undefined, because target %zu is constant", target);
        mean = lr_dd_add(mean, lr_dd_of(result_of(scorer, sums) / (double)scorer->targets));
    }
    if (!isfinite(mean.hi))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the score overflows");
    *out = mean.hi;
    return LINREG_OK;
}
