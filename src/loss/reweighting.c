/* M-estimation by iteratively reweighted least squares, as in Huber, "Robust Statistics" (1981),
   chapter 7, with the definitions of MASS's rlm.

   1. Start from least squares.
   2. The scale s is the median absolute residual / 0.6745. A row's weight is psi(u) / u, where u is
      its residual over s.
   3. A step of weighted least squares corrects the fit. It has the problem's penalty, constraints
      and absorbed effects, so the loop knows nothing of them. Repeat from 2.

   That converges linearly, and on tied data at a rate near 1. So the last few steps are
   extrapolated by Anderson's method (Walker and Ni, "Anderson Acceleration for Fixed-Point
   Iterations", 2011), within a trust radius that keeps the loop to the fixed point that plain steps
   reach. With many rows and a convex loss the last steps are Newton's.

   Convexity bounds the distance from the answer only at a fixed scale. Since the scale moves with
   the fit, there can be several fixed points even under Huber's loss, and so the distance is
   judged from the rate at which the steps shrink.

   Where more than half of the rows fit exactly, s falls towards 0. It is held at a floor far below
   the rounding of y, so the fit is the limit. */
#include "base/order.h"
#include "base/random.h"
#include "effects/within.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "loss/loss.h"
#include "loss/robust_fit.h"
#include "step/solve.h"

#include <float.h>

enum {
    USUAL_ITERATIONS = 1000,
    NEWTON_ROWS = 1000,  /* for each term, past which the scale hardly depends on the step */
    SLOW = 20,           /* iterations after which the trust radius is the wider one */
    MOST_KEPT = 5,       /* steps that are extrapolated */
    MANY_ROWS = 1 << 15, /* past which only two are, and their changes are sketched */
};

/* Distances between fits are root mean squares over the rows, in scales. */
static const double usual_tolerance = 1e-12, near_radius = 0.01, wide_radius = 0.5;

/* A collapsed scale needs fewer digits, being below y's own. */
static const double collapsed_tolerance = 0x1p-20;

/* After a step this short, few rows cross the cutoff in the next. */
static const double newton_radius = 0.1;

/* A bound on the relative rounding error of a product of two steps' changes. */
static const double product_rounding = 0x1p-44;

/* Over y's spread: the floor, whose bias is below the last digit, and a scale that counts as 0. */
static const double floor_of_scale = 0x1p-64, zero_scale = 0x1p-46;

/* The share of Huber's weight that a row keeps when the bisquare sets it aside. Were all the rows
   of a rare level set aside, its coefficient would stay where a gross value had put it. This way it
   goes to their median, and rows come back. Their gradient is dropped once steps are below
   `settling`, before the bias that it leaves would show. */
static const double kept_share = 0x1p-24, settling = 0x1p-16;

/* The same share for the final effects, where it must leave no bias. */
static const double negligible_share = 0x1p-52;

/* A rate nearer to 1 than this allows can't be told from the rounding of the steps. */
static const double most_amplification = 0x1p20;

/* In Newton's step, the weight of a row where psi' is 0. It needs some to carry its gradient. */
static const double flat_share = 0x1p-10;

/* The result of a step. */
typedef struct {
    lr_dd *w;
    double *residuals;
    /* The changes that it made to them, in its own scale. Only their products are needed. So past
       MANY_ROWS they wrap round and add up, with random signs, which keeps every product to about
       1% (Charikar, Chen and Farach-Colton's count sketch, 2002). */
    double *changes;
    double scale, size;
    bool swings; /* it went against the step before */
} past_step;

typedef struct {
    lr_robust_fit *fit;
    lr_within *within; /* the absorbed effects; or NULL */
    const lr_loss_type *loss;
    double parameter, scale, per_cutoff; /* the last is 1 / (parameter scale) */
    double *weights;                     /* of each row, in a step; scratch in between */
    bool settled;                        /* rows that are set aside have no gradient any more */
    bool suits_newton, newton;
    bool stuck; /* a step's weights were too uneven for its effects to have a digit */
    past_step past[MOST_KEPT]; /* the latest first */
    size_t kept, capacity;
    size_t places;        /* of the changes */
    signed char *signs;   /* that each row has in them */
    double *beyond;       /* the fit's residuals, if they aren't the latest step's */
    double amplification; /* the distance from the fixed point, over the size of a step */
    double radius;        /* that extrapolation may go */
    double extrapolated;  /* how far it went since the last step */
} reweighting;

