/* A triangular factor that can take rows for ever, without its rounding errors adding up. */
#ifndef LR_GIVENS_H
#define LR_GIVENS_H

#include "summary/reduce.h"
#include "terms/layout.h"

/* The [R Z] and the leftover of a reduction, with a low part for every value. */
typedef struct {
    size_t features, width;
    size_t padded; /* the width, rounded up to LR_PAD */
    /* A row that isn't in use stands for zeros, and its memory has never been touched. So a few
       rows of very many features cost little. */
    bool *in_use;
    double *cells; /* row by row: `padded` high parts, then as many low parts */
    lr_dd *leftover;
} lr_givens;

/* Places a factor, which must then be cleared. The memory need not be zeros. */
lr_givens lr_givens_place(lr_layout *room, size_t features, size_t targets);

void lr_givens_clear(lr_givens *factor);

/* The two have the same shape. */
void lr_givens_copy(const lr_givens *from, lr_givens *to);

/* Adds rows, which are the columns of `rows`, padded with zeros. It spoils them. Each puts at most
   one more row of the factor in use. */
void lr_givens_add(lr_givens *factor, lr_mat rows);

/* Multiplies one column by 0 or a power of two. */
void lr_givens_scale_column(lr_givens *factor, size_t j, double power);

/* Multiplies all of it. */
void lr_givens_scale(lr_givens *factor, lr_dd by);

double lr_givens_column_length(const lr_givens *factor, size_t j);

size_t lr_givens_rows_in_use(const lr_givens *factor);

/* Rounds it into a matrix of zeros. It is square but for its targets, or else has only the
   rows in use. */
void lr_givens_round(const lr_givens *factor, lr_mat to, double *leftover);

#endif
