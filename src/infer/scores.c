/* Each task adds up a meat of its own, and those are collected in order. A table of clusters is
   costly to collect, and a window must be led in by the rows before the task, so tasks are made
   long beside both. */
#include "infer/scores.h"

#include "infer/points.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"
#include "summary/reduce.h"

enum {
    USUAL_TASKS = 64,
    LEAST_TASK_CYCLES = 1 << 20, /* several times what starting a thread costs */
    MOST_TASK_CYCLES = 1 << 28,
    MOST_SCRATCH_CELLS = 1 << 25
};

typedef struct {
    lr_block block;
    lr_mat scores;
} worker_room;

typedef struct {
    const lr_sample *sample;
    lr_score_rule rule;
    size_t task_rows;
    worker_room *rooms;
    lr_meat *whole, *slots; /* the first task adds to the whole itself */
    size_t collected;
} scoring;

static lr_mat read_scores(const scoring *pass, worker_room *room, size_t first, size_t end,
                          lr_ahead *ahead) {
    const lr_sample *sample = pass->sample;
    const lr_design *design = &sample->model->problem.design;
    lr_block *block = &room->block;
    lr_sample_read(sample, block, first, lr_min(block->capacity, end - first));
    room->scores.rows = block->count;
    lr_score_kernels()->score(&pass->rule, lr_cols(block->values, 0, design->features),
                              lr_col(block->values, sample->y), block->weights, room->scores,
                              ahead);
    if (!design->intercept || sample->within)
        lr_kernels()->fill(0, room->scores.values, block->count);
    return room->scores;
}

/* A row to start from, so that the first window of a task is full. */
static size_t lead_in_row(const scoring *pass, size_t first) {
    for (size_t wanted = pass->whole->window - 1; wanted > 0 && first > 0;)
        wanted -= lr_row_is_present(&pass->sample->data, --first);
    return first / LR_PAD * LR_PAD;
}

static void work(void *context, size_t task, size_t worker, size_t slot) {
    const scoring *pass = context;
    const lr_dataset *data = &pass->sample->data;
    worker_room room = pass->rooms[worker]; /* copies, so that workers share no cache line */
    lr_meat meat = task == 0 ? *pass->whole : pass->slots[slot];
    const size_t start = task * pass->task_rows, end = lr_min(start + pass->task_rows, data->rows);
    for (size_t first = lead_in_row(pass, start); first < start; first += room.block.count)
        lr_meat_lead_in(&meat, &room.block, read_scores(pass, &room, first, start, NULL));
    for (size_t first = start; first < end; first += room.block.count) {
        const size_t later = lr_min(first + 2 * room.block.capacity, end);
        lr_ahead ahead[LR_AHEAD_LINKS];
        lr_block_ahead(data, later, lr_min(room.block.capacity, end - later), ahead);
        (void)lr_meat_add(&meat, &room.block, read_scores(pass, &room, first, end, ahead), ahead);
    }
    if (end == data->rows)
        (void)lr_meat_lead_out(&meat, room.scores);
}

static void collect(void *context, size_t slot) {
    scoring *pass = context;
    if (pass->collected++ > 0)
        lr_meat_collect(pass->whole, &pass->slots[slot]);
}

/* The tasks depend on the shape of the work alone, and never on the threads. */
static lr_loop plan_loop(scoring *pass) {
    const lr_sample *sample = pass->sample;
    const lr_clusters *clusters = pass->whole->clusters;
    const size_t rows = sample->data.rows, size = lr_dimensions(sample->model);
    const size_t cycles =
        4 * lr_dataset_width(&sample->data) + (clusters->count ? 0 : size * size / 8);
    size_t kept = pass->whole->window + size; /* rows of numbers, in each meat */
    for (size_t k = 0; k < clusters->count; k++)
        kept += clusters->groupings[k].count;
    const size_t usual =
        lr_min(lr_max(rows / USUAL_TASKS, LEAST_TASK_CYCLES / cycles), MOST_TASK_CYCLES / cycles);
    const size_t fewest = rows / lr_max(usual, 4 * kept) > 1 ? 2 : 1;
    const size_t wanted = lr_max(rows / lr_max(usual, 40 * kept), fewest);
    pass->task_rows = lr_round_up(lr_divide_up(rows, wanted), LR_PAD);
    const size_t tasks = lr_divide_up(rows, pass->task_rows);
    const size_t most =
        lr_min(lr_min(tasks, LR_MOST_WORKERS), 1 + MOST_SCRATCH_CELLS / (2 * kept * size));
    return (lr_loop){tasks, lr_min(sample->run->threads, most), work, collect, pass, sample->stage};
}

