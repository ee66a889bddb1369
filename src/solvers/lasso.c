/* When the lasso has converged.

   The objective is P = |r|^2 + sum (ridge_j w_j^2 + 2 lasso_j |w_j|). At its least, the gradient of
   each coefficient is lasso_j times its sign, or at most lasso_j if it is 0. At a bound, only
   a gradient that points inwards counts. Two bounds on the
   duality gap, and so on P's excess over its least, follow from the violations v_j of that:

   - If each |v_j| <= d lasso_j, then r / (1 + d) is feasible for the dual problem, and the gap is
   at most d^2 P + 2 d L, where L is the L1 part of P. A coefficient that its bound holds adds no
     more to that gap than a free one.
   - With a ridge, it is at most the sum of v_j^2 / ridge_j.

   So each feature is allowed the violation that keeps one of these within 1e-8 P. Which is the more
   generous is the same for all features, since lasso_j^2 / ridge_j is.

   Computing r = b - A w leaves errors in proportion to |b|, and where one row is huge they swamp
   the gradient. But any vector will do for the dual, at the price of its squared distance from r.
   The running residual is exact for a b that is off by those errors, and its gradient can be driven
   down until only the rounding of a_j . r itself is left, which is in proportion to |r|. */
#include "solvers/lasso.h"

#include <float.h>

static const double usual_tolerance = 1e-7;

/* A tolerance is a fraction of the largest gradient at w = 0. It must hold in the caller's units,
   and for standardised features too, so that one in large units can't hide the others. */
static void set_up_target(const lr_lasso *lasso, lr_search_point *point) {
    const lr_search *search = lasso->search;
    const lr_operator *op = search->op;
    const lr_column *columns = op->moments.columns;
    const double given = search->controls->tolerance,
                 tolerance = given > 0 ? given : usual_tolerance;
    const double *at_zero = lr_col(op->at_zero, point->target);
    double *lassos = lr_col(lasso->lassos, point->target), raw = 0, standard = 0;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_length[j] > 0) {
            lassos[j] = lr_lasso_factor(search->problem, &op->moments, j, point->target);

            raw = fmax(raw, fabs(at_zero[j]) / columns[j].scale);
            standard = fmax(standard, fabs(at_zero[j]) * search->per_length[j]);
        }
    for (size_t j = 0; j < search->features; j++)
        lr_col(lasso->slacks, point->target)[j] =
            tolerance * fmin(raw * columns[j].scale, standard * op->lengths[j]);
}

/* Scales are powers of 2, so a coefficient at its bound here is at the caller's. */
static linreg_status set_up_bounds(const lr_lasso *lasso, lr_search_point *point) {
    const lr_search *search = lasso->search;
    const lr_constraints *constraints = &search->problem->constraints;
    const lr_column *columns = search->op->moments.columns;
    double *lower = lr_col(lasso->lower, point->target),
           *upper = lr_col(lasso->upper, point->target);
    const double y_scale = columns[search->features + point->target].scale;
    for (size_t j = 0; j < search->features; j++) {
        lower[j] = -INFINITY;
        upper[j] = INFINITY;
        if (constraints->bounded) {
            lower[j] = lr_unscale(lr_lower_bounds(constraints)[j], y_scale, columns[j].scale);
            upper[j] = lr_unscale(lr_upper_bounds(constraints)[j], y_scale, columns[j].scale);
        }
        const lr_kinks kinks = lr_kinks_of(lasso, point, j);
        point->w[j] = lr_clamp(kinks, 0, isinf(kinks.lasso) ? 0 : point->w[j]);
        LR_TRY(lr_check_forced(j, point->w[j]));
    }
    return LINREG_OK;
}

linreg_status lr_lasso_init(lr_arena *arena, const lr_search *search, lr_lasso *lasso) {
    lasso->search = search;
    lasso->lassos = lr_take_mat(arena, search->features, search->targets);
    lasso->slacks = lr_take_mat(arena, search->features, search->targets);
    lasso->lower = lr_take_mat(arena, search->features, search->targets);
    lasso->upper = lr_take_mat(arena, search->features, search->targets);
    lasso->allowed = lr_take(arena, search->features, sizeof(double));
    lasso->fresh = lr_take(arena, search->op->vectors.length, sizeof(double));
    LR_TRY(arena->status);
    for (size_t t = 0; t < search->targets; t++) {
        set_up_target(lasso, &search->points[t]);
        LR_TRY(set_up_bounds(lasso, &search->points[t]));
    }
    return LINREG_OK;
}