/* A row's residual as if its weight were 1. */
static inline double standard_residual(const lr_robust_fit *fit, size_t row) {
    const double size = fabs(fit->residuals[row]);
    return fit->weights ? size * sqrt(fit->weights[row]) : size;
}

/* The size of y's spread as a standard residual. */
static double standard_spread(const lr_robust_fit *fit) {
    const double spread = fit->spread > 0 ? fit->spread : 1;
    return spread * sqrt(fit->moments->weight / (double)fit->data.present);
}

static void find_scale(reweighting *loop) {
    const lr_robust_fit *fit = loop->fit;
    size_t count = 0;
    for (size_t i = 0; i < fit->data.rows; i++)
        if (lr_weight_of(fit, i) > 0)
            loop->weights[count++] = standard_residual(fit, i);
    const double floor = fmax(floor_of_scale * standard_spread(fit), DBL_MIN);
    loop->scale = fmax(lr_median(loop->weights, count) / 0.6745, floor);
    loop->per_cutoff = 1 / (loop->parameter * loop->scale);
}

/* Whether the scale is no more than the rounding of y. */
static bool has_collapsed(const reweighting *loop) {
    const lr_robust_fit *fit = loop->fit;
    const double offset = fabs(fit->centre + fit->frame.shifts[fit->features]);
    const double rounding = fit->spread > 0 ? DBL_EPSILON / 2 * offset / fit->spread : 0;
    return loop->scale <= (zero_scale + rounding) * standard_spread(fit);
}

/* What a step takes of a row. The weight times the response is the row's gradient. */
typedef struct {
    double weight, response;
    bool is_set_aside;
} working_row;

/* A row that is set aside has a `share` of Huber's weight. */
static inline working_row work_on(const reweighting *loop, size_t row, double share) {
    const double r = loop->fit->residuals[row];
    const double u = standard_residual(loop->fit, row) * loop->per_cutoff;
    const double weight = loop->loss->weight(u);
    if (weight == 0)
        return (working_row){share / u, loop->settled ? 0 : r, true};
    if (loop->newton && loop->loss->slope(u) == 0)
        return (working_row){weight * flat_share, r / flat_share, false};
    return (working_row){weight, r, false};
}

/* Whether a step must solve for the coefficients, and not for their change. A penalty and
   constraints are in the caller's units, so the step's rows then are too. */
static bool needs_coefficients(const lr_problem *problem) {
    return lr_is_penalised(&problem->penalty) || lr_is_constrained(problem);
}

/* One step of weighted least squares. It has scaled units of its own. */
typedef struct {
    double share;   /* as above */
    bool from_zero; /* the fitted values are part of its response */
    double *response;
    double y_scale; /* what turns that into the fit's units */
    lr_training training;
    lr_solution solution;
} weighted_step;

/* Writes the step's weights and response, and makes its training. */
static linreg_status weigh_rows(const reweighting *loop, weighted_step *step) {
    const lr_robust_fit *fit = loop->fit;
    const bool whole = needs_coefficients(&fit->training->problem);
    step->y_scale = whole ? fit->frame.scales[fit->features] : 1;
    const double per_y = 1 / step->y_scale, per_weight = whole ? 1 / fit->moments->weight_scale : 1;
    if (step->from_zero)
        lr_read_target(fit, step->response);
    bool some = false;
    for (size_t i = 0; i < fit->data.rows; i++) {
        working_row row = work_on(loop, i, step->share);
        some |= !row.is_set_aside && row.weight * lr_weight_of(fit, i) > 0;
        if (step->from_zero)
            row.response = step->response[i] - (fit->residuals[i] - row.response);
        step->response[i] = row.response * per_y;
        loop->weights[i] = row.weight * lr_weight_of(fit, i) * per_weight;
    }
    if (!some)
        return LR_FAIL(LINREG_ERROR_UNDEFINED,
                       "%s with a parameter of %g sets every row aside: choose a larger one",
                       loop->loss->name, loop->parameter);
    lr_training *training = &step->training;
    *training = (lr_training){fit->training->problem, fit->training->controls, fit->data};
    training->problem.targets = 1;
    training->controls.iterations = training->data.first_target = 0;
    if (!whole) /* the effects on a residual need no more than plain double */
        training->problem.loss = (lr_loss){LINREG_LOSS_SQUARED, 0};
    training->data.y = lr_view_of_doubles(step->response, fit->data.rows, 1);
    training->data.weights = lr_view_of_doubles(loop->weights, fit->data.rows, 1);
    return lr_count_rows(&training->data, &training->controls.run);
}

