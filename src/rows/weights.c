/* The rows' weights: the caller's own, and 0 for a row that is skipped for a missing cell.
   A large fit keeps a bit for each row. Any other read looks at the cells again. */
#include "rows/dataset.h"

#include "kernels/cells.h"

enum {
    STEP = 2048,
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

linreg_status lr_begin_count(lr_arena *arena, lr_dataset *data, uint64_t **marks) {
    const bool given = lr_has_given_weights(data);
    if (given && (data->weights.rows != data->rows || data->weights.cols != 1))
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "weights is %zu x %zu, but must be one column of %zu rows",
                       data->weights.rows, data->weights.cols, data->rows);
    data->present = data->rows;
    data->has_absent_rows = false;
    data->skipped = 0;
    data->weight_scale = 1;
    data->log_weights = 0;
    data->sums = NULL;
    data->skips = *marks = NULL;
    if (!arena || data->rows <= LR_FEW_ROWS || !lr_skips_rows(&data->design) || data->x.depth > 0)
        return LINREG_OK;
    data->skips = *marks = lr_take_zeros(arena, data->rows / 64 + 2, sizeof(uint64_t));
    data->skips_of = data->x.values;
    return arena->status;
}

void lr_move_tally(lr_weight_tally *from, lr_weight_tally *to) {
    *to = (lr_weight_tally){to->present + from->present, to->logs + from->logs,
                            to->most > from->most ? to->most : from->most,
                            to->refused || from->refused, to->skipped + from->skipped};
    *from = (lr_weight_tally){0};
}

/* Fails at the first weight that is negative or not finite, in a row that isn't skipped. */
static linreg_status refuse_weight(const lr_dataset *data) {
    double weights[STEP];
    size_t row = 0;
    for (;; row++) {
        if (row % STEP == 0)
            lr_read_weights(data, row, lr_min(STEP, data->rows - row), 1, weights);
        if (!isfinite(weights[row % STEP]) || weights[row % STEP] < 0)
            break;
    }
    const size_t source = lr_source_row(&data->weights, row);
    LR_TRY(lr_check_finite(&data->weights, "weights", row, 0, weights[row % STEP]));
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, source, 0, "weights[%zu, 0] is negative (%g)", source,
                      weights[row % STEP]);
}

linreg_status lr_end_count(lr_dataset *data, const lr_weight_tally *total) {
    const double root = lr_unit_scale(sqrt(total->most));
    data->skipped = total->skipped;
    data->present =
        lr_has_given_weights(data) ? (size_t)total->present : data->rows - total->skipped;
    data->has_absent_rows = data->present < data->rows;
    data->log_weights = total->logs;
    data->weight_scale = fmin(root * root, 0x1p1022);
    return total->refused ? refuse_weight(data) : LINREG_OK;
}

typedef struct {
    const lr_dataset *data;
    uint64_t *kept;
    lr_weight_tally total, slots[2 * MOST_WORKERS];
} pass;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    pass *shared = context;
    const lr_dataset *data = shared->data;
    const size_t end = lr_min((task + 1) * LR_FEW_ROWS, data->rows);
    lr_weight_tally found = {0};
    for (size_t first = task * LR_FEW_ROWS; first < end; first += STEP) {
        const size_t count = lr_min(STEP, end - first), padded = lr_round_up(count, LR_PAD);
        double weights[STEP];
        if (lr_has_given_weights(data))
            read_given_weights(data, first, count, 1, weights);
        if (lr_skips_rows(&data->design)) {
            uint64_t marks[STEP / 64];
            mark_rows(data, first, count, weights, marks);
            if (shared->kept)
                memcpy(shared->kept + first / 64, marks, lr_divide_up(count, 64) * sizeof *marks);
            found.skipped += skip_rows(marks, count, weights);
        }
        if (!lr_has_given_weights(data))
            continue;
        memset(weights + count, 0, (padded - count) * sizeof(double));
        lr_ahead ahead = {0};
        if (end - first >= (size_t)3 * STEP) /* the step after the next, as in sweep.c */
            lr_view_ahead(&data->weights, first + (size_t)2 * STEP, STEP, &ahead, 1);
        lr_kernels()->tally_weights(weights, padded, &found, &ahead);
    }
    shared->slots[slot] = found;
}

static void collect(void *context, size_t slot) {
    lr_move_tally(&((pass *)context)->slots[slot], &((pass *)context)->total);
}

/* Only a search for missing cells reads all the data, and so is worth reporting. */
static linreg_status count_rows(lr_arena *arena, lr_dataset *data, const lr_run *run) {
    const bool skips = lr_skips_rows(&data->design);
    const bool counts = lr_has_given_weights(data) || (skips && data->y.kind != LR_VIEW_NONE);
    pass shared; /* whose slots a tiny fit has no time to clear */
    LR_TRY(lr_begin_count(counts ? arena : NULL, data, &shared.kept));
    if (!counts)
        return LINREG_OK;
    shared.data = data;
    shared.total = (lr_weight_tally){0};
    const size_t tasks = lr_divide_up(data->rows, LR_FEW_ROWS);
    const size_t workers = lr_min(lr_min(run ? run->threads : 1, MOST_WORKERS), tasks / 4);
    const lr_loop loop = {tasks, lr_max(workers, 1), work, collect, &shared, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, skips && tasks > 1 ? run : NULL));
    return lr_end_count(data, &shared.total);
}

linreg_status lr_count_rows(lr_dataset *data, const lr_run *run) {
    return count_rows(NULL, data, run);
}

linreg_status lr_count_and_mark_rows(lr_arena *arena, lr_dataset *data) {
    return count_rows(arena, data, arena->run);
}
