/** @file
 * One penalised fit for each of many alphas, and penalties that differ between features.
 */
#ifndef LINREG_PATH_H
#define LINREG_PATH_H

#include "batch.h"
#include "model.h"

/** Fits the options' kind of penalty at up to 65,536 alphas, in any order. Fit k of the batch is at
 * `alphas[k]`. Free the batch with linreg_batch_free().
 *
 * Each fit minimises what linreg_fit_weighted() does at that alpha, and the options' own alpha is
 * not used. Most fits share one copy or summary of the data: docs/penalties.md has the exceptions.
 * `weights` may be linreg_none(). A fit that didn't converge has NaN for ::LINREG_STAT_ITERATIONS.
 *
 * It fails as linreg_fit_weighted() does.
 *
 * @retval LINREG_ERROR_ARGUMENT No penalty was set, `count` is 0, or an alpha is negative or not
 * finite.
 */
LINREG_API linreg_status linreg_fit_path(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                         const linreg_options *options, const double *alphas,
                                         size_t count, linreg_batch **batch);

/** Gives one fit of a path as an ordinary model. Free it with linreg_model_free().
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such fit.
 * @retval LINREG_ERROR_UNSUPPORTED The batch is not from linreg_fit_path().
 */
LINREG_API linreg_status linreg_batch_model(const linreg_batch *batch, size_t fit,
                                            linreg_model **model);

/** Counts one target's coefficients that are not 0, without the intercept, for every fit of a path:
 * linreg_batch_count() values.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The batch is not from linreg_fit_path().
 */
LINREG_API linreg_status linreg_batch_nonzero(const linreg_batch *batch, size_t target, size_t *out,
                                              size_t length);

/** Multiplies feature j's alpha by `factors[j]`, as given, under ridge and the elastic net.
 *
 * A factor of 0 leaves a feature free. There is one for each feature, in the order of
 * linreg_options_features(), and a fit with another number fails with ::LINREG_ERROR_SHAPE. NULL
 * removes them.
 *
 * @retval LINREG_ERROR_ARGUMENT A factor is negative or not finite, or there are none.
 */
LINREG_API linreg_status linreg_options_set_penalty_factors(linreg_options *options,
                                                            const double *factors, size_t features);

#endif