/* Solves a step without refinement. It borrows from the arena, and can't be moved. */
static linreg_status solve_step(const reweighting *loop, weighted_step *step) {
    const lr_robust_fit *fit = loop->fit;
    lr_training *training = &step->training;
    LR_TRY(weigh_rows(loop, step));
    LR_TRY(lr_take_out_effects(fit->arena, training));
    lr_reduction reduction;
    const lr_form form = training->data.present > fit->features ? LR_BY_TRIANGLE : LR_BY_ROW_SPACE;
    LR_TRY(lr_reduce_to(fit->arena, training, form, LR_FOR_REFINEMENT, &reduction));
    reduction.moments.original = fit->moments;
    return lr_solve(fit->arena, &reduction, &training->problem, &step->solution);
}

/* Writes a solution's coefficients, and its value at the fit's shifts, in the fit's units. `unit`
   turns its y into those. */
static linreg_status read_solution(const lr_robust_fit *fit, const lr_solution *solution,
                                   size_t target, double unit, lr_dd *w) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const size_t features = fit->features;
    double *shifts = lr_take(fit->arena, features, sizeof *shifts);
    LR_TRY(fit->arena->status);
    for (size_t j = 0; j < features; j++) {
        const double ratio = moments->columns[j].scale / fit->frame.scales[j];
        w[j] = lr_dd_scale(solution->estimate.coefficients[target * features + j], ratio * unit);
        shifts[j] = fit->frame.shifts[j] * ratio;
    }
    w[features] = lr_dd_scale(
        lr_estimate_at(&solution->estimate, moments, fit->data.design.intercept, target, shifts),
        unit);
    return LINREG_OK;
}

/* Rows that are less their effects are read with no shifts, and their y times `y_scale`. */
static linreg_status write_within_residuals(const lr_robust_fit *fit, const lr_dataset *within,
                                            double y_scale, const lr_dd *w, double *out) {
    const lr_frame frame = lr_take_frame(fit->arena, fit->features + 1);
    LR_TRY(fit->arena->status);
    memcpy(frame.scales, fit->frame.scales, fit->features * sizeof(double));
    frame.scales[fit->features] = y_scale;
    return lr_write_residuals(fit, within, &frame, w, out);
}

/* Absorbed effects have no coefficients here, and show only in the residuals. So those are the
   step's own, plus what was left out of its response, whose place they take. */
static linreg_status find_within_residuals(const reweighting *loop, const weighted_step *step,
                                           const lr_dd *change) {
    const lr_robust_fit *fit = loop->fit;
    LR_TRY(
        write_within_residuals(fit, &step->training.data, step->y_scale, change, step->response));
    for (size_t i = 0; i < fit->data.rows; i++)
        step->response[i] +=
            fit->residuals[i] - (loop->weights[i] > 0 ? work_on(loop, i, 0).response : 0);
    return LINREG_OK;
}

/* Reweights, corrects the coefficients by a step, and writes its residuals apart from the fit's.
   The next step mends this one's rounding error, unless that is large beside the scale. It is if
   the step is on y itself, if the scale has collapsed, or if Householder's QR met gross residuals.
 */
