/* The normal equations of every span, with no subtraction.

   Taking a row out of a sum leaves its rounding behind for good, so windows only ever add. A *run*
   is as many successive fits as all have some row, the pivot. Each of them is a suffix of the rows
   before the pivot and a prefix of the rows from it. Suffixes are added up backwards and prefixes
   forwards, so a row is added twice however long the windows are. It is the two-stack queue of
   Tangwongsan, Hirzel and Schneider (DEBS 2017). A group is a run of one fit.

   The sums are about the pivot row. So they are small where the data is far from 0, exactly 0 for a
   constant column, and depend on no row outside their fit. */
#include "run/batch/job.h"
#include "terms/covariance_kinds.h"

enum {
    MOST_REREAD = 4096,        /* past that many rows, the ordinary fit costs no more */
    MOST_LONE_CELLS = 1 << 21, /* nor past these rows x sums, for a fit that shares no rows */
    SUFFIX_CELLS = 1 << 15,    /* as many as stay in the cache */
    TASK_CYCLES = 1 << 20,
    MOST_SCRATCH_CELLS = 1 << 25 /* 256 MiB for all workers together */
};

static double *record_at(const lr_worker *worker, double *records, size_t k) {
    return records + k * worker->job->plan.record_cells;
}

/* Counts in a fit whose record is written, and solves its tile if that is now full. */
static void close_fit(lr_worker *worker, size_t fit, size_t rows, const double *origin) {
    const size_t lane = fit % LR_TILE;
    worker->tile.rows[lane] = (double)rows;
    worker->tile.origins[lane] = origin;
    if (lane == LR_TILE - 1)
        lr_solve_tile(worker, fit - lane);
}

/* For a fit that is empty, left to the ordinary fit, or past the last. */
static void pass_over(lr_worker *worker, size_t fit) {
    memset(record_at(worker, worker->tile.records, fit % LR_TILE), 0,
           worker->job->plan.record_cells * sizeof(double));
    close_fit(worker, fit, 0, worker->origins);
}

static void fit_alone(lr_worker *worker, size_t fit) {
    const lr_job *job = worker->job;
    const size_t first = job->spans.starts[fit], rows = lr_span_rows(&job->spans, fit);
    if (rows == 0 || (double)rows * (double)job->plan.record_cells > 2.0 * MOST_LONE_CELLS) {
        pass_over(worker, fit);
        return;
    }
    double *record = record_at(worker, worker->tile.records, fit % LR_TILE);
    close_fit(worker, fit, rows, lr_add_up_alone(worker, first, first + rows, record));
}

/* The sums about one pivot of the rows from it up to `place`, or back to it. */
typedef struct {
    const double *origin, *sums;
    size_t place;
} running;

/* Adds up the suffixes of the fits from `first` up to `end`, from the last. */
static void add_suffixes(lr_worker *worker, running suffix, size_t first, size_t end) {
    const size_t *starts = worker->job->spans.starts + first;
    for (size_t left = end - first; left > 0;) {
        const size_t room = lr_min(left, lr_scan_room(worker->job, suffix.place - 1, -1));
        double *record = record_at(worker, worker->suffix_room, left - 1);
        size_t steps = 0;
        for (; steps < room && starts[left - 1 - steps] + steps + 1 == suffix.place; steps++)
            worker->suffixes[left - 1 - steps] =
                record_at(worker, worker->suffix_room, left - 1 - steps);
        if (steps > 0) {
            double *total = record_at(worker, worker->suffix_room, left - steps);
            lr_scan_places(worker, suffix.origin, suffix.place - 1,
                           &(lr_scan){steps, -1, suffix.sums, NULL, record, total});
        } else {
            worker->suffixes[left - 1] = lr_add_places(worker, suffix.origin, suffix.sums,
                                                       starts[left - 1], suffix.place, record);
        }
        left -= lr_max(steps, 1);
        suffix = (running){suffix.origin, worker->suffixes[left], starts[left]};
    }
}

