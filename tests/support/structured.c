#include "structured.h"

#include "check.h"

#include <math.h>
#include <stdlib.h>

static const double sentinel = 999999;

static void *zeros(size_t count, size_t size) {
    void *array = calloc(count + 1, size);
    if (!array)
        abort();
    return array;
}

static double random_cauchy(uint64_t *seed) {
    return tan(acos(-1) * (random_uniform(seed) - 0.5));
}

/* The arrivals of a Poisson process before the time `mean`. */
static double random_count(uint64_t *seed, double mean) {
    int count = -1;
    while (mean > 0) {
        mean += log1p(-random_uniform(seed));
        count++;
    }
    return count;
}

/* Level 0 is the baseline. The first rows visit each level, and after them each level is half as
   common as the one before. */
static size_t random_level(structured *s, size_t row) {
    const size_t last = s->cols - 1;
    if (row == s->odd_row || last == 0)
        return last;
    return row < 2 * last ? row % last : (size_t)-log2(1 - random_uniform(&s->seed)) % last;
}

static double trend(structured *s, size_t row, size_t col) {
    if (col == 0)
        return 1.7e9 + 86400 * ((double)row + random_uniform(&s->seed));
    if (col == 1)
        return 1995 + floor(30 * (double)row / (double)s->rows);
    return (row ? s->x[(row - 1) * s->cols + col] : 100) + 0.3 + random_normal(&s->seed);
}

/* The size of a column's values, by which its coefficient is divided. */
static double random_unit(structured *s, size_t col) {
    if (s->kind == STRUCTURE_MIXED_UNITS)
        return pow(10, 12 * random_uniform(&s->seed) - 6);
    return s->kind == STRUCTURE_TRENDS && col == 0 ? 864000 : 1;
}

static double random_cell(structured *s, size_t row, size_t col, double shared, size_t level) {
    switch (s->kind) {
    case STRUCTURE_HEAVY_TAILS:
        return random_cauchy(&s->seed);
    case STRUCTURE_COUNTS:
        return random_count(&s->seed, 3 / pow((double)col + 1, 0.9));
    case STRUCTURE_RARE_LEVELS:
        return col == 0 ? shared : (double)(col == level);
    case STRUCTURE_EXACT_FIT:
        return floor(19 * random_uniform(&s->seed)) - 9;
    case STRUCTURE_TRENDS:
        return trend(s, row, col);
    case STRUCTURE_CORRELATED:
        return sqrt(0.9) * shared + sqrt(0.1) * random_normal(&s->seed);
    default:
        return random_normal(&s->seed);
    }
}

static double random_noise(structured *s) {
    if (s->kind == STRUCTURE_EXACT_FIT)
        return 0;
    return s->kind == STRUCTURE_HEAVY_TAILS ? random_cauchy(&s->seed) : random_normal(&s->seed);
}

static void make_row(structured *s, size_t row, const double *units) {
    double *x = s->x + row * s->cols, *y = s->y + row * s->targets;
    const double shared = random_normal(&s->seed);
    const size_t level = s->kind == STRUCTURE_RARE_LEVELS ? random_level(s, row) : 0;
    for (size_t j = 0; j < s->cols; j++)
        x[j] = random_cell(s, row, j, shared, level) *
               (s->kind == STRUCTURE_MIXED_UNITS ? units[j] : 1);
    for (size_t t = 0; t < s->targets; t++) {
        y[t] = 3 + random_noise(s);
        for (size_t j = 0; j < s->cols; j++)
            y[t] += x[j] * s->truth[t * s->cols + j];
    }
    if (s->weights && (row % 7 != 3 || row == s->odd_row))
        s->weights[row] = pow(10, 2 * random_uniform(&s->seed) - 1);
}

static void add_sentinel(const structured *s) {
    for (size_t j = 0; j < s->cols && j < 5; j++)
        s->x[s->odd_row * s->cols + j] = sentinel;
    for (size_t t = 0; t < s->targets; t++)
        s->y[s->odd_row * s->targets + t] = sentinel;
}

structured structured_make(structured given) {
    structured s = given;
    s.targets = s.targets ? s.targets : 1;
    s.x = zeros(s.rows * s.cols, sizeof(double));
    s.y = zeros(s.rows * s.targets, sizeof(double));
    s.weights = s.weighted ? zeros(s.rows, sizeof(double)) : NULL;
    s.truth = zeros(s.targets * s.cols, sizeof(double));
    s.odd_row = (size_t)((double)s.rows * random_uniform(&s.seed));
    double *units = zeros(s.cols, sizeof *units);
    for (size_t j = 0; j < s.cols; j++)
        units[j] = random_unit(&s, j);
    for (size_t t = 0; t < s.targets; t++)
        for (size_t j = t % 3; j < s.cols; j += 3)
            s.truth[t * s.cols + j] =
                (j % 2 ? -1 : 1) * (1 + floor(3 * random_uniform(&s.seed))) / units[j];
    for (size_t row = 0; row < s.rows; row++)
        make_row(&s, row, units);
    if (s.kind == STRUCTURE_SENTINEL_ROW)
        add_sentinel(&s);
    free(units);
    s.seed = given.seed;
    return s;
}

static void free_csr(const structured *s) {
    free(s->values);
    free(s->row_starts);
    free(s->columns);
}

void structured_free(structured *s) {
    free(s->x);
    free(s->y);
    free(s->weights);
    free(s->truth);
    free_csr(s);
}

const char *structure_name(structure kind) {
    static const char *const names[STRUCTURE_COUNT] = {"Gaussian", "a sentinel row", "heavy tails",
                                                       "counts",   "rare levels",    "an exact fit",
                                                       "trends",   "mixed units",    "correlated"};
    return names[kind];
}

linreg_matrix structured_x(const structured *s) {
    return linreg_row_major(s->x, s->rows, s->cols);
}

linreg_matrix structured_csr(structured *s) {
    free_csr(s);
    s->values = zeros(s->rows * s->cols, sizeof(double));
    s->columns = zeros(s->rows * s->cols, sizeof(int32_t));
    s->row_starts = zeros(s->rows + 1, sizeof(int32_t));
    size_t end = 0;
    for (size_t i = 0; i < s->rows; i++) {
        for (size_t j = 0; j < s->cols; j++)
            if (s->x[i * s->cols + j] != 0) {
                s->values[end] = s->x[i * s->cols + j];
                s->columns[end++] = (int32_t)j;
            }
        s->row_starts[i + 1] = (int32_t)end;
    }
    return linreg_csr(s->values, s->row_starts, s->columns, end, s->rows, s->cols);
}

linreg_matrix structured_y(const structured *s) {
    return linreg_row_major(s->y, s->rows, s->targets);
}

linreg_matrix structured_weights(const structured *s) {
    return s->weights ? linreg_vector(s->weights, s->rows) : linreg_none();
}
