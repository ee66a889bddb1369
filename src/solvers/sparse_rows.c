/* Passes over the entries of a sparse x: measuring its columns, and products with it. Each pass is
   cut into tasks of consecutive rows. A task has sums of its own for every column, and those are
   added up in the tasks' order. */
#include "solvers/sparse_rows.h"

/* ---- Rows and tasks ---- */

enum {
    LEAST_TASK_ENTRIES = 1 << 16, /* that are worth waking a thread for */
    MOST_TASK_ENTRIES = 1 << 25,  /* a tenth of a second */
    CACHED_ENTRIES = 1 << 18      /* past which they and their columns' sums leave the caches */
};

typedef struct {
    size_t first, end;
} range;

static inline size_t index_at(const void *indices, bool has_64_bits, size_t k) {
    return (size_t)(has_64_bits ? ((const int64_t *)indices)[k] : ((const int32_t *)indices)[k]);
}

static inline size_t column_of(const lr_sparse_rows *x, size_t entry) {
    return index_at(x->columns, x->has_64_bits, entry);
}

static inline range entries_of(const lr_sparse_rows *x, size_t row) {
    const size_t source = x->sources ? x->sources[row] : row;
    return (range){index_at(x->starts, x->has_64_bits, source),
                   index_at(x->starts, x->has_64_bits, source + 1)};
}

static inline double root_of(const lr_sparse_rows *x, size_t row) {
    return x->roots ? x->roots[row] : 1;
}

/* Starts to fetch the entries that come well after a row's. Returns how far past each of its own
   there is one whose column's sums are worth fetching too; or 0. */
static inline size_t fetch_ahead(const lr_sparse_rows *x, range row) {
    const size_t near = 32, far = 256;
    if (x->entries < CACHED_ENTRIES || x->sources || row.end + far > x->entries)
        return 0;
    for (size_t k = row.first + far; k < row.end + far; k += LR_CACHE_LINE / sizeof(double)) {
        __builtin_prefetch(x->values + k);
        __builtin_prefetch((const int32_t *)x->columns + (x->has_64_bits ? 2 * k : k));
    }
    return near;
}

/* With a thread for each task a pass takes entries / tasks + tasks * columns, which is least at the
   root of entries / columns. Threads share a power of two evenly. */
static size_t count_tasks(const lr_sparse_rows *x, size_t entries) {
    size_t tasks = 1;
    while (entries / tasks > MOST_TASK_ENTRIES ||
           entries / tasks / 2 >= lr_max(2 * tasks * x->cols, LEAST_TASK_ENTRIES))
        tasks *= 2;
    return tasks;
}

static range task_rows(size_t rows, size_t tasks, size_t task) {
    const size_t each = lr_divide_up(rows, tasks);
    return (range){lr_min(task * each, rows), lr_min((task + 1) * each, rows)};
}

static size_t count_slots(const lr_sparse_rows *x) {
    return lr_min(lr_loop_slots(x->workers), count_tasks(x, x->entries));
}

/* Only a long pass reports between its tasks. */
static linreg_status run_tasks(lr_arena *arena, const lr_sparse_rows *x, size_t entries,
                               lr_loop loop) {
    LR_TRY(lr_progress(arena, 3 * (double)(entries + x->cols)));
    loop.workers = lr_min(x->workers, loop.tasks);
    loop.stage = arena->stage;
    return arena->status = lr_parallel(&loop, entries > MOST_TASK_ENTRIES / 8 ? arena->run : NULL);
}

/* ---- Products ----

   Each row gathers from w to find its residual, and scatters that into the gradient. With many
   columns nearly every gather misses the near caches, so a column's w and gradient lie side by
   side, and the scatter finds its line already there. */

typedef struct {
    const lr_sparse_rows *x;
    lr_sparse_product product;
    size_t tasks;
    double total, squares[2 * LR_MOST_WORKERS]; /* of the residuals; and in each slot */
} multiplication;

/* Adds A^T r for some rows to the odd places of `pairs`, but for the shifts. Returns the sum of
   root * r, which those need. It is inlined for each width of index, so that no loop tests that. */
