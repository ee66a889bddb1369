/* The table of bases: all the ways to make features from the columns of x.

   A *variable* is a column and the features that it makes: its powers, its levels' indicators, or
   those that a basis writes itself. A column of x is one as it stands. Any other is a *derived*
   column: an expression, which its basis may then transform cell by cell. The basis says which
   variable that is, and so how wide it is, how its features are named, and whether it can have an
   origin. What a basis learns from data is a list of doubles. Files hold only that list and the
   formula, and all else is built again from the two. */
#ifndef LR_BASES_H
#define LR_BASES_H

#include "terms/attribute.h"
#include "terms/expression.h"
#include "terms/syntax.h"

enum {
    LR_MOST_FEATURES = 1 << 24,
    LR_MOST_ARGUMENTS = 6
};

typedef enum {
    LR_POWERS,
    LR_LEVELS,
    LR_BASIS
} lr_coding;

/* A column and how it becomes `count` features: its powers from `first`, the indicators of its
   levels from `first`, or the features of its basis. */
typedef struct {
    size_t column;
    lr_coding coding;
    size_t first, count;
    size_t label; /* the derived column that names it, as I(a^2) does; or 0 for its own column */
    /* For a category whose baseline has no feature: the earlier part that has this part's other
       variables, or LINREG_NOWHERE if the baseline is the reference of an i(). */
    size_t margin;
} lr_variable;

/* The highest power that a variable takes of its column: 1 for a basis, and 0 for levels. */
static inline size_t lr_highest_power(lr_variable variable) {
    return variable.coding == LR_POWERS ? variable.first + variable.count - 1
                                        : variable.coding == LR_BASIS;
}

typedef struct {
    const double *values;
    size_t count;
} lr_reals;

typedef struct lr_derived {
    const struct lr_basis *basis;
    lr_attribute attribute; /* its name, and its levels; the cells hold their positions */
    size_t root;            /* the node of its expression */
    /* What it stands for in a term, before a category's levels are counted. That may be another
       column's powers or levels, and then its own cells are never read. */
    lr_variable variable;
    bool has_reference; /* its first level never has a feature; for i() */
    bool is_unnamed;    /* it adds nothing to its terms' names; for i() */
    bool waits;         /* for its basis to learn, or for its expression to be ready */
    bool wants_sample;  /* its expression is ready, and its basis would learn from that */
    size_t degree;      /* of a spline */
    lr_reals learnt;    /* or given in its place; with no values until then */
    lr_reals table;     /* what the basis has built to work from */
} lr_derived;

/* A constant argument: numbers, truth values or texts. */
typedef struct {
    const lr_tree *tree; /* or NULL if it isn't given */
    size_t count;
    double *numbers;
    lr_text *texts;
    bool is_text, is_truth;
} lr_argument;

/* A basis as a formula calls it. */
typedef struct {
    const lr_lexer *in;
    const char *at;
    lr_derived *made; /* at first the variable of its own first power */
    size_t *budget;   /* the cells that the formula's tables may still take */
    lr_argument arguments[LR_MOST_ARGUMENTS]; /* in the basis's order; the first is the variable */
    const lr_node *nodes;
    /* For a basis that takes levels. Only a pair has two. They may have no levels yet. */
    const lr_attribute *categories[2];
    double *sample; /* if the basis is to learn now: the present rows' values, which it may move */
    size_t rows;
} lr_call;

typedef struct lr_basis {
    const char *name;
    const char *arguments[LR_MOST_ARGUMENTS];
    /* Checks the arguments, learns from the sample if there is one, and fills in the column. It
       must check what was learnt before, which may come from a file. */
    linreg_status (*build)(lr_call *call);

    /* The rest may be NULL. */

    void (*transform)(const lr_derived *column, double *cells, size_t count);
    /* Writes feature k. It is called for k = 0, 1 and so on with the same three arrays, and may
       keep what it likes in them. */
    void (*feature)(const lr_derived *column, size_t k, double *cells, double *spare, size_t count,
                    double *out);
    const char *learns, *instead; /* for messages: what it learns, and how to do without */
    const char *outside; /* for messages: what is wrong with a value that it can't transform */
    bool takes_levels;   /* its expression gives the positions of a category's levels */
    bool takes_name;     /* its second argument is no constant, and is left as a tree */
} lr_basis;

/* An expression as a number, and as a term; its distinct values; the pairs of two columns' levels;
   and whether a level, or a number, is in a list. */
extern const lr_basis lr_number_basis, lr_term_basis, lr_distinct_basis, lr_pair_basis,
    lr_member_basis, lr_number_member_basis;

/* Those that a formula calls by name. The list ends with NULL. */
extern const lr_basis lr_factor_basis, lr_scale_basis, lr_poly_basis, lr_bs_basis, lr_ns_basis;
extern const lr_basis *const lr_named_bases[];

/* For the bases themselves. */

/* Gives the column's table, or what it learns, room for so many values, as zeros. */
linreg_status lr_take_reals(lr_call *call, lr_reals *list, size_t count, double **values);

/* Whether the column has what it learns. If not, it waits. */
static inline bool lr_has_learnt(lr_call *call) {
    call->made->waits |= !call->made->learnt.values;
    return call->made->learnt.values != NULL;
}

/* Makes the column stand for `count` powers from `first` of another. */
void lr_take_powers(lr_derived *made, size_t column, size_t first, size_t count);

/* Argument k as one whole number in a range, or as a truth value. One that isn't given leaves the
   value as it is. */
linreg_status lr_whole_argument(const lr_call *call, size_t k, size_t least, size_t most,
                                size_t *value);
linreg_status lr_truth_argument(const lr_call *call, size_t k, bool *value);

/* Fails with "the df of bs() must be " and the rest. */
linreg_status lr_refuse_argument(const lr_call *call, size_t k, const char *what);

/* Fails because the data, or a file, doesn't give what the basis needs. */
linreg_status lr_refuse_data(const lr_call *call, const char *need);

void lr_sort_reals(double *values, size_t count);

/* How many of some rising values are at most x. */
static inline size_t lr_count_up_to(const double *values, size_t count, double x) {
    size_t below = 0;
    for (; count > 0; count /= 2)
        below += values[below + count / 2] <= x ? count - count / 2 : 0;
    return below;
}

#endif
