/* How the columns of x expand into features: powers of numbers, and indicators of levels. */
#ifndef LR_DESIGN_H
#define LR_DESIGN_H

#include "base/memory.h"

enum {
    LR_MOST_NAME = 4096,
    LR_MOST_DEGREE = 64,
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

typedef struct {
    /* Given: */
    size_t columns;
    const lr_attribute *attributes; /* borrowed, one a column; or NULL if none is described */
    size_t degree;
    bool intercept;
    /* Worked out by lr_design_complete(): */
    size_t features;
    size_t full_category; /* the column whose baseline has a feature too, or LINREG_NOWHERE */
    bool plain;           /* the features are the columns */
    bool powers;          /* some feature is a square or more */
} lr_design;

/* Refuses a column's name of more than LR_MOST_NAME bytes, since each of its terms repeats it. */
linreg_status lr_check_name(const char *name, size_t column);

/* Counts the features, and refuses too many. */
linreg_status lr_design_complete(lr_design *design);

/* The features that one column makes: its powers from 1, or its levels from `first_level`. */
typedef struct {
    size_t count;
    size_t levels, first_level; /* both 0 for a number */
} lr_expansion;

lr_expansion lr_design_expansion(const lr_design *design, size_t column);

/* The column of x that a feature comes from. */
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
