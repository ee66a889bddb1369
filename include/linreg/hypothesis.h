/** @file
 * Tests of several terms at once: linear hypotheses, analysis of variance, and nested models.
 *
 * They are *classical*, as inference.h defines it, and follow the model's covariance. A *contrast*
 * is a row with a factor for each of the 1 + features terms, the intercept's first.
 */
#ifndef LINREG_HYPOTHESIS_H
#define LINREG_HYPOTHESIS_H

#include "inference.h"

/** An F test. With known variances, `f` is chi-square / `df1`, and `df2` is infinite. */
typedef struct linreg_test {
    double f;   /**< The statistic, or NaN if the data can't test the hypothesis. */
    double df1; /**< How many independent things are tested. */
    double df2; /**< The degrees of freedom of the covariance. */
    double p;   /**< The probability of a larger statistic, if the hypothesis holds. */
} linreg_test;

/** Tests jointly that each contrast of the terms has its value: Wald's test.
 *
 * `values` is one column with a row for each contrast, or linreg_none() for zeros. A contrast that
 * follows from the others adds nothing. `f` and `p` are NaN if a contrast isn't estimable, or if a
 * sandwich gives the contrasts no positive definite covariance, as with too few clusters.
 *
 * @retval LINREG_ERROR_ARGUMENT The contrasts are all zeros, or their values contradict each other.
 */
LINREG_API linreg_status linreg_model_test(const linreg_model *model, size_t target,
                                           linreg_matrix contrasts, linreg_matrix values,
                                           linreg_test *out);

/** Gives the estimate, standard error, t or p of each contrast, as a term has them.
 *
 * `out` takes a value for each row of `contrasts`. Dependent terms spoil only a contrast that the
 * data doesn't determine, and then all four figures are NaN.
 *
 * @retval LINREG_ERROR_ARGUMENT `stat` is none of those four.
 */
LINREG_API linreg_status linreg_model_contrast_stats(const linreg_model *model, size_t target,
                                                     linreg_matrix contrasts, linreg_term_stat stat,
                                                     double *out, size_t length);

/** The number of a model's *parts*: the groups of features that R calls terms, such as
 * `wool:tension`. Without a formula, each column is one. */
LINREG_API size_t linreg_model_parts(const linreg_model *model);

/** A part's name. It is borrowed. */
LINREG_API const char *linreg_model_part_name(const linreg_model *model, size_t part);

/** What an analysis of variance tests each part against. */
typedef enum linreg_anova {
    /** The parts before it: type I, R's `anova`. A model with a sandwich refuses it. */
    LINREG_ANOVA_SEQUENTIAL = 0,
    /** All the parts that don't contain it: type II, car's `Anova`. */
    LINREG_ANOVA_MARGINAL = 1,
    /** All the other parts: type III, car's `Anova` with `contr.sum`. The result is the same for
     * any coding of the categories. */
    LINREG_ANOVA_PARTIAL = 2
} linreg_anova;

/** Tests each part of a model as a whole.
 *
 * `tests` takes linreg_model_parts() results. `squares`, unless it is NULL, takes as many sums of
 * squares, which are NaN under a sandwich. A part that adds nothing to the rank has a `df1` of 0.
 *
 * @retval LINREG_ERROR_UNSUPPORTED The model has equalities, or is not one of least squares.
 * @retval LINREG_ERROR_LIMIT The features that one test drops, times the features and the dependent
 * ones, come to over 2^28.
 */
LINREG_API linreg_status linreg_model_anova(const linreg_model *model, size_t target,
                                            linreg_anova kind, linreg_test *tests, double *squares,
                                            size_t length);

/** Writes that as a table, in the manner of linreg_model_summary(). */
LINREG_API linreg_status linreg_model_anova_summary(const linreg_model *model, size_t target,
                                                    linreg_anova kind, char *text, size_t length,
                                                    size_t *needed);

/** Tests a model against a larger one, from their residual sums of squares: R's `anova` of two
 * fits.
 *
 * Every fit that `smaller` allows must be one that `larger` does. That is for you to know.
 *
 * @retval LINREG_ERROR_SHAPE They were fitted to different rows, weights or values of the target.
 * @retval LINREG_ERROR_ARGUMENT `larger` has no higher rank or fits worse, so they aren't nested.
 * @retval LINREG_ERROR_UNSUPPORTED One has a sandwich, or only one has known variances.
 */
LINREG_API linreg_status linreg_model_compare(const linreg_model *smaller,
                                              const linreg_model *larger, size_t target,
                                              linreg_test *out);

#endif
