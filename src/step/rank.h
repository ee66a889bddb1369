/* Solving for features that may be dependent. */
#ifndef LR_RANK_H
#define LR_RANK_H

#include "step/system.h"

/* Finds the rank of [A Z], the active features in unit coordinates beside the targets, and solves
   by dgelsd. It reorders the features, spoils [A Z] and keeps its memory. */
linreg_status lr_solve_pivoted(lr_arena *arena, lr_system *system, lr_mat rows, lr_mat w);

/* For a system that has its [R C]: zeroes the entries of C that are only noise, and marks the
   features that take part in the rest. */
linreg_status lr_mark_dependents(lr_arena *arena, lr_system *system);

#endif
