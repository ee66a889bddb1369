/* What a cell means: levels, ids and names, Arrow's types, and what a file keeps of them. */
#include "arrow_arrays.h"
#include "fixture.h"
#include "saved.h"

#include <stdlib.h>

#define TEXTS(...) ((const char *[]){__VA_ARGS__})

static const double six[] = {10, 12, 20, 22, 30, 32};
static arrow a, b, c, entries, table, other;

static void assert_gives(linreg_matrix x, size_t rows, const double *expected) {
    double predicted[8];
    assert_ok(linreg_predict(model, x, predicted, rows));
    for (size_t i = 0; i < rows; i++)
        assert_close(predicted[i], expected[i], 1e-13);
}

static void fit_table(linreg_matrix x, const double *y, size_t rows) {
    assert_ok(fit_views(x, linreg_vector(y, rows), linreg_none()));
}

static void reload(void) {
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    free(file.bytes);
}

static bool holds(saved file, const void *bytes, size_t length) {
    bool found = false;
    for (size_t at = 0; at + length <= file.length; at++)
        found |= memcmp(file.bytes + at, bytes, length) == 0;
    return found;
}

static void a_found_level_is_looked_up_as_its_id(void **state) {
    (void)state;
    assert_ok(linreg_options_set_formula(options, "factor(x0)"));
    assert_ok(fit(LIST(1, 1, 2, 2, 3, 3), six, 6, 1));
    for (int loaded = 0; loaded < 2; loaded++, reload()) {
        size_t two, three;
        assert_ok(linreg_model_find_level(model, 0, "2", &two));
        assert_ok(linreg_model_find_level(model, 0, "3", &three));
        assert_predicts(LIST((double)two, (double)three), 2, LIST(21, 31));
    }
}

static void arrow_numbers_are_values_where_a_level_reads_as_one(void **state) {
    (void)state;
    make_strings(&a, "rooms", "u", TEXTS("1", "1", "2", "2", "3+", "3+"), 6);
    fit_table(MAKE_STRUCT(&table, &a), six, 6);
    for (int loaded = 0; loaded < 2; loaded++, reload()) {
        assert_gives(MAKE_STRUCT(&other, make_array(&b, "rooms", "l", (int64_t[]){1, 2}, 2)), 2,
                     LIST(11, 21));
        assert_gives(MAKE_STRUCT(&other, make_array(&b, "rooms", "g", LIST(2, 1), 2)), 2,
                     LIST(21, 11));
        double out;
        assert_refused(linreg_predict(model,
                                      MAKE_STRUCT(&other, make_array(&b, "rooms", "g", LIST(0), 1)),
                                      &out, 1),
                       "none of the column's levels");
        assert_predicts(LIST(0, 2), 2, LIST(11, 31));
    }
    make_strings(&a, "code", "u", TEXTS("01002", "01002", "7", "7", "07", "07"), 6);
    fit_table(MAKE_STRUCT(&table, &a), six, 6);
    assert_gives(MAKE_STRUCT(&other, make_array(&b, "code", "i", (int32_t[]){1002, 7}, 2)), 2,
                 LIST(11, 21));
    make_strings(&a, "soil", "u", TEXTS("a", "a", "b", "b", "c", "c"), 6);
    fit_table(MAKE_STRUCT(&table, &a), six, 6);
    assert_gives(MAKE_STRUCT(&other, make_array(&b, "soil", "i", (int32_t[]){2, 0}, 2)), 2,
                 LIST(31, 11));
}

