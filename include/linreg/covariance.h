/** @file
 * How the estimates' covariance is found.
 *
 * The model keeps the covariance that its options chose. Standard errors, t, p, intervals, the
 * overall F, tests, the summary and the saved file all follow it.
 *
 * The kinds from ::LINREG_COVARIANCE_HC0 on are *sandwiches*. They take one more pass over the
 * rows, so streams refuse them. They leave sigma, the likelihood and the rows' diagnostics as they
 * are, and have no prediction intervals and no sequential analysis of variance. With absorbed
 * effects, each is that of the fit without the rows that are alone in a level.
 */
#ifndef LINREG_COVARIANCE_H
#define LINREG_COVARIANCE_H

#include "matrix.h"
#include "status.h"

/** The kinds of covariance. There are n rows, the rank is k, and a row has residual r and leverage
 * h. */
typedef enum linreg_covariance {
    /** The default: rows are independent, with variance sigma^2 / weight. For a quantile it is
     * quantreg's `se = "ker"`. */
    LINREG_COVARIANCE_CLASSICAL = 0,
    /** None is kept, so the model is small and every classical figure is refused. */
    LINREG_COVARIANCE_NONE = 1,
    /** Each weight is 1 / variance, and no sigma scales it. Tests use the normal and chi-square
     * tails, and work for an exact fit too. */
    LINREG_COVARIANCE_KNOWN = 2,
    LINREG_COVARIANCE_HC0 = 3, /**< Each row has its own variance, estimated by r^2. */
    LINREG_COVARIANCE_HC1 = 4, /**< By r^2 n / (n - k). */
    LINREG_COVARIANCE_HC2 = 5, /**< By r^2 / (1 - h). NaN if a row has leverage 1. */
    LINREG_COVARIANCE_HC3 = 6, /**< By r^2 / (1 - h)^2. NaN if a row has leverage 1. */
    /** Rows may be correlated within a cluster; see linreg_options_add_cluster(). With G clusters,
     * the factor is G / (G - 1) (n - 1) / (n - k), and tests have G - 1 degrees of freedom. With
     * two columns of clusters, G is the smaller count. */
    LINREG_COVARIANCE_CLUSTER = 7,
    /** Rows may be correlated with their neighbours in time; see linreg_options_set_lags(). With a
     * column of units (linreg_options_set_panel()) lags stay within a unit. For T periods the
     * factor is then T / (T - 1) (n - 1) / (n - k), and tests have T - 1 degrees of freedom. */
    LINREG_COVARIANCE_NEWEY_WEST = 8,
    /** Newey-West on the sums over each period, so that units may be correlated with each other
     * too. It needs linreg_options_set_panel(), and has the same factor. */
    LINREG_COVARIANCE_DRISCOLL_KRAAY = 9,
    /** (G - 1) / G times the sum of squares of the estimates without each of G clusters, about the
     * estimate itself. It takes one column of clusters, and suits few or unequal ones. An estimate
     * that some cluster alone determines has an error of NaN. */
    LINREG_COVARIANCE_JACKKNIFE = 10
} linreg_covariance;

/** Chooses the covariance.
 *
 * A penalised, bounded or iterative fit has none, and fails with ::LINREG_ERROR_UNSUPPORTED for any
 * but the first two kinds.
 */
LINREG_API linreg_status linreg_options_set_covariance(linreg_options *options,
                                                       linreg_covariance kind);

/** Sets how many periods apart correlated rows may be, under Newey-West and Driscoll-Kraay.
 *
 * Rows that are j apart count with Bartlett's weight, 1 - j / (lags + 1). Without a column of
 * times each row is a period, and absent rows leave no gap. For T periods the default is
 * floor(4 (T / 100)^(2/9)). A fit with T lags or more fails with ::LINREG_ERROR_ARGUMENT, and one
 * with lags and another covariance with ::LINREG_ERROR_UNSUPPORTED.
 */
LINREG_API linreg_status linreg_options_set_lags(linreg_options *options, size_t lags);

#endif
