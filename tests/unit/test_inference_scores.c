/* Sandwiches for panels and losses, residual tests, type III and leave-one-out, against what
   reference/scores.R wrote. */
#include "figures.h"
#include "saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 150,
    COLUMNS = 9, /* and then the weight and the target */
    WIDTH = COLUMNS + 2,
    MOST_TERMS = 32,
    LINE = 4096
};

static double panel[ROWS][WIDTH], fewest = 15;
static char label[LINE];
static linreg_matrix weights;

#define VIEWS                                                                                      \
    linreg_strided(panel[0], ROWS, COLUMNS, WIDTH, 1),                                             \
        linreg_strided(panel[0] + COLUMNS + 1, ROWS, 1, WIDTH, 1), weights

static int number_of(const char *name, const char *const *names) {
    int number = 0;
    while (name && strcmp(names[number], name) != 0)
        number++;
    return number;
}

/* The value of "key=" in the case's line, or NULL. Each key has its own copy. */
static const char *setting(const char *key, char copy[32]) {
    const char *found = strstr(label, key);
    return found && sscanf(found + strlen(key), "%31s", copy) == 1 ? copy : NULL;
}

#define SETTING(key) setting(" " key "=", (char[32]){0})

static double number_in(const char *text) {
    return text ? strtod(text, NULL) : 0;
}

static void describe_case(void) {
    static const char *const names[] = {"year",   "firm", "g", "h", "state",
                                        "gapped", "step", "a", "b"};
    static const char *const levels[] = {"0", "1", "2"};
    static const char *const losses[] = {"squared", "Huber", "bisquare", "quantile"};
    static const char *const kinds[] = {
        "classical", "none",       "known",          "HC0",      "HC1", "HC2", "HC3",
        "clustered", "Newey-West", "Driscoll-Kraay", "jackknife"};
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(j == 2 || j == 3 ? linreg_options_add_category(options, names[j], levels, 5 - j)
                                   : linreg_options_add_numeric(options, names[j], 1));
    assert_ok(linreg_options_set_formula(options, strchr(label, '~') + 2));
    assert_ok(linreg_options_set_covariance(
        options, (linreg_covariance)number_of(SETTING("covariance"), kinds)));
    assert_ok(linreg_options_set_loss(options, (linreg_loss)number_of(SETTING("loss"), losses),
                                      number_in(SETTING("parameter"))));
    assert_ok(linreg_options_set_lags(options, (size_t)number_in(SETTING("lags"))));
    assert_ok(linreg_options_set_ridge(options, number_in(SETTING("ridge"))));
    assert_ok(linreg_options_set_standardize(options, number_in(SETTING("standardize")) > 0));
    if (SETTING("cluster"))
        assert_ok(linreg_options_add_cluster(options, SETTING("cluster")));
    if (SETTING("time") || SETTING("panel"))
        assert_ok(linreg_options_set_panel(options, SETTING("unit"), SETTING("time")));
    weights =
        SETTING("weighted") ? linreg_strided(panel[0] + COLUMNS, ROWS, 1, WIDTH, 1) : linreg_none();
}

/* The figures are those of the model after it has been saved and loaded. */
static void fit_case(void) {
    describe_case();
    assert_ok(fit_views(VIEWS));
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    assert_same_bytes(file, saved_model(model));
    free(file.bytes);
}

static size_t three_figures(double a, double b, double c) {
    memcpy(figures, LIST(a, b, c), 3 * sizeof(double));
    return 3;
}

static size_t test_last_two(size_t terms) {
    double contrasts[2][MOST_TERMS] = {{0}};
    contrasts[0][terms - 2] = contrasts[1][terms - 1] = 1;
    linreg_test test;
    assert_ok(linreg_model_test(model, 0, linreg_strided(contrasts[0], 2, terms, MOST_TERMS, 1),
                                linreg_none(), &test));
    return three_figures(test.f, test.df1, test.df2);
}

