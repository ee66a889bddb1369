/* From the Gram matrix of [1 features targets] in double-double to its triangular factor.

   1. The features of the largest category share no rows, so their block is diagonal. Each of its
      levels gives a row of the factor at once, which holds the level's means, and is taken from the
      Gram matrix of the *rest* of the columns.
   2. Cholesky's method factors what is left of the rest, still in double-double.
   3. Those rows are a triangle but for the *leading* columns: the ones, and the features that come
      before the category. From the last level to the first, Givens rotations move each level's
      leading entries into the rest's leading rows, which then reach only later levels.
   4. The row of the ones has the means, and what lies below it is the centred data's factor.

   With few other columns it takes the square of the levels, which is the factor's own size. */
#include "reduce/categories.h"

#include "reduce/category_sums.h"
#include "reduce/precise.h"

enum {
    REPORT_EVERY = 64 /* levels */
};

typedef struct {
    const lr_category_sums *all;
    const lr_run *run;
    size_t leading, levels;
    lr_precise_gram rest;
    lr_mat level_rows; /* a column for each level: its row's entries in the rest, then its own */
    lr_mat rest_rows;  /* the factor of the rest */
} factoring;

/* The column of [1 features targets] that is the k-th of the rest. */
static size_t column_of(const factoring *job, size_t k) {
    return k < job->leading ? k : k + job->levels;
}

static linreg_status report_level(const factoring *job, size_t done) {
    return done % REPORT_EVERY == REPORT_EVERY - 1
               ? lr_report_part(job->run, LINREG_STAGE_REDUCE, done, job->levels)
               : LINREG_OK;
}

static void gather_rest(const factoring *job, double *lengths) {
    const lr_precise_gram *rest = &job->rest;
    for (size_t j = 0; j < rest->cols; j++) {
        rest->squares[j] = lr_category_product(job->all, column_of(job, j), column_of(job, j));
        lengths[j] = sqrt(rest->squares[j].hi);
        for (size_t i = 0; i < lr_min(j + 1, rest->rows); i++)
            *lr_precise_cell(rest, i, j) =
                lr_category_product(job->all, column_of(job, i), column_of(job, j));
    }
}

/* `sums` is scratch for a row of the rest. */
static void eliminate_level(const factoring *job, size_t level, lr_dd *sums) {
    const lr_precise_gram *rest = &job->rest;
    const size_t own = job->leading + level;
    const lr_dd weight = lr_category_product(job->all, own, own);
    if (!(weight.hi > 0x1p-960))
        return;
    double *row = lr_col(job->level_rows, level);
    row[rest->cols] = sqrt(weight.hi);
    for (size_t k = 0; k < rest->cols; k++) {
        sums[k] = lr_category_product(job->all, own, column_of(job, k));
        row[k] = sums[k].hi / row[rest->cols];
    }
    for (size_t k = 0; k < rest->cols; k++) {
        if (sums[k].hi == 0)
            continue;
        const lr_dd less_mean = lr_dd_divide((lr_dd){-sums[k].hi, -sums[k].lo}, weight);
        lr_precise_kernels()->axpy(less_mean, sums + k,
                                   k < rest->rows ? lr_precise_cell(rest, k, k) : rest->squares + k,
                                   k < rest->rows ? rest->cols - k : 1);
    }
}

static void rotate(double c, double s, double *restrict upper, double *restrict lower,
                   size_t count) {
    for (size_t j = 0; j < count; j++) {
        const double a = upper[j], b = lower[j];
        upper[j] = c * a + s * b;
        lower[j] = c * b - s * a;
    }
}

/* Spreads one of the rest's rows, whose entries are `step` apart, over all the columns. */
static void widen(const factoring *job, const double *from, size_t step, double *to) {
    for (size_t k = 0; k < job->rest.cols; k++)
        to[column_of(job, k)] = from[k * step];
}

