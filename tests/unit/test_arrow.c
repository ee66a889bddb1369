/* Arrow arrays and structs. tests/python has those that pyarrow and polars make. */
#include "arrow_arrays.h"
#include "fixture.h"

#include <math.h>

#define TEXTS(...) ((const char *[]){__VA_ARGS__})

static arrow a, b, c, entries, table;

/* Reads a column's values as the predictions of y = x. */
static const double *values_of(linreg_matrix view) {
    static double values[1000];
    linreg_model_free(model);
    assert_ok(
        linreg_model_from_coefficients(linreg_vector(LIST(1), 1), linreg_none(), NULL, &model));
    assert_ok(linreg_predict(model, view, values, 1000));
    return values;
}

#define assert_values(made, ...)                                                                   \
    do {                                                                                           \
        const double expected[] = {__VA_ARGS__}, *found = values_of(view_of(made));                \
        for (size_t at = 0; at < sizeof expected / sizeof *expected; at++)                         \
            assert_close(found[at], expected[at], 0);                                              \
    } while (0)

static void every_type_is_read(void **state) {
    (void)state;
    assert_values(make_array(&a, "", "g", LIST(0.1, -2), 2), 0.1, -2);
    assert_values(make_array(&a, "", "f", (float[]){0.5F, -2}, 2), 0.5, -2);
    assert_values(make_array(&a, "", "e", (uint16_t[]){0x3c00, 0xc100, 1, 0x7c00, 0x7e00}, 5), 1,
                  -2.5, 0x1p-24, INFINITY, NAN);
    assert_values(make_array(&a, "", "c", (int8_t[]){-128}, 1), -128);
    assert_values(make_array(&a, "", "C", (uint8_t[]){255}, 1), 255);
    assert_values(make_array(&a, "", "s", (int16_t[]){-300}, 1), -300);
    assert_values(make_array(&a, "", "S", (uint16_t[]){65535}, 1), 65535);
    assert_values(make_array(&a, "", "i", (int32_t[]){INT32_MIN}, 1), -0x1p31);
    assert_values(make_array(&a, "", "I", (uint32_t[]){UINT32_MAX}, 1), 0x1p32 - 1);
    assert_values(make_array(&a, "", "l", (int64_t[]){INT64_MIN}, 1), -0x1p63);
    assert_values(make_array(&a, "", "L", (uint64_t[]){UINT64_MAX}, 1), 0x1p64);
    assert_values(make_array(&a, "", "b", "\x05", 4), 1, 0, 1, 0);
    assert_values(with_dictionary(make_array(&a, "", "c", "\1\0\2\3", 4),
                                  with_nulls(make_array(&b, "", "g", LIST(0.5, 7, 1), 3),
                                             (const unsigned char *)"\3")),
                  7, 0.5, NAN, INFINITY);
}

static void times_are_seconds(void **state) {
    (void)state;
    assert_values(make_array(&a, "", "tdD", (int32_t[]){19723, -1}, 2), 1704067200, -86400);
    assert_values(make_array(&a, "", "tdm", (int64_t[]){1704067200000}, 1), 1704067200);
    assert_values(make_array(&a, "", "tss:", (int64_t[]){1704067200}, 1), 1704067200);
    assert_values(make_array(&a, "", "tsm:UTC", (int64_t[]){1704067200123, -1500}, 2),
                  1704067200.123, -1.5);
    assert_values(make_array(&a, "", "tsu:", (int64_t[]){1704067200123000}, 1), 1704067200.123);
    assert_values(make_array(&a, "", "tsn:Asia/Tokyo", (int64_t[]){1704067200123000000}, 1),
                  1704067200.123);
}

/* A struct's offset adds to its child's, and its nulls are the child's too. */
static void slices_at_every_offset(void **state) {
    (void)state;
    enum {
        LENGTH = 640,
        ROWS = 600
    };
    int32_t cells[LENGTH];
    unsigned char valid[LENGTH / 8] = {0}, whole[LENGTH / 8] = {0};
    for (size_t i = 0; i < LENGTH; i++) {
        cells[i] = (int32_t)i;
        valid[i / 8] |= (unsigned char)((i % 7 != 0) << i % 8);
        whole[i / 8] |= (unsigned char)((i % 100 != 1) << i % 8);
    }
    for (size_t own = 0; own < 10; own++) {
        const size_t outer = 3 * own;
        with_nulls(make_array(&a, "a", "i", cells, LENGTH - own), valid)->array.offset =
            (int64_t)own;
        MAKE_STRUCT(&table, &a);
        with_nulls(&table, whole)->array.offset = (int64_t)outer;
        table.array.length = ROWS;
        const double *values = values_of(view_of(&table));
        size_t nulls = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const bool null = (i + outer + own) % 7 == 0 || (i + outer) % 100 == 1;
            assert_close(values[i], null ? NAN : (double)(i + outer + own), 0);
            nulls += null;
        }
        assert_ok(linreg_options_set_skip_missing(options, true));
        assert_ok(fit_views(view_of(&table), view_of(&table), linreg_none()));
        assert_int_equal(linreg_model_skipped_rows(model), nulls);
    }
}

