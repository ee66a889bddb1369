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

/* The rows of a panel, sorted into groups. Each group has a block of effects of its own, which lie
   `groups` apart in a table. A *cell* stands for rows of one group that have the same levels, or
   *nodes*, in each of the other terms, and the same values. Without slopes, one with over half of
   its group's weight comes first. */
typedef struct {
    size_t groups, block, others;
    size_t *starts;  /* each group's first cell, then the end */
    uint32_t *nodes; /* `others` for each cell */
    double *weights; /* of each cell */
    /* NULL without slopes; or for each cell the values of the others, then those of the block. */
    double *values;
    double *inverses; /* a generalised inverse of each group's block x block Gram matrix */
} lr_panel_cells;

/* An edge of a graph, seen from its other end. */
typedef struct {
    double weight;
    uint32_t node;
} lr_edge;

typedef struct {
    size_t lanes;

    /* Adds each row of a, weighted unless `weights` is NULL, to the table's rows at its levels. */
    void (*add_rows)(lr_mat a, const double *weights, lr_row_levels levels, lr_by_level table,
                     lr_ahead *ahead);
    /* The same in double-double, with no weights. */
    void (*add_exactly)(lr_dd_mat a, lr_row_levels levels, lr_by_level table, double *table_low);
    /* Takes the table's rows at its levels from each row of a, in double-double. The table's low
       parts may be NULL. a.low may have fewer columns than a, and `low`, which gets the result's
       low parts, may have no values. */
    void (*take_rows)(lr_by_level table, const double *table_low, lr_row_levels levels, lr_dd_mat a,
                      lr_mat low);

    /* Adds `row`, times each edge's weight, to the table's row at its node; and the other way. */
    void (*spread)(const lr_edge *edges, size_t count, const double *row, lr_by_level table);
    void (*gather)(const lr_edge *edges, size_t count, lr_by_level table, double *row);

    /* The next three work on the groups from `first` up to `end`. Let t be the sum of the rows of
       `in` at a cell's nodes. With slopes each row is multiplied by its value, and a group's "mean"
       is the least-squares fit of its block. */

    /* Adds weight * (t - the group's mean of t) to `out`, at each cell's nodes. */
    void (*schur)(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level in,
                  double *out);
    /* Takes weight * the group's row of `means` from `out`, at each cell's nodes. */
    void (*push_means)(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level means,
                       double *out);
    /* Takes each group's mean of t from its row of `out`. */
    void (*pull_means)(const lr_panel_cells *cells, size_t first, size_t end, lr_by_level in,
                       double *out);
} lr_level_set;

LR_DECLARE_KERNELS(lr_level_set, lr_level_kernels)

#endif
