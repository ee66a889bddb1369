/* liblinreg's fits, through the public API. Making and freeing the model is timed too. */
#include "contenders.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check(linreg_status status) {
    if (status != LINREG_OK) {
        fprintf(stderr, "bench: %s\n", linreg_last_error());
        exit(EXIT_FAILURE);
    }
}

static void take_terms(linreg_model *model, double *terms) {
    terms[0] = linreg_model_intercept(model, 0);
    memcpy(terms + 1, linreg_model_coefficients(model, 0),
           linreg_model_features(model) * sizeof *terms);
    linreg_model_free(model);
}

static void fit(const problem *data, double *terms) {
    linreg_options *options = NULL;
    if (data->ridge > 0 || data->lasso > 0) {
        check(linreg_options_new(&options));
        check(data->ridge > 0 ? linreg_options_set_ridge(options, data->ridge)
                              : linreg_options_set_elastic_net(options, data->lasso, 1));
    }
    linreg_model *model;
    check(linreg_fit(x_of(data), y_of(data), options, &model));
    take_terms(model, terms);
    linreg_options_free(options);
}

static void fit_weighted(const problem *data, double *terms) {
    linreg_model *model;
    check(linreg_fit_weighted(x_of(data), y_of(data), linreg_vector(data->weights, data->rows),
                              NULL, &model));
    take_terms(model, terms);
}

/* The library's own threads follow OpenBLAS's. */
static void fit_on_one_thread(const problem *data, double *terms) {
    const int threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    fit(data, terms);
    openblas_set_num_threads(threads);
}

/* For row-major data in whole chunks. */
static void fit_streamed(const problem *data, double *terms) {
    linreg_stream *stream;
    check(linreg_stream_new(data->cols, 1, NULL, &stream));
    for (size_t pass = 0; pass < data->passes; pass++)
        for (size_t first = 0; first < data->rows; first += CHUNK_ROWS)
            check(linreg_stream_add(
                stream, linreg_row_major(data->x + first * data->cols, CHUNK_ROWS, data->cols),
                linreg_vector(data->y + first, CHUNK_ROWS), linreg_none()));
    linreg_model *model;
    check(linreg_stream_fit(stream, &model));
    take_terms(model, terms);
    linreg_stream_free(stream);
}

const contender ours = {"liblinreg", fit, NULL};
const contender ours_weighted = {"liblinreg, weighted", fit_weighted, NULL};

const contender ours_one_thread = {"liblinreg, one thread", fit_on_one_thread, NULL};
const contender ours_streamed = {"liblinreg", fit_streamed, NULL};
