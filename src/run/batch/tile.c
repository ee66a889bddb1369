/* The kernels solve a tile's normal equations. This file adds what they can't see: the levels that
   stand in for empty baselines, and the errors of a sandwich, for which the rows are read again.

   Row t moves an estimate by its *influence*, that term's entry of (X^T W X)^-1 x_t w_t r_t.
   White's variance is the sum of the influences' squares. Newey and West's (Econometrica 55, 1987)
   weights their products at lag j by 1 - j / (L + 1), which comes to the sum of the squares of
   every moving sum of L + 1 influences, over L + 1. */
#include "run/batch/tile.h"

#include "step/baseline.h"
#include "terms/covariance_kinds.h"
#include "terms/parts.h"

/* Influences are found in double, and lose the root of the inflation: 13 bits at this limit. A
   variance that is a small share of the classical one has lost the root of that share too. */
static const double most_inflation = 0x1p26, least_share = 0x1p-30;

enum {
    RESIDUALS,
    RESIDUALS_LOW,
    INFLUENCES,
    CENTRED /* and one more for each feature */
};

linreg_status lr_tile_solver_init(lr_arena *arena, const lr_tile_job *job, size_t rows,
                                  lr_tile_solver *solver) {
    const lr_tile_plan *plan = &job->plan;
    const size_t terms = 1 + plan->features, columns = terms + plan->targets;
    const size_t capacity = lr_max(rows, job->most_reread);
    lr_tile *tile = &solver->tile;
    solver->job = job;
    tile->records = lr_take(arena, LR_TILE, plan->record_cells * sizeof(double));
    tile->cells =
        lr_take_zeros(arena, lr_first_cell(plan->features, columns) + 1, sizeof(lr_lanes_dd));
    tile->columns = lr_take_zeros(arena, columns, sizeof(lr_tile_column));
    solver->states = lr_take(arena, plan->features, 1);
    solver->frame = lr_take_frame(arena, lr_dataset_width(job->data));
    solver->frame.weight_scale = job->data->weight_scale;
    solver->room = lr_take(arena, capacity, lr_selection_room(job->data) * sizeof(size_t));
    solver->coefficients = lr_take(arena, terms, sizeof(lr_dd));
    solver->inverse = lr_take_mat(arena, terms, terms);
    solver->columns =
        lr_take_mat(arena, lr_round_up(job->most_reread, LR_PAD), CENTRED + plan->features);
    return lr_block_init(arena, job->data, capacity, &solver->block);
}

bool lr_read_span(lr_tile_solver *solver, size_t first, size_t count) {
    const lr_tile_job *job = solver->job;
    if (!job->spans.order)
        return lr_block_read(&solver->block, job->data, &solver->frame, first, count);
    const lr_dataset rows =
        lr_dataset_rows(job->data, job->spans.order + first, count, solver->room);
    return lr_block_read(&solver->block, &rows, &solver->frame, 0, count);
}

static lr_dd lane_of(const lr_lanes_dd *values, size_t lane) {
    return (lr_dd){values->hi[lane], values->lo[lane]};
}

/* Leaves a target's weighted residuals in the scratch columns. */
static void find_residuals(lr_tile_solver *solver, size_t lane, size_t target) {
    const size_t features = solver->job->plan.features;
    const lr_block *block = &solver->block;
    const lr_lanes_dd *cells = solver->tile.cells + lr_first_cell(features, 1 + features + target);
    lr_dd *w = solver->coefficients, sum = lr_dd_of(0);
    for (size_t i = 0; i <= features; i++)
        w[i] = lane_of(cells + i, lane);
    double *r = lr_col(solver->columns, RESIDUALS), *low = lr_col(solver->columns, RESIDUALS_LOW);
    lr_kernels()->residuals(lr_cols(block->values, 0, features), block->low,
                            lr_col(block->values, features + target), w + 1, w[0], r, low, NULL);
    for (size_t i = block->count; i < block->values.rows; i++)
        r[i] = low[i] = 0;
    lr_kernels()->weigh_residuals(block->weights, block->values.rows, r, low, &sum, NULL);
}

