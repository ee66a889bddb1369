/* The names of a design's columns, parts and terms, and finding a column by its name. */
#ifndef LR_NAMES_H
#define LR_NAMES_H

#include "terms/parts.h"

typedef struct {
    const char **columns; /* the derived ones too */
    const char **terms;   /* the intercept, and then the features */
    const char **parts;
} lr_names;

/* Places all the names. The lists are NULL if the layout has no memory. */
lr_names lr_place_names(lr_layout *room, const lr_design *design);

/* Places a part's name, such as "wool:tension", and returns it if the layout has memory. */
const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part);

typedef struct {
    lr_numbering names;
    size_t *columns; /* by a name's number */
} lr_column_index;

/* Indexes the described columns, in the arena. */
linreg_status lr_index_columns(lr_arena *arena, const lr_design *design, lr_column_index *index);

/* The column that has a name, or LR_ABSENT_COLUMN, or LR_AMBIGUOUS_COLUMN. */
size_t lr_column_named(const lr_column_index *index, lr_text name);

#endif
