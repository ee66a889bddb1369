#include "stats/points.h"

#include "linalg/linalg.h"

#include <float.h>

/* Takes all but the block. Its frame brings each column near 1, and centres it to within the low
   part of its mean. */
static linreg_status take_room(lr_arena *arena, const linreg_model *model, size_t capacity,
                               lr_points *points) {
    const size_t width = model->problem.design.features + model->problem.targets;
    *points =
        (lr_points){.model = model, .capacity = capacity, .frame = lr_take_frame(arena, width)};
    points->whitened = lr_take_mat(arena, capacity, model->factor.rows);
    points->variances = lr_take(arena, capacity, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < width; j++) {
        const double size = fmax(fabs(model->means[j]), model->deviations[j]);
        points->frame.scales[j] = lr_unit_scale(size);
        if (model->problem.design.intercept)
            points->frame.shifts[j] = model->means[j] * points->frame.scales[j];
    }
    return LINREG_OK;
}

linreg_status lr_points_init(lr_arena *arena, const linreg_model *model, const lr_dataset *data,
                             size_t most, lr_points *points) {
    const size_t capacity = lr_min(lr_block_rows(data), most);
    LR_TRY(take_room(arena, model, capacity, points));
    points->frame.weight_scale = data->weight_scale;
    return lr_block_init(arena, data, capacity, &points->block);
}

/* Targets and constant features are only centred. */
static void standardize(const lr_points *points, size_t j) {
    const linreg_model *model = points->model;
    const bool varies =
        j < model->problem.design.features && model->states[j] != LINREG_STATE_CONSTANT;
    const double scale = points->frame.scales[j];
    const double low = model->problem.design.intercept ? model->means_low[j] * scale : 0;
    const double factor = varies ? 1 / (lr_model_spread(model, j) * scale) : 1;
    double *column = lr_col(points->block.values, j);
    for (size_t i = 0; i < points->block.count; i++) {
        column[i] = (column[i] - low) * factor;
        points->variances[i] += 0 * column[i]; /* NaN if it isn't finite */
    }
}

static bool whiten(lr_points *points) {
    const linreg_model *model = points->model;
    const size_t count = points->whitened.rows = points->block.count;
    for (size_t i = 0; i < count; i++)
        points->variances[i] = model->problem.design.intercept ? 1 : 0;
    for (size_t j = 0; j < points->block.values.cols; j++)
        standardize(points, j);
    for (size_t k = 0; k < points->whitened.cols; k++)
        lr_mat_copy(lr_part(points->block.values, 0, model->order[k], count, 1),
                    lr_cols(points->whitened, k, 1));
    lr_solve_right(points->whitened, lr_triangle(model), LR_AS_IS);
    for (size_t k = 0; k < points->whitened.cols; k++) {
        const double *v = lr_col(points->whitened, k);
        for (size_t i = 0; i < count; i++)
            points->variances[i] += v[i] * v[i];
    }
    bool good = true;
    for (size_t i = 0; i < count; i++)
        good &= !isnan(points->variances[i]);
    return good;
}

bool lr_points_read(lr_points *points, const lr_dataset *data, size_t first, size_t end) {
    const size_t count = lr_min(points->capacity, end - first);
    (void)lr_block_read(&points->block, data, &points->frame, first, count);
    lr_block_round(&points->block);
    return whiten(points);
}

linreg_status lr_points_read_training(lr_points *points, const lr_dataset *data, size_t first,
                                      size_t end) {
    if (lr_points_read(points, data, first, end))
        return LINREG_OK;
    LR_TRY(lr_find_bad_cell(data));
    return LR_FAIL(LINREG_ERROR_LIMIT, "the data is so far from the fit's that it overflows");
}

/* The length of error that the rank rule overlooks in a feature of length 1, with a margin. An
   offset makes it larger, since the caller's values were rounded before they were centred. */
static double noise_of(const linreg_model *model, size_t j) {
    const double from_zero = hypot(model->means[j], model->deviations[j]);
    const double noise =
        lr_rank_noise(model->problem.design.features, from_zero / lr_model_spread(model, j), 1);
    return 4 * (noise + model->problem.rank_tolerance);
}

/* A constant must have its value, to within rounding or as much as a training row may differ. */
static void mask_by_constant(lr_points *points, size_t j) {
    const linreg_model *model = points->model;
    const double scale = points->frame.scales[j], *gaps = lr_col(points->block.values, j);
    const double allowed = 8 * DBL_EPSILON * fabs(model->means[j] * scale) +
                           2 * sqrt((double)model->rows) * (model->deviations[j] * scale);
    for (size_t i = 0; i < points->block.count; i++)
        if (fabs(gaps[i]) > allowed)
            points->variances[i] = NAN;
}

/* The feature in this place of the order must be the combination c of the basis that it was in
   training. There it was so but for a column e no longer than the noise, all of which one row may
   hold. And e blurs c by R^-1 e, which moves the combination at a point by up to |e| |v|. */
static void mask_by_combination(lr_points *points, size_t place) {
    const linreg_model *model = points->model;
    const double *c = lr_col(model->factor, place);
    const lr_kernel_set *kernels = lr_kernels();
    double *gaps = lr_col(points->block.values, model->order[place]);
    double noise = noise_of(model, model->order[place]);
    for (size_t k = 0; k < model->factor.rows; k++) {
        if (c[k] == 0)
            continue;
        noise += fabs(c[k]) * noise_of(model, model->order[k]);
        kernels->axpy(-c[k], lr_col(points->block.values, model->order[k]), gaps,
                      points->block.count);
    }
    for (size_t i = 0; i < points->block.count; i++)
        if (fabs(gaps[i]) > noise * sqrt((double)model->rows + points->variances[i]))
            points->variances[i] = NAN;
}

void lr_points_mask(lr_points *points) {
    const linreg_model *model = points->model;
    for (size_t place = model->factor.rows; place < model->problem.design.features; place++) {
        if (model->states[model->order[place]] == LINREG_STATE_CONSTANT)
            mask_by_constant(points, model->order[place]);
        else
            mask_by_combination(points, place);
    }
}

linreg_status lr_points_origin(lr_arena *arena, const linreg_model *model, lr_points *origin) {
    LR_TRY(take_room(arena, model, 1, origin));
    origin->block =
        (lr_block){.count = 1, .values = lr_take_mat(arena, 1, model->problem.design.features)};
    LR_TRY(arena->status);
    for (size_t j = 0; j < model->problem.design.features; j++)
        origin->block.values.values[j] = -origin->frame.shifts[j];
    (void)whiten(origin);
    lr_points_mask(origin);
    if (!model->problem.design.intercept)
        origin->variances[0] = NAN;
    return LINREG_OK;
}

double lr_point_share(const lr_points *points, size_t row) {
    const double weight = points->block.weights ? points->block.weights[row] : 1;
    const double mean = points->model->mean_weight * points->frame.weight_scale;
    return weight / mean / (double)points->model->rows;
}

double lr_point_leverage(const lr_points *points, size_t row) {
    const linreg_model *model = points->model;
    const double share = lr_point_share(points, row), leverage = share * points->variances[row];
    /* What rounding can do to the leverage. A Gram matrix is used only while it keeps 12 digits. */
    const double by_gram = model->method == LINREG_METHOD_HOUSEHOLDER ? 0 : 1e-11;
    const double blur = fmin(64 * DBL_EPSILON * model->condition + by_gram, 1e-3);
    if (share == 0)
        return NAN;
    return leverage > 1 - blur ? 1 : leverage;
}
