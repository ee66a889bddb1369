/* The rank of a panel's terms, which sets the degrees of freedom. */
#ifndef LR_EFFECTS_RANK_H
#define LR_EFFECTS_RANK_H

#include "effects/projection.h"

/* Finds a linked panel's rank, its null vector, and each constant's parent and parts. The panel is
   the projection's, and borrows from the arena.

   That may need a projection of two columns of its own. So this call also projects the caller's
   `sums`, as lr_project() does, and uses those after its first `width` if there are two. The caller
   may have none. */
linreg_status lr_project_and_rank(lr_arena *arena, lr_projection *projection, lr_panel *panel,
                                  lr_by_level sums, size_t width, double *products);

/* Numbers the parts of two constants from 0, and returns how many there are. `parts` has room for
   every node. Those of the two terms get their part's number, or UINT32_MAX if they have no rows.
 */
size_t lr_find_parts(const lr_panel *panel, size_t a, size_t b, uint32_t *parts);

#endif
