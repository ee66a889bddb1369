#include "io/covariance_section.h"

#include "infer/covariance.h"
#include "terms/covariance_kinds.h"

static bool has_kind(const void *problem) {
    return ((const lr_problem *)problem)->covariance != LINREG_COVARIANCE_CLASSICAL;
}

static void put_kind(lr_writer *out, const void *object) {
    const lr_problem *problem = object;
    lr_put_count(out, problem->covariance);
    lr_put_count(out, problem->lags);
}

static linreg_status get_kind(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    lr_problem *problem = object;
    const uint64_t kind = lr_get_count(in, "covariance", UINT64_MAX);
    lr_expect_known(in, "covariance", kind, kind <= LINREG_COVARIANCE_JACKKNIFE);
    problem->lags = lr_get_count(in, "number of lags", SIZE_MAX);
    LR_TRY(in->status);
    problem->covariance = (linreg_covariance)kind;
    problem->has_lags = lr_has_lags(problem->covariance);
    return LINREG_OK;
}

const lr_section lr_covariance_section = {"COVA", true, has_kind, put_kind, get_kind};

static bool has_sandwich(const void *model) {
    return ((const linreg_model *)model)->sandwich != NULL;
}

static void put_sandwich(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    const lr_sandwich *sandwich = model->sandwich;
    lr_put_count(out, sandwich->groups);
    lr_put_count(out, sandwich->lone_row == LINREG_NOWHERE ? 0 : sandwich->lone_row + 1);
    for (size_t target = 0; target < model->problem.targets; target++) {
        const lr_mat roots = lr_sandwich_roots(model, target);
        lr_put_real(out, sandwich->fits[target].f);
        lr_put_count(out, sandwich->fits[target].definite);
        if (lr_is_robust(&model->problem))
            lr_put_real(out, sandwich->fits[target].unit);
        lr_put_reals(out, roots.values, roots.rows * roots.cols);
    }
}

static linreg_status get_sandwich(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    linreg_model *model = object;
    const size_t count = model->problem.design.clusters.count > 1 ? 2 : 1;
    const size_t cells = count * lr_dimensions(model) * lr_dimensions(model);
    lr_expect(in, "sandwich",
              lr_has_sandwich(&model->problem) && model->figures & LR_KEEPS_FACTOR &&
                  cells <= in->left / LR_FIELD_BYTES / model->problem.targets);
    LR_TRY(in->status);
    LR_TRY(lr_sandwich_new(model, count));
    lr_sandwich *sandwich = model->sandwich;
    sandwich->groups = lr_get_count(in, "number of clusters", model->rows);
    const size_t row = lr_get_count(in, "row of leverage 1", SIZE_MAX);
    sandwich->lone_row = row > 0 ? row - 1 : LINREG_NOWHERE;
    for (size_t target = 0; target < model->problem.targets; target++) {
        sandwich->fits[target].f = lr_get_any_real(in);
        sandwich->fits[target].definite = lr_get_flag(in, "definite flag");
        if (lr_is_robust(&model->problem))
            sandwich->fits[target].unit = lr_get_any_real(in);
        double *values = lr_sandwich_roots(model, target).values;
        for (size_t cell = 0; cell < cells; cell++)
            values[cell] = lr_get_any_real(in);
    }
    return in->status;
}

const lr_section lr_sandwich_section = {"SAND", true, has_sandwich, put_sandwich, get_sandwich};

void lr_expect_sandwich(lr_reader *in, const linreg_model *model) {
    lr_expect(in, "sandwich",
              model->sandwich || !(model->figures & LR_KEEPS_FACTOR) ||
                  !lr_has_sandwich(&model->problem));
}

static size_t width_of(const linreg_model *model) {
    return model->problem.design.features + model->problem.targets;
}

static bool has_exact_columns(const void *object) {
    const linreg_model *model = object;
    return memchr(model->exact, true, width_of(model)) != NULL;
}

static void put_exact(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    for (size_t j = 0; j < width_of(model); j++)
        lr_put_count(out, model->exact[j]);
}

static linreg_status get_exact(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    linreg_model *model = object;
    for (size_t j = 0; j < width_of(model); j++)
        model->exact[j] = lr_get_flag(in, "exact flag");
    return in->status;
}

const lr_section lr_exact_section = {"WHOL", false, has_exact_columns, put_exact, get_exact};
