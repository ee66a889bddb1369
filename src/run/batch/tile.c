/* The kernels solve a tile's normal equations. This file plans their cells, and adds what they
   can't see: the levels that stand in for empty baselines, and a sandwich that needs the rows
   again.

   Row t moves an estimate by its *influence*, that term's entry of (X^T W X)^-1 x_t w_t r_t.
   White's variance is the sum of the influences' squares. Newey and West's (Econometrica 55, 1987)
   weights their products at lag j by 1 - j / (L + 1), which comes to the sum of the squares of
   every moving sum of L + 1 influences, over L + 1. */
#include "run/batch/tile.h"

#include "step/baseline.h"
#include "terms/covariance_kinds.h"
#include "terms/parts.h"

/* Influences are found in double. A variance that is a small share of the classical one has lost
   the root of that share: 15 bits at this limit. */
static const double least_share = 0x1p-30;

/* The place of z_a z_b z_c z_d among all such products, for a <= b and c <= d. */
static uint32_t moment_of(size_t a, size_t b, size_t c, size_t d) {
    const size_t p = lr_max(a, c), q = lr_min(b, d), second = lr_min(p, q), third = lr_max(p, q);
    return (uint32_t)(lr_min(a, c) + second * (second + 1) / 2 +
                      third * (third + 1) * (third + 2) / 6 + lr_count_moments(lr_max(b, d)));
}

/* Each fourth moment is the sum of the products of two cells' own products. */
static linreg_status list_moments(lr_arena *arena, lr_factor_pair *pairs, lr_tile_plan *plan) {
    const size_t terms = 1 + plan->features, side = lr_first_cell(plan->features, terms + 1);
    const size_t first = plan->factors - plan->products, weighted = pairs->left;
    uint32_t *table = lr_take(arena, side, side * sizeof *table);
    LR_TRY(arena->status);
    for (size_t cell = 0; cell < side * side; cell++) {
        const size_t i = cell / side, k = cell % side;
        table[cell] = moment_of(pairs[i].left - weighted, pairs[i].right, pairs[k].left - weighted,
                                pairs[k].right);
        for (size_t target = 0; target < plan->targets; target++) {
            const size_t moved = target * (terms + 1);
            pairs[plan->products + target * plan->moments + table[cell]] =
                (lr_factor_pair){(uint32_t)(first + i + (pairs[i].right == terms ? moved : 0)),
                                 (uint32_t)(first + k + (pairs[k].right == terms ? moved : 0))};
        }
    }
    plan->moment_of = table;
    return LINREG_OK;
}

linreg_status lr_plan_cells(lr_arena *arena, bool fourth_moments, lr_tile_plan *plan) {
    const size_t terms = 1 + plan->features, columns = terms + plan->targets;
    const size_t weighted = plan->weighted ? columns : 0;
    plan->products = lr_first_cell(plan->features, columns);
    plan->moments = fourth_moments ? lr_count_moments(terms + 1) : 0;
    plan->cells = lr_round_up(
        plan->products + plan->targets * plan->moments + (plan->decayed ? 2 : 0), LR_PAD);
    plan->factors = columns + weighted + plan->decayed + (fourth_moments ? plan->products : 0);
    lr_factor_pair *pairs = lr_take_zeros(arena, plan->cells, sizeof *pairs);
    LR_TRY(arena->status);
    plan->pairs = pairs;
    for (size_t j = 0, cell = 0; j < columns; j++)
        for (size_t i = 0; i <= lr_min(j, terms); i++)
            pairs[cell++] =
                (lr_factor_pair){(uint32_t)(weighted + (i < terms ? i : j)), (uint32_t)j};
    for (uint32_t k = 0, decays = (uint32_t)(2 * columns); plan->decayed && k < 2; k++)
        pairs[plan->cells - 2 + k] = (lr_factor_pair){decays, k * decays};
    return fourth_moments ? list_moments(arena, pairs, plan) : LINREG_OK;
}

linreg_status lr_tile_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                                 lr_tile_block *block) {
    LR_TRY(lr_block_init(arena, data, capacity + LR_PAD, &block->block));
    block->low = block->block.values;
    block->low.values = lr_take(arena, block->low.stride, block->low.cols * sizeof(double));
    return arena->status;
}

