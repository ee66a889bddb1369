/* The effective rows of a model, if it comes from a stream that has decayed. */
#ifndef LR_DECAY_SECTION_H
#define LR_DECAY_SECTION_H

#include "io/section.h"

extern const lr_section lr_decay_section;

#endif
