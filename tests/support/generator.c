/* generate() is a list of stages: ids, numbers, conditioning, targets, units, weights and gaps. */
#include "generator.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The description's seed serves as the state of the random numbers. */
typedef data_description description;

void *zeroed_array(size_t count, size_t size) {
    void *array = calloc(count ? count : 1, size);
    if (!array)
        abort();
    return array;
}

static size_t random_below(description *d, size_t count) {
    return (size_t)((double)count * random_uniform(&d->seed));
}

static double random_between(description *d, double least, double most) {
    return least + (most - least) * random_uniform(&d->seed);
}

static double random_cauchy(description *d) {
    return tan(acos(-1) * random_between(d, -0.5, 0.5));
}

/* The arrivals of a Poisson process before the time `mean`. */
static double random_count(description *d, double mean) {
    int count = -1;
    while (mean > 0) {
        mean += log1p(-random_uniform(&d->seed));
        count++;
    }
    return count;
}

static double on_grid(double value, double grid) {
    return grid > 0 ? grid * round(value / grid) + 0.0 : value; /* adding 0 turns -0 into 0 */
}

static size_t id_columns(const description *d) {
    size_t count = 0;
    while (count < MOST_ID_COLUMNS && d->levels[count] > 0)
        count++;
    return count;
}

/* What the level of a row's k-th id adds to y, and to its k-th number. */
static double level_effect(const description *d, const double *row, size_t k) {
    return sin(row[d->numbers + k] + 1.5 * (double)k);
}

static size_t draw_id(description *d, size_t i, size_t k, size_t first_id) {
    const size_t levels = d->levels[k], empty = k ? 0 : d->empty_levels;
    const size_t lone = k ? 0 : d->lone_levels, common = levels - empty - lone;
    if (d->rows - i <= lone)
        return levels - (d->rows - i);
    if (d->ids == IDS_BALANCED)
        return empty + (common > 0 ? i / (k + 1) % common : 0);
    if (d->ids == IDS_NESTED && k == 1)
        return first_id * levels / d->levels[0];
    if (d->ids == IDS_DISCONNECTED && k == 1 && levels > 1)
        return first_id % 2 + 2 * random_below(d, levels / 2);
    return empty + random_below(d, common);
}

static void draw_ids(description *d, const generated *data) {
    for (size_t i = 0; i < d->rows; i++) {
        double *ids = data->x + i * data->cols + d->numbers;
        for (size_t k = 0; k < id_columns(d); k++)
            ids[k] = (double)draw_id(d, i, k, (size_t)ids[0]);
    }
}

/* Level 0 is the baseline. The first rows visit each level, and after them each level is half as
   common as the one before. */
static size_t rare_level(description *d, const generated *data, size_t i) {
    const size_t last = d->numbers - 1;
    if (i == data->odd_row || last == 0)
        return last;
    return i < 2 * last ? i % last : (size_t)-log2(1 - random_uniform(&d->seed)) % last;
}

static double trend(description *d, const generated *data, size_t i, size_t j) {
    if (j == 0)
        return 1.7e9 + 86400 * ((double)i + random_uniform(&d->seed));
    if (j == 1)
        return 1995 + floor(30 * (double)i / (double)d->rows);
    return (i ? data->x[(i - 1) * data->cols + j] : 100) + 0.3 + random_normal(&d->seed);
}

/* `shared` is the normal value that the cells of a row have in common. */
static double normal_cell(description *d, double shared) {
    if (d->sparsity > 0 && random_uniform(&d->seed) < d->sparsity)
        return 0;
    const double own = random_normal(&d->seed);
    return d->mean + (d->spread > 0 ? d->spread : 1) *
                         (sqrt(d->correlation) * shared + sqrt(1 - d->correlation) * own);
}

