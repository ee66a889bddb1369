/* From the Gram matrix of [1 features targets] in double-double to its triangular factor.

   1. The largest category's levels are eliminated, and then the rest of the columns. Each level
      gives one row of a factor, which holds its means. (elimination.c)
   2. Those rows are a triangle but for the leading columns. From the last level to the first,
      Givens rotations move each level's leading entries into the rest's leading rows, which then
      reach only later levels.
   3. The row of the ones has the means, and what lies below it is the centred data's factor.

   With few other columns it takes the square of the levels, which is the factor's own size. */
#include "summary/reduce.h"

#include "summary/elimination.h"

static void rotate(double c, double s, double *restrict upper, double *restrict lower,
                   size_t count) {
    for (size_t j = 0; j < count; j++) {
        const double a = upper[j], b = lower[j];
        upper[j] = c * a + s * b;
        lower[j] = c * b - s * a;
    }
}

/* Spreads one of the rest's rows over all the columns. */
static void widen_rest(const lr_elimination *job, size_t i, double *to) {
    for (size_t k = 0; k < job->rest.cols; k++)
        to[lr_rest_column(job, k)] = lr_col(job->rounded, k)[i];
}

static void widen_level(const lr_elimination *job, size_t level, double *to) {
    const double root = to[job->leading + level] = sqrt(job->weights[level].hi);
    for (size_t k = 0; k < job->rest.cols; k++)
        to[lr_rest_column(job, k)] = root * lr_level_means(job, level)[k].hi;
}

/* Row i of the whole triangle is row i - 1 of the factor, and so with the columns. */
static void keep_row(const double *row, size_t i, lr_mat factor) {
    for (size_t j = i; i > 0 && j <= factor.cols; j++)
        lr_col(factor, j - 1)[i - 1] = row[j];
}

/* `rows` has a column of zeros for each leading row, and one more. */
static linreg_status triangulate(const lr_elimination *job, const lr_run *run, lr_mat rows,
                                 lr_mat factor) {
    double *row = lr_col(rows, job->leading);
    for (size_t k = 0; k < job->leading; k++)
        widen_rest(job, k, lr_col(rows, k));
    for (size_t level = job->levels; level-- > 0;) {
        const size_t own = job->leading + level;
        LR_TRY(lr_report_level(run, job->levels - 1 - level, job->levels));
        memset(row, 0, rows.rows * sizeof(double));
        widen_level(job, level, row);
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
    for (size_t k = 0; k < job->rest.rows; k++) {
        if (k >= job->leading)
            widen_rest(job, k, row);
        keep_row(k < job->leading ? lr_col(rows, k) : row, lr_rest_column(job, k), factor);
    }
    return LINREG_OK;
}

/* The levels of an interaction share their column's scale, so one level's squares can underflow. */
static linreg_status check_sizes(const lr_category_sums *all) {
    const lr_by_level across = all->sums.across;
    for (size_t s = 0; s < all->entries.sparse; s++) {
        const size_t j = all->entries.features[s];
        if (all->entries.entries[all->entries.owners[s]].column == LINREG_NOWHERE ||
            lr_category_product(all, 1 + j, 1 + j).hi > 0x1p-900)
            continue;
        for (size_t k = 0; k < all->sums.full.cols; k++)
            if (across.values[s * across.stride + k] != 0)
                return LR_FAIL(LINREG_ERROR_LIMIT,
                               "the values of feature %zu are under 1e-135 of those at its term's "
                               "other levels: bring them to like units",
                               j);
    }
    return LINREG_OK;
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
    LR_TRY(lr_sum_categories(arena, data, run, true, &all));
    LR_TRY(check_sizes(&all));
    lr_category_moments(&all, columns, &reduction->moments);
    lr_elimination job;
    LR_TRY(lr_eliminate(arena, &all, NULL, run, reduction->leftover, &job));
    const lr_mat rows = lr_take_mat(arena, 1 + reduction->factor.cols, job.leading + 1);
    LR_TRY(arena->status);
    LR_TRY(triangulate(&job, run, rows, reduction->factor));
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
