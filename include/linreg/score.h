/** @file
 * Judging predictions against the truth.
 */
#ifndef LINREG_SCORE_H
#define LINREG_SCORE_H

#include "matrix.h"
#include "status.h"

/** The measures of error. Means are weighted. Over several targets a metric is the mean of theirs.
 */
typedef enum linreg_metric {
    LINREG_METRIC_MSE = 0,  /**< The mean squared error. */
    LINREG_METRIC_RMSE = 1, /**< Its square root. */
    LINREG_METRIC_MAE = 2,  /**< The mean absolute error. */
    LINREG_METRIC_MAPE = 3, /**< The mean of |error / truth|: a fraction, not a percentage. */
    LINREG_METRIC_R2 = 4,   /**< 1 - MSE / the truth's variance. Higher is better. */
    /** The mean of q e where e = truth - prediction is positive, and of (q - 1) e elsewhere. q is
     * the quantile of the model's or the options' ::LINREG_LOSS_QUANTILE. Without that loss, and so
     * in linreg_score(), it fails with ::LINREG_ERROR_UNSUPPORTED. */
    LINREG_METRIC_PINBALL = 5
} linreg_metric;

/** Compares two matrices of the same shape. `weights` is one column, or linreg_none().
 *
 * @retval LINREG_ERROR_UNDEFINED MAPE met a truth of 0, or R2 a constant truth.
 * @retval LINREG_ERROR_NOT_FINITE A cell is NaN or infinite.
 * @retval LINREG_ERROR_LIMIT The result overflows, as the MSE of errors near 1e160 does.
 */
LINREG_API linreg_status linreg_score(linreg_metric metric, linreg_matrix truth,
                                      linreg_matrix predicted, linreg_matrix weights, double *out);

/** Predicts from `x` and scores against `y`, with no room needed for the predictions.
 *
 * A row whose prediction is undetermined is left out. It fails as linreg_predict() and
 * linreg_score() do.
 */
LINREG_API linreg_status linreg_model_score(const linreg_model *model, linreg_metric metric,
                                            linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                            double *out);

#endif
