/* Making a batch, and reading its figures. */
#include "run/batch/batch.h"

#include "infer/distributions.h"

#include <linreg/model.h>
#include <stdlib.h>

enum {
    TASK_FITS = 1 << 13, /* whose figures a thread reads out at a time */
    FITS_AHEAD = 32
};

static size_t next_figures(lr_figure_places *at, bool wanted, size_t count) {
    at->count += wanted ? count : 0;
    return wanted ? at->count - count : 0;
}

static lr_figure_places place_figures(const lr_problem *problem, lr_abilities abilities,
                                      bool tiled) {
    const lr_design *design = &problem->design;
    const size_t terms = 1 + design->features;
    const bool errors = lr_can_combine(abilities | LR_WITH(ERRORS));
    bool cells = false;
    for (size_t j = 0; j < lr_all_columns(design) && !lr_is_penalised(&problem->penalty); j++)
        cells |= (lr_use_of(design, j) & LR_USE_LEVELS) != 0;
    lr_figure_places at = {.count = LR_FIGURE_ESTIMATES + terms};
    at.lows = next_figures(&at, true, design->powers ? terms : 1);
    at.errors = next_figures(&at, errors, terms);
    at.means = next_figures(&at, cells, design->features);
    at.deviations = next_figures(&at, cells, design->features);
    at.sigma = next_figures(&at, errors && !tiled, 1);
    at.df_tests = next_figures(&at, errors && !tiled, 1);
    at.iterations = next_figures(&at, !tiled, 1);
    at.states = next_figures(&at, true, lr_divide_up(terms, sizeof(double)));
    at.count = lr_max(at.count, LR_PAD);
    return at;
}

linreg_status lr_batch_new(const lr_problem *problem, lr_abilities abilities, size_t fits,
                           bool tiled, linreg_batch **batch) {
    const lr_design *design = &problem->design;
    linreg_batch *made = lr_allocate(1, sizeof *made);
    if (!made)
        return LINREG_ERROR_MEMORY;
    *made = (linreg_batch){.abilities = abilities,
                           fits,
                           1 + design->features,
                           .at = place_figures(problem, abilities, tiled),
                           .count = fits};
    lr_arena *store = &made->store;
    lr_arena_init(store);
    made->figures = lr_take(store, fits, problem->targets * made->at.count * sizeof(double));
    if (design->absorbed.count > 0 || design->powers || design->highest_order > 1)
        made->kept = lr_take_zeros(store, fits, problem->targets * sizeof *made->kept);
    const linreg_status status =
        store->status == LINREG_OK ? lr_model_new(problem, 0, &made->names) : store->status;
    if (status != LINREG_OK) {
        linreg_batch_free(made);
        return status;
    }
    made->problem = made->names->problem;
    *batch = made;
    return LINREG_OK;
}

void linreg_batch_free(linreg_batch *batch) {
    if (!batch)
        return;
    for (size_t k = 0; batch->kept && k < batch->fits * batch->problem.targets; k++)
        if (batch->kept[k].target == 0)
            linreg_model_free(batch->kept[k].model);
    linreg_model_free(batch->names);
    lr_arena_free(&batch->store);
    free(batch);
}

/* Writing a fit's figures. */

void lr_batch_put_blank(linreg_batch *batch, size_t fit, size_t target, size_t rows) {
    double *figures = lr_figures_at(batch, fit, target);
    lr_kernels()->fill(NAN, figures, batch->at.count);
    figures[LR_FIGURE_ROWS] = (double)rows;
    figures[LR_FIGURE_RANK] = rows == 0 ? 0 : NAN;
    memset(lr_states_at(batch, fit, target), LINREG_STATE_INDEPENDENT, batch->terms);
}