static void draw_numbers(description *d, const generated *data) {
    for (size_t i = 0; i < d->rows; i++) {
        double *row = data->x + i * data->cols;
        const double shared = random_normal(&d->seed);
        const size_t level = d->cells == CELLS_RARE_LEVELS ? rare_level(d, data, i) : 0;
        for (size_t j = 0; j < d->numbers; j++) {
            row[j] = d->cells == CELLS_CAUCHY   ? random_cauchy(d)
                     : d->cells == CELLS_COUNTS ? random_count(d, 3 / pow((double)j + 1, 0.9))
                     : d->cells == CELLS_TRENDS ? trend(d, data, i, j)
                     : d->cells == CELLS_RARE_LEVELS && j > 0 ? (double)(j == level)
                                                              : normal_cell(d, shared);
            if (j < id_columns(d))
                row[j] += level_effect(d, row, j);
        }
    }
}

static void order_rows(description *d, const generated *data) {
    const size_t jump = 1 + random_below(d, d->rows);
    const double far = pow(10, random_between(d, 1, 4));
    for (size_t i = 0; i < d->rows; i++) {
        double *row = data->x + i * data->cols;
        if (d->order == ROWS_SORTED)
            row[0] = 4 * ((double)i + random_uniform(&d->seed)) / (double)d->rows - 2;
        if (d->order == ROWS_SHIFTING && i >= jump)
            row[0] += far;
        for (size_t j = 0; d->order == ROWS_OUTLIERS && i % 97 == 0 && j < d->numbers; j++)
            row[j] *= far;
    }
}

/* The columns' spreads fall from 1 to 1 / condition. Then each is rotated with the first and with
   another, so that scaling can't undo it. */
static void make_ill_conditioned(description *d, const generated *data) {
    const size_t count = d->numbers;
    for (size_t j = 1; j < count; j++) {
        const double spread = pow(d->condition, -(double)j / (double)(count - 1));
        for (size_t i = 0; i < d->rows; i++)
            data->x[i * data->cols + j] *= spread;
    }
    for (size_t step = 0; count > 0 && step < 2 * count; step++) {
        const size_t j = step % count, k = step < count ? 0 : random_below(d, count);
        const double sine = random_normal(&d->seed) / sqrt((double)count), length = hypot(1, sine);
        for (size_t i = 0; i < d->rows && j != k; i++) {
            double *row = data->x + i * data->cols;
            const double a = row[j], b = row[k];
            row[j] = (a + sine * b) / length;
            row[k] = (b - sine * a) / length;
        }
    }
}

static void round_numbers(const description *d, const generated *data) {
    for (size_t i = 0; i < d->rows; i++)
        for (size_t j = 0; j < d->numbers; j++)
            data->x[i * data->cols + j] = on_grid(data->x[i * data->cols + j], d->grid);
}

/* A timestamp's is for ten days, so that it doesn't swamp the others. */
static void draw_coefficients(description *d, const generated *data) {
    for (size_t t = 0; t < d->targets; t++)
        for (size_t j = t % 3; j < d->numbers; j += 3)
            data->coefficients[t * d->numbers + j] =
                (j % 2 ? -1 : 1) * (double)(1 + random_below(d, 3)) /
                (d->cells == CELLS_TRENDS && j == 0 ? 864000 : 1);
}

static void draw_targets(description *d, const generated *data) {
    for (size_t i = 0; i < d->rows; i++)
        for (size_t t = 0; t < d->targets; t++) {
            const double *row = data->x + i * data->cols;
            double y =
                d->intercept +
                d->noise * (d->cells == CELLS_CAUCHY ? random_cauchy(d) : random_normal(&d->seed));
            for (size_t j = 0; j < d->numbers; j++)
                y += row[j] * d->coefficients[t * d->numbers + j];
            for (size_t k = 0; k < id_columns(d); k++)
                y += level_effect(d, row, k);
            data->y[i * d->targets + t] = on_grid(y, d->target_grid);
        }
}

void generate_targets(data_description d, const generated *data) {
    d.seed = ~d.seed; /* so that the noise is not the numbers over again */
    draw_targets(&d, data);
}

static void add_sentinel(const description *d, const generated *data) {
    for (size_t j = 0; j < d->numbers && j < 5; j++)
        data->x[data->odd_row * data->cols + j] = 999999;
    for (size_t t = 0; t < d->targets; t++)
        data->y[data->odd_row * d->targets + t] = 999999;
}

