/* What a linreg_matrix holds, and reading its cells. rows/view_kind.h has what a kind provides. */
#ifndef LR_VIEW_H
#define LR_VIEW_H

#include "kernels/kernels.h"
#include "terms/attribute.h"

#include <linreg/matrix.h>

/* A zeroed linreg_matrix is LR_VIEW_NONE. */
typedef enum {
    LR_VIEW_NONE,
    LR_VIEW_F64,
    LR_VIEW_F32,
    LR_VIEW_CSR32,
    LR_VIEW_CSR64,
    LR_VIEW_COLUMN,
    LR_VIEW_JOIN,
    LR_VIEW_PICKED,
    LR_VIEW_ARROW
} lr_view_kind;

enum {
    LR_MOST_SELECTIONS = 2,
    LR_STEP = 256 /* rows that are worked on at a time, on the stack */
};

typedef struct {
    size_t kind; /* an lr_view_kind */
    const void *values;
    size_t rows, cols; /* rows after selection */
    union {
        struct {
            ptrdiff_t row_stride, col_stride;
            size_t type; /* a column's linreg_type */
        };
        struct {
            const void *row_starts, *columns;
            size_t entries;
        };
        struct {
            size_t parts, nesting;
            bool all_single; /* each part is one column */
        };
        struct {
            const struct ArrowSchema *schema;
            const lr_attribute *names; /* of the columns to find; or NULL to go by position */
            bool is_table;
        };
    };
    uint32_t depth;              /* how many times rows were selected */
    uint16_t picks, picked_kind; /* how many times columns were, and from what kind of view */
    /* Each selection picks from `among` rows. The first picks from the caller's array. */
    struct {
        const size_t *rows;
        size_t among;
    } selections[LR_MOST_SELECTIONS];
    struct {
        const size_t *columns;
        size_t among;
    } picked[LR_MOST_SELECTIONS];
} lr_view;

/* Makes a view of nothing. Clearing all of it would take as long as predicting a row. */
static inline void lr_view_clear(lr_view *view) {
    view->kind = LR_VIEW_NONE;
    view->values = NULL;
    view->rows = view->cols = 0;
    view->depth = 0;
}

/* Unpacks a matrix and checks its pointers, sizes, selections and sparse structure, so that its
   cells can be read with no more checks. It may have no rows. Messages call it `name`. */
linreg_status lr_view_open(const linreg_matrix *matrix, const char *name, lr_view *view);

static inline linreg_status lr_open_view(lr_arena *arena, const linreg_matrix *matrix,
                                         const char *name, lr_view *view) {
    (void)arena;
    return lr_view_open(matrix, name, view);
}

/* The same, but its columns need not be numbers, or be readable at all. Check each before use. */
linreg_status lr_view_open_any(const linreg_matrix *matrix, const char *name, lr_view *view);

/* Whether every column is readable and holds numbers, by the view's very kind. */
static inline bool lr_view_is_numeric(const lr_view *view) {
    return view->kind <= LR_VIEW_COLUMN;
}

/* Refuses a column that can't be read, or that holds text unless that is allowed. */
linreg_status lr_check_column(const lr_view *view, const char *name, size_t col, bool text_allowed);

/* The same for all columns, none of which may hold text. */
linreg_status lr_check_numbers(const lr_view *view, const char *name);

/* Whether a view is an Arrow struct. Such a one can be made to have the named columns. */
static inline bool lr_view_is_table(const lr_view *view) {
    return view->kind == LR_VIEW_ARROW && view->is_table;
}

/* Whether it is a struct that names any child. Then "" is a name like any other. */
bool lr_view_has_names(const lr_view *view);

/* A struct that has no names, but as many columns, keeps its own. */
void lr_match_names(lr_view *view, const lr_attribute *names, size_t count);

/* The columns of a matrix that has not been opened, or 0 if it is not a view. For an Arrow
   struct it is `named`, unless that is 0. */
size_t lr_matrix_cols(const linreg_matrix *matrix, size_t named);

bool lr_matrix_is_table(const linreg_matrix *matrix);

/* The cells of such a matrix if it is one row of `cols` doubles side by side; or else NULL. */
const double *lr_single_row(const linreg_matrix *matrix, size_t cols);

