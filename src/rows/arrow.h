/* Views by Apache Arrow's C data interface: an array, which is one column; or a struct of them,
   whose children are its columns. A child is opened each time that it is read, so nothing is
   allocated and the others are never touched. Columns and rows here are the array's own, with no
   selection. */
#ifndef LR_ARROW_H
#define LR_ARROW_H

#include "rows/view_kind.h"

/* The layouts are fixed by that interface, and by the one for streams. */
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

typedef enum {
    LR_ARROW_NUMBERS,
    LR_ARROW_HALVES,
    LR_ARROW_BITS,
    LR_ARROW_BYTES, /* of which any but 0 is true */
    LR_ARROW_DAYS,
    LR_ARROW_DECIMALS, /* and times, which are decimals of a second */
    LR_ARROW_NULLS,
    LR_ARROW_STRINGS, /* bytes, and the offset of each */
    LR_ARROW_STRING_VIEWS
} lr_arrow_layout;

/* An array's own cells. Those of one with a dictionary are its codes. */
typedef struct {
    const struct ArrowArray *array;
    size_t offset; /* of row 0 in the buffers */
    lr_arrow_layout layout;
    linreg_type type; /* of the numbers or offsets */
    size_t size;      /* of each, in bytes; a decimal's may be more than any type's */
    int decimals;
} lr_arrow_cells;

typedef struct {
    const struct ArrowArray *parent; /* a struct, whose null rows are null here too; or NULL */
    lr_arrow_cells own, dictionary;  /* the latter has no array unless there is one */
} lr_arrow_column;

/* Checks a view, but not its columns. */
linreg_status lr_check_arrow(const lr_view *view, const char *name);

/* Returns why a column can't be read, or NULL. */
const char *lr_arrow_open(const lr_view *view, size_t col, lr_arrow_column *column);

/* The cells that give a column's values. */
static inline const lr_arrow_cells *lr_arrow_values(const lr_arrow_column *column) {
    return column->dictionary.array ? &column->dictionary : &column->own;
}

static inline bool lr_arrow_is_truth(const lr_arrow_cells *cells) {
    return cells->layout == LR_ARROW_BITS || cells->layout == LR_ARROW_BYTES;
}

/* As lr_view_name(). */
const char *lr_arrow_name(const lr_view *view, size_t col);

/* Adds a column's kind of cells to the facts, or its problem if they have none yet. */
void lr_arrow_describe(const lr_view *view, size_t col, lr_column_facts *facts);

/* Whether a struct's metadata from pandas names a column as part of the index. */
bool lr_arrow_is_index(const lr_view *view, size_t col);

/* The entries of a column's dictionary, as one column. False if there is none, or if it is in the
   same memory as that which `entries` has already. */
bool lr_next_dictionary(const lr_view *view, size_t col, lr_view *entries);

/* to[i] = cell * scale - shift. A null is NaN, and so are text and a column that can't be read. A
   code that is not in its dictionary is infinite, and so is refused. */
void lr_arrow_read(const lr_view *view, size_t col, lr_row_list from, size_t count, double scale,
                   double shift, double *to);

void lr_arrow_mark(const lr_view *view, size_t col, lr_row_list from, size_t count,
                   uint64_t *marks);

/* Reads ids that doubles can't hold, and otherwise returns false. They start as all good. */
bool lr_arrow_ids(const lr_view *view, size_t col, lr_row_list from, size_t count, lr_ids *ids);

/* Writes a link to the memory of some rows; or returns false. */
bool lr_arrow_ahead(const lr_view *view, size_t col, size_t first, size_t count, lr_ahead *link);

#endif
