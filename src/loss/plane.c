#include "loss/plane.h"

#include "step/closed_form.h"

linreg_status lr_view_of(const double *values, size_t rows, lr_view *view) {
    *view = lr_view_of_doubles(values, rows, 1);
    return LINREG_OK;
}

linreg_status lr_plane_sweep(const lr_plane *plane, lr_some_rows list, size_t row_cycles,
                             lr_sweep *sweep) {
    const lr_run *run = &plane->training->controls.run;
    const lr_dataset *data = &plane->data;
    if (list.rows) {
        lr_dataset *subset = lr_take(plane->arena, 1, sizeof *subset);
        size_t *room = lr_take(plane->arena, list.count, lr_selection_room(data) * sizeof(size_t));
        LR_TRY(plane->arena->status);
        *subset = lr_dataset_rows(data, list.rows, list.count, room);
        data = subset;
    }
    return lr_sweep_init(plane->arena, data, run, run->threads, row_cycles, plane->features, sweep);
}

void lr_collect_nothing(void *context, size_t slot) {
    (void)context;
    (void)slot;
}

typedef struct {
    const lr_plane *plane;
    lr_mat room; /* two columns for each slot */
    double *out;
} residual_pass;

static void take_residuals(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const residual_pass *pass = context;
    const size_t features = pass->plane->features;
    double *r = lr_col(pass->room, 2 * slot), *r_low = lr_col(pass->room, 2 * slot + 1);
    lr_kernels()->residuals(lr_cols(block->values, 0, features), block->low,
                            lr_col(block->values, features), pass->plane->w,
                            pass->plane->w[features], r, r_low, ahead);
    for (size_t i = 0; i < block->count; i++)
        pass->out[block->first + i] =
            block->weights && block->weights[i] == 0 ? 0 : r[i] + r_low[i];
}

linreg_status lr_plane_residuals(const lr_plane *plane, lr_some_rows list, double *out) {
    const lr_mark mark = lr_arena_mark(plane->arena);
    lr_sweep sweep;
    LR_TRY(lr_plane_sweep(plane, list, 3 * (plane->features + 1), &sweep));
    const size_t rows = lr_round_up(lr_block_rows(sweep.data), LR_PAD);
    residual_pass pass = {plane, lr_take_mat(plane->arena, rows, 2 * sweep.slots), NULL};
    LR_TRY(plane->arena->status);
    pass.out = out;
    const lr_visitor visitor = {take_residuals, lr_collect_nothing, &pass, LINREG_STAGE_REFINE};
    LR_TRY(lr_sweep_run(&sweep, &plane->frame, &visitor));
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}

static double shift_of(const lr_plane *plane, size_t column) {
    const bool intercept = plane->training->problem.design.intercept;
    return intercept ? lr_exact_shift(&lr_plane_moments(plane)->columns[column]) : 0;
}

lr_dd lr_plane_intercept(const lr_plane *plane) {
    const double y = shift_of(plane, plane->features + plane->target);
    lr_dd sum = lr_dd_add(plane->w[plane->features], lr_dd_of(y));
    for (size_t j = 0; j < plane->features; j++)
        sum = lr_dd_subtract(sum, lr_dd_multiply(plane->w[j], lr_dd_of(plane->frame.shifts[j])));
    return sum;
}

static double term_size(const lr_plane *plane, size_t j) {
    const lr_moments *moments = lr_plane_moments(plane);
    const double size = fabs(plane->w[j].hi);
    if (j == plane->features)
        return size;
    return size * hypot(moments->columns[j].norm / sqrt(moments->weight),
                        moments->columns[j].mean.hi - plane->frame.shifts[j]);
}

double lr_plane_size(const lr_plane *plane) {
    double size = 0;
    for (size_t j = 0; j <= plane->features; j++)
        size = fmax(size, term_size(plane, j));
    return size;
}

void lr_plane_round_off(lr_plane *plane, double size) {
    for (size_t j = 0; j <= plane->features; j++)
        if (term_size(plane, j) <= 0x1p-90 * size)
            plane->w[j] = lr_dd_of(0);
    plane->solution->estimate.bounds[plane->target].intercept = 0x1p-90 * size;
}

