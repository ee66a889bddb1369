/* The rows' weights: the caller's own, and 0 for a row that is skipped for a missing cell.
   A large fit keeps a bit for each row. Any other read looks at the cells again. */
#include "rows/dataset.h"

#include "kernels/cells.h"

enum {
    STEP = 2048,
    TASK_ROWS = 32 * STEP,
    MOST_WORKERS = 16
};

static void read_given_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                               double *weights) {
    const double no_shift = 0;
    if (!lr_has_given_weights(data))
        lr_kernels()->fill(scale, weights, count);
    else
        lr_view_read(&data->weights, first, &scale, &no_shift, lr_mat_of(weights, count, 1));
}

static void mark_columns_in_use(const lr_dataset *data, lr_row_list rows, size_t count,
                                uint64_t *marks) {
    const unsigned char *uses = data->design.uses;
    size_t start = data->design.skip_missing ? 0 : data->design.columns; /* or only the lags */
    for (size_t j = start; uses && j < data->x.cols; j++) {
        const bool only_target = uses[j] == (LR_USE_NUMBER | LR_USE_TARGET | LR_USE_FIT_ONLY);
        if (uses[j] && !(uses[j] & LR_USE_OPTIONAL) && !(only_target && data->design.own_gaps))
            continue;
        lr_view_mark(&data->x, rows, count, start, j - start, marks);
        start = j + 1;
    }
    lr_view_mark(&data->x, rows, count, start, data->x.cols - start, marks);
}

/* Marks those of up to STEP rows that have a missing cell, given their weights. */
static void mark_rows(const lr_dataset *data, size_t first, size_t count, const double *weights,
                      uint64_t *marks) {
    const lr_row_list rows = {first, NULL};
    for (size_t word = 0; word * 64 < count; word++)
        marks[word] = 0;
    if (lr_has_given_weights(data) && data->design.skip_missing)
        lr_mark_doubles(weights, count, marks);
    if (data->y.kind != LR_VIEW_NONE)
        mark_columns_in_use(data, rows, count, marks);
    if (data->design.skip_missing && !data->design.own_gaps)
        lr_view_mark(&data->y, rows, count, 0, data->y.cols, marks);
}

/* Copies the marks that were kept, unless the dataset is a copy that has other rows. */
static bool recall_marks(const lr_dataset *data, size_t first, size_t count, uint64_t *marks) {
    if (!data->skips || data->x.depth > 0 || data->x.values != data->skips_of)
        return false;
    const uint64_t *kept = data->skips + first / 64;
    for (size_t word = 0; word * 64 < count; word++) {
        marks[word] = kept[word] >> first % 64 | kept[word + 1] << 1 << (63 - first % 64);
        if (count - word * 64 < 64)
            marks[word] &= ((uint64_t)1 << (count - word * 64)) - 1;
    }
    return true;
}

/* Gives the marked rows the weight 0, and counts them. */
static size_t skip_rows(uint64_t *marks, size_t count, double *weights) {
    size_t skipped = 0;
    for (size_t i = 0; lr_pop_mark(marks, count, &i); skipped++)
        weights[i] = 0;
    return skipped;
}

void lr_read_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                     double *weights) {
    read_given_weights(data, first, count, scale, weights);
    for (size_t done = 0; data->skipped > 0 && done < count; done += STEP) {
        const size_t rows = lr_min(STEP, count - done);
        uint64_t marks[STEP / 64];
        if (!recall_marks(data, first + done, rows, marks))
            mark_rows(data, first + done, rows, weights + done, marks);
        skip_rows(marks, rows, weights + done);
    }
}

double lr_row_weight(const lr_dataset *data, size_t row) {
    if (data->skipped == 0)
        return !lr_has_given_weights(data) ? 1 : lr_view_cell(&data->weights, row, 0);
    double weight;
    lr_read_weights(data, row, 1, 1, &weight);
    return weight;
}

static linreg_status refuse_weight(const lr_dataset *data, size_t row) {
    const lr_view *weights = &data->weights;
    double weight = lr_view_cell(weights, row, 0);
    while ((isfinite(weight) && weight >= 0) || (isnan(weight) && data->design.skip_missing))
        weight = lr_view_cell(weights, ++row, 0);
    LR_TRY(lr_check_finite(weights, "weights", row, 0, weight));
    row = lr_source_row(weights, row);
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, 0, "weights[%zu, 0] is negative (%g)", row,
                      weight);
}

typedef struct {
    lr_weight_tally weights;
    size_t skipped;
    size_t refused_from; /* the first row of the step that has a bad weight, if one does */
} tally;

