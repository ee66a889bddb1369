#include "infer/influence.h"

#include "linalg/linalg.h"
#include "rows/entries.h"
#include "terms/covariance_kinds.h"

#include <float.h>

static const double tolerated = 1e-10;

/* The relative error that the model's factor may leave in a leverage or a move. */
static double factor_blur(const linreg_model *model) {
    const double loss = model->method == LINREG_METHOD_GRAM ? model->condition : 1;
    return 8 * DBL_EPSILON * model->condition * loss;
}

static linreg_status take_room(lr_arena *arena, lr_influence *rows, size_t capacity) {
    const lr_sample *sample = rows->sample;
    rows->capacity = capacity;
    rows->shares = lr_take(arena, 3 * capacity, sizeof(double));
    rows->residuals = lr_take_mat(arena, capacity, sample->targets);
    rows->blurs = lr_take(arena, sample->targets, sizeof(double));
    rows->mean_squares = lr_take_zeros(arena, lr_dataset_width(&sample->data) + 1, sizeof(double));
    LR_TRY(arena->status);
    rows->leverages = rows->shares + capacity;
    rows->complements = rows->leverages + capacity;
    for (size_t t = 0; t < sample->targets; t++)
        rows->blurs[t] = lr_residual_blur(sample, t);
    rows->mean_square =
        pow(sample->model->fits[sample->target].residual * sample->frame.scales[sample->y], 2);
    return LINREG_OK;
}

static linreg_status start_in_double(lr_arena *arena, lr_influence *rows) {
    const lr_sample *sample = rows->sample;
    rows->slopes = lr_take_mat(arena, sample->model->problem.design.features, sample->targets);
    LR_TRY(lr_points_init(arena, sample, &rows->block, &rows->points));
    for (size_t t = 0; t < sample->targets; t++)
        for (size_t j = 0; j < rows->slopes.rows; j++)
            lr_col(rows->slopes, t)[j] =
                lr_sample_slope(sample, t, j) * lr_sample_spread(sample, j);
    rows->in_doubt = factor_blur(sample->model) > tolerated;
    return take_room(arena, rows, rows->block.capacity);
}

