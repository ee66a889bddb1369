/* The present rows of a sparse x, read where the caller has them. */
#ifndef LR_SPARSE_ROWS_H
#define LR_SPARSE_ROWS_H

#include "solvers/pulse.h"
#include "summary/moments.h"

/* Row i of A is roots[i] * (its entries * factors - shifts). Centring would fill the matrix, so the
   shifts are applied to each product instead. Entries in the same cell add up. */
typedef struct {
    size_t rows, cols, entries;
    const double *values;
    const void *starts, *columns;
    bool has_64_bits; /* in those two */
    size_t *sources;  /* each row's place in the caller's arrays; NULL if that is its own number */
    double *roots;    /* of the scaled weights; NULL if there are none */
    double *factors, *shifts;
} lr_sparse_rows;

/* Lists the rows of a dataset with a sparse x, and copies theirs of y. The factors and the shifts
   are left to lr_measure_sparse(). The results borrow the dataset, and from the arena. */
linreg_status lr_open_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_pulse *pulse,
                                  lr_sparse_rows *x, lr_mat *y);

static inline size_t lr_sparse_index(const void *indices, bool has_64_bits, size_t k) {
    return (size_t)(has_64_bits ? ((const int64_t *)indices)[k] : ((const int32_t *)indices)[k]);
}

static inline size_t lr_sparse_column(const lr_sparse_rows *x, size_t entry) {
    return lr_sparse_index(x->columns, x->has_64_bits, entry);
}

typedef struct {
    size_t first, end;
} lr_entry_range;

static inline lr_entry_range lr_sparse_entries(const lr_sparse_rows *x, size_t row) {
    const size_t source = x->sources ? x->sources[row] : row;
    return (lr_entry_range){lr_sparse_index(x->starts, x->has_64_bits, source),
                            lr_sparse_index(x->starts, x->has_64_bits, source + 1)};
}

/* Starts to fetch the entries that come well after a row's. Returns how far past each of its own
   there is one whose column is worth fetching too. That is 0 near the end, and where rows don't
   follow each other in the caller's arrays. */
static inline size_t lr_sparse_fetch_ahead(const lr_sparse_rows *x, lr_entry_range row) {
    enum {
        NEAR = 32,
        FAR = 256,
        LINE = 8
    };
    if (x->sources || row.end + FAR > x->entries)
        return 0;
    for (size_t k = row.first + FAR; k < row.end + FAR; k += LINE) {
        __builtin_prefetch(x->values + k);
        __builtin_prefetch((const int32_t *)x->columns + (x->has_64_bits ? 2 * k : k));
    }
    return NEAR;
}

static inline double lr_sparse_root(const lr_sparse_rows *x, size_t row) {
    return x->roots ? x->roots[row] : 1;
}

/* Measures the rows and y that lr_open_sparse_rows() gave, or fails at the first bad cell.
   Afterwards x stands for A, and y is b. The results borrow from the arena. */
linreg_status lr_measure_sparse(lr_arena *arena, const lr_dataset *data, bool intercept,
                                lr_pulse *pulse, lr_sparse_rows *x, lr_mat y, lr_moments *moments);

typedef struct {
    const lr_sparse_rows *x;
    size_t tasks, workers;
    size_t *firsts; /* each task's first row, and the end */
    struct lr_sparse_slot *slots;
} lr_sparse_multiplier;

/* Shares out the rows, in a way that doesn't depend on the threads. It borrows x, and from the
   arena. */
linreg_status lr_sparse_multiplier_init(lr_arena *arena, const lr_sparse_rows *x, size_t threads,
                                        lr_sparse_multiplier *multiplier);

/* r = factor * b - A w, and gradient = A^T r. */
typedef struct {
    const double *w;
    double factor;
    const double *b; /* NULL for zeros */
    double *r;       /* NULL if it isn't wanted; it may be b */
    double *gradient;
} lr_sparse_product;

/* Takes all the rows, on several threads where that pays, and returns |r|^2. */
double lr_multiply_sparse(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          lr_pulse *pulse);

/* The same for `count` listed rows, on this thread. */
double lr_multiply_listed(const lr_sparse_multiplier *multiplier, lr_sparse_product product,
                          const size_t *rows, size_t count, lr_pulse *pulse);

#endif