linreg_status lr_plane_count(lr_plane *plane, size_t limit) {
    plane->iterations++;
    const double fraction = fmin((double)plane->iterations / (double)limit, 1);
    return lr_report(&plane->training->controls.run,
                     (linreg_progress){LINREG_STAGE_ITERATE, fraction, plane->iterations, NAN});
}

static linreg_status open_plane(lr_plane *plane) {
    const lr_dataset *data = &plane->training->data;
    const lr_moments *moments = lr_plane_moments(plane);
    lr_arena *arena = plane->arena;
    plane->frame = lr_take_frame(arena, plane->features + 1);
    plane->w = lr_take(arena, plane->features + 1, sizeof(lr_dd));
    plane->y = lr_take(arena, data->rows, sizeof(double));
    plane->residuals = lr_take(arena, data->rows, sizeof(double));
    plane->weights = lr_is_weighted(data) ? lr_take(arena, data->rows, sizeof(double)) : NULL;
    LR_TRY(arena->status);
    for (size_t j = 0; j < plane->features; j++) {
        plane->frame.scales[j] = moments->columns[j].scale;
        plane->frame.shifts[j] = shift_of(plane, j);
    }
    plane->data = *data;
    plane->data.targets = 1;
    plane->data.design.skip_missing = false; /* the weights say which rows are absent */
    LR_TRY(lr_view_of(plane->y, data->rows, &plane->data.y));
    if (plane->weights) {
        lr_read_weights(data, 0, data->rows, moments->weight_scale, plane->weights);
        LR_TRY(lr_view_of(plane->weights, data->rows, &plane->data.weights));
    }
    return lr_check_weights(&plane->data);
}

static void start_target(lr_plane *plane, size_t target) {
    const lr_dataset *data = &plane->training->data;
    const lr_moments *moments = lr_plane_moments(plane);
    const lr_estimate *estimate = &plane->solution->estimate;
    const size_t features = plane->features;
    const double scale = moments->columns[features + target].scale;
    const double shift = shift_of(plane, features + target);
    plane->target = target;
    plane->iterations = 0;
    plane->converged = false;
    lr_view_read_columns(&data->y, 0, target, &scale, &shift, lr_mat_of(plane->y, data->rows, 1));
    memcpy(plane->w, estimate->coefficients + target * features, features * sizeof(lr_dd));
    plane->w[features] = lr_dd_subtract(
        lr_estimate_at(estimate, moments, data->design.intercept, target, plane->frame.shifts),
        lr_dd_of(shift));
    estimate->bounds[target] = (lr_error_bounds){0};
}

static void finish_target(const lr_plane *plane, lr_estimate *estimate) {
    double squares = 0;
    for (size_t i = 0; i < plane->data.rows; i++)
        squares += lr_plane_weight(plane, i) * plane->residuals[i] * plane->residuals[i];
    memcpy(estimate->coefficients + plane->target * plane->features, plane->w,
           plane->features * sizeof(lr_dd));
    estimate->residual_squares[plane->target] = squares;
    estimate->iterations = lr_max(estimate->iterations, plane->iterations);
    estimate->converged &= plane->converged;
    plane->solution->digits[plane->target] = NAN;
    plane->solution->explained_squares[plane->target] = 0;
}

linreg_status lr_fit_planes(lr_arena *arena, const lr_training *training, lr_form form,
                            linreg_method method, linreg_status (*fit)(lr_plane *plane),
                            lr_solution *solution) {
    const size_t targets = training->problem.targets;
    LR_TRY(lr_reduce_and_solve(arena, training, form, LR_FOR_REFINEMENT, solution));
    lr_dd *intercepts = lr_take(arena, targets, sizeof(lr_dd));
    solution->estimate.scales = lr_take_zeros(arena, targets, sizeof(lr_scale));
    const lr_mark start = lr_arena_mark(arena);
    lr_plane plane = {arena, training, solution, .features = training->problem.design.features};
    LR_TRY(open_plane(&plane));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < targets; target++) {
        start_target(&plane, target);
        LR_TRY(fit(&plane));
        finish_target(&plane, &solution->estimate);
        intercepts[target] = lr_plane_intercept(&plane);
        lr_arena_rewind(arena, mark);
    }
    solution->estimate.method = method;
    solution->estimate.intercepts = intercepts;
    lr_arena_rewind(arena, start);
    return LINREG_OK;
}
