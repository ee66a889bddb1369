#include "io/origins_section.h"

#include "model/model.h"
#include "terms/origins.h"

static bool has_origins(const void *problem) {
    return ((const lr_problem *)problem)->design.origins != NULL;
}

static void put_origins(lr_writer *out, const void *problem) {
    const lr_design *design = &((const lr_problem *)problem)->design;
    lr_put_reals(out, design->origins, design->columns);
}

static linreg_status get_origins(lr_arena *arena, lr_reader *in, void *problem) {
    lr_design *design = &((lr_problem *)problem)->design;
    LR_TRY(lr_expect_bytes(in, design->columns * LR_FIELD_BYTES));
    double *origins = lr_take(arena, design->columns, sizeof(double));
    LR_TRY(arena->status);
    lr_get_reals(in, "origin", DBL_MAX, origins, design->columns);
    design->origins = origins;
    return in->status;
}

linreg_status lr_complete_origins(lr_arena *arena, lr_reader *in, lr_problem *problem) {
    lr_design *design = &problem->design;
    if (!design->origins)
        return LINREG_OK;
    LR_TRY(lr_find_lowerings(arena, design));
    lr_expect(in, "origin",
              lr_takes_origins(problem) && lr_drop_origins(design, (double *)design->origins) == 0);
    return in->status;
}

const lr_section lr_origins_section = {"ORIG", true, has_origins, put_origins, get_origins};

static bool has_reported(const void *model) {
    return has_origins(&((const linreg_model *)model)->problem);
}

static void put_reported(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    const size_t features = model->problem.design.features, targets = model->problem.targets;
    lr_put_reals(out, model->reported.intercepts, targets);
    lr_put_reals(out, model->reported.coefficients, features * targets);
    lr_put_reals(out, model->reported.means, features + targets);
    lr_put_reals(out, model->reported.deviations, features + targets);
}

static linreg_status get_reported(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    const linreg_model *model = object;
    const size_t features = model->problem.design.features, targets = model->problem.targets;
    lr_expect(in, "list of sections", has_reported(model));
    lr_get_reals(in, "intercept", DBL_MAX, model->reported.intercepts, targets);
    lr_get_reals(in, "coefficient", DBL_MAX, model->reported.coefficients, features * targets);
    for (size_t j = 0; j < features + targets; j++)
        model->reported.means[j] = lr_get_any_real(in);
    for (size_t j = 0; j < features + targets; j++)
        model->reported.deviations[j] = lr_get_any_real(in);
    return in->status;
}

const lr_section lr_reported_section = {"TERM", true, has_reported, put_reported, get_reported};
