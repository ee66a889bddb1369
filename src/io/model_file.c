/* A model as bytes. docs/file-format.md is the specification. */
#include "infer/covariance.h"
#include "io/effects_section.h"
#include "io/problem_file.h"
#include "loss/loss.h"
#include "model/effects.h"
#include "model/instruments.h"
#include "model/methods.h"
#include "terms/covariance_kinds.h"

#include <linreg/file.h>

enum {
    FIELDS_A_COLUMN = 3,  /* of [features targets] */
    FIELDS_A_FEATURE = 2, /* and these too, for a feature */
    FIELDS_A_TARGET = 5   /* or these, for a target, beside its coefficients */
};

static size_t width_of(const linreg_model *model) {
    return model->problem.design.features + model->problem.targets;
}

static void code_predictor(lr_file *file, linreg_model *model) {
    const size_t features = model->problem.design.features;
    LR_CODE(file, "centred flag", model->centred, 1);
    for (size_t target = 0; target < model->problem.targets; target++) {
        lr_code_finite(file, "intercept", &model->intercepts[target], 1);
        lr_code_any(file, &model->fits[target].at_means, 1);
        lr_code_finite(file, "coefficient", model->coefficients + target * features, features);
    }
    lr_code_finite(file, "mean", model->means, width_of(model));
    lr_code_finite(file, "mean", model->means_low, width_of(model));
}

static linreg_status code_training(lr_file *file, linreg_model *model) {
    LR_CODE(file, "method", model->method, INT32_MAX);
    lr_expect_known(file, "method", model->method, lr_method_of(model->method) != NULL);
    LR_CODE(file, "number of iterations", model->iterations, UINT64_MAX);
    LR_CODE(file, "converged flag", model->converged, 1);
    LR_CODE(file, "number of rows", model->rows, LR_MOST_ROWS);
    lr_expect(file, "number of rows", (model->rows == 0) == (model->method == LINREG_METHOD_NONE));
    lr_code_reals(file, "mean weight", &model->mean_weight, 1, 0, DBL_MAX);
    lr_code_finite(file, "sum of log weights", &model->log_weights, 1);
    lr_code_reals(file, "deviation", model->deviations, width_of(model), 0, INFINITY);
    for (lr_target_fit *fit = model->fits; fit < model->fits + model->problem.targets; fit++) {
        lr_code_any(file, &fit->residual, 1);
        lr_code_any(file, &fit->explained, 1);
        lr_code_any(file, &fit->digits, 1);
    }
    return file->status;
}

static void code_dependence(lr_file *file, linreg_model *model) {
    const lr_problem *problem = &model->problem;
    const size_t features = problem->design.features;
    size_t own_rank = model->rank - lr_absorbed_rank(model);
    LR_CODE(file, "rank", *(file->loading ? &model->rank : &own_rank),
            features + problem->design.intercept);
    lr_code_any(file, &model->condition, 1);
    for (size_t j = 0; j < features; j++)
        LR_CODE(file, "term state", model->states[j],
                problem->constraints.bounded ? LINREG_STATE_AT_BOUND : LINREG_STATE_DEPENDENT);
    for (size_t j = 0; j < features; j++)
        LR_CODE(file, "order", model->order[j], features - 1);
    lr_code_factor(file, model->factor, DBL_MAX);
}

/* What the core has after the problem and the size of the basis, which say how large a model is. */
static linreg_status code_figures(lr_file *file, linreg_model *model) {
    code_predictor(file, model);
    LR_TRY(code_training(file, model));
    code_dependence(file, model);
    return lr_end_section(file);
}

