/* What an Arrow table's chunks, and finding its columns and levels by name, add to the time. */
#include "contenders.h"
#include "rows/arrow.h"
#include "sections.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NAME_BYTES = 16,
    NEW_STRINGS = 200
};

static void keep_schema(struct ArrowSchema *schema) {
    (void)schema;
}

static void keep_array(struct ArrowArray *array) {
    (void)array;
}

typedef struct {
    char name[NAME_BYTES];
    const void *buffers[3];
    struct ArrowSchema schema;
    struct ArrowArray array;
} column;

typedef struct {
    column *columns;
    struct ArrowSchema schema, **schemas;
    struct ArrowArray array, **arrays;
} frame;

/* Column j has the name, and the cells from `first`, of the problem's column j * step, cyclically.
 */
static linreg_matrix make_frame(frame *made, const problem *data, size_t first, shape size,
                                size_t step) {
    made->columns = allocate(size.cols, sizeof(column));
    made->schemas = (struct ArrowSchema **)allocate(size.cols, sizeof(void *));
    made->arrays = (struct ArrowArray **)allocate(size.cols, sizeof(void *));
    for (size_t j = 0; j < size.cols; j++) {
        column *own = &made->columns[j];
        const size_t source = j * step % size.cols;
        snprintf(own->name, NAME_BYTES, "column%u", (unsigned)source);
        own->buffers[1] = data->x + source % data->cols * data->rows + first;
        own->schema = (struct ArrowSchema){"g", own->name, .release = keep_schema};
        own->array = (struct ArrowArray){(int64_t)size.rows, .n_buffers = 2,
                                         .buffers = own->buffers, .release = keep_array};
        made->schemas[j] = &own->schema;
        made->arrays[j] = &own->array;
    }
    made->schema = (struct ArrowSchema){"+s", .n_children = (int64_t)size.cols, made->schemas,
                                        .release = keep_schema};
    made->array = (struct ArrowArray){(int64_t)size.rows, .n_children = (int64_t)size.cols,
                                      .children = made->arrays, .release = keep_array};
    return linreg_arrow(&made->schema, &made->array);
}

static void free_frames(frame *frames, size_t count) {
    for (size_t k = 0; k < count; k++) {
        free(frames[k].columns);
        free((void *)frames[k].schemas);
        free((void *)frames[k].arrays);
    }
}

static linreg_matrix chosen, *pieces;
static linreg_model *served;
static size_t piece_count;

static void fit_chosen(const problem *data, double *out) {
    linreg_model *model;
    check(linreg_fit(chosen, y_of(data), NULL, &model));
    *out = linreg_model_intercept(model, 0);
    linreg_model_free(model);
}

static void predict_chosen(const problem *data, double *out) {
    check(linreg_predict(served, chosen, out, data->rows));
}

static void add_pieces(const problem *data, double *out) {
    linreg_options *options;
    check(linreg_options_new(&options));
    for (size_t k = 0; k < piece_count; k++)
        check(linreg_options_add_columns(options, pieces[k]));
    linreg_options_free(options);
    *out = (double)data->rows;
}

static void compare(const char *label, void (*run)(const problem *, double *), const problem *data,
                    const linreg_matrix views[2], const size_t counts[2]) {
    double *out = allocate(data->rows, sizeof *out), best[2] = {INFINITY, INFINITY};
    for (size_t turn = 0; turn < 6; turn++) {
        chosen = views[turn % 2];
        piece_count = counts[turn % 2];
        best[turn % 2] = fmin(best[turn % 2], best_time(&(contender){label, run, NULL}, data, out));
    }
    printf("| %s | %.3g | %.3g | %.2f |\n", label, 1e3 * best[1], 1e3 * best[0], best[1] / best[0]);
    free(out);
}

static void compare_chunks(void) {
    enum {
        CHUNKS = 100
    };
    problem data = dense_problem((shape){2000000, 10}, COL_MAJOR, ORDINARY);
    frame frames[CHUNKS + 1];
    linreg_matrix parts[CHUNKS];
    for (size_t k = 0; k < CHUNKS; k++)
        parts[k] = make_frame(&frames[k], &data, k * data.rows / CHUNKS,
                              (shape){data.rows / CHUNKS, data.cols}, 1);
    const linreg_matrix views[] = {
        make_frame(&frames[CHUNKS], &data, 0, (shape){data.rows, data.cols}, 1),
        linreg_stack(parts, CHUNKS)};
    compare("fit 2,000,000 x 10 in 100 chunks, beside one", fit_chosen, &data, views,
            (size_t[2]){0});
    free_frames(frames, CHUNKS + 1);
    free_problem(&data);
}

static void compare_names(const char *label, shape size, size_t extra, size_t step) {
    problem data = dense_problem(size, COL_MAJOR, ORDINARY);
    frame frames[2];
    const linreg_matrix views[] = {
        make_frame(&frames[0], &data, 0, size, 1),
        make_frame(&frames[1], &data, 0, (shape){size.rows, size.cols + extra}, step)};
    linreg_options *options;
    check(linreg_options_new(&options));
    check(linreg_options_add_columns(options, views[0]));
    check(linreg_model_from_coefficients(linreg_vector(data.x, size.cols), linreg_none(), options,
                                         &served));
    compare(label, predict_chosen, &data, views, (size_t[2]){0});
    linreg_model_free(served);
    linreg_options_free(options);
    free_frames(frames, 2);
    free_problem(&data);
}

static void compare_strings(void) {
    enum {
        CHUNKS = 1000,
        STRINGS = CHUNKS * NEW_STRINGS,
        DIGITS = 7
    };
    char *bytes = allocate(STRINGS + 1, DIGITS);
    int32_t *offsets = allocate(STRINGS + 1, sizeof *offsets);
    struct ArrowArray *arrays = allocate(CHUNKS, sizeof *arrays);
    const struct ArrowSchema schema = {"u", "id", .release = keep_schema};
    const void *buffers[] = {NULL, offsets, bytes};
    for (size_t i = 0; i < STRINGS; i++)
        offsets[i + 1] =
            offsets[i] + snprintf(bytes + i * DIGITS, DIGITS + 1, "u%06u", (unsigned)i);
    pieces = allocate(CHUNKS, sizeof *pieces);
    for (size_t k = 0; k < CHUNKS; k++) {
        arrays[k] = (struct ArrowArray){NEW_STRINGS, .offset = (int64_t)(k * NEW_STRINGS),
                                        .n_buffers = 3, .buffers = buffers, .release = keep_array};
        pieces[k] = linreg_arrow(&schema, &arrays[k]);
    }
    compare("describe 1,000 chunks of 200 new strings, beside 100", add_pieces,
            &(problem){.rows = 1}, pieces, (size_t[]){CHUNKS / 10, CHUNKS});
    free(bytes);
    free(offsets);
    free(arrays);
    free(pieces);
}

SECTION(chunks, "Arrow's chunks, and columns that are found by name") {
    puts("\n### Chunks and names\n\n| job | ms | its neighbour, ms | ratio |\n| --- | ---: | ---: "
         "| ---: |");
    compare_chunks();
    compare_names("predict a row of 10,000 features with one more column, beside none",
                  (shape){1, 10000}, 1, 1);
    compare_names("predict 20,000 x 2,000 in another order, beside its own", (shape){20000, 2000},
                  0, 7);
    compare_strings();
}
