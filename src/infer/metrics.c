/* The metrics, and the public calls that score. */
#include "infer/metrics.h"

#include "infer/applies.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "rows/variables.h"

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
    const double *predicted; /* row-major */
    bool are_errors;         /* those are given in place of the predictions */
    double *weights, *truth, *work;
    double *offsets; /* what a formula has taken from each truth, or zeros */
} batch;

enum {
    CELLS_AT_ONCE = 8192, /* so that the predictions stay in the cache */
    TERMS_IN_DOUBLE = 32  /* so few add about one rounding to their sum */
};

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

/* The sum of weight * value, or of weight * value^2. It overwrites the values. */
static wide_sum sum_of(const double *weights, double *values, size_t count, bool squared) {
    const double squares = lr_dot(values, values, count);
    const double length = isnormal(squares) ? sqrt(squares) : lr_norm(values, count);
    const double scale = lr_unit_scale(length);
    for (size_t i = 0; i < count; i++)
        values[i] = squared ? (values[i] * scale) * (values[i] * scale) : values[i] * scale;
    lr_dd sum = {0, 0};
    for (size_t i = 0; i < count; i += TERMS_IN_DOUBLE)
        sum = lr_dd_add(
            sum, lr_dd_of(lr_dot(weights + i, values + i, lr_min(TERMS_IN_DOUBLE, count - i))));
    return (wide_sum){sum, (squared ? -2 : -1) * ilogb(scale)};
}

/* Pools the sums of some rows with those of others, and adds the variation between their means, by
   the update of Chan, Golub and LeVeque. */
static void pool(struct lr_target_sums *sums, double own_weight, struct lr_target_sums part,
                 double weight) {
    lr_dd step = lr_dd_subtract(part.mean, sums->mean);
    const double share = weight / (own_weight + weight), between = own_weight * share;
    add_wide(&sums->loss, part.loss);
    add_wide(&sums->variation, part.variation);
    sums->mean = lr_dd_add(sums->mean, lr_dd_multiply(step, lr_dd_of(share)));
    add_wide(&sums->variation, sum_of(&between, &step.hi, 1, true));
}

/* Fails if a row that was predicted as NaN has a bad cell. An absorbed id that the fit didn't have
   is not one. */
static linreg_status check_cells(const lr_dataset *data, size_t row) {
    const lr_column_list *absorbed = &data->design.absorbed;
    for (size_t k = 0; k < absorbed->count; k++) {
        lr_ids ids;
        lr_view_ids(&data->x, absorbed->columns[k], row, 1, &ids);
        if (ids.states[0] == LR_ID_MISSING || ids.states[0] == LR_ID_BAD)
            return lr_refuse_level(data, row, absorbed->columns[k]);
    }
    size_t room[3];
    lr_dataset one = lr_dataset_rows(data, &row, 1, room);
    one.design.absorbed.count = 0;
    return lr_find_bad_cell(&one);
}

