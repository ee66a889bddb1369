/* Prediction. Dense rows go through dgemv, or dgemm for several targets: in place where BLAS can
   read them, and otherwise a tile at a time.

   The rows are cut into calls by their shape alone, so that no other thread changes a bit. The
   calls are so small that BLAS runs each on one thread, and a large batch is shared among ours. */
#include "base/parallel.h"
#include "linalg/gate.h"
#include "linalg/linalg.h"
#include "model/effects.h"
#include "model/model.h"
#include "rows/derived.h"
#include "rows/empty_cells.h"
#include "rows/entries.h"
#include "rows/expand.h"
#include "rows/view_kind.h"

#include <stdatomic.h>

typedef struct {
    const linreg_model *model;
    const lr_view *x;
    bool by_gemm;
    size_t stride, step; /* with which BLAS reads x in place, or 0; and the rows of a call there */
    size_t first, count, task_rows;
    double *out;
} dense_job;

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
static void add_products(const dense_job *job, lr_mat x, lr_op op, size_t first, double *out) {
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
    if (x->kind != LR_VIEW_F64 || x->depth > 0 || x->picks > 0)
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

static void predict_in_place(const dense_job *job, size_t first, size_t count, double *out) {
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
static void predict_tiles(const dense_job *job, size_t first, size_t count, double *out) {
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

static void dense_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const dense_job *job = context;
    const size_t done = task * job->task_rows, count = lr_min(job->task_rows, job->count - done);
    (job->stride ? predict_in_place : predict_tiles)(job, job->first + done, count,
                                                     job->out + done * job->model->problem.targets);
}

/* A call has so few rows that their part of `out` is still in the cache when BLAS adds to it. Where
   a small dgemm would have too few rows to be efficient, it is a large one, on BLAS's own
   threads. */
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
    dense_job job = {model, x,     by_gemm, model->centred ? 0 : blas_stride(x), step, first,
                     count, count, NULL};
    job.out = out;
    if (pooled || count * products < 2 * (size_t)TASK_PRODUCTS) {
        dense_task(&job, 0, 0, 0);
        return;
    }
    job.task_rows = lr_round_up(TASK_PRODUCTS / products + 1, lr_min(step, LR_STEP));
    lr_loop loop = {lr_divide_up(count, job.task_rows), .work = dense_task, .context = &job};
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

/* Where the features are not just the columns, a *strip* of up to LR_STEP rows at a time goes
   through the design's parts, with all its scratch on the stack. Numbers and their products are
   gathered in a tile for dgemv. A category has no indicators: its level looks up one coefficient,
   as an absorbed column's looks up one effect. */

enum {
    STRIP_COLS = 8,
    NUMBER_CELLS = 2 * LR_COLUMNS_A_VARIABLE * LR_STEP,
    TASK_ROWS = 1 << 15,
    CELLS_A_THREAD = 1 << 18 /* fewer don't pay for starting it */
};

typedef struct {
    const linreg_model *model;
    const lr_dataset *data;
    size_t first, count;
    double *out;
    atomic_bool spoilt; /* some row has no level or no value */
} expanded_job;

typedef struct {
    const linreg_model *model;
    const lr_dataset *data;
    size_t first, count, padded;
    double *out;
    size_t feature, filled; /* the tile holds this many features from that one */
    size_t column, unread;  /* the last of which are these columns of x, still to be read */
    const uint32_t *places; /* NULL if the part has no category */
    _Alignas(64) double tile[STRIP_COLS * LR_STEP];
    double numbers[NUMBER_CELLS];
    bool spoilt[LR_STEP], sound; /* the rows with no level or value; whether there are none */
} strip;

static void read_columns(strip *job) {
    static const double ones[STRIP_COLS] = {1, 1, 1, 1, 1, 1, 1, 1}, zeros[STRIP_COLS] = {0};
    const size_t at = job->filled - job->unread;
    if (job->unread > 0)
        lr_view_read_columns(&job->data->x, job->first, job->column, ones,
                             job->model->centred ? job->model->means + job->feature + at : zeros,
                             (lr_mat){job->tile + at * LR_STEP, job->count, job->unread, LR_STEP});
    job->unread = 0;
}

static void flush_tile(strip *job) {
    const lr_problem *problem = &job->model->problem;
    read_columns(job);
    for (size_t target = 0; job->filled > 0 && target < problem->targets; target++)
        lr_gemv_tiled((lr_mat){job->tile, job->count, job->filled, LR_STEP}, LR_AS_IS,
                      job->model->coefficients + target * problem->design.features + job->feature,
                      job->out + target, problem->targets);
    job->filled = 0;
}

/* Returns the tile's column for a feature. */
static double *extend_tile(strip *job, size_t feature) {
    if (job->filled == STRIP_COLS || feature != job->feature + job->filled) {
        flush_tile(job);
        job->feature = feature;
    }
    return job->tile + LR_STEP * job->filled++;
}

static void add_column(strip *job, size_t column, size_t feature) {
    if (column != job->column + job->unread)
        read_columns(job);
    extend_tile(job, feature);
    job->column = job->unread++ == 0 ? column : job->column;
}

static void add_dense(void *context, const double *high, const double *low, size_t feature) {
    strip *job = context;
    double *to = extend_tile(job, feature);
    const double shift = job->model->centred ? job->model->means[feature] : 0;
    for (size_t i = 0; i < job->count; i++)
        to[i] = (high[i] - shift) + (low ? low[i] : 0);
}

/* A baseline's 0 is multiplied too, so that a number that isn't finite shows. */
static void add_sparse(void *context, const double *high, const double *low, size_t feature) {
    const strip *job = context;
    const size_t targets = job->model->problem.targets;
    (void)low;
    for (size_t target = 0; target < targets; target++) {
        const double *w =
            job->model->coefficients + target * job->model->problem.design.features + feature;
        double *restrict out = job->out + target;
        for (size_t i = 0; i < job->count; i++) {
            const double chosen = job->places[i] == LR_NO_PLACE ? 0 : w[job->places[i]];
            out[i * targets] += high ? chosen * high[i] : chosen;
        }
    }
}

static void add_part(strip *job, const lr_design_part *part) {
    const lr_design *design = &job->data->design;
    uint32_t places[LR_STEP];
    if (lr_part_is_column(design, part) &&
        lr_part_variable(design, part, 0).column < design->columns) {
        add_column(job, lr_part_variable(design, part, 0).column, part->first);
        return;
    }
    job->places = lr_part_has_levels(design, part) ? places : NULL;
    read_columns(job); /* first, since that brings whole rows into the cache in their order */
    if (job->places)
        job->sound &= lr_read_places(job->data, part, job->first, job->count, places, job->spoilt);
    const lr_mat room = {job->numbers, job->count, LR_COLUMNS_A_VARIABLE * part->order,
                         job->padded};
    job->sound &= lr_multiply_out(job->data, part, job->first, room, job->spoilt,
                                  job->places ? add_sparse : add_dense, job);
    job->places = NULL;
}

static void predict_strip(strip *job) {
    const linreg_model *model = job->model;
    job->sound = true;
    job->feature = job->filled = job->column = job->unread = 0;
    memset(job->spoilt, 0, job->count * sizeof(bool));
    for (lr_design_part part = {0}; lr_next_part(&job->data->design, &part);)
        add_part(job, &part);
    flush_tile(job);
    lr_predict_effects(model, job->data, job->first, job->count, job->out);
    job->sound &=
        lr_add_offset(job->data, job->first, job->count, model->problem.targets, job->out);
    lr_blank_empty_cells(model->empty_cells, job->data, job->first, job->count,
                         model->problem.targets, job->out);
    for (size_t cell = 0; !job->sound && cell < job->count * model->problem.targets; cell++)
        if (job->spoilt[cell / model->problem.targets])
            job->out[cell] = NAN;
}

/* What a prediction starts from. Looked-up features are never centred, so a centred model's start
   loses their part of the prediction at the means. */
static double start_of(const linreg_model *model, size_t target) {
    const lr_design *design = &model->problem.design;
    if (!model->centred)
        return model->intercepts[target];
    double start = model->fits[target].at_means;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        if (lr_part_has_levels(design, &part))
            start -= lr_kernels()->dot(model->coefficients + target * design->features + part.first,
                                       model->means + part.first, part.count);
    return start;
}

/* The starts are found once, and wait in the task's last row until that is predicted. */
static void expanded_task(void *context, size_t task, size_t worker, size_t slot) {
    expanded_job *all = context;
    const lr_design *design = &all->data->design;
    const size_t targets = all->model->problem.targets;
    const size_t columns = LR_COLUMNS_A_VARIABLE * lr_max(design->highest_order, 1);
    const size_t step = lr_min(LR_STEP, NUMBER_CELLS / columns / LR_PAD * LR_PAD);
    const size_t end = lr_min((task + 1) * TASK_ROWS, all->count);
    double *starts = all->out + (end - 1) * targets;
    strip job;
    job.model = all->model;
    job.data = all->data;
    (void)worker;
    (void)slot;
    for (size_t target = 0; target < targets; target++)
        starts[target] = start_of(all->model, target);
    for (size_t done = task * TASK_ROWS; done < end; done += step) {
        job.first = all->first + done;
        job.count = lr_min(step, end - done);
        job.padded = lr_round_up(job.count, LR_PAD);
        job.out = all->out + done * targets;
        for (size_t target = 0; target < targets; target++) {
            const double start = starts[target];
            for (size_t i = 0; i < job.count; i++)
                job.out[i * targets + target] = start;
        }
        predict_strip(&job);
        if (!job.sound)
            all->spoilt = true;
    }
}

/* As lr_predict_rows(). It allocates nothing, and only a very large batch starts threads. */
static linreg_status predict_expanded(const linreg_model *model, const lr_dataset *data,
                                      size_t first, size_t count, double *out) {
    static atomic_size_t large_callers; /* threads help only a lone one */
    expanded_job all = {model, data, first, count, out, false};
    lr_loop loop = {lr_divide_up(count, TASK_ROWS), 1, expanded_task, NULL, &all,
                    LINREG_STAGE_VALIDATE};
    const size_t worth = lr_min(count * data->design.columns / CELLS_A_THREAD, loop.tasks);
    if (worth > 1 && large_callers++ == 0)
        loop.workers = lr_min(lr_min(worth, lr_blas_threads()), LR_MOST_WORKERS);
    const linreg_status status = lr_parallel(&loop, NULL);
    if (worth > 1)
        large_callers--;
    for (size_t i = 0; all.spoilt && i < count; i++) {
        bool finite;
        if (isnan(out[i * model->problem.targets]) && lr_row_is_present(data, first + i))
            LR_TRY(lr_check_row_levels(data, first + i, &finite));
    }
    return status;
}

static bool is_plain(const linreg_model *model) {
    return model->problem.design.plain && !model->effects;
}

linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out) {
    if (!is_plain(model))
        return predict_expanded(model, data, first, count, out);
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
    const lr_both_forms given = {x};
    const lr_view *row = &given.view;
    if (row->kind != LR_VIEW_F64 || row->depth || row->picks || row->rows != 1 ||
        row->col_stride != 1 || row->cols != model->problem.design.columns || !row->values ||
        !is_plain(model) || model->centred || model->problem.targets > 1 || !out || length == 0)
        return predict_any(model, &x, out, length);
    *out = model->intercepts[0] + lr_gemv_row(row->values, model->coefficients, row->cols);
    return LINREG_OK;
}
