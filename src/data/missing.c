/* The rows' weights: the caller's own, and 0 for a row that is skipped for a missing cell. */
#include "data/missing.h"

#include "kernels/cells.h"

enum {
    TILE_COLUMNS = 4
};

void lr_read_given_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                           double *weights) {
    const double no_shift = 0;
    if (data->weights.kind == LR_VIEW_NONE)
        lr_kernels()->fill(scale, weights, count);
    else
        lr_view_read(&data->weights, first, &scale, &no_shift, lr_mat_of(weights, count, 1));
}

static void mark_numbers(const lr_view *view, size_t col, size_t cols, size_t first, size_t count,
                         double *marks) {
    double cells[TILE_COLUMNS * LR_STEP];
    const size_t step = TILE_COLUMNS * LR_STEP / lr_max(cols, 1);
    for (size_t done = 0; cols > 0 && done < count; done += step) {
        const lr_mat tile = lr_mat_of(cells, lr_min(step, count - done), cols);
        lr_view_copy(view, first + done, col, tile);
        for (size_t j = 0; j < cols; j++)
            lr_cell_kernels()->mark_nans(lr_col(tile, j), tile.rows, marks + done);
    }
}

static void mark_texts(const lr_view *view, size_t col, size_t first, size_t count, double *marks) {
    lr_ids ids;
    for (size_t done = 0; done < count; done += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, count - done);
        lr_view_ids(view, col, first + done, rows, &ids);
        for (size_t i = 0; !ids.all_good && i < rows; i++)
            if (ids.states[i] == LR_ID_MISSING)
                marks[done + i] = NAN;
    }
}

/* Every column is in use where `uses` is NULL. */
static void mark_sparse(const lr_view *view, const unsigned char *uses, size_t first, size_t count,
                        double *marks) {
    for (size_t i = 0; i < count; i++) {
        const size_t row = lr_source_row(view, first + i), end = lr_row_start(view, row + 1);
        for (size_t k = lr_row_start(view, row); k < end; k++)
            if (isnan(((const double *)view->values)[k]) &&
                (!uses || uses[lr_entry_column(view, k)]))
                marks[i] = NAN;
    }
}

/* Neighbouring columns of numbers are read together. After the fit, a cluster may be absent. */
static void mark_view(const lr_view *view, const unsigned char *uses, size_t first, size_t count,
                      double *marks) {
    if (lr_view_is_sparse(view)) {
        mark_sparse(view, uses, first, count, marks);
        return;
    }
    size_t waiting = 0;
    for (size_t j = 0; j < view->cols; j++) {
        const lr_column_facts facts =
            !uses || uses[j] ? lr_view_describe(view, j) : (lr_column_facts){.complete = true};
        const bool gaps = !facts.complete && !facts.problem, numbers = gaps && !facts.is_text;
        if (!numbers || waiting == TILE_COLUMNS) {
            mark_numbers(view, j - waiting, waiting, first, count, marks);
            waiting = 0;
        }
        waiting += numbers;
        if (gaps && facts.is_text)
            mark_texts(view, j, first, count, marks);
    }
    mark_numbers(view, view->cols - waiting, waiting, first, count, marks);
}

void lr_mark_missing(const lr_dataset *data, size_t first, size_t count, double *marks) {
    mark_view(&data->x, data->design.uses, first, count, marks);
    mark_view(&data->y, NULL, first, count, marks);
}

void lr_read_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                     double *weights) {
    lr_read_given_weights(data, first, count, scale, weights);
    if (data->skipped == 0)
        return;
    if (data->y.kind != LR_VIEW_NONE)
        lr_mark_missing(data, first, count, weights);
    lr_cell_kernels()->clear_nans(weights, count);
}

double lr_row_weight(const lr_dataset *data, size_t row) {
    if (data->skipped == 0)
        return data->weights.kind == LR_VIEW_NONE ? 1 : lr_view_cell(&data->weights, row, 0);
    double weight;
    lr_read_weights(data, row, 1, 1, &weight);
    return weight;
}

static linreg_status refuse_weight(const lr_dataset *data, size_t row) {
    const lr_view *weights = &data->weights;
    double weight = lr_view_cell(weights, row, 0);
    while ((isfinite(weight) && weight >= 0) || (isnan(weight) && data->design.skip_missing))
        weight = lr_view_cell(weights, ++row, 0);
    LR_TRY(lr_check_finite(weights, "weights", row, 0, weight));
    row = lr_source_row(weights, row);
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, 0, "weights[%zu, 0] is negative (%g)", row,
                      weight);
}

static linreg_status tally_weights(lr_dataset *data, lr_weight_tally *tally) {
    enum {
        STEP = 2048
    };
    double weights[STEP];
    for (size_t first = 0; first < data->rows; first += STEP) {
        const size_t count = lr_min(STEP, data->rows - first), padded = lr_round_up(count, LR_PAD);
        lr_read_given_weights(data, first, count, 1, weights);
        if (data->design.skip_missing && data->y.kind != LR_VIEW_NONE)
            lr_mark_missing(data, first, count, weights);
        if (data->design.skip_missing)
            data->skipped += lr_cell_kernels()->clear_nans(weights, count);
        memset(weights + count, 0, (padded - count) * sizeof(double));
        lr_kernels()->tally_weights(weights, padded, tally);
        if (tally->refused)
            return refuse_weight(data, first);
    }
    return LINREG_OK;
}

linreg_status lr_check_weights(lr_dataset *data) {
    data->present = data->rows;
    data->has_absent_rows = false;
    data->skipped = 0;
    data->weight_scale = 1;
    data->log_weights = 0;
    const bool given = data->weights.kind != LR_VIEW_NONE;
    if (!given && !(data->design.skip_missing && data->y.kind != LR_VIEW_NONE))
        return LINREG_OK;
    if (given && (data->weights.rows != data->rows || data->weights.cols != 1))
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "weights is %zu x %zu, but must be one column of %zu rows",
                       data->weights.rows, data->weights.cols, data->rows);
    lr_weight_tally tally = {0};
    LR_TRY(tally_weights(data, &tally));
    data->present = (size_t)tally.present;
    data->has_absent_rows = data->present < data->rows;
    data->log_weights = given ? tally.logs : 0;
    const double root = lr_unit_scale(sqrt(tally.most));
    data->weight_scale = fmin(root * root, 0x1p1022);
    return LINREG_OK;
}