static linreg_status take_step(reweighting *loop, bool from_zero, double *residuals) {
    const lr_robust_fit *fit = loop->fit;
    const lr_mark mark = lr_arena_mark(fit->arena);
    lr_dd *change = lr_take(fit->arena, fit->features + 1, sizeof *change);
    LR_TRY(fit->arena->status);
    weighted_step step = {kept_share, from_zero, .response = residuals};
    LR_TRY(solve_step(loop, &step));
    loop->stuck =
        loop->within && fit->iterations > 0 && lr_within_of(&step.training.data)->error > 1;
    if (loop->stuck) {
        lr_arena_rewind(fit->arena, mark);
        return LINREG_OK;
    }
    const lr_reduction *reduction = &step.solution.system.reduction;
    if (needs_coefficients(&fit->training->problem) || has_collapsed(loop) ||
        (reduction->gram_loss == 0 && loop->settled))
        LR_TRY(lr_refine(fit->arena, &step.training.data, &step.training.controls.run,
                         &step.solution));
    const lr_column *columns = reduction->moments.columns;
    const double unit = step.y_scale / columns[fit->features].scale;
    LR_TRY(read_solution(fit, &step.solution, 0, unit, change));
    for (size_t j = 0; step.solution.estimate.reported && j < fit->features; j++)
        fit->solution->estimate.reported[fit->target * fit->features + j] = lr_dd_scale(
            step.solution.estimate.reported[j], unit * columns[j].scale / fit->frame.scales[j]);
    for (size_t j = 0; j <= fit->features; j++)
        fit->w[j] = from_zero ? change[j] : lr_dd_add(fit->w[j], change[j]);
    LR_TRY(loop->within ? find_within_residuals(loop, &step, change)
                        : lr_write_residuals(fit, &fit->data, &fit->frame, fit->w, residuals));
    lr_arena_rewind(fit->arena, mark);
    return LINREG_OK;
}

/* What a change in a row's residual counts for. Beyond the cutoff only its relative change does. */
static inline double per_scale(const reweighting *loop, size_t row) {
    const double root = loop->fit->weights ? sqrt(loop->fit->weights[row]) : 1;
    const double size = fabs(loop->fit->residuals[row]) * root,
                 cutoff = loop->parameter * loop->scale;
    return root * loop->parameter / (size > cutoff ? size : cutoff);
}

/* Takes a step, and puts it first among the past ones.

   With g(x) the result of a step from x and f = g - x, a contraction at the rate rho leaves g at
   |f| rho / (1 - rho) from its fixed point. The last two steps give that factor as |dg| / |df|, and
   the largest recent one is kept, unless the steps are Newton's, whose rate is steady. */
static linreg_status step_and_remember(reweighting *loop, bool from_zero) {
    lr_robust_fit *fit = loop->fit;
    const past_step last = loop->past[0];
    past_step now = loop->past[loop->capacity - 1];
    const double *before = fit->residuals;
    LR_TRY(take_step(loop, from_zero, now.residuals));
    if (loop->stuck)
        return LINREG_OK;
    fit->residuals = now.residuals;
    memcpy(now.w, fit->w, (fit->features + 1) * sizeof(lr_dd));
    memset(now.changes, 0, loop->places * sizeof(double));
    double ff = 0, dg_dg = 0, df_df = 0;
    for (size_t i = 0; i < fit->data.rows; i++) {
        const double factor = per_scale(loop, i), f = (now.residuals[i] - before[i]) * factor;
        const double dg = (now.residuals[i] - last.residuals[i]) * factor;
        now.changes[i % MANY_ROWS] += loop->signs[i] * f;
        ff += f * f;
        dg_dg += dg * dg;
    }
    now.scale = loop->scale;
    now.size = sqrt(ff / (double)fit->data.present);
    now.swings = loop->kept > 0 && lr_kernels()->dot(now.changes, last.changes, loop->places) < 0;
    for (size_t k = 0; loop->kept > 0 && k < loop->places; k++)
        df_df += pow(now.changes[k] - last.scale / now.scale * last.changes[k], 2);
    if (loop->kept > 0)
        loop->amplification = fmax(fmin(sqrt(dg_dg / df_df), most_amplification),
                                   loop->newton ? 0 : loop->amplification / 2);
    memmove(loop->past + 1, loop->past, (loop->capacity - 1) * sizeof now);
    loop->past[0] = now;
    loop->kept = lr_min(loop->kept + 1, loop->capacity);
    return LINREG_OK;
}

/* Anderson's shares: the combination of the past steps' differences from the latest that leaves the
   least of it. Returns false if they are dependent. */
