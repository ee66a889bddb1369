/* In double, a row's leverage is its share of the weight times the square of its whitened point,
   plus its leverage in any absorbed effects. Its residual comes from centred values, so that an
   offset in x or y costs no digits. */
#include "infer/influence.h"

#include "kernels/scores.h"

#include <stdatomic.h>

enum {
    USUAL_TASKS = 64,
    LEAST_TASK_CYCLES = 1 << 20, /* several times what starting a thread costs */
    MOST_TASK_CYCLES = 1 << 28,  /* so that the caller's thread never waits long for another */
    MOST_SCRATCH_CELLS = 1 << 25
};

/* With no hat, a complement counts as 0 once it has 3 digits fewer than is tolerated. */
static const double lost_digits = 1e-3;

typedef struct {
    lr_block block;
    lr_influence rows;
    size_t lone_row;
    bool inaccurate;
} worker;

typedef struct {
    lr_arena *arena; /* for the caller's thread alone */
    lr_pass *pass;
    size_t task_rows, collected;
    lr_mat whitening, slots;
    worker *workers;
    atomic_bool stopped;
} running_pass;

static void read_by_hat(const lr_pass *pass, lr_influence *rows) {
    for (size_t i = 0; i < rows->count; i++) {
        rows->shares[i] = lr_hat_select(pass->hat, rows->first + i);
        if (pass->needs & LR_NEEDS_LEVERAGES)
            rows->leverages[i] = lr_hat_leverage(pass->hat, &rows->complements[i]);
        for (size_t t = 0; t < rows->residuals.cols; t++)
            lr_col(rows->residuals, t)[i] = lr_hat_residual(pass->hat, t);
        if (pass->needs & LR_NEEDS_WHITENING)
            lr_hat_apply_bread(pass->hat, lr_part(rows->points, i, 0, 1, rows->points.cols));
    }
}

/* Returns whether every complement has enough digits. Its error is the factor's share of the
   leverage. */
static bool find_leverages(const lr_sample *sample, const lr_influence *rows) {
    const double least = lr_factor_error(sample->model) / LR_TOLERATED_ERROR;
    const double none = lost_digits * fmin(least, 1);
    const double *absorbed = sample->effect_leverages;
    size_t too_near_one = 0;
    for (size_t i = 0, count = rows->count; i < count; i++) {
        const double h =
            rows->leverages[i] * rows->shares[i] + (absorbed ? absorbed[rows->first + i] : 0);
        too_near_one += 1 - h < least * h;
        rows->leverages[i] = h;
        rows->complements[i] = 1 - h < none ? 0 : 1 - h;
    }
    return too_near_one == 0 && least <= 1;
}

/* The basis's columns serve where they lie in the block, if they come first there and in order. */
static void find_plain_points(const lr_sample *sample, const lr_block *block, lr_influence *rows) {
    const linreg_model *model = sample->model;
    const size_t basic = model->factor.rows;
    bool in_place = true;
    for (size_t k = 0; k < basic; k++)
        in_place &= model->order[k] == k;
    if (in_place)
        rows->points = lr_cols(block->values, 0, basic + 1);
    for (size_t k = 0; !in_place && k < basic; k++)
        lr_mat_copy(lr_cols(block->values, model->order[k], 1), lr_cols(rows->points, k, 1));
    lr_kernels()->fill(lr_has_constant(model), lr_col(rows->points, basic), rows->count);
}

/* Returns whether the leverages are accurate. */
static bool read_in_double(const running_pass *run, lr_block *block, lr_influence *rows) {
    const lr_sample *sample = run->pass->sample;
    const unsigned needs = run->pass->needs;
    lr_sample_read(sample, block, rows->first, rows->count);
    const lr_mat x = lr_cols(block->values, 0, sample->y);
    if (block->weights)
        lr_kernels()->copy(block->weights, false, rows->count, sample->share, 0, rows->shares);
    else
        lr_kernels()->fill(sample->share, rows->shares, rows->count);
    for (size_t t = 0; needs & LR_NEEDS_RESIDUALS && t < rows->residuals.cols; t++)
        lr_score_kernels()->residuals(x, lr_col(block->values, sample->y + t),
                                      lr_col(sample->slopes, t), lr_col(rows->residuals, t));
    if (run->whitening.values)
        lr_score_kernels()->whiten(x, sample->model->order, run->whitening,
                                   !sample->model->restriction.values, rows->points,
                                   rows->leverages, rows->ahead);
    else
        find_plain_points(sample, block, rows);
    return !(needs & LR_NEEDS_LEVERAGES) || find_leverages(sample, rows);
}

