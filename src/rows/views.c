/* Making views, which can't fail, and opening them, which checks all that reading relies on. */
#include "rows/arrow.h"

enum {
    MOST_NESTING = 8,
    MOST_PARTS = 1 << 24 /* of a join or a stack, and as many columns */
};

_Static_assert(sizeof(linreg_matrix) == 128, "the size of a view is part of the ABI");
_Static_assert(sizeof(lr_view) <= sizeof(linreg_matrix), "a view must fit in its public form");
_Static_assert(offsetof(lr_view, col_stride) == 5 * sizeof(uint64_t),
               "a view opens with six words");

/* Word by word, since clearing and then copying the struct would take as long as predicting a
   row. */
static linreg_matrix dense(lr_view_kind kind, const void *values, size_t rows, size_t cols,
                           ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return (linreg_matrix){{kind, (uintptr_t)values, rows, cols, (uint64_t)row_stride,
                            (uint64_t)col_stride, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
}

static linreg_matrix matrix_of(lr_view view) {
    return (lr_both_forms){.view = view}.matrix;
}

linreg_matrix linreg_none(void) {
    return (linreg_matrix){{0}};
}

linreg_matrix linreg_row_major(const double *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F64, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_col_major(const double *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F64, values, rows, cols, 1, (ptrdiff_t)rows);
}

linreg_matrix linreg_vector(const double *values, size_t rows) {
    return dense(LR_VIEW_F64, values, rows, 1, 1, 1);
}

linreg_matrix linreg_strided(const double *values, size_t rows, size_t cols, ptrdiff_t row_stride,
                             ptrdiff_t col_stride) {
    return dense(LR_VIEW_F64, values, rows, cols, row_stride, col_stride);
}

linreg_matrix linreg_row_major_f32(const float *values, size_t rows, size_t cols) {
    return dense(LR_VIEW_F32, values, rows, cols, (ptrdiff_t)cols, 1);
}

linreg_matrix linreg_strided_f32(const float *values, size_t rows, size_t cols,
                                 ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return dense(LR_VIEW_F32, values, rows, cols, row_stride, col_stride);
}

linreg_matrix linreg_column(linreg_type type, const void *first, size_t rows, ptrdiff_t stride) {
    return matrix_of(
        (lr_view){LR_VIEW_COLUMN, first, rows, 1, .row_stride = stride, .type = (size_t)type});
}

linreg_matrix linreg_csr(const double *values, const int32_t *row_starts, const int32_t *columns,
                         size_t entries, size_t rows, size_t cols) {
    return matrix_of(
        (lr_view){LR_VIEW_CSR32, values, rows, cols, .row_starts = row_starts, columns, entries});
}

linreg_matrix linreg_csr_i64(const double *values, const int64_t *row_starts,
                             const int64_t *columns, size_t entries, size_t rows, size_t cols) {
    return matrix_of(
        (lr_view){LR_VIEW_CSR64, values, rows, cols, .row_starts = row_starts, columns, entries});
}

/* Sums stop just past their limits, so that they are refused and don't wrap round. */
static size_t add_up_to(size_t most, size_t a, size_t b) {
    return lr_min(a + lr_min(b, most + 1), most + 1);
}

linreg_matrix linreg_join(const linreg_matrix *parts, size_t count) {
    lr_view join = {LR_VIEW_JOIN, parts, .parts = count, .all_single = true};
    for (size_t k = 0; parts && count <= MOST_PARTS && k < count; k++) {
        const lr_view *part = lr_part_of(&join, k);
        join.rows = join.cols == 0 ? part->rows : join.rows;
        join.cols = add_up_to(MOST_PARTS, join.cols, part->cols);
        join.all_single &= part->cols == 1;
    }
    return matrix_of(join);
}

linreg_matrix linreg_stack(const linreg_matrix *parts, size_t count) {
    lr_view stack = {LR_VIEW_STACK, parts, .parts = count};
    for (size_t k = 0; parts && count <= MOST_PARTS && k < count; k++) {
        stack.cols = stack.cols == 0 ? lr_part_of(&stack, k)->cols : stack.cols;
        stack.rows = add_up_to(LR_MOST_ELEMENTS, stack.rows, lr_part_of(&stack, k)->rows);
    }
    return matrix_of(stack);
}

/* A selection past the limit is only counted, so that opening refuses the view. */
static void add_selection(lr_selection *steps, uint16_t *depth, size_t *size, const size_t *list,
                          size_t count) {
    if (*depth < LR_MOST_SELECTIONS)
        steps[*depth] = (lr_selection){list, *size};
    *depth = (uint16_t)(lr_min(*depth, LR_MOST_SELECTIONS) + 1);
    *size = count;
}

linreg_matrix linreg_select_rows(linreg_matrix view, const size_t *rows, size_t count) {
    lr_both_forms made = {view};
    if (made.view.kind != LR_VIEW_NONE)
        add_selection(made.view.selections, &made.view.depth, &made.view.rows, rows, count);
    return made.matrix;
}

linreg_matrix linreg_select_columns(linreg_matrix view, const size_t *columns, size_t count) {
    lr_both_forms made = {view};
    if (made.view.kind != LR_VIEW_NONE)
        add_selection(made.view.picked, &made.view.picks, &made.view.cols, columns, count);
    return made.matrix;
}

linreg_matrix linreg_inputs(linreg_matrix view) {
    lr_both_forms made = {view};
    made.view.holds_inputs = true;
    return made.matrix;
}

lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources) {
    lr_view selected = *view;
    if (view->kind == LR_VIEW_NONE)
        return selected;
    for (size_t i = 0; view->depth > 0 && i < count; i++)
        sources[i] = lr_source_row(view, rows[i]);
    selected.selections[0] = (lr_selection){view->depth > 0 ? sources : rows, lr_source_rows(view)};
    selected.depth = 1;
    selected.rows = count;
    return selected;
}

/* Opening. */

/* The last selection lists `size` rows or columns. */
static linreg_status check_selections(const lr_selection *steps, size_t depth, size_t size,
                                      bool of_rows, const char *name) {
    const char *what = of_rows ? "row" : "column";
    if (depth > LR_MOST_SELECTIONS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%ss were selected from %s more than twice: combine the lists", what, name);
    for (size_t step = 0; step < depth; step++) {
        const size_t *list = steps[step].list, among = steps[step].among;
        const size_t count = step + 1 < depth ? steps[step + 1].among : size;
        if (!list && count > 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of %ss selected from %s is NULL", what,
                           name);
        if (count > LR_MOST_ELEMENTS)
            return LR_FAIL(LINREG_ERROR_LIMIT, "no list can select %zu %ss from %s", count, what,
                           name);
        for (size_t i = 0; i < count; i++)
            if (list[i] >= among)
                return LR_FAIL_AT(
                    LINREG_ERROR_ARGUMENT, of_rows ? list[i] : LINREG_NOWHERE,
                    of_rows ? LINREG_NOWHERE : list[i],
                    "entry %zu of the selection from %s is %s %zu, but there are only %zu %ss", i,
                    name, what, list[i], among, what);
    }
    return LINREG_OK;
}

/* Whether `count` elements, `stride` apart, can be in one array. */
static bool is_addressable(size_t count, ptrdiff_t stride) {
    const size_t step = stride < 0 ? -(size_t)stride : (size_t)stride;
    size_t span;
    return count <= 1 ||
           (!__builtin_mul_overflow(count - 1, step, &span) && span <= LR_MOST_ELEMENTS / 2);
}

static linreg_status check_strided(const lr_view *view, const char *name) {
    const size_t rows = lr_source_rows(view), cols = lr_source_cols(view);
    const char *which = view->kind == LR_VIEW_COLUMN ? "a column of " : "";
    size_t cells;
    if (view->type > LINREG_TYPE_U64)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s%s has the type %d, which there isn't", which,
                       name, (int)view->type);
    if (!view->values && rows > 0 && cols > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the values of %s%s are NULL", which, name);
    if (__builtin_mul_overflow(rows, cols, &cells) || cells > LR_MOST_ELEMENTS ||
        !is_addressable(rows, view->row_stride) || !is_addressable(cols, view->col_stride))
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "%s%s is %zu x %zu with strides %td and %td, which is past what memory can hold", which,
            name, rows, cols, view->row_stride, view->col_stride);
    return LINREG_OK;
}

/* Only the selected rows are checked, so that a few rows of a large matrix cost little. */
static linreg_status check_sparse(const lr_view *view, const char *name) {
    const size_t rows = lr_source_rows(view), cols = lr_source_cols(view);
    if (!view->row_starts && rows > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the row starts of %s are NULL", name);
    if (view->entries > 0 && (!view->values || !view->columns))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the %s of %s are NULL",
                       view->values ? "columns" : "values", name);
    if (lr_max(lr_max(rows, cols), view->entries) > LR_MOST_ELEMENTS)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "%s is %zu x %zu with %zu entries, which is past what memory can hold", name,
                       rows, cols, view->entries);
    for (size_t i = 0; i < view->rows; i++) {
        const size_t row = lr_source_row(view, i);
        const size_t start = lr_row_start(view, row), end = lr_row_start(view, row + 1);
        if (start > end || end > view->entries)
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, LINREG_NOWHERE,
                              "row %zu of %s runs from entry %td to %td, but row starts must rise "
                              "from 0 to at most the %zu entries",
                              row, name, (ptrdiff_t)start, (ptrdiff_t)end, view->entries);
        for (size_t entry = start; entry < end; entry++) {
            const size_t col = lr_entry_column(view, entry);
            if (col >= cols)
                return LR_FAIL_AT(
                    LINREG_ERROR_ARGUMENT, row, col > PTRDIFF_MAX ? LINREG_NOWHERE : col,
                    "entry %zu of %s, in row %zu, has column %td, but there are %zu columns", entry,
                    name, row, (ptrdiff_t)col, cols);
        }
    }
    return LINREG_OK;
}

