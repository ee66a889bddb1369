/* Separate columns of mixed types, and missing cells, against one column-major matrix. */
#include "choices.h"
#include "contenders.h"
#include "rows/arrow.h"
#include "sections.h"

#include <stdlib.h>

enum {
    MOST_COLUMNS = 64
};

/* The floats have the gaps where a gap is a NaN, and so more of them each. */
static const linreg_type types[] = {
    LINREG_TYPE_F64, LINREG_TYPE_F32, LINREG_TYPE_I32, LINREG_TYPE_F64, LINREG_TYPE_I64,
    LINREG_TYPE_F64, LINREG_TYPE_U8,  LINREG_TYPE_F32, LINREG_TYPE_I16, LINREG_TYPE_F64};
static const char *const formats[] = {"g", "f", "i", "g", "l", "g", "C", "f", "s", "g"};
static const double missing_cells = 0.01, floats_share = 0.6;

typedef struct {
    void *cells, *gappy_cells;
    unsigned char *valid;
    const void *buffers[2];
    struct ArrowSchema schema;
    struct ArrowArray array;
} column;

static column columns[MOST_COLUMNS];

static void put(linreg_type type, void *cells, size_t i, double value) {
    if (type == LINREG_TYPE_F64)
        ((double *)cells)[i] = value;
    else if (type == LINREG_TYPE_F32)
        ((float *)cells)[i] = (float)value;
    else if (type == LINREG_TYPE_I64)
        ((int64_t *)cells)[i] = (int64_t)value;
    else if (type == LINREG_TYPE_I32)
        ((int32_t *)cells)[i] = (int32_t)value;
    else if (type == LINREG_TYPE_I16)
        ((int16_t *)cells)[i] = (int16_t)value;
    else
        ((uint8_t *)cells)[i] = (uint8_t)value;
}

static void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void keep_array(struct ArrowArray *array) {
    (void)array;
}

/* Rounds the problem's column to whole numbers, so that every type holds the same values. */
static void make_column(problem *data, size_t j, uint64_t *seed) {
    const linreg_type type = types[j % 10];
    const bool floats = type == LINREG_TYPE_F64 || type == LINREG_TYPE_F32;
    column *made = &columns[j];
    *made = (column){.cells = allocate(data->rows, lr_type_size(type)),
                     .gappy_cells = allocate(data->rows, lr_type_size(type)),
                     .valid = allocate(data->rows / 8 + 1, 1)};
    for (size_t i = 0; i < data->rows; i++) {
        const double value = data->x[j * data->rows + i] = floor(80 * data->x[j * data->rows + i]);
        const double draw = (double)(lr_random(seed) >> 11) * 0x1p-53;
        put(type, made->cells, i, value);
        put(type, made->gappy_cells, i,
            floats && draw < missing_cells / floats_share ? NAN : value);
        made->valid[i / 8] |= (unsigned char)((draw >= missing_cells) << i % 8);
    }
    made->buffers[0] = made->valid;
    made->buffers[1] = made->cells;
    made->schema =
        (struct ArrowSchema){.format = formats[j % 10], .name = "", .release = keep_schema};
    made->array = (struct ArrowArray){.length = (int64_t)data->rows,
                                      .n_buffers = 2,
                                      .buffers = made->buffers,
                                      .release = keep_array};
}

static void fit_parts(const problem *data, const linreg_matrix *parts, bool skip, double *out) {
    linreg_options *options;
    linreg_model *model;
    check(linreg_options_new(&options));
    check(linreg_options_set_skip_missing(options, skip));
    check(linreg_fit(linreg_join(parts, data->cols), y_of(data), options, &model));
    *out = linreg_model_intercept(model, 0);
    linreg_model_free(model);
    linreg_options_free(options);
}

static void fit_columns(const problem *data, bool gaps, double *out) {
    linreg_matrix parts[MOST_COLUMNS];
    for (size_t j = 0; j < data->cols; j++)
        parts[j] = linreg_column(types[j % 10], gaps ? columns[j].gappy_cells : columns[j].cells,
                                 data->rows, (ptrdiff_t)lr_type_size(types[j % 10]));
    fit_parts(data, parts, gaps, out);
}

static void fit_arrow(const problem *data, bool gaps, double *out) {
    linreg_matrix parts[MOST_COLUMNS];
    for (size_t j = 0; j < data->cols; j++) {
        columns[j].array.null_count = gaps ? -1 : 0;
        parts[j] = linreg_arrow(&columns[j].schema, &columns[j].array);
    }
    fit_parts(data, parts, gaps, out);
}

static void whole_columns(const problem *data, double *out) {
    fit_columns(data, false, out);
}

static void gappy_columns(const problem *data, double *out) {
    fit_columns(data, true, out);
}

static void whole_arrow(const problem *data, double *out) {
    fit_arrow(data, false, out);
}

static void gappy_arrow(const problem *data, double *out) {
    fit_arrow(data, true, out);
}

SECTION(tables, "columns of mixed types, Arrow, and missing cells") {
    static const shape shapes[] = {{2000000, 10}, {0, 0}};
    const contender whole = {"columns", whole_columns, NULL};
    const contender gappy = {"columns, 1% NaN", gappy_columns, NULL};
    const contender arrow = {"Arrow", whole_arrow, NULL};
    const contender nulls = {"Arrow, 1% null", gappy_arrow, NULL};
    table results = {
        .title = "Tables", .contenders = {&ours, &whole, &gappy, &arrow, &nulls}, .memory = true};
    for (const shape *size = chosen_shapes(shapes); size->rows; size++) {
        if (size->cols > MOST_COLUMNS || !wants_data(*size, COL_MAJOR))
            continue;
        problem data = dense_problem(*size, COL_MAJOR, ORDINARY);
        uint64_t seed = 1;
        for (size_t j = 0; j < size->cols; j++)
            make_column(&data, j, &seed);
        race(&results, "", data);
        for (size_t j = 0; j < size->cols; j++) {
            free(columns[j].cells);
            free(columns[j].gappy_cells);
            free(columns[j].valid);
        }
    }
    finish(&results);
}