static bool find_shares(const reweighting *loop, double *shares) {
    const size_t count = loop->kept - 1;
    const past_step *past = loop->past;
    double products[MOST_KEPT][MOST_KEPT], cells[MOST_KEPT * MOST_KEPT];
    const lr_mat gram = lr_mat_of(cells, count, count);
    for (size_t b = 0; b <= count; b++)
        for (size_t a = 0; a <= b; a++)
            products[a][b] = lr_kernels()->dot(past[a].changes, past[b].changes, loop->places) *
                             (past[a].scale / past->scale) * (past[b].scale / past->scale);
    for (size_t b = 1; b <= count; b++) {
        shares[b - 1] = products[0][0] - products[0][b];
        for (size_t a = 1; a <= b; a++)
            lr_col(gram, b - 1)[a - 1] = shares[b - 1] - products[0][a] + products[a][b];
        lr_col(gram, b - 1)[b - 1] += product_rounding * products[b][b];
    }
    if (!lr_cholesky(gram))
        return false;
    lr_cholesky_solve(gram, shares);
    return true;
}

/* Writes in `beyond` the residuals that those shares lead to, and returns how far they are from the
   latest: negative if they are against the last step. */
static double find_move(const reweighting *loop, const double *shares) {
    const past_step *past = loop->past;
    double *restrict beyond = loop->beyond, squares = 0, along = 0;
    for (size_t i = 0; i < loop->fit->data.rows; i++) {
        double move = 0;
        for (size_t k = 1; k < loop->kept; k++)
            move += shares[k - 1] * (past[k].residuals[i] - past->residuals[i]);
        beyond[i] = past->residuals[i] + move;
        const double change = move * per_scale(loop, i);
        squares += change * change;
        along += loop->signs[i] * change * past->changes[i % MANY_ROWS];
    }
    return copysign(sqrt(squares / (double)loop->fit->data.present), along);
}

/* Moves the fit towards where the past steps lead. If that is behind steps that don't swing, it is
   a fixed point that repels, and a slow loop goes on away from it. */
static void extrapolate(reweighting *loop) {
    lr_robust_fit *fit = loop->fit;
    const past_step *past = loop->past;
    const bool slow = fit->iterations > SLOW;
    double shares[MOST_KEPT];
    double length = find_shares(loop, shares) ? find_move(loop, shares) : NAN;
    if (length < 0 && !past->swings) {
        memcpy(shares, (double[MOST_KEPT]){-2}, sizeof shares);
        length = slow ? find_move(loop, shares) : NAN;
    }
    length = fabs(length);
    if (!(length <= (slow ? DBL_MAX : near_radius)))
        return;
    const double part = fmin(loop->radius / length, 1);
    fit->residuals = loop->beyond;
    for (size_t i = 0; part < 1 && i < fit->data.rows; i++)
        fit->residuals[i] += (1 - part) * (past->residuals[i] - fit->residuals[i]);
    for (size_t k = 1; k < loop->kept; k++)
        for (size_t j = 0; j <= fit->features; j++)
            fit->w[j] =
                lr_dd_add(fit->w[j], lr_dd_multiply(lr_dd_of(part * shares[k - 1]),
                                                    lr_dd_subtract(past[k].w[j], past->w[j])));
    loop->extrapolated = part * length;
}

/* Whether the fixed point is within the tolerance, with a margin of 4 for the estimate of the rate,
   or a step is only rounding error. */
static bool is_near_enough(const reweighting *loop) {
    const lr_robust_fit *fit = loop->fit;
    const double asked = fit->training->controls.tolerance, size = loop->past->size;
    const double tolerance = has_collapsed(loop) ? collapsed_tolerance
                             : asked > 0         ? asked
                                                 : usual_tolerance;
    return (loop->kept > 1 && 4 * size * loop->amplification <= tolerance) ||
           size <= 4 * DBL_EPSILON * fit->solution->system.condition +
                       16 * DBL_EPSILON * DBL_EPSILON * lr_largest_term(fit) / loop->scale;
}

/* Goes back to the result of the step before the last. */
static void take_back(reweighting *loop) {
    const past_step dropped = loop->past[0];
    memmove(loop->past, loop->past + 1, (loop->capacity - 1) * sizeof dropped);
    loop->past[loop->capacity - 1] = dropped;
    loop->kept--;
    loop->scale = loop->past->scale;
    memcpy(loop->fit->w, loop->past->w, (loop->fit->features + 1) * sizeof(lr_dd));
    loop->fit->residuals = loop->past->residuals;
}

/* Judges the step that was just taken, and chooses the point and the kind of the next. A longer
   step than the last shows that Newton's method or the extrapolation overshot. */
