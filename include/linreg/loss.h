/** @file
 * Losses that resist outliers.
 *
 * They work wherever the rows are in memory, so not in a stream. Huber's and the bisquare loss also
 * take penalties, constraints and absorbed columns. docs/combinations.md has the rest.
 */
#ifndef LINREG_LOSS_H
#define LINREG_LOSS_H

#include "matrix.h"
#include "status.h"

/** What a fit minimises. Later releases may add values. */
typedef enum linreg_loss {
    /** Least squares, the default. It has no parameter. */
    LINREG_LOSS_SQUARED = 0,
    /** Squared up to `parameter` scales from the fit, 1.345 by default, and linear beyond. The
     * scale is the median absolute residual / 0.6745, as in MASS's `rlm`. If it falls to 0, the
     * fit is its limit. */
    LINREG_LOSS_HUBER = 1,
    /** Tukey's, which ignores a row past `parameter` scales, 4.685 by default. It isn't convex:
     * the answer is the one that reweighting reaches from least squares. */
    LINREG_LOSS_BISQUARE = 2,
    /** The pinball loss, which fits the quantile `parameter` of y: between 0 and 1, and the median
     * by default. */
    LINREG_LOSS_QUANTILE = 3
} linreg_loss;

/** Chooses the loss. A `parameter` of 0 is its default.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such loss, or the parameter is outside its range.
 */
LINREG_API linreg_status linreg_options_set_loss(linreg_options *options, linreg_loss loss,
                                                 double parameter);

/** The weight from 0 to 1 that a Huber or bisquare model gives to each row, for its residual.
 *
 * On the training data these are the fit's final weights, `rlm`'s `w`, and rows near 0 were set
 * aside. `weights` is the rows' own, or linreg_none(). `out` takes rows x targets values,
 * row-major, with NaN for a row that is absent.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The model has another loss.
 * @retval LINREG_ERROR_SHAPE x or y has other columns than the model, or `out` is too short.
 * @retval LINREG_ERROR_NOT_FINITE A cell is NaN or infinite.
 */
LINREG_API linreg_status linreg_model_loss_weights(const linreg_model *model, linreg_matrix x,
                                                   linreg_matrix y, linreg_matrix weights,
                                                   double *out, size_t length);

#endif
