/* The sections that hold what a model knows of its table. */
#ifndef LR_TABLE_SECTIONS_H
#define LR_TABLE_SECTIONS_H

#include "io/section.h"

/* A problem's. The formula must be read last, since its `.` depends on the others. */
extern const lr_section lr_targets_section, lr_roles_section, lr_missing_section,
    lr_indexes_section, lr_comment_section, lr_learnt_section, lr_formula_section;

/* A model's. */
extern const lr_section lr_skipped_section;

#endif
