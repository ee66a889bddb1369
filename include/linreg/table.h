/** @file
 * Tables: Arrow streams, named columns, missing cells and formulas.
 */
#ifndef LINREG_TABLE_H
#define LINREG_TABLE_H

#include "model.h"
#include "options.h"

struct ArrowArrayStream;

/** All the batches of an Arrow stream. It is immutable, so threads can share it. */
typedef struct linreg_table linreg_table;

/** Takes every batch of a stream, by Arrow's C stream interface, with no copy of the cells.
 *
 * It releases the stream, whether or not it fails. Free the table with linreg_table_free().
 *
 * @retval LINREG_ERROR_IO The producer failed. The message has its text.
 * @retval LINREG_ERROR_MEMORY The same, where its error is `ENOMEM`; or an allocation failed.
 * @retval LINREG_ERROR_ARGUMENT The stream has been released already.
 */
LINREG_API linreg_status linreg_table_read(struct ArrowArrayStream *stream, linreg_table **table);

/** A view of all a table's rows, which borrows the table. It is linreg_none() for NULL. */
LINREG_API linreg_matrix linreg_table_view(const linreg_table *table);

/** Releases a table's batches and schema, and frees it. */
LINREG_API void linreg_table_free(linreg_table *table);

/** Describes every column of an Arrow view: its name, and its levels if it has any.
 *
 * A dictionary's levels are its entries, in its order. Plain strings' are the distinct ones, sorted
 * by their bytes. For a column that is described already, as when this is called again with a later
 * chunk, it adds the levels that are new. The text is copied.
 *
 * A fit in memory does this itself for a view with names or text, if no column has been described.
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

/** Sets a formula in R's notation, such as `"log(wage) ~ educ + ns(exper, 4) | firm + year"`. The
 * text is copied, and NULL removes it.
 *
 * With a left side, the targets come from x, and every call takes linreg_none() as y. The columns
 * after `|` are absorbed. A `0` or `1` overrules linreg_options_set_intercept().
 *
 * A mistake fails with its place in the text: here, or for an unknown name in the call that uses
 * the options. docs/formulas.md has the rules, and docs/limits.md the limits.
 */
LINREG_API linreg_status linreg_options_set_formula(linreg_options *options, const char *formula);

/** Adds a column whose levels are clusters, for #LINREG_COVARIANCE_CLUSTER. There may be two.
 *
 * It is a described category, or holds any numbers or strings. It is no feature unless the formula
 * names it. Otherwise only the fit needs it, and files don't keep its ids.
 */
LINREG_API linreg_status linreg_options_add_cluster(linreg_options *options, const char *column);

/** Names the columns that say whose a row is, and when. Rows may then come in any order.
 *
 * `unit` is NULL for a single series, and `time` for the rows' order. Units are any numbers or
 * strings, and times are numbers or dates. Lags, Newey-West and Driscoll-Kraay errors, rolling fits
 * and folds follow them. Neither column is a feature unless the formula names it.
 */
LINREG_API linreg_status linreg_options_set_panel(linreg_options *options, const char *unit,
                                                  const char *time);

/** Names a column whose ids are the folds of cross-validation, or with NULL removes it. It holds
 * any numbers or strings, and is no feature unless the formula names it. */
LINREG_API linreg_status linreg_options_set_folds(linreg_options *options, const char *column);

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
 * solved is not kept, so the solver and its settings are the defaults. The ids of `factor()`,
 * absorbed columns and clusters are found afresh. Any other category keeps its levels, even those
 * that a table gave it, unless the model didn't use it and doesn't have them.
 */
LINREG_API linreg_status linreg_model_options(const linreg_model *model, linreg_options **options);

/** A target's name, or NULL if it has none. */
LINREG_API const char *linreg_model_target_name(const linreg_model *model, size_t target);

/** The formula as it was set, or NULL if there was none. */
LINREG_API const char *linreg_model_formula(const linreg_model *model);

/** How many rows the fit left out for a missing cell. */
LINREG_API uint64_t linreg_model_skipped_rows(const linreg_model *model);

#endif
