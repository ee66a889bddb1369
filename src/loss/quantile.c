/* Quantile regression. Some minimum passes exactly through as many rows as it has terms, and of the
   other rows it only matters which side they are on.

   1. Rows are copied into a linear programme, whose solution is a vertex. (programme.c)
   2. The coefficients are refined on that vertex's rows, from the caller's own values.
   3. The residuals then show whether every row is on the side that the programme took it to be. If
      so this is the minimum, and if not the programme goes on from there.

   Ties would stall the simplex method, so it sees y with a tiny jitter. Step 3 has none, and if the
   jitter misled the method, the next round has far less.

   Dense rows are *whitened*: a 1 for the intercept, and R^-T times the independent features. Their
   columns are then orthogonal and of size 1, whatever the data's units and condition. If there are
   many, a sample is fitted first. Only a band of rows near that fit is copied, and the rest are
   left out on their sides, as one sum, until step 3 finds one on the other side. That is the
   preprocessing of Portnoy and Koenker (1997).

   With large categories a row has only a few cells that aren't 0. Then just those are copied, of
   all the rows. */
#include "base/order.h"
#include "base/random.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "loss/programme.h"
#include "rows/entries.h"
#include "step/system.h"

enum {
    MOST_ROUNDS = 16,
    REFINEMENTS = 4
};

/* Sparse rows can't be whitened, so the interior point method squares their condition. */
static const double most_sparse_condition = 1e6;

/* The jitter, over y's spread: at first half way to its rounding, and then less by the second
   factor each time that it misleads, down to what double-double still resolves. */
static const double first_jitter = 0x1p-26, jitter_fall = 0x1p-22, least_jitter = 0x1p-70;

/* What counts as 0: a residual over the size of y, and a term, which is in double-double. */
static const double zero_residual = 0x1p-46, zero_term = 0x1p-90;

typedef struct {
    lr_robust_fit *fit;
    const lr_system *system; /* of least squares */
    size_t ones, terms;      /* the intercept's term, if any, and then the basis's features */
    size_t cells;            /* of a row that is copied: the terms, or fewer if it is sparse */
    bool sparse;
    lr_frame centred; /* that rows are copied in */
    double jitter;
    double *y;           /* less its centre */
    float *lengths;      /* of the whitened rows, if there are many */
    signed char *aside;  /* each row's side if it is left out, or else 0 */
    size_t count, *rows; /* those that are in the programme */
    size_t *basis;       /* the places among them of the last vertex's */
} quantile_fit;

/* A row's own number from 0 to 1. There is one for each purpose. */
static double draw(size_t row, uint64_t purpose) {
    uint64_t state = 2 * (uint64_t)row + purpose;
    return (double)(lr_random(&state) >> 11) * 0x1p-53;
}

static double jittered(const quantile_fit *job, size_t row) {
    return job->fit->residuals[row] + job->jitter * (draw(row, 0) - 0.5);
}

/* ---- Copying rows ---- */

/* What brings the feature at a place in the basis to a root mean square of 1. */
static double shrinkage(const quantile_fit *job, size_t place) {
    return sqrt(job->fit->moments->weight) / job->system->lengths[job->system->order[place]];
}

/* The listed rows of the fit's data. They borrow the list, and from the arena. */
static linreg_status list_rows(const lr_robust_fit *fit, const size_t *rows, size_t count,
                               lr_dataset *listed) {
    size_t *room = lr_take(fit->arena, count, lr_selection_room(&fit->data) * sizeof(size_t));
    LR_TRY(fit->arena->status);
    *listed = lr_dataset_rows(&fit->data, rows, count, room);
    return LINREG_OK;
}

/* The context of a pass. */
typedef struct {
    const quantile_fit *job;
    const lr_programme *lp;
    lr_mat sums; /* for each slot */
} pass;

static linreg_status run_pass(pass work, const lr_dataset *data, size_t room, lr_visitor visitor) {
    visitor.context = &work;
    visitor.stage = LINREG_STAGE_REDUCE;
    return lr_visit_rows(work.job->fit, data, &work.job->centred, room * room / 4, room, visitor);
}

