/* A small matrix that has the same least-squares solution as any number of rows. */
#ifndef LR_REDUCTION_H
#define LR_REDUCTION_H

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

#endif
