/** @file
 * How the estimates' covariance is found.
 */
#ifndef LINREG_COVARIANCE_H
#define LINREG_COVARIANCE_H

#include "matrix.h"
#include "status.h"

/** The kinds of covariance. */
typedef enum linreg_covariance {
    LINREG_COVARIANCE_CLASSICAL = 0,
    LINREG_COVARIANCE_NONE = 1,
    LINREG_COVARIANCE_KNOWN = 2,
    LINREG_COVARIANCE_HC0 = 3,
    LINREG_COVARIANCE_HC1 = 4,
    LINREG_COVARIANCE_HC2 = 5,
    LINREG_COVARIANCE_HC3 = 6,
    LINREG_COVARIANCE_CLUSTER = 7,
    LINREG_COVARIANCE_NEWEY_WEST = 8
} linreg_covariance;

#endif