static inline __attribute__((always_inline)) double multiply_rows(const multiplication *job,
                                                                  bool has_64_bits, range rows,
                                                                  double *pairs, double *squares) {
    lr_sparse_rows x = *job->x;
    const lr_sparse_product p = job->product;
    const double shift = lr_kernels()->dot(x.shifts, p.w, x.cols);
    double sum = 0, own_squares = 0;
    x.has_64_bits = has_64_bits;
    for (size_t place = rows.first; place < rows.end; place++) {
        const size_t i = p.list ? p.list[place] : place;
        const range row = entries_of(&x, i);
        double even = -shift, odd = 0; /* two sums, so that neither waits for the other */
        size_t k = row.first;
        for (; k + 1 < row.end; k += 2) {
            even += x.values[k] * pairs[2 * column_of(&x, k)];
            odd += x.values[k + 1] * pairs[2 * column_of(&x, k + 1)];
        }
        if (k < row.end)
            even += x.values[k] * pairs[2 * column_of(&x, k)];
        const double residual = (p.b ? p.factor * p.b[i] : 0) - root_of(&x, i) * (even + odd);
        const double weighted = root_of(&x, i) * residual;
        const size_t ahead = p.list ? 0 : fetch_ahead(&x, row);
#pragma GCC unroll 2
        for (k = row.first; k < row.end; k++) {
            if (ahead)
                __builtin_prefetch(&pairs[2 * column_of(&x, k + ahead)]);
            pairs[2 * column_of(&x, k) + 1] += weighted * x.values[k];
        }
        sum += weighted;
        own_squares += residual * residual;
        if (p.r)
            p.r[i] = residual;
    }
    *squares = own_squares;
    return sum;
}

/* It leaves its part of the gradient at the start of its pairs. */
static void multiply_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    multiplication *job = context;
    const lr_sparse_rows *x = job->x;
    const range rows = task_rows(job->product.count, job->tasks, task);
    double *pairs = x->pairs + 2 * slot * x->cols, *squares = &job->squares[slot];
    for (size_t j = 0; j < x->cols; j++) {
        pairs[2 * j] = job->product.w[j] * x->factors[j];
        pairs[2 * j + 1] = 0;
    }
    const double sum = x->has_64_bits ? multiply_rows(job, true, rows, pairs, squares)
                                      : multiply_rows(job, false, rows, pairs, squares);
    for (size_t j = 0; j < x->cols; j++)
        pairs[j] = pairs[2 * j + 1] * x->factors[j] - sum * x->shifts[j];
}

static void collect_product(void *context, size_t slot) {
    multiplication *job = context;
    const size_t cols = job->x->cols;
    lr_kernels()->axpy(1, job->x->pairs + 2 * slot * cols, job->product.gradient, cols);
    job->total += job->squares[slot];
}

double lr_multiply_sparse(lr_arena *arena, const lr_sparse_rows *x, lr_sparse_product product) {
    const size_t entries = product.list ? x->entries / x->rows * product.count : x->entries;
    product.count = product.list ? product.count : x->rows;
    multiplication job = {x, product, .tasks = count_tasks(x, entries)};
    memset(product.gradient, 0, x->cols * sizeof(double));
    (void)run_tasks(arena, x, entries + product.count,
                    (lr_loop){job.tasks, 0, multiply_task, collect_product, .context = &job});
    return job.total;
}

/* A counting sort. Each start moves back from its column's end as the column fills. */
linreg_status lr_transpose_sparse(lr_arena *arena, const lr_sparse_rows *x, lr_vectors *columns) {
    const size_t ahead = 16; /* entries, whose places are fetched meanwhile */
    if (x->rows > UINT32_MAX)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "under an L1 penalty a wide sparse x can have %u rows, but this has %zu",
                       UINT32_MAX, x->rows);
    double *values = lr_take(arena, x->entries, sizeof *values);
    double *roots = lr_take(arena, x->rows, sizeof *roots);
    uint32_t *indices = lr_take(arena, x->entries, sizeof *indices);
    size_t *next = lr_take_zeros(arena, x->cols + 1, sizeof *next);
    *columns = (lr_vectors){x->cols,
                            x->rows,
                            .values = values,
                            .starts = next,
                            .indices = indices,
                            .roots = x->centred ? roots : NULL,
                            .weight = x->weight};
    for (size_t i = 0; i < x->rows; i++) {
        const range row = entries_of(x, i);
        LR_TRY(lr_progress_at(arena, 3 * (double)(1 + row.end - row.first), i, x->rows));
        for (size_t k = row.first; k < row.end; k++)
            next[column_of(x, k)]++;
    }
    for (size_t j = 0; j < x->cols; j++)
        next[j + 1] += next[j];
    for (size_t i = x->rows; i-- > 0;) {
        const range row = entries_of(x, i);
        LR_TRY(lr_progress_at(arena, 10 * (double)(1 + row.end - row.first), x->rows - i, x->rows));
        const size_t earliest = entries_of(x, x->sources ? i : 0).first;
        roots[i] = root_of(x, i);
        for (size_t k = row.end; k-- > row.first;) {
            const size_t j = column_of(x, k), place = --next[j];
            const size_t later = next[column_of(x, k - lr_min(ahead, k - earliest))];
            __builtin_prefetch(values + later);
            __builtin_prefetch(indices + later);
            indices[place] = (uint32_t)i;
            values[place] = x->values[k] * x->factors[j] * roots[i];
        }
    }
    return LINREG_OK;
}

