/* Running an iterative method, at one alpha or along a path of them. */
#ifndef LR_PATH_H
#define LR_PATH_H

#include "step/estimate.h"
#include "step/method.h"
#include "summary/reduce.h"

/* Sees the answer at alphas[index], which it must not keep. A failure ends the path. */
typedef linreg_status (*lr_path_visitor)(void *context, size_t index, const lr_problem *problem,
                                         const lr_moments *moments, const lr_estimate *estimate);

/* Fits at each of `count` alphas, which stand in for the problem's own. It prepares the data once,
   and goes from the largest alpha down, starting each fit from the last. A single fit is a path of
   one. Unless `summary` is NULL it stands for the training's rows, and is spoilt. It takes scratch
   from the arena. */
linreg_status lr_follow_path(lr_arena *arena, const lr_training *training, lr_plan plan,
                             const lr_reduction *summary, const double *alphas, size_t count,
                             lr_path_visitor visit, void *context);

#endif
