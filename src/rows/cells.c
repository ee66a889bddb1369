/* Reading the cells of a view that has been checked. */
#include "rows/arrow.h"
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

size_t lr_view_columns_ahead(const lr_view *view, size_t first, size_t count, size_t col,
                             size_t cols, lr_ahead *links, size_t room) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (count == 0 || cols == 0 || room == 0 || view->depth > 0 || !operations ||
        !operations->ahead)
        return 0;
    return operations->ahead(view, first, count, col, cols, links, room);
}

/* The piece that gives a column its name. */
static lr_view naming_piece(const lr_view *view, size_t *col) {
    lr_view piece = *view;
    while (lr_operations_of(piece.kind)->piece)
        piece = lr_operations_of(piece.kind)
                    ->piece(&piece, piece.kind == LR_VIEW_STACK ? piece.parts : 0, col);
    return piece;
}

const char *lr_view_name(const lr_view *view, size_t col) {
    if (view->kind == LR_VIEW_ARROW)
        return lr_arrow_name(view, col);
    const lr_view piece = naming_piece(view, &col);
    return piece.kind == LR_VIEW_ARROW ? lr_arrow_name(&piece, col) : NULL;
}

bool lr_view_has_names(const lr_view *view) {
    for (size_t j = 0; !lr_view_is_numeric(view) && j < view->cols; j++) {
        size_t col = j;
        const lr_view piece = naming_piece(view, &col);
        if (piece.kind == LR_VIEW_ARROW && lr_arrow_name(&piece, col) &&
            (piece.is_table || view->cols > 1))
            return true;
    }
    return false;
}

bool lr_view_is_struct(const lr_view *view) {
    const lr_view piece = view->cols > 0 ? naming_piece(view, &(size_t){0}) : *view;
    return piece.kind == LR_VIEW_ARROW && piece.is_table;
}

bool lr_view_is_index(const lr_view *view, size_t col) {
    const lr_view piece = naming_piece(view, &col);
    const char *name = piece.kind == LR_VIEW_ARROW ? lr_arrow_name(&piece, col) : NULL;
    return name && piece.is_table && lr_arrow_is_index(piece.schema, name);
}

/* A stack of no rows still has the part that names its columns. */
linreg_status lr_visit_pieces(const lr_view *view, size_t col, lr_piece_visitor visit,
                              void *context) {
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (!operations->piece)
        return visit(context, view, col);
    for (size_t k = 0; k == 0 || (view->kind == LR_VIEW_STACK && k < view->parts); k++) {
        size_t within = col;
        const lr_view piece = operations->piece(view, k, &within);
        LR_TRY(lr_visit_pieces(&piece, within, visit, context));
    }
    return LINREG_OK;
}

static linreg_status add_facts(void *context, const lr_view *piece, size_t col) {
    lr_column_facts *all = context;
    const lr_view_operations *operations = lr_operations_of(piece->kind);
    const lr_column_facts own = operations->describe ? operations->describe(piece, col)
                                                     : (lr_column_facts){.kinds = LR_CELLS_PLAIN};
    all->kinds |= own.kinds;
    if (!all->problem) {
        all->problem = own.problem;
        all->type = own.type;
    }
    return LINREG_OK;
}

lr_column_facts lr_view_describe(const lr_view *view, size_t col) {
    lr_column_facts facts = {.name = lr_view_name(view, col)};
    (void)lr_visit_pieces(view, col, add_facts, &facts);
    if (!facts.problem && facts.kinds & LR_CELLS_TEXT && facts.kinds & ~(unsigned)LR_CELLS_TEXT)
        facts.problem = "holds text in some parts, and numbers in others";
    return facts;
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
    if (operations->mark) {
        operations->mark(view, from, count, col, cols, marks);
        return;
    }
    for (size_t j = col; operations->piece && j < col + cols; j++) {
        size_t within = j;
        const lr_view piece = operations->piece(view, 0, &within);
        lr_view_mark(&piece, from, count, within, 1, marks);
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
    ids->type = cells.type == LINREG_TYPE_U64 ? LR_UNSIGNED_IDS : LR_SIGNED_IDS;
    const uint64_t zero = ids->type.zero;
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
    for (size_t i = 0; i < count; i++)
        if (isfinite(cells[i]) && (cells[i] != trunc(cells[i]) || fabs(cells[i]) >= 0x1p63))
            ids->type = LR_REAL_IDS;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(cells[i]))
            lr_spoil_id(ids, i, isnan(cells[i]) ? LR_ID_MISSING : LR_ID_BAD);
        else if (ids->type.decimals == 0)
            ids->keys[i] = (uint64_t)(int64_t)cells[i] + LR_SIGNED_ZERO;
        else
            (void)lr_key_of_real(cells[i], ids->type, &ids->keys[i]);
}

void lr_view_listed_ids(const lr_view *view, size_t col, lr_row_list from, size_t count,
                        lr_ids *ids) {
    ids->is_text = ids->are_truths = false;
    ids->all_good = true;
    ids->type = LR_SIGNED_IDS;
    memset(ids->states, LR_ID_GOOD, count);
    size_t room[LR_STEP];
    lr_view piece;
    from = source_list(view, from, count, room);
    while (lr_operations_of(view->kind)->piece && !lr_operations_of(view->kind)->ids) {
        piece = lr_operations_of(view->kind)->piece(view, 0, &col);
        view = &piece;
        from = source_list(view, from, count, room);
    }
    const lr_view_operations *operations = lr_operations_of(view->kind);
    if (!operations->ids || !operations->ids(view, from, count, col, ids))
        ids_of_numbers(view, from, count, col, ids);
}

void lr_convert_ids(lr_ids *ids, size_t count, lr_id_type type) {
    for (size_t i = 0; i < count && !lr_same_id_type(ids->type, type); i++)
        if (ids->states[i] == LR_ID_GOOD && !lr_convert_key(ids->type, type, &ids->keys[i]))
            lr_spoil_id(ids, i, LR_ID_BAD);
    ids->type = type;
}

linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value) {
    if (isfinite(value))
        return LINREG_OK;
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_NOT_FINITE, source, col, "%s[%zu, %zu] is %s", name, source, col,
                      isnan(value) ? "NaN" : "infinite");
}
