/** @file
 * Absorbed fixed effects.
 *
 * The columns after `|` in a formula are absorbed: each of their levels has an effect of its own,
 * but no feature. Coefficients, errors and residuals are those of the model with the indicators
 * written out, and time and memory grow only with the rows and the levels.
 */
#ifndef LINREG_EFFECTS_H
#define LINREG_EFFECTS_H

#include "matrix.h"
#include "status.h"
#include "types.h"

/** Writes the effect of each level of an absorbed column, in the order of
 * linreg_model_level_name().
 *
 * A prediction is the features' products plus the effects of the row's levels. The first absorbed
 * column carries the constant, so the model's intercept is 0. Each other column has a 0 at its
 * first level in each connected part of the data. A level that had no rows gets NaN.
 *
 * `column` is the absorbed column's place in x, and `out` takes linreg_model_levels() values.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such target, or the column is not absorbed.
 */
LINREG_API linreg_status linreg_model_fixed_effects(const linreg_model *model, size_t target,
                                                    size_t column, double *out, size_t length);

#endif
