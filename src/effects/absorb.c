/* By the theorem of Frisch, Waugh and Lovell, the coefficients of y on [X D] are those of y on X
   once the indicators D have been fitted to every column and taken out.

   1. One pass adds up each column by level, and those sums give the columns' effects.
      (within.c, projection.c)
   2. Another takes the effects out of each row, and adds up the Gram matrix of what is left, all in
      double-double. An error in the effects lies in the span of D, at right angles to the rest, so
      only its square reaches that matrix.
   3. Its Cholesky factor is solved as any reduction is, and the matrix itself gives the residuals
      that refine the answer.

   That serves while every column keeps a thousandth of its length, once the effects and the columns
   before it are taken out. Otherwise the effects are refined in double-double and step 2 is made
   again, and the coefficients are refined against the rows. */
#include "effects/absorb.h"

#include "summary/precise.h"

enum {
    FEW_CELLS = 1 << 14 /* so few that the careful way costs nothing */
};

/* What a slot of either pass works with. */
typedef struct {
    lr_mat low;
    double *scratch;
    lr_precise_gram gram;
    lr_residuals residuals;
} partial_sums;

typedef struct {
    lr_within *within;
    lr_sweep sweep;
    partial_sums total, *slots;
    const lr_dd *coefficients;
} passes;

static void add_products(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const passes *job = context;
    const partial_sums *own = &job->slots[slot];
    lr_within_take_out(job->within, block, own->low);
    lr_precise_kernels()->gram((lr_dd_mat){block->values, own->low}, block->weights, &own->gram,
                               own->scratch, ahead);
}

static void collect_products(void *context, size_t slot) {
    const passes *job = context;
    lr_move_gram(&job->slots[slot].gram, &job->total.gram);
}

static void add_residuals(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const passes *job = context;
    const partial_sums *own = &job->slots[slot];
    const lr_kernel_set *kernels = lr_kernels();
    const size_t features = own->gram.rows, rows = block->values.rows;
    const lr_mat x = lr_cols(block->values, 0, features), x_low = lr_cols(own->low, 0, features);
    double *r = own->scratch, *r_low = r + rows;
    lr_within_take_out(job->within, block, own->low);
    for (size_t target = 0; target < job->within->moments.targets; target++) {
        lr_dd sum = {0, 0}; /* it is 0, since the effects have the constant */
        kernels->residuals(x, x_low, lr_col(block->values, features + target),
                           job->coefficients + target * features, sum, r, r_low, ahead);
        for (size_t i = 0; i < rows; i++) {
            const lr_dd whole = lr_two_sum(r[i], lr_col(own->low, features + target)[i]);
            r[i] = whole.hi;
            r_low[i] += whole.lo;
        }
        own->residuals.squares[target] +=
            kernels->weigh_residuals(block->weights, rows, r, r_low, &sum, ahead);
        kernels->gradient(x, x_low, r, r_low, own->residuals.gradients + target * (features + 1),
                          ahead);
    }
}

static void collect_residuals(void *context, size_t slot) {
    const passes *job = context;
    const lr_moments *moments = &job->within->moments;
    lr_residuals *own = &job->slots[slot].residuals;
    lr_move_sums(own->gradients, job->total.residuals.gradients,
                 (moments->features + 1) * moments->targets);
    lr_kernels()->axpy(1, own->squares, job->total.residuals.squares, moments->targets);
    lr_residuals_clear(moments, own);
}

static linreg_status plan_passes(lr_arena *arena, lr_within *within, passes *job) {
    const lr_dataset *data = within->data;
    const lr_run *run = within->projection.run;
    const size_t features = data->design.features, width = lr_dataset_width(data);
    const size_t cells = (features + 1) * width, rows = lr_round_up(lr_block_rows(data), LR_PAD);
    job->within = within;
    LR_TRY(lr_sweep_init(arena, data, run, run->threads, cells / 2 + 6 * width, 4 * cells,
                         &job->sweep));
    job->slots = lr_take(arena, job->sweep.slots, sizeof(partial_sums));
    LR_TRY(lr_residuals_init(arena, &within->moments, &job->total.residuals));
    for (partial_sums *own = job->slots; own < job->slots + job->sweep.slots; own++) {
        own->low = lr_take_mat(arena, rows + LR_PAD, width);
        own->scratch = lr_take(arena, 2 * rows + width, sizeof(double));
        own->gram = lr_take_precise_gram(arena, features, width);
        LR_TRY(lr_residuals_init(arena, &within->moments, &own->residuals));
    }
    return LINREG_OK;
}

