/* Testing several coefficients of nearly dependent features. */
#ifndef LR_REORDER_H
#define LR_REORDER_H

#include "infer/points.h"

/* Does what lr_decorrelate() does under the classical covariance, if each contrast is of one
   feature of the basis and the usual way would lose digits. `*done` says whether it did. The
   estimates are in the units of the contrasts as they were scaled. */
linreg_status lr_decorrelate_by_reordering(lr_arena *arena, const lr_points *contrasts,
                                           double *estimates, bool *done);

#endif
