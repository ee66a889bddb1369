#include "infer/covariance.h"

#include "infer/distributions.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

#include <float.h>

/* What rounding can leave in a sandwich's standard error, as a fraction of the classical one, for
   each unit of the condition number: the scores' sums cancel to LR_CANCELLED, and absorbed effects
   are iterated to a hundred times that. Where that would pass `largest_noise`, the sandwich was
   made in double-double. */
static const double noise_of_effects = 100 * LR_CANCELLED, largest_noise = 1e-9;

/* A sandwich's roots have 10 digits, so a difference of variances counts as 0 under this share of
   what was taken away. */
static const double least_difference = 1e-10;

/* A fit with fewer digits than these isn't refined to the last one. Its residuals then have errors
   of some dozens of roundings of y's deviation. */
static const double all_digits = 15.5, unrefined_error = 1e-14;

linreg_status lr_sandwich_new(linreg_model *model, size_t roots) {
    const size_t cells =
        model->problem.targets * roots * lr_dimensions(model) * lr_dimensions(model);
    model->sandwich = lr_allocate(sizeof(lr_sandwich) + cells * sizeof(double), 1);
    if (!model->sandwich)
        return LINREG_ERROR_MEMORY;
    *model->sandwich = (lr_sandwich){.roots = roots, .lone_row = LINREG_NOWHERE};
    memset(model->sandwich->values, 0, cells * sizeof(double));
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
    if (sandwich)
        covariance.roots = lr_sandwich_roots(model, target);
    if (sandwich && (sandwich->groups > 0 || lr_has_clusters(model->problem.covariance)))
        covariance.df = sandwich->groups > 1 ? (double)sandwich->groups - 1 : NAN;
    return covariance;
}

double lr_least_error(const linreg_model *model) {
    return fmin((model->effects ? noise_of_effects : LR_CANCELLED) * model->condition,
                largest_noise);
}

/* NaN times 0 must be 0 here, so BLAS is given the stretches between the columns of NaN. */
linreg_status lr_apply_roots(lr_arena *arena, lr_mat roots, const lr_points *points, lr_mat *out) {
    const linreg_model *model = points->model;
    *out = lr_take_mat(arena, roots.rows, points->count);
    const lr_mat g = lr_take_mat(arena, points->count, roots.cols);
    LR_TRY(lr_before_product(arena, model, g.rows));
    lr_mat_copy(lr_cols(points->whitened, 0, 1), g);
    for (size_t k = 1; k < g.cols; k++) {
        lr_mat_copy(lr_cols(points->standardized, model->order[k - 1], 1), lr_cols(g, k, 1));
        lr_axpy(lr_anchor_offset(model, model->order[k - 1]), g.values, lr_col(g, k), g.rows);
    }
    for (size_t k = 0, first = 0; k <= roots.cols; k++) {
        if (k < roots.cols && !isnan(*lr_col(roots, k)))
            continue;
        if (k > first)
            lr_gemm(1, lr_cols(roots, first, k - first), LR_AS_IS, lr_cols(g, first, k - first),
                    LR_TRANSPOSED, 1, *out);
        for (size_t i = 0; k < roots.cols && i < g.rows; i++)
            *lr_col(*out, i) += lr_col(g, k)[i] != 0 ? NAN : 0;
        first = k + 1;
    }
    return LINREG_OK;
}

/* value * unit * 2^exponent, which may be in range though the last two together are not. */
static double in_units(double value, double unit, int exponent) {
    int shift = 0;
    if (exponent == 0)
        return value * unit;
    const double fraction = frexp(unit, &shift);
    return ldexp(value * fraction, exponent + shift);
}