static void choose_next(reweighting *loop) {
    lr_robust_fit *fit = loop->fit;
    past_step *past = loop->past;
    const double growth = loop->kept > 1 ? past[0].size / past[1].size : 0;
    const bool near = is_near_enough(loop);
    fit->converged = near && loop->settled;
    if (fit->converged || fit->iterations == fit->most_iterations)
        return;
    if (loop->newton ? growth >= 1 : loop->extrapolated > 0 && growth > 2) {
        take_back(loop);
        loop->suits_newton &= !loop->newton;
        loop->radius = loop->extrapolated / 4;
    } else {
        loop->radius = fmin(fmax(2 * loop->radius, past->size), wide_radius);
    }
    loop->extrapolated = 0;
    loop->newton = loop->suits_newton && past->size < newton_radius;
    if (!loop->newton && loop->kept > 1 && loop->radius >= past->size)
        extrapolate(loop);
    if (!loop->settled && (near || past->size < settling)) {
        loop->settled = true;
        loop->kept = loop->loss->convex ? loop->kept : 0;
    }
}

/* While the scale is far above y, gross values leave their rounding in the directions that no step
   corrects, such as those of dependent features. So each time that the scale has fallen a long way,
   the step is from zero. */
static linreg_status iterate(reweighting *loop) {
    lr_robust_fit *fit = loop->fit;
    const double typical_y = 16 * standard_spread(fit);
    find_scale(loop);
    for (double fresh_scale = loop->scale;
         !fit->converged && fit->iterations < fit->most_iterations; find_scale(loop)) {
        LR_TRY(lr_count_iteration(fit));
        const bool fallen = fresh_scale > 64 * fmax(loop->scale, typical_y);
        fresh_scale = fallen ? loop->scale : fresh_scale;
        LR_TRY(step_and_remember(loop, fallen || needs_coefficients(&fit->training->problem)));
        if (loop->stuck)
            break;
        choose_next(loop);
    }
    return LINREG_OK;
}

/* Huber's estimate of the deviation that takes sigma's place in the standard errors:
   sqrt(sum of psi^2 / (n - p)) s kappa / mean psi', for kappa = 1 + p var psi' / (n mean psi'^2).
   */
static double deviation(const reweighting *loop, double p) {
    const lr_robust_fit *fit = loop->fit;
    const double n = (double)fit->data.present, cutoff = loop->parameter * loop->scale;
    double squares = 0, slopes = 0, squared_slopes = 0;
    for (size_t i = 0; i < fit->data.rows; i++) {
        const double r = standard_residual(fit, i), weight = loop->loss->weight(r / cutoff);
        const double slope = lr_weight_of(fit, i) > 0 ? loop->loss->slope(r / cutoff) : 0;
        const double psi = r * weight / loop->scale;
        squares += psi * psi;
        slopes += slope;
        squared_slopes += slope * slope;
    }
    const double mean = slopes / n, variance = (squared_slopes - slopes * mean) / (n - 1);
    const double kappa = 1 + p * variance / (n * mean * mean);
    return mean > 0 && n > p ? sqrt(squares / (n - p)) * loop->scale * kappa / mean : NAN;
}

static size_t count_terms(const reweighting *loop) {
    const lr_system *system = &loop->fit->solution->system;
    return system->basic - system->restrictions +
           (loop->within ? loop->within->graph.rank : loop->fit->data.design.intercept);
}

/* A step at the answer, for its weights alone. Its response goes where the oldest step's was. */
static weighted_step final_step(const reweighting *loop, double share) {
    return (weighted_step){share, .response = loop->past[loop->capacity - 1].residuals};
}

/* There are no errors with a scale of 0, or if the rows that the bisquare keeps don't determine
   every coefficient. */
static linreg_status report_scale(const reweighting *loop) {
    lr_robust_fit *fit = loop->fit;
    lr_scale *out = &fit->solution->estimate.scales[fit->target];
    *out = (lr_scale){0, NAN};
    if (has_collapsed(loop)) {
        lr_round_off_terms(fit, DBL_EPSILON / 4 * (fit->spread > 0 ? fit->spread : 1));
        return LINREG_OK;
    }
    *out = (lr_scale){loop->scale, deviation(loop, (double)count_terms(loop))};
    if (loop->loss->convex || isnan(out->deviation))
        return LINREG_OK;
    weighted_step step = final_step(loop, 0);
    LR_TRY(solve_step(loop, &step));
    if (step.solution.system.basic < fit->solution->system.basic)
        out->deviation = NAN;
    return LINREG_OK;
}

