/* Formulas against R's model.matrix() and lm(), as reference/formulas.R wrote them. */
#include "fixture.h"
#include "rows/block.h"
#include "run/fit/training.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 120,
    COLUMNS = 7,
    MOST_TERMS = 64,
    LINE = 512
};

static double table[ROWS][COLUMNS + 1];
static linreg_matrix x, y;

static char *read_numbers(char *text, double *numbers, size_t count) {
    for (size_t k = 0; k < count; k++)
        numbers[k] = strtod(text, &text);
    return text;
}

static bool read_line(FILE *file, char line[LINE]) {
    if (!fgets(line, LINE, file))
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    return true;
}

static void describe_columns(void) {
    assert_ok(linreg_options_add_numeric(options, "a", 0));
    assert_ok(linreg_options_add_numeric(options, "b", 0));
    assert_ok(linreg_options_add_numeric(options, "c d", 0));
    assert_ok(linreg_options_add_category(options, "f", (const char *[]){"no", "yes"}, 2));
    assert_ok(linreg_options_add_category(options, "g", (const char *[]){"L", "M", "H"}, 3));
    assert_ok(linreg_options_add_category(options, "h", (const char *[]){"p", "q"}, 2));
    assert_ok(linreg_options_add_numeric(options, "k", 0));
}

/* The two sums that stand for each feature's cells. */
static void sum_features(double sums[MOST_TERMS][2]) {
    lr_arena arena;
    lr_arena_init(&arena);
    lr_training training;
    lr_block block;
    assert_ok(lr_open_training(&arena, options, &x, &y, NULL, &training));
    const lr_frame frame = lr_take_frame(&arena, lr_dataset_width(&training.data));
    assert_ok(lr_block_init(&arena, &training.data, ROWS, &block));
    assert_true(lr_block_read(&block, &training.data, &frame, 0, ROWS));
    for (size_t j = 0; j < training.data.design.features; j++) {
        sums[j][0] = sums[j][1] = 0;
        for (size_t i = 0; i < ROWS; i++) {
            const double cell = lr_col(block.values, j)[i];
            sums[j][0] += cell * sqrt((double)i + 1);
            sums[j][1] += cell * cell / ((double)i + 1);
        }
    }
    lr_arena_free(&arena);
}

/* R drops dependent columns and the library shares among them, so then only the fit compares. */
static void check_terms(FILE *file, size_t columns, bool independent) {
    const size_t features = linreg_model_features(model);
    double sums[MOST_TERMS][2] = {{0}}, errors[MOST_TERMS];
    sum_features(sums);
    assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, MOST_TERMS));
    assert_in_range(columns, features, features + 1);
    for (size_t term = features + 1 - columns; term <= features; term++) {
        char line[LINE];
        double expected[4];
        assert_true(read_line(file, line));
        const size_t length = strcspn(line, "\t");
        read_numbers(line + length, expected, 4);
        line[length] = '\0';
        assert_string_equal(linreg_model_term_name(model, term), line);
        for (size_t k = 0; term > 0 && k < 2; k++)
            assert_close(sums[term - 1][k], expected[k], 1e-12);
        if (!independent)
            continue;
        assert_close(term > 0 ? linreg_model_coefficients(model, 0)[term - 1]
                              : linreg_model_intercept(model, 0),
                     expected[2], 1e-9);
        assert_close(errors[term], expected[3], 1e-10);
    }
}

static void check_formula(FILE *file, const char *formula) {
    char line[LINE];
    double expected[6], predicted[ROWS], squares = 0;
    assert_true(read_line(file, line));
    read_numbers(line, expected, 6);
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(fit_views(x, y, linreg_none()));
    assert_int_equal(linreg_model_rank(model), (size_t)expected[1]);
    check_terms(file, (size_t)expected[0], expected[0] == expected[1]);
    assert_ok(linreg_predict(model, x, predicted, ROWS));
    for (size_t i = 0; i < ROWS; i++)
        squares += pow(table[i][COLUMNS] - predicted[i], 2);
    assert_close(squares, expected[2], 1e-12);
    for (size_t i = 0; i < 3; i++)
        assert_close(predicted[i], expected[3 + i], 1e-10);
}

static void every_formula_matches(void **state) {
    (void)state;
    FILE *file = fopen(TESTS_DIR "/reference/formulas.txt", "r");
    assert_non_null(file);
    char line[LINE];
    for (size_t i = 0; i < ROWS && read_line(file, line); i++)
        read_numbers(line, table[i], COLUMNS + 1);
    x = linreg_strided(table[0], ROWS, COLUMNS, COLUMNS + 1, 1);
    y = linreg_strided(table[0] + COLUMNS, ROWS, 1, COLUMNS + 1, 1);
    describe_columns();
    size_t formulas = 0;
    for (; read_line(file, line); formulas++) {
        check_formula(file, line);
    }
    assert_int_equal(formulas, 58);
    fclose(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_formula_matches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