/* Moves and scales one column, and returns its unit. */
static double change_units(description *d, column_units units, double *column, size_t stride) {
    const double offset = random_between(d, -units.offset, units.offset);
    const double unit = pow(10, random_between(d, -units.decades, units.decades));
    for (size_t i = 0; i < d->rows; i++)
        column[i * stride] = (column[i * stride] + offset) * unit;
    return unit;
}

static void change_all_units(description *d, const generated *data) {
    for (size_t j = 0; j < d->numbers; j++) {
        const double unit = change_units(d, d->x_units, data->x + j, data->cols);
        for (size_t t = 0; t < d->targets; t++)
            data->coefficients[t * d->numbers + j] /= unit;
    }
    for (size_t t = 0; t < d->targets; t++)
        change_units(d, d->y_units, data->y + t, d->targets);
}

static void draw_weights(description *d, const generated *data) {
    for (size_t i = 0; i < d->rows; i++) {
        data->weights[i] = d->least_weight * pow(10, random_between(d, 0, d->weight_decades));
        if (d->zero_weights == ZERO_WEIGHTS_REGULAR && i % 7 == 3 && i != data->odd_row)
            data->weights[i] = 0;
    }
}

static void poison_rows(description *d, const generated *data) {
    const size_t run = random_below(d, 2) ? 0 : random_below(d, d->rows + 1);
    size_t present = d->rows;
    for (size_t i = 0; i < d->rows && present > d->least_present; i++)
        if (random_below(d, 5) == 0 || (i >= run && i < run + d->rows / 2)) {
            data->x[i * data->cols + i % data->cols] = i % 2 ? NAN : INFINITY;
            data->y[i * d->targets] = i % 3 ? NAN : -INFINITY;
            data->weights[i] = 0;
            present--;
        }
}

static void lose_cells(description *d, double *cells, size_t count) {
    for (size_t k = 0; cells && d->missing > 0 && k < count; k++)
        if (random_uniform(&d->seed) < d->missing)
            cells[k] = NAN;
}

generated generate(data_description d) {
    generated data = {d.rows, d.numbers + id_columns(&d), d.targets,
                      .odd_row = random_below(&d, d.rows)};
    data.x = zeroed_array(d.rows * data.cols, sizeof(double));
    data.y = zeroed_array(d.rows * d.targets, sizeof(double));
    data.coefficients = zeroed_array(d.targets * d.numbers, sizeof(double));
    draw_ids(&d, &data);
    draw_numbers(&d, &data);
    if (d.order != ROWS_SHUFFLED)
        order_rows(&d, &data);
    if (d.condition > 0)
        make_ill_conditioned(&d, &data);
    round_numbers(&d, &data);
    if (d.coefficients)
        memcpy(data.coefficients, d.coefficients, d.targets * d.numbers * sizeof(double));
    else
        draw_coefficients(&d, &data);
    d.coefficients = data.coefficients;
    draw_targets(&d, &data);
    if (d.sentinel)
        add_sentinel(&d, &data);
    change_all_units(&d, &data);
    if (d.least_weight > 0) {
        data.weights = zeroed_array(d.rows, sizeof(double));
        draw_weights(&d, &data);
        if (d.zero_weights == ZERO_WEIGHTS_POISONED)
            poison_rows(&d, &data);
    }
    lose_cells(&d, data.x, d.rows * data.cols);
    lose_cells(&d, data.y, d.rows * d.targets);
    lose_cells(&d, data.weights, d.rows);
    return data;
}

void generated_free(generated *data) {
    free(data->x);
    free(data->y);
    free(data->weights);
    free(data->coefficients);
}

linreg_matrix generated_x(const generated *data) {
    return linreg_row_major(data->x, data->rows, data->cols);
}

linreg_matrix generated_y(const generated *data) {
    return linreg_row_major(data->y, data->rows, data->targets);
}

linreg_matrix generated_weights(const generated *data) {
    return data->weights ? linreg_vector(data->weights, data->rows) : linreg_none();
}
