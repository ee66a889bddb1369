/* Inference and diagnostics on public data, against the figures that reference/lm.R wrote. */
#include "data.h"
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 3000,
    MOST_COLUMNS = 16,
    MOST_TARGETS = 2,
    MOST_FIELDS = 100,
    LINE = 4096,
    FIGURES = 26 /* for each target */
};

static const double level = 0.9;

typedef struct {
    char text[LINE];
    const char *fields[MOST_FIELDS];
    size_t count;
} line;

/* The case in hand. A row of the table has y, and then x. */
static struct {
    line heading, columns[MOST_COLUMNS];
    size_t rows, cols, targets;
    double table[MOST_ROWS][MOST_COLUMNS], weight[MOST_ROWS];
    linreg_matrix x, y, weights;
} in;

static bool read_line(FILE *file, const char *separators, line *to) {
    if (!fgets(to->text, LINE, file))
        return false;
    to->text[strcspn(to->text, "\r\n")] = '\0';
    to->count = 0;
    for (char *field = to->text; field && to->count < MOST_FIELDS;) {
        to->fields[to->count++] = field;
        field = strpbrk(field, separators);
        if (field)
            *field++ = '\0';
    }
    return true;
}

static size_t whole(const line *from, size_t field) {
    return strtoul(from->fields[field], NULL, 10);
}

/* A number, a level's number, or NaN for a missing cell. */
static double cell_of(const line *row, const line *column) {
    const char *text = row->fields[whole(column, 1)];
    for (size_t k = 4; k < column->count; k++)
        if (strcmp(text, column->fields[k]) == 0)
            return (double)(k - 4);
    char *end;
    const double value = strtod(text, &end);
    return end == text ? NAN : value;
}

static void read_table(void) {
    FILE *file = fopen(data_path(in.heading.fields[2]), "r");
    assert_non_null(file);
    line row;
    assert_true(read_line(file, ",;", &row));
    for (in.rows = 0; in.rows < MOST_ROWS && read_line(file, ",;", &row);) {
        double *cells = in.table[in.rows], sum = 0;
        for (size_t k = 0; k < in.targets; k++)
            cells[k] = strtod(row.fields[whole(&in.heading, 7 + k)], NULL);
        for (size_t j = 0; j < in.cols; j++)
            sum += cells[in.targets + j] = cell_of(&row, &in.columns[j]);
        in.weight[in.rows] = (double)(in.rows % 4) / 10;
        in.rows += isnan(sum) ? 0 : 1;
    }
    fclose(file);
    in.y = linreg_strided(in.table[0], in.rows, in.targets, MOST_COLUMNS, 1);
    in.x = linreg_strided(in.table[0] + in.targets, in.rows, in.cols, MOST_COLUMNS, 1);
    in.weights = whole(&in.heading, 4) ? linreg_vector(in.weight, in.rows) : linreg_none();
}

static void fit_case(FILE *reference, const char *name) {
    do
        assert_true(read_line(reference, " ", &in.heading));
    while (strcmp(in.heading.fields[0], "case") != 0 || strcmp(in.heading.fields[1], name) != 0);
    in.cols = whole(&in.heading, 5);
    in.targets = whole(&in.heading, 6);
    assert_ok(linreg_options_set_intercept(options, whole(&in.heading, 3) == 1));
    for (line *column = in.columns; column < in.columns + in.cols; column++) {
        assert_true(read_line(reference, " ", column));
        const size_t levels = whole(column, 3);
        assert_ok(levels
                      ? linreg_options_add_category(options, column->fields[0], column->fields + 4,
                                                    levels)
                      : linreg_options_add_numeric(options, column->fields[0], whole(column, 2)));
    }
    read_table();
    assert_ok(fit_views(in.x, in.y, in.weights));
}

/* The place of a word in a list that NULL ends, or -1. */
static int find(const char *word, const char *const *list) {
    for (int i = 0; list[i]; i++)
        if (strcmp(word, list[i]) == 0)
            return i;
    return -1;
}
#define FIND(word, ...) find(word, (const char *const[]){__VA_ARGS__, NULL})

static size_t overall_figures(size_t target, bool p_value, double *out) {
    size_t count = 0;
    for (int stat = LINREG_STAT_ROWS; stat <= LINREG_STAT_BIC; stat++)
        if ((stat == LINREG_STAT_F_P_VALUE) == p_value)
            assert_ok(linreg_model_stat(model, target, (linreg_stat)stat, &out[count++]));
    return count;
}

