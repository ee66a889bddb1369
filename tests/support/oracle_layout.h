/* The same values, laid out in each way that a view can describe. */
#ifndef TESTS_ORACLE_LAYOUT_H
#define TESTS_ORACLE_LAYOUT_H

#include "oracle_trial.h"

typedef enum {
    LAYOUT_ROW_MAJOR,
    LAYOUT_COL_MAJOR,
    LAYOUT_WIDER_ROWS,     /* part of a wider table */
    LAYOUT_LONGER_COLUMNS, /* part of a longer one */
    LAYOUT_SCATTERED,      /* neither stride is 1 */
    LAYOUT_ROWS_REVERSED,
    LAYOUT_ALL_REVERSED,
    LAYOUT_SELECTED,
    LAYOUT_SELECTED_TWICE,
    LAYOUT_CSR, /* with unsorted and repeated columns */
    LAYOUT_CSR_I64,
    LAYOUT_CSR_SELECTED,
    DOUBLE_LAYOUTS,
    /* These round the values to floats. */
    LAYOUT_FLOAT_ROWS = DOUBLE_LAYOUTS,
    LAYOUT_FLOAT_COLUMNS,
    LAYOUT_FLOAT_REVERSED,
    LAYOUT_FLOAT_SELECTED,
    LAYOUTS
} layout;

/* A view of a copy of row-major values, with NaN in any gaps. NULL values give linreg_none(). */
linreg_matrix lay_out(trial *t, layout kind, const double *values, size_t rows, size_t cols);

#endif
