#include "structured.h"

#include "generator.h"

#include <stdlib.h>

structured structured_make(structured given) {
    static const data_description presets[STRUCTURE_COUNT] = {
        [STRUCTURE_GAUSSIAN] = {.noise = 1},
        [STRUCTURE_SENTINEL_ROW] = {.noise = 1, .sentinel = true},
        [STRUCTURE_HEAVY_TAILS] = {.noise = 1, .cells = CELLS_CAUCHY},
        [STRUCTURE_COUNTS] = {.noise = 1, .cells = CELLS_COUNTS},
        [STRUCTURE_RARE_LEVELS] = {.noise = 1, .cells = CELLS_RARE_LEVELS},
        [STRUCTURE_EXACT_FIT] = {.spread = 5, .grid = 1},
        [STRUCTURE_TRENDS] = {.noise = 1, .cells = CELLS_TRENDS},
        [STRUCTURE_MIXED_UNITS] = {.noise = 1, .x_units.decades = 6},
        [STRUCTURE_CORRELATED] = {.noise = 1, .correlation = 0.9}};
    structured s = given;
    data_description description = presets[s.kind];
    description.seed = s.seed;
    description.rows = s.rows;
    description.numbers = s.cols;
    description.targets = s.targets = s.targets ? s.targets : 1;
    description.intercept = 3;
    description.least_weight = s.weighted ? 0.1 : 0;
    description.weight_decades = 2;
    description.zero_weights = ZERO_WEIGHTS_REGULAR;
    const generated data = generate(description);
    s.x = data.x;
    s.y = data.y;
    s.weights = data.weights;
    s.truth = data.coefficients;
    s.odd_row = data.odd_row;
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
    s->values = zeroed_array(s->rows * s->cols, sizeof(double));
    s->columns = zeroed_array(s->rows * s->cols, sizeof(int32_t));
    s->row_starts = zeroed_array(s->rows + 1, sizeof(int32_t));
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