/* Unlike fmax() and fmin(), these are inlined. */
static double larger(double a, double b) {
    return a > b ? a : b;
}

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static void allow_by_tolerance(const lr_lasso *lasso, const lr_search_point *point) {
    const lr_search *search = lasso->search;
    const double *slacks = lr_col(lasso->slacks, point->target);
    const double noise = lr_residual_noise(search, point);
    for (size_t j = 0; j < search->features; j++)
        lasso->allowed[j] = search->per_length[j] > 0
                                ? larger(slacks[j], noise * search->op->lengths[j])
                                : INFINITY;
}

/* Tightens those to what the gap needs, as far as rounding allows. Half of the gap is kept for the
   running residual. A sparse column is held without its shift, which adds to its rounding. */
static void allow_by_gap(const lr_lasso *lasso, const lr_search_point *point, double l1_part) {
    const lr_search *search = lasso->search;
    const lr_operator *op = search->op;
    const double *lassos = lr_col(lasso->lassos, point->target);
    const double gap = LR_MOST_EXCESS / 2 * point->loss, residual = sqrt(point->squares);
    const double relative = fmin(sqrt(LR_MOST_EXCESS / 16), gap / (4 * l1_part));
    const double share = gap / (double)search->features, root_weight = sqrt(op->moments.weight);
    for (size_t j = 0; j < search->features; j++) {
        if (search->per_length[j] == 0 || isinf(lassos[j]))
            continue;
        const double ridge = search->ridges[j];
        const double needed = larger(relative * lassos[j], ridge > 0 ? sqrt(share * ridge) : 0);
        const double held = op->lengths[j] + root_weight * fabs(op->shifts[j]);
        const double noise = 8 * DBL_EPSILON * (held * residual + ridge * fabs(point->w[j]));
        lasso->allowed[j] = larger(smaller(lasso->allowed[j], needed), noise);
    }
}

void lr_lasso_measure(const lr_lasso *lasso, lr_search_point *point) {
    const lr_search *search = lasso->search;
    const lr_operator *op = search->op;
    const double *lassos = lr_col(lasso->lassos, point->target), *w = point->w;
    double l1_part = 0, l2_part = 0;
    for (size_t j = 0; j < search->features; j++)
        if (w[j] != 0 && !isinf(lassos[j])) {
            l1_part += 2 * lassos[j] * fabs(w[j]);
            l2_part += search->ridges[j] * w[j] * w[j];
        }
    point->squares = lr_kernels()->dot(op->residual, op->residual, op->vectors.length) +
                     op->leftover[point->target];
    point->loss = point->squares + l1_part + l2_part;
    allow_by_tolerance(lasso, point);
    /* A loss that is all rounding is as low as it can be. */
    if (search->controls->tolerance == 0 && sqrt(point->loss) > lr_residual_noise(search, point))
        allow_by_gap(lasso, point, l1_part);
}

bool lr_lasso_slopes(const lr_lasso *lasso, const lr_search_point *point, lr_subset subset,
                     const double *signs, double *slopes) {
    const lr_search *search = lasso->search;
    const double *lassos = lr_col(lasso->lassos, point->target);
    bool settled = true;
    lr_operator_dots(search->op, subset, search->op->residual, slopes);
    for (size_t k = 0; k < subset.count; k++) {
        const size_t j = subset.features[k];
        slopes[k] -= search->ridges[j] * point->w[j] + signs[k] * lassos[j];
        settled &= 2 * fabs(slopes[k]) <= lasso->allowed[j];
    }
    return settled;
}

void lr_lasso_accept(const lr_lasso *lasso, lr_search_point *point) {
    const lr_search *search = lasso->search;
    lr_operator *op = search->op;
    const double squares = lr_operator_residual(op, point->target, point->w, lasso->fresh);
    point->loss += squares - point->squares;
    point->squares = squares;
    lr_kernels()->axpy(-1, op->residual, lasso->fresh, op->vectors.length);
    const double strayed = lr_kernels()->dot(lasso->fresh, lasso->fresh, op->vectors.length);
    point->converged = strayed <= LR_MOST_EXCESS / 8 * point->loss ||
                       sqrt(strayed) <= 16 * lr_residual_noise(search, point);
}

void lr_lasso_evaluate(const lr_lasso *lasso, lr_search_point *point) {
    const lr_search *search = lasso->search;
    lr_operator *op = search->op;
    bool allowed = true;
    lr_operator_centre(op, op->residual);
    lr_lasso_measure(lasso, point);
    lr_operator_dots(op, (lr_subset){NULL, search->features}, op->residual, point->gradient);
    for (size_t j = 0; j < search->features; j++) {
        point->gradient[j] -= search->ridges[j] * point->w[j];
        const lr_kinks kinks = lr_kinks_of(lasso, point, j);
        allowed &= isinf(kinks.lasso) ||
                   fabs(lr_violation(kinks, point->w[j], point->gradient[j])) <= lasso->allowed[j];
    }
    point->converged = false;
    if (allowed)
        lr_lasso_accept(lasso, point);
}
