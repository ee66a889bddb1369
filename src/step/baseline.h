/* Baselines that have no rows. */
#ifndef LR_BASELINE_H
#define LR_BASELINE_H

#include "summary/reduce.h"
#include "terms/problem.h"

/* Lets the first level that has rows stand in for each empty baseline, as R does by dropping unused
   levels. That level's features are marked constant, in interactions too, and so are set aside. */
linreg_status lr_mark_stand_ins(lr_arena *arena, const lr_problem *problem,
                                const lr_reduction *reduction, unsigned char *states);

/* Marks as constant the features of one level, counted from the first after the baseline, in every
   part that contrasts this column with its baseline. */
void lr_mark_stand_in(const lr_design *design, size_t column, size_t level, unsigned char *states);

#endif
