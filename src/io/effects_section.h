/* The section of a model's file that holds the effects of its absorbed terms. */
#ifndef LR_EFFECTS_SECTION_H
#define LR_EFFECTS_SECTION_H

#include "io/envelope.h"

linreg_status lr_code_effects(lr_file *file, linreg_model *model);

#endif
