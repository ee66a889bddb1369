/* Covariances, tests and analysis of variance, against what reference/covariance.R wrote. */
#include "figures.h"
#include "saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 160,
    COLUMNS = 8, /* and then the weight and two targets */
    WIDTH = COLUMNS + 3,
    MOST_TERMS = 64,
    LINE = 8192
};

static double panel[ROWS][WIDTH];

static struct {
    char line[LINE];
    size_t target, terms;
    double fewest[2]; /* digits so far, in p-values and in all else */
} in = {.fewest = {15, 15}};

static linreg_matrix columns(size_t first, size_t count) {
    return linreg_strided(panel[0] + first, ROWS, count, WIDTH, 1);
}

static void describe_panel(void) {
    static const char *const names[] = {"firm", "year", "g", "h", "state", "a", "b", "gappy"};
    static const char *const levels[] = {"0", "1", "2"};
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(j == 2 || j == 3 ? linreg_options_add_category(options, names[j], levels, 5 - j)
                                   : linreg_options_add_numeric(options, names[j], 1));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_panel(options, NULL, NULL));
}

static linreg_covariance kind_named(const char *name) {
    static const char *const names[] = {"classical", "none", "known",     "HC0",       "HC1",
                                        "HC2",       "HC3",  "clustered", "Newey-West"};
    int kind = 0;
    while (kind < LINREG_COVARIANCE_NEWEY_WEST && strcmp(names[kind], name) != 0)
        kind++;
    return (linreg_covariance)kind;
}

/* The figures are those of the model after it has been saved and loaded. */
static void fit_case(char *line) {
    describe_panel();
    assert_ok(linreg_options_set_covariance(options, kind_named(strtok(line, " "))));
    assert_ok(linreg_options_set_lags(options, strtoul(strtok(NULL, " "), NULL, 10)));
    const bool weighted = strtok(NULL, " ")[0] == '1';
    in.target = strtoul(strtok(NULL, " "), NULL, 10);
    for (int k = 0; k < 2; k++) {
        const char *cluster = strtok(NULL, " ");
        if (cluster[0] != '-')
            assert_ok(linreg_options_add_cluster(options, cluster));
    }
    assert_ok(linreg_options_set_formula(options, strtok(NULL, "\n")));
    assert_ok(fit_views(columns(0, COLUMNS), columns(COLUMNS + 1, 2),
                        weighted ? columns(COLUMNS, 1) : linreg_none()));
    const saved file = saved_model(model);
    linreg_model_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &model));
    assert_same_bytes(file, saved_model(model));
    free(file.bytes);
    in.terms = 1 + linreg_model_features(model);
}

static linreg_matrix two_contrasts(void) {
    static double contrasts[2][MOST_TERMS];
    for (size_t term = 1; term < MOST_TERMS; term++) {
        contrasts[0][term] = (double)((term + 1) % 3);
        contrasts[1][term] = (double)(term % 2) - 0.5;
    }
    return linreg_strided(contrasts[0], 2, in.terms, MOST_TERMS, 1);
}

static size_t test_figures(bool overall_test, bool p_value) {
    linreg_test test = {.df1 = (double)in.terms - 1};
    if (overall_test) {
        assert_ok(linreg_model_stat(model, in.target, LINREG_STAT_F, &test.f));
        assert_ok(linreg_model_stat(model, in.target, LINREG_STAT_DF_TESTS, &test.df2));
        assert_ok(linreg_model_stat(model, in.target, LINREG_STAT_F_P_VALUE, &test.p));
    } else {
        assert_ok(linreg_model_test(model, in.target, two_contrasts(),
                                    linreg_vector(LIST(1, -2), 2), &test));
    }
    memcpy(figures, LIST(p_value ? test.p : test.f, test.df1, test.df2), 3 * sizeof(double));
    return p_value ? 1 : 3;
}

/* R has no sum of squares for a part that adds nothing. */
static size_t anova_figures(const char *name) {
    linreg_test tests[MOST_TERMS];
    assert_ok(linreg_model_anova(model, in.target,
                                 strstr(name, "marginal") ? LINREG_ANOVA_MARGINAL
                                                          : LINREG_ANOVA_SEQUENTIAL,
                                 tests, figures, MOST_TERMS));
    for (size_t k = 0; k < linreg_model_parts(model); k++) {
        if (name[0] == 'p')
            figures[k] = tests[k].p;
        else if (!strstr(name, "_squares"))
            figures[k] = strstr(name, "_df") ? tests[k].df1 : tests[k].f;
        else if (tests[k].df1 == 0 && figures[k] == 0)
            figures[k] = NAN;
    }
    return linreg_model_parts(model);
}

