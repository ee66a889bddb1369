/* Powers of a column far from 0, such as years, are nearly dependent, while those of x - origin are
   not. With an intercept and every lower power, the two span the same model, and the binomial
   theorem turns one into the other. */
#ifndef LR_ORIGINS_H
#define LR_ORIGINS_H

#include "base/dd.h"
#include "terms/parts.h"

/* A column that has the powers 1 to `degree`, which is 2 or more, and is in no interaction. */
typedef struct {
    size_t column, degree;
    size_t features[LR_MOST_DEGREE + 1]; /* of each power, from 1 */
    lr_design_part cursor;
} lr_polynomial;

/* Steps to the next, or from a zeroed one to the first. Returns false after the last. */
bool lr_next_polynomial(const lr_design *design, lr_polynomial *polynomial);

/* The same for those that have an origin. */
bool lr_next_shifted(const lr_design *design, lr_polynomial *polynomial);

/* Turns the coefficients c[0] to c[degree] of a polynomial in x + shift into those in x. */
void lr_shift_coefficients(lr_dd *c, size_t degree, double shift);

/* Turns the powers 0 to `degree` of x into those of x + shift. The map is linear, so it also serves
   for their means, and for contrasts. */
void lr_shift_powers(lr_dd *powers, size_t degree, double shift);

/* Rewrites a contrast of the 1 + features terms that are reported as one of those that were fitted.
 */
void lr_contrast_to_fitted(const lr_design *design, double *contrast);

#endif
