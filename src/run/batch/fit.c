/* Fitting a batch: groups, windows or a panel -> spans; and then for each set of targets that have
   the same rows: tiles, where they apply -> ordinary fits. */
#include "run/fit/fit.h"
#include "base/crew.h"
#include "rows/view_kind.h"
#include "run/batch/routes.h"
#include "run/fit/options.h"

enum {
    NARROW = 64,                /* with more features, tiles gain only where windows overlap */
    MOST_TILE_FEATURES = 256,   /* a thread's tile then takes 17 MB */
    MOST_SPARE_GROUPS = 1 << 24 /* as many as a category can have levels */
};

/* The arguments of any of the three calls. */
typedef struct {
    const linreg_matrix *x, *y, *weights;
    const linreg_options *options;
    const linreg_matrix *groups;
    lr_spans windows; /* only the count, for groups */
    const double *span;
} request;

/* The tiles' Newey-West errors are those of one series with given lags. An ordinary fit costs rows
   x features^2, and a tile's features^3 and a share of the rows. */
static bool suits_tiles(const lr_problem *problem, lr_abilities abilities, const lr_spans *spans) {
    const bool plain_lags = problem->lags > 0 && !lr_has_indexes(&problem->design);
    const lr_abilities taken = LR_WITH(BATCH) | LR_WITH(RIDGE) | LR_WITH(RANK_TOLERANCE) |
                               LR_WITH(NO_COVARIANCE) | LR_WITH(HC0) | LR_WITH(HC1) |
                               (plain_lags ? LR_WITH(NEWEY_WEST) : 0);
    const size_t features = problem->design.features;
    if (problem->penalty.factors)
        return false;
    if (abilities & ~taken || features <= NARROW || features > MOST_TILE_FEATURES)
        return !(abilities & ~taken) && features <= NARROW;
    double reads = 0;
    for (size_t fit = 0; fit < spans->count; fit++)
        reads += (double)lr_span_rows(spans, fit);
    return reads > 8 * (double)spans->ends[spans->count - 1];
}

/* Each target has its own missing rows. So the levels are found, and the rows counted, as if y had
   no gaps, and `*own_gaps` says that the rows must be counted again. */
static linreg_status open_rows(lr_arena *arena, const request *asked, lr_training *training,
                               bool *own_gaps) {
    static const double zero = 0;
    linreg_options options = *lr_options_or_defaults(asked->options);
    options.half_life = asked->span ? 0 : options.half_life; /* which only rolling fits take */
    lr_view y;
    LR_TRY(lr_open_any_view(arena, asked->y, "y", &y));
    const size_t named = options.targets.count;
    const size_t targets = named > 0 && lr_view_has_names(&y) ? named : y.cols;
    *own_gaps = options.problem.design.skip_missing && targets > 1 && y.rows > 0;
    const linreg_matrix full = linreg_strided(&zero, y.rows, targets, 0, 0);
    LR_TRY(lr_open_training(arena, &options, asked->x, *own_gaps ? &full : asked->y, asked->weights,
                            training));
    if (!*own_gaps)
        return LINREG_OK;
    lr_dataset bound;
    LR_TRY(lr_open_views(arena, asked->x, asked->y, NULL, &bound));
    LR_TRY(lr_bind_dataset(arena, &training->problem.design, true, &bound));
    training->data.y = bound.y;
    return LINREG_OK;
}

static linreg_status fit_targets(lr_arena *arena, lr_batch_job *job, bool tiled) {
    LR_TRY(lr_trim_spans(arena, &job->training.data, job->min_rows, &job->spans));
    if (tiled)
        LR_TRY(lr_fit_tiles(arena, job));
    for (size_t fit = 0; !tiled && fit < job->spans.count; fit++)
        *lr_figure(job->batch, fit, job->targets[0], LR_FIGURE_ROWS) = NAN;
    return job->unfinished ? lr_fit_the_rest(arena, job) : LINREG_OK;
}

