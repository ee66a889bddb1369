#include "model/constrained.h"

#include "step/system.h"

/* Scaling is exact unless a bound underflows, and then the coefficient is put back on it. */
void lr_mark_bounds(linreg_model *model) {
    const lr_constraints *constraints = &model->problem.constraints;
    if (!constraints->bounded)
        return;
    const double *lower = lr_lower_bounds(constraints), *upper = lr_upper_bounds(constraints);
    for (size_t target = 0; target < model->problem.targets; target++) {
        double *w = model->reported.coefficients + target * constraints->features;
        for (size_t j = 0; j < constraints->features; j++) {
            if (w[j] > lower[j] && w[j] < upper[j])
                continue;
            w[j] = (w[j] <= lower[j] ? lower[j] : upper[j]) + 0.0; /* turns -0 into 0 */
            model->states[j] = LINREG_STATE_AT_BOUND;
        }
    }
}

linreg_status lr_make_restriction(linreg_model *model) {
    const size_t basic = model->factor.rows;
    model->restriction = lr_mat_of(lr_allocate(basic * basic + 1, sizeof(double)), basic, basic);
    return model->restriction.values ? LINREG_OK : LINREG_ERROR_MEMORY;
}

linreg_status lr_describe_constraints(const lr_system *system, linreg_model *model) {
    lr_mark_bounds(model);
    if (!lr_is_restricted(model))
        return LINREG_OK;
    LR_TRY(lr_make_restriction(model));
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = lr_restriction(&arena, system, model->restriction);
    lr_arena_free(&arena);
    return status;
}
