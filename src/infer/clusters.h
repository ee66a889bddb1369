/* The clusters of the training rows. */
#ifndef LR_CLUSTERS_H
#define LR_CLUSTERS_H

#include "rows/training.h"

enum {
    LR_MOST_CLUSTERINGS = 2
};

typedef struct {
    uint32_t *ids; /* for each row; those that are absent share one */
    size_t count;  /* every id is under this */
} lr_grouping;

typedef struct {
    size_t count;
    lr_grouping groupings[LR_MOST_CLUSTERINGS + 1]; /* each column's; then with two, their pairs */
    size_t fewest;                                  /* clusters with rows, in any column */
} lr_clusters;

/* Takes the clusters from each column's ids, as lr_take_ids() gives them. It changes and
   borrows those, and borrows from the arena. */
linreg_status lr_find_clusters(lr_arena *arena, const lr_dataset *data, uint32_t *const *ids,
                               lr_clusters *clusters);

#endif