static tally tally_rows(const lr_dataset *data, size_t first, size_t end, uint64_t *kept) {
    tally found = {0};
    double weights[STEP];
    for (; first < end && !found.weights.refused; first += STEP) {
        const size_t count = lr_min(STEP, end - first), padded = lr_round_up(count, LR_PAD);
        found.refused_from = first;
        if (lr_has_given_weights(data))
            read_given_weights(data, first, count, 1, weights);
        if (lr_skips_rows(&data->design)) {
            uint64_t marks[STEP / 64];
            mark_rows(data, first, count, weights, marks);
            if (kept)
                memcpy(kept + first / 64, marks, lr_divide_up(count, 64) * sizeof *marks);
            found.skipped += skip_rows(marks, count, weights);
        }
        memset(weights + count, 0, (padded - count) * sizeof(double));
        if (!lr_has_given_weights(data))
            continue;
        lr_ahead ahead = {0};
        if (end - first >= (size_t)3 * STEP) /* the step after the next, as in sweep.c */
            lr_view_ahead(&data->weights, first + (size_t)2 * STEP, STEP, &ahead, 1);
        lr_kernels()->tally_weights(weights, padded, &found.weights, &ahead);
    }
    return found;
}

typedef struct {
    const lr_dataset *data;
    uint64_t *kept;
    tally total, slots[2 * MOST_WORKERS];
} pass;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    pass *shared = context;
    const size_t end = lr_min((task + 1) * TASK_ROWS, shared->data->rows);
    shared->slots[slot] = tally_rows(shared->data, task * TASK_ROWS, end, shared->kept);
}

static void collect(void *context, size_t slot) {
    tally *total = &((pass *)context)->total;
    const tally *part = &((pass *)context)->slots[slot];
    if (total->weights.refused)
        return;
    total->weights = (lr_weight_tally){
        total->weights.present + part->weights.present, total->weights.logs + part->weights.logs,
        fmax(total->weights.most, part->weights.most), part->weights.refused};
    total->skipped += part->skipped;
    total->refused_from = part->refused_from;
}

/* Only a search for missing cells reads all the data, and so is worth reporting. */
static linreg_status tally_in_parallel(lr_arena *arena, lr_dataset *data, const lr_run *run,
                                       tally *total) {
    pass shared = {.data = data};
    if (arena && lr_skips_rows(&data->design) && data->x.depth == 0) {
        data->skips = shared.kept = lr_take_zeros(arena, data->rows / 64 + 2, sizeof(uint64_t));
        data->skips_of = data->x.values;
        LR_TRY(arena->status);
    }
    const size_t tasks = lr_divide_up(data->rows, TASK_ROWS);
    const size_t workers = lr_min(lr_min(run ? run->threads : 1, MOST_WORKERS), tasks / 4);
    const lr_loop loop = {tasks, lr_max(workers, 1), work, collect, &shared, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, lr_skips_rows(&data->design) ? run : NULL));
    *total = shared.total;
    return LINREG_OK;
}

static linreg_status count_rows(lr_arena *arena, lr_dataset *data, const lr_run *run) {
    data->skips = NULL;
    data->present = data->rows;
    data->has_absent_rows = false;
    data->skipped = 0;
    data->weight_scale = 1;
    data->log_weights = 0;
    const bool given = lr_has_given_weights(data);
    if (!given && !(lr_skips_rows(&data->design) && data->y.kind != LR_VIEW_NONE))
        return LINREG_OK;
    if (given && (data->weights.rows != data->rows || data->weights.cols != 1))
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "weights is %zu x %zu, but must be one column of %zu rows",
                       data->weights.rows, data->weights.cols, data->rows);
    tally found;
    if (data->rows > TASK_ROWS)
        LR_TRY(tally_in_parallel(arena, data, run, &found));
    else
        found = tally_rows(data, 0, data->rows, NULL);
    if (found.weights.refused)
        return refuse_weight(data, found.refused_from);
    data->skipped = found.skipped;
    data->present = given ? (size_t)found.weights.present : data->rows - found.skipped;
    data->has_absent_rows = data->present < data->rows;
    data->log_weights = found.weights.logs;
    const double root = lr_unit_scale(sqrt(found.weights.most));
    data->weight_scale = fmin(root * root, 0x1p1022);
    return LINREG_OK;
}

linreg_status lr_count_rows(lr_dataset *data, const lr_run *run) {
    return count_rows(NULL, data, run);
}

linreg_status lr_count_and_mark_rows(lr_arena *arena, lr_dataset *data) {
    return count_rows(arena, data, arena->run);
}
