/* Making a batch, and reading its figures. */
#include "run/batch/batch.h"

#include "infer/distributions.h"
#include "terms/names.h"

#include <float.h>
#include <stdlib.h>

static void lay_out(lr_layout *room, const lr_problem *problem, linreg_batch *batch) {
    lr_place(room, 1, sizeof *batch);
    const char **column_names = lr_place(room, problem->design.columns, sizeof(char *));
    batch->term_names = lr_place(room, batch->terms, sizeof(char *));
    void *borrowed = lr_place(room, lr_problem_size(problem), 1);
    if (borrowed)
        batch->problem = lr_problem_copy(problem, borrowed);
    lr_write_names(room, &problem->design, column_names, batch->term_names);
}

linreg_status lr_batch_new(const lr_problem *problem, size_t count, linreg_batch **batch) {
    linreg_batch made = {
        .problem = *problem, .count = count, .terms = 1 + problem->design.features};
    made.errors =
        problem->covariance != LINREG_COVARIANCE_NONE && !lr_is_penalised(&problem->penalty);
    made.figures = lr_figures_at(&made, problem->targets - 1).end;
    lr_layout room = {NULL, 0};
    lay_out(&room, problem, &made);
    const size_t tile_size = made.figures * sizeof(lr_lanes), head = room.used + LR_CACHE_LINE;
    char *memory =
        lr_allocate(lr_divide_up(count, LR_TILE) + lr_divide_up(head, tile_size), tile_size);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(memory, 0, head), 0};
    lay_out(&room, problem, &made);
    made.tiles = (void *)(memory + head - (uintptr_t)(memory + head) % LR_CACHE_LINE);
    *batch = memcpy(memory, &made, sizeof made);
    return LINREG_OK;
}

void lr_empty_fit(linreg_batch *batch, size_t fit) {
    const size_t shared = lr_figures_at(batch, 0).residual;
    for (size_t figure = 0; figure < batch->figures; figure++)
        *lr_figure(batch, fit, figure) = figure < shared ? 0 : NAN;
}

void linreg_batch_free(linreg_batch *batch) {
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

static linreg_status check_unpenalised(const linreg_batch *batch) {
    if (lr_is_penalised(&batch->problem.penalty))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "inference doesn't apply to a penalised fit, whose coefficients are biased");
    return LINREG_OK;
}

static linreg_status check_stat(const linreg_batch *batch, linreg_stat stat) {
    switch (stat) {
    case LINREG_STAT_ROWS:
    case LINREG_STAT_RANK:
    case LINREG_STAT_RSS:
    case LINREG_STAT_R2:
        return LINREG_OK;
    case LINREG_STAT_ADJUSTED_R2:
    case LINREG_STAT_SIGMA:
    case LINREG_STAT_DF_MODEL:
    case LINREG_STAT_DF_RESIDUAL:
        return check_unpenalised(batch);
    default:
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a batch doesn't keep statistic %d: it has rows, rank, degrees of freedom, "
                       "RSS, R2, adjusted R2 and sigma",
                       (int)stat);
    }
}

/* NaN where there are no degrees of freedom. */
static double residual_df(const linreg_batch *batch, size_t fit) {
    const double df =
        *lr_figure(batch, fit, LR_FIGURE_ROWS) - *lr_figure(batch, fit, LR_FIGURE_RANK);
    return df > 0 ? df : NAN;
}

static double fit_figure(const linreg_batch *batch, const lr_target_figures *figures,
                         linreg_stat stat, size_t fit) {
    const double rows = *lr_figure(batch, fit, LR_FIGURE_ROWS);
    const double rank = *lr_figure(batch, fit, LR_FIGURE_RANK);
    if (stat == LINREG_STAT_ROWS || stat == LINREG_STAT_RANK)
        return stat == LINREG_STAT_ROWS ? rows : rank;
    const double residual = *lr_figure(batch, fit, figures->residual);
    const double r2 = 1 / (1 + 1 / *lr_figure(batch, fit, figures->odds));
    const double model_df = rows > 0 ? rank - batch->problem.design.intercept : NAN;
    switch (stat) {
    case LINREG_STAT_RSS:
        return residual * residual;
    case LINREG_STAT_R2:
        return r2;
    case LINREG_STAT_ADJUSTED_R2:
        return r2 - (1 - r2) * model_df / residual_df(batch, fit);
    case LINREG_STAT_SIGMA:
        return residual / sqrt(residual_df(batch, fit));
    case LINREG_STAT_DF_MODEL:
        return model_df;
    default:
        return rows > 0 ? rows - rank : NAN;
    }
}

