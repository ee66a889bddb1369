/* The Cholesky factor of some of the operator's columns, kept up to date as they come and go. */
#ifndef LR_SUBSET_FACTOR_H
#define LR_SUBSET_FACTOR_H

#include "solvers/search.h"

/* R^T R = A^T A + the ridges, for the members' columns. */
typedef struct {
    const lr_search *search;
    lr_subset members;
    lr_mat r; /* it has room for as many members as it has rows */
    /* The latest projection: a column is the members' columns times `shares`, plus `rest`. */
    double *shares, *rest;
    double *work;
} lr_subset_factor;

/* Makes a factor with no members. It borrows from the arena. */
linreg_status lr_subset_factor_init(lr_arena *arena, const lr_search *search, size_t capacity,
                                    lr_subset_factor *factor);

/* Projects a feature's column on the members', where there is room for one more. Returns whether it
   is independent of them, beyond rounding. */
bool lr_subset_project(const lr_subset_factor *factor, size_t feature);

/* Makes the feature that was last projected the last member, even if it is dependent. */
void lr_subset_append(lr_subset_factor *factor, size_t feature);

/* Takes out the member at a place. The later ones move up. */
void lr_subset_remove(lr_subset_factor *factor, size_t place);

/* v = (R^T R)^-1 v */
void lr_subset_solve(const lr_subset_factor *factor, double *v);

#endif
