/** @file
 * Bounds and equalities on the coefficients.
 *
 * They are in your units, hold for every target, and leave the intercept free. They work with
 * weights, penalties, streams and cross-validation. A fit fails with ::LINREG_ERROR_SHAPE if it has
 * another number of features, and with ::LINREG_ERROR_ARGUMENT, naming one, if they can't all hold.
 */
#ifndef LINREG_CONSTRAINTS_H
#define LINREG_CONSTRAINTS_H

#include "matrix.h"
#include "status.h"

/** Keeps each coefficient w[j] from `lower[j]` to `upper[j]`, in place of any earlier bounds.
 *
 * The lists are copied. Either may be NULL, and a bound may be infinite. A coefficient that ends at
 * its bound is exactly there, and linreg_model_term_state() says so. With any finite bound,
 * classical inference is refused.
 *
 * @retval LINREG_ERROR_ARGUMENT A bound is NaN, or no number lies between a pair.
 * @retval LINREG_ERROR_SHAPE The equalities have another number of features.
 */
LINREG_API linreg_status linreg_options_set_bounds(linreg_options *options, const double *lower,
                                                   const double *upper, size_t features);

/** Requires that `factors` . w = `value`. The factors are copied.
 *
 * An equality that follows from the others is harmless. Under equalities alone, inference is that
 * of restricted least squares.
 *
 * @retval LINREG_ERROR_ARGUMENT A number is not finite.
 * @retval LINREG_ERROR_SHAPE The bounds or the other equalities have another number of features.
 * @retval LINREG_ERROR_LIMIT The equalities would have more than 2^26 factors in all.
 */
LINREG_API linreg_status linreg_options_add_equality(linreg_options *options, const double *factors,
                                                     size_t features, double value);

#endif