static inline bool lr_view_is_sparse(const lr_view *view) {
    return view->kind == LR_VIEW_CSR32 || view->kind == LR_VIEW_CSR64;
}

/* The row of the caller's array that is a view's row. */
static inline size_t lr_source_row(const lr_view *view, size_t row) {
    for (size_t step = view->depth; step-- > 0;)
        row = view->selections[step].rows[row];
    return row;
}

/* The first entry of a sparse source row. The next row's first entry ends it. */
static inline size_t lr_row_start(const lr_view *view, size_t source_row) {
    return (size_t)(view->kind == LR_VIEW_CSR32 ? ((const int32_t *)view->row_starts)[source_row]
                                                : ((const int64_t *)view->row_starts)[source_row]);
}

static inline size_t lr_entry_column(const lr_view *view, size_t entry) {
    return (size_t)(view->kind == LR_VIEW_CSR32 ? ((const int32_t *)view->columns)[entry]
                                                : ((const int64_t *)view->columns)[entry]);
}

/* One cell of any view. For a sparse one it searches the row. */
double lr_view_cell(const lr_view *view, size_t row, size_t col);

/* The rows from `first` on; or unless `rows` is NULL, up to LR_STEP listed ones. */
typedef struct {
    size_t first;
    const size_t *rows;
} lr_row_list;

static inline size_t lr_listed_row(lr_row_list list, size_t i) {
    return list.rows ? list.rows[i] : list.first + i;
}

/* to(i, j) = view(listed row i, col + j) * scales[j] - shifts[j]. */
void lr_view_read_list(const lr_view *view, lr_row_list from, size_t col, const double *scales,
                       const double *shifts, lr_mat to);

/* The same for the rows from `first`. */
static inline void lr_view_read_columns(const lr_view *view, size_t first, size_t col,
                                        const double *scales, const double *shifts, lr_mat to) {
    lr_view_read_list(view, (lr_row_list){first, NULL}, col, scales, shifts, to);
}

/* The same for all of a view's columns. */
static inline void lr_view_read(const lr_view *view, size_t first, const double *scales,
                                const double *shifts, lr_mat to) {
    lr_view_read_columns(view, first, 0, scales, shifts, to);
}

/* to(i, j) = view(first + i, col + j). */
void lr_view_copy(const lr_view *view, size_t first, size_t col, lr_mat to);

static inline void lr_view_read_column(const lr_view *view, size_t col, size_t first, size_t count,
                                       double *to) {
    lr_view_copy(view, first, col, lr_mat_of(to, count, 1));
}

/* Writes up to `room` links to the memory that reading some rows will touch, and counts them. */
size_t lr_view_ahead(const lr_view *view, size_t first, size_t count, lr_ahead *links, size_t room);

/* What a column holds. All zeros is plain numbers. */
typedef struct {
    const char *name, *format; /* Arrow's; or NULL */
    const char *problem;       /* why it can't be read; or NULL */
    bool is_text;
    /* A dictionary of texts or integers, whose entries are levels; or NULL. */
    const struct ArrowSchema *dictionary_schema;
    const struct ArrowArray *dictionary;
} lr_column_facts;

lr_column_facts lr_view_describe(const lr_view *view, size_t col);

/* Marks the listed rows that have a missing cell in these columns (kernels/cells.h has marks). A
   column that can't be read has none. */
void lr_view_mark(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                  uint64_t *marks);

lr_view lr_dictionary_view(const lr_column_facts *facts);

enum {
    LR_ID_GOOD,
    LR_ID_MISSING,
    LR_ID_BAD /* not a whole number, or damaged */
};

/* Up to LR_STEP cells of a column, exactly: as integers' keys or as texts. */
typedef struct {
    bool is_text, all_good;
    uint64_t zero;
    unsigned char states[LR_STEP];
    uint64_t keys[LR_STEP]; /* beside a text, its row in the dictionary, as a guess at its level */
    lr_text texts[LR_STEP];
} lr_ids;

void lr_view_ids(const lr_view *view, size_t col, size_t first, size_t count, lr_ids *ids);

/* Some of a view's rows, as a view. It borrows `rows`, or if the view is a selection already,
   `sources`, which is room for `count` row numbers. A view of nothing stays so. */
lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources);

/* Fails with "name[row, col] is NaN" or "is infinite" if the value is, for a view's row. */
linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value);

#endif
