/** @file
 * Many fits in one call: one for each group of rows, for each window, or for each row of a panel.
 *
 * Each fit is that of linreg_fit_weighted() on its rows, with any options that it takes. The fits
 * share their terms, so a category's levels are those of all the rows. Where missing cells are
 * skipped, each target has its own missing rows. A figure that a fit's rows don't determine is NaN.
 *
 * The three calls that fit take linreg_none() for no weights. They fail as linreg_fit_weighted()
 * does, and if one fit fails the message names it. Free a batch with linreg_batch_free().
 */
#ifndef LINREG_BATCH_H
#define LINREG_BATCH_H

#include "inference.h"
#include "matrix.h"
#include "options.h"
#include "status.h"

/** The figures of many fits that share their terms. It is immutable, so threads can share it. */
typedef struct linreg_batch linreg_batch;

/** Makes one fit for each group of rows.
 *
 * `groups` is one column, in any order. With a `count` of 0 it holds any ids, as numbers or text.
 * The fits then come in the ids' rising order, and linreg_batch_group_name() names them. Otherwise
 * it holds the fits' numbers, from 0 to `count` - 1.
 *
 * A group's rows keep their order. Where missing cells are skipped, a row with a missing group is
 * in no fit.
 *
 * @retval LINREG_ERROR_ARGUMENT A group is not one of those numbers.
 * @retval LINREG_ERROR_SHAPE `groups` is not one column with the rows of x.
 * @retval LINREG_ERROR_LIMIT There are over 2^24 ids, or `count` is over both that and the rows.
 */
LINREG_API linreg_status linreg_fit_groups(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                           linreg_matrix groups, size_t count,
                                           const linreg_options *options, linreg_batch **batch);

/** Makes one fit for each row, on the rows of its unit whose time is in (its time - span, its
 * time].
 *
 * linreg_options_set_panel() names the columns of units and times, and the rows may come in any
 * order. With no unit they are one series. With no time, `span` counts a unit's rows as they lie,
 * absent ones too. Dates and timestamps count seconds. An infinite span gives growing windows.
 *
 * Fit k is that of row k. A row that is absent still has its window's fit. Where missing cells are
 * skipped, a row with no unit or no time has an empty one.
 *
 * @retval LINREG_ERROR_ARGUMENT `span` is not more than 0.
 */
LINREG_API linreg_status linreg_fit_rolling(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                            double span, const linreg_options *options,
                                            linreg_batch **batch);

/** Makes `count` fits, one for each window of rows.
 *
 * Fit k has the rows from `starts[k]` up to but not including `ends[k]`. Neither list ever falls.
 *
 * @retval LINREG_ERROR_ARGUMENT `count` is 0, a list falls, or a window ends before it starts or
 * after the last row.
 */
LINREG_API linreg_status linreg_fit_windows(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                            const size_t *starts, const size_t *ends, size_t count,
                                            const linreg_options *options, linreg_batch **batch);

/** Makes linreg_fit_rolling() halve a row's weight for each `half_life` of its age.
 *
 * That is in the units of the span. The default, 0, is no decay. Statistics count
 * the effective rows, as after linreg_stream_decay(). Other fits refuse a half-life.
 *
 * @retval LINREG_ERROR_ARGUMENT It is negative or not finite.
 */
LINREG_API linreg_status linreg_options_set_half_life(linreg_options *options, double half_life);

/** Gives NaN for all but ::LINREG_STAT_ROWS to each group or window with fewer rows present than
 * this. The default is 0.
 */
LINREG_API linreg_status linreg_options_set_min_rows(linreg_options *options, size_t rows);

/** Gives a figure of one target for every fit: linreg_batch_count() values.
 *
 * A batch keeps ::LINREG_STAT_ROWS, ::LINREG_STAT_RANK, ::LINREG_STAT_RSS, ::LINREG_STAT_R2,
 * ::LINREG_STAT_ADJUSTED_R2, ::LINREG_STAT_SIGMA, ::LINREG_STAT_DF_MODEL, ::LINREG_STAT_DF_RESIDUAL
 * and ::LINREG_STAT_ITERATIONS, where a single fit has them. The last is NaN for a fit that didn't
 * converge. A fit with no rows present has 0 rows and rank 0.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch doesn't have that figure.
 * @retval LINREG_ERROR_LIMIT A residual sum of squares was asked for, and overflows.
 */
LINREG_API linreg_status linreg_batch_stats(const linreg_batch *batch, size_t target,
                                            linreg_stat stat, double *out, size_t length);

/** Gives a figure of one target for every term of every fit: linreg_batch_count() x
 * linreg_batch_terms() values, row-major.
 *
 * A batch keeps ::LINREG_TERM_ESTIMATE, and where a single fit has them ::LINREG_TERM_STD_ERROR,
 * ::LINREG_TERM_T_VALUE and ::LINREG_TERM_P_VALUE. All are NaN for a term that is constant or
 * dependent in a fit's rows, unless a penalty or a constraint settles it. A large batch is read on
 * as many threads as its fit was allowed.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch doesn't have that figure.
 */
LINREG_API linreg_status linreg_batch_term_stats(const linreg_batch *batch, size_t target,
                                                 linreg_term_stat stat, double *out, size_t length);

/** Predicts each row of `x` from the fit that the same row of `fits` names.
 *
 * `fits` is one column. It holds ids if the groups were given as ids, and otherwise the fits'
 * numbers. For a rolling batch it may be linreg_none(), which gives row k to fit k.
 *
 * `out` takes rows x targets values, row-major. A row gets NaN if its fit is missing or empty, its
 * id is unknown, or linreg_predict() would give it NaN.
 *
 * @retval LINREG_ERROR_SHAPE x has other columns than the batch, `fits` doesn't match the rows of
 * x, or `out` is too short.
 * @retval LINREG_ERROR_ARGUMENT No fit has such a number, or a category is finite but no level.
 */
LINREG_API linreg_status linreg_batch_predict(const linreg_batch *batch, linreg_matrix x,
                                              linreg_matrix fits, double *out, size_t length);

/** Gives y less what linreg_batch_predict() gives, and fails as that does. */
LINREG_API linreg_status linreg_batch_residuals(const linreg_batch *batch, linreg_matrix x,
                                                linreg_matrix y, linreg_matrix fits, double *out,
                                                size_t length);

/** Predicts each row of a rolling batch from the window before its own, which hasn't seen it.
 *
 * That is the window of its unit's latest earlier time, so the rows of a unit's first time get NaN.
 * `x` has the rows that were fitted, in their order. It fails as linreg_batch_predict() does.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch is not from linreg_fit_rolling().
 */
LINREG_API linreg_status linreg_batch_forecast(const linreg_batch *batch, linreg_matrix x,
                                               double *out, size_t length);

/** The number of fits. */
LINREG_API size_t linreg_batch_count(const linreg_batch *batch);

/** A group's id as text, which is borrowed; or NULL if there is no such fit, or it has no id. */
LINREG_API const char *linreg_batch_group_name(const linreg_batch *batch, size_t fit);

/** The targets of each fit. */
LINREG_API size_t linreg_batch_targets(const linreg_batch *batch);

/** The terms of each fit: the intercept, whether or not it was fitted, and then the features. */
LINREG_API size_t linreg_batch_terms(const linreg_batch *batch);

/** A term's name, as linreg_model_term_name() gives it. It is borrowed. */
LINREG_API const char *linreg_batch_term_name(const linreg_batch *batch, size_t term);

/** Frees a batch. */
LINREG_API void linreg_batch_free(linreg_batch *batch);

#endif