static linreg_status take_room(lr_arena *arena, scoring *pass, const lr_loop *loop) {
    const lr_dataset *data = &pass->sample->data;
    const size_t slots = lr_min(lr_loop_slots(loop->workers), loop->tasks);
    const size_t capacity = lr_block_rows(data);
    pass->rooms = lr_take(arena, loop->workers, sizeof *pass->rooms);
    pass->slots = lr_take(arena, slots, sizeof *pass->slots);
    LR_TRY(arena->status);
    for (size_t slot = loop->tasks > slots ? 0 : 1; slot < slots; slot++) {
        pass->slots[slot] = *pass->whole;
        LR_TRY(lr_meat_init(arena, &pass->slots[slot]));
    }
    for (worker_room *room = pass->rooms; room < pass->rooms + loop->workers; room++) {
        room->scores = lr_take_mat(arena, (lr_divide_up(capacity, LR_PAD) | 1) * LR_PAD,
                                   pass->whole->total.cols);
        LR_TRY(lr_block_init(arena, data, capacity, &room->block));
    }
    return LINREG_OK;
}

linreg_status lr_add_scores(lr_arena *arena, lr_meat *meat) {
    const lr_sample *sample = meat->sample;
    const size_t features = sample->model->problem.design.features;
    double *slopes = lr_take(arena, features, sizeof(double));
    scoring pass = {
        sample,
        {slopes, sample->lows[sample->y], lr_share_of_weight(sample), sample->model->order},
        .whole = meat};
    const lr_loop loop = plan_loop(&pass);
    LR_TRY(take_room(arena, &pass, &loop));
    for (size_t j = 0; j < features; j++) {
        slopes[j] = lr_sample_slope(sample, 0, j);
        pass.rule.constant -= slopes[j] * sample->lows[j];
    }
    return lr_parallel(&loop, sample->run);
}

void lr_standardize_scores(const lr_sample *sample, lr_mat rows) {
    for (size_t k = 1; k < rows.cols; k++) {
        const size_t j = sample->model->order[k - 1];
        for (size_t i = 0; i < rows.rows; i++)
            lr_col(rows, k)[i] = (lr_col(rows, k)[i] - sample->lows[j] * rows.values[i]) /
                                 lr_sample_spread(sample, j);
    }
}

/* A reduction's factor is a root of the products about its own means. The row of those means
   completes it. */
static linreg_status root_of_reduction(lr_arena *arena, const lr_sample *sample,
                                       const lr_reduction *reduction, lr_mat root) {
    const lr_moments *moments = &reduction->moments;
    const lr_mat rows = lr_take_mat(arena, 1 + moments->features, root.cols);
    LR_TRY(arena->status);
    const double length = sqrt(moments->weight / moments->weight_scale);
    rows.values[0] = sample->model->problem.design.intercept ? length : 0;
    for (size_t k = 1; k < rows.cols; k++) {
        const size_t j = sample->model->order[k - 1];
        const lr_column *column = &moments->columns[j];
        const double spread = lr_sample_spread(sample, j);
        lr_col(rows, k)[0] = length * lr_sample_offset(sample, column, j) / spread;
        lr_kernels()->axpy(lr_sample_rescale(sample, column, j) / sqrt(moments->weight_scale) /
                               spread,
                           lr_col(reduction->factor, j), lr_col(rows, k) + 1, j + 1);
    }
    if (rows.rows > root.rows)
        return lr_absorb_rows(arena, root, rows, false, NULL);
    lr_mat_copy(rows, root);
    return LINREG_OK;
}

linreg_status lr_reduce_scores(lr_arena *arena, const lr_sample *sample, const double *squares,
                               lr_mat root) {
    const lr_run *run = sample->run ? sample->run : &(lr_run){.threads = 1};
    const linreg_matrix weights = linreg_vector(squares, sample->data.rows);
    lr_dataset data = sample->data;
    LR_TRY(lr_open_view(arena, &weights, "weights", &data.weights));
    LR_TRY(lr_count_rows(&data, run));
    if (data.present == 0)
        return LINREG_OK;
    lr_reduction reduction;
    LR_TRY(lr_reduce_categories(arena, &data, run, &reduction));
    return root_of_reduction(arena, sample, &reduction, root);
}
