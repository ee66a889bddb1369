/* Reading the cells of a view that has been checked. */
#include "rows/view_kind.h"

/* The scales and shifts that leave so many columns unchanged. */
enum {
    UNCHANGED = 16
};
static const double ones[UNCHANGED] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
static const double zeros[UNCHANGED] = {0};

double lr_view_cell(const lr_view *view, size_t row, size_t col) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (operations->cell)
        return operations->cell(view, lr_source_row(view, row), col);
    double cell;
    lr_view_read_column(view, col, row, 1, &cell);
    return cell;
}

/* The rows of the caller's array that are `count` rows of a view, up to LR_STEP of them. */
static lr_row_list source_list(const lr_view *view, lr_row_list from, size_t count,
                               size_t room[LR_STEP]) {
    for (size_t step = view->depth; step-- > 0;) {
        const size_t *chosen = view->selections[step].rows;
        for (size_t i = 0; from.rows && i < count; i++)
            room[i] = chosen[from.rows[i]];
        from = (lr_row_list){0, from.rows ? room : chosen + from.first};
    }
    return from;
}

static void read_selected(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                          const double *shifts, lr_mat to) {
    size_t room[LR_STEP];
    for (size_t done = 0; done < to.rows; done += LR_STEP) {
        const size_t count = lr_min(LR_STEP, to.rows - done);
        lr_operations_of(view->kind)
            ->read(view, source_list(view, from, count, room), col, scales, shifts,
                   lr_part(to, done, 0, count, to.cols));
        from.first += count;
    }
}

void lr_view_read_list(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    if (to.rows == 0 || to.cols == 0)
        return;
    if (view->depth > 0)
        read_selected(view, from, col, scales, shifts, to);
    else
        lr_operations_of(view->kind)->read(view, from, col, scales, shifts, to);
}

void lr_view_copy(const lr_view *view, size_t first, size_t col, lr_mat to) {
    for (size_t j = 0; j < to.cols; j += UNCHANGED)
        lr_view_read_columns(view, first, col + j, ones, zeros,
                             lr_cols(to, j, lr_min(UNCHANGED, to.cols - j)));
}

size_t lr_view_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links,
                     size_t room) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (count == 0 || room == 0 || view->depth > 0 || !operations || !operations->ahead)
        return 0;
    return operations->ahead(view, first, count, links, room);
}

lr_column_facts lr_view_describe(const lr_view *view, size_t col) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (operations->inner) {
        const lr_view inner = operations->inner(view, &col);
        return lr_view_describe(&inner, col);
    }
    return operations->describe ? operations->describe(view, col) : (lr_column_facts){0};
}

void lr_mark_by_reading(const lr_view *view, lr_row_list from, size_t count, size_t col,
                        size_t cols, uint64_t *marks) {
    enum {
        ROWS = 64
    };
    double cells[ROWS * UNCHANGED];
    for (size_t done = 0; done < count; done += ROWS) {
        const lr_row_list rows = {from.first + done, from.rows ? from.rows + done : NULL};
        for (size_t j = 0; j < cols; j += UNCHANGED) {
            const lr_mat tile =
                lr_mat_of(cells, lr_min(ROWS, count - done), lr_min(UNCHANGED, cols - j));
            lr_operations_of(view->kind)->read(view, rows, col + j, ones, zeros, tile);
            for (size_t k = 0; k < tile.cols; k++)
                lr_mark_doubles(lr_col(tile, k), tile.rows, marks + done / 64);
        }
    }
}

static void mark_source(const lr_view *view, lr_row_list from, size_t count, size_t col,
                        size_t cols, uint64_t *marks) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (!operations->inner)
        (operations->mark ? operations->mark : lr_mark_by_reading)(view, from, count, col, cols,
                                                                   marks);
    for (size_t j = col; operations->inner && j < col + cols; j++) {
        size_t within = j;
        const lr_view inner = operations->inner(view, &within);
        lr_view_mark(&inner, from, count, within, 1, marks);
    }
}

void lr_view_mark(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                  uint64_t *marks) {
    size_t room[LR_STEP];
    const size_t step = view->depth > 0 ? LR_STEP : count;
    for (size_t done = 0; cols > 0 && done < count; done += step) {
        const size_t rows = lr_min(step, count - done);
        mark_source(view, source_list(view, from, rows, room), rows, col, cols, marks + done / 64);
        from.first += rows;
    }
}

bool lr_read_long_ids(lr_cells cells, size_t count, lr_ids *ids) {
    if (!lr_is_long(cells.type))
        return false;
    const uint64_t zero = ids->zero = cells.type == LINREG_TYPE_U64 ? 0 : LR_SIGNED_ZERO;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, lr_cell_at(cells, i), sizeof bits);
        ids->keys[i] = bits + zero;
    }
    return true;
}

static void ids_of_numbers(const lr_view *view, lr_row_list from, size_t count, size_t col,
                           lr_ids *ids) {
    double cells[LR_STEP];
    lr_operations_of(view->kind)->read(view, from, col, ones, zeros, lr_mat_of(cells, count, 1));
    if (lr_cell_kernels()->keys(cells, count, ids->keys))
        return;
    for (size_t i = 0; i < count; i++) {
        if (cells[i] >= -0x1p63 && cells[i] < 0x1p63 && cells[i] == (double)(int64_t)cells[i])
            ids->keys[i] = (uint64_t)(int64_t)cells[i] + LR_SIGNED_ZERO;
        else
            lr_spoil_id(ids, i, isnan(cells[i]) ? LR_ID_MISSING : LR_ID_BAD);
    }
}

void lr_view_ids(const lr_view *view, size_t col, size_t first, size_t count, lr_ids *ids) {
    ids->is_text = false;
    ids->all_good = true;
    ids->zero = LR_SIGNED_ZERO;
    memset(ids->states, LR_ID_GOOD, count);
    size_t room[LR_STEP];
    lr_view inner;
    lr_row_list from = source_list(view, (lr_row_list){first, NULL}, count, room);
    while (lr_operations_of(view->kind)->inner) {
        inner = lr_operations_of(view->kind)->inner(view, &col);
        view = &inner;
        from = source_list(view, from, count, room);
    }
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (!operations->ids || !operations->ids(view, from, count, col, ids))
        ids_of_numbers(view, from, count, col, ids);
}

linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value) {
    if (isfinite(value))
        return LINREG_OK;
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_NOT_FINITE, source, col, "%s[%zu, %zu] is %s", name, source, col,
                      isnan(value) ? "NaN" : "infinite");
}
