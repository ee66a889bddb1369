/** @file
 * The ways to get a model from data that is in memory, or from known coefficients.
 */
#ifndef LINREG_FIT_H
#define LINREG_FIT_H

#include "matrix.h"
#include "status.h"

/** Fits y = b + w.x. By default it is the least-squares solution, to the last digit or nearly.
 *
 * `x` has a row for each observation, and `y` has the same rows and a column for each target.
 * Dependent columns, or more columns than rows, give the pseudo-inverse solution: of all the best
 * w, the shortest in your units. Free the model with linreg_model_free().
 *
 * Any number of rows will do. There can be 2^24 features and 2^24 targets. The closed form holds a
 * matrix of min(rows, features) x (features + targets) doubles, and refuses one of more than 2^30:
 * that allows 32,000 features for any number of rows.
 *
 * @retval LINREG_ERROR_ARGUMENT A matrix is empty or malformed, or a category has no such level.
 * @retval LINREG_ERROR_SHAPE The rows of x and y differ, or x is not as the options describe it.
 * @retval LINREG_ERROR_NOT_FINITE A cell is NaN or infinite. The message names the first.
 * @retval LINREG_ERROR_LIMIT The problem is past a limit, or a coefficient overflows.
 * @retval LINREG_ERROR_DEPENDENT ::LINREG_SOLVER_QR met dependent columns, or rounding would decide
 * the powers of a column that is far from 0.
 * @retval LINREG_ERROR_UNDEFINED The instruments don't identify the model.
 * @retval LINREG_ERROR_UNSUPPORTED The options don't go together, or with this input.
 * @retval LINREG_ERROR_DIVERGED The learning rate is too large.
 * @retval LINREG_ERROR_CANCELLED The progress callback returned false.
 */
LINREG_API linreg_status linreg_fit(linreg_matrix x, linreg_matrix y, const linreg_options *options,
                                    linreg_model **model);

/** Like linreg_fit(), minimising the sum of weight * residual^2.
 *
 * `weights` is one column, or linreg_none(). They are precision weights, as in R's `lm`: a row's
 * variance is inversely proportional to its weight. A row of weight 0 is absent, whatever it holds.
 * Negative, non-finite and all-zero weights are refused.
 */
LINREG_API linreg_status linreg_fit_weighted(linreg_matrix x, linreg_matrix y,
                                             linreg_matrix weights, const linreg_options *options,
                                             linreg_model **model);

/** Builds a model that was trained elsewhere. It predicts and scores, but has no statistics.
 *
 * `coefficients` has a row for each feature and a column for each target. `intercepts` has a value
 * for each target, as one column or one row, or is linreg_none(). Of the options, only the formula,
 * the degree, the comment, whether missing cells are skipped, the panel, and the descriptions of
 * columns and targets are used. A formula needs described columns. Free the model with
 * linreg_model_free().
 *
 * @retval LINREG_ERROR_SHAPE The coefficients don't match the intercepts or the options.
 */
LINREG_API linreg_status linreg_model_from_coefficients(linreg_matrix coefficients,
                                                        linreg_matrix intercepts,
                                                        const linreg_options *options,
                                                        linreg_model **model);

#endif
