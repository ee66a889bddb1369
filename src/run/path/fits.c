/* A model takes some ten numbers and a name for each feature. So a fit that is an estimate keeps
   only its coefficients that are not 0, and all share one set of moments. Any other is kept as the
   bytes of its file. */
#include "run/path/fits.h"

#include <linreg/file.h>
#include <stdlib.h>

typedef struct {
    size_t cell;
    double value;
} coefficient;

typedef struct {
    double alpha;
    linreg_method method;
    size_t iterations, size; /* of the bytes, or else of the coefficients */
    bool converged;
    void *bytes;
    coefficient *coefficients;
    double *residual_squares; /* for each target */
    size_t *nonzero;
} kept_fit;

struct lr_path_fits {
    lr_arena store;
    const lr_problem *problem;
    size_t skipped;
    lr_moments moments;
    kept_fit *fits;
};

linreg_status lr_path_fits_new(const lr_problem *problem, size_t skipped, size_t count,
                               lr_path_fits **fits) {
    lr_path_fits *made = *fits = lr_allocate(1, sizeof *made);
    if (!made)
        return LINREG_ERROR_MEMORY;
    lr_arena_init(&made->store);
    made->problem = problem;
    made->skipped = skipped;
    made->moments.columns = NULL;
    made->fits = lr_take_zeros(&made->store, count, sizeof(kept_fit));
    return made->store.status;
}

void lr_path_fits_free(lr_path_fits *fits) {
    if (fits)
        lr_arena_free(&fits->store);
    free(fits);
}

static linreg_status keep_estimate(lr_path_fits *fits, const lr_alpha_fit *fit, kept_fit *kept) {
    const lr_estimate *estimate = fit->estimate;
    const size_t features = fit->moments->features, targets = fit->moments->targets;
    if (!fits->moments.columns) {
        fits->moments = *fit->moments;
        fits->moments.columns = lr_take(&fits->store, features + targets, sizeof(lr_column));
        LR_TRY(fits->store.status);
        memcpy(fits->moments.columns, fit->moments->columns,
               (features + targets) * sizeof(lr_column));
    }
    for (size_t cell = 0; cell < features * targets; cell++)
        kept->size += estimate->coefficients[cell].hi != 0;
    kept->coefficients = lr_take(&fits->store, kept->size, sizeof(coefficient));
    kept->residual_squares = lr_take(&fits->store, targets, sizeof(double));
    LR_TRY(fits->store.status);
    memcpy(kept->residual_squares, estimate->residual_squares, targets * sizeof(double));
    for (size_t cell = 0, k = 0; k < kept->size; cell++)
        if (estimate->coefficients[cell].hi != 0)
            kept->coefficients[k++] = (coefficient){cell, estimate->coefficients[cell].hi};
    return LINREG_OK;
}

linreg_status lr_keep_path_fit(lr_path_fits *fits, const lr_alpha_fit *fit,
                               const linreg_model *model) {
    const size_t features = model->problem.design.features, targets = model->problem.targets;
    kept_fit *kept = &fits->fits[fit->index];
    *kept = (kept_fit){model->problem.penalty.alpha, model->method, (size_t)model->iterations,
                       .converged = model->converged};
    kept->nonzero = lr_take_zeros(&fits->store, targets, sizeof(size_t));
    LR_TRY(fits->store.status);
    for (size_t target = 0; target < targets; target++)
        for (size_t j = 0; j < features; j++)
            kept->nonzero[target] += model->reported.coefficients[target * features + j] != 0;
    if (fit->estimate)
        return keep_estimate(fits, fit, kept);
    LR_TRY(linreg_model_to_bytes(model, NULL, 0, &kept->size));
    kept->bytes = lr_take(&fits->store, kept->size, 1);
    LR_TRY(fits->store.status);
    return linreg_model_to_bytes(model, kept->bytes, kept->size, &kept->size);
}

linreg_status lr_path_model(const lr_path_fits *fits, size_t index, linreg_model **model) {
    const kept_fit *kept = &fits->fits[index];
    if (kept->bytes)
        return linreg_model_from_bytes(kept->bytes, kept->size, model);
    LR_ARENA(arena);
    lr_problem problem = *fits->problem;
    lr_estimate estimate;
    LR_TRY(lr_estimate_init(arena, &fits->moments, kept->method, &estimate));
    problem.penalty.alpha = kept->alpha;
    estimate.iterations = kept->iterations;
    estimate.converged = kept->converged;
    estimate.residual_squares = kept->residual_squares;
    for (size_t k = 0; k < kept->size; k++)
        estimate.coefficients[kept->coefficients[k].cell].hi = kept->coefficients[k].value;
    LR_TRY(
        lr_model_of_fit(&(lr_alpha_fit){index, &problem, &fits->moments, &estimate, NULL}, model));
    (*model)->skipped = fits->skipped;
    return LINREG_OK;
}

size_t lr_path_nonzero(const lr_path_fits *fits, size_t index, size_t target) {
    return fits->fits[index].nonzero[target];
}
