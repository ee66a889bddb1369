/* From the trees of a formula's variables to a design's derived columns and their nodes. */
#ifndef LR_COMPILE_H
#define LR_COMPILE_H

#include "terms/scope.h"

/* Gives the values that a derived column's expression has in the rows present, where they are
   finite. The caller may reorder them, and they last until the next call. */
typedef struct {
    linreg_status (*sample)(void *context, size_t column, double **values, size_t *count);
    void *context;
} lr_sampler;

/* It starts as zeros but for the first five. */
typedef struct {
    const lr_lexer *in;
    lr_scope *scope;
    lr_design *design;         /* gets the derived columns and nodes, and starts with none */
    const lr_design *previous; /* the same formula's, with what has been learnt so far */
    const lr_sampler *sampler; /* or NULL */

    lr_numbering spellings; /* so that the same text is the same column */
    size_t *spelt;          /* by a spelling's number: its column */
    lr_derived *derived;
    lr_node *nodes;
    size_t spelt_room, derived_room, node_room;
    bool in_constant;          /* an argument that can name no column is being compiled */
    size_t steps, table_cells; /* that have been spent */
} lr_compiler;

/* Each of these gives a column of x or a derived one. */

/* A variable of a term. */
linreg_status lr_compile_variable(lr_compiler *c, const lr_tree *tree, size_t *column);

/* Numbers, with truth values as 0 and 1. A derived column's name keeps its backticks. */
linreg_status lr_compile_number(lr_compiler *c, const lr_tree *tree, size_t *column);

/* Levels: those of a category, or the distinct values of anything else. */
linreg_status lr_compile_levels(lr_compiler *c, const lr_tree *tree, size_t *column);

/* The pairs of the levels of two such columns, as in firm^year. */
linreg_status lr_compile_pair(lr_compiler *c, const char *at, size_t first, size_t second,
                              size_t *column);

/* The sum of offset()'s argument and of the column so far, which is 0 for none. */
linreg_status lr_compile_offset(lr_compiler *c, const lr_tree *call, size_t *column);

/* The two variables of i(). The second is LINREG_NOWHERE if there is none. */
linreg_status lr_compile_indicators(lr_compiler *c, const lr_tree *call, size_t columns[2]);

static inline bool lr_is_call(const lr_tree *tree, const char *function) {
    return tree->kind == LR_TREE_CALL && lr_is_word(tree->word, function);
}

#endif
