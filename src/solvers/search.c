#include "solvers/search.h"

#include <float.h>

/* In scaled units a larger start is out of all proportion, and its loss could overflow. */
static const double largest_start = 1e100;

void lr_add_ridge(const lr_search *search, lr_search_point *point) {
    double penalty = 0;
    for (size_t j = 0; j < search->features; j++) {
        const double slope = search->ridges[j] * point->w[j];
        point->gradient[j] -= slope;
        penalty += slope * point->w[j];
    }
    point->loss = point->squares + penalty;
}

void lr_evaluate(const lr_search *search, lr_search_point *point) {
    point->squares = lr_operator_gradient(search->op, point->target, point->w, point->gradient);
    lr_add_ridge(search, point);
}

lr_norms lr_measure_point(const lr_search *search, const lr_search_point *point) {
    const double *lengths = search->op->lengths,
                 *at_zero = lr_col(search->op->at_zero, point->target);
    double gradient = 0, first = 0, terms = 0;
    for (size_t j = 0; j < search->features; j++) {
        gradient += pow(point->gradient[j] * search->per_length[j], 2);
        first += pow(at_zero[j] * search->per_length[j], 2);
        terms += pow(point->w[j] * lengths[j], 2);
    }
    const double noise =
        4 * DBL_EPSILON * (lengths[search->features + point->target] + sqrt(terms));
    const double gradient_noise = sqrt((double)search->features) * noise;
    return (lr_norms){sqrt(gradient), sqrt(first), noise, gradient_noise,
                      fmax(search->controls->tolerance * sqrt(first), gradient_noise)};
}

lr_shares lr_ridge_shares(const lr_search *search) {
    double least = 1, sum = 0, count = 0;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_curvature[j] > 0) {
            const double share = search->ridges[j] * search->per_curvature[j];
            least = share < least ? share : least;
            sum += share;
            count++;
        }
    return (lr_shares){least, count > 0 ? sum / count : 1};
}

static bool all_converged(const lr_search *search) {
    for (size_t t = 0; t < search->targets; t++)
        if (!search->points[t].converged)
            return false;
    return true;
}

/* The mean over the targets of the loss per unit of weight, in the caller's units. */
static double reported_loss(const lr_search *search) {
    const lr_moments *moments = &search->op->moments;
    const lr_penalty *penalty = &search->problem->penalty;
    const bool halved = penalty->kind == LR_PENALTY_ELASTIC_NET && lr_is_penalised(penalty);
    double sum = 0;
    for (size_t t = 0; t < search->targets; t++) {
        const double scale = moments->columns[search->features + t].scale;
        sum += search->points[t].loss / moments->weight / scale / scale;
    }
    return sum / (double)search->targets / (halved ? 2 : 1);
}

linreg_status lr_search_run(lr_search *search, size_t usual, lr_step step, void *solver) {
    const size_t most = search->controls->iterations ? search->controls->iterations : usual;
    lr_arena *arena = search->op->arena;
    while (search->iterations < most && !all_converged(search)) {
        for (size_t t = 0; t < search->targets && arena->status == LINREG_OK; t++)
            if (!search->points[t].converged)
                LR_TRY(step(solver, &search->points[t]));
        LR_TRY(arena->status);
        const size_t done = ++search->iterations;
        arena->fraction = (double)done / (double)most;
        arena->operations = 0;
        LR_TRY(lr_report(
            &search->controls->run,
            (linreg_progress){LINREG_STAGE_ITERATE, arena->fraction, done, reported_loss(search)}));
    }
    return arena->status;
}

/* ---- Paths ---- */

/* Sets w to the starting model's coefficients, in scaled units. */
static linreg_status scale_start(lr_mat start, const lr_operator *op, lr_mat w) {
    const lr_column *columns = op->moments.columns;
    if (start.rows != w.rows || start.cols != w.cols)
        return LR_FAIL(
            LINREG_ERROR_SHAPE,
            "the starting model has %zu features and %zu targets, but this fit has %zu and %zu",
            start.rows, start.cols, w.rows, w.cols);
    for (size_t t = 0; t < w.cols; t++)
        for (size_t j = 0; j < w.rows; j++) {
            const double given = op->lengths[j] > 0 ? lr_col(start, t)[j] : 0;
            lr_col(w, t)[j] = lr_unscale(given, columns[w.rows + t].scale, columns[j].scale);
            if (fabs(lr_col(w, t)[j]) > largest_start)
                return LR_FAIL(
                    LINREG_ERROR_LIMIT,
                    "the starting model's coefficient %zu, %g, is far too large for this data", j,
                    given);
        }
    return LINREG_OK;
}

