#include "infer/terms.h"

#include "infer/applies.h"
#include "infer/distributions.h"
#include "terms/origins.h"

#include <stdlib.h>

enum {
    PANEL = 128
};

/* The intercept and the independent features, as contrasts, a panel of them at a time. */
typedef struct {
    lr_points points;
    size_t capacity, next; /* the next place: 0 for the intercept, and then those of the basis */
    size_t *terms;         /* of each point */
    double *variances, *contrast;
} term_panel;

static linreg_status panel_init(lr_arena *arena, const linreg_model *model, size_t most,
                                term_panel *panel) {
    panel->capacity = lr_min(lr_dimensions(model), most);
    panel->next = model->problem.design.intercept ? 0 : 1;
    panel->terms = lr_take(arena, panel->capacity, sizeof(size_t));
    panel->variances = lr_take(arena, panel->capacity, sizeof(double));
    panel->contrast = lr_take(arena, 1 + model->problem.design.features, sizeof(double));
    return lr_contrasts_init(arena, model, panel->capacity, &panel->points);
}

/* Returns false after the last. The features' states say which are estimable, so only the intercept
   needs the mask. */
static bool next_panel(term_panel *panel) {
    lr_points *points = &panel->points;
    const linreg_model *model = points->model;
    for (points->count = 0; panel->next < lr_dimensions(model) && points->count < panel->capacity;
         panel->next++) {
        const size_t term = panel->next == 0 ? 0 : 1 + model->order[panel->next - 1];
        if (term > 0 && model->states[term - 1] != LINREG_STATE_INDEPENDENT)
            continue;
        memset(panel->contrast, 0, (1 + model->problem.design.features) * sizeof(double));
        panel->contrast[term] = 1;
        lr_contrast_to_fitted(&model->problem.design, panel->contrast);
        panel->terms[points->count] = term;
        lr_add_contrast(points, panel->contrast);
    }
    lr_whiten(points);
    lr_points intercept = *points;
    intercept.count = 1;
    if (points->count > 0 && panel->terms[0] == 0)
        lr_points_mask(&intercept);
    return points->count > 0;
}

linreg_status lr_standard_errors(lr_covariance covariance, double *out) {
    term_panel panel;
    LR_ARENA(arena);
    LR_TRY(panel_init(arena, covariance.model, PANEL, &panel));
    lr_kernels()->fill(NAN, out, 1 + covariance.model->problem.design.features);
    while (next_panel(&panel)) {
        LR_TRY(lr_variances(arena, &covariance, &panel.points, panel.variances));
        for (size_t i = 0; i < panel.points.count; i++)
            out[panel.terms[i]] =
                lr_contrast_error(&covariance, panel.variances[i], panel.points.exponents[i]);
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

double lr_error_figure(const lr_covariance *covariance, linreg_term_stat stat, double estimate,
                       double error) {
    if (stat == LINREG_TERM_STD_ERROR)
        return error;
    const double t = lr_t_value(covariance, estimate, error);
    return stat == LINREG_TERM_T_VALUE ? t : lr_t_tails(t, covariance->df);
}

/* How far the prediction changes when a feature grows by its deviation. */
static double effect_of(const linreg_model *model, size_t target, size_t term) {
    return lr_term_estimate(model, target, term) * model->reported.deviations[term - 1];
}

double lr_term_standardized(const linreg_model *model, size_t target, size_t term) {
    const double deviation = model->deviations[model->problem.design.features + target];
    return term == 0 || deviation == 0 ? NAN : effect_of(model, target, term) / deviation;
}

static double description(const linreg_model *model, size_t target, linreg_term_stat stat,
                          size_t term) {
    const double rows = lr_counted_rows(model);
    switch (stat) {
    case LINREG_TERM_ESTIMATE:
        return lr_term_estimate(model, target, term);
    case LINREG_TERM_STANDARDIZED:
        return lr_term_standardized(model, target, term);
    case LINREG_TERM_MEAN:
        return term == 0 ? NAN : model->reported.means[term - 1];
    default:
        return term == 0 ? NAN : model->reported.deviations[term - 1] * sqrt(rows / (rows - 1));
    }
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
    switch (stat) {
    case LINREG_TERM_ESTIMATE:
        return 0;
    case LINREG_TERM_STANDARDIZED:
    case LINREG_TERM_MEAN:
    case LINREG_TERM_SD:
        return LR_WITH(TRAINING_FIGURES);
    case LINREG_TERM_VIF:
        return LR_WITH(INFLATION);
    default:
        return LR_WITH(ERRORS);
    }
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
    term_panel all;
    LR_TRY(panel_init(arena, model, terms, &all));
    (void)next_panel(&all);
    const lr_mat products = lr_take_mat(arena, all.points.count, all.points.count);
    LR_TRY(arena->status);
    LR_TRY(lr_variances(arena, &covariance, &all.points, all.variances));
    LR_TRY(lr_covariances(arena, &covariance, &all.points, products));
    lr_kernels()->fill(NAN, out, terms * terms);
    double *units = all.variances;
    for (size_t j = 0; j < products.cols; j++) {
        units[j] =
            isnan(units[j]) ? NAN : lr_contrast_error(&covariance, 1, all.points.exponents[j]);
        for (size_t i = 0; i <= j; i++)
            out[all.terms[i] * terms + all.terms[j]] = out[all.terms[j] * terms + all.terms[i]] =
                units[i] * lr_col(products, j)[i] * units[j];
        if (isinf(out[all.terms[j] * (terms + 1)]))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the variance of term %zu overflows", all.terms[j]);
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
