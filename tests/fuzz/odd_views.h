/* Turns a fuzzer's bytes into choices, numbers and views. Every array is an allocation of its exact
   size, so that a read outside a view shows. */
#ifndef TESTS_ODD_VIEWS_H
#define TESTS_ODD_VIEWS_H

#include "base/random.h"

#include <float.h>
#include <linreg.h>
#include <math.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct {
    const uint8_t *next, *end;
    void *arrays[256];
    size_t held;
} input;

/* From 0 to count - 1. Once the bytes run out it is 0, which is always the ordinary choice. */
static size_t choose(size_t count) {
    return input.next < input.end && count > 0 ? *input.next++ % count : 0;
}

static bool rarely(void) {
    return choose(256) == 0xa5;
}

/* Zeros, until free_arrays(). */
static void *array(size_t count, size_t size) {
    void *memory = calloc(count * size + (count == 0), 1);
    if (!memory || input.held == COUNT(input.arrays))
        abort();
    return input.arrays[input.held++] = memory;
}

static void free_arrays(void) {
    while (input.held > 0)
        free(input.arrays[--input.held]);
}

static double odd_number(void) {
    static const double numbers[] = {1,      0,       0.5,    2,      1e-3,  -1,       -0.0,
                                     1e-8,   1e-16,   1e8,    1e16,   1e-40, 1e38,     1e-100,
                                     1e100,  1e-155,  1e155,  1e-300, 1e300, DBL_MIN,  1e-315,
                                     5e-324, DBL_MAX, -1e308, NAN,    0.999, INFINITY, -INFINITY};
    return numbers[choose(COUNT(numbers))];
}

/* A column is noise, levels, mostly zeros, a constant, or nearly or exactly its neighbour. */
static void fill_column(double *cells, size_t rows, size_t cols, size_t col, uint64_t *seed) {
    const size_t kind = choose(8);
    const double scale = choose(4) == 1 ? odd_number() : 1;
    const double offset = choose(8) == 1 ? odd_number() : 0;
    for (size_t i = 0; i < rows; i++) {
        double *cell = &cells[i * cols + col];
        const double noise = (double)(lr_random(seed) >> 11) * 0x1p-53, left = cell[-(col > 0)];
        const double kinds[] = {noise, noise - 0.5, floor(3 * noise),    noise > 0.9,
                                1,     left,        left + 1e-9 * noise, (double)i};
        *cell = kinds[kind] * scale + offset;
    }
}

static double *odd_cells(size_t rows, size_t cols) {
    double *cells = array(rows * cols, sizeof *cells);
    uint64_t seed = choose(256) + 256 * input.held;
    for (size_t pokes = choose(4), j = 0; j < cols; j++) {
        const uint8_t *end = input.end;
        if (j >= 8) /* ordinary, to leave bytes for the rest */
            input.end = input.next;
        fill_column(cells, rows, cols, j, &seed);
        input.end = end;
        for (; j + 1 == cols && rows > 0 && pokes > 0; pokes--) {
            const size_t row = choose(rows), col = choose(cols);
            cells[row * cols + col] = odd_number();
        }
    }
    return cells;
}

static ptrdiff_t odd_stride(size_t step) {
    static const ptrdiff_t factors[] = {1, 1, 1, -1, 2, -2, 1, 0};
    return (ptrdiff_t)step * factors[choose(COUNT(factors))];
}

/* Afterwards `cells` holds what the view does, which rounding and a stride of 0 can change. */
static linreg_matrix strided_view(double *cells, size_t rows, size_t cols, bool single) {
    const bool by_columns = choose(2);
    const ptrdiff_t inner = odd_stride(1), outer = odd_stride(2 * (by_columns ? rows : cols));
    const ptrdiff_t down = by_columns ? inner : outer, across = by_columns ? outer : inner;
    const ptrdiff_t height = down * (ptrdiff_t)(rows - 1), width = across * (ptrdiff_t)(cols - 1);
    const size_t span = (size_t)(labs(height) + labs(width) + 1);
    const ptrdiff_t first = (height < 0 ? -height : 0) + (width < 0 ? -width : 0);
    double *doubles = (double *)array(span, sizeof(double)) + first;
    float *floats = (float *)array(span, sizeof(float)) + first;
    for (size_t k = 0; k < 2 * rows * cols; k++) {
        const size_t cell = k % (rows * cols);
        const ptrdiff_t at = (ptrdiff_t)(cell / cols) * down + (ptrdiff_t)(cell % cols) * across;
        if (k == cell)
            floats[at] = (float)(doubles[at] = cells[cell]);
        else
            cells[cell] = single ? floats[at] : doubles[at];
    }
    return single ? linreg_strided_f32(floats, rows, cols, down, across)
                  : linreg_strided(doubles, rows, cols, down, across);
}

