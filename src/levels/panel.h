/* A panel: the levels that each row has in the absorbed columns, and the graph that they make.

   The levels of all those columns are numbered together, as *nodes*. The column with the most comes
   last, and its levels are the *groups*. One spare node after them stands for absent rows. */
#ifndef LR_PANEL_H
#define LR_PANEL_H

#include "base/parallel.h"
#include "data/dataset.h"
#include "kernels/levels.h"

typedef struct {
    size_t first, levels; /* its nodes */
    size_t seen;          /* the levels that have rows */
    /* Each column but the first is tied to a parent. Rows join the levels of the two into connected
       parts, and in each a constant can move from one column's effects to the other's. */
    size_t parent, parts;
} lr_panel_column;

typedef struct {
    size_t count, rows;
    lr_panel_column *columns; /* in the design's order */
    size_t *order;            /* of the columns, with each after its parent */
    uint32_t **nodes;         /* for each column, the node of each row; padded */
    size_t largest;           /* the column of the groups */
    size_t first_group, spare;
    double *weights;      /* of each node, scaled */
    double weight_spread; /* the heaviest row's weight over the lightest's */
    lr_cells cells;       /* with one column it has no cells, only groups */
    size_t rank;          /* of all the indicators; past two columns, an upper bound */
} lr_panel;

/* Reads the absorbed columns of a dataset that has rows present, or fails at a cell that has no
   level. The panel borrows from the arena. */
linreg_status lr_panel_init(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                            lr_panel *panel);

/* A cell's node in a column other than the largest. */
static inline uint32_t lr_cell_node(const lr_panel *panel, size_t cell, size_t column) {
    return panel->cells.nodes[cell * panel->cells.others + column - (column > panel->largest)];
}

#endif