/* At a fixed point, the effects are those of y - x . w under the final weights. Rows that are all
   set aside leave them a choice, so the residuals are then made to match. */
static linreg_status keep_effects(const reweighting *loop) {
    const lr_robust_fit *fit = loop->fit;
    double *w = lr_take(fit->arena, fit->features, sizeof *w);
    lr_dd *slopes = lr_take_zeros(fit->arena, fit->features + 1, sizeof *slopes);
    LR_TRY(fit->arena->status);
    for (size_t j = 0; j < fit->features; j++)
        w[j] = lr_unscale(fit->w[j].hi, fit->frame.scales[j], fit->frame.scales[fit->features]);
    weighted_step step = final_step(loop, negligible_share);
    LR_TRY(weigh_rows(loop, &step));
    LR_TRY(lr_keep_effects(fit->arena, loop->within, fit->target, w, loop->weights));

    lr_dataset within = fit->data;
    within.stage = fit->training->data.stage;
    memcpy(slopes, fit->w, fit->features * sizeof *slopes);
    return write_within_residuals(fit, &within, fit->frame.scales[fit->features], slopes,
                                  fit->residuals);
}

/* With absorbed effects the residuals come from a step, in which every row keeps its weight. */
static linreg_status start_at_least_squares(reweighting *loop) {
    lr_robust_fit *fit = loop->fit;
    if (loop->within) {
        fit->residuals = memset(loop->past[1].residuals, 0, fit->data.rows * sizeof(double));

        LR_TRY(take_step(loop, true, loop->past->residuals));
        fit->residuals = loop->past->residuals;
        return LINREG_OK;
    }
    LR_TRY(read_solution(fit, fit->solution, fit->target, 1, fit->w));
    fit->w[fit->features] =
        lr_dd_subtract(fit->w[fit->features], lr_dd_of(fit->frame.shifts[fit->features]));
    return lr_update_residuals(fit);
}

static linreg_status reweight_target(lr_robust_fit *fit) {
    const lr_loss loss = fit->training->problem.loss;
    const size_t rows = fit->data.rows;
    reweighting loop = {fit,
                        lr_within_of(&fit->training->data),
                        lr_loss_type_of(loss.kind),
                        loss.parameter,
                        INFINITY,
                        .radius = near_radius};
    if (fit->training->controls.start.values && !loop.loss->convex)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a fit with %s depends on its start, which is always least squares",
                       loop.loss->name);
    fit->most_iterations = fit->most_iterations ? fit->most_iterations : USUAL_ITERATIONS;
    loop.suits_newton = loop.loss->convex && fit->data.present > NEWTON_ROWS * count_terms(&loop);
    loop.capacity = fit->data.present > MANY_ROWS ? 2 : MOST_KEPT;
    loop.places = lr_min(rows, MANY_ROWS);
    loop.weights = lr_take(fit->arena, rows, sizeof(double));
    loop.signs = lr_take(fit->arena, rows, 1);
    loop.beyond = lr_take(fit->arena, rows, sizeof(double));
    for (past_step *step = loop.past; step < loop.past + loop.capacity; step++) {
        step->w = lr_take(fit->arena, fit->features + 1, sizeof(lr_dd));
        step->residuals =
            step == loop.past ? fit->residuals : lr_take(fit->arena, rows, sizeof(double));
        step->changes = lr_take(fit->arena, loop.places, sizeof(double));
    }
    LR_TRY(fit->arena->status);
    for (uint64_t i = 0, state = 0; i < rows; i++)
        loop.signs[i] = lr_random(&state) >> 63 ? 1 : -1;
    fit->data.stage = NULL; /* each step takes out the effects under its own weights */
    LR_TRY(start_at_least_squares(&loop));
    LR_TRY(iterate(&loop));
    loop.newton = false;
    LR_TRY(report_scale(&loop));
    return loop.within ? keep_effects(&loop) : LINREG_OK;
}

linreg_status lr_reweighting(lr_arena *arena, const lr_training *training, lr_form form,
                             lr_solution *solution) {
    return lr_fit_robustly(arena, training, form, LINREG_METHOD_REWEIGHTING, reweight_target,
                           solution);
}
