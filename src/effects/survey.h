/* The first pass over a panel. It reads the levels while it has the rows in the cache for their
   moments. */
#ifndef LR_SURVEY_H
#define LR_SURVEY_H

#include "effects/panel.h"
#include "summary/moments.h"

/* Reads the panel of a dataset that has rows present, and measures its columns; or fails at the
   first bad cell. The panel is not yet linked. Both results borrow from the arena. */
linreg_status lr_survey_panel(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                              lr_panel *panel, lr_moments *moments);

#endif
