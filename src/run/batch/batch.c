/* Making a batch, and reading its figures. */
#include "run/batch/batch.h"

#include "infer/distributions.h"
#include "terms/names.h"

#include <linreg/model.h>
#include <stdlib.h>

static size_t next_figures(lr_figure_numbers *at, bool wanted, size_t count) {
    at->count += wanted ? count : 0;
    return wanted ? at->count - count : 0;
}

static lr_figure_numbers number_figures(const lr_problem *problem, bool errors, bool tiled) {
    const lr_design *design = &problem->design;
    const size_t terms = 1 + design->features;
    bool cells = false;
    for (size_t j = 0; j < design->columns && !lr_is_penalised(&problem->penalty); j++)
        cells |= (lr_use_of(design, j) & LR_USE_LEVELS) != 0;
    lr_figure_numbers at = {.count = LR_FIGURE_RANK + 1};
    at.origins = next_figures(&at, design->powers, design->columns);
    at.means = next_figures(&at, cells, design->features);
    at.deviations = next_figures(&at, cells, design->features);
    at.residual = next_figures(&at, true, 1);
    at.r2 = next_figures(&at, true, 1);
    at.estimates = next_figures(&at, true, terms);
    at.errors = next_figures(&at, errors, terms);
    at.fitted = design->powers || design->absorbed.count > 0 ? next_figures(&at, true, terms)
                                                             : at.estimates;
    at.lows = next_figures(&at, true, design->powers ? terms : 1);
    at.sigma = next_figures(&at, errors && !tiled, 1);
    at.df_tests = next_figures(&at, errors && !tiled, 1);
    at.iterations = next_figures(&at, !tiled, 1);
    at.stride = at.count - at.residual;
    at.count += (problem->targets - 1) * at.stride;
    return at;
}

/* All that comes before the figures. */
static void lay_out(lr_layout *room, const lr_problem *problem, linreg_batch *batch) {
    lr_place(room, 1, sizeof *batch);
    const char **column_names = lr_place(room, problem->design.columns, sizeof(char *));
    batch->term_names = lr_place(room, batch->terms, sizeof(char *));
    if (problem->design.absorbed.count > 0)
        batch->absorbed = lr_place(room, batch->count, sizeof *batch->absorbed);
    void *borrowed = lr_place(room, lr_problem_size(problem), 1);
    if (borrowed)
        batch->problem = lr_problem_copy(problem, borrowed);
    lr_write_names(room, &problem->design, column_names, batch->term_names);
}

linreg_status lr_batch_new(const lr_problem *problem, lr_abilities abilities, bool tiled,
                           size_t count, linreg_batch **batch) {
    linreg_batch made = {*problem, abilities, .count = count, 1 + problem->design.features};
    made.at = number_figures(problem, lr_can_combine(abilities | LR_WITH(ERRORS)), tiled);
    lr_layout room = {NULL, 0};
    lay_out(&room, problem, &made);
    const size_t tiles = lr_divide_up(count, LR_TILE), head = room.used + LR_CACHE_LINE;
    const size_t tile_size = made.at.count * sizeof(lr_lanes) + LR_TILE * made.terms;
    char *memory = lr_allocate(tiles + lr_divide_up(head, tile_size), tile_size);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(memory, 0, head), 0};
    lay_out(&room, problem, &made);
    made.figures = (void *)(memory + head - (uintptr_t)(memory + head) % LR_CACHE_LINE);
    made.states =
        memset(made.figures + tiles * made.at.count, LINREG_STATE_INDEPENDENT, count * made.terms);
    *batch = memcpy(memory, &made, sizeof made);
    return LINREG_OK;
}

void linreg_batch_free(linreg_batch *batch) {
    for (size_t fit = 0; batch && batch->absorbed && fit < batch->count; fit++) {
        free(batch->absorbed[fit].effects);
        free(batch->absorbed[fit].levels);
    }
    free(batch);
}

size_t linreg_batch_count(const linreg_batch *batch) {
    return batch ? batch->count : 0;
}

size_t linreg_batch_terms(const linreg_batch *batch) {
    return batch ? batch->terms : 0;
}

