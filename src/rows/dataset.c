#include "rows/dataset.h"

linreg_status lr_open_views(lr_arena *arena, const linreg_matrix *x, const linreg_matrix *y,
                            const linreg_matrix *weights, lr_dataset *data) {
    LR_TRY(lr_open_any_view(arena, x, "x", &data->x));
    data->stage = NULL;
    data->stage_rows = NULL;
    lr_view_clear(&data->y);
    lr_view_clear(&data->weights);
    if (y)
        LR_TRY(lr_open_any_view(arena, y, "y", &data->y));
    return weights ? lr_open_view(arena, weights, "weights", &data->weights) : LINREG_OK;
}

linreg_status lr_open_dataset(lr_arena *arena, const lr_design *design, const linreg_matrix *x,
                              const linreg_matrix *y, const linreg_matrix *weights,
                              lr_dataset *data) {
    LR_TRY(lr_open_views(arena, x, y, weights, data));
    LR_TRY(lr_bind_dataset(arena, design, y != NULL, data));
    return lr_check_weights(data);
}

linreg_status lr_require_rows(const lr_dataset *data) {
    if (data->rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "x is empty: it has no rows");
    if (data->present == 0 && data->skipped > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "all %zu rows have a missing cell%s%s", data->rows,
                       data->design.has_lags ? " or no row for a lag" : "",
                       data->skipped < data->rows ? " or a weight of zero" : "");
    if (data->present == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the weights of all %zu rows are zero", data->rows);
    return LINREG_OK;
}

lr_dataset lr_dataset_rows(const lr_dataset *data, const size_t *rows, size_t count, size_t *room) {
    lr_dataset subset = *data;
    subset.rows = count;
    subset.sums = NULL;
    lr_view *views[] = {&subset.x, &subset.y, &subset.weights};
    for (size_t v = 0; v < 3; v++) {
        const size_t used = views[v]->depth > 0 ? count : 0;
        *views[v] = lr_view_select(views[v], rows, count, room);
        room += used;
    }
    for (size_t i = 0; data->stage_rows && i < count; i++)
        room[i] = data->stage_rows[rows[i]];
    subset.stage_rows = data->stage_rows ? room : data->stage ? rows : NULL;
    return subset;
}

linreg_status lr_dataset_select(lr_arena *arena, const lr_dataset *data, const size_t *rows,
                                size_t count, lr_dataset *subset) {
    size_t *room = lr_take(arena, count, lr_selection_room(data) * sizeof(size_t));
    LR_TRY(arena->status);
    *subset = lr_dataset_rows(data, rows, count, room);
    return lr_count_rows(subset, arena->run);
}
