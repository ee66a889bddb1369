/* The effects of the absorbed columns on every other column, which solve D^T W D a = D^T W z for
   the indicators D. The first solution is in plain double. Refinement takes it out of the rows,
   adds up what is left by level in double-double, and solves again for a correction. */
#include "effects/within.h"

#include "effects/parts.h"
#include "effects/survey.h"
#include "rows/variables.h"
#include "step/solve.h"

enum {
    MOST_STEPS = 20000, /* of conjugate gradients, unless the options say otherwise */
    MOST_ROUNDS = 16,
    CLEARED_AT_ONCE = 1 << 22, /* cells: touching fresh memory can take seconds a gigabyte */
    /* Between these numbers of rows, a second thread pays and nobody waits long for a report. */
    FEWEST_SHARED_ROWS = 1 << 15,
    MOST_SHARED_ROWS = 1 << 22
};

/* The first solution aims a little above the rounding of its sums. Refinement needs less of each.
 */
static const double first_tolerance = 0x1p-43, later_tolerance = 0x1p-38;

static lr_row_levels levels_of(const lr_within *within, const lr_block *block) {
    return (lr_row_levels){within->panel.nodes, within->panel.count, block->first,
                           within->panel.rows};
}

void lr_within_take_out(const lr_within *within, lr_block *block, lr_mat low) {
    const lr_mat values = block->values;
    lr_level_kernels()->take_rows(within->effects, within->effects_low, levels_of(within, block),
                                  (lr_dd_mat){values, block->low}, low);
    lr_mat_clear(block->low);
    for (size_t j = 0; j < values.cols; j++) {
        const size_t kept = within->explained[j] ? 0 : block->count;
        memset(lr_col(values, j) + kept, 0, (values.rows - kept) * sizeof(double));
        if (low.values)
            memset(lr_col(low, j) + kept, 0, (values.rows - kept) * sizeof(double));
    }
}

double lr_within_length(const lr_within *within, size_t j) {
    const lr_column *column = &within->moments.columns[j];
    const double offset = column->mean.hi - within->frame.shifts[j];
    return hypot(column->norm, sqrt(within->moments.weight) * offset);
}

/* Sums by level go straight into one table, on one thread: a copy for each would cost more. With
   `run` NULL it can't fail. */
static linreg_status add_up(const lr_within *within, lr_block *block, const lr_run *run,
                            void (*add)(void *, lr_block *, lr_ahead *), void *context) {
    const size_t rows = within->data->rows;
    for (size_t first = 0, blocks = 1; first < rows; first += block->count, blocks++) {
        const size_t later = lr_min(first + 2 * block->capacity, rows);
        lr_ahead ahead[LR_AHEAD_LINKS];
        lr_block_ahead(within->data, later, lr_min(block->capacity, rows - later), ahead);
        (void)lr_block_read(block, within->data, &within->frame, first,
                            lr_min(block->capacity, rows - first));
        add(context, block, ahead);
        if (blocks % 64 == 0)
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, first, rows));
    }
    return LINREG_OK;
}

static void add_plainly(void *context, lr_block *block, lr_ahead *ahead) {
    const lr_within *within = context;
    lr_block_round(block);
    lr_level_kernels()->add_rows(block->values, block->weights, levels_of(within, block),
                                 within->effects, ahead);
}

/* Two jobs that don't need each other: the graph, and the sums by level. */
static linreg_status prepare(lr_within *within, size_t task, const lr_run *run) {
    if (task == 0) {
        LR_TRY(lr_link_panel(&within->panel, run));
        return lr_tie_columns(&within->panel, run);
    }
    const size_t cells = (within->panel.spare + 1) * within->effects.stride;
    for (size_t done = 0; done < cells; done += CLEARED_AT_ONCE) {
        memset(within->effects.values + done, 0,
               lr_min(CLEARED_AT_ONCE, cells - done) * sizeof(double));
        LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, done, cells));
    }
    return add_up(within, &within->block, run, add_plainly, within);
}

