/* From a summary to a solution, and from residuals to its correction.

   Both end with a bound on the error, which gives the digits and says when refinement can stop.
   Errors are bounded first in the fitted values, where refinement shrinks them steadily, and then
   carried to the coefficients by |R^-1|. The bounds are the first-order ones of least squares
   (Higham, "Accuracy and Stability of Numerical Algorithms", chapter 20), with constants that the
   property tests hold against exact arithmetic. */
#include "step/solve.h"

#include "linalg/triangle.h"
#include "step/constrained.h"
#include "terms/origins.h"

enum {
    MOST_PASSES = 20
};

static const double u = LR_ROUNDOFF;

/* The constants of those bounds: for a solve in double; and for what a correction leaves, whether
   of the error before it or by its own rounding. */
static const double plain_constant = 4, refined_constant = 16;

/* Past this condition the guarantee ends. It is 1e10, with room for the error of its estimate. */
static const double most_condition = 3e10;

/* In an exact fit, no value above this fraction of y is taken for 0, whatever its error bound. */
static const double least_visible = 1e-13;

/* A residual is 0 only if it is known to this fraction of y, which takes a refined fit. */
static const double exactly_known = 0x1p-70;

/* The explained squares from the factor usually lose about the condition over this. */
static const double explained_margin = 100;

/* What the bounds are made of, for one target. */
typedef struct {
    double y, r, w;       /* lengths, the last in unit coordinates */
    double unpenalised_w; /* the length of w, scaled by the features alone without the penalty */
    double data_share;    /* the most that the data makes up of a penalised column */
    double least_wanted;  /* the smallest size whose last digit matters */
    double origin;        /* the root of the leverage of x = 0 */
} sizes;

static double length_of_y(const lr_system *system, size_t target) {
    const lr_moments *moments = &system->reduction.moments;
    return lr_column_length(moments, moments->features + target, system->problem->design.intercept);
}

static sizes measure(const lr_solution *solution, size_t target) {
    const lr_system *system = &solution->system;
    const lr_problem *problem = system->problem;
    const lr_moments *moments = &system->reduction.moments;
    const lr_dd *coefficients = solution->estimate.coefficients + target * moments->features;
    const bool zeros_are_exact = problem->constraints.bounded || lr_has_l1(&problem->penalty);
    sizes size = {.least_wanted = INFINITY, .origin = 1 / moments->weight};
    double intercept = moments->columns[moments->features + target].mean.hi;
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double length = system->lengths[j], mean = moments->columns[j].mean.hi;
        const double w = fabs(coefficients[j].hi) * length;
        const double share = system->ridge[j] > 0
                                 ? lr_column_length(moments, j, problem->design.intercept) / length
                                 : 1;
        size.w += w * w;
        size.unpenalised_w += (w * share) * (w * share);
        size.data_share = share > size.data_share ? share : size.data_share;
        size.least_wanted =
            w < size.least_wanted && (w > 0 || !zeros_are_exact) ? w : size.least_wanted;
        size.origin += (mean / length) * (mean / length);
        intercept -= coefficients[j].hi * mean;
    }
    size.origin = sqrt(size.origin);
    if (problem->design.origins) /* turning the powers back can cancel any number of digits */
        size.least_wanted = 0;
    else if (problem->design.intercept && !(moments->stage && moments->stage->within))
        size.least_wanted = fmin(size.least_wanted, fabs(intercept) / size.origin);
    size.w = sqrt(size.w);
    size.unpenalised_w = sqrt(size.unpenalised_w);
    size.y = size.data_share * length_of_y(system, target);
    size.r = size.data_share * sqrt(solution->estimate.residual_squares[target]);
    return size;
}

/* The first-order error in the fitted values, in units of the roundoff. */
static double rounding(const lr_system *system, const sizes *size) {
    const double norm = system->condition / system->inverse_norm;
    return norm * size->w + size->y + system->inverse_norm * size->r;
}

