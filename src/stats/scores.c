/* Workers make the scores of a task's rows side by side, and the meat takes the tasks in order. So
   clusters need only one table of sums, and windows can run from one task into the next. */
#include "stats/scores.h"

#include "stats/points.h"

enum {
    TASK_CELLS = 1 << 15,   /* so that a task's scores stay in the cache */
    LEAST_WORKER_TASKS = 16 /* several times what starting a thread costs */
};

typedef struct {
    const lr_sample *sample;
    lr_meat *meat;
    double *slopes, constant; /* r = y - constant - slopes . x, in the frame */
    size_t task_rows;
    lr_block *blocks; /* for each worker */
    lr_mat *slots;
} scoring;

/* The first column takes share times residual, and the others are made from that. */
static lr_mat score_block(const scoring *pass, const lr_block *block, lr_mat scores) {
    const lr_sample *sample = pass->sample;
    const linreg_model *model = sample->model;
    const double share = lr_share_of_weight(sample), *y = lr_col(block->values, sample->y);
    double *restrict r = scores.values;
    for (size_t i = 0; i < scores.rows; i++)
        r[i] = y[i] - pass->constant;
    for (size_t j = 0; j < model->problem.design.features; j++)
        lr_kernels()->axpy(-pass->slopes[j], lr_col(block->values, j), r, scores.rows);
    for (size_t i = 0; i < scores.rows; i++)
        r[i] *= block->weights ? share * block->weights[i] : share;
    for (size_t k = 1; k < scores.cols; k++) {
        const double *restrict x = lr_col(block->values, model->order[k - 1]);
        double *restrict score = lr_col(scores, k);
        for (size_t i = 0; i < scores.rows; i++)
            score[i] = r[i] * x[i];
    }
    if (!model->problem.design.intercept || sample->within)
        lr_kernels()->fill(0, r, scores.rows);
    return lr_present_rows(sample, block, scores);
}

static void work(void *context, size_t task, size_t worker, size_t slot) {
    const scoring *pass = context;
    lr_block block = pass->blocks[worker]; /* a copy, so that workers share no cache line */
    lr_mat scores = pass->slots[slot];
    const size_t end = lr_min((task + 1) * pass->task_rows, pass->sample->data.rows);
    scores.rows = 0;
    for (size_t first = task * pass->task_rows; first < end; first += block.count) {
        lr_sample_read(pass->sample, &block, first, lr_min(block.capacity, end - first));
        const lr_mat room = lr_part(scores, scores.rows, 0, block.count, scores.cols);
        scores.rows += score_block(pass, &block, room).rows;
    }
    pass->slots[slot] = scores;
}

static void collect(void *context, size_t slot) {
    const scoring *pass = context;
    (void)lr_meat_add(pass->meat, pass->slots[slot]);
}

static linreg_status take_room(lr_arena *arena, scoring *pass, size_t workers) {
    const lr_sample *sample = pass->sample;
    const size_t features = sample->model->problem.design.features;
    pass->slopes = lr_take(arena, features, sizeof(double));
    pass->blocks = lr_take(arena, workers, sizeof(lr_block));
    pass->slots = lr_take(arena, lr_loop_slots(workers), sizeof(lr_mat));
    LR_TRY(arena->status);
    pass->constant = sample->lows[sample->y];
    for (size_t j = 0; j < features; j++) {
        pass->slopes[j] = lr_sample_slope(sample, 0, j);
        pass->constant -= pass->slopes[j] * sample->lows[j];
    }
    for (size_t slot = 0; slot < lr_loop_slots(workers); slot++)
        pass->slots[slot] =
            lr_take_mat(arena, pass->task_rows + LR_PAD, lr_dimensions(sample->model));
    for (size_t worker = 0; worker < workers; worker++)
        LR_TRY(lr_block_init(arena, &sample->data, lr_block_rows(&sample->data),
                             &pass->blocks[worker]));
    return arena->status;
}

linreg_status lr_add_scores(lr_arena *arena, const lr_sample *sample, lr_meat *meat) {
    const size_t rows = sample->data.rows, capacity = lr_block_rows(&sample->data);
    const size_t blocks = lr_divide_up(TASK_CELLS, capacity * lr_dimensions(sample->model));
    scoring pass = {sample, meat, .task_rows = lr_min(capacity * blocks, rows)};
    const size_t tasks = lr_divide_up(rows, pass.task_rows);
    /* The meat is a third of the work, and takes one task at a time. */
    const size_t workers = lr_min(lr_min(sample->run->threads, 4), 1 + tasks / LEAST_WORKER_TASKS);
    LR_TRY(take_room(arena, &pass, workers));
    return lr_parallel(&(lr_loop){tasks, workers, work, collect, &pass, sample->stage},
                       sample->run);
}

void lr_standardize_scores(const lr_sample *sample, lr_mat rows) {
    for (size_t k = 1; k < rows.cols; k++) {
        const size_t j = sample->model->order[k - 1];
        for (size_t i = 0; i < rows.rows; i++)
            lr_col(rows, k)[i] = (lr_col(rows, k)[i] - sample->lows[j] * rows.values[i]) /
                                 lr_sample_spread(sample, j);
    }
}
