/* Prediction. Dense rows go through dgemv, or dgemm for several targets: in place where BLAS can
   read them, and otherwise a tile or a block at a time.

   dgemv is called on pieces so small that callers never meet inside BLAS. A large batch is shared
   among threads of our own, if no other caller has them. The pieces depend on the batch's shape
   alone, so its bits don't depend on who else is predicting. */
#include "base/parallel.h"
#include "linalg/linalg.h"
#include "model/model.h"

#include <stdatomic.h>

enum {
    TASK_CELLS = 1 << 17,
    CELLS_A_THREAD = 1 << 18,     /* fewer don't pay for starting it */
    MOST_GEMV_PRODUCTS = 1 << 20, /* past this, several targets are worth waiting for dgemm */
    FEWEST_GEMM_ROWS = 8
};

/* Some rows of plain, dense columns. */
typedef struct {
    const linreg_model *model;
    const lr_view *x;
    size_t first, count;
    double *out;
    size_t stride; /* with which BLAS can read x in place, or 0 */
    bool by_gemm;
    size_t task_rows;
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
static void add_products(const linreg_model *model, bool by_gemm, lr_mat x, lr_op op, size_t first,
                         double *out) {
    const size_t rows = op == LR_AS_IS ? x.rows : x.cols,
                 features = op == LR_AS_IS ? x.cols : x.rows;
    const lr_mat w =
        lr_mat_of(model->coefficients, model->problem.design.features, model->problem.targets);
    if (!by_gemm) {
        for (size_t target = 0; target < w.cols; target++)
            lr_gemv_tiled(x, op, lr_col(w, target) + first, out + target, w.cols);
        return;
    }
    lr_gemm(1, lr_part(w, first, 0, features, w.cols), LR_TRANSPOSED, x,
            op == LR_AS_IS ? LR_TRANSPOSED : LR_AS_IS, 1,
            lr_mat_of(out, model->problem.targets, rows));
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

static void predict_in_place(const batch *job, size_t first, size_t rows, double *out) {
    const lr_view *x = job->x;
    double *values = (double *)x->values + (ptrdiff_t)first * x->row_stride;
    start_rows(job->model, false, rows, out);
    if (lies_by_rows(x))
        add_products(job->model, job->by_gemm, (lr_mat){values, x->cols, rows, job->stride},
                     LR_TRANSPOSED, 0, out);
    else
        add_products(job->model, job->by_gemm, (lr_mat){values, rows, x->cols, job->stride},
                     LR_AS_IS, 0, out);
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
            add_products(model, job->by_gemm, cells, LR_AS_IS, j,
                         out + done * model->problem.targets);
        }
    }
}

static void predict_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker, (void)slot;
    const batch *job = context;
    const size_t done = task * job->task_rows, rows = lr_min(job->task_rows, job->count - done);
    (job->stride ? predict_in_place : predict_tiles)(job, job->first + done, rows,
                                                     job->out + done * job->model->problem.targets);
}