const char *linreg_batch_term_name(const linreg_batch *batch, size_t term) {
    return batch && term < batch->terms ? batch->term_names[term] : NULL;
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
        return lr_check_abilities(set | LR_WITH(LIKELIHOOD));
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
static double residual_df(const linreg_batch *batch, size_t fit) {
    const double df =
        *lr_figure(batch, fit, 0, LR_FIGURE_ROWS) - *lr_figure(batch, fit, 0, LR_FIGURE_RANK);
    return df > 0 ? df : NAN;
}

static double fit_figure(const linreg_batch *batch, size_t fit, size_t target, linreg_stat stat) {
    const lr_figure_numbers *at = &batch->at;
    const double rows = *lr_figure(batch, fit, 0, LR_FIGURE_ROWS);
    const double rank = *lr_figure(batch, fit, 0, LR_FIGURE_RANK);
    if (stat == LINREG_STAT_ROWS || stat == LINREG_STAT_RANK || rows == 0)
        return stat == LINREG_STAT_ROWS ? rows : stat == LINREG_STAT_RANK ? rank : NAN;
    const double residual = *lr_figure(batch, fit, target, at->residual);
    const double r2 = *lr_figure(batch, fit, target, at->r2);
    const double model_df = rank - batch->problem.design.intercept;
    switch (stat) {
    case LINREG_STAT_RSS:
        return residual * residual;
    case LINREG_STAT_R2:
        return r2;
    case LINREG_STAT_ADJUSTED_R2:
        return r2 - (1 - r2) * model_df / residual_df(batch, fit);
    case LINREG_STAT_SIGMA:
        return at->sigma ? *lr_figure(batch, fit, target, at->sigma)
                         : residual / sqrt(residual_df(batch, fit));
    case LINREG_STAT_DF_MODEL:
        return model_df;
    case LINREG_STAT_DF_RESIDUAL:
        return rows - rank;
    default:
        return at->iterations ? *lr_figure(batch, fit, target, at->iterations) : 0;
    }
}

linreg_status linreg_batch_stats(const linreg_batch *batch, size_t target, linreg_stat stat,
                                 double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_target(batch, target));
    LR_TRY(check_stat(batch, stat));
    LR_TRY(lr_check_output("out", out, length, batch->count, 1));
    for (size_t fit = 0; fit < batch->count; fit++) {
        out[fit] = fit_figure(batch, fit, target, stat);
        if (isinf(out[fit]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the residual sum of squares of fit %zu overflows",
                           fit);
    }
    return LINREG_OK;
}

/* Writes each fit's estimates as a row, and fetches those of a later tile meanwhile. */
static void copy_estimates(const linreg_batch *batch, size_t target, double *out) {
    const size_t terms = batch->terms, ahead = (size_t)4 * LR_TILE;
    for (size_t first = 0; first < batch->count; first += LR_TILE) {
        const size_t fits = lr_min(LR_TILE, batch->count - first);
        lr_lanes *tile = lr_tile_of(batch, first, target) + batch->at.estimates;
        lr_lanes *later = lr_tile_of(batch, lr_min(first + ahead, batch->count - 1), target);
        for (size_t term = 0; term < terms; term++) {
            __builtin_prefetch(later[batch->at.estimates + term]);
            __builtin_prefetch(later[batch->at.estimates + term] + LR_TILE / 2);
            for (size_t lane = 0; lane < fits; lane++)
                out[(first + lane) * terms + term] = tile[term][lane];
        }
    }
    unsigned char other_states = 0;
    for (size_t k = 0, cells = batch->count * terms; k < cells; k++)
        other_states |= batch->states[k] ^ LINREG_STATE_INDEPENDENT;
    for (size_t k = 0; other_states && k < batch->count * terms; k++)
        out[k] = batch->states[k] == LINREG_STATE_INDEPENDENT ? out[k] : NAN;
}

/* A term's standard error, t or p. */
static double error_figure(const linreg_batch *batch, size_t fit, size_t target, size_t term,
                           linreg_term_stat stat) {
    const lr_figure_numbers *at = &batch->at;
    const double error = *lr_figure(batch, fit, target, at->errors + term);
    if (stat == LINREG_TERM_STD_ERROR)
        return fabs(error);
    const double t =
        signbit(error) ? NAN : *lr_figure(batch, fit, target, at->estimates + term) / error;
    if (stat == LINREG_TERM_T_VALUE)
        return t;
    return lr_t_tails(t, at->df_tests ? *lr_figure(batch, fit, target, at->df_tests)
                                      : residual_df(batch, fit));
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
    if (stat == LINREG_TERM_ESTIMATE)
        copy_estimates(batch, target, out);
    for (size_t fit = 0; stat != LINREG_TERM_ESTIMATE && fit < batch->count; fit++)
        for (size_t term = 0; term < batch->terms; term++)
            *out++ = error_figure(batch, fit, target, term, stat);
    return LINREG_OK;
}
