/* Prediction. Dense rows go through dgemv, or dgemm for several targets: in place where BLAS can
   read them, and otherwise a tile at a time.

   The rows are cut into calls by their shape alone, so that no other thread changes a bit. The
   calls are so small that BLAS runs each on one thread, and a large batch is shared among ours. */
#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "model/predict_expanded.h"

#include <stdatomic.h>

typedef struct {
    const linreg_model *model;
    const lr_view *x;
    bool by_gemm;
    size_t stride, step; /* with which BLAS reads x in place, or 0; and the rows of a call there */
    size_t first, count, task_rows;
    double *out;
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
    if (job->by_gemm)
        lr_gemm(1, w, LR_TRANSPOSED, x, op == LR_AS_IS ? LR_TRANSPOSED : LR_AS_IS, 1,
                lr_mat_of(out, w.cols, op == LR_AS_IS ? x.rows : x.cols));
    for (size_t target = 0; !job->by_gemm && target < w.cols; target++)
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

static void predict_in_place(const batch *job, size_t first, size_t count, double *out) {
    const lr_view *x = job->x;
    const size_t stride = job->stride, step = job->step;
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

static void predict_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const batch *job = context;
    const size_t done = task * job->task_rows, count = lr_min(job->task_rows, job->count - done);
    (job->stride ? predict_in_place : predict_tiles)(job, job->first + done, count,
                                                     job->out + done * job->model->problem.targets);
}

/* A call has so few rows that their part of `out` is still in the cache when BLAS adds to it. Where
   a small dgemm would have too few rows to be efficient, it is a large one, on BLAS's own threads.
 */
static void predict_dense(const linreg_model *model, const lr_view *x, size_t first, size_t count,
                          double *out) {
    static atomic_size_t callers;
    enum {
        CALL_ROWS = 1 << 12,
        FEWEST_ROWS = 64,
        TASK_PRODUCTS = 1 << 19
    };
    const size_t targets = model->problem.targets, products = lr_max(x->cols * targets, 1);
    const bool by_gemm = targets > 1 && count > 1 && count * products > LR_MOST_TILED_CELLS;
    const size_t small_rows = LR_SMALL_PRODUCTS / products / LR_PAD * LR_PAD;
    const bool pooled = by_gemm && small_rows < FEWEST_ROWS;
    const size_t step = by_gemm && !pooled ? lr_min(small_rows, CALL_ROWS) : CALL_ROWS;
    batch job = {model, x,     by_gemm, model->centred ? 0 : blas_stride(x), step, first,
                 count, count, NULL};
    job.out = out;
    if (pooled || count * products < 2 * (size_t)TASK_PRODUCTS) {
        predict_task(&job, 0, 0, 0);
        return;
    }
    job.task_rows = lr_round_up(TASK_PRODUCTS / products + 1, lr_min(step, LR_STEP));
    lr_loop loop = {lr_divide_up(count, job.task_rows), .work = predict_task, .context = &job};
    /* Threads help only a lone caller. */
    loop.workers =
        callers++ > 0 ? 1 : lr_min(lr_min(lr_blas_threads(), LR_MOST_WORKERS), loop.tasks);
    (void)lr_parallel(&loop, NULL);
    callers--;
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

linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out) {
    if (!is_plain(model))
        return lr_predict_expanded(model, data, first, count, out);
    if (!lr_view_is_sparse(&data->x))
        predict_dense(model, &data->x, first, count, out);
    else
        for (size_t target = 0; target < model->problem.targets; target++)
            predict_sparse(model, target, &data->x, first, count, out);
    return LINREG_OK;
}

static linreg_status predict_any(const linreg_model *model, const linreg_matrix *x, double *out,
                                 size_t length) {
    LR_ARENA(arena);
    lr_dataset data;
    LR_TRY(lr_open_dataset(arena, &model->problem.design, x, NULL, NULL, &data));
    if (data.rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("out", out, length, data.rows, model->problem.targets));
    return lr_predict_rows(model, &data, 0, data.rows, out);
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
