/** @file
 * What a model means: R's statistics, from the fit alone with no training data kept.
 *
 * Figures marked *classical* need an unpenalised closed-form fit. For a penalised or iterative fit
 * they fail with ::LINREG_ERROR_UNSUPPORTED and the reason, as every figure but the estimate does
 * for a model built from known coefficients. Errors, t, p, intervals and F follow the model's
 * covariance (covariance.h). The robust losses give those too, but for F.
 *
 * A figure that applies but has no value is NaN, not a failure: the standard error of a term that
 * dependent columns make inestimable, say, or any that needs residual freedom when there is none.
 */
#ifndef LINREG_INFERENCE_H
#define LINREG_INFERENCE_H

#include "matrix.h"
#include "status.h"

/** Figures of one target's fit as a whole. */
typedef enum linreg_stat {
    LINREG_STAT_ROWS = 0,        /**< The training rows of positive weight. */
    LINREG_STAT_RSS = 1,         /**< The weighted sum of squared residuals. */
    LINREG_STAT_R2 = 2,          /**< R2 in training; uncentred without an intercept. */
    LINREG_STAT_ADJUSTED_R2 = 3, /**< Classical. R2, adjusted for the rank. */
    LINREG_STAT_SIGMA = 4,       /**< Classical. The residual standard error; NaN for a quantile. */
    LINREG_STAT_DF_MODEL = 5,    /**< Classical. The rank, less the intercept. */
    LINREG_STAT_DF_RESIDUAL = 6, /**< Classical. The rows, less the rank. */
    LINREG_STAT_F = 7,           /**< Classical. The F statistic against w = 0. */
    LINREG_STAT_F_P_VALUE = 8,   /**< Classical. Its p-value. */
    LINREG_STAT_LOG_LIKELIHOOD = 9, /**< Classical. Gaussian, at its maximum. */
    LINREG_STAT_AIC = 10,           /**< Classical. It counts the variance as a parameter. */
    LINREG_STAT_BIC = 11,           /**< Classical. So does this. */
    /** An estimate of the condition number of the independent features, centred and scaled to
     * length 1, with any ridge penalty. NaN for an iterative solver or an L1 penalty. */
    LINREG_STAT_CONDITION = 12,
    /** An estimate of the correct digits in w, as a vector with each coefficient scaled by its
     * feature's spread. It judges the arithmetic, not the noise. NaN where the condition is, and
     * under a robust loss. */
    LINREG_STAT_DIGITS = 13,
    /** The iterations that the solver took; for the closed form, its passes of refinement. */
    LINREG_STAT_ITERATIONS = 14,
    LINREG_STAT_RANK = 15, /**< As linreg_model_rank() gives it, for fits that find it. */
    /** Classical. The degrees of freedom of t, and those below in F. They are the residual ones, or
     * the clusters or periods less 1, or infinite with known variances. */
    LINREG_STAT_DF_TESTS = 16,
    /** With known variances, the weighted sum of squared residuals. Other models refuse it. */
    LINREG_STAT_CHI_SQUARE = 17,
    LINREG_STAT_CHI_SQUARE_P_VALUE = 18, /**< Its p-value, on the residual degrees of freedom. */
    /** The R2 of what absorbed effects leave of y. NaN if none were absorbed. */
    LINREG_STAT_R2_WITHIN = 19
} linreg_stat;

/** Gives one figure of a target's fit.
 *
 * @retval LINREG_ERROR_LIMIT The residual sum of squares was asked for, and overflows.
 */
LINREG_API linreg_status linreg_model_stat(const linreg_model *model, size_t target,
                                           linreg_stat stat, double *out);

