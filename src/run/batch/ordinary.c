/* The fits of a batch that the tiles don't make. Each is an ordinary fit on its own rows, whose
   figures are copied from its model. So a batch takes whatever a single fit takes.

   Where windows grow and a stream could fit them, they are cut into *series*. Only the first of a
   series is an ordinary fit. It settles the origins, and the others add their new rows to its
   summary (growing.c). A series ends when its windows have grown by about a tenth, so the rows that
   are read are in proportion to the longest window's, and one unit has work for many threads.

   Small fits are first tried on all the threads, one to a thread. A fit that fails there is only
   left unmade, since a helper's message never reaches the caller. The caller's thread then makes
   what is left, in order, with all the threads for each. So the failure that is reported is the
   first fit's, for any number of threads. */
#include "model/methods.h"
#include "rows/levels.h"
#include "rows/variables.h"
#include "run/batch/growing.h"
#include "run/batch/routes.h"
#include "run/fit/fit.h"

#include <linreg/model.h>

enum {
    LARGE_CELLS = 1 << 19, /* a fit of more has work for all the threads */
    LONG_CELLS = 1 << 26,  /* about the longest that the caller may wait for a helper */
    FIT_CELLS = 1 << 10,   /* what a fit costs beside its rows */
    MOST_TASK_FITS = 16,
    SHORT_ROWS = 64,  /* which cost less to read again than a fit does */
    L1_ROWS = 24,     /* more for each term, since descent on rows beats a summary's active set */
    LEAST_SERIES = 5, /* fits, for their summary to pay */
    WIDE_SPARSE = 256 /* features, past which an iterative solver keeps a sparse x sparse */
};

/* One fit while it is made. */
typedef struct {
    lr_arena *arena;
    lr_batch_job *job;
    lr_training training;
    linreg_model *model;
    bool grows;         /* the next fit of the series can add to its rows */
    size_t end;         /* of those */
    lr_growing summary; /* of those, if it has a basis */
    lr_mark mark;       /* of the arena, after the summary */
    double now;         /* the time that decays are measured from */
    lr_decay_sums decays;
} one_fit;

/* Finds the levels of absorbed columns, clusters and units again among the fit's own rows, so that
   it doesn't cost by all the table's. Those that make features stay, since the fits share their
   terms. So do those whose names are needed to read a time, or an absorbed level's position. */
static linreg_status renumber_levels(one_fit *fit) {
    lr_dataset *data = &fit->training.data;
    const lr_design *design = &data->design;
    if (!design->uses || !design->attributes)
        return LINREG_OK;
    lr_attribute *attributes = lr_take(fit->arena, design->columns, sizeof *attributes);
    LR_TRY(fit->arena->status);
    for (size_t j = 0; j < design->columns; j++) {
        const lr_attribute *own = &design->attributes[j];
        const unsigned use = lr_use_of(design, j);
        const bool is_time = design->index_names[LR_TIME] && design->index_columns[LR_TIME] == j;
        attributes[j] = use & LR_USE_LEVELS ||
                                ((use & LR_USE_ABSORBED || is_time) && lr_holds_positions(data, j))
                            ? *own
                            : (lr_attribute){own->name, own->degree, .roles = own->roles};
    }
    fit->training.problem.design.attributes = data->design.attributes = attributes;
    return lr_find_levels(fit->arena, data, &fit->training.controls.run, attributes);
}

/* The rows from place `first` up to `end`, with their weights decayed. */
static linreg_status select_rows(one_fit *fit, size_t first, size_t end, lr_dataset *data) {
    const lr_batch_job *job = fit->job;
    size_t *rows = lr_take(fit->arena, end - first, sizeof *rows);
    double *weights = job->spans.times ? lr_take(fit->arena, end - first, sizeof *weights) : NULL;
    LR_TRY(fit->arena->status);
    for (size_t i = 0; i < end - first; i++)
        rows[i] = lr_row_at(&job->spans, first + i);
    LR_TRY(lr_dataset_select(fit->arena, &job->training.data, rows, end - first, data));
    if (!weights)
        return LINREG_OK;
    lr_read_weights(data, 0, data->rows, 1, weights);
    for (size_t i = 0; i < data->rows; i++) {
        const double decay = lr_decay_at(&job->spans, first + i, fit->now);
        weights[i] *= decay;
        fit->decays.decays += decay;
        fit->decays.squares += decay * decay;
    }
    data->weights = lr_view_of_doubles(weights, data->rows, 1);
    return lr_count_rows(data, fit->arena->run);
}

