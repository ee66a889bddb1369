#include "summary/precise.h"

#include "summary/tolerances.h"

enum {
    PANEL = 32 /* rows that stay in the cache while those above pass through */
};

lr_precise_gram lr_take_precise_gram(lr_arena *arena, size_t rows, size_t cols) {
    lr_dd *cells = lr_take_zeros(arena, rows + 1, cols * sizeof(lr_dd));
    return (lr_precise_gram){rows, cols, cells, cells ? cells + rows * cols : NULL};
}

void lr_move_sums(lr_dd *from, lr_dd *to, size_t count) {
    lr_precise_kernels()->axpy(lr_dd_of(1), from, to, count);
    memset(from, 0, count * sizeof *from);
}

void lr_move_gram(const lr_precise_gram *from, const lr_precise_gram *to) {
    for (size_t i = 0; i < to->rows; i++)
        lr_move_sums(lr_precise_cell(from, i, i), lr_precise_cell(to, i, i), to->cols - i);
    lr_move_sums(from->squares, to->squares, to->cols);
}

static bool is_rounding(lr_dd squares, double length) {
    return !(squares.hi > LR_DD_SUM_ERROR * length * length);
}

/* Takes what row k of the factor explains from row i of the matrix. */
static void eliminate(const lr_precise_gram *gram, size_t k, size_t i) {
    const lr_dd *from = lr_precise_cell(gram, k, i);
    if (from->hi != 0)
        lr_precise_kernels()->axpy((lr_dd){-from->hi, -from->lo}, from, lr_precise_cell(gram, i, i),
                                   gram->cols - i);
}

/* Divides a row by the root of its pivot. One step of Newton's method completes that root. */
static void finish_row(const lr_precise_gram *gram, size_t i, double length) {
    lr_dd *row = lr_precise_cell(gram, i, i), inverse = lr_dd_of(0);
    if (!is_rounding(*row, length)) {
        const double root = sqrt(row->hi);
        const double rest = lr_dd_subtract(*row, lr_two_product(root, root)).hi;
        inverse = lr_dd_divide(lr_dd_of(1), lr_two_sum(root, rest / (2 * root)));
    }
    for (size_t j = 0; j < gram->cols - i; j++)
        row[j] = lr_dd_multiply(row[j], inverse);
}

linreg_status lr_precise_cholesky(const lr_precise_gram *gram, const double *lengths,
                                  const lr_run *run, lr_mat factor, double *leftover) {
    for (size_t first = 0; first < gram->rows; first += PANEL) {
        const size_t end = lr_min(first + PANEL, gram->rows);
        if (first > 0)
            LR_TRY(lr_report_part(run, LINREG_STAGE_REDUCE, first, gram->rows));
        for (size_t k = 0; k < end; k++) {
            if (k >= first)
                finish_row(gram, k, lengths[k]);
            for (size_t i = lr_max(first, k + 1); i < end; i++)
                eliminate(gram, k, i);
        }
    }
    for (size_t j = 0; j < gram->cols; j++) {
        lr_dd left = gram->squares[j];
        for (size_t i = 0; i < gram->rows; i++) {
            const lr_dd cell = i <= j ? *lr_precise_cell(gram, i, j) : lr_dd_of(0);
            lr_col(factor, j)[i] = cell.hi;
            if (j >= gram->rows)
                left = lr_dd_subtract(left, lr_dd_multiply(cell, cell));
        }
        if (j >= gram->rows)
            leftover[j - gram->rows] = is_rounding(left, lengths[j]) ? 0 : left.hi;
    }
    return LINREG_OK;
}
