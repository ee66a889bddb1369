/* In double, a row's leverage is its share of the weight times the square of its whitened point,
   plus its leverage in any absorbed effects. Its residual comes from centred values, so that an
   offset in x or y costs no digits. The pass notes each figure that rounding may have spoilt. */
#include "infer/influence.h"

#include "infer/points.h"
#include "kernels/scores.h"

#include <float.h>

enum {
    USUAL_TASKS = 64,
    LEAST_TASK_CYCLES = 1 << 20, /* several times what starting a thread costs */
    MOST_TASK_CYCLES = 1 << 28,  /* so that progress is reported several times a second */
    MOST_SCRATCH_CELLS = 1 << 25
};

typedef struct lr_pass_worker {
    lr_block block;
    lr_influence rows;
    size_t tiny_residuals; /* those with under 9 digits */
    size_t lone_row;
    bool inaccurate;
    linreg_status status;
} worker;

static void take_shares(const lr_sample *sample, const lr_block *block, lr_influence *rows) {
    const size_t padded = lr_round_up(block->count, LR_PAD);
    rows->block = block;
    rows->residuals.rows = rows->points.rows = padded;
    lr_kernels()->fill(block->weights ? 0 : lr_share_of_weight(sample), rows->shares, block->count);
    lr_kernels()->fill(0, rows->shares + block->count, padded - block->count);
    if (block->weights)
        lr_kernels()->axpy(lr_share_of_weight(sample), block->weights, rows->shares, block->count);
}

static void read_by_hat(const lr_pass *pass, lr_influence *rows, size_t first, size_t count) {
    const lr_sample *sample = pass->sample;
    take_shares(sample, lr_hat_read(pass->hat, first, count), rows);
    for (size_t i = 0; i < count; i++) {
        lr_hat_select(pass->hat, i);
        if (pass->needs & LR_NEEDS_LEVERAGES)
            rows->leverages[i] = lr_hat_leverage(pass->hat, &rows->complements[i]);
        for (size_t t = 0; t < sample->targets; t++)
            lr_col(rows->residuals, t)[i] = sample->model->fits[sample->target + t].residual > 0
                                                ? lr_hat_residual(pass->hat, t)
                                                : 0;
        if (pass->needs & LR_NEEDS_POINTS)
            lr_hat_apply_bread(pass->hat, lr_cols(rows->points, 0, lr_dimensions(sample->model)),
                               i);
    }
}

/* A complement under `least` times its leverage has too few digits, and one a thousand times
   smaller is taken as 0. */
static void find_leverages(const lr_sample *sample, worker *own) {
    const lr_influence *rows = &own->rows;
    const size_t first = own->block.first, count = own->block.count;
    const double least = lr_factor_error(sample->model) / LR_TOLERATED_ERROR;
    const double none = fmin(least / 1000, 1e-3);
    size_t too_near_one = 0, tiny = 0;
    for (size_t i = 0; i < count; i++) {
        const double h = rows->leverages[i] * rows->shares[i] +
                         (sample->effect_leverages ? sample->effect_leverages[first + i] : 0);
        too_near_one += 1 - h < least * h;
        rows->leverages[i] = h;
        rows->complements[i] = 1 - h < none ? 0 : 1 - h;
    }
    for (size_t t = 0; t < sample->targets; t++) {
        const double *residuals = lr_col(rows->residuals, t);
        const double limit = 1e9 * lr_residual_error(sample, t);
        for (size_t i = 0; i < count; i++)
            tiny += (rows->shares[i] > 0) & (fabs(residuals[i]) < limit);
    }
    own->inaccurate |= too_near_one > 0 || least > 1;
    own->tiny_residuals += tiny;
}

