/* The normal equations of every span, with no subtraction.

   Taking a row out of a sum leaves its rounding behind for good, so windows only ever add. A *run*
   is as many successive fits as all have some row, the pivot. Each of them is a suffix of the rows
   before the pivot and a prefix of the rows from it. Suffixes are added up backwards and prefixes
   forwards, so a row is added twice however long the windows are. It is the two-stack queue of
   Tangwongsan, Hirzel and Schneider (DEBS 2017). A group is a run of one fit.

   The sums are about the pivot row. So they are small where the data is far from 0, exactly 0 for a
   constant column, and depend on no row outside their fit. Decays are measured from the pivot's
   time.

   Fits that the tiles give up get a second try, in a basis that suits them. Its runs are shorter,
   so that their fits share enough rows to choose it from. */
#include "run/batch/tile.h"
#include "terms/covariance_kinds.h"

#include <float.h>

enum {
    MOST_REREAD = 4096,        /* past that many rows, the ordinary fit costs no more */
    MOST_LONE_CELLS = 1 << 21, /* nor past these rows x sums, for a fit that shares no rows */
    SUFFIX_CELLS = 1 << 15,    /* as many as stay in the cache */
    CACHED_BLOCKS = 4,
    TASK_CYCLES = 1 << 20,
    REPORT_CYCLES = 1 << 26,
    MOST_SCRATCH_CELLS = 1 << 25 /* 256 MiB for all workers together */
};

/* A lighter row's products could underflow, so its fits are given up. */
static const double least_weight = 0x1p-100;

typedef struct {
    lr_tile_job tiles;
    lr_ahead first_row[LR_AHEAD_LINKS]; /* its memory, from which any row's follows */
    size_t block_rows;                  /* a power of two */
    size_t chunk;                       /* how many fits' suffixes are held at once */
    size_t checkpoints;                 /* and how many chunks a run can have */
    size_t run_places;                  /* the most that a run has */
    size_t tasks, *firsts; /* each task's first fit, which starts a tile; and then the count */
    struct adder *workers;
} schedule;

/* Packed rows, for the places from `first`. */
typedef struct {
    size_t first;
    double *rows, *weights;
} cached_block;

/* The sums of some decays, and of their squares. */
typedef struct {
    double decays, squares;
} decay_sums;

/* What one thread has of its own. */
typedef struct adder {
    lr_tile_solver solver;
    const schedule *job;
    const lr_tile_plan *plan;
    const lr_tile_kernel_set *kernels;
    const lr_spans *spans;
    /* A window's rows are added once as they enter, and once more before they leave. */
    cached_block cache[CACHED_BLOCKS];
    double *scratch;
    double *origins; /* a ring of LR_TILE packed rows, which is as many as a tile can need */
    size_t runs;     /* so far */
    /* Records; and where each is, since one may repeat another: */
    double *zeros, *prefix, *suffix_room, *checkpoint_room;
    const double **suffixes, **checkpoints;
    size_t from, until; /* the places that may be read */
    /* With a half-life, for each place of the run from `start`: */
    size_t start;
    double now;
    double *decays;
    decay_sums *decay_sums; /* from it to the pivot; or from the pivot up to it */
    double weights[LR_MOST_ADDED];
    lr_run run;
    size_t cycles; /* since it last reported */
} adder;

/* A task may take seconds, so it reports as it goes. Once the job is cancelled the loops skip their
   work, and what the task writes means nothing. */
static bool goes_on(adder *worker, size_t cycles) {
    worker->cycles += cycles;
    if (worker->cycles < REPORT_CYCLES)
        return true;
    if (lr_report_part(&worker->run, LINREG_STAGE_REDUCE, 0, 1) == LINREG_OK)
        worker->cycles = 0;
    return worker->cycles == 0;
}

/* Blocks start at multiples of their size, so that a sum's bits don't depend on what is cached. A
   value that is no level spoils its whole block, and the ordinary fit then tells which fits have
   it. */
