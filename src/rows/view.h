/* What a linreg_matrix holds, and reading its cells. */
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
    LR_VIEW_ARROW,
    LR_VIEW_JOIN,
    LR_VIEW_STACK,
    /* The caller can't make the rest. */
    LR_VIEW_MISSING, /* stands for a column that a view lacks */
    LR_VIEW_DERIVED, /* see rows/derived.h for these two */
    LR_VIEW_TARGETS
} lr_view_kind;

enum {
    LR_MOST_SELECTIONS = 2,
    LR_UNCHANGED = 32,
    LR_STEP = 256 /* rows that are worked on at a time, on the stack */
};

/* Some of `among` rows or columns. */
typedef struct {
    const size_t *list;
    size_t among;
} lr_selection;

typedef struct {
    size_t kind; /* an lr_view_kind */
    const void *values;
    size_t rows, cols; /* after selection */
    union {
        struct {
            ptrdiff_t row_stride, col_stride;
            size_t type; /* a column's linreg_type; 0, for doubles, in a dense view */
        };
        struct {
            const void *row_starts, *columns;
            size_t entries;
        };
        struct {
            size_t parts;
            const size_t *starts; /* of an open stack: each part's first row, then the end */
            bool all_single;      /* each part of a join is one column */
        };
        struct {
            const struct ArrowSchema *schema;
            bool is_table, is_named; /* it is a struct; some column has a name that isn't "" */
        };
    };
    uint16_t depth, picks; /* how many times rows were selected, and columns */
    bool holds_inputs;     /* see linreg_inputs() */
    /* Of rows, and of columns. The first of each selects from the caller's array. */
    lr_selection selections[LR_MOST_SELECTIONS], picked[LR_MOST_SELECTIONS];
} lr_view;

/* Sets the fields that every kind has. Clearing the rest would take as long as predicting a row. */
static inline void lr_view_start(lr_view *view, lr_view_kind kind, const void *values, size_t rows,
                                 size_t cols) {
    view->kind = kind;
    view->values = values;
    view->rows = rows;
    view->cols = cols;
    view->depth = view->picks = 0;
    view->holds_inputs = false;
}

static inline void lr_view_clear(lr_view *view) {
    lr_view_start(view, LR_VIEW_NONE, NULL, 0, 0);
}

/* A view of column-major doubles of the library's own. */
static inline lr_view lr_view_of_doubles(const double *values, size_t rows, size_t cols) {
    return (lr_view){LR_VIEW_F64, values,          rows,
                     cols,        .row_stride = 1, .col_stride = (ptrdiff_t)rows};
}

/* Unpacks a matrix and checks its pointers, sizes, selections and sparse structure, so that its
   cells can be read with no more checks. It may have no rows. Messages call it `name`. A view that
   holds a stack borrows from the arena. */
linreg_status lr_open_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                           lr_view *view);

/* The same, but its columns need not be numbers, or be readable at all. Check each before use. */
linreg_status lr_open_any_view(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                               lr_view *view);

/* Whether every column is readable and holds numbers, by the view's very kind. */
static inline bool lr_view_is_numeric(const lr_view *view) {
    return view->kind <= LR_VIEW_COLUMN && !view->picks;
}

/* A column's name, or NULL. In a struct that names any column, "" is a name like any other. */
const char *lr_view_name(const lr_view *view, size_t col);

/* Whether a view's columns go by their names. A lone array, such as a series given as y,
   doesn't. */
bool lr_view_has_names(const lr_view *view);

/* Whether its first column is a child of an Arrow struct. */
bool lr_view_is_struct(const lr_view *view);

/* Makes a view have the listed columns. It changes the list and then borrows it. */
void lr_view_pick(lr_view *view, size_t *columns, size_t count);

/* Makes a view that has names have the wanted columns, in their order. Its unnamed columns take the
   places that are left. One that it lacks, or has twice, is refused when it is checked. */
linreg_status lr_match_names(lr_arena *arena, lr_attribute_list wanted, const char *name,
                             lr_view *view);

static inline bool lr_view_is_sparse(const lr_view *view) {
    return (view->kind == LR_VIEW_CSR32 || view->kind == LR_VIEW_CSR64) && !view->picks;
}

