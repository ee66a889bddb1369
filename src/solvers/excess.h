/* How far a loss is above its least, which a small gradient alone doesn't tell. */
#ifndef LR_EXCESS_H
#define LR_EXCESS_H

#include "solvers/search.h"

/* Whether an evaluated point's loss is within `allowed` of the least, with no L1 penalty. `work`
   has a row for each feature, and three columns. */
bool lr_excess_is_within(const lr_search *search, const lr_search_point *point, double allowed,
                         lr_mat work);

#endif
