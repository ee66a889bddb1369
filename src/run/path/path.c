/* A path is a batch with a fit for each alpha, and enough beside to give each as a model. A model
   takes some ten numbers and a name for each feature. So the fits that are estimates share one set
   of moments, and their coefficients are the batch's. Any other is kept as the bytes of its file.
 */
#include "base/crew.h"
#include "run/batch/batch.h"
#include "run/path/alphas.h"

#include <linreg/file.h>
#include <linreg/path.h>

typedef struct {
    double alpha;
    lr_estimate estimate; /* of its arrays, only the residual squares */
    void *bytes;
    size_t size;
} kept_fit;

struct lr_path_fits {
    size_t skipped;
    lr_moments moments;
    kept_fit fits[];
};

typedef struct {
    lr_arena *arena;
    linreg_batch *batch;
    linreg_model *latest; /* of the estimates, which all share its names */
} path_job;

/* NULL if there is no memory, which the store remembers. */
static void *keep(linreg_batch *batch, const void *values, size_t bytes) {
    void *copy = lr_take(&batch->store, bytes, 1);
    return copy ? memcpy(copy, values, bytes) : NULL;
}

static linreg_status put_fit(void *context, lr_alpha_fit *fit) {
    path_job *job = context;
    linreg_batch *batch = job->batch;
    kept_fit *kept = &batch->path->fits[fit->index];
    if (!fit->estimate) {
        LR_TRY(linreg_model_to_bytes(fit->model, NULL, 0, &kept->size));
        kept->bytes = lr_take(&batch->store, kept->size, 1);
        LR_TRY(batch->store.status);
        LR_TRY(linreg_model_to_bytes(fit->model, kept->bytes, kept->size, &kept->size));
        return lr_batch_put_model(job->arena, batch, fit->index, NULL, &fit->model);
    }
    const lr_moments *moments = fit->moments;
    if (!job->latest) {
        batch->path->moments = *moments;
        batch->path->moments.columns = keep(
            batch, moments->columns, (moments->features + moments->targets) * sizeof(lr_column));
    }
    *kept = (kept_fit){fit->problem->penalty.alpha, *fit->estimate, NULL, 0};
    kept->estimate.residual_squares =
        keep(batch, fit->estimate->residual_squares, moments->targets * sizeof(double));
    LR_TRY(batch->store.status);
    LR_TRY(lr_model_of_fit(fit, &job->latest));
    return lr_batch_put_model(job->arena, batch, fit->index, NULL, &job->latest);
}

static linreg_status fill(lr_arena *arena, const lr_training *training, const double *alphas,
                          linreg_batch *batch) {
    batch->path =
        lr_take_zeros(&batch->store, sizeof *batch->path + batch->count * sizeof(kept_fit), 1);
    LR_TRY(batch->store.status);
    batch->path->skipped = training->data.skipped;
    path_job job = {arena, batch, NULL};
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
    LR_TRY(lr_batch_new(&training.problem, abilities, count, false, batch));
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

static const double *coefficients_of(const linreg_batch *batch, size_t fit, size_t target) {
    return lr_figures_at(batch, fit, target) + LR_FIGURE_ESTIMATES + 1;
}

static linreg_status model_of_estimate(const linreg_batch *batch, size_t fit,
                                       linreg_model **model) {
    const kept_fit *kept = &batch->path->fits[fit];
    const lr_moments *moments = &batch->path->moments;
    const size_t features = moments->features;
    LR_ARENA(arena);
    lr_estimate estimate;
    LR_TRY(lr_estimate_init(arena, moments, kept->estimate.method, &estimate));
    estimate.iterations = kept->estimate.iterations;
    estimate.converged = kept->estimate.converged;
    estimate.residual_squares = kept->estimate.residual_squares;
    for (size_t t = 0; t < moments->targets; t++)
        for (size_t j = 0; j < features; j++)
            estimate.coefficients[t * features + j].hi =
                lr_unscale(coefficients_of(batch, fit, t)[j], moments->columns[features + t].scale,
                           moments->columns[j].scale);
    lr_problem problem = batch->problem;
    problem.penalty.alpha = kept->alpha;
    LR_TRY(lr_model_of_fit(&(lr_alpha_fit){fit, &problem, moments, &estimate, NULL}, model));
    (*model)->skipped = batch->path->skipped;
    return LINREG_OK;
}

linreg_status linreg_batch_model(const linreg_batch *batch, size_t fit, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    LR_TRY(require_path(batch));
    if (fit >= batch->count)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no fit %zu: the path has %zu", fit,
                       batch->count);
    const kept_fit *kept = &batch->path->fits[fit];
    return kept->bytes ? linreg_model_from_bytes(kept->bytes, kept->size, model)
                       : model_of_estimate(batch, fit, model);
}

linreg_status linreg_batch_nonzero(const linreg_batch *batch, size_t target, size_t *out,
                                   size_t length) {
    LR_TRY(require_path(batch));
    if (target >= batch->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the path has %zu", target,
                       batch->problem.targets);
    LR_TRY(lr_check_output("out", out, length, batch->count, 1));
    for (size_t fit = 0; fit < batch->count; fit++) {
        out[fit] = 0;
        for (size_t j = 0; j + 1 < batch->terms; j++)
            out[fit] += coefficients_of(batch, fit, target)[j] != 0;
    }
    return LINREG_OK;
}