/* The error in the fitted values of a solution straight from the factor. */
static double plain_error(const lr_system *system, const sizes *size) {
    return plain_constant * u *
           (rounding(system, size) + sqrt(system->reduction.gram_loss) * (size->w + size->y));
}

/* The explained sum of squares is the total less the residual, unless that cancels more digits than
   the factor's own figure loses. */
static void set_residual(lr_solution *solution, size_t target, double squares) {
    const lr_system *system = &solution->system;
    const double y = length_of_y(system, target);
    const bool interpolates =
        system->basic + system->problem->design.intercept >= system->reduction.moments.rows &&
        !lr_is_penalised(&system->problem->penalty) && !system->program;
    squares = squares > 0 && !interpolates ? squares : 0;
    solution->estimate.residual_squares[target] = squares;
    if (y * y - squares > y * y * fmin(0.5, explained_margin / system->condition))
        solution->explained_squares[target] = y * y - squares;
}

/* Whether a coefficient can become 0 without leaving its bounds, or showing in an equality's
   value. */
static bool may_vanish(const lr_system *system, size_t target, size_t j, double w) {
    const lr_constraints *constraints = &system->problem->constraints;
    if (!lr_is_constrained(system->problem))
        return true;
    const lr_column *columns = system->reduction.moments.columns;
    w = lr_unscale(w, columns[j].scale, columns[constraints->features + target].scale);
    for (size_t k = 0; k < constraints->equalities; k++) {
        const double *equality = lr_equality(constraints, k),
                     value = equality[constraints->features];
        if (value != 0 && fabs(equality[j] * w) > LR_UNSEEN * fabs(value))
            return false;
    }
    return lr_lower_bounds(constraints)[j] <= 0 && lr_upper_bounds(constraints)[j] >= 0;
}

/* In an exact fit, a coefficient that is under its own error bound becomes 0, though never one that
   would move the fitted values' 13th digit beyond their own rounding, or the split among dependent
   features. */
static void round_off(lr_solution *solution, size_t target, const sizes *size, double error) {
    const lr_system *system = &solution->system;
    const size_t features = system->reduction.moments.features;
    lr_error_bounds *bounds = &solution->estimate.bounds[target];
    lr_dd *w = solution->estimate.coefficients + target * features;
    const double y = length_of_y(system, target);
    double terms = y;
    for (size_t j = 0; j < features; j++)
        terms = fmax(terms, fabs(w[j].hi) * system->lengths[j]);
    const double most = fmin(bounds->coefficient, fmax(least_visible * y, LR_SUM_ERROR * terms));
    bool has_no_residual = error < exactly_known * y;
    for (size_t j = 0; j < features; j++)
        if (system->states[j] == LINREG_STATE_INDEPENDENT &&
            fabs(w[j].hi) * system->lengths[j] <= most && may_vanish(system, target, j, w[j].hi)) {
            w[j] = lr_dd_of(0);
            has_no_residual = true; /* so that its t is NaN */
        }
    if (has_no_residual)
        set_residual(solution, target, 0);
    bounds->intercept = fmin(bounds->coefficient * size->origin,
                             least_visible * y / sqrt(system->reduction.moments.weight));
}

/* Keeps the digits and the bounds that follow from an error in the fitted values. The fit is exact
   if its residual's squares are within `squares_error` of that error's. */
static void keep_accuracy(lr_solution *solution, size_t target, const sizes *size, double error,
                          double squares_error) {
    const lr_system *system = &solution->system;
    const lr_penalty *penalty = &system->problem->penalty;
    lr_estimate *estimate = &solution->estimate;
    const lr_dd *w = estimate->coefficients + target * system->reduction.moments.features;
    const double in_w = size->data_share *
                        (system->inverse_norm * error + lr_minimum_norm_error(system, w, size->w));
    /* A standardised penalty holds the features' spreads, which are only plain doubles. */
    const double least = lr_is_penalised(penalty) && penalty->standardize ? 2 * LR_SUM_ERROR : u;
    const double relative = in_w == 0 ? least : least + in_w / size->unpenalised_w;
    const bool exact = !lr_is_penalised(penalty) &&
                       estimate->residual_squares[target] <= error * error + squares_error;
    solution->digits[target] = relative < 1 ? -log10(relative) : 0;
    estimate->bounds[target] = (lr_error_bounds){system->inverse_norm * error, 0, exact};
    if (exact)
        round_off(solution, target, size, error);
}