static linreg_status put_errors(const linreg_batch *batch, const linreg_model *model, size_t k,
                                double *t, double *figures) {
    const lr_figure_places *at = &batch->at;
    double *errors = figures + at->errors;
    LR_TRY(at->sigma ? linreg_model_stat(model, k, LINREG_STAT_SIGMA, figures + at->sigma)
                     : LINREG_OK);
    if (model->problem.lags < batch->problem.lags)
        return LINREG_OK; /* its periods were too few for them */
    LR_TRY(linreg_model_term_stats(model, k, LINREG_TERM_STD_ERROR, errors, batch->terms));
    LR_TRY(linreg_model_term_stats(model, k, LINREG_TERM_T_VALUE, t, batch->terms));
    for (size_t term = 0; term < batch->terms; term++)
        errors[term] = isnan(t[term]) ? -errors[term] : errors[term];
    return at->df_tests ? linreg_model_stat(model, k, LINREG_STAT_DF_TESTS, figures + at->df_tests)
                        : LINREG_OK;
}

/* The intercept that predicts is in double-double, as it may cancel against w.x. */
static void put_estimates(const linreg_batch *batch, const linreg_model *model, size_t k,
                          double *figures) {
    const lr_figure_places *at = &batch->at;
    const size_t features = batch->terms - 1;
    const double *w = linreg_model_coefficients(model, k), b = linreg_model_intercept(model, k);
    lr_dd low = lr_two_sum(model->centred ? model->fits[k].at_means : b, -b);
    for (size_t j = 0; model->centred && j < features; j++)
        low = lr_dd_subtract(low, lr_two_product(w[j], model->means[j]));
    figures[LR_FIGURE_ESTIMATES] = b;
    memcpy(figures + LR_FIGURE_ESTIMATES + 1, w, features * sizeof *w);
    if (batch->problem.design.powers)
        lr_kernels()->fill(0, figures + at->lows, batch->terms);
    figures[at->lows] = low.hi;
    if (at->means) {
        memcpy(figures + at->means, model->means, features * sizeof(double));
        memcpy(figures + at->deviations, model->deviations, features * sizeof(double));
    }
}

/* A penalty determines each coefficient that it is on. */
static bool is_undetermined(const linreg_model *model, size_t j) {
    const lr_penalty *penalty = &model->problem.penalty;
    const bool is_free =
        !lr_is_penalised(penalty) || (penalty->factors && penalty->factors[j] == 0);
    return is_free && (model->states[j] == LINREG_STATE_CONSTANT ||
                       model->states[j] == LINREG_STATE_DEPENDENT);
}

linreg_status lr_batch_put_model(lr_arena *arena, linreg_batch *batch, size_t fit,
                                 const size_t *targets, linreg_model **model) {
    linreg_model *own = *model;
    const bool keep = batch->kept && (own->effects || own->problem.design.origins);
    const bool iterated = own->method == LINREG_METHOD_LSMR;
    double *scratch = lr_take(arena, batch->at.errors ? batch->terms : 0, sizeof *scratch);
    LR_TRY(arena->status);
    if (iterated)
        batch->abilities |= LR_WITH(LSMR);
    for (size_t k = 0; k < own->problem.targets; k++) {
        const size_t target = targets ? targets[k] : k;
        double *figures = lr_figures_at(batch, fit, target);
        lr_batch_put_blank(batch, fit, target, (size_t)own->rows);
        put_estimates(batch, own, k, figures);
        for (size_t j = 0; j + 1 < batch->terms; j++)
            if (is_undetermined(own, j))
                lr_states_at(batch, fit, target)[1 + j] = own->states[j];
        figures[LR_FIGURE_RANK] = (double)own->rank;
        figures[LR_FIGURE_RESIDUAL] =
            own->fits[k].residual * sqrt((double)own->rows) * sqrt(own->mean_weight);
        if (batch->at.iterations && own->converged)
            figures[batch->at.iterations] = (double)own->iterations;
        LR_TRY(linreg_model_stat(own, k, LINREG_STAT_R2, figures + LR_FIGURE_R2));
        if (batch->at.errors && !iterated)
            LR_TRY(put_errors(batch, own, k, scratch, figures));
    }
    for (size_t k = 0; keep && k < own->problem.targets; k++)
        batch->kept[fit * batch->problem.targets + (targets ? targets[k] : k)] =
            (lr_kept_model){own, k};
    *model = keep ? NULL : own;
    return LINREG_OK;
}

/* As in a stream, the rows count as n = sum^2 / squares, and their decays are scaled to add up to
   n. Only errors whose formula holds the number of rows, or the weights' scale, change. */