static void a_streams_chunk_is_read_in_the_same_way(void **state) {
    (void)state;
    linreg_stream *stream;
    assert_ok(linreg_options_add_category(options, "rooms", TEXTS("1", "2", "3+"), 3));
    assert_ok(linreg_stream_new(1, 1, options, &stream));
    make_array(&a, "rooms", "l", (int64_t[]){1, 1, 2, 2}, 4);
    assert_ok(
        linreg_stream_add(stream, MAKE_STRUCT(&table, &a), linreg_vector(six, 4), linreg_none()));
    assert_ok(linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    assert_predicts(LIST(0, 1, 2), 3, LIST(11, 21, NAN));
}

static void booleans_match_their_spellings(void **state) {
    (void)state;
    static const char *const spellings[][2] = {{"true", "false"}, {"TRUE", "FALSE"}, {"1", "0"}};
    for (size_t k = 0; k < 3; k++) {
        const char *yes = spellings[k][0], *no = spellings[k][1];
        fit_table(MAKE_STRUCT(&table, make_strings(&a, "new", "u", TEXTS(yes, yes, no, no), 4)),
                  six, 4);
        assert_gives(MAKE_STRUCT(&other, make_array(&b, "new", "b", "\1", 2)), 2, LIST(11, 21));
    }
}

static void booleans_are_a_category_in_a_formula(void **state) {
    (void)state;
    const linreg_matrix x = MAKE_STRUCT(&table, make_array(&a, "b", "b", "\14", 4));
    assert_ok(linreg_options_set_formula(options, "0 + b"));
    fit_table(x, LIST(1, 1.2, 3, 3.2), 4);
    for (int loaded = 0; loaded < 2; loaded++, reload()) {
        assert_gives(x, 4, LIST(1.1, 1.1, 3.1, 3.1));
        assert_predicts(LIST(0, 1), 2, LIST(1.1, 3.1));
    }
}

static void names_hold_through_joins_stacks_and_selections(void **state) {
    (void)state;
    fit_table(MAKE_STRUCT(&table, make_array(&a, "a", "g", LIST(1, 2, 3, 4), 4),
                          make_array(&b, "b", "g", LIST(1, 0, 0, 1), 4)),
              LIST(101, 2, 3, 104), 4);
    make_array(&a, "a", "g", LIST(5), 1);
    make_array(&b, "b", "g", LIST(0), 1);
    const linreg_matrix sides[] = {MAKE_STRUCT(&table, &b), MAKE_STRUCT(&other, &a)};
    const linreg_matrix joined = linreg_join(sides, 2);
    assert_gives(joined, 1, LIST(5));
    const linreg_matrix layers[] = {joined, linreg_select_columns(joined, (size_t[]){1, 0}, 2)};
    assert_gives(linreg_stack(layers, 2), 2, LIST(5, 5));
    const linreg_matrix mixed[] = {sides[0], linreg_vector(LIST(7), 1)};
    assert_gives(linreg_join(mixed, 2), 1, LIST(7));
    double out[2];
    assert_fails(
        linreg_predict(model, linreg_stack((linreg_matrix[]){joined, sides[0]}, 2), out, 2),
        LINREG_ERROR_SHAPE, "part 1");
}

static void ids_are_exact_in_their_own_type(void **state) {
    (void)state;
    const int64_t t = 1700000000000000000, times[] = {t, t, t + 100, t + 100};
    const struct {
        const char *format;
        const void *cells;
    } ids[] = {{"tsn:UTC", times},   {"tDn", times},
               {"d:19,3,64", times}, {"g", LIST(0.1, 0.1, 0.2, 0.2)},
               {"b", "\14"},         {"tdD", (int32_t[]){19000, 19000, 19001, 19001}}};
    assert_ok(linreg_options_set_formula(options, "x | t"));
    for (size_t k = 0; k < sizeof ids / sizeof *ids; k++) {
        const linreg_matrix x = MAKE_STRUCT(&table, make_array(&a, "x", "g", LIST(0, 1, 2, 3), 4),
                                            make_array(&b, "t", ids[k].format, ids[k].cells, 4));
        fit_table(x, LIST(0, 1, 12, 13), 4);
        reload();
        assert_close(linreg_model_coefficients(model, 0)[0], 1, 1e-14);
        assert_gives(linreg_select_rows(x, (size_t[]){1, 2}, 2), 2, LIST(1, 12));
    }
}

static void what_had_no_rows_is_not_predicted(void **state) {
    (void)state;
    assert_ok(linreg_options_add_category(options, "g", TEXTS("a", "b", "c"), 3));
    for (int baseline_empty = 0; baseline_empty < 2; baseline_empty++) {
        const double s = baseline_empty;
        assert_ok(fit(LIST(s, s, s + 1, s + 1), six, 4, 1));
        reload();
        assert_predicts(LIST(s, s + 1, 2 - 2 * s), 3, LIST(11, 21, NAN));
    }
    assert_ok(linreg_options_add_category(options, "h", TEXTS("p", "q"), 2));
    assert_ok(linreg_options_set_formula(options, "g * h"));
    assert_ok(fit(LIST(0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0), six, 6, 2));
    assert_predicts(LIST(0, 1, 1, 0, 1, 1), 3, LIST(21, 31, NAN));
    double out;
    assert_ok(linreg_options_set_ridge(options, 1));
    assert_ok(fit(LIST(0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0), six, 6, 2));
    assert_ok(linreg_predict(model, linreg_row_major(LIST(2, 1), 1, 2), &out, 1));
    assert_true(isfinite(out));
}

static void an_unused_dictionary_entry_has_no_rows(void **state) {
    (void)state;
    with_dictionary(make_array(&a, "g", "C", "\0\0\1\1", 4),
                    make_strings(&entries, "", "u", TEXTS("a", "b", "c"), 3));
    fit_table(MAKE_STRUCT(&table, &a), six, 4);
    assert_gives(MAKE_STRUCT(&other, make_strings(&b, "g", "u", TEXTS("b", "c"), 2)), 2,
                 LIST(21, NAN));
}

/* The values are R's, after droplevels(). */
static void an_empty_baseline_in_a_product_gives_way(void **state) {
    (void)state;
    assert_ok(linreg_options_add_numeric(options, "x", 1));
    assert_ok(linreg_options_add_category(options, "a", TEXTS("none", "p", "q"), 3));
    assert_ok(linreg_options_set_formula(options, "x + x:a"));
    assert_ok(
        fit(LIST(1, 1, 2, 1, 3, 1, 1, 2, 2, 2, 3, 2), LIST(2.1, 3.9, 6.1, 5, 10.1, 14.9), 6, 2));
    double errors[4];
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 4));
    assert_close(linreg_model_coefficients(model, 0)[0], 1.9857142857, 1e-10);
    assert_close(errors[1], 0.0637099436, 1e-9);
}