/* Adds the prefix to the suffixes of the fits from `first` up to `end`, and closes those. */
static void add_prefixes(lr_worker *worker, running *prefix, size_t first, size_t end) {
    const lr_job *job = worker->job;
    const size_t *ends = job->spans.ends;
    for (size_t fit = first; fit < end;) {
        const size_t room =
            lr_min(lr_min(end - fit, LR_TILE - fit % LR_TILE), lr_scan_room(job, prefix->place, 1));
        const double *const *suffixes = worker->suffixes + (fit - first);
        double *record = record_at(worker, worker->tile.records, fit % LR_TILE);
        size_t steps = 0;
        while (steps < room && ends[fit + steps] == prefix->place + steps + 1)
            steps++;
        if (steps > 0) {
            lr_scan_places(worker, prefix->origin, prefix->place,
                           &(lr_scan){steps, 1, prefix->sums, suffixes, record, worker->prefix});
            prefix->sums = worker->prefix;
        } else {
            prefix->sums = lr_add_places(worker, prefix->origin, prefix->sums, prefix->place,
                                         ends[fit], worker->prefix);
            job->kernels->add_records(&job->plan, *suffixes, prefix->sums, record);
        }
        for (const size_t next = fit + lr_max(steps, 1); fit < next; fit++)
            close_fit(worker, fit, lr_span_rows(&job->spans, fit), prefix->origin);
        prefix->place = ends[fit - 1];
    }
}

/* A long run is taken a chunk of fits at a time, each from a checkpoint: the suffix that starts
   where the chunk's last does. */
static void fit_run(lr_worker *worker, size_t first, size_t end) {
    const size_t *starts = worker->job->spans.starts, size = worker->job->chunk;
    const size_t chunks = lr_divide_up(end - first, size), pivot = starts[end - 1];
    running prefix = {lr_take_origin(worker, pivot), worker->zeros, pivot};
    worker->checkpoints[chunks - 1] = worker->zeros;
    for (size_t k = chunks - 1; k > 0; k--)
        worker->checkpoints[k - 1] = lr_add_places(
            worker, prefix.origin, worker->checkpoints[k], starts[first + k * size - 1],
            starts[lr_min(first + (k + 1) * size, end) - 1],
            record_at(worker, worker->checkpoint_room, k - 1));
    for (size_t k = 0, fit = first; k < chunks; k++, fit += size) {
        const size_t next = lr_min(fit + size, end);
        add_suffixes(worker, (running){prefix.origin, worker->checkpoints[k], starts[next - 1]},
                     fit, next);
        add_prefixes(worker, &prefix, fit, next);
    }
}

static size_t end_of_run(const lr_spans *spans, size_t first, size_t limit) {
    size_t end = first + 1;
    while (end < limit && spans->starts[end] < spans->ends[first])
        end++;
    return end;
}

typedef struct {
    size_t tasks;
    size_t *firsts; /* each task's first fit, which starts a tile; and then the count */
    lr_worker *workers;
} schedule;

static void work(void *context, size_t task, size_t worker_index, size_t slot) {
    (void)slot;
    const schedule *shared = context;
    lr_worker *worker = &shared->workers[worker_index];
    const size_t limit = shared->firsts[task + 1];
    for (size_t fit = shared->firsts[task], end; fit < limit; fit = end) {
        end = end_of_run(&worker->job->spans, fit, limit);
        if (end == fit + 1)
            fit_alone(worker, fit);
        else
            fit_run(worker, fit, end);
    }
    for (size_t fit = limit; fit % LR_TILE != 0; fit++)
        pass_over(worker, fit);
}

/* Cuts the fits into tasks by their spans alone. A task has to add up its first window afresh, so
   it is made several times as costly as that, or it ends with its first run, which wastes nothing.
 */
