/* The kernels solve a tile's normal equations. This file adds what they can't see: the levels that
   stand in for empty baselines, a basis for fits that are ill-conditioned, and the errors of a
   sandwich, for which the rows are read again.

   Normal equations square the condition number, but a change of basis only loses it once. So each
   column is replaced by its residual on the terms before it, in a regression on a sample of rows
   that all the fits of a run have. That is Gram-Schmidt as a preconditioner, and it need not be
   accurate, since the kernels undo just what was done.

   Row t moves an estimate by its *influence*, that term's entry of (X^T W X)^-1 x_t w_t r_t.
   White's variance is the sum of the influences' squares. Newey and West's (Econometrica 55, 1987)
   weights their products at lag j by 1 - j / (L + 1), which comes to the sum of the squares of
   every moving sum of L + 1 influences, over L + 1. */
#include "run/batch/tile.h"

#include "kernels/precise.h"
#include "step/system.h"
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

/* More rows than terms, with enough to spare that a sample is seldom dependent by chance. */
static size_t sample_size(const lr_tile_plan *plan) {
    return 2 * plan->features + 10;
}

linreg_status lr_tile_solver_init(lr_arena *arena, const lr_tile_job *job, size_t rows,
                                  lr_tile_solver *solver) {
    const lr_tile_plan *plan = &job->plan;
    const size_t terms = 1 + plan->features, columns = terms + plan->targets;
    const size_t capacity = lr_max(rows, job->in_basis ? sample_size(plan) : job->most_reread);
    const size_t cells = lr_first_cell(plan->features, columns);
    lr_tile *tile = &solver->tile;
    solver->job = job;
    tile->records = lr_take(arena, LR_TILE, plan->record_cells * sizeof(double));
    tile->cells = lr_take_zeros(arena, cells + 1, sizeof(lr_lanes_dd));
    lr_kernels()->fill(plan->ridge, tile->penalty, LR_TILE);
    tile->columns = lr_take_zeros(arena, columns, sizeof(lr_tile_column));
    solver->states = lr_take(arena, plan->features, 1);
    solver->frame = lr_take_frame(arena, lr_dataset_width(&job->data));
    solver->frame.weight_scale = job->data.weight_scale;
    solver->room = lr_take(arena, capacity, lr_selection_room(&job->data) * sizeof(size_t));
    solver->coefficients = lr_take(arena, terms, sizeof(lr_dd));
    solver->inverse = lr_take_mat(arena, terms, terms);
    solver->columns =
        lr_take_mat(arena, lr_round_up(job->most_reread, LR_PAD), CENTRED + plan->features);
    if (job->in_basis) {
        tile->basis = lr_take_zeros(arena, cells + terms, sizeof *tile->basis);
        solver->basis = lr_take_zeros(arena, cells, sizeof *solver->basis);
        solver->sample = lr_take(arena, sample_size(plan), columns * sizeof *solver->sample);
        solver->sampled_rows = lr_take(arena, sample_size(plan), sizeof *solver->sampled_rows);
        solver->high = lr_take_mat(arena, lr_round_up(rows, LR_PAD), columns - 1);
        solver->low = lr_take_mat(arena, lr_round_up(rows, LR_PAD), columns - 1);
        solver->figures =
            lr_take(arena, plan->targets, job->fits->batch->at.count * sizeof(lr_lanes));
    }
    LR_TRY(lr_block_init(arena, &job->data, capacity, &solver->block));
    if (plan->weighted && !solver->block.weights)
        solver->block.weights = lr_take(arena, lr_round_up(capacity, LR_PAD), sizeof(double));
    return arena->status;
}

static bool read_rows(lr_tile_solver *solver, const size_t *list, size_t count) {
    const lr_dataset rows = lr_dataset_rows(&solver->job->data, list, count, solver->room);
    return lr_block_read(&solver->block, &rows, &solver->frame, 0, count);
}

bool lr_read_span(lr_tile_solver *solver, size_t first, size_t count) {
    const size_t *order = solver->job->fits->spans.order;
    return order ? read_rows(solver, order + first, count)
                 : lr_block_read(&solver->block, &solver->job->data, &solver->frame, first, count);
}

/* Changing the basis. */

/* Reads rows that are spread over the places into the sample, less the first of them if there is an
   intercept, so that a constant becomes exactly 0. The basis starts as that shift.

   A column counts as dependent if it is within a few roundings of a combination of others: 2^-45 or
   so of their size, which is here widened to 2^-40. A product that is held in double-double has no
   such rounding, and needs only to be clear of 2^-52. */
