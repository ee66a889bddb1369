/* The absorbed terms of a design, and the graph that the rows make of their levels.

   A *term* is a constant or a slope for each level of a column. The levels of all the terms are
   numbered together, as *nodes*. The terms of the column with the most nodes come last, and its
   levels are the *groups*. One spare node after them stands for a row that has no level. */
#ifndef LR_EFFECTS_GRAPH_H
#define LR_EFFECTS_GRAPH_H

#include "base/random.h"
#include "kernels/levels.h"
#include "rows/block.h"

typedef struct {
    size_t column; /* with the levels; LINREG_NOWHERE for the intercept beside slopes alone */
    size_t levels;
    /* A slope's column as it was written is the `power` of the column `number`. The power is 0 for
       a constant. It is over 1 only after the lower ones, since then the level's centre can be
       taken from the number before it is raised. */
    size_t slope, number, power;
    bool is_rounded; /* it is some other power or product, made in double */
    double scale;    /* a power of 2 that brings a slope's values near 1 */

    size_t place, first; /* among the terms with the groups' last; and its first node */

    size_t seen;    /* the levels that have rows, and for a slope a value other than 0 */
    size_t emptied; /* those that have only singletons, once lr_find_singletons() has looked */
    /* Each constant but the first is tied to a parent. Rows join the levels of the two into
       connected parts, and in each a number can move from one term's effects to the other's. */
    size_t parent, parts;
    uint32_t *part_of; /* for the nodes of both that are seen */

    const char *name; /* in a model */
} lr_absorbed_term;

typedef struct {
    size_t count;
    /* Those of one column are adjacent, with the constant first. An intercept beside slopes alone
       comes last. */
    lr_absorbed_term *terms;
    size_t first_group, spare;
    double *centres;      /* with slopes, of each node; 0 if its column has no constant */
    lr_graph_cells cells; /* with no other terms than the groups', it has only their factors */

    /* By the terms' places: each row's node, and for a slope its value. An absent row, and the
       padding, have the spare node and a value of 0. */
    lr_row_levels rows;
    double *row_weights; /* scaled; NULL if every row has 1 */

    /* From lr_link_graph(): */
    double *weights;  /* of each node: the diagonal of D^T W D */
    double *diagonal; /* for each node that is no group, its factor in the preconditioner */
    size_t *latest;   /* private */

    /* From lr_project_and_rank(): */
    size_t *order, constants; /* the constants, with each after its parent */
    size_t rank;
    /* A random combination of the nodes that is 0 on every row, to within `null_error`. That is 0
       if there is none which new combinations of levels and numbers could show. */
    double *null_vector, null_error;
} lr_graph;

/* Lists a design's terms and numbers their nodes. Here and below, the graph borrows from the
   arena. */
linreg_status lr_list_absorbed(lr_arena *arena, const lr_design *design, lr_graph *graph);

/* The second half of that, for a graph that has its terms. */
linreg_status lr_number_nodes(lr_graph *graph);

/* Reads a term's nodes in `count` rows from `first`, and for a slope its numbers as they are.
   Returns false if some row has no level. Any thread can call it. */
bool lr_read_nodes(const lr_graph *graph, const lr_absorbed_term *term, const lr_dataset *data,
                   size_t first, size_t count, uint32_t *nodes, double *numbers);

/* What a slope multiplies at a node, before its scale. */
static inline double lr_centred_number(const lr_graph *graph, const lr_absorbed_term *term,
                                       uint32_t node, double number) {
    const double centred = number - graph->centres[node];
    return term->power == 1 ? centred : pow(centred, (double)term->power);
}

/* The coefficient of a lower term of the same column, in the expansion of that at a level. */
double lr_lower_power(const lr_graph *graph, const lr_absorbed_term *slope,
                      const lr_absorbed_term *lower, size_t level);

/* The steps that complete a graph: room for its rows; reading some, on any thread; turning the
   numbers into values, by centres and scales that it finds if it `learns`; room for its cells; and
   making those, which uses the arena for progress alone. Reading returns false if a row that is
   present has no level, or a number that isn't finite. */
linreg_status lr_reserve_rows(lr_arena *arena, size_t rows, bool weighted, lr_graph *graph);
bool lr_read_rows(const lr_graph *graph, const lr_dataset *data, size_t first, size_t count);
linreg_status lr_centre_slopes(lr_arena *arena, const lr_graph *graph, bool learns);
linreg_status lr_reserve_cells(lr_arena *arena, lr_graph *graph);
linreg_status lr_link_graph(lr_arena *arena, const lr_graph *graph);

/* Turns a Gram matrix into a group's factor. An effect counts as dependent on those before it if
   little of its `squares` is left. */
void lr_factor_block(double *gram, size_t block, const double *squares);

static inline double *lr_group_factor(const lr_graph *graph, size_t group) {
    return graph->cells.factors + group * graph->cells.shape.block * graph->cells.shape.block;
}

/* The node of a group's a-th effect. */
static inline size_t lr_group_node(const lr_graph *graph, size_t group, size_t a) {
    return graph->first_group + a * graph->cells.groups + group;
}

static inline double lr_row_value(const lr_graph *graph, size_t place, size_t row) {
    return graph->rows.values[place] ? graph->rows.values[place][row] : 1;
}

/* A number from 1 to 2. */
static inline double lr_draw(uint64_t *seed) {
    return 1 + (double)(lr_random(seed) >> 12) * 0x1p-52;
}

#endif
