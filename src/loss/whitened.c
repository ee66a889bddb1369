#include "loss/whitened.h"

#include "linalg/triangle.h"
#include "step/minimum_norm.h"

typedef struct {
    const lr_plane *plane;
    lr_mat out;  /* of the pass: the rows, or their sum */
    lr_mat room; /* some columns for each slot */
    float *lengths;
    const signed char *sides;
    const double *pulls;
} pass;

static double centre_of(const lr_plane *plane, size_t j) {
    return plane->data.design.intercept ? lr_plane_moments(plane)->columns[j].mean.hi : 0;
}

/* What brings the feature at a place in the basis to a root mean square of 1. */
static double shrinkage(const lr_plane *plane, size_t place) {
    const lr_system *system = &plane->solution->system;
    return sqrt(lr_plane_moments(plane)->weight) / system->lengths[system->order[place]];
}

/* Makes a pass over centred blocks, with `slot_cols` columns of room for each slot. */
static linreg_status run(pass *work, lr_some_rows list, size_t slot_cols, lr_visitor visitor) {
    const lr_plane *plane = work->plane;
    const size_t terms = lr_whitened_terms(plane);
    const lr_mark mark = lr_arena_mark(plane->arena);
    const lr_frame frame = lr_take_frame(plane->arena, plane->features + 1);
    lr_sweep sweep;
    LR_TRY(lr_plane_sweep(plane, list, 2 * plane->features + (work->sides ? 1 : terms * terms / 4),
                          &sweep));
    const size_t rows = lr_round_up(lr_max(lr_block_rows(sweep.data), terms), LR_PAD);
    work->room = lr_take_mat(plane->arena, rows + LR_PAD, slot_cols * sweep.slots);
    LR_TRY(plane->arena->status);
    for (size_t j = 0; j < plane->features; j++) {
        frame.scales[j] = plane->frame.scales[j];
        frame.shifts[j] = centre_of(plane, j);
    }
    visitor.context = work;
    LR_TRY(lr_sweep_run(&sweep, &frame, &visitor));
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}

/* Forward substitution, on a whole column of the block at a time. */
static void whiten(const lr_plane *plane, lr_block *block, lr_mat q) {
    const lr_kernel_set *kernels = lr_kernels();
    const lr_system *system = &plane->solution->system;
    const size_t ones = plane->data.design.intercept;
    lr_block_round(block);
    if (ones)
        kernels->fill(1, q.values, block->count);
    for (size_t place = 0; place < system->basic; place++) {
        const double *r = lr_col(system->factor, place);
        double *column = lr_col(q, ones + place);
        kernels->copy(lr_col(block->values, system->order[place]), false, block->count,
                      shrinkage(plane, place) / r[place], 0, column);
        for (size_t k = 0; k < place; k++)
            kernels->axpy(-r[k] / r[place], lr_col(q, ones + k), column, block->count);
    }
}

static void write_rows(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead;
    (void)slot;
    const pass *work = context;
    whiten(work->plane, block, lr_part(work->out, block->first, 0, block->count, work->out.cols));
}

linreg_status lr_whiten_rows(const lr_plane *plane, lr_some_rows list, lr_mat q) {
    pass work = {.plane = plane, .out = q};
    return run(&work, list, 0,
               (lr_visitor){write_rows, lr_collect_nothing, NULL, LINREG_STAGE_REDUCE});
}

static void write_lengths(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead;
    const pass *work = context;
    const size_t terms = lr_whitened_terms(work->plane);
    const lr_mat q = lr_cols(work->room, slot * (terms + 1), terms + 1);
    double *squares = lr_col(q, terms);
    whiten(work->plane, block, q);
    memset(squares, 0, block->count * sizeof(double));
    for (size_t j = 0; j < terms; j++)
        for (size_t i = 0; i < block->count; i++)
            squares[i] += lr_col(q, j)[i] * lr_col(q, j)[i];
    for (size_t i = 0; i < block->count; i++)
        work->lengths[block->first + i] = (float)sqrt(squares[i] < 1e60 ? squares[i] : 1e60);
}

linreg_status lr_whitened_lengths(const lr_plane *plane, float *lengths) {
    pass work = {.plane = plane};
    work.lengths = lengths;
    return run(&work, (lr_some_rows){0}, lr_whitened_terms(plane) + 1,
               (lr_visitor){write_lengths, lr_collect_nothing, NULL, LINREG_STAGE_REDUCE});
}

/* Whitening is linear, so the centred rows are added up first. */
static void add_rows(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    (void)ahead;
    const pass *work = context;
    const lr_system *system = &work->plane->solution->system;
    const size_t ones = work->plane->data.design.intercept;
    double *sum = lr_col(work->room, 2 * slot), *factors = lr_col(work->room, 2 * slot + 1);
    double total = 0;
    lr_block_round(block);
    for (size_t i = 0, row = block->first; i < block->count; i++, row++)
        total += factors[i] = lr_plane_weight(work->plane, row) * work->pulls[1 + work->sides[row]];
    sum[0] += ones ? total : 0;
    for (size_t place = 0; place < system->basic; place++)
        sum[ones + place] +=
            lr_kernels()->dot(factors, lr_col(block->values, system->order[place]), block->count);
}

static void collect_sum(void *context, size_t slot) {
    const pass *work = context;
    lr_kernels()->axpy(1, lr_col(work->room, 2 * slot), work->out.values, work->out.rows);
    memset(lr_col(work->room, 2 * slot), 0, work->out.rows * sizeof(double));
}

linreg_status lr_whitened_sum(const lr_plane *plane, const signed char *sides,
                              const double pulls[3], double *sum) {
    const lr_system *system = &plane->solution->system;
    pass work = {.plane = plane, .sides = sides, .pulls = pulls};
    work.out = lr_mat_of(sum, lr_whitened_terms(plane), 1);
    lr_mat_clear(work.out);
    LR_TRY(run(&work, (lr_some_rows){0}, 2,
               (lr_visitor){add_rows, collect_sum, NULL, LINREG_STAGE_REDUCE}));
    double *features = sum + plane->data.design.intercept;
    for (size_t place = 0; place < system->basic; place++)
        features[place] *= shrinkage(plane, place);
    lr_forward_solve(system->factor, features);
    return LINREG_OK;
}

linreg_status lr_move_whitened(lr_plane *plane, const double *d) {
    const lr_system *system = &plane->solution->system;
    const size_t ones = plane->data.design.intercept;
    const lr_mark mark = lr_arena_mark(plane->arena);
    double *move = lr_take_zeros(plane->arena, system->active, sizeof(double));
    LR_TRY(plane->arena->status);
    memcpy(move, d + ones, system->basic * sizeof(double));
    lr_back_solve(system->factor, move);
    LR_TRY(lr_minimise_norm(plane->arena, system, move));
    lr_dd *intercept = &plane->w[plane->features];
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double change = move[place] * shrinkage(plane, place);
        plane->w[j] = lr_dd_add(plane->w[j], lr_dd_of(change));
        *intercept = lr_dd_add(
            *intercept, lr_two_product(change, plane->frame.shifts[j] - centre_of(plane, j)));
    }
    *intercept = lr_dd_add(*intercept, lr_dd_of(ones ? d[0] : 0));
    lr_arena_rewind(plane->arena, mark);
    return LINREG_OK;
}
