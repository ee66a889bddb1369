/* One table gives one model, and the same predictions, however it is laid out. */
#include "arrow_arrays.h"
#include "fixture.h"
#include "saved.h"

#include <stdlib.h>

enum {
    MOST_ROWS = 700,
    COLUMNS = 4, /* a real, a small integer, a category and an id */
    LEVELS = 4,
    CHUNKS = 5,
    FORMS = 5
};

static const char *const names[] = {"real", "count", "soil", "firm"};
static const char *const soils[] = {"clay", "loam", "peat", "sand"};
static const char *const formulas[] = {NULL, "real * soil + count", "log(count) + factor(firm)",
                                       "real + soil | firm", "0 + soil:count + I(real^2)"};

static size_t rows;
static double matrix[MOST_ROWS][COLUMNS], y[MOST_ROWS], reals[MOST_ROWS];
static int16_t counts[MOST_ROWS];
static uint8_t levels[MOST_ROWS];
static int64_t firms[MOST_ROWS];

/* Some of the rows as an Arrow struct, with its own order of columns and of the dictionary. */
typedef struct {
    arrow columns[COLUMNS], entries, whole;
    uint8_t codes[MOST_ROWS];
} chunk;

static linreg_matrix make_chunk(chunk *made, size_t first, size_t count, uint64_t *seed) {
    size_t codes[LEVELS] = {0, 1, 2, 3}, order[COLUMNS] = {0, 1, 2, 3};
    const char *entries[LEVELS];
    random_shuffle(seed, codes, LEVELS);
    random_shuffle(seed, order, COLUMNS);
    for (size_t level = 0; level < LEVELS; level++)
        entries[codes[level]] = soils[level];
    for (size_t i = 0; i < rows; i++)
        made->codes[i] = (uint8_t)codes[levels[i]];
    const void *cells[] = {reals, counts, made->codes, firms};
    static const char *const formats[] = {"g", "s", "C", "l"};
    arrow *children[COLUMNS];
    for (size_t j = 0; j < COLUMNS; j++) {
        children[order[j]] = make_array(&made->columns[j], names[j], formats[j], cells[j], count);
        made->columns[j].array.offset = (int64_t)first;
    }
    with_dictionary(&made->columns[2], make_strings(&made->entries, "", "u", entries, LEVELS));
    return make_struct(&made->whole, children, COLUMNS);
}

static void make_table(uint64_t *seed) {
    rows = 30 + (size_t)(random_uniform(seed) * (MOST_ROWS - 30));
    const double offset = random_uniform(seed) < 0.5 ? 0 : 1e9;
    const double gaps = random_uniform(seed) < 0.5 ? 0 : 0.1,
                 used = random_uniform(seed) < 0.3 ? 3 : 4;
    for (size_t i = 0; i < rows; i++) {
        matrix[i][0] = reals[i] = random_uniform(seed) < gaps ? NAN : offset + random_normal(seed);
        matrix[i][1] = counts[i] = (int16_t)(1 + 5 * random_uniform(seed));
        matrix[i][2] = levels[i] = (uint8_t)(used * random_uniform(seed));
        firms[i] = 1000003 * (int64_t)(6 * random_uniform(seed)) - 2000000;
        matrix[i][3] = (double)firms[i];
        y[i] = counts[i] + levels[i] + random_normal(seed);
    }
}

static void make_forms(linreg_matrix forms[FORMS], uint64_t *seed) {
    static chunk chunks[CHUNKS + 2];
    static linreg_matrix typed[COLUMNS], halves[2], layers[CHUNKS];
    static const size_t left[] = {3, 1}, right[] = {0, 2};
    typed[0] = linreg_column(LINREG_TYPE_F64, reals, rows, sizeof *reals);
    typed[1] = linreg_column(LINREG_TYPE_I16, counts, rows, sizeof *counts);
    typed[2] = linreg_column(LINREG_TYPE_U8, levels, rows, sizeof *levels);
    typed[3] = linreg_column(LINREG_TYPE_I64, firms, rows, sizeof *firms);
    const linreg_matrix split = make_chunk(&chunks[CHUNKS], 0, rows, seed);
    halves[0] = linreg_select_columns(split, left, 2);
    halves[1] = linreg_select_columns(split, right, 2);
    for (size_t k = 0, first = 0; k < CHUNKS; k++) {
        const double share = k + 1 == CHUNKS ? 1 : fmax(0, random_uniform(seed) - 0.3);
        const size_t count = (size_t)(share * (double)(rows - first));
        layers[k] = make_chunk(&chunks[k], first, count, seed);
        first += count;
    }
    forms[0] = linreg_row_major(matrix[0], rows, COLUMNS);
    forms[1] = linreg_join(typed, COLUMNS);
    forms[2] = make_chunk(&chunks[CHUNKS + 1], 0, rows, seed);
    forms[3] = linreg_join(halves, 2);
    forms[4] = linreg_stack(layers, CHUNKS);
}

static void assert_all_predict(const linreg_matrix *forms, size_t first_form,
                               const double *expected, double tolerance) {
    double predicted[MOST_ROWS];
    for (size_t form = first_form; form < FORMS; form++) {
        assert_ok(linreg_predict(model, forms[form], predicted, rows));
        for (size_t i = 0; i < rows; i++)
            assert_close(predicted[i] + 10, expected[i] + 10, tolerance);
    }
}

static void describe(void) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(j == 2 ? linreg_options_add_category(options, names[j], soils, LEVELS)
                         : linreg_options_add_numeric(options, names[j], 1));
}

static void every_form_gives_the_same_file_and_predictions(void **state) {
    (void)state;
    for (uint64_t trial = 0, seed = 25; trial < 60; trial++) {
        linreg_matrix forms[FORMS];
        double expected[MOST_ROWS];
        make_table(&seed);
        make_forms(forms, &seed);
        describe();
        assert_ok(linreg_options_set_skip_missing(options, true));
        assert_ok(linreg_options_set_formula(options, formulas[trial % 5]));
        assert_ok(fit_views(forms[0], linreg_vector(y, rows), linreg_none()));
        assert_ok(linreg_predict(model, forms[0], expected, rows));
        const saved file = saved_model(model);
        for (size_t form = 1; form < FORMS; form++) {
            assert_ok(fit_views(forms[form], linreg_vector(y, rows), linreg_none()));
            assert_same_bytes(file, saved_model(model));
        }
        linreg_model_free(model);
        assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
        free(file.bytes);
        assert_all_predict(forms, 0, expected, 1e-14);
    }
}

/* Such a fit takes its order of columns, and its baselines, from the table. */
static void a_table_that_describes_itself_predicts_the_same(void **state) {
    (void)state;
    for (uint64_t trial = 0, seed = 26; trial < 30; trial++) {
        linreg_matrix forms[FORMS];
        double expected[MOST_ROWS];
        make_table(&seed);
        make_forms(forms, &seed);
        describe();
        for (size_t form = 1; form < FORMS; form++) {
            assert_ok(linreg_options_set_skip_missing(options, true));
            assert_ok(linreg_options_set_formula(
                options, trial % 2 ? "count * soil | firm" : "soil + factor(firm) + count"));
            assert_ok(fit_views(forms[form], linreg_vector(y, rows), linreg_none()));
            if (form == 1)
                assert_ok(linreg_predict(model, forms[1], expected, rows));
            assert_all_predict(forms, 2, expected, 1e-12);
            linreg_options_free(options);
            assert_ok(linreg_options_new(&options));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_form_gives_the_same_file_and_predictions),
        FIXTURE_TEST(a_table_that_describes_itself_predicts_the_same),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