static void read_in_double(const lr_pass *pass, worker *own, size_t first, size_t count) {
    const lr_sample *sample = pass->sample;
    const size_t features = sample->model->problem.design.features;
    lr_influence *rows = &own->rows;
    lr_sample_read(sample, &own->block, first, count);
    take_shares(sample, &own->block, rows);
    const lr_mat x = lr_cols(own->block.values, 0, features);
    for (size_t t = 0; t < sample->targets; t++)
        lr_score_kernels()->residuals(x, lr_col(own->block.values, sample->y + t),
                                      pass->slopes + t * (1 + features),
                                      lr_col(rows->residuals, t));
    if (pass->needs)
        lr_score_kernels()->whiten(x, sample->model->order, pass->whitening,
                                   !sample->model->restriction.values, rows->points,
                                   rows->leverages, rows->ahead);
    if (pass->needs & LR_NEEDS_LEVERAGES)
        find_leverages(sample, own);
}

static void find_lone_row(const lr_sample *sample, worker *own) {
    const lr_block *block = own->rows.block;
    for (size_t i = 0, row = block->first; i < block->count; i++, row++)
        if (own->rows.complements[i] == 0 && !(sample->singletons && sample->singletons[row]))
            own->lone_row = lr_min(own->lone_row, row);
}

static void work(void *context, size_t task, size_t number, size_t slot) {
    const lr_pass *pass = context;
    const lr_dataset *data = &pass->sample->data;
    worker own = pass->workers[number]; /* a copy, so that workers share no cache line */
    const size_t start = task * pass->task_rows, end = lr_min(start + pass->task_rows, data->rows);
    const size_t capacity = lr_block_rows(data);
    size_t first = start;
    for (size_t wanted = pass->lead_in; wanted > 0 && first > 0;)
        wanted -= lr_row_is_present(data, --first);
    for (first -= first % LR_PAD; first < end && own.status == LINREG_OK;) {
        const size_t count = lr_min(capacity, (first < start ? start : end) - first);
        const size_t later = lr_min(first + 2 * capacity, end);
        lr_ahead ahead[LR_AHEAD_LINKS];
        lr_block_ahead(data, later, lr_min(capacity, end - later), own.rows.ahead = ahead);
        own.rows.is_lead_in = first < start;
        if (pass->hat)
            read_by_hat(pass, &own.rows, first, count);
        else
            read_in_double(pass, &own, first, count);
        if (pass->needs & LR_NEEDS_LEVERAGES)
            find_lone_row(pass->sample, &own);
        own.status = pass->visit(pass->context, &own.rows, task == 0 ? 0 : 1 + slot);
        first += count;
        if (pass->loop.tasks == 1 && own.status == LINREG_OK)
            own.status = lr_sample_report(pass->sample, first);
    }
    own.rows.ahead = NULL;
    own.rows.block = NULL;
    pass->workers[number] = own;
}

static void collect(void *context, size_t slot) {
    const lr_pass *pass = context;
    pass->collect(pass->context, 1 + slot);
}

/* A large part is costly to collect, so tasks are made long beside it. They depend on the shape of
   the work alone, and never on the threads. */
static void plan_tasks(lr_pass *pass) {
    const lr_sample *sample = pass->sample;
    const size_t rows = sample->data.rows, size = lr_dimensions(sample->model);
    const size_t cycles = 4 * lr_dataset_width(&sample->data) + size * size / 8;
    const size_t kept = pass->part_rows + 1;
    const size_t usual =
        lr_min(lr_max(rows / USUAL_TASKS, LEAST_TASK_CYCLES / cycles), MOST_TASK_CYCLES / cycles);
    const size_t fewest = rows / lr_max(usual, 4 * kept) > 1 ? 2 : 1;
    const size_t wanted = lr_max(rows / lr_max(usual, 40 * kept), fewest);
    const bool threaded = pass->threaded && !pass->hat;
    pass->task_rows = lr_round_up(lr_divide_up(rows, threaded ? wanted : 1), LR_PAD);
    const size_t tasks = lr_divide_up(rows, pass->task_rows);
    const size_t workers =
        lr_min(lr_min(tasks, sample->run->threads),
               lr_min(LR_MOST_WORKERS, 1 + MOST_SCRATCH_CELLS / (2 * kept * size)));
    pass->loop = (lr_loop){tasks, workers,      work, pass->collect && tasks > 1 ? collect : NULL,
                           pass,  sample->stage};
    pass->parts = tasks > 1 ? 1 + lr_min(lr_loop_slots(workers), tasks) : 1;
}

