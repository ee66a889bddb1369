/* Reading the cells of a view that has been opened.

   One walk goes down through selections, joins and stacks, and cuts the wanted cells into *pieces*,
   each of which lies in one *leaf*: a view that is not made of others. Everything else here says
   what to do with a piece. */
#include "rows/arrow.h"

typedef struct {
    lr_row_list rows;
    size_t count, col, cols; /* with a count of 0 it is in every part of a stack */
    size_t at_row, at_col;   /* where it starts among the wanted cells */
} piece;

typedef void (*visitor)(void *context, const lr_view *leaf, const piece *at);

static const lr_view missing_leaf = {.kind = LR_VIEW_MISSING};

/* Returns the number of a column's part, and leaves its number within that part. */
static size_t locate(const lr_view *join, size_t *col) {
    size_t k = join->all_single ? *col : 0;
    for (*col -= k; *col >= lr_part_of(join, k)->cols; k++)
        *col -= lr_part_of(join, k)->cols;
    return k;
}

static void walk(const lr_view *view, const piece *wanted, visitor visit, void *context);

static void walk_join(const lr_view *join, piece at, visitor visit, void *context) {
    for (size_t k = locate(join, &at.col), left = at.cols; left > 0; k++, at.col = 0) {
        at.cols = lr_min(lr_part_of(join, k)->cols - at.col, left);
        if (at.cols > 0)
            walk(lr_part_of(join, k), &at, visit, context);
        at.at_col += at.cols;
        left -= at.cols;
    }
}

/* A stack of no rows still has the part that names its columns. */
static void walk_stack(const lr_view *stack, piece at, visitor visit, void *context) {
    for (size_t k = 0; at.count == 0 && k < lr_max(stack->parts, 1); k++)
        walk(lr_part_of(stack, k), &at, visit, context);
    size_t listed[LR_STEP];
    lr_row_list rows = at.rows;
    for (size_t left = at.count; left > 0; left -= at.count) {
        const size_t row = lr_listed_row(rows, 0);
        size_t k = 0;
        for (size_t among = stack->parts; among > 1; among -= among / 2)
            k += stack->starts[k + among / 2] <= row ? among / 2 : 0;
        const size_t start = stack->starts[k], length = stack->starts[k + 1] - start;
        at.rows = (lr_row_list){row - start, rows.rows ? listed : NULL};
        at.count = rows.rows ? 0 : lr_min(left, start + length - row);
        for (; rows.rows && at.count < left && rows.rows[at.count] - start < length; at.count++)
            listed[at.count] = rows.rows[at.count] - start;
        walk(lr_part_of(stack, k), &at, visit, context);
        at.at_row += at.count;
        rows = lr_rows_after(rows, at.count);
    }
}

/* These two undo a view's selections: of columns, and of rows. */

static void walk_columns(const lr_view *view, const piece *wanted, visitor visit, void *context) {
    piece at = *wanted;
    for (size_t j = 0; j < wanted->cols; j += at.cols) {
        at.col = lr_source_column(view, wanted->col + j);
        at.at_col = wanted->at_col + j;
        at.cols = view->picks ? 1 : wanted->cols;
        const bool found = at.col < lr_source_cols(view);
        while (found && j + at.cols < wanted->cols &&
               lr_source_column(view, wanted->col + j + at.cols) == at.col + at.cols)
            at.cols++;
        if (found && view->kind == LR_VIEW_JOIN)
            walk_join(view, at, visit, context);
        else if (found && view->kind == LR_VIEW_STACK)
            walk_stack(view, at, visit, context);
        else
            visit(context, found ? view : &missing_leaf, &at);
    }
}

static void walk_rows(const lr_view *view, const piece *wanted, visitor visit, void *context) {
    piece at = *wanted;
    size_t room[LR_STEP];
    for (size_t done = 0; done < wanted->count; done += LR_STEP) {
        at.rows = lr_rows_after(wanted->rows, done);
        at.count = lr_min(LR_STEP, wanted->count - done);
        at.at_row = wanted->at_row + done;
        for (size_t step = view->depth; step-- > 0;) {
            const size_t *list = view->selections[step].list;
            for (size_t i = 0; at.rows.rows && i < at.count; i++)
                room[i] = list[at.rows.rows[i]];
            at.rows = (lr_row_list){0, at.rows.rows ? room : list + at.rows.first};
        }
        walk_columns(view, &at, visit, context);
    }
}