static void set_penalty(one_fit *fit, size_t index) {
    const lr_penalty *given = &fit->job->training.problem.penalty;
    if (fit->job->spans.times && given->kind == LR_PENALTY_RIDGE)
        fit->training.problem.penalty.alpha =
            given->alpha * lr_penalty_growth(&fit->job->spans, index, fit->now);
}

/* The constraints that settle a solution's free directions: its equalities, and its active bounds
   on features that vary. Only their factors matter, so each has the value 0. The last is 0 = 0, so
   that there always is one: under constraints no level stands in for an empty baseline. */
static linreg_status find_active_constraints(const one_fit *fit, lr_constraints *active) {
    const linreg_model *model = fit->model;
    const lr_constraints *given = &model->problem.constraints;
    const size_t features = model->problem.design.features;
    *active = (lr_constraints){features, given->equalities + features + 1, false, NULL};
    active->values = lr_take_zeros(fit->arena, lr_constraint_cells(active), sizeof(double));
    LR_TRY(fit->arena->status);
    lr_kernels()->fill(-INFINITY, lr_lower_bounds(active), features);
    lr_kernels()->fill(INFINITY, lr_upper_bounds(active), features);
    for (active->equalities = 0; active->equalities < given->equalities; active->equalities++)
        memcpy(lr_equality(active, active->equalities), lr_equality(given, active->equalities),
               features * sizeof(double));
    for (size_t j = 0; j < features; j++)
        if (model->states[j] == LINREG_STATE_AT_BOUND && lr_model_spread(model, j) > 0)
            lr_equality(active, active->equalities++)[j] = 1;
    active->equalities++;
    return LINREG_OK;
}

/* The rows determine the terms that have an error in least squares with known variances, whatever
   the loss and the solver. So where a model's own states leave doubt, that fit is made too. A
   sparse x may be too wide for it, and then the terms count as dependent if they outnumber the
   rows. */
static linreg_status judge_by_least_squares(const one_fit *fit, unsigned char *states) {
    lr_training plain = fit->training;
    const lr_design *design = &plain.problem.design;
    plain.controls.solver = LINREG_SOLVER_AUTO;
    plain.problem = (lr_problem){*design, .targets = plain.problem.targets};
    plain.problem.design.clusters.count = 0;
    lr_plan plan;
    LR_TRY(lr_plan_fit(&plain, &plan));
    if (plan.method->iterate) {
        size_t varying = design->intercept;
        for (size_t j = 0; j < design->features; j++)
            varying += states[1 + j] != LINREG_STATE_CONSTANT;
        if (varying > plain.data.present)
            memset(states + !design->intercept, LINREG_STATE_DEPENDENT,
                   design->intercept + design->features);
        return LINREG_OK;
    }
    if (lr_is_constrained(&fit->model->problem) ||
        !lr_can_combine(fit->job->batch->abilities | LR_WITH(RANK)))
        LR_TRY(find_active_constraints(fit, &plain.problem.constraints));
    else
        plain.problem.rank_tolerance = fit->model->problem.rank_tolerance;
    double *errors = lr_take(fit->arena, fit->job->batch->terms, sizeof *errors);
    LR_TRY(fit->arena->status);
    linreg_model *model;
    plain.problem.covariance = LINREG_COVARIANCE_KNOWN;
    LR_TRY(fit->summary.basis ? lr_growing_fit(fit->arena, &fit->summary, &plain, false, &model)
                              : lr_fit(fit->arena, &plain, &model));
    const linreg_status status =
        linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, fit->job->batch->terms);
    memcpy(states + 1, model->states, design->features);
    if (status == LINREG_OK && isnan(errors[0]) && design->intercept && !model->effects)
        states[0] = LINREG_STATE_DEPENDENT;
    linreg_model_free(model);
    return status;
}

/* Gives each term's state, or NULL if the model's own leave no doubt, as under a penalty. */
static linreg_status find_states(const one_fit *fit, unsigned char **states) {
    const linreg_model *model = fit->model;
    bool doubtful = false;
    for (size_t j = 0; j < model->problem.design.features; j++)
        doubtful |= model->states[j] == LINREG_STATE_DEPENDENT ||
                    model->states[j] == LINREG_STATE_UNKNOWN ||
                    (model->states[j] == LINREG_STATE_AT_BOUND && lr_model_spread(model, j) == 0);
    if (!doubtful || lr_is_penalised(&model->problem.penalty))
        return LINREG_OK;
    *states = lr_take(fit->arena, fit->job->batch->terms, 1);
    LR_TRY(fit->arena->status);
    memset(*states, LINREG_STATE_INDEPENDENT, fit->job->batch->terms);
    for (size_t j = 0; j < model->problem.design.features; j++)
        if (model->states[j] == LINREG_STATE_CONSTANT)
            (*states)[1 + j] = LINREG_STATE_CONSTANT;
    return judge_by_least_squares(fit, *states);
}

