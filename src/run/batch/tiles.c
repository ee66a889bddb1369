/* Fitting by tiles: the normal equations of every span, with no subtraction, for the kernels to
   solve.

   Taking a row out of a sum leaves its rounding behind for good, so windows only ever add. A *run*
   is a stretch of successive fits that all hold one row, the pivot. Each of them is a suffix of the
   rows before the pivot and a prefix of the rows from it. Suffixes are added up backwards and
   prefixes forwards, so a row is added twice however long the windows are. It is the two-stack
   queue of Tangwongsan, Hirzel and Schneider (DEBS 2017). A group is a run of one fit.

   The sums are about the pivot row. So they are small where the data is far from 0, exactly 0 for a
   constant column, and depend on no row outside their fit. Decays are measured from the pivot's
   time.

   Fits that the tiles give up get a second try. Normal equations square the condition number, but a
   change of basis loses it only once. So the rows that a run's fits share are solved first, and
   each column is replaced by its residual on the terms before it, as in CholeskyQR2. That basis
   need not be accurate, since the kernels undo just what was done. */
#include "run/batch/cells.h"
#include "run/batch/routes.h"
#include "step/baseline.h"
#include "terms/covariance_kinds.h"
#include "terms/parts.h"

#include <float.h>

enum {
    MOST_REREAD = 4096,        /* past that many rows, the ordinary fit costs no more */
    MOST_LONE_CELLS = 1 << 21, /* nor past these rows x cells, for a fit that shares no rows */
    MOST_MOMENTS = 1 << 15,    /* those of 25 features, which make a record of half a megabyte */
    SUFFIX_CELLS = 1 << 14,    /* as many as stay in the cache */
    LONG_STEP = 8,             /* rows that are faster to add together than to scan */
    CACHED_BLOCKS = 4,
    GROUP_ROWS = LR_TILE * LR_MOST_ADDED, /* of a tile of short groups */
    GROUP_COLUMNS = 16,                   /* with more, their factors leave the cache */
    TASK_CYCLES = 1 << 20,
    MOST_SCRATCH_BYTES = 1 << 28 /* for all workers together */
};

/* What the threads share in one try. */
typedef struct {
    lr_batch_job *fits;
    lr_dataset data; /* which no longer looks for absent rows, since the spans have none */
    bool in_basis;   /* this is the second try */
    lr_frame frame;  /* which only scales the weights */
    lr_tile_plan plan;
    bool takes_groups;     /* the rows suit add_groups() */
    size_t most_reread;    /* for a sandwich; 0 if none needs its rows */
    size_t block_rows;     /* a power of two */
    size_t chunk;          /* how many fits' suffixes are held at once */
    size_t chunks;         /* and how many such a run can have */
    size_t tasks, *firsts; /* each task's first fit; and then the count */
    struct tiler *workers;
} schedule;

/* What one thread has of its own. */
typedef struct tiler {
    _Alignas(LR_CACHE_LINE) lr_tile tile;
    size_t fits[LR_TILE], pivots[LR_TILE]; /* of each lane */
    const schedule *job;
    const lr_tile_plan *plan;
    const lr_tile_kernel_set *kernels;
    const lr_spans *spans;
    lr_arena *arena; /* for progress. Once that is cancelled, loops end and sums mean nothing. */
    double *prefix, *suffixes, *checkpoints; /* records */
    double *waiting; /* the suffixes of the lanes that are left from earlier chunks */

    /* A window's rows are added once as they enter, and once more before they leave. */
    lr_tile_block cache[CACHED_BLOCKS];
    size_t cached[CACHED_BLOCKS]; /* each one's first place */
    size_t from, until;           /* the places that may be read */
    lr_tile_block whole;          /* for all the rows of a fit, or of a tile of groups */
    size_t *selected;             /* room for selecting rows */

    /* The run's origin and basis, in rings of as many as a tile can need. */
    lr_dd *origin, *basis, *origins, *bases;
    size_t runs, pivot;

    unsigned char *states; /* for stand-ins */
    lr_dd *own_basis;      /* for a sandwich */
    double *influences;
} tiler;

static double *record_at(const tiler *worker, double *records, size_t k) {
    return records + 2 * k * worker->plan->cells;
}

static size_t record_size(const tiler *worker) {
    return worker->plan->cells * sizeof(lr_dd);
}

