#include "solvers/search.h"

#include <float.h>

linreg_status lr_search_init(lr_arena *arena, lr_operator *op, const lr_problem *problem,
                             const lr_controls *controls, lr_mat w, lr_search *search) {
    *search = (lr_search){
        .op = op, .problem = problem, .controls = controls, .features = w.rows, .targets = w.cols};
    search->ridges = lr_take_zeros(arena, w.rows, sizeof(double));
    search->per_length = lr_take_zeros(arena, w.rows, sizeof(double));
    search->per_curvature = lr_take_zeros(arena, w.rows, sizeof(double));
    search->points = lr_take(arena, w.cols, sizeof(lr_search_point));
    const lr_mat gradients = lr_take_mat(arena, w.rows, w.cols);
    LR_TRY(arena->status);
    for (size_t t = 0; t < w.cols; t++)
        search->points[t] =
            (lr_search_point){.target = t, .w = lr_col(w, t), .gradient = lr_col(gradients, t)};
    lr_search_restart(search);
    return LINREG_OK;
}

void lr_search_restart(lr_search *search) {
    lr_operator *op = search->op;
    op->pulse.stage = LINREG_STAGE_REFINE;
    op->pulse.fraction = 0;
    search->iterations = 0;
    for (size_t t = 0; t < search->targets; t++)
        search->points[t].converged = false;
    if (search->kept && search->problem->penalty.l1_ratio == 1)
        return; /* no ridge has changed */
    for (size_t j = 0; j < search->features; j++) {
        const double length = op->lengths[j];
        const double ridge =
            length > 0 ? lr_ridge_factor(search->problem, &op->moments, j) : INFINITY;
        for (size_t t = 0; isinf(ridge) && t < search->targets; t++)
            search->points[t].w[j] = 0;
        if (isinf(ridge))
            continue;
        search->ridges[j] = ridge;
        search->per_length[j] = 1 / length;
        search->per_curvature[j] = 1 / (length * length + ridge);
    }
}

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

static double scaled_length(const double *v, const double *scales, size_t count) {
    double squares = 0;
    for (size_t j = 0; j < count; j++)
        squares += (v[j] * scales[j]) * (v[j] * scales[j]);
    return sqrt(squares);
}

double lr_gradient_norm(const lr_search *search, const double *gradient) {
    return scaled_length(gradient, search->per_length, search->features);
}

double lr_residual_noise(const lr_search *search, const lr_search_point *point) {
    const double *lengths = search->op->lengths;
    return 4 * DBL_EPSILON *
           (lengths[search->features + point->target] +
            scaled_length(point->w, lengths, search->features));
}

double lr_first_gradient(const lr_search *search, const lr_search_point *point) {
    return lr_gradient_norm(search, lr_col(search->op->at_zero, point->target));
}

double lr_gradient_noise(const lr_search *search, const lr_search_point *point) {
    return sqrt((double)search->features) * lr_residual_noise(search, point);
}

double lr_callers_goal(const lr_search *search, const lr_search_point *point) {
    return fmax(search->controls->tolerance * lr_first_gradient(search, point),
                lr_gradient_noise(search, point));
}

double lr_least_ridge_share(const lr_search *search) {
    double least = 1;
    for (size_t j = 0; j < search->features; j++)
        if (search->per_curvature[j] > 0)
            least = fmin(least, search->ridges[j] * search->per_curvature[j]);
    return least;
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
    lr_pulse *pulse = &search->op->pulse;
    while (search->iterations < most && !all_converged(search)) {
        for (size_t t = 0; t < search->targets && pulse->status == LINREG_OK; t++)
            if (!search->points[t].converged)
                LR_TRY(step(solver, &search->points[t]));
        LR_TRY(pulse->status);
        const size_t done = ++search->iterations;
        pulse->fraction = (double)done / (double)most;
        pulse->reported = pulse->cells;
        LR_TRY(lr_report(
            &search->controls->run,
            (linreg_progress){LINREG_STAGE_ITERATE, pulse->fraction, done, reported_loss(search)}));
    }
    return pulse->status;
}

linreg_status lr_search_estimate(lr_arena *arena, const lr_search *search, linreg_method method,
                                 lr_estimate *estimate) {
    LR_TRY(lr_estimate_init(arena, &search->op->moments, method, estimate));
    estimate->iterations = search->iterations;
    estimate->converged = all_converged(search);
    for (size_t t = 0; t < search->targets; t++) {
        const lr_search_point *point = &search->points[t];
        for (size_t j = 0; j < search->features; j++)
            estimate->coefficients[t * search->features + j] = lr_dd_of(point->w[j]);
        estimate->residual_squares[t] =
            lr_operator_confirm(search->op, t, point->w, point->squares, point->gradient);
    }
    return search->op->pulse.status;
}