/* Gives coefficients straight from the factor their sums of squares and their bounds. */
static linreg_status judge(lr_arena *arena, lr_solution *solution) {
    const lr_system *system = &solution->system;
    const lr_mat data = system->rows.factor;
    const size_t features = system->reduction.moments.features;
    double *fitted = lr_take(arena, data.rows, sizeof(double));
    for (size_t target = 0; target < data.cols - features; target++) {
        const lr_dd *w = solution->estimate.coefficients + target * features;
        LR_TRY(lr_progress(arena, 4 * (double)(data.rows * features)));
        memset(fitted, 0, data.rows * sizeof(double));
        for (size_t j = 0; j < features; j++)
            lr_axpy(w[j].hi, lr_col(data, j), fitted, data.rows < features ? data.rows : j + 1);
        solution->explained_squares[target] = lr_dot(fitted, fitted, data.rows);
        lr_axpy(-1, lr_col(data, features + target), fitted, data.rows);
        set_residual(solution, target,
                     system->rows.leftover[target] + lr_dot(fitted, fitted, data.rows));
        const sizes size = measure(solution, target);
        keep_accuracy(solution, target, &size, plain_error(system, &size), 0);
        solution->last_steps[target] = INFINITY;
    }
    return arena->status;
}

linreg_status lr_solution_take(lr_arena *arena, lr_mat w, lr_solution *solution) {
    const lr_system *system = &solution->system;
    for (size_t target = 0; target < w.cols; target++)
        for (size_t place = 0; place < w.rows; place++) {
            const size_t j = system->order[place];
            solution->estimate.coefficients[target * system->reduction.moments.features + j] =
                lr_dd_of(lr_col(w, target)[place] / system->lengths[j]);
        }
    return judge(arena, solution);
}

/* The rows of the factor stand for the centred rows of the data. So they turn into powers of x just
   as the means do, and the lengths of the columns then give the deviations. */
linreg_status lr_reported_moments(lr_arena *arena, const lr_system *system, double *means,
                                  double *deviations) {
    const lr_design *design = &system->problem->design;
    const lr_moments *moments = &system->reduction.moments;
    const lr_mat factor = system->reduction.factor;
    const double root_weight = sqrt(moments->weight);
    lr_dd *terms = lr_take(arena, 1 + design->features, sizeof *terms);
    LR_TRY(arena->status);
    memset(deviations, 0, design->features * sizeof(double));
    for (size_t i = 0; i <= factor.rows; i++) {
        const bool is_mean = i == factor.rows;
        terms[0] = lr_dd_of(is_mean);
        for (size_t j = 0; j < design->features; j++)
            terms[1 + j] = lr_dd_scale(is_mean ? moments->columns[j].mean
                                               : lr_dd_of(lr_col(factor, j)[i] / root_weight),
                                       1 / moments->columns[j].scale);
        lr_shift_terms(design, design->origins, 1, terms);
        for (size_t j = 0; j < design->features; j++)
            if (is_mean)
                means[j] = terms[1 + j].hi;
            else if (terms[1 + j].hi != 0)
                deviations[j] = hypot(deviations[j], terms[1 + j].hi);
    }
    return LINREG_OK;
}

