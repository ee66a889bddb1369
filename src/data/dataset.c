#include "data/dataset.h"

#include "kernels/kernels.h"

#include <stdlib.h>

static linreg_status refuse_weight(const lr_view *weights, size_t first) {
    size_t row = first;
    while (isfinite(lr_view_cell(weights, row, 0)) && lr_view_cell(weights, row, 0) >= 0)
        row++;
    const double weight = lr_view_cell(weights, row, 0);
    LR_TRY(lr_check_finite(weights, "weights", row, 0, weight));
    row = lr_source_row(weights, row);
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, 0, "weights[%zu, 0] is negative (%g)", row,
                      weight);
}

static linreg_status tally_weights(const lr_view *view, lr_weight_tally *tally) {
    enum {
        STEP = 2048
    };
    double weights[STEP];
    const double scale = 1, shift = 0;
    for (size_t first = 0; first < view->rows; first += STEP) {
        const size_t count = lr_min(STEP, view->rows - first), padded = lr_round_up(count, LR_PAD);
        lr_view_read(view, first, &scale, &shift, lr_mat_of(weights, count, 1));
        memset(weights + count, 0, (padded - count) * sizeof(double));
        lr_kernels()->tally_weights(weights, padded, tally);
        if (tally->refused)
            return refuse_weight(view, first);
    }
    return LINREG_OK;
}

linreg_status lr_check_weights(lr_dataset *data) {
    data->present = data->rows;
    data->has_absent_rows = false;
    data->skipped = 0;
    data->weight_scale = 1;
    data->log_weights = 0;
    if (data->weights.kind == LR_VIEW_NONE)
        return LINREG_OK;
    if (data->weights.rows != data->rows || data->weights.cols != 1)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "weights is %zu x %zu, but must be one column of %zu rows",
                       data->weights.rows, data->weights.cols, data->rows);
    lr_weight_tally tally = {0};
    LR_TRY(tally_weights(&data->weights, &tally));
    data->present = (size_t)tally.present;
    data->has_absent_rows = data->present < data->rows;
    data->log_weights = tally.logs;
    const double root = lr_unit_scale(sqrt(tally.most));
    data->weight_scale = fmin(root * root, 0x1p1022);
    return LINREG_OK;
}

void lr_read_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                     double *weights) {
    const double no_shift = 0;
    if (data->weights.kind == LR_VIEW_NONE)
        lr_kernels()->fill(scale, weights, count);
    else
        lr_view_read(&data->weights, first, &scale, &no_shift, lr_mat_of(weights, count, 1));
}

static linreg_status open_required(const linreg_matrix *matrix, const char *name, lr_view *view) {
    LR_TRY(lr_view_open(matrix, name, view));
    if (view->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is empty: it has no columns", name);
    return LINREG_OK;
}

static linreg_status open_targets(const linreg_matrix *y, lr_dataset *data) {
    LR_TRY(open_required(y, "y", &data->y));
    if (data->y.rows != data->x.rows)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu rows, but y has %zu", data->x.rows,
                       data->y.rows);
    if (data->y.cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "y has %zu columns, and the limit is %d", data->y.cols,
                       LR_MOST_TARGETS);
    return LINREG_OK;
}

linreg_status lr_dataset_open(const lr_design *design, const linreg_matrix *x,
                              const linreg_matrix *y, const linreg_matrix *weights,
                              lr_dataset *data) {
    data->design = *design;
    data->y = data->weights = (lr_view){0};
    LR_TRY(open_required(x, "x", &data->x));
    if (data->x.cols != design->columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the model takes %zu",
                       data->x.cols, design->columns);
    if (y)
        LR_TRY(open_targets(y, data));
    if (weights)
        LR_TRY(lr_view_open(weights, "weights", &data->weights));
    data->rows = data->x.rows;
    data->targets = data->y.cols;
    return lr_check_weights(data);
}

linreg_status lr_require_rows(const lr_dataset *data) {
    if (data->rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "x is empty: it has no rows");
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
    return lr_check_weights(subset);
}

