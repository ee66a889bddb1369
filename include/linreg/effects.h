/** @file
 * Absorbed fixed effects.
 */
#ifndef LINREG_EFFECTS_H
#define LINREG_EFFECTS_H

#include "matrix.h"
#include "status.h"

#endif
