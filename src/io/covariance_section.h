/* The covariance in a file: which kind a problem has, and a model's sandwich. */
#ifndef LR_COVARIANCE_SECTION_H
#define LR_COVARIANCE_SECTION_H

#include "io/section.h"

extern const lr_section lr_covariance_section; /* of a problem */

#endif