linreg_status lr_find_errors(lr_arena *arena, lr_covariance covariance, const lr_points *points,
                             double *errors) {
    const lr_mark mark = lr_arena_mark(arena);
    const size_t size = covariance.roots.cols;
    const bool exact = !lr_is_robust(&covariance.model->problem) &&
                       lr_is_exact_fit(covariance.model, covariance.target, 1);
    const double least = exact ? 0 : lr_least_error(covariance.model);
    lr_mat columns = {0};
    LR_TRY(size > 0 ? lr_apply_roots(arena, covariance.roots, points, &columns) : LINREG_OK);
    for (size_t i = 0; i < points->count; i++) {
        double variance = points->variances[i];
        if (size > 0 && variance != 0) {
            const double *plus = lr_col(columns, i), *minus = plus + size;
            const double less = lr_dot(minus, minus, columns.rows - size);
            const double left = lr_dot(plus, plus, size) - less;
            variance = left >= least * least * variance + least_difference * less ? left : NAN;
        }
        errors[i] = in_units(sqrt(variance), covariance.unit, points->exponents[i]);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Adds P^T P - M^T M, for columns whose first `size` rows are P. */
static void add_difference(lr_mat columns, size_t size, lr_mat out) {
    lr_add_square(1, lr_part(columns, 0, 0, size, columns.cols), LR_TRANSPOSED, out);
    lr_add_square(-1, lr_part(columns, size, 0, columns.rows - size, columns.cols), LR_TRANSPOSED,
                  out);
}

linreg_status lr_find_covariances(lr_arena *arena, lr_covariance covariance,
                                  const lr_points *points, lr_mat out) {
    double *units = lr_take(arena, points->count, sizeof(double));
    lr_mat columns;
    LR_TRY(arena->status);
    LR_TRY(lr_find_errors(arena, covariance, points, units));
    if (covariance.roots.values) {
        LR_TRY(lr_apply_roots(arena, covariance.roots, points, &columns));
        add_difference(columns, covariance.roots.cols, out);
    } else {
        lr_add_square(1, points->whitened, LR_AS_IS, out);
    }
    for (size_t j = 0; j < out.cols; j++) {
        units[j] = isnan(units[j]) ? NAN : in_units(1, covariance.unit, points->exponents[j]);
        for (size_t i = 0; i <= j; i++)
            lr_col(out, j)[i] = units[i] * lr_col(out, j)[i] * units[j];
    }
    return LINREG_OK;
}

/* The diagonal is first raised by its rounding error, and by the square of that in case it is 0. */
linreg_status lr_is_definite(lr_arena *arena, lr_covariance covariance, bool *definite) {
    const lr_mat roots = covariance.roots;
    *definite = roots.rows == roots.cols;
    for (size_t k = 0; k < roots.cols; k++)
        *definite |= isnan(*lr_col(roots, k));
    if (*definite)
        return LINREG_OK;
    const lr_mat matrix = lr_take_mat(arena, roots.cols, roots.cols);
    LR_TRY(arena->status);
    add_difference(roots, roots.cols, matrix);
    for (size_t k = 0; k < roots.cols; k++)
        lr_col(matrix, k)[k] +=
            least_difference *
            (lr_dot(lr_col(roots, k), lr_col(roots, k), roots.cols) + least_difference);
    *definite = lr_cholesky(matrix);
    return LINREG_OK;
}

linreg_test lr_f_test(const lr_covariance *covariance, double f, double df1) {
    return (linreg_test){f, df1, fmax(covariance->df, 0), lr_f_tail(f, df1, covariance->df)};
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

/* Refinement makes an exact fit's estimate 0 wherever it can't tell it from 0. If the data wasn't
   rounded either, every other estimate is certain. */
lr_covariance lr_covariance_for_t(lr_covariance covariance) {
    const linreg_model *model = covariance.model;
    const size_t target = covariance.target, features = model->problem.design.features;
    const double residual = model->fits[target].residual;
    const bool from_residuals =
        covariance.unit == 0 || (model->sandwich && !lr_is_robust(&model->problem));
    if (!from_residuals || !lr_is_exact_fit(model, target, covariance.unit == 0 ? 0 : 1))
        return covariance;
    const double unit =
        (residual > 0 ? residual : rounding_of_y(model, target)) / sqrt(lr_residual_df(model));
    const bool is_certain = residual == 0 && model->fits[target].digits >= all_digits &&
                            model->exact[features + target] &&
                            !memchr(model->exact, false, features);
    return (lr_covariance){model, target, unit, covariance.df, .is_certain = is_certain};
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
    if (estimate == 0 && residual <= LR_CANCELLED * lr_model_spread(model, y))
        return NAN;
    if (residual == 0)
        return fabs(t) >= sqrt(model->residual_df) ? copysign(INFINITY, t) : NAN;
    const double most = sqrt(model->residual_df) * (rounding_of_y(model, target) / residual);
    return lr_is_exact_fit(model, target, 1) && fabs(t) < most ? NAN : t;
}

double lr_error_figure(const lr_covariance *covariance, linreg_term_stat stat, double estimate,
                       double error) {
    if (stat == LINREG_TERM_ESTIMATE || stat == LINREG_TERM_STD_ERROR)
        return stat == LINREG_TERM_ESTIMATE ? estimate : error;
    const double t = covariance->is_certain && error > 0 ? estimate * INFINITY
                                                         : lr_t_value(covariance, estimate, error);
    return stat == LINREG_TERM_T_VALUE ? t : lr_t_tails(t, covariance->df);
}
