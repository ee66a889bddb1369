#include "model/assemble.h"

#include "model/constrained.h"
#include "model/reported.h"

static void describe_training(const lr_moments *moments, linreg_model *model) {
    const double rows = (double)moments->rows, mean_weight = moments->weight / rows;
    const double root_weight = sqrt(moments->weight);
    model->rows = moments->rows;
    model->mean_weight = mean_weight / moments->weight_scale;
    model->log_weights =
        moments->log_weights - (model->mean_weight == 1 ? 0 : rows * log(model->mean_weight));
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const lr_column *column = &moments->columns[j];
        const double unit = 1 / column->scale;
        model->means[j] = column->mean.hi * unit;
        model->means_low[j] = column->mean.lo * unit;
        model->exact[j] = column->exact;
        model->deviations[j] = column->norm / root_weight * unit;
    }
}

/* The prediction at the means as the model holds them, without their low parts. */
static double at_rounded_means(const lr_estimate *estimate, const lr_moments *moments,
                               bool intercept, size_t target) {
    const lr_dd *w = estimate->coefficients + target * moments->features;
    const lr_dd y = moments->columns[moments->features + target].mean;
    lr_dd sum = intercept ? (lr_dd){y.hi, y.lo + estimate->offsets[target]} : lr_dd_of(0);
    if (estimate->intercepts) {
        sum = estimate->intercepts[target];
        intercept = false; /* so nothing is measured from the means */
    }
    for (size_t j = 0; j < moments->features; j++) {
        if (w[j].hi == 0)
            continue;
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
    const bool intercept = model->problem.design.intercept;
    const double scale = moments->columns[features + target].scale;
    const double at_means = at_rounded_means(estimate, moments, intercept, target);
    double offsets = 0, spreads = 0;
    for (size_t j = 0; j < features; j++) {
        const lr_column *column = &moments->columns[j];
        const double w = estimate->coefficients[target * features + j].hi;
        model->coefficients[target * features + j] = 0;
        if (w == 0)
            continue;
        offsets += fabs(w * column->mean.hi);
        spreads += fabs(w * column->norm);
        const double coefficient = lr_unscale(w, column->scale, scale) + 0.0; /* turns -0 into 0 */
        model->coefficients[target * features + j] = coefficient;
        if (!isfinite(coefficient))
            return LR_FAIL(LINREG_ERROR_LIMIT,
                           "the coefficient of %.200s overflows: rescale it or y",
                           model->term_names[1 + j]);
    }
    /* Predict about the means where b + w.x would lose more than 4 bits to cancellation. */
    model->centred |= offsets > 16 * (fabs(at_means) + spreads / sqrt(moments->weight));
    const double b = intercept ? lr_estimate_at(estimate, moments, true, target, NULL).hi : 0;
    model->intercepts[target] = fabs(b) <= estimate->bounds[target].intercept ? 0 : b / scale;
    model->fits[target] = (lr_target_fit){
        .at_means = at_means / scale,
        .residual = sqrt(estimate->residual_squares[target] / moments->weight) / scale,
        .digits = NAN};
    if (estimate->scales) {
        const lr_scale robust = estimate->scales[target];
        model->fits[target].scale = robust.scale / sqrt(moments->weight_scale) / scale;
        model->fits[target].error_of_mean = robust.deviation / sqrt(moments->weight) / scale;
    }
    if (!isfinite(model->intercepts[target]))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the intercept overflows: centre x, or rescale y");
    return LINREG_OK;
}

linreg_status lr_model_take_estimate(const lr_moments *moments, const lr_estimate *estimate,
                                     linreg_model *model) {
    model->iterations = estimate->iterations;
    model->converged = estimate->converged;
    model->centred = false;
    for (size_t target = 0; target < moments->targets; target++)
        LR_TRY(describe_target(moments, estimate, target, model));
    return LINREG_OK;
}

static linreg_status describe_estimate(const lr_moments *moments, const lr_estimate *estimate,
                                       linreg_model *model) {
    model->method = estimate->method;
    model->figures = lr_figures_of(&model->problem, model->method);
    model->condition = NAN;
    describe_training(moments, model);
    return lr_model_take_estimate(moments, estimate, model);
}

linreg_status lr_model_of_estimate(const lr_problem *problem, const lr_moments *moments,
                                   const lr_estimate *estimate, linreg_model **model) {
    LR_TRY(lr_model_new(problem, 0, model));
    for (size_t j = 0; j < moments->features; j++)
        if (!lr_column_varies(moments, j, problem->design.intercept))
            (*model)->states[j] = LINREG_STATE_CONSTANT;
    LR_TRY(lr_keep_model_if(describe_estimate(moments, estimate, *model), model));
    lr_mark_bounds(*model);
    return lr_keep_model_if(lr_model_find_empty_cells(*model), model);
}

static linreg_status describe_solution(const lr_solution *solution, linreg_model *model) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    LR_TRY(describe_estimate(moments, &solution->estimate, model));
    model->rank = system->basic - system->restrictions + system->problem->design.intercept;
    model->residual_df = (double)model->rows - (double)model->rank;
    model->condition = system->condition;
    memcpy(model->states, system->states, moments->features);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].digits = solution->digits[target];
    if (model->problem.design.origins)
        LR_TRY(lr_report_terms(solution, model));
    if (!(model->figures & LR_KEEPS_FACTOR))
        return LINREG_OK;
    memcpy(model->order, system->order, moments->features * sizeof(size_t));
    lr_mat_copy(system->factor, model->factor);
    for (size_t target = 0; target < moments->targets; target++)
        model->fits[target].explained =
            sqrt(solution->explained_squares[target] / moments->weight) /
            moments->columns[moments->features + target].scale;
    return LINREG_OK;
}

linreg_status lr_model_of_solution(const lr_solution *solution, linreg_model **model) {
    const lr_system *system = &solution->system;
    const unsigned figures = lr_figures_of(system->problem, solution->estimate.method);
    const size_t basic = figures & LR_KEEPS_FACTOR ? system->basic : 0;
    LR_TRY(lr_model_new(system->problem, basic, model));
    LR_TRY(lr_keep_model_if(describe_solution(solution, *model), model));
    if (lr_is_constrained(system->problem))
        LR_TRY(lr_keep_model_if(lr_describe_constraints(system, *model), model));
    return lr_keep_model_if(lr_model_find_empty_cells(*model), model);
}
