/* Fuzzes both loaders. It mends each input's length and checksum, so that the body is reached, and
   then uses whatever loads: false contents may give false figures, but no crash, hang or output. */
#include "io/bytes.h"

#include <linreg.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 3,
    MOST = 16, /* columns, terms or targets that the arrays here have room for */
    ROOM = MOST * MOST
};

/* Every category has a level 0, and most a level 1. */
static const double cells[ROOM] = {0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 1, 1}, weights[ROWS] = {1, 2, 0.5};

static linreg_matrix table(size_t cols) {
    return cols <= MOST ? linreg_col_major(cells, ROWS, cols) : linreg_none();
}

static void use_statistics(const linreg_model *model, size_t target) {
    const linreg_matrix x = table(linreg_model_columns(model));
    const linreg_matrix y = table(linreg_model_targets(model)), w = linreg_vector(weights, ROWS);
    double out[ROOM], upper[ROOM];
    size_t terms[MOST];
    char text[4096];
    for (int stat = 0; stat <= LINREG_STAT_ITERATIONS; stat++)
        linreg_model_stat(model, target, (linreg_stat)stat, out);
    for (int stat = 0; stat <= LINREG_TERM_SD; stat++)
        linreg_model_term_stats(model, target, (linreg_term_stat)stat, out, ROOM);
    linreg_model_ranking(model, target, terms, MOST);
    linreg_model_covariance(model, target, out, ROOM);
    linreg_model_term_intervals(model, target, 0.95, out, upper, ROOM);
    linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95, x, w, out, upper, ROOM);
    linreg_model_row_stats(model, target, LINREG_ROW_COOKS_DISTANCE, x, y, w, out, ROOM);
    linreg_model_robust_std_errors(model, target, LINREG_ROBUST_HC3, x, y, w, out, ROOM);
    linreg_model_summary(model, target, text, sizeof text, NULL);
}

static void use_model(const linreg_model *model) {
    double out[ROOM];
    size_t level;
    linreg_predict(model, table(linreg_model_columns(model)), out, ROOM);
    linreg_model_find_level(model, linreg_model_columns(model) - 1, "clay", &level);
    use_statistics(model, linreg_model_targets(model) - 1);
}

static void use_stream(linreg_stream *stream) {
    linreg_model *model;
    if (linreg_stream_fit(stream, &model) != LINREG_OK)
        return;
    use_model(model);
    const linreg_matrix x = table(linreg_model_columns(model));
    const linreg_matrix y = table(linreg_model_targets(model));
    linreg_model_free(model);
    bool converged;
    linreg_stream_revisit(stream, x, y, linreg_none());
    linreg_stream_refine(stream, &converged);
    linreg_stream_merge(stream, stream);
    linreg_stream_add(stream, x, y, linreg_vector(weights, ROWS));
    if (linreg_stream_fit(stream, &model) == LINREG_OK)
        use_model(model);
    linreg_model_free(model);
}

static void load_model(const unsigned char *bytes, size_t length) {
    linreg_model *model;
    if (linreg_model_from_bytes(bytes, length, &model) != LINREG_OK)
        return;
    use_model(model);
    unsigned char *again = malloc(length);
    if (linreg_model_to_bytes(model, again, length, NULL) || memcmp(again, bytes, length) != 0)
        abort(); /* a model has only one form */
    free(again);
    linreg_model_free(model);
}

static void load_stream(const unsigned char *bytes, size_t length) {
    linreg_stream *stream;
    if (linreg_stream_from_bytes(bytes, length, NULL, &stream) == LINREG_OK)
        use_stream(stream);
    linreg_stream_free(stream);
}

static void store(unsigned char *bytes, uint64_t value, size_t width) {
    for (size_t i = 0; i < width; i++)
        bytes[i] = (unsigned char)(value >> 8 * i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length) {
    if (length < LR_HEADER_BYTES + LR_CHECKSUM_BYTES) {
        load_model(data, length);
        return 0;
    }
    unsigned char *bytes = memcpy(malloc(length), data, length);
    const size_t summed = length - LR_CHECKSUM_BYTES;
    store(bytes + LR_HEADER_BYTES - LR_FIELD_BYTES, length, LR_FIELD_BYTES);
    store(bytes + summed, lr_checksum(bytes, summed), LR_CHECKSUM_BYTES);
    load_model(bytes, length);
    load_stream(bytes, length);
    free(bytes);
    return 0;
}