/* Forward substitution, on a whole column of the block at a time. */
static void whiten(const quantile_fit *job, lr_block *block, lr_mat q) {
    const lr_kernel_set *kernels = lr_kernels();
    lr_block_round(block);
    kernels->fill(1, q.values, job->ones * block->count);
    for (size_t place = 0; place < job->system->basic; place++) {
        const double *r = lr_col(job->system->factor, place);
        double *column = lr_col(q, job->ones + place);
        kernels->copy(lr_col(block->values, job->system->order[place]), false, block->count,
                      shrinkage(job, place) / r[place], 0, column);
        for (size_t k = 0; k < place; k++)
            kernels->axpy(-r[k] / r[place], lr_col(q, job->ones + k), column, block->count);
    }
}

static void measure_rows(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead, (void)slot;
    const quantile_fit *job = ((const pass *)context)->job;
    whiten(job, block, block->room);
    double *squares = memset(block->values.values, 0, block->count * sizeof(double));
    for (size_t j = 0; j < job->terms; j++)
        for (size_t i = 0; i < block->count; i++)
            squares[i] += lr_col(block->room, j)[i] * lr_col(block->room, j)[i];
    for (size_t i = 0; i < block->count; i++) /* kept in a float's range */
        job->lengths[block->first + i] = (float)sqrt(squares[i] < 1e60 ? squares[i] : 1e60);
}

/* Of sparse rows it copies the cells that aren't 0. The rest of a row stays 0, at term 0. */
static void copy_rows(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead, (void)slot;
    const pass *work = context;
    const quantile_fit *job = work->job;
    lr_mat q = work->lp->q;
    q.values += block->first;
    if (!job->sparse) {
        whiten(job, block, q);
        return;
    }
    double *used = block->room.values;
    lr_block_round(block);
    lr_kernels()->fill(1, q.values, job->ones * block->count);
    lr_kernels()->fill((double)job->ones, used, block->count);
    for (size_t place = 0; place < job->system->basic; place++) {
        const double *x = lr_col(block->values, job->system->order[place]);
        const double factor = shrinkage(job, place);
        for (size_t i = 0; i < block->count; i++)
            if (x[i] != 0) {
                const size_t cell = (size_t)used[i]++ * q.stride + i;
                q.values[cell] = x[i] * factor;
                work->lp->places[block->first + cell] = (uint32_t)(job->ones + place);
            }
    }
}

static void add_left_out(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead;
    const pass *work = context;
    const quantile_fit *job = work->job;
    const double slopes[] = {work->lp->quantile - 1, 0, work->lp->quantile};
    double *sum = lr_col(work->sums, slot), *factors = block->room.values, total = 0;
    lr_block_round(block);
    for (size_t i = 0, row = block->first; i < block->count; i++, row++)
        total += factors[i] = lr_weight_of(job->fit, row) * slopes[1 + job->aside[row]];
    sum[0] += job->ones ? total : 0;
    for (size_t place = 0; place < job->system->basic; place++)
        sum[job->ones + place] +=
            shrinkage(job, place) *
            lr_kernels()->dot(factors, lr_col(block->values, job->system->order[place]),
                              block->count);
}

static void collect_left_out(void *context, size_t slot) {
    const pass *work = context;
    lr_kernels()->axpy(1, lr_col(work->sums, slot), work->lp->outside, work->lp->terms);
    lr_mat_clear(lr_cols(work->sums, slot, 1));
}

/* The gradient of the rows that are left out. Whitening is linear, so they are added up first. */
static linreg_status find_outside(const quantile_fit *job, const lr_programme *lp) {
    const lr_mat sums = lr_take_mat(job->fit->arena, lr_round_up(job->terms, LR_PAD),
                                    lr_loop_slots(LR_MOST_WORKERS));
    LR_TRY(job->fit->arena->status);
    LR_TRY(run_pass((pass){job, lp, sums}, &job->fit->data, 1,
                    (lr_visitor){add_left_out, .collect = collect_left_out}));
    lr_forward_solve(job->system->factor, lp->outside + job->ones);
    return LINREG_OK;
}

