/* The options that choose the covariance. */
#include "run/fit/options.h"

linreg_status linreg_options_set_covariance(linreg_options *options, linreg_covariance kind) {
    LR_REQUIRE(options);
    if ((unsigned)kind > LINREG_COVARIANCE_JACKKNIFE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of covariance %d", (int)kind);
    options->problem.covariance = kind;
    return LINREG_OK;
}

linreg_status linreg_options_set_lags(linreg_options *options, size_t lags) {
    LR_REQUIRE(options);
    options->problem.lags = lags;
    options->problem.has_lags = true;
    return LINREG_OK;
}
