/* The F test between two nested fits. */
#include "infer/applies.h"
#include "infer/covariance.h"

#include <float.h>

static bool is_near(double a, double b, double size) {
    return fabs(a - b) <= 1e-9 * size + 4 * DBL_EPSILON * fabs(a);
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
    if (df <= 0 || -gain > 1e-5 * larger->fits[target].residual + 1e-13 * size)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the models aren't nested: the larger one %s",
                       df <= 0 ? "has no higher rank" : "fits worse");
    const lr_covariance covariance = lr_covariance_for_t(lr_covariance_of(larger, target));
    const double t = lr_t_value(&covariance, fmax(gain, 0), covariance.unit);
    *out = lr_f_test(&covariance, t * t / df, df);
    return LINREG_OK;
}
