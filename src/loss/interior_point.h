/* A close approach to the minimum of a quantile program. */
#ifndef LR_INTERIOR_POINT_H
#define LR_INTERIOR_POINT_H

#include "loss/program.h"

/* Moves d from 0 until it is near enough to tell which rows the answer passes through. */
linreg_status lr_interior_point(const lr_program *program);

#endif
