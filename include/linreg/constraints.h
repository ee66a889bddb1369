/** @file
 * Bounds and equalities on the coefficients.
 */
#ifndef LINREG_CONSTRAINTS_H
#define LINREG_CONSTRAINTS_H

#include "matrix.h"
#include "status.h"

#endif
