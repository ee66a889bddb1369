/* An approximate Cholesky factor of the Laplacians that a panel leaves without its groups. */
#ifndef LR_LAPLACIAN_H
#define LR_LAPLACIAN_H

#include "effects/panel.h"

/* A node as it was eliminated, with the share of its weight that went to each neighbour. */
typedef struct {
    uint32_t node, degree;
    double inverse; /* of its weight; 0 for the last node of a part */
    const lr_edge *edges;
} lr_pivot;

typedef struct {
    size_t count;
    lr_pivot *pivots; /* of every node that is no group, in the order of elimination */
    lr_mat trends;    /* for some of the groups' slopes, the number at each node */
} lr_laplacian;

/* The factor borrows from the arena. The same panel always gives the same one. */
linreg_status lr_laplacian_init(lr_arena *arena, const lr_panel *panel, const lr_run *run,
                                lr_laplacian *factor);

/* Writes the preconditioner times each column of r. `spare` is scratch for such a table. */
void lr_laplacian_solve(const lr_laplacian *factor, lr_by_level r, double *spare, double *out);

#endif
