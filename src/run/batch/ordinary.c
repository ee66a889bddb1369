/* The fits of a batch that the tiles don't make. Each is an ordinary fit on its own rows, whose
   figures are copied from its model. So a batch takes whatever a single fit takes.

   Small fits are first tried on all the threads, one to a thread. A fit that fails there is only
   left unmade, since a helper's message never reaches the caller. The caller's thread then makes
   what is left, in order, with all the threads for each. So the failure that is reported is the
   first fit's, for any number of threads. */
#include "model/effects.h"
#include "rows/levels.h"
#include "rows/variables.h"
#include "run/batch/routes.h"
#include "run/fit/fit.h"

#include <linreg/model.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    LARGE_CELLS = 1 << 19, /* a fit of more has work for all the threads */
    TASK_CELLS = 1 << 14,  /* about a tenth of a millisecond of least squares */
    FIT_CELLS = 1 << 10    /* what a fit costs beside its rows */
};

/* One fit while it is made. */
typedef struct {
    lr_arena *arena;
    linreg_batch *batch;
    size_t index;
    lr_training training;
    uint32_t **ids; /* for a column of ids, the batch's number for each row's level */
    linreg_model *model;
    double *terms; /* scratch for two figures of each term */
} one_fit;

static double *figure(const one_fit *fit, size_t target, size_t number) {
    return lr_figure(fit->batch, fit->index, target, number);
}

/* Finds the levels of absorbed and clustered columns again, among the fit's own rows, so that it
   doesn't cost by all the table's. Levels that make features stay, since the fits share their
   terms. */
static linreg_status renumber_levels(one_fit *fit) {
    lr_dataset *data = &fit->training.data;
    const lr_design *design = &data->design;
    const lr_run *run = &fit->training.controls.run;
    if (!design->uses || !design->attributes)
        return LINREG_OK;
    lr_attribute *attributes = lr_take(fit->arena, design->columns, sizeof *attributes);
    fit->ids = (uint32_t **)lr_take(fit->arena, design->columns, sizeof *fit->ids);
    LR_TRY(fit->arena->status);
    for (size_t j = 0; j < design->columns; j++) {
        if (lr_use_of(design, j) & (LR_USE_ABSORBED | LR_USE_CLUSTER))
            LR_TRY(lr_take_ids(fit->arena, data, run, j, &fit->ids[j]));
        attributes[j] = design->attributes[j];
        if (!(lr_use_of(design, j) & LR_USE_LEVELS))
            attributes[j] = (lr_attribute){attributes[j].name, .degree = attributes[j].degree};
    }
    fit->training.problem.design.attributes = data->design.attributes = attributes;
    return lr_find_levels(fit->arena, data, run, attributes);
}

static int compare_levels(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Takes the effects from the model, and pairs their levels with the batch's. */
static linreg_status keep_effects(one_fit *fit) {
    lr_effects *effects = fit->model->effects;
    const lr_dataset *data = &fit->training.data;
    uint32_t *own = lr_take(fit->arena, data->rows, sizeof *own);
    LR_TRY(fit->arena->status);
    size_t count = 0;
    for (size_t k = 0; k < effects->count; k++)
        count += effects->columns[k].levels;
    uint64_t *levels = lr_allocate(count, sizeof *levels);
    if (!levels)
        return LINREG_ERROR_MEMORY;
    fit->batch->absorbed[fit->index] = (lr_fit_effects){effects, levels};
    fit->model->effects = NULL;
    memset(levels, 0xff, count * sizeof *levels);
    for (size_t k = 0; k < effects->count; levels += effects->columns[k++].levels) {
        const size_t column = effects->columns[k].column;
        lr_read_levels(data, column, 0, data->rows, own);
        for (size_t i = 0; i < data->rows; i++)
            levels[own[i]] = (uint64_t)fit->ids[column][i] << 32 | own[i];
        qsort(levels, effects->columns[k].levels, sizeof *levels, compare_levels);
    }
    return LINREG_OK;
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
        !lr_can_combine(fit->batch->abilities | LR_WITH(RANK)))
        LR_TRY(find_active_constraints(fit, &plain.problem.constraints));
    else
        plain.problem.rank_tolerance = fit->model->problem.rank_tolerance;
    linreg_model *model;
    plain.problem.covariance = LINREG_COVARIANCE_KNOWN;
    LR_TRY(lr_fit(fit->arena, &plain, &model));
    const linreg_status status =
        linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, fit->terms, fit->batch->terms);
    memcpy(states + 1, model->states, design->features);
    if (status == LINREG_OK && isnan(fit->terms[0]) && design->intercept && !model->effects)
        states[0] = LINREG_STATE_DEPENDENT;
    linreg_model_free(model);
    return status;
}

