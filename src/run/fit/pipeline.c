/* A fit in memory: plan -> effects out -> the method's answer -> model -> covariance. */
#include "run/fit/pipeline.h"

#include "infer/sandwich.h"
#include "model/effects.h"
#include "run/auxiliary/auxiliary.h"
#include "run/fit/instruments.h"
#include "solvers/search.h"

static linreg_status keep_model(void *model, size_t index, const lr_problem *problem,
                                const lr_moments *moments, const lr_estimate *estimate) {
    return lr_model_of_estimate(problem, moments, estimate, (linreg_model **)model + index);
}

static linreg_status follow_plan(lr_arena *arena, const lr_training *training, lr_plan plan,
                                 linreg_model **model) {
    if (plan.method->iterate)
        return lr_follow_path(arena, training, plan, NULL, &training->problem.penalty.alpha, 1,
                              keep_model, model);
    lr_solution solution;
    LR_TRY(plan.method->solve(arena, training, plan.form, &solution));
    return lr_model_of_solution(&solution, model);
}

linreg_status lr_fit(lr_arena *arena, const lr_training *given, linreg_model **model) {
    *model = NULL;
    const lr_mark mark = lr_arena_mark(arena);
    lr_training training = *given;
    lr_plan plan;
    LR_TRY(lr_plan_fit(&training, &plan));
    if (training.problem.design.endogenous > 0) {
        LR_TRY(lr_fit_instrumented(arena, &training, NULL, model));
    } else {
        LR_TRY(lr_take_out_effects(arena, &training));
        LR_TRY(follow_plan(arena, &training, plan, model));
    }
    LR_TRY(lr_keep_model_if(lr_restore_effects(arena, &training, *model), model));
    (*model)->skipped = training.data.skipped;
    LR_TRY(lr_keep_model_if(lr_mark_whole_numbers(arena, &training.data, *model), model));
    LR_TRY(lr_keep_model_if(lr_is_robust(&training.problem)
                                ? lr_add_loss_sandwich(arena, &training, *model)
                                : lr_add_sandwich(arena, &training, *model),
                            model));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
