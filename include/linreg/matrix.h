/** @file
 * Views: how to hand your arrays to the library without copying them.
 *
 * Making a view can't fail. The call that receives it checks it.
 */
#ifndef LINREG_MATRIX_H
#define LINREG_MATRIX_H

#include "status.h"

/** A matrix that borrows your memory. Pass it by value, and make it only with the calls below. */
typedef struct linreg_matrix {
    uint64_t opaque[16]; /**< Private. Only its size, 128 bytes, is part of the ABI. */
} linreg_matrix;

/** Cell (i, j) is `values[i * cols + j]`, as in a C array `double values[rows][cols]`. */
LINREG_API linreg_matrix linreg_row_major(const double *values, size_t rows, size_t cols);

/** Cell (i, j) is `values[i + j * rows]`, as in Fortran and R. */
LINREG_API linreg_matrix linreg_col_major(const double *values, size_t rows, size_t cols);

/** One column. */
LINREG_API linreg_matrix linreg_vector(const double *values, size_t rows);

/** Cell (i, j) is `values[i * row_stride + j * col_stride]`.
 *
 * Strides count elements, and may be negative or zero. This is how to take some columns of a wider
 * table: its last column is `linreg_strided(table + cols - 1, rows, 1, cols, 1)`.
 */
LINREG_API linreg_matrix linreg_strided(const double *values, size_t rows, size_t cols,
                                        ptrdiff_t row_stride, ptrdiff_t col_stride);

/** Like linreg_row_major(), for floats. The arithmetic is still in double. */
LINREG_API linreg_matrix linreg_row_major_f32(const float *values, size_t rows, size_t cols);

/** Like linreg_strided(), for floats. Column-major has the strides 1 and `rows`. */
LINREG_API linreg_matrix linreg_strided_f32(const float *values, size_t rows, size_t cols,
                                            ptrdiff_t row_stride, ptrdiff_t col_stride);

/** A sparse matrix in compressed rows.
 *
 * Row i holds `values[k]` in column `columns[k]`, for k from `row_starts[i]` up to but not
 * including `row_starts[i + 1]`. So `row_starts` has `rows + 1` elements, and the other two have
 * `entries`. A row's entries may come in any order, and those in the same column add up.
 */
LINREG_API linreg_matrix linreg_csr(const double *values, const int32_t *row_starts,
                                    const int32_t *columns, size_t entries, size_t rows,
                                    size_t cols);

/** Like linreg_csr(), with 64-bit indices. */
LINREG_API linreg_matrix linreg_csr_i64(const double *values, const int64_t *row_starts,
                                        const int64_t *columns, size_t entries, size_t rows,
                                        size_t cols);

/** The types that a column's cells can have. */
typedef enum linreg_type {
    LINREG_TYPE_F64 = 0, /**< `double` */
    LINREG_TYPE_F32 = 1, /**< `float` */
    LINREG_TYPE_I8 = 2,  /**< `int8_t` */
    LINREG_TYPE_I16 = 3, /**< `int16_t` */
    LINREG_TYPE_I32 = 4, /**< `int32_t` */
    LINREG_TYPE_I64 = 5, /**< `int64_t` */
    LINREG_TYPE_U8 = 6,  /**< `uint8_t`, or `bool` */
    LINREG_TYPE_U16 = 7, /**< `uint16_t` */
    LINREG_TYPE_U32 = 8, /**< `uint32_t` */
    LINREG_TYPE_U64 = 9  /**< `uint64_t` */
} linreg_type;

/** One column of any numeric type, at any alignment.
 *
 * This stride counts bytes, and may be negative or zero. So a field of an array of structs is
 * `linreg_column(LINREG_TYPE_I32, &people[0].age, rows, sizeof people[0])`. An integer past 2^53
 * is rounded where it is a number, and exact where it is an id.
 */
LINREG_API linreg_matrix linreg_column(linreg_type type, const void *first, size_t rows,
                                       ptrdiff_t stride);

/** Views with the same number of rows, side by side. The list is borrowed too.
 *
 * Joins and stacks can lie within each other, up to 8 deep. A part that is linreg_none() adds
 * nothing. A sparse part is read as if it were dense.
 */
LINREG_API linreg_matrix linreg_join(const linreg_matrix *parts, size_t count);

/** Views with the same number of columns, one below another. The list is borrowed too.
 *
 * Parts may have no rows, and different types and dictionaries, but a column can't hold text in one
 * and numbers in another. Named columns are matched to those of the first part that has names. A
 * part that is linreg_none() adds nothing. A sparse part is read as if it were dense.
 */
LINREG_API linreg_matrix linreg_stack(const linreg_matrix *parts, size_t count);

/** The listed columns of a view, in that order. They may repeat. The list is borrowed too.
 *
 * Like rows, columns can be selected twice but no more. A sparse view is then read as if it were
 * dense.
 */
LINREG_API linreg_matrix linreg_select_columns(linreg_matrix view, const size_t *columns,
                                               size_t count);

struct ArrowSchema;
struct ArrowArray;

/** One array, or a struct of them, by Apache Arrow's C data interface. Both are borrowed, and never
 * released. Take the two structs' definitions from Arrow's own header.
 *
 * It reads floats, integers, decimals, booleans, strings, dictionaries and the null type; and
 * dates, timestamps, times and durations, as seconds. A null is a missing cell. Any other type is
 * refused if its column is used, and so is any extension but `arrow.bool8`.
 *
 * Where columns or targets have names, Arrow's are matched by name, also through joins, stacks and
 * selections, and those not in use may be absent. A lone array goes by position. Levels are matched
 * by their text, never by a dictionary's code. Numbers and booleans are matched to the levels that
 * read as them, and are positions only if no level reads as a number or a truth value.
 */
LINREG_API linreg_matrix linreg_arrow(const struct ArrowSchema *schema,
                                      const struct ArrowArray *array);

/** The listed rows of a view, in that order. Rows may repeat. The list is borrowed too.
 *
 * A selection can be selected from once more, but not twice. Selecting from linreg_none() gives
 * linreg_none().
 */
LINREG_API linreg_matrix linreg_select_rows(linreg_matrix view, const size_t *rows, size_t count);

/** Says that an x has only a model's inputs, in the order of linreg_model_inputs().
 *
 * So a row needs no cells for the columns that the model doesn't use. Wrap the whole of x in it,
 * not a part. Named columns don't need it.
 */
LINREG_API linreg_matrix linreg_inputs(linreg_matrix view);

/** Checks a view, and gives its size. That is how to learn the rows of an Arrow stream. */
LINREG_API linreg_status linreg_matrix_shape(linreg_matrix view, size_t *rows, size_t *cols);

/** No matrix. As weights, it gives every row the weight 1. */
LINREG_API linreg_matrix linreg_none(void);

#endif
