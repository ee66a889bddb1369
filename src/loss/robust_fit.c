#include "loss/robust_fit.h"

#include "base/order.h"
#include "step/solve.h"

enum {
    SAMPLE = 1024
};

linreg_status lr_visit_rows(const lr_robust_fit *fit, const lr_dataset *data, const lr_frame *frame,
                            size_t row_cycles, size_t room, lr_visitor visitor) {
    const lr_run *run = &fit->training->controls.run;
    const lr_mark mark = lr_arena_mark(fit->arena);
    lr_sweep sweep;
    LR_TRY(lr_sweep_init(fit->arena, data, run, run->threads, 3 * (fit->features + 1) + row_cycles,
                         visitor.collect ? fit->features : 0, &sweep));
    LR_TRY(lr_sweep_room(fit->arena, &sweep, room));
    LR_TRY(lr_sweep_run(&sweep, frame, &visitor));
    lr_arena_rewind(fit->arena, mark);
    return LINREG_OK;
}

typedef struct {
    const lr_dd *w;
    double *out;
} residual_pass;

static void take_residuals(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)slot;
    const residual_pass *pass = context;
    const size_t features = block->values.cols - 1;
    double *r = lr_col(block->room, 0), *r_low = lr_col(block->room, 1);
    lr_kernels()->residuals(lr_cols(block->values, 0, features), block->low,
                            lr_col(block->values, features), pass->w, pass->w[features], r, r_low,
                            ahead);
    if (block->low.cols > features)
        lr_kernels()->axpy(1, lr_col(block->low, features), r_low, block->count);
    for (size_t i = 0; i < block->count; i++)
        pass->out[block->first + i] =
            block->weights && block->weights[i] == 0 ? 0 : r[i] + r_low[i];
}

linreg_status lr_write_residuals(const lr_robust_fit *fit, const lr_dataset *data,
                                 const lr_frame *frame, const lr_dd *w, double *out) {
    return lr_visit_rows(
        fit, data, frame, 0, 2,
        (lr_visitor){take_residuals, NULL, &(residual_pass){w, out}, LINREG_STAGE_REFINE});
}

void lr_read_target(const lr_robust_fit *fit, double *y) {
    lr_view_read_columns(&fit->data.y, 0, fit->data.first_target, &fit->frame.scales[fit->features],
                         &fit->frame.shifts[fit->features], lr_mat_of(y, fit->data.rows, 1));
    for (size_t i = 0; fit->weights && i < fit->data.rows; i++)
        y[i] = fit->weights[i] > 0 ? y[i] : 0;
}

static double term_size(const lr_robust_fit *fit, size_t j) {
    const lr_column *column = &fit->moments->columns[j];
    if (j == fit->features)
        return fabs(fit->w[j].hi);
    return fabs(fit->w[j].hi) *
           hypot(column->norm / sqrt(fit->moments->weight), column->mean.hi - fit->frame.shifts[j]);
}

double lr_largest_term(const lr_robust_fit *fit) {
    double size = 0;
    for (size_t j = 0; j <= fit->features; j++)
        size = fmax(size, term_size(fit, j));
    return size;
}

void lr_round_off_terms(lr_robust_fit *fit, double error) {
    /* A constraint may need a coefficient whose term is nothing, as a constant feature's is. */
    const bool constrained = lr_is_constrained(&fit->training->problem);
    for (size_t j = constrained ? fit->features : 0; j <= fit->features; j++)
        if (term_size(fit, j) <= error)
            fit->w[j] = lr_dd_of(0);
    fit->solution->estimate.bounds[fit->target].intercept = error;
}

linreg_status lr_count_iteration(lr_robust_fit *fit) {
    const double fraction = fmin((double)++fit->iterations / (double)fit->most_iterations, 1);
    return lr_report(&fit->training->controls.run,
                     (linreg_progress){LINREG_STAGE_ITERATE, fraction, fit->iterations, NAN});
}

/* The value at a share of the way up, among a thousand or so that are evenly spaced. */
static double rough_quantile(const double *values, size_t count, double share) {
    const size_t stride = lr_max(lr_divide_up(count, SAMPLE), 1);
    double sample[SAMPLE];
    for (size_t k = 0; k * stride < count; k++)
        sample[k] = values[k * stride];
    count = lr_divide_up(count, stride);
    return count > 0 ? lr_select(sample, count, (size_t)(share * (double)count)) : 0;
}

