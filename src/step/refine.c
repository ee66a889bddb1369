/* The pass of refinement: the residuals and X^T r, in double-double from the caller's own values.
   The sums are exact enough to show the error of a solution in double, which solve.c then corrects.

   Large categories are read as entries (rows/entries.h). A row's residual is then that of its dense
   features, less a coefficient that each entry looks up, and the sparse features' part of X^T r is
   the residuals' sums by level. Any other design has no entries, and all its features are dense. */
#include "kernels/precise.h"
#include "rows/entries.h"
#include "step/solve.h"

linreg_status lr_residuals_init(lr_arena *arena, const lr_moments *moments, lr_residuals *sums) {
    sums->rows = 0;
    sums->noise = NULL;
    sums->gradients =
        lr_take_zeros(arena, (moments->features + 1) * moments->targets, sizeof(lr_dd));
    sums->squares = lr_take_zeros(arena, moments->targets, sizeof(double));
    return arena->status;
}

void lr_residuals_clear(const lr_moments *moments, lr_residuals *sums) {
    sums->rows = 0;
    memset(sums->gradients, 0, (moments->features + 1) * moments->targets * sizeof(lr_dd));
    memset(sums->squares, 0, moments->targets * sizeof(double));
}

/* A target's *terms* are the block's features, then the sparse ones, and a spare one for rows that
   have none. Its sums have two more, of the residuals and of their squares. */
typedef struct {
    lr_entries entries;
    lr_frame frame;
    size_t narrow, terms, targets; /* `narrow` counts the block's features */
    /* For each feature: its term, and the ratio of its scale to that of the term's values. */
    size_t *places;
    double *ratios;
    lr_dd *coefficients, *intercepts;
    lr_dd *total;
    struct slot {
        lr_dd *sums;
        lr_choices choices;
    } * slots;
} pass;

/* Multiplies a column of double-doubles by an entry's values. */
static void times_values(const lr_block *block, size_t column, const double *high,
                         const double *low, lr_mat to) {
    lr_precise_kernels()->multiply(high, low, lr_col(block->values, column),
                                   block->low.values ? lr_col(block->low, column) : NULL, 0,
                                   block->values.rows, lr_col(to, 0), lr_col(to, 1));
}

/* The block's room has the residuals, and then a product, each with its low part. */
static void take_entries(const pass *job, const lr_block *block, const lr_dd *w,
                         lr_choices choices) {
    double *restrict r = lr_col(block->room, 0), *restrict r_low = lr_col(block->room, 1);
    double *high = lr_col(block->room, 2), *low = lr_col(block->room, 3);
    for (size_t e = 0; e < job->entries.count; e++) {
        const uint32_t *list = choices.lists[e];
        for (size_t i = 0; i < block->values.rows; i++) {
            high[i] = w[list[i]].hi;
            low[i] = w[list[i]].lo;
        }
        if (job->entries.entries[e].column != LINREG_NOWHERE)
            times_values(block, job->entries.entries[e].column, high, low,
                         lr_cols(block->room, 2, 2));
        for (size_t i = 0; i < block->count; i++) {
            const lr_dd rest = lr_dd_subtract((lr_dd){r[i], r_low[i]}, (lr_dd){high[i], low[i]});
            r[i] = rest.hi;
            r_low[i] = rest.lo;
        }
    }
    for (size_t i = 0; job->entries.count > 0 && i < block->count; i++)
        if (choices.spoilt[i])
            r[i] = r_low[i] = !block->weights || block->weights[i] > 0 ? NAN : 0;
    for (size_t i = block->count; i < block->values.rows; i++)
        r[i] = r_low[i] = 0;
}

static void add_by_level(const pass *job, const lr_block *block, lr_choices choices, lr_dd *sums) {
    for (size_t e = 0; e < job->entries.count; e++) {
        const size_t column = job->entries.entries[e].column;
        const lr_mat terms = lr_cols(block->room, column == LINREG_NOWHERE ? 0 : 2, 2);
        const uint32_t *list = choices.lists[e];
        if (column != LINREG_NOWHERE)
            times_values(block, column, lr_col(block->room, 0), lr_col(block->room, 1), terms);
        for (size_t i = 0; i < block->count; i++)
            sums[list[i]] =
                lr_dd_add(sums[list[i]], (lr_dd){lr_col(terms, 0)[i], lr_col(terms, 1)[i]});
    }
}

