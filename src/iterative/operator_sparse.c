/* The operator's sparse rows, and their moments, in time that grows with the entries alone. */
#include "iterative/operator.h"

/* Sums over a column's entries, about its mean as that stands. The other cells are zeros. */
typedef struct {
    double scale, mean;
    double weight, sum, squares;
    double least, most;
    size_t entries;
} column_sums;

static void find_ranges(lr_vectors x, column_sums *columns) {
    for (size_t j = 0; j < x.length; j++)
        columns[j] = (column_sums){.least = INFINITY, .most = -INFINITY};
    for (size_t k = 0; k < x.starts[x.count]; k++) {
        column_sums *column = &columns[x.indices[k]];
        const double value = x.values[k];
        column->least = value < column->least ? value : column->least;
        column->most = value > column->most ? value : column->most;
        column->entries++;
    }
}

static void choose_scale(column_sums *column, size_t rows) {
    if (column->entries < rows) {
        column->least = column->least < 0 ? column->least : 0;
        column->most = column->most > 0 ? column->most : 0;
    }
    column->scale = lr_unit_scale(column->most > -column->least ? column->most : -column->least);
    column->least *= column->scale;
    column->most *= column->scale;
}

static void add_entries(const lr_sparse_rows *rows, column_sums *columns) {
    const lr_vectors x = rows->x;
    for (size_t i = 0; i < x.count; i++) {
        const double weight = rows->weights[i];
        for (size_t k = x.starts[i]; k < x.starts[i + 1]; k++) {
            column_sums *column = &columns[x.indices[k]];
            const double deviation = x.values[k] * column->scale - column->mean;
            column->weight += weight;
            column->sum += weight * deviation;
            column->squares += weight * deviation * deviation;
        }
    }
}

static lr_column column_of(const column_sums *sums, const lr_moments *moments) {
    lr_column column = {sums->scale, lr_dd_of(sums->least), 0, sums->least, sums->most};
    if (sums->least == sums->most)
        return column;
    const bool has_zeros = sums->entries < moments->rows && sums->weight < moments->weight;
    const double of_zeros = has_zeros ? moments->weight - sums->weight : 0;
    const double sum = sums->sum - of_zeros * sums->mean, error = sum / moments->weight;
    const double squares = sums->squares + of_zeros * sums->mean * sums->mean - sum * error;
    column.mean = lr_two_sum(sums->mean, error);
    column.norm = squares > 0 ? sqrt(squares) : 0;
    return column;
}

/* One pass finds the means, and a second the spreads about them and the means' own errors. */
static void measure_features(const lr_sparse_rows *rows, column_sums *sums, lr_moments *moments) {
    find_ranges(rows->x, sums);
    for (size_t j = 0; j < moments->features; j++)
        choose_scale(&sums[j], rows->x.count);
    add_entries(rows, sums);
    for (size_t j = 0; j < moments->features; j++) {
        sums[j].mean = sums[j].sum / moments->weight;
        sums[j].weight = sums[j].sum = sums[j].squares = 0;
    }
    add_entries(rows, sums);
    for (size_t j = 0; j < moments->features; j++)
        moments->columns[j] = column_of(&sums[j], moments);
}

/* Gives all of the moments but the features' columns, by measuring y as if it were x. */
static linreg_status measure_targets(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                     lr_moments *moments) {
    lr_dataset alone = *data;
    alone.x = data->y;
    alone.y = (lr_view){.kind = LR_VIEW_NONE};
    alone.design.columns = alone.design.features = data->targets;
    alone.design.attributes = NULL;
    alone.design.degree = 1;
    alone.targets = 0;
    lr_column *columns = lr_take(arena, lr_dataset_width(data), sizeof *columns);
    LR_TRY(arena->status);
    LR_TRY(lr_measure(arena, &alone, run, moments, NULL));
    memcpy(columns + data->design.features, moments->columns, data->targets * sizeof *columns);
    moments->columns = columns;
    moments->features = data->design.features;
    moments->targets = data->targets;
    return LINREG_OK;
}

static double scaled(const lr_column *column, bool centred, double value) {
    value *= column->scale;
    return centred ? (value - column->mean.hi) - column->mean.lo : value;
}

/* Only a column with no zeros can lie far from 0 for its spread, as timestamps do, and there the
   shift would cancel. Such a column can be centred where it is. */
static void scale_rows(lr_operator *op, const column_sums *sums) {
    const lr_vectors x = op->vectors;
    const lr_column *columns = op->moments.columns;
    for (size_t j = 0; op->intercept && j < x.length; j++)
        op->shifts[j] = sums[j].entries < x.count ? columns[j].mean.hi : 0;
    for (size_t i = 0; i < x.count; i++) {
        const double root = op->roots[i] = sqrt(op->roots[i]);
        for (size_t k = x.starts[i]; k < x.starts[i + 1]; k++) {
            const size_t j = x.indices[k];
            const bool centred = op->intercept && op->shifts[j] == 0;
            x.values[k] = root * scaled(&columns[j], centred, x.values[k]);
        }
        for (size_t t = 0; t < op->targets.cols; t++) {
            double *value = lr_col(op->targets, t) + i;
            *value = root * scaled(&columns[x.length + t], op->intercept, *value);
        }
    }
}

linreg_status lr_operator_copy_sparse(lr_arena *arena, const lr_run *run, lr_operator *op) {
    lr_sparse_rows rows;
    LR_TRY(lr_copy_sparse_rows(arena, op->data, &rows));
    LR_TRY(measure_targets(arena, op->data, run, &op->moments));
    const lr_mark mark = lr_arena_mark(arena);
    column_sums *sums = lr_take(arena, rows.x.length, sizeof *sums);
    LR_TRY(arena->status);
    measure_features(&rows, sums, &op->moments);
    op->vectors = rows.x;
    op->targets = rows.y;
    op->roots = rows.weights;
    scale_rows(op, sums);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