static size_t read_sample(lr_tile_solver *solver, size_t first, size_t places) {
    const lr_tile_plan *plan = &solver->job->plan;
    const lr_block *block = &solver->block;
    const size_t count = lr_min(places, sample_size(plan));
    for (size_t i = 0; i < count; i++)
        solver->sampled_rows[i] = lr_row_at(&solver->job->fits->spans, first + i * places / count);
    read_rows(solver, solver->sampled_rows, count);
    for (size_t i = 0; i < count; i++)
        solver->sample[i] = lr_dd_of(1);
    for (size_t j = 0; j < block->values.cols; j++) {
        const double *high = lr_col(block->values, j);
        const double *low = j < block->low.cols ? lr_col(block->low, j) : NULL;
        lr_dd *a = solver->basis + lr_first_cell(plan->features, 1 + j);
        const size_t own = 1 + lr_min(j, plan->features);
        memset(a, 0, own * sizeof *a);
        a[0] = plan->intercept ? (lr_dd){*high, low ? *low : 0} : lr_dd_of(0);
        a[own] = lr_dd_of(0x1p-80);
        for (size_t i = 0; i < count; i++) {
            solver->sample[(1 + j) * count + i] =
                lr_dd_subtract((lr_dd){high[i], low ? low[i] : 0}, a[0]);
            a[own].hi = low && low[i] != 0 ? 0x1p-104 : a[own].hi;
        }
    }
    return count;
}

static lr_dd dot(const lr_dd *a, const lr_dd *b, size_t count) {
    lr_dd sum = lr_dd_of(0);
    for (size_t i = 0; i < count; i++)
        sum = lr_dd_add(sum, lr_dd_multiply(a[i], b[i]));
    return sum;
}

/* Modified Gram-Schmidt. A column of which only rounding is left is not taken out of the others. */
void lr_choose_basis(lr_tile_solver *solver, size_t first, size_t places) {
    const lr_tile_plan *plan = &solver->job->plan;
    const size_t count = read_sample(solver, first, places);
    for (size_t k = !plan->intercept; k <= plan->features; k++) {
        const lr_dd *column = solver->sample + k * count, squares = dot(column, column, count);
        const double *given = k > 0 ? lr_col(solver->block.values, k - 1) : NULL;
        if (given && !(squares.hi > 0x1p-120 * lr_kernels()->dot(given, given, count)))
            continue;
        for (size_t j = k + 1; j <= plan->features + plan->targets; j++) {
            lr_dd *other = solver->sample + j * count,
                  *a = solver->basis + lr_first_cell(plan->features, j);
            const lr_dd multiple = lr_dd_divide(dot(column, other, count), squares);
            const lr_dd minus = lr_dd_scale(multiple, -1);
            lr_precise_kernels()->axpy(minus, column, other, count);
            lr_precise_kernels()->axpy(minus, solver->basis + lr_first_cell(plan->features, k), a,
                                       k);
            a[k] = lr_dd_add(a[k], multiple);
        }
    }
}

void lr_change_basis(lr_tile_solver *solver) {
    const size_t features = solver->job->plan.features;
    const lr_block *block = &solver->block;
    solver->high.rows = solver->low.rows = block->values.rows;
    for (size_t j = 0; j < block->values.cols; j++) {
        const lr_dd *a = solver->basis + lr_first_cell(features, 1 + j);
        double *low = lr_col(solver->low, j);
        lr_kernels()->residuals(lr_cols(block->values, 0, lr_min(j, features)), block->low,
                                lr_col(block->values, j), a + 1, a[0], lr_col(solver->high, j), low,
                                NULL);
        if (j < block->low.cols)
            lr_kernels()->axpy(1, lr_col(block->low, j), low, block->count);
    }
}

/* The sandwich. */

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
    const lr_problem *problem = &solver->job->fits->batch->problem;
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
    const bool usual = lr_has_lags(problem->covariance) && !problem->has_lags;
    return bartlett_squares(influences, centred.rows,
                            usual ? lr_usual_lags(centred.rows) : problem->lags) *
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
    const linreg_batch *batch = job->fits->batch;
    const lr_spans *spans = &job->fits->spans;
    const size_t lane = fit % LR_TILE, rows = lr_span_rows(spans, fit);
    if (solver->tile.rank[lane] == (double)rows)
        return true; /* there are no residuals, and so no errors */
    if (rows > job->most_reread || rows <= batch->problem.lags ||
        solver->tile.inflation[lane] > most_inflation)
        return false;
    lr_read_span(solver, spans->starts[fit], rows);
    for (size_t i = 0; spans->times && i < rows; i++)
        solver->block.weights[i] *= lr_decay_at(spans, spans->starts[fit] + i, solver->now[lane]);
    find_inverse(solver, lane);
    const lr_mat centred = centre_features(solver, lane);
    for (size_t target = 0; target < job->plan.targets; target++) {
        find_residuals(solver, lane, target);
        for (size_t term = 0; term < batch->terms; term++) {
            double *error =
                lr_figure(batch, fit, job->fits->targets[target], batch->at.errors + term);
            const double variance =
                *error > 0 ? sandwich_variance(solver, lane, term, centred) : *error;
            if (variance < least_share * *error * *error)
                return false;
            *error = sqrt(variance);
        }
    }
    return true;
}