/* A standardised penalty is in the units of the features as they are reported. */
static linreg_status find_reported_spreads(lr_arena *arena, lr_system *system) {
    const size_t features = system->reduction.moments.features;
    double *spreads = lr_take(arena, features, 2 * sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(lr_reported_moments(arena, system, spreads + features, spreads));
    for (size_t j = 0; !system->problem->design.intercept && j < features; j++)
        spreads[j] = hypot(spreads[j], spreads[features + j]);
    system->reduction.moments.spreads = spreads;
    return LINREG_OK;
}

linreg_status lr_solve(lr_arena *arena, const lr_reduction *reduction, const lr_problem *problem,
                       lr_solution *solution) {
    const size_t features = reduction->moments.features, targets = reduction->moments.targets;
    const linreg_method method =
        reduction->gram_loss > 0 ? LINREG_METHOD_GRAM : LINREG_METHOD_HOUSEHOLDER;
    lr_system *system = &solution->system;
    *system = (lr_system){problem, *reduction, .rows = *reduction};
    solution->explained_squares = lr_take(arena, 3 * targets, sizeof(double));
    LR_TRY(lr_estimate_init(arena, &reduction->moments, method, &solution->estimate));
    solution->digits = solution->explained_squares + targets;
    solution->last_steps = solution->digits + targets;
    LR_TRY(lr_undo_centring(arena, problem->design.intercept, &system->rows));
    if (!lr_needs_active_set(problem)) {
        lr_mat w;
        LR_TRY(lr_system_factor(arena, system, system->rows.factor, &w));
        LR_TRY(lr_measure_wide_ridge(arena, system));
        solution->settled = system->confined;
        return lr_solution_take(arena, w, solution);
    }
    if (problem->design.origins)
        solution->estimate.reported = lr_take(arena, features * targets, sizeof(lr_dd));
    if (problem->design.origins && problem->penalty.standardize)
        LR_TRY(find_reported_spreads(arena, system));
    LR_TRY(lr_solve_constrained(arena, system, &solution->estimate));
    solution->settled = system->confined;
    return judge(arena, solution);
}

/* An exact fit's residual is nothing but the error of the rows' stage. Giving that as the noise
   lets it, and the coefficients that are as small, become 0. */
static double stage_noise(const lr_moments *moments, const lr_dd *w, size_t target,
                          double squares) {
    if (!moments->stage)
        return 0;
    double bound = lr_staged_length(moments, moments->stage->errors, moments->features + target);
    for (size_t j = 0; j < moments->features; j++)
        bound += fabs(w[j].hi) * lr_staged_length(moments, moments->stage->errors, j);
    return squares <= bound * bound ? bound : 0;
}

typedef struct {
    lr_correction moved;
    double offset,
        size;       /* its move of the intercept, and the length of that of the fitted values */
    double squares; /* of the residual, after it */
    double noise;   /* of its gradient */
} correction;

/* Corrects a copy of a target's coefficients. `gradient` is 0 for the features that are set aside.
 */
static linreg_status find_correction(lr_arena *arena, const lr_solution *solution,
                                     const lr_residuals *sums, size_t target, lr_dd *gradient,
                                     correction *found) {
    const lr_system *system = &solution->system;
    const lr_moments *moments = &system->reduction.moments;
    const size_t features = moments->features;
    const lr_dd *w = solution->estimate.coefficients + target * features;
    const lr_dd *sum = sums->gradients + target * (features + 1);
    const lr_dd total = system->problem->design.intercept ? sum[features] : lr_dd_of(0);
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const lr_column *column = &moments->columns[j];
        const lr_dd mean = lr_dd_subtract(column->mean, lr_dd_of(lr_exact_shift(column)));
        gradient[j] = lr_dd_subtract(sum[j], lr_dd_multiply(mean, total));
    }
    lr_correction *moved = &found->moved;
    LR_TRY(system->program ? lr_correct_constrained(arena, system, target, gradient, moved)
                           : lr_system_correct(arena, system, gradient, moved));
    found->noise =
        sums->noise ? sums->noise[target] : stage_noise(moments, w, target, sums->squares[target]);
    found->offset = total.hi / moments->weight;
    found->size = sqrt(fabs(moved->fit_squares + moved->ridge_squares) + found->offset * total.hi);
    /* |r - X step|^2 = |r|^2 - 2 step . X^T r + |X step|^2 */
    found->squares = sums->squares[target] - found->offset * total.hi + moved->fit_squares;
    for (size_t j = 0; j < features; j++)
        found->squares -= 2 * lr_dd_subtract(moved->w[j], w[j]).hi * gradient[j].hi;
    return LINREG_OK;
}