/* Column i of the inverse gets the factors of each centred feature in term i's influence. */
static void find_inverse(lr_tile_solver *solver, size_t lane) {
    const size_t features = solver->job->plan.features;
    const lr_tile *tile = &solver->tile;
    lr_mat_clear(solver->inverse);
    for (size_t k = 1; k <= features; k++) {
        const lr_lanes_dd *c = tile->cells + lr_first_cell(features, k);
        for (size_t i = 0; i <= k; i++) {
            const double factor = (i < k ? -c[i].hi[lane] : 1) * tile->columns[k].reciprocal[lane];
            double *column = lr_col(solver->inverse, i);
            for (size_t j = 1; j < k; j++)
                column[j] -= factor * c[j].hi[lane];
            column[k] += factor;
        }
    }
}

/* The sum of the squares of every moving sum of lags + 1 values, over lags + 1. There are more
   values than lags, and it spoils them. */
static double bartlett_squares(double *values, size_t count, size_t lags) {
    if (lags == 0)
        return lr_kernels()->dot(values, values, count);
    for (size_t t = 1; t < count; t++)
        values[t] += values[t - 1];
    double squares = lr_kernels()->dot(values, values, lags + 1);
    for (size_t t = 0; t + 1 < count; t++)
        values[t] -= values[lr_min(t + lags + 1, count - 1)];
    squares += lr_kernels()->dot(values, values, count - 1);
    return squares / ((double)lags + 1);
}

/* A term's variance by the sandwich, from the weighted residuals and the centred features. */
static double sandwich_variance(lr_tile_solver *solver, size_t lane, size_t term, lr_mat centred) {
    const lr_problem *problem = &solver->job->batch->problem;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_tile *tile = &solver->tile;
    const double *r = lr_col(solver->columns, RESIDUALS), rows = tile->rows[lane];
    double *influences = lr_col(solver->columns, INFLUENCES);
    kernels->fill(term == 0 ? tile->columns->reciprocal[lane] : 0, influences, centred.rows);
    for (size_t j = 0; j < centred.cols; j++)
        kernels->axpy(lr_col(solver->inverse, term)[1 + j], lr_col(centred, j), influences,
                      centred.rows);
    for (size_t t = 0; t < centred.rows; t++)
        influences[t] *= r[t];
    return bartlett_squares(influences, centred.rows, problem->lags) *
           (problem->covariance == LINREG_COVARIANCE_HC1 ? rows / (rows - tile->rank[lane]) : 1);
}

/* The block's features less their means, in the scratch columns. */
static lr_mat centre_features(lr_tile_solver *solver, size_t lane) {
    const lr_tile_plan *plan = &solver->job->plan;
    const lr_block *block = &solver->block;
    const lr_mat centred = lr_part(solver->columns, 0, CENTRED, block->count, plan->features);
    for (size_t j = 0; j < plan->features; j++) {
        const lr_dd mean =
            plan->intercept ? lane_of(&solver->tile.columns[1 + j].mean, lane) : lr_dd_of(0);
        const double *from = lr_col(block->values, j);
        double *to = lr_col(centred, j);
        for (size_t t = 0; t < block->count; t++)
            to[t] = (from[t] - mean.hi) - mean.lo;
        if (plan->powers)
            lr_kernels()->axpy(1, lr_col(block->low, j), to, block->count);
    }
    return centred;
}

/* Replaces a fit's classical errors by those of its sandwich, where they are neither 0 nor NaN.
   Returns false if it can't vouch for them. */
static bool find_sandwich(lr_tile_solver *solver, size_t fit) {
    const lr_tile_job *job = solver->job;
    const linreg_batch *batch = job->batch;
    const size_t lane = fit % LR_TILE, rows = lr_span_rows(&job->spans, fit);
    if (solver->tile.rank[lane] == (double)rows)
        return true; /* there are no residuals, and so no errors */
    if (rows > job->most_reread || rows <= batch->problem.lags ||
        solver->tile.inflation[lane] > most_inflation)
        return false;
    lr_read_span(solver, job->spans.starts[fit], rows);
    find_inverse(solver, lane);
    const lr_mat centred = centre_features(solver, lane);
    for (size_t target = 0; target < job->plan.targets; target++) {
        find_residuals(solver, lane, target);
        for (size_t term = 0; term < batch->terms; term++) {
            double *error = lr_figure(batch, fit, target, batch->at.errors + term);
            const double variance =
                *error > 0 ? sandwich_variance(solver, lane, term, centred) : *error;
            if (variance < least_share * *error * *error)
                return false;
            *error = sqrt(variance);
        }
    }
    return true;
}

/* A category's baseline is empty if the other levels' shares of the weight add up to 1. Then this
   gives the first of them that has rows, and otherwise their count. */
