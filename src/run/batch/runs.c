/* The normal equations of every span, with no subtraction.

   Taking a row out of a sum leaves its rounding behind for good, so windows only ever add. A *run*
   is as many successive fits as all have some row, the pivot. Each of them is a suffix of the rows
   before the pivot and a prefix of the rows from it. Suffixes are added up backwards and prefixes
   forwards, so a row is added twice however long the windows are. It is the two-stack queue of
   Tangwongsan, Hirzel and Schneider (DEBS 2017). A group is a run of one fit.

   The sums are about the pivot row. So they are small where the data is far from 0, exactly 0 for a
   constant column, and depend on no row outside their fit. Decays are measured from the pivot's
   time.

   Fits that the tiles give up get a second try. Normal equations square the condition number, but a
   change of basis loses it only once. So the rows that a run's fits share are solved first, and
   each column is replaced by its residual on the terms before it, as in CholeskyQR2. That basis
   need not be accurate, since the kernels undo just what was done. */
#include "run/batch/tile.h"
#include "terms/covariance_kinds.h"

#include <float.h>

enum {
    MOST_REREAD = 4096,        /* past that many rows, the ordinary fit costs no more */
    MOST_LONE_CELLS = 1 << 21, /* nor past these rows x cells, for a fit that shares no rows */
    MOST_MOMENTS = 1 << 15,    /* those of 25 features, which make a record of half a megabyte */
    SUFFIX_CELLS = 1 << 14,    /* as many as stay in the cache */
    LONG_STEP = 8,             /* rows that are faster to add together than to scan */
    CACHED_BLOCKS = 4,
    KNOWN_DECAYS = 2048,
    GROUP_ROWS = LR_TILE * LR_MOST_ADDED, /* of a tile of short groups */
    GROUP_COLUMNS = 16,                   /* with more, their factors leave the cache */
    TASK_CYCLES = 1 << 20,
    MOST_SCRATCH_BYTES = 1 << 28 /* for all workers together */
};

typedef struct {
    lr_tile_job tiles;
    bool takes_groups;     /* the rows suit add_groups() */
    size_t block_rows;     /* a power of two */
    size_t chunk;          /* how many fits' suffixes are held at once */
    size_t chunks;         /* and how many such a run can have */
    size_t tasks, *firsts; /* each task's first fit; and then the count */
    struct adder *workers;
} schedule;

typedef struct {
    double age, decay;
} known_decay;

/* What one thread has of its own. */
typedef struct adder {
    lr_tile_solver solver;
    const schedule *job;
    const lr_tile_plan *plan;
    const lr_tile_kernel_set *kernels;
    const lr_spans *spans;
    lr_arena *arena; /* for progress. Once that is cancelled, loops end and sums mean nothing. */
    void *scratch;
    double *prefix, *suffixes, *checkpoints; /* records */

    /* A window's rows are added once as they enter, and once more before they leave. */
    lr_tile_block cache[CACHED_BLOCKS];
    size_t cached[CACHED_BLOCKS]; /* each one's first place */
    size_t from, until;           /* the places that may be read */

    /* The run's origin and basis, in rings of as many as a tile can need. */
    lr_dd *origin, *basis, *origins, *bases;
    size_t runs, pivot;

    /* With a half-life: */
    known_decay *known;
    double decays[LR_MOST_ADDED];
} adder;

static double *record_at(const adder *worker, double *records, size_t k) {
    return records + 2 * k * worker->plan->cells;
}

static size_t record_size(const adder *worker) {
    return worker->plan->cells * sizeof(lr_dd);
}

/* Counts the work on so many rows, and says whether it is still wanted. */
static bool goes_on(const adder *worker, size_t rows) {
    return lr_progress(worker->arena, (double)(8 * rows * worker->plan->cells)) == LINREG_OK;
}

/* Reading rows. Blocks start at fixed places, so that a sum's bits don't depend on what is cached.
 */

static void limit_reading(adder *worker, size_t from, size_t until) {
    worker->from = from;
    worker->until = until;
    for (size_t k = 0; k < CACHED_BLOCKS; k++)
        worker->cached[k] = SIZE_MAX;
}

