/* From the trees of a formula's variables to a design's derived columns and their nodes. */
#ifndef LR_COMPILE_H
#define LR_COMPILE_H

#include "terms/names.h"

/* Gives the values that a derived column's expression has in the rows present, where they are
   finite. The caller may reorder them, and they last until the next call. */
typedef struct {
    linreg_status (*sample)(void *context, size_t column, double **values, size_t *count);
    void *context;
} lr_sampler;

typedef struct {
    lr_lexer in;
    lr_design *design;         /* gets the derived columns and nodes */
    lr_design previous;        /* as it was, with what has been learnt so far */
    const lr_sampler *sampler; /* or NULL */
    bool takes_any; /* there are no columns to go by, so each new name is the next column */
    bool strict;    /* refuse likely mistakes, such as x^2 for I(x^2); old files may have them */

    lr_column_index index;
    bool *hidden; /* the columns that `.` leaves out */

    lr_numbering spellings; /* of the derived columns, so that the same text is the same column */
    lr_derived *derived;
    lr_node *nodes;
    size_t derived_room, node_room;
    bool in_constant; /* an argument that can name no column is being compiled */
    size_t depth;     /* of the derived columns that are being made */
    size_t steps;     /* that have been spent */
    size_t budget;    /* see lr_call */
} lr_compiler;

/* Readies a compiler to work out a design afresh from a text. */
linreg_status lr_open_compiler(lr_arena *arena, const char *text, lr_design *design,
                               lr_compiler *c);

/* The column of x that has a name, or LR_ABSENT_COLUMN, or LR_AMBIGUOUS_COLUMN. Those that are not
   described are x0, x1 and so on. */
size_t lr_find_column(lr_compiler *c, lr_text name);

/* Words for why that has found none, which the name completes. */
const char *lr_why_no_column(const lr_compiler *c, size_t found);

/* These give a column of x or a derived one. */

/* A variable of a term. Only i() can have a second, which is otherwise LINREG_NOWHERE. */
linreg_status lr_compile_term(lr_compiler *c, const lr_tree *tree, size_t columns[2]);

/* Numbers, with truth values as 0 and 1. A derived column's name keeps its backticks. */
linreg_status lr_compile_number(lr_compiler *c, const lr_tree *tree, size_t *column);

/* What is absorbed: the levels of a column or a call, or pairs of those, as in firm^year. */
linreg_status lr_compile_absorbed(lr_compiler *c, const lr_tree *tree, size_t *column);

/* Adds the argument of offset() to the design's offset. */
linreg_status lr_compile_offset(lr_compiler *c, const lr_tree *call);

#endif
