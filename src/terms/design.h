/* How the columns of x expand into features. */
#ifndef LR_DESIGN_H
#define LR_DESIGN_H

#include "terms/bases.h"
#include "terms/layout.h"

enum {
    LR_MOST_NAME = 4096,
    LR_MOST_ORDER = 16, /* variables in one part */
    LR_MOST_TARGETS = 1 << 24
};

/* Features that belong together, which R calls a term: `wool:tension` is one part. They are the
   products of its variables' features, with the first variable's varying fastest. */
typedef struct {
    size_t first, count; /* its features; there may be none */
    size_t order;        /* the number of its variables */
    size_t start;        /* of those among the design's */
    size_t next;         /* its own number, plus 1 */
} lr_design_part;

typedef struct {
    const size_t *columns;
    size_t count;
} lr_column_list;

/* A number that has a coefficient for each level of an absorbed column. */
typedef struct {
    size_t absorbed; /* the place of that column in the design's list */
    size_t column;
} lr_slope;

typedef struct {
    const lr_slope *items;
    size_t count;
} lr_slope_list;

/* Lowering the power of `column` in the term `from` by one gives the term `to`, or a sum of several
   terms with signs, each of which has one of these. Terms count from the intercept. See origins.h.
 */
typedef struct {
    uint32_t column, power;
    uint32_t from, to;
    bool negative;
} lr_lowering;

/* What a column is read for. */
enum {
    LR_USE_NUMBER = 1,
    LR_USE_LEVELS = 2, /* for features */
    LR_USE_ABSORBED = 4,
    LR_USE_CLUSTER = 8,    /* only the fit needs it */
    LR_USE_INDEX = 16,     /* a unit, a time or a fold: the same, and its levels are not kept */
    LR_USE_TARGET = 32,    /* the left side reads it */
    LR_USE_FIT_ONLY = 64,  /* only the left side and the instruments do */
    LR_USE_OPTIONAL = 128, /* only expressions do, which say themselves when a row is missing */
    LR_USE_ID = LR_USE_LEVELS | LR_USE_ABSORBED | LR_USE_CLUSTER
};

/* The columns that say where a row belongs. */
enum {
    LR_UNIT,
    LR_TIME,
    LR_FOLD,
    LR_INDEXES
};

/* All that it points to is borrowed. */
typedef struct {
    /* Given: */
    size_t columns;
    const lr_attribute *attributes; /* one a column; or NULL if none is described */
    size_t degree;
    const char *formula;                           /* or NULL */
    lr_attribute_list target_names, cluster_names; /* these have only names */
    const char *index_names[LR_INDEXES];           /* each may be NULL */
    const double *origins;        /* NULL, or one a column: its powers are those of x - origin */
    const lr_lowering *lowerings; /* which origins need: by column, then power, then feature */
    size_t lowering_count;
    bool intercept, skip_missing;
    /* A missing target leaves its row present, for a batch to take out of that target alone. */
    bool own_gaps;
    bool is_expression; /* the formula is one expression, taken as a left side */
    bool is_panel;      /* the panel was set, if only to one series in the rows' order */
    /* Worked out by lr_apply_formula(). With no table, part k is column k. */
    bool says_intercept; /* the formula has settled `intercept` */
    const lr_design_part *table;
    const lr_variable *variables;
    const unsigned char *uses;         /* one a column, the derived ones too */
    lr_column_list absorbed, clusters; /* columns with levels, which make no features as such */
    size_t index_columns[LR_INDEXES];  /* of those that have names */
    const lr_derived *derived;         /* these are numbered on from the columns of x */
    const lr_node *nodes;
    size_t derived_count, node_count;
    lr_column_list left;     /* the targets, if the formula has them */
    size_t offset;           /* a derived column, or 0 */
    lr_slope_list slopes;    /* by their absorbed column */
    const bool *slopes_only; /* for each absorbed column: it has no effect of its own */
    size_t endogenous;       /* how many of the last features are endogenous */
    size_t instruments, instrument_parts; /* which follow the features in the table */
    size_t highest_order;                 /* of the table's parts */
    bool has_lags, predicts_by_lags;      /* in any expression; in one that prediction needs */
    uint64_t period; /* that the fit found in whole-numbered times, for its lags; or 0 */

    /* Worked out by lr_design_complete(): */
    size_t parts, features;
    size_t full_category; /* with no table, the column whose baseline has a feature too */
    bool plain;           /* the features are the columns */
    bool powers;          /* some feature is a product of numbers, and so has a low part */
} lr_design;

linreg_status lr_check_columns(size_t columns);

/* Refuses a column's name of more than LR_MOST_NAME bytes, since each of its terms repeats it. */
linreg_status lr_check_name(const char *name, size_t column);

/* Counts the features. It refuses too many, and a column whose levels have not been found. */
linreg_status lr_design_complete(lr_design *design);

static inline size_t lr_all_columns(const lr_design *design) {
    return design->columns + design->derived_count;
}

/* NULL for a column of x. */
static inline const lr_derived *lr_derived_of(const lr_design *design, size_t column) {
    return column < design->columns ? NULL : &design->derived[column - design->columns];
}

/* NULL for a column of x that isn't described. */
static inline const lr_attribute *lr_attribute_of(const lr_design *design, size_t column) {
    if (column >= design->columns)
        return &lr_derived_of(design, column)->attribute;
    return design->attributes ? &design->attributes[column] : NULL;
}

/* A column that isn't described has a name such as "x3", which is written in `room`. */
const char *lr_numbered_name(size_t column, char room[LR_ID_TEXT]);
const char *lr_column_name(const lr_design *design, size_t column, char room[LR_ID_TEXT]);

