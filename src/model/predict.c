/* Prediction. Numbers go through dgemv, or dgemm for several targets: in place where BLAS can read
   them, and otherwise by *strips* of up to LR_STEP rows, with all their scratch on the stack.

   A strip goes through the design's parts. Numbers and their products are gathered in a tile for
   BLAS. A category has no indicators: its level looks up one coefficient, as an absorbed column's
   looks up one effect.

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

enum {
    TILE_COLS = LR_UNCHANGED,
    TILE_CELLS = 4096,
    NUMBER_CELLS = 2 * LR_COLUMNS_A_VARIABLE * LR_STEP,
    CALL_ROWS = 1 << 12, /* so few that their predictions are still in the cache when BLAS adds */
    FEWEST_GEMM_ROWS = 64,
    TASK_PRODUCTS = 1 << 19
};

typedef struct {
    const linreg_model *model;
    const lr_dataset *data;
    size_t first, count;
    double *out;
    bool by_gemm;
    size_t stride;          /* with which BLAS reads x in place, or 0 */
    size_t step, task_rows; /* the rows of a call or a strip, and of a task */
    atomic_bool lacking;    /* some row has no level or no value */
} prediction;

static bool is_plain(const linreg_model *model) {
    return model->problem.design.plain && !model->effects;
}