/* Writing the figures. */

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

/* The rule of step/baseline.c. */
static void set_aside_stand_ins(lr_tile_solver *solver) {
    const lr_design *design = &solver->job->data.design;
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
static void keep_states(const lr_tile_solver *solver, size_t lane, unsigned char *states) {
    const lr_tile_plan *plan = &solver->job->plan;
    for (size_t term = !plan->intercept; term <= plan->features; term++) {
        const lr_tile_column *column = &solver->tile.columns[term];
        if (column->length[lane] == 0)
            states[term] = LINREG_STATE_CONSTANT;
        else if (isnan(column->variance[lane]))
            states[term] = LINREG_STATE_DEPENDENT;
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

/* Where the figures of the job's k-th target are written. */
static lr_lanes *figures_of(const lr_tile_solver *solver, size_t first, size_t k) {
    const lr_batch_job *fits = solver->job->fits;
    return solver->figures ? solver->figures + k * fits->batch->at.count
                           : lr_tile_of(fits->batch, first, fits->targets[k]);
}

/* What a fit that was made may still need, for the job's k-th target. */
static void finish_fit(const lr_tile_solver *solver, size_t fit, size_t k) {
    const lr_tile_plan *plan = &solver->job->plan;
    const lr_batch_job *fits = solver->job->fits;
    linreg_batch *batch = fits->batch;
    const size_t lane = fit % LR_TILE, target = fits->targets[k];
    for (size_t figure = 0; solver->figures && figure < batch->at.count; figure++)
        *lr_figure(batch, fit, target, figure) = figures_of(solver, fit, k)[figure][lane];
    if (solver->tile.rank[lane] < (double)(plan->features + plan->intercept) && plan->ridge == 0)
        keep_states(solver, lane, lr_states_of(batch, fit, target));
    if (fits->spans.times)
        lr_batch_count_decayed(batch, fit, target, solver->decays[lane],
                               solver->squared_decays[lane]);
}

void lr_solve_tile(lr_tile_solver *solver, size_t first) {
    const lr_tile_job *job = solver->job;
    const lr_tile_plan *plan = &job->plan;
    const lr_figure_numbers *at = &job->fits->batch->at;
    lr_tile *tile = &solver->tile;
    job->kernels->centre(plan, tile);
    if (at->means && !job->in_basis)
        set_aside_stand_ins(solver);
    job->kernels->eliminate(plan, tile);
    for (size_t k = 0; k < plan->targets; k++) {
        lr_lanes *to = figures_of(solver, first, k);
        job->kernels->conclude(plan, tile, k,
                               &(lr_tile_figures){to + LR_FIGURE_RESIDUAL, to + LR_FIGURE_R2,
                                                  to + LR_FIGURE_ESTIMATES, to + at->errors,
                                                  to + at->lows});
        if (at->means)
            keep_moments(solver, to + at->means, to + at->deviations);
        memcpy(to[LR_FIGURE_ROWS], tile->rows, sizeof *to);
        memcpy(to[LR_FIGURE_RANK], tile->rank, sizeof *to);
    }
    const double full_rank = (double)(plan->features + plan->intercept);
    const double min_rows = (double)job->fits->min_rows;
    bool plain = !job->in_basis && !job->fits->spans.times && job->most_reread == 0;
    for (size_t lane = 0; lane < LR_TILE; lane++)
        plain &= (tile->rows[lane] >= min_rows) & (tile->rank[lane] == full_rank);
    for (size_t lane = 0; !plain && lane < lr_min(LR_TILE, job->fits->spans.count - first);
         lane++) {
        const bool made = tile->rows[lane] >= min_rows && !isnan(tile->rank[lane]) &&
                          (job->most_reread == 0 || find_sandwich(solver, first + lane)) &&
                          (!job->in_basis || lr_is_unmade(job->fits, first + lane));
        if (!made && !job->fits->unfinished)
            job->fits->unfinished = true;
        for (size_t k = 0; k < plan->targets; k++)
            if (made)
                finish_fit(solver, first + lane, k);
            else
                figures_of(solver, first, k)[LR_FIGURE_ROWS][lane] = NAN;
    }
}
