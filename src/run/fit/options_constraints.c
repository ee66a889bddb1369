/* The setters of the bounds and the equalities. */
#include "run/fit/options.h"

#include <linreg/constraints.h>

enum {
    MOST_FACTORS = 1 << 26
};

static linreg_status check_count(size_t features, size_t earlier) {
    if (features == 0 || features > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there are %zu features, but must be from 1 to %d",
                       features, LR_MOST_FEATURES);
    if (earlier > 0 && features != earlier)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "there are %zu features, but the earlier constraints have %zu", features,
                       earlier);
    return LINREG_OK;
}

/* Makes room for `equalities`. For a new number of features the constraints start again, with no
   bounds. */
static linreg_status make_room(linreg_options *options, size_t features, size_t equalities) {
    lr_constraints *constraints = &options->problem.constraints;
    const lr_constraints room = {.features = features, .equalities = equalities};
    double *values = lr_options_buffer(options, LR_CONSTRAINTS_BUFFER,
                                       lr_constraint_cells(&room) * sizeof(double));
    if (!values)
        return LINREG_ERROR_MEMORY;
    for (size_t j = 0; features != constraints->features && j < 2 * features; j++)
        values[j] = j < features ? -INFINITY : INFINITY;
    if (features == constraints->features && values != constraints->values)
        memcpy(values, constraints->values, lr_constraint_cells(constraints) * sizeof(double));
    constraints->features = features;
    constraints->values = values;
    return LINREG_OK;
}

linreg_status linreg_options_set_bounds(linreg_options *options, const double *lower,
                                        const double *upper, size_t features) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    lr_constraints *constraints = &options->problem.constraints;
    if (!lower && !upper && constraints->equalities == 0) {

        *constraints = (lr_constraints){0};
        return LINREG_OK;
    }
    features = lower || upper ? features : constraints->features;
    LR_TRY(check_count(features, constraints->equalities > 0 ? constraints->features : 0));
    bool bounded;
    LR_TRY(lr_check_bounds(lower, upper, features, &bounded));
    LR_TRY(make_room(options, features, constraints->equalities));
    for (size_t j = 0; j < features; j++) {
        lr_lower_bounds(constraints)[j] = lower ? lower[j] : -INFINITY;
        lr_upper_bounds(constraints)[j] = upper ? upper[j] : INFINITY;
    }
    constraints->bounded = bounded;
    return LINREG_OK;
}

linreg_status linreg_options_add_equality(linreg_options *options, const double *factors,
                                          size_t features, double value) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(factors);
    lr_constraints *constraints = &options->problem.constraints;
    const size_t count = constraints->equalities;
    LR_TRY(check_count(features, constraints->features));
    if ((count + 1) * features > MOST_FACTORS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu equalities of %zu factors pass the limit of 2^26",
                       count + 1, features);
    LR_TRY(lr_check_equality(factors, features, value));
    LR_TRY(make_room(options, features, count + 1));
    double *equality = lr_equality(constraints, constraints->equalities++);
    memcpy(equality, factors, features * sizeof(double));
    equality[features] = value;
    return LINREG_OK;
}
