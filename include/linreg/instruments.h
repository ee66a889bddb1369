/** @file
 * Tests of a fit with instruments.
 *
 * A formula such as `y ~ exogenous | endogenous ~ instruments` is fitted by two-stage least
 * squares. Absorbed columns may stand between the two bars of `y ~ x | firm | price ~ cost`. The
 * figures are those of `ivreg` in R's AER, and prediction needs no instruments.
 */
#ifndef LINREG_INSTRUMENTS_H
#define LINREG_INSTRUMENTS_H

#include "hypothesis.h"

/** What linreg_model_instrument_test() tests. */
typedef enum linreg_instrument_test {
    /** That the instruments explain nothing of an endogenous term: the F of its first stage. */
    LINREG_INSTRUMENTS_WEAK = 0,
    /** That the endogenous terms are exogenous, so that least squares would do. */
    LINREG_INSTRUMENTS_WU_HAUSMAN = 1,
    /** That the instruments are uncorrelated with the errors. It is a chi-square test, and is NaN
     * with no more instruments than endogenous terms. */
    LINREG_INSTRUMENTS_SARGAN = 2
} linreg_instrument_test;

/** The number of a model's endogenous terms, which are its last. It is 0 without instruments. */
LINREG_API size_t linreg_model_endogenous(const linreg_model *model);

/** Gives a test of the instruments. All but Sargan's follow the model's covariance.
 *
 * `term` is the endogenous term for #LINREG_INSTRUMENTS_WEAK, and is otherwise ignored.
 *
 * @retval LINREG_ERROR_ARGUMENT There is no such target or test, or the term is not endogenous.
 * @retval LINREG_ERROR_UNSUPPORTED The model has no instruments, or kept no covariance.
 */
LINREG_API linreg_status linreg_model_instrument_test(const linreg_model *model, size_t target,
                                                      linreg_instrument_test kind, size_t term,
                                                      linreg_test *out);

#endif
