/* Prediction. Dense rows go through dgemv, or dgemm for several targets: in place where BLAS can
   read them, and otherwise a tile at a time.

   No caller waits for another. A small batch goes in calls of dgemv so small that callers never
   meet inside BLAS. A large one goes in whole calls, which may use BLAS's threads, and in small
   ones whenever BLAS is busy. */
#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "model/predict_expanded.h"

#include <stdatomic.h>

typedef struct {
    const linreg_model *model;
    const lr_view *x;
    bool whole; /* it tries whole calls */
    bool wait;  /* for its turn at those, so that its bits don't depend on other callers */
} batch;

/* Sets each row of `out` to the value that the products are added to. */
static void start_rows(const linreg_model *model, bool centred, size_t rows, double *out) {
    for (size_t target = 0; target < model->problem.targets; target++) {
        const double start = centred ? model->fits[target].at_means : model->intercepts[target];
        if (model->problem.targets == 1)
            lr_kernels()->fill(start, out, rows);
        else
            for (size_t i = 0; i < rows; i++)
                out[i * model->problem.targets + target] = start;
    }
}

/* out += op(x) w, for the features from `first`. */
static void add_products(const batch *job, lr_mat x, lr_op op, size_t first, double *out) {
    const linreg_model *model = job->model;
    const lr_mat all =
        lr_mat_of(model->coefficients, model->problem.design.features, model->problem.targets);
    const lr_mat w = lr_part(all, first, 0, op == LR_AS_IS ? x.cols : x.rows, all.cols);
    if (job->whole && lr_add_product(x, op, w, job->wait, out))
        return;
    for (size_t target = 0; target < w.cols; target++)
        lr_gemv_tiled(x, op, lr_col(w, target), out + target, w.cols);
}

/* Whether a view's rows are contiguous, rather than its columns. */
static bool lies_by_rows(const lr_view *x) {
    return x->cols > 1 ? x->col_stride == 1 || x->row_stride != 1 : x->row_stride != 1;
}

/* The leading dimension with which BLAS can read a view in place, or 0 if it can't. */
static size_t blas_stride(const lr_view *x) {
    if (x->kind != LR_VIEW_F64 || x->depth > 0)
        return 0;
    const bool by_rows = lies_by_rows(x);
    const size_t length = by_rows ? x->cols : x->rows, vectors = by_rows ? x->rows : x->cols;
    const ptrdiff_t stride = by_rows ? x->row_stride : x->col_stride;
    if (by_rows && x->cols > 1 && x->col_stride != 1)
        return 0;
    if (vectors == 1)
        return lr_min(length, LR_MOST_CELLS);
    return stride >= (ptrdiff_t)length && stride <= INT32_MAX ? (size_t)stride : 0;
}

static void predict_in_place(const batch *job, size_t stride, size_t step, size_t first,
                             size_t count, double *out) {
    const lr_view *x = job->x;
    for (size_t done = 0; done < count; done += step) {
        const size_t rows = lr_min(step, count - done);
        double *values = (double *)x->values + (ptrdiff_t)(first + done) * x->row_stride;
        double *sums = out + done * job->model->problem.targets;
        start_rows(job->model, false, rows, sums);
        if (lies_by_rows(x))
            add_products(job, (lr_mat){values, x->cols, rows, stride}, LR_TRANSPOSED, 0, sums);
        else
            add_products(job, (lr_mat){values, rows, x->cols, stride}, LR_AS_IS, 0, sums);
    }
}

/* Converts and centres a tile at a time, on the stack. */
static void predict_tiles(const batch *job, size_t first, size_t count, double *out) {
    const linreg_model *model = job->model;
    const lr_view *x = job->x;
    enum {
        TILE_COLS = 32,
        TILE_CELLS = 4096
    };
    _Alignas(64) double tile[TILE_CELLS];
    double ones[TILE_COLS], zeros[TILE_COLS];
    for (size_t j = 0; j < TILE_COLS; j++) {
        ones[j] = 1;
        zeros[j] = 0;
    }
    const size_t step = TILE_CELLS / lr_round_up(lr_min(x->cols, TILE_COLS), 4) / LR_PAD * LR_PAD;
    for (size_t done = 0; done < count; done += step) {
        const size_t rows = lr_min(step, count - done);
        start_rows(model, model->centred, rows, out + done * model->problem.targets);
        for (size_t j = 0; j < x->cols; j += TILE_COLS) {
            const lr_mat cells = lr_mat_of(tile, rows, lr_min(TILE_COLS, x->cols - j));
            lr_view_read_columns(x, first + done, j, ones,
                                 model->centred ? model->means + j : zeros, cells);
            add_products(job, cells, LR_AS_IS, j, out + done * model->problem.targets);
        }
    }
}

