/* A panel: the levels that each row has in the absorbed columns, and the graph that they make.

   The levels of all those columns are numbered together, as *nodes*. The column with the most comes
   last, and its levels are the *groups*. One spare node after them stands for absent rows. */
#ifndef LR_PANEL_H
#define LR_PANEL_H

#include "base/parallel.h"
#include "kernels/levels.h"
#include "rows/block.h"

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
    double *row_weights;  /* scaled; NULL if every row has 1 */
    double weight_spread; /* the heaviest row's weight over the lightest's */

    /* Worked out by lr_link_panel() and lr_tie_columns(): */
    double *weights;  /* of each group; any other node has 1 if it has rows */
    lr_cells cells;   /* with one column it has no cells, only groups */
    double *diagonal; /* for each node that is no group, 1 over its entry in the Schur complement */
    size_t rank;      /* of all the indicators; past two columns, an upper bound */

    uint32_t *scratch; /* a number for each node */
    size_t *latest;    /* private */
} lr_panel;

/* Makes room for the panel of a dataset that has rows present. It borrows from the arena. */
linreg_status lr_panel_init(lr_arena *arena, const lr_dataset *data, lr_panel *panel);

/* Reads the nodes and weights of a block's rows. Any thread can call it. Returns false if a row
   that is present has no level. */
bool lr_panel_read(const lr_panel *panel, const lr_dataset *data, const lr_block *block);

/* Completes a panel once all its rows are read. With `run` NULL it can't fail, and any thread can
   call it. */
linreg_status lr_link_panel(lr_panel *panel, const lr_run *run);

/* A cell's node in a column other than the largest. */
static inline uint32_t lr_cell_node(const lr_panel *panel, size_t cell, size_t column) {
    return panel->cells.nodes[cell * panel->cells.others + column - (column > panel->largest)];
}

#endif
