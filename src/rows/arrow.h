/* One column of Apache Arrow's C data interface. */
#ifndef LR_ARROW_H
#define LR_ARROW_H

#include "kernels/cells.h"
#include "rows/view.h"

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

/* Opens an array that must have `rows` rows, after its parent's offset. Returns why it can't be
   read, or NULL. */
const char *lr_arrow_open(const struct ArrowSchema *schema, const struct ArrowArray *array,
                          const struct ArrowArray *parent, size_t rows, lr_arrow_column *column);

/* What a message calls a column's type: an extension's name, or else its format. */
lr_text lr_arrow_type_name(const struct ArrowSchema *schema);

/* Whether a struct's metadata from pandas names a column as part of the index. */
bool lr_arrow_is_index(const struct ArrowSchema *table, const char *name);

/* The cells that give a column's values. */
static inline const lr_arrow_cells *lr_arrow_values(const lr_arrow_column *column) {
    return column->dictionary.array ? &column->dictionary : &column->own;
}

static inline bool lr_arrow_is_text(const lr_arrow_column *column) {
    return lr_arrow_values(column)->layout >= LR_ARROW_STRINGS;
}

static inline bool lr_arrow_is_truth(const lr_arrow_cells *cells) {
    return cells->layout == LR_ARROW_BITS || cells->layout == LR_ARROW_BYTES;
}

/* Those of numbers, times, codes or offsets. */
lr_cells lr_arrow_cells_of(const lr_arrow_cells *cells, lr_row_list from);

/* to[i] = cell * scale - shift. A null is NaN, and so is text. A code that is not in its
   dictionary is infinite, and so is refused. */
void lr_arrow_read(const lr_arrow_column *column, lr_row_list from, size_t count, double scale,
                   double shift, double *to);

/* As a kind of view's `mark` and `ids`. */
void lr_arrow_mark(const lr_arrow_column *column, lr_row_list from, size_t count, uint64_t *marks);
bool lr_arrow_ids(const lr_arrow_column *column, lr_row_list from, size_t count, lr_ids *ids);

#endif
