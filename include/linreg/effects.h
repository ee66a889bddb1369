/** @file
 * Absorbed effects.
 *
 * The columns after `|` in a formula are absorbed: each of their levels has an effect of its own,
 * but no feature. Coefficients, errors and residuals are those of the model with the indicators
 * written out, and time and memory grow only with the rows and the levels.
 *
 * An *absorbed term* is a constant or a slope for each level. `firm^year` is one term, whose levels
 * are the pairs that have rows. `firm[t]` is two: "firm" and "firm[[t]]".
 */
#ifndef LINREG_EFFECTS_H
#define LINREG_EFFECTS_H

#include "matrix.h"
#include "status.h"
#include "types.h"

/** The number of a model's absorbed terms. */
LINREG_API size_t linreg_model_absorbed_terms(const linreg_model *model);

/** An absorbed term's name, which the model owns; or NULL if there is no such term. */
LINREG_API const char *linreg_model_absorbed_name(const linreg_model *model, size_t term);

/** The column that has an absorbed term's levels, for linreg_model_levels() and
 * linreg_model_level_name(); or #LINREG_NOWHERE if there is no such term. The column of a pair such
 * as `firm^year` is numbered after those of x. */
LINREG_API size_t linreg_model_absorbed_column(const linreg_model *model, size_t term);

/** Writes the effect of each level of an absorbed term, in the order of linreg_model_level_name().
 *
 * A prediction is the features' products, plus the constants of the row's levels, plus their slopes
 * times the row's numbers. The first constant term carries the intercept, so the model's own is 0.
 * Each other has a 0 at its first level in each connected part of the data. Where the terms have
 * more dependences than those, as `firm[t] + year` has, the effects are one solution of many.
 *
 * A level that had no rows gets NaN. So does the slope of a level whose rows all have one number.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such target or term.
 */
LINREG_API linreg_status linreg_model_absorbed_effects(const linreg_model *model, size_t target,
                                                       size_t term, double *out, size_t length);

/** The same for the constants of an absorbed column, by its place in x.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such target, or the column is not absorbed.
 */
LINREG_API linreg_status linreg_model_fixed_effects(const linreg_model *model, size_t target,
                                                    size_t column, double *out, size_t length);

#endif
