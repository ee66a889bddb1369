/* The reduction of data for which lr_suits_entries(), at a cost for each row that
   follows its columns and not their levels. */
#ifndef LR_CATEGORIES_H
#define LR_CATEGORIES_H

#include "rows/entries.h"
#include "summary/reduction.h"

/* As lr_reduce(). Its factor is as good as QR's, so it serves every purpose. */
linreg_status lr_reduce_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                   lr_reduction *reduction);

#endif
