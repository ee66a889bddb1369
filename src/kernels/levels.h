/* Vector loops that add up rows by their levels, and look them up. */
#ifndef LR_KERNELS_LEVELS_H
#define LR_KERNELS_LEVELS_H

#include "kernels/precise.h"

/* A row of values for each level. The stride is a multiple of the family's `lanes`. */
typedef struct {
    double *values;
    size_t stride;
} lr_by_level;

/* Row i of a block has the levels lists[k][first + i], also where it is padding. */
typedef struct {
    uint32_t *const *lists;
    size_t count, first;
    size_t length; /* of the lists, so that later rows can be fetched; or 0 */
    /* NULL, or for each list NULL or a factor for each row, which makes its effects slopes. */
    double *const *values;
} lr_row_levels;

enum {
    LR_MOST_BLOCK = 16 /* effects of one level: its constant and its slopes */
};

/* What loops over cells are compiled for. */
typedef struct {
    size_t others, block;
    bool sloped;
} lr_cell_shape;

/* Rows of absorbed terms, sorted into groups. Each group has a block of effects of its own, which
   lie `groups` apart in a table. A *cell* stands for rows of one group that have the same levels,
   or *nodes*, in each of the other terms, and the same values. Without slopes the heaviest is
   first. */
typedef struct {
    lr_cell_shape shape;
    size_t groups;
    size_t *starts;  /* each group's first cell, then the end */
    uint32_t *nodes; /* `others` for each cell */
    double *weights; /* of each cell */
    double *values;  /* with slopes, for each cell: those of the others, then those of the block */
    /* A block x block matrix for each group. Its Gram matrix has the generalised inverse U P U^T,
       where U is a unit upper triangle. U lies above the diagonal, P on it, and the Gram matrix
       below. An effect that depends on those before it has a 0 in P. */
    double *factors;
} lr_graph_cells;

static inline double lr_cell_value(const lr_graph_cells *cells, lr_cell_shape shape, size_t cell,
                                   size_t k) {
    return shape.sloped ? cells->values[cell * (shape.others + shape.block) + k] : 1;
}

/* Let t be the sum of a table's rows at a cell's nodes, times its values. A group's *fit* to t is
   by least squares on its block, and without slopes it is the mean. */
typedef enum {
    LR_SCHUR,       /* adds weight x (t - the fit to t) to `out`, at each cell's nodes */
    LR_FROM_GROUPS, /* takes weight x the fit that `in` holds for each group from there */
    LR_TO_GROUPS    /* takes the fit to t from each group's rows of `out` */
} lr_cell_operation;

/* An edge of a graph, seen from its other end. */
typedef struct {
    double weight;
    uint32_t node;
} lr_edge;

/* A node as it was eliminated, with the share of its weight that went to each neighbour. */
typedef struct {
    uint32_t node, degree;
    double inverse; /* of its weight; 0 for the last node of a part */
    const lr_edge *edges;
} lr_pivot;

typedef struct {
    size_t lanes;

    /* Adds each row of a, weighted unless `weights` is NULL, to the table's rows at its levels.
       The columns are padded with zeros, but if a.rows leaves those out the lists need not be. */
    void (*add_rows)(lr_mat a, const double *weights, lr_row_levels levels, lr_by_level table,
                     lr_ahead *ahead);
    /* The same in double-double, with no weights. */
    void (*add_exactly)(lr_dd_mat a, lr_row_levels levels, lr_by_level table, double *table_low);
    /* Takes the table's rows at its levels from each row of a, in double-double. The table's low
       parts may be NULL. a.low may have fewer columns than a, and `low`, which gets the result's
       low parts, may have no values. */
    void (*take_rows)(lr_by_level table, const double *table_low, lr_row_levels levels, lr_dd_mat a,
                      lr_mat low);

    /* Replaces each group's sums by its own fit. Adds the fitted values' squares to `squares`, and
       unless that is NULL their products to the upper triangle of the stride x stride `products`.
     */
    void (*fit_groups)(const lr_graph_cells *cells, lr_by_level table, double *squares,
                       double *products);
    /* Works on the groups from `first` up to `end`. */
    void (*on_cells)(lr_cell_operation kind, const lr_graph_cells *cells, size_t first, size_t end,
                     lr_by_level in, double *out);
    /* Solves in place with the Cholesky factor that these pivots make. */
    void (*solve_factor)(const lr_pivot *pivots, size_t count, lr_by_level table);
} lr_level_set;

LR_DECLARE_KERNELS(lr_level_set, lr_level_kernels)

#endif
