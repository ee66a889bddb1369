/* The Cholesky factor of a Gram matrix with categories, in double-double, with the largest category
   first. Its features share no rows, so their block is diagonal and their means eliminate it. */
#ifndef LR_ELIMINATION_H
#define LR_ELIMINATION_H

#include "summary/category_sums.h"

/* The *rest* are the columns of [1 features targets] outside that category. The *leading* ones come
   before it. */
typedef struct {
    size_t leading, levels;
    lr_dd *weights; /* each level's diagonal entry */
    lr_dd *means;   /* see lr_level_means() */
    /* The factor of what the levels leave of the rest, and the same in double. */
    lr_precise_gram rest;
    lr_mat rounded;
} lr_elimination;

/* `kept` is NULL, or says of each column of [1 features] whether it takes part; any other counts as
   zeros. `leftover` gets each target's residual squares. The result borrows from the arena. */
linreg_status lr_eliminate(lr_arena *arena, const lr_category_sums *all, const bool *kept,
                           const lr_run *run, double *leftover, lr_elimination *job);

/* The column of [1 features targets] that is the k-th of the rest. */
static inline size_t lr_rest_column(const lr_elimination *job, size_t k) {
    return k < job->leading ? k : k + job->levels;
}

/* The coefficient of each of the rest on a level's feature. */
static inline lr_dd *lr_level_means(const lr_elimination *job, size_t level) {
    return job->means + level * job->rest.cols;
}

/* Reports now and then, in a loop over levels. */
static inline linreg_status lr_report_level(const lr_run *run, size_t done, size_t levels) {
    return done % 64 == 63 ? lr_report_part(run, LINREG_STAGE_REDUCE, done, levels) : LINREG_OK;
}

#endif
