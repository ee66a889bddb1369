#include "rows/dataset.h"

/* An Arrow struct gets the named columns, if there are any. */
static linreg_status open_required(const linreg_matrix *matrix, const char *name,
                                   lr_attribute_list names, lr_view *view) {
    LR_TRY(lr_view_open_any(matrix, name, view));
    if (view->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is empty: it has no columns", name);
    if (names.count > 0 && lr_view_is_table(view))
        lr_match_names(view, names.items, names.count);
    return LINREG_OK;
}

static linreg_status open_columns(const linreg_matrix *x, lr_dataset *data) {
    const lr_design *design = &data->design;
    const lr_attribute_list names = {design->attributes, design->attributes ? design->columns : 0};
    LR_TRY(open_required(x, "x", names, &data->x));
    if (data->x.cols != design->columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the model takes %zu",
                       data->x.cols, design->columns);
    for (size_t j = 0; !lr_view_is_numeric(&data->x) && j < design->columns; j++)
        if (lr_use_of(design, j) & ~(unsigned)LR_USE_CLUSTER)
            LR_TRY(lr_check_column(&data->x, "x", j, !(lr_use_of(design, j) & LR_USE_NUMBER)));
    return LINREG_OK;
}

/* Only described columns are known by their names. Another that is a target would fit itself. */
static linreg_status check_apart(const lr_dataset *data, const char *target) {
    const lr_design *design = &data->design;
    if (design->attributes || lr_view_is_numeric(&data->x))
        return LINREG_OK;
    for (size_t j = 0; j < design->columns; j++) {
        const char *name = lr_view_describe(&data->x, j).name;
        if (name && *name && lr_use_of(design, j) && strcmp(name, target) == 0)
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, j,
                              "column %zu of x is the target \"%.200s\": to leave it out, describe "
                              "the columns with linreg_options_add_columns()",
                              j, name);
    }
    return LINREG_OK;
}

static linreg_status open_targets(const linreg_matrix *y, lr_dataset *data) {
    LR_TRY(open_required(y, "y", data->design.target_names, &data->y));
    if (data->y.rows != data->x.rows)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu rows, but y has %zu", data->x.rows,
                       data->y.rows);
    if (data->y.cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "y has %zu columns, and the limit is %d", data->y.cols,
                       LR_MOST_TARGETS);
    for (size_t k = 0; k < data->design.target_names.count; k++)
        LR_TRY(check_apart(data, data->design.target_names.items[k].name));
    return lr_check_numbers(&data->y, "y");
}

linreg_status lr_dataset_open_views(const lr_design *design, const linreg_matrix *x,
                                    const linreg_matrix *y, const linreg_matrix *weights,
                                    lr_dataset *data) {
    data->design = *design;
    data->first_target = 0;
    LR_TRY(open_columns(x, data));
    lr_view_clear(&data->y);
    lr_view_clear(&data->weights);
    if (y)
        LR_TRY(open_targets(y, data));
    if (weights)
        LR_TRY(lr_view_open(weights, "weights", &data->weights));
    data->rows = data->x.rows;
    data->targets = data->y.cols;
    return LINREG_OK;
}

linreg_status lr_dataset_open(const lr_design *design, const linreg_matrix *x,
                              const linreg_matrix *y, const linreg_matrix *weights,
                              lr_dataset *data) {
    LR_TRY(lr_dataset_open_views(design, x, y, weights, data));
    return lr_check_weights(data);
}

linreg_status lr_require_rows(const lr_dataset *data) {
    if (data->rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "x is empty: it has no rows");
    if (data->present == 0 && data->skipped > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "all %zu rows have a missing cell%s", data->rows,
                       data->skipped < data->rows ? " or a weight of zero" : "");
    if (data->present == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the weights of all %zu rows are zero", data->rows);
    return LINREG_OK;
}

lr_dataset lr_dataset_rows(const lr_dataset *data, const size_t *rows, size_t count, size_t *room) {
    lr_dataset subset = *data;
    subset.rows = count;
    lr_view *views[] = {&subset.x, &subset.y, &subset.weights};
    for (size_t v = 0; v < 3; v++) {
        const size_t used = views[v]->depth > 0 ? count : 0;
        *views[v] = lr_view_select(views[v], rows, count, room);
        room += used;
    }
    return subset;
}

linreg_status lr_dataset_select(lr_arena *arena, const lr_dataset *data, const size_t *rows,
                                size_t count, lr_dataset *subset) {
    size_t *room = lr_take(arena, count, lr_selection_room(data) * sizeof(size_t));
    LR_TRY(arena->status);
    *subset = lr_dataset_rows(data, rows, count, room);
    return lr_count_rows(subset, arena->run);
}