static void read_block(adder *worker, size_t first, cached_block *to) {
    lr_tile_solver *solver = &worker->solver;
    const lr_block *block = &solver->block;
    const lr_tile_plan *plan = worker->plan;
    const size_t skipped = lr_max(first, worker->from) - first;
    const size_t count = lr_min(worker->job->block_rows, worker->until - first) - skipped;
    if (!lr_read_span(solver, first + skipped, count))
        lr_kernels()->fill(NAN, lr_col(block->values, plan->features), count);
    if (solver->basis)
        lr_change_basis(solver);
    worker->kernels->pack(plan, solver->basis ? solver->high : block->values,
                          solver->basis ? solver->low : block->low,
                          to->rows + skipped * plan->row_cells);
    for (size_t i = 0; plan->weighted && i < count; i++)
        to->weights[skipped + i] = block->weights[i] >= least_weight ? block->weights[i] : NAN;
    to->first = first;
}

/* The packed rows from a place to the end of its block. */
static inline cached_block rows_at(adder *worker, size_t place) {
    const size_t size = worker->job->block_rows, row = place & (size - 1);
    cached_block *block = &worker->cache[(place >> __builtin_ctzll(size)) % CACHED_BLOCKS];
    if (block->first != place - row)
        read_block(worker, place - row, block);
    return (cached_block){place, block->rows + row * worker->plan->row_cells, block->weights + row};
}

/* How many rows from a place can be added in one step. */
static size_t step_room(const adder *worker, size_t place, ptrdiff_t direction) {
    const size_t row = place & (worker->job->block_rows - 1);
    return lr_min(direction > 0 ? worker->job->block_rows - row : row + 1, LR_MOST_ADDED);
}

/* Copies the row at a place into the ring of origins. Without an intercept the origin is 0. */
static double *take_origin(adder *worker, size_t place) {
    const lr_tile_plan *plan = worker->plan;
    double *origin = worker->origins + worker->runs++ % LR_TILE * plan->row_cells;
    if (!plan->intercept)
        return origin;
    const double *row = rows_at(worker, place).rows;
    memcpy(origin, row, (plan->features + plan->targets) * sizeof(double));
    if (plan->lows)
        memcpy(origin + plan->width, row + plan->width,
               (plan->features + plan->targets) * sizeof(double));
    return origin;
}

/* The weights of the `count` places from `place` in a direction, given those of its block. */
static const double *weights_at(adder *worker, const cached_block *at, size_t count,
                                ptrdiff_t direction) {
    if (!worker->decays)
        return at->weights;
    const size_t back = direction > 0 ? 0 : count - 1;
    const double *decays = worker->decays + (at->first - back - worker->start),
                 *given = at->weights - back;
    for (size_t i = 0; i < count; i++)
        worker->weights[i] = given[i] * decays[i];
    return worker->weights + back;
}

/* Finds the decays of a run's places, and adds them up in both directions from the pivot. */
static void find_decays(adder *worker, size_t start, size_t pivot, size_t end) {
    double *decays = worker->decays;
    decay_sums *sums = worker->decay_sums;
    worker->start = start;
    worker->now = worker->spans->times[pivot];
    for (size_t i = 0; i < end - start; i++)
        decays[i] = lr_decay_at(worker->spans, start + i, worker->now);
    sums[pivot - start] = (decay_sums){0, 0};
    for (size_t i = pivot - start; i-- > 0;)
        sums[i] = (decay_sums){sums[i + 1].decays + decays[i],
                               sums[i + 1].squares + decays[i] * decays[i]};
    for (size_t i = pivot - start; i < end - start; i++)
        sums[i + 1] =
            (decay_sums){sums[i].decays + decays[i], sums[i].squares + decays[i] * decays[i]};
}

/* Gets ready for the fits from `first` up to `end`, and gives their origin. */
static double *begin_run(adder *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    const size_t pivot = starts[end - 1];
    if (worker->decays)
        find_decays(worker, starts[first], pivot, ends[end - 1]);
    if (worker->solver.basis) {
        lr_choose_basis(&worker->solver, pivot, ends[first] - pivot);
        worker->from = starts[first];
        worker->until = ends[end - 1];
        for (size_t k = 0; k < CACHED_BLOCKS; k++)
            worker->cache[k].first = SIZE_MAX;
    }
    return take_origin(worker, pivot);
}

/* Has the processor fetch the rows a block after some places, while it adds up those. Rows that are
   out of order gain nothing from that: reading a block keeps as many misses in flight as there can
   be. */
