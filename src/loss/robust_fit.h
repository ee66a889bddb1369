/* What reweighting and quantile regression share: one target's coefficients and residuals.

   Both start from least squares, which gives the rank and the factor, and then solve only for
   corrections, from residuals that are taken in double-double. So each step mends the rounding of
   the one before, and the size of y costs no digits. */
#ifndef LR_ROBUST_FIT_H
#define LR_ROBUST_FIT_H

#include "step/method.h"
#include "step/solve.h"

/* All is in the scaled units of the least-squares solution, less the exact shifts of solve.h. */
typedef struct {
    lr_arena *arena;
    const lr_training *training;
    lr_solution *solution;
    const lr_moments *moments; /* the solution's */
    size_t target, features;
    lr_frame frame;
    lr_dataset data;   /* the training's x and this target, with the weights below */
    double *weights;   /* NULL if every row has 1; an absent row has 0 */
    lr_dd *w;          /* the coefficients, then the intercept */
    double *residuals; /* of each row; 0 for an absent one */
    /* Roughly the median of y, and the lower quartile of the other values' distances from it. Gross
       values move neither. */
    double centre, spread;
    size_t iterations, most_iterations; /* the latter is 0 unless the options set it */
    bool converged;
} lr_robust_fit;

/* A method's entry point. For each target, `solve` gets coefficients of 0, and must leave its
   answer with that answer's residuals. */
linreg_status lr_fit_robustly(lr_arena *arena, const lr_training *training, lr_form form,
                              linreg_method method, linreg_status (*solve)(lr_robust_fit *fit),
                              lr_solution *solution);

static inline double lr_weight_of(const lr_robust_fit *fit, size_t row) {
    return fit->weights ? fit->weights[row] : 1;
}

/* Writes y - x . w for a dataset with one target, read in the fit's frame or another. */
linreg_status lr_write_residuals(const lr_robust_fit *fit, const lr_dataset *data,
                                 const lr_frame *frame, const lr_dd *w, double *out);

static inline linreg_status lr_update_residuals(const lr_robust_fit *fit) {
    return lr_write_residuals(fit, &fit->data, &fit->frame, fit->w, fit->residuals);
}

/* Writes y itself, with 0 for an absent row. */
void lr_read_target(const lr_robust_fit *fit, double *y);

/* Makes a pass over a dataset on all threads. Each block has `room` columns of scratch. */
linreg_status lr_visit_rows(const lr_robust_fit *fit, const lr_dataset *data, const lr_frame *frame,
                            size_t row_cycles, size_t room, lr_visitor visitor);

/* The root mean square of the largest term of the fitted values. */
double lr_largest_term(const lr_robust_fit *fit);

/* Zeroes the terms whose root mean square is no more than `error`: under constraints, only the
   constant. */
void lr_round_off_terms(lr_robust_fit *fit, double error);

/* Counts an iteration, and reports it. */
linreg_status lr_count_iteration(lr_robust_fit *fit);

lr_direct_method lr_reweighting, lr_quantile_regression;

#endif