linreg_status linreg_batch_stats(const linreg_batch *batch, size_t target, linreg_stat stat,
                                 double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_target(batch, target));
    LR_TRY(check_stat(batch, stat));
    LR_TRY(lr_check_output("out", out, length, batch->count, 1));
    const lr_target_figures figures = lr_figures_at(batch, target);
    for (size_t fit = 0; fit < batch->count; fit++) {
        out[fit] = fit_figure(batch, &figures, stat, fit);
        if (isinf(out[fit]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the residual sum of squares of fit %zu overflows",
                           fit);
    }
    return LINREG_OK;
}

static linreg_status check_term_stat(const linreg_batch *batch, linreg_term_stat stat) {
    if (stat == LINREG_TERM_ESTIMATE)
        return LINREG_OK;
    if ((unsigned)stat > LINREG_TERM_P_VALUE)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a batch doesn't keep term statistic %d: it has estimates, errors, t and p",
                       (int)stat);
    LR_TRY(check_unpenalised(batch));
    if (!batch->errors)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "the batch has no errors, since it was fitted with LINREG_COVARIANCE_NONE");
    return LINREG_OK;
}

/* Writes each fit's figures from `first` on as a row. */
static void copy_terms(const linreg_batch *batch, size_t first, double *out) {
    const size_t terms = batch->terms, ahead = (size_t)4 * LR_TILE;
    for (size_t fit = 0; fit < batch->count; fit += LR_TILE) {
        const size_t fits = lr_min(LR_TILE, batch->count - fit),
                     later = lr_min(fit + ahead, batch->count - 1);
        for (size_t term = 0; term < terms; term++) {
            const double *from = lr_tile_of(batch, fit)[first + term],
                         *next = lr_tile_of(batch, later)[first + term];
            __builtin_prefetch(next);
            __builtin_prefetch(next + LR_TILE / 2);
            for (size_t lane = 0; lane < fits; lane++)
                out[(fit + lane) * terms + term] = from[lane];
        }
    }
}

/* The rule of lr_t_value(): an exact fit's 0 has no t, nor has an estimate that the rounding of y
   could have made. */
static double t_value(const linreg_batch *batch, const lr_target_figures *figures, size_t fit,
                      size_t term) {
    const double estimate = *lr_figure(batch, fit, figures->estimates + term);
    const double error = *lr_figure(batch, fit, figures->errors + term);
    const double residual = *lr_figure(batch, fit, figures->residual), t = estimate / error;
    const double rounding = DBL_EPSILON * *lr_figure(batch, fit, figures->size);
    if ((error == 0 && residual > 0) ||
        (estimate == 0 && *lr_figure(batch, fit, figures->odds) >= 1e26))
        return NAN;
    return residual <= rounding && fabs(t) < sqrt(residual_df(batch, fit)) * (rounding / residual)
               ? NAN
               : t;
}

linreg_status linreg_batch_term_stats(const linreg_batch *batch, size_t target,
                                      linreg_term_stat stat, double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(check_target(batch, target));
    LR_TRY(check_term_stat(batch, stat));
    LR_TRY(lr_check_output("out", out, length, batch->count, batch->terms));
    const lr_target_figures figures = lr_figures_at(batch, target);
    if (stat == LINREG_TERM_ESTIMATE || stat == LINREG_TERM_STD_ERROR) {
        copy_terms(batch, stat == LINREG_TERM_ESTIMATE ? figures.estimates : figures.errors, out);
        return LINREG_OK;
    }
    for (size_t fit = 0; fit < batch->count; fit++)
        for (size_t term = 0; term < batch->terms; term++) {
            const double t = t_value(batch, &figures, fit, term);
            *out++ = stat == LINREG_TERM_T_VALUE ? t : lr_t_tails(t, residual_df(batch, fit));
        }
    return LINREG_OK;
}