static inline void walk(const lr_view *view, const piece *wanted, visitor visit, void *context) {
    if (view->depth > 0 && wanted->count > 0)
        walk_rows(view, wanted, visit, context);
    else if (view->picks > 0 || view->kind == LR_VIEW_JOIN || view->kind == LR_VIEW_STACK)
        walk_columns(view, wanted, visit, context);
    else
        visit(context, view, wanted);
}

/* Numbers. */

const double lr_ones[LR_UNCHANGED] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                      1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
const double lr_zeros[LR_UNCHANGED] = {0};

static bool is_dense(const lr_view *leaf) {
    return leaf->kind == LR_VIEW_F64 || leaf->kind == LR_VIEW_F32;
}

/* A column of a dense leaf, or a typed column, whose stride counts bytes. */
static inline lr_cells cells_of(const lr_view *leaf, size_t col, lr_row_list rows) {
    const bool floats = leaf->kind == LR_VIEW_F32;
    const size_t cell = floats ? sizeof(float) : sizeof(double);
    const ptrdiff_t unit = is_dense(leaf) ? (ptrdiff_t)cell : 1;
    /* A stride that is never taken may be too large to multiply as a signed number. */
    const ptrdiff_t stride = (ptrdiff_t)((size_t)leaf->row_stride * (size_t)unit);
    return lr_listed_cells(floats ? LINREG_TYPE_F32 : (linreg_type)leaf->type,
                           (const char *)leaf->values + (ptrdiff_t)col * leaf->col_stride * unit,
                           stride, rows);
}

/* A lone row is not worth the kernel's setting up. */
static void read_dense_row(const lr_view *leaf, const piece *at, const double *scales,
                           const double *shifts, lr_mat to) {
    const ptrdiff_t first = (ptrdiff_t)lr_listed_row(at->rows, 0) * leaf->row_stride;
    for (size_t j = 0; j < to.cols; j++) {
        const ptrdiff_t cell = first + (ptrdiff_t)(at->col + j) * leaf->col_stride;
        const double value = leaf->kind == LR_VIEW_F32 ? (double)((const float *)leaf->values)[cell]
                                                       : ((const double *)leaf->values)[cell];
        *lr_col(to, j) = value * scales[j] - shifts[j];
    }
}

static void read_dense(const lr_view *leaf, const piece *at, const double *scales,
                       const double *shifts, lr_mat to) {
    const lr_row_list from = at->rows, start = {from.rows ? 0 : from.first, NULL};
    ptrdiff_t offsets[LR_STEP];
    for (size_t i = 0; from.rows && i < to.rows; i++)
        offsets[i] = (ptrdiff_t)from.rows[i] * leaf->row_stride;
    const lr_rows rows = {cells_of(leaf, at->col, start).first, from.rows ? offsets : NULL,
                          leaf->row_stride, leaf->col_stride, leaf->kind == LR_VIEW_F32};
    lr_kernels()->read(&rows, scales, shifts, &to);
}

/* Entries of the same cell add up. */
static void read_sparse(const lr_view *leaf, const piece *at, const double *scales,
                        const double *shifts, lr_mat to) {
    lr_mat_clear(to);
    for (size_t i = 0; i < to.rows; i++) {
        const size_t row = lr_listed_row(at->rows, i), end = lr_row_start(leaf, row + 1);
        for (size_t k = lr_row_start(leaf, row); k < end; k++) {
            const size_t j = lr_entry_column(leaf, k) - at->col;
            if (j < to.cols)
                lr_col(to, j)[i] += ((const double *)leaf->values)[k];
        }
    }
    for (size_t j = 0; j < to.cols; j++)
        lr_kernels()->copy(lr_col(to, j), false, to.rows, scales[j], shifts[j], lr_col(to, j));
}

typedef struct {
    const double *scales, *shifts;
    double *values;
    size_t stride;
} reading;

static void read_piece(void *context, const lr_view *leaf, const piece *at) {
    const reading *all = context;
    const double *scales = all->scales + at->at_col, *shifts = all->shifts + at->at_col;
    const lr_mat to = {all->values + at->at_col * all->stride + at->at_row, at->count, at->cols,
                       all->stride};
    if (is_dense(leaf) && at->count == 1)
        read_dense_row(leaf, at, scales, shifts, to);
    else if (is_dense(leaf))
        read_dense(leaf, at, scales, shifts, to);
    else if (leaf->kind == LR_VIEW_COLUMN)
        lr_cell_kernels()->convert(cells_of(leaf, 0, at->rows), to.rows, *scales, *shifts,
                                   to.values);
    else if (leaf->kind < LR_VIEW_COLUMN)
        read_sparse(leaf, at, scales, shifts, to);
    else if (leaf->kind == LR_VIEW_ARROW)
        for (size_t j = 0; j < to.cols; j++)
            lr_arrow_read(leaf, at->col + j, at->rows, to.rows, scales[j], shifts[j],
                          lr_col(to, j));
    else if (leaf->kind == LR_VIEW_MISSING)
        lr_kernels()->fill(NAN, to.values, to.rows);
    else
        lr_read_computed(leaf, at->rows, at->col, scales, shifts, to);
}

