/* An x whose last columns hold ids: a join with typed columns, or an Arrow struct. */
#ifndef TESTS_ODD_TABLES_H
#define TESTS_ODD_TABLES_H

#include "odd_views.h"

#include <string.h>

#include "../support/arrow_arrays.h"

/* A few levels, many, runs, or a level for each row. */
static uint8_t *odd_ids(size_t rows) {
    uint8_t *ids = array(rows, 1);
    const size_t kind = choose(4), levels = 1 + (2 + choose(6)) % 6;
    uint64_t seed = choose(256);
    for (size_t i = 0; i < rows; i++) {
        const size_t kinds[] = {lr_random(&seed) % levels, i % levels, i / levels, i};
        ids[i] = (uint8_t)(kinds[kind] % 128);
    }
    return ids;
}

/* Integers of any width, in either direction and at an odd address. */
static linreg_matrix typed_ids(const uint8_t *ids, size_t rows) {
    const size_t type = choose(8), width = (size_t)1 << type % 4, step = width + choose(2);
    const bool backwards = choose(2) && rows > 0;
    uint8_t *bytes = (uint8_t *)array(1 + rows * step, 1) + 1;
    uint8_t *first = backwards ? bytes + (rows - 1) * step : bytes;
    const ptrdiff_t stride = backwards ? -(ptrdiff_t)step : (ptrdiff_t)step;
    for (size_t i = 0; i < rows; i++)
        first[(ptrdiff_t)i * stride] = ids[i]; /* little-endian */
    return linreg_column((linreg_type)(LINREG_TYPE_I8 + type), first, rows, stride);
}

static odd_view joined_table(size_t rows, size_t cols, size_t ids) {
    const size_t numbers = cols - ids;
    const odd_view left = make_view(rows, numbers, 0);
    linreg_matrix *parts = array(1 + ids, sizeof *parts);
    double *cells = array(rows * cols, sizeof *cells);
    parts[0] = left.view;
    for (size_t i = 0; left.cells && i < rows; i++)
        memcpy(cells + i * cols, left.cells + i * numbers, numbers * sizeof *cells);
    for (size_t k = 0; k < ids; k++) {
        const uint8_t *column = odd_ids(rows);
        parts[1 + k] = typed_ids(column, rows);
        for (size_t i = 0; i < rows; i++)
            cells[i * cols + numbers + k] = column[i];
    }
    size_t *all = array(cols, sizeof *all);
    for (size_t j = 0; j < cols; j++)
        all[j] = j;
    const linreg_matrix join = linreg_join(parts, 1 + ids);
    return (odd_view){choose(2) ? linreg_select_columns(join, all, cols) : join,
                      left.cells ? cells : NULL, false};
}

/* Ids are integers or a dictionary's codes, which may be past its end. Any column may have nulls.
 */
static odd_view arrow_table(size_t rows, size_t cols, size_t ids) {
    static const char *const names[] = {"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"};
    static const char *const entries[] = {"", "a", "\xc3\xa9", NULL, "a", "a level of some length"};
    static const char *const formats[] = {"u", "U", "vu"};
    arrow *made = array(2 * cols + 1, sizeof *made), *children[MOST_CHILDREN] = {made};
    for (size_t j = 0; j < cols; j++) {
        children[j] = j + ids < cols ? make_array(&made[j], names[j], "g", odd_cells(rows, 1), rows)
                                     : make_array(&made[j], names[j], "c", odd_ids(rows), rows);
        if (j + ids >= cols && choose(2))
            with_dictionary(&made[j], make_strings(&made[cols + j], "", formats[choose(3)], entries,
                                                   COUNT(entries)));
        if (choose(4) == 1)
            with_nulls(&made[j],
                       memset(array((rows + 7) / 8, 1), (int)(255 - choose(256)), (rows + 7) / 8));
    }
    return (odd_view){make_struct(&made[2 * cols], children, cols), NULL, false};
}

static odd_view make_table(size_t rows, size_t cols) {
    const size_t form = choose(4), ids = 1 + choose(3);
    if (form == 0 || cols <= ids)
        return make_view(rows, cols, 0);
    return form == 3 && cols <= 8 ? arrow_table(rows, cols, ids) : joined_table(rows, cols, ids);
}

#endif