/* Says why the error of a batch's row i is not a finite number. */
static linreg_status refuse(const lr_scorer *scorer, const batch *rows, size_t i, size_t target) {
    const lr_dataset *data = rows->data;
    const char *name = scorer->x_is_predicted ? "truth" : "y";
    const size_t row = rows->first + i, source = lr_source_row(&data->y, row);
    const double truth = rows->truth[i] + rows->offsets[i];
    const double predicted = rows->predicted[i * scorer->targets + target];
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

static linreg_status find_loss(const lr_scorer *scorer, batch rows, size_t target, wide_sum *loss) {
    const linreg_metric metric = scorer->metric;
    for (size_t i = 0; i < rows.count; i++) {
        const double predicted = rows.predicted[i * scorer->targets + target];
        double error = rows.are_errors ? predicted : rows.truth[i] - predicted;
        if (metric == LINREG_METRIC_MAPE)
            error /= rows.truth[i] + rows.offsets[i];
        else if (metric == LINREG_METRIC_PINBALL)
            error *= error > 0 ? scorer->quantile : 1 - scorer->quantile;
        rows.work[i] = rows.weights[i] > 0 ? fabs(error) : 0;
        if (!isfinite(rows.work[i]))
            return refuse(scorer, &rows, i, target);
    }
    *loss = sum_of(rows.weights, rows.work, rows.count, lr_metric_power(metric) == 2);
    return LINREG_OK;
}

/* Measures a batch from its heaviest row, so that an offset costs nothing and a constant varies by
   exactly 0. */
static void find_variation(batch rows, double weight, struct lr_target_sums *sums) {
    size_t heaviest = 0;
    for (size_t i = 0; i < rows.count; i++)
        heaviest = rows.weights[i] > rows.weights[heaviest] ? i : heaviest;
    const double origin = rows.truth[heaviest] + rows.offsets[heaviest];
    for (size_t i = 0; i < rows.count; i++)
        rows.work[i] = rows.truth[i] =
            rows.weights[i] > 0 ? rows.truth[i] + rows.offsets[i] - origin : 0;
    const wide_sum total = sum_of(rows.weights, rows.work, rows.count, false);
    const double centre = ldexp(total.sum.hi / weight, total.exponent);
    for (size_t i = 0; i < rows.count; i++)
        rows.truth[i] -= centre;
    sums->variation = sum_of(rows.weights, rows.truth, rows.count, true);
    sums->mean = lr_two_sum(origin, centre);
}

/* A row whose prediction is undetermined gets the weight 0. Only levels can leave one so: without
   them, NaN comes from a bad cell or an overflow. */
static linreg_status add_batch(lr_scorer *scorer, batch rows) {
    const lr_dataset *data = rows.data;
    const bool has_levels =
        !scorer->x_is_predicted && (!data->design.plain || data->design.absorbed.count > 0);
    lr_read_weights(data, rows.first, rows.count, scorer->weight_scale, rows.weights);
    if (data->design.offset)
        lr_view_read_column(&data->x, data->design.offset, rows.first, rows.count, rows.offsets);
    for (size_t i = 0; has_levels && i < rows.count; i++) {
        if (rows.weights[i] > 0 && isnan(rows.predicted[i * scorer->targets])) {
            LR_TRY(check_cells(data, rows.first + i));
            rows.weights[i] = 0;
        }
    }
    lr_kernels()->fill(1, rows.work, rows.count);
    const wide_sum total = sum_of(rows.weights, rows.work, rows.count, false);
    const lr_dd weight = shifted(total.sum, total.exponent);
    for (size_t target = 0; target < scorer->targets && weight.hi > 0; target++) {
        struct lr_target_sums sums = {0};
        lr_view_read_column(&data->y, target, rows.first, rows.count, rows.truth);
        LR_TRY(find_loss(scorer, rows, target, &sums.loss));
        if (scorer->metric == LINREG_METRIC_R2)
            find_variation(rows, weight.hi, &sums);
        pool(&scorer->sums[target], scorer->weight.hi, sums, weight.hi);
    }
    scorer->weight = lr_dd_add(scorer->weight, weight);
    return LINREG_OK;
}

linreg_status lr_check_metric(linreg_metric metric, const lr_problem *problem) {
    if ((unsigned)metric > LINREG_METRIC_PINBALL)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no metric %d", (int)metric);
    if (metric == LINREG_METRIC_PINBALL && !(problem && problem->loss.kind == LINREG_LOSS_QUANTILE))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "the pinball metric takes its quantile from a model or options with "
                       "LINREG_LOSS_QUANTILE");
    return LINREG_OK;
}

linreg_status lr_scorer_init(lr_arena *arena, linreg_metric metric, const lr_problem *problem,
                             const lr_dataset *whole, lr_scorer *scorer) {
    LR_TRY(lr_check_metric(metric, problem));
    *scorer = (lr_scorer){.metric = metric,
                          .quantile = problem ? problem->loss.parameter : 0,
                          .targets = whole->targets,
                          .weight_scale = whole->weight_scale,
                          .x_is_predicted = !problem,
                          .sums = lr_take_zeros(arena, whole->targets, sizeof *scorer->sums)};
    return arena->status;
}

