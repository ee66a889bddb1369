/* What is fitted. Options, models, streams and files all hold this one struct. */
#ifndef LR_PROBLEM_H
#define LR_PROBLEM_H

#include "design/design.h"

#include <linreg/covariance.h>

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
} lr_penalty;

static inline bool lr_is_penalised(const lr_penalty *penalty) {
    return penalty->alpha > 0;
}

static inline bool lr_has_l1(const lr_penalty *penalty) {
    return penalty->alpha > 0 && penalty->l1_ratio > 0;
}

typedef struct {
    lr_design design;
    size_t targets;
    lr_penalty penalty;
    double rank_tolerance;
    linreg_covariance covariance;
    size_t lags; /* for LINREG_COVARIANCE_NEWEY_WEST */
} lr_problem;

/* The bytes that a problem borrows, and a copy that borrows only from `memory`, which has that many
   and is aligned for any scalar. */
size_t lr_problem_size(const lr_problem *problem);
lr_problem lr_problem_copy(const lr_problem *problem, void *memory);

#endif