static linreg_status code_sandwich(lr_file *file, linreg_model *model) {
    const size_t roots = model->problem.design.clusters.count > 1 ? 2 : 1;
    const size_t cells = roots * lr_dimensions(model) * lr_dimensions(model);
    LR_TRY(
        lr_expect(file, "sandwich", cells <= file->left / LR_FIELD_BYTES / model->problem.targets));
    if (file->loading)
        LR_TRY(lr_sandwich_new(model, roots));
    lr_sandwich *sandwich = model->sandwich;
    LR_CODE(file, "number of clusters", sandwich->groups, model->rows);
    /* Adding 1 turns LINREG_NOWHERE into 0. */
    const size_t lone = lr_code_integer(file, sandwich->lone_row + 1, LR_FIELD_BYTES) - 1;
    if (file->loading)
        sandwich->lone_row = lone;
    for (size_t target = 0; target < model->problem.targets; target++) {
        double derived[2]; /* format 2 has F, and whether the matrix is definite */
        lr_code_any(file, derived, file->version < 3 ? 2 : 0);
        lr_code_any(file, &model->fits[target].error_of_mean, lr_is_robust(&model->problem));
        lr_code_any(file, lr_sandwich_roots(model, target).values, cells);
    }
    return file->status;
}

static linreg_status code_instrument_tests(lr_file *file, linreg_model *model) {
    const size_t count = lr_instrument_test_count(model);
    lr_expect(file, "tests of instruments", model->problem.design.endogenous > 0);
    LR_TRY(lr_expect_bytes(file, (uint64_t)count * 4 * LR_FIELD_BYTES));
    if (file->loading && !(model->instrument_tests = lr_allocate(count, sizeof(linreg_test))))
        return LINREG_ERROR_MEMORY;
    for (linreg_test *test = model->instrument_tests; test < model->instrument_tests + count;
         test++) {
        lr_code_any(file, &test->f, 1);
        lr_code_reals(file, "degrees of freedom", &test->df1, 1, 0, LR_MOST_FEATURES);
        lr_code_any(file, &test->df2, 1);
        lr_code_any(file, &test->p, 1);
        lr_expect(file, "test of instruments",
                  !(test->f < 0 || test->df2 < 0 || test->p < 0 || test->p > 1));
    }
    return file->status;
}

static linreg_status code_sections(lr_file *file, linreg_model *model) {
    const lr_problem *problem = &model->problem;
    const size_t targets = problem->targets, width = width_of(model);
    if (lr_section(file, "SKIP", model->skipped > 0))
        LR_CODE(file, "number of skipped rows", model->skipped, LR_MOST_ROWS);
    if (lr_due_section(file, "TERM", problem->design.origins)) {
        lr_code_finite(file, "intercept", model->reported.intercepts, targets);
        lr_code_finite(file, "coefficient", model->reported.coefficients,
                       problem->design.features * targets);
        lr_code_any(file, model->reported.means, width);
        lr_code_any(file, model->reported.deviations, width);
    }
    if (lr_due_section(file, "FIXD", problem->design.absorbed.count > 0))
        LR_TRY(lr_code_effects(file, model));
    if (lr_section(file, "FADE", model->effective_rows > 0)) {
        lr_code_reals(file, "effective number of rows", &model->effective_rows, 1, 1,
                      (double)model->rows);
        lr_code_reals(file, "residual degrees of freedom", &model->residual_df, 1,
                      -(double)model->rank, model->effective_rows);
    }
    if (lr_due_section(file, "SCAL", lr_is_reweighted(problem)))
        for (size_t target = 0; target < targets; target++) {
            lr_code_reals(file, "scale", &model->fits[target].scale, 1, 0, INFINITY);
            lr_code_any(file, &model->fits[target].error_of_mean, 1);
        }
    if (lr_due_section(file, "REST", lr_is_restricted(model))) {
        const size_t cells = model->factor.rows * model->factor.rows;
        LR_TRY(lr_expect_bytes(file, cells * LR_FIELD_BYTES));
        LR_TRY(file->loading ? lr_make_restriction(model) : LINREG_OK);
        lr_code_any(file, model->restriction.values, cells);
    }
    if (lr_due_section(file, "SAND", lr_has_sandwich(problem) && model->figures & LR_KEEPS_FACTOR))
        LR_TRY(code_sandwich(file, model));
    if (lr_section(file, "WHOL", memchr(model->exact, true, width)))
        for (size_t j = 0; j < width; j++)
            LR_CODE(file, "exact flag", model->exact[j], 1);
    if (lr_section(file, "INST", model->instrument_tests))
        LR_TRY(code_instrument_tests(file, model));
    return lr_end_section(file);
}