void lr_view_read_list(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    if (to.rows > 0 && to.cols > 0)
        walk(view, &(piece){from, to.rows, col, to.cols, 0, 0}, read_piece,
             &(reading){scales, shifts, to.values, to.stride});
}

void lr_view_copy(const lr_view *view, size_t first, size_t col, lr_mat to) {
    for (size_t j = 0; j < to.cols; j += LR_UNCHANGED)
        lr_view_read_columns(view, first, col + j, lr_ones, lr_zeros,
                             lr_cols(to, j, lr_min(LR_UNCHANGED, to.cols - j)));
}

double lr_view_cell(const lr_view *view, size_t row, size_t col) {
    double cell;
    if (view->kind == LR_VIEW_F64 && !view->picks)
        memcpy(&cell, cells_of(view, col, (lr_row_list){lr_source_row(view, row), NULL}).first,
               sizeof cell);
    else
        lr_view_read_column(view, col, row, 1, &cell);
    return cell;
}

linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value) {
    if (isfinite(value))
        return LINREG_OK;
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_NOT_FINITE, source, col, "%s[%zu, %zu] is %s", name, source, col,
                      isnan(value) ? "NaN" : "infinite");
}

/* Prefetching. Memory is not fetched where most of it would not be read. */

typedef struct {
    lr_ahead *next, *end;
} linking;

static void link_piece(void *context, const lr_view *leaf, const piece *at) {
    linking *links = context;
    if (at->rows.rows || links->next == links->end)
        return;
    if (leaf->kind == LR_VIEW_ARROW) {
        for (size_t j = 0; j < at->cols && links->next < links->end; j++)
            links->next +=
                lr_arrow_ahead(leaf, at->col + j, at->rows.first, at->count, links->next);
    } else if (is_dense(leaf) || leaf->kind == LR_VIEW_COLUMN) {
        const lr_cells cells = cells_of(leaf, at->col, at->rows);
        const size_t length = at->count * (size_t)cells.stride;
        const size_t widest = is_dense(leaf) ? 2 * at->cols : LR_CACHE_LINE;
        if (leaf->row_stride == 1 && at->cols > 1)
            *links->next++ =
                (lr_ahead){cells.first, leaf->col_stride * cells.stride, at->cols, length, 0, NULL};
        else if ((leaf->col_stride == 1 || at->cols == 1) && (size_t)leaf->row_stride - 1 < widest)
            *links->next++ = (lr_ahead){cells.first, 0, 1, length, 0, NULL};
    }
}

size_t lr_view_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links,
                     size_t room) {
    linking left = {links, links + room};
    if (count > 0 && view->cols > 0 && view->depth == 0)
        walk(view, &(piece){{first, NULL}, count, 0, view->cols, 0, 0}, link_piece, &left);
    return (size_t)(left.next - links);
}

/* Missing cells. A column that binding didn't find has none, since it may be one that doesn't
   matter, as clusters don't after the fit. */

static void mark_by_reading(const lr_view *leaf, const piece *at, uint64_t *marks) {
    double cells[64 * LR_UNCHANGED];
    for (size_t done = 0; done < at->count; done += 64) {
        for (size_t j = 0; j < at->cols; j += LR_UNCHANGED) {
            const lr_mat tile =
                lr_mat_of(cells, lr_min(64, at->count - done), lr_min(LR_UNCHANGED, at->cols - j));
            read_dense(leaf, &(piece){lr_rows_after(at->rows, done), .col = at->col + j}, lr_ones,
                       lr_zeros, tile);
            for (size_t k = 0; k < tile.cols; k++)
                lr_mark_doubles(lr_col(tile, k), tile.rows, marks + done / 64);
        }
    }
}

static void mark_sparse(const lr_view *leaf, const piece *at, uint64_t *marks) {
    for (size_t i = 0; i < at->count; i++) {
        const size_t row = lr_listed_row(at->rows, i), end = lr_row_start(leaf, row + 1);
        for (size_t k = lr_row_start(leaf, row); k < end; k++)
            if (isnan(((const double *)leaf->values)[k]) &&
                lr_entry_column(leaf, k) - at->col < at->cols)
                lr_set_mark(marks, i, true);
    }
}