/* Counts the work on so many rows, and says whether it is still wanted. */
static bool goes_on(const tiler *worker, size_t rows) {
    return lr_progress(worker->arena, (double)(8 * rows * worker->plan->cells)) == LINREG_OK;
}

/* Reading rows. Blocks start at fixed places, so that a sum's bits don't depend on what is cached.
 */

/* Reads `count` places from `first`, in a basis unless that is NULL. The kernels will fetch as many
   of the next ones. A value that is no level makes a target NaN in its whole block, and the
   ordinary fit then tells which fits have it. */
static void read_places(const tiler *worker, size_t first, size_t count, const lr_dd *basis,
                        lr_tile_block *to) {
    const schedule *job = worker->job;
    const size_t *order = worker->spans->order;
    const lr_dataset data =
        order ? lr_dataset_rows(&job->data, order + first, count, worker->selected) : job->data;
    if (!lr_tile_block_read(to, &data, &job->frame, order ? 0 : first, count))
        lr_kernels()->fill(NAN, lr_col(to->rows.high, job->plan.features), count);
    if (!order)
        lr_block_ahead(&data, first + count, lr_min(count, data.rows - first - count), to->ahead);
    if (basis)
        worker->kernels->change_basis(&job->plan, basis, &to->rows, to->low);
}

static void limit_reading(tiler *worker, size_t from, size_t until) {
    worker->from = from;
    worker->until = until;
    for (size_t k = 0; k < CACHED_BLOCKS; k++)
        worker->cached[k] = SIZE_MAX;
}

/* How many rows after a place, or before it, can be added in one step. */
static size_t step_room(const tiler *worker, size_t place, bool backwards) {
    const size_t size = worker->job->block_rows;
    const size_t row = (place - backwards - worker->from) & (size - 1);
    return lr_min(backwards ? row + 1 : size - row, LR_MOST_ADDED);
}

/* The rows of one step. */
static inline const lr_tile_rows *rows_at(tiler *worker, size_t place, size_t count) {
    const size_t size = worker->job->block_rows, row = (place - worker->from) & (size - 1);
    const size_t k = ((place - worker->from) >> __builtin_ctzll(size)) % CACHED_BLOCKS;
    lr_tile_rows *rows = &worker->cache[k].rows;
    if (worker->cached[k] != place - row) {
        worker->cached[k] = place - row;
        read_places(worker, place - row, lr_min(size, worker->until - (place - row)), worker->basis,
                    &worker->cache[k]);
    }
    rows->first = row;
    rows->count = count;
    if (worker->plan->decayed) {
        rows->times = worker->spans->times + place;
        rows->now = worker->spans->times[worker->pivot];
    }
    rows->origin = worker->origin;
    return rows;
}

/* Adding them up. */

static void add_places(tiler *worker, size_t first, size_t end, double *sums) {
    for (size_t count; first < end && goes_on(worker, lr_min(end - first, LR_MOST_ADDED));
         first += count) {
        count = lr_min(end - first, step_room(worker, first, false));
        worker->kernels->add_rows(worker->plan, rows_at(worker, first, count), sums);
    }
}

/* Takes sums that reach to `place` on to each of some bounds, and copies them to its record. Going
   backwards it starts with the last. */