static const char *const long_name = "a name of more than twelve bytes";
static const double sizes[] = {1, 2, 3, 4, 5, 6};
static const double prices[] = {12, 4, 26, 18, 10, 32}; /* 2 size, and 10 for b, or 20 for c */

static linreg_matrix houses(const char *format) {
    return MAKE_STRUCT(
        &table, make_array(&a, "size", "g", sizes, 6),
        make_strings(&b, "town", format, TEXTS("b", long_name, "c", "b", long_name, "c"), 6),
        make_array(&c, "price", "g", prices, 6));
}

static void fit_houses(const char *format) {
    const linreg_matrix view = houses(format);
    assert_ok(fit_views(view, view, linreg_none()));
    assert_model(4, LIST(0, 2, 10, 20));
    assert_string_equal(linreg_model_term_name(model, 2), "town[b]");
    assert_string_equal(linreg_model_level_name(model, 1, 0), long_name);
}

static void a_table_describes_itself(void **state) {
    (void)state;
    assert_ok(linreg_options_add_target(options, "price"));
    fit_houses("u");
    assert_ok(linreg_options_add_columns(options, houses("vu")));
    fit_houses("U");
    fit_houses("vu");
    assert_string_equal(linreg_model_target_name(model, 0), "price");
    assert_null(linreg_model_target_name(model, 1));
}

static void a_factor_of_strings_has_the_levels_of_the_fitted_rows(void **state) {
    (void)state;
    const linreg_matrix view =
        MAKE_STRUCT(&table, make_strings(&a, "k", "u", TEXTS("a", "a", "b", "b", "c"), 5));
    assert_ok(linreg_options_set_formula(options, "factor(k)"));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(fit_views(view, linreg_vector(LIST(1, 2, 10, 12, NAN), 5), linreg_none()));
    assert_model(2, LIST(1.5, 9.5));
    double predicted[5];
    assert_ok(linreg_predict(model, view, predicted, 5));
    assert_true(predicted[3] == 11 && isnan(predicted[4]));
}

static void columns_go_by_name_and_levels_by_text(void **state) {
    a_table_describes_itself(state);
    double out[3];
    make_strings(&entries, "", "u", TEXTS("c", "new", long_name, NULL), 4);
    const linreg_matrix view = MAKE_STRUCT(
        &table, with_dictionary(make_array(&b, "town", "c", "\2\0\0", 3), &entries),
        make_array(&c, "notes", "+l", NULL, 3), make_array(&a, "size", "C", "\1\2\3", 3));
    assert_ok(linreg_predict(model, view, out, 3));
    assert_close(out[0], 2, 1e-14);
    assert_close(out[1], 24, 1e-14);
    assert_ok(linreg_predict(model, linreg_select_rows(view, (size_t[]){2}, 1), out, 1));
    assert_close(out[0], 26, 1e-14);
    assert_predicts(LIST(3, 2, NAN), 1, LIST(26));

    b.buffers[1] = "\2\1\3";
    assert_refused(linreg_predict(model, view, out, 3), "in \"town\", is \"new\", which is none");
    assert_place(1, 1);
    b.buffers[1] = "\2\3\0";
    assert_ok(linreg_predict(model, view, out, 3));
    assert_true(isnan(out[1]) && !isnan(out[0] + out[2]));
    b.buffers[1] = "\2\7\0";
    assert_refused(linreg_predict(model, view, out, 3), "out of range");
    a.schema.name = "area";
    assert_fails(linreg_predict(model, view, out, 3), LINREG_ERROR_SHAPE, "no column \"size\"");
    a.schema.name = c.schema.name = "size";
    assert_refused(linreg_predict(model, view, out, 3), "shares its name");
    a.schema.name = "area";
    assert_fails(linreg_predict(model, view, out, 3), LINREG_ERROR_UNSUPPORTED, "\"+l\"");
}

