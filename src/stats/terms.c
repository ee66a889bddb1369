#include "stats/terms.h"

#include "linalg/linalg.h"
#include "stats/applies.h"
#include "stats/distributions.h"
#include "stats/overall.h"
#include "stats/points.h"

#include <stdlib.h>

enum {
    PANEL = 128
};

/* Each term's variance in standardised units. For a feature it is the diagonal of (R^T R)^-1, its
   variance inflation. R^-T is found a panel of columns at a time, and never held whole. */
static linreg_status find_variances(lr_arena *arena, const linreg_model *model, double *out) {
    const size_t basic = model->factor.rows;
    const lr_mat room = lr_take_mat(arena, basic, lr_min(basic, PANEL));
    lr_points origin;
    LR_TRY(lr_points_origin(arena, model, &origin));
    lr_clear_terms(model, out);
    out[0] = origin.variances[0];
    for (size_t first = 0; first < basic; first += PANEL) {
        const size_t rest = basic - first;
        const lr_mat panel = lr_part(room, 0, 0, rest, lr_min(rest, PANEL));
        lr_mat_clear(panel);
        for (size_t k = 0; k < panel.cols; k++)
            lr_col(panel, k)[k] = 1;
        lr_solve_left(lr_part(model->factor, first, first, rest, rest), LR_TRANSPOSED, panel);
        for (size_t k = 0; k < panel.cols; k++)
            if (lr_is_estimable(model, first + k))
                out[1 + model->order[first + k]] =
                    lr_kernels()->dot(lr_col(panel, k), lr_col(panel, k), rest);
    }
    return LINREG_OK;
}

static linreg_status term_variances(const linreg_model *model, double *out) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = find_variances(&arena, model, out);
    lr_arena_free(&arena);
    return status;
}

/* What turns a term's error from standardised units into the caller's. */
static double term_unit(const linreg_model *model, size_t target, size_t term) {
    return lr_error_of_mean(model, target) / (term == 0 ? 1 : lr_model_spread(model, term - 1));
}

linreg_status lr_standard_errors(const linreg_model *model, size_t target, double *out) {
    LR_TRY(term_variances(model, out));
    for (size_t term = 0; term <= model->problem.design.features; term++)
        out[term] = sqrt(out[term]) * term_unit(model, target, term);
    return LINREG_OK;
}

/* How far the prediction moves when a feature grows by its deviation. */
static double effect_of(const linreg_model *model, size_t target, size_t term) {
    return lr_term_estimate(model, target, term) * model->deviations[term - 1];
}

double lr_term_standardized(const linreg_model *model, size_t target, size_t term) {
    const double deviation = model->deviations[model->problem.design.features + target];
    return term == 0 || deviation == 0 ? NAN : effect_of(model, target, term) / deviation;
}

/* `found` is the term's standard error or its variance, for the figures that need one. */
static double term_figure(const linreg_model *model, size_t target, linreg_term_stat stat,
                          size_t term, double found) {
    const double estimate = lr_term_estimate(model, target, term), rows = (double)model->rows;
    switch (stat) {
    case LINREG_TERM_ESTIMATE:
        return estimate;
    case LINREG_TERM_STD_ERROR:
        return found;
    case LINREG_TERM_T_VALUE:
        return estimate / found;
    case LINREG_TERM_P_VALUE:
        return lr_t_tails(estimate / found, lr_residual_df(model));
    case LINREG_TERM_VIF:
        return term == 0 ? NAN : found;
    case LINREG_TERM_STANDARDIZED:
        return lr_term_standardized(model, target, term);
    case LINREG_TERM_MEAN:
        return term == 0 ? NAN : model->means[term - 1];
    default:
        return term == 0 ? NAN : model->deviations[term - 1] * sqrt(rows / (rows - 1));
    }
}

static unsigned needs_of(linreg_term_stat stat) {
    switch (stat) {
    case LINREG_TERM_ESTIMATE:
        return 0;
    case LINREG_TERM_STANDARDIZED:
    case LINREG_TERM_MEAN:
    case LINREG_TERM_SD:
        return LR_GIVES_TRAINING;
    default:
        return LR_GIVES_CLASSICAL;
    }
}

