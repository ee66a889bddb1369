/* The recurrences of LSMR, which lsmr.c starts, stops and checks. */
#ifndef LR_LSMR_STEPS_H
#define LR_LSMR_STEPS_H

#include "solvers/search.h"

typedef struct {
    double beta_dot, beta_dot_dot, rho_dot, tau_tilde, theta_tilde, zeta;
} lr_lsmr_residual;

/* One run, under the names in Fong and Saunders's paper. It solves for a correction to w, in the
   variables z = w / units, with the matrix [A; sqrt(ridge)] * units. */
typedef struct {
    const lr_search *search;
    const double *units;
    double *u, *u_ridge; /* -beta u, for A's rows and, over sqrt(ridge), for the ridge's */
    double *v;
    double *along, *h, *h_bar; /* v, h and h_bar, times the units */
    double alpha, beta, alpha_bar, rho, rho_bar, c_bar, s_bar;
    double zeta_bar; /* its size is the length of the gradient for z */
    lr_lsmr_residual for_residual;
    double residual; /* the root of the loss */
    /* The least that any step of any run has met, for features of length 1; at most 1. */
    double least_eigenvalue;
    /* If this has room, each v is kept in it, and the later ones are made orthogonal to them. */
    lr_mat basis;
    size_t kept;
    bool is_exhausted; /* the latest v lay among those */
} lr_lsmr_run;

/* Check the arena's status before using it. */
lr_lsmr_run lr_take_lsmr_run(lr_arena *arena, const lr_search *search);

/* Does what lr_evaluate() does, but keeps the residual for a start. It ends the run. */
void lr_lsmr_evaluate(lr_lsmr_run *run, lr_search_point *point);

/* Starts from the point that was just evaluated so. */
void lr_lsmr_start(lr_lsmr_run *run, const double *units, const lr_search_point *point);

/* Moves w by one iteration. `scratch` has a value for each feature. */
void lr_lsmr_step(lr_lsmr_run *run, double *w, double *scratch);

#endif
