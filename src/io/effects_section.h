/* The section of a model's file that holds the effects of its absorbed columns. */
#ifndef LR_EFFECTS_SECTION_H
#define LR_EFFECTS_SECTION_H

#include "io/section.h"

extern const lr_section lr_effects_section, lr_instruments_section;

#endif