/* A penalty determines every estimate. */
static linreg_status keep_states(const one_fit *fit) {
    const linreg_model *model = fit->model;
    unsigned char *states = fit->batch->states + fit->index * fit->batch->terms;
    const bool penalised = lr_is_penalised(&model->problem.penalty);
    bool doubtful = false;
    states[0] = LINREG_STATE_INDEPENDENT;
    for (size_t j = 0; j < model->problem.design.features; j++) {
        const unsigned char state = penalised ? LINREG_STATE_INDEPENDENT : model->states[j];
        states[1 + j] = state == LINREG_STATE_CONSTANT ? state : LINREG_STATE_INDEPENDENT;
        doubtful |= state == LINREG_STATE_DEPENDENT || state == LINREG_STATE_UNKNOWN ||
                    (state == LINREG_STATE_AT_BOUND && lr_model_spread(model, j) == 0);
    }
    return doubtful ? judge_by_least_squares(fit, states) : LINREG_OK;
}

static linreg_status keep_errors(const one_fit *fit, size_t target) {
    const lr_figure_numbers *at = &fit->batch->at;
    const linreg_model *model = fit->model;
    const size_t terms = fit->batch->terms;
    double *errors = fit->terms, *t = errors + terms;
    if (at->sigma)
        LR_TRY(linreg_model_stat(model, target, LINREG_STAT_SIGMA, figure(fit, target, at->sigma)));
    if (model->problem.covariance != fit->batch->problem.covariance)
        return LINREG_OK;
    LR_TRY(linreg_model_term_stats(model, target, LINREG_TERM_STD_ERROR, errors, terms));
    LR_TRY(linreg_model_term_stats(model, target, LINREG_TERM_T_VALUE, t, terms));
    for (size_t term = 0; term < terms; term++)
        *figure(fit, target, at->errors + term) = isnan(t[term]) ? -errors[term] : errors[term];
    return at->df_tests ? linreg_model_stat(model, target, LINREG_STAT_DF_TESTS,
                                            figure(fit, target, at->df_tests))
                        : LINREG_OK;
}

/* The intercept that predicts is in double-double, as it may cancel against w.x. */
static linreg_status keep_target(const one_fit *fit, size_t target) {
    const lr_figure_numbers *at = &fit->batch->at;
    const linreg_model *model = fit->model;
    const lr_design *design = &model->problem.design;
    const double *w = model->coefficients + target * design->features;
    lr_dd b = lr_dd_of(model->centred ? model->fits[target].at_means : model->intercepts[target]);
    for (size_t j = 0; j < design->features; j++) {
        if (model->centred)
            b = lr_dd_subtract(b, lr_two_product(w[j], model->means[j]));
        *figure(fit, target, at->fitted + 1 + j) = w[j];
        *figure(fit, target, at->estimates + 1 + j) = linreg_model_coefficients(model, target)[j];
        *figure(fit, target, at->lows + (design->powers ? 1 + j : 0)) = 0;
    }
    *figure(fit, target, at->fitted) = b.hi;
    *figure(fit, target, at->estimates) = linreg_model_intercept(model, target);
    *figure(fit, target, at->lows) = (b.hi - *figure(fit, target, at->fitted)) + b.lo;
    *figure(fit, target, at->residual) =
        model->fits[target].residual * sqrt((double)model->rows) * sqrt(model->mean_weight);
    if (at->iterations && model->converged)
        *figure(fit, target, at->iterations) = (double)model->iterations;
    LR_TRY(linreg_model_stat(model, target, LINREG_STAT_R2, figure(fit, target, at->r2)));
    return at->errors && model->method != LINREG_METHOD_LSMR ? keep_errors(fit, target) : LINREG_OK;
}