/* The row of the caller's array that is a view's row. */
static inline size_t lr_source_row(const lr_view *view, size_t row) {
    for (size_t step = view->depth; step-- > 0;)
        row = view->selections[step].list[row];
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

/* The same list without its first `count` rows. */
static inline lr_row_list lr_rows_after(lr_row_list list, size_t count) {
    return (lr_row_list){list.first + count, list.rows ? list.rows + count : NULL};
}

/* The scales and shifts that leave up to LR_UNCHANGED columns as they are. */
extern const double lr_ones[LR_UNCHANGED], lr_zeros[LR_UNCHANGED];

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

/* The kinds of cell. A stack's column may have several, and one of Arrow's null type has none. */
enum {
    LR_CELLS_PLAIN = 1 << 0,   /* numbers of any view but Arrow's */
    LR_CELLS_NUMBERS = 1 << 1, /* Arrow's numbers, decimals and times */
    LR_CELLS_TRUTHS = 1 << 2,
    LR_CELLS_STRINGS = 1 << 3,
    LR_CELLS_TEXT_ENTRIES = 1 << 4, /* of a dictionary */
    LR_CELLS_INTEGER_ENTRIES = 1 << 5,
    LR_CELLS_TIMES = 1 << 6, /* beside LR_CELLS_NUMBERS */
    LR_CELLS_TEXT = LR_CELLS_STRINGS | LR_CELLS_TEXT_ENTRIES,
    LR_CELLS_ENTRIES = LR_CELLS_TEXT_ENTRIES | LR_CELLS_INTEGER_ENTRIES
};

typedef struct {
    const char *name;    /* or NULL */
    const char *problem; /* why it can't be read; or NULL */
    lr_text type;        /* Arrow's name for it, where that is the problem */
    unsigned kinds;
} lr_column_facts;

/* It looks at every part of a stack, so it is for binding and for messages, not for each block. */
lr_column_facts lr_view_describe(const lr_view *view, size_t col);

/* Refuses a column that can't be read, or that holds text unless that is allowed. `label` is the
   name that it was wanted by, or NULL. */
linreg_status lr_check_facts(const lr_column_facts *facts, const char *name, size_t col,
                             const char *label, bool text_allowed);

/* The roles that a table gives to a column. */
unsigned lr_roles_of(const lr_view *table, size_t col);

/* Shows the entries of each of a column's dictionaries, as a view of one column. */
void lr_visit_dictionaries(const lr_view *view, size_t col,
                           void (*visit)(void *context, const lr_view *entries), void *context);

/* Marks the listed rows that have a missing cell in these columns (kernels/cells.h has marks). A
   column that can't be read has none. */
void lr_view_mark(const lr_view *view, lr_row_list from, size_t count, size_t col, size_t cols,
                  uint64_t *marks);

enum {
    LR_ID_GOOD,
    LR_ID_MISSING,
    LR_ID_BAD /* infinite, too long for a key, or damaged */
};

/* Up to LR_STEP cells of a column, exactly: as keys or as texts. */
typedef struct {
    bool is_text, are_truths, all_good;
    lr_id_type type;
    unsigned char states[LR_STEP];
    uint64_t keys[LR_STEP];
    lr_text texts[LR_STEP];
} lr_ids;

void lr_view_ids(const lr_view *view, size_t col, size_t first, size_t count, lr_ids *ids);

static inline void lr_refuse_id(lr_ids *ids, size_t i, unsigned char state) {
    ids->states[i] = state;
    ids->all_good = false;
}

/* Gives the first `count` keys another type. One that the type doesn't hold becomes bad. */
static inline void lr_convert_ids(lr_ids *ids, size_t count, lr_id_type type) {
    for (size_t i = 0; i < count && !lr_same_id_type(ids->type, type); i++)
        if (ids->states[i] == LR_ID_GOOD && !lr_convert_key(ids->type, type, &ids->keys[i]))
            lr_refuse_id(ids, i, LR_ID_BAD);
    ids->type = type;
}

/* Some of a view's rows, as a view. It borrows `rows`, or if the view is a selection already,
   `sources`, which is room for `count` row numbers. A view of nothing stays so. */
lr_view lr_view_select(const lr_view *view, const size_t *rows, size_t count, size_t *sources);

/* Fails with "name[row, col] is NaN" or "is infinite" if the value is, for a view's row. */
linreg_status lr_check_finite(const lr_view *view, const char *name, size_t row, size_t col,
                              double value);

#endif
