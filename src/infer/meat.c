#include "infer/meat.h"

#include "infer/points.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"

enum {
    PANEL = 504 /* groups that are taken at a time: an odd number of cache lines */
};

static size_t stride_of(const lr_meat *meat) {
    return lr_round_up(meat->total.cols, lr_score_kernels()->lanes);
}

linreg_status lr_meat_init(lr_arena *arena, lr_meat *meat) {
    const lr_dependence *dependence = meat->dependence;
    const size_t size = lr_dimensions(meat->sample->model);
    meat->total = lr_part(lr_take_mat(arena, lr_round_up(size, LR_PAD), size), 0, 0, size, size);
    for (size_t k = 0; k < dependence->count; k++)
        meat->sums[k] =
            lr_take_zeros(arena, dependence->groupings[k].count, stride_of(meat) * sizeof(double));
    meat->running = lr_take_zeros(arena, size, sizeof(double));
    if (dependence->lags > 0 && dependence->count == 0) {
        meat->history = lr_take_mat(arena, dependence->lags + 1, size);
        meat->changes = lr_take(arena, lr_block_rows(&meat->sample->data), sizeof(double));
    }
    return arena->status;
}

static linreg_status add_products(const lr_meat *meat, lr_mat rows, lr_ahead *ahead) {
    if (meat->scratch)
        return lr_qr_update(meat->scratch, meat->total, rows, false, NULL);
    const size_t count = rows.rows;
    rows.rows = lr_round_up(count, LR_PAD);
    if (rows.rows > count)
        lr_mat_clear(lr_part(rows, count, 0, rows.rows - count, rows.cols));
    lr_kernels()->gram(rows, meat->total, ahead);
    return LINREG_OK;
}

/* Replaces a column's values by their sums over the windows that end at each. Each sum is the last
   one, plus the value that enters, less the one that leaves. */
static void slide_column(const lr_meat *meat, size_t j, double *values, size_t count) {
    const size_t window = meat->history.rows, turning = lr_min(count, window);
    double *ring = lr_col(meat->history, j), *restrict changes = meat->changes;
    for (size_t i = 0, at = meat->oldest; i < turning; i++, at = at + 1 < window ? at + 1 : 0)
        changes[i] = values[i] - ring[at];
    lr_score_kernels()->subtract(values + turning, values, count - turning, changes + turning);
    for (size_t i = count - turning, at = (meat->oldest + i) % window; i < count;
         i++, at = at + 1 < window ? at + 1 : 0)
        ring[at] = values[i];
    meat->running[j] = lr_score_kernels()->running_sums(meat->running[j], changes, count, values);
}

static lr_mat slide(lr_meat *meat, lr_mat rows) {
    for (size_t j = 0; j < rows.cols; j++)
        slide_column(meat, j, lr_col(rows, j), rows.rows);
    meat->oldest = (meat->oldest + rows.rows) % meat->history.rows;
    return rows;
}

/* Absent rows leave no gap between the others. */
static lr_mat close_up(const lr_meat *meat, const lr_block *block, lr_mat rows) {
    if (!meat->sample->data.has_absent_rows)
        return rows;
    size_t kept = 0;
    for (size_t i = 0; i < rows.rows; i++) {
        if (!lr_sample_has_row(meat->sample, block, i))
            continue;
        for (size_t k = 0; kept < i && k < rows.cols; k++)
            lr_col(rows, k)[kept] = lr_col(rows, k)[i];
        kept++;
    }
    return lr_part(rows, 0, 0, kept, rows.cols);
}

/* After the last block come the windows that run past it. */
static linreg_status add_to_series(lr_meat *meat, const lr_block *block, lr_mat rows,
                                   bool is_lead_in, lr_ahead *ahead) {
    const lr_dataset *data = &meat->sample->data;
    const lr_mat windows = slide(meat, close_up(meat, block, rows));
    if (!is_lead_in)
        LR_TRY(add_products(meat, windows, ahead));
    const bool is_last = block->first + block->count == data->rows;
    for (size_t left = is_last ? meat->dependence->lags : 0; left > 0; left -= rows.rows) {
        rows.rows = lr_min(left, lr_block_rows(data));
        lr_mat_clear(rows);
        LR_TRY(add_products(meat, slide(meat, rows), NULL));
    }
    return LINREG_OK;
}

linreg_status lr_meat_add(lr_meat *meat, const lr_block *block, lr_mat rows, bool is_lead_in,
                          lr_ahead *ahead) {
    const lr_dependence *dependence = meat->dependence;
    if (meat->history.rows > 0)
        return add_to_series(meat, block, rows, is_lead_in, ahead);
    for (size_t k = 0; k < dependence->count; k++)
        lr_score_kernels()->scatter(rows, dependence->groupings[k].ids + block->first,
                                    meat->sample->data.rows - block->first, meat->sums[k],
                                    stride_of(meat), ahead);
    return dependence->count > 0 ? LINREG_OK : add_products(meat, rows, ahead);
}

