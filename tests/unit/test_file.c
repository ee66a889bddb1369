/* Models and streams survive as bytes, and bytes that are not right are refused. */
#include "check.h"
#include "io/envelope.h"
#include "saved.h"

#include <stdlib.h>
#include <string.h>

/* Everything that a caller can learn of a model of the harvests. A figure that fails stays 0. */
typedef struct {
    double figures[2][512];
    char summaries[2][4096];
} portrait;

static void portray(const linreg_model *model, size_t target, portrait *out) {
    const size_t step = 2 * HARVEST_ROWS;
    double *next = out->figures[target];
    for (int stat = 0; stat <= LINREG_STAT_ITERATIONS; stat++)
        linreg_model_stat(model, target, (linreg_stat)stat, next++);
    for (int stat = 0; stat <= LINREG_TERM_SD; stat++, next += step)
        linreg_model_term_stats(model, target, (linreg_term_stat)stat, next, step);
    for (size_t term = 0; term <= linreg_model_features(model); term++)
        *next++ = linreg_model_term_state(model, term);
    *next++ = (double)linreg_model_rank(model);
    *next++ = linreg_model_method(model);
    *next++ = linreg_model_converged(model);
    assert_ok(linreg_predict(model, harvest_x(), next, step));
    linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, harvest_x(), harvest_weights(),
                             next + step, next + 2 * step, step);
    assert_ok(linreg_model_summary(model, target, out->summaries[target], 4096, NULL));
}

/* Frees the model. */
static void assert_survives(linreg_model *model) {
    saved file = saved_model(model);
    linreg_model *loaded;
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &loaded));
    assert_same_bytes(file, saved_model(loaded));
    free(file.bytes);
    portrait before = {0}, after = {0};
    for (size_t target = 0; target < 2; target++) {
        portray(model, target, &before);
        portray(loaded, target, &after);
    }
    assert_memory_equal(&before, &after, sizeof before);
    linreg_model_free(model);
    linreg_model_free(loaded);
}

static void every_kind_of_model_survives(void **state) {
    (void)state;
    linreg_options *options = harvest_options();
    for (int solver = 0; solver <= LINREG_SOLVER_SGD; solver++) {
        assert_ok(linreg_options_set_solver(options, (linreg_solver)solver));
        assert_survives(harvest_model(options));
    }
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_rank_tolerance(options, 0.3));
    assert_survives(harvest_model(options));
    assert_ok(linreg_options_set_rank_tolerance(options, 0));
    assert_ok(linreg_options_set_intercept(options, false));
    assert_survives(harvest_model(options));
    assert_ok(linreg_options_set_standardize(options, true));
    assert_ok(linreg_options_set_ridge(options, 2));
    assert_survives(harvest_model(options));
    assert_ok(linreg_options_set_elastic_net(options, 0.1, 0.5));
    assert_survives(harvest_model(options));
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_survives(harvest_model(options));
    linreg_options_free(options);

    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_degree(options, 7)); /* dependent, and more features than rows */
    assert_survives(harvest_model(options));
    linreg_options_free(options);

    const double w[] = {1, 2, 3, 4}, b[] = {5, 6};
    linreg_model *model;
    assert_ok(linreg_model_from_coefficients(linreg_row_major(w, 2, 2), linreg_vector(b, 2), NULL,
                                             &model));
    assert_survives(model);
}

static void extreme_values_survive(void **state) {
    (void)state;
    const double sizes[] = {5e-324, 1e-300, 1, 1e300, 3e307}, shifts[] = {0, 1.7e9};
    for (size_t trial = 0; trial < 5 * 5 * 2; trial++) {
        const double size = sizes[trial % 5], weight = sizes[trial / 5 % 5];
        double x[4][2], y[4][2] = {{1, 0}, {3, 0}, {2, 0}, {5, 0}}, weights[4];
        for (size_t i = 0; i < 4; i++) {
            x[i][0] = (double)i * size + shifts[trial / 25];
            x[i][1] = -size;
            y[i][0] *= size;
            weights[i] = weight * (double)(1 + i);
        }
        linreg_stream *stream, *loaded;
        assert_ok(linreg_stream_new(2, 2, NULL, &stream));
        assert_ok(linreg_stream_add(stream, linreg_row_major(x[0], 4, 2),
                                    linreg_row_major(y[0], 4, 2), linreg_vector(weights, 4)));
        saved file = saved_stream(stream);
        assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &loaded));
        linreg_model *model;
        assert_ok(linreg_stream_fit(loaded, &model));
        assert_survives(model);
        free(file.bytes);
        linreg_stream_free(stream);
        linreg_stream_free(loaded);
    }
}

