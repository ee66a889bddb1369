/* Making a model: from a solver's answer in scaled units, or from the caller's coefficients. */
#include "fit/fit.h"

#include <linreg/fit.h>

/* Frees a model whose making failed. */
static linreg_status keep_if(linreg_status status, linreg_model **model) {
    if (status != LINREG_OK) {
        linreg_model_free(*model);
        *model = NULL;
    }
    return status;
}

static void describe_training(const lr_moments *moments, const lr_problem *problem,
                              linreg_model *model) {
    const double rows = (double)moments->rows, mean_weight = moments->weight / rows;
    const double root_weight = sqrt(moments->weight);
    model->penalty = problem->penalty;
    model->rows = moments->rows;
    model->mean_weight = mean_weight / moments->weight_scale;
    model->log_weights =
        moments->log_weights - (model->mean_weight == 1 ? 0 : rows * log(model->mean_weight));
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const lr_column *column = &moments->columns[j];
        const double unit = 1 / column->scale;
        model->means[j] = column->mean.hi * unit;
        model->means_low[j] = column->mean.lo * unit;
        model->deviations[j] = column->norm / root_weight * unit;
    }
}

/* w times feature_scale / target_scale, which may itself be out of range. */
static double unscale(double w, double feature_scale, double target_scale) {
    const double ratio = feature_scale / target_scale;
    return isnormal(ratio) ? w * ratio : ldexp(w, ilogb(feature_scale) - ilogb(target_scale));
}

/* The prediction at the means as the model holds them, without their low parts. */
static double at_rounded_means(const lr_estimate *estimate, const lr_moments *moments,
                               bool intercept, size_t target) {
    const lr_dd *w = estimate->coefficients + target * moments->features;
    const lr_dd y = moments->columns[moments->features + target].mean;
    lr_dd sum = intercept ? (lr_dd){y.hi, y.lo + estimate->offsets[target]} : lr_dd_of(0);
    for (size_t j = 0; j < moments->features; j++) {
        const lr_dd mean = moments->columns[j].mean;
        if (intercept)
            sum.lo -= w[j].hi * mean.lo;
        else
            sum = lr_dd_add(sum, lr_dd_multiply(w[j], lr_dd_of(mean.hi)));
    }
    return sum.hi + sum.lo;
}

static linreg_status describe_target(const lr_moments *moments, const lr_estimate *estimate,
                                     size_t target, linreg_model *model) {
    const size_t features = moments->features;
    const bool intercept = model->design.intercept;
    const double scale = moments->columns[features + target].scale;
    const double at_means = at_rounded_means(estimate, moments, intercept, target);
    double offsets = 0, spreads = 0;
    for (size_t j = 0; j < features; j++) {
        const lr_column *column = &moments->columns[j];
        const double w = estimate->coefficients[target * features + j].hi;
        offsets += fabs(w * column->mean.hi);
        spreads += fabs(w * column->norm);
        const double coefficient = unscale(w, column->scale, scale) + 0.0; /* turns -0 into 0 */
        model->coefficients[target * features + j] = coefficient;
        if (!isfinite(coefficient))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the coefficient of %.200s overflows: rescale it or y",
                           model->term_names[1 + j]);
    }
    /* Predict about the means where b + w.x would lose more than 4 bits to cancellation. */
    model->centred |= offsets > 16 * (fabs(at_means) + spreads / sqrt(moments->weight));
    model->intercepts[target] =
        intercept ? lr_estimate_at(estimate, moments, true, target, NULL).hi / scale : 0;
    model->fits[target] = (lr_target_fit){
        .at_means = at_means / scale,
        .residual = sqrt(estimate->residual_squares[target] / moments->weight) / scale,
        .digits = NAN};
    if (!isfinite(model->intercepts[target]))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the intercept overflows: centre x, or rescale y");
    return LINREG_OK;
}

static linreg_status describe_estimate(const lr_problem *problem, const lr_moments *moments,
                                       const lr_estimate *estimate, linreg_model *model) {
    model->method = estimate->method;
    model->iterations = estimate->iterations;
    model->converged = estimate->converged;
    model->condition = NAN;
    describe_training(moments, problem, model);
    for (size_t target = 0; target < moments->targets; target++)
        LR_TRY(describe_target(moments, estimate, target, model));
    return LINREG_OK;
}