/* out += op(x) w, for the features from `first`. */
static void add_products(const prediction *job, lr_mat x, lr_op op, size_t first, double *out) {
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

static void predict_in_place(const prediction *job, size_t first, size_t rows, double *out) {
    const lr_view *x = &job->data->x;
    double *values = (double *)x->values + (ptrdiff_t)first * x->row_stride;
    if (lies_by_rows(x))
        add_products(job, (lr_mat){values, x->cols, rows, job->stride}, LR_TRANSPOSED, 0, out);
    else
        add_products(job, (lr_mat){values, rows, x->cols, job->stride}, LR_AS_IS, 0, out);
}

typedef struct {
    const prediction *job;
    size_t first, count;
    double *out;
    size_t feature, filled; /* the tile holds this many features from that one */
    const uint32_t *places; /* NULL if the part has no category */
    _Alignas(64) double tile[TILE_CELLS];
    double numbers[NUMBER_CELLS];
    bool lacking[LR_STEP]; /* the rows with no level or value */
    bool complete;         /* there are none */
} strip;

/* One row is kept contiguous, for which dgemv is quicker. */
static lr_mat tile_of(strip *rows) {
    return (lr_mat){rows->tile, rows->count, rows->filled, rows->count > 1 ? rows->job->step : 1};
}

static void flush_tile(strip *rows) {
    const linreg_model *model = rows->job->model;
    if (rows->filled > 0 && rows->count == 1 && model->problem.targets == 1)
        *rows->out += lr_gemv_row(rows->tile, model->coefficients + rows->feature, rows->filled);
    else if (rows->filled > 0)
        add_products(rows->job, tile_of(rows), LR_AS_IS, rows->feature, rows->out);
    rows->filled = 0;
}

/* Gives up to `count` features their columns in the tile. There is always room for one. */
static lr_mat extend_tile(strip *rows, size_t feature, size_t count) {
    const size_t room = rows->job->step > TILE_CELLS / TILE_COLS ? TILE_CELLS / LR_STEP : TILE_COLS;
    if (rows->filled == room || feature != rows->feature + rows->filled) {
        flush_tile(rows);
        rows->feature = feature;
    }
    count = lr_min(count, room - rows->filled);
    rows->filled += count;
    return lr_cols(tile_of(rows), rows->filled - count, count);
}

/* Adds neighbouring columns that are features as they stand. A derived one may have no value. */
static void add_columns(strip *rows, size_t column, size_t feature, size_t count) {
    const linreg_model *model = rows->job->model;
    for (size_t done = 0; done < count;) {
        const lr_mat to = extend_tile(rows, feature + done, count - done);
        lr_view_read_columns(&rows->job->data->x, rows->first, column + done, lr_ones,
                             model->centred ? model->means + feature + done : lr_zeros, to);
        for (size_t j = 0; j < to.cols; j++)
            for (size_t i = 0; column + done + j >= model->problem.design.columns && i < to.rows;
                 i++)
                if (!isfinite(lr_col(to, j)[i])) {
                    rows->lacking[i] = true;
                    rows->complete = false;
                }
        done += to.cols;
    }
}

static void add_dense(void *context, const double *high, const double *low, size_t feature) {
    strip *rows = context;
    double *to = extend_tile(rows, feature, 1).values;
    const double shift = rows->job->model->centred ? rows->job->model->means[feature] : 0;
    for (size_t i = 0; i < rows->count; i++)
        to[i] = (high[i] - shift) + (low ? low[i] : 0);
}

/* At a baseline the number is multiplied by 0, so that one which isn't finite still gives NaN. */
static void add_looked_up(void *context, const double *high, const double *low, size_t feature) {
    const strip *rows = context;
    const linreg_model *model = rows->job->model;
    const size_t targets = model->problem.targets;
    (void)low;
    for (size_t target = 0; target < targets; target++) {
        const double *w = model->coefficients + target * model->problem.design.features + feature;
        double *restrict out = rows->out + target;
        for (size_t i = 0; i < rows->count; i++) {
            const double chosen = rows->places[i] == LR_NO_PLACE ? 0 : w[rows->places[i]];
            out[i * targets] += high ? chosen * high[i] : chosen;
        }
    }
}

static void add_part(strip *rows, const lr_design_part *part) {
    const lr_dataset *data = rows->job->data;
    uint32_t places[LR_STEP];
    rows->places = lr_part_has_levels(&data->design, part) ? places : NULL;
    rows->complete &= !rows->places ||
                      lr_read_places(data, part, rows->first, rows->count, places, rows->lacking);
    const lr_mat room = {rows->numbers, rows->count, LR_COLUMNS_A_VARIABLE * part->order,
                         lr_round_up(rows->count, LR_PAD)};
    if (rows->places && part->order == 1 && part->count > 0)
        add_looked_up(rows, NULL, NULL, part->first);
    else
        rows->complete &= lr_multiply_out(data, part, rows->first, room, rows->lacking,
                                          rows->places ? add_looked_up : add_dense, rows);
    rows->places = NULL;
}

/* Columns that follow each other, and whose features do, are read together. */
static void add_parts(strip *rows) {
    const lr_design *design = &rows->job->data->design;
    size_t column = 0, feature = 0, waiting = design->plain ? design->columns : 0;
    for (lr_design_part part = {0}; !design->plain && lr_next_part(design, &part);) {
        const size_t own = lr_part_variable(design, &part, 0).column;
        const bool as_is = lr_part_is_column(design, &part);
        if (!as_is || own != column + waiting || waiting == 0) {
            add_columns(rows, column, feature, waiting);
            column = own;
            feature = part.first;
            waiting = 0;
        }
        if (as_is)
            waiting++;
        else
            add_part(rows, &part);
    }
    add_columns(rows, column, feature, waiting);
    flush_tile(rows);
}

static bool predict_strip(const prediction *job, size_t first, size_t count, double *out) {
    const linreg_model *model = job->model;
    const lr_dataset *data = job->data;
    const size_t targets = model->problem.targets;
    strip rows; /* which is too large to clear */
    rows.job = job;
    rows.first = first;
    rows.count = count;
    rows.out = out;
    rows.feature = rows.filled = 0;
    memset(rows.lacking, 0, count * sizeof(bool));
    rows.complete = true;
    add_parts(&rows);
    lr_predict_effects(model, data, first, count, out);
    const bool complete = lr_add_offset(data, first, count, targets, out) && rows.complete;
    lr_blank_empty_cells(model->empty_cells, data, first, count, targets, out);
    for (size_t cell = 0; !complete && cell < count * targets; cell++)
        if (rows.lacking[cell / targets])
            out[cell] = NAN;
    return complete;
}

/* What a prediction starts from. Looked-up features are never centred, so a centred model's start
   loses their part of the prediction at the means. */
static double start_of(const linreg_model *model, size_t target) {
    const lr_design *design = &model->problem.design;
    if (!model->centred)
        return model->intercepts[target];
    double start = model->fits[target].at_means;
    for (lr_design_part part = {0}; !design->plain && lr_next_part(design, &part);)
        if (lr_part_has_levels(design, &part))
            start -= lr_kernels()->dot(model->coefficients + target * design->features + part.first,
                                       model->means + part.first, part.count);
    return start;
}

/* The starts are found once, and wait in the task's last row until that is predicted. */
static void predict_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker, (void)slot;
    prediction *job = context;
    const size_t targets = job->model->problem.targets;
    const size_t end = lr_min((task + 1) * job->task_rows, job->count);
    double *starts = job->out + (end - 1) * targets;
    for (size_t target = 0; target < targets; target++)
        starts[target] = start_of(job->model, target);
    for (size_t done = task * job->task_rows; done < end; done += job->step) {
        const size_t rows = lr_min(job->step, end - done);
        double *out = job->out + done * targets;
        if (targets == 1)
            lr_kernels()->fill(*starts, out, rows);
        for (size_t i = 0; targets > 1 && i < rows; i++)
            for (size_t target = 0; target < targets; target++)
                out[i * targets + target] = starts[target];
        if (job->stride)
            predict_in_place(job, job->first + done, rows, out);
        else if (!predict_strip(job, job->first + done, rows, out))
            job->lacking = true;
    }
}