static linreg_status start_by_entries(lr_arena *arena, lr_influence *rows) {
    const lr_sample *sample = rows->sample;
    const linreg_model *model = sample->model;
    rows->levels = lr_take(arena, 1, sizeof *rows->levels);
    LR_TRY(arena->status);
    LR_TRY(lr_level_hat_init(arena, &sample->data, sample->run, model->order, model->factor.rows,
                             rows->levels));
    LR_TRY(take_room(arena, rows, rows->levels->block.capacity));
    const lr_moments *moments = &rows->levels->moments;
    const size_t width = lr_dataset_width(&sample->data);
    const double shares = rows->mean_squares[width] =
        moments->weight / moments->weight_scale / model->mean_weight / (double)model->rows;
    for (size_t j = 0; j < width; j++) {
        const lr_column *column = &moments->columns[j];
        const double length =
            hypot(column->norm / sqrt(moments->weight) * lr_sample_rescale(sample, column, j),
                  lr_sample_offset(sample, column, j));
        rows->mean_squares[j] =
            shares * pow(length / (j < sample->y ? lr_sample_spread(sample, j) : 1), 2);
    }
    return lr_require_training_spreads(sample, rows->mean_squares);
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
            rows->needs & LR_NEEDS_LEVERAGES && rows->complements[i] < least * rows->leverages[i];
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

static void read_by_entries(lr_influence *rows, size_t first) {
    const lr_sample *sample = rows->sample;
    const lr_level_hat *hat = rows->levels;
    lr_level_hat_read(rows->levels, first, rows->needs & LR_NEEDS_LEVERAGES);
    take_shares(rows, &hat->block);
    rows->leverages = hat->leverages;
    rows->complements = hat->complements;
    for (size_t t = 0, y = sample->y; t < sample->targets; t++, y++) {
        const bool exact = sample->model->fits[sample->target + t].residual == 0;
        const double rescale = exact ? 0 : lr_sample_rescale(sample, &hat->moments.columns[y], y);
        for (size_t i = 0; i < rows->count; i++)
            lr_col(rows->residuals, t)[i] = lr_col(hat->residuals, t)[i] * rescale;
    }
}

linreg_status lr_influence_read(lr_influence *rows, size_t first) {
    if (rows->levels)
        read_by_entries(rows, first);
    else if (rows->exact)
        read_exactly(rows, first);
    else
        LR_TRY(read_in_double(rows, first));
    return lr_sample_report(rows->sample, first + rows->count);
}

/* A row of leverage 1 has a residual of 0 whatever its y, and so says nothing of its error. */
double lr_influence_noise(const lr_influence *rows, linreg_covariance kind, size_t i) {
    if (isnan(rows->shares[i]))
        return 0;
    if (!lr_needs_leverages(kind))
        return rows->residuals.values[i];
    const double rest = rows->complements[i] > 0 ? rows->complements[i] : NAN;
    return rows->residuals.values[i] / (kind == LINREG_COVARIANCE_HC3 ? rest : sqrt(rest));
}

lr_mat lr_influence_moves(lr_influence *rows, linreg_covariance kind) {
    const lr_mat moves =
        lr_part(rows->points.whitened, 0, 0, rows->count, rows->points.whitened.cols);
    if (rows->exact)
        lr_exact_moves(rows->exact, moves);
    else
        lr_to_moves(&rows->points);
    double *noise = rows->points.variances;
    for (size_t i = 0; i < moves.rows; i++)
        noise[i] = lr_influence_noise(rows, kind, i) *
                   (rows->exact || isnan(rows->shares[i]) ? 1 : rows->shares[i]);
    for (size_t k = 0; k < moves.cols; k++)
        for (size_t i = 0; i < moves.rows; i++)
            lr_col(moves, k)[i] *= noise[i];
    return moves;
}

double lr_share_left_without(lr_influence *rows, size_t row) {
    if (rows->exact)
        return lr_exact_mean_square_without(rows->exact, row) / rows->mean_square;
    if (!rows->levels)
        return NAN;
    const double left = lr_level_hat_squares(rows->levels, 0, row) /
                        lr_level_hat_squares(rows->levels, 0, LINREG_NOWHERE);
    return left > 1e-50 ? left : 0;
}

/* Under a rank tolerance the model's residuals are not quite those of its basis. */
bool lr_goes_by_entries(const lr_sample *sample) {
    return !sample->within && !sample->model->restriction.values &&
           sample->model->problem.rank_tolerance == 0 && lr_suits_entries(&sample->data);
}

static linreg_status make_passes(lr_arena *arena, lr_influence *rows, lr_influence_pass pass,
                                 void *context) {
    const lr_sample *sample = rows->sample;
    if (sample->data.present != sample->model->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the data has %zu rows of positive weight, but the fit had %.0f",
                       sample->data.present, (double)sample->model->rows);
    if (!(rows->needs & LR_NEEDS_MOVES) && lr_goes_by_entries(sample)) {
        /* Entries can lose a level whose values are tiny beside another's, so only the dense pass
           may say that the data is not the fit's. */
        const linreg_status status = start_by_entries(arena, rows);
        if (status != LINREG_ERROR_SHAPE)
            return status == LINREG_OK ? pass(arena, rows, context) : status;
        rows->levels = NULL;
    }
    LR_TRY(start_in_double(arena, rows));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(pass(arena, rows, context));
    lr_arena_rewind(arena, mark);
    if (!sample->within)
        LR_TRY(lr_require_training_spreads(sample, rows->mean_squares));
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

linreg_status lr_pass_over_influence(lr_arena *arena, const lr_sample *sample, unsigned needs,
                                     lr_influence_pass pass, void *context) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_influence rows = {.sample = sample, .needs = needs};
    LR_TRY(make_passes(arena, &rows, pass, context));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
