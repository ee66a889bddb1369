/* The sections of a model whose powers are fitted from origins. */
#ifndef LR_ORIGINS_SECTION_H
#define LR_ORIGINS_SECTION_H

#include "io/section.h"

extern const lr_section lr_origins_section;  /* of a problem */
extern const lr_section lr_reported_section; /* of a model */

#endif
