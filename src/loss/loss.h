/* A loss is one descriptor, in loss.c. */
#ifndef LR_LOSS_H
#define LR_LOSS_H

#include "terms/problem.h"

typedef struct {
    const char *name;    /* as the summary says it: "Huber's loss" */
    double usual, limit; /* the parameter's default, and what it must be below */
    bool convex;
    /* An M-estimator's psi(u) / u and psi'(u), where psi is the loss's derivative and u is the size
       of a residual over the scale and the parameter. NULL for other losses. */
    double (*weight)(double u);
    double (*slope)(double u);
} lr_loss_type;

/* NULL if there is no such loss. */
const lr_loss_type *lr_loss_type_of(uint64_t kind);

/* Whether a problem's loss is fitted by reweighting, and so has a scale. */
static inline bool lr_is_reweighted(const lr_problem *problem) {
    return lr_loss_type_of(problem->loss.kind)->weight != NULL;
}

/* Checks a loss as the caller gives it, and fills in the default for a parameter of 0. */
linreg_status lr_make_loss(uint64_t kind, double parameter, lr_loss *loss);

#endif