/* Metadata is a count, and then each key and value after its length. */
static const char *metadata(const char *key, const char *value) {
    static char bytes[512];
    const int32_t lengths[] = {1, (int32_t)strlen(key), (int32_t)strlen(value)};
    memcpy(bytes, lengths, 8);
    memcpy(bytes + 8, key, (size_t)lengths[1]);
    memcpy(bytes + 8 + lengths[1], &lengths[2], 4);
    memcpy(bytes + 12 + lengths[1], value, (size_t)lengths[2]);
    return bytes;
}

static void the_index_of_pandas_is_no_feature(void **state) {
    (void)state;
    MAKE_STRUCT(&table, make_array(&a, "x", "g", LIST(1, 2, 3, 5), 4),
                make_array(&b, "__index_level_0__", "l", (int64_t[]){0, 3, 4, 9}, 4));
    table.schema.metadata = metadata(
        "pandas", "{\"index_columns\": [\"__index_level_0__\"], \"columns\": [{\"name\": \"x\"}]}");
    fit_table(view_of(&table), LIST(3, 5, 7, 11), 4);
    reload();
    assert_model(2, LIST(1, 2));
    assert_gives(MAKE_STRUCT(&other, &a), 4, LIST(3, 5, 7, 11));
    assert_ok(linreg_options_set_formula(options, "x + `__index_level_0__`"));
    fit_table(view_of(&table), LIST(3, 5, 7, 11), 4);
    assert_int_equal(linreg_model_features(model), 2);
}

static void an_extension_is_never_read_as_its_storage(void **state) {
    (void)state;
    make_array(&a, "flag", "c", "\0\0\5\377", 4)->schema.metadata =
        metadata("ARROW:extension:name", "arrow.bool8");
    fit_table(MAKE_STRUCT(&table, &a), six, 4);
    assert_model(2, LIST(11, 10));
    a.schema.metadata = metadata("ARROW:extension:name", "pandas.period");
    assert_fails(fit_views(view_of(&table), linreg_vector(six, 4), linreg_none()),
                 LINREG_ERROR_UNSUPPORTED, "pandas.period");
}