linreg_status lr_model_of_estimate(const lr_design *design, const lr_problem *problem,
                                   const lr_moments *moments, const lr_estimate *estimate,
                                   linreg_model **model) {
    LR_TRY(lr_model_new(design, moments->targets, 0, model));
    for (size_t j = 0; j < moments->features; j++)
        if (!lr_column_varies(moments, j, problem->intercept))
            (*model)->states[j] = LINREG_STATE_CONSTANT;
    return keep_if(describe_estimate(problem, moments, estimate, *model), model);
}

static linreg_status describe_solution(const lr_solution *solution, linreg_model *model) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    LR_TRY(describe_estimate(&system->problem, moments, &solution->estimate, model));
    model->rank = system->basic + system->problem.intercept;
    model->condition = system->condition;
    model->rank_tolerance = system->problem.rank_tolerance;
    memcpy(model->states, system->states, moments->features);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].digits = solution->digits[target];
    if (!lr_model_is_classical(model))
        return LINREG_OK;
    memcpy(model->order, system->order, moments->features * sizeof(size_t));
    lr_mat_copy(system->factor, model->factor);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].explained =
            sqrt(solution->explained_squares[target] / moments->weight) /
            moments->columns[moments->features + target].scale;
    return LINREG_OK;
}

linreg_status lr_model_of_solution(const lr_design *design, const lr_solution *solution,
                                   linreg_model **model) {
    const lr_system *system = &solution->system;
    const size_t basic = lr_is_penalised(&system->problem.penalty) ? 0 : system->basic;
    LR_TRY(lr_model_new(design, system->reduction.moments.targets, basic, model));
    return keep_if(describe_solution(solution, *model), model);
}

static linreg_status copy_coefficients(const lr_view *w, const lr_view *b, linreg_model *model) {
    model->condition = NAN;
    for (size_t target = 0; target < w->cols; target++) {
        model->fits[target].digits = NAN;
        for (size_t j = 0; j < w->rows; j++) {
            const double value = model->coefficients[target * w->rows + j] =
                lr_view_cell(w, j, target);
            LR_TRY(lr_check_finite(w, "coefficients", j, target, value));
        }
        if (b->kind == LR_VIEW_NONE)
            continue;
        const size_t row = b->cols == 1 ? target : 0, col = target - row;
        model->intercepts[target] = lr_view_cell(b, row, col);
        LR_TRY(lr_check_finite(b, "intercepts", row, col, model->intercepts[target]));
    }
    return LINREG_OK;
}

static const char how_they_lie[] =
    "coefficients takes a row for each feature and a column for each target";

static linreg_status check_known_shapes(const lr_view *w, const lr_view *b) {
    if (w->rows == 0 || w->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "coefficients is empty: it is %zu x %zu", w->rows,
                       w->cols);
    if (w->cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "coefficients has %zu columns, and the limit is %d",
                       w->cols, LR_MOST_TARGETS);
    if (b->kind == LR_VIEW_NONE || (b->rows == w->cols && b->cols == 1) ||
        (b->rows == 1 && b->cols == w->cols))
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_SHAPE,
                   "coefficients is %zu x %zu, but intercepts is %zu x %zu: %s, and intercepts a "
                   "value for each target",
                   w->rows, w->cols, b->rows, b->cols, how_they_lie);
}

linreg_status linreg_model_from_coefficients(linreg_matrix coefficients, linreg_matrix intercepts,
                                             const linreg_options *options, linreg_model **model) {
    LR_REQUIRE(model);
    *model = NULL;
    lr_view w, b;
    LR_TRY(lr_view_open(&coefficients, "coefficients", &w));
    LR_TRY(lr_view_open(&intercepts, "intercepts", &b));
    LR_TRY(check_known_shapes(&w, &b));
    linreg_options terms = *lr_options_or_defaults(options);
    terms.problem.intercept = b.kind != LR_VIEW_NONE;
    const size_t columns = terms.described ? terms.described : lr_divide_up(w.rows, terms.degree);
    lr_design design;
    LR_TRY(lr_options_design(&terms, columns, &design));
    if (design.features != w.rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "coefficients is %zu x %zu, but the options' number of features is %zu: %s",
                       w.rows, w.cols, design.features, how_they_lie);
    LR_TRY(lr_model_new(&design, w.cols, 0, model));
    return keep_if(copy_coefficients(&w, &b, *model), model);
}