/* It leaves nothing in the residuals. */
static void find_centre(lr_robust_fit *fit) {
    double *values = fit->residuals;
    size_t count = 0, others = 0;
    lr_read_target(fit, values);
    for (size_t i = 0; i < fit->data.rows; i++)
        if (lr_weight_of(fit, i) > 0)
            values[count++] = values[i];
    fit->centre = fit->data.design.intercept ? rough_quantile(values, count, 0.5) : 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != fit->centre)
            values[others++] = fabs(values[i] - fit->centre);
    fit->spread = rough_quantile(values, others, 0.25);
}

/* Completes a fit that has all up to its features. It borrows from the arena. */
static linreg_status start_target(lr_robust_fit *fit) {
    const lr_dataset *data = &fit->training->data;
    lr_arena *arena = fit->arena;
    fit->frame = lr_take_frame(arena, fit->features + 1);
    fit->w = lr_take_zeros(arena, fit->features + 1, sizeof(lr_dd));
    fit->residuals = lr_take(arena, data->rows, sizeof(double));
    fit->weights = lr_is_weighted(data) ? lr_take(arena, data->rows, sizeof(double)) : NULL;
    LR_TRY(arena->status);
    fit->most_iterations = fit->training->controls.iterations;
    fit->solution->estimate.bounds[fit->target] = (lr_error_bounds){0};
    fit->data = *data;
    fit->data.targets = 1;
    fit->data.first_target += fit->target;
    fit->data.design.skip_missing = false; /* the weights say which rows are absent */
    for (size_t j = 0; j <= fit->features; j++) {
        const lr_column *column = &fit->moments->columns[j < fit->features ? j : j + fit->target];
        fit->frame.scales[j] = column->scale;
        fit->frame.shifts[j] = data->design.intercept ? lr_exact_shift(column) : 0;
    }
    if (fit->weights) {
        lr_read_weights(data, 0, data->rows, fit->moments->weight_scale, fit->weights);
        fit->data.weights = lr_view_of_doubles(fit->weights, data->rows, 1);
        LR_TRY(lr_check_weights(&fit->data));
    }
    find_centre(fit);
    return LINREG_OK;
}

/* Puts a target's answer in the solution, and returns its intercept without the shifts. */
static lr_dd finish_target(const lr_robust_fit *fit) {
    lr_estimate *estimate = &fit->solution->estimate;
    const size_t features = fit->features;
    double squares = 0;
    for (size_t i = 0; i < fit->data.rows; i++)
        squares += lr_weight_of(fit, i) * fit->residuals[i] * fit->residuals[i];
    memcpy(estimate->coefficients + fit->target * features, fit->w, features * sizeof(lr_dd));
    estimate->residual_squares[fit->target] = squares;
    estimate->iterations = lr_max(estimate->iterations, fit->iterations);
    estimate->converged &= fit->converged;
    fit->solution->digits[fit->target] = NAN;
    fit->solution->explained_squares[fit->target] = 0;
    lr_dd intercept = lr_dd_add(fit->w[features], lr_dd_of(fit->frame.shifts[features]));
    for (size_t j = 0; j < features; j++)
        intercept =
            lr_dd_subtract(intercept, lr_dd_multiply(fit->w[j], lr_dd_of(fit->frame.shifts[j])));
    return intercept;
}

linreg_status lr_fit_robustly(lr_arena *arena, const lr_training *training, lr_form form,
                              linreg_method method, linreg_status (*solve)(lr_robust_fit *fit),
                              lr_solution *solution) {
    const size_t targets = training->problem.targets;
    LR_TRY(lr_reduce_and_solve(arena, training, form, LR_FOR_REFINEMENT, solution));
    lr_dd *intercepts = lr_take(arena, targets, sizeof(lr_dd));
    solution->estimate.scales = lr_take_zeros(arena, targets, sizeof(lr_scale));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < targets; target++) {
        lr_robust_fit fit = {arena,    training,
                             solution, &solution->system.reduction.moments,
                             target,   .features = training->problem.design.features};
        LR_TRY(start_target(&fit));
        LR_TRY(solve(&fit));
        intercepts[target] = finish_target(&fit);
        lr_arena_rewind(arena, mark);
    }
    solution->estimate.method = method;
    solution->estimate.intercepts = intercepts;
    return LINREG_OK;
}