static void mark_leaf(const lr_view *leaf, const piece *at, uint64_t *marks) {
    if (is_dense(leaf) && leaf->row_stride != 1)
        mark_by_reading(leaf, at, marks);
    else if (leaf->kind == LR_VIEW_CSR32 || leaf->kind == LR_VIEW_CSR64)
        mark_sparse(leaf, at, marks);
    else if (leaf->kind > LR_VIEW_MISSING)
        lr_mark_computed(leaf, at->rows, at->count, at->col, at->cols, marks);
    else if (leaf->kind != LR_VIEW_MISSING)
        for (size_t col = at->col; col < at->col + at->cols; col++) {
            if (leaf->kind == LR_VIEW_ARROW)
                lr_arrow_mark(leaf, col, at->rows, at->count, marks);
            else if (lr_is_floating((linreg_type)leaf->type))
                lr_cell_kernels()->mark_nans(cells_of(leaf, col, at->rows), at->count, marks);
        }
}

/* A piece that starts within a word of marks has that word's rows marked apart. */
static void mark_piece(void *context, const lr_view *leaf, const piece *at) {
    uint64_t *marks = (uint64_t *)context + at->at_row / 64, word = 0;
    piece head = *at, rest = *at;
    head.count = lr_min(at->count, -at->at_row % 64);
    if (head.count > 0) {
        mark_leaf(leaf, &head, &word);
        *marks++ |= word << at->at_row % 64;
    }
    rest.rows = lr_rows_after(at->rows, head.count);
    rest.count -= head.count;
    if (rest.count > 0)
        mark_leaf(leaf, &rest, marks);
}

void lr_view_mark(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                  uint64_t *marks) {
    if (count > 0 && cols > 0)
        walk(view, &(piece){from, count, col, cols, 0, 0}, mark_piece, marks);
}

/* Ids. */

static void ids_of_doubles(const double *cells, size_t count, lr_ids *ids) {
    if (lr_cell_kernels()->keys(cells, count, ids->keys))
        return;
    for (size_t i = 0; i < count; i++)
        if (isfinite(cells[i]) && (cells[i] != trunc(cells[i]) || fabs(cells[i]) >= 0x1p63))
            ids->type = LR_REAL_IDS;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(cells[i]))
            lr_refuse_id(ids, i, isnan(cells[i]) ? LR_ID_MISSING : LR_ID_BAD);
        else if (ids->type.decimals == 0)
            ids->keys[i] = (uint64_t)(int64_t)cells[i] + LR_SIGNED_ZERO;
        else
            (void)lr_key_of_real(cells[i], ids->type, &ids->keys[i]);
}

static void read_leaf_ids(const lr_view *leaf, piece at, lr_ids *ids) {
    double cells[LR_STEP];
    ids->is_text = ids->are_truths = false;
    ids->all_good = true;
    ids->type = LR_SIGNED_IDS;
    memset(ids->states, LR_ID_GOOD, at.count);
    if (leaf->kind == LR_VIEW_COLUMN && lr_is_long((linreg_type)leaf->type)) {
        lr_read_long_ids(cells_of(leaf, 0, at.rows), at.count, ids);
    } else if (leaf->kind != LR_VIEW_ARROW || !lr_arrow_ids(leaf, at.col, at.rows, at.count, ids)) {
        at.at_row = 0;
        read_piece(&(reading){lr_ones, lr_zeros, cells, at.count}, leaf, &at);
        ids_of_doubles(cells, at.count, ids);
    }
}

/* The parts of a stack may have different types, and are then given in one that holds them all. */
static void read_piece_ids(void *context, const lr_view *leaf, const piece *at) {
    lr_ids *ids = context, own;
    read_leaf_ids(leaf, *at, at->at_row == 0 ? ids : &own);
    if (at->at_row == 0)
        return;
    if (!ids->is_text && !own.is_text) {
        lr_convert_ids(ids, at->at_row, lr_wider_id_type(ids->type, own.type));
        lr_convert_ids(&own, at->count, ids->type);
    }
    memcpy(ids->states + at->at_row, own.states, at->count);
    if (own.is_text)
        memcpy(ids->texts + at->at_row, own.texts, at->count * sizeof *own.texts);
    else
        memcpy(ids->keys + at->at_row, own.keys, at->count * sizeof *own.keys);
    ids->is_text |= own.is_text;
    ids->are_truths |= own.are_truths;
    ids->all_good &= own.all_good;
}

void lr_view_ids(const lr_view *view, size_t col, size_t first, size_t count, lr_ids *ids) {
    walk(view, &(piece){{first, NULL}, count, col, 1, 0, 0}, read_piece_ids, ids);
}

