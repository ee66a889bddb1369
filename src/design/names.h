/* The names of a design's columns and terms. */
#ifndef LR_NAMES_H
#define LR_NAMES_H

#include "design/design.h"
#include "design/layout.h"

/* Places the names' text. If the layout has memory, it fills in `columns` and the 1 + features
   `terms`, the intercept's first. */
void lr_write_names(lr_layout *room, const lr_design *design, const char **columns,
                    const char **terms);

#endif