static void fetch_ahead(const adder *worker, size_t place, size_t count) {
    const size_t first = place + worker->job->block_rows;
    for (const lr_ahead *link = worker->job->first_row; link && !worker->spans->order;
         link = link->then)
        for (size_t k = 0; k < link->spans; k++)
            for (size_t byte = first * link->length; byte < (first + count) * link->length;
                 byte += LR_CACHE_LINE)
                lr_fetch((uintptr_t)link->span + k * (uintptr_t)link->stride + byte);
}

/* Adds the rows from place `first` up to `end`, less the origin, to the record `from`. Returns
   where the result is: in `to`, or if there are no rows, `from`. */
static const double *add_places(adder *worker, const double *origin, const double *from,
                                size_t first, size_t end, double *to) {
    for (size_t count; first < end && goes_on(worker, LR_MOST_ADDED * worker->plan->record_cells);
         first += count, from = to) {
        const cached_block at = rows_at(worker, first);
        count = lr_min(end - first, step_room(worker, first, 1));
        fetch_ahead(worker, first, count);
        worker->kernels->add_rows(worker->plan, from, at.rows, weights_at(worker, &at, count, 1),
                                  count, origin, worker->scratch, to);
    }
    return from;
}

static void scan_places(adder *worker, const double *origin, size_t place, const lr_scan *scan) {
    const cached_block at = rows_at(worker, place);
    if (scan->direction > 0)
        fetch_ahead(worker, place, scan->count);
    worker->kernels->scan_rows(worker->plan, scan, at.rows,
                               weights_at(worker, &at, scan->count, scan->direction), origin,
                               worker->scratch);
}

static double *record_at(const adder *worker, double *records, size_t k) {
    return records + k * worker->plan->record_cells;
}

/* Whether the second try has work to do on some of the fits from `first` up to `end`. */
static bool needs_basis(const lr_batch_job *fits, size_t first, size_t end) {
    const size_t least = lr_max(fits->min_rows, fits->batch->terms + 1);
    for (size_t fit = first; fit < lr_min(end, fits->spans.count); fit++)
        if (lr_is_unmade(fits, fit) && lr_span_rows(&fits->spans, fit) >= least)
            return true;
    return false;
}

static void describe_decay(adder *worker, size_t fit) {
    lr_tile_solver *solver = &worker->solver;
    const lr_spans *spans = worker->spans;
    const decay_sums before = worker->decay_sums[spans->starts[fit] - worker->start];
    const decay_sums after = worker->decay_sums[spans->ends[fit] - worker->start];
    const size_t lane = fit % LR_TILE;
    solver->now[lane] = worker->now;
    solver->decays[lane] = before.decays + after.decays;
    solver->squared_decays[lane] = before.squares + after.squares;
    if (worker->plan->ridge > 0 && !worker->plan->ridge_by_weight)
        solver->tile.penalty[lane] =
            worker->plan->ridge * lr_penalty_growth(spans, fit, worker->now);
}

/* Counts in a fit whose record is written, and solves its tile if that is now full. */
static inline void close_fit(adder *worker, size_t fit, size_t rows, const double *origin) {
    const lr_tile_plan *plan = worker->plan;
    lr_tile_solver *solver = &worker->solver;
    const size_t lane = fit % LR_TILE;
    solver->tile.rows[lane] = (double)rows;
    solver->tile.origins[lane] = origin;
    if (worker->decays && rows > 0)
        describe_decay(worker, fit);
    if (solver->basis && rows > 0)
        for (size_t k = 0,
                    cells = lr_first_cell(plan->features, 1 + plan->features + plan->targets);
             k < cells; k++) {
            solver->tile.basis[k].hi[lane] = solver->basis[k].hi;
            solver->tile.basis[k].lo[lane] = solver->basis[k].lo;
        }
    if (lane == LR_TILE - 1 &&
        (!solver->basis || needs_basis(worker->job->tiles.fits, fit - lane, fit + 1)) &&
        goes_on(worker,
                LR_TILE * plan->record_cells * (plan->features + worker->job->tiles.most_reread)))
        lr_solve_tile(solver, fit - lane);
}