void lr_batch_count_decayed(const linreg_batch *batch, lr_decay_sums sums, double *figures) {
    const lr_figure_places *at = &batch->at;
    const double rows = figures[LR_FIGURE_ROWS], rank = figures[LR_FIGURE_RANK];
    const double share = sums.decays / sums.squares, scale = sqrt(share);
    const double n = sums.decays * share < rows ? sums.decays * share : rows;
    figures[LR_FIGURE_ROWS] = n;
    figures[LR_FIGURE_RESIDUAL] *= scale;
    if (!at->errors)
        return;
    const linreg_covariance kind = batch->problem.covariance;
    const double by_df = n > rank ? sqrt((rows - rank) / (n - rank)) : NAN;
    const double factor = kind == LINREG_COVARIANCE_KNOWN       ? 1 / scale
                          : kind == LINREG_COVARIANCE_CLASSICAL ? by_df
                          : kind == LINREG_COVARIANCE_HC1       ? by_df * sqrt(n / rows)
                                                                : 1;
    for (size_t term = 0; term < batch->terms; term++)
        figures[at->errors + term] *= factor;
    if (at->sigma)
        figures[at->sigma] *= scale * by_df;
    if (at->df_tests && figures[at->df_tests] == rows - rank)
        figures[at->df_tests] = n > rank ? n - rank : NAN;
}

/* Reading them. */

size_t linreg_batch_count(const linreg_batch *batch) {
    return batch ? batch->count : 0;
}

size_t linreg_batch_targets(const linreg_batch *batch) {
    return batch ? batch->problem.targets : 0;
}

size_t linreg_batch_terms(const linreg_batch *batch) {
    return batch ? batch->terms : 0;
}

const char *linreg_batch_term_name(const linreg_batch *batch, size_t term) {
    return batch ? linreg_model_term_name(batch->names, term) : NULL;
}

const char *linreg_batch_group_name(const linreg_batch *batch, size_t fit) {
    return batch && batch->groups && fit < batch->count ? batch->groups->level_names[fit] : NULL;
}

static linreg_status check_target(const linreg_batch *batch, size_t target) {
    LR_REQUIRE(batch);
    if (target >= batch->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the batch has %zu, from 0",
                       target, batch->problem.targets);
    return LINREG_OK;
}

/* The overall figures of least squares follow from the rows, the rank and the residual, so they
   need no covariance. */
static linreg_status check_stat(const linreg_batch *batch, linreg_stat stat) {
    const lr_abilities set =
        batch->abilities & ~(lr_is_robust(&batch->problem) ? 0 : LR_WITH(NO_COVARIANCE));
    switch (stat) {
    case LINREG_STAT_ROWS:
    case LINREG_STAT_RSS:
    case LINREG_STAT_R2:
    case LINREG_STAT_ITERATIONS:
        return LINREG_OK;
    case LINREG_STAT_RANK:
        return lr_check_abilities(set | LR_WITH(RANK));
    case LINREG_STAT_ADJUSTED_R2:
        return lr_check_abilities(set | LR_WITH(OVERALL_TESTS));
    case LINREG_STAT_SIGMA:
    case LINREG_STAT_DF_MODEL:
    case LINREG_STAT_DF_RESIDUAL:
        return lr_check_abilities(set | LR_WITH(ERRORS));
    default:
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a batch doesn't keep statistic %d: it has rows, rank, degrees of freedom, "
                       "RSS, R2, adjusted R2, sigma and iterations",
                       (int)stat);
    }
}

/* NaN where there are no degrees of freedom. */
static double residual_df(const double *figures) {
    const double df = figures[LR_FIGURE_ROWS] - figures[LR_FIGURE_RANK];
    return df > 0 ? df : NAN;
}

