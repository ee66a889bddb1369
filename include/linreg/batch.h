/** @file
 * Many small fits in one call.
 */
#ifndef LINREG_BATCH_H
#define LINREG_BATCH_H

#include "matrix.h"
#include "status.h"

#endif
