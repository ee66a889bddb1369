/* An Arrow array, which is one column; or a struct of them, whose children are its columns. A child
   is opened each time that it is read, so nothing is allocated and the others are never touched. */
#include "rows/arrow.h"
#include "rows/view_kind.h"

static bool is_struct(const struct ArrowSchema *schema) {
    return schema && schema->format && strcmp(schema->format, "+s") == 0;
}

static bool has_name(const struct ArrowSchema *schema) {
    return schema && schema->name && *schema->name;
}

linreg_matrix linreg_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    const bool live = schema && array && schema->release && array->release;
    const bool table = live && is_struct(schema);
    lr_both_forms made = {lr_make_view(LR_VIEW_ARROW, array, live ? (size_t)array->length : 0,
                                       table ? (size_t)schema->n_children : 1, 0, 0)};
    made.view.schema = schema;
    made.view.is_table = table || !live; /* so that it is refused for that, and not its width */
    made.view.is_named = live && !table && has_name(schema);
    for (int64_t j = 0; table && schema->children && j < schema->n_children && !made.view.is_named;
         j++)
        made.view.is_named = has_name(schema->children[j]);
    return made.matrix;
}

static linreg_status check_struct(const lr_view *view, const char *name) {
    const struct ArrowSchema *schema = view->schema;
    const struct ArrowArray *array = view->values;
    if (schema->n_children != array->n_children || (size_t)schema->n_children != view->cols ||
        view->cols > LR_MOST_ELEMENTS)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the Arrow schema of %s has %lld columns, but its array has %lld", name,
                       (long long)schema->n_children, (long long)array->n_children);
    bool sound = (array->buffers || array->n_buffers == 0) &&
                 (view->cols == 0 || (schema->children && array->children));
    for (size_t j = 0; sound && j < view->cols; j++)
        sound = schema->children[j] != NULL;

    return sound ? LINREG_OK
                 : LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "the Arrow struct of %s has a NULL for its buffers or a child", name);
}

static linreg_status open_arrow(lr_arena *arena, lr_view *view, const char *name) {
    (void)arena;
    const struct ArrowSchema *schema = view->schema;
    const struct ArrowArray *array = view->values;
    if (!schema || !array)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow %s of %s is NULL",
                       schema ? "array" : "schema", name);
    if (!schema->release || !array->release)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow %s of %s has been released",
                       schema->release ? "array" : "schema", name);
    if ((uint64_t)array->length > LR_MOST_ELEMENTS / 4 ||
        (uint64_t)array->offset > LR_MOST_ELEMENTS / 4)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the Arrow array of %s has the length %lld and the offset %lld", name,
                       (long long)array->length, (long long)array->offset);
    if ((size_t)array->length != lr_source_rows(view) || is_struct(schema) != view->is_table)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the Arrow array of %s has changed since its view was made", name);
    return view->is_table ? check_struct(view, name) : LINREG_OK;
}

static const struct ArrowSchema *schema_of(const lr_view *view, size_t col) {
    return view->is_table ? view->schema->children[col] : view->schema;
}

const char *lr_arrow_name(const lr_view *view, size_t col) {
    const char *name = schema_of(view, col)->name;
    return !view->is_named ? NULL : name ? name : "";
}

static const char *open_column(const lr_view *view, size_t col, lr_arrow_column *column) {
    const struct ArrowArray *array = view->values;
    return lr_arrow_open(schema_of(view, col), view->is_table ? array->children[col] : array,
                         view->is_table ? array : NULL, (size_t)array->length, column);
}

static void read_arrow(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    for (size_t j = 0; j < to.cols; j++) {
        lr_arrow_column column;
        if (open_column(view, col + j, &column))
            lr_kernels()->fill(NAN, lr_col(to, j), to.rows);
        else
            lr_arrow_read(&column, from, to.rows, scales[j], shifts[j], lr_col(to, j));
    }
}

static void mark_arrow(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                       uint64_t *marks) {
    for (size_t j = col; j < col + cols; j++) {
        lr_arrow_column column;
        if (!open_column(view, j, &column))
            lr_arrow_mark(&column, from, count, marks);
    }
}

static size_t arrow_ahead(const lr_view *view, size_t first, size_t count, size_t col, size_t cols,
                          lr_ahead *links, size_t room) {
    size_t used = 0;
    for (size_t j = col; j < col + lr_min(cols, room); j++) {
        lr_arrow_column column;
        if (open_column(view, j, &column) || column.own.layout == LR_ARROW_BITS ||
            column.own.layout >= LR_ARROW_NULLS)
            continue;
        const lr_cells cells = lr_arrow_cells_of(&column.own, (lr_row_list){first, NULL});
        links[used++] =
            (lr_ahead){.span = cells.first, .spans = 1, .length = count * (size_t)cells.stride};
    }
    return used;
}

static unsigned kind_of(const lr_arrow_column *column) {
    const lr_arrow_cells *values = lr_arrow_values(column);
    const bool coded = column->dictionary.array != NULL;
    if (lr_arrow_is_text(column))
        return coded ? LR_CELLS_TEXT_ENTRIES : LR_CELLS_STRINGS;
    if (coded && values->layout == LR_ARROW_NUMBERS && !lr_is_floating(values->type))
        return LR_CELLS_INTEGER_ENTRIES;
    if (values->layout == LR_ARROW_NULLS)
        return 0;
    return lr_arrow_is_truth(values) ? LR_CELLS_TRUTHS : LR_CELLS_NUMBERS;
}

static lr_column_facts describe_arrow(const lr_view *view, size_t col) {
    lr_arrow_column column;
    const char *problem = open_column(view, col, &column);
    if (problem)
        return (lr_column_facts){.problem = problem,
                                 .type = lr_arrow_type_name(schema_of(view, col))};
    const struct ArrowSchema *schema = schema_of(view, col);
    const bool is_time = *(schema->dictionary ? schema->dictionary : schema)->format == 't';
    return (lr_column_facts){.kinds = kind_of(&column) | (is_time ? LR_CELLS_TIMES : 0U)};
}

static bool arrow_ids(const lr_view *view, lr_row_list from, size_t count, size_t col,
                      lr_ids *ids) {
    lr_arrow_column column;
    return !open_column(view, col, &column) && lr_arrow_ids(&column, from, count, ids);
}

const lr_view_operations lr_arrow_view = {.open = open_arrow,
                                          .read = read_arrow,
                                          .ahead = arrow_ahead,
                                          .mark = mark_arrow,
                                          .describe = describe_arrow,
                                          .ids = arrow_ids};

/* The slices of one long array each come with all of its dictionary. */
static bool is_same_memory(const struct ArrowArray *a, const struct ArrowArray *b) {
    bool same = a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers;
    for (int64_t k = 0; same && a->length > 0 && k < a->n_buffers; k++)
        same = a->buffers[k] == b->buffers[k];
    return same;
}

bool lr_next_dictionary(const lr_view *piece, size_t col, lr_view *entries) {
    lr_arrow_column column;
    if (piece->kind != LR_VIEW_ARROW || open_column(piece, col, &column) ||
        !(kind_of(&column) & LR_CELLS_ENTRIES) ||
        (entries->values && is_same_memory(entries->values, column.dictionary.array)))
        return false;
    *entries =
        (lr_view){LR_VIEW_ARROW, column.dictionary.array, (size_t)column.dictionary.array->length,
                  1, .schema = schema_of(piece, col)->dictionary};
    return true;
}