bool lr_tile_block_read(lr_tile_block *block, const lr_dataset *data, const lr_frame *frame,
                        size_t first, size_t count) {
    const bool known = lr_block_read(&block->block, data, frame, first, count);
    block->rows =
        (lr_tile_rows){block->block.values, block->block.low, block->block.weights, .count = count};
    return known;
}

linreg_status lr_tile_solver_init(lr_arena *arena, const lr_tile_job *job, size_t rows,
                                  lr_tile_solver *solver) {
    const lr_tile_plan *plan = &job->plan;
    *solver = (lr_tile_solver){.job = job};
    solver->tile.records = lr_take_zeros(arena, LR_TILE, plan->cells * sizeof(lr_dd));
    solver->tile.room = lr_take(arena, job->kernels->room(plan), 1);
    solver->room = lr_take(arena, rows, lr_selection_room(&job->data) * sizeof(size_t));
    solver->states = lr_take(arena, plan->features, 1);
    solver->basis = lr_take(arena, plan->products, sizeof *solver->basis);
    solver->influences = lr_take(arena, job->most_reread, sizeof(double));
    return lr_tile_block_init(arena, &job->data, rows, &solver->whole);
}

/* A value that is no level makes a target NaN in its whole block, and the ordinary fit then tells
   which fits have it. */
void lr_read_span(const lr_tile_solver *solver, size_t first, size_t count, const lr_dd *basis,
                  lr_tile_block *to) {
    const lr_tile_job *job = solver->job;
    const size_t *order = job->fits->spans.order;
    const lr_dataset data =
        order ? lr_dataset_rows(&job->data, order + first, count, solver->room) : job->data;
    if (!lr_tile_block_read(to, &data, &job->frame, order ? 0 : first, count))
        lr_kernels()->fill(NAN, lr_col(to->rows.high, job->plan.features), count);
    if (!order) {
        lr_block_ahead(&data, first + count, lr_min(count, data.rows - first - count), to->ahead);
        to->rows.ahead = to->ahead;
    }
    if (basis)
        job->kernels->change_basis(&job->plan, basis, &to->rows, to->low);
}

/* The sandwich. In the fit's own basis the terms are orthogonal, so that nothing cancels in an
   influence, and each target has become its residual. */

/* The sum of the squares of every moving sum of lags + 1 values, over lags + 1. There are more
   values than lags, and it overwrites them. */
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

/* `r` has the weighted residuals. */
static double sandwich_variance(const lr_tile_solver *solver, size_t term, const double *r) {
    const lr_problem *problem = &solver->job->fits->batch->problem;
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = solver->job->plan.features, rows = solver->whole.rows.count;
    double *influences = solver->influences;
    kernels->fill(term == 0 ? solver->basis->hi : 0, influences, rows);
    for (size_t k = lr_max(term, 1); k <= features; k++) {
        const lr_dd *c = solver->basis + lr_first_cell(features, k);
        kernels->axpy((term < k ? -c[term].hi : 1) * c[k].hi,
                      lr_col(solver->whole.rows.high, k - 1), influences, rows);
    }
    for (size_t t = 0; t < rows; t++)
        influences[t] *= r[t];
    const bool usual = lr_has_lags(problem->covariance) && !problem->has_lags;
    return bartlett_squares(influences, rows, usual ? lr_usual_lags(rows) : problem->lags);
}

/* Replaces a fit's classical errors by those of its sandwich, where they are neither 0 nor NaN.
   Returns false if it can't vouch for them. */
static bool find_sandwich(lr_tile_solver *solver, size_t lane) {
    const lr_tile_job *job = solver->job;
    const linreg_batch *batch = job->fits->batch;
    const lr_spans *spans = &job->fits->spans;
    const size_t fit = solver->fits[lane], first = spans->starts[fit],
                 rows = lr_span_rows(spans, fit);
    const double df = (double)rows - solver->tile.rank[lane];
    if (df == 0)
        return true; /* there are no residuals, and so no errors */
    if (rows > job->most_reread || rows <= batch->problem.lags)
        return false;
    job->kernels->find_basis(&solver->tile, lane, solver->basis);
    lr_read_span(solver, first, rows, solver->basis, &solver->whole);
    const double *weights = solver->whole.rows.weights;
    for (size_t k = 0; k < job->plan.targets; k++) {
        double *r = lr_col(solver->whole.rows.high, job->plan.features + k);
        double *errors = lr_figures_at(batch, fit, job->fits->targets[k]) + batch->at.errors;
        for (size_t t = 0; job->plan.weighted && t < rows; t++)
            r[t] *= (weights ? weights[t] : 1) *
                    (spans->times ? lr_decay_at(spans, first + t, solver->now[lane]) : 1);
        for (size_t term = 0; term < batch->terms; term++) {
            const double variance =
                errors[term] > 0 ? sandwich_variance(solver, term, r) : errors[term];
            if (variance < least_share * errors[term] * errors[term])
                return false;
            errors[term] = sqrt(job->plan.hc1 ? variance * (double)rows / df : variance);
        }
    }
    return true;
}

