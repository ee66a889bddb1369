/* Opening and measuring a sparse x, in time that grows with its entries alone.

   One pass adds up each column's cells and their squares. That is enough for most sparse data,
   whose means are small beside their spreads, and the products then read the caller's values. A
   column of timestamps, or one near the limits of a double, needs more care: a second pass finds
   the means in scaled units, a third the spreads about them, and the products read a copy of the
   values that is scaled, and centred wherever a column has no zeros. */
#include "solvers/sparse_rows.h"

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

typedef struct {
    lr_sparse_rows *x;
    bool intercept;
    lr_pulse *pulse;
    lr_moments *moments;
    column_sums *sums;
} measurer;

static const column_sums no_sums = {.least = INFINITY, .most = -INFINITY};

static double weight_of(const lr_sparse_rows *x, size_t row) {
    return x->roots ? x->roots[row] * x->roots[row] : 1;
}

/* A deviation is from the mean and in the scale that `about` has so far; without it, the value. */
static inline void add_cell(column_sums *sums, const lr_column *about, double weight,
                            double value) {
    const double deviation = about ? value * about->scale - about->mean.hi : value;
    sums->weight += weight;
    sums->sum += weight * deviation;
    sums->squares += weight * deviation * deviation;
    sums->least = value < sums->least ? value : sums->least;
    sums->most = value > sums->most ? value : sums->most;
    sums->cells++;
}

static inline void add_up_cells(const lr_sparse_rows *x, lr_entry_range row, column_sums *all) {
    for (size_t k = row.first; k < row.end; k++) {
        column_sums *sums = &all[lr_sparse_column(x, k)];
        if (sums->cell != 0)
            sums->largest_part = fmax(sums->largest_part, fabs(sums->cell));
        sums->cell += x->values[k];
    }
}

static linreg_status add_rows(const measurer *m, const lr_column *about) {
    const lr_sparse_rows x = *m->x;
    for (size_t j = 0; j < x.cols; j++)
        m->sums[j] = no_sums;
    for (size_t i = 0; i < x.rows; i++) {
        const lr_entry_range row = lr_sparse_entries(&x, i);
        const double weight = weight_of(&x, i);
        add_up_cells(&x, row, m->sums);
        const size_t ahead = lr_sparse_fetch_ahead(&x, row);
        for (size_t k = row.first; k < row.end; k++) {
            __builtin_prefetch(&m->sums[lr_sparse_column(&x, k + ahead)]);
            const size_t j = lr_sparse_column(&x, k);
            if (m->sums[j].cell != 0)
                add_cell(&m->sums[j], about ? about + j : NULL, weight, m->sums[j].cell);
            m->sums[j].cell = 0;
        }
        if (!lr_pulse_row(m->pulse, 1 + row.end - row.first, i + 1, x.rows))
            break;
    }
    return m->pulse->status;
}