/* Completes a search that has its operator, problem and controls. */
static linreg_status open_search(lr_arena *arena, lr_search *search) {
    const size_t features = search->features = search->op->moments.features;
    const size_t targets = search->targets = search->op->moments.targets;
    const lr_mat start = search->controls->start;
    search->ridges = lr_take_zeros(arena, features, sizeof(double));
    search->per_length = lr_take_zeros(arena, features, sizeof(double));
    search->per_curvature = lr_take_zeros(arena, features, sizeof(double));
    search->points = lr_take(arena, targets, sizeof(lr_search_point));
    const lr_mat w = lr_take_mat(arena, features, targets);
    const lr_mat gradients = lr_take_mat(arena, features, targets);
    LR_TRY(arena->status);
    for (size_t t = 0; t < targets; t++)
        search->points[t] = (lr_search_point){t, lr_col(w, t), .gradient = lr_col(gradients, t)};
    return start.values ? scale_start(start, search->op, w) : LINREG_OK;
}

static void set_ridges(const lr_search *search) {
    for (size_t j = 0; j < search->features; j++) {
        const double length = search->op->lengths[j];
        const double ridge =
            length > 0 ? lr_ridge_factor(search->problem, &search->op->moments, j) : INFINITY;
        for (size_t t = 0; isinf(ridge) && t < search->targets; t++)
            search->points[t].w[j] = 0;
        if (isinf(ridge))
            continue;
        search->ridges[j] = ridge;
        search->per_length[j] = 1 / length;
        search->per_curvature[j] = 1 / (length * length + ridge);
    }
}

/* Searches at the problem's alpha, from where the search stands. */
static linreg_status search_on(lr_arena *arena, const lr_method *method, lr_search *search) {
    if (!search->kept || search->problem->penalty.l1_ratio < 1) /* or else none has changed */
        set_ridges(search);
    search->iterations = 0;
    for (size_t t = 0; t < search->targets; t++)
        search->points[t].converged = false;
    arena->stage = LINREG_STAGE_REFINE;
    arena->fraction = 0;
    const linreg_status status = method->iterate(arena, search);
    arena->stage = LINREG_STAGE_REDUCE;
    return status;
}

static linreg_status take_estimate(const lr_search *search, lr_estimate *estimate) {
    estimate->iterations = search->iterations;
    estimate->converged = all_converged(search);
    for (size_t t = 0; t < search->targets; t++) {
        const lr_search_point *point = &search->points[t];
        for (size_t j = 0; j < search->features; j++)
            estimate->coefficients[t * search->features + j] = lr_dd_of(point->w[j]);
        estimate->residual_squares[t] =
            lr_operator_confirm(search->op, t, point->w, point->squares, point->gradient);
    }
    return search->op->arena->status;
}

linreg_status lr_follow_path(lr_arena *arena, const lr_training *training, lr_plan plan,
                             const lr_reduction *summary, const double *alphas, size_t count,
                             lr_path_visitor visit, void *context) {
    lr_operator op;
    LR_TRY(lr_operator_init(arena, training, plan.form, summary, &op));
    lr_problem problem = training->problem;
    lr_search search = {&op, &problem, .controls = &training->controls};
    lr_estimate estimate;
    LR_TRY(open_search(arena, &search));
    LR_TRY(lr_estimate_init(arena, &op.moments, plan.method->id, &estimate));
    for (size_t k = 0; k < count; k++) {
        const lr_mark before = lr_arena_mark(arena);
        problem.penalty.alpha = alphas[k];
        LR_TRY(search_on(arena, plan.method, &search));
        const lr_mark mark = search.kept ? lr_arena_mark(arena) : before;
        LR_TRY(take_estimate(&search, &estimate));
        LR_TRY(visit(context, k, &problem, &op.moments, &estimate));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