static linreg_status keep_model(one_fit *fit) {
    const lr_figure_numbers *at = &fit->batch->at;
    const linreg_model *model = fit->model;
    const lr_design *design = &model->problem.design;
    if (model->method == LINREG_METHOD_LSMR)
        fit->batch->abilities |= LR_WITH(LSMR);
    *figure(fit, 0, LR_FIGURE_RANK) = (double)model->rank;
    for (size_t j = 0; design->origins && j < design->columns; j++)
        *figure(fit, 0, at->origins + j) = design->origins[j];
    for (size_t j = 0; at->means && j < design->features; j++) {
        *figure(fit, 0, at->means + j) = model->means[j];
        *figure(fit, 0, at->deviations + j) = model->deviations[j];
    }
    for (size_t target = 0; target < model->problem.targets; target++)
        LR_TRY(keep_target(fit, target));
    LR_TRY(keep_states(fit));
    return model->effects ? keep_effects(fit) : LINREG_OK;
}

/* A single fit refuses rows that are too few for its lags, or for a solver that needs independent
   features. In a batch the first has no errors, and the second no figures. */
static linreg_status fit_rows(one_fit *fit, const lr_spans *spans) {
    const size_t first = spans->starts[fit->index], count = lr_span_rows(spans, fit->index);
    lr_problem *problem = &fit->training.problem;
    const lr_dataset all = fit->training.data;
    size_t *rows = lr_take(fit->arena, count, sizeof *rows);
    fit->terms = lr_take(fit->arena, fit->batch->terms, 2 * sizeof(double));
    LR_TRY(fit->arena->status);
    for (size_t i = 0; i < count; i++)
        rows[i] = spans->order ? spans->order[first + i] : first + i;
    LR_TRY(lr_dataset_select(fit->arena, &all, rows, count, &fit->training.data));
    LR_TRY(renumber_levels(fit));
    if (problem->covariance == LINREG_COVARIANCE_NEWEY_WEST && problem->lags >= count) {
        problem->covariance = LINREG_COVARIANCE_CLASSICAL;
        problem->lags = 0;
    }
    const linreg_status status = lr_fit_from_origins(fit->arena, &fit->training, &fit->model);
    if (status != LINREG_ERROR_DEPENDENT || count >= fit->batch->terms - !all.design.intercept)
        return status == LINREG_OK ? keep_model(fit) : status;
    *figure(fit, 0, LR_FIGURE_RANK) = NAN;
    return LINREG_OK;
}

typedef struct {
    const lr_training *training;
    const lr_spans *spans;
    linreg_batch *batch;
    size_t *small, count, each_task; /* the fits that the threads share */
    lr_arena *arenas;                /* one for each worker */
    atomic_bool failed, cancelled;
} job;

static linreg_status make_fit(const job *all, lr_arena *arena, lr_run run, size_t index) {
    one_fit fit = {arena, all->batch, index, .training = *all->training};
    const lr_figure_numbers *at = &all->batch->at;
    const size_t rows = lr_span_rows(all->spans, index);
    for (size_t number = LR_FIGURE_RANK; number < at->count; number++)
        *figure(&fit, 0, number) = number < at->residual ? 0 : NAN;
    fit.training.controls.run = run;
    lr_arena_init(arena);
    arena->run = &run;
    const linreg_status status = rows > 0 ? fit_rows(&fit, all->spans) : LINREG_OK;
    linreg_model_free(fit.model);
    lr_arena_free(arena);
    arena->run = NULL;
    *figure(&fit, 0, LR_FIGURE_ROWS) = status == LINREG_OK ? (double)rows : NAN;
    return status;
}