static void skip_fit(adder *worker, size_t fit) {
    memset(record_at(worker, worker->solver.tile.records, fit % LR_TILE), 0,
           worker->plan->record_cells * sizeof(double));
    close_fit(worker, fit, 0, worker->origins);
}

/* A fit that shares no rows. One that is empty or long is left to the ordinary fit. */
static void fit_alone(adder *worker, size_t fit) {
    const lr_tile_plan *plan = worker->plan;
    const size_t rows = lr_span_rows(worker->spans, fit), first = worker->spans->starts[fit];
    if (rows == 0 || (double)rows * (double)plan->record_cells > 2.0 * MOST_LONE_CELLS) {
        skip_fit(worker, fit);
        return;
    }
    double *origin = begin_run(worker, fit, fit + 1);
    if (!plan->weighted && !plan->lows)
        worker->kernels->trim_origin(plan, rows_at(worker, first).rows,
                                     lr_min(rows, step_room(worker, first, 1)), origin);
    add_places(worker, origin, worker->zeros, first, first + rows,
               record_at(worker, worker->solver.tile.records, fit % LR_TILE));
    close_fit(worker, fit, rows, origin);
}

/* The sums about one pivot of the rows from it up to `place`, or back to it. */
typedef struct {
    const double *origin, *sums;
    size_t place;
} running;

/* Adds up the suffixes of the fits from `first` up to `end`, from the last. */
static void add_suffixes(adder *worker, running suffix, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts + first;
    for (size_t left = end - first; left > 0;) {
        const size_t room = lr_min(left, step_room(worker, suffix.place - 1, -1));
        double *record = record_at(worker, worker->suffix_room, left - 1);
        size_t steps = 0;
        for (; steps < room && starts[left - 1 - steps] + steps + 1 == suffix.place; steps++)
            worker->suffixes[left - 1 - steps] =
                record_at(worker, worker->suffix_room, left - 1 - steps);
        if (steps > 0) {
            double *total = record_at(worker, worker->suffix_room, left - steps);
            scan_places(worker, suffix.origin, suffix.place - 1,
                        &(lr_scan){steps, -1, suffix.sums, NULL, record, total});
        } else {
            worker->suffixes[left - 1] = add_places(worker, suffix.origin, suffix.sums,
                                                    starts[left - 1], suffix.place, record);
        }
        left -= lr_max(steps, 1);
        suffix = (running){suffix.origin, worker->suffixes[left], starts[left]};
    }
}

/* Adds the prefix to the suffixes of the fits from `first` up to `end`, and closes those. */
static void add_prefixes(adder *worker, running *prefix, size_t first, size_t end) {
    const size_t *ends = worker->spans->ends;
    for (size_t fit = first; fit < end;) {
        const size_t room =
            lr_min(lr_min(end - fit, LR_TILE - fit % LR_TILE), step_room(worker, prefix->place, 1));
        const double *const *suffixes = worker->suffixes + (fit - first);
        double *record = record_at(worker, worker->solver.tile.records, fit % LR_TILE);
        size_t steps = 0;
        while (steps < room && ends[fit + steps] == prefix->place + steps + 1)
            steps++;
        if (steps > 0) {
            scan_places(worker, prefix->origin, prefix->place,
                        &(lr_scan){steps, 1, prefix->sums, suffixes, record, worker->prefix});
            prefix->sums = worker->prefix;
        } else {
            prefix->sums = add_places(worker, prefix->origin, prefix->sums, prefix->place,
                                      ends[fit], worker->prefix);
            worker->kernels->add_records(worker->plan, *suffixes, prefix->sums, record);
        }
        for (const size_t next = fit + lr_max(steps, 1); fit < next; fit++)
            close_fit(worker, fit, lr_span_rows(worker->spans, fit), prefix->origin);
        prefix->place = ends[fit - 1];
    }
}

/* A long run is taken a chunk of fits at a time, each from a checkpoint: the suffix that starts
   where the chunk's last does. */