static size_t interval_figures(size_t target, linreg_interval kind, bool upper, double *out) {
    static double bounds[2][MOST_ROWS * MOST_TARGETS];
    assert_ok(linreg_predict_intervals(model, kind, level, in.x, in.weights, bounds[0], bounds[1],
                                       in.rows * in.targets));
    for (size_t i = 0; i < in.rows; i++)
        out[i] = bounds[upper][i * in.targets + target];
    return in.rows;
}

/* Computes the figure that the script calls `name`, and returns how many values it has. */
static size_t compute(const char *name, size_t target, double *out) {
    const size_t terms = 1 + linreg_model_features(model);
    int k = FIND(name, "overall", "p_overall");
    if (k >= 0)
        return overall_figures(target, k == 1, out);
    k = FIND(name, "confidence_lower", "confidence_upper", "prediction_lower", "prediction_upper");
    if (k >= 0)
        return interval_figures(target, (linreg_interval)(k / 2), k % 2 == 1, out);
    k = FIND(name, "residual", "leverage", "rstandard", "rstudent", "cook");
    if (k >= 0) {
        assert_ok(linreg_model_row_stats(model, target, (linreg_row_stat)k, in.x, in.y, in.weights,
                                         out, in.rows));
        return in.rows;
    }
    k = FIND(name, "estimate", "error", "t", "p", "vif", "standardized", "mean", "sd");
    if (k >= 0)
        assert_ok(linreg_model_term_stats(model, target, (linreg_term_stat)k, out, terms));
    k = FIND(name, "HC0", "HC1", "HC2", "HC3");
    if (k >= 0)
        assert_ok(linreg_model_robust_std_errors(model, target, (linreg_robust)k, in.x, in.y,
                                                 in.weights, out, terms));
    k = FIND(name, "lower", "upper");
    if (k >= 0)
        assert_ok(linreg_model_term_intervals(model, target, level, k ? out + terms : out,
                                              k ? out : out + terms, terms));
    if (strcmp(name, "covariance") != 0)
        return terms;
    assert_ok(linreg_model_covariance(model, target, out, terms * terms));
    return terms * terms;
}

/* Returns the fewest digits that any value shares with R's. */
static double compare(const line *expected, size_t target, double wanted) {
    static double values[MOST_ROWS];
    const size_t count = compute(expected->fields[0], target, values), stride = whole(expected, 1);
    const size_t shown = (count + stride - 1) / stride;
    assert_int_equal(expected->count, 3 + shown);
    double sum = 0, fewest = 15;
    for (size_t i = 0; i < count; i++)
        sum += isnan(values[i]) ? 0 : fabs(values[i]);
    for (size_t i = 0; i <= shown; i++) {
        const double ours = i < shown ? values[i * stride] : sum;
        const double digits = correct_digits(ours, strtod(expected->fields[2 + i], NULL));
        if (digits < wanted)
            fail_msg("%s[%zu] of target %zu is %.13g, but R has %s", expected->fields[0],
                     i * stride, target, ours, expected->fields[2 + i]);
        fewest = fmin(fewest, digits);
    }
    return fewest;
}

static void matches_r(const char *name) {
    (void)data_path("");
    FILE *reference = fopen(TESTS_DIR "/reference/lm.txt", "r");
    assert_non_null(reference);
    fit_case(reference, name);
    double fewest[2] = {15, 15};
    for (size_t figure = 0; figure < FIGURES * in.targets; figure++) {
        line expected;
        assert_true(read_line(reference, " ", &expected));
        const bool is_p = FIND(expected.fields[0], "p", "p_overall") >= 0;
        fewest[is_p] = fmin(fewest[is_p], compare(&expected, figure / FIGURES, is_p ? 8 : 10));
    }
    fclose(reference);
    print_message("%.1f digits at worst, and %.1f in p-values\n", fewest[0], fewest[1]);
}

#define CASE(name)                                                                                 \
    static void name(void **state) {                                                               \
        (void)state;                                                                               \
        matches_r(#name);                                                                          \
    }

CASE(birthwt)
CASE(birthwt_weighted_origin)
CASE(wine)
CASE(wine_weighted_targets)
CASE(ames_dependent)
CASE(ames_weighted)
CASE(penguins)
CASE(penguins_dependent_origin)

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(birthwt),        FIXTURE_TEST(birthwt_weighted_origin),
        FIXTURE_TEST(wine),           FIXTURE_TEST(wine_weighted_targets),
        FIXTURE_TEST(ames_dependent), FIXTURE_TEST(ames_weighted),
        FIXTURE_TEST(penguins),       FIXTURE_TEST(penguins_dependent_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
