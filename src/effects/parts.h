/* The connected parts of a panel, which set its degrees of freedom. */
#ifndef LR_LEVELS_PARTS_H
#define LR_LEVELS_PARTS_H

#include "effects/panel.h"

/* Sets each column's parent and parts, the columns' order, and the rank, for a panel that is
   linked. With `run` NULL it can't fail, and any thread can call it. */
linreg_status lr_tie_columns(lr_panel *panel, const lr_run *run);

/* Numbers the parts of two columns from 0, and returns how many there are. `parts` has room for
   every node. Those of the two columns get their part's number, or UINT32_MAX if they have no
   rows. */
size_t lr_find_parts(const lr_panel *panel, size_t a, size_t b, uint32_t *parts);

#endif
