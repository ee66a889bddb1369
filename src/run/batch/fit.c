/* Fitting a batch: groups, windows or a panel -> spans; and then for each set of targets that have
   the same rows: tiles, where they apply -> ordinary fits. */
#include "run/fit/fit.h"
#include "base/crew.h"
#include "rows/sort.h"
#include "rows/view_kind.h"
#include "run/batch/routes.h"
#include "run/fit/options.h"

enum {
    REGIONS = 8,
    NARROW = 64,                /* with more features, tiles gain only where windows overlap */
    MOST_TILE_FEATURES = 256,   /* a thread's tile then takes 26 MB */
    MOST_SPARE_GROUPS = 1 << 24 /* as many as a category can have levels */
};

typedef struct {
    const lr_run *run;
    size_t tasks;
    lr_batch_task work;
    void *context;
    atomic_size_t next;
    atomic_bool cancelled;
} shared_tasks;

static bool tell_caller(const linreg_progress *progress, void *context) {
    shared_tasks *shared = context;
    const lr_run *run = shared->run;
    if (!shared->cancelled && run->progress && !run->progress(progress, run->context))
        shared->cancelled = true;
    return !shared->cancelled;
}

static bool is_wanted(const linreg_progress *progress, void *context) {
    (void)progress;
    return !((shared_tasks *)context)->cancelled;
}

/* Successive turns go to tasks that lie far apart. Threads that first touch one huge page together
   would each clear one. */
static void take_tasks(void *context, size_t worker) {
    shared_tasks *shared = context;
    const lr_run run = {1, worker == 0 ? tell_caller : is_wanted, shared};
    LR_ARENA(arena);
    arena->run = &run;
    const size_t length = lr_divide_up(shared->tasks, REGIONS);
    for (size_t turn; !shared->cancelled && (turn = shared->next++) < REGIONS * length;) {
        const size_t task = turn % REGIONS * length + turn / REGIONS;
        arena->fraction = (double)turn / (double)(REGIONS * length);
        if (task < shared->tasks)
            shared->work(shared->context, task, worker, arena);
    }
}

linreg_status lr_share_tasks(const lr_run *run, size_t tasks, size_t workers, lr_batch_task work,
                             void *context) {
    shared_tasks shared = {run, tasks, work, context, 0, false};
    lr_share_job(lr_count_workers(run, workers) - 1, take_tasks, &shared);
    return lr_report_part(&(lr_run){1, tell_caller, &shared}, LINREG_STAGE_REDUCE, 1, 1);
}

/* The arguments of any of the three calls. */
typedef struct {
    const linreg_matrix *x, *y, *weights;
    const linreg_options *options;
    const linreg_matrix *groups;
    lr_spans windows; /* only the count, for groups */
    const double *span;
} request;

/* The tiles' Newey-West errors are those of one series in the rows' order. An ordinary fit costs
   rows x features^2, and a tile's features^3 and a share of the rows. */
static bool suits_tiles(const lr_problem *problem, lr_abilities abilities, const lr_spans *spans) {
    const bool plain_lags = !problem->design.is_panel;
    const lr_abilities taken = LR_WITH(BATCH) | LR_WITH(RIDGE) | LR_WITH(RANK_TOLERANCE) |
                               LR_WITH(NO_COVARIANCE) | LR_WITH(HC0) | LR_WITH(HC1) |
                               LR_WITH(LAGS) | (plain_lags ? LR_WITH(NEWEY_WEST) : 0);
    const size_t features = problem->design.features;
    if (abilities & ~taken || problem->penalty.factors || features > MOST_TILE_FEATURES)
        return false;
    return features <= NARROW || lr_count_reads(spans) > 8 * (double)spans->ends[spans->count - 1];
}

/* Leaves a training with only as many of its targets as its problem now counts. */
static linreg_status pick_targets(lr_arena *arena, const size_t *targets, lr_training *training) {
    const size_t count = training->data.targets = training->problem.targets;
    lr_design *design = &training->problem.design;
    size_t *picked = lr_take(arena, count, sizeof *picked),
           *left = lr_take(arena, count, sizeof *left);
    LR_TRY(arena->status);
    lr_view_pick(&training->data.y, memcpy(picked, targets, count * sizeof *picked), count);
    for (size_t k = 0; design->left.count > 0 && k < count; k++)
        left[k] = design->left.columns[targets[k]];
    design->left = (lr_column_list){left, lr_min(design->left.count, count)};
    design->target_names.count = 0;
    training->data.design = *design;
    return LINREG_OK;
}

