/** @file
 * Tables: named columns, missing cells and formulas.
 */
#ifndef LINREG_TABLE_H
#define LINREG_TABLE_H

#include "matrix.h"
#include "status.h"

#endif
