/* The algebra of a formula's terms, by R's rules (Chambers and Hastie, Statistical Models in S,
   chapter 2). A term is a set of variables, and an expression is a list of terms. The lists that
   are being worked on lie on one stack, so that a + b is already the two lists side by side. */
#ifndef LR_TERMS_H
#define LR_TERMS_H

#include "terms/design.h"

enum {
    LR_MOST_TERMS = 100000,    /* in a product or a power */
    LR_MOST_PAIRINGS = 1 << 22 /* of terms, in all of a formula's products */
};

/* Each distinct term has a number, from 0 for the empty one. A variable goes by the number of the
   term that it is alone, and so variables rise in the order that the formula first has them. */
typedef struct {
    uint32_t rest, last; /* the term less its highest variable, and that variable */
    uint32_t order;
    uint32_t mark;   /* tells whether it is in the list at hand */
    uint32_t holder; /* the first part of the model that has all its variables */
    uint32_t column; /* of a variable: of x, or a derived one */
} lr_term;

/* It starts as zeros but for the numbering's arena and the budget. */
typedef struct {
    lr_numbering numbering;
    lr_term *terms;
    uint32_t *stack;
    size_t term_room, stack_room, height;
    uint32_t mark;
    size_t budget;     /* the steps left */
    const char *limit; /* after LINREG_ERROR_LIMIT, which is left for the caller to report */
} lr_terms;

/* Pushes a list of one variable. */
linreg_status lr_push_variable(lr_terms *all, uint32_t column);

/* These replace the lists that start at `left` and `right`, the top two, by: left:right,
   left * right, left %in% right, left / right, left - right. */
linreg_status lr_interact(lr_terms *all, size_t left, size_t right);
linreg_status lr_cross(lr_terms *all, size_t left, size_t right);
linreg_status lr_within(lr_terms *all, size_t left, size_t right);
linreg_status lr_nest(lr_terms *all, size_t left, size_t right);
linreg_status lr_delete(lr_terms *all, size_t left, size_t right);

/* These replace the top list, which starts at `list`, by list^power, or drop its repeats. */
linreg_status lr_raise(lr_terms *all, size_t list, size_t power);
void lr_drop_repeats(lr_terms *all, size_t list);

/* Writes a term's variables in rising order, and counts them. */
size_t lr_unpack_term(const lr_terms *all, uint32_t term, uint32_t variables[LR_MOST_ORDER]);

/* The number of the term that is these rising variables, but for the one at `except`. */
linreg_status lr_pack_term(lr_terms *all, const uint32_t *variables, size_t count, size_t except,
                           uint32_t *term);

#endif
