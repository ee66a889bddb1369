/* The effects that fit some columns best, from those columns' sums by level; and the rank of
   the absorbed terms, which sets the degrees of freedom. */
#ifndef LR_PROJECTION_H
#define LR_PROJECTION_H

#include "effects/graph.h"

enum {
    LR_MOST_STEPS = 20000 /* of conjugate gradients, unless the options say otherwise */
};

/* A first solution aims a little above the rounding of its sums. */
#define LR_FIRST_TOLERANCE 0x1p-43

/* The null vector's terms are about 1. At a point where their sum is further than this from 0, the
   effects are undetermined. */
#define LR_NULL_ERROR 0x1p-26

/* laplacian.c: an approximate Cholesky factor of the Laplacians that a graph leaves without its
 * groups. */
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

/* What one solution leaves for the next. */
typedef struct {
    const lr_graph *graph;
    const lr_run *run;
    size_t most_steps, steps; /* of conjugate gradients, over all solutions */
    lr_laplacian factor;      /* it has no pivots until the diagonal proves slow */
    bool diagonal_only;       /* the factor doesn't apply, or proved no better */
    double diagonal_rate;     /* the logarithm of what a step with the diagonal gained */
    bool reached;             /* the last solution met its tolerance */
} lr_projection;

/* Solves D^T W D a = sums in place, for a table with a row for each node. The error in D a is
   about `tolerance` times its length. Unless they are NULL, `*squares` gets that length's square
   for each of the stride's columns, and the upper triangle of `products` gains the stride x stride
   matrix (D a)^T W (D a). The squares and the projection borrow from the arena. */
linreg_status lr_project(lr_arena *arena, lr_projection *projection, double tolerance,
                         lr_by_level sums, double **squares, double *products);

/* rank.c: finds the rank of the projection's graph, its null vector, and each constant's parent and
   parts. They borrow from the arena.

   That may need a projection of two columns of its own. So this call also projects the caller's
   `sums`, as lr_project() does, and uses those after its first `width` if there are two. The caller
   may have none. */
linreg_status lr_project_and_rank(lr_arena *arena, lr_projection *projection, lr_graph *graph,
                                  lr_by_level sums, size_t width, double *products);

/* Adds to the null vector a random multiple of each part's number, and takes it from the parent. */
void lr_mark_parts(lr_graph *graph, const lr_absorbed_term *term, uint64_t *seed);

#endif