static void fit_run(adder *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, size = worker->job->chunk;
    const size_t chunks = lr_divide_up(end - first, size), pivot = starts[end - 1];
    running prefix = {begin_run(worker, first, end), worker->zeros, pivot};
    worker->checkpoints[chunks - 1] = worker->zeros;
    for (size_t k = chunks - 1; k > 0; k--)
        worker->checkpoints[k - 1] =
            add_places(worker, prefix.origin, worker->checkpoints[k], starts[first + k * size - 1],
                       starts[lr_min(first + (k + 1) * size, end) - 1],
                       record_at(worker, worker->checkpoint_room, k - 1));
    for (size_t k = 0, fit = first; k < chunks && goes_on(worker, 0); k++, fit += size) {
        const size_t next = lr_min(fit + size, end);
        add_suffixes(worker, (running){prefix.origin, worker->checkpoints[k], starts[next - 1]},
                     fit, next);
        add_prefixes(worker, &prefix, fit, next);
    }
}

/* For a basis, the rows that a run's fits share must be a quarter of each, and outnumber the terms.
   Growing windows then start afresh only when they have grown fourfold. */
static size_t end_of_run(const lr_tile_job *job, size_t first, size_t limit) {
    const lr_spans *spans = &job->fits->spans;
    size_t end = first + 1;
    for (; end < limit && spans->starts[end] < spans->ends[first]; end++) {
        const size_t shared = spans->ends[first] - spans->starts[end];
        if (job->in_basis &&
            (shared <= job->plan.features + 1 ||
             4 * shared < lr_max(lr_span_rows(spans, first), lr_span_rows(spans, end))))
            break;
    }
    return end;
}

static void work(void *context, size_t task, size_t worker_index, size_t slot) {
    (void)slot;
    const schedule *shared = context;
    adder *worker = &shared->workers[worker_index];
    const size_t limit = shared->firsts[task + 1];
    for (size_t fit = shared->firsts[task], end; fit < limit && goes_on(worker, 0); fit = end) {
        end = end_of_run(&shared->tiles, fit, limit);
        if (shared->tiles.in_basis && !needs_basis(worker->job->tiles.fits, fit, end))
            while (fit < end)
                skip_fit(worker, fit++);
        else if (end == fit + 1)
            fit_alone(worker, fit);
        else
            fit_run(worker, fit, end);
    }
    for (size_t fit = limit; fit % LR_TILE != 0; fit++)
        skip_fit(worker, fit);
}

/* The cell for the product of two places of a shifted row. That is [features targets 1], twice
 * over, and a tile's columns are [1 features targets]. */
static size_t cell_of(const lr_tile_plan *plan, size_t a, size_t b) {
    const size_t features = plan->features, values = features + plan->targets + 1;
    const size_t i = (a + 1) % values, j = (b + 1) % values;
    const size_t row = lr_min(i, j), column = lr_max(i, j);
    if (a >= values || (row > features && row < column))
        return lr_first_cell(features, values); /* which takes the waste */
    return lr_first_cell(features, column) + lr_min(row, features + 1);
}

/* Counts the strips, and lists them if there is room. Those of one target with another are left
 * out. */
static size_t list_strips(const lr_tile_plan *plan, size_t lanes, lr_strip *strips, size_t *cells) {
    const size_t ones = plan->features + plan->targets;
    size_t count = 0;
    for (size_t first = 0; first <= ones; first += lanes) {
        const bool only_targets = first >= plan->features && first + lanes <= ones;
        const size_t next = only_targets ? ones + 1 - (first + lanes) : 1;
        for (size_t turn = 0; 2 * turn <= ones + 1; turn = lr_max(turn + 1, next)) {
            if (only_targets && first + turn >= ones + 1 + plan->features)
                break;
            for (size_t lane = 0; strips && lane < lanes; lane++)
                cells[count * lanes + lane] = cell_of(plan, first + lane, first + turn + lane);
            if (strips)
                strips[count] = (lr_strip){first, first + turn};
            count++;
        }
    }
    return count;
}