static void visit(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const pass *job = context;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_choices choices = job->slots[slot].choices;
    const lr_mat x = lr_cols(block->values, 0, job->narrow);
    double *r = lr_col(block->room, 0), *r_low = lr_col(block->room, 1);
    if (job->entries.count > 0)
        (void)lr_read_choices(&job->entries, block->first, block->count, block->weights, choices);
    for (size_t target = 0; target < job->targets; target++) {
        const lr_dd *w = job->coefficients + target * job->terms;
        lr_dd *sums = job->slots[slot].sums + target * (job->terms + 2);
        kernels->residuals(x, block->low, lr_col(block->values, job->narrow + target), w,
                           job->intercepts[target], r, r_low, ahead);
        for (size_t i = 0; job->narrow + target < block->low.cols && i < block->count; i++) {
            const lr_dd whole = lr_two_sum(r[i], lr_col(block->low, job->narrow + target)[i]);
            r[i] = whole.hi;
            r_low[i] += whole.lo;
        }
        take_entries(job, block, w + job->narrow, choices);
        sums[job->terms + 1].hi +=
            kernels->weigh_residuals(block->weights, x.rows, r, r_low, &sums[job->terms], ahead);
        kernels->gradient(x, block->low, r, r_low, sums, ahead);
        add_by_level(job, block, choices, sums + job->narrow);
    }
}

static void collect(void *context, size_t slot) {
    const pass *job = context;
    lr_move_sums(job->slots[slot].sums, job->total, job->targets * (job->terms + 2));
}

/* Chooses how the blocks are read, and gives each feature its term. An entry's values take the
   least scale of its features, which a merge may have made to differ. `point` gets each column's
   shift. */
static void place_features(pass *job, const lr_moments *moments, bool intercept, double *point) {
    const lr_entries *entries = &job->entries;
    double *scales = job->frame.scales;
    job->frame.weight_scale = moments->weight_scale;
    for (size_t k = 0; k < job->narrow + job->targets; k++) {
        const size_t j = k >= job->narrow     ? moments->features + k - job->narrow
                         : entries->count > 0 ? entries->sources[k]
                                              : k;
        scales[k] = j == LINREG_NOWHERE ? INFINITY : moments->columns[j].scale;
        if (j == LINREG_NOWHERE)
            continue;
        job->frame.shifts[k] = point[j] = intercept ? lr_exact_shift(&moments->columns[j]) : 0;
        job->places[j] = k;
        job->ratios[j] = 1;
    }
    for (size_t s = 0; s < entries->sparse; s++) {
        const lr_column *column = &moments->columns[entries->features[s]];
        const size_t k = entries->entries[entries->owners[s]].column;
        if (k != LINREG_NOWHERE && !lr_is_all_zero(column))
            scales[k] = fmin(scales[k], column->scale);
    }
    for (size_t s = 0; s < entries->sparse; s++) {
        const size_t j = entries->features[s], k = entries->entries[entries->owners[s]].column;
        const lr_column *column = &moments->columns[j];
        if (k != LINREG_NOWHERE && isinf(scales[k]))
            scales[k] = 1; /* all its features are empty */
        job->places[j] = job->narrow + s;
        job->ratios[j] =
            lr_is_all_zero(column) ? 0 : column->scale / (k == LINREG_NOWHERE ? 1 : scales[k]);
    }
}

