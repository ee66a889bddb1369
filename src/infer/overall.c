/* Figures of a target's fit as a whole. */

#include "infer/applies.h"
#include "infer/distributions.h"
#include "infer/wald.h"
#include "model/effects.h"

#include <float.h>

/* Two models have the same data if its figures agree to this fraction of their spread. */
static const double same_figure = 1e-9;

/* The larger of two nested fits may seem worse by this fraction of its residual, which is 1e-10 of
   the squares, and by the rounding error of y. */
static const double residual_slack = 1e-5, rounding_of_y = 1e-13;

static double model_df(const linreg_model *model) {
    return (double)model->rank - (model->problem.design.intercept ? 1 : 0);
}

/* Least squares splits the total in two, and that form keeps the digits of an R2 near 0. */
static double r2(const linreg_model *model, size_t target) {
    const lr_target_fit *fit = &model->fits[target];
    const double total = lr_model_spread(model, model->problem.design.features + target);
    if (total == 0)
        return NAN;
    if (lr_model_is_classical(model) && !lr_is_constrained(&model->problem) &&
        model->problem.design.endogenous == 0)
        return 1 / (1 + pow(fit->residual / fit->explained, 2));
    return 1 - pow(fit->residual / total, 2);
}

/* The root mean square that the features explain. Equalities allow the model with no features only
   if their values are all 0. */
static double explained_of(const linreg_model *model, size_t target) {
    const lr_constraints *constraints = &model->problem.constraints;
    const size_t features = model->problem.design.features;
    if (constraints->equalities == 0)
        return model->fits[target].explained;
    for (size_t k = 0; k < constraints->equalities; k++)
        if (lr_equality(constraints, k)[features] != 0)
            return NAN;
    return lr_model_spread(model, features + target) * sqrt(fdim(r2(model, target), 0));
}

/* Under equalities, the model with no features may not be one of those allowed, so a sandwich has
   no such test. */
linreg_status lr_overall_test(const linreg_model *model, size_t target, linreg_test *out) {
    const lr_covariance covariance = lr_covariance_of(model, target);
    const double df =
        model->sandwich && model->effects ? (double)model->factor.rows : model_df(model);
    const double t = lr_t_value(&covariance, explained_of(model, target), covariance.unit);
    *out = lr_f_test(&covariance, df > 0 && !model->sandwich ? t * t / df : NAN, df);
    LR_ARENA(arena);
    return model->sandwich && !model->restriction.values
               ? lr_test_features(arena, covariance, 0, out)
               : LINREG_OK;
}

/* A row's variance is sigma^2 / weight, and the weights' mean cancels out. */
static double log_likelihood(const linreg_model *model, size_t target) {
    const double unit_entropy = 1.41893853320467274178; /* log sqrt(2 pi e) */
    if (isnan(lr_residual_df(model)))
        return NAN;
    return model->log_weights / 2 -
           lr_counted_rows(model) * (unit_entropy + log(model->fits[target].residual));
}

double lr_overall(const linreg_model *model, size_t target, linreg_stat stat) {
    const double rows = (double)model->rows, parameters = (double)model->rank + 1;
    const double residual = model->fits[target].residual * sqrt(model->mean_weight);
    const double within = model->effects ? model->effects->within[target] : 0;
    switch (stat) {
    case LINREG_STAT_ROWS:
        return lr_counted_rows(model);
    case LINREG_STAT_RSS:
    case LINREG_STAT_CHI_SQUARE:
        return rows * residual * residual;
    case LINREG_STAT_R2:
        return r2(model, target);
    case LINREG_STAT_ADJUSTED_R2:
        return r2(model, target) -
               (1 - r2(model, target)) * model_df(model) / lr_residual_df(model);
    case LINREG_STAT_SIGMA:
        if (model->problem.loss.kind == LINREG_LOSS_QUANTILE)
            return NAN;
        return model->figures & LR_GIVES_SCALED ? model->fits[target].scale
                                                : residual * sqrt(rows / lr_residual_df(model));
    case LINREG_STAT_DF_MODEL:
        return model_df(model);
    case LINREG_STAT_DF_RESIDUAL:
        return fmax(model->residual_df, 0); /* a decayed stream may count fewer rows than terms */
    case LINREG_STAT_LOG_LIKELIHOOD:
        return log_likelihood(model, target);
    case LINREG_STAT_AIC:
        return 2 * parameters - 2 * log_likelihood(model, target);
    case LINREG_STAT_BIC:
        return log(lr_counted_rows(model)) * parameters - 2 * log_likelihood(model, target);
    case LINREG_STAT_CONDITION:
        return model->figures & LR_GIVES_RANK ? model->condition : NAN;
    case LINREG_STAT_DIGITS:
        return model->fits[target].digits;
    case LINREG_STAT_RANK:
        return (double)model->rank;
    case LINREG_STAT_DF_TESTS:
        return fmax(lr_covariance_of(model, target).df, 0);
    case LINREG_STAT_CHI_SQUARE_P_VALUE:
        return lr_f_tail(rows * residual * residual / model->residual_df, model->residual_df,
                         INFINITY);
    case LINREG_STAT_R2_WITHIN:
        return within > 0 ? 1 - pow(model->fits[target].residual / within, 2) : NAN;
    default:
        return (double)model->iterations;
    }
}