/* The rule of step/baseline.c. A category's baseline is empty if the other levels' shares of the
   weight add up to 1, and then the first of them that has rows stands in for it. */
static void set_aside_stand_ins(lr_tile_solver *solver, size_t lane) {
    const lr_tile_kernel_set *kernels = solver->job->kernels;
    const lr_design *design = &solver->job->data.design;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_LEVELS)
            continue;
        const size_t first = part.first + (variable.first == 0);
        size_t stand_in = 0;
        lr_dd rest = lr_dd_of(1);
        for (size_t j = part.first + part.count; j-- > first;) {
            const lr_dd share = kernels->mean(&solver->tile, lane, j);
            rest = lr_dd_subtract(rest, share);
            stand_in = share.hi > 0 ? j - first : stand_in;
        }
        if (!(fabs(rest.hi) < 0x1p-90))
            continue;
        memset(solver->states, LINREG_STATE_UNKNOWN, design->features);
        lr_mark_stand_in(design, variable.column, stand_in, solver->states);
        for (size_t j = 0; j < design->features; j++)
            if (solver->states[j] == LINREG_STATE_CONSTANT)
                kernels->set_aside(&solver->tile, lane, j);
    }
}

/* What a fit whose figures are written may still need. */
static void finish_fit(lr_tile_solver *solver, size_t lane) {
    lr_batch_job *fits = solver->job->fits;
    const size_t fit = solver->fits[lane];
    if (solver->job->most_reread > 0 && !find_sandwich(solver, lane)) {
        lr_leave_unmade(fits, fit);
        return;
    }
    const size_t cells = solver->job->plan.cells;
    const double *end = solver->tile.records + (2 * lane + 1) * cells; /* of the high parts */
    for (size_t k = 0; fits->spans.times && k < solver->job->plan.targets; k++)
        lr_batch_count_decayed(fits->batch,
                               (lr_decay_sums){end[-2] + end[cells - 2], end[-1] + end[cells - 1]},
                               lr_figures_at(fits->batch, fit, fits->targets[k]));
}

void lr_solve_tile(lr_tile_solver *solver) {
    const lr_tile_job *job = solver->job;
    const linreg_batch *batch = job->fits->batch;
    lr_tile *tile = &solver->tile;
    const double *figures = lr_figures_at(batch, *solver->fits, *job->fits->targets);
    for (size_t k = 0; k < tile->count * batch->at.count; k += LR_PAD) /* to write them sooner */
        lr_fetch((uintptr_t)figures + k * sizeof *figures);
    job->kernels->centre(&job->plan, tile);
    for (size_t lane = 0; job->plan.at.means && !job->in_basis && lane < tile->count; lane++)
        set_aside_stand_ins(solver, lane);
    job->kernels->eliminate(&job->plan, tile);
    job->kernels->conclude(&job->plan, tile);
    const double min_rows = (double)job->fits->min_rows;
    size_t places[LR_TILE];
    memset(places, 0xff, sizeof places);
    for (size_t lane = 0; lane < tile->count; lane++) {
        if (job->in_basis && !lr_is_unmade(job->fits, solver->fits[lane]))
            continue;
        if (isnan(tile->rank[lane]) || tile->rows[lane] < min_rows)
            lr_leave_unmade(job->fits, solver->fits[lane]);
        else
            places[lane] = solver->fits[lane] * batch->problem.targets;
    }
    for (size_t k = 0; k < job->plan.targets; k++)
        job->kernels->put(&job->plan, tile, k, places,
                          lr_figures_at(batch, 0, job->fits->targets[k]),
                          lr_states_at(batch, 0, job->fits->targets[k]));
    for (size_t lane = 0; (job->most_reread > 0 || job->fits->spans.times) && lane < tile->count;
         lane++)
        if (places[lane] != SIZE_MAX)
            finish_fit(solver, lane);
    tile->count = 0;
}