static void visit_block(const running_pass *run, worker *own) {
    const lr_pass *pass = run->pass;
    const bool *singletons = pass->sample->singletons;
    lr_influence *rows = &own->rows;
    rows->residuals.rows = rows->points.rows = lr_round_up(rows->count, LR_PAD);
    lr_kernels()->fill(0, rows->shares + rows->count, rows->points.rows - rows->count);
    if (pass->hat)
        read_by_hat(pass, rows);
    else
        own->inaccurate |= !read_in_double(run, &own->block, rows);
    if (rows->residuals.cols == 1)
        rows->scratch = rows->points;
    const bool may_be_lone = pass->needs & LR_NEEDS_LEVERAGES && (pass->hat || own->inaccurate);
    for (size_t i = 0, row = rows->first; may_be_lone && i < rows->count; i++, row++)
        if (rows->complements[i] == 0 && !(singletons && singletons[row]))
            own->lone_row = lr_min(own->lone_row, row);
    pass->visit(pass->context, rows);
}

/* About what a row costs. */
static size_t row_cycles(const lr_sample *sample) {
    const size_t size = lr_dimensions(sample->model);
    return 4 * lr_dataset_width(&sample->data) + sample->data.targets * size * size / 8;
}

/* The first task adds straight into the pass's sums. */
static void work(void *context, size_t task, size_t number, size_t slot) {
    running_pass *run = context;
    const lr_pass *pass = run->pass;
    const lr_dataset *data = &pass->sample->data;
    const size_t start = task * run->task_rows, end = lr_min(start + run->task_rows, data->rows);
    const size_t capacity = lr_pass_rows(pass->sample, pass->lead_in);
    const double block_cycles =
        (double)(capacity * row_cycles(pass->sample) * (pass->hat ? 32 : 1));
    worker own = run->workers[number]; /* a copy, so that workers share no cache line */
    lr_ahead ahead[LR_AHEAD_LINKS];
    own.rows.ahead = ahead;
    own.rows.sums = task == 0 ? pass->sums : lr_col(run->slots, slot);
    memset(own.rows.sums, 0, pass->cells * sizeof(double));
    size_t first = start;
    for (size_t wanted = pass->lead_in; wanted > 0 && first > 0;)
        wanted -= lr_row_is_present(data, --first);
    for (first -= first % LR_PAD; first < end && !run->stopped; first += own.rows.count) {
        const size_t later = lr_min(first + 2 * capacity, end);
        lr_block_ahead(data, later, lr_min(capacity, end - later), ahead);
        own.rows.first = first;
        own.rows.is_lead_in = first < start;
        own.rows.count = lr_min(capacity, (first < start ? start : end) - first);
        visit_block(run, &own);
        if (number == 0 && lr_progress_at(run->arena, block_cycles, first, data->rows) != LINREG_OK)
            run->stopped = true;
    }
    run->workers[number].lone_row = own.lone_row;
    run->workers[number].inaccurate = own.inaccurate;
}

static void collect(void *context, size_t slot) {
    running_pass *run = context;
    if (run->collected++ > 0)
        lr_kernels()->axpy(1, lr_col(run->slots, slot), run->pass->sums, run->pass->cells);
}

/* Large sums are costly to collect, so a task has 40 rows for each row of them, though two tasks
   pay with 2. The tasks depend on the shape of the work alone, and never on the threads. */
static lr_loop plan_tasks(running_pass *run) {
    const lr_pass *pass = run->pass;
    const size_t rows = pass->sample->data.rows, cycles = row_cycles(pass->sample);
    const size_t kept =
        pass->cells / (lr_dimensions(pass->sample->model) * pass->sample->data.targets) + 1;
    const size_t usual =
        lr_min(lr_max(rows / USUAL_TASKS, LEAST_TASK_CYCLES / cycles), MOST_TASK_CYCLES / cycles);
    const size_t fewest = rows / lr_max(usual, 2 * kept) > 1 ? 2 : 1;
    const size_t wanted = lr_max(rows / lr_max(usual, 40 * kept), fewest);
    run->task_rows =
        lr_round_up(lr_divide_up(rows, pass->serial || pass->hat ? 1 : wanted), LR_PAD);
    const size_t tasks = lr_divide_up(rows, run->task_rows);
    const size_t workers =
        lr_min(lr_min(tasks, pass->sample->run->threads),
               lr_min(LR_MOST_WORKERS, 1 + MOST_SCRATCH_CELLS / (2 * pass->cells + 1)));
    return (lr_loop){tasks, workers, work, collect, .context = run};
}

