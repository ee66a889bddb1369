/* An Arrow array, which is one column; or a struct of them, whose children are its columns. A child
   is opened each time that it is read, so nothing is allocated and the others are never touched. */
#include "rows/arrow.h"
#include "rows/view_kind.h"

static bool is_struct(const struct ArrowSchema *schema) {
    return schema && schema->format && strcmp(schema->format, "+s") == 0;
}

linreg_matrix linreg_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    const bool live = schema && array && schema->release && array->release;
    const bool table = live && is_struct(schema);
    lr_both_forms made = {lr_make_view(LR_VIEW_ARROW, array, live ? (size_t)array->length : 0,
                                       table ? (size_t)schema->n_children : 1, 0, 0)};
    made.view.schema = schema;
    made.view.is_table = table || !live; /* so that it is refused for that, and not its width */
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

static linreg_status check_arrow(const lr_view *view, const char *name) {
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

static const char *child_name(const lr_view *view, size_t child) {
    const char *name = view->schema->children[child]->name;
    return name ? name : "";
}

static bool is_named(const lr_view *view, size_t child, size_t col) {
    return child < (size_t)view->schema->n_children &&
           strcmp(child_name(view, child), view->names[col].name) == 0;
}

/* The child that is a column, or LINREG_NOWHERE. By name, it is most often in or near its place. */
static size_t find_child(const lr_view *view, size_t col) {
    if (!view->names)
        return col;
    for (size_t away = 0; away <= lr_max(col, (size_t)view->schema->n_children); away++) {
        if (is_named(view, col + away, col))
            return col + away;
        if (away <= col && is_named(view, col - away, col))
            return col - away;
    }
    return LINREG_NOWHERE;
}

static const char *open_column(const lr_view *view, size_t col, const struct ArrowSchema **schema,
                               lr_arrow_column *column) {
    const struct ArrowArray *array = view->values;
    *schema = view->is_table ? NULL : view->schema;
    if (!view->is_table)
        return lr_arrow_open(*schema, array, NULL, (size_t)array->length, column);
    const size_t child = find_child(view, col);
    if (child == LINREG_NOWHERE)
        return lr_absent_column;
    *schema = view->schema->children[child];
    return lr_arrow_open(*schema, array->children[child], array, (size_t)array->length, column);
}

static void read_arrow(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to) {
    for (size_t j = 0; j < to.cols; j++) {
        const struct ArrowSchema *schema;
        lr_arrow_column column;
        if (open_column(view, col + j, &schema, &column))
            lr_kernels()->fill(NAN, lr_col(to, j), to.rows);
        else
            lr_arrow_read(&column, from, to.rows, scales[j], shifts[j], lr_col(to, j));
    }
}

static void mark_arrow(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                       uint64_t *marks) {
    for (size_t j = col; j < col + cols; j++) {
        const struct ArrowSchema *schema;
        lr_arrow_column column;
        if (!open_column(view, j, &schema, &column))
            lr_arrow_mark(&column, from, count, marks);
    }
}

static size_t arrow_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links,
                          size_t room) {
    size_t used = 0;
    for (size_t j = 0; j < lr_min(view->cols, room); j++) {
        const struct ArrowSchema *schema;
        lr_arrow_column column;
        if (open_column(view, j, &schema, &column) || column.own.layout == LR_ARROW_BITS ||
            column.own.layout >= LR_ARROW_STRINGS)
            continue;
        const lr_cells cells = lr_arrow_cells_of(&column.own, (lr_row_list){first, NULL});
        links[used++] =
            (lr_ahead){.span = cells.first, .spans = 1, .length = count * (size_t)cells.stride};
    }
    return used;
}

static lr_column_facts describe_arrow(const lr_view *view, size_t col) {
    const struct ArrowSchema *schema;
    lr_arrow_column column;
    lr_column_facts facts = {.problem = open_column(view, col, &schema, &column)};
    facts.name = view->names ? view->names[col].name : schema && schema->name ? schema->name : "";
    if (schema)
        facts.format = schema->dictionary ? schema->dictionary->format : schema->format;
    if (facts.problem || !schema)
        return facts;
    const lr_arrow_cells *values = lr_arrow_values(&column);
    facts.is_text = lr_arrow_is_text(&column);
    if (schema->dictionary &&
        (facts.is_text || (values->layout == LR_ARROW_NUMBERS && !lr_is_floating(values->type)))) {
        facts.dictionary_schema = schema->dictionary;
        facts.dictionary = values->array;
    }
    return facts;
}

static bool arrow_ids(const lr_view *view, lr_row_list from, size_t count, size_t col,
                      lr_ids *ids) {
    const struct ArrowSchema *schema;
    lr_arrow_column column;
    return !open_column(view, col, &schema, &column) && lr_arrow_ids(&column, from, count, ids);
}

const lr_view_operations lr_arrow_view = {.check = check_arrow,
                                          .read = read_arrow,
                                          .ahead = arrow_ahead,
                                          .mark = mark_arrow,
                                          .describe = describe_arrow,
                                          .ids = arrow_ids};

lr_view lr_dictionary_view(const lr_column_facts *facts) {
    return (lr_view){.kind = LR_VIEW_ARROW,
                     .values = facts->dictionary,
                     .rows = (size_t)facts->dictionary->length,
                     .cols = 1,
                     .schema = facts->dictionary_schema};
}

bool lr_view_has_names(const lr_view *view) {
    for (size_t j = 0; lr_view_is_table(view) && j < (size_t)view->schema->n_children; j++)
        if (*child_name(view, j))
            return true;
    return false;
}

void lr_match_names(lr_view *view, const lr_attribute *names, size_t count) {
    if (count == view->cols && !lr_view_has_names(view))
        return;
    view->names = names;
    view->cols = count;
}

bool lr_is_ambiguous(const lr_view *view, size_t col) {
    const size_t children = (size_t)view->schema->n_children;
    if (children == view->cols && is_named(view, col, col))
        return false; /* it is just where it was described */
    size_t found = 0;
    for (size_t child = 0; child < children; child++)
        found += is_named(view, child, col);
    return found > 1;
}