/* Copies the figures of a fit's model into the batch. */
static linreg_status put_fit(one_fit *fit, size_t index) {
    const lr_batch_job *job = fit->job;
    unsigned char *states = NULL;
    LR_TRY(find_states(fit, &states));
    LR_TRY(lr_batch_put_model(fit->arena, job->batch, index, job->targets, &fit->model));
    for (size_t k = 0; k < job->training.problem.targets; k++) {
        if (states)
            memcpy(lr_states_at(job->batch, index, job->targets[k]), states, job->batch->terms);
        if (job->spans.times)
            lr_batch_count_decayed(job->batch, fit->decays,
                                   lr_figures_at(job->batch, index, job->targets[k]));
    }
    return LINREG_OK;
}

/* A single fit refuses dependent features where its solver needs independent ones, and instruments
   that identify nothing. In a batch those have no model. */
static linreg_status allow_no_model(linreg_status status) {
    return status == LINREG_ERROR_DEPENDENT || status == LINREG_ERROR_UNDEFINED ? LINREG_OK
                                                                                : status;
}

/* A single fit refuses too few periods for its lags, and in a batch that one has no errors. */
static linreg_status fit_rows(one_fit *fit, size_t index) {
    const lr_spans *spans = &fit->job->spans;
    lr_problem *problem = &fit->training.problem;
    fit->now = spans->times ? spans->times[spans->ends[index] - 1] : 0;
    LR_TRY(select_rows(fit, spans->starts[index], spans->ends[index], &fit->training.data));
    set_penalty(fit, index);
    LR_TRY(renumber_levels(fit));
    problem->lags = problem->lags < fit->training.data.rows ? problem->lags : 0;
    linreg_status status = lr_fit_from_origins(fit->arena, &fit->training, &fit->model);
    if (status == LINREG_ERROR_ARGUMENT && problem->lags > 0) {
        problem->lags = 0; /* a panel has fewer periods than rows */
        status = lr_fit_from_origins(fit->arena, &fit->training, &fit->model);
    }
    return allow_no_model(status);
}

/* Whether a fit is in the same series as the one before it: they start together, and their numbers
   of rows have the same first four bits. It goes by the spans alone, so that no fit's bits depend
   on the threads, or on a later row. Past the least rows, no window spans enough half-lives for its
   decays to overflow. */
static bool continues_series(const lr_batch_job *job, size_t fit) {
    const lr_spans *spans = &job->spans;
    if (!job->streams || fit == 0 || spans->starts[fit] != spans->starts[fit - 1])
        return false;
    const size_t before = lr_span_rows(spans, fit - 1), changed = before ^ lr_span_rows(spans, fit);
    const size_t each_term = lr_has_l1(&job->training.problem.penalty) ? L1_ROWS : 1;
    return before > lr_max(SHORT_ROWS + each_term * job->batch->terms, job->min_rows) &&
           (changed < SHORT_ROWS || changed <= UINT64_MAX >> __builtin_clzll(before) >> 4);
}

static size_t end_of_series(const lr_batch_job *job, size_t fit) {
    while (++fit < job->spans.count && continues_series(job, fit))
        continue;
    return fit;
}

/* Fits a longer window from the summary of the rows so far. The model stays NULL if that no longer
   serves. */
static linreg_status grow(one_fit *fit, size_t index) {
    lr_arena *arena = fit->arena;
    if (!fit->summary.basis) {
        LR_TRY(lr_growing_start(arena, &fit->training, &fit->summary));
        fit->mark = lr_arena_mark(arena);
    }
    lr_arena_rewind(arena, fit->mark);
    lr_dataset rows;
    LR_TRY(lr_report_part(arena->run, LINREG_STAGE_REDUCE, index, fit->job->spans.count));
    LR_TRY(select_rows(fit, fit->end, fit->job->spans.ends[index], &rows));
    LR_TRY(lr_growing_add(arena, &fit->summary, &rows));
    set_penalty(fit, index);
    return allow_no_model(lr_growing_fit(arena, &fit->summary, &fit->training, true, &fit->model));
}

/* `left` counts it and the rest of its series. A sparse x that stays sparse costs by its entries,
   which is less than a summary's cube of the features. */
