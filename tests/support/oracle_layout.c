#include "oracle_layout.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const double *values;
    size_t rows, cols;
} dense;

static linreg_matrix strided(trial *t, dense from, ptrdiff_t down, ptrdiff_t across, bool floats) {
    const ptrdiff_t rows = (ptrdiff_t)from.rows, cols = (ptrdiff_t)from.cols;
    const ptrdiff_t height = (rows - 1) * labs(down), width = (cols - 1) * labs(across);
    const ptrdiff_t origin = (down < 0 ? height : 0) + (across < 0 ? width : 0);
    const size_t length = (size_t)(height + width + 1);
    double *cells = trial_array(t, length, sizeof *cells);
    for (size_t k = 0; k < length; k++)
        cells[k] = NAN;
    for (ptrdiff_t i = 0; i < rows; i++)
        for (ptrdiff_t j = 0; j < cols; j++)
            cells[origin + i * down + j * across] = from.values[i * cols + j];
    if (!floats)
        return linreg_strided(cells + origin, from.rows, from.cols, down, across);
    float *rounded = trial_array(t, length, sizeof *rounded);
    for (size_t k = 0; k < length; k++)
        rounded[k] = (float)cells[k];
    return linreg_strided_f32(rounded + origin, from.rows, from.cols, down, across);
}

/* Each row's entries run backwards, and every third is given as two halves. */
static linreg_matrix sparse(trial *t, dense from, bool wide_indices) {
    const size_t most = 2 * from.rows * from.cols, indices = from.rows + 1 + most;
    double *values = trial_array(t, most, sizeof *values);
    int64_t *starts = trial_array(t, indices, sizeof *starts), *columns = starts + from.rows + 1;
    size_t entries = 0;
    for (size_t i = 0; i < from.rows; i++) {
        for (size_t j = from.cols; j-- > 0;) {
            const double value = from.values[i * from.cols + j];
            const int parts = value == 0 ? 0 : (i + j) % 3 ? 1 : 2;
            for (int part = 0; part < parts; part++) {
                values[entries] = value / parts;
                columns[entries++] = (int64_t)j;
            }
        }
        starts[i + 1] = (int64_t)entries;
    }
    if (wide_indices)
        return linreg_csr_i64(values, starts, columns, entries, from.rows, from.cols);
    int32_t *narrow = trial_array(t, indices, sizeof *narrow);
    for (size_t k = 0; k < indices; k++)
        narrow[k] = (int32_t)starts[k];
    return linreg_csr(values, narrow, narrow + from.rows + 1, entries, from.rows, from.cols);
}

/* Shuffles the rows in among rows of NaN, and returns where each went. */
static const size_t *scatter_rows(trial *t, dense *matrix) {
    const size_t rows = matrix->rows + 5, cols = matrix->cols;
    size_t *places = trial_array(t, rows, sizeof *places);
    double *values = trial_array(t, rows * cols, sizeof *values);
    for (size_t i = 0; i < rows; i++)
        places[i] = i;
    random_shuffle(&t->random, places, rows);
    for (size_t k = 0; k < rows * cols; k++)
        values[places[k / cols] * cols + k % cols] =
            k / cols < matrix->rows ? matrix->values[k] : NAN;
    *matrix = (dense){values, rows, cols};
    return places;
}

static linreg_matrix whole(trial *t, layout kind, dense from) {
    const ptrdiff_t rows = (ptrdiff_t)from.rows, cols = (ptrdiff_t)from.cols;
    const bool floats = kind >= DOUBLE_LAYOUTS;
    switch (kind) {
    case LAYOUT_COL_MAJOR:
    case LAYOUT_FLOAT_COLUMNS:
    case LAYOUT_SELECTED_TWICE:
        return strided(t, from, 1, rows, floats);
    case LAYOUT_WIDER_ROWS:
        return strided(t, from, cols + 3, 1, floats);
    case LAYOUT_LONGER_COLUMNS:
        return strided(t, from, 1, rows + 3, floats);
    case LAYOUT_SCATTERED:
        return strided(t, from, 2 * cols + 1, 2, floats);
    case LAYOUT_ROWS_REVERSED:
        return strided(t, from, -cols, 1, floats);
    case LAYOUT_ALL_REVERSED:
    case LAYOUT_FLOAT_REVERSED:
        return strided(t, from, -1, -rows, floats);
    case LAYOUT_CSR:
    case LAYOUT_CSR_I64:
    case LAYOUT_CSR_SELECTED:
        return sparse(t, from, kind == LAYOUT_CSR_I64);
    default:
        return strided(t, from, cols, 1, floats);
    }
}

linreg_matrix lay_out(trial *t, layout kind, const double *values, size_t rows, size_t cols) {
    if (!values)
        return linreg_none();
    const bool selected =
        kind == LAYOUT_SELECTED || kind == LAYOUT_CSR_SELECTED || kind == LAYOUT_FLOAT_SELECTED;
    const size_t depth = kind == LAYOUT_SELECTED_TWICE ? 2 : selected;
    dense from = {values, rows, cols};
    const size_t *places[2];
    size_t counts[2];
    for (size_t level = 0; level < depth; level++) {
        counts[level] = from.rows;
        places[level] = scatter_rows(t, &from);
    }
    linreg_matrix view = whole(t, kind, from);
    for (size_t level = depth; level-- > 0;)
        view = linreg_select_rows(view, places[level], counts[level]);
    return view;
}
