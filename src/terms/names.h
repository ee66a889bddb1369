/* The names of a design's columns, parts and terms. */
#ifndef LR_NAMES_H
#define LR_NAMES_H

#include "terms/layout.h"
#include "terms/parts.h"

/* Places the names' text. If the layout has memory, it fills in all the `columns` and the 1 +
   features `terms`, the intercept's first. */
void lr_write_names(lr_layout *room, const lr_design *design, const char **columns,
                    const char **terms);

/* Places a part's name, such as "wool:tension", and returns it if the layout has memory. */
const char *lr_write_part_name(lr_layout *room, const lr_design *design,
                               const lr_design_part *part);

#endif