static linreg_status open_nested(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                 size_t nesting, lr_view *view);

static linreg_status open_part(lr_arena *arena, const lr_view *whole, size_t k, const char *name,
                               size_t nesting, lr_view *part) {
    LR_TRY(open_nested(arena, (const linreg_matrix *)whole->values + k, name, nesting + 1, part));
    if (part->kind != LR_VIEW_NONE && part->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "part %zu of %s has no columns", k, name);
    return LINREG_OK;
}

static linreg_status refuse_changed(const char *name) {
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the parts of %s have changed since its view was made",
                   name);
}

/* A join reads the caller's own list of parts, so that it needs no memory. It takes a copy only if
   opening changes a part, as it does a stack. */
static linreg_status open_join(lr_arena *arena, lr_view *join, const char *name, size_t nesting) {
    lr_both_forms *copies = NULL;
    size_t cols = 0;
    for (size_t k = 0; k < join->parts; k++) {
        lr_view part;
        LR_TRY(open_part(arena, join, k, name, nesting, &part));
        if (join->all_single && part.cols != 1)
            return refuse_changed(name);
        if (part.kind != LR_VIEW_NONE && part.rows != lr_source_rows(join))
            return LR_FAIL(LINREG_ERROR_SHAPE, "part %zu of %s has %zu rows, but the first has %zu",
                           k, name, part.rows, lr_source_rows(join));
        cols = add_up_to(MOST_PARTS, cols, part.cols);
        if (!copies && part.values != lr_part_of(join, k)->values) {
            copies = lr_take(arena, join->parts, sizeof *copies);
            LR_TRY(arena->status);
            join->values = memcpy(copies, join->values, join->parts * sizeof *copies);
        }
        if (copies)
            copies[k].view = part;
    }
    return cols == lr_source_cols(join) ? LINREG_OK : refuse_changed(name);
}