/* How many rows after a place, or before it, can be added in one step. */
static size_t step_room(const adder *worker, size_t place, bool backwards) {
    const size_t size = worker->job->block_rows;
    const size_t row = (place - backwards - worker->from) & (size - 1);
    return lr_min(backwards ? row + 1 : size - row, LR_MOST_ADDED);
}

/* Where times are evenly spaced, a place's decay is that of its like in the run before. */
static const double *find_decays(adder *worker, size_t place, size_t count) {
    const double *times = worker->spans->times, now = times[worker->pivot];
    for (size_t i = 0; i < count; i++) {
        known_decay *known = &worker->known[(place + i - worker->pivot) % KNOWN_DECAYS];
        if (known->age != now - times[place + i] || known->decay == 0)
            *known =
                (known_decay){now - times[place + i], lr_decay_at(worker->spans, place + i, now)};
        worker->decays[i] = known->decay;
    }
    return worker->decays;
}

/* The rows of one step. */
static inline const lr_tile_rows *rows_at(adder *worker, size_t place, size_t count) {
    const size_t size = worker->job->block_rows, row = (place - worker->from) & (size - 1);
    const size_t k = ((place - worker->from) >> __builtin_ctzll(size)) % CACHED_BLOCKS;
    lr_tile_rows *rows = &worker->cache[k].rows;
    if (worker->cached[k] != place - row) {
        worker->cached[k] = place - row;
        lr_read_span(&worker->solver, place - row, lr_min(size, worker->until - (place - row)),
                     worker->basis, &worker->cache[k]);
    }
    rows->first = row;
    rows->count = count;
    rows->decays = worker->known ? find_decays(worker, place, count) : NULL;
    rows->origin = worker->origin;
    rows->scratch = worker->scratch;
    return rows;
}

/* Adding them up. */

static void add_places(adder *worker, size_t first, size_t end, double *sums) {
    for (size_t count; first < end && goes_on(worker, lr_min(end - first, LR_MOST_ADDED));
         first += count) {
        count = lr_min(end - first, step_room(worker, first, false));
        worker->kernels->add_rows(worker->plan, rows_at(worker, first, count), sums);
    }
}

/* Takes sums that reach to `place` on to each of some bounds, and copies them to its record. Going
   backwards it starts with the last. */
static inline void record_sums(adder *worker, double *sums, size_t place, const size_t *bounds,
                               ptrdiff_t count, bool backwards, double *records) {
    const ptrdiff_t step = backwards ? -1 : 1, end = backwards ? -1 : count;
    for (ptrdiff_t k = backwards ? count - 1 : 0; k != end; place = bounds[k - step]) {
        const size_t room = step_room(worker, place, backwards);
        const ptrdiff_t first = k;
        double *targets[LR_MOST_ADDED];
        size_t rows = 0;
        for (; k != end && bounds[first] != place; k += step) {
            const size_t distance = backwards ? place - bounds[k] : bounds[k] - place;
            if (distance > room || distance - rows >= LONG_STEP)
                break;
            while (rows < distance)
                targets[rows++] = record_at(worker, records, (size_t)k);
        }
        if (rows == 0) {
            add_places(worker, lr_min(place, bounds[k]), lr_max(place, bounds[k]), sums);
            memcpy(record_at(worker, records, (size_t)k), sums, record_size(worker));
            k += step;
            continue;
        }
        worker->kernels->scan_rows(worker->plan,
                                   rows_at(worker, backwards ? place - rows : place, rows),
                                   backwards, sums, targets);
        for (ptrdiff_t same = first + step; same != k; same += step)
            if (bounds[same] == bounds[same - step])
                memcpy(record_at(worker, records, (size_t)same),
                       record_at(worker, records, (size_t)(same - step)), record_size(worker));
    }
}

/* Runs. */

static void next_origin(adder *worker) {
    worker->origin = worker->origins +
                     ++worker->runs % LR_TILE * (worker->plan->features + worker->plan->targets);
}

