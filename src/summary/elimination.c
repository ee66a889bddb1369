#include "summary/elimination.h"

#include "summary/precise.h"

typedef struct {
    const lr_category_sums *all;
    const bool *kept;
    size_t terms;
} gram_matrix;

static lr_dd product(const gram_matrix *gram, size_t i, size_t j) {
    if (gram->kept && ((i < gram->terms && !gram->kept[i]) || (j < gram->terms && !gram->kept[j])))
        return lr_dd_of(0);
    return lr_category_product(gram->all, i, j);
}

static void gather_rest(const gram_matrix *gram, const lr_elimination *job, double *lengths) {
    const lr_precise_gram *rest = &job->rest;
    for (size_t j = 0; j < rest->cols; j++) {
        const size_t column = lr_rest_column(job, j);
        rest->squares[j] = product(gram, column, column);
        lengths[j] = sqrt(rest->squares[j].hi);
        for (size_t i = 0; i < lr_min(j + 1, rest->rows); i++)
            *lr_precise_cell(rest, i, j) = product(gram, lr_rest_column(job, i), column);
    }
}

/* A level meets few of the other categories' levels, so its zeros are skipped. */
static void eliminate_level(const gram_matrix *gram, const lr_elimination *job, size_t level) {
    const lr_precise_gram *rest = &job->rest;
    const size_t own = job->leading + level;
    const lr_dd weight = product(gram, own, own);
    if (!(weight.hi > 0x1p-960))
        return;
    job->weights[level] = weight;
    lr_dd *means = lr_level_means(job, level);
    for (size_t k = rest->cols; k-- > 0;) {
        const lr_dd sum = product(gram, own, lr_rest_column(job, k));
        if (sum.hi == 0)
            continue;
        means[k] = lr_dd_divide(sum, weight);
        lr_precise_kernels()->axpy(lr_dd_scale(sum, -1), means + k,
                                   k < rest->rows ? lr_precise_cell(rest, k, k) : rest->squares + k,
                                   k < rest->rows ? rest->cols - k : 1);
    }
}

linreg_status lr_eliminate(lr_arena *arena, const lr_category_sums *all, const bool *kept,
                           const lr_run *run, double *leftover, lr_elimination *job) {
    const lr_dataset *data = all->entries.data;
    const gram_matrix gram = {all, kept, 1 + data->design.features};
    job->leading = 1 + all->entries.largest.first;
    job->levels = all->entries.largest.count;
    const size_t rows = gram.terms - job->levels, cols = rows + data->targets;
    job->rest = lr_take_precise_gram(arena, rows, cols);
    job->rounded = lr_take_mat(arena, rows, cols);
    job->weights = lr_take_zeros(arena, job->levels, sizeof(lr_dd));
    job->means = lr_take_zeros(arena, job->levels, cols * sizeof(lr_dd));
    double *lengths = lr_take(arena, cols, sizeof(double));
    LR_TRY(arena->status);
    gather_rest(&gram, job, lengths);
    for (size_t level = 0; level < job->levels; level++) {
        LR_TRY(lr_report_level(run, level, job->levels));
        eliminate_level(&gram, job, level);
    }
    return lr_precise_cholesky(&job->rest, lengths, run, job->rounded, leftover);
}
