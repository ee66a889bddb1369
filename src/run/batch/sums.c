/* The sums of products of any span of places. The last few blocks that were read are kept, since a
   window's rows are added once as they enter and once more before they leave. */
#include "run/batch/job.h"

#include <float.h>

/* A lighter row's products could underflow, so its fits are given up. */
static const double least_weight = 0x1p-100;

typedef struct {
    lr_tile_plan *plan;
    size_t lanes;
    lr_strip *strips; /* or NULL, while they are counted */
    size_t *cells;
} strip_list;

/* A packed row is [features targets 1], and a tile's columns are [1 features targets]. */
static size_t cell_of(const lr_tile_plan *plan, size_t a, size_t b) {
    const size_t features = plan->features, ones = features + plan->targets;
    const size_t waste = lr_first_cell(features, 1 + ones);
    if (b > ones)
        return waste;
    const size_t i = (a + 1) % (ones + 1), j = (b + 1) % (ones + 1);
    const size_t row = lr_min(i, j), column = lr_max(i, j);
    if ((row > features && row < column) || (a != ones && b > a))
        return waste;
    return lr_first_cell(features, column) + lr_min(row, features + 1);
}

static void add_strip(strip_list *list, size_t column, size_t first) {
    const size_t k = list->plan->strip_count++;
    if (!list->strips)
        return;
    const lr_tile_plan *plan = list->plan;
    const size_t unweighted = column < plan->features + plan->targets ? column : 2 * plan->width;
    list->strips[k] = (lr_strip){plan->weighted ? 2 * plan->width + column : unweighted, first};
    for (size_t lane = 0; lane < list->lanes; lane++)
        list->cells[k * list->lanes + lane] = cell_of(list->plan, column, first + lane);
}

/* Each column is multiplied by the features before it and by itself, and the ones by everything. */
static void list_strips(strip_list *list) {
    const size_t features = list->plan->features, ones = features + list->plan->targets;
    list->plan->strip_count = 0;
    for (size_t column = 0; column < ones; column++) {
        const size_t own = column / list->lanes * list->lanes;
        for (size_t first = 0; first < lr_min(own, features); first += list->lanes)
            add_strip(list, column, first);
        add_strip(list, column, own);
    }
    for (size_t first = 0; first < list->plan->width; first += list->lanes)
        add_strip(list, ones, first);
}

linreg_status lr_plan_sums(lr_arena *arena, const lr_training *training, lr_job *job) {
    const lr_problem *problem = &training->problem;
    const lr_dataset *data = &training->data;
    const bool by_weight = problem->penalty.kind == LR_PENALTY_ELASTIC_NET;
    const double ridge = problem->penalty.alpha * (by_weight ? 1 : data->weight_scale);
    lr_tile_plan *plan = &job->plan;
    *plan = (lr_tile_plan){.features = problem->design.features,
                           .targets = problem->targets,
                           .intercept = problem->design.intercept,
                           .weighted = lr_is_weighted(data),
                           .powers = problem->design.powers,
                           .errors = job->batch->errors,
                           .ridge = lr_is_penalised(&problem->penalty) ? fmax(ridge, DBL_MIN) : 0,
                           .ridge_by_weight = by_weight,
                           .standardize = problem->penalty.standardize,
                           .rank_tolerance = problem->rank_tolerance,
                           .weight_scale = data->weight_scale};
    const size_t values = lr_dataset_width(data) + plan->weighted;
    job->kernels = lr_tile_kernels_for(values);
    strip_list list = {plan, job->kernels->lanes, NULL, NULL};
    plan->width = lr_round_up(values, list.lanes);
    plan->row_cells = plan->powers ? 2 * plan->width : plan->width;
    list_strips(&list);
    plan->strips = list.strips = lr_take(arena, plan->strip_count, sizeof(lr_strip));
    plan->cells = list.cells = lr_take(arena, plan->strip_count, list.lanes * sizeof(size_t));
    LR_TRY(arena->status);
    list_strips(&list);
    plan->record_cells = plan->strip_count * 2 * list.lanes;
    lr_block_ahead(data, 0, 1, job->first_row);
    job->block_rows = 256;
    while (job->block_rows > LR_PAD && job->block_rows >= 2 * lr_block_rows(data))
        job->block_rows /= 2;
    return LINREG_OK;
}

linreg_status lr_sums_init(lr_arena *arena, lr_worker *worker) {
    const lr_tile_plan *plan = &worker->job->plan;
    const size_t rows = worker->job->block_rows;
    for (size_t k = 0; k < LR_CACHED_BLOCKS; k++)
        worker->cache[k] =
            (lr_cached_block){SIZE_MAX, 0, lr_take(arena, rows, plan->row_cells * sizeof(double)),
                              lr_take_zeros(arena, rows, sizeof(double))};
    worker->current = worker->cache;
    worker->scratch = lr_take_zeros(arena, LR_MOST_ADDED + 1, 4 * plan->width * sizeof(double));
    worker->zeros = lr_take_zeros(arena, plan->record_cells, sizeof(double));
    worker->origins = lr_take_zeros(arena, LR_TILE, plan->row_cells * sizeof(double));
    LR_TRY(arena->status);
    for (size_t i = 0; i < LR_MOST_ADDED; i++)
        worker->scratch[(4 * i + 2) * plan->width] = 1;
    return LINREG_OK;
}