/* Describes the within columns. A feature of which no more than its own rounding is left becomes
   explained, and so does a target that has only the effects' error left. */
static void describe_columns(const passes *job, lr_moments *moments, double *taken_out) {
    lr_within *within = job->within;
    const lr_precise_gram *gram = &job->total.gram;
    for (size_t j = 0; j < gram->cols; j++) {
        lr_column *column = &moments->columns[j];
        *column = within->moments.columns[j];
        const double whole = column->norm, left = sqrt(gram->squares[j].hi);
        column->norm = left;
        taken_out[j] = sqrt(fdim(whole, left) * (whole + left));
        within->explained[j] |= j < gram->rows ? !lr_column_varies(moments, j, true)
                                               : left <= 0x1p-70 * lr_within_length(within, j);
        if (!within->explained[j])
            continue;
        column->norm = 0;
        gram->squares[j] = lr_dd_of(0);
        for (size_t i = 0; i < (j < gram->rows ? gram->cols : gram->rows); i++)
            *lr_precise_cell(gram, i, j) = lr_dd_of(0);
    }
}

static linreg_status reduce_within(lr_arena *arena, passes *job, lr_reduction *reduction) {
    const lr_within *within = job->within;
    const size_t features = within->moments.features, width = lr_dataset_width(within->data);
    LR_TRY(lr_reduction_init(arena, features, within->moments.targets, reduction));
    job->total.gram = lr_take_precise_gram(arena, features, width);
    double *taken_out = lr_take(arena, width, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    const lr_precise_gram copy = lr_take_precise_gram(arena, features, width);
    double *lengths = lr_take(arena, width, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(lr_sweep_run(&job->sweep, &within->frame,
                        &(lr_visitor){add_products, collect_products, job, LINREG_STAGE_REDUCE}));
    lr_column *columns = reduction->moments.columns;
    reduction->moments = within->moments;
    reduction->moments.columns = columns;
    reduction->moments.taken_out = taken_out;
    reduction->gram_loss = 1;
    describe_columns(job, &reduction->moments, taken_out);
    for (size_t j = 0; j < width; j++)
        lengths[j] = columns[j].norm;
    memcpy(copy.cells, job->total.gram.cells, (features + 1) * width * sizeof(lr_dd));
    LR_TRY(lr_precise_cholesky(&copy, lengths, job->sweep.run, reduction->factor,
                               reduction->leftover));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static bool keeps_enough(const lr_within *within, const lr_reduction *reduction) {
    const size_t features = reduction->moments.features;
    for (size_t j = 0; j < reduction->factor.cols; j++) {
        const double left = j < features ? lr_col(reduction->factor, j)[j]
                                         : sqrt(reduction->leftover[j - features]);
        if (within->moments.columns[j].norm > 0 && left < 0x1p-10 * lr_within_length(within, j))
            return false;
    }
    return true;
}

/* X^T r = X^T y - X^T X w, and r . r = y . y - w . (X^T y + X^T r). */
static void residuals_of_gram(const lr_precise_gram *gram, const lr_dd *coefficients,
                              lr_residuals *sums) {
    for (size_t target = 0; target < gram->cols - gram->rows; target++) {
        const lr_dd *w = coefficients + target * gram->rows;
        lr_dd squares = gram->squares[gram->rows + target];
        for (size_t i = 0; i < gram->rows; i++) {
            const lr_dd xy = *lr_precise_cell(gram, i, gram->rows + target);
            lr_dd xr = xy;
            for (size_t j = 0; j < gram->rows; j++)
                xr = lr_dd_subtract(xr, lr_dd_multiply(*lr_precise_cell(gram, i, j), w[j]));
            sums->gradients[target * (gram->rows + 1) + i] = xr;
            squares = lr_dd_subtract(squares, lr_dd_multiply(w[i], lr_dd_add(xy, xr)));
        }
        sums->squares[target] = squares.hi;
    }
}

/* An exact fit's residual is nothing but the effects' error. Giving that as the noise lets it, and
   the coefficients that are as small, become 0. */
static void find_noise(const passes *job, double *noise) {
    const lr_within *within = job->within;
    const size_t features = within->moments.features;
    for (size_t target = 0; target < within->moments.targets; target++) {
        double size = lr_within_length(within, features + target);
        for (size_t j = 0; j < features; j++)
            size += fabs(job->coefficients[target * features + j].hi) * lr_within_length(within, j);
        const double bound = 8 * fmax(fmin(within->error, 0x1p-76), 0x1p-100) * size;
        noise[target] = job->total.residuals.squares[target] <= bound * bound ? bound : 0;
    }
}

static linreg_status refine(lr_arena *arena, passes *job, lr_solution *solution) {
    const lr_visitor visitor = {add_residuals, collect_residuals, job, LINREG_STAGE_REFINE};
    double *noise = lr_take(arena, job->within->moments.targets, sizeof *noise);
    LR_TRY(arena->status);
    job->coefficients = solution->estimate.coefficients;
    job->total.residuals.noise = noise;
    while (!solution->settled) {
        lr_residuals_clear(&job->within->moments, &job->total.residuals);
        if (job->within->effects_low)
            LR_TRY(lr_sweep_run(&job->sweep, &job->within->frame, &visitor));
        else
            residuals_of_gram(&job->total.gram, job->coefficients, &job->total.residuals);
        find_noise(job, noise);
        LR_TRY(lr_correct(arena, &job->total.residuals, solution));
    }
    return LINREG_OK;
}

/* The coefficients' error is the square of the effects', as the features' condition magnifies it.
 */
static void judge(const lr_within *within, lr_solution *solution) {
    const lr_moments *moments = &solution->system.reduction.moments;
    double shrinking = 1;
    for (size_t j = 0; j < moments->features + moments->targets; j++)
        if (!within->explained[j])
            shrinking = fmax(shrinking, lr_within_length(within, j) / moments->columns[j].norm);
    const double error = within->error * shrinking * solution->system.inverse_norm;
    solution->estimate.converged = within->error <= 0x1p-42;
    solution->estimate.iterations += within->projection.steps;
    for (size_t target = 0; target < moments->targets; target++)
        solution->digits[target] = fmin(solution->digits[target], fmax(-2 * log10(error), 0));
}

static linreg_status refuse_others(const lr_training *training) {
    const lr_problem *problem = &training->problem;
    const char *other = lr_is_penalised(&problem->penalty)                ? "a penalty"
                        : lr_is_robust(problem)                           ? "a robust loss"
                        : lr_is_constrained(problem)                      ? "bounds or equalities"
                        : training->controls.solver != LINREG_SOLVER_AUTO ? "a chosen solver"
                                                                          : NULL;
    if (!other)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                   "absorbed columns are taken out by plain least squares, so they can't go with "
                   "%s: name them before the |, as factor(column)",
                   other);
}

linreg_status lr_absorb(lr_arena *arena, const lr_training *training, lr_within *within,
                        lr_solution *solution) {
    const lr_dataset *data = &training->data;
    LR_TRY(refuse_others(training));
    LR_TRY(lr_check_factor_size(data->design.features, data->design.features, data->targets));
    LR_TRY(lr_within_init(arena, training, within));
    passes job;
    lr_reduction reduction;
    LR_TRY(plan_passes(arena, within, &job));
    bool careful = within->error == 1 || data->rows <= FEW_CELLS / lr_dataset_width(data);
    if (!careful) {
        LR_TRY(reduce_within(arena, &job, &reduction));
        careful = !keeps_enough(within, &reduction);
    }
    if (careful) {
        LR_TRY(lr_within_refine(arena, within));
        LR_TRY(reduce_within(arena, &job, &reduction));
    }
    LR_TRY(lr_solve(arena, &reduction, &training->problem, solution));
    LR_TRY(refine(arena, &job, solution));
    judge(within, solution);
    return LINREG_OK;
}