/* The number of a column's levels, which is 0 for a number. */
static inline size_t lr_levels_of(const lr_design *design, size_t column) {
    const lr_attribute *attribute = lr_attribute_of(design, column);
    return attribute ? attribute->levels : 0;
}

static inline bool lr_has_role(const lr_design *design, size_t column, unsigned role) {
    return lr_attribute_of(design, column) && lr_attribute_of(design, column)->roles & role;
}

/* Whether a column was described as a category. */
static inline bool lr_is_category(const lr_design *design, size_t column) {
    if (column >= design->columns)
        return lr_derived_of(design, column)->variable.coding == LR_LEVELS;
    return (lr_levels_of(design, column) > 0 && !design->attributes[column].found) ||
           lr_has_role(design, column, LR_ROLE_CATEGORY);
}

static inline size_t lr_degree_of(const lr_design *design, size_t column) {
    const size_t own = design->attributes ? design->attributes[column].degree : 0;
    return own ? own : design->degree;
}

static inline unsigned lr_use_of(const lr_design *design, size_t column) {
    if (design->uses)
        return design->uses[column];
    return lr_levels_of(design, column) > 0 ? LR_USE_LEVELS : LR_USE_NUMBER;
}

static inline bool lr_has_indexes(const lr_design *design) {
    return design->index_names[LR_UNIT] || design->index_names[LR_TIME] ||
           design->index_names[LR_FOLD];
}

/* Whether prediction reads a column. */
static inline bool lr_is_input(const lr_design *design, size_t column) {
    for (size_t k = LR_UNIT; design->predicts_by_lags && k <= LR_TIME; k++)
        if (design->index_names[k] && design->index_columns[k] == column)
            return true;
    const unsigned use = lr_use_of(design, column);
    return use & (LR_USE_NUMBER | LR_USE_LEVELS | LR_USE_ABSORBED) && !(use & LR_USE_FIT_ONLY);
}

/* Whether only the instruments read a column. A model then needs nothing that it learnt. */
static inline bool lr_is_instrument_only(const lr_design *design, size_t column) {
    return (lr_use_of(design, column) & (LR_USE_FIT_ONLY | LR_USE_TARGET)) == LR_USE_FIT_ONLY;
}

/* Whether a row can be absent though its weight is positive. */
static inline bool lr_skips_rows(const lr_design *design) {
    return design->skip_missing || design->has_lags;
}

/* Whether a derived column that is in use can learn from the data now. */
static inline bool lr_wants_sample(const lr_design *design, size_t column) {
    return lr_derived_of(design, column)->wants_sample && design->uses[column];
}

/* Whether a column needs levels that have not been found yet. */
static inline bool lr_lacks_levels(const lr_design *design, size_t column) {
    return (lr_use_of(design, column) & LR_USE_ID) && lr_levels_of(design, column) == 0;
}

/* How many variables a table has, those of the instruments too. */
static inline size_t lr_variable_count(const lr_design *design) {
    const size_t parts = design->table ? design->parts + design->instrument_parts : 0;
    return parts > 0 ? design->table[parts - 1].start + design->table[parts - 1].order : 0;
}

/* A design whose features go on with the instruments, and are all exogenous. */
lr_design lr_with_instruments(const lr_design *design);

/* What a message calls a column: column 2 ("age"). */
enum {
    LR_COLUMN_TEXT = 136
};
const char *lr_column_text(const lr_design *design, size_t column, char text[LR_COLUMN_TEXT]);

/* With no table, what a column stands for: its powers from 1, or its levels. */
lr_variable lr_design_expansion(const lr_design *design, size_t column);

/* Steps to the next part, or from a zeroed one to the first. Returns false after the last.

       for (lr_design_part part = {0}; lr_next_part(design, &part);)
           for (size_t v = 0; v < part.order; v++)
               ... lr_part_variable(design, &part, v) ... */
static inline bool lr_next_part(const lr_design *design, lr_design_part *part) {
    const size_t k = part->next;
    if (k == design->parts)
        return false;
    if (design->table)
        *part = design->table[k];
    else
        *part = (lr_design_part){part->first + part->count, lr_design_expansion(design, k).count, 1,
                                 k, k + 1};
    return true;
}

static inline lr_variable lr_part_variable(const lr_design *design, const lr_design_part *part,
                                           size_t v) {
    return design->table ? design->variables[part->start + v]
                         : lr_design_expansion(design, part->start);
}

/* What is taken from a variable's column before its powers are made. */
static inline double lr_origin_of(const lr_design *design, lr_variable variable) {
    return design->origins && variable.coding == LR_POWERS && variable.column < design->columns
               ? design->origins[variable.column]
               : 0;
}

/* Whether a part's one feature is a column as it stands. */
static inline bool lr_part_is_column(const lr_design *design, const lr_design_part *part) {
    const lr_variable variable = lr_part_variable(design, part, 0);
    return part->order == 1 && variable.coding == LR_POWERS && variable.first == 1 &&
           variable.count == 1 && lr_origin_of(design, variable) == 0;
}

/* The column of x that a feature comes from; the first, if there are several. */
size_t lr_feature_column(const lr_design *design, size_t feature);

/* Writes what a message calls a feature, such as: power 2 of column 0 ("age") of x. */
enum {
    LR_FEATURE_TEXT = 280
};
void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]);

/* Points a design to copies of all that it borrows, or with no memory only counts their bytes. */
void lr_place_design(lr_layout *room, lr_design *design);

/* What two designs differ in, other than their columns; or NULL. */
const char *lr_design_difference(const lr_design *a, const lr_design *b);

#endif
