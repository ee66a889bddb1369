/* The table of methods. */
#ifndef LR_METHODS_H
#define LR_METHODS_H

#include "step/method.h"

/* The method that has this linreg_method, or NULL if this release has none. */
const lr_method *lr_method_of(uint64_t id);

/* The first method that this linreg_solver asks for, or NULL if this release has none. */
const lr_method *lr_method_for(linreg_solver solver);

#endif
