/* Powers of a column far from 0, such as years, are nearly dependent, while those of x - origin are
   not. If every feature that has a power of x is still among the terms with that power lowered by
   one, the two span the same model, and a few additions turn one into the other. So a fit
   works about origins, and only what is reported is turned back.

   Arrays of *terms* here have the intercept first, and then the features. */
#ifndef LR_ORIGINS_H
#define LR_ORIGINS_H

#include "base/dd.h"
#include "terms/parts.h"
#include "terms/problem.h"

/* Whether a problem can be solved about origins. */
bool lr_takes_origins(const lr_problem *problem);

/* Where a column's values lie: about their middle, and how far they are from it. */
typedef struct {
    double centre, spread;
} lr_location;

/* Whether a part is a product of numbers. Only their columns can want an origin. */
bool lr_multiplies_numbers(const lr_design *design, const lr_design_part *part);

/* Gives each column of x an origin near its centre if its products would lose digits without one,
   and otherwise 0. Returns whether any has one. */
bool lr_propose_origins(const lr_design *design, const lr_location *locations, double *origins);

/* Whether an origin has so many digits, beside its column's spread, that a file would give away
   the one cell that it was chosen from. */
bool lr_is_too_fine(double origin, double spread);

/* Gives a complete design the lowerings of each column that can have an origin, in the arena. */
linreg_status lr_find_lowerings(lr_arena *arena, lr_design *design);

/* Sets to 0 the origins of the columns that can't have one. Returns how many were not 0 before. */
size_t lr_drop_origins(const lr_design *design, double *origins);

/* Whether origins may have changed which solution is the shortest, by each feature's state. */
bool lr_has_dependent_powers(const lr_design *design, const unsigned char *states);

/* Turns a row of terms in x into that in x + sign * shifts. The map is linear, so it also serves
   for means, rows of a factor, and contrasts. */
void lr_shift_terms(const lr_design *design, const double *shifts, double sign, lr_dd *terms);

/* Its transpose: turns the coefficients of terms in x + sign * shifts into those in x. With a sign
   of 0, either map takes every factor as positive, and so turns bounds into bounds. */
void lr_shift_coefficients(const lr_design *design, const double *shifts, double sign,
                           lr_dd *terms);

/* Rewrites a contrast of the terms that are reported as one of those that were fitted. */
void lr_contrast_to_fitted(const lr_design *design, double *contrast);

#endif