static void predict_dense(const linreg_model *model, const lr_view *x, size_t first, size_t count,
                          double *out) {
    static atomic_size_t large_batches; /* that are being predicted now */
    const size_t targets = model->problem.targets, cells = count * (x->cols + 1);
    batch job = {model, x, first, count, out, .stride = model->centred ? 0 : blas_stride(x)};
    job.by_gemm = targets > 1 && count >= FEWEST_GEMM_ROWS && cells > MOST_GEMV_PRODUCTS / targets;
    /* So few rows that their part of `out` stays in the cache, but whole pages of a column. */
    const size_t fewest = job.by_gemm || !lies_by_rows(x) ? 4096 : LR_PAD;
    job.task_rows = job.by_gemm ? fewest : lr_round_up(TASK_CELLS / (x->cols + 1) + 1, fewest);
    lr_loop loop = {lr_divide_up(count, job.task_rows), 1, predict_task, .context = &job};

    const bool large = !job.by_gemm && cells / CELLS_A_THREAD > 1;
    if (large && large_batches++ == 0)
        loop.workers = lr_min(lr_min(lr_blas_threads(), LR_MOST_WORKERS),
                              lr_min(cells / CELLS_A_THREAD, loop.tasks));
    lr_parallel(&loop, NULL);
    if (large)
        large_batches--;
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

/* Refuses a finite value that is no level, and spoils a row whose category is not finite. The
   products can't be left to do that, since a category of one level may have no feature. */
static linreg_status settle_bad_levels(const linreg_model *model, const lr_dataset *data,
                                       size_t first, size_t count, double *out) {
    for (size_t i = 0; i < count; i++) {
        bool finite = true;
        if (lr_row_is_present(data, first + i))
            LR_TRY(lr_check_row_levels(data, first + i, &finite));
        for (size_t target = 0; !finite && target < model->problem.targets; target++)
            out[i * model->problem.targets + target] = NAN;
    }
    return LINREG_OK;
}

static linreg_status predict_blocks(lr_arena *arena, const linreg_model *model,
                                    const lr_dataset *data, size_t first, size_t count,
                                    double *out) {
    const size_t features = model->problem.design.features;
    const lr_frame frame = lr_take_frame(arena, lr_dataset_width(data));
    lr_block block;
    LR_TRY(lr_block_init(arena, data, lr_min(lr_block_rows(data), count), &block));
    if (model->centred)
        memcpy(frame.shifts, model->means, features * sizeof(double));
    for (size_t done = 0; done < count; done += block.count) {
        const bool known =
            lr_block_read(&block, data, &frame, first + done, lr_min(block.capacity, count - done));
        lr_block_round(&block);
        start_rows(model, model->centred, block.count, out + done * model->problem.targets);
        add_products(model, false, lr_part(block.values, 0, 0, block.count, features), LR_AS_IS, 0,
                     out + done * model->problem.targets);
        if (!known)
            LR_TRY(settle_bad_levels(model, data, first + done, block.count,
                                     out + done * model->problem.targets));
    }
    return LINREG_OK;
}

static linreg_status predict_expanded(const linreg_model *model, const lr_dataset *data,
                                      size_t first, size_t count, double *out) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = predict_blocks(&arena, model, data, first, count, out);
    lr_arena_free(&arena);
    return status;
}

static void predict_plain(const linreg_model *model, const lr_view *x, size_t first, size_t count,
                          double *out) {
    if (!lr_view_is_sparse(x))
        predict_dense(model, x, first, count, out);
    else
        for (size_t target = 0; target < model->problem.targets; target++)
            predict_sparse(model, target, x, first, count, out);
}

linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out) {
    if (!model->problem.design.plain)
        return predict_expanded(model, data, first, count, out);
    predict_plain(model, &data->x, first, count, out);
    return LINREG_OK;
}

static linreg_status check_and_predict(const linreg_model *model, const linreg_matrix *x,
                                       double *out, size_t length) {
    lr_dataset data;
    LR_TRY(lr_dataset_open(&model->problem.design, x, NULL, NULL, &data));
    LR_TRY(lr_require_rows(&data));
    LR_TRY(lr_check_output("out", out, length, data.rows, model->problem.targets));
    return lr_predict_rows(model, &data, 0, data.rows, out);
}

linreg_status linreg_predict(const linreg_model *model, linreg_matrix x, double *out,
                             size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    /* A server asks for one row at a time, and the general checks would cost more than dgemv. */
    const double *row = lr_single_row(&x, model->problem.design.columns);
    if (!row || !model->problem.design.plain || model->centred || model->problem.targets > 1 ||
        !out || length == 0)
        return check_and_predict(model, &x, out, length);
    *out =
        model->intercepts[0] + lr_gemv_row(row, model->coefficients, model->problem.design.columns);
    return LINREG_OK;
}
