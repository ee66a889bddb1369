#include "solvers/sparse_rows.h"

static void add_row(const lr_dataset *data, size_t row, lr_sparse_rows *x, lr_mat y) {
    const size_t i = x->rows++;
    if (x->sources)
        x->sources[i] = lr_source_row(&data->x, row);
    if (x->roots)
        x->roots[i] = sqrt(lr_row_weight(data, row) * data->weight_scale);
    for (size_t t = 0; t < y.cols; t++)
        lr_col(y, t)[i] = lr_view_cell(&data->y, row, t);
    const lr_entries entries = lr_sparse_entries(x, i);
    x->entries += entries.end - entries.first;
}

linreg_status lr_open_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_pulse *pulse,
                                  lr_sparse_rows *x, lr_mat *y) {
    const lr_view *view = &data->x;
    *x = (lr_sparse_rows){.cols = view->cols,
                          .values = view->values,
                          .starts = view->row_starts,
                          .columns = view->columns,
                          .has_64_bits = view->kind == LR_VIEW_CSR64};
    if (view->depth > 0 || data->has_absent_rows)
        x->sources = lr_take(arena, data->present, sizeof *x->sources);
    if (lr_is_weighted(data))
        x->roots = lr_take(arena, data->present, sizeof *x->roots);
    x->factors = lr_take(arena, x->cols, sizeof *x->factors);
    x->shifts = lr_take(arena, x->cols, sizeof *x->shifts);
    *y = lr_take_mat(arena, data->present, data->targets);
    LR_TRY(arena->status);
    for (size_t row = 0; row < data->rows && lr_pulse_row(pulse, 1 + y->cols, row + 1, data->rows);
         row++)
        if (lr_row_is_present(data, row))
            add_row(data, row, x, *y);
    return pulse->status;
}
