/* A stream that is fitted after every row, and one that is wider than it is long. */
#include "contenders.h"
#include "sections.h"

static linreg_stream *stream;

static void read_model(linreg_model *model, double *out) {
    *out = linreg_model_coefficients(model, 0)[0];
    linreg_model_free(model);
}

static void decay_add_and_fit(const problem *data, double *out) {
    const size_t row = linreg_stream_rows(stream) % data->rows;
    linreg_model *model;
    check(linreg_stream_decay(stream, 0.99));
    check(linreg_stream_add(stream, linreg_row_major(data->x + row * data->cols, 1, data->cols),
                            linreg_vector(data->y + row, 1), linreg_none()));
    check(linreg_stream_fit(stream, &model));
    read_model(model, out);
}

/* A factor of 0.99 leaves 199 effective rows, so dgels is also given a window of that many. */
SECTION(decay, "decaying a stream, adding a row and fitting, against a small dgels") {
    static const shape shapes[] = {{20, 5}, {199, 5}, {199, 20}};
    const contender library = {"liblinreg: decay, add, fit", decay_add_and_fit, NULL};
    table results = {.title = "A model after every row", .contenders = {&library, &bare_dgels}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++) {
        check(linreg_stream_new(shapes[k].cols, 1, NULL, &stream));
        race(&results, "", dense_problem(shapes[k], ROW_MAJOR, ORDINARY));
        linreg_stream_free(stream);
    }
}

static void fit_in_one_chunk(const problem *data, double *out) {
    linreg_model *model;
    check(linreg_stream_new(data->cols, 1, NULL, &stream));
    check(linreg_stream_add(stream, x_of(data), y_of(data), linreg_none()));
    check(linreg_stream_fit(stream, &model));
    read_model(model, out);
    linreg_stream_free(stream);
}

SECTION(wide_stream, "a stream of few rows and many columns, against the fit in memory") {
    static const shape shapes[] = {{5, 1500}, {100, 1500}};
    const contender streamed = {"liblinreg, streamed", fit_in_one_chunk, NULL};
    table results = {.title = "A wide stream", .contenders = {&streamed, &ours}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        race(&results, "", dense_problem(shapes[k], ROW_MAJOR, ORDINARY));
}
