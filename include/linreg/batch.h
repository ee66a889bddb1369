/** @file
 * Many small fits in one call: one for each group of rows, or for each window.
 *
 * Each fit is that of linreg_fit_weighted() on its rows. A fit with no rows present has 0 rows,
 * rank 0 and NaN for all else. The options may hold columns, a formula, ridge, a rank tolerance,
 * and the covariance ::LINREG_COVARIANCE_CLASSICAL, ::LINREG_COVARIANCE_HC1,
 * ::LINREG_COVARIANCE_NEWEY_WEST or ::LINREG_COVARIANCE_NONE. Other covariances, absorbed columns,
 * L1 penalties, losses, constraints and a chosen solver fail with ::LINREG_ERROR_UNSUPPORTED.
 */
#ifndef LINREG_BATCH_H
#define LINREG_BATCH_H

#include "inference.h"
#include "matrix.h"
#include "status.h"

/** The figures of many fits that share their terms. It is immutable, so threads can share it. */
typedef struct linreg_batch linreg_batch;

/** Makes `count` fits, one for each group of rows. Free the batch with linreg_batch_free().
 *
 * `groups` is one column of whole numbers from 0 to `count` - 1, in any order. A group's rows keep
 * their order. Where missing cells are skipped, a row with a missing group is in no fit. `weights`
 * may be linreg_none().
 *
 * It fails as linreg_fit_weighted() does, and if one fit fails the message names it.
 *
 * @retval LINREG_ERROR_ARGUMENT `count` is 0, or a group is not one of those numbers.
 * @retval LINREG_ERROR_SHAPE `groups` is not one column with the rows of x.
 */
LINREG_API linreg_status linreg_fit_groups(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                           linreg_matrix groups, size_t count,
                                           const linreg_options *options, linreg_batch **batch);

/** Makes `count` fits, one for each window of rows. Free the batch with linreg_batch_free().
 *
 * Fit k has the rows from `starts[k]` up to but not including `ends[k]`. Neither list ever falls.
 * A row leaves no trace in a window that doesn't hold it. `weights` may be linreg_none().
 *
 * It fails as linreg_fit_weighted() does, and if one fit fails the message names it.
 *
 * @retval LINREG_ERROR_ARGUMENT `count` is 0, a list falls, or a window ends before it starts or
 * after the last row.
 */
LINREG_API linreg_status linreg_fit_windows(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                            const size_t *starts, const size_t *ends, size_t count,
                                            const linreg_options *options, linreg_batch **batch);

/** Gives a figure of one target for every fit: linreg_batch_count() values.
 *
 * A batch has ::LINREG_STAT_ROWS, ::LINREG_STAT_RANK, ::LINREG_STAT_RSS and ::LINREG_STAT_R2.
 * Without a penalty it also has ::LINREG_STAT_ADJUSTED_R2, ::LINREG_STAT_SIGMA,
 * ::LINREG_STAT_DF_MODEL and ::LINREG_STAT_DF_RESIDUAL, under any covariance.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch doesn't have that figure.
 * @retval LINREG_ERROR_LIMIT A residual sum of squares was asked for, and overflows.
 */
LINREG_API linreg_status linreg_batch_stats(const linreg_batch *batch, size_t target,
                                            linreg_stat stat, double *out, size_t length);

/** Gives a figure of one target for every term of every fit: linreg_batch_count() x
 * linreg_batch_terms() values, row-major.
 *
 * A batch has ::LINREG_TERM_ESTIMATE. Unless it has a penalty or ::LINREG_COVARIANCE_NONE, it also
 * has ::LINREG_TERM_STD_ERROR, ::LINREG_TERM_T_VALUE and ::LINREG_TERM_P_VALUE.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch doesn't have that figure.
 */
LINREG_API linreg_status linreg_batch_term_stats(const linreg_batch *batch, size_t target,
                                                 linreg_term_stat stat, double *out, size_t length);

/** Predicts each row of `x` from the fit that the same row of `fits` names.
 *
 * `fits` is one column of the fits' numbers, with NaN for none. `out` takes rows x targets values,
 * row-major. A row gets NaN if it has no fit or an empty one, or a cell that is not finite.
 *
 * @retval LINREG_ERROR_SHAPE x has other columns than the batch, `fits` is not one column with the
 * rows of x, or `out` is too short.
 * @retval LINREG_ERROR_ARGUMENT There is no such fit, or a category is finite but no level.
 */
LINREG_API linreg_status linreg_batch_predict(const linreg_batch *batch, linreg_matrix x,
                                              linreg_matrix fits, double *out, size_t length);

/** The number of fits. */
LINREG_API size_t linreg_batch_count(const linreg_batch *batch);

/** The terms of each fit: the intercept, whether or not it was fitted, and then the features. */
LINREG_API size_t linreg_batch_terms(const linreg_batch *batch);

/** A term's name, as linreg_model_term_name() gives it. It is borrowed. */
LINREG_API const char *linreg_batch_term_name(const linreg_batch *batch, size_t term);

/** Frees a batch. */
LINREG_API void linreg_batch_free(linreg_batch *batch);

#endif
