/* A model as bytes. docs/file-format.md is the specification. */
#include "io/covariance_section.h"
#include "io/decay_section.h"
#include "io/disk.h"
#include "io/effects_section.h"
#include "io/format.h"
#include "io/origins_section.h"
#include "io/robust_section.h"
#include "io/table_sections.h"
#include "model/constrained.h"
#include "model/effects.h"
#include "model/methods.h"
#include "model/model.h"

#include <linreg/file.h>

enum {
    FIELDS_A_COLUMN = 3,  /* of [features targets] */
    FIELDS_A_FEATURE = 2, /* and these too, for a feature */
    FIELDS_A_TARGET = 5   /* or these, for a target, beside its coefficients */
};

static void put_predictor(lr_writer *out, const linreg_model *model) {
    const size_t features = model->problem.design.features;
    lr_put_count(out, model->centred);
    for (size_t target = 0; target < model->problem.targets; target++) {
        lr_put_real(out, model->intercepts[target]);
        lr_put_real(out, model->fits[target].at_means);
        lr_put_reals(out, model->coefficients + target * features, features);
    }
    lr_put_reals(out, model->means, features + model->problem.targets);
    lr_put_reals(out, model->means_low, features + model->problem.targets);
}

static void get_predictor(lr_reader *in, linreg_model *model) {
    const size_t features = model->problem.design.features;
    model->centred = lr_get_flag(in, "centred flag");
    for (size_t target = 0; target < model->problem.targets; target++) {
        model->intercepts[target] = lr_get_real(in, "intercept", -DBL_MAX, DBL_MAX);
        model->fits[target].at_means = lr_get_any_real(in);
        lr_get_reals(in, "coefficient", DBL_MAX, model->coefficients + target * features, features);
    }
    lr_get_reals(in, "mean", DBL_MAX, model->means, features + model->problem.targets);
    lr_get_reals(in, "mean", DBL_MAX, model->means_low, features + model->problem.targets);
}

static void put_training(lr_writer *out, const linreg_model *model) {
    lr_put_count(out, model->method);
    lr_put_count(out, model->iterations);
    lr_put_count(out, model->converged);
    lr_put_count(out, model->rows);
    lr_put_real(out, model->mean_weight);
    lr_put_real(out, model->log_weights);
    lr_put_reals(out, model->deviations, model->problem.design.features + model->problem.targets);
    for (size_t target = 0; target < model->problem.targets; target++) {
        lr_put_real(out, model->fits[target].residual);
        lr_put_real(out, model->fits[target].explained);
        lr_put_real(out, model->fits[target].digits);
    }
}

static void get_training(lr_reader *in, linreg_model *model) {
    const uint64_t method = lr_get_count(in, "method", UINT64_MAX);
    lr_expect_known(in, "method", method, lr_method_of(method) != NULL);
    model->method = in->status == LINREG_OK ? (linreg_method)method : LINREG_METHOD_NONE;
    model->figures = lr_figures_of(&model->problem, model->method);
    if (model->problem.loss.kind == LINREG_LOSS_QUANTILE &&
        !lr_has_section(in, &lr_sandwich_section))
        model->figures &= ~(unsigned)LR_KEEPS_FACTOR; /* as in formats 1 and 2 */
    model->iterations = lr_get_count(in, "number of iterations", UINT64_MAX);
    model->converged = lr_get_flag(in, "converged flag");
    model->rows = lr_get_count(in, "number of rows", LR_MOST_ROWS);
    lr_expect(in, "number of rows", (model->rows == 0) == (model->method == LINREG_METHOD_NONE));
    model->mean_weight = lr_get_real(in, "mean weight", 0, DBL_MAX);
    model->log_weights = lr_get_real(in, "sum of log weights", -DBL_MAX, DBL_MAX);
    for (size_t j = 0; j < model->problem.design.features + model->problem.targets; j++)
        model->deviations[j] = lr_get_real(in, "deviation", 0, INFINITY);
    for (size_t target = 0; target < model->problem.targets; target++) {
        model->fits[target].residual = lr_get_any_real(in);
        model->fits[target].explained = lr_get_any_real(in);
        model->fits[target].digits = lr_get_any_real(in);
    }
}

static void put_dependence(lr_writer *out, const linreg_model *model) {
    lr_put_count(out, model->rank - lr_absorbed_rank(model));
    lr_put_real(out, model->condition);
    for (size_t j = 0; j < model->problem.design.features; j++)
        lr_put_count(out, model->states[j]);
    for (size_t j = 0; j < model->problem.design.features; j++)
        lr_put_count(out, model->order[j]);
    lr_put_factor(out, model->factor);
}

static linreg_status get_order(lr_arena *arena, lr_reader *in, size_t *order, size_t count) {
    bool *seen = lr_take_zeros(arena, count, sizeof *seen);
    LR_TRY(arena->status);
    for (size_t j = 0; j < count; j++) {
        order[j] = lr_get_count(in, "order", count - 1);
        lr_expect(in, "order", !seen[order[j]]);
        seen[order[j]] = true;
    }
    return in->status;
}

