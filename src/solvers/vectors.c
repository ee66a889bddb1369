#include "solvers/vectors.h"

/* Sets each start to where its column ends. */
static linreg_status count_entries(const lr_sparse_rows *x, lr_pulse *pulse, size_t *starts) {
    for (size_t i = 0; i < x->rows; i++) {
        const lr_entries row = lr_sparse_entries(x, i);
        for (size_t k = row.first; k < row.end; k++)
            starts[lr_sparse_column(x, k)]++;
        if (!lr_pulse_row(pulse, 1 + row.end - row.first, i + 1, x->rows))
            break;
    }
    for (size_t j = 0; j < x->cols; j++)
        starts[j + 1] += starts[j];
    return pulse->status;
}

/* A counting sort. Each start moves back from its column's end as the column fills. */
linreg_status lr_transpose_rows(lr_arena *arena, const lr_sparse_rows *x, lr_pulse *pulse,
                                lr_vectors *columns) {
    if (x->rows > UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "under an L1 penalty a wide sparse x can have %u rows, but this has %zu",
                       UINT32_MAX, x->rows);
    lr_vectors to = {.count = x->cols, .length = x->rows};
    to.values = lr_take(arena, x->entries, sizeof(double));
    to.indices = lr_take(arena, x->entries, sizeof(uint32_t));
    to.starts = lr_take_zeros(arena, x->cols + 1, sizeof(size_t));
    LR_TRY(arena->status);
    LR_TRY(count_entries(x, pulse, to.starts));
    for (size_t i = x->rows; i-- > 0;) {
        const lr_entries row = lr_sparse_entries(x, i);
        for (size_t k = row.first; k < row.end; k++) {
            const size_t j = lr_sparse_column(x, k), place = --to.starts[j];
            to.indices[place] = (uint32_t)i;
            to.values[place] = x->values[k] * x->factors[j] * lr_sparse_root(x, i);
        }
        if (!lr_pulse_row(pulse, 1 + row.end - row.first, x->rows - i, x->rows))
            break;
    }
    *columns = to;
    return pulse->status;
}
