#include "iterative/vectors.h"

static double weight_of(const lr_dataset *data, size_t row) {
    return data->weights.kind == LR_VIEW_NONE ? 1 : lr_view_cell(&data->weights, row, 0);
}

void lr_list_present(const lr_dataset *data, size_t *rows) {
    for (size_t row = 0; row < data->rows; row++)
        if (lr_row_is_present(data, row))
            *rows++ = row;
}

static lr_vectors take_sparse_vectors(lr_arena *arena, size_t count, size_t length,
                                      size_t entries) {
    lr_vectors vectors = {.count = count, .length = length};
    vectors.values = lr_take(arena, entries, sizeof(double));
    vectors.indices = lr_take(arena, entries, sizeof(uint32_t));
    vectors.starts = lr_take_zeros(arena, count + 1, sizeof(size_t));
    return vectors;
}

static size_t entries_in(const lr_view *x, size_t row) {
    const size_t source = lr_source_row(x, row);
    return lr_row_start(x, source + 1) - lr_row_start(x, source);
}

/* Lists the present rows with the short ones in order of length, and returns their entries. A loop
   over such rows ends where the processor predicts, which speeds up every product. */
static size_t order_by_length(const lr_dataset *data, size_t *rows) {
    enum {
        LONG = 255
    };
    size_t places[LONG + 2] = {0}, entries = 0;
    for (size_t row = 0; row < data->rows; row++)
        if (lr_row_is_present(data, row)) {
            entries += entries_in(&data->x, row);
            places[lr_min(entries_in(&data->x, row), LONG) + 1]++;
        }
    for (size_t length = 1; length <= LONG; length++)
        places[length] += places[length - 1];
    for (size_t row = 0; row < data->rows; row++)
        if (lr_row_is_present(data, row))
            rows[places[lr_min(entries_in(&data->x, row), LONG)]++] = row;
    return entries;
}

/* Appends a row of x as a vector. after[j] is one past the latest entry of column j. */
static void copy_row(const lr_view *x, size_t row, size_t *after, lr_vectors to, size_t vector) {
    const size_t source = lr_source_row(x, row), last = lr_row_start(x, source + 1);
    const size_t start = to.starts[vector];
    const double *values = x->values;
    size_t end = start;
    for (size_t k = lr_row_start(x, source); k < last; k++) {
        const size_t column = lr_entry_column(x, k);
        if (after[column] > start) {
            to.values[after[column] - 1] += values[k];
        } else {
            to.indices[end] = (uint32_t)column;
            to.values[end] = values[k];
            after[column] = ++end;
        }
    }
    to.starts[vector + 1] = end;
}

static bool all_finite(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!isfinite(values[k]))
            return false;
    return true;
}

linreg_status lr_copy_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_sparse_rows *copy) {
    const size_t count = data->present;
    if (count > UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT, "a wide sparse x can have %u rows, but this has %zu",
                       UINT32_MAX, count);
    size_t *rows = lr_take(arena, count, sizeof *rows);
    size_t *after = lr_take_zeros(arena, data->x.cols, sizeof *after);
    LR_TRY(arena->status);
    copy->x = take_sparse_vectors(arena, count, data->x.cols, order_by_length(data, rows));
    copy->y = lr_take_mat(arena, count, data->targets);
    copy->weights = lr_take(arena, count, sizeof(double));
    LR_TRY(arena->status);
    for (size_t i = 0; i < count; i++) {
        copy_row(&data->x, rows[i], after, copy->x, i);
        for (size_t t = 0; t < data->targets; t++)
            lr_col(copy->y, t)[i] = lr_view_cell(&data->y, rows[i], t);
        copy->weights[i] = weight_of(data, rows[i]) * data->weight_scale;
    }
    if (all_finite(copy->x.values, copy->x.starts[count]) &&
        all_finite(copy->y.values, count * data->targets))
        return LINREG_OK;
    return lr_find_bad_cell(data);
}

/* A counting sort. Each start begins at its column's end, and moves back as the column fills. */
linreg_status lr_transpose_vectors(lr_arena *arena, lr_vectors rows, lr_vectors *columns) {
    const size_t entries = rows.starts[rows.count];
    const lr_vectors to = *columns = take_sparse_vectors(arena, rows.length, rows.count, entries);
    LR_TRY(arena->status);
    for (size_t k = 0; k < entries; k++)
        to.starts[rows.indices[k]]++;
    for (size_t j = 0; j < to.count; j++)
        to.starts[j + 1] += to.starts[j];
    for (size_t i = rows.count; i-- > 0;)
        for (size_t k = rows.starts[i]; k < rows.starts[i + 1]; k++) {
            const size_t place = --to.starts[rows.indices[k]];
            to.indices[place] = (uint32_t)i;
            to.values[place] = rows.values[k];
        }
    return LINREG_OK;
}
