#include "saved.h"

#include "check.h"
#include "io/envelope.h"

#include <stdio.h>
#include <stdlib.h>

saved saved_model(const linreg_model *model) {
    saved file;
    assert_ok(linreg_model_to_bytes(model, NULL, 0, &file.length));
    file.bytes = malloc(file.length);
    assert_ok(linreg_model_to_bytes(model, file.bytes, file.length, NULL));
    return file;
}

saved saved_stream(const linreg_stream *stream) {
    saved file;
    assert_ok(linreg_stream_to_bytes(stream, NULL, 0, &file.length));
    file.bytes = malloc(file.length);
    assert_ok(linreg_stream_to_bytes(stream, file.bytes, file.length, NULL));
    return file;
}

saved saved_file(const char *path) {
    const size_t room = 1 << 20;
    FILE *in = fopen(path, "rb");
    assert_non_null(in);
    saved file = {malloc(room), 0};
    file.length = fread(file.bytes, 1, room, in);
    assert_true(feof(in));
    fclose(in);
    return file;
}

void assert_same_bytes(saved expected, saved actual) {
    assert_int_equal(actual.length, expected.length);
    assert_memory_equal(actual.bytes, expected.bytes, expected.length);
    free(actual.bytes);
}

void reseal(saved file) {
    const size_t summed = file.length - LR_CHECKSUM_BYTES;
    lr_code_integer(&(lr_file){.out = file.bytes, .length = LR_HEADER_BYTES - LR_FIELD_BYTES},
                    file.length, LR_FIELD_BYTES);
    const uint32_t checksum = lr_checksum(file.bytes, summed);
    for (size_t i = 0; i < LR_CHECKSUM_BYTES; i++)
        file.bytes[summed + i] = (unsigned char)(checksum >> 8 * i);
}

static const double harvests[HARVEST_ROWS][5] = {
    {1.0, 0, 2.1, 30, 1}, {2.0, 1, 4.4, 28, 2}, {3.5, 2, 7.2, 21, 1},   {4.0, 0, 5.3, 26, 0.5},
    {5.5, 1, 7.9, 17, 1}, {6.0, 2, 9.6, 12, 3}, {7.0, 0, 6.8, 19, 1.5}, {8.5, 1, 8.1, 9, 1},
    {9.0, 2, 9.9, 4, 2},  {2.5, 0, 4.0, 27, 1}};

linreg_matrix harvest_x(void) {
    return linreg_strided(&harvests[0][0], HARVEST_ROWS, 2, 5, 1);
}

linreg_matrix harvest_y(void) {
    return linreg_strided(&harvests[0][2], HARVEST_ROWS, 2, 5, 1);
}

linreg_matrix harvest_weights(void) {
    return linreg_strided(&harvests[0][4], HARVEST_ROWS, 1, 5, 1);
}

linreg_options *harvest_options(void) {
    static const char *const soils[] = {"sand", "clay", "loam"};
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_add_numeric(options, "rain", 2));
    assert_ok(linreg_options_add_category(options, "soil", soils, 3));
    return options;
}

linreg_model *harvest_model(const linreg_options *options) {
    linreg_options *own = harvest_options();
    linreg_model *model;
    assert_ok(linreg_fit_weighted(harvest_x(), harvest_y(), harvest_weights(),
                                  options ? options : own, &model));
    linreg_options_free(own);
    return model;
}

linreg_stream *harvest_stream(const linreg_options *options) {
    linreg_options *own = harvest_options();
    linreg_stream *stream;
    assert_ok(linreg_stream_new(2, 2, options ? options : own, &stream));
    linreg_options_free(own);
    assert_ok(linreg_stream_add(stream, harvest_x(), harvest_y(), harvest_weights()));
    return stream;
}