/* A value that is no level spoils its whole block, and the ordinary fit then tells which fits have
   it. */
static void read_block(lr_worker *worker, size_t first, lr_cached_block *to) {
    const lr_job *job = worker->job;
    const lr_block *block = &worker->reader.block;
    const size_t count = lr_min(job->block_rows, job->spans.ends[job->spans.count - 1] - first);
    if (!lr_read_span(&worker->reader, first, count))
        lr_kernels()->fill(NAN, lr_col(block->values, job->plan.features), count);
    job->kernels->pack(&job->plan, block->values, block->low, to->rows);
    for (size_t i = 0; job->plan.weighted && i < count; i++) {
        const double weight = block->weights ? block->weights[i] : 1;
        to->weights[i] = weight >= least_weight ? weight : NAN;
    }
    to->first = first;
}

/* Blocks start at multiples of their size, so that a sum's bits don't depend on what is cached. */
static const lr_cached_block *block_at(lr_worker *worker, size_t place) {
    const size_t first = place & -worker->job->block_rows;
    if (worker->current->first == first)
        return worker->current;
    lr_cached_block *found = worker->cache;
    for (size_t k = 1; k < LR_CACHED_BLOCKS && found->first != first; k++)
        if (worker->cache[k].first == first || worker->cache[k].last_use < found->last_use)
            found = &worker->cache[k];
    if (found->first != first)
        read_block(worker, first, found);
    found->last_use = ++worker->uses;
    return worker->current = found;
}

double *lr_take_origin(lr_worker *worker, size_t place) {
    const lr_tile_plan *plan = &worker->job->plan;
    double *origin = worker->origins + worker->runs++ % LR_TILE * plan->row_cells;
    if (!plan->intercept)
        return origin;
    const lr_cached_block *block = block_at(worker, place);
    const double *row = block->rows + (place - block->first) * plan->row_cells;
    memcpy(origin, row, (plan->features + plan->targets) * sizeof(double));
    if (plan->powers)
        memcpy(origin + plan->width, row + plan->width, plan->features * sizeof(double));
    return origin;
}

static void fetch_span(uintptr_t start, size_t row_bytes, const size_t *order, size_t first,
                       size_t end) {
    for (size_t byte = first * row_bytes; !order && byte < end * row_bytes; byte += LR_CACHE_LINE)
        lr_fetch(start + byte);
    for (size_t place = first; order && place < end; place++) {
        const uintptr_t row = start + order[place] * row_bytes;
        lr_fetch(row);
        if (row_bytes > sizeof(double))
            lr_fetch(row + row_bytes - 1);
    }
}

/* Has the processor fetch the rows at some places into its cache, while it adds up others. */
static void fetch_places(const lr_job *job, size_t first, size_t end) {
    end = lr_min(end, job->spans.ends[job->spans.count - 1]);
    for (const lr_ahead *link = job->first_row; link; link = link->then)
        for (size_t k = 0; k < link->spans; k++)
            fetch_span((uintptr_t)link->span + k * (uintptr_t)link->stride, link->length,
                       job->spans.order, first, end);
}

/* How many rows from a place are added in one step. */
static size_t step_rows(const lr_job *job, size_t first, size_t end) {
    return lr_min(end - first, lr_scan_room(job, first, 1));
}

const double *lr_add_places(lr_worker *worker, const double *origin, const double *from,
                            size_t first, size_t end, double *to) {
    const lr_job *job = worker->job;
    for (size_t count; first < end; first += count, from = to) {
        const lr_cached_block *block = block_at(worker, first);
        const size_t row = first - block->first;
        const double *rows = block->rows + row * job->plan.row_cells;
        count = step_rows(job, first, end);
        fetch_places(job, first + job->block_rows, first + count + job->block_rows);
        job->kernels->add_rows(&job->plan, from, rows, block->weights + row, count, origin,
                               worker->scratch, to);
    }
    return from;
}

size_t lr_scan_room(const lr_job *job, size_t place, ptrdiff_t direction) {
    const size_t row = place & (job->block_rows - 1);
    return lr_min(direction > 0 ? job->block_rows - row : row + 1, LR_MOST_ADDED);
}

void lr_scan_places(lr_worker *worker, const double *origin, size_t place, const lr_scan *scan) {
    const lr_job *job = worker->job;
    const lr_cached_block *block = block_at(worker, place);
    const size_t row = place - block->first;
    if (scan->direction > 0)
        fetch_places(job, place + job->block_rows, place + job->block_rows + scan->count);
    job->kernels->scan_rows(&job->plan, scan, block->rows + row * job->plan.row_cells,
                            block->weights + row, origin, worker->scratch);
}

const double *lr_add_up_alone(lr_worker *worker, size_t first, size_t end, double *to) {
    const lr_job *job = worker->job;
    double *origin = lr_take_origin(worker, first);
    if (!job->plan.weighted && !job->plan.powers) {
        const lr_cached_block *block = block_at(worker, first);
        job->kernels->trim_origin(&job->plan,
                                  block->rows + (first - block->first) * job->plan.row_cells,
                                  step_rows(job, first, end), origin);
    }
    lr_add_places(worker, origin, worker->zeros, first, end, to);
    return origin;
}
