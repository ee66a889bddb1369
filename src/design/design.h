/* How the columns of x expand into features. design/parts.h reads the table of terms. */
#ifndef LR_DESIGN_H
#define LR_DESIGN_H

#include "base/memory.h"

enum {
    LR_MOST_NAME = 4096,
    LR_MOST_DEGREE = 64,
    LR_MOST_ORDER = 16, /* variables in one part */
    LR_MOST_FEATURES = 1 << 24,
    LR_MOST_TARGETS = 1 << 24
};

/* One described column. */
typedef struct {
    const char *name;
    size_t degree; /* of a number; 0 follows the design's */
    size_t levels; /* 0 for a number */
    const char *const *level_names;
} lr_attribute;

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

/* All that it points to is borrowed. */
typedef struct {
    /* Given: */
    size_t columns;
    const lr_attribute *attributes; /* one a column; or NULL if none is described */
    size_t degree;
    bool intercept;
    bool skip_missing;
    lr_column_list absorbed, clusters; /* columns with levels, which make no features as such */
    const double *origins; /* NULL, or one a column: its powers are those of x - origin */
    /* The table of terms. Without a formula none is stored, and part k is column k. */
    const lr_design_part *table;
    const lr_variable *variables;
    /* Worked out by lr_design_complete(): */
    size_t parts, features;
    size_t full_category; /* with no table, the column whose baseline has a feature too */
    bool plain;           /* the features are the columns */
    bool powers;          /* some feature is a product of numbers, and so has a low part */
} lr_design;

/* Refuses a column's name of more than LR_MOST_NAME bytes, since each of its terms repeats it. */
linreg_status lr_check_name(const char *name, size_t column);

/* Counts the features, and refuses too many. */
linreg_status lr_design_complete(lr_design *design);

/* The number of a column's levels, which is 0 for a number. */
static inline size_t lr_levels_of(const lr_design *design, size_t column) {
    return design->attributes ? design->attributes[column].levels : 0;
}

/* What a column stands for when it is named alone: its powers from 1, or its levels. */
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

/* The bytes that a deep copy of the attributes takes, and making it there. The memory is aligned
   for pointers. Returns the copies, or NULL for none. */
size_t lr_attributes_size(const lr_attribute *attributes, size_t count);
lr_attribute *lr_attributes_copy(const lr_attribute *attributes, size_t count, void *memory);

#endif