static linreg_status plan_sums(lr_arena *arena, lr_tile_job *job) {
    const lr_problem *problem = &job->fits->training.problem;
    const lr_dataset *data = &job->data;
    const bool by_weight = problem->penalty.kind == LR_PENALTY_ELASTIC_NET;
    const double ridge = problem->penalty.alpha * (by_weight ? 1 : data->weight_scale);
    lr_tile_plan *plan = &job->plan;
    *plan = (lr_tile_plan){.features = problem->design.features,
                           .targets = problem->targets,
                           .intercept = problem->design.intercept,
                           .weighted = lr_has_given_weights(data) || job->fits->spans.times,
                           .lows = problem->design.powers || job->in_basis,
                           .powers = problem->design.powers,
                           .errors = job->fits->batch->at.errors != 0,
                           .ridge = lr_is_penalised(&problem->penalty) ? fmax(ridge, DBL_MIN) : 0,
                           .ridge_by_weight = by_weight,
                           .standardize = problem->penalty.standardize,
                           .rank_tolerance = problem->rank_tolerance,
                           .weight_scale = data->weight_scale};
    job->kernels = lr_tile_kernels();
    const size_t lanes = job->kernels->lanes;
    plan->width = lr_round_up(lr_dataset_width(data) + 1, lanes);
    plan->row_cells = plan->lows ? 2 * plan->width : plan->width;
    plan->strip_count = list_strips(plan, lanes, NULL, NULL);
    plan->record_cells = plan->strip_count * 2 * lanes;
    lr_strip *strips = lr_take(arena, plan->strip_count, sizeof *strips);
    size_t *cells = lr_take(arena, plan->strip_count, lanes * sizeof *cells);
    LR_TRY(arena->status);
    list_strips(plan, lanes, strips, cells);
    plan->strips = strips;
    plan->cells = cells;
    return LINREG_OK;
}

/* Cuts the fits into tasks by their spans alone. A task has to add up its first window afresh, so
   it is made several times as costly as that, or it ends with its first run, which wastes nothing.
 */
static void cut_tasks(const lr_tile_job *job, schedule *shared) {
    const lr_spans *spans = &job->fits->spans;
    const double terms = (double)job->plan.features + 1,
                 row_cycles = (double)job->plan.record_cells;
    double cycles = 0, wanted = 0;
    for (size_t fit = 0, added = 0, first_end = 0; fit < spans->count; fit += LR_TILE) {
        const size_t last = lr_min(fit + LR_TILE, spans->count) - 1;
        const bool run_ends = spans->starts[last] >= first_end;
        if (cycles >= (run_ends ? fmin(wanted, TASK_CYCLES) : wanted)) {
            shared->firsts[shared->tasks++] = fit;
            first_end = spans->ends[fit];
            wanted = fmax(TASK_CYCLES, 8 * row_cycles * (double)lr_span_rows(spans, fit));
            cycles = 0;
        } else if (run_ends) {
            first_end = SIZE_MAX;
        }
        const size_t reread = lr_min(lr_span_rows(spans, last), job->most_reread);
        cycles +=
            row_cycles * ((double)(spans->ends[last] - added) + LR_TILE * (terms + (double)reread));
        added = spans->ends[last];
    }
    shared->firsts[shared->tasks] = spans->count;
}

/* The suffixes and the checkpoints of a run take no more than twice the root of its length. */
static void size_runs(schedule *job) {
    const lr_spans *spans = &job->tiles.fits->spans;
    size_t longest = 1;
    for (size_t task = 0; task < job->tasks; task++)
        for (size_t fit = job->firsts[task], end; fit < job->firsts[task + 1]; fit = end) {
            end = end_of_run(&job->tiles, fit, job->firsts[task + 1]);
            job->run_places = lr_max(job->run_places, spans->ends[end - 1] - spans->starts[fit]);
            longest = lr_max(longest, end - fit);
        }
    const size_t cached = lr_min(SUFFIX_CELLS / job->tiles.plan.record_cells, longest);
    job->chunk = lr_max(cached, (size_t)ceil(sqrt((double)longest)));
    job->checkpoints = lr_divide_up(longest, job->chunk);
}