/* ---- Measuring ----

   One pass adds up each column's cells and their squares. That is enough for most sparse data,
   whose means are small beside their spreads, and the products then read the caller's values. A
   column of timestamps, or one near the limits of a double, needs more care: a second pass finds
   the means in scaled units, a third the spreads about them, and the products read a copy of the
   values that is scaled, and centred wherever a column has no zeros. */

/* One pass is enough if centring cancels a column's squares by no more than the first factor, and
   adding up a cell's entries by no more than the second. */
static const double most_cancellation = 64, most_cancellation_in_cell = 1024;

/* Values between this and its inverse can be squared and added up without scaling. */
static const double safe_magnitude = 1e60;

/* Sums over the cells of a column that are not 0. They fill one line of the cache. */
typedef struct {
    double weight, sum, squares; /* of the deviations */
    double least, most;          /* in the caller's units */
    size_t cells;
    double cell;         /* the current row's, while its entries are added up */
    double largest_part; /* of any cell with several entries */
} column_sums;

static const column_sums no_sums = {.least = INFINITY, .most = -INFINITY};

typedef struct {
    const lr_sparse_rows *x;
    const lr_column *about; /* the means and scales of the deviations; NULL for the values */
    column_sums *total, *slots;
} measurement;

static inline void add_sums(column_sums *to, column_sums from) {
    to->weight += from.weight;
    to->sum += from.sum;
    to->squares += from.squares;
    to->least = from.least < to->least ? from.least : to->least;
    to->most = from.most > to->most ? from.most : to->most;
    to->cells += from.cells;
}

static inline void add_cell(column_sums *sums, const lr_column *about, double root, double value) {
    const double deviation = root * (about ? value * about->scale - about->mean.hi : value);
    add_sums(sums, (column_sums){root * root, root * deviation, deviation * deviation, value, value,
                                 .cells = 1});
}

static inline void add_up_cells(const lr_sparse_rows *x, range row, column_sums *all) {
    for (size_t k = row.first; k < row.end; k++) {
        column_sums *sums = &all[column_of(x, k)];
        if (sums->cell != 0)
            sums->largest_part = fmax(sums->largest_part, fabs(sums->cell));
        sums->cell += x->values[k];
    }
}

static void measure_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    const measurement job = *(const measurement *)context;
    const lr_sparse_rows x = *job.x;
    const range rows = task_rows(x.rows, count_tasks(&x, x.entries), task);
    column_sums *all = job.slots + slot * x.cols;
    for (size_t j = 0; j < x.cols; j++)
        all[j] = no_sums;
    for (size_t i = rows.first; i < rows.end; i++) {
        const range row = entries_of(&x, i);
        add_up_cells(&x, row, all);
        const size_t ahead = fetch_ahead(&x, row);
        for (size_t k = row.first; k < row.end; k++) {
            __builtin_prefetch(&all[column_of(&x, k + ahead)]);
            const size_t j = column_of(&x, k);
            if (all[j].cell != 0)
                add_cell(&all[j], job.about ? job.about + j : NULL, root_of(&x, i), all[j].cell);
            all[j].cell = 0;
        }
    }
}

static void collect_sums(void *context, size_t slot) {
    const measurement *job = context;
    const column_sums *from = job->slots + slot * job->x->cols;
    for (size_t j = 0; j < job->x->cols; j++) {
        add_sums(&job->total[j], from[j]);
        job->total[j].largest_part += from[j].largest_part;
    }
}