linreg_status linreg_model_term_stats(const linreg_model *model, size_t target,
                                      linreg_term_stat stat, double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_TERM_SD)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no term statistic %d", (int)stat);
    const bool classical = needs_of(stat) == LR_GIVES_CLASSICAL;
    LR_TRY(lr_check_model(model, target, needs_of(stat)));
    LR_TRY(lr_check_output("out", out, length, 1 + model->problem.design.features, 1));
    if (classical)
        LR_TRY(stat == LINREG_TERM_VIF ? term_variances(model, out)
                                       : lr_standard_errors(model, target, out));
    for (size_t term = 0; term <= model->problem.design.features; term++)
        out[term] = term_figure(model, target, stat, term, classical ? out[term] : 0);
    return LINREG_OK;
}

typedef struct {
    double effect;
    size_t term;
} influence;

static int by_falling_effect(const void *left, const void *right) {
    const influence *a = left, *b = right;
    if (a->effect != b->effect)
        return a->effect > b->effect ? -1 : 1;
    return (a->term > b->term) - (a->term < b->term);
}

linreg_status linreg_model_ranking(const linreg_model *model, size_t target, size_t *terms,
                                   size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_GIVES_TRAINING));
    const size_t features = model->problem.design.features;
    LR_TRY(lr_check_output("terms", terms, length, features, 1));
    influence *ranked = lr_allocate(features, sizeof *ranked);
    if (!ranked)
        return LINREG_ERROR_MEMORY;
    for (size_t j = 0; j < features; j++)
        ranked[j] = (influence){effect_of(model, target, j + 1), j + 1};
    qsort(ranked, features, sizeof *ranked, by_falling_effect);
    for (size_t j = 0; j < features; j++)
        terms[j] = ranked[j].term;
    free(ranked);
    return LINREG_OK;
}

/* The covariance of the intercept and the basis, in standardised units; only its upper triangle.
   It is V^T V for V = R^-T [u I], where u is the origin, and the mean adds 1 to the first cell. */
static linreg_status basis_covariance(lr_arena *arena, const linreg_model *model,
                                      lr_mat *products) {
    const size_t basic = model->factor.rows;
    const lr_mat v = lr_take_mat(arena, basic, 1 + basic);
    *products = lr_take_mat(arena, 1 + basic, 1 + basic);
    lr_points origin;
    LR_TRY(lr_points_origin(arena, model, &origin));
    for (size_t k = 0; k < basic; k++) {
        v.values[k] = origin.whitened.values[k];
        lr_col(v, 1 + k)[k] = 1;
    }
    lr_solve_left(lr_triangle(model), LR_TRANSPOSED, lr_cols(v, 1, basic));
    lr_syrk(v, LR_TRANSPOSED, *products);
    products->values[0] = origin.variances[0];
    return LINREG_OK;
}

static linreg_status find_covariance(lr_arena *arena, const linreg_model *model, size_t target,
                                     double *out) {
    const size_t terms = 1 + model->problem.design.features, count = 1 + model->factor.rows;
    size_t *term_at = lr_take(arena, count, sizeof *term_at);
    double *units = lr_take(arena, count, sizeof *units);
    lr_mat products;
    LR_TRY(basis_covariance(arena, model, &products));
    for (size_t term = 0; term < terms; term++)
        lr_clear_terms(model, out + term * terms);
    for (size_t j = 0; j < count; j++) {
        const bool estimable = j == 0 ? !isnan(products.values[0]) : lr_is_estimable(model, j - 1);
        term_at[j] = j == 0 ? 0 : 1 + model->order[j - 1];
        units[j] = estimable ? term_unit(model, target, term_at[j]) : NAN;
        for (size_t i = 0; i <= j; i++)
            out[term_at[i] * terms + term_at[j]] = out[term_at[j] * terms + term_at[i]] =
                units[i] * lr_col(products, j)[i] * units[j];
        if (isinf(out[term_at[j] * terms + term_at[j]]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the variance of term %zu overflows", term_at[j]);
    }
    return LINREG_OK;
}

linreg_status linreg_model_covariance(const linreg_model *model, size_t target, double *out,
                                      size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_GIVES_CLASSICAL));
    const size_t terms = 1 + model->problem.design.features;
    LR_TRY(lr_check_output("out", out, length, terms, terms));
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = find_covariance(&arena, model, target, out);
    lr_arena_free(&arena);
    return status;
}
