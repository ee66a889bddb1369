#include "infer/covariance.h"

#include "infer/distributions.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

#include <float.h>

/* What rounding can leave in a sandwich's standard error, as a fraction of the classical one, for
   each unit of the condition number. Effects that were absorbed by iteration leave more. Whatever
   the condition, a fraction above `largest_noise` counts. */
static const double noise_of_fit = 1e-13, noise_of_effects = 1e-11, largest_noise = 1e-9;

/* A variance that is a difference counts as 0 under this share of what was taken away. A pivot of
   such a matrix is a square root, so its limit is the root of that share. */
static const double least_difference = 1e-10, least_difference_pivot = 1e-5;

/* A contrast depends on those before it if no more than this share of its length is its own: in the
   classical covariance, where equalities add their own rounding, and in a sandwich. */
static const double least_share = 1e-14, least_restricted_share = 1e-10,
                    least_sandwich_share = 1e-7;

/* A fit with fewer digits than these isn't refined to the last one, and its residuals have errors
   of this fraction of y's deviation. */
static const double all_digits = 15.5, unrefined_error = 1e-14;

/* Residuals under this fraction of y's spread may all be rounding error. */
static const double least_residual = 1e-13;

linreg_status lr_sandwich_new(linreg_model *model, size_t roots) {
    const size_t targets = model->problem.targets, size = lr_dimensions(model);
    const size_t bytes = sizeof(lr_sandwich) +
                         targets * (sizeof(lr_sandwich_fit) + roots * size * size * sizeof(double));
    lr_sandwich *sandwich = model->sandwich = lr_allocate(bytes, 1);
    if (!sandwich)
        return LINREG_ERROR_MEMORY;
    memset(sandwich, 0, bytes);
    *sandwich = (lr_sandwich){roots, 0, LINREG_NOWHERE, (double *)(sandwich->fits + targets)};
    return LINREG_OK;
}

lr_covariance lr_classical_covariance(const linreg_model *model, size_t target) {
    const double df = lr_residual_df(model);
    return (lr_covariance){model, target, model->fits[target].residual / sqrt(df), .df = df};
}

lr_covariance lr_covariance_of(const linreg_model *model, size_t target) {
    lr_covariance covariance = lr_classical_covariance(model, target);
    const lr_sandwich *sandwich = model->sandwich;
    if (model->figures & LR_GIVES_SCALED)
        covariance.unit = model->fits[target].error_of_mean;
    if (model->problem.covariance == LINREG_COVARIANCE_KNOWN) {
        covariance.unit = 1 / sqrt((double)model->rows) / sqrt(model->mean_weight);
        covariance.df = INFINITY;
    }
    if (!sandwich)
        return covariance;
    const size_t size = lr_dimensions(model);
    covariance.plus = lr_part(lr_sandwich_roots(model, target), 0, 0, size, size);
    if (sandwich->roots > 1)
        covariance.minus = lr_part(lr_sandwich_roots(model, target), size, 0, size, size);
    if (lr_is_robust(&model->problem))
        covariance.unit = sandwich->fits[target].unit;
    if (sandwich->groups > 0 || lr_has_clusters(model->problem.covariance))
        covariance.df = sandwich->groups > 1 ? (double)sandwich->groups - 1 : NAN;
    return covariance;
}

double lr_least_error(const linreg_model *model) {
    return fmin((model->effects ? noise_of_effects : noise_of_fit) * model->condition,
                largest_noise);
}

linreg_status lr_apply_root(lr_arena *arena, lr_mat root, const lr_points *points, lr_mat *out) {
    const linreg_model *model = points->model;
    *out = lr_take_mat(arena, root.rows, points->count);
    const lr_mat g = lr_take_mat(arena, points->count, root.cols);
    LR_TRY(arena->status);
    lr_mat_copy(lr_cols(points->whitened, 0, 1), g);
    for (size_t k = 1; k < g.cols; k++) {
        const size_t j = model->order[k - 1];
        const double offset = lr_anchor_offset(model, j), *u = lr_col(points->standardized, j);
        for (size_t i = 0; i < g.rows; i++)
            lr_col(g, k)[i] = u[i] + g.values[i] * offset;
    }
    LR_TRY(lr_before_product(arena, model, g.rows));
    for (size_t k = 0, first = 0; k <= root.cols; k++) {
        if (k < root.cols && !isnan(*lr_col(root, k)))
            continue;
        if (k > first)
            lr_gemm(1, lr_cols(root, first, k - first), LR_AS_IS, lr_cols(g, first, k - first),
                    LR_TRANSPOSED, 1, *out);
        for (size_t i = 0; k < root.cols && i < g.rows; i++)
            *lr_col(*out, i) += lr_col(g, k)[i] != 0 ? NAN : 0;
        first = k + 1;
    }
    return LINREG_OK;
}

