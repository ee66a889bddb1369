/* The figures of a fit that its sums can't give: the residual squares of a fit that is nearly
   exact, and the errors of a sandwich. Both read its rows again.

   Row t moves an estimate by its *influence*, that term's entry of (X^T W X)^-1 x_t w_t r_t.
   White's variance is the sum of the influences' squares. Newey and West's (Econometrica 55, 1987)
   weights their products at lag j by 1 - j / (L + 1), which comes to the sum of the squares of
   every moving sum of L + 1 influences, over L + 1. */
#include "run/batch/job.h"
#include "terms/covariance_kinds.h"

/* Influences are found in double, and lose the root of this. */
static const double most_inflation = 0x1p26;

enum {
    RESIDUALS,
    RESIDUALS_LOW,
    INFLUENCES,
    CENTRED /* and one more for each feature */
};

linreg_status lr_reread_init(lr_arena *arena, lr_worker *worker) {
    const lr_job *job = worker->job;
    worker->coefficients = lr_take(arena, job->batch->terms, sizeof(lr_dd));
    worker->inverse = lr_take_mat(arena, job->batch->terms, job->batch->terms);
    worker->columns =
        lr_take_mat(arena, lr_round_up(job->most_reread, LR_PAD), CENTRED + job->plan.features);
    return arena->status;
}

static lr_dd lane_of(const lr_lanes_dd *values, size_t lane) {
    return (lr_dd){values->hi[lane], values->lo[lane]};
}

/* Whether residuals that are only rounding beside the largest rows would matter beside another. */
static bool is_swamped(const lr_block *block, const double *y, double squares) {
    for (size_t t = 0; t < block->count; t++)
        if (y[t] != 0 &&
            squares > 0x1p-120 * (block->weights ? block->weights[t] : 1) * y[t] * y[t])
            return true;
    return false;
}

/* Finds a target's weighted residuals, and returns their squares: 0 for an exact fit, and NaN if
   they are too near their own errors to tell. */
static double find_residuals(lr_worker *worker, size_t lane, size_t target) {
    const size_t features = worker->job->plan.features, j = 1 + features + target;
    const lr_tile *tile = &worker->tile;
    const lr_block *block = &worker->reader.block;
    lr_dd *w = worker->coefficients, sum = lr_dd_of(0);
    double offsets = fabs(tile->columns[j].mean.hi[lane]);
    for (size_t i = 0; i <= features; i++) {
        w[i] = lane_of(tile->cells + lr_first_cell(features, j) + i, lane);
        offsets += fabs(w[i].hi * tile->columns[i].mean.hi[lane]);
    }
    double *r = lr_col(worker->columns, RESIDUALS), *low = lr_col(worker->columns, RESIDUALS_LOW);
    lr_kernels()->residuals(lr_cols(block->values, 0, features), block->low,
                            lr_col(block->values, features + target), w + 1, w[0], r, low, NULL);
    for (size_t i = block->count; i < block->values.rows; i++)
        r[i] = low[i] = 0;
    const double squares =
        lr_kernels()->weigh_residuals(block->weights, block->values.rows, r, low, &sum, NULL);
    /* The coefficients' errors add only their own squares, since the fit is at a minimum. */
    const double solving = tile->columns[j].doubt[lane] * (1 + tile->inflation[lane]);
    const double rounding = 0x1p-204 * tile->cells->hi[lane] * offsets * offsets;
    if (squares <= solving + rounding)
        return is_swamped(block, lr_col(block->values, features + target), squares) ? NAN : 0;
    return squares > 0x1p40 * solving + 0x1p72 * rounding ? squares : NAN;
}

/* Column i of the inverse gets the factors of each centred feature in term i's influence. */
static void find_inverse(lr_worker *worker, size_t lane) {
    const size_t features = worker->job->plan.features;
    const lr_tile *tile = &worker->tile;
    lr_mat_clear(worker->inverse);
    for (size_t k = 1; k <= features; k++) {
        const lr_lanes_dd *c = tile->cells + lr_first_cell(features, k);
        for (size_t i = 0; i <= k; i++) {
            const double factor = (i < k ? -c[i].hi[lane] : 1) * tile->columns[k].reciprocal[lane];
            double *column = lr_col(worker->inverse, i);
            for (size_t j = 1; j < k; j++)
                column[j] -= factor * c[j].hi[lane];
            column[k] += factor;
        }
    }
}

/* The sum of the squares of every moving sum of lags + 1 values, over lags + 1. All the values add
   up to 0, so longer sums than they are add nothing. It spoils them. */
