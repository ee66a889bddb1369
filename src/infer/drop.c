/* Dropping a feature asks whether its coefficient is 0, which is a contrast. If the feature is part
   of a dependence, that contrast isn't estimable: it has a *gap* in each relation that it is in.
   Then the others make up for the feature, and dropping it loses nothing. Gaussian elimination
   takes its gaps out of the features that follow, and one that is left with none lowers the rank.
 */
#include "infer/drop.h"

#include "linalg/linalg.h"
#include "terms/origins.h"

typedef struct {
    const linreg_model *model;
    size_t terms, relations;
    lr_mat steps;   /* a column for each feature: its contrast, and then its gaps */
    size_t *places; /* of each feature in the model's order */
    bool *dropped;  /* for each fitted term, whether an earlier contrast was of it alone */
} dropping;

/* Powers that were fitted about an origin make a reported term a sum of several. Those that were
   dropped already add nothing to the test, and would only cancel. */
static void write_contrast(const dropping *job, size_t j, double *contrast) {
    contrast[1 + j] = 1;
    if (!job->model->problem.design.origins)
        return;
    lr_contrast_to_fitted(&job->model->problem.design, contrast);
    size_t named = 0;
    for (size_t term = 0; term < job->terms; term++) {
        contrast[term] = job->dropped[term] ? 0 : contrast[term];
        named += contrast[term] != 0;
    }
    job->dropped[1 + j] = named == 1;
}

/* u_D - C^T u_B, times the feature's spread. */
static void write_gaps(const dropping *job, size_t j, double *gaps) {
    const lr_mat factor = job->model->factor;
    const size_t place = job->places[j];
    for (size_t k = 0; k < job->relations; k++)
        gaps[k] = place < factor.rows ? -lr_col(factor, factor.rows + k)[place]
                                      : place == factor.rows + k;
}

/* Takes a step's largest gap out of the later steps. Returns false if it has none. */
static bool eliminate(const dropping *job, const size_t *features, size_t step) {
    const double *own = lr_col(job->steps, step);
    size_t pivot = job->terms;
    for (size_t k = pivot; k < job->steps.rows; k++)
        pivot = fabs(own[k]) > fabs(own[pivot]) ? k : pivot;
    if (job->relations == 0 || own[pivot] == 0)
        return false;
    for (size_t later = step + 1; later < job->steps.cols; later++) {
        double *other = lr_col(job->steps, later);
        const double ratio = other[pivot] / own[pivot];
        if (ratio == 0)
            continue;
        const double units = lr_model_spread(job->model, features[step]) /
                             lr_model_spread(job->model, features[later]);
        lr_kernels()->axpy(-ratio * units, own, other, job->terms);
        for (size_t k = job->terms; k < job->steps.rows; k++) {
            const double rest = other[k] - ratio * own[k];
            other[k] = fabs(rest) > 1e-8 * fabs(other[k]) ? rest : 0;
        }
    }
    return true;
}

static linreg_status write_steps(lr_arena *arena, const linreg_model *model, const size_t *features,
                                 size_t count, dropping *job) {
    const size_t all = model->problem.design.features;
    *job = (dropping){model, 1 + all, .relations = all - model->factor.rows};
    if (count * (job->terms + job->relations) > LR_MOST_CELLS / 4)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu features of %zu are too many to drop in turn",
                       count, all);
    job->steps = lr_take_mat(arena, job->terms + job->relations, count);
    job->places = lr_take(arena, all, sizeof(size_t));
    job->dropped = lr_take_zeros(arena, job->terms, sizeof(bool));
    LR_TRY(arena->status);
    for (size_t place = 0; place < all; place++)
        job->places[model->order[place]] = place;
    for (size_t step = 0; step < count; step++) {
        write_contrast(job, features[step], lr_col(job->steps, step));
        write_gaps(job, features[step], lr_col(job->steps, step) + job->terms);
    }
    return LINREG_OK;
}

/* Adds a contrast of the features, and returns its estimate. */
static double add_contrast(const lr_covariance *covariance, const double *contrast,
                           lr_points *contrasts) {
    const size_t features = covariance->model->problem.design.features;
    lr_add_contrast(contrasts, contrast);
    return lr_kernels()->dot(
        contrast + 1, covariance->model->coefficients + covariance->target * features, features);
}