static void cut_tasks(const lr_job *job, schedule *shared) {
    const lr_spans *spans = &job->spans;
    const double terms = (double)job->batch->terms, row_cycles = (double)job->plan.record_cells;
    const bool rereads = lr_is_sandwich(job->batch->problem.covariance);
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
        const size_t reread = rereads ? lr_min(lr_span_rows(spans, last), MOST_REREAD) : 0;
        cycles +=
            row_cycles * ((double)(spans->ends[last] - added) + LR_TILE * (terms + (double)reread));
        added = spans->ends[last];
    }
    shared->firsts[shared->tasks] = spans->count;
}

/* The suffixes and the checkpoints of a run take no more than twice the root of its length. */
static void size_buffers(const schedule *shared, lr_job *job) {
    size_t longest_run = 1, longest_fit = 0;
    for (size_t task = 0; task < shared->tasks; task++)
        for (size_t fit = shared->firsts[task], end; fit < shared->firsts[task + 1]; fit = end) {
            end = end_of_run(&job->spans, fit, shared->firsts[task + 1]);
            longest_run = lr_max(longest_run, end - fit);
        }
    for (size_t fit = 0; fit < job->spans.count; fit++)
        longest_fit = lr_max(longest_fit, lr_span_rows(&job->spans, fit));
    const size_t cached = lr_min(SUFFIX_CELLS / job->plan.record_cells, longest_run);
    job->chunk = lr_max(cached, (size_t)ceil(sqrt((double)longest_run)));
    job->checkpoints = lr_divide_up(longest_run, job->chunk);
    job->most_reread = lr_min(lr_min(longest_fit, MOST_REREAD), 16 * job->block_rows);
}

static linreg_status worker_init(lr_arena *arena, const lr_job *job, lr_worker *worker) {
    const size_t record_size = job->plan.record_cells * sizeof(double);
    worker->job = job;
    worker->prefix = lr_take(arena, 1, record_size);
    worker->suffix_room = lr_take(arena, job->chunk, record_size);
    worker->checkpoint_room = lr_take(arena, job->checkpoints, record_size);
    worker->suffixes = lr_take(arena, job->chunk, sizeof(double *));
    worker->checkpoints = lr_take(arena, job->checkpoints, sizeof(double *));
    LR_TRY(lr_span_reader_init(arena, job->data, &job->spans,
                               lr_max(job->block_rows, job->most_reread), &worker->reader));
    LR_TRY(lr_sums_init(arena, worker));
    LR_TRY(lr_tile_init(arena, worker));
    return lr_reread_init(arena, worker);
}

static size_t count_workers(const lr_job *job, size_t tasks, size_t threads) {
    const size_t records = job->chunk + job->checkpoints + (size_t)2 * LR_TILE;
    const size_t rows = job->most_reread + 2 * job->block_rows * LR_CACHED_BLOCKS;
    const size_t cells = records * job->plan.record_cells + rows * job->plan.row_cells;
    const size_t worth = lr_min(tasks / 2, MOST_SCRATCH_CELLS / cells);
    return lr_max(lr_min(lr_min(threads, LR_MOST_WORKERS), worth), 1);
}

linreg_status lr_fit_tiles(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                           linreg_batch *batch, size_t *given_up) {
    lr_job job = {.data = &training->data, .spans = *spans, .batch = batch};
    schedule shared = {0, lr_take(arena, spans->count / LR_TILE + 2, sizeof(size_t)), NULL};
    LR_TRY(lr_plan_sums(arena, training, &job));
    cut_tasks(&job, &shared);
    size_buffers(&shared, &job);
    const size_t workers = count_workers(&job, shared.tasks, training->controls.run.threads);
    shared.workers = lr_take_zeros(arena, workers, sizeof(lr_worker));
    LR_TRY(arena->status);
    for (size_t k = 0; k < workers; k++)
        LR_TRY(worker_init(arena, &job, &shared.workers[k]));
    const lr_loop loop = {shared.tasks, workers, work, NULL, &shared, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, &training->controls.run));
    *given_up = 0;
    for (size_t k = 0; k < workers; k++)
        *given_up += shared.workers[k].given_up;
    return LINREG_OK;
}