/* A column's scale and range, with a mean of 0 for now. */
static lr_column range_of(const column_sums *sums, const lr_moments *moments) {
    const bool has_zeros = sums->cells < moments->rows;
    const double least = has_zeros ? fmin(sums->least, 0) : sums->least;
    const double most = has_zeros ? fmax(sums->most, 0) : sums->most;
    const double scale = lr_unit_scale(fmax(most, -least));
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

/* Describes the features from the first pass. Returns whether that pass is enough. */
static bool describe_plainly(const measurer *m) {
    bool enough = true;
    for (size_t j = 0; j < m->x->cols; j++) {
        const column_sums *sums = &m->sums[j];
        lr_column *column = &m->moments->columns[j];
        *column = range_of(sums, m->moments);
        enough = enough && isfinite(sums->sum) && column->scale < safe_magnitude &&
                 column->scale > 1 / safe_magnitude &&
                 sums->largest_part * column->scale <=
                     most_cancellation_in_cell * fmax(column->most, -column->least) &&
                 describe(sums, column->scale, m->moments, column);
    }
    return enough;
}

static linreg_status describe_carefully(const measurer *m) {
    for (int pass = 0; pass < 2; pass++) {
        LR_TRY(add_rows(m, m->moments->columns));
        for (size_t j = 0; j < m->x->cols; j++)
            describe(&m->sums[j], 1, m->moments, &m->moments->columns[j]);
    }
    return LINREG_OK;
}

static double scaled(const lr_column *column, bool centred, double value) {
    value *= column->scale;
    return centred ? (value - column->mean.hi) - column->mean.lo : value;
}

static bool is_full(const measurer *m, size_t j) {
    return m->sums[j].cells == m->x->rows;
}

/* The copy keeps the caller's indices. A cell's first entry takes its value, and the others 0. */
static linreg_status copy_values(const measurer *m, double *copy) {
    lr_sparse_rows *x = m->x;
    for (size_t i = 0; i < x->rows; i++) {
        const lr_entry_range row = lr_sparse_entries(x, i);
        add_up_cells(x, row, m->sums);
        for (size_t k = row.first; k < row.end; k++) {
            const size_t j = lr_sparse_column(x, k);
            const double cell = m->sums[j].cell;
            copy[k] = cell == 0
                          ? 0
                          : scaled(&m->moments->columns[j], m->intercept && is_full(m, j), cell);
            m->sums[j].cell = 0;
        }
        if (!lr_pulse_row(m->pulse, 1 + row.end - row.first, i + 1, x->rows))
            break;
    }
    x->values = copy;
    return m->pulse->status;
}

static linreg_status measure_features(lr_arena *arena, const lr_dataset *data, const measurer *m) {
    lr_sparse_rows *x = m->x;
    const lr_column *columns = m->moments->columns;
    LR_TRY(add_rows(m, NULL));
    const bool in_place = describe_plainly(m);
    if (!in_place) {
        LR_TRY(describe_carefully(m));
        for (size_t j = 0; j < x->cols; j++)
            if (!isfinite(m->sums[j].sum))
                return lr_find_bad_cell(data);
        double *copy = lr_take(arena, data->x.entries, sizeof *copy);
        LR_TRY(arena->status);
        LR_TRY(copy_values(m, copy));
    }
    for (size_t j = 0; j < x->cols; j++) {
        x->factors[j] = in_place ? columns[j].scale : 1;
        x->shifts[j] = m->intercept && (in_place || !is_full(m, j)) ? columns[j].mean.hi : 0;
    }
    return LINREG_OK;
}

/* Measures a column of y, and turns it into b. Returns whether it is finite. */
static bool measure_target(const measurer *m, double *y, lr_column *column) {
    const lr_sparse_rows *x = m->x;
    column_sums sums;
    for (int pass = 0; pass < 3; pass++) {
        sums = no_sums;
        for (size_t i = 0; i < x->rows; i++)
            add_cell(&sums, pass ? column : NULL, weight_of(x, i), y[i]);
        if (pass == 0)
            *column = range_of(&sums, m->moments);
        else
            describe(&sums, 1, m->moments, column);
    }
    for (size_t i = 0; i < x->rows; i++)
        y[i] = lr_sparse_root(x, i) * scaled(column, m->intercept, y[i]);
    return isfinite(sums.sum);
}

static double total_weight(const lr_sparse_rows *x) {
    lr_dd sum = lr_dd_of(x->roots ? 0 : (double)x->rows);
    for (size_t i = 0; x->roots && i < x->rows; i++)
        sum = lr_dd_add(sum, lr_dd_of(weight_of(x, i)));
    return sum.hi;
}

linreg_status lr_measure_sparse(lr_arena *arena, const lr_dataset *data, bool intercept,
                                lr_pulse *pulse, lr_sparse_rows *x, lr_mat y, lr_moments *moments) {
    *moments = (lr_moments){.features = x->cols,
                            .targets = y.cols,
                            .rows = x->rows,
                            .weight_scale = data->weight_scale,
                            .weight = total_weight(x),
                            .log_weights = data->log_weights,
                            .columns = lr_take(arena, x->cols + y.cols, sizeof(lr_column))};
    LR_TRY(arena->status);
    const lr_mark mark = lr_arena_mark(arena);
    const measurer m = {x, intercept, pulse, moments, lr_take(arena, x->cols, sizeof(column_sums))};
    LR_TRY(arena->status);
    LR_TRY(measure_features(arena, data, &m));
    if (x->values == data->x.values) /* no copy lies above the sums */
        lr_arena_rewind(arena, mark);
    for (size_t t = 0; t < y.cols && lr_pulse_add(pulse, 4 * y.rows); t++)
        if (!measure_target(&m, lr_col(y, t), &moments->columns[x->cols + t]))
            return lr_find_bad_cell(data);
    return pulse->status;
}

static void add_row(const lr_dataset *data, size_t row, lr_sparse_rows *x, lr_mat y) {
    const size_t i = x->rows++;
    if (x->sources)
        x->sources[i] = lr_source_row(&data->x, row);
    if (x->roots)
        x->roots[i] = sqrt(lr_row_weight(data, row) * data->weight_scale);
    for (size_t t = 0; t < y.cols; t++)
        lr_col(y, t)[i] = lr_view_cell(&data->y, row, t);
    const lr_entry_range entries = lr_sparse_entries(x, i);
    x->entries += entries.end - entries.first;
}

linreg_status lr_open_sparse_rows(lr_arena *arena, const lr_dataset *data, lr_pulse *pulse,
                                  lr_sparse_rows *x, lr_mat *y) {
    const lr_view *view = &data->x;
    *x = (lr_sparse_rows){.cols = view->cols,
                          .values = view->values,
                          .starts = view->row_starts,
                          .columns = view->columns,
                          .has_64_bits = view->kind == LR_VIEW_CSR64};
    if (view->depth > 0 || data->has_absent_rows)
        x->sources = lr_take(arena, data->present, sizeof *x->sources);
    if (lr_is_weighted(data))
        x->roots = lr_take(arena, data->present, sizeof *x->roots);
    x->factors = lr_take(arena, x->cols, sizeof *x->factors);
    x->shifts = lr_take(arena, x->cols, sizeof *x->shifts);
    *y = lr_take_mat(arena, data->present, data->targets);
    LR_TRY(arena->status);
    for (size_t row = 0; row < data->rows && lr_pulse_row(pulse, 1 + y->cols, row + 1, data->rows);
         row++)
        if (lr_row_is_present(data, row))
            add_row(data, row, x, *y);
    return pulse->status;
}