/* Targets that have the same pattern of missing cells are fitted together. */
static linreg_status fit_each_pattern(lr_arena *arena, const lr_batch_job *whole, bool tiled) {
    const lr_dataset *data = &whole->training.data;
    const size_t all = data->targets;
    const size_t words = data->design.own_gaps ? lr_round_up(data->rows, LR_STEP) / 64 : 0;
    uint64_t *gaps = lr_take_zeros(arena, all, words * sizeof *gaps);
    uint32_t *patterns = lr_take_zeros(arena, all, sizeof *patterns);
    bool *unmade = lr_take(arena, whole->spans.count, sizeof *unmade);
    LR_TRY(arena->status);
    for (size_t first = 0; words > 0 && first < data->rows; first += LR_STEP)
        for (size_t k = 0; k < all; k++)
            lr_view_mark(&data->y, (lr_row_list){first, NULL}, lr_min(LR_STEP, data->rows - first),
                         k, 1, gaps + k * words + first / 64);
    lr_numbering distinct = {.arena = arena};
    for (size_t k = 0, pattern; words > 0 && k < all; k++) {
        const lr_text bits = {(const char *)(gaps + k * words), words * sizeof *gaps};
        LR_TRY(lr_number_text(&distinct, bits, &pattern));
        patterns[k] = (uint32_t)pattern;
    }
    lr_sorted_rows sorted;
    LR_TRY(lr_sort_rows(arena, patterns, all, lr_max(distinct.count, 1), true, &sorted));
    const lr_mark mark = lr_arena_mark(arena);
    for (const size_t *first = sorted.starts; *first < all; first++) {
        lr_batch_job job = {whole->training, sorted.order + *first,
                            whole->spans,    whole->min_rows,
                            whole->batch,    .unmade = memset(unmade, true, whole->spans.count)};
        job.training.problem.targets = first[1] - *first;
        LR_TRY(distinct.count > 1 ? pick_targets(arena, job.targets, &job.training) : LINREG_OK);
        LR_TRY(lr_trim_spans(arena, &job.training.data,
                             words > 0 ? gaps + *job.targets * words : NULL, job.min_rows,
                             &job.spans));
        LR_TRY(tiled ? lr_fit_tiles(&job) : LINREG_OK);
        LR_TRY(lr_any_unmade(&job, 0, job.spans.count) ? lr_fit_the_rest(&job) : LINREG_OK);
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

static linreg_status find_groups(lr_arena *arena, const request *asked, lr_batch_job *job,
                                 lr_fit_column *groups) {
    const size_t rows = job->training.data.rows, count = asked->windows.count;
    if (count > lr_max(rows, MOST_SPARE_GROUPS) || count >= UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "count is %zu, past both the %zu rows and the limit of %d groups", count,
                       rows, MOST_SPARE_GROUPS);
    LR_TRY(lr_open_fit_column(arena, asked->groups, "groups", rows, NULL, count, groups));
    return lr_spans_of_groups(arena, &job->training, groups, &job->spans);
}

static linreg_status answer(lr_arena *arena, const request *asked, linreg_batch **batch) {
    const linreg_options *options = lr_options_or_defaults(asked->options);
    lr_batch_job job = {.spans = asked->windows, .min_rows = lr_max(options->min_rows, 1)};
    const lr_dataset *data = &job.training.data;
    linreg_options each = *options; /* those of each fit */
    each.half_life = asked->span ? 0 : each.half_life;
    each.problem.design.own_gaps = true;
    LR_TRY(lr_open_training(arena, &each, asked->x, asked->y, asked->weights, &job.training));
    const lr_problem *problem = &job.training.problem;
    const lr_abilities abilities =
        lr_abilities_of(problem) | lr_solver_ability(job.training.controls.solver) | LR_WITH(BATCH);
    LR_TRY(lr_check_abilities(abilities));

    lr_fit_column groups = {0};
    lr_panel_rows panel;
    if (asked->groups) {
        LR_TRY(find_groups(arena, asked, &job, &groups));
    } else if (asked->span) {
        LR_TRY(lr_sort_panel(arena, data, true, &panel));
        LR_TRY(lr_spans_of_panel(arena, &panel, data->rows, *asked->span, options->half_life,
                                 &job.spans));
    } else {
        LR_TRY(lr_check_windows(&job.spans, data->rows));
    }

    const bool tiled = suits_tiles(problem, abilities, &job.spans);
    lr_plan plan; /* only for its refusals, which the tiles would pass by */
    LR_TRY(tiled ? lr_plan_fit(&job.training, &plan) : LINREG_OK);
    LR_TRY(lr_batch_new(problem, abilities, job.spans.count, tiled, batch));
    job.batch = *batch;
    job.batch->threads = job.training.controls.run.threads;
    job.batch->groups = lr_copy_attribute(&job.batch->store, groups.by_id ? &groups.fits : NULL);
    LR_TRY(asked->span ? lr_index_rolling_fits(&panel, data->rows, &job.spans, job.batch)
                       : job.batch->store.status);
    return fit_each_pattern(arena, &job, tiled);
}

static linreg_status fit_batch(const request *asked, linreg_batch **batch) {
    LR_REQUIRE(batch);
    *batch = NULL;
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    const linreg_status status = answer(arena, asked, batch);
    if (status != LINREG_OK) {
        linreg_batch_free(*batch);
        *batch = NULL;
    }
    return status;
}

linreg_status linreg_fit_groups(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                linreg_matrix groups, size_t count, const linreg_options *options,
                                linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, options, &groups, .windows.count = count}, batch);
}

linreg_status linreg_fit_windows(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                 const size_t *starts, const size_t *ends, size_t count,
                                 const linreg_options *options, linreg_batch **batch) {
    LR_HOLD_FLOATS();
    const lr_spans windows = {count, starts, ends, .order = NULL};
    return fit_batch(&(request){&x, &y, &weights, options, .windows = windows}, batch);
}

linreg_status linreg_fit_rolling(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                 double span, const linreg_options *options, linreg_batch **batch) {
    LR_HOLD_FLOATS();
    return fit_batch(&(request){&x, &y, &weights, options, .span = &span}, batch);
}

linreg_status linreg_options_set_half_life(linreg_options *options, double half_life) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("half_life", half_life, 0, INFINITY));
    options->half_life = half_life;
    return LINREG_OK;
}

linreg_status linreg_options_set_min_rows(linreg_options *options, size_t rows) {
    LR_REQUIRE(options);
    options->min_rows = rows;
    return LINREG_OK;
}