static void move_sums(double *from, double *to, size_t count) {
    lr_kernels()->axpy(1, from, to, count);
    memset(from, 0, count * sizeof(double));
}

void lr_meat_collect(lr_meat *whole, lr_meat *part) {
    for (size_t k = 0; k < whole->dependence->count; k++)
        move_sums(part->sums[k], whole->sums[k],
                  whole->dependence->groupings[k].count * stride_of(whole));
    move_sums(part->total.values, whole->total.values, whole->total.stride * whole->total.cols);
    lr_mat_clear(part->history);
    memset(part->running, 0, part->total.cols * sizeof(double));
}

/* Rows that wait to be added to a meat. */
typedef struct {
    lr_arena *arena;
    lr_meat meat;
    lr_mat rows;
    double work;
} queue;

static linreg_status flush(queue *waiting) {
    const lr_mat rows = waiting->rows;
    waiting->rows.rows = 0;
    LR_TRY(lr_pace(waiting->arena, (double)(PANEL * rows.cols * (rows.cols + 50)), &waiting->work));
    return add_products(&waiting->meat, rows, NULL);
}

static linreg_status enqueue(queue *waiting, const double *row, double factor) {
    const size_t i = waiting->rows.rows++;
    for (size_t j = 0; j < waiting->rows.cols; j++)
        lr_col(waiting->rows, j)[i] = factor * row[j];
    return i + 1 == PANEL ? flush(waiting) : LINREG_OK;
}

/* The window that ends at period t holds the groups from t - lags to t. Its sum changes
   only when a group enters or leaves, and counts once for each period until then. */
static linreg_status add_windows(const lr_meat *meat, queue *waiting) {
    const uint64_t *times = meat->dependence->times;
    const size_t groups = meat->dependence->groupings[0].count - 1, size = meat->total.cols;
    uint64_t now = 0;
    for (size_t oldest = 0, next = 0; oldest < groups;) {
        const uint64_t leaves = times[oldest] + meat->dependence->lags + 1;
        const bool enters = next < groups && times[next] < leaves;
        const uint64_t then = enters ? times[next] : leaves;
        if (next > oldest && then > now)
            LR_TRY(
                enqueue(waiting, meat->running, then - now > 1 ? sqrt((double)(then - now)) : 1));
        const double *sums = meat->sums[0] + (enters ? next++ : oldest++) * stride_of(meat);
        const double sign = enters ? 1 : -1, kept = next > oldest;
        for (size_t j = 0; j < size; j++)
            meat->running[j] = kept * (meat->running[j] + sign * sums[j]);
        now = then;
    }
    return flush(waiting);
}

/* Pivots under 1 / 200 of their columns' lengths would leave fewer than 11 digits. The first column
   is all zeros without an intercept. */
static bool factor_gram(lr_mat gram) {
    const size_t first = gram.values[0] == 0;
    const lr_mat r = lr_part(gram, first, first, gram.rows - first, gram.cols - first);
    bool found = lr_cholesky(r);
    for (size_t k = 0; found && k < r.cols; k++)
        found = lr_col(r, k)[k] > lr_norm(lr_col(r, k), k + 1) / 200;
    return found;
}

linreg_status lr_meat_roots(lr_arena *arena, const lr_meat *meat, lr_mat roots, bool *found) {
    const lr_dependence *dependence = meat->dependence;
    const size_t size = roots.cols;
    queue waiting = {arena, *meat, lr_take_mat(arena, dependence->count > 0 ? PANEL : 0, size), 0};
    LR_TRY(arena->status);
    waiting.rows.rows = 0;
    *found = true;
    if (dependence->count == 0 || dependence->times) {
        if (dependence->times)
            LR_TRY(add_windows(meat, &waiting));
        LR_TRY(lr_before_product(arena, meat->sample->model, size));
        *found = meat->scratch || factor_gram(meat->total);
        for (size_t k = 0; k < size; k++)
            memcpy(lr_col(roots, k), lr_col(meat->total, k), (k + 1) * sizeof(double));
        return LINREG_OK;
    }
    waiting.meat.scratch = arena;
    for (size_t k = 0; k < dependence->count; k++) {
        waiting.meat.total = lr_part(roots, k < 2 ? 0 : size, 0, size, size);
        for (size_t id = 0; id < dependence->groupings[k].count; id++)
            LR_TRY(enqueue(&waiting, meat->sums[k] + id * stride_of(meat), 1));
        LR_TRY(flush(&waiting));
    }
    return LINREG_OK;
}