/* At the first three rows that the fit has. */
static size_t reach_figures(bool weighted, bool gappy) {
    assert_ok(linreg_predict_intervals(model, LINREG_INTERVAL_CONFIDENCE, 0.9, columns(0, COLUMNS),
                                       linreg_none(), figures, upper_figures, MOST_FIGURES));
    for (size_t row = 0, kept = 0; kept < 3; row++)
        if ((!weighted || panel[row][COLUMNS] > 0) && (!gappy || !isnan(panel[row][COLUMNS - 1])))
            figures[kept++] =
                (upper_figures[2 * row + in.target] - figures[2 * row + in.target]) / 2;
    return 3;
}

static size_t find_figures(const char *name) {
    if (strstr(name, "marginal") || strstr(name, "sequential"))
        return anova_figures(name);
    if (strstr(name, "overall") || strstr(name, "joint"))
        return test_figures(strstr(name, "overall"), name[0] == 'p');
    if (strcmp(name, "reach") == 0) {
        const bool gappy = strstr(in.line, "gappy");
        return reach_figures(
            overall(LINREG_STAT_ROWS) + (double)linreg_model_skipped_rows(model) < ROWS, gappy);
    }
    if (strcmp(name, "contrasts") == 0) {
        assert_ok(linreg_model_contrast_stats(model, in.target, two_contrasts(),
                                              LINREG_TERM_STD_ERROR, figures, 2));
        return 2;
    }
    if (strcmp(name, "covariance") == 0) {
        assert_ok(linreg_model_covariance(model, in.target, figures, MOST_FIGURES));
        return in.terms * in.terms;
    }
    assert_ok(
        strcmp(name, "upper") == 0
            ? linreg_model_term_intervals(model, in.target, 0.9, upper_figures, figures,
                                          MOST_FIGURES)
            : linreg_model_term_stats(model, in.target,
                                      name[0] == 'p' ? LINREG_TERM_P_VALUE : LINREG_TERM_STD_ERROR,
                                      figures, MOST_FIGURES));
    return in.terms;
}

/* A covariance is judged beside its terms' errors, since it may be near 0. */
static void compare_line(char *line) {
    const char *name = strtok(line, " ");
    char *rest = strtok(NULL, "\n");
    const size_t count = find_figures(name), n = in.terms;
    const bool p_value = name[0] == 'p';
    for (size_t k = 0; k < count; k++) {
        const double expected = strtod(rest, &rest);
        const double size =
            strcmp(name, "covariance") == 0
                ? copysign(sqrt(figures[k / n * (n + 1)] * figures[k % n * (n + 1)]), expected)
                : 0;
        const double digits = correct_digits(figures[k] + size, expected + size);
        if (digits < (p_value ? 8 : 10))
            fail_msg("%s[%zu] is %.14g, not %.14g, in %s", name, k, figures[k], expected, in.line);
        in.fewest[!p_value] = fmin(in.fewest[!p_value], digits);
    }
    assert_string_equal(rest, "");
}

static void every_case_agrees(void **state) {
    (void)state;
    FILE *file = fopen(TESTS_DIR "/reference/covariance.txt", "r");
    assert_non_null(file);
    static char line[LINE];
    for (size_t i = 0; i < ROWS; i++) {
        char *rest = fgets(line, LINE, file);
        for (size_t j = 0; rest && j < WIDTH; j++)
            panel[i][j] = strtod(rest, &rest);
    }
    size_t cases = 0;
    while (fgets(line, LINE, file)) {
        if (strncmp(line, "case ", 5) != 0) {
            compare_line(line);
            continue;
        }
        memcpy(in.line, line, LINE);
        fit_case(line + 5);
        cases++;
    }
    fclose(file);
    assert_int_equal(cases, 37);
    print_message("%.1f digits in p-values, and %.1f in all else\n", in.fewest[0], in.fewest[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(every_case_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
