/* Diagnostics and sandwiches in 1024-bit arithmetic, straight from their definitions. */
#ifndef TESTS_ORACLE_ROWS_H
#define TESTS_ORACLE_ROWS_H

#include "oracle.h"

enum {
    ORACLE_MOST_ROWS = 700,
    ORACLE_MOST_TERMS = 12
};

/* Exact figures of one target, rounded to doubles, and NaN where the library's are. */
typedef struct {
    double rows[LINREG_ROW_COOKS_DISTANCE + 1][ORACLE_MOST_ROWS];
    double errors[LINREG_COVARIANCE_NEWEY_WEST + 1][ORACLE_MOST_TERMS];
    double left_out_rmse; /* NaN if a row has leverage 1 */
} row_oracle;

/* For a problem with an intercept, no powers and no penalty, whose columns are independent or all
   zeros. Row i is in cluster i mod `clusters`. */
void oracle_diagnose(const regression *problem, size_t target, size_t clusters, size_t lags,
                     row_oracle *exact);

#endif
