#include "stats/influence.h"

#include "linalg/linalg.h"

#include <float.h>

static const double tolerated = 1e-10;

/* The relative error that the model's factor may leave in a leverage or a move. */
static double factor_blur(const linreg_model *model) {
    const double loss = model->method == LINREG_METHOD_GRAM ? model->condition : 1;
    return 8 * DBL_EPSILON * model->condition * loss;
}

static linreg_status start(lr_arena *arena, lr_influence *rows) {
    const lr_sample *sample = rows->sample;
    const size_t features = sample->model->problem.design.features;
    LR_TRY(lr_points_init(arena, sample, &rows->block, &rows->points));
    rows->shares = lr_take(arena, 3 * rows->block.capacity, sizeof(double));
    rows->residuals = lr_take_mat(arena, rows->block.capacity, sample->targets);
    rows->slopes = lr_take_mat(arena, features, sample->targets);
    rows->blurs = lr_take(arena, sample->targets, sizeof(double));
    rows->mean_squares = lr_take_zeros(arena, rows->block.values.cols + 1, sizeof(double));
    LR_TRY(arena->status);
    rows->leverages = rows->shares + rows->block.capacity;
    rows->complements = rows->leverages + rows->block.capacity;
    for (size_t t = 0; t < sample->targets; t++) {
        for (size_t j = 0; j < features; j++)
            lr_col(rows->slopes, t)[j] =
                lr_sample_slope(sample, t, j) * lr_sample_spread(sample, j);
        rows->blurs[t] = lr_residual_blur(sample, t);
    }
    rows->mean_square =
        pow(sample->model->fits[sample->target].residual * sample->frame.scales[sample->y], 2);
    rows->in_doubt = factor_blur(sample->model) > tolerated;
    return LINREG_OK;
}

static void take_shares(lr_influence *rows, const lr_block *block) {
    const double share = lr_share_of_weight(rows->sample);
    rows->read = block;
    rows->count = rows->residuals.rows = block->count;
    for (size_t i = 0; i < block->count; i++) {
        const double weight = block->weights ? block->weights[i] : 1;
        rows->shares[i] = lr_sample_has_row(rows->sample, block, i) ? weight * share : NAN;
    }
}

static void add_mean_squares(lr_influence *rows) {
    const lr_mat values = rows->block.values;
    double *shares = rows->leverages;
    for (size_t i = 0; i < rows->count; i++) {
        shares[i] = rows->shares[i] > 0 ? rows->shares[i] : 0;
        rows->mean_squares[values.cols] += shares[i];
    }
    for (size_t j = 0; j < values.cols; j++) {
        const double *column = lr_col(values, j);
        double sum = 0;
        for (size_t i = 0; i < rows->count; i++)
            sum += shares[i] * column[i] * column[i];
        rows->mean_squares[j] += sum;
    }
}

/* Whether `measured` units are the model's figure, but for rounding and for underflow. */
static bool matches(double measured, double unit, double figure) {
    return fabs(measured - figure / unit) <= (1e-4 * figure + 4 * DBL_TRUE_MIN) / unit + 1e-14;
}

/* Other rows would give figures that look right and mean nothing. They seldom have the same total
   weight and the same spreads about the fit's means. */
static linreg_status require_training_data(const lr_influence *rows) {
    static const char advice[] = "pass the x, y and weights that the model was fitted to";
    const lr_sample *sample = rows->sample;
    const linreg_model *model = sample->model;
    const size_t features = model->problem.design.features;
    const double *squares = rows->mean_squares, shares = squares[rows->block.values.cols];
    if (!matches(shares, model->mean_weight, model->mean_weight))
        return LR_FAIL(LINREG_ERROR_SHAPE, "the weights don't add up as at the fit: %s", advice);
    for (size_t j = 0; j < features; j++) {
        const double spread = lr_model_spread(model, j);
        if (model->states[j] == LINREG_STATE_CONSTANT ||
            matches(sqrt(squares[j] / shares), spread, spread))
            continue;
        const size_t column = lr_feature_column(&model->problem.design, j);
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, column,
                          "column %zu of x is not spread as at the fit: %s", column, advice);
    }
    if (matches(sqrt(squares[sample->y] / shares), 1 / sample->frame.scales[sample->y],
                lr_model_spread(model, features + sample->target)))
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, sample->target,
                      "column %zu of y is not spread as at the fit: %s", sample->target, advice);
}

/* The residuals come from centred values, so that an offset in x or y costs them no digits. */
static void find_residuals(lr_influence *rows) {
    const size_t y = rows->sample->y;
    lr_mat_copy(lr_part(rows->block.values, 0, y, rows->count, rows->residuals.cols),
                rows->residuals);
    lr_gemm(-1, rows->points.standardized, LR_AS_IS, rows->slopes, LR_AS_IS, 1, rows->residuals);
    for (size_t t = 0; t < rows->residuals.cols; t++) {
        const double *residuals = lr_col(rows->residuals, t), least = 1e9 * rows->blurs[t];
        for (size_t i = 0; i < rows->count; i++)
            rows->blurred += rows->shares[i] > 0 && fabs(residuals[i]) < least;
    }
}

