/* Cross-validation by fitting a selection of rows for each fold. */
#include "infer/metrics.h"
#include "run/validate/validation.h"
#include "solvers/path.h"
#include "step/closed_form.h"
#include "step/ridge_path.h"

/* Scores each alpha's model on one fold. */
typedef struct {
    lr_arena *arena;
    const lr_validation *cv;
    lr_training training; /* on the other folds */
    lr_dataset held_out;
    lr_scorer *scorers;
    bool *unconverged;
} fold_scorer;

static linreg_status score_model(fold_scorer *fold, size_t index, linreg_model *model) {
    const linreg_status status =
        lr_scorer_add_model(fold->arena, &fold->scorers[index], &fold->held_out, model);
    fold->unconverged[index] |= !model->converged;
    linreg_model_free(model);
    return status;
}

static linreg_status fit_at(fold_scorer *fold, size_t index) {
    lr_training training = fold->training;
    training.problem.penalty.alpha = fold->cv->alphas[index];
    linreg_model *model;
    LR_TRY(lr_fit(fold->arena, &training, &model));
    return score_model(fold, index, model);
}

/* Without a penalty, only a whole fit knows which levels it can predict at. */
static linreg_status score_estimate(void *context, size_t index, const lr_problem *problem,
                                    const lr_moments *moments, const lr_estimate *estimate) {
    fold_scorer *fold = context;
    if (fold->cv->alphas[index] == 0 && !problem->design.plain)
        return fit_at(fold, index);
    linreg_model *model;
    LR_TRY(lr_model_of_estimate(problem, moments, estimate, &model));
    return score_model(fold, index, model);
}

/* One reduction serves every alpha. */
static linreg_status fit_ridges(fold_scorer *fold, lr_form form) {
    const lr_validation *cv = fold->cv;
    const lr_training *training = &fold->training;
    const lr_problem *problem = &training->problem;
    const size_t features = problem->design.features, cells = features * problem->targets;
    lr_arena *arena = fold->arena;
    lr_reduction reduction;
    LR_TRY(lr_reduce_to(arena, training, form, LR_FOR_ESTIMATES, &reduction));
    const lr_mat w = lr_take_mat(arena, features, cv->count * problem->targets);
    lr_estimate estimate;
    LR_TRY(lr_estimate_init(arena, &reduction.moments, LINREG_METHOD_HOUSEHOLDER, &estimate));
    LR_TRY(lr_solve_alphas(arena, &reduction, problem, cv->alphas, cv->count, w));
    for (size_t k = 0; k < cv->count; k++) {
        bool solved = true;
        for (size_t cell = 0; cell < cells; cell++) {
            estimate.coefficients[cell] = lr_dd_of(w.values[k * cells + cell]);
            solved = solved && !isnan(estimate.coefficients[cell].hi);
        }
        LR_TRY(solved ? score_estimate(fold, k, problem, &reduction.moments, &estimate)
                      : fit_at(fold, k));
    }
    return LINREG_OK;
}

static linreg_status refit(fold_scorer *fold, size_t index) {
    const lr_validation *cv = fold->cv;
    const lr_folding *folding = &cv->folding;
    LR_TRY(lr_select_folds(fold->arena, &cv->training.data, folding, (lr_folds){index, index + 1},
                           &fold->held_out));
    if (fold->held_out.present == 0)
        return LINREG_OK;
    if (fold->held_out.present == cv->training.data.present)
        return lr_refuse_fold(index);
    LR_TRY(lr_select_folds(fold->arena, &cv->training.data, folding,
                           (lr_folds){index + 1, index + folding->folds}, &fold->training.data));
    lr_plan plan;
    LR_TRY(lr_plan_fit(&fold->training, &plan));
    const bool as_path = cv->count > 1 && cv->training.data.design.absorbed.count == 0;
    if (as_path && plan.method->iterate)
        return lr_follow_path(fold->arena, &fold->training, plan, cv->alphas, cv->count,
                              score_estimate, fold);
    if (as_path && plan.method->abilities & LR_TAKES_MERGES)
        return fit_ridges(fold, plan.form);
    for (size_t k = 0; k < cv->count; k++)
        LR_TRY(fit_at(fold, k));
    return LINREG_OK;
}

linreg_status lr_validate_by_refits(lr_arena *arena, const lr_validation *cv, double *scores) {
    fold_scorer fold = {arena, cv, cv->training,
                        .scorers = lr_take(arena, cv->count, sizeof(lr_scorer)),
                        .unconverged = lr_take_zeros(arena, cv->count, sizeof(bool))};
    LR_TRY(arena->status);
    for (size_t k = 0; k < cv->count; k++)
        LR_TRY(lr_scorer_init(arena, cv->metric, &cv->training.problem, &cv->training.data,
                              &fold.scorers[k]));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t index = 0; index < cv->folding.folds; index++) {
        LR_TRY(refit(&fold, index));
        lr_arena_rewind(arena, mark);
        LR_TRY(lr_report_fold(cv, index));
    }
    for (size_t k = 0; k < cv->count; k++) {
        scores[k] = NAN;
        if (!fold.unconverged[k])
            LR_TRY(lr_scorer_result(&fold.scorers[k], &scores[k]));
    }
    return LINREG_OK;
}
