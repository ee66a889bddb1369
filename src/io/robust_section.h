/* The sections of losses and constraints. */
#ifndef LR_ROBUST_SECTION_H
#define LR_ROBUST_SECTION_H

#include "io/section.h"

/* Of a problem. */
extern const lr_section lr_loss_section, lr_constraints_section;

/* Of a model. */
extern const lr_section lr_scale_section, lr_restriction_section;

#endif