static size_t find_stand_in(const lr_tile_column *levels, size_t count, size_t lane) {
    lr_dd rest = lr_dd_of(1);
    size_t first = count;
    for (size_t level = count; level-- > 0;) {
        const lr_dd share = {levels[level].mean.hi[lane], levels[level].mean.lo[lane]};
        rest = lr_dd_subtract(rest, share);
        first = share.hi > 0 ? level : first;
    }
    return fabs(rest.hi) < 0x1p-90 ? first : count;
}

/* The rule of step/baseline.h. */
static void set_aside_stand_ins(lr_tile_solver *solver) {
    const lr_design *design = &solver->job->data->design;
    lr_tile_column *features = solver->tile.columns + 1;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_LEVELS)
            continue;
        const size_t skipped = variable.first == 0, others = part.count - skipped;
        for (size_t lane = 0; lane < LR_TILE; lane++) {
            const size_t level = find_stand_in(features + part.first + skipped, others, lane);
            if (level == others)
                continue;
            memset(solver->states, LINREG_STATE_UNKNOWN, design->features);
            lr_mark_stand_in(design, variable.column, level, solver->states);
            for (size_t j = 0; j < design->features; j++)
                if (solver->states[j] == LINREG_STATE_CONSTANT)
                    features[j].length[lane] = 0;
        }
    }
}

/* A term is dependent if its variance is NaN, and constant if it was set aside. */
static void keep_states(const lr_tile_solver *solver, size_t fit) {
    const linreg_batch *batch = solver->job->batch;
    for (size_t term = !solver->job->plan.intercept; term < batch->terms; term++) {
        const lr_tile_column *column = &solver->tile.columns[term];
        if (column->length[fit % LR_TILE] == 0)
            batch->states[fit * batch->terms + term] = LINREG_STATE_CONSTANT;
        else if (isnan(column->variance[fit % LR_TILE]))
            batch->states[fit * batch->terms + term] = LINREG_STATE_DEPENDENT;
    }
}

/* Without an intercept a column's total is about 0, and so the deviation is kept as the root mean
   square less the mean's. */
static void keep_moments(const lr_tile_solver *solver, lr_lanes *means, lr_lanes *deviations) {
    const lr_tile_column *ones = solver->tile.columns, *features = ones + 1;
    for (size_t j = 0; j < solver->job->plan.features; j++)
        for (size_t lane = 0; lane < LR_TILE; lane++) {
            const double mean = means[j][lane] = features[j].mean.hi[lane];
            const double square = features[j].total.hi[lane] * ones->reciprocal[lane];
            deviations[j][lane] =
                sqrt(solver->job->plan.intercept ? square : fdim(square, mean * mean));
        }
}

void lr_solve_tile(lr_tile_solver *solver, size_t first) {
    const lr_tile_job *job = solver->job;
    const lr_tile_plan *plan = &job->plan;
    const lr_figure_numbers *at = &job->batch->at;
    lr_tile *tile = &solver->tile;
    job->kernels->centre(plan, tile);
    if (at->means)
        set_aside_stand_ins(solver);
    job->kernels->eliminate(plan, tile);
    for (size_t target = 0; target < plan->targets; target++) {
        lr_lanes *to = lr_tile_of(job->batch, first, target);
        job->kernels->conclude(plan, tile, target,
                               &(lr_tile_figures){to + at->residual, to + at->r2,
                                                  to + at->estimates, to + at->errors,
                                                  to + at->lows});
        if (plan->powers)
            memcpy(to + at->fitted, to + at->estimates, job->batch->terms * sizeof *to);
    }
    lr_lanes *figures = lr_tile_of(job->batch, first, 0);
    const double full_rank = (double)(plan->features + plan->intercept);
    for (size_t lane = 0; lane < LR_TILE; lane++) {
        const bool made = tile->rows[lane] > 0 && !isnan(tile->rank[lane]) &&
                          (job->most_reread == 0 || find_sandwich(solver, first + lane));
        figures[LR_FIGURE_ROWS][lane] = made ? tile->rows[lane] : NAN;
        figures[LR_FIGURE_RANK][lane] = tile->rank[lane];
        if (made && tile->rank[lane] < full_rank && plan->ridge == 0)
            keep_states(solver, first + lane);
    }
    if (at->origins)
        memset(figures + at->origins, 0, job->data->design.columns * sizeof *figures);
    if (at->means)
        keep_moments(solver, figures + at->means, figures + at->deviations);
}
