/* Penalty factors, in the options. */
#include "run/fit/options.h"

#include <linreg/path.h>

#include <math.h>
#include <stdlib.h>

linreg_status linreg_options_set_penalty_factors(linreg_options *options, const double *factors,
                                                 size_t features) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    if (factors)
        LR_TRY(
            lr_check_range("the number of penalty factors", (double)features, 1, LR_MOST_FEATURES));
    for (size_t j = 0; factors && j < features; j++)
        if (!isfinite(factors[j]) || factors[j] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "factors[%zu] is %g, but must be finite and at least 0", j, factors[j]);
    double *copy = factors ? lr_allocate(features, sizeof *copy) : NULL;
    if (factors && !copy)
        return LINREG_ERROR_MEMORY;
    lr_penalty *penalty = &options->problem.penalty;
    free(penalty->factors);
    penalty->factors = copy ? memcpy(copy, factors, features * sizeof *copy) : NULL;
    penalty->features = copy ? features : 0;
    return LINREG_OK;
}
