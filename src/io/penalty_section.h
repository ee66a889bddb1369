/* The section of penalty factors. */
#ifndef LR_PENALTY_SECTION_H
#define LR_PENALTY_SECTION_H

#include "io/section.h"

extern const lr_section lr_penalty_section;

#endif