static void a_stream_survives_with_its_options(void **state) {
    (void)state;
    linreg_options *options = harvest_options();
    assert_ok(linreg_options_set_ridge(options, 2));
    assert_ok(linreg_options_set_standardize(options, true));
    assert_ok(linreg_options_set_rank_tolerance(options, 1e-9));
    linreg_stream *stream = harvest_stream(options), *loaded, *empty;
    saved file = saved_stream(stream);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &loaded));
    assert_int_equal(linreg_stream_rows(loaded), HARVEST_ROWS);
    assert_same_bytes(file, saved_stream(loaded));
    linreg_stream_free(loaded);

    assert_ok(linreg_stream_new(2, 2, options, &empty));
    saved nothing = saved_stream(empty);
    assert_int_equal(nothing.length, file.length);
    assert_ok(linreg_stream_from_bytes(nothing.bytes, nothing.length, NULL, &loaded));
    assert_ok(linreg_stream_merge(loaded, stream));
    assert_same_bytes(file, saved_stream(loaded));
    free(file.bytes);
    free(nothing.bytes);
    linreg_stream_free(stream);
    linreg_stream_free(loaded);
    linreg_stream_free(empty);
    linreg_options_free(options);
}

static void sizes_are_as_the_manual_says(void **state) {
    (void)state;
    double table[30][11];
    uint64_t seed = 1;
    for (size_t i = 0; i < 30 * 11; i++)
        table[i / 11][i % 11] = random_normal(&seed);
    linreg_stream *stream;
    linreg_model *model;
    size_t length;
    assert_ok(linreg_stream_new(10, 1, NULL, &stream));
    assert_ok(linreg_stream_add(stream, linreg_strided(table[0], 30, 10, 11, 1),
                                linreg_strided(&table[0][10], 30, 1, 11, 1), linreg_none()));
    assert_ok(linreg_stream_to_bytes(stream, NULL, 0, &length));
    assert_int_equal(length, 1228);
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_model_to_bytes(model, NULL, 0, &length));
    assert_int_equal(length, 1188);
    linreg_model_free(model);
    linreg_stream_free(stream);
}

enum {
    SECTION_HEAD = 16 /* bytes: a tag, flags and a length */
};

static saved harvest_file(lr_file_kind kind) {
    linreg_model *model = harvest_model(NULL);
    linreg_stream *stream = harvest_stream(NULL);
    const saved file = kind == LR_FILE_MODEL ? saved_model(model) : saved_stream(stream);
    linreg_model_free(model);
    linreg_stream_free(stream);
    return file;
}

/* Loads from an exact copy, so that a sanitizer sees any overrun, and uses whatever loads. */
static linreg_status load(lr_file_kind kind, const unsigned char *bytes, size_t length) {
    void *copy = memcpy(malloc(length ? length : 1), bytes, length);
    linreg_model *model = NULL;
    linreg_stream *stream = NULL;
    const linreg_status status = kind == LR_FILE_MODEL
                                     ? linreg_model_from_bytes(copy, length, &model)
                                     : linreg_stream_from_bytes(copy, length, NULL, &stream);
    free(copy);
    assert_true((status == LINREG_OK) == (model || stream));
    size_t needed;
    if (stream)
        linreg_stream_fit(stream, &model);
    if (model)
        assert_ok(linreg_model_summary(model, 0, NULL, 0, &needed));
    linreg_model_free(model);
    linreg_stream_free(stream);
    return status;
}

static void every_truncation_and_flipped_bit_is_refused(void **state) {
    (void)state;
    for (lr_file_kind kind = LR_FILE_MODEL; kind <= LR_FILE_STREAM; kind++) {
        saved file = harvest_file(kind);
        for (size_t length = 0; length < file.length; length++)
            assert_fails(load(kind, file.bytes, length), LINREG_ERROR_BAD_FILE, "is truncated");
        for (size_t bit = 0; bit < 8 * file.length; bit++) {
            file.bytes[bit / 8] ^= (unsigned char)(1U << bit % 8);
            assert_fails(load(kind, file.bytes, file.length), LINREG_ERROR_BAD_FILE,
                         bit / 8 < LR_HEADER_BYTES ? "the buffer" : "its checksum is wrong");
            file.bytes[bit / 8] ^= (unsigned char)(1U << bit % 8);
        }
        while (--file.length >= LR_HEADER_BYTES + LR_CHECKSUM_BYTES) {
            reseal(file);
            assert_fails(load(kind, file.bytes, file.length), LINREG_ERROR_BAD_FILE, "is damaged");
        }
        free(file.bytes);
    }
}

