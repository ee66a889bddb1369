/* Figures of a fit's terms. */
#include "infer/covariance.h"

#include "infer/applies.h"
#include "terms/origins.h"

#include <stdlib.h>

/* The intercept's place is 0, and then come those of the basis. */
static size_t term_at(const linreg_model *model, size_t place) {
    return place == 0 ? 0 : 1 + model->order[place - 1];
}

/* Makes points of the terms in `count` places from `first`. The features' states say which are
   estimable, so only the intercept needs the mask. */
static linreg_status take_terms(lr_arena *arena, const linreg_model *model, size_t first,
                                size_t count, lr_points *points) {
    const lr_design *design = &model->problem.design;
    double *contrast = lr_take(arena, 1 + design->features, sizeof(double));
    LR_TRY(lr_points_init(arena, model, count, points));
    for (size_t i = 0; i < count; i++) {
        const size_t term = term_at(model, first + i);
        memset(contrast, 0, (1 + design->features) * sizeof(double));
        contrast[term] = 1;
        lr_contrast_to_fitted(design, contrast);
        lr_add_contrast(points, contrast);
        if (term == 0 ? !design->intercept : model->states[term - 1] != LINREG_STATE_INDEPENDENT)
            points->variances[i] = NAN;
    }
    LR_TRY(lr_whiten(arena, points));
    lr_points intercept = *points;
    intercept.count = 1;
    if (first == 0)
        lr_points_mask(&intercept);
    return LINREG_OK;
}

linreg_status lr_standard_errors(lr_covariance covariance, double *out) {
    const linreg_model *model = covariance.model;
    lr_kernels()->fill(NAN, out, 1 + model->problem.design.features);
    for (size_t first = 0; first < lr_dimensions(model); first += LR_POINTS_AT_ONCE) {
        const size_t count = lr_min(LR_POINTS_AT_ONCE, lr_dimensions(model) - first);
        double errors[LR_POINTS_AT_ONCE];
        lr_points points;
        LR_ARENA(arena);
        LR_TRY(take_terms(arena, model, first, count, &points));
        LR_TRY(lr_find_errors(arena, covariance, &points, errors));
        for (size_t i = 0; i < count; i++)
            out[term_at(model, first + i)] = errors[i];
    }
    return LINREG_OK;
}

/* A feature's inflation is its classical variance in standardised units. */
static linreg_status find_inflations(const linreg_model *model, double *out) {
    const double unit =
        0x1p-30; /* small, so that the error of a feature in tiny units is in range */
    LR_TRY(lr_standard_errors((lr_covariance){model, .unit = unit}, out));
    out[0] = NAN;
    for (size_t j = 0; j < model->problem.design.features; j++)
        out[1 + j] = pow(out[1 + j] * lr_reported_spread(model, j) / unit, 2);
    return LINREG_OK;
}

/* How far the prediction changes when a feature grows by its deviation. */
static double effect_of(const linreg_model *model, size_t target, size_t term) {
    return lr_term_estimate(model, target, term) * model->reported.deviations[term - 1];
}

static double description(const linreg_model *model, size_t target, linreg_term_stat stat,
                          size_t term) {
    const double rows = lr_counted_rows(model),
                 of_y = model->deviations[model->problem.design.features + target];
    if (stat == LINREG_TERM_ESTIMATE)
        return lr_term_estimate(model, target, term);
    if (term == 0)
        return NAN;
    if (stat == LINREG_TERM_STANDARDIZED)
        return of_y != 0 ? effect_of(model, target, term) / of_y : NAN;
    return stat == LINREG_TERM_MEAN
               ? model->reported.means[term - 1]
               : model->reported.deviations[term - 1] * sqrt(rows / (rows - 1));
}

static linreg_status find_error_figures(const linreg_model *model, size_t target,
                                        linreg_term_stat stat, double *out) {
    const lr_covariance own = lr_covariance_of(model, target);
    const lr_covariance covariance = stat == LINREG_TERM_STD_ERROR ? own : lr_covariance_for_t(own);
    LR_TRY(lr_standard_errors(covariance, out));
    for (size_t term = 0; term <= model->problem.design.features; term++)
        out[term] =
            lr_error_figure(&covariance, stat, lr_term_estimate(model, target, term), out[term]);
    return LINREG_OK;
}

static lr_abilities needs_of(linreg_term_stat stat) {
    if (stat == LINREG_TERM_STD_ERROR || stat == LINREG_TERM_T_VALUE || stat == LINREG_TERM_P_VALUE)
        return LR_WITH(ERRORS);
    return stat == LINREG_TERM_VIF        ? LR_WITH(INFLATION)
           : stat == LINREG_TERM_ESTIMATE ? 0
                                          : LR_WITH(TRAINING_FIGURES);
}

linreg_status linreg_model_term_stats(const linreg_model *model, size_t target,
                                      linreg_term_stat stat, double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_TERM_SD)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no term statistic %d", (int)stat);
    LR_TRY(lr_check_model(model, target, needs_of(stat)));
    LR_TRY(lr_check_output("out", out, length, 1 + model->problem.design.features, 1));
    if (stat == LINREG_TERM_VIF)
        return find_inflations(model, out);
    if (needs_of(stat) == LR_WITH(ERRORS))
        return find_error_figures(model, target, stat, out);
    for (size_t term = 0; term <= model->problem.design.features; term++)
        out[term] = description(model, target, stat, term);
    return LINREG_OK;
}

linreg_status linreg_model_covariance(const linreg_model *model, size_t target, double *out,
                                      size_t length) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    const size_t terms = 1 + model->problem.design.features;
    LR_TRY(lr_check_output("out", out, length, terms, terms));
    const lr_covariance covariance = lr_covariance_of(model, target);
    LR_ARENA(arena);
    const size_t size = lr_dimensions(model);
    const lr_mat matrix = lr_take_mat(arena, size, size);
    lr_points points;
    LR_TRY(take_terms(arena, model, 0, size, &points));
    LR_TRY(lr_find_covariances(arena, covariance, &points, matrix));
    lr_kernels()->fill(NAN, out, terms * terms);
    for (size_t j = 0; j < size; j++) {
        const size_t term = term_at(model, j);
        for (size_t i = 0; i <= j; i++)
            out[term_at(model, i) * terms + term] = out[term * terms + term_at(model, i)] =
                lr_col(matrix, j)[i];
        if (isinf(lr_col(matrix, j)[j]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the variance of term %zu overflows", term);
    }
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
    LR_TRY(lr_check_model(model, target, LR_WITH(TRAINING_FIGURES)));
    const size_t features = model->problem.design.features;
    LR_TRY(lr_check_output("terms", terms, length, features, 1));
    LR_ARENA(arena);
    influence *ranked = lr_take(arena, features, sizeof *ranked);
    LR_TRY(arena->status);
    for (size_t j = 0; j < features; j++)
        ranked[j] = (influence){effect_of(model, target, j + 1), j + 1};
    qsort(ranked, features, sizeof *ranked, by_falling_effect);
    for (size_t j = 0; j < features; j++)
        terms[j] = ranked[j].term;
    return LINREG_OK;
}