static void decimals_times_and_durations_are_numbers(void **state) {
    (void)state;
    const struct {
        const char *format;
        const void *cells;
        double first, second;
    } cases[] = {{"d:9,2,32", (int32_t[]){-150, 10}, -1.5, 0.1},
                 {"d:18,-2,64", (int64_t[]){-3, 7}, -300, 700},
                 {"d:38,10", (int64_t[]){-1, -1, 0, 1}, -1e-10, 0x1p64 / 1e10},
                 {"d:76,1,256", (int64_t[]){-25, -1, -1, -1, 0, 0, 1, 0}, -2.5, 0x1p128 / 10},
                 {"tts", (int32_t[]){1, 86399}, 1, 86399},
                 {"ttm", (int32_t[]){1500, 1}, 1.5, 0.001},
                 {"ttu", (int64_t[]){1500, 1}, 0.0015, 1e-6},
                 {"ttn", (int64_t[]){1500, 1}, 1.5e-6, 1e-9},
                 {"tDs", (int64_t[]){-5, 1}, -5, 1},
                 {"tDm", (int64_t[]){-5, 1}, -0.005, 0.001},
                 {"n", NULL, NAN, NAN}};
    assert_ok(
        linreg_model_from_coefficients(linreg_vector(LIST(1), 1), linreg_none(), NULL, &model));
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        make_array(&a, "x", cases[k].format, cases[k].cells, 2)->array.n_buffers =
            cases[k].cells ? 2 : 0;
        assert_gives(view_of(&a), 2, LIST(cases[k].first, cases[k].second));
    }
    static const char *const unread[] = {"d:", "d:5", "d:5,2,48", "tiM", "ttx", "w:4"};
    for (size_t k = 0; k < sizeof unread / sizeof *unread; k++) {
        double out[2];
        assert_fails(linreg_predict(model, view_of(make_array(&a, "x", unread[k], six, 2)), out, 2),
                     LINREG_ERROR_UNSUPPORTED, unread[k]);
    }
}

static linreg_matrix customers(void) {
    static const double spent[] = {1.2345678, 2, 3, 5, 4, 9.8765432};
    return MAKE_STRUCT(&table,
                       make_strings(&b, "mail", "u",
                                    TEXTS("ann@a.org", "ann@a.org", "bo@a.org", "bo@a.org",
                                          "cy@a.org", "cy@a.org"),
                                    6),
                       make_array(&a, "spent", "g", spent, 6),
                       make_strings(&c, "note", "u", TEXTS("private", "n", "n", "n", "n", "n"), 6));
}

static void a_file_keeps_no_ids_and_no_unused_text(void **state) {
    (void)state;
    assert_ok(linreg_options_set_formula(options, "spent"));
    assert_ok(linreg_options_add_cluster(options, "mail"));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    for (int described = 0; described < 2; described++) {
        double errors[2], again[2];
        fit_table(customers(), six, 6);
        assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 2));
        const saved file = saved_model(model);
        assert_true(holds(file, "mail", 4));
        assert_false(holds(file, "@a.org", 6) || holds(file, "private", 7));
        free(file.bytes);
        reload();
        /* What is left is enough to fit it again. */
        linreg_options_free(options);
        assert_ok(linreg_model_options(model, &options));
        fit_table(customers(), six, 6);
        assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, again, 2));
        assert_close(again[1], errors[1], 1e-14);
        assert_ok(linreg_options_add_columns(options, customers()));
    }
}

static void a_streams_file_keeps_no_cell(void **state) {
    (void)state;
    linreg_stream *stream;
    assert_ok(linreg_options_add_columns(options, customers()));
    assert_ok(linreg_options_set_formula(options, "spent"));
    assert_ok(linreg_stream_new(3, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, customers(), linreg_vector(six, 6),
                                linreg_vector(LIST(1, 1, 0, 1, 1, 1), 6)));
    const saved file = saved_stream(stream);
    linreg_stream_free(stream);
    assert_false(holds(file, "@a.org", 6) || holds(file, LIST(1.2345678), 8) ||
                 holds(file, LIST(9.8765432), 8));
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
    assert_int_equal(linreg_stream_rows(stream), 5);
    assert_int_equal(linreg_stream_offered(stream), 6);
    linreg_stream_free(stream);
    free(file.bytes);
}

/* The mean of y is 51 for bo, and 21 for the others. */
static void a_file_keeps_only_the_levels_that_are_compared(void **state) {
    (void)state;
    const double *y = LIST(10, 12, 50, 52, 30, 32);
    assert_ok(linreg_options_set_formula(options, "I(mail == \"bo@a.org\")"));
    fit_table(customers(), y, 6);
    for (int saves = 0; saves < 2; saves++) {
        const saved file = saved_model(model);
        assert_false(holds(file, "ann@", 4) || holds(file, "cy@", 3));
        free(file.bytes);
        reload();
        assert_gives(customers(), 6, LIST(21, 21, 51, 51, 21, 21));
        size_t cy, bo;
        assert_ok(linreg_model_find_level(model, 0, "cy@a.org", &cy));
        assert_ok(linreg_model_find_level(model, 0, "bo@a.org", &bo));
        assert_gives(linreg_inputs(linreg_vector(LIST((double)cy, (double)bo, 1, 2), 4)), 4,
                     LIST(21, 51, 51, 21));
    }
    linreg_options_free(options);
    assert_ok(linreg_model_options(model, &options));
    fit_table(customers(), y, 6);
    assert_gives(customers(), 6, LIST(21, 21, 51, 51, 21, 21));
}