/* Makes the programme for a correction, on the job's rows. It borrows from the arena. */
static linreg_status make_programme(const quantile_fit *job, lr_programme *lp) {
    lr_robust_fit *fit = job->fit;
    lr_arena *arena = fit->arena;
    const size_t terms = job->terms, count = job->count;
    LR_TRY(lr_check_factor_size(count, job->cells, 1));
    *lp = (lr_programme){fit, fit->training->problem.loss.parameter, terms, .basis = job->basis};
    lp->q = lr_take_mat(arena, ((count / LR_PAD + 1) | 1) * LR_PAD, job->cells);
    lp->q.rows = count;
    lp->places =
        job->sparse ? lr_take_zeros(arena, lp->q.stride, job->cells * sizeof(uint32_t)) : NULL;
    lp->y = lr_take(arena, count, sizeof(double));
    lp->costs = lr_take(arena, count, sizeof(double));
    lp->sides = lr_take(arena, count, 1);
    lp->outside = lr_take_zeros(arena, terms, sizeof(double));
    lp->d = lr_take_zeros(arena, terms, sizeof(double));
    lp->inverse = lr_take_mat(arena, terms, terms);
    lr_dataset listed;
    LR_TRY(list_rows(fit, job->rows, count, &listed));
    for (size_t k = 0; k < count; k++) {
        lp->y[k] = jittered(job, job->rows[k]);
        lp->costs[k] = lr_weight_of(fit, job->rows[k]);
    }
    return count > 0 ? run_pass((pass){job, .lp = lp}, &listed, 1, (lr_visitor){.visit = copy_rows})
                     : LINREG_OK;
}

/* Corrects the coefficients by a programme's d. Dependent features share the
   correction as they do in least squares. */
static linreg_status apply_correction(const quantile_fit *job, const double *d) {
    lr_robust_fit *fit = job->fit;
    const lr_system *system = job->system;
    double *step = lr_take_zeros(fit->arena, system->active, sizeof(double));
    LR_TRY(fit->arena->status);
    memcpy(step, d + job->ones, system->basic * sizeof(double));
    if (!job->sparse)
        lr_back_solve(system->factor, step);
    /* Sharing keeps the fitted value at the means, so the intercept is measured there. */
    lr_dd intercept = lr_dd_of(job->ones ? d[0] : 0);
    for (size_t place = 0; job->ones && place < system->basic; place++) {
        const size_t j = system->order[place];
        const double mean = fit->moments->columns[j].mean.hi - job->centred.shifts[j];
        intercept = lr_dd_add(intercept, lr_two_product(step[place] * shrinkage(job, place), mean));
    }
    LR_TRY(lr_minimise_norm(fit->arena, system, step));
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double change = step[place] * shrinkage(job, place);
        const double mean = job->ones ? fit->moments->columns[j].mean.hi : 0;
        fit->w[j] = lr_dd_add(fit->w[j], lr_dd_of(change));
        intercept = lr_dd_add(intercept, lr_two_product(change, fit->frame.shifts[j] - mean));
    }
    fit->w[fit->features] = lr_dd_add(fit->w[fit->features], intercept);
    return LINREG_OK;
}

/* ---- The band ---- */

/* A row's chance to be in a sample is in proportion to its leverage, so rare levels get in. */
static double chance_of(const quantile_fit *job, size_t row, size_t size) {
    const double length = job->lengths[row];
    const double leverage =
        lr_weight_of(job->fit, row) * length * length / job->fit->moments->weight;
    const double chance = leverage * (double)size / (double)job->terms;
    return chance < 1 ? chance : 1;
}

/* How far off the fit would have to be for a row to change sides. */
static double distance_of(const quantile_fit *job, size_t row) {
    return job->lengths[row] > 0 ? fabs(jittered(job, row)) / job->lengths[row] : INFINITY;
}

