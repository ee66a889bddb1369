/* Dense problems have a solution that is known exactly, so no solver is the judge of another.

   Each cell is 3 k / 2^32 and each coefficient m / 3, for an integer k < 2^32 and an m of a few
   bits. Then b + w.x is a double, though w is not, and products of cells round as on any data. The
   second half of the rows repeats the first with the noise negated, so the noise is orthogonal to
   each column. */
#include "problem.h"

#include "base/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double intercept = 50;

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        perror("bench");
        exit(EXIT_FAILURE);
    }
    return memory;
}

/* k / 2^32 for cell (i, j). It depends on the place alone, so both layouts hold the same matrix. */
static double uniform(size_t i, size_t j) {
    uint64_t state = (uint64_t)i << 24 ^ j;
    return (double)(lr_random(&state) >> 32) * 0x1p-32;
}

static double third_of_cell(flavour kind, size_t i, size_t j) {
    if (kind == ILL_CONDITIONED)
        return uniform(i, 0) + floor(uniform(i, j) * 0x1p8) * 0x1p-32;
    if (kind == DUMMY_TRAP && j < 2)
        return (uniform(i, 0) < 0.5) == (j == 0);
    return kind == BLANK_COLUMNS && j % 10 == 0 ? 0 : uniform(i, j);
}

/* Every other column has no effect, as in real data. Noise would give its estimate about the size
   of its standard error, 43 / sqrt(rows). This noise is orthogonal, so that size is put in here. */
static double thrice_coefficient(flavour kind, size_t rows, size_t j) {
    if (kind == FEW_EFFECTS && j % 10 != 0)
        return 0;
    const double m = j % 2 ? exp2(logb(128 / sqrt((double)rows))) : (double)(16 + 3 * (j * 7 % 32));
    return j / 2 % 2 ? -m : m;
}

static bool is_unique(flavour kind, size_t term) {
    return !(kind == DUMMY_TRAP && term < 3) && !(kind == BLANK_COLUMNS && term % 10 == 1);
}

static problem empty_problem(shape size, layout order, size_t cells) {
    return (problem){.rows = size.rows,
                     .cols = size.cols,
                     .layout = order,
                     .x = allocate(cells, sizeof(double)),
                     .y = allocate(size.rows, sizeof(double)),
                     .passes = 1};
}

/* Fills row i with the cells that `source` stands for, and noise of the given sign. */
static void fill_row(problem *data, flavour kind, size_t i, size_t source, double sign) {
    double y = intercept + sign * 64 * uniform(source, data->cols);
    for (size_t j = 0; j < data->cols; j++) {
        const double third = third_of_cell(kind, source, j);
        data->x[cell_index(data, data->cols, i, j)] = 3 * third;
        y += thrice_coefficient(kind, data->rows, j) * third;
    }
    data->y[i] = y;
    data->weights[i] = 0.5 + uniform(source, data->cols + 1);
}

problem dense_problem(shape size, layout order, flavour kind) {
    problem data = empty_problem(size, order, size.rows * size.cols);
    data.weights = allocate(size.rows, sizeof(double));
    const size_t twins = size.rows / 2 > size.cols ? size.rows / 2 : 0;
    for (size_t i = 0; i < twins; i++) {
        const double sign = i % 2 ? 1 : -1;
        fill_row(&data, kind, i, i, sign);
        fill_row(&data, kind, twins + i, i, -sign);
    }
    for (size_t i = 2 * twins; i < size.rows; i++)
        fill_row(&data, kind, i, i, 0);

    data.exact = allocate(1 + size.cols, sizeof(long double));
    for (size_t term = 0; term <= size.cols; term++) {
        const long double value =
            term ? thrice_coefficient(kind, size.rows, term - 1) / 3.0L : intercept;
        data.exact[term] = size.rows > size.cols && is_unique(kind, term) ? value : NAN;
    }
    return data;
}

problem sparse_problem(shape size, size_t entries_a_row) {
    problem data = empty_problem(size, SPARSE, size.rows * entries_a_row);
    data.row_starts = allocate(size.rows + 1, sizeof(int32_t));
    data.columns = allocate(size.rows * entries_a_row, sizeof(int32_t));
    uint64_t state = 0;
    for (size_t i = 0, entry = 0; i < size.rows; i++) {
        data.y[i] = intercept + 64 * uniform(i, size.cols);
        for (size_t k = 0; k < entries_a_row; k++, entry++) {
            const size_t j = lr_random_below(&state, size.cols);
            data.columns[entry] = (int32_t)j;
            data.x[entry] = 3 * uniform(i, j);
            data.y[i] += thrice_coefficient(ORDINARY, size.rows, j) * uniform(i, j);
        }
        data.row_starts[i + 1] = (int32_t)entry;
    }
    return data;
}

void add_design(problem *data) {
    if (data->design)
        return;
    data->design = allocate(data->rows * (1 + data->cols), sizeof(double));
    const bool by_rows = data->layout == ROW_MAJOR;
    const size_t cells = data->rows * data->cols;
    for (size_t i = 0; i < data->rows; i++)
        data->design[cell_index(data, 1 + data->cols, i, 0)] = 1;
    for (size_t k = 0; k < cells; k++)
        data->design[k + (by_rows ? 1 + k / data->cols : data->rows)] = data->x[k];
}

void free_problem(problem *data) {
    free(data->x);
    free(data->y);
    free(data->weights);
    free(data->row_starts);
    free(data->columns);
    free(data->design);
    free(data->exact);
}

linreg_matrix x_of(const problem *data) {
    if (data->layout == SPARSE)
        return linreg_csr(data->x, data->row_starts, data->columns,
                          (size_t)data->row_starts[data->rows], data->rows, data->cols);
    return data->layout == ROW_MAJOR ? linreg_row_major(data->x, data->rows, data->cols)
                                     : linreg_col_major(data->x, data->rows, data->cols);
}

linreg_matrix y_of(const problem *data) {
    return linreg_vector(data->y, data->rows);
}

double correct_digits(const problem *data, const double *terms) {
    double digits = NAN;
    for (size_t j = 0; j <= data->cols; j++)
        if (!isnan(data->exact[j])) {
            const double error = (double)fabsl(terms[j] / data->exact[j] - 1);
            digits = fmin(digits, error < 1 ? -log10(fmax(error, 1e-16)) : 0);
        }
    return digits;
}

static long double residual(const problem *data, const double *terms, size_t i) {
    long double rest = (long double)data->y[i] - terms[0];
    if (data->layout == SPARSE)
        for (int32_t k = data->row_starts[i]; k < data->row_starts[i + 1]; k++)
            rest -= (long double)data->x[k] * terms[1 + data->columns[k]];
    else
        for (size_t j = 0; j < data->cols; j++)
            rest -= (long double)data->x[cell_index(data, data->cols, i, j)] * terms[1 + j];
    return rest;
}

double objective(const problem *data, const double *terms) {
    long double squares = 0, penalty = 0;
    for (size_t i = 0; i < data->rows; i++) {
        const long double rest = residual(data, terms, i);
        squares += rest * rest;
    }
    for (size_t j = 1; j <= data->cols; j++)
        penalty += data->ridge * terms[j] * terms[j] + data->lasso * fabs(terms[j]);
    return (double)(squares / (data->lasso > 0 ? 2 * (double)data->rows : 1) + penalty);
}