static linreg_status plan_pass(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                               pass *job, lr_sweep *sweep) {
    *job = (pass){.entries.numbers = *data, .targets = data->targets};
    if (lr_suits_entries(data))
        LR_TRY(lr_entries_init(arena, data, &job->entries));
    job->narrow = job->entries.numbers.design.features;
    job->terms = job->narrow + job->entries.sparse + 1;
    const size_t width = job->narrow + job->targets, cells = (job->terms + 2) * job->targets;
    const size_t rows = lr_short_block_rows(&job->entries.numbers);
    LR_TRY(lr_sweep_plan(arena, &job->entries.numbers, NULL, rows, run, run->threads,
                         2 * (job->narrow + 1 + 8 * job->entries.count) * job->targets + width,
                         4 * cells, sweep));
    job->frame = lr_take_frame(arena, width);
    job->places = lr_take(arena, lr_dataset_width(data), sizeof(size_t));
    job->ratios = lr_take(arena, lr_dataset_width(data), sizeof(double));
    job->coefficients = lr_take_zeros(arena, cells, sizeof(lr_dd));
    job->intercepts = lr_take(arena, job->targets, sizeof(lr_dd));
    job->total = lr_take_zeros(arena, cells, sizeof(lr_dd));
    job->slots = lr_take(arena, sweep->slots, sizeof *job->slots);
    for (size_t slot = 0; job->slots && slot < sweep->slots; slot++)
        job->slots[slot] =
            (struct slot){lr_take_zeros(arena, cells, sizeof(lr_dd)),
                          lr_take_choices(arena, &job->entries, lr_round_up(rows, LR_PAD))};
    return lr_sweep_room(arena, sweep, job->entries.count > 0 ? 4 : 2);
}

/* A sparse feature was read with no shift, so its sum loses the one that refinement counts on. */
static void add_total(const pass *job, const lr_moments *moments, bool intercept,
                      lr_residuals *sums) {
    for (size_t target = 0; target < job->targets; target++) {
        const lr_dd *from = job->total + target * (job->terms + 2), sum = from[job->terms];
        lr_dd *to = sums->gradients + target * (moments->features + 1);
        for (size_t j = 0; j < moments->features; j++) {
            const bool is_unshifted = intercept && job->places[j] >= job->narrow;
            const double shift = is_unshifted ? lr_exact_shift(&moments->columns[j]) : 0;
            to[j] =
                lr_dd_add(to[j], lr_dd_subtract(lr_dd_scale(from[job->places[j]], job->ratios[j]),
                                                lr_dd_multiply(lr_dd_of(shift), sum)));
        }
        to[moments->features] = lr_dd_add(to[moments->features], sum);
        sums->squares[target] += from[job->terms + 1].hi;
    }
}

linreg_status lr_residuals_add(lr_arena *arena, const lr_solution *solution, const lr_dataset *data,
                               const lr_run *run, lr_residuals *sums) {
    if (data->present == 0)
        return LINREG_OK;
    const lr_moments *moments = &solution->system.reduction.moments;
    const size_t features = moments->features;
    const bool intercept = solution->system.problem->design.intercept;
    const lr_mark mark = lr_arena_mark(arena);
    double *point = lr_take_zeros(arena, lr_dataset_width(data), sizeof(double));
    pass job;
    lr_sweep sweep;
    LR_TRY(plan_pass(arena, data, run, &job, &sweep));
    place_features(&job, moments, intercept, point);
    for (size_t target = 0; target < data->targets; target++) {
        for (size_t j = 0; j < features; j++)
            job.coefficients[target * job.terms + job.places[j]] =
                lr_dd_scale(solution->estimate.coefficients[target * features + j], job.ratios[j]);
        job.intercepts[target] =
            lr_dd_subtract(lr_estimate_at(&solution->estimate, moments, intercept, target, point),
                           lr_dd_of(point[features + target]));
    }
    LR_TRY(
        lr_sweep_run(&sweep, &job.frame, &(lr_visitor){visit, collect, &job, LINREG_STAGE_REFINE}));
    for (size_t target = 0; target < data->targets; target++) {
        if (isfinite(job.total[(target + 1) * (job.terms + 2) - 1].hi))
            continue;
        LR_TRY(lr_find_bad_cell(data));
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "these are other rows than were fitted: their residuals overflow");
    }
    add_total(&job, moments, intercept, sums);
    sums->rows += data->present;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_refine(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_solution *solution) {
    while (!solution->settled) {
        const lr_mark mark = lr_arena_mark(arena);
        lr_residuals sums;
        LR_TRY(lr_residuals_init(arena, &solution->system.reduction.moments, &sums));
        LR_TRY(lr_residuals_add(arena, solution, data, run, &sums));
        LR_TRY(lr_correct(arena, &sums, solution));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