static linreg_status add_up_columns(lr_arena *arena, measurement job) {
    const lr_sparse_rows *x = job.x;
    const lr_mark mark = lr_arena_mark(arena);
    const size_t tasks = count_tasks(x, x->entries);
    job.slots = tasks > 1 ? lr_take(arena, count_slots(x), x->cols * sizeof no_sums) : job.total;
    for (size_t j = 0; tasks > 1 && j < x->cols; j++)
        job.total[j] = no_sums;
    LR_TRY(run_tasks(
        arena, x, x->entries + x->rows,
        (lr_loop){tasks, 0, measure_task, tasks > 1 ? collect_sums : NULL, .context = &job}));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* A column's scale and range, with a mean of 0 for now. */
static lr_column range_of(const column_sums *sums, const lr_moments *moments) {
    const bool has_zeros = sums->cells < moments->rows;
    const double least = has_zeros && sums->least > 0 ? 0 : sums->least;
    const double most = has_zeros && sums->most < 0 ? 0 : sums->most;
    const double scale = lr_unit_scale(most > -least ? most : -least);
    return (lr_column){.scale = scale, .least = least * scale, .most = most * scale};
}

/* Moves a column's mean by that of the deviations, and sets its norm. `scale` brings the sums to
   scaled units. Returns whether the norm has kept its digits. */
static bool describe(const column_sums *sums, double scale, const lr_moments *moments,
                     lr_column *column) {
    if (column->least == column->most) {
        column->mean = lr_dd_of(column->least);
        return true;
    }
    const double mean = column->mean.hi;
    const double of_zeros =
        sums->cells < moments->rows ? fmax(moments->weight - sums->weight, 0) : 0;
    const double sum = sums->sum * scale - of_zeros * mean, offset = sum / moments->weight;
    const double squares = sums->squares * scale * scale + of_zeros * mean * mean;
    column->mean = lr_two_sum(mean, offset);
    column->norm = sqrt(fmax(squares - sum * offset, 0));
    return squares <= most_cancellation * column->norm * column->norm;
}

/* Describes a feature from the first pass. Returns whether that is enough. */
static bool describe_plainly(const column_sums *sums, const lr_moments *moments,
                             lr_column *column) {
    *column = range_of(sums, moments);
    return isfinite(sums->sum) && column->scale < safe_magnitude &&
           column->scale > 1 / safe_magnitude &&
           sums->largest_part * column->scale <=
               most_cancellation_in_cell * (fabs(column->most) + fabs(column->least)) &&
           describe(sums, column->scale, moments, column);
}

static double scaled(const lr_column *column, bool centred, double value) {
    value *= column->scale;
    return centred ? (value - column->mean.hi) - column->mean.lo : value;
}

/* The copy keeps the caller's indices. A cell's first entry takes its value, and the others 0. */
static linreg_status copy_values(lr_arena *arena, const lr_dataset *data, const lr_column *columns,
                                 column_sums *all, lr_sparse_rows *x) {
    double *copy = lr_take(arena, data->x.entries, sizeof *copy);
    for (size_t i = 0; i < x->rows; i++) {
        const range row = entries_of(x, i);
        LR_TRY(lr_progress_at(arena, 10 * (double)(1 + row.end - row.first), i, x->rows));
        add_up_cells(x, row, all);
        for (size_t k = row.first; k < row.end; k++) {
            column_sums *sums = &all[column_of(x, k)];
            const bool centred = x->centred && sums->cells == x->rows;
            copy[k] = sums->cell == 0 ? 0 : scaled(&columns[column_of(x, k)], centred, sums->cell);
            sums->cell = 0;
        }
    }
    x->values = copy;
    return LINREG_OK;
}

static linreg_status measure_features(lr_arena *arena, const lr_dataset *data, lr_sparse_rows *x,
                                      const lr_moments *moments) {
    lr_column *columns = moments->columns;
    const lr_mark mark = lr_arena_mark(arena);
    column_sums *sums = lr_take(arena, x->cols, sizeof *sums);
    LR_TRY(arena->status);
    LR_TRY(add_up_columns(arena, (measurement){x, .total = sums}));
    bool in_place = true;
    for (size_t j = 0; j < x->cols; j++)
        in_place &= describe_plainly(&sums[j], moments, &columns[j]);
    for (int pass = 0; !in_place && pass < 2; pass++) {
        LR_TRY(add_up_columns(arena, (measurement){x, columns, .total = sums}));
        for (size_t j = 0; j < x->cols; j++) {
            if (!isfinite(sums[j].sum))
                return lr_find_bad_cell(data);
            describe(&sums[j], 1, moments, &columns[j]);
        }
    }
    for (size_t j = 0; j < x->cols; j++) {
        x->factors[j] = in_place ? columns[j].scale : 1;
        x->shifts[j] = x->centred && (in_place || sums[j].cells < x->rows) ? columns[j].mean.hi : 0;
    }
    if (!in_place)
        return copy_values(arena, data, columns, sums, x);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Measures a column of y, and turns it into b. Returns whether it is finite. */
static bool measure_target(const lr_sparse_rows *x, const lr_moments *moments, double *y,
                           lr_column *column) {
    column_sums sums;
    for (int pass = 0; pass < 3; pass++) {
        sums = no_sums;
        for (size_t i = 0; i < x->rows; i++)
            add_cell(&sums, pass ? column : NULL, root_of(x, i), y[i]);
        if (pass == 0)
            *column = range_of(&sums, moments);
        else
            describe(&sums, 1, moments, column);
    }
    for (size_t i = 0; i < x->rows; i++)
        y[i] = root_of(x, i) * scaled(column, x->centred, y[i]);
    return isfinite(sums.sum);
}

/* Lists the rows that are present, and copies theirs of y. Returns their weight. */
static double list_rows(lr_arena *arena, const lr_dataset *data, lr_sparse_rows *x, lr_mat y) {
    lr_dd weight = lr_dd_of(x->roots ? 0 : (double)data->present);
    for (size_t row = 0; row < data->rows; row++) {
        if (lr_progress_at(arena, 10 * (double)y.cols, row, data->rows) != LINREG_OK)
            break;
        if (!lr_row_is_present(data, row))
            continue;
        const size_t i = x->rows++;
        if (x->sources)
            x->sources[i] = lr_source_row(&data->x, row);
        if (x->roots) {
            x->roots[i] = sqrt(lr_row_weight(data, row) * data->weight_scale);
            weight = lr_dd_add(weight, lr_dd_of(x->roots[i] * x->roots[i]));
        }
        for (size_t t = 0; t < y.cols; t++)
            lr_col(y, t)[i] = lr_view_cell(&data->y, row, t);
        x->entries += entries_of(x, i).end - entries_of(x, i).first;
    }
    return weight.hi;
}

linreg_status lr_open_sparse_rows(lr_arena *arena, const lr_dataset *data, size_t threads,
                                  lr_sparse_rows *x, lr_mat *b, lr_moments *moments) {
    const lr_view *view = &data->x;
    *x = (lr_sparse_rows){.cols = view->cols,
                          .values = view->values,
                          .starts = view->row_starts,
                          .columns = view->columns,
                          .has_64_bits = view->kind == LR_VIEW_CSR64,
                          .centred = data->design.intercept,
                          .workers = lr_min(threads, LR_MOST_WORKERS)};
    if (view->depth > 0 || data->has_absent_rows)
        x->sources = lr_take(arena, data->present, sizeof *x->sources);
    if (lr_is_weighted(data))
        x->roots = lr_take(arena, data->present, sizeof *x->roots);
    x->factors = lr_take(arena, x->cols, sizeof *x->factors);
    x->shifts = lr_take(arena, x->cols, sizeof *x->shifts);
    *b = lr_take_mat(arena, data->present, data->targets);
    *moments = (lr_moments){.features = x->cols,
                            .targets = b->cols,
                            .rows = data->present,
                            .weight_scale = data->weight_scale,
                            .log_weights = data->log_weights,
                            .columns = lr_take(arena, x->cols + b->cols, sizeof(lr_column))};
    moments->weight = x->weight = list_rows(arena, data, x, *b);
    LR_TRY(arena->status);
    LR_TRY(measure_features(arena, data, x, moments));
    for (size_t t = 0; t < b->cols; t++) {
        LR_TRY(lr_progress(arena, 20 * (double)b->rows));
        if (!measure_target(x, moments, lr_col(*b, t), &moments->columns[x->cols + t]))
            return lr_find_bad_cell(data);
    }
    x->pairs = lr_take(arena, count_slots(x), 2 * x->cols * sizeof(double));
    return arena->status;
}