/* Numbers the targets' patterns of missing cells, from 0. */
static linreg_status number_gaps(lr_arena *arena, const lr_view *y, size_t *patterns) {
    const lr_mark mark = lr_arena_mark(arena);
    const size_t words = lr_round_up(y->rows, LR_STEP) / 64;
    uint64_t *marks = lr_take_zeros(arena, y->cols, words * sizeof *marks);
    LR_TRY(arena->status);
    for (size_t first = 0; first < y->rows; first += LR_STEP)
        for (size_t k = 0; k < y->cols; k++)
            lr_view_mark(y, (lr_row_list){first, NULL}, lr_min(LR_STEP, y->rows - first), k, 1,
                         marks + k * words + first / 64);
    lr_numbering distinct = {.arena = arena};
    for (size_t k = 0; k < y->cols; k++)
        LR_TRY(lr_number_text(&distinct,
                              (lr_text){(const char *)(marks + k * words), words * sizeof *marks},
                              &patterns[k]));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Leaves a training with only some of its targets, and counts their rows. */
static linreg_status pick_targets(lr_arena *arena, const size_t *targets, size_t count,
                                  lr_training *training) {
    size_t *columns = lr_take(arena, count, sizeof *columns);
    LR_TRY(arena->status);
    if (count < training->data.targets) {
        lr_view_pick(&training->data.y, memcpy(columns, targets, count * sizeof *columns), count);
        training->problem.design.target_names.count = training->data.design.target_names.count = 0;
    }
    training->problem.targets = training->data.targets = count;
    return lr_count_and_mark_rows(arena, &training->data);
}

static linreg_status fit_each_pattern(lr_arena *arena, const lr_batch_job *whole, bool own_gaps,
                                      bool tiled) {
    const size_t all = whole->training.problem.targets;
    size_t *patterns = lr_take_zeros(arena, all, sizeof *patterns);
    size_t *targets = lr_take(arena, all, sizeof *targets);
    LR_TRY(arena->status);
    if (own_gaps)
        LR_TRY(number_gaps(arena, &whole->training.data.y, patterns));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t pattern = 0, done = 0, count; done < all; pattern++, done += count) {
        lr_batch_job job = {whole->training, targets, whole->spans, whole->min_rows,
                            whole->batch,    !tiled,  false};
        count = 0;
        for (size_t k = 0; k < all; k++)
            if (patterns[k] == pattern)
                targets[count++] = k;
        if (own_gaps)
            LR_TRY(pick_targets(arena, targets, count, &job.training));
        LR_TRY(fit_targets(arena, &job, tiled));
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
    bool own_gaps;
    LR_TRY(open_rows(arena, asked, &job.training, &own_gaps));
    lr_batch_shape shape = {&job.training.problem, .threads = job.training.controls.run.threads,
                            .abilities = lr_abilities_of(&job.training.problem) |
                                         lr_solver_ability(job.training.controls.solver) |
                                         LR_WITH(BATCH)};
    LR_TRY(lr_check_abilities(shape.abilities));

    lr_fit_column groups;
    lr_panel_rows panel;
    if (asked->groups) {
        LR_TRY(find_groups(arena, asked, &job, &groups));
        shape.groups = groups.by_id ? &groups.fits : NULL;
    } else if (asked->span) {
        LR_TRY(lr_sort_panel(arena, data, true, &panel));
        LR_TRY(lr_spans_of_panel(arena, &panel, data->rows, *asked->span, options->half_life,
                                 &job.spans));
        shape.rolling_rows = data->rows;
        shape.shuffled = panel.order || job.spans.count != data->rows;
    } else {
        LR_TRY(lr_check_windows(&job.spans, data->rows));
    }

    shape.fits = job.spans.count;
    shape.tiled = suits_tiles(shape.problem, shape.abilities, &job.spans);
    lr_plan plan; /* only for its refusals, which the tiles would pass by */
    LR_TRY(shape.tiled ? lr_plan_fit(&job.training, &plan) : LINREG_OK);
    LR_TRY(lr_batch_new(&shape, batch));
    job.batch = *batch;
    if (asked->span)
        lr_index_rolling_fits(&panel, &job.spans, *batch);
    return fit_each_pattern(arena, &job, own_gaps, shape.tiled);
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
