/* The sections that hold what a model knows of its table. */
#ifndef LR_TABLE_SECTIONS_H
#define LR_TABLE_SECTIONS_H

#include "io/section.h"

/* A problem's. The targets' names must be read before the formula, whose `.` leaves them out. */
extern const lr_section lr_targets_section, lr_missing_section, lr_formula_section;

/* A model's. */
extern const lr_section lr_skipped_section;

#endif
