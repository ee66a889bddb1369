/* Wald's test of equations in the terms. Each has a factor for every reported term, and then a
   value. They are taken in turn, and each that adds to those before it has an *effect*: its
   estimate less its value, made uncorrelated with the earlier ones, with the covariance's unit as
   its standard error. Classically, an effect's square is what the fit loses by that equation. */
#ifndef LR_WALD_H
#define LR_WALD_H

#include "infer/covariance.h"

/* The equations that Gaussian elimination has kept, as columns. */
typedef struct {
    size_t first, end; /* the rows where it seeks pivots */
    double cancelled;  /* a cell under this share of what went into it is 0 */
    lr_mat equations;
    size_t *pivots, count;
} lr_echelon;

typedef struct {
    double *equation;    /* room for the next, as zeros */
    lr_points contrasts; /* one for each effect */
    double *effects;
    /* Private: */
    lr_covariance covariance;
    bool drops, has_estimate;
    double *copy, *sizes, *divisors;
    lr_echelon reported, fitted, gaps;
} lr_wald;

/* Makes room for so many equations, from the arena. If it `drops` features, their values are 0, and
   one that doesn't lower the rank has no effect. Otherwise one that the data doesn't determine
   makes the test NaN. */
linreg_status lr_wald_init(lr_arena *arena, lr_covariance covariance, size_t equations, bool drops,
                           lr_wald *wald);

/* Adds `equation`, and clears it. Returns false if it contradicts those before it. */
bool lr_add_equation(lr_wald *wald);

/* Drops `count` features from `first`: the last one first, so that the highest power goes first. */
void lr_drop_features(lr_wald *wald, size_t first, size_t count);

/* Finishes the effects. If their covariance matrix isn't positive definite, all are NaN. */
linreg_status lr_find_effects(lr_arena *arena, lr_wald *wald);

/* The test that the effects from `first` up to `end` are all 0. */
linreg_test lr_wald_test(const lr_wald *wald, size_t first, size_t end);

/* Does all that, for dropping every feature from `first` on. The arena is for scratch alone. */
linreg_status lr_test_features(lr_arena *arena, lr_covariance covariance, size_t first,
                               linreg_test *out);

/* Returns one equation's estimate less its value, and turns it to the fitted terms. */
double lr_estimate_equation(const lr_covariance *covariance, double *equation);

/* overall.c: linreg_model_stat(), for a figure that is known to apply, and is not F or its p. */
double lr_overall(const linreg_model *model, size_t target, linreg_stat stat);

/* overall.c: the test that every coefficient but the intercept is 0. A sandwich's leaves out
 * absorbed effects. */
linreg_status lr_overall_test(const linreg_model *model, size_t target, linreg_test *out);

#endif