static double square_of(lr_mat a, size_t col) {
    return a.rows > 0 ? lr_kernels()->dot(lr_col(a, col), lr_col(a, col), a.rows) : 0;
}

linreg_status lr_variances(lr_arena *arena, const lr_covariance *covariance,
                           const lr_points *points, double *variances) {
    memmove(variances, points->variances, points->count * sizeof(double));
    if (!covariance->plus.values)
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    const bool exact = !lr_is_robust(&covariance->model->problem) &&
                       lr_is_exact_fit(covariance->model, covariance->target, 1);
    const double least = exact ? 0 : lr_least_error(covariance->model);
    lr_mat plus, minus;
    LR_TRY(lr_apply_root(arena, covariance->plus, points, &plus));
    minus = (lr_mat){0};
    if (covariance->minus.values)
        LR_TRY(lr_apply_root(arena, covariance->minus, points, &minus));
    for (size_t i = 0; i < points->count; i++) {
        const double less = square_of(minus, i), variance = square_of(plus, i) - less;
        if (variances[i] != 0)
            variances[i] =
                variance >= least * least * variances[i] + least_difference * less ? variance : NAN;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_covariances(lr_arena *arena, const lr_covariance *covariance,
                             const lr_points *points, lr_mat out) {
    if (!covariance->plus.values) {
        lr_syrk(points->whitened, LR_AS_IS, out);
        return LINREG_OK;
    }
    lr_mat columns;
    LR_TRY(lr_apply_root(arena, covariance->plus, points, &columns));
    lr_syrk(columns, LR_TRANSPOSED, out);
    if (covariance->minus.values) {
        LR_TRY(lr_apply_root(arena, covariance->minus, points, &columns));
        lr_gemm(-1, columns, LR_TRANSPOSED, columns, LR_AS_IS, 1, out);
    }
    return LINREG_OK;
}

/* The covariance matrix of some contrasts is the product of up to three triangles with their
   transposes: the classical one, the sandwich's relative to that, and what `minus` takes away. */
typedef struct {
    lr_mat plus, minus; /* columns, with the triangles so far divided out */
    double *estimates, *whitened;
    bool definite;
} decorrelation;

static linreg_status divide_columns(const lr_arena *arena, lr_mat columns, lr_mat triangle) {
    if (!columns.values || columns.values == triangle.values)
        return LINREG_OK;
    LR_TRY(lr_heartbeat(arena, (double)columns.rows * pow((double)columns.cols, 2)));
    lr_solve_right(columns, triangle, LR_AS_IS);
    return LINREG_OK;
}

/* Each column must have a part of its own that is more than `least`, and `share` of its length. */
static linreg_status divide_by_qr(lr_arena *arena, decorrelation *job, lr_mat columns, double least,
                                  double share) {
    double *tau = lr_take(arena, columns.cols, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < columns.cols; k++)
        job->definite &= isfinite(square_of(columns, k));
    if (job->definite)
        LR_TRY(lr_qr(arena, columns, tau, NULL));
    for (size_t k = 0; job->definite && k < columns.cols; k++)
        job->definite =
            fabs(lr_col(columns, k)[k]) > fmax(least, share * lr_norm(lr_col(columns, k), k + 1));
    if (!job->definite)
        return LINREG_OK;
    const lr_mat triangle = lr_part(columns, 0, 0, columns.cols, columns.cols);
    if (job->whitened) {
        /* Rotating the coefficients gives the same, without the triangle's condition number. */
        LR_TRY(lr_apply_q(arena, columns, tau, LR_TRANSPOSED,
                          lr_mat_of(job->whitened, columns.rows, 1)));
        memcpy(job->estimates, job->whitened, columns.cols * sizeof(double));
    } else {
        lr_forward_solve(triangle, job->estimates);
    }
    LR_TRY(divide_columns(arena, job->plus, triangle));
    return divide_columns(arena, job->minus, triangle);
}

static linreg_status divide_by_difference(lr_arena *arena, decorrelation *job) {
    const lr_mat rest = lr_take_mat(arena, job->minus.cols, job->minus.cols);
    LR_TRY(arena->status);
    lr_gemm(-1, job->minus, LR_TRANSPOSED, job->minus, LR_AS_IS, 0, rest);
    for (size_t k = 0; k < rest.cols; k++)
        lr_col(rest, k)[k] += 1;
    job->definite = lr_cholesky(rest);
    for (size_t k = 0; job->definite && k < rest.cols; k++)
        job->definite = lr_col(rest, k)[k] > least_difference_pivot;
    if (job->definite)
        lr_forward_solve(rest, job->estimates);
    return LINREG_OK;
}

static linreg_status decorrelate(lr_arena *arena, const lr_covariance *covariance,
                                 const lr_points *contrasts, decorrelation *job) {
    const linreg_model *model = covariance->model;
    const lr_mat columns = lr_take_mat(arena, contrasts->whitened.cols, contrasts->count);
    LR_TRY(arena->status);
    lr_transpose(contrasts->whitened, columns);
    if (covariance->plus.values)
        LR_TRY(lr_apply_root(arena, covariance->plus, contrasts, &job->plus));
    if (covariance->minus.values)
        LR_TRY(lr_apply_root(arena, covariance->minus, contrasts, &job->minus));
    LR_TRY(divide_by_qr(arena, job, columns, 0,
                        model->restriction.values ? least_restricted_share : least_share));
    /* The root's rounding grows with the condition, and a pivot must keep 4 digits above it. */
    const double least = fmax(lr_least_error(model), 1e-12 * model->condition);
    if (job->definite && job->plus.values)
        LR_TRY(divide_by_qr(arena, job, job->plus, least, least_sandwich_share));
    return job->definite && job->minus.values ? divide_by_difference(arena, job) : LINREG_OK;
}

/* The scores of G clusters add up to 0, so they can't test more than G - 1 contrasts. */
linreg_status lr_decorrelate(lr_arena *arena, const lr_covariance *covariance,
                             const lr_points *contrasts, double *whitened, double *estimates) {
    const size_t count = contrasts->count;
    const bool clustered = lr_has_clusters(covariance->model->problem.covariance);
    decorrelation job = {.estimates = estimates,
                         .whitened = covariance->plus.values ? NULL : whitened,
                         .definite = count <= contrasts->whitened.cols &&
                                     (!clustered || (double)count <= covariance->df)};
    for (size_t i = 0; i < count; i++) {
        job.definite &= !isnan(contrasts->variances[i]);
        estimates[i] = ldexp(estimates[i], -contrasts->exponents[i]);
    }
    const lr_mark mark = lr_arena_mark(arena);
    if (job.definite)
        LR_TRY(decorrelate(arena, covariance, contrasts, &job));
    lr_arena_rewind(arena, mark);
    if (!job.definite)
        lr_kernels()->fill(NAN, estimates, count);
    return LINREG_OK;
}

linreg_test lr_f_test(const lr_covariance *covariance, double f, double df1) {
    return (linreg_test){f, df1, fmax(covariance->df, 0), lr_f_tail(f, df1, covariance->df)};
}

linreg_test lr_wald_test(const lr_covariance *covariance, const double *estimates, size_t count) {
    const lr_covariance for_t = lr_covariance_for_t(*covariance);
    const double t = lr_t_value(&for_t, lr_norm(estimates, count), for_t.unit);
    return lr_f_test(covariance, count > 0 ? t * t / (double)count : NAN, (double)count);
}

/* A fit that isn't refined to the last digit adds roundings of its own to those of the data. */
static double rounding_of_y(const linreg_model *model, size_t target) {
    const size_t y = model->problem.design.features + target;
    return fmax(DBL_EPSILON * lr_rounded_size(model, y),
                model->fits[target].digits < all_digits ? unrefined_error * model->deviations[y]
                                                        : 0);
}

bool lr_is_exact_fit(const linreg_model *model, size_t target, double roundings) {
    return model->fits[target].residual <= roundings * rounding_of_y(model, target);
}

lr_covariance lr_covariance_for_t(lr_covariance covariance) {
    const linreg_model *model = covariance.model;
    const double residual = model->fits[covariance.target].residual;
    const bool from_residuals =
        covariance.unit == 0 || (model->sandwich && !lr_is_robust(&model->problem));
    if (!from_residuals || !lr_is_exact_fit(model, covariance.target, covariance.unit == 0 ? 0 : 1))
        return covariance;
    const double unit = (residual > 0 ? residual : rounding_of_y(model, covariance.target)) /
                        sqrt(lr_residual_df(model));
    return (lr_covariance){model, covariance.target, unit, .df = covariance.df};
}

/* At worst the rounding of every y has the same sign, and changes an estimate by its error times
   sqrt(df) rounding / residual. An error of 0 in a fit that isn't exact means that equalities fix
   the estimate, and it has no t. */
double lr_t_value(const lr_covariance *covariance, double estimate, double error) {
    const linreg_model *model = covariance->model;
    const size_t target = covariance->target, y = model->problem.design.features + target;
    const double residual = model->fits[target].residual;
    const double t = error > 0 || covariance->unit == 0 ? estimate / error : NAN;
    if (isinf(covariance->df))
        return t;
    if (estimate == 0 && residual <= least_residual * lr_model_spread(model, y))
        return NAN;
    if (residual == 0)
        return fabs(t) >= sqrt(model->residual_df) ? copysign(INFINITY, t) : NAN;
    const double most = sqrt(model->residual_df) * (rounding_of_y(model, target) / residual);
    return lr_is_exact_fit(model, target, 1) && fabs(t) < most ? NAN : t;
}