static inline void record_sums(tiler *worker, double *sums, size_t place, const size_t *bounds,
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

/* A sandwich from a fit's rows. Row t moves an estimate by its *influence*, that term's entry of
   (X^T W X)^-1 x_t w_t r_t. White's variance is the sum of the influences' squares. Newey and
   West's (Econometrica 55, 1987) weights their products at lag j by 1 - j / (L + 1), which comes to
   the sum of the squares of every moving sum of L + 1 influences, over L + 1.

   In the fit's own basis the terms are orthogonal, so that nothing cancels in an influence, and
   each target has become its residual. */

/* Influences are found in double. A variance that is a small share of the classical one has lost
   the root of that share: 15 bits at this limit. */
static const double least_share = 0x1p-30;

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
static double sandwich_variance(const tiler *worker, size_t term, const double *r) {
    const lr_problem *problem = &worker->job->fits->batch->problem;
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = worker->plan->features, rows = worker->whole.rows.count;
    double *influences = worker->influences;
    kernels->fill(term == 0 ? worker->own_basis->hi : 0, influences, rows);
    for (size_t k = lr_max(term, 1); k <= features; k++) {
        const lr_dd *c = worker->own_basis + lr_first_cell(features, k);
        kernels->axpy((term < k ? -c[term].hi : 1) * c[k].hi,
                      lr_col(worker->whole.rows.high, k - 1), influences, rows);
    }
    for (size_t t = 0; t < rows; t++)
        influences[t] *= r[t];
    const bool usual = lr_has_lags(problem->covariance) && !problem->has_lags;
    return bartlett_squares(influences, rows, usual ? lr_usual_lags(rows) : problem->lags);
}

/* Replaces a fit's classical errors by those of its sandwich, where they are neither 0 nor NaN.
   Returns false if it can't vouch for them. */
static bool find_sandwich(tiler *worker, size_t lane) {
    const lr_tile_plan *plan = worker->plan;
    const lr_spans *spans = worker->spans;
    const size_t fit = worker->fits[lane], first = spans->starts[fit],
                 rows = lr_span_rows(spans, fit);
    double *figures = worker->tile.figures[lane];
    const double df = (double)rows - figures[*plan->numbers * plan->at.count + LR_FIGURE_RANK];
    if (df == 0)
        return true; /* there are no residuals, and so no errors */
    if (rows > worker->job->most_reread || rows <= worker->job->fits->batch->problem.lags)
        return false;
    worker->kernels->find_basis(&worker->tile, lane, worker->own_basis);
    read_places(worker, first, rows, worker->own_basis, &worker->whole);
    const double *weights = worker->whole.rows.weights;
    const double now = plan->decayed ? spans->times[worker->pivots[lane]] : 0;
    for (size_t k = 0; k < plan->targets; k++) {
        double *r = lr_col(worker->whole.rows.high, plan->features + k);
        double *errors = figures + plan->numbers[k] * plan->at.count + plan->at.errors;
        for (size_t t = 0; plan->weighted && t < rows; t++)
            r[t] *= (weights ? weights[t] : 1) *
                    (plan->decayed ? lr_decay_at(spans, first + t, now) : 1);
        for (size_t term = 0; term <= plan->features; term++) {
            const double variance =
                errors[term] > 0 ? sandwich_variance(worker, term, r) : errors[term];
            if (variance < least_share * errors[term] * errors[term])
                return false;
            errors[term] = sqrt(plan->hc1 ? variance * (double)rows / df : variance);
        }
    }
    return true;
}

/* Solving a tile. */

/* The rule of step/baseline.c. A category's baseline is empty if the other levels' shares of the
   weight add up to 1, and then the first of them that has rows stands in for it. */
static void set_aside_stand_ins(tiler *worker, size_t lane) {
    const lr_design *design = &worker->job->data.design;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_LEVELS)
            continue;
        const size_t first = part.first + (variable.first == 0);
        size_t stand_in = 0;
        lr_dd rest = lr_dd_of(1);
        for (size_t j = part.first + part.count; j-- > first;) {
            const lr_dd share = worker->kernels->mean(&worker->tile, lane, j);
            rest = lr_dd_subtract(rest, share);
            stand_in = share.hi > 0 ? j - first : stand_in;
        }
        if (!(fabs(rest.hi) < 0x1p-90))
            continue;
        memset(worker->states, LINREG_STATE_UNKNOWN, design->features);
        lr_mark_stand_in(design, variable.column, stand_in, worker->states);
        for (size_t j = 0; j < design->features; j++)
            if (worker->states[j] == LINREG_STATE_CONSTANT)
                worker->kernels->set_aside(&worker->tile, lane, j);
    }
}

/* Makes those of the tile's fits that can be vouched for, and empties it. */
static void solve_tile(tiler *worker) {
    const schedule *job = worker->job;
    const lr_tile_plan *plan = worker->plan;
    lr_tile *tile = &worker->tile;
    if (tile->count > 0 && goes_on(worker, LR_TILE * (1 + plan->features) + job->most_reread)) {
        worker->kernels->centre(plan, tile);
        for (size_t lane = 0; plan->at.means && !job->in_basis && lane < tile->count; lane++)
            set_aside_stand_ins(worker, lane);
        worker->kernels->solve(plan, tile, true);
        for (size_t lane = 0; lane < tile->count; lane++) {
            if (!tile->figures[lane] || (job->most_reread > 0 && !find_sandwich(worker, lane)))
                continue;
            job->fits->unmade[worker->fits[lane]] = false;
            for (size_t k = 0; plan->decayed && k < plan->targets; k++)
                lr_batch_count_decayed(
                    job->fits->batch, (lr_decay_sums){tile->decays[0][lane], tile->decays[1][lane]},
                    tile->figures[lane] + plan->numbers[k] * plan->at.count);
        }
    }
    tile->count = 0;
}