static void later_chunks_add_levels_and_go_through_a_stream(void **state) {
    (void)state;
    arrow first, second, codes[2], words[2], numbers[4];
    linreg_matrix chunks[2];
    make_strings(&words[0], "", "u", TEXTS("z", "b"), 2);
    make_strings(&words[1], "", "vu", TEXTS("c", "z", "b"), 3);
    for (size_t k = 0; k < 2; k++) {
        with_dictionary(make_array(&codes[k], "town", "C", k ? "\2\1\0" : "\1\0", 2 + k),
                        &words[k]);
        make_array(&numbers[k], "size", "g", sizes + 3 * k, 2 + k);
        make_array(&numbers[2 + k], "price", "g", prices + 3 * k, 2 + k);
    }
    chunks[0] = MAKE_STRUCT(&first, &numbers[0], &codes[0], &numbers[2]);
    chunks[1] = MAKE_STRUCT(&second, &numbers[3], &codes[1], &numbers[1]);
    assert_ok(linreg_options_add_target(options, "price"));
    for (size_t k = 0; k < 3; k++)
        assert_ok(linreg_options_add_columns(options, chunks[k % 2]));
    linreg_stream *stream;
    assert_ok(linreg_stream_new(3, 1, options, &stream));
    for (size_t k = 0; k < 2; k++)
        assert_ok(linreg_stream_add(stream, chunks[k], chunks[k], linreg_none()));
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    assert_string_equal(linreg_model_term_name(model, 3), "town[c]");
    assert_predicts(LIST(1, 0, 0, 1, 1, 0, 1, 2, 0), 3, LIST(2, 12, 22));
}

static void integers_in_a_dictionary_are_levels(void **state) {
    (void)state;
    const linreg_matrix view = view_of(with_dictionary(
        make_array(&a, NULL, "C", "\0\1\1\0", 4), make_array(&b, "", "l", (int64_t[]){30, -1}, 2)));
    assert_ok(linreg_options_add_columns(options, view));
    assert_ok(linreg_options_add_columns(options, view));
    assert_ok(fit_views(view, linreg_vector(LIST(1, 5, 5, 1), 4), linreg_none()));
    assert_model(2, LIST(1, 4));
    assert_string_equal(linreg_model_term_name(model, 1), "x0[-1]");
}

static void plain_integers_mean_the_levels_with_those_names(void **state) {
    (void)state;
    with_dictionary(make_array(&a, "grade", "C", "\0\1\2\0", 4),
                    make_array(&b, "", "i", (int32_t[]){1, 2, 3}, 3));
    const linreg_matrix y = linreg_vector(LIST(10, 20, 30, 10), 4);
    for (int described = 0; described < 2; described++) {
        double out[2];
        assert_ok(fit_views(MAKE_STRUCT(&table, &a), y, linreg_none()));
        assert_ok(linreg_options_add_columns(options, view_of(&table)));
        make_array(&c, "grade", "l", (int64_t[]){1, 3, 0}, 2);
        assert_ok(linreg_predict(model, MAKE_STRUCT(&table, &c), out, 2));
        assert_close(out[0], 10, 1e-14);
        assert_close(out[1], 30, 1e-14);
        c.array.offset = 1;
        assert_refused(linreg_predict(model, view_of(&table), out, 2), "\"0\", which is none");
        assert_predicts(LIST(0), 1, LIST(10));
    }
}

static void a_struct_with_no_names_goes_by_position(void **state) {
    (void)state;
    houses("u");
    a.schema.name = NULL;
    b.schema.name = c.schema.name = "";
    const linreg_matrix view = view_of(&table), y = view_of(&c);
    assert_ok(linreg_options_set_formula(options, "x0 + x1"));
    for (int described = 0; described < 3; described++) {
        assert_ok(fit_views(view, y, linreg_none()));
        assert_model(4, LIST(0, 2, 10, 20));
        assert_ok(linreg_options_add_columns(options, view));
    }
}

/* As when a data frame was written to a file with its index. */
static void an_empty_name_among_others_is_a_name(void **state) {
    (void)state;
    const linreg_matrix view = houses("u");
    a.schema.name = "";
    b.schema.name = "x0";
    assert_ok(linreg_options_add_target(options, "price"));
    for (int described = 0; described < 3; described++) {
        assert_ok(fit_views(view, view, linreg_none()));
        assert_model(4, LIST(0, 2, 10, 20));
        assert_ok(linreg_options_add_columns(options, view));
    }
}

static void a_target_is_never_its_own_feature(void **state) {
    (void)state;
    houses("u");
    const linreg_matrix view = MAKE_STRUCT(&table, &a, &c);
    assert_ok(linreg_options_add_target(options, "price"));
    assert_ok(fit_views(linreg_join(&view, 1), view, linreg_none()));
    assert_int_equal(linreg_model_features(model), 1);
    linreg_stream *stream;
    assert_ok(linreg_stream_new(2, 1, options, &stream));
    assert_refused(linreg_stream_add(stream, view, view, linreg_none()), "is the target");
    linreg_stream_free(stream);
}