static linreg_status write_model(lr_file *file, void *object) {
    linreg_model *model = object;
    LR_TRY(lr_code_problem(file, &model->problem));
    lr_code_integer(file, model->factor.rows, LR_FIELD_BYTES);
    LR_TRY(code_figures(file, model));
    LR_TRY(lr_code_problem_sections(file, &model->problem));
    return code_sections(file, model);
}

/* Makes the model that a core describes, once the core is known to be long enough to fill it. */
static linreg_status load_core(lr_file *file, linreg_model **model) {
    lr_problem problem = {0};
    LR_TRY(lr_code_problem(file, &problem));
    const uint64_t features = problem.design.features, targets = problem.targets;
    const uint64_t basic = lr_code_count(file, "size of basis", 0, features);
    const uint64_t fields = features * (FIELDS_A_COLUMN + FIELDS_A_FEATURE) +
                            targets * (FIELDS_A_COLUMN + FIELDS_A_TARGET + features) +
                            lr_factor_fields(basic, features);
    LR_TRY(lr_expect_bytes(file, fields * LR_FIELD_BYTES));
    LR_TRY(lr_complete_origins(file, &problem));
    LR_TRY(lr_model_new(&problem, basic, model));
    return code_figures(file, *model);
}

/* Inference relies on the basis's size and order, and solves with its factor. */
static linreg_status check_basis(lr_file *file, const linreg_model *model) {
    const lr_problem *problem = &model->problem;
    const size_t basic = model->factor.rows, columns = basic + problem->design.intercept;
    bool *seen = lr_take_zeros(file->arena, problem->design.features, sizeof *seen);
    LR_TRY(file->arena->status);
    for (size_t j = 0; j < problem->design.features; j++) {
        lr_expect(file, "term state",
                  model->states[j] != LINREG_STATE_UNKNOWN || !(model->figures & LR_GIVES_RANK));
        lr_expect(file, "order", !seen[model->order[j]]);
        seen[model->order[j]] = true;
    }
    if (model->figures & LR_KEEPS_FACTOR)
        lr_expect(file, "rank",
                  model->rank <= lr_min(columns, model->rows) &&
                      model->rank + problem->constraints.equalities >= columns);
    else
        lr_expect(file, "size of basis", basic == 0);
    for (size_t j = 0; j < basic; j++)
        lr_expect(file, "factor", lr_col(model->factor, j)[j] != 0);
    return file->status;
}

static linreg_status load_model(lr_source source, linreg_model **made) {
    LR_ARENA(arena);
    lr_file file;
    LR_TRY(lr_open_core(arena, LR_FILE_MODEL, source, &file));
    LR_TRY(load_core(&file, made));
    linreg_model *model = *made;
    model->residual_df = (double)model->rows - (double)model->rank;
    model->figures = lr_figures_of(&model->problem, model->method);
    if (model->problem.loss.kind == LINREG_LOSS_QUANTILE && !lr_has_section(&file, "SAND"))
        model->figures &= ~(unsigned)LR_KEEPS_FACTOR; /* as in formats 1 and 2 */
    LR_TRY(check_basis(&file, model));
    LR_TRY(code_sections(&file, model));
    return lr_model_find_empty_cells(model);
}

static linreg_status load(lr_source source, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    return lr_keep_model_if(load_model(source, model), model);
}

static linreg_status save(const linreg_model *model, lr_destination to) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    LR_ARENA(arena);
    linreg_model saved = *model;
    LR_TRY(lr_strip_design(arena, &saved.problem.design));
    return lr_save(LR_FILE_MODEL, write_model, &saved, to);
}

linreg_status linreg_model_save(const linreg_model *model, const char *path) {
    return save(model, (lr_destination){.on_disk = true, .path = path});
}

linreg_status linreg_model_to_bytes(const linreg_model *model, void *bytes, size_t length,
                                    size_t *needed) {
    return save(model, (lr_destination){.bytes = bytes, .length = length, .needed = needed});
}

linreg_status linreg_model_load(const char *path, linreg_model **model) {
    return load((lr_source){.on_disk = true, .path = path}, model);
}

linreg_status linreg_model_from_bytes(const void *bytes, size_t length, linreg_model **model) {
    return load((lr_source){.bytes = bytes, .length = length}, model);
}
