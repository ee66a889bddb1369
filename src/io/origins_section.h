/* The sections of a model whose powers are fitted from origins. */
#ifndef LR_ORIGINS_SECTION_H
#define LR_ORIGINS_SECTION_H

#include "io/section.h"

extern const lr_section lr_origins_section;  /* of a problem */
extern const lr_section lr_reported_section; /* of a model */

/* Checks a loaded problem's origins, and gives it their lowerings. That takes memory for every
   feature, so it comes once the file is known to hold them. */
linreg_status lr_complete_origins(lr_arena *arena, lr_reader *in, lr_problem *problem);

#endif
