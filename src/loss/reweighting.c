/* M-estimation by iteratively reweighted least squares, as in Huber, "Robust Statistics" (1981),
   chapter 7, with the definitions of MASS's rlm.

   1. Start from least squares.
   2. The scale s is the median absolute residual / 0.6745. A row's weight is psi(u) / u for u = r /
   s.
   3. Weighted least squares on the residuals corrects the fit. Repeat from 2 until it stands still.

   That converges linearly. Once the steps are too small to lead to another fixed point, the secant
   through the last two extrapolates them (Anderson's acceleration), which halves their number.
   The median has corners, so the steps can also swing about a fixed point for ever, and are then
   damped. With many rows and a convex loss the last steps are Newton's, for as long as they shrink.
 */
#include "linalg/linalg.h"
#include "loss/exact_half.h"
#include "loss/loss.h"
#include "loss/order.h"
#include "loss/weighted_step.h"

enum {
    USUAL_ITERATIONS = 1000,
    NEWTON_ROWS = 1000, /* for each term, past which the scale hardly depends on the step */
    SLOW = 100,         /* iterations that show a cycle or a crawl */
    MOST_SETBACKS = 8   /* extrapolations that made the next step longer */
};

static const double usual_tolerance = 1e-12;

typedef struct {
    lr_plane *plane;
    const lr_loss_type *loss;
    double parameter, scale;
    double *weights;               /* of each row */
    double *last_step, *last_move; /* a move is a step after any extrapolation */
    double last_size, damping;
    bool suits_newton, newton;
    bool extrapolated;
    size_t setbacks;
    size_t basic; /* how many features the rows that have weight can tell apart */
} reweighting;

static void find_scale(reweighting *fit) {
    const size_t count = lr_list_standard_residuals(fit->plane, fit->weights);
    fit->scale = lr_median(fit->weights, count) / 0.6745;
}

static linreg_status find_weights(const reweighting *fit) {
    const lr_plane *plane = fit->plane;
    const double reach = fit->parameter * fit->scale;
    bool some = false;
    for (size_t i = 0; i < plane->data.rows; i++) {
        const double u = lr_standard_residual(plane, i) / reach;
        fit->weights[i] = lr_plane_weight(plane, i) * fit->loss->weight(u);
        some |= fit->weights[i] > 0;
    }
    if (!some)
        return LR_FAIL(LINREG_ERROR_UNDEFINED,
                       "%s with a parameter of %g sets every row aside: choose a larger one",
                       fit->loss->name, fit->parameter);
    return LINREG_OK;
}

/* With f the step, and df and dx its and the plane's last changes, the secant's move is
   f - share (dx + df), for the share that makes f - share df shortest. The columns of `effects` are
   those of f, the last step and dx, in scales. Returns 0 where the secant can't be trusted. */
static double secant_share(reweighting *fit, lr_mat effects) {
    const lr_kernel_set *kernels = lr_kernels();
    const size_t n = effects.rows;
    double *f = lr_col(effects, 0), *minus_df = lr_col(effects, 1), *dx = lr_col(effects, 2);
    fit->setbacks += fit->extrapolated && lr_norm(f, n) > lr_norm(minus_df, n);
    kernels->axpy(-1, f, minus_df, n);
    if (fit->setbacks >= MOST_SETBACKS || !(kernels->dot(minus_df, dx, n) > 0))
        return 0; /* the steps don't shrink along dx */
    const double share = -kernels->dot(f, minus_df, n) / kernels->dot(minus_df, minus_df, n);
    kernels->axpy(-1, minus_df, dx, n);
    return fabs(share) * lr_norm(dx, n) + lr_norm(f, n) < 0.01 ? share : 0;
}

/* Whether a step takes most of the last one back. */
static bool reverses(lr_mat effects) {
    const double *last = lr_col(effects, 1), length = lr_norm(last, effects.rows);
    return lr_kernels()->dot(effects.values, last, effects.rows) < -0.5 * length * length;
}

/* Weights of psi' in place of psi / u make the step Newton's, if each residual grows so that its
   pull stays the same. A row where psi' is 0 must keep a little weight, to carry its pull. */