static void a_refusal_gives_its_cause(void **state) {
    (void)state;
    const linreg_status bad = LINREG_ERROR_BAD_FILE;
    assert_fails(load(LR_FILE_MODEL, (const unsigned char *)"x,y\n", 4), bad, "not a liblinreg");
    saved file = harvest_file(LR_FILE_MODEL);
    assert_fails(load(LR_FILE_STREAM, file.bytes, file.length), bad, "holds a model, not a stream");
    saved longer = {calloc(file.length + 1, 1), file.length + 1};
    memcpy(longer.bytes, file.bytes, file.length);
    assert_fails(load(LR_FILE_MODEL, longer.bytes, longer.length), bad, "goes on past");
    reseal(longer);
    assert_fails(load(LR_FILE_MODEL, longer.bytes, longer.length), bad, "less than its sizes");
    file.bytes[12] = 3;
    reseal(file);
    assert_fails(load(LR_FILE_MODEL, file.bytes, file.length), bad, "holds something unknown");
    file.bytes[8] = 4;
    assert_fails(load(LR_FILE_MODEL, file.bytes, file.length), bad, "4, which needs a newer");
    free(file.bytes);
    free(longer.bytes);
}

/* The harvests, and after their core a section of one byte. */
static linreg_status load_with_section(const char tag[4], bool required) {
    const saved old = harvest_file(LR_FILE_MODEL);
    const saved file = {calloc(old.length + SECTION_HEAD + 1, 1), old.length + SECTION_HEAD + 1};
    lr_file out = {.out = file.bytes};
    lr_code_bytes(&out, old.bytes, old.length - LR_CHECKSUM_BYTES);
    lr_code_bytes(&out, tag, 4);
    lr_code_bytes(&out, (unsigned char[4]){required}, 4);
    lr_code_integer(&out, 1, LR_FIELD_BYTES);
    reseal(file);
    const linreg_status status = load(LR_FILE_MODEL, file.bytes, file.length);
    free(file.bytes);
    free(old.bytes);
    return status;
}

static void a_later_section_is_skipped_unless_it_is_required(void **state) {
    (void)state;
    assert_ok(load_with_section("ZZZZ", false));
    assert_fails(load_with_section("ZZZZ", true), LINREG_ERROR_BAD_FILE, "too new");
    assert_fails(load_with_section("z\nzz", true), LINREG_ERROR_BAD_FILE, "damaged");
}

/* Loads the harvests with one field replaced. A negative place counts from the checksum. */
static linreg_status load_with(lr_file_kind kind, long field, uint64_t bits) {
    saved file = harvest_file(kind);
    const long start =
        field < 0 ? (long)file.length - LR_CHECKSUM_BYTES : LR_HEADER_BYTES + SECTION_HEAD;
    lr_code_integer(
        &(lr_file){.out = file.bytes, .length = (size_t)(start + field * LR_FIELD_BYTES)}, bits,
        LR_FIELD_BYTES);
    reseal(file);
    const linreg_status status = load(kind, file.bytes, file.length);
    free(file.bytes);
    return status;
}

static const uint64_t nan_bits = 0x7ff8000000000000, three_bits = 0x4008000000000000;

