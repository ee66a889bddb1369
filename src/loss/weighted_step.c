#include "loss/weighted_step.h"

#include "step/closed_form.h"

static const lr_moments *moments_of(const lr_weighted_step *step) {
    return &step->solution.system.reduction.moments;
}

/* What turns a feature from the step's scaled units into the plane's. */
static double unit_of(const lr_weighted_step *step, size_t j) {
    return step->plane->frame.scales[j] / moments_of(step)->columns[j].scale;
}

/* A feature's weighted mean, as the plane reads it. */
static double mean_of(const lr_weighted_step *step, size_t j) {
    const lr_dd mean = lr_dd_scale(moments_of(step)->columns[j].mean, unit_of(step, j));
    return lr_dd_subtract(mean, lr_dd_of(step->plane->frame.shifts[j])).hi;
}

linreg_status lr_weighted_step_find(const lr_plane *plane, const double *weights,
                                    lr_weighted_step *step) {
    lr_training training = *plane->training;
    const size_t features = plane->features;
    training.data = plane->data;
    LR_TRY(lr_view_of(plane->residuals, plane->data.rows, &training.data.y));
    LR_TRY(lr_view_of(weights, plane->data.rows, &training.data.weights));
    LR_TRY(lr_check_weights(&training.data));
    *step = (lr_weighted_step){.plane = plane, .problem = training.problem};
    step->problem.targets = 1;
    step->move = lr_take(plane->arena, features + 1, sizeof(double));
    LR_TRY(plane->arena->status);
    const lr_form form = training.data.present > features ? LR_BY_TRIANGLE : LR_BY_ROW_SPACE;
    lr_reduction reduction;
    LR_TRY(lr_reduce_to(plane->arena, &training, form, LR_FOR_REFINEMENT, &reduction));
    LR_TRY(lr_solve(plane->arena, &reduction, &step->problem, &step->solution));

    const lr_column *residual = &reduction.moments.columns[features];
    double at_shifts = residual->mean.hi / residual->scale;
    for (size_t j = 0; j < features; j++) {
        step->move[j] =
            step->solution.estimate.coefficients[j].hi / unit_of(step, j) / residual->scale;
        at_shifts -= step->move[j] * mean_of(step, j);
    }
    step->move[features] = step->problem.design.intercept ? at_shifts : 0;
    return LINREG_OK;
}

/* What turns a length in the step's scaled weights into a root mean square in the plane's. */
static double per_row(const lr_weighted_step *step) {
    return 1 / sqrt(moments_of(step)->weight_scale) / sqrt((double)step->plane->data.present);
}

void lr_weighted_step_effect(const lr_weighted_step *step, const double *move, double *effect) {
    const lr_mat factor = step->solution.system.reduction.factor;
    const size_t features = step->plane->features;
    double at_means = move[features];
    memset(effect, 0, factor.rows * sizeof(double));
    for (size_t j = 0; j < features; j++) {
        lr_kernels()->axpy(move[j] * unit_of(step, j) * per_row(step), lr_col(factor, j), effect,
                           factor.rows < features ? factor.rows : j + 1);
        at_means += move[j] * mean_of(step, j);
    }
    effect[factor.rows] = at_means * sqrt(moments_of(step)->weight) * per_row(step);
}

double lr_weighted_step_terms(const lr_weighted_step *step) {
    const lr_moments *moments = moments_of(step);
    double sum = fabs(lr_plane_intercept(step->plane).hi) * sqrt(moments->weight);
    for (size_t j = 0; j < moments->features; j++)
        sum += fabs(step->plane->w[j].hi) * unit_of(step, j) * lr_column_length(moments, j, false);
    return sum * per_row(step);
}
