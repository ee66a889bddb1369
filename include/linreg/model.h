/** @file
 * Predicting with a model, and reading what it holds.
 *
 * A model's *columns* are those of x. Powers and categories expand them into *features*, and each
 * feature has a coefficient for each target. Its *terms* are the intercept, which is term 0 whether
 * or not it was fitted, and then the features.
 */
#ifndef LINREG_MODEL_H
#define LINREG_MODEL_H

#include "matrix.h"
#include "status.h"

/** Predicts each target for each row of `x`, which holds raw columns as at the fit.
 *
 * `out` takes rows x targets values, row-major. A NaN or an infinity, in a number or a category,
 * spoils only its own row's result, and those that lag it. So does a level, or a cell of an
 * interaction, that had no rows, unless a penalty or an equality settles it. x may have no rows. A
 * large batch may start threads. A few rows never wait, and don't allocate unless the formula has
 * lags, x holds a stack, or over 500 columns have to be put in order.
 *
 * @retval LINREG_ERROR_SHAPE x has other columns than the model, or `out` is too short.
 * @retval LINREG_ERROR_ARGUMENT x is malformed, or a category is finite but no level. Such a level
 * predicts NaN instead if it is absorbed, or if the model skips missing cells.
 */
LINREG_API linreg_status linreg_predict(const linreg_model *model, linreg_matrix x, double *out,
                                        size_t length);

/** Frees a model. */
LINREG_API void linreg_model_free(linreg_model *model);

/** @name Sizes and coefficients */
/** @{ */

/** The columns of x. */
LINREG_API size_t linreg_model_columns(const linreg_model *model);

/** The columns of x that prediction reads, in rising order: `*count` of them, borrowed.
 *
 * Those that are only clusters or targets, or that the formula leaves out, are not among them. To
 * pass just these, see linreg_inputs().
 */
LINREG_API const size_t *linreg_model_inputs(const linreg_model *model, size_t *count);

/** The columns of y. */
LINREG_API size_t linreg_model_targets(const linreg_model *model);

/** The coefficients of each target, after powers and categories are expanded. */
LINREG_API size_t linreg_model_features(const linreg_model *model);

/** A target's w: linreg_model_features() values, borrowed. */
LINREG_API const double *linreg_model_coefficients(const linreg_model *model, size_t target);

/** A target's b, which is 0 if none was fitted. */
LINREG_API double linreg_model_intercept(const linreg_model *model, size_t target);

/** @} */
/** @name Names
 * Columns that were not described are called x0, x1 and so on.
 */
/** @{ */

/** A term's name, such as "(Intercept)", "age", "age^2" or "race[black]". It is borrowed. */
LINREG_API const char *linreg_model_term_name(const linreg_model *model, size_t term);

/** A column's name. It is borrowed. */
LINREG_API const char *linreg_model_column_name(const linreg_model *model, size_t column);

/** How many levels a column has, which is 0 for a numeric one. A file keeps them only for the
 * columns that the model's formula or features use. */
LINREG_API size_t linreg_model_levels(const linreg_model *model, size_t column);

/** A level's text. It is borrowed. */
LINREG_API const char *linreg_model_level_name(const linreg_model *model, size_t column,
                                               size_t level);

/** Looks up the number that stands in x for a level's text, which must match exactly.
 *
 * That is the level's position, unless the fit found the column's levels among numbers. Then it is
 * the id itself. If a formula only compares the column, a loaded model knows just the levels that
 * it names, and gives any other text a number that equals none of them.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such level. The message names the column and the text.
 * @retval LINREG_ERROR_LIMIT The id is negative or a fraction. Pass the number that the text is.
 */
LINREG_API linreg_status linreg_model_find_level(const linreg_model *model, size_t column,
                                                 const char *text, size_t *level);

/** @} */
/** @name How far to trust it
 * See also ::LINREG_STAT_CONDITION and ::LINREG_STAT_DIGITS.
 */
/** @{ */

/** How the coefficients were found. Later releases may add values. */
typedef enum linreg_method {
    LINREG_METHOD_NONE = 0,               /**< They were given. */
    LINREG_METHOD_GRAM = 1,               /**< The default's fast way: a Gram matrix's factor. */
    LINREG_METHOD_HOUSEHOLDER = 2,        /**< The default's careful way: blocked QR. */
    LINREG_METHOD_QR = 3,                 /**< ::LINREG_SOLVER_QR. */
    LINREG_METHOD_SVD = 4,                /**< ::LINREG_SOLVER_SVD. */
    LINREG_METHOD_GRADIENT_DESCENT = 5,   /**< ::LINREG_SOLVER_GRADIENT_DESCENT. */
    LINREG_METHOD_SGD = 6,                /**< ::LINREG_SOLVER_SGD. */
    LINREG_METHOD_COORDINATE_DESCENT = 7, /**< The default under an L1 penalty. */
    LINREG_METHOD_LSMR = 8,               /**< The default for wide sparse input. */
    LINREG_METHOD_REWEIGHTING = 9,        /**< For Huber's and the bisquare loss. */
    LINREG_METHOD_INTERIOR_POINT = 10     /**< For the quantile loss. */
} linreg_method;

/** The method that made this model. */
LINREG_API linreg_method linreg_model_method(const linreg_model *model);

/** False if an iteration stopped short of its tolerance, and true for every other model. */
LINREG_API bool linreg_model_converged(const linreg_model *model);

/** The number of independent terms, a fitted intercept included.
 *
 * A ridge penalty makes every feature that varies independent. It is 0 for known coefficients,
 * under an L1 penalty, and for gradient descent and LSMR, which don't find the rank.
 */
LINREG_API size_t linreg_model_rank(const linreg_model *model);

/** Whether the data can tell a term's coefficient from the others'. */
typedef enum linreg_term_state {
    /** Nothing looked: the coefficients were given, or an iterative solver found them and the
     * feature varies. It is also the answer to a bad argument. */
    LINREG_STATE_UNKNOWN = 0,
    /** It can. */
    LINREG_STATE_INDEPENDENT = 1,
    /** The feature never varies (without an intercept: is all zeros), or its level stands in for
     * a baseline that has no rows. Its coefficient is 0. */
    LINREG_STATE_CONSTANT = 2,
    /** The feature is a combination of others. Each feature in the combination is marked. */
    LINREG_STATE_DEPENDENT = 3,
    /** The coefficient is exactly at one of its bounds, for at least one target. */
    LINREG_STATE_AT_BOUND = 4
} linreg_term_state;

/** The state of a term. In a fitted model the intercept's, term 0, is ::LINREG_STATE_INDEPENDENT.
 */
LINREG_API linreg_term_state linreg_model_term_state(const linreg_model *model, size_t term);

/** @} */

#endif