static void use_curvature(const reweighting *fit) {
    const lr_plane *plane = fit->plane;
    const double reach = fit->parameter * fit->scale;
    for (size_t i = 0; i < plane->data.rows; i++) {
        const double flat = fit->loss->slope(lr_standard_residual(plane, i) / reach) == 0;
        fit->weights[i] *= 1 - flat * (1 - 0x1p-10);
        plane->residuals[i] *= 1 + flat * (0x1p10 - 1);
    }
}

/* Chooses the move from a step, and whether the next step is Newton's. */
static void choose_move(reweighting *fit, const double *step, lr_mat effects) {
    const lr_plane *plane = fit->plane;
    const double size = lr_norm(effects.values, effects.rows);
    if (fit->newton && !(size < fit->last_size)) {
        fit->newton = fit->suits_newton = false;
        memset(fit->last_move, 0, (plane->features + 1) * sizeof(double));
        return;
    }
    if (plane->iterations > SLOW && !fit->extrapolated && reverses(effects))
        fit->damping = fmax(fit->damping / 2, 1.0 / 16);
    const double share = plane->converged || fit->newton ? 0 : secant_share(fit, effects);
    const double damping = share == 0 ? fit->damping : 1;
    for (size_t j = 0; j <= plane->features; j++) {
        const double change = step[j] - fit->last_step[j];
        fit->last_move[j] = damping * step[j] - share * (fit->last_move[j] + change);
        fit->last_step[j] = step[j];
    }
    fit->extrapolated = share != 0;
    fit->newton = fit->suits_newton && size < 0.1;
    fit->last_size = size;
}

/* What Newton's step leaves is about as much smaller again as it was than the last. */
static bool is_last(const reweighting *fit, const lr_weighted_step *step, double size) {
    const double asked = fit->plane->training->controls.tolerance;
    const double left = fit->newton ? size * fmin(4 * size / fit->last_size, 1) : size;
    return left <= (asked > 0 ? asked : usual_tolerance) ||
           size <= 0x1p-50 * step->solution.system.condition;
}

/* A step leaves alone what its rows can't tell. So when the last rows that told something are set
   aside, the plane is found afresh from 0, as rlm's always is, and keeps nothing of theirs. */
static linreg_status forget(reweighting *fit, lr_mark mark) {
    lr_plane *plane = fit->plane;
    lr_weighted_step step;
    lr_arena_rewind(plane->arena, mark);
    for (size_t j = 0; j <= plane->features; j++)
        plane->w[j] = lr_dd_of(fit->last_step[j] = fit->last_move[j] = 0);
    fit->extrapolated = false;
    LR_TRY(lr_plane_update(plane));
    LR_TRY(lr_weighted_step_find(plane, fit->weights, &step));
    lr_plane_move(plane, step.move);
    lr_arena_rewind(plane->arena, mark);
    return lr_plane_update(plane);
}

static linreg_status take_step(reweighting *fit) {
    lr_plane *plane = fit->plane;
    const lr_mark mark = lr_arena_mark(plane->arena);
    lr_weighted_step step;
    LR_TRY(find_weights(fit));
    if (fit->newton)
        use_curvature(fit);
    LR_TRY(lr_weighted_step_find(plane, fit->weights, &step));
    const size_t before = fit->basic;
    fit->basic = fit->loss->convex ? before : step.solution.system.basic;
    if (fit->basic < before)
        return forget(fit, mark);
    const lr_mat effects = lr_take_mat(plane->arena, lr_effect_length(&step), 3);
    LR_TRY(plane->arena->status);
    const double *moves[] = {step.move, fit->last_step, fit->last_move};
    for (size_t k = 0; k < 3; k++) {
        lr_weighted_step_effect(&step, moves[k], lr_col(effects, k));
        for (size_t i = 0; i < effects.rows; i++)
            lr_col(effects, k)[i] /= fit->scale;
    }
    plane->converged = is_last(fit, &step, lr_norm(effects.values, effects.rows));
    choose_move(fit, step.move, effects);
    lr_plane_move(plane, fit->last_move);
    lr_arena_rewind(plane->arena, mark);
    return lr_plane_update(plane);
}