static double fit_figure(const linreg_batch *batch, const double *figures, linreg_stat stat) {
    const lr_figure_places *at = &batch->at;
    const double rows = figures[LR_FIGURE_ROWS], rank = figures[LR_FIGURE_RANK];
    if (stat == LINREG_STAT_ROWS || stat == LINREG_STAT_RANK || rows == 0)
        return stat == LINREG_STAT_ROWS ? rows : stat == LINREG_STAT_RANK ? rank : NAN;
    const double residual = figures[LR_FIGURE_RESIDUAL], r2 = figures[LR_FIGURE_R2];
    const double model_df = rank - batch->problem.design.intercept;
    switch (stat) {
    case LINREG_STAT_RSS:
        return residual * residual;
    case LINREG_STAT_R2:
        return r2;
    case LINREG_STAT_ADJUSTED_R2:
        return r2 - (1 - r2) * model_df / residual_df(figures);
    case LINREG_STAT_SIGMA:
        return at->sigma ? figures[at->sigma] : residual / sqrt(residual_df(figures));
    case LINREG_STAT_DF_MODEL:
        return model_df;
    case LINREG_STAT_DF_RESIDUAL:
        return rows - rank;
    default:
        return at->iterations ? figures[at->iterations] : isnan(rank) ? NAN : 0;
    }
}

linreg_status linreg_batch_stats(const linreg_batch *batch, size_t target, linreg_stat stat,
                                 double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_target(batch, target));
    LR_TRY(check_stat(batch, stat));
    LR_TRY(lr_check_output("out", out, length, batch->count, 1));
    for (size_t k = 0; k < batch->count; k++) {
        out[k] = fit_figure(batch, lr_figures_at(batch, lr_stored_fit(batch, k), target), stat);
        if (isinf(out[k]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the residual sum of squares of fit %zu overflows",
                           k);
    }
    return LINREG_OK;
}

/* A term's standard error, t or p. */
static double error_figure(const lr_figure_places *at, const double *figures, size_t term,
                           linreg_term_stat stat) {
    const double error = figures[at->errors + term];
    if (stat == LINREG_TERM_STD_ERROR)
        return fabs(error);
    const double t = signbit(error) ? NAN : figures[LR_FIGURE_ESTIMATES + term] / error;
    if (stat == LINREG_TERM_T_VALUE)
        return t;
    return lr_t_tails(t, at->df_tests ? figures[at->df_tests] : residual_df(figures));
}

typedef struct {
    const linreg_batch *batch;
    size_t target;
    linreg_term_stat stat;
    double *out;
} term_reader;

static void read_terms(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker, (void)slot;
    const term_reader *reader = context;
    const linreg_batch *batch = reader->batch;
    const size_t terms = batch->terms, target = reader->target;
    const size_t end = lr_min((task + 1) * TASK_FITS, batch->count);
    const bool estimates = reader->stat == LINREG_TERM_ESTIMATE;
    for (size_t k = task * TASK_FITS; k < end; k++) {
        const double *figures = lr_figures_at(batch, lr_stored_fit(batch, k), target);
        const unsigned char *states = (const unsigned char *)(figures + batch->at.states);
        double *out = reader->out + k * terms;
        if (k + FITS_AHEAD < end) {
            const double *next = lr_figures_at(batch, lr_stored_fit(batch, k + FITS_AHEAD), target);
            __builtin_prefetch(next + LR_FIGURE_ESTIMATES);
            __builtin_prefetch(next + batch->at.states);
        }
        for (size_t term = 0; term < terms; term++)
            out[term] = states[term] != LINREG_STATE_INDEPENDENT ? NAN
                        : estimates ? figures[LR_FIGURE_ESTIMATES + term]
                                    : error_figure(&batch->at, figures, term, reader->stat);
    }
}

linreg_status linreg_batch_term_stats(const linreg_batch *batch, size_t target,
                                      linreg_term_stat stat, double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_target(batch, target));
    if ((unsigned)stat > LINREG_TERM_P_VALUE)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a batch doesn't keep term statistic %d: it has estimates, errors, t and p",
                       (int)stat);
    if (stat != LINREG_TERM_ESTIMATE)
        LR_TRY(lr_check_abilities(batch->abilities | LR_WITH(ERRORS)));
    LR_TRY(lr_check_output("out", out, length, batch->count, batch->terms));
    term_reader reader = {batch, target, stat, out};
    const size_t tasks = lr_divide_up(batch->count, TASK_FITS);
    const size_t workers = lr_max(lr_min(lr_min(batch->threads, LR_MOST_WORKERS), tasks / 4), 1);
    return lr_parallel(&(lr_loop){tasks, workers, read_terms, .context = &reader}, NULL);
}