static linreg_status make_fit(one_fit *fit, lr_batch_job *job, size_t index, size_t left) {
    const lr_dataset *data = &job->training.data;
    LR_TRY(fit->grows ? grow(fit, index) : LINREG_OK);
    if (!fit->model) {
        *fit = (one_fit){fit->arena, job, .training = job->training};
        fit->training.controls.run = *fit->arena->run;
        lr_arena_free(fit->arena);
        LR_TRY(fit_rows(fit, index));
        fit->grows = fit->model && left >= LEAST_SERIES &&
                     !(lr_view_is_sparse(&data->x) && data->design.features > WIDE_SPARSE &&
                       lr_method_of(fit->model->method)->iterate);
    }
    fit->end = job->spans.ends[index];
    if (!fit->model)
        lr_leave_blank(job, index);
    return fit->model ? put_fit(fit, index) : LINREG_OK;
}

/* Makes the unmade fits of the series that `*index` is in, from there on. It leaves `*index` after
   the series, or at a fit that fails, which stays unmade. */
static linreg_status make_series(lr_batch_job *job, const lr_run *run, size_t *index) {
    LR_ARENA(arena);
    arena->run = run;
    one_fit fit = {.arena = arena};
    for (const size_t end = end_of_series(job, *index); *index < end; ++*index) {
        const linreg_status status =
            lr_needs_fitting(job, *index) ? make_fit(&fit, job, *index, end - *index) : LINREG_OK;
        linreg_model_free(fit.model);
        fit.model = NULL;
        LR_TRY(status);
        job->unmade[*index] = false;
    }
    return LINREG_OK;
}

/* Whether the series from `first` up to `end` is one for a single thread. Each fit from a summary
   costs by the cube of its width. */
static bool is_small(const lr_batch_job *job, size_t first, size_t end) {
    const double width = (double)lr_dataset_width(&job->training.data);
    const double cells = (double)lr_span_rows(&job->spans, first) * width;
    return end - first < LEAST_SERIES
               ? cells <= LARGE_CELLS
               : 8 * cells + (double)(end - first) * (FIT_CELLS + width * width * width / 16) <=
                     LONG_CELLS;
}

/* The threads share the small fits. A task has the series that begin among its `step` fits. */
typedef struct {
    lr_batch_job *job;
    size_t step;
    atomic_bool failed;
} small_fits;

static void try_fits(void *context, size_t task, size_t worker, lr_arena *arena) {
    (void)worker;
    small_fits *small = context;
    lr_batch_job *job = small->job;
    const size_t limit = lr_min((task + 1) * small->step, job->spans.count);
    for (size_t first = task * small->step; first < limit && !small->failed; first++) {
        const size_t end = continues_series(job, first) ? first : end_of_series(job, first);
        if (lr_any_unmade(job, first, end) && is_small(job, first, end) &&
            make_series(job, arena->run, &(size_t){first}) != LINREG_OK)
            small->failed = true;
    }
}

/* Puts the caller's name for a fit before the message of its failure. */
static linreg_status name_fit(linreg_status status, const linreg_batch *batch, size_t fit) {
    char cause[400] = "";
    memcpy(cause, linreg_last_error(), lr_min(strlen(linreg_last_error()), sizeof cause - 1));
    const size_t row = linreg_last_error_row(), column = linreg_last_error_column();
    if (batch->groups)
        return LR_FAIL_AT(status, row, column, "in group \"%.80s\", %s",
                          linreg_batch_group_name(batch, fit), cause);
    size_t number = 0;
    while (lr_stored_fit(batch, number) != fit)
        number++;
    return LR_FAIL_AT(status, row, column, "in fit %zu, %s", number, cause);
}

/* A lag is read from the whole table, so it doesn't stop a summary as it does a stream. Nor do
   instruments, which it holds; or a textbook solver, since the step gives the same answer to more
   digits. */
linreg_status lr_fit_the_rest(lr_batch_job *job) {
    const size_t count = job->spans.count;
    const lr_abilities harmless = LR_WITH(LAGS) | LR_WITH(INSTRUMENTS) | LR_WITH(QR) | LR_WITH(SVD);
    const lr_run run = job->training.controls.run;
    job->streams = lr_can_combine((job->batch->abilities & ~harmless) | LR_WITH(STREAM));
    small_fits small = {job, .step = lr_min(1 + count / 1024, MOST_TASK_FITS)};
    const size_t tasks = lr_divide_up(count, small.step);
    if (lr_count_workers(&run, tasks) > 1)
        LR_TRY(lr_share_tasks(&run, tasks, tasks, try_fits, &small));
    for (size_t first = 0; first < count; first++) {
        size_t fit = first;
        if (!job->unmade[fit])
            continue;
        LR_TRY(lr_report_part(&run, LINREG_STAGE_REDUCE, fit, count));
        const linreg_status status = make_series(job, &run, &fit);
        if (status != LINREG_OK)
            return name_fit(status, job->batch, fit);
    }
    return LINREG_OK;
}