/* Huber's estimate of the deviation that takes sigma's place in the standard errors:
   sqrt(sum of psi^2 / (n - p)) s kappa / mean psi', for kappa = 1 + p var psi' / (n mean psi'^2).
 */
static double deviation(const reweighting *fit) {
    const lr_plane *plane = fit->plane;
    const double n = (double)plane->data.present, reach = fit->parameter * fit->scale;
    const double p = (double)(plane->solution->system.basic + plane->data.design.intercept);
    double squares = 0, slopes = 0, squared_slopes = 0;
    for (size_t i = 0; i < plane->data.rows; i++) {
        if (lr_plane_weight(plane, i) == 0)
            continue;
        const double r = lr_standard_residual(plane, i), slope = fit->loss->slope(r / reach);
        const double psi = r * fit->loss->weight(r / reach) / fit->scale;
        squares += psi * psi;
        slopes += slope;
        squared_slopes += slope * slope;
    }
    const double mean = slopes / n, variance = (squared_slopes - slopes * mean) / (n - 1);
    const double kappa = 1 + p * variance / (n * mean * mean);
    return mean > 0 && n > p ? sqrt(squares / (n - p)) * fit->scale * kappa / mean : NAN;
}

static linreg_status iterate(reweighting *fit) {
    lr_plane *plane = fit->plane;
    const size_t limit = lr_plane_limit(plane, USUAL_ITERATIONS);
    const lr_moments *moments = lr_plane_moments(plane);
    const double y = lr_column_length(moments, plane->features + plane->target, false);
    /* Look for an exact half if least squares may be exact, and whenever the scale has collapsed.
     */
    double low_scale = 0x1p-40 * fmax(y / sqrt((double)moments->rows), lr_plane_size(plane));
    find_scale(fit);
    low_scale = fit->scale <= low_scale ? fit->scale : fit->scale / 64;
    while (!plane->converged && plane->iterations < limit) {
        if (fit->scale <= low_scale) {
            const double margin = plane->iterations > SLOW ? 0 : 4 * fit->parameter * fit->scale;
            LR_TRY(lr_try_exact_half(plane, margin, fit->weights, &plane->converged));
            low_scale = fit->scale / 64;
        }
        if (plane->converged || fit->scale == 0) {
            plane->converged = true;
            fit->scale = 0;
            break;
        }
        LR_TRY(take_step(fit));
        find_scale(fit);
        LR_TRY(lr_plane_count(plane, limit));
    }
    return LINREG_OK;
}

static linreg_status fit_plane(lr_plane *plane) {
    const lr_loss loss = plane->training->problem.loss;
    reweighting fit = {plane, lr_loss_type_of(loss.kind), .parameter = loss.parameter, .damping = 1,
                       .basic = plane->solution->system.basic};
    if (plane->training->controls.start.values && !fit.loss->convex)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a fit with %s depends on its start, which is always least squares",
                       fit.loss->name);
    fit.suits_newton =
        fit.loss->convex && plane->data.present > NEWTON_ROWS * (plane->features + 1);
    fit.weights = lr_take(plane->arena, plane->data.rows, sizeof(double));
    fit.last_step = lr_take_zeros(plane->arena, plane->features + 1, sizeof(double));
    fit.last_move = lr_take_zeros(plane->arena, plane->features + 1, sizeof(double));
    LR_TRY(plane->arena->status);
    LR_TRY(lr_plane_update(plane));
    LR_TRY(iterate(&fit));
    const bool has_errors = fit.scale > 0 && fit.basic >= plane->solution->system.basic;
    plane->solution->estimate.scales[plane->target] =
        (lr_scale){fit.scale, has_errors ? deviation(&fit) : NAN};
    return LINREG_OK;
}

static linreg_status reweight(lr_arena *arena, const lr_training *training, lr_form form,
                              lr_solution *solution) {
    return lr_fit_planes(arena, training, form, LINREG_METHOD_REWEIGHTING, fit_plane, solution);
}

const lr_method lr_reweighting = {
    .id = LINREG_METHOD_REWEIGHTING,
    .name = "reweighted least squares",
    .solver = LINREG_SOLVER_AUTO,
    .abilities = LR_FINDS_RANK,
    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_ROW_SPACE,
    .solve = reweight,
};