static linreg_status check_level(const lr_dataset *data, size_t row, size_t col, double value) {
    const lr_attribute *attribute = &data->design.attributes[col];
    if (lr_is_level(value, attribute->levels))
        return LINREG_OK;
    const size_t source = lr_source_row(&data->x, row);
    return LR_FAIL_AT(isfinite(value) ? LINREG_ERROR_ARGUMENT : LINREG_ERROR_NOT_FINITE, source,
                      col, "x[%zu, %zu] is %.15g, but the levels of \"%s\" are 0 to %zu", source,
                      col, value, attribute->name, attribute->levels - 1);
}

linreg_status lr_refuse_level(const lr_dataset *data, size_t row, size_t column) {
    return check_level(data, row, column, lr_view_cell(&data->x, row, column));
}

static linreg_status check_number(const lr_dataset *data, size_t row, size_t col, double value,
                                  size_t degree) {
    LR_TRY(lr_check_finite(&data->x, "x", row, col, value));
    lr_dd power = lr_dd_of(value);
    for (size_t k = 1; k < degree; k++)
        power = lr_dd_multiply(power, lr_dd_of(value));
    if (isfinite(power.hi))
        return LINREG_OK;
    const size_t source = lr_source_row(&data->x, row);
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, source, col,
                      "x[%zu, %zu] is %g, whose power %zu overflows", source, col, value, degree);
}

static linreg_status check_x_cell(const lr_dataset *data, size_t row, size_t col, double value) {
    const lr_variable expansion = lr_design_expansion(&data->design, col);
    if (expansion.coding == LR_LEVELS)
        return check_level(data, row, col, value);
    return check_number(data, row, col, value, expansion.count);
}

/* `sums` is a row of zeros, before and after, in which entries of the same column add up. */
static linreg_status check_sparse_x_row(const lr_dataset *data, size_t row, double *sums) {
    const lr_view *x = &data->x;
    const size_t source = lr_source_row(x, row);
    const size_t start = lr_row_start(x, source), end = lr_row_start(x, source + 1);
    for (size_t k = start; k < end; k++)
        sums[lr_entry_column(x, k)] += ((const double *)x->values)[k];
    for (size_t k = start; k < end; k++) {
        const size_t col = lr_entry_column(x, k);
        LR_TRY(check_x_cell(data, row, col, sums[col]));
        sums[col] = 0;
    }
    return LINREG_OK;
}

static linreg_status check_rows(const lr_dataset *data, double *sums) {
    for (size_t i = 0; i < data->rows; i++) {
        if (!lr_row_is_present(data, i))
            continue;
        if (sums)
            LR_TRY(check_sparse_x_row(data, i, sums));
        for (size_t j = 0; !sums && j < data->x.cols; j++)
            LR_TRY(check_x_cell(data, i, j, lr_view_cell(&data->x, i, j)));
        for (size_t j = 0; j < data->targets; j++)
            LR_TRY(lr_check_finite(&data->y, "y", i, j, lr_view_cell(&data->y, i, j)));
    }
    return LINREG_OK;
}

linreg_status lr_find_bad_cell(const lr_dataset *data) {
    if (!lr_view_is_sparse(&data->x))
        return check_rows(data, NULL);
    double *sums = lr_allocate(data->x.cols, sizeof(double));
    if (!sums)
        return LINREG_ERROR_MEMORY;
    memset(sums, 0, data->x.cols * sizeof(double));
    const linreg_status status = check_rows(data, sums);
    free(sums);
    return status;
}

linreg_status lr_check_row_levels(const lr_dataset *data, size_t row, bool *finite) {
    *finite = true;
    for (size_t col = 0; col < data->design.columns; col++) {
        if (lr_levels_of(&data->design, col) == 0)
            continue;
        const double value = lr_view_cell(&data->x, row, col);
        if (isfinite(value))
            LR_TRY(check_level(data, row, col, value));
        else
            *finite = false;
    }
    return LINREG_OK;
}