static lr_abilities needs_of(linreg_stat stat) {
    if (stat == LINREG_STAT_ROWS || stat == LINREG_STAT_RSS || stat == LINREG_STAT_R2 ||
        stat == LINREG_STAT_R2_WITHIN || stat == LINREG_STAT_CONDITION ||
        stat == LINREG_STAT_DIGITS || stat == LINREG_STAT_ITERATIONS)
        return LR_WITH(TRAINING_FIGURES);
    if (stat == LINREG_STAT_SIGMA || stat == LINREG_STAT_DF_MODEL ||
        stat == LINREG_STAT_DF_RESIDUAL || stat == LINREG_STAT_DF_TESTS)
        return LR_WITH(ERRORS);
    if (stat == LINREG_STAT_LOG_LIKELIHOOD || stat == LINREG_STAT_AIC || stat == LINREG_STAT_BIC)
        return LR_WITH(LIKELIHOOD);
    return stat == LINREG_STAT_RANK ? LR_WITH(RANK) : LR_WITH(OVERALL_TESTS);
}

linreg_status linreg_model_stat(const linreg_model *model, size_t target, linreg_stat stat,
                                double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    if ((unsigned)stat > LINREG_STAT_R2_WITHIN)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no statistic %d", (int)stat);
    LR_TRY(lr_check_model(model, target, needs_of(stat)));
    if ((stat == LINREG_STAT_CHI_SQUARE || stat == LINREG_STAT_CHI_SQUARE_P_VALUE) &&
        model->problem.covariance != LINREG_COVARIANCE_KNOWN)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "chi-square needs the rows' variances: fit with weights of 1 / variance and "
                       "LINREG_COVARIANCE_KNOWN");
    if (stat == LINREG_STAT_F || stat == LINREG_STAT_F_P_VALUE) {
        linreg_test test;
        LR_TRY(lr_overall_test(model, target, &test));
        *out = stat == LINREG_STAT_F ? test.f : test.p;
        return LINREG_OK;
    }
    const double value = lr_overall(model, target, stat);
    if (isinf(value) &&
        (stat == LINREG_STAT_RSS || stat == LINREG_STAT_SIGMA || stat == LINREG_STAT_CHI_SQUARE))
        return LR_FAIL(LINREG_ERROR_LIMIT, "the residual sum of squares overflows");
    *out = value;
    return LINREG_OK;
}

/* The rest is the F test between two nested fits. */

static bool is_near(double a, double b, double size) {
    return fabs(a - b) <= same_figure * size + 4 * DBL_EPSILON * fabs(a);
}

static linreg_status check_same_data(const linreg_model *a, const linreg_model *b, size_t target) {
    const size_t a_y = a->problem.design.features + target,
                 b_y = b->problem.design.features + target;
    const double deviation = a->deviations[a_y];
    if (a->rows != b->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the models were fitted to %.0f and %.0f rows, but must have the same ones",
                       (double)a->rows, (double)b->rows);
    if (!is_near(a->mean_weight, b->mean_weight, a->mean_weight) ||
        !is_near(a->means[a_y], b->means[b_y], deviation) ||
        !is_near(deviation, b->deviations[b_y], deviation))
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the models were fitted to different weights or values of y");
    return LINREG_OK;
}

/* The root mean square that the larger fit gains. It is the difference of the residuals' squares,
   or of the explained ones, whichever are smaller. It is negative if the larger fit is worse. */
static double gain_of(const linreg_model *smaller, const linreg_model *larger, size_t target) {
    const lr_target_fit *before = &smaller->fits[target], *after = &larger->fits[target];
    const bool by_explained =
        after->explained < before->residual &&
        smaller->problem.design.intercept == larger->problem.design.intercept &&
        !lr_is_constrained(&smaller->problem) && !lr_is_constrained(&larger->problem);
    const double more = by_explained ? after->explained : before->residual;
    const double less = by_explained ? before->explained : after->residual;
    return copysign(sqrt(fabs(more - less)) * sqrt(more + less), more - less);
}

linreg_status linreg_model_compare(const linreg_model *smaller, const linreg_model *larger,
                                   size_t target, linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(smaller);
    LR_REQUIRE(larger);
    LR_REQUIRE(out);
    LR_TRY(lr_check_model(smaller, target, LR_WITH(COMPARISON)));
    LR_TRY(lr_check_model(larger, target, LR_WITH(COMPARISON)));
    if (smaller->problem.covariance != larger->problem.covariance)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "only one of the models has known variances");
    LR_TRY(check_same_data(smaller, larger, target));
    const double df = (double)larger->rank - (double)smaller->rank,
                 gain = gain_of(smaller, larger, target);
    const double size = lr_model_spread(larger, larger->problem.design.features + target);
    if (df <= 0 || -gain > residual_slack * larger->fits[target].residual + rounding_of_y * size)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the models aren't nested: the larger one %s",
                       df <= 0 ? "has no higher rank" : "fits worse");
    const lr_covariance covariance = lr_covariance_for_t(lr_covariance_of(larger, target));
    const double t = lr_t_value(&covariance, fmax(gain, 0), covariance.unit);
    *out = lr_f_test(&covariance, t * t / df, df);
    return LINREG_OK;
}
