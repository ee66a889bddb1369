/** @file
 * Losses that resist outliers.
 */
#ifndef LINREG_LOSS_H
#define LINREG_LOSS_H

#include "matrix.h"
#include "status.h"

#endif
