/* The covariance in a file: which kind a problem has, and a model's sandwich. */
#ifndef LR_COVARIANCE_SECTION_H
#define LR_COVARIANCE_SECTION_H

#include "io/section.h"

extern const lr_section lr_covariance_section; /* of a problem */
extern const lr_section lr_sandwich_section;   /* of a model */

/* After a model's sections, fails the reader if it lacks the sandwich that its problem names. */
void lr_expect_sandwich(lr_reader *in, const linreg_model *model);

/* Which columns have no rounding of their own, which tests must know in a fit that is nearly exact.
 */
extern const lr_section lr_exact_section;

#endif