static linreg_status worker_init(lr_arena *arena, const schedule *job, size_t index) {
    adder *worker = &job->workers[index];
    const lr_spans *spans = &job->tiles.fits->spans;
    const lr_tile_plan *plan = &job->tiles.plan;
    const size_t record_size = plan->record_cells * sizeof(double), rows = job->block_rows;
    *worker = (adder){.job = job,
                      plan,
                      job->tiles.kernels,
                      spans,
                      .until = spans->ends[spans->count - 1],
                      .run = lr_worker_run(job->tiles.fits, index, 1)};
    for (size_t k = 0; k < CACHED_BLOCKS; k++)
        worker->cache[k] = (cached_block){
            SIZE_MAX, lr_take(arena, rows + LR_PAD, plan->row_cells * sizeof(double)),
            lr_take_zeros(arena, rows, sizeof(double))};
    worker->scratch = lr_take_zeros(arena, LR_MOST_ADDED + 1, 8 * plan->width * sizeof(double));
    worker->origins = lr_take_zeros(arena, LR_TILE, plan->row_cells * sizeof(double));
    worker->zeros = lr_take_zeros(arena, 1, record_size);
    worker->prefix = lr_take(arena, 1, record_size);
    worker->suffix_room = lr_take(arena, job->chunk, record_size);
    worker->checkpoint_room = lr_take(arena, job->checkpoints, record_size);
    worker->suffixes = lr_take(arena, job->chunk, sizeof(double *));
    worker->checkpoints = lr_take(arena, job->checkpoints, sizeof(double *));
    if (spans->times) {
        worker->decays = lr_take(arena, job->run_places, sizeof *worker->decays);
        worker->decay_sums = lr_take(arena, job->run_places + 1, sizeof *worker->decay_sums);
    }
    LR_TRY(arena->status);

    return lr_tile_solver_init(arena, &job->tiles, rows, &worker->solver);
}

static size_t count_workers(const schedule *job, size_t threads) {
    const size_t records = job->chunk + job->checkpoints + (size_t)2 * LR_TILE;
    const size_t rows = job->tiles.most_reread + 2 * job->block_rows * CACHED_BLOCKS;
    const size_t cells = records * job->tiles.plan.record_cells + rows * job->tiles.plan.row_cells;
    const size_t worth = lr_min(job->tasks / 2, MOST_SCRATCH_CELLS / cells);
    return lr_max(lr_min(lr_min(threads, LR_MOST_WORKERS), worth), 1);
}

static linreg_status try_tiles(lr_arena *arena, lr_batch_job *fits, bool in_basis) {
    const lr_spans *spans = &fits->spans;
    const lr_mark mark = lr_arena_mark(arena);
    schedule job = {{fits, fits->training.data, .in_basis = in_basis}, .block_rows = 256};
    lr_dataset *data = &job.tiles.data;
    data->has_absent_rows = false;
    data->skipped = 0;
    job.firsts = lr_take(arena, spans->count / LR_TILE + 2, sizeof(size_t));
    LR_TRY(plan_sums(arena, &job.tiles));
    lr_block_ahead(data, 0, 1, job.first_row);
    while (job.block_rows > LR_PAD && job.block_rows >= 2 * lr_block_rows(data))
        job.block_rows /= 2;
    for (size_t fit = 0; lr_is_sandwich(fits->batch->problem.covariance) && fit < spans->count;
         fit++)
        job.tiles.most_reread =
            lr_max(job.tiles.most_reread, lr_min(lr_span_rows(spans, fit), MOST_REREAD));
    cut_tasks(&job.tiles, &job);
    size_runs(&job);
    const size_t workers = count_workers(&job, fits->training.controls.run.threads);
    job.workers = lr_take(arena, workers, sizeof *job.workers);
    LR_TRY(arena->status);
    for (size_t k = 0; k < workers; k++)
        LR_TRY(worker_init(arena, &job, k));
    const lr_loop loop = {job.tasks, workers, work, NULL, &job, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, &job.workers->run));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* In another basis a penalty is not diagonal, a tolerance has another meaning, and the influences
   of a sandwich would have to be turned back for every row. */
linreg_status lr_fit_tiles(lr_arena *arena, lr_batch_job *job) {
    const lr_problem *problem = &job->training.problem;
    LR_TRY(try_tiles(arena, job, false));
    const bool again = job->unfinished && !lr_is_penalised(&problem->penalty) &&
                       problem->rank_tolerance == 0 && !lr_is_sandwich(problem->covariance) &&
                       needs_basis(job, 0, job->spans.count);
    return again ? try_tiles(arena, job, true) : LINREG_OK;
}