/* Chooses the rows of each call of BLAS, and of each task. Where a dgemm small enough for one
   thread would have too few rows to be efficient, one task makes large calls on BLAS's threads. */
static void cut_rows(prediction *job) {
    const linreg_model *model = job->model;
    const lr_design *design = &job->data->design;
    const size_t targets = model->problem.targets;
    const size_t products = lr_max(design->columns * targets, 1) * (is_plain(model) ? 1 : 2);
    const size_t small_rows = LR_SMALL_PRODUCTS / products / LR_PAD * LR_PAD;
    job->by_gemm = is_plain(model) && targets > 1 && job->count > 1 &&
                   job->count * products > LR_MOST_TILED_CELLS;
    const bool pooled = job->by_gemm && small_rows < FEWEST_GEMM_ROWS;
    job->stride = is_plain(model) && !model->centred ? blas_stride(&job->data->x) : 0;
    job->step = job->by_gemm && !pooled ? lr_min(small_rows, CALL_ROWS) : CALL_ROWS;
    if (!job->stride) {
        const size_t room = LR_COLUMNS_A_VARIABLE * lr_max(design->highest_order, 1);
        const bool wide = design->plain && design->columns > TILE_CELLS / LR_STEP;
        job->step =
            lr_min(wide ? TILE_CELLS / TILE_COLS : LR_STEP, NUMBER_CELLS / room / LR_PAD * LR_PAD);
    }
    const size_t worth =
        lr_max(TASK_PRODUCTS, design->features * targets); /* which start_of() reads */
    job->task_rows = pooled || job->count * products < 2 * worth
                         ? job->count
                         : lr_round_up(worth / products + 1, lr_min(job->step, LR_STEP));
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

/* It allocates nothing, and only a very large batch starts threads. */
linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out) {
    static atomic_size_t callers; /* of large batches: threads help only a lone one */
    const bool sparse = is_plain(model) && lr_view_is_sparse(&data->x);
    for (size_t target = 0; sparse && target < model->problem.targets; target++)
        predict_sparse(model, target, &data->x, first, count, out);
    if (sparse || count == 0)
        return LINREG_OK;
    prediction job = {model, data, first, count, .out = out};
    cut_rows(&job);
    if (job.task_rows == count) {
        predict_task(&job, 0, 0, 0);
    } else {
        lr_loop loop = {lr_divide_up(count, job.task_rows), 1, predict_task, .context = &job};
        if (callers++ == 0)
            loop.workers = lr_min(lr_min(lr_blas_threads(), LR_MOST_WORKERS), loop.tasks);
        (void)lr_parallel(&loop, NULL);
        callers--;
    }
    for (size_t i = 0; job.lacking && i < count; i++)
        if (isnan(out[i * model->problem.targets]) && lr_row_is_present(data, first + i))
            LR_TRY(lr_check_row_levels(data, first + i, &(bool){0}));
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
    const lr_view *row = &((const lr_both_forms *)&x)->view;
    if (row->kind != LR_VIEW_F64 || row->depth || row->picks || row->rows != 1 ||
        row->col_stride != 1 || row->cols != model->problem.design.columns || !row->values ||
        !is_plain(model) || model->centred || model->problem.targets > 1 || !out || length == 0)
        return predict_any(model, &x, out, length);
    *out = model->intercepts[0] + lr_gemv_row(row->values, model->coefficients, row->cols);
    return LINREG_OK;
}
