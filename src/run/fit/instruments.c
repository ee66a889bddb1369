/* The weak-instrument and Wu-Hausman tests are Wald tests in auxiliary regressions, so each is made
   as a model with the fit's own covariance. Sargan's is n R^2 of the residuals on the instruments.
 */
#include "run/fit/instruments.h"

#include "effects/instruments.h"
#include "infer/applies.h"
#include "infer/distributions.h"
#include "infer/sandwich.h"
#include "infer/wald.h"
#include "model/absorbed.h"
#include "model/assemble.h"
#include "model/instruments.h"

/* Tests, for each target, that the features from `first` can be dropped. */
static linreg_status test_model(lr_arena *arena, const lr_training *training, linreg_model *model,
                                size_t first, linreg_test *tests) {
    LR_TRY(lr_restore_effects(arena, training, model));
    LR_TRY(lr_add_sandwich(arena, training, model));
    for (size_t target = 0; target < model->problem.targets; target++)
        LR_TRY(lr_test_features(arena, lr_covariance_of(model, target), first, &tests[target]));
    return LINREG_OK;
}

static linreg_status test_fit(lr_arena *arena, const lr_combined_fit *fit, size_t first,
                              linreg_test *tests) {
    linreg_model *model;
    LR_TRY(lr_model_of_solution(&fit->solution, &model));
    const linreg_status status = test_model(arena, &fit->training, model, first, tests);
    linreg_model_free(model);
    return status;
}

static linreg_status test_instruments(lr_arena *arena, const lr_two_stages *stages,
                                      linreg_model *model) {
    const size_t targets = model->problem.targets;
    linreg_test *tests = model->instrument_tests, *sargan = tests + stages->endogenous + targets;
    const lr_mark mark = lr_arena_mark(arena);
    lr_combined_fit fit;
    for (size_t k = 0; k < stages->endogenous; k++) {
        LR_TRY(lr_first_stage(arena, stages, k, &fit));
        LR_TRY(test_fit(arena, &fit, stages->features, &tests[k]));
        lr_arena_rewind(arena, mark);
    }
    LR_TRY(lr_control_function(arena, stages, &fit));
    LR_TRY(test_fit(arena, &fit, stages->features, tests + stages->endogenous));
    LR_TRY(lr_explain_residuals(arena, stages, &fit));
    const double df = (double)(fit.solution.system.basic - model->factor.rows);
    for (size_t t = 0; t < targets; t++) {
        const double explained = fit.solution.explained_squares[t];
        const double r2 = explained / (explained + fit.solution.estimate.residual_squares[t]);
        const double f =
            df > 0 && model->fits[t].residual > 0 ? (double)model->rows * r2 / df : NAN;
        sargan[t] = (linreg_test){f, df, INFINITY, lr_f_tail(f, df, INFINITY)};
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static linreg_status complete_model(lr_arena *arena, const lr_two_stages *stages,
                                    linreg_model *model) {
    lr_restore_moments(&stages->summary.moments, model);
    LR_TRY(lr_model_find_empty_cells(model));
    if (!lr_model_is_classical(model))
        return LINREG_OK;
    model->instrument_tests = lr_allocate(lr_instrument_test_count(model), sizeof(linreg_test));
    return model->instrument_tests ? test_instruments(arena, stages, model) : LINREG_ERROR_MEMORY;
}

linreg_status lr_fit_instrumented(lr_arena *arena, lr_training *training, linreg_model **model) {
    lr_two_stages *stages = lr_take(arena, 1, sizeof *stages);
    lr_combined_fit *second = lr_take(arena, 1, sizeof *second);
    LR_TRY(arena->status);

    LR_TRY(lr_solve_two_stages(arena, training, stages));
    LR_TRY(lr_second_stage(arena, stages, &training->problem, second));
    LR_TRY(lr_model_of_solution(&second->solution, model));
    training->data = second->training.data;
    return lr_keep_model_if(complete_model(arena, stages, *model), model);
}

size_t linreg_model_endogenous(const linreg_model *model) {
    return model ? model->problem.design.endogenous : 0;
}

linreg_status linreg_model_instrument_test(const linreg_model *model, size_t target,
                                           linreg_instrument_test kind, size_t term,
                                           linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    LR_REQUIRE(out);
    const size_t features = model->problem.design.features,
                 endogenous = model->problem.design.endogenous;
    if ((unsigned)kind > LINREG_INSTRUMENTS_SARGAN)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no test of instruments %d", (int)kind);
    if (!model->instrument_tests)
        return LR_FAIL(
            LINREG_ERROR_UNSUPPORTED,
            "the model has no instruments: name them in its formula, as in y ~ x | price ~ cost");
    if (kind == LINREG_INSTRUMENTS_WEAK && (term > features || term + endogenous <= features))
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "term %zu is not endogenous: those are the terms from %zu to %zu", term,
                       features - endogenous + 1, features);
    *out = *lr_instrument_test(model, target, kind, term);
    return LINREG_OK;
}