/* What a column is. */

/* The Arrow leaf that gives a column its name, with the column's number there; or NULL. */
static const lr_view *naming_leaf(const lr_view *view, size_t *col) {
    while ((*col = lr_source_column(view, *col)) < lr_source_cols(view)) {
        if (view->kind != LR_VIEW_JOIN && view->kind != LR_VIEW_STACK)
            return view->kind == LR_VIEW_ARROW ? view : NULL;
        view = lr_part_of(view, view->kind == LR_VIEW_JOIN ? locate(view, col) : view->parts);
    }
    return NULL;
}

const char *lr_view_name(const lr_view *view, size_t col) {
    const lr_view *leaf = naming_leaf(view, &col);
    return leaf ? lr_arrow_name(leaf, col) : NULL;
}

bool lr_view_has_names(const lr_view *view) {
    for (size_t j = 0; view->kind > LR_VIEW_COLUMN && j < view->cols; j++) {
        const lr_view *leaf = naming_leaf(view, &(size_t){j});
        if (leaf && leaf->is_named && (leaf->is_table || view->cols > 1))
            return true;
    }
    return false;
}

bool lr_view_is_struct(const lr_view *view) {
    const lr_view *leaf = view->cols > 0 ? naming_leaf(view, &(size_t){0}) : view;
    return leaf && leaf->kind == LR_VIEW_ARROW && leaf->is_table;
}

unsigned lr_roles_of(const lr_view *table, size_t col) {
    const bool truths = lr_view_describe(table, col).kinds == LR_CELLS_TRUTHS;
    const lr_view *leaf = naming_leaf(table, &col);
    return (leaf && lr_arrow_is_index(leaf, col) ? LR_ROLE_INDEX : 0U) |
           (truths ? LR_ROLE_TRUTH : 0U);
}

const char lr_unknown_type[] = "has a type that can't be read";
static const char absent_column[] = "is absent";

static void describe_piece(void *context, const lr_view *leaf, const piece *at) {
    lr_column_facts *facts = context;
    if (leaf->kind == LR_VIEW_ARROW)
        lr_arrow_describe(leaf, at->col, facts);
    else if (leaf->kind != LR_VIEW_MISSING)
        facts->kinds |= LR_CELLS_PLAIN;
    else if (!facts->problem)
        facts->problem =
            at->col == LR_ABSENT_COLUMN ? absent_column : "shares its name with another";
}

lr_column_facts lr_view_describe(const lr_view *view, size_t col) {
    lr_column_facts facts = {.name = lr_view_name(view, col)};
    walk(view, &(piece){.col = col, .cols = 1}, describe_piece, &facts);
    if (!facts.problem && facts.kinds & LR_CELLS_TEXT && facts.kinds & ~(unsigned)LR_CELLS_TEXT)
        facts.problem = "holds text in some parts, and numbers in others";
    return facts;
}

linreg_status lr_check_facts(const lr_column_facts *facts, const char *name, size_t col,
                             const char *label, bool text_allowed) {
    const char *problem = facts->problem;
    label = label ? label : facts->name ? facts->name : "";
    if (problem == absent_column)
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, col, "%s has no column \"%.200s\"",
                          name, label);
    if (problem == lr_unknown_type)
        return LR_FAIL_AT(LINREG_ERROR_UNSUPPORTED, LINREG_NOWHERE, col,
                          "column %zu (\"%.200s\") of %s %s: its Arrow type is \"%.*s\"", col,
                          label, name, problem, (int)lr_min(facts->type.length, 100),
                          facts->type.bytes);
    if (!problem && facts->kinds & LR_CELLS_TEXT && !text_allowed)
        problem = "holds text, where a number is needed";
    if (problem)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, col,
                          "column %zu (\"%.200s\") of %s %s", col, label, name, problem);
    return LINREG_OK;
}

typedef struct {
    lr_view entries;
    void (*visit)(void *context, const lr_view *entries);
    void *context;
} dictionaries;

static void show_dictionary(void *context, const lr_view *leaf, const piece *at) {
    dictionaries *all = context;
    if (leaf->kind == LR_VIEW_ARROW && lr_next_dictionary(leaf, at->col, &all->entries))
        all->visit(all->context, &all->entries);
}

void lr_visit_dictionaries(const lr_view *view, size_t col,
                           void (*visit)(void *context, const lr_view *entries), void *context) {
    walk(view, &(piece){.col = col, .cols = 1}, show_dictionary,
         &(dictionaries){.visit = visit, .context = context});
}