static void text_is_no_number(void **state) {
    (void)state;
    const linreg_matrix view = houses("u"), y = view_of(&c);
    assert_ok(fit_views(view_of(&b), y, linreg_none()));
    assert_int_equal(linreg_model_features(model), 2);
    assert_refused(fit_views(y, view, linreg_none()), "(\"town\") of y holds text");
    assert_refused(fit_views(y, y, view_of(&b)), "of weights holds text");
    assert_ok(linreg_options_set_formula(options, "log(town)"));
    assert_refused(fit_views(view, y, linreg_none()), "not the category \"town\"");
    assert_ok(linreg_options_set_formula(options, "size + factor(town)"));
    assert_ok(fit_views(linreg_select_columns(view, (size_t[]){0, 1}, 2), y, linreg_none()));
    assert_model(4, LIST(0, 2, 10, 20));
    assert_string_equal(linreg_model_term_name(model, 3), "factor(town)[c]");
    b.bytes[0] = '\0';
    assert_refused(fit_views(linreg_join(&view, 1), y, linreg_none()), "a NUL");
}

static void nulls_are_missing(void **state) {
    (void)state;
    const linreg_matrix view = houses("vu"), y = view_of(&c);
    assert_ok(linreg_options_set_formula(options, "size + town"));
    b.valid[0] = 0;
    assert_refused(fit_views(view, y, linreg_none()), "(\"town\") of x can't be a category");
    b.valid[0] = 0x3d;
    assert_fails(fit_views(view, y, linreg_none()), LINREG_ERROR_NOT_FINITE, "\"town\", is null");
    with_nulls(&a, (const unsigned char *)"\x3e");
    assert_fails(fit_views(view, y, linreg_none()), LINREG_ERROR_NOT_FINITE, "is NaN or null");
    assert_place(0, 0);
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(fit_views(view, y, linreg_none()));
    assert_int_equal(linreg_model_skipped_rows(model), 2);
    assert_model(4, LIST(0, 2, 10, 20));
    with_dictionary(make_array(&b, "town", "C", "\0\1\2\0\3\2", 6),
                    make_strings(&entries, "", "u", TEXTS("b", NULL, "c", "a"), 4));
    with_nulls(make_array(&a, "size", "e", (uint16_t[]){0, 0, 0x4200, 0x4400, 0x4500, 0x4600}, 6),
               (const unsigned char *)"\x3e");
    assert_ok(fit_views(view, y, linreg_none()));
    assert_model(4, LIST(10, 2, 10, -10));
}

static linreg_status try_table(void) {
    return fit_views(view_of(&table), linreg_vector(prices, 6), linreg_none());
}

static void broken_arrays_are_refused(void **state) {
    (void)state;
    assert_refused(fit_views(linreg_arrow(NULL, NULL), linreg_none(), linreg_none()), "NULL");
    assert_refused(linreg_options_add_columns(options, linreg_vector(sizes, 6)), "linreg_arrow");
#define BREAK(format, change, fragment)                                                            \
    (houses(format), (change), assert_int_not_equal(try_table(), LINREG_OK),                       \
     assert_non_null(strstr(linreg_last_error(), fragment)))
    assert_ok(linreg_options_add_columns(options, houses("u")));
    BREAK("u", table.array.release = NULL, "released");
    BREAK("u", table.array.length = -1, "length -1");
    BREAK("u", table.array.n_children = 2, "3 columns, but its array has 2");
    BREAK("u", table.schemas[1] = NULL, "child");
    BREAK("u", table.arrays[1] = NULL, "NULL");
    BREAK("u", table.array.offset = 1, "shorter");
    BREAK("u", a.buffers[1] = NULL, "lacks a buffer");
    BREAK("u", a.schema.format = "z", "its Arrow type is \"z\"");
    BREAK("u", with_dictionary(&a, &c), "Arrow type");
    BREAK("u", b.offsets[1] = 9999, "out of range");
    BREAK("vu", b.views[1][2] = 1, "out of range");
    BREAK("vu", b.views[1][3] = 500, "out of range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_type_is_read),
        FIXTURE_TEST(times_are_seconds),
        FIXTURE_TEST(slices_at_every_offset),
        FIXTURE_TEST(a_table_describes_itself),
        FIXTURE_TEST(a_factor_of_strings_has_the_levels_of_the_fitted_rows),
        FIXTURE_TEST(columns_go_by_name_and_levels_by_text),
        FIXTURE_TEST(later_chunks_add_levels_and_go_through_a_stream),
        FIXTURE_TEST(integers_in_a_dictionary_are_levels),
        FIXTURE_TEST(plain_integers_mean_the_levels_with_those_names),
        FIXTURE_TEST(a_struct_with_no_names_goes_by_position),
        FIXTURE_TEST(an_empty_name_among_others_is_a_name),
        FIXTURE_TEST(a_target_is_never_its_own_feature),
        FIXTURE_TEST(text_is_no_number),
        FIXTURE_TEST(nulls_are_missing),
        FIXTURE_TEST(broken_arrays_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