/* Each step has so few rows that their part of `out` is still in the cache when BLAS adds to it. */
static void predict_large(batch *job, size_t stride, size_t first, size_t count, double *out) {
    static atomic_size_t callers;
    const size_t targets = job->model->problem.targets;
    /* BLAS's threads help only a lone caller. In a crowd, dgemm is cut small enough to do without.
     */
    const bool lone = callers++ == 0 || job->wait || lr_blas_threads() == 1;
    const size_t small_rows = LR_SMALL_PRODUCTS / (job->x->cols * targets);
    job->whole = lone || targets > 1;
    if (targets == 1)
        predict_in_place(job, stride, lone ? 1 << 18 : 1 << 12, first, count, out);
    else
        predict_in_place(job, stride, lone ? 1 << 12 : lr_max(small_rows, LR_PAD), first, count,
                         out);
    callers--;
}

static void predict_dense(const linreg_model *model, const lr_view *x, bool wait, size_t first,
                          size_t count, double *out) {
    const size_t stride = model->centred ? 0 : blas_stride(x), targets = model->problem.targets;
    const bool large = count > 1 && count * x->cols > LR_MOST_TILED_CELLS / targets;
    batch job = {model, x, large && targets > 1, wait};
    if (stride == 0)
        predict_tiles(&job, first, count, out);
    else if (large)
        predict_large(&job, stride, first, count, out);
    else
        predict_in_place(&job, stride, count, first, count, out);
}

/* Centring would fill a sparse row, so where b + w.x cancels it is summed in double-double. */
static void predict_sparse(const linreg_model *model, size_t target, const lr_view *x, size_t first,
                           size_t count, double *out) {
    const double *w = linreg_model_coefficients(model, target), *values = x->values;
    lr_dd b = lr_dd_of(model->centred ? model->fits[target].at_means : model->intercepts[target]);
    for (size_t j = 0; model->centred && j < x->cols; j++)
        b = lr_dd_subtract(b, lr_two_product(w[j], model->means[j]));
    for (size_t i = 0; i < count; i++) {
        const size_t row = lr_source_row(x, first + i), end = lr_row_start(x, row + 1);
        lr_dd sum = b;
        for (size_t k = lr_row_start(x, row); k < end; k++) {
            if (model->centred)
                sum = lr_dd_add(sum, lr_two_product(w[lr_entry_column(x, k)], values[k]));
            else
                sum.hi += w[lr_entry_column(x, k)] * values[k];
        }
        out[i * model->problem.targets + target] = sum.hi;
    }
}

static bool is_plain(const linreg_model *model) {
    return model->problem.design.plain && !model->effects;
}

static linreg_status predict_rows(const linreg_model *model, const lr_dataset *data, bool wait,
                                  size_t first, size_t count, double *out) {
    if (!is_plain(model))
        return lr_predict_expanded(model, data, first, count, out);
    if (!lr_view_is_sparse(&data->x))
        predict_dense(model, &data->x, wait, first, count, out);
    else
        for (size_t target = 0; target < model->problem.targets; target++)
            predict_sparse(model, target, &data->x, first, count, out);
    return LINREG_OK;
}

linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out) {
    return predict_rows(model, data, true, first, count, out);
}

static linreg_status check_and_predict(lr_arena *arena, const linreg_model *model,
                                       const linreg_matrix *x, double *out, size_t length) {
    lr_dataset data;
    LR_TRY(lr_open_dataset(arena, &model->problem.design, x, NULL, NULL, &data));
    if (data.rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("out", out, length, data.rows, model->problem.targets));
    return predict_rows(model, &data, false, 0, data.rows, out);
}

static linreg_status predict_any(const linreg_model *model, const linreg_matrix *x, double *out,
                                 size_t length) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = check_and_predict(&arena, model, x, out, length);
    lr_arena_free(&arena);
    return status;
}

linreg_status linreg_predict(const linreg_model *model, linreg_matrix x, double *out,
                             size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    /* A server asks for one row at a time, and the general checks would cost more than dgemv. */
    const double *row = lr_single_row(&x, model->problem.design.columns);
    if (!row || !is_plain(model) || model->centred || model->problem.targets > 1 || !out ||
        length == 0)
        return predict_any(model, &x, out, length);
    *out =
        model->intercepts[0] + lr_gemv_row(row, model->coefficients, model->problem.design.columns);
    return LINREG_OK;
}
