/* Taking a tile from its sums to its figures in the batch. */
#include "run/batch/job.h"
#include "step/baseline.h"
#include "terms/covariance_kinds.h"
#include "terms/parts.h"

linreg_status lr_tile_init(lr_arena *arena, lr_worker *worker) {
    const lr_tile_plan *plan = &worker->job->plan;
    const size_t columns = 1 + plan->features + plan->targets;
    lr_tile *tile = &worker->tile;
    tile->records = lr_take(arena, LR_TILE, plan->record_cells * sizeof(double));
    tile->cells =
        lr_take_zeros(arena, lr_first_cell(plan->features, columns) + 1, sizeof(lr_lanes_dd));
    tile->columns = lr_take_zeros(arena, columns, sizeof(lr_tile_column));
    worker->states = lr_take(arena, plan->features, 1);
    return arena->status;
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
static void set_aside_stand_ins(lr_worker *worker) {
    const lr_design *design = &worker->job->data->design;
    lr_tile_column *features = worker->tile.columns + 1;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_LEVELS)
            continue;
        const size_t skipped = variable.first == 0, others = part.count - skipped;
        for (size_t lane = 0; lane < LR_TILE; lane++) {
            const size_t level = find_stand_in(features + part.first + skipped, others, lane);
            if (level == others)
                continue;
            memset(worker->states, LINREG_STATE_UNKNOWN, design->features);
            lr_mark_stand_in(design, variable.column, level, worker->states);
            for (size_t j = 0; j < design->features; j++)
                if (worker->states[j] == LINREG_STATE_CONSTANT)
                    features[j].length[lane] = 0;
        }
    }
}

/* Returns the lanes whose residual squares only the rows can tell, as bits. */
static unsigned conclude_target(lr_worker *worker, lr_lanes *figures, size_t target) {
    const lr_job *job = worker->job;
    const lr_target_figures at = lr_figures_at(job->batch, target);
    const lr_tile_figures to = {figures + at.residual, figures + at.odds, figures + at.estimates,
                                figures + at.errors,   figures + at.size, figures + at.lows};
    job->kernels->conclude(&job->plan, &worker->tile, target, &to);
    if (job->plan.powers)
        memcpy(figures + at.fitted, figures + at.estimates, job->batch->terms * sizeof(lr_lanes));
    unsigned unknown = 0;
    for (size_t lane = 0; lane < LR_TILE; lane++)
        unknown |= (unsigned)(isnan(figures[at.residual][lane]) != 0) << lane;
    return unknown;
}

void lr_solve_tile(lr_worker *worker, size_t first) {
    const lr_job *job = worker->job;
    const lr_design *design = &job->data->design;
    lr_tile *tile = &worker->tile;
    lr_lanes *figures = lr_tile_of(job->batch, first);
    job->kernels->centre(&job->plan, tile);
    if (!design->plain && job->plan.ridge == 0)
        set_aside_stand_ins(worker);
    job->kernels->eliminate(&job->plan, tile);
    unsigned reread = lr_is_sandwich(job->batch->problem.covariance) ? ~0U : 0;
    for (size_t target = 0; target < job->plan.targets; target++)
        reread |= conclude_target(worker, figures, target);
    for (size_t lane = 0; lane < LR_TILE; lane++) {
        const bool wanted = reread >> lane & 1 && !isnan(tile->rank[lane]);
        if (tile->rows[lane] == 0 || (wanted && !lr_reread_fit(worker, first + lane)))
            tile->rank[lane] = NAN;
        worker->given_up += isnan(tile->rank[lane]) && first + lane < job->spans.count;
    }
    memcpy(figures[LR_FIGURE_ROWS], tile->rows, sizeof(lr_lanes));
    memcpy(figures[LR_FIGURE_RANK], tile->rank, sizeof(lr_lanes));
    if (design->powers)
        memset(figures + LR_FIGURE_ORIGINS, 0, design->columns * sizeof(lr_lanes));
}