static size_t test_residuals(linreg_residual_test kind) {
    linreg_test test;
    assert_ok(linreg_model_residual_test(model, 0, kind, 3, VIEWS, &test));
    assert_true(isinf(test.df2));
    return three_figures(test.f * test.df1, test.df1, test.p);
}

static size_t test_parts(const char *name) {
    linreg_test tests[MOST_TERMS];
    assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_PARTIAL, tests, figures, MOST_TERMS));
    for (size_t k = 0; !strstr(name, "_squares") && k < linreg_model_parts(model); k++)
        figures[k] = strstr(name, "_df") ? tests[k].df1 : tests[k].f;
    return linreg_model_parts(model);
}

static size_t every_fourth_row(linreg_row_stat stat) {
    assert_ok(linreg_model_row_stats(model, 0, stat, VIEWS, figures, ROWS));
    for (size_t row = 0; row < ROWS; row += 4)
        figures[row / 4] = figures[row];
    return (ROWS + 3) / 4;
}

static size_t find_figures(const char *name) {
    static const char *const names[] = {"errors",  "p",        "upper",       "wald", "pagan",
                                        "godfrey", "leverage", "studentised", "cook", "left_out"};
    static const linreg_row_stat stats[] = {LINREG_ROW_LEVERAGE, LINREG_ROW_STUDENTIZED,
                                            LINREG_ROW_COOKS_DISTANCE};
    const size_t terms = 1 + linreg_model_features(model);
    if (strstr(name, "partial"))
        return test_parts(name);
    const int number = number_of(name, names);
    switch (number) {
    case 0:
    case 1:
        (void)of_terms(number == 0 ? LINREG_TERM_STD_ERROR : LINREG_TERM_P_VALUE);
        return terms;
    case 2:
        assert_ok(linreg_model_term_intervals(model, 0, 0.9, upper_figures, figures, terms));
        return terms;
    case 3:
        return test_last_two(terms);
    case 4:
    case 5:
        return test_residuals((linreg_residual_test)(number - 4));
    case 9:
        assert_ok(linreg_leave_one_out(LINREG_METRIC_RMSE, VIEWS, options, figures));
        return 1;
    default:
        return every_fourth_row(stats[number - 6]);
    }
}

/* Returns how many of the line's figures have under 9 digits. */
static size_t compare_line(char *line) {
    const char *name = strtok(line, " ");
    char *rest = strtok(NULL, "\n");
    const size_t count = find_figures(name);
    size_t wrong = 0;
    for (size_t k = 0; k < count; k++) {
        const double expected = strtod(rest, &rest), digits = correct_digits(figures[k], expected);
        if (digits < 9 && wrong++ == 0)
            print_error("%s[%zu] is %.14g, not %.14g, in %s\n", name, k, figures[k], expected,
                        label);
        fewest = fmin(fewest, digits);
    }
    assert_string_equal(rest, "");
    return wrong;
}

static void every_case_agrees(void **state) {
    (void)state;
    FILE *file = fopen(TESTS_DIR "/reference/scores.txt", "r");
    assert_non_null(file);
    static char line[LINE];
    for (size_t i = 0; i < ROWS; i++) {
        char *rest = fgets(line, LINE, file);
        for (size_t j = 0; rest && j < WIDTH; j++)
            panel[i][j] = strtod(rest, &rest);
    }
    size_t cases = 0, wrong = 0;
    while (fgets(line, LINE, file)) {
        if (strncmp(line, "case ", 5) != 0) {
            wrong += compare_line(line);
            continue;
        }
        memcpy(label, line, LINE);
        label[strcspn(label, "\n")] = '\0';
        fit_case();
        cases++;
    }
    fclose(file);
    assert_int_equal(wrong, 0);
    assert_int_equal(cases, 61);
    print_message("%.1f digits at worst\n", fewest);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_case_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