static double bartlett_squares(double *values, size_t count, size_t lags) {
    if (lags == 0)
        return lr_kernels()->dot(values, values, count);
    const size_t length = lr_min(lags, count - 1) + 1;
    for (size_t t = 1; t < count; t++)
        values[t] += values[t - 1];
    double squares = lr_kernels()->dot(values, values, length);
    for (size_t t = 0; t + 1 < count; t++)
        values[t] -= values[lr_min(t + length, count - 1)];
    squares += lr_kernels()->dot(values, values, count - 1);
    return squares / ((double)lags + 1);
}

/* A term's variance by the sandwich, from the weighted residuals and the centred features. */
static double sandwich_variance(lr_worker *worker, size_t lane, size_t term, lr_mat centred) {
    const lr_problem *problem = &worker->job->batch->problem;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_tile *tile = &worker->tile;
    const double *r = lr_col(worker->columns, RESIDUALS), rows = tile->rows[lane];
    double *influences = lr_col(worker->columns, INFLUENCES);
    kernels->fill(term == 0 ? tile->columns->reciprocal[lane] : 0, influences, centred.rows);
    for (size_t j = 0; j < centred.cols; j++)
        kernels->axpy(lr_col(worker->inverse, term)[1 + j], lr_col(centred, j), influences,
                      centred.rows);
    for (size_t t = 0; t < centred.rows; t++)
        influences[t] *= r[t];
    const double squares = bartlett_squares(influences, centred.rows, problem->lags);
    return problem->covariance == LINREG_COVARIANCE_HC1 ? squares * rows / (rows - tile->rank[lane])
                                                        : squares;
}

/* The block's features less their means, in the scratch columns. */
static lr_mat centre_features(lr_worker *worker, size_t lane) {
    const lr_tile_plan *plan = &worker->job->plan;
    const lr_block *block = &worker->reader.block;
    const lr_mat centred = lr_part(worker->columns, 0, CENTRED, block->count, plan->features);
    for (size_t j = 0; j < plan->features; j++) {
        const lr_dd mean =
            plan->intercept ? lane_of(&worker->tile.columns[1 + j].mean, lane) : lr_dd_of(0);
        const double *from = lr_col(block->values, j);
        double *to = lr_col(centred, j);
        for (size_t t = 0; t < block->count; t++)
            to[t] = (from[t] - mean.hi) - mean.lo;
        if (plan->powers)
            lr_kernels()->axpy(1, lr_col(block->low, j), to, block->count);
    }
    return centred;
}

static bool reread_target(lr_worker *worker, size_t fit, size_t target, lr_mat centred) {
    const linreg_batch *batch = worker->job->batch;
    const lr_target_figures at = lr_figures_at(batch, target);
    const size_t lane = fit % LR_TILE;
    const lr_tile *tile = &worker->tile;
    const double squares = find_residuals(worker, lane, target);
    double *residual = lr_figure(batch, fit, at.residual);
    if (isnan(*residual)) {
        const double total = tile->columns[batch->terms + target].total.hi[lane];
        *residual = sqrt(squares) / sqrt(worker->job->plan.weight_scale);
        *lr_figure(batch, fit, at.odds) = (total - squares) / squares;
    } else if (!centred.values) {
        return true;
    }
    for (size_t term = 0; batch->errors && term < batch->terms; term++) {
        const lr_tile_column *column = &tile->columns[term];
        double variance = column->variance[lane] * squares / (tile->rows[lane] - tile->rank[lane]);
        if (centred.values && variance > 0)
            variance = sandwich_variance(worker, lane, term, centred);
        *lr_figure(batch, fit, at.errors + term) = column->length[lane] > 0 ? sqrt(variance) : NAN;
    }
    return !isnan(squares);
}

bool lr_reread_fit(lr_worker *worker, size_t fit) {
    const lr_job *job = worker->job;
    const size_t lane = fit % LR_TILE, rows = lr_span_rows(&job->spans, fit);
    if (worker->tile.rank[lane] == (double)rows && job->plan.ridge == 0)
        return true; /* there are no residuals, and so no errors */
    if (rows > job->most_reread || job->plan.ridge > 0 ||
        worker->tile.inflation[lane] > most_inflation)
        return false;
    lr_read_span(&worker->reader, job->spans.starts[fit], rows);
    lr_mat centred = {0};
    if (lr_is_sandwich(job->batch->problem.covariance)) {
        find_inverse(worker, lane);
        centred = centre_features(worker, lane);
    }
    for (size_t target = 0; target < job->plan.targets; target++)
        if (!reread_target(worker, fit, target, centred))
            return false;
    return true;
}