static linreg_status get_dependence(lr_arena *arena, lr_reader *in, linreg_model *model) {
    const size_t features = model->problem.design.features;
    model->rank = lr_get_count(in, "rank", features + model->problem.design.intercept);
    model->residual_df = (double)model->rows - (double)model->rank;
    model->condition = lr_get_any_real(in);
    for (size_t j = 0; j < features; j++) {
        model->states[j] = (unsigned char)lr_get_count(
            in, "term state",
            model->problem.constraints.bounded ? LINREG_STATE_AT_BOUND : LINREG_STATE_DEPENDENT);
        lr_expect(in, "term state",
                  model->states[j] != LINREG_STATE_UNKNOWN || !(model->figures & LR_GIVES_RANK));
    }
    LR_TRY(get_order(arena, in, model->order, features));
    lr_get_factor(in, DBL_MAX, model->factor);
    return in->status;
}

/* Inference relies on the factor's size, solves with it, and divides by its features' spreads. */
static void check_basis(lr_reader *in, const linreg_model *model) {
    const size_t basic = model->factor.rows;
    if (model->figures & LR_KEEPS_FACTOR)
        lr_expect(in, "rank",
                  model->rank <= basic + model->problem.design.intercept &&
                      model->rank + model->problem.constraints.equalities >=
                          basic + model->problem.design.intercept &&
                      model->rank <= model->rows);
    else
        lr_expect(in, "size of basis", basic == 0);
    for (size_t j = 0; j < basic; j++)
        lr_expect(in, "factor", lr_col(model->factor, j)[j] != 0);
}

static void put_core(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    lr_put_problem(out, &model->problem);
    lr_put_count(out, model->factor.rows);
    put_predictor(out, model);
    put_training(out, model);
    put_dependence(out, model);
}

static const lr_section *const model_sections[] = {&lr_skipped_section,     &lr_reported_section,
                                                   &lr_effects_section,     &lr_decay_section,
                                                   &lr_scale_section,       &lr_restriction_section,
                                                   &lr_sandwich_section,    &lr_exact_section,
                                                   &lr_instruments_section, NULL};

static void put_model(lr_writer *out, const void *model) {
    lr_put_body(out, put_core, &((const linreg_model *)model)->problem, model_sections, model);
}

/* Makes the model that a body describes, once the body is known to be long enough to fill it. */
static linreg_status get_empty_model(lr_arena *arena, lr_reader *in, linreg_model **model) {
    lr_problem problem;
    LR_TRY(lr_get_problem(arena, in, &problem));
    const uint64_t features = problem.design.features, targets = problem.targets;
    const uint64_t basic = lr_get_count(in, "size of basis", features);
    const uint64_t fields = features * (FIELDS_A_COLUMN + FIELDS_A_FEATURE) +
                            targets * (FIELDS_A_COLUMN + FIELDS_A_TARGET + features) +
                            lr_factor_fields(basic, features);
    LR_TRY(lr_expect_bytes(in, fields * LR_FIELD_BYTES));
    LR_TRY(lr_complete_origins(arena, in, &problem));
    return lr_model_new(&problem, basic, model);
}

/* A problem calls for the model's sections that go with it. */
static void check_sections(lr_reader *in, const linreg_model *model) {
    const lr_design *design = &model->problem.design;
    lr_expect_sandwich(in, model);
    lr_expect(in, "list of sections",
              (!design->origins || lr_has_section(in, &lr_reported_section)) &&
                  (!lr_is_restricted(model) || model->restriction.values) &&
                  !model->effects == (design->absorbed.count == 0));
}

static linreg_status get_model(lr_arena *arena, lr_reader *in, linreg_model **model) {
    LR_TRY(lr_open_core(in, model_sections));
    LR_TRY(get_empty_model(arena, in, model));
    get_predictor(in, *model);
    get_training(in, *model);
    LR_TRY(get_dependence(arena, in, *model));
    check_basis(in, *model);
    LR_TRY(lr_close_envelope(in));
    LR_TRY(lr_get_sections(arena, in, model_sections, *model));
    check_sections(in, *model);
    LR_TRY(in->status);
    return lr_model_find_empty_cells(*model);
}

static linreg_status read_model(lr_source source, linreg_model **model) {
    LR_REQUIRE(model);
    *model = NULL;
    lr_arena arena;
    lr_arena_init(&arena);
    lr_reader in;
    linreg_status status = lr_open_source(&arena, source, LR_FILE_MODEL, &in);
    if (status == LINREG_OK)
        status = get_model(&arena, &in, model);
    lr_arena_free(&arena);
    return lr_keep_model_if(status, model);
}

linreg_status linreg_model_save(const linreg_model *model, const char *path) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    return lr_save((lr_contents){LR_FILE_MODEL, put_model, model}, path);
}

linreg_status linreg_model_to_bytes(const linreg_model *model, void *bytes, size_t length,
                                    size_t *needed) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    return lr_encode((lr_contents){LR_FILE_MODEL, put_model, model}, bytes, length, needed);
}

linreg_status linreg_model_load(const char *path, linreg_model **model) {
    LR_HOLD_FLOATS();
    return read_model((lr_source){.on_disk = true, .path = path}, model);
}

linreg_status linreg_model_from_bytes(const void *bytes, size_t length, linreg_model **model) {
    LR_HOLD_FLOATS();
    return read_model((lr_source){.bytes = bytes, .length = length}, model);
}