/* Puts a part's columns in the order of `first`, whose `*names` are listed when first needed. */
static linreg_status align(lr_arena *arena, const lr_view *first, const char *name,
                           lr_attribute **names, lr_view *part) {
    if (first->kind == LR_VIEW_ARROW && part->kind == LR_VIEW_ARROW &&
        first->schema == part->schema && !first->picks && !part->picks)
        return LINREG_OK;
    if (!*names) {
        *names = lr_take(arena, first->cols, sizeof **names);
        LR_TRY(arena->status);
        for (size_t j = 0; j < first->cols; j++)
            (*names)[j].name = lr_view_name(first, j);
    }
    return lr_match_names(arena, (lr_attribute_list){*names, first->cols}, name, part);
}

/* It copies the parts that have rows, and notes the row at which each starts. After them comes the
   part that names the columns. */
static linreg_status open_stack(lr_arena *arena, lr_view *stack, const char *name, size_t nesting) {
    lr_both_forms *parts = lr_take(arena, stack->parts + 1, sizeof *parts);
    size_t *starts = lr_take_zeros(arena, stack->parts + 1, sizeof *starts), kept = 0;
    LR_TRY(arena->status);
    lr_view first = {0};
    lr_attribute *names = NULL;
    bool named = false;
    for (size_t k = 0; k < stack->parts; k++) {
        lr_view *part = &parts[kept].view;
        LR_TRY(open_part(arena, stack, k, name, nesting, part));
        if (part->kind == LR_VIEW_NONE)
            continue;
        if (part->cols != lr_source_cols(stack))
            return LR_FAIL(LINREG_ERROR_SHAPE,
                           "part %zu of %s has %zu columns, but the first has %zu", k, name,
                           part->cols, lr_source_cols(stack));
        if (named)
            LR_TRY(align(arena, &first, name, &names, part));
        else if ((named = lr_view_has_names(part)) || first.kind == LR_VIEW_NONE)
            first = *part;
        starts[kept + 1] = starts[kept] + part->rows;
        kept += part->rows > 0;
        if (starts[kept] > LR_MOST_ELEMENTS)
            return LR_FAIL(LINREG_ERROR_LIMIT, "%s stacks more rows than memory can hold", name);
    }
    parts[kept].view = first;
    stack->values = parts;
    stack->parts = kept;
    stack->starts = starts;
    return starts[kept] == lr_source_rows(stack) ? LINREG_OK : refuse_changed(name);
}