/* The origin is the pivot row, or without an intercept 0. */
static void read_origin(adder *worker) {
    const lr_tile_rows *rows = rows_at(worker, worker->pivot, 1);
    for (size_t j = 0; worker->plan->intercept && j < rows->high.cols; j++)
        worker->origin[j] = (lr_dd){lr_col(rows->high, j)[rows->first],
                                    j < rows->low.cols ? lr_col(rows->low, j)[rows->first] : 0};
}

/* Solves the places from the pivot up to `end`, for a basis in which they are orthogonal.

   A column counts as dependent if it is within a few roundings of a combination of others: 2^-45 or
   so of their size, which is here widened to 2^-40. A product that is held in double-double has no
   such rounding, and needs only to be clear of 2^-52. */
static void choose_basis(adder *worker, size_t pivot, size_t end) {
    const lr_tile_plan *plan = worker->plan;
    lr_dd *basis = worker->bases + worker->runs % LR_TILE * plan->products;
    lr_tile trial = {1, worker->suffixes, .origins = {worker->origin},
                     .room = worker->solver.tile.room};
    worker->basis = NULL;
    limit_reading(worker, pivot, end);
    read_origin(worker);
    add_places(worker, pivot, end, memset(trial.records, 0, record_size(worker)));
    worker->kernels->centre(plan, &trial);
    worker->kernels->eliminate(plan, &trial);
    worker->kernels->find_basis(&trial, 0, basis);
    const lr_mat low = rows_at(worker, pivot, 1)->low;
    for (size_t j = 1; j <= plan->features; j++) {
        const bool exact = j <= low.cols &&
                           lr_kernels()->dot(lr_col(low, j - 1), lr_col(low, j - 1), low.rows) > 0;
        basis[lr_first_cell(plan->features, j) + j] = lr_dd_of(exact ? 0x1p-104 : 0x1p-80);
    }
    worker->basis = basis;
}

static void begin_run(adder *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    worker->pivot = starts[end - 1];
    next_origin(worker);
    if (worker->bases) {
        choose_basis(worker, worker->pivot, ends[first]);
        limit_reading(worker, starts[first], ends[end - 1]);
    }
    read_origin(worker);
}

static void solve_tile(adder *worker) {
    if (worker->solver.tile.count > 0 &&
        goes_on(worker, LR_TILE * (1 + worker->plan->features) + worker->job->tiles.most_reread))
        lr_solve_tile(&worker->solver);
    worker->solver.tile.count = 0;
}

/* Gives a fit of the run the tile's next lane. */
static inline void take_lane(adder *worker, size_t fit) {
    lr_tile *tile = &worker->solver.tile;
    const size_t lane = tile->count++;
    worker->solver.fits[lane] = fit;
    tile->rows[lane] = (double)(ptrdiff_t)lr_span_rows(worker->spans, fit);
    tile->penalty[lane] = worker->plan->ridge;
    tile->origins[lane] = worker->origin;
    tile->bases[lane] = worker->basis;
    if (!worker->plan->decayed)
        return;
    worker->solver.now[lane] = worker->spans->times[worker->pivot];
    if (worker->plan->ridge > 0 && !worker->plan->ridge_by_weight)
        tile->penalty[lane] *= lr_penalty_growth(worker->spans, fit, worker->solver.now[lane]);
}

/* Makes a tile of short fits that share no rows, if enough come next. Returns the fit after them.
 */
static size_t fit_groups(adder *worker, size_t first, size_t limit) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    size_t end = first, firsts[LR_TILE] = {0};
    for (; end < lr_min(first + LR_TILE, limit); end++) {
        if (ends[end] == starts[end] || ends[end] - starts[end] > LR_MOST_ADDED ||
            ends[end] - starts[first] > GROUP_ROWS ||
            (end + 1 < limit && starts[end + 1] < ends[end]))
            break;
        firsts[end - first] = starts[end] - starts[first];
    }
    if (end - first < LR_TILE / 2)
        return first;
    solve_tile(worker);
    for (size_t fit = first; fit < end; fit++) {
        next_origin(worker);
        take_lane(worker, fit);
    }
    lr_tile_block *block = &worker->solver.whole;
    lr_read_span(&worker->solver, starts[first], ends[end - 1] - starts[first], NULL, block);
    block->rows.scratch = worker->scratch;
    worker->kernels->add_groups(worker->plan, &block->rows, firsts, &worker->solver.tile);
    solve_tile(worker);
    return end;
}