/* Fits a sample of about `size` rows, and leaves out all but the `size` rows nearest to that. */
static linreg_status choose_band(quantile_fit *job, size_t size) {
    lr_robust_fit *fit = job->fit;
    const lr_mark mark = lr_arena_mark(fit->arena);
    job->count = 0;
    for (size_t i = 0; i < fit->data.rows; i++)
        if (draw(i, 1) < chance_of(job, i, size))
            job->rows[job->count++] = i;
    lr_programme sample;
    LR_TRY(make_programme(job, &sample));
    for (size_t k = 0; k < sample.q.rows; k++)
        sample.costs[k] /= chance_of(job, job->rows[k], size);
    LR_TRY(lr_solve_programme(&sample, true));
    LR_TRY(apply_correction(job, sample.d));
    lr_arena_rewind(fit->arena, mark);
    LR_TRY(lr_update_residuals(fit));

    double *distances = lr_take(fit->arena, fit->data.present, sizeof(double));
    LR_TRY(fit->arena->status);
    for (size_t i = 0, k = 0; i < fit->data.rows; i++)
        if (lr_weight_of(fit, i) > 0)
            distances[k++] = distance_of(job, i);
    const double width = lr_select(distances, fit->data.present, size);
    for (size_t i = 0; i < fit->data.rows; i++)
        job->aside[i] =
            (signed char)((distance_of(job, i) > width) * (2 * (jittered(job, i) > 0) - 1));
    lr_arena_rewind(fit->arena, mark);
    return LINREG_OK;
}

/* ---- The rounds ---- */

static linreg_status refine_vertex(const quantile_fit *job, const lr_programme *lp) {
    lr_robust_fit *fit = job->fit;
    size_t *rows = lr_take(fit->arena, job->terms, sizeof *rows);
    LR_TRY(fit->arena->status);
    for (size_t k = 0; k < job->terms; k++)
        rows[k] = job->rows[lp->basis[k]];
    lr_dataset basis;
    LR_TRY(list_rows(fit, rows, job->terms, &basis));
    for (int steps = 0; steps < REFINEMENTS; steps++) {
        LR_TRY(lr_write_residuals(fit, &basis, &fit->frame, fit->w, lp->y));
        lr_gemv(1, lp->inverse, LR_AS_IS, lp->y, 0, lp->d);
        LR_TRY(apply_correction(job, lp->d));
    }
    lr_round_off_terms(fit, zero_term * fmax(lr_largest_term(fit), fit->spread));
    return LINREG_OK;
}

/* Whether a row is not on a side by more than rounding. */
static bool is_astray(const quantile_fit *job, size_t row, int side) {
    const double r = job->fit->residuals[row];
    return side * r < 0 && fabs(r) > zero_residual * (job->fit->spread + fabs(job->y[row]));
}

/* One round. It brings in the rows that it finds wrongly left out, and counts them; or gives
   LINREG_NOWHERE if it finds no vertex. */
static linreg_status solve_round(quantile_fit *job, bool afresh, size_t *strays) {
    lr_robust_fit *fit = job->fit;
    const lr_mark mark = lr_arena_mark(fit->arena);
    lr_programme lp;
    LR_TRY(make_programme(job, &lp));
    if (lp.q.rows < fit->data.present)
        LR_TRY(find_outside(job, &lp));
    LR_TRY(lr_solve_programme(&lp, afresh));
    LR_TRY(apply_correction(job, lp.d));
    if (lp.found)
        LR_TRY(refine_vertex(job, &lp));
    LR_TRY(lr_update_residuals(fit));
    *strays = lp.found ? 0 : LINREG_NOWHERE;
    bool misled = false;
    for (size_t k = 0; lp.found && k < lp.q.rows; k++)
        misled |= is_astray(job, job->rows[k], lp.sides[k]);
    for (size_t i = 0; lp.found && i < fit->data.rows; i++)
        if (is_astray(job, i, job->aside[i])) {
            job->aside[i] = 0;
            job->rows[job->count++] = i;
            ++*strays;
        }
    if (misled)
        job->jitter = fmax(jitter_fall * job->jitter, least_jitter * fit->spread);
    fit->converged = *strays == 0 && !misled;
    lr_arena_rewind(fit->arena, mark);
    return LINREG_OK;
}

