/* Quantile regression on a copy of some rows, as a linear programme. */
#ifndef LR_PROGRAMME_H
#define LR_PROGRAMME_H

#include "loss/robust_fit.h"

/* Minimise the sum of costs[i] rho(y[i] - q_i . d), less outside . d, where rho(r) is r quantile
   above 0 and r (quantile - 1) below. `outside` is the downhill gradient of the rows that were left
   out, which keep to their sides. */
typedef struct {
    lr_robust_fit *fit; /* for its arena, and to count iterations */
    double quantile;
    size_t terms;
    /* The rows q_i, with their stride padded by zeros. If `places` isn't NULL they are sparse: it
       has the term of each cell, in the same layout. */
    lr_mat q;
    uint32_t *places;
    double *y, *costs, *outside;

    /* The answer, a vertex, which passes through as many rows as it has terms. */
    double *d;
    size_t *basis;      /* those rows */
    lr_mat inverse;     /* of their matrix */
    signed char *sides; /* each row's: 1 above the fit, -1 below it, 0 in the basis */
    bool found;         /* false if the rows leave a direction free, or iterations ran out */
} lr_programme;

/* Solves from d = 0 if `afresh`, and otherwise from the basis that it has. */
linreg_status lr_solve_programme(lr_programme *lp, bool afresh);

#endif
