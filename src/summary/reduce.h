/* Reducing any number of rows to a small matrix with the same least-squares solution. */
#ifndef LR_REDUCE_H
#define LR_REDUCE_H

#include "summary/moments.h"

/* For the centred, weighted data [X Y] in scaled units there is an orthogonal Q with

       Q^T [X Y] = [R Z]
                   [0 E].

   `factor` is [R Z], and `leftover` has the squared length of each column of E. R is square and
   upper triangular, but for lr_reduce_wide(). None of it depends on the intercept or a penalty. */
typedef struct {
    lr_moments moments;
    lr_mat factor;
    double *leftover;
    /* If Gram matrices went into it, the relative error that they may have left in any quadratic
       form of R^T R, in units of roundoff. 0 if it is all Householder's work. */
    double gram_loss;
} lr_reduction;

/* Refuses a factor of more than LR_MOST_CELLS cells. */
linreg_status lr_check_factor_size(size_t rows, size_t features, size_t targets);

/* What a factor must be good enough for. It sets when the Gram matrix gives way to QR. */
typedef enum {
    LR_FOR_ITERATION,  /* 8 digits, which is more than an iterative solver's objective shows */
    LR_FOR_REFINEMENT, /* 12 digits in standard errors; refinement will mend the rest */
    LR_FOR_ESTIMATES,  /* 12 digits in the coefficients and the residual too */
    LR_FOR_QR_DIGITS   /* coefficients within a digit of what QR gives */
} lr_purpose;

/* Makes the reduction of no rows, with a square R. It borrows from the arena. */
linreg_status lr_reduction_init(lr_arena *arena, size_t features, size_t targets,
                                lr_reduction *reduction);

/* Completes a reduction that has its moments by factoring their Gram matrix in place, if that is
   good enough for the purpose. */
linreg_status lr_reduce_gram(lr_arena *arena, const lr_gram *gram, lr_purpose purpose,
                             lr_reduction *reduction, bool *reduced);

/* Reduces a dataset that has rows present, or fails at its first bad cell. The result borrows from
   the arena. */
linreg_status lr_reduce(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                        lr_purpose purpose, lr_reduction *reduction);

/* The careful way, by QR of the rows themselves. It fills in the factor and the leftover of a
   reduction that has room for them and its moments. */
linreg_status lr_householder(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction);

/* Ends a reduction that was made from the rows, with no Gram loss: it makes each constant's column
 * exactly 0. */
void lr_clear_constants(lr_reduction *reduction);

/* Reduces on the rows' side a dataset that has rows present, and no more rows than features. R is a
   full matrix with one row less than the data, and can't be merged. */
linreg_status lr_reduce_wide(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                             lr_reduction *reduction);

/* Writes each present row of the data as sqrt(weight) [1, features, targets], in scaled units and
   less the means' high parts if `centred`. `rows` has data->present rows. */
linreg_status lr_weighted_rows(lr_arena *arena, const lr_dataset *data, const lr_moments *moments,
                               bool centred, lr_mat rows);

/* The way for a dataset that lr_suits_entries(), at a cost for each row that follows its columns
   and not their levels. Its factor is as good as QR's. */
linreg_status lr_reduce_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                   lr_reduction *reduction);

#endif