static void blanked_levels_change_no_prediction(void **state) {
    (void)state;
    const double *y = LIST(10, 12, 50, 52, 30, 32);
    const struct {
        const char *formula, *levels[3];
        double of_one; /* the prediction for Arrow's integer 1 */
    } cases[] = {{"I(id == \"b\")", {"77123", "b", "c"}, 21},
                 {"I(id == \"01\")", {"1", "01", "77123"}, 21},
                 {"I(id == \"\")", {"77123", "", "c"}, 21},
                 {"I(id == \"1\")", {"77123", "1", "c"}, 51}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const char *const *own = cases[k].levels;
        assert_ok(linreg_options_set_formula(options, cases[k].formula));
        make_strings(&a, "id", "u", TEXTS(own[0], own[0], own[1], own[1], own[2], own[2]), 6);
        fit_table(MAKE_STRUCT(&table, &a), y, 6);
        for (int loaded = 0; loaded < 3; loaded++, reload()) {
            assert_gives(MAKE_STRUCT(&table, &a), 6, LIST(21, 21, 51, 51, 21, 21));
            assert_gives(MAKE_STRUCT(&other, make_array(&b, "id", "l", (int64_t[]){1}, 1)), 1,
                         &cases[k].of_one);
            const saved file = saved_model(model);
            assert_false(holds(file, "77123", 5));
            free(file.bytes);
        }
    }
    assert_ok(linreg_options_set_formula(options, "I(x0 == \"5\")"));
    assert_ok(fit(LIST(77123, 77123, 5, 5, 9, 9), y, 6, 1));
    const saved file = saved_model(model);
    assert_false(holds(file, "77123", 5));
    free(file.bytes);
    reload();
    size_t id;
    assert_ok(linreg_model_find_level(model, 0, "77123", &id));
    assert_predicts(LIST((double)id, 5), 2, LIST(21, 51));
}

static void a_file_keeps_no_levels_of_instruments(void **state) {
    (void)state;
    const char *formulas[] = {"1 | spent ~ mail", "1 | spent ~ factor(mail)",
                              "1 | spent ~ C(mail, sum)"};
    for (size_t k = 0; k < 3; k++) {
        double before[6];
        linreg_test test, again;
        assert_ok(linreg_options_set_formula(options, formulas[k]));
        fit_table(customers(), six, 6);
        assert_ok(linreg_predict(model, customers(), before, 6));
        assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &test));
        const saved file = saved_model(model);
        assert_false(holds(file, "@a.org", 6));
        free(file.bytes);
        reload();
        assert_gives(customers(), 6, before);
        assert_ok(linreg_model_instrument_test(model, 0, LINREG_INSTRUMENTS_SARGAN, 0, &again));
        assert_close(again.p, test.p, 0);
        linreg_options_free(options);
        assert_ok(linreg_model_options(model, &options));
        fit_table(customers(), six, 6);
        assert_gives(customers(), 6, before);
        linreg_options_free(options);
        assert_ok(linreg_options_new(&options));
    }
}

/* Each formula is true in the last three rows, so it predicts the two halves' means. */
static void an_expression_can_do_without_a_missing_level(void **state) {
    (void)state;
    const char *formulas[] = {"is.na(mail)", "ifelse(late, 1, mail == 'bo@a.org' & late)",
                              "I(mail != 'al@a.org' & mail != 'bo@a.org' | late)"};
    make_strings(&a, "mail", "u", TEXTS("al@a.org", "bo@a.org", "bo@a.org", NULL, NULL, NULL), 6);
    const linreg_matrix x =
        MAKE_STRUCT(&table, &a, make_array(&b, "late", "g", LIST(0, 0, 0, 1, 1, 1), 6));
    for (size_t k = 0; k < 6; k++) {
        assert_ok(linreg_options_set_formula(options, formulas[k / 2]));
        assert_ok(linreg_options_set_skip_missing(options, k % 2));
        fit_table(x, six, 6);
        assert_int_equal(linreg_model_skipped_rows(model), 0);
        const saved file = saved_model(model);
        assert_int_equal(holds(file, "@a.org", 6), k >= 2);
        free(file.bytes);
        reload();
        assert_gives(x, 6, LIST(14, 14, 14, 28, 28, 28));
    }
    assert_ok(linreg_options_set_formula(options, "I(mail == 'al@a.org' & late < 2)"));
    fit_table(x, six, 6);
    assert_int_equal(linreg_model_skipped_rows(model), 3);
}

