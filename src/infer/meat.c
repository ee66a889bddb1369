#include "infer/meat.h"

#include "infer/points.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"

enum {
    PANEL = 512 /* clusters that QR takes at a time */
};

static size_t stride_of(const lr_meat *meat) {
    return lr_round_up(meat->total.cols, lr_score_kernels()->lanes);
}

linreg_status lr_meat_init(lr_arena *arena, lr_meat *meat) {
    const size_t size = lr_dimensions(meat->sample->model);
    meat->total = lr_part(lr_take_mat(arena, lr_round_up(size, LR_PAD), size), 0, 0, size, size);
    for (size_t k = 0; k < meat->clusters->count; k++)
        meat->sums[k] = lr_take_zeros(arena, meat->clusters->groupings[k].count,
                                      stride_of(meat) * sizeof(double));
    if (meat->window > 1) {
        meat->history = lr_take_mat(arena, meat->window, size);
        meat->running = lr_take_zeros(arena, size, sizeof(double));
        meat->changes = lr_take(arena, lr_block_rows(&meat->sample->data), sizeof(double));
    }
    return arena->status;
}

static linreg_status add_products(const lr_meat *meat, lr_mat rows, lr_ahead *ahead) {
    if (meat->scratch)
        return lr_absorb_rows(meat->scratch, meat->total, rows, false, NULL);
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
    const size_t window = meat->window, turning = lr_min(count, window);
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
    if (meat->window < 2)
        return rows;
    for (size_t j = 0; j < rows.cols; j++)
        slide_column(meat, j, lr_col(rows, j), rows.rows);
    meat->oldest = (meat->oldest + rows.rows) % meat->window;
    return rows;
}

/* Absent rows leave no gap between the others. */
static lr_mat close_up(const lr_meat *meat, const lr_block *block, lr_mat rows) {
    if (meat->window < 2 || !meat->sample->data.has_absent_rows)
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

linreg_status lr_meat_add(lr_meat *meat, const lr_block *block, lr_mat rows, lr_ahead *ahead) {
    if (meat->clusters->count == 0)
        return add_products(meat, slide(meat, close_up(meat, block, rows)), ahead);
    for (size_t k = 0; k < meat->clusters->count; k++)
        lr_score_kernels()->scatter(rows, meat->clusters->groupings[k].ids + block->first,
                                    meat->sample->data.rows - block->first, meat->sums[k],
                                    stride_of(meat), ahead);
    return LINREG_OK;
}

void lr_meat_lead_in(lr_meat *meat, const lr_block *block, lr_mat rows) {
    (void)slide(meat, close_up(meat, block, rows));
}

linreg_status lr_meat_lead_out(lr_meat *meat, lr_mat room) {
    for (size_t left = meat->window - 1; left > 0; left -= room.rows) {
        room.rows = lr_min(left, lr_block_rows(&meat->sample->data));
        lr_mat_clear(room);
        LR_TRY(add_products(meat, slide(meat, room), NULL));
    }
    return LINREG_OK;
}

static void move_sums(double *from, double *to, size_t count) {
    lr_kernels()->axpy(1, from, to, count);
    memset(from, 0, count * sizeof(double));
}

void lr_meat_collect(lr_meat *whole, lr_meat *part) {
    for (size_t k = 0; k < whole->clusters->count; k++)
        move_sums(part->sums[k], whole->sums[k],
                  whole->clusters->groupings[k].count * stride_of(whole));
    move_sums(part->total.values, whole->total.values, whole->total.stride * whole->total.cols);
    if (part->window > 1) {
        lr_mat_clear(part->history);
        memset(part->running, 0, part->total.cols * sizeof(double));
    }
}

static linreg_status add_cluster_sums(lr_arena *arena, const lr_meat *meat, size_t k, lr_mat root) {
    const size_t clusters = meat->clusters->groupings[k].count, stride = stride_of(meat);
    lr_mat panel = lr_take_mat(arena, lr_min(clusters, PANEL), root.cols);
    LR_TRY(arena->status);
    for (size_t first = 0; first < clusters; first += PANEL) {
        panel.rows = lr_min(PANEL, clusters - first);
        for (size_t j = 0; j < root.cols; j++)
            for (size_t i = 0; i < panel.rows; i++)
                lr_col(panel, j)[i] = meat->sums[k][(first + i) * stride + j];
        LR_TRY(lr_absorb_rows(arena, root, panel, false, NULL));
    }
    return LINREG_OK;
}

/* The first column is all zeros without an intercept. */
static bool factor_gram(lr_mat gram) {
    const size_t first = gram.values[0] == 0;
    const lr_mat r = lr_part(gram, first, first, gram.rows - first, gram.cols - first);
    bool found = lr_cholesky(r);
    for (size_t k = 0; found && k < r.cols; k++)
        found = lr_col(r, k)[k] > lr_norm(lr_col(r, k), k + 1) / 200;
    return found;
}

linreg_status lr_meat_roots(lr_arena *arena, const lr_meat *meat, lr_mat roots, bool *found) {
    const size_t size = roots.cols, groupings = meat->clusters->count;
    for (size_t k = 0; k < groupings; k++)
        LR_TRY(add_cluster_sums(arena, meat, k, lr_part(roots, k < 2 ? 0 : size, 0, size, size)));
    LR_TRY(lr_before_product(arena, meat->sample->model, size));
    *found = groupings > 0 || meat->scratch || factor_gram(meat->total);
    for (size_t k = 0; groupings == 0 && k < size; k++)
        memcpy(lr_col(roots, k), lr_col(meat->total, k), (k + 1) * sizeof(double));
    return LINREG_OK;
}