static linreg_status add_rows(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                              const linreg_model *model, const double *errors) {
    const lr_mark mark = lr_arena_mark(arena);
    const size_t targets = data->targets;
    const size_t capacity = lr_min(data->rows, lr_max(CELLS_AT_ONCE / targets, TERMS_IN_DOUBLE));
    double *predicted = lr_take(arena, capacity, targets * sizeof(double));
    const lr_mat room = lr_take_mat(arena, capacity, 4);
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += capacity) {
        const size_t count = lr_min(capacity, data->rows - first);
        LR_TRY(model && !errors ? lr_predict_rows(model, data, first, count, predicted)
                                : LINREG_OK);
        for (size_t target = 0; !model && target < targets; target++) {
            lr_view_read_column(&data->x, target, first, count, room.values);
            for (size_t i = 0; i < count; i++)
                predicted[i * targets + target] = room.values[i];
        }
        LR_TRY(add_batch(scorer,
                         (batch){data, first, count, errors ? errors + first * targets : predicted,
                                 errors, lr_col(room, 0), lr_col(room, 1), lr_col(room, 2),
                                 lr_col(room, 3)}));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_scorer_add_model(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                  const linreg_model *model) {
    return add_rows(arena, scorer, data, model, NULL);
}

void lr_scorer_set_losses(lr_scorer *scorer, const lr_moments *moments, const double *losses) {
    const double ratio = scorer->weight_scale / moments->weight_scale;
    scorer->weight = lr_dd_of(moments->weight * ratio);
    for (size_t target = 0; target < scorer->targets; target++) {
        const lr_column *y = &moments->columns[moments->features + target];
        const int exponent = -ilogb(y->scale);
        scorer->sums[target] = (struct lr_target_sums){
            {lr_dd_of(losses[target] * ratio), lr_metric_power(scorer->metric) * exponent},
            {lr_dd_of(y->norm * y->norm * ratio), 2 * exponent},
            shifted(y->mean, exponent)};
    }
}

void lr_scorer_move(lr_scorer *from, lr_scorer *into) {
    for (size_t target = 0; target < from->targets && from->weight.hi > 0; target++)
        pool(&into->sums[target], into->weight.hi, from->sums[target], from->weight.hi);
    into->weight = lr_dd_add(into->weight, from->weight);
    from->weight = lr_dd_of(0);
    memset(from->sums, 0, from->targets * sizeof *from->sums);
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
    if (scorer->weight.hi == 0)
        return LR_FAIL(LINREG_ERROR_UNDEFINED,
                       "the score is undefined, because every row has a level, or a combination of "
                       "levels, that its fit knows nothing of");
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

linreg_status lr_score_rows(lr_arena *arena, linreg_metric metric, const linreg_model *model,
                            const lr_dataset *data, const double *errors, double *out) {
    lr_scorer scorer;
    LR_TRY(lr_scorer_init(arena, metric, model ? &model->problem : NULL, data, &scorer));
    LR_TRY(add_rows(arena, &scorer, data, model, errors));
    return lr_scorer_result(&scorer, out);
}

static linreg_status check_shapes(const lr_view *truth, const lr_view *predicted) {
    if (truth->rows == 0 || truth->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "truth is empty");
    if (truth->rows != predicted->rows || truth->cols != predicted->cols)
        return LR_FAIL(LINREG_ERROR_SHAPE, "truth is %zu x %zu, but predicted is %zu x %zu",
                       truth->rows, truth->cols, predicted->rows, predicted->cols);
    if (truth->cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "truth has %zu columns, and the limit is %d",
                       truth->cols, LR_MOST_TARGETS);
    return LINREG_OK;
}

linreg_status linreg_score(linreg_metric metric, linreg_matrix truth, linreg_matrix predicted,
                           linreg_matrix weights, double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    LR_ARENA(arena);
    lr_dataset data = {0};
    LR_TRY(lr_open_view(arena, &truth, "truth", &data.y));
    LR_TRY(lr_open_view(arena, &predicted, "predicted", &data.x));
    LR_TRY(lr_open_view(arena, &weights, "weights", &data.weights));
    LR_TRY(check_shapes(&data.y, &data.x));
    data.rows = data.y.rows;
    data.targets = data.y.cols;
    LR_TRY(lr_check_weights(&data));
    LR_TRY(lr_require_rows(&data));
    return lr_score_rows(arena, metric, NULL, &data, NULL, out);
}

linreg_status linreg_model_score(const linreg_model *model, linreg_metric metric, linreg_matrix x,
                                 linreg_matrix y, linreg_matrix weights, double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    LR_REQUIRE(out);
    LR_ARENA(arena);
    lr_dataset data;
    LR_TRY(lr_open_labelled(arena, model, &x, &y, &weights, &data));
    return lr_score_rows(arena, metric, model, &data, NULL, out);
}