static void prepare_quietly(void *within, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    (void)prepare(within, task, NULL);
}

static linreg_status prepare_both(lr_within *within, const lr_run *run) {
    const size_t rows = within->data->rows;
    if (run->threads > 1 && rows >= FEWEST_SHARED_ROWS &&
        rows <= MOST_SHARED_ROWS / lr_divide_up(within->effects.stride * within->panel.count, 16))
        return lr_parallel(&(lr_loop){2, 2, prepare_quietly, NULL, within, LINREG_STAGE_REDUCE},
                           run);
    LR_TRY(prepare(within, 0, run));
    return prepare(within, 1, run);
}

linreg_status lr_within_init(lr_arena *arena, const lr_training *training, lr_within *within) {
    const lr_dataset *data = &training->data;
    const lr_controls *controls = &training->controls;
    const size_t width = lr_dataset_width(data);
    *within = (lr_within){.data = data};
    within->projection =
        (lr_projection){&within->panel, &controls->run,
                        .most_steps = controls->iterations ? controls->iterations : MOST_STEPS};
    LR_TRY(lr_survey_panel(arena, data, &controls->run, &within->panel, &within->moments));
    const size_t nodes = within->panel.spare + 1;
    const size_t stride = lr_round_up(width, lr_level_kernels()->lanes);
    within->frame = lr_moments_frame(arena, &within->moments, false);
    within->effects = (lr_by_level){lr_take(arena, nodes, stride * sizeof(double)), stride};
    within->explained = lr_take_zeros(arena, width, sizeof(bool));
    double *sizes = lr_take(arena, stride, sizeof(double));
    LR_TRY(lr_block_init(arena, data, lr_block_rows(data), &within->block));
    for (size_t j = 0; j < width; j++) {
        within->frame.shifts[j] = lr_exact_shift(&within->moments.columns[j]);
        within->explained[j] = within->moments.columns[j].norm == 0;
    }
    LR_TRY(prepare_both(within, &controls->run));
    LR_TRY(lr_project(arena, &within->projection, first_tolerance, within->effects, sizes));
    /* A poorly mixed panel, or a light row between heavy ones, magnifies the sums' rounding. */
    const bool plain = within->projection.reached && !within->projection.factor.pivots &&
                       (within->panel.count == 1 || within->panel.weight_spread < 0x1p12);
    within->error = plain ? first_tolerance : 1;
    return LINREG_OK;
}

/* The sums by level of what the effects leave, in double-double. They all but cancel. */
typedef struct {
    lr_within *within;
    lr_mat low;
    lr_by_level sums;
    double *sums_low, *sizes;
} refinement;

static void add_exactly(void *context, lr_block *block, lr_ahead *ahead) {
    const refinement *job = context;
    (void)ahead;
    lr_within_take_out(job->within, block, job->low);
    for (size_t j = 0; block->weights && j < block->values.cols; j++) {
        double *high = lr_col(block->values, j), *low = lr_col(job->low, j);
        lr_precise_kernels()->multiply(block->weights, NULL, high, low, 0, block->values.rows, high,
                                       low);
    }
    lr_level_kernels()->add_exactly((lr_dd_mat){block->values, job->low},
                                    levels_of(job->within, block), job->sums, job->sums_low);
}

/* Corrects the effects by those of what they leave. `*size` gets the largest relative change. */
static linreg_status correct_effects(lr_arena *arena, refinement *job, double *size) {
    lr_within *within = job->within;
    const size_t cells = (within->panel.spare + 1) * job->sums.stride;
    memset(job->sums.values, 0, cells * sizeof(double));
    memset(job->sums_low, 0, cells * sizeof(double));
    LR_TRY(add_up(within, &within->block, within->projection.run, add_exactly, job));
    LR_TRY(lr_project(arena, &within->projection, later_tolerance, job->sums, job->sizes));
    for (size_t cell = 0; cell < cells; cell++) {
        const lr_dd effect = {within->effects.values[cell], within->effects_low[cell]};
        const lr_dd sum = lr_dd_add(effect, lr_dd_of(job->sums.values[cell]));
        within->effects.values[cell] = sum.hi;
        within->effects_low[cell] = sum.lo;
    }
    *size = 0;
    for (size_t j = 0; j < job->low.cols; j++) {
        const double change =
            within->explained[j] ? 0 : job->sizes[j] / lr_within_length(within, j);
        *size = change <= *size ? *size : isnan(change) ? INFINITY : change;
    }
    return LINREG_OK;
}

