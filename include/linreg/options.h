/** @file
 * Options: what to fit, and how.
 *
 * Wherever a call takes options, NULL means the defaults. Options copy what they are given. A
 * setter fails with ::LINREG_ERROR_ARGUMENT on NULL or on a value outside its range. An option that
 * the chosen solver has no use for is ignored, unless that would change the model: then the fit
 * fails with ::LINREG_ERROR_UNSUPPORTED.
 */
#ifndef LINREG_OPTIONS_H
#define LINREG_OPTIONS_H

#include "status.h"

/** Makes options that hold the defaults. Free them with linreg_options_free(). */
LINREG_API linreg_status linreg_options_new(linreg_options **options);

/** Frees options. Models and streams that were made with them don't need them. */
LINREG_API void linreg_options_free(linreg_options *options);

/** @name The terms of the model */
/** @{ */

/** Whether to fit the intercept b, or hold it at 0. The default is to fit it. */
LINREG_API linreg_status linreg_options_set_intercept(linreg_options *options, bool fit_intercept);

/** Fits the powers 1 to `degree` of each numeric column: x0, x0^2, ..., x1, x1^2, ...
 *
 * The degree is from 1, the default, to 64. The library makes the powers in double-double, so they
 * are more exact than any that you could pass in.
 */
LINREG_API linreg_status linreg_options_set_degree(linreg_options *options, size_t degree);

/** Describes the next column of x as a number. Describe every column, in order, or none.
 *
 * Its terms are `name`, `name^2` and so on up to `degree`. A degree of 0 follows
 * linreg_options_set_degree().
 */
LINREG_API linreg_status linreg_options_add_numeric(linreg_options *options, const char *name,
                                                    size_t degree);

/** Describes the next column of x as a category with `count` distinct levels.
 *
 * In x its value is the level's number, from 0. The first level is the baseline, and each other
 * gets a term `name[level]`. As in R, a model with no intercept gives the baseline of its first
 * category a term too.
 */
LINREG_API linreg_status linreg_options_add_category(linreg_options *options, const char *name,
                                                     const char *const *levels, size_t count);

/** @} */
/** @name Penalties
 * They follow scikit-learn, and never touch the intercept. The last one set holds, and an alpha of
 * 0 is no penalty. Below, r is the residual, and |r|^2 its weighted sum of squares.
 */
/** @{ */

/** Minimises |r|^2 + alpha |w|^2. */
LINREG_API linreg_status linreg_options_set_ridge(linreg_options *options, double alpha);

/** Minimises |r|^2 / 2n + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2).
 *
 * n is the sum of the rows' weights. `l1_ratio` is from 0 to 1, and 1 gives the lasso.
 */
LINREG_API linreg_status linreg_options_set_elastic_net(linreg_options *options, double alpha,
                                                        double l1_ratio);

/** Whether the penalty sees each coefficient times its feature's spread, so that units don't
 * matter. The default is not to.
 *
 * The spread is the root mean square about the mean, or about 0 without an intercept. The model's
 * coefficients are in your units either way.
 */
LINREG_API linreg_status linreg_options_set_standardize(linreg_options *options, bool standardize);

/** @} */
/** @name The solver */
/** @{ */

/** The ways to find the coefficients. */
typedef enum linreg_solver {
    /** The default. The closed form, refined to the last digit; coordinate descent under an L1
     * penalty; LSMR for wide sparse input. */
    LINREG_SOLVER_AUTO = 0,
    /** `dgels` on a centred copy of the data, unrefined. It refuses dependent columns. */
    LINREG_SOLVER_QR = 1,
    /** `dgelsd` on a centred copy of the data, unrefined. */
    LINREG_SOLVER_SVD = 2,
    /** Gradient descent on the mean squared error. */
    LINREG_SOLVER_GRADIENT_DESCENT = 3,
    /** Stochastic gradient descent, in shuffled mini-batches. */
    LINREG_SOLVER_SGD = 4
} linreg_solver;

/** Chooses the solver. */
LINREG_API linreg_status linreg_options_set_solver(linreg_options *options, linreg_solver solver);

/** Whether the closed form reads the data again to make the last digits right. The default is to.
 */