typedef struct {
    linreg_matrix view;
    double *cells; /* what it holds, row-major; or NULL if it may be malformed */
    bool sparse;
} odd_view;

static odd_view sparse_view(double *cells, size_t rows, size_t cols) {
    const size_t copies = 1 + choose(2); /* the second entry of a cell is a 0 */
    size_t entries = 0;
    for (size_t k = 0; k < rows * cols; k++)
        entries += copies * (cells[k] != 0);
    double *values = array(entries, sizeof *values);
    int64_t *starts = array(rows + 1, sizeof *starts), *columns = array(entries, sizeof *columns);
    for (size_t i = 0, end = 0; i < rows; starts[++i] = (int64_t)end)
        for (size_t k = copies * cols; k-- > 0;)
            if (cells[i * cols + k % cols] != 0) {
                values[end] = k < cols ? cells[i * cols + k] : 0;
                columns[end++] = (int64_t)(k % cols);
            }
    const bool damaged = entries > 0 && rarely();
    if (damaged) {
        const int64_t wrong[] = {-1, 0, (int64_t)cols, (int64_t)entries + 1, INT64_MAX, INT64_MIN};
        int64_t *index = choose(2) ? &starts[choose(rows + 1)] : &columns[choose(entries)];
        *index = wrong[choose(COUNT(wrong))];
    }
    int32_t *starts32 = array(rows + 1, 4), *columns32 = array(entries, 4);
    for (size_t i = 0; i <= rows; i++)
        starts32[i] = (int32_t)starts[i];
    for (size_t k = 0; k < entries; k++)
        columns32[k] = (int32_t)columns[k];
    return (odd_view){choose(2) ? linreg_csr_i64(values, starts, columns, entries, rows, cols)
                                : linreg_csr(values, starts32, columns32, entries, rows, cols),
                      damaged ? NULL : cells, true};
}

/* Each must be refused before a cell is read. */
static linreg_matrix malformed_view(const double *cells, size_t rows, size_t cols) {
    const linreg_matrix views[] = {linreg_none(),
                                   linreg_row_major(NULL, rows, cols),
                                   linreg_row_major(cells, SIZE_MAX, cols),
                                   linreg_col_major(cells, rows, SIZE_MAX),
                                   linreg_strided(cells, rows + 2, cols, PTRDIFF_MIN, 1),
                                   linreg_strided(cells, rows, cols + 2, 1, PTRDIFF_MAX),
                                   linreg_csr(cells, NULL, NULL, 1, rows, cols),
                                   linreg_select_rows(linreg_vector(cells, 0), NULL, rows)};
    return views[choose(COUNT(views))];
}

static odd_view make_view(size_t rows, size_t cols, size_t depth);

static odd_view selected_view(size_t rows, size_t cols, size_t depth) {
    const size_t among = rows + choose(3), step = 1 + choose(4);
    const odd_view whole = make_view(among, cols, depth + 1);
    size_t *list = array(rows, sizeof *list);
    double *cells = whole.cells && depth < 2 ? array(rows * cols, sizeof *cells) : NULL;
    for (size_t i = 0; i < rows; i++) {
        list[i] = i * step % among;
        for (size_t j = 0; cells && j < cols; j++)
            cells[i * cols + j] = whole.cells[list[i] * cols + j];
    }
    if (rows > 0 && rarely()) {
        list[rows / 2] = choose(2) ? among : SIZE_MAX;
        cells = NULL;
    }
    return (odd_view){linreg_select_rows(whole.view, list, rows), cells, whole.sparse};
}

static odd_view stacked_view(size_t rows, size_t cols, size_t depth) {
    const size_t top = choose(256) % (rows + 1);
    const odd_view upper = make_view(top, cols, depth + 1),
                   lower = make_view(rows - top, cols, depth + 1);
    linreg_matrix *parts = array(2, sizeof *parts);
    parts[0] = upper.view;
    parts[1] = lower.view;
    return (odd_view){linreg_stack(parts, 2), NULL, false};
}

/* `depth` counts the selections that will be made from it. */
static odd_view make_view(size_t rows, size_t cols, size_t depth) {
    const size_t form = choose(7);
    if (form == 6 && depth < 3)
        return stacked_view(rows, cols, depth);
    if (form == 5 && depth < 3)
        return selected_view(rows, cols, depth);
    double *cells = odd_cells(rows, cols);
    if (rarely())
        return (odd_view){malformed_view(cells, rows, cols), NULL, false};
    if (form == 3 || form == 4)
        return sparse_view(cells, rows, cols);
    if (form == 0 || rows * cols == 0)
        return (odd_view){linreg_row_major(cells, rows, cols), cells, false};
    return (odd_view){strided_view(cells, rows, cols, form == 2), cells, false};
}

#endif
