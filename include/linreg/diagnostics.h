/** @file
 * Checks on a fit that need its data again.
 *
 * Pass the x, y and weights that the model was fitted to. Nothing of size rows x rows is formed.
 * All but the plain residuals are *classical*, as inference.h defines it, and fail with
 * ::LINREG_ERROR_SHAPE if the number of rows, their total weight or a column's spread is not the
 * fit's. Without absorbed effects or equalities, they keep 8 digits with a value a billion times
 * the rest. A model from a stream that has decayed refuses them.
 */
#ifndef LINREG_DIAGNOSTICS_H
#define LINREG_DIAGNOSTICS_H

#include "hypothesis.h"

/** Figures that each row has. They are NaN for a row of weight 0, and the last three for a row of
 * leverage 1. Only a row that the others say nothing about has a leverage of exactly 1. */
typedef enum linreg_row_stat {
    LINREG_ROW_RESIDUAL = 0,      /**< y less its prediction, for any model and any rows. */
    LINREG_ROW_LEVERAGE = 1,      /**< The diagonal of the hat matrix: R's `hatvalues`. */
    LINREG_ROW_STANDARDIZED = 2,  /**< The residual over its standard error: R's `rstandard`. */
    LINREG_ROW_STUDENTIZED = 3,   /**< The same, with sigma from the other rows: R's `rstudent`. */
    LINREG_ROW_COOKS_DISTANCE = 4 /**< How far the fit moves without the row. */
} linreg_row_stat;

/** Gives a figure for every row. `y` has all the model's targets, and `out` takes one's rows. */
LINREG_API linreg_status linreg_model_row_stats(const linreg_model *model, size_t target,
                                                linreg_row_stat stat, linreg_matrix x,
                                                linreg_matrix y, linreg_matrix weights, double *out,
                                                size_t length);

/** The sandwich estimators, by what stands for a row's variance. h is the row's leverage. */
typedef enum linreg_robust {
    LINREG_ROBUST_HC0 = 0, /**< r^2 */
    LINREG_ROBUST_HC1 = 1, /**< r^2 rows / (rows - rank) */
    LINREG_ROBUST_HC2 = 2, /**< r^2 / (1 - h) */
    LINREG_ROBUST_HC3 = 3  /**< r^2 / (1 - h)^2 */
} linreg_robust;

/** Standard errors that hold when the rows' variances differ: 1 + features values.
 *
 * HC2 and HC3 are NaN if a row has leverage 1, unless it is a singleton of absorbed effects.
 * ::LINREG_ROW_LEVERAGE shows which row it is. To have t, p and tests follow such errors too, use
 * linreg_options_set_covariance().
 */
LINREG_API linreg_status linreg_model_robust_std_errors(const linreg_model *model, size_t target,
                                                        linreg_robust kind, linreg_matrix x,
                                                        linreg_matrix y, linreg_matrix weights,
                                                        double *out, size_t length);

/** Tests of what the classical covariance assumes. */
typedef enum linreg_residual_test {
    /** That the residuals' variance doesn't follow the features: lmtest's `bptest`, studentised. */
    LINREG_RESIDUALS_BREUSCH_PAGAN = 0,
    /** That residuals up to `order` periods apart are uncorrelated: lmtest's `bgtest`. Lags follow
     * the model's panel if it has one, and otherwise the rows' order. */
    LINREG_RESIDUALS_BREUSCH_GODFREY = 1
} linreg_residual_test;

/** Tests a fit's residuals, each times the root of its weight.
 *
 * The statistic is chi-square, so `f` is that over `df1`, and `df2` is infinite. It is NaN for an
 * exact fit. Only the second kind reads `order`.
 *
 * @retval LINREG_ERROR_ARGUMENT `order` is 0 or not under the number of periods; two rows of one
 * unit have the same time; or columns were absorbed and no panel was set.
 */
LINREG_API linreg_status linreg_model_residual_test(const linreg_model *model, size_t target,
                                                    linreg_residual_test kind, size_t order,
                                                    linreg_matrix x, linreg_matrix y,
                                                    linreg_matrix weights, linreg_test *out);

#endif