LINREG_API linreg_status linreg_options_set_refinement(linreg_options *options, bool refine);

/** Counts columns as dependent sooner than rounding forces.
 *
 * With the columns centred and scaled to length 1, a singular value below `tolerance` counts as
 * zero. It is at least 0 and less than 1. With 0, the default, only what can't be told from the
 * data's own rounding counts as zero. Iterative solvers ignore it.
 */
LINREG_API linreg_status linreg_options_set_rank_tolerance(linreg_options *options,
                                                           double tolerance);

/** The most threads of its own that the library uses, the caller's included.
 *
 * 0, the default, is as many as OpenBLAS has. It never changes a result, and it doesn't limit
 * OpenBLAS: `OPENBLAS_NUM_THREADS` does.
 */
LINREG_API linreg_status linreg_options_set_threads(linreg_options *options, size_t threads);

/** @} */
/** @name Iterative solvers
 * For the rate, the batch size, the iterations and the tolerance, 0 is the default and leaves the
 * choice to the solver.
 */
/** @{ */

/** A fixed step for gradient descent and SGD: v -= rate * dMSE/dv, where v are the coefficients of
 * the standardised features. */
LINREG_API linreg_status linreg_options_set_learning_rate(linreg_options *options, double rate);

/** The rows in each step of SGD. */
LINREG_API linreg_status linreg_options_set_batch_size(linreg_options *options, size_t rows);

/** The most iterations; for SGD, passes over the data. A fit that uses them all still gives its
 * model, and linreg_model_converged() is false. */
LINREG_API linreg_status linreg_options_set_max_iterations(linreg_options *options,
                                                           size_t iterations);

/** Stops when the gradient has shrunk to this fraction of its size at w = 0. Under an L1 penalty it
 * bounds the worst violation of optimality, as a fraction of the largest gradient there.
 *
 * One huge row or large units can meet such a tolerance far from the answer. The default, 0, stops
 * on a bound instead: the objective is within 1e-8 of its least (1e-4 for SGD), or as near as
 * rounding allows.
 */
LINREG_API linreg_status linreg_options_set_tolerance(linreg_options *options, double tolerance);

/** Seeds the order of SGD's rows and the folds of cross-validation. The default is 0. */
LINREG_API linreg_status linreg_options_set_seed(linreg_options *options, uint64_t seed);

/** Starts from a model with the same features and targets. NULL, the default, starts from w = 0. */
LINREG_API linreg_status linreg_options_set_start(linreg_options *options,
                                                  const linreg_model *model);

/** @} */
/** @name Progress */
/** @{ */

/** What a fit is doing. Later releases may add values. */
typedef enum linreg_stage {
    LINREG_STAGE_REDUCE = 0,  /**< Reading the rows into a small summary. */
    LINREG_STAGE_REFINE = 1,  /**< Reading them again: for the last digits, or in an iteration. */
    LINREG_STAGE_ITERATE = 2, /**< An iterative solver has finished an iteration. */
    LINREG_STAGE_VALIDATE = 3 /**< Cross-validation has finished a fold. */
} linreg_stage;

/** A report to the progress callback. Only the library makes one, and later releases may append
 * fields. */
typedef struct linreg_progress {
    linreg_stage stage; /**< What is going on. A stage that needs another pass starts again. */
    double fraction;    /**< How much of it is done, from 0 to 1; or of the iterations allowed. */
    size_t iteration;   /**< The iteration just finished, from 1; or 0 in other stages. */
    double loss;        /**< What is being minimised, per unit of weight; or NaN. */
} linreg_progress;

/** Returns true to go on, or false to make the call fail with ::LINREG_ERROR_CANCELLED. */
typedef bool (*linreg_progress_callback)(const linreg_progress *progress, void *context);

/** Has `callback` called from time to time, always on the thread that called the library.
 *
 * An iterative fit calls it after each iteration, and also while it prepares and during a long
 * iteration. `context` is passed to it untouched. A NULL callback, the default, reports nothing.
 */
LINREG_API linreg_status linreg_options_set_progress(linreg_options *options,
                                                     linreg_progress_callback callback,
                                                     void *context);

/** @} */

#endif