/** Figures that each term has. The last four are NaN for the intercept. */
typedef enum linreg_term_stat {
    LINREG_TERM_ESTIMATE = 0,     /**< b, then w. */
    LINREG_TERM_STD_ERROR = 1,    /**< Classical. The standard error. */
    LINREG_TERM_T_VALUE = 2,      /**< Classical. The estimate over its standard error. */
    LINREG_TERM_P_VALUE = 3,      /**< Classical. Two-sided, against a coefficient of 0. */
    LINREG_TERM_VIF = 4,          /**< Classical. The variance inflation factor. */
    LINREG_TERM_STANDARDIZED = 5, /**< w sd(x) / sd(y), which doesn't depend on units. */
    LINREG_TERM_MEAN = 6,         /**< The feature's weighted mean in training. */
    LINREG_TERM_SD = 7            /**< Its standard deviation, with divisor rows - 1. */
} linreg_term_stat;

/** Gives a figure for every term: 1 + features values, the intercept's first.
 *
 * An intercept that wasn't fitted has the estimate 0, and NaN for the rest.
 */
LINREG_API linreg_status linreg_model_term_stats(const linreg_model *model, size_t target,
                                                 linreg_term_stat stat, double *out, size_t length);

/** Ranks the features by influence, from the most positive standardised coefficient to the most
 * negative.
 *
 * `terms` takes one term number, from 1, for each feature. Ties keep their order.
 */
LINREG_API linreg_status linreg_model_ranking(const linreg_model *model, size_t target,
                                              size_t *terms, size_t length);

/** Classical. The covariance of the terms' estimates: (1 + features)^2 values.
 *
 * The row and the column of a term that isn't estimable are NaN.
 *
 * @retval LINREG_ERROR_LIMIT A variance overflows. Its standard error may still be had.
 */
LINREG_API linreg_status linreg_model_covariance(const linreg_model *model, size_t target,
                                                 double *out, size_t length);

/** Classical. Confidence intervals for the terms, at a `level` such as 0.95.
 *
 * `lower` and `upper` each take 1 + features values.
 */
LINREG_API linreg_status linreg_model_term_intervals(const linreg_model *model, size_t target,
                                                     double level, double *lower, double *upper,
                                                     size_t length);

/** What an interval at a new point covers. */
typedef enum linreg_interval {
    LINREG_INTERVAL_CONFIDENCE = 0, /**< The mean of y there. */
    LINREG_INTERVAL_PREDICTION = 1  /**< One new observation of y there. */
} linreg_interval;

/** Classical. Intervals around linreg_predict(), at a `level` such as 0.95.
 *
 * `lower` and `upper` each take rows x targets values, row-major. `weights` are those of the new
 * observations, or linreg_none() for 1; only a prediction interval reads them. Where dependent
 * columns leave a point outside the span of the training data, its interval is NaN.
 *
 * @retval LINREG_ERROR_UNSUPPORTED A prediction interval is asked of a sandwich or a robust loss,
 * which say nothing of a new row's variance; or such a model has absorbed effects.
 * @retval LINREG_ERROR_LIMIT It has absorbed effects, and was loaded or has too many levels.
 */
LINREG_API linreg_status linreg_predict_intervals(const linreg_model *model, linreg_interval kind,
                                                  double level, linreg_matrix x,
                                                  linreg_matrix weights, double *lower,
                                                  double *upper, size_t length);

/** Writes a target's summary as text, like R's and the same in every locale.
 *
 * It works for every model, and shows the figures that apply. It warns of dependent and constant
 * columns, of few correct digits, and of a fit that didn't converge. The layout is for people and
 * may change between releases.
 *
 * `*needed`, unless `needed` is NULL, gets the text's size with its closing NUL. To learn only
 * that, pass a NULL `text` and a `length` of 0.
 *
 * @retval LINREG_ERROR_SHAPE `text` is too short. It holds as much as fits.
 */
LINREG_API linreg_status linreg_model_summary(const linreg_model *model, size_t target, char *text,
                                              size_t length, size_t *needed);

/** Writes the summary's warnings alone, in the same manner. The text is empty if there are none. */
LINREG_API linreg_status linreg_model_warnings(const linreg_model *model, size_t target, char *text,
                                               size_t length, size_t *needed);

#endif
