/* A quantile fit in progress, and its program on the rows that aren't set aside. */
#ifndef LR_KEPT_ROWS_H
#define LR_KEPT_ROWS_H

#include "base/random.h"
#include "loss/simplex.h"

typedef struct {
    lr_plane *plane;
    size_t terms, limit;
    double centre, spread; /* of y */
    double jitter;
    float *lengths;     /* of the whitened rows, if there are many */
    signed char *aside; /* each row's side if it is set aside, or else 0 */
    size_t *basis;      /* the last vertex's rows */
} lr_quantile_fit;

/* A row's own number from 0 to 1. There is one for each purpose. */
static inline double lr_draw(size_t row, uint64_t purpose) {
    uint64_t state = 2 * (uint64_t)row + purpose;
    return (double)(lr_random(&state) >> 11) * 0x1p-53;
}

static inline double lr_jittered(const lr_quantile_fit *fit, size_t row) {
    return fit->plane->residuals[row] + fit->jitter * (lr_draw(row, 0) - 0.5);
}

typedef struct {
    size_t *rows;
    lr_program program;
    lr_vertex vertex;
} lr_kept_rows;

/* Makes the program for a correction to the plane, with no pull yet. It borrows from the arena. */
linreg_status lr_keep_rows(const lr_quantile_fit *fit, lr_kept_rows *kept);

/* Solves it afresh, or from the last vertex, and moves the plane. */
linreg_status lr_solve_kept(const lr_quantile_fit *fit, lr_kept_rows *kept, bool afresh);

#endif