/* The progress callback of the caller's thread, which passes reports on until one cancels. */
static bool tell_caller(const linreg_progress *progress, void *context) {
    job *all = context;
    const lr_run *run = &all->training->controls.run;
    if (!all->cancelled && run->progress && !run->progress(progress, run->context))
        all->cancelled = true;
    return !all->cancelled;
}

/* That of the other threads. */
static bool is_wanted(const linreg_progress *progress, void *context) {
    (void)progress;
    return !((job *)context)->cancelled;
}

static void try_fits(void *context, size_t task, size_t worker, size_t slot) {
    (void)slot;
    job *all = context;
    const lr_run run = {1, worker == 0 ? tell_caller : is_wanted, all};
    const size_t end = lr_min((task + 1) * all->each_task, all->count);
    for (size_t k = task * all->each_task; k < end && !all->failed; k++)
        if (make_fit(all, &all->arenas[worker], run, all->small[k]) != LINREG_OK)
            all->failed = true;
}

static bool is_unmade(const job *all, size_t fit) {
    return isnan(*lr_figure(all->batch, fit, 0, LR_FIGURE_ROWS));
}

/* Counts the small fits that are still to be made, lists them if there is a list, and gives their
   cost in cells. */
static size_t list_small_fits(job *all) {
    const size_t width = lr_dataset_width(&all->training->data);
    size_t cells = all->count = 0;
    for (size_t fit = 0; fit < all->spans->count; fit++) {
        if (!is_unmade(all, fit) || lr_span_rows(all->spans, fit) > LARGE_CELLS / width)
            continue;
        cells += FIT_CELLS + lr_span_rows(all->spans, fit) * width;
        if (all->small)
            all->small[all->count] = fit;
        all->count++;
    }
    return cells;
}

static linreg_status name_fit(linreg_status status, size_t fit) {
    char cause[400] = "";
    if (status == LINREG_OK)
        return LINREG_OK;
    memcpy(cause, linreg_last_error(), lr_min(strlen(linreg_last_error()), sizeof cause - 1));
    return LR_FAIL_AT(status, linreg_last_error_row(), linreg_last_error_column(), "in fit %zu, %s",
                      fit, cause);
}

linreg_status lr_fit_the_rest(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                              linreg_batch *batch) {
    const lr_run *run = &training->controls.run;
    job all = {training, spans, .batch = batch};
    const size_t cells = run->threads > 1 ? list_small_fits(&all) : 0;
    const size_t wanted = lr_min(cells / TASK_CELLS, all.count);
    const size_t workers = lr_max(lr_min(lr_min(run->threads, LR_MOST_WORKERS), wanted), 1);
    all.arenas = lr_take(arena, workers, sizeof *all.arenas);
    all.small = lr_take(arena, all.count, sizeof *all.small);
    LR_TRY(arena->status);
    if (workers > 1) {
        list_small_fits(&all);
        all.each_task = all.count / wanted;
        const size_t tasks = lr_divide_up(all.count, all.each_task);
        const lr_loop loop = {tasks, workers, try_fits, NULL, &all, LINREG_STAGE_REDUCE};
        LR_TRY(lr_parallel(&loop, &(lr_run){workers, tell_caller, &all}));
    }
    for (size_t fit = 0; fit < spans->count; fit++)
        if (is_unmade(&all, fit))
            LR_TRY(name_fit(make_fit(&all, all.arenas, *run, fit), fit));
    return LINREG_OK;
}