/* The view lies within `nesting` others. */
static linreg_status open_nested(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                 size_t nesting, lr_view *view) {
    memcpy(view, matrix, sizeof *view);
    if (view->kind == LR_VIEW_NONE) {
        lr_view_clear(view);
        return LINREG_OK;
    }
    if (view->kind > LR_VIEW_STACK)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s was not made by a call in linreg/matrix.h", name);
    if (view->depth || view->picks) {
        LR_TRY(check_selections(view->selections, view->depth, view->rows, true, name));
        LR_TRY(check_selections(view->picked, view->picks, view->cols, false, name));
    }
    if (view->kind == LR_VIEW_CSR32 || view->kind == LR_VIEW_CSR64)
        return check_sparse(view, name);
    if (view->kind <= LR_VIEW_COLUMN)
        return check_strided(view, name);
    if (view->kind == LR_VIEW_ARROW)
        return lr_check_arrow(view, name);
    if (!view->values && view->parts > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the list of the parts of %s is NULL", name);
    if (view->parts > MOST_PARTS || lr_source_cols(view) > MOST_PARTS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s has more than the limit of %d columns or parts",
                       name, MOST_PARTS);
    if (nesting == MOST_NESTING)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%s has joins or stacks within others more than %d deep",
                       name, MOST_NESTING);
    return (view->kind == LR_VIEW_JOIN ? open_join : open_stack)(arena, view, name, nesting);
}

linreg_status lr_open_any_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                               lr_view *view) {
    return open_nested(arena, matrix, name, 0, view);
}

linreg_status lr_open_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                           lr_view *view) {
    LR_TRY(open_nested(arena, matrix, name, 0, view));
    for (size_t j = 0; !lr_view_is_numeric(view) && j < view->cols; j++) {
        const lr_column_facts facts = lr_view_describe(view, j);
        LR_TRY(lr_check_facts(&facts, name, j, NULL, false));
    }
    return LINREG_OK;
}

linreg_status linreg_matrix_shape(linreg_matrix view, size_t *rows, size_t *cols) {
    LR_REQUIRE(rows);
    LR_REQUIRE(cols);
    LR_ARENA(arena);
    lr_view opened;
    LR_TRY(lr_open_any_view(arena, &view, "the view", &opened));
    *rows = opened.rows;
    *cols = opened.cols;
    return LINREG_OK;
}
