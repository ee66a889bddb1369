/* What each kind of view provides. A new kind is a file view_NAME.c with its public call and its
   operations, a value of lr_view_kind, and a row of the table in view_kind.c. */
#ifndef LR_VIEW_KIND_H
#define LR_VIEW_KIND_H

#include "kernels/cells.h"
#include "rows/view.h"

/* Selections are undone before these are called, so their rows are those of the caller's array. */
typedef struct {
    /* Checks all that reading relies on, and makes what it needs. Messages call the view `name`. */
    linreg_status (*open)(lr_arena *arena, lr_view *view, const char *name);
    /* As lr_view_read_list(). */
    void (*read)(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                 const double *shifts, lr_mat to);

    /* The rest may be NULL. */

    /* One cell, where that is quicker than reading it. */
    double (*cell)(const lr_view *view, size_t row, size_t col);
    /* As lr_view_columns_ahead(), with room for at least one link. */
    size_t (*ahead)(const lr_view *view, size_t first, size_t count, size_t col, size_t cols,
                    lr_ahead *links, size_t room);
    /* For a view made of others: the one that has a column, and its number there. Only a stack
       looks at k, which is the number of a part, or one more for the part that names the
       columns. */
    lr_view (*piece)(const lr_view *view, size_t k, size_t *col);
    lr_column_facts (*describe)(const lr_view *view, size_t col);
    /* As lr_view_mark(). A view whose pieces have all its rows needs none. */
    void (*mark)(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                 uint64_t *marks);
    /* Reads ids that doubles can't hold, and otherwise returns false. They start as all good. */
    bool (*ids)(const lr_view *view, lr_row_list from, size_t count, size_t col, lr_ids *ids);
} lr_view_operations;

extern const lr_view_operations lr_dense_view, lr_sparse_view, lr_column_view, lr_join_view,
    lr_picked_view, lr_arrow_view, lr_stack_view, lr_missing_view, lr_derived_view, lr_targets_view;

/* NULL for LR_VIEW_NONE, and for a number that is no kind. */
const lr_view_operations *lr_operations_of(size_t kind);

typedef union {
    linreg_matrix matrix;
    lr_view view;
} lr_both_forms;

_Static_assert(offsetof(lr_view, col_stride) == 5 * sizeof(uint64_t),
               "a view opens with six words");

/* Word by word, since clearing and then copying the struct would take as long as predicting a
   row. */
static inline linreg_matrix lr_make_view(lr_view_kind kind, const void *values, size_t rows,
                                         size_t cols, ptrdiff_t row_stride, ptrdiff_t col_stride) {
    return (linreg_matrix){{kind, (uintptr_t)values, rows, cols, (uint64_t)row_stride,
                            (uint64_t)col_stride, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
}

/* No array of doubles has more elements than this. */
#define LR_MOST_ELEMENTS ((size_t)PTRDIFF_MAX / sizeof(double))

/* Whether `count` elements, `stride` apart, can be in one array. */
static inline bool lr_is_addressable(size_t count, ptrdiff_t stride) {
    const size_t step = stride < 0 ? -(size_t)stride : (size_t)stride;
    size_t span;
    return count <= 1 ||
           (!__builtin_mul_overflow(count - 1, step, &span) && span <= LR_MOST_ELEMENTS / 2);
}

/* Fails, since a matrix is no view. */
linreg_status lr_refuse_view(const char *name);

/* Two of a column's problems, which have errors of their own. */
extern const char lr_unknown_type[], lr_absent_column[];

/* What joins and stacks share: they are *composites* of a list of parts. */
enum {
    LR_MOST_PARTS = 1 << 24
};

static inline lr_view lr_part_of(const lr_view *composite, size_t k) {
    return (lr_both_forms){((const linreg_matrix *)composite->values)[k]}.view;
}

/* It has no rows or columns yet. */
linreg_matrix lr_make_composite(lr_view_kind kind, const linreg_matrix *parts, size_t count);
linreg_status lr_check_composite(const lr_view *composite, const char *name);
linreg_status lr_open_part(lr_arena *arena, const lr_view *composite, size_t k, const char *name,
                           lr_view *part);
linreg_status lr_refuse_changed(const char *name);

/* Makes an open view have the listed columns. It changes the list and then borrows it. These two
   stand for a column that the view lacks, and for one whose name it has twice. */
#define LR_ABSENT_COLUMN SIZE_MAX
#define LR_AMBIGUOUS_COLUMN (SIZE_MAX - 1)
void lr_view_pick(lr_view *view, size_t *columns, size_t count);

/* The name of an Arrow view's column, as lr_view_name() has it. */
const char *lr_arrow_name(const lr_view *view, size_t col);

static inline lr_cells lr_listed_cells(linreg_type type, const void *first, ptrdiff_t stride,
                                       lr_row_list from) {
    const ptrdiff_t start = from.rows ? 0 : (ptrdiff_t)from.first * stride;
    return (lr_cells){type, (const char *)first + start, stride, from.rows};
}

static inline bool lr_is_long(linreg_type type) {
    return type == LINREG_TYPE_I64 || type == LINREG_TYPE_U64;
}

/* Reads 64-bit integers as ids. Returns false for another type. */
bool lr_read_long_ids(lr_cells cells, size_t count, lr_ids *ids);

/* A `mark` that reads the cells as doubles. */
void lr_mark_by_reading(const lr_view *view, lr_row_list from, size_t count, size_t col,
                        size_t cols, uint64_t *marks);

static inline void lr_spoil_id(lr_ids *ids, size_t i, unsigned char state) {
    ids->states[i] = state;
    ids->all_good = false;
}

/* The rows of the caller's array. */
static inline size_t lr_source_rows(const lr_view *view) {
    return view->depth ? view->selections[0].among : view->rows;
}

#endif
