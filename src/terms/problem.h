/* What is fitted. Options, models, streams and files all hold this one struct. */
#ifndef LR_PROBLEM_H
#define LR_PROBLEM_H

#include "terms/design.h"

#include <linreg/covariance.h>
#include <linreg/loss.h>

typedef enum {
    LR_PENALTY_NONE = 0,
    LR_PENALTY_RIDGE = 1,
    LR_PENALTY_ELASTIC_NET = 2
} lr_penalty_kind;

/* A penalty as the caller set it. See options.h. */
typedef struct {
    lr_penalty_kind kind;
    double alpha, l1_ratio;
    bool standardize;
    /* NULL, or what multiplies each feature's alpha. Options own it, and other problems borrow
       it. */
    double *factors;
    size_t features; /* as the caller counted them; lr_check_problem() compares */
} lr_penalty;

static inline double lr_penalty_factor(const lr_penalty *penalty, size_t feature) {
    return penalty->factors ? penalty->factors[feature] : 1;
}

static inline bool lr_is_penalised(const lr_penalty *penalty) {
    return penalty->alpha > 0;
}

static inline bool lr_has_l1(const lr_penalty *penalty) {
    return penalty->alpha > 0 && penalty->l1_ratio > 0;
}

/* A loss, with its parameter's default filled in. See loss.h. */
typedef struct {
    linreg_loss kind;
    double parameter;
} lr_loss;

/* Bounds and equalities, in the caller's units. All zeros is none. See constraints.h. */
typedef struct {
    size_t features; /* as the caller counted them; lr_check_problem() compares */
    size_t equalities;
    bool bounded; /* some bound is finite */
    /* The lower bounds, the upper ones, and then each equality's factors and value. Options own
       this as one allocation, and every other problem borrows it. */
    double *values;
} lr_constraints;

static inline double *lr_lower_bounds(const lr_constraints *constraints) {
    return constraints->values;
}

static inline double *lr_upper_bounds(const lr_constraints *constraints) {
    return constraints->values + constraints->features;
}

/* A factor for each feature, and then the value. */
static inline double *lr_equality(const lr_constraints *constraints, size_t index) {
    return constraints->values + 2 * constraints->features + index * (constraints->features + 1);
}

/* How many `values` there are. */
static inline size_t lr_constraint_cells(const lr_constraints *constraints) {
    return 2 * constraints->features + constraints->equalities * (constraints->features + 1);
}

/* Refuses a pair of bounds with no number between them. Either list may be NULL. */
linreg_status lr_check_bounds(const double *lower, const double *upper, size_t features,
                              bool *bounded);

typedef struct {
    lr_design design;
    size_t targets;
    lr_penalty penalty;
    double rank_tolerance;
    linreg_covariance covariance;
    size_t lags;   /* for Newey-West and Driscoll-Kraay; a model has those that its fit used */
    bool has_lags; /* the caller set them */
    lr_loss loss;
    lr_constraints constraints;
    const char *comment; /* the caller's own text, or NULL */
} lr_problem;

/* Whether the loss is other than the squared one. */
static inline bool lr_is_robust(const lr_problem *problem) {
    return problem->loss.kind != LINREG_LOSS_SQUARED;
}

/* Whether there is a finite bound or an equality. */
static inline bool lr_is_constrained(const lr_problem *problem) {
    return problem->constraints.bounded || problem->constraints.equalities > 0;
}

bool lr_same_constraints(const lr_problem *a, const lr_problem *b);

/* For a problem whose design is complete, refuses targets, constraints or penalty factors of the
   wrong number, and abilities that don't go together. It is in abilities.c. */
linreg_status lr_check_problem(const lr_problem *problem);

/* Points a problem to copies of all that it borrows, or with no memory only counts their bytes. */
void lr_place_problem(lr_layout *room, lr_problem *problem);

#endif
