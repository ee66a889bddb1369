/* Quantile regression on some of the rows, as a linear program. */
#ifndef LR_PROGRAM_H
#define LR_PROGRAM_H

#include "loss/plane.h"

/* Minimise the sum of costs[i] rho(y[i] - q_i . d), less pull . d, where rho(r) is r quantile above
   0 and r (quantile - 1) below. The pull is that of the other rows, which keep to their sides. */
typedef struct {
    lr_plane *plane; /* for its arena, and to count iterations */
    size_t limit;    /* of those */
    double quantile;
    lr_mat q; /* its stride is padded with zeros */
    double *y, *costs, *pull;
    double *d; /* the answer */
} lr_program;

static inline bool lr_has_iterations(const lr_program *program) {
    return program->plane->iterations < program->limit;
}

#endif