static void a_stream_with_blanked_levels_goes_on_and_merges(void **state) {
    (void)state;
    linreg_stream *stream, *loaded;
    const linreg_matrix y = linreg_vector(LIST(10, 12, 50, 52, 30, 32), 6);
    assert_ok(linreg_options_add_columns(options, customers()));
    assert_ok(linreg_options_set_formula(options, "I(mail == \"bo@a.org\")"));
    assert_ok(linreg_stream_new(3, 1, options, &stream));
    assert_ok(linreg_stream_add(stream, customers(), y, linreg_none()));
    const saved file = saved_stream(stream);
    assert_false(holds(file, "ann@", 4));
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &loaded));
    assert_ok(linreg_stream_add(loaded, customers(), y, linreg_none()));
    assert_ok(linreg_stream_merge(loaded, stream));
    assert_int_equal(linreg_stream_rows(loaded), 18);
    assert_ok(linreg_stream_fit(loaded, &model));
    assert_gives(customers(), 6, LIST(21, 21, 51, 51, 21, 21));
    linreg_stream_free(stream);
    linreg_stream_free(loaded);
    free(file.bytes);
}

static void a_served_model_takes_only_its_inputs(void **state) {
    (void)state;
    assert_ok(linreg_options_set_formula(options, "spent"));
    assert_ok(linreg_options_set_panel(options, "mail", NULL));
    fit_table(customers(), LIST(2.4691356, 4, 6, 10, 8, 19.7530864), 6);
    reload();
    size_t count;
    const size_t *inputs = linreg_model_inputs(model, &count);
    assert_int_equal(count, 1);
    assert_string_equal(linreg_model_column_name(model, inputs[0]), "spent");
    assert_gives(linreg_inputs(linreg_row_major(LIST(7), 1, 1)), 1, LIST(14));
    double out;
    assert_fails(linreg_predict(model, linreg_inputs(linreg_row_major(six, 1, 3)), &out, 1),
                 LINREG_ERROR_SHAPE, "1 inputs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_found_level_is_looked_up_as_its_id),
        FIXTURE_TEST(arrow_numbers_are_values_where_a_level_reads_as_one),
        FIXTURE_TEST(a_streams_chunk_is_read_in_the_same_way),
        FIXTURE_TEST(booleans_match_their_spellings),
        FIXTURE_TEST(booleans_are_a_category_in_a_formula),
        FIXTURE_TEST(names_hold_through_joins_stacks_and_selections),
        FIXTURE_TEST(ids_are_exact_in_their_own_type),
        FIXTURE_TEST(what_had_no_rows_is_not_predicted),
        FIXTURE_TEST(an_unused_dictionary_entry_has_no_rows),
        FIXTURE_TEST(an_empty_baseline_in_a_product_gives_way),
        FIXTURE_TEST(the_index_of_pandas_is_no_feature),
        FIXTURE_TEST(an_extension_is_never_read_as_its_storage),
        FIXTURE_TEST(decimals_times_and_durations_are_numbers),
        FIXTURE_TEST(a_file_keeps_no_ids_and_no_unused_text),
        FIXTURE_TEST(a_streams_file_keeps_no_cell),
        FIXTURE_TEST(a_file_keeps_only_the_levels_that_are_compared),
        FIXTURE_TEST(blanked_levels_change_no_prediction),
        FIXTURE_TEST(a_file_keeps_no_levels_of_instruments),
        FIXTURE_TEST(an_expression_can_do_without_a_missing_level),
        FIXTURE_TEST(a_stream_with_blanked_levels_goes_on_and_merges),
        FIXTURE_TEST(a_served_model_takes_only_its_inputs),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
