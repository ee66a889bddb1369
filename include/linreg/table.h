/** @file
 * Tables: named columns, missing cells and formulas.
 */
#ifndef LINREG_TABLE_H
#define LINREG_TABLE_H

#include "model.h"
#include "options.h"

/** Describes every column of an Arrow view: its name, and its levels if it has any.
 *
 * A dictionary's levels are its entries, in its order. Plain strings' are the distinct ones, sorted
 * by their bytes. For a column that is described already, as when this is called again with a later
 * chunk, it adds the levels that are new. The text is copied.
 *
 * A fit in memory does this itself for an Arrow struct, if no column has been described.
 */
LINREG_API linreg_status linreg_options_add_columns(linreg_options *options, linreg_matrix table);

/** Names the next target. Name all of them or none.
 *
 * A y that is an Arrow struct is then matched by name, and a column of x with a target's name is no
 * feature unless the formula names it. So one table can be both x and y.
 */
LINREG_API linreg_status linreg_options_add_target(linreg_options *options, const char *name);

/** Whether to leave out the rows that have a missing cell. The default is to refuse them.
 *
 * A cell is missing if it is NaN or Arrow's null, and counts if it is in y, the weights or a column
 * in use. The model remembers the choice. An output for each row has NaN in such a row's place, and
 * so has a prediction at an unknown level. Infinity is still refused.
 */
LINREG_API linreg_status linreg_options_set_skip_missing(linreg_options *options, bool skip);

/** Sets the right side of a formula in R's notation, such as
 * `"age + race * smoke + log(lwt) | firm + year"`. The text is copied, and NULL removes it.
 *
 * It has `+ - : * ^ ( ) . 0 1`, `log(a)`, `sqrt(a)`, `I(a^n)`, `factor(a)` and names in backticks.
 * The columns after `|` are absorbed. A `0` or `1` overrules linreg_options_set_intercept().
 *
 * A mistake fails with its place in the text: here, or for an unknown name in the call that uses
 * the options. docs/formulas.md has the rules and the limits.
 */
LINREG_API linreg_status linreg_options_set_formula(linreg_options *options, const char *formula);

/** Adds a column whose levels are clusters, for #LINREG_COVARIANCE_CLUSTER. There may be two.
 *
 * It is a described category, or holds any integers or strings. It is no feature unless the formula
 * names it, and only the fit needs it.
 */
LINREG_API linreg_status linreg_options_add_cluster(linreg_options *options, const char *column);

/** Gives the number of the features that the described columns and the formula make, and unless
 * `names` is NULL their names, in the order of the coefficients.
 *
 * The names are borrowed, and last until the next such call on these options. It fails if no column
 * is described, or if a feature depends on levels that only a fit would find.
 */
LINREG_API linreg_status linreg_options_features(linreg_options *options, size_t *count,
                                                 const char *const **names);

/** Makes a copy of the options that shares nothing with them but a callback's context. NULL options
 * are the defaults. Free it with linreg_options_free(). */
LINREG_API linreg_status linreg_options_copy(const linreg_options *options, linreg_options **copy);

/** Makes options that fit what a model fitted. Free them with linreg_options_free().
 *
 * They have its columns, targets, formula, penalty, loss, constraints and covariance. How it was
 * solved is not kept, so the solver and its settings are the defaults. Levels that the fit found
 * are found afresh. An Arrow column that the model neither used nor was told of counts as a number,
 * so a formula that adds one needs new options.
 */
LINREG_API linreg_status linreg_model_options(const linreg_model *model, linreg_options **options);

/** A target's name, or NULL if it has none. */
LINREG_API const char *linreg_model_target_name(const linreg_model *model, size_t target);

/** The formula as it was set, or NULL if there was none. */
LINREG_API const char *linreg_model_formula(const linreg_model *model);

/** How many rows the fit left out for a missing cell. */
LINREG_API uint64_t linreg_model_skipped_rows(const linreg_model *model);

#endif
