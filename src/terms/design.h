/* How the columns of x expand into features. terms/parts.h reads the table of terms. */
#ifndef LR_DESIGN_H
#define LR_DESIGN_H

#include "terms/attribute.h"

enum {
    LR_MOST_NAME = 4096,
    LR_MOST_DEGREE = 64,
    LR_MOST_ORDER = 16, /* variables in one part */
    LR_MOST_FEATURES = 1 << 24,
    LR_MOST_TARGETS = 1 << 24
};

typedef enum {
    LR_POWERS,
    LR_LOG,
    LR_SQRT,
    LR_LEVELS
} lr_coding;

/* A column and how it becomes `count` features: its powers from `first`, or the indicators of its
   levels from `first`. A logarithm or a root is its own first power. */
typedef struct {
    size_t column;
    lr_coding coding;
    bool wrapped; /* its name has a function around it, as in I(a^2) or factor(a) */
    size_t first, count;
    size_t
        margin; /* if a baseline has no feature: an earlier part that holds the rest of this one */
} lr_variable;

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

/* What a column is read for. */
enum {
    LR_USE_NUMBER = 1,
    LR_USE_LEVELS = 2, /* for features */
    LR_USE_ABSORBED = 4,
    LR_USE_CLUSTER = 8, /* only the fit needs it */
    LR_USE_INDEX = 16,  /* a unit, a time or a fold: the same, and its levels are not kept */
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
    const double *origins; /* NULL, or one a column: its powers are those of x - origin */
    bool intercept, skip_missing;
    bool is_panel; /* the panel was set, if only to one series in the rows' order */
    /* Worked out by lr_apply_formula(). With no table, part k is column k. */
    bool says_intercept; /* the formula has settled `intercept` */
    const lr_design_part *table;
    const lr_variable *variables;
    const unsigned char *uses;         /* one a column */
    lr_column_list absorbed, clusters; /* columns with levels, which make no features as such */
    size_t index_columns[LR_INDEXES];  /* of those that have names */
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

/* The number of a column's levels, which is 0 for a number. */
static inline size_t lr_levels_of(const lr_design *design, size_t column) {
    return design->attributes ? design->attributes[column].levels : 0;
}

static inline bool lr_has_role(const lr_design *design, size_t column, unsigned role) {
    return design->attributes && design->attributes[column].roles & role;
}

/* Whether a column was described as a category. */
static inline bool lr_is_category(const lr_design *design, size_t column) {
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
    return lr_use_of(design, column) & ~(unsigned)(LR_USE_CLUSTER | LR_USE_INDEX);
}

/* Whether a column needs levels that have not been found yet. */
static inline bool lr_lacks_levels(const lr_design *design, size_t column) {
    return (lr_use_of(design, column) & LR_USE_ID) && lr_levels_of(design, column) == 0;
}

/* How many variables a table has. */
static inline size_t lr_variable_count(const lr_design *design) {
    const lr_design_part *last =
        design->table && design->parts > 0 ? &design->table[design->parts - 1] : NULL;
    return last ? last->start + last->order : 0;
}

/* What a formula calls a coding. */
static inline const char *lr_function_name(lr_coding coding) {
    return coding == LR_LOG      ? "log"
           : coding == LR_SQRT   ? "sqrt"
           : coding == LR_LEVELS ? "factor"
                                 : "I";
}

/* What a message calls a column: column 2 ("age"). */
enum {
    LR_COLUMN_TEXT = 136
};
const char *lr_column_text(const lr_design *design, size_t column, char text[LR_COLUMN_TEXT]);

/* With no table, what a column stands for: its powers from 1, or its levels. */
lr_variable lr_design_expansion(const lr_design *design, size_t column);

/* The column of x that a feature comes from; the first, if there are several. */
size_t lr_feature_column(const lr_design *design, size_t feature);

/* Writes what a message calls a feature, such as: power 2 of column 0 ("age") of x. */
enum {
    LR_FEATURE_TEXT = 280
};
void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]);

static inline bool lr_is_level(double value, size_t levels) {
    return value >= 0 && value < (double)levels && value == (double)(size_t)value;
}

/* The bytes that a design borrows, and a copy that borrows only from `memory`, which has that many
   and is aligned for any scalar. */
size_t lr_design_size(const lr_design *design);
lr_design lr_design_copy(const lr_design *design, void *memory);

/* What two designs differ in, other than their columns; or NULL. */
const char *lr_design_difference(const lr_design *a, const lr_design *b);

#endif
