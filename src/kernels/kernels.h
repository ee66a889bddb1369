/* The vector loops. They are written once, in block_loops.c, and compiled for each instruction set.
 */
#ifndef LR_KERNELS_H
#define LR_KERNELS_H

#include "base/dd.h"
#include "base/mat.h"
#include "kernels/family.h"

/* A *padded* length is a multiple of this, which every vector's width divides. */
enum {
    LR_PAD = 8
};

/* Running totals of one column. */
typedef struct {
    double sum, squares, least, most;
} lr_tally;

/* Running totals of weights. `logs` is the sum of the positive ones' logarithms. */
typedef struct {
    double present, logs, most;
    bool refused;   /* one is negative or not finite */
    size_t skipped; /* rows that have a missing cell */
} lr_weight_tally;

/* Rows of the caller's doubles or floats. Strides and offsets count elements. */
typedef struct {
    const void *values;
    const ptrdiff_t *offsets; /* of each row; or NULL for i * stride */
    ptrdiff_t stride, col_stride;
    bool floats;
} lr_rows;

/* The caller's memory that will be read next, as spans of bytes. The kernels that are bound by
   arithmetic fetch it into the cache meanwhile. All zeros is nothing to fetch. */
typedef struct lr_ahead {
    const char *span;
    ptrdiff_t stride;
    size_t spans, length, done;
    const struct lr_ahead *then; /* more of it, or NULL */
} lr_ahead;

enum {
    LR_CACHE_LINE = 64
};

/* Fetches a line into the second cache, which can wait for more of them at once than the first. */
static inline __attribute__((always_inline)) void lr_fetch(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct {
    const char *name;

    /* to[i] = from[i] * scale - shift, from doubles or floats. */
    void (*copy)(const void *from, bool floats, size_t count, double scale, double shift,
                 double *to);
    /* to(i, j) = from(i, j) * scales[j] - shifts[j], for scales that are powers of two. */
    void (*read)(const lr_rows *from, const double *scales, const double *shifts, const lr_mat *to);

    void (*fill)(double value, double *to, size_t count);
    double (*dot)(const double *a, const double *b, size_t count);
    /* y += a x */
    void (*axpy)(double a, const double *x, double *y, size_t count);

    /* The rest take padded numbers of rows, with zeros as the padding. */

    void (*tally_weights)(const double *weights, size_t rows, lr_weight_tally *tally,
                          lr_ahead *ahead);
    /* Clears each row of a whose weight is 0. Unless `marks` is NULL, it also clears each row that
     * has a NaN, and its weight, and marks and counts those (cells.h has marks). The weights may be
     * NULL. */
    size_t (*clear_absent)(lr_mat a, double *weights, uint64_t *marks);
    /* Replaces weights by their square roots, and returns the weights' sum. */
    double (*take_roots)(double *weights, size_t rows);
    /* Adds each column of a to its tally. Unless `roots` is NULL, the sums are weighted by
       roots^2, and each row of a is multiplied by its root. */
    void (*tally)(lr_mat a, const double *roots, lr_tally *tallies, lr_ahead *ahead);
    /* gram(i, j) += column i . column j of a, for i <= j and i < gram.rows. The stride of gram is
       padded, and cells below the diagonal may change too. */
    void (*gram)(lr_mat a, lr_mat gram, lr_ahead *ahead);

    /* r = y - b - (x + x_low) w in double-double. x_low may have no values. */
    void (*residuals)(lr_mat x, lr_mat x_low, const double *y, const lr_dd *w, lr_dd b, double *r,
                      double *r_low, lr_ahead *ahead);
    /* Multiplies r by the weights unless they are NULL, adds it up into `sum`, and returns the
       weighted sum of the squares that it had. */
    double (*weigh_residuals)(const double *weights, size_t rows, double *r, double *r_low,
                              lr_dd *sum, lr_ahead *ahead);
    /* gradient += (x + x_low)^T r in double-double. */
    void (*gradient)(lr_mat x, lr_mat x_low, const double *r, const double *r_low, lr_dd *gradient,
                     lr_ahead *ahead);

} lr_kernel_set;

/* The kernels in use. See linreg_kernels(). */
LR_DECLARE_KERNELS(lr_kernel_set, lr_kernels)

/* The sets that this processor can run, by rising index from the best to "baseline"; then NULL. */
const lr_kernel_set *lr_runnable_kernels(size_t index);

#endif