/* Columns lie an odd number of cache lines apart, so that they don't compete for the same sets. */
static linreg_status take_worker(lr_arena *arena, const lr_pass *pass, worker *own) {
    const lr_dataset *data = &pass->sample->data;
    const size_t capacity = lr_pass_rows(pass->sample, pass->lead_in);
    const size_t stride = (capacity / LR_PAD | 1) * LR_PAD;
    const size_t cols = lr_round_up(lr_dimensions(pass->sample->model) + 1, LR_PAD);
    *own = (worker){.lone_row = LINREG_NOWHERE};
    own->rows.shares = lr_take(arena, stride, sizeof(double));
    own->rows.leverages = lr_take(arena, stride, sizeof(double));
    own->rows.complements = lr_take(arena, stride, sizeof(double));
    own->rows.residuals = lr_take_mat(arena, stride, data->targets);
    own->rows.points = lr_take_mat(arena, stride, cols);
    own->rows.points.cols = lr_dimensions(pass->sample->model);
    own->rows.scratch = lr_take_mat(arena, stride, data->targets > 1 ? own->rows.points.cols : 0);
    return pass->hat ? arena->status : lr_block_init(arena, data, capacity, &own->block);
}

/* Whitening is linear, so the whitened axes are its matrix. The kernel takes that transposed. */
static linreg_status find_whitening(lr_arena *arena, const lr_sample *sample, lr_mat *whitening) {
    const size_t size = lr_dimensions(sample->model);
    lr_mat axes;
    *whitening = lr_take_mat(arena, lr_round_up(size, LR_PAD), size);
    LR_TRY(lr_take_axes(arena, sample->model, &axes));
    LR_TRY(lr_whiten_sums(arena, sample, axes));
    lr_transpose(axes, *whitening);
    return LINREG_OK;
}

linreg_status lr_run_pass(lr_arena *arena, lr_pass *pass) {
    running_pass run = {arena, .pass = pass};
    const lr_loop loop = plan_tasks(&run);
    const size_t slots = loop.tasks > 1 ? lr_min(lr_loop_slots(loop.workers), loop.tasks) : 0;
    pass->sums = lr_take(arena, pass->cells, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    run.slots.stride = lr_round_up(pass->cells, LR_PAD);
    run.slots.values = lr_take(arena, slots, run.slots.stride * sizeof(double));
    run.workers = lr_take(arena, loop.workers, sizeof(worker));
    LR_TRY(arena->status);
    for (size_t k = 0; k < loop.workers; k++)
        LR_TRY(take_worker(arena, pass, &run.workers[k]));
    if (pass->needs & (LR_NEEDS_LEVERAGES | LR_NEEDS_WHITENING) && !pass->hat)
        LR_TRY(find_whitening(arena, pass->sample, &run.whitening));
    (void)lr_parallel(&loop, NULL);
    pass->inaccurate = false;
    pass->lone_row = LINREG_NOWHERE;
    for (size_t k = 0; k < loop.workers; k++) {
        pass->inaccurate |= run.workers[k].inaccurate;
        pass->lone_row = lr_min(pass->lone_row, run.workers[k].lone_row);
    }
    lr_arena_rewind(arena, mark);
    return arena->status;
}

/* The places may lie anywhere in a large table, so they are all fetched first. */
void lr_store_rows(lr_mat rows, const uint32_t *places, lr_mat table) {
    for (size_t i = 0; i < rows.rows; i++) {
        const double *place = lr_col(table, lr_min(places[i], table.cols - 1));
        __builtin_prefetch(place, 1);
        __builtin_prefetch(place + rows.cols - 1, 1);
    }
    for (size_t i = 0; i < rows.rows; i++)
        for (size_t k = 0; places[i] < table.cols && k < rows.cols; k++)
            lr_col(table, places[i])[k] = lr_col(rows, k)[i];
}

linreg_status lr_repeat_by_hat(lr_arena *arena, lr_pass *pass) {
    if (pass->hat || !lr_can_have_hat(pass->sample))
        return LINREG_OK;
    LR_TRY(lr_hat_new(arena, pass->sample, pass->needs & LR_NEEDS_LEVERAGES, &pass->hat));
    return lr_run_pass(arena, pass);
}

linreg_status lr_run_accurate_pass(lr_arena *arena, lr_pass *pass) {
    const lr_sample *sample = pass->sample;
    if (lr_hat_is_faster(sample, pass->needs & LR_NEEDS_LEVERAGES, 0) ||
        (pass->needs & LR_NEEDS_RESIDUALS && lr_can_have_hat(sample) &&
         !lr_has_accurate_residuals(sample)))
        return lr_repeat_by_hat(arena, pass);
    LR_TRY(lr_run_pass(arena, pass));
    return pass->inaccurate ? lr_repeat_by_hat(arena, pass) : LINREG_OK;
}
