/* A path is a batch with a fit for each alpha. */
#include "base/crew.h"
#include "run/batch/batch.h"
#include "run/path/fits.h"

#include <linreg/path.h>

typedef struct {
    lr_arena *arena;
    linreg_batch *batch;
    linreg_model *latest; /* of the estimates, which all share its names and moments */
} path;

static linreg_status put_fit(void *context, lr_alpha_fit *fit) {
    path *job = context;
    linreg_model **model = fit->estimate ? &job->latest : &fit->model;
    if (fit->estimate)
        LR_TRY(lr_model_of_fit(fit, model));
    LR_TRY(lr_keep_path_fit(job->batch->path, fit, *model));
    return lr_batch_put_model(job->arena, job->batch, fit->index, NULL, model);
}

static linreg_status fill(lr_arena *arena, const lr_training *training, const double *alphas,
                          linreg_batch *batch) {
    path job = {arena, batch, NULL};
    LR_TRY(lr_path_fits_new(&batch->problem, training->data.skipped, batch->count, &batch->path));
    const linreg_status status = lr_fit_alphas(
        arena, training, NULL, &(lr_alphas){alphas, batch->count, put_fit, NULL, &job});
    linreg_model_free(job.latest);
    return status;
}

linreg_status linreg_fit_path(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                              const linreg_options *options, const double *alphas, size_t count,
                              linreg_batch **batch) {
    LR_HOLD_FLOATS();
    LR_KEEP_THREADS();
    LR_REQUIRE(batch);
    *batch = NULL;
    LR_TRY(lr_check_alphas(options, "alphas", alphas, count));
    LR_ARENA(arena);
    lr_training training;
    lr_plan plan;
    LR_TRY(lr_open_training(arena, options, &x, &y, &weights, &training));
    LR_TRY(lr_take_largest_alpha(alphas, count, &training.problem));
    LR_TRY(lr_plan_fit(&training, &plan));
    const lr_abilities abilities =
        lr_abilities_of(&training.problem) | lr_solver_ability(training.controls.solver);
    LR_TRY(lr_batch_new(&(lr_batch_shape){&training.problem, abilities, .fits = count}, batch));
    const linreg_status status = fill(arena, &training, alphas, *batch);
    if (status != LINREG_OK) {
        linreg_batch_free(*batch);
        *batch = NULL;
    }
    return status;
}

static linreg_status require_path(const linreg_batch *batch) {
    LR_REQUIRE(batch);
    return batch->path
               ? LINREG_OK
               : LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                         "this batch is not a path: only linreg_fit_path() keeps its models");
}

linreg_status linreg_batch_model(const linreg_batch *batch, size_t fit, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    LR_TRY(require_path(batch));
    if (fit >= batch->count)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no fit %zu: the path has %zu", fit,
                       batch->count);
    return lr_path_model(batch->path, fit, model);
}

linreg_status linreg_batch_nonzero(const linreg_batch *batch, size_t target, size_t *out,
                                   size_t length) {
    LR_TRY(require_path(batch));
    if (target >= batch->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the path has %zu", target,
                       batch->problem.targets);
    LR_TRY(lr_check_output("out", out, length, batch->count, 1));
    for (size_t fit = 0; fit < batch->count; fit++)
        out[fit] = lr_path_nonzero(batch->path, fit, target);
    return LINREG_OK;
}