/* Gives a fit of the run the tile's next lane. */
static inline void take_lane(tiler *worker, size_t fit, const double *suffix) {
    lr_batch_job *fits = worker->job->fits;
    lr_tile *tile = &worker->tile;
    const size_t lane = tile->count++;
    worker->fits[lane] = fit;
    worker->pivots[lane] = worker->pivot;
    tile->suffixes[lane] = suffix;
    tile->rows[lane] = (double)(ptrdiff_t)lr_span_rows(worker->spans, fit);
    tile->penalty[lane] = worker->plan->ridge;
    tile->origins[lane] = worker->origin;
    tile->bases[lane] = worker->basis;
    tile->figures[lane] = lr_needs_fitting(fits, fit) ? lr_figures_at(fits->batch, fit, 0) : NULL;
    if (worker->plan->decayed && worker->plan->ridge > 0 && !worker->plan->ridge_by_weight)
        tile->penalty[lane] *=
            lr_penalty_growth(worker->spans, fit, worker->spans->times[worker->pivot]);
}

/* Runs. */

static void next_origin(tiler *worker) {
    worker->origin = worker->origins +
                     ++worker->runs % LR_TILE * (worker->plan->features + worker->plan->targets);
}

/* The origin is the pivot row, or without an intercept 0. */
static void read_origin(tiler *worker) {
    const lr_tile_rows *rows = rows_at(worker, worker->pivot, 1);
    for (size_t j = 0; j < rows->high.cols; j++) {
        const lr_dd value = {lr_col(rows->high, j)[rows->first],
                             j < rows->low.cols ? lr_col(rows->low, j)[rows->first] : 0};
        worker->origin[j] = worker->plan->intercept ? value : lr_dd_of(0);
    }
}

/* Solves the places from the pivot up to `end`, for a basis in which they are orthogonal.

   A column counts as dependent if it is within a few roundings of a combination of others: 2^-45 or
   so of their size, which is here widened to 2^-40. A product that is held in double-double has no
   such rounding, and needs only to be clear of 2^-52. */
static void choose_basis(tiler *worker, size_t pivot, size_t end) {
    const lr_tile_plan *plan = worker->plan;
    lr_dd *basis = worker->bases + worker->runs % LR_TILE * plan->products;
    lr_tile trial = {1, worker->suffixes, .origins = {worker->origin}, .room = worker->tile.room};
    worker->basis = NULL;
    limit_reading(worker, pivot, end);
    read_origin(worker);
    add_places(worker, pivot, end, memset(trial.records, 0, record_size(worker)));
    worker->kernels->centre(plan, &trial);
    worker->kernels->solve(plan, &trial, false);
    worker->kernels->find_basis(&trial, 0, basis);
    const lr_mat low = rows_at(worker, pivot, 1)->low;
    for (size_t j = 1; j <= plan->features; j++) {
        const bool exact = j <= low.cols &&
                           lr_kernels()->dot(lr_col(low, j - 1), lr_col(low, j - 1), low.rows) > 0;
        basis[lr_first_cell(plan->features, j) + j] = lr_dd_of(exact ? 0x1p-104 : 0x1p-80);
    }
    worker->basis = basis;
}

/* Where a tile ends, a scan's sums are rounded. In the second try that must not depend on which
   runs came before, and so on rows that the fits don't hold. */
static void begin_run(tiler *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    if (worker->job->in_basis && worker->tile.count + (end - first) > LR_TILE)
        solve_tile(worker);
    worker->pivot = starts[end - 1];
    next_origin(worker);
    if (worker->job->in_basis) {
        choose_basis(worker, worker->pivot, ends[first]);
        limit_reading(worker, starts[first], ends[end - 1]);
    }
    read_origin(worker);
}

/* Makes a tile of short fits that share no rows, if enough come next. Returns the fit after them.
 */
static size_t fit_groups(tiler *worker, size_t first, size_t limit) {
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
        take_lane(worker, fit, NULL);
    }
    read_places(worker, starts[first], ends[end - 1] - starts[first], NULL, &worker->whole);
    worker->kernels->add_groups(worker->plan, &worker->whole.rows, firsts, &worker->tile);
    solve_tile(worker);
    return end;
}

