#include "stats/overall.h"

#include "stats/applies.h"
#include "stats/distributions.h"

static double square(double a) {
    return a * a;
}

static double model_df(const linreg_model *model) {
    return (double)model->rank - (model->problem.design.intercept ? 1 : 0);
}

/* Least squares splits the total in two, and that form keeps the digits of an R2 near 0. */
static double r2(const linreg_model *model, size_t target) {
    const lr_target_fit *fit = &model->fits[target];
    const double total = lr_model_spread(model, model->problem.design.features + target);
    if (total == 0)
        return NAN;
    if (lr_model_is_classical(model))
        return 1 / (1 + square(fit->residual / fit->explained));
    return 1 - square(fit->residual / total);
}

static double adjusted_r2(const linreg_model *model, size_t target) {
    const double plain = r2(model, target);
    return plain - (1 - plain) * model_df(model) / lr_residual_df(model);
}

static double f_statistic(const linreg_model *model, size_t target) {
    const lr_target_fit *fit = &model->fits[target];
    if (model_df(model) == 0 || isnan(r2(model, target)))
        return NAN;
    return square(fit->explained / fit->residual) * lr_residual_df(model) / model_df(model);
}

/* A row's variance is sigma^2 / weight, and the weights' mean cancels out. */
static double log_likelihood(const linreg_model *model, size_t target) {
    const double unit_entropy = 1.41893853320467274178; /* log sqrt(2 pi e) */
    if (isnan(lr_residual_df(model)))
        return NAN;
    return model->log_weights / 2 -
           (double)model->rows * (unit_entropy + log(model->fits[target].residual));
}

double lr_overall(const linreg_model *model, size_t target, linreg_stat stat) {
    const double rows = (double)model->rows, parameters = (double)model->rank + 1;
    const double residual = model->fits[target].residual * sqrt(model->mean_weight);
    switch (stat) {
    case LINREG_STAT_ROWS:
        return rows;
    case LINREG_STAT_RSS:
        return rows * residual * residual;
    case LINREG_STAT_R2:
        return r2(model, target);
    case LINREG_STAT_ADJUSTED_R2:
        return adjusted_r2(model, target);
    case LINREG_STAT_SIGMA:
        return residual * sqrt(rows / lr_residual_df(model));
    case LINREG_STAT_DF_MODEL:
        return model_df(model);
    case LINREG_STAT_DF_RESIDUAL:
        return model->residual_df;
    case LINREG_STAT_F:
        return f_statistic(model, target);
    case LINREG_STAT_F_P_VALUE:
        return lr_f_tail(f_statistic(model, target), model_df(model), lr_residual_df(model));
    case LINREG_STAT_LOG_LIKELIHOOD:
        return log_likelihood(model, target);
    case LINREG_STAT_AIC:
        return 2 * parameters - 2 * log_likelihood(model, target);
    case LINREG_STAT_BIC:
        return log(rows) * parameters - 2 * log_likelihood(model, target);
    case LINREG_STAT_CONDITION:
        return model->figures & LR_GIVES_RANK ? model->condition : NAN;
    case LINREG_STAT_DIGITS:
        return model->fits[target].digits;
    default:
        return (double)model->iterations;
    }
}

static unsigned needs_of(linreg_stat stat) {
    switch (stat) {
    case LINREG_STAT_ROWS:
    case LINREG_STAT_RSS:
    case LINREG_STAT_R2:
    case LINREG_STAT_CONDITION:
    case LINREG_STAT_DIGITS:
    case LINREG_STAT_ITERATIONS:
        return LR_GIVES_TRAINING;
    default:
        return LR_GIVES_CLASSICAL;
    }
}

linreg_status linreg_model_stat(const linreg_model *model, size_t target, linreg_stat stat,
                                double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    if ((unsigned)stat > LINREG_STAT_ITERATIONS)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no statistic %d", (int)stat);
    LR_TRY(lr_check_model(model, target, needs_of(stat)));
    const double value = lr_overall(model, target, stat);
    if (isinf(value) && (stat == LINREG_STAT_RSS || stat == LINREG_STAT_SIGMA))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the residual sum of squares overflows");
    *out = value;
    return LINREG_OK;
}
