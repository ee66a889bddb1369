/* The absorbed terms of a design, and the graph that the rows make of their levels.

   A *term* is a constant or a slope for each level of a column. The levels of all the terms are
   numbered together, as *nodes*. The terms of the column with the most nodes come last, and its
   levels are the *groups*. One spare node after them stands for absent rows. */
#ifndef LR_EFFECTS_PANEL_H
#define LR_EFFECTS_PANEL_H

#include "base/parallel.h"
#include "kernels/levels.h"
#include "rows/block.h"

typedef struct {
    size_t column; /* with the levels; LINREG_NOWHERE for the intercept beside slopes alone */
    size_t slope;  /* the column of its numbers; LINREG_NOWHERE for a constant */
    size_t levels;
    size_t seen; /* the levels that have rows, and for a slope a value other than 0 */
    /* Each constant but the first is tied to a parent. Rows join the levels of the two into
       connected parts, and in each a number can move from one term's effects to the other's. */
    size_t parent, parts;
    /* A slope multiplies its number less its level's centre, which is 0 if the column has no
       constant. NULL for a constant. */
    double *centres;
} lr_absorbed_term;

/* Counts a design's terms, and lists them unless `terms` is NULL. Those of one column are
   adjacent, with the constant first. An intercept beside slopes alone comes last. */
size_t lr_list_absorbed(const lr_design *design, lr_absorbed_term *terms);

static inline bool lr_is_slope(const lr_absorbed_term *term) {
    return term->slope != LINREG_NOWHERE;
}

typedef struct {
    size_t count, rows;
    lr_absorbed_term *terms;
    size_t *firsts;   /* each term's first node */
    uint32_t **nodes; /* for each term, the node of each row; LR_PAD more are spare */
    /* NULL without slopes. Else for each slope, each row's centred number times the term's scale.
     */
    double **values, *scales;
    size_t largest; /* the first term of the groups */
    size_t first_group, spare;
    double *row_weights; /* scaled; NULL if every row has 1 */

    /* Worked out by lr_link_panel(): */
    double weight_spread; /* the heaviest row's weight over the lightest's */
    double *weights;      /* of each node; positive if it is seen */
    lr_panel_cells cells; /* it has no `starts` if the groups' blocks are all there is to know */
    double *diagonal;     /* for each node that is no group, its factor in the preconditioner */

    /* Worked out by rank.h: */
    size_t *order;    /* of the constants, with each after its parent */
    size_t constants; /* how many there are */
    size_t rank;
    /* NULL, or a random combination of the nodes that is 0 on every row, if the parts don't account
       for all such combinations. */
    double *null_vector;

    uint32_t *scratch; /* a number for each node */
    size_t *latest;    /* private */
} lr_panel;

/* Numbers the nodes of some terms, which the panel borrows. It has no rows yet. */
linreg_status lr_number_nodes(lr_arena *arena, lr_absorbed_term *terms, size_t count,
                              lr_panel *panel);

/* Makes room for the rows of a panel whose nodes are numbered. It borrows from the arena. */
linreg_status lr_panel_reserve(lr_arena *arena, size_t rows, bool weighted, lr_panel *panel);

/* Makes a panel that shares another's rows, with other weights. It is yet to be linked. */
linreg_status lr_reweight_panel(lr_arena *arena, const lr_panel *panel, const double *weights,
                                lr_panel *copy);

/* Reads the levels of a term for `count` rows from `first`, as lr_read_levels() does. */
bool lr_read_term_levels(const lr_dataset *data, const lr_absorbed_term *term, size_t first,
                         size_t count, uint32_t *levels);

/* Reads the nodes, numbers and weights of a block's rows. Any thread can call it. Returns false if
   a row that is present has no level, or a number that isn't finite. */
bool lr_panel_read(const lr_panel *panel, const lr_dataset *data, const lr_block *block);

/* Once all the rows are read, turns the slopes' numbers into their values. */
linreg_status lr_centre_slopes(lr_arena *arena, lr_panel *panel);

/* Then completes the panel. */
linreg_status lr_link_panel(lr_panel *panel, const lr_run *run);

/* Replaces a Gram matrix by a generalised inverse. A column counts as dependent on those before it
   if little of its `squares` is left. */
void lr_invert_gram(double *gram, size_t size, const double *squares);

/* The term of a cell's k-th value: the others' come first, and then the block's. */
static inline size_t lr_cell_term(const lr_panel *panel, size_t k) {
    if (k >= panel->cells.others)
        return panel->largest + k - panel->cells.others;
    return k < panel->largest ? k : k + panel->cells.block;
}

static inline lr_row_levels lr_panel_rows_from(const lr_panel *panel, size_t first) {
    return (lr_row_levels){panel->nodes, panel->count, first, panel->rows, panel->values};
}

static inline double lr_row_value(const lr_panel *panel, size_t term, size_t row) {
    return panel->values && panel->values[term] ? panel->values[term][row] : 1;
}

static inline double lr_cell_value(const lr_panel_cells *cells, size_t cell, size_t k) {
    return cells->values ? cells->values[cell * (cells->others + cells->block) + k] : 1;
}

#endif
