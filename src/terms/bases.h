/* The table of bases: all the ways to derive a column from those of x.

   A derived column is an expression, which its basis may then transform cell by cell. It makes
   features as a column of x does, as a number or as a category, unless the basis has features of
   its own. What a basis learns from data is a list of doubles. Files hold only that list and the
   formula, and all else is built again from the two. */
#ifndef LR_BASES_H
#define LR_BASES_H

#include "terms/attribute.h"
#include "terms/expression.h"
#include "terms/syntax.h"

enum {
    LR_MOST_DEGREE = 64,
    LR_MOST_FEATURES = 1 << 24,
    LR_MOST_ARGUMENTS = 6
};

typedef struct {
    const double *values;
    size_t count;
} lr_reals;

typedef struct lr_derived {
    const struct lr_basis *basis;
    lr_attribute attribute; /* its name, and its levels; the cells hold their positions */
    size_t root;            /* the node of its expression */
    bool is_category;       /* whether or not its levels are known yet */
    bool has_reference;     /* its first level never has a feature; for i() */
    bool is_unnamed;        /* it adds nothing to its terms' names; for i() */
    bool waits;             /* for its basis to learn, or for its expression to be ready */
    bool is_unused;         /* so the columns that it reads may not be readable */
    bool wants_sample;      /* its expression is ready, and its basis would learn from that */
    size_t width;           /* of the basis's own features; or 0 */
    size_t degree;
    lr_reals learnt; /* with no values until something has been */
    lr_reals table;  /* what the basis has built to work from */
} lr_derived;

/* A constant argument: numbers, truth values or texts. */
typedef struct {
    const char *at; /* or NULL if it isn't given */
    size_t count;
    double *numbers;
    const char **texts; /* NULL unless they are texts */
    bool is_truth;
} lr_argument;

/* A basis as a formula calls it. */
typedef struct {
    const lr_lexer *in;
    const char *at;
    lr_argument arguments[LR_MOST_ARGUMENTS]; /* in the basis's order; the first is the variable */
    /* For a basis that takes levels. Only a pair has two. They may have no levels yet. */
    const lr_attribute *categories[2];
    double *sample; /* if the basis is to learn now: the present rows' values, which it may move */
    size_t rows;
    size_t *sources; /* while a recoded category is named: the old level behind each new one */
    size_t *budget;  /* the cells that the formula's tables may still take */
    lr_derived *made;
} lr_call;

typedef struct lr_basis {
    const char *name;
    const char *arguments[LR_MOST_ARGUMENTS];
    bool takes_levels; /* its expression gives the positions of a category's levels */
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
} lr_basis;

/* A plain expression; the powers of a column, from degree - width + 1 to degree; and a column of x
   as a category. The last two only give a name to a way of coding the column that they read. */
extern const lr_basis lr_expression_basis, lr_powers_basis, lr_factor_basis;

/* Categories: the distinct values of an expression; those of pairs of levels; and a truth value,
   from any expression or from whether a level is one of several. */
extern const lr_basis lr_distinct_basis, lr_pair_basis, lr_truth_basis, lr_member_basis;

/* Those that a formula calls by name. The list ends with NULL. */
extern const lr_basis lr_scale_basis, lr_poly_basis, lr_bs_basis, lr_ns_basis, lr_cut_basis,
    lr_indicator_basis;
extern const lr_basis *const lr_named_bases[];

/* For the bases themselves. */

/* Room for the column's table, or for what it learns, as zeros. */
linreg_status lr_take_table(lr_call *call, size_t count, double **table);
linreg_status lr_take_learnt(lr_call *call, size_t count, double **learnt);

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

/* How many of some rising values are below x, or with `inclusive` at most x. */
static inline size_t lr_count_below(const double *values, size_t count, double x, bool inclusive) {
    size_t below = 0;
    while (count > 0) {
        const size_t half = count / 2;
        const bool passed = inclusive ? values[below + half] <= x : values[below + half] < x;
        below += passed ? count - half : 0;
        count = half;
    }
    return below;
}

#endif
