/* The setters of the bounds and the equalities. */
#include "run/fit/options.h"

#include <linreg/constraints.h>
#include <stdlib.h>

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

/* Moves the constraints to memory with room for `equalities`. For a new number of features they
   start again, with no bounds. */
static linreg_status make_room(lr_constraints *constraints, size_t features, size_t equalities) {
    const lr_constraints room = {.features = features, .equalities = equalities};
    double *values = lr_allocate(lr_constraint_cells(&room), sizeof(double));
    if (!values)
        return LINREG_ERROR_MEMORY;
    for (size_t j = 0; j < 2 * features; j++)
        values[j] = j < features ? -INFINITY : INFINITY;
    if (features == constraints->features)
        memcpy(values, constraints->values, lr_constraint_cells(constraints) * sizeof(double));
    free(constraints->values);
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
        free(constraints->values);
        *constraints = (lr_constraints){0};
        return LINREG_OK;
    }
    features = lower || upper ? features : constraints->features;
    LR_TRY(check_count(features, constraints->equalities > 0 ? constraints->features : 0));
    bool bounded;
    LR_TRY(lr_check_bounds(lower, upper, features, &bounded));
    if (features != constraints->features)
        LR_TRY(make_room(constraints, features, 0));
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
    if ((count & (count - 1)) == 0) /* the room doubles, so it is full at each power of 2 */
        LR_TRY(make_room(constraints, features, lr_max(2 * count, 1)));
    double *equality = lr_equality(constraints, constraints->equalities++);
    memcpy(equality, factors, features * sizeof(double));
    equality[features] = value;
    return LINREG_OK;
}