/* Row i of the whole triangle is row i - 1 of the factor, and so with the columns. */
static void keep_row(const double *row, size_t i, lr_mat factor) {
    for (size_t j = i; i > 0 && j <= factor.cols; j++)
        lr_col(factor, j - 1)[i - 1] = row[j];
}

/* `rows` has a column of zeros for each leading row, and one more. */
static linreg_status triangulate(const factoring *job, lr_mat rows, lr_mat factor) {
    const lr_mat rest = job->rest_rows;
    double *row = lr_col(rows, job->leading);
    for (size_t k = 0; k < job->leading; k++)
        widen(job, rest.values + k, rest.stride, lr_col(rows, k));
    for (size_t level = job->levels; level-- > 0;) {
        const size_t own = job->leading + level;
        LR_TRY(report_level(job, job->levels - 1 - level));
        memset(row, 0, rows.rows * sizeof(double));
        widen(job, lr_col(job->level_rows, level), 1, row);
        row[own] = lr_col(job->level_rows, level)[job->rest.cols];
        for (size_t k = 0; k < job->leading; k++) {
            double *upper = lr_col(rows, k);
            if (row[k] == 0)
                continue;
            const double length = hypot(upper[k], row[k]), c = upper[k] / length,
                         s = row[k] / length;
            rotate(c, s, upper + k, row + k, job->leading - k);
            rotate(c, s, upper + own, row + own, rows.rows - own);
        }
        keep_row(row, own, factor);
    }
    for (size_t k = 0; k < rest.rows; k++) {
        if (k >= job->leading)
            widen(job, rest.values + k, rest.stride, row);
        keep_row(k < job->leading ? lr_col(rows, k) : row, column_of(job, k), factor);
    }
    return LINREG_OK;
}

static linreg_status factor_sums(lr_arena *arena, const lr_category_sums *all, const lr_run *run,
                                 lr_reduction *reduction) {
    const lr_mat factor = reduction->factor;
    factoring job = {all, run, 1 + all->entries.largest.first,
                     .levels = all->entries.largest.count};
    job.rest =
        lr_take_precise_gram(arena, 1 + factor.rows - job.levels, 1 + factor.cols - job.levels);
    job.level_rows = lr_take_mat(arena, job.rest.cols + 1, job.levels);
    job.rest_rows = lr_take_mat(arena, job.rest.rows, job.rest.cols);
    const lr_mat rows = lr_take_mat(arena, 1 + factor.cols, job.leading + 1);
    double *lengths = lr_take(arena, job.rest.cols, sizeof(double));
    lr_dd *scratch = lr_take(arena, job.rest.cols, sizeof(lr_dd));
    LR_TRY(arena->status);
    gather_rest(&job, lengths);
    for (size_t level = 0; level < job.levels; level++) {
        LR_TRY(report_level(&job, level));
        eliminate_level(&job, level, scratch);
    }
    LR_TRY(lr_precise_cholesky(&job.rest, lengths, run, job.rest_rows, reduction->leftover));
    return triangulate(&job, rows, factor);
}

linreg_status lr_reduce_categories(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                   lr_reduction *reduction) {
    const size_t features = data->design.features;
    lr_column *columns = lr_take(arena, lr_dataset_width(data), sizeof(lr_column));
    reduction->factor = lr_take_mat(arena, features, lr_dataset_width(data));
    reduction->leftover = lr_take(arena, data->targets, sizeof(double));
    LR_TRY(arena->status);
    const lr_mark mark = lr_arena_mark(arena);
    lr_category_sums all;
    LR_TRY(lr_sum_categories(arena, data, run, &all));
    lr_category_moments(&all, columns, &reduction->moments);
    LR_TRY(factor_sums(arena, &all, run, reduction));
    for (size_t j = 0; j < reduction->factor.cols; j++) {
        if (columns[j].norm > 0)
            continue;
        lr_mat_clear(lr_cols(reduction->factor, j, 1));
        if (j >= features)
            reduction->leftover[j - features] = 0;
    }
    reduction->gram_loss = 1;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
