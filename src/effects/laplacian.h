/* An approximate Cholesky factor of the Laplacians that a graph leaves without its groups. */
#ifndef LR_LAPLACIAN_H
#define LR_LAPLACIAN_H

#include "effects/graph.h"

typedef struct {
    size_t count;
    lr_pivot *pivots; /* of every node that is no group, in the order of elimination */
    lr_mat trends;    /* for some of the groups' slopes, the number at each node */
} lr_laplacian;

/* The factor borrows from the arena. The same graph always gives the same one. */
linreg_status lr_laplacian_init(lr_arena *arena, const lr_graph *graph, lr_laplacian *factor);

/* Writes the preconditioner times each column of r. `spare` is scratch for such a table. */
void lr_laplacian_solve(const lr_laplacian *factor, lr_by_level r, double *spare, double *out);

/* Room for many short lists of edges. It starts as zeros. */
typedef struct {
    lr_edge *next;
    size_t left;
} lr_edge_store;

/* Check the arena's status before using the list. */
lr_edge *lr_take_edges(lr_arena *arena, lr_edge_store *store, size_t count);

/* By weight, and then by node. */
void lr_sort_edges(lr_edge *edges, size_t count);

#endif