/* A long run is taken a chunk of fits at a time, each from a checkpoint: the suffix that starts
   where the chunk's last does. */
static void fit_run(adder *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    const size_t size = worker->job->chunk, chunks = lr_divide_up(end - first, size);
    lr_tile *tile = &worker->solver.tile;
    begin_run(worker, first, end);
    memset(worker->prefix, 0, record_size(worker));
    for (size_t k = chunks, place = starts[end - 1]; k-- > 0;) {
        const size_t start = starts[lr_min(first + (k + 1) * size, end) - 1];
        double *checkpoint = record_at(worker, worker->checkpoints, k);
        memcpy(checkpoint, k + 1 < chunks ? record_at(worker, checkpoint, 1) : worker->prefix,
               record_size(worker));
        add_places(worker, start, place, checkpoint);
        place = start;
    }
    for (size_t k = 0, fit = first, place = starts[end - 1]; k < chunks && goes_on(worker, 0);
         k++) {
        const size_t fits = lr_min(size, end - fit), last = fit + fits - 1;
        const size_t step = starts[fit] < starts[last]; /* growing windows share a suffix */
        record_sums(worker, record_at(worker, worker->checkpoints, k), starts[last], starts + fit,
                    step ? (ptrdiff_t)fits : 1, true, worker->suffixes);
        for (size_t done = 0, count; done < fits; done += count, fit += count) {
            double *records = record_at(worker, tile->records, tile->count);
            count = lr_min(fits - done, LR_TILE - tile->count);
            record_sums(worker, worker->prefix, place, ends + fit, (ptrdiff_t)count, false,
                        records);
            worker->kernels->add_records(worker->plan,
                                         record_at(worker, worker->suffixes, done * step), step,
                                         count, records);
            for (size_t i = 0; i < count; i++)
                take_lane(worker, fit + i);
            if (tile->count == LR_TILE)
                solve_tile(worker);
            place = ends[fit + count - 1];
        }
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

/* Whether the second try has work to do on some of the fits from `first` up to `end`. */
static bool needs_basis(const lr_batch_job *fits, size_t first, size_t end) {
    const size_t least = lr_max(fits->min_rows, fits->batch->terms + 1);
    for (size_t fit = first; fit < end; fit++)
        if (lr_is_unmade(fits, fit) && lr_span_rows(&fits->spans, fit) >= least)
            return true;
    return false;
}

static void fit_task(void *context, size_t task, size_t index, lr_arena *arena) {
    const schedule *job = context;
    adder *worker = &job->workers[index];
    const size_t limit = job->firsts[task + 1];
    worker->arena = arena;
    for (size_t fit = job->firsts[task], end; fit < limit && arena->status == LINREG_OK;
         fit = end) {
        end = job->takes_groups ? fit_groups(worker, fit, limit) : fit;
        if (end > fit)
            continue;
        end = end_of_run(&job->tiles, fit, limit);
        if (job->tiles.in_basis && !needs_basis(job->tiles.fits, fit, end))
            continue;
        const size_t rows = lr_span_rows(worker->spans, fit);
        if (rows == 0 || (end == fit + 1 && rows > MOST_LONE_CELLS / worker->plan->products))
            lr_leave_unmade(job->tiles.fits, fit);
        else
            fit_run(worker, fit, end);
    }
    solve_tile(worker);
}

/* Planning. */

/* Fourth moments cost a fit about 6 cycles each, and a row a quarter of that. Reading a fit's rows
   again costs about a cycle for each row and product. */
static bool suits_moments(const lr_tile_job *job) {
    const lr_spans *spans = &job->fits->spans;
    const linreg_covariance kind = job->fits->batch->problem.covariance;
    const size_t terms = 1 + job->plan.features;
    const double moments = (double)lr_count_moments(terms + 1) * (double)job->plan.targets;
    if ((kind != LINREG_COVARIANCE_HC0 && kind != LINREG_COVARIANCE_HC1) || moments > MOST_MOMENTS)
        return false;
    const double fits = (double)spans->count + (double)spans->ends[spans->count - 1] / 4;
    return lr_count_reads(spans) * (double)lr_first_cell(terms - 1, terms + job->plan.targets) >
           6 * moments * fits;
}

/* Smaller values and weights have products that could underflow. */
static linreg_status plan_tiles(lr_arena *arena, lr_tile_job *job) {
    const lr_problem *problem = &job->fits->training.problem;
    lr_dataset *data = &job->data;
    const bool by_weight = problem->penalty.kind == LR_PENALTY_ELASTIC_NET;
    const double ridge = problem->penalty.alpha * (by_weight ? 1 : data->weight_scale);
    job->plan =
        (lr_tile_plan){.features = problem->design.features,
                       .targets = problem->targets,
                       .weighted = lr_has_given_weights(data) || job->fits->spans.times,
                       .decayed = job->fits->spans.times != NULL,
                       .least_value = 0x1p-150,
                       .least_weight = 0x1p-100,
                       .hc1 = problem->covariance == LINREG_COVARIANCE_HC1,
                       .intercept = problem->design.intercept,
                       .powers = problem->design.powers,
                       .ridge = lr_is_penalised(&problem->penalty) ? fmax(ridge, DBL_MIN) : 0,
                       .ridge_by_weight = by_weight,
                       .standardize = problem->penalty.standardize,
                       .rank_tolerance = problem->rank_tolerance,
                       .weight_scale = data->weight_scale,
                       .at = job->fits->batch->at};
    job->kernels = lr_tile_kernels();
    data->has_absent_rows = false;
    data->skipped = 0;
    job->frame = lr_take_frame(arena, lr_dataset_width(data));
    job->frame.weight_scale = data->weight_scale;

    const bool by_moments = suits_moments(job);
    job->most_reread = lr_is_sandwich(problem->covariance) && !by_moments ? MOST_REREAD : 0;
    return lr_plan_cells(arena, by_moments, &job->plan);
}

/* Cuts the fits into tasks by their spans alone. A task has to add up its first window afresh, so
   it is made several times as costly as that, or it ends with its first run, which wastes nothing.
   The suffixes and the checkpoints of a run take no more than twice the root of a task's fits. */
static void cut_tasks(schedule *job) {
    const lr_spans *spans = &job->tiles.fits->spans;
    const double terms = (double)job->tiles.plan.features + 1;
    const double row_cycles = 2 * (double)job->tiles.plan.cells;
    double cycles = 0, wanted = 0;
    size_t most_fits = 1;
    for (size_t fit = 0, added = 0, first_end = 0; fit < spans->count; fit += LR_TILE) {
        const size_t last = lr_min(fit + LR_TILE, spans->count) - 1;
        const bool run_ends = spans->starts[last] >= first_end;
        if (cycles >= (run_ends && wanted > TASK_CYCLES ? TASK_CYCLES : wanted)) {
            job->firsts[job->tasks++] = fit;
            first_end = spans->ends[fit];
            wanted = fmax(TASK_CYCLES, 8 * row_cycles * (double)lr_span_rows(spans, fit));
            cycles = 0;
        } else if (run_ends) {
            first_end = SIZE_MAX;
        }
        const size_t reread = lr_min(lr_span_rows(spans, last), job->tiles.most_reread);
        cycles +=
            row_cycles * ((double)(spans->ends[last] - added) + LR_TILE * (terms + (double)reread));
        added = spans->ends[last];
        most_fits = lr_max(most_fits, last + 1 - job->firsts[job->tasks - 1]);
    }
    job->firsts[job->tasks] = spans->count;
    const size_t cached = lr_min(SUFFIX_CELLS / job->tiles.plan.cells, most_fits);
    job->chunk = lr_round_up(lr_max(cached, (size_t)ceil(sqrt((double)most_fits))), LR_TILE);
    job->chunks = lr_divide_up(most_fits, job->chunk);
}

static linreg_status worker_init(lr_arena *arena, const schedule *job, adder *worker) {
    const lr_spans *spans = &job->tiles.fits->spans;
    const lr_tile_plan *plan = &job->tiles.plan;
    *worker = (adder){.job = job, plan, job->tiles.kernels, spans};
    limit_reading(worker, 0, spans->ends[spans->count - 1]);
    worker->scratch = lr_take(arena, lr_scratch_size(plan, job->takes_groups), 1);
    worker->prefix = lr_take(arena, 1, record_size(worker));
    worker->suffixes = lr_take(arena, job->chunk, record_size(worker));
    worker->checkpoints = lr_take(arena, job->chunks, record_size(worker));
    worker->origins =
        lr_take_zeros(arena, LR_TILE, (plan->features + plan->targets) * sizeof(lr_dd));
    if (job->tiles.in_basis)
        worker->bases = lr_take(arena, LR_TILE, plan->products * sizeof(lr_dd));
    if (plan->decayed)
        worker->known = lr_take_zeros(arena, KNOWN_DECAYS, sizeof *worker->known);
    for (size_t k = 0; k < CACHED_BLOCKS; k++)
        LR_TRY(lr_tile_block_init(arena, &job->tiles.data, job->block_rows, &worker->cache[k]));
    const size_t rows = job->takes_groups ? GROUP_ROWS + LR_MOST_ADDED : job->block_rows;
    return lr_tile_solver_init(arena, &job->tiles, lr_max(rows, job->tiles.most_reread),
                               &worker->solver);
}

static size_t count_workers(const schedule *job, const lr_run *run) {
    const size_t records = job->chunk + job->chunks + (size_t)2 * LR_TILE;
    const size_t rows = job->tiles.most_reread + job->block_rows * CACHED_BLOCKS;
    const size_t cells =
        records * job->tiles.plan.cells + rows * lr_dataset_width(&job->tiles.data);
    return lr_count_workers(run,
                            lr_min(job->tasks / 2, MOST_SCRATCH_BYTES / sizeof(lr_dd) / cells));
}

static linreg_status try_tiles(lr_arena *arena, lr_batch_job *fits, bool in_basis) {
    const lr_run *run = &fits->training.controls.run;
    const lr_mark mark = lr_arena_mark(arena);
    schedule job = {.tiles = {fits, fits->training.data, .in_basis = in_basis}, .block_rows = 256};
    job.firsts = lr_take(arena, fits->spans.count / LR_TILE + 2, sizeof(size_t));
    LR_TRY(plan_tiles(arena, &job.tiles));
    while (job.block_rows > LR_PAD && job.block_rows >= 2 * lr_block_rows(&job.tiles.data))
        job.block_rows /= 2;
    const lr_tile_plan *plan = &job.tiles.plan;
    job.takes_groups = !in_basis && !plan->powers && !plan->weighted && !plan->moments &&
                       plan->factors <= GROUP_COLUMNS;
    cut_tasks(&job);
    const size_t workers = count_workers(&job, run);
    job.workers = lr_take(arena, workers, sizeof *job.workers);
    LR_TRY(arena->status);
    for (size_t k = 0; k < workers; k++)
        LR_TRY(worker_init(arena, &job, &job.workers[k]));
    LR_TRY(lr_share_tasks(run, job.tasks, workers, fit_task, &job));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* In another basis a penalty is not diagonal, and a tolerance has another meaning. */
linreg_status lr_fit_tiles(lr_arena *arena, lr_batch_job *job) {
    const lr_problem *problem = &job->training.problem;
    LR_TRY(try_tiles(arena, job, false));
    const bool again = job->unfinished && !lr_is_penalised(&problem->penalty) &&
                       problem->rank_tolerance == 0 && needs_basis(job, 0, job->spans.count);
    return again ? try_tiles(arena, job, true) : LINREG_OK;
}
