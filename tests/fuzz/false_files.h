/* Loads bytes as a model and as a stream, and uses whatever loads. False contents may give false
   figures, but no crash, hang or output. */
#ifndef TESTS_FALSE_FILES_H
#define TESTS_FALSE_FILES_H

#include "io/envelope.h"
#include "promises.h"

enum {
    ROWS = 3,
    MOST = 16, /* columns, terms or targets that the arrays here have room for */
    ROOM = MOST * MOST
};

/* Every category has a level 0, and most a level 1. */
static const double small_cells[ROOM] = {0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 1, 1},
                    small_weights[ROWS] = {1, 2, 0.5};

static linreg_matrix small_table(size_t cols) {
    return cols <= MOST ? linreg_col_major(small_cells, ROWS, cols) : linreg_none();
}

static void use_statistics(const linreg_model *model, size_t target) {
    const linreg_matrix x = small_table(linreg_model_columns(model));
    const linreg_matrix y = small_table(linreg_model_targets(model)),
                        w = linreg_vector(small_weights, ROWS);
    double out[ROOM], upper[ROOM];
    size_t terms[MOST];
    char text[4096];
    for (int stat = 0; stat <= LINREG_STAT_R2_WITHIN; stat++)
        linreg_model_stat(model, target, (linreg_stat)stat, out);
    for (int stat = 0; stat <= LINREG_TERM_SD; stat++)
        linreg_model_term_stats(model, target, (linreg_term_stat)stat, out, ROOM);
    linreg_model_ranking(model, target, terms, MOST);
    linreg_model_covariance(model, target, out, ROOM);
    linreg_model_term_intervals(model, target, 0.95, out, upper, ROOM);
    linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.95, x, w, out, upper, ROOM);
    linreg_model_row_stats(model, target, LINREG_ROW_COOKS_DISTANCE, x, y, w, out, ROOM);
    linreg_model_robust_std_errors(model, target, LINREG_ROBUST_HC3, x, y, w, out, ROOM);
    linreg_model_residual_test(model, target, LINREG_RESIDUALS_BREUSCH_GODFREY, 1, x, y, w,
                               &(linreg_test){0});
    linreg_model_summary(model, target, text, sizeof text, NULL);
}

static void use_hypotheses(const linreg_model *model, size_t target) {
    const linreg_matrix contrasts = small_table(1 + linreg_model_features(model));
    linreg_test tests[MOST];
    double out[ROOM];
    char text[4096];
    linreg_model_test(model, target, contrasts, linreg_none(), tests);
    linreg_model_contrast_stats(model, target, contrasts, LINREG_TERM_P_VALUE, out, ROOM);
    linreg_model_test_named(model, target, "x0 = 2 * x1", tests);
    linreg_model_instrument_test(model, target, LINREG_INSTRUMENTS_WEAK,
                                 linreg_model_features(model), tests);
    linreg_model_instrument_test(model, target, LINREG_INSTRUMENTS_SARGAN, 0, tests);
    linreg_model_anova(model, target, LINREG_ANOVA_PARTIAL, tests, out, MOST);
    linreg_model_compare(model, model, target, tests);
    linreg_model_anova(model, target, LINREG_ANOVA_SEQUENTIAL, tests, out, MOST);
    linreg_model_anova_summary(model, target, LINREG_ANOVA_MARGINAL, text, sizeof text, NULL);
}

static void fit_again(const linreg_model *model, linreg_matrix x, linreg_matrix y) {
    linreg_options *options;
    linreg_model *again;
    if (linreg_model_options(model, &options) != LINREG_OK)
        return;
    linreg_options_set_max_iterations(options, 3);
    linreg_fit(x, y, options, &again);
    linreg_model_free(again);
    linreg_options_free(options);
}

static void use_model(const linreg_model *model) {
    double out[ROOM];
    size_t level;
    const linreg_matrix x = small_table(linreg_model_columns(model));
    const linreg_matrix y = small_table(linreg_model_targets(model));
    linreg_predict(model, x, out, ROOM);
    linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.95, x, linreg_none(), out,
                             out + ROOM / 2, ROOM / 2);
    linreg_model_loss_weights(model, x, y, linreg_none(), out, ROOM);
    linreg_model_score(model, LINREG_METRIC_PINBALL, x, y, linreg_none(), out);
    for (size_t column = 0; column < linreg_model_columns(model); column++)
        linreg_model_fixed_effects(model, 0, column, out, ROOM);
    linreg_model_find_level(model, linreg_model_columns(model) - 1, "clay", &level);
    use_statistics(model, linreg_model_targets(model) - 1);
    use_hypotheses(model, linreg_model_targets(model) - 1);
    fit_again(model, x, y);
}

static void use_stream(linreg_stream *stream) {
    linreg_model *model;
    if (linreg_stream_fit(stream, &model) != LINREG_OK)
        return;
    use_model(model);
    const linreg_matrix x = small_table(linreg_model_columns(model));
    const linreg_matrix y = small_table(linreg_model_targets(model));
    linreg_model_free(model);
    bool converged;
    linreg_stream_revisit(stream, x, y, linreg_none());
    linreg_stream_refine(stream, &converged);
    linreg_stream_merge(stream, stream);
    linreg_stream_add(stream, x, y, linreg_vector(small_weights, ROWS));
    linreg_stream_decay(stream, 0.5);
    linreg_stream_add(stream, x, y, linreg_none());
    if (linreg_stream_fit(stream, &model) == LINREG_OK)
        use_model(model);
    linreg_model_free(model);
}

static unsigned char *bytes_of(const linreg_model *model, size_t *length) {
    require(!linreg_model_to_bytes(model, NULL, 0, length));
    unsigned char *bytes = malloc(*length);
    require(!linreg_model_to_bytes(model, bytes, *length, NULL));
    return bytes;
}

/* A file may be of an older format, and its sections unknown or in any order. So it is the form
   that we write which must come back the same. */
static void check_form(const linreg_model *model) {
    size_t lengths[2];
    unsigned char *first = bytes_of(model, &lengths[0]);
    linreg_model *loaded;
    require(!linreg_model_from_bytes(first, lengths[0], &loaded));
    unsigned char *second = bytes_of(loaded, &lengths[1]);
    require(lengths[0] == lengths[1] && !memcmp(first, second, lengths[0]));
    linreg_model_free(loaded);
    free(first);
    free(second);
}

static void load_model(const unsigned char *bytes, size_t length) {
    linreg_model *model;
    if (linreg_model_from_bytes(bytes, length, &model) != LINREG_OK)
        return;
    use_model(model);
    check_form(model);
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

/* It mends the length and the checksum, so that the body is reached. */
static void load_false_file(const uint8_t *data, size_t length) {
    if (length < LR_HEADER_BYTES + LR_CHECKSUM_BYTES) {
        load_model(data, length);
        return;
    }
    unsigned char *bytes = memcpy(malloc(length), data, length);
    const size_t summed = length - LR_CHECKSUM_BYTES;
    store(bytes + LR_HEADER_BYTES - LR_FIELD_BYTES, length, LR_FIELD_BYTES);
    store(bytes + summed, lr_checksum(bytes, summed), LR_CHECKSUM_BYTES);
    load_model(bytes, length);
    load_stream(bytes, length);
    free(bytes);
}

#endif
