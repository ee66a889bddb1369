#include "io/robust_section.h"

#include "loss/loss.h"
#include "model/constrained.h"

static bool has_loss(const void *problem) {
    return lr_is_robust(problem);
}

static void put_loss(lr_writer *out, const void *object) {
    const lr_problem *problem = object;
    lr_put_count(out, problem->loss.kind);
    lr_put_real(out, problem->loss.parameter);
}

static linreg_status get_loss(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    const uint64_t kind = lr_get_count(in, "loss", UINT64_MAX);
    lr_expect_known(in, "loss", kind, lr_loss_type_of(kind) != NULL);
    const double parameter = lr_get_real(in, "loss's parameter", DBL_TRUE_MIN, DBL_MAX);
    LR_TRY(in->status);
    lr_expect(in, "loss's parameter",
              lr_make_loss(kind, parameter, &((lr_problem *)object)->loss) == LINREG_OK);
    return in->status;
}

const lr_section lr_loss_section = {"LOSS", true, has_loss, put_loss, get_loss};

static bool has_constraints(const void *problem) {
    return lr_is_constrained(problem);
}

static void put_constraints(lr_writer *out, const void *object) {
    const lr_constraints *constraints = &((const lr_problem *)object)->constraints;
    lr_put_count(out, constraints->features);
    lr_put_count(out, constraints->equalities);
    lr_put_reals(out, constraints->values, lr_constraint_cells(constraints));
}

static linreg_status get_constraints(lr_arena *arena, lr_reader *in, void *object) {
    lr_constraints *constraints = &((lr_problem *)object)->constraints;
    const size_t features = lr_get_count(in, "number of features", LR_MOST_FEATURES);
    lr_expect(in, "number of features", features > 0);
    constraints->features = features;
    constraints->equalities = lr_get_count(in, "number of equalities", UINT32_MAX);
    const size_t cells = lr_constraint_cells(constraints);
    LR_TRY(lr_expect_bytes(in, cells * LR_FIELD_BYTES));
    constraints->values = lr_take(arena, cells, sizeof(double));
    LR_TRY(arena->status);
    lr_get_reals(in, "bound", INFINITY, constraints->values, 2 * features);
    lr_get_reals(in, "equality", DBL_MAX, lr_equality(constraints, 0), cells - 2 * features);
    LR_TRY(in->status);
    lr_expect(in, "bound",
              lr_check_bounds(lr_lower_bounds(constraints), lr_upper_bounds(constraints), features,
                              &constraints->bounded) == LINREG_OK);
    return in->status;
}

const lr_section lr_constraints_section = {"CONS", true, has_constraints, put_constraints,
                                           get_constraints};

static bool has_scale(const void *model) {
    return lr_is_reweighted(&((const linreg_model *)model)->problem);
}

static void put_scale(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    for (size_t target = 0; target < model->problem.targets; target++) {
        lr_put_real(out, model->fits[target].scale);
        lr_put_real(out, model->fits[target].error_of_mean);
    }
}

static linreg_status get_scale(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    linreg_model *model = object;
    lr_expect(in, "list of sections", has_scale(model));
    for (size_t target = 0; target < model->problem.targets; target++) {
        model->fits[target].scale = lr_get_real(in, "scale", 0, INFINITY);
        model->fits[target].error_of_mean = lr_get_any_real(in);
    }
    return in->status;
}

const lr_section lr_scale_section = {"SCAL", true, has_scale, put_scale, get_scale};

static bool has_restriction(const void *model) {
    return lr_is_restricted(model);
}

static void put_restriction(lr_writer *out, const void *object) {
    const lr_mat w = ((const linreg_model *)object)->restriction;
    lr_put_reals(out, w.values, w.rows * w.cols);
}

static linreg_status get_restriction(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    linreg_model *model = object;
    const size_t cells = model->factor.rows * model->factor.rows;
    lr_expect(in, "list of sections", lr_is_restricted(model));
    LR_TRY(lr_expect_bytes(in, cells * LR_FIELD_BYTES));
    LR_TRY(lr_make_restriction(model));
    for (size_t k = 0; k < cells; k++)
        model->restriction.values[k] = lr_get_any_real(in);
    return in->status;
}

const lr_section lr_restriction_section = {"REST", true, has_restriction, put_restriction,
                                           get_restriction};
