#include "stats/meat.h"

#include "linalg/linalg.h"

enum {
    PENDING_ROWS = 256
};

linreg_status lr_meat_init(lr_arena *arena, size_t size, const lr_clusters *clusters, size_t window,
                           bool by_gram, lr_meat *meat) {
    *meat = (lr_meat){clusters, window, .arena = by_gram ? NULL : arena};
    meat->total = lr_part(lr_take_mat(arena, lr_round_up(size, LR_PAD), size), 0, 0, size, size);
    meat->pending = lr_mat_of(lr_take(arena, PENDING_ROWS + LR_PAD, size * sizeof(double)),
                              PENDING_ROWS + LR_PAD, size);
    meat->pending.rows = 0;
    for (size_t k = 0; k < clusters->count; k++)
        meat->sums[k] = lr_take_zeros(arena, clusters->groupings[k].count, size * sizeof(double));
    if (window > 1) {
        meat->history = lr_take_mat(arena, window, size);
        meat->running = lr_take_zeros(arena, size, sizeof(double));
    }
    return arena->status;
}

static linreg_status add_pending(lr_meat *meat, size_t count, lr_mat total) {
    if (meat->arena)
        return lr_absorb_rows(meat->arena, total, lr_part(meat->pending, 0, 0, count, total.cols),
                              false, NULL);
    const size_t padded = lr_round_up(count, LR_PAD);
    lr_mat_clear(lr_part(meat->pending, count, 0, padded - count, total.cols));
    lr_kernels()->gram(lr_part(meat->pending, 0, 0, padded, total.cols), total, NULL);
    return LINREG_OK;
}

static void add_to_clusters(const lr_meat *meat, lr_mat rows) {
    for (size_t k = 0; k < meat->clusters->count; k++) {
        const uint32_t *ids = meat->clusters->groupings[k].ids + meat->rows;
        for (size_t i = 0; i < rows.rows; i++) {
            double *restrict sum = meat->sums[k] + ids[i] * rows.cols;
            for (size_t j = 0; j < rows.cols; j++)
                sum[j] += lr_col(rows, j)[i];
        }
    }
}

/* Replaces a column's values by their sums over the windows that end at each. Each sum is the last
   one, plus the value that enters, less the one that leaves. */
static void slide_window(const lr_meat *meat, size_t j, double *values, size_t count) {
    const size_t window = meat->window, turning = lr_min(count, window);
    double *ring = lr_col(meat->history, j), changes[PENDING_ROWS + 1];
    for (size_t i = 0, at = meat->rows % window; i < turning;
         i++, at = at + 1 < window ? at + 1 : 0)
        changes[i] = values[i] - ring[at];
    for (size_t i = turning; i < count; i++)
        changes[i] = values[i] - values[i - window];
    for (size_t i = count - turning, at = (meat->rows + i) % window; i < count;
         i++, at = at + 1 < window ? at + 1 : 0)
        ring[at] = values[i];
    changes[count] = 0;
    double sum = meat->running[j];
    for (size_t i = 0; i < count; i += 2) { /* by pairs, so that half the additions needn't wait */
        values[i] = sum + changes[i];
        values[i + 1] = sum += changes[i] + changes[i + 1];
    }
    meat->running[j] = sum;
}

static linreg_status add_windows(lr_meat *meat, size_t count) {
    for (size_t j = 0; meat->window > 1 && j < meat->total.cols; j++)
        slide_window(meat, j, lr_col(meat->pending, j), count);
    meat->rows += count;
    return add_pending(meat, count, meat->total);
}

linreg_status lr_meat_add(lr_meat *meat, lr_mat rows) {
    if (meat->clusters->count > 0) {
        add_to_clusters(meat, rows);
        meat->rows += rows.rows;
        return LINREG_OK;
    }
    for (size_t first = 0; first < rows.rows; first += PENDING_ROWS) {
        const size_t count = lr_min(PENDING_ROWS, rows.rows - first);
        lr_mat_copy(lr_part(rows, first, 0, count, rows.cols), meat->pending);
        LR_TRY(add_windows(meat, count));
    }
    return LINREG_OK;
}

static linreg_status add_cluster_sums(lr_meat *meat, size_t k, lr_mat root) {
    const size_t clusters = meat->clusters->groupings[k].count;
    for (size_t first = 0; first < clusters; first += PENDING_ROWS) {
        const size_t count = lr_min(PENDING_ROWS, clusters - first);
        for (size_t j = 0; j < root.cols; j++)
            for (size_t i = 0; i < count; i++)
                lr_col(meat->pending, j)[i] = meat->sums[k][(first + i) * root.cols + j];
        LR_TRY(add_pending(meat, count, root));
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

linreg_status lr_meat_roots(lr_meat *meat, lr_mat roots, bool *found) {
    const size_t size = roots.cols;
    for (size_t k = 0; k < meat->clusters->count; k++)
        LR_TRY(add_cluster_sums(meat, k, lr_part(roots, k < 2 ? 0 : size, 0, size, size)));
    for (size_t left = meat->window - 1; left > 0; left -= lr_min(left, PENDING_ROWS)) {
        lr_mat_clear(lr_part(meat->pending, 0, 0, PENDING_ROWS, size));
        LR_TRY(add_windows(meat, lr_min(left, PENDING_ROWS)));
    }
    *found = meat->arena || factor_gram(meat->total);
    for (size_t k = 0; meat->clusters->count == 0 && k < size; k++)
        memcpy(lr_col(roots, k), lr_col(meat->total, k), (k + 1) * sizeof(double));
    return LINREG_OK;
}