static void find_leverages(lr_influence *rows) {
    const double least = factor_blur(rows->sample->model) / tolerated;
    for (size_t i = 0; i < rows->count; i++) {
        rows->leverages[i] = rows->shares[i] * rows->points.variances[i];
        rows->complements[i] = 1 - rows->leverages[i];
        rows->in_doubt |=
            rows->needs_leverages && rows->complements[i] < least * rows->leverages[i];
        if (rows->complements[i] < fmin(least / 1000, 1e-3))
            rows->complements[i] = 0;
    }
}

static linreg_status read_in_double(lr_influence *rows, size_t first) {
    if (!lr_points_read(&rows->points, rows->sample, &rows->block, first)) {
        LR_TRY(lr_find_bad_cell(rows->sample->whole));
        return LR_FAIL(LINREG_ERROR_LIMIT, "the data is so far from the fit's that it overflows");
    }
    take_shares(rows, &rows->block);
    add_mean_squares(rows);
    find_residuals(rows);
    find_leverages(rows);
    return LINREG_OK;
}

static void read_exactly(lr_influence *rows, size_t first) {
    take_shares(rows, lr_exact_read(rows->exact, first));
    lr_exact_leverages(rows->exact, rows->leverages, rows->complements);
    for (size_t t = 0; t < rows->residuals.cols; t++)
        for (size_t i = 0; i < rows->count; i++)
            lr_col(rows->residuals, t)[i] = rows->blurs[t] > 0 && rows->complements[i] > 0
                                                ? lr_exact_residual(rows->exact, i, t)
                                                : 0;
}

linreg_status lr_influence_read(lr_influence *rows, size_t first) {
    if (rows->exact)
        read_exactly(rows, first);
    else
        LR_TRY(read_in_double(rows, first));
    return lr_sample_report(rows->sample, first + rows->count);
}

/* A row of leverage 1 has a residual of 0 whatever its y, and so says nothing of its error. */
static double noise_of(const lr_influence *rows, linreg_covariance kind, size_t i) {
    const double rest = rows->complements[i] > 0 ? rows->complements[i] : NAN;
    const double divisor = kind == LINREG_COVARIANCE_HC3   ? rest
                           : kind == LINREG_COVARIANCE_HC2 ? sqrt(rest)
                                                           : 1;
    if (isnan(rows->shares[i]))
        return 0;
    return (rows->exact ? 1 : rows->shares[i]) * rows->residuals.values[i] / divisor;
}

lr_mat lr_influence_moves(lr_influence *rows, linreg_covariance kind) {
    const lr_mat moves =
        lr_part(rows->points.whitened, 0, 0, rows->count, rows->points.whitened.cols);
    if (rows->exact)
        lr_exact_moves(rows->exact, moves);
    else
        lr_to_moves(&rows->points, true);
    double *noise = rows->points.variances;
    for (size_t i = 0; i < moves.rows; i++)
        noise[i] = noise_of(rows, kind, i);
    for (size_t k = 0; k < moves.cols; k++)
        for (size_t i = 0; i < moves.rows; i++)
            lr_col(moves, k)[i] *= noise[i];
    return moves;
}

static linreg_status make_passes(lr_arena *arena, lr_influence *rows, lr_influence_pass pass,
                                 void *context) {
    const lr_sample *sample = rows->sample;
    if (sample->data.present != sample->model->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the data has %zu rows of positive weight, but the fit had %.0f",
                       sample->data.present, (double)sample->model->rows);
    LR_TRY(start(arena, rows));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(pass(arena, rows, context));
    lr_arena_rewind(arena, mark);
    if (!sample->within)
        LR_TRY(require_training_data(rows));
    if (sample->within || sample->model->restriction.values)
        return LINREG_OK;
    /* A few residuals are near 0 by chance, and nothing hangs on their last digits. */
    if (!rows->in_doubt && rows->blurred <= sample->data.present / 1000 * sample->targets)
        return LINREG_OK;
    LR_TRY(lr_exact_hat_new(arena, sample, &rows->exact));
    rows->mean_square = lr_exact_mean_square(rows->exact, 0);
    for (size_t t = 0; t < sample->targets; t++)
        if (lr_exact_mean_square(rows->exact, t) == 0)
            rows->blurs[t] = 0; /* which makes an exact fit's residuals 0 */
    return pass(arena, rows, context);
}

linreg_status lr_pass_over_influence(lr_arena *arena, const lr_sample *sample, bool needs_leverages,
                                     lr_influence_pass pass, void *context) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_influence rows = {.sample = sample, .needs_leverages = needs_leverages};
    LR_TRY(make_passes(arena, &rows, pass, context));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
