/* A fit in memory: views -> training -> plan -> the method's answer -> model. */
#include "run/fit/fit.h"

#include "base/crew.h"
#include "infer/sandwich.h"
#include "model/absorbed.h"
#include "run/auxiliary/loss_sandwich.h"
#include "run/fit/instruments.h"
#include "run/fit/origins.h"
#include "solvers/search.h"
#include "terms/origins.h"

#include <linreg/fit.h>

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
        LR_TRY(lr_fit_instrumented(arena, &training, model));
    } else {
        LR_TRY(lr_take_out_effects(arena, &training));
        LR_TRY(follow_plan(arena, &training, plan, model));
    }
    LR_TRY(lr_keep_model_if(lr_restore_effects(arena, &training, *model), model));
    (*model)->skipped = training.data.skipped;
    LR_TRY(lr_keep_model_if(lr_is_robust(&training.problem)
                                ? lr_add_loss_sandwich(arena, &training, *model)
                                : lr_add_sandwich(arena, &training, *model),
                            model));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Of dependent powers, the shortest solution is promised in the caller's terms, unless rounding
   would cost those a rank. */
linreg_status lr_fit_from_origins(lr_arena *arena, lr_training *training, linreg_model **model) {
    LR_TRY(lr_choose_origins(arena, training));
    LR_TRY(lr_fit(arena, training, model));
    if (!lr_has_dependent_powers(&training->problem.design, (*model)->states))
        return LINREG_OK;
    lr_training plain = *training;
    linreg_model *other;
    plain.problem.design.origins = plain.data.design.origins = NULL;
    const linreg_status status = lr_fit(arena, &plain, &other);
    if (status != LINREG_OK)
        return lr_keep_model_if(status, model);
    const bool keeps_rank = other->rank >= (*model)->rank;
    linreg_model_free(keeps_rank ? *model : other);
    if (keeps_rank) {
        *model = other;
        training->problem.design.origins = training->data.design.origins = NULL;
    }
    return LINREG_OK;
}

static linreg_status fit(const linreg_matrix *x, const linreg_matrix *y,
                         const linreg_matrix *weights, const linreg_options *options,
                         linreg_model **model) {
    LR_REQUIRE(model);
    *model = NULL;
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    lr_training training;
    LR_TRY(lr_open_training(arena, options, x, y, weights, &training));
    return lr_fit_from_origins(arena, &training, model);
}

linreg_status linreg_fit(linreg_matrix x, linreg_matrix y, const linreg_options *options,
                         linreg_model **model) {
    LR_HOLD_FLOATS();
    return fit(&x, &y, NULL, options, model);
}

linreg_status linreg_fit_weighted(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                  const linreg_options *options, linreg_model **model) {
    LR_HOLD_FLOATS();
    return fit(&x, &y, &weights, options, model);
}