/* A long run is taken a chunk of fits at a time, each from a checkpoint: the suffix that starts
   where the chunk's last does. */
static void fit_run(tiler *worker, size_t first, size_t end) {
    const size_t *starts = worker->spans->starts, *ends = worker->spans->ends;
    const size_t size = worker->job->chunk, chunks = lr_divide_up(end - first, size);
    lr_tile *tile = &worker->tile;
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
            count = lr_min(fits - done, LR_TILE - tile->count);
            record_sums(worker, worker->prefix, place, ends + fit, (ptrdiff_t)count, false,
                        record_at(worker, tile->records, tile->count));
            for (size_t i = 0; i < count; i++)
                take_lane(worker, fit + i, record_at(worker, worker->suffixes, (done + i) * step));
            if (tile->count == LR_TILE)
                solve_tile(worker);
            place = ends[fit + count - 1];
        }
        for (size_t lane = tile->count - lr_min(fits, tile->count); lane < tile->count; lane++)
            tile->suffixes[lane] = memcpy(record_at(worker, worker->waiting, lane),
                                          tile->suffixes[lane], record_size(worker));
    }
}

/* For a basis, the rows that a run's fits share must be a quarter of each, and outnumber the terms.
   Growing windows then start afresh only when they have grown fourfold. */
static size_t end_of_run(const schedule *job, size_t first, size_t limit) {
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

static void fit_task(void *context, size_t task, size_t index, lr_arena *arena) {
    const schedule *job = context;
    tiler *worker = &job->workers[index];
    const size_t limit = job->firsts[task + 1];
    worker->arena = arena;
    for (size_t fit = job->firsts[task], end; fit < limit && arena->status == LINREG_OK;
         fit = end) {
        end = job->takes_groups ? fit_groups(worker, fit, limit) : fit;
        if (end > fit)
            continue;
        end = end_of_run(job, fit, limit);
        const bool alone = end == fit + 1;
        if (alone ? lr_needs_fitting(job->fits, fit) &&
                        lr_span_rows(worker->spans, fit) <= MOST_LONE_CELLS / job->plan.products
                  : lr_any_unmade(job->fits, fit, end))
            fit_run(worker, fit, end);
    }
    solve_tile(worker);
}

/* Planning. */

/* Fourth moments cost a fit about 6 cycles each, and a row a quarter of that. Reading a fit's rows
   again costs about a cycle for each row and product. */
static bool suits_moments(const schedule *job) {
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
static linreg_status plan_tiles(lr_arena *arena, schedule *job) {
    const lr_problem *problem = &job->fits->training.problem;
    lr_dataset *data = &job->data;
    const bool by_weight = problem->penalty.kind == LR_PENALTY_ELASTIC_NET;
    const double ridge = problem->penalty.alpha * (by_weight ? 1 : data->weight_scale);
    job->plan =
        (lr_tile_plan){.features = problem->design.features,
                       .targets = problem->targets,
                       .numbers = job->fits->targets,
                       .weighted = lr_has_given_weights(data) || job->fits->spans.times,
                       .decayed = job->fits->spans.times != NULL,
                       .decay_rate = job->fits->spans.decay_rate,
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
    data->has_absent_rows = false;
    data->skipped = 0;
    job->frame = lr_take_frame(arena, lr_dataset_width(data));
    job->frame.weight_scale = data->weight_scale;

    const bool by_moments = suits_moments(job);
    job->most_reread = lr_is_sandwich(problem->covariance) && !by_moments ? MOST_REREAD : 0;
    LR_TRY(lr_plan_cells(arena, by_moments, &job->plan));
    job->takes_groups = !job->in_basis && !job->plan.powers && !job->plan.weighted && !by_moments &&
                        job->plan.factors <= GROUP_COLUMNS;
    for (job->block_rows = 256;
         job->block_rows > LR_PAD && job->block_rows >= 2 * lr_block_rows(data);)
        job->block_rows /= 2;
    return LINREG_OK;
}

/* Cuts the fits into tasks by their spans alone. A task has to add up its first window afresh, so
   it is made several times as costly as that, or it ends with its first run, which wastes nothing.
   The suffixes and the checkpoints of a run take no more than twice the root of a task's fits. */
static void cut_tasks(schedule *job) {
    const lr_spans *spans = &job->fits->spans;
    const double terms = (double)job->plan.features + 1;
    const double row_cycles = 2 * (double)job->plan.cells;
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
        const size_t reread = lr_min(lr_span_rows(spans, last), job->most_reread);
        cycles +=
            row_cycles * ((double)(spans->ends[last] - added) + LR_TILE * (terms + (double)reread));
        added = spans->ends[last];
        most_fits = lr_max(most_fits, last + 1 - job->firsts[job->tasks - 1]);
    }
    job->firsts[job->tasks] = spans->count;
    const size_t cached = lr_min(SUFFIX_CELLS / job->plan.cells, most_fits);
    job->chunk = lr_round_up(lr_max(cached, (size_t)ceil(sqrt((double)most_fits))), LR_TILE);
    job->chunks = lr_divide_up(most_fits, job->chunk);
}

static linreg_status worker_init(lr_arena *arena, const schedule *job, tiler *worker) {
    const lr_spans *spans = &job->fits->spans;
    const lr_tile_plan *plan = &job->plan;
    const size_t rows =
        lr_max(job->takes_groups ? GROUP_ROWS + LR_MOST_ADDED : job->block_rows, job->most_reread);
    *worker = (tiler){.job = job, plan, lr_tile_kernels(), spans};
    limit_reading(worker, 0, spans->ends[spans->count - 1]);
    worker->tile.records = lr_take_zeros(arena, LR_TILE, record_size(worker));
    worker->tile.room = lr_take(arena, worker->kernels->room(plan), 1);
    worker->prefix = lr_take(arena, 1, record_size(worker));
    worker->suffixes = lr_take(arena, job->chunk, record_size(worker));
    worker->checkpoints = lr_take(arena, job->chunks, record_size(worker));
    worker->waiting = lr_take(arena, LR_TILE, record_size(worker));
    worker->selected = lr_take(arena, rows, lr_selection_room(&job->data) * sizeof(size_t));
    worker->origins = lr_take_zeros(arena, LR_TILE, lr_dataset_width(&job->data) * sizeof(lr_dd));
    worker->bases = lr_take(arena, job->in_basis ? LR_TILE : 0, plan->products * sizeof(lr_dd));
    worker->states = lr_take(arena, plan->features, 1);
    worker->own_basis = lr_take(arena, plan->products, sizeof(lr_dd));
    worker->influences = lr_take(arena, job->most_reread, sizeof(double));
    void *scratch = lr_take(arena, lr_scratch_size(plan, job->takes_groups), 1);
    for (size_t k = 0; k < CACHED_BLOCKS; k++)
        LR_TRY(lr_tile_block_init(arena, &job->data, job->block_rows, scratch, &worker->cache[k]));
    return lr_tile_block_init(arena, &job->data, rows, scratch, &worker->whole);
}

static linreg_status try_tiles(lr_batch_job *fits, bool in_basis) {
    const lr_run *run = &fits->training.controls.run;
    LR_ARENA(arena);
    schedule job = {fits, fits->training.data, .in_basis = in_basis};
    job.firsts = lr_take(arena, fits->spans.count / LR_TILE + 2, sizeof(size_t));
    LR_TRY(plan_tiles(arena, &job));
    cut_tasks(&job);
    const size_t cells =
        (job.chunk + job.chunks + (size_t)3 * LR_TILE) * job.plan.cells +
        (job.most_reread + job.block_rows * CACHED_BLOCKS) * lr_dataset_width(&job.data);
    const size_t workers =
        lr_count_workers(run, lr_min(job.tasks / 2, MOST_SCRATCH_BYTES / sizeof(lr_dd) / cells));
    job.workers = lr_take(arena, workers, sizeof *job.workers);
    LR_TRY(arena->status);
    for (size_t k = 0; k < workers; k++)
        LR_TRY(worker_init(arena, &job, &job.workers[k]));
    return lr_share_tasks(run, job.tasks, workers, fit_task, &job);
}

/* In another basis a penalty is not diagonal, and a tolerance has another meaning. */
linreg_status lr_fit_tiles(lr_batch_job *job) {
    const lr_problem *problem = &job->training.problem;
    LR_TRY(try_tiles(job, false));
    const bool again = !lr_is_penalised(&problem->penalty) && problem->rank_tolerance == 0 &&
                       lr_any_unmade(job, 0, job->spans.count);
    return again ? try_tiles(job, true) : LINREG_OK;
}