/* Tries a sample and a band of `size` rows each, or all the rows if that is 0. */
static linreg_status attempt(quantile_fit *job, size_t size) {
    lr_robust_fit *fit = job->fit;
    memset(fit->w, 0, fit->features * sizeof(lr_dd));
    fit->w[fit->features] = lr_dd_of(fit->centre);
    memcpy(fit->residuals, job->y, fit->data.rows * sizeof(double));
    memset(job->aside, 0, fit->data.rows);
    job->jitter = first_jitter * fit->spread;
    fit->converged = job->terms == 0 || fit->spread == 0;
    if (size > 0 && !fit->converged)
        LR_TRY(choose_band(job, size));
    job->count = 0;
    for (size_t i = 0; i < fit->data.rows; i++)
        if (job->aside[i] == 0 && lr_weight_of(fit, i) > 0)
            job->rows[job->count++] = i;
    size_t strays = 0;
    for (int round = 0; round < MOST_ROUNDS && strays <= size / 4 && !fit->converged; round++)
        LR_TRY(solve_round(job, round == 0, &strays));
    return LINREG_OK;
}

/* Centres the features, but for those of categories in sparse rows. */
static void choose_frame(quantile_fit *job) {
    const lr_robust_fit *fit = job->fit;
    const lr_design *design = &fit->data.design;
    for (size_t j = 0; j < fit->features; j++) {
        job->centred.scales[j] = fit->frame.scales[j];
        job->centred.shifts[j] = job->ones ? fit->moments->columns[j].mean.hi : 0;
    }
    for (lr_design_part part = {0}; job->sparse && lr_next_part(design, &part);)
        if (lr_part_has_levels(design, &part))
            memset(job->centred.shifts + part.first, 0, part.count * sizeof(double));
}

static linreg_status fit_target(lr_robust_fit *fit) {
    const lr_system *system = &fit->solution->system;
    const size_t rows = fit->data.rows, present = fit->data.present;
    const size_t ones = fit->data.design.intercept, terms = ones + system->basic;
    quantile_fit job = {fit, system, ones, .terms = terms};
    job.sparse = lr_suits_entries(&fit->data) && system->condition <= most_sparse_condition;
    lr_entries entries;
    if (job.sparse)
        LR_TRY(lr_entries_init(fit->arena, &fit->data, &entries));
    job.cells = job.sparse ? ones + entries.dense + entries.count : terms;
    job.centred = lr_take_frame(fit->arena, fit->features + 1);
    job.y = lr_take(fit->arena, rows, sizeof(double));
    job.aside = lr_take(fit->arena, rows, 1);
    job.rows = lr_take(fit->arena, present, sizeof(size_t));
    job.basis = lr_take(fit->arena, terms, sizeof(size_t));
    job.lengths = lr_take(fit->arena, rows, sizeof(float));
    LR_TRY(fit->arena->status);
    choose_frame(&job);
    lr_read_target(fit, job.y);
    for (size_t i = 0; i < rows; i++)
        job.y[i] -= lr_weight_of(fit, i) > 0 ? fit->centre : 0;
    fit->most_iterations = fit->most_iterations ? fit->most_iterations : 10000 + 1000 * terms;
    /* A sample of m rows leaves about n sqrt(terms / m) undecided, and the two costs balance. */
    size_t size = job.sparse ? present : 500 + (size_t)pow((double)(present * terms), 2.0 / 3);
    if (3 * size < present && terms > 0)
        LR_TRY(
            run_pass((pass){.job = &job}, &fit->data, terms, (lr_visitor){.visit = measure_rows}));
    for (; 3 * size < present; size *= 2) {
        LR_TRY(attempt(&job, size));
        if (fit->converged || fit->iterations >= fit->most_iterations)
            return LINREG_OK;
    }
    return attempt(&job, 0);
}

linreg_status lr_quantile_regression(lr_arena *arena, const lr_training *training, lr_form form,
                                     lr_solution *solution) {
    return lr_fit_robustly(arena, training, form, LINREG_METHOD_INTERIOR_POINT, fit_target,
                           solution);
}
