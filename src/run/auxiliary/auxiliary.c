#include "run/auxiliary/auxiliary.h"

#include "effects/within.h"
#include "model/assemble.h"
#include "model/effects.h"
#include "run/fit/plan.h"

void lr_free_auxiliary(lr_auxiliary *fit) {
    linreg_model_free(fit->model);
}

linreg_status lr_fit_auxiliary(lr_arena *arena, const lr_training *training, lr_mat y,
                               const double *weights, lr_auxiliary *fit) {
    lr_training *own = &fit->training;
    lr_problem *problem = &own->problem;
    *own = (lr_training){
        training->problem, {.refine = true, .run = training->controls.run}, training->data};
    problem->loss = (lr_loss){LINREG_LOSS_SQUARED, 0};
    problem->covariance = LINREG_COVARIANCE_CLASSICAL;
    problem->lags = problem->design.clusters.count = 0;
    problem->design.target_names.count = problem->design.left.count = 0;
    problem->targets = own->data.targets = y.cols;
    own->data.first_target = 0;
    own->data.stage = NULL;
    own->data.y = lr_view_of_doubles(y.values, y.rows, y.cols);
    own->data.weights = lr_view_of_doubles(weights, y.rows, 1);
    LR_TRY(lr_count_and_mark_rows(arena, &own->data));
    lr_plan plan;
    lr_solution solution;
    LR_TRY(lr_plan_method(own, LINREG_METHOD_GRAM, &plan));
    LR_TRY(lr_take_out_effects(arena, own));
    LR_TRY(plan.method->solve(arena, own, plan.form, &solution));
    LR_TRY(lr_model_of_solution(&solution, &fit->model));
    return lr_restore_effects(arena, own, fit->model);
}
