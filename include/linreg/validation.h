/** @file
 * Error on rows that the fit has not seen.
 *
 * A seed gives the same split and the same folds of rows on every platform and in every release.
 */
#ifndef LINREG_VALIDATION_H
#define LINREG_VALIDATION_H

#include "score.h"

/** Splits the row numbers 0 to `train_count + test_count - 1` at random into two rising lists.
 *
 * Pass each list to linreg_select_rows().
 */
LINREG_API linreg_status linreg_split(uint64_t seed, size_t *train, size_t train_count,
                                      size_t *test, size_t test_count);

/** Deals `rows` rows into `folds` folds whose sizes differ by at most 1, as cross-validation does.
 *
 * `fold_of_row` takes each row's fold, from 0. Each run of `folds` consecutive rows goes round the
 * folds from a random first one, so each fold is an even sample of sorted data.
 */
LINREG_API linreg_status linreg_assign_folds(uint64_t seed, size_t folds, size_t *fold_of_row,
                                             size_t rows);

/** k-fold cross-validation: predicts each fold from a fit to the others, then scores all those
 * predictions together.
 *
 * The folds are the ids in the column of linreg_options_set_folds(), and then `folds` is not used.
 * Otherwise there are `folds` of them, from 2 up: whole clusters if the options have any, else
 * whole units of a panel, else runs of its times, else rows. The options' seed deals them.
 *
 * A row whose prediction is undetermined is left out, and the score is NaN if a fold's fit didn't
 * converge. It fails as linreg_fit_weighted() and linreg_score() do, or if one fold has every row
 * of positive weight.
 */
LINREG_API linreg_status linreg_cross_validate(linreg_metric metric, size_t folds, linreg_matrix x,
                                               linreg_matrix y, linreg_matrix weights,
                                               const linreg_options *options, double *out);

/** Cross-validation with one row a fold, exactly, from one fit and its leverages.
 *
 * Ridge keeps the penalty that it has on all the rows, where a refit would standardise afresh.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The fit isn't linear in y, or is iterative: use
 * linreg_cross_validate().
 * @retval LINREG_ERROR_UNDEFINED A row has leverage 1, so the others say nothing about it.
 */
LINREG_API linreg_status linreg_leave_one_out(linreg_metric metric, linreg_matrix x,
                                              linreg_matrix y, linreg_matrix weights,
                                              const linreg_options *options, double *out);

/** Suggests `count` alphas for the options' kind of penalty, falling evenly on a log scale.
 *
 * Under an L1 penalty the first is the least that makes every penalised coefficient 0, or as near 0
 * as its bounds allow. Under equalities it is the least above which none enters or leaves the
 * model. The last leaves the feature in the smallest units all but free, so mixed units widen the
 * range.
 *
 * @retval LINREG_ERROR_ARGUMENT No penalty was set. Its alpha doesn't matter, and may be 0.
 * @retval LINREG_ERROR_UNDEFINED x explains nothing of y, or the alphas are past a double's range.
 */
LINREG_API linreg_status linreg_suggest_alphas(linreg_matrix x, linreg_matrix y,
                                               linreg_matrix weights, const linreg_options *options,
                                               double *alphas, size_t count);

/** Cross-validates the options' kind of penalty at up to 65,536 alphas, in any order.
 *
 * `scores` takes each alpha's score, and `*best`, unless `best` is NULL, the index of the best. Set
 * that alpha and fit. The fits are those of linreg_fit_path(). linreg_validate() gives more.
 *
 * @retval LINREG_ERROR_UNDEFINED The best was asked for, and every score is NaN.
 */
LINREG_API linreg_status linreg_cross_validate_alphas(linreg_metric metric, size_t folds,
                                                      linreg_matrix x, linreg_matrix y,
                                                      linreg_matrix weights,
                                                      const linreg_options *options,
                                                      const double *alphas, double *scores,
                                                      size_t count, size_t *best);

/** The figures of one cross-validation. It is immutable, and the lists that it gives are borrowed.
 */
typedef struct linreg_validation linreg_validation;

/** linreg_cross_validate_alphas(), with each fold's score and the standard errors.
 *
 * With NULL and a `count` of 0 it validates the options as they are, as one alpha. Free the result
 * with linreg_validation_free().
 *
 * @retval LINREG_ERROR_UNDEFINED Every score is NaN.
 */
LINREG_API linreg_status linreg_validate(linreg_metric metric, size_t folds, linreg_matrix x,
                                         linreg_matrix y, linreg_matrix weights,
                                         const linreg_options *options, const double *alphas,
                                         size_t count, linreg_validation **validation);

/** The number of folds. */
LINREG_API size_t linreg_validation_folds(const linreg_validation *validation);

/** Each alpha's score, over all the held-out rows together. */
LINREG_API const double *linreg_validation_scores(const linreg_validation *validation);

/** Each alpha's standard error, as glmnet's `cvsd`: the root of the variance of the folds' scores,
 * weighted by their rows' weights, over one less than their number. NaN if fewer than two have one.
 */
LINREG_API const double *linreg_validation_errors(const linreg_validation *validation);

/** Each fold's own score at each alpha: folds x alphas values, row-major. NaN where it has none,
 * such as the R2 of one row. */
LINREG_API const double *linreg_validation_fold_scores(const linreg_validation *validation);

/** The index of the alpha with the best score; of equal ones, the largest alpha. */
LINREG_API size_t linreg_validation_best(const linreg_validation *validation);

/** The index of the largest alpha whose score is within the best one's standard error of it. */
LINREG_API size_t linreg_validation_simplest(const linreg_validation *validation);

/** Frees the figures. */
LINREG_API void linreg_validation_free(linreg_validation *validation);

#endif
