/* The loops that people write for groups and windows, with their sizes known to the compiler. */
#include "batches.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* The rows in the order of their groups, or NULL if they are in that order. */
static size_t *sort_rows(const workload *work) {
    if (!work->shuffled)
        return NULL;
    size_t *order = allocate(work->data.rows, sizeof *order);
    size_t *next = allocate(work->count + 1, sizeof *next);
    for (size_t i = 0; i < work->data.rows; i++)
        next[work->groups[i] + 1]++;
    for (size_t group = 0; group < work->count; group++)
        next[group + 1] += next[group];
    for (size_t i = 0; i < work->data.rows; i++)
        order[next[work->groups[i]]++] = i;
    free(next);
    return order;
}

void dgels_by_group(const workload *work, double *terms) {
    const size_t rows = work->length;
    size_t *order = sort_rows(work);
    double *a = allocate(rows * (GROUP_COLS + 2), sizeof *a), *b = a + rows * (GROUP_COLS + 1);
    double room[256];
    for (size_t group = 0; group < work->count; group++, terms += GROUP_COLS + 1) {
        for (size_t i = 0; i < rows; i++) {
            const size_t row = order ? order[group * rows + i] : group * rows + i;
            a[i] = 1;
            for (size_t j = 0; j < GROUP_COLS; j++)
                a[i + (1 + j) * rows] = work->data.x[row * GROUP_COLS + j];
            b[i] = work->data.y[row];
        }
        LAPACKE_dgels_work(LAPACK_COL_MAJOR, 'N', (int)rows, GROUP_COLS + 1, 1, a, (int)rows, b,
                           (int)rows, room, 256);
        memcpy(terms, b, (GROUP_COLS + 1) * sizeof *b);
    }
    free(a);
    free(order);
}

/* The lower triangle of X^T X, and X^T y. */
typedef struct {
    double gram[MOST_TERMS][MOST_TERMS], right[MOST_TERMS];
} equations;

INLINE void add_row(equations *sums, const problem *data, size_t cols, size_t row, double sign) {
    double z[MOST_TERMS] = {1};
    memcpy(z + 1, data->x + row * cols, cols * sizeof *z);
    for (size_t i = 0; i <= cols; i++) {
        for (size_t j = 0; j <= i; j++)
            sums->gram[i][j] += sign * z[i] * z[j];
        sums->right[i] += sign * z[i] * data->y[row];
    }
}

INLINE void solve_by_cholesky(const equations *sums, size_t terms, double *w) {
    double l[MOST_TERMS][MOST_TERMS];
    for (size_t i = 0; i < terms; i++) {
        for (size_t j = 0; j <= i; j++) {
            double rest = sums->gram[i][j];
            for (size_t k = 0; k < j; k++)
                rest -= l[i][k] * l[j][k];
            l[i][j] = i == j ? sqrt(rest) : rest / l[j][j];
        }
        w[i] = sums->right[i];
        for (size_t k = 0; k < i; k++)
            w[i] -= l[i][k] * w[k];
        w[i] /= l[i][i];
    }
    for (size_t i = terms; i-- > 0;) {
        for (size_t k = i + 1; k < terms; k++)
            w[i] -= l[k][i] * w[k];
        w[i] /= l[i][i];
    }
}

void normal_equations_by_group(const workload *work, double *terms) {
    size_t *order = sort_rows(work);
    for (size_t group = 0; group < work->count; group++) {
        equations sums = {0};
        for (size_t place = work->starts[group]; place < work->ends[group]; place++)
            add_row(&sums, &work->data, GROUP_COLS, order ? order[place] : place, 1);
        solve_by_cholesky(&sums, GROUP_COLS + 1, terms + group * (GROUP_COLS + 1));
    }
    free(order);
}

void updated_normal_equations(const workload *work, double *terms) {
    equations sums = {0};
    for (size_t fit = 0, start = 0, end = 0; fit < work->count; fit++) {
        for (; end < work->ends[fit]; end++)
            add_row(&sums, &work->data, WINDOW_COLS, end, 1);
        for (; start < work->starts[fit]; start++)
            add_row(&sums, &work->data, WINDOW_COLS, start, -1);
        solve_by_cholesky(&sums, WINDOW_COLS + 1, terms + fit * (WINDOW_COLS + 1));
    }
}