/* Each round is taken to shrink the error as much as the last one did. */
linreg_status lr_within_refine(lr_arena *arena, lr_within *within) {
    const lr_projection *projection = &within->projection;
    const size_t stride = within->effects.stride, nodes = within->panel.spare + 1;
    const size_t rows = lr_round_up(lr_block_rows(within->data), LR_PAD);
    refinement job = {within, lr_take_mat(arena, rows, lr_dataset_width(within->data)),
                      .sums = {lr_take(arena, nodes, stride * sizeof(double)), stride}};
    job.sums_low = lr_take(arena, nodes, stride * sizeof(double));
    job.sizes = lr_take(arena, stride, sizeof(double));
    within->effects_low = lr_take_zeros(arena, nodes, stride * sizeof(double));
    LR_TRY(arena->status);
    double last = 1, size = 1;
    for (int round = 0; round < MOST_ROUNDS && within->error > 0x1p-76; round++) {
        LR_TRY(correct_effects(arena, &job, &size));
        const bool cut_short = !projection->reached && projection->steps >= projection->most_steps;
        const double shrinking = fmin(fmax(size / last, later_tolerance), 1);
        within->error = cut_short ? fmax(size, within->error) : size * shrinking;
        if (cut_short || (round > 0 && !(size < last)))
            break;
        last = size;
    }
    return LINREG_OK;
}

linreg_status lr_within_ids(lr_arena *arena, const lr_within *within, size_t column,
                            uint32_t **ids) {
    const lr_panel *panel = &within->panel;
    size_t k = 0;
    while (k < panel->count && within->data->design.absorbed.columns[k] != column)
        k++;
    if (k == panel->count || panel->row_weights)
        return lr_take_ids(arena, within->data, within->projection.run, column, ids);
    const uint32_t *nodes = panel->nodes[k], first = (uint32_t)panel->columns[k].first;
    uint32_t *levels = *ids = lr_take(arena, lr_round_up(panel->rows, LR_PAD), sizeof *levels);
    LR_TRY(arena->status);
    for (size_t i = 0; i < panel->rows; i++)
        levels[i] = nodes[i] - first;
    return LINREG_OK;
}

/* Whether all the rows of each level are in one cluster. */
static bool is_nested(const lr_within *within, size_t k, const uint32_t *clusters) {
    const lr_panel *panel = &within->panel;
    memset(panel->scratch + panel->columns[k].first, 0xff,
           panel->columns[k].levels * sizeof(uint32_t));
    for (size_t i = 0; i < panel->rows; i++) {
        if (panel->nodes[k][i] == panel->spare)
            continue;
        uint32_t *cluster = &panel->scratch[panel->nodes[k][i]];
        if ((*cluster != clusters[i]) & (*cluster != UINT32_MAX))
            return false;
        *cluster = clusters[i];
    }
    return true;
}

size_t lr_within_parameters(const lr_within *within, const uint32_t *const *clusters,
                            size_t count) {
    const lr_design *design = &within->data->design;
    size_t parameters = within->panel.rank;
    for (size_t k = 0; k < within->panel.count; k++) {
        bool nested = false;
        for (size_t c = 0; c < count && !nested; c++)
            nested = design->clusters.columns[c] == design->absorbed.columns[k] ||
                     is_nested(within, k, clusters[c]);
        parameters -= nested ? lr_min(within->panel.columns[k].seen, parameters) - 1 : 0;
    }
    return parameters;
}