static void false_contents_are_named(void **state) {
    (void)state;
    const struct {
        lr_file_kind kind;
        int field;
        uint64_t bits;
        const char *message;
    } cases[] = {{LR_FILE_MODEL, 0, 1 << 24, "number of columns"},
                 {LR_FILE_MODEL, 1, 0, "shape"},
                 {LR_FILE_MODEL, 1, 1 << 24, "less than its sizes call for"},
                 {LR_FILE_MODEL, 2, 2, "intercept flag"},
                 {LR_FILE_MODEL, 3, 65, "degree"},
                 {LR_FILE_MODEL, 4, 3, "penalty"},
                 {LR_FILE_MODEL, 5, three_bits, "alpha"},
                 {LR_FILE_MODEL, 8, three_bits, "rank tolerance"},
                 {LR_FILE_MODEL, -1, 0, "factor"},
                 {LR_FILE_MODEL, -2, nan_bits, "factor"},
                 {LR_FILE_MODEL, -11, 4, "order"},
                 {LR_FILE_MODEL, -11, 0, "order"},
                 {LR_FILE_MODEL, -15, 4, "term state"},
                 {LR_FILE_MODEL, -15, 0, "term state"},
                 {LR_FILE_MODEL, -20, 4, "rank"},
                 {LR_FILE_MODEL, -38, 99, "too new: it has method 99"},
                 {LR_FILE_STREAM, 1, 1 << 24, "less than its sizes call for"},
                 {LR_FILE_STREAM, -1, nan_bits, "leftover"},
                 {LR_FILE_STREAM, -3, nan_bits, "factor"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(load_with(cases[i].kind, cases[i].field, cases[i].bits), LINREG_ERROR_BAD_FILE,
                     cases[i].message);
}

static void any_false_field_is_refused_or_harmless(void **state) {
    (void)state;
    const uint64_t values[] = {0,        1,          64,         1 << 24,           UINT64_MAX,
                               nan_bits, three_bits, 1ULL << 52, 0x7fefffffffffffff};
    for (lr_file_kind kind = LR_FILE_MODEL; kind <= LR_FILE_STREAM; kind++) {
        saved file = harvest_file(kind), changed = harvest_file(kind);
        const size_t last = file.length - LR_CHECKSUM_BYTES - LR_FIELD_BYTES;
        for (size_t at = LR_HEADER_BYTES; at <= last; at++)
            for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
                memcpy(changed.bytes, file.bytes, file.length);
                lr_code_integer(&(lr_file){.out = changed.bytes, .length = at}, values[i],
                                LR_FIELD_BYTES);
                reseal(changed);
                const linreg_status status = load(kind, changed.bytes, changed.length);
                assert_true(status == LINREG_OK || status == LINREG_ERROR_BAD_FILE);
            }
        free(file.bytes);
        free(changed.bytes);
    }
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    const linreg_status bad = LINREG_ERROR_ARGUMENT;
    linreg_model *model = harvest_model(NULL), *no_model = model;
    linreg_stream *stream = harvest_stream(NULL), *no_stream = stream;
    unsigned char room[8];
    size_t needed = 0;
    assert_fails(linreg_model_to_bytes(model, room, 8, &needed), LINREG_ERROR_SHAPE, "room for 8");
    assert_true(needed > 8);
    assert_fails(linreg_stream_to_bytes(stream, room, 8, NULL), LINREG_ERROR_SHAPE, "room for 8");
    assert_fails(linreg_model_to_bytes(model, NULL, 8, &needed), bad, "bytes is NULL");
    assert_fails(linreg_model_to_bytes(NULL, room, 8, NULL), bad, "model is NULL");
    assert_fails(linreg_stream_to_bytes(NULL, room, 8, NULL), bad, "stream is NULL");
    assert_fails(linreg_model_save(NULL, "unused"), bad, "model is NULL");
    assert_fails(linreg_stream_save(NULL, "unused"), bad, "stream is NULL");
    assert_fails(linreg_model_save(model, NULL), bad, "path is NULL");
    assert_fails(linreg_model_load(NULL, &no_model), bad, "path is NULL");
    assert_fails(linreg_stream_from_bytes(NULL, 8, NULL, &no_stream), bad, "bytes is NULL");
    assert_true(!no_model && !no_stream);
    assert_fails(linreg_model_from_bytes(room, 8, NULL), bad, "model is NULL");
    assert_fails(linreg_stream_load("unused", NULL, NULL), bad, "stream is NULL");
    linreg_model_free(model);
    linreg_stream_free(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_model_survives),
        cmocka_unit_test(extreme_values_survive),
        cmocka_unit_test(a_stream_survives_with_its_options),
        cmocka_unit_test(sizes_are_as_the_manual_says),
        cmocka_unit_test(every_truncation_and_flipped_bit_is_refused),
        cmocka_unit_test(a_refusal_gives_its_cause),
        cmocka_unit_test(a_later_section_is_skipped_unless_it_is_required),
        cmocka_unit_test(false_contents_are_named),
        cmocka_unit_test(any_false_field_is_refused_or_harmless),
        cmocka_unit_test(bad_arguments_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