/* R times the standardised coefficients of the basis, with those of the dependent features folded
   in. Any that no contrast involves is left out, since it would only add rounding. */
static void whiten_coefficients(const lr_covariance *covariance, const lr_points *contrasts,
                                double *whitened) {
    const linreg_model *model = covariance->model;
    const size_t features = model->problem.design.features, basic = model->factor.rows;
    const double *w = model->coefficients + covariance->target * features;
    for (size_t k = 0; k < basic; k++) {
        if (lr_norm(lr_col(contrasts->standardized, model->order[k]), contrasts->count) == 0)
            continue;
        double coefficient = w[model->order[k]] * lr_model_spread(model, model->order[k]);
        for (size_t other = basic; other < features; other++)
            coefficient += lr_col(model->factor, other)[k] *
                           (w[model->order[other]] * lr_model_spread(model, model->order[other]));
        lr_kernels()->axpy(coefficient, lr_col(model->factor, k), whitened + 1, k + 1);
    }
}

static linreg_status find_effects(lr_arena *arena, const lr_covariance *covariance,
                                  lr_points *contrasts, double *estimates) {
    double *whitened = lr_take_zeros(arena, lr_dimensions(covariance->model), sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(lr_before_product(arena, covariance->model, contrasts->count));
    lr_whiten(contrasts);
    whiten_coefficients(covariance, contrasts, whitened);
    return lr_decorrelate(arena, covariance, contrasts, whitened, estimates);
}

linreg_status lr_drop_features(lr_arena *arena, const lr_covariance *covariance,
                               const size_t *features, size_t count, lr_drops *drops) {
    const linreg_model *model = covariance->model;
    const size_t most = lr_min(count, model->factor.rows);
    dropping job;
    lr_points contrasts;
    *drops =
        (lr_drops){0, lr_take(arena, most, sizeof(double)), lr_take(arena, most, sizeof(size_t))};
    LR_TRY(write_steps(arena, model, features, count, &job));
    LR_TRY(lr_contrasts_init(arena, model, most, &contrasts));
    for (size_t step = 0; step < count && drops->count < most; step++) {
        if (model->states[features[step]] == LINREG_STATE_CONSTANT ||
            eliminate(&job, features, step))
            continue;
        drops->steps[drops->count] = step;
        drops->effects[drops->count++] =
            add_contrast(covariance, lr_col(job.steps, step), &contrasts);
    }
    return find_effects(arena, covariance, &contrasts, drops->effects);
}

/* What the data tells of the feature in a place of the basis: its coefficient, and those of the
   dependent features as far as they are made of it. */
static void write_estimable(const linreg_model *model, size_t place, double *contrast) {
    const size_t features = model->problem.design.features, own = model->order[place];
    memset(contrast, 0, (1 + features) * sizeof *contrast);
    contrast[1 + own] = 1;
    for (size_t other = model->factor.rows; other < features; other++) {
        const size_t j = model->order[other];
        const double share = lr_col(model->factor, other)[place];
        if (share != 0)
            contrast[1 + j] = share * (lr_model_spread(model, j) / lr_model_spread(model, own));
    }
}

/* Under equalities, the model with no features may not be one of those allowed. */
linreg_status lr_test_features(lr_arena *arena, const lr_covariance *covariance, double *f) {
    const linreg_model *model = covariance->model;
    const size_t basic = model->factor.rows;
    *f = NAN;
    if (model->restriction.values)
        return LINREG_OK;
    double *contrast = lr_take(arena, 1 + model->problem.design.features, sizeof(double));
    double *effects = lr_take(arena, basic, sizeof(double));
    lr_points contrasts;
    LR_TRY(lr_contrasts_init(arena, model, basic, &contrasts));
    for (size_t step = 0; step < basic; step++) {
        write_estimable(model, basic - 1 - step, contrast);
        effects[step] = add_contrast(covariance, contrast, &contrasts);
    }
    LR_TRY(find_effects(arena, covariance, &contrasts, effects));
    *f = lr_wald_test(covariance, effects, basic).f;
    return LINREG_OK;
}