/* A step that is larger than the last is noise or divergence, and isn't taken. Returns whether the
   target has settled: another pass would gain nothing. */
static bool apply_correction(lr_solution *solution, size_t target, const correction *found) {
    const lr_system *system = &solution->system;
    const size_t features = system->reduction.moments.features;
    const double step = found->size, last_step = solution->last_steps[target];
    lr_estimate *estimate = &solution->estimate;
    if (step < last_step) {
        memcpy(estimate->coefficients + target * features, found->moved.w,
               features * sizeof(lr_dd));
        if (estimate->reported)
            memcpy(estimate->reported + target * features, found->moved.reported,
                   features * sizeof(lr_dd));
        estimate->offsets[target] += found->offset;
        set_residual(solution, target, found->squares);
        solution->last_steps[target] = step;
    }
    const sizes size = measure(solution, target);
    /* A step leaves the factor's own relative error of itself, or as much as the last one left. */
    const double expected =
        refined_constant * u * (system->reduction.gram_loss + system->condition) +
        system->inverse_norm * system->misfit;
    const double contraction = step == 0 ? 0 : fmin(fmax(expected, step / last_step), 1);
    const double left = contraction * step + system->inverse_norm * found->noise;
    /* It has stopped gaining, has every last digit to an eighth, or has met the sums' rounding. */
    const bool settled = !(step < last_step / 2) ||
                         system->inverse_norm * left <= u / 8 * size.least_wanted ||
                         left <= u * u * (size.y + system->inverse_norm * size.r);
    double error =
        step == 0 && size.w == 0 ? 0 : left + refined_constant * u * u * rounding(system, &size);
    /* An L1 factor is rounded to a double, which moves the answer as a plain solve's errors do. */
    if (system->condition > most_condition || system->confined ||
        lr_has_l1(&system->problem->penalty))
        error = fmax(error, plain_error(system, &size));
    /* The squares are a difference of sums, and until it has settled no fit counts as exact. */
    keep_accuracy(solution, target, &size, error,
                  settled ? 32 * LR_SUM_ERROR * step * step : -INFINITY);
    return settled;
}

linreg_status lr_correct(lr_arena *arena, const lr_residuals *sums, lr_solution *solution) {
    const lr_estimate *estimate = &solution->estimate;
    const lr_mat data = solution->system.rows.factor;
    const size_t features = solution->system.reduction.moments.features;
    const size_t targets = data.cols - features, cells = features * targets;
    const lr_mark mark = lr_arena_mark(arena);
    correction *found = lr_take(arena, targets, sizeof *found);
    lr_dd *gradient = lr_take_zeros(arena, features, sizeof(lr_dd));
    lr_dd *w = lr_take(arena, cells, (estimate->reported ? 2 : 1) * sizeof(lr_dd));
    LR_TRY(arena->status);
    memcpy(w, estimate->coefficients, cells * sizeof *w);
    if (estimate->reported)
        memcpy(w + cells, estimate->reported, cells * sizeof *w);
    for (size_t target = 0; target < targets; target++, w += features) {
        LR_TRY(lr_progress(arena, 4 * (double)(data.rows * features)));
        found[target].moved = (lr_correction){w, .reported = estimate->reported ? w + cells : NULL};
        LR_TRY(find_correction(arena, solution, sums, target, gradient, &found[target]));
    }
    solution->settled = true;
    for (size_t target = 0; target < targets; target++)
        solution->settled &= apply_correction(solution, target, &found[target]);
    solution->settled |= ++solution->estimate.iterations >= MOST_PASSES;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