/* For each target, the constant and the slopes that predict it in the frame. */
static void take_slopes(const lr_sample *sample, double *slopes) {
    const size_t features = sample->model->problem.design.features;
    for (size_t t = 0; t < sample->targets; t++, slopes += 1 + features) {
        slopes[0] = sample->lows[sample->y + t];
        for (size_t j = 0; j < features; j++) {
            slopes[1 + j] = lr_sample_slope(sample, t, j);
            slopes[0] -= slopes[1 + j] * sample->lows[j];
        }
    }
}

/* Whitening is linear, so the whitened axes are its matrix. The kernel takes that transposed. */
static linreg_status find_whitening(lr_arena *arena, lr_pass *pass) {
    const linreg_model *model = pass->sample->model;
    const size_t size = lr_dimensions(model);
    pass->whitening = lr_take_mat(arena, lr_round_up(size, LR_PAD), size);
    const lr_mark mark = lr_arena_mark(arena);
    lr_points axes;
    LR_TRY(lr_take_axes(arena, model, &axes));
    LR_TRY(lr_whiten_sums(arena, pass->sample, &axes));
    lr_transpose(axes.whitened, pass->whitening);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_plan_pass(lr_arena *arena, lr_pass *pass) {
    const lr_sample *sample = pass->sample;
    const size_t capacity = lr_block_rows(&sample->data);
    const size_t stride = (lr_divide_up(capacity, LR_PAD) | 1) * LR_PAD;
    plan_tasks(pass);
    pass->slopes = lr_take(arena, sample->targets, (1 + sample->y) * sizeof(double));
    pass->workers = lr_take(arena, pass->loop.workers, sizeof(worker));
    LR_TRY(arena->status);
    take_slopes(sample, pass->slopes);
    for (worker *own = pass->workers; own < pass->workers + pass->loop.workers; own++) {
        *own = (worker){.lone_row = LINREG_NOWHERE};
        own->rows.shares = lr_take(arena, stride, sizeof(double));
        own->rows.leverages = lr_take(arena, stride, sizeof(double));
        own->rows.complements = lr_take(arena, stride, sizeof(double));
        own->rows.residuals = lr_take_mat(arena, stride, sample->targets);
        own->rows.points =
            lr_take_mat(arena, stride, lr_round_up(lr_dimensions(sample->model) + 1, LR_PAD));
        LR_TRY(pass->hat ? arena->status
                         : lr_block_init(arena, &sample->data, capacity, &own->block));
    }
    return pass->needs && !pass->hat ? find_whitening(arena, pass) : LINREG_OK;
}

linreg_status lr_run_pass(lr_pass *pass) {
    const lr_sample *sample = pass->sample;
    LR_TRY(lr_parallel(&pass->loop, pass->loop.tasks > 1 ? sample->run : NULL));
    size_t tiny_residuals = 0;
    pass->lone_row = LINREG_NOWHERE;
    for (const worker *own = pass->workers; own < pass->workers + pass->loop.workers; own++) {
        LR_TRY(own->status);
        tiny_residuals += own->tiny_residuals;
        pass->inaccurate |= own->inaccurate;
        pass->lone_row = lr_min(pass->lone_row, own->lone_row);
    }
    /* A few residuals are near 0 by chance, and nothing hangs on their last digits. */
    pass->inaccurate |= tiny_residuals > sample->data.present / 1000 * sample->targets;
    return LINREG_OK;
}

linreg_status lr_find_leverages(lr_arena *arena, lr_pass *pass) {
    pass->needs = LR_NEEDS_LEVERAGES;
    for (bool careful = lr_hat_is_faster(pass->sample, true);; careful = true) {
        LR_TRY(careful ? lr_hat_new(arena, pass->sample, true, &pass->hat) : LINREG_OK);
        pass->inaccurate = false;
        LR_TRY(lr_plan_pass(arena, pass));
        LR_TRY(lr_run_pass(pass));
        if (!pass->inaccurate || !lr_can_have_hat(pass->sample))
            return LINREG_OK;
    }
}
