/* Which of the training rows a kind of covariance allows to be correlated. */
#ifndef LR_DEPENDENCE_H
#define LR_DEPENDENCE_H

#include "infer/sample.h"

enum {
    LR_MOST_CLUSTERINGS = 2
};

typedef struct {
    uint32_t *ids; /* for each row; those that don't count have the last, or LR_NO_LEVEL if each
                      group is a row */
    size_t count;  /* every id is under this */
} lr_grouping;

typedef struct {
    linreg_covariance kind;
    /* Scores are added up over each group of each grouping. With two columns of clusters, the third
       grouping is of their pairs. */
    size_t count;
    lr_grouping groupings[LR_MOST_CLUSTERINGS + 1];
    /* Scores up to `lags` apart are correlated: the rows' own in their order, if there is no
       grouping. Otherwise they are those of the one grouping's groups, whose times rise, modulo
       2^64. One unit's times end more than `lags` before the next one's begin. */
    size_t lags;
    uint64_t *times;
    size_t groups; /* the clusters or periods that set the degrees of freedom; or 0 */
    double factor; /* of the meat */
} lr_dependence;

/* Finds it for a sample of the training rows. It borrows from the arena. */
linreg_status lr_find_dependence(lr_arena *arena, const lr_sample *sample, linreg_covariance kind,
                                 lr_dependence *dependence);

#endif
