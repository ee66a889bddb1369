/* Expressions, splines, codings and lags against R's model.matrix(), lm() and predict(), as
   reference/expressions.R wrote them. */
#include "fixture.h"
#include "rows/block.h"
#include "run/fit/training.h"
#include "saved.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 96,
    NEW_ROWS = 8,
    COLUMNS = 11,
    MOST_TERMS = 64,
    LINE = 512
};

static double table[ROWS + NEW_ROWS][COLUMNS];
static linreg_matrix x, new_x;

/* The fewest digits so far, and the formula at hand. */
static double worst_cells = 15, worst_coefficient = 15, worst_error = 15, worst_prediction = 15;
static char formula[LINE];

static void agree(double actual, double expected, double size, double digits, double *worst) {
    const double found =
        isnan(expected)
            ? 15 * (isnan(actual) != 0)
            : -log10(fabs(actual - expected) / fmax(fabs(expected) + 1e-300, size) + 1e-15);
    *worst = fmin(*worst, found);
    if (!(found >= digits))
        fail_msg("%s: %.17g, where R has %.17g", formula, actual, expected);
}

static void read_numbers(char *text, double *numbers, size_t count) {
    for (size_t k = 0; k < count; k++)
        numbers[k] = strtod(text, &text);
}

static bool read_line(FILE *file, char line[LINE]) {
    if (!fgets(line, LINE, file))
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    return true;
}

static void describe_columns(void) {
    const char *const names[COLUMNS] = {"a", "b", "c d", "f", "g", "k", "z", "m", "unit", "t", "y"};
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(
            j == 3   ? linreg_options_add_category(options, "f", (const char *[]){"no", "yes"}, 2)
            : j == 4 ? linreg_options_add_category(options, "g", (const char *[]){"L", "M", "H"}, 3)
                     : linreg_options_add_numeric(options, names[j], 0));
    assert_ok(linreg_options_set_skip_missing(options, true));
}

/* The two sums that stand for each feature's cells. */
static void sum_features(const linreg_options *own, double sums[MOST_TERMS][2]) {
    LR_ARENA(arena);
    lr_training training;
    lr_block block;
    const linreg_matrix none = linreg_none();
    assert_ok(lr_open_training(arena, own, &x, &none, NULL, &training));
    const lr_frame frame = lr_take_frame(arena, lr_dataset_width(&training.data));
    assert_ok(lr_block_init(arena, &training.data, ROWS, &block));
    assert_true(lr_block_read(&block, &training.data, &frame, 0, ROWS));
    for (size_t j = 0; j < training.data.design.features; j++)
        for (size_t i = 0; i < ROWS; i++) {
            const double cell = lr_col(block.values, j)[i];
            sums[j][0] += cell * sqrt((double)i + 1);
            sums[j][1] += cell * cell / ((double)i + 1);
        }
}

/* A coefficient is judged beside its error, and a sum of cells beside their size. */
static void check_terms(FILE *file, const linreg_options *own, size_t columns) {
    const size_t features = linreg_model_features(model);
    double sums[MOST_TERMS][2] = {{0}}, errors[MOST_TERMS];
    sum_features(own, sums);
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
            agree(sums[term - 1][k], expected[k], k ? 0 : 100 * sqrt(expected[1]), 12,
                  &worst_cells);
        agree(term > 0 ? linreg_model_coefficients(model, 0)[term - 1]
                       : linreg_model_intercept(model, 0),
              expected[2], expected[3], 10, &worst_coefficient);
        agree(errors[term], expected[3], 0, 10, &worst_error);
    }
}

static void check_predictions(const double *expected) {
    double predicted[NEW_ROWS], again[NEW_ROWS];
    assert_ok(linreg_predict(model, new_x, predicted, NEW_ROWS));
    for (size_t i = 0; i < NEW_ROWS; i++)
        agree(predicted[i], expected[i], 0, 10, &worst_prediction);
    const saved file = saved_model(model);
    linreg_model *loaded;
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &loaded));
    assert_ok(linreg_predict(loaded, new_x, again, NEW_ROWS));
    assert_memory_equal(predicted, again, sizeof again);
    assert_same_bytes(file, saved_model(loaded));
    linreg_model_free(loaded);
    free(file.bytes);
}

static void check_formula(FILE *file) {
    char line[LINE];
    double expected[4 + NEW_ROWS], squares;
    assert_true(read_line(file, line));
    read_numbers(line, expected, 4 + NEW_ROWS);
    linreg_options *own;
    assert_ok(linreg_options_copy(options, &own));
    if (strstr(formula, "lag(") || strstr(formula, "diff("))
        assert_ok(linreg_options_set_panel(own, "unit", "t"));
    assert_ok(linreg_options_set_formula(own, formula));
    linreg_model_free(model);
    assert_ok(linreg_fit(x, linreg_none(), own, &model));
    assert_true(expected[0] == expected[1]);
    assert_int_equal(linreg_model_rank(model), (size_t)expected[1]);
    assert_int_equal(ROWS - linreg_model_skipped_rows(model), (size_t)expected[2]);
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_RSS, &squares));
    agree(squares, expected[3], 0, 11, &worst_error);
    check_terms(file, own, (size_t)expected[0]);
    check_predictions(expected + 4);
    linreg_options_free(own);
}

static void every_formula_matches(void **state) {
    (void)state;
    FILE *file = fopen(TESTS_DIR "/reference/expressions.txt", "r");
    assert_non_null(file);
    char line[LINE];
    for (size_t i = 0; i < ROWS + NEW_ROWS && read_line(file, line); i++)
        read_numbers(line, table[i], COLUMNS);
    x = linreg_strided(table[0], ROWS, COLUMNS, COLUMNS, 1);
    new_x = linreg_strided(table[ROWS], NEW_ROWS, COLUMNS, COLUMNS, 1);
    describe_columns();
    size_t formulas = 0;
    for (; read_line(file, formula); formulas++)
        check_formula(file);
    fclose(file);
    print_message("%zu formulas; fewest digits: cells %.1f, coefficients %.1f, errors %.1f, "
                  "predictions %.1f\n",
                  formulas, worst_cells, worst_coefficient, worst_error, worst_prediction);
    assert_true(formulas >= 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_formula_matches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
