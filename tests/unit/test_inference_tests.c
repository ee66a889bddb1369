/* Linear hypotheses, analysis of variance and nested models. */
#include "figures.h"

#include <stdlib.h>
#include <string.h>

/* Tippett's (1950) breaks in yarn, as R has them. The figures below are R's. */
static const double breaks[] = {26, 30, 54, 25, 70, 52, 51, 26, 67, 18, 21, 29, 17, 12,
                                18, 35, 30, 36, 36, 21, 24, 18, 10, 43, 28, 15, 26, 27,
                                14, 29, 19, 29, 31, 41, 20, 44, 42, 26, 19, 16, 39, 28,
                                21, 39, 29, 20, 21, 24, 17, 13, 15, 15, 16, 28};

static const char breaks_table[] =
    "Analysis of variance, sequential (type I), for breaks\n"
    "\n"
    "                   Df        Sum Sq       Mean Sq     F value     Pr(>F)\n"
    "wool                1       450.667       450.667       3.765     0.0582 .\n"
    "tension             2       2034.26       1017.13       8.498   0.000693 ***\n"
    "wool:tension        2       1002.78       501.389       4.189      0.021 *\n"
    "Residuals          48       5745.11        119.69\n"
    "---\n"
    "p below: *** 0.001, ** 0.01, * 0.05, . 0.1\n";

static const linreg_status unsupported = LINREG_ERROR_UNSUPPORTED;
static linreg_test tests[8];
static char text[2048];

static void fit_breaks(const char *formula, size_t rows) {
    size_t features;
    if (linreg_options_features(options, &features, NULL) != LINREG_OK) {
        assert_ok(linreg_options_add_category(options, "wool", (const char *[]){"A", "B"}, 2));
        assert_ok(
            linreg_options_add_category(options, "tension", (const char *[]){"L", "M", "H"}, 3));
        assert_ok(linreg_options_add_target(options, "breaks"));
    }
    double x[54][2];
    for (size_t i = 0; i < 54; i++)
        memcpy(x[i], LIST(i >= 27, (double)(i / 9 % 3)), sizeof x[i]);
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(fit(x[0], breaks, rows, 2));
}

static linreg_status test_rows(const double *contrasts, size_t rows, const double *values) {
    return linreg_model_test(model, 0,
                             linreg_row_major(contrasts, rows, 1 + linreg_model_features(model)),
                             values ? linreg_vector(values, rows) : linreg_none(), tests);
}

static double of_contrast(const double *contrast, linreg_term_stat stat) {
    double value;
    assert_ok(linreg_model_contrast_stats(
        model, 0, linreg_row_major(contrast, 1, 1 + linreg_model_features(model)), stat, &value,
        1));
    return value;
}

static void the_table_is_rs(void **state) {
    (void)state;
    fit_breaks("wool * tension", 54);
    assert_ok(
        linreg_model_anova_summary(model, 0, LINREG_ANOVA_SEQUENTIAL, text, sizeof text, NULL));
    assert_string_equal(text, breaks_table);
    assert_int_equal(linreg_model_parts(model), 3);
    assert_string_equal(linreg_model_part_name(model, 2), "wool:tension");
    assert_true(!linreg_model_part_name(model, 3) && linreg_model_parts(NULL) == 0);
    assert_ok(test_rows(LIST(0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1), 2, NULL));
    assert_close(tests->p, 0.02104419, 1e-6);
    assert_true(tests->df1 == 2 && tests->df2 == 48);

    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    fit_breaks("wool * tension", 54);
    assert_ok(linreg_model_anova_summary(model, 0, LINREG_ANOVA_MARGINAL, text, sizeof text, NULL));
    assert_true(strstr(text, "Covariance: HC3") && !strstr(text, "Sum Sq"));
    assert_fails(linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, tests, NULL, 3), unsupported,
                 "HC3");
    assert_fails(linreg_model_anova(model, 0, LINREG_ANOVA_MARGINAL, tests, NULL, 2),
                 LINREG_ERROR_SHAPE, "room for 2");
    assert_refused(linreg_model_anova(model, 0, (linreg_anova)3, tests, NULL, 3), "3");
}

static void a_contrast_that_follows_adds_nothing(void **state) {
    (void)state;
    fit_breaks("tension", 54);
    const double pairs[] = {0, .1, 0, 0, 0, .3, 0, 0, 0, 0, .7, -.7};
    assert_ok(test_rows(pairs, 4, NULL));
    assert_true(tests->df1 == 2);
    assert_close(tests->f, overall(LINREG_STAT_F), 1e-14);
    assert_ok(test_rows(pairs, 4, LIST(.1, .9, 0, -1.4)));
    assert_refused(test_rows(pairs, 4, LIST(.1, .9, 0, 1.4)), "contrast 3 follows");
    assert_refused(test_rows(LIST(0, 0, 0), 1, NULL), "all zeros");
    assert_refused(test_rows(pairs, 0, NULL), "no contrasts");
    assert_fails(test_rows(LIST(0, NAN, 0), 1, NULL), LINREG_ERROR_NOT_FINITE, "contrasts[0, 1]");
    assert_fails(test_rows(pairs, 1, LIST(INFINITY)), LINREG_ERROR_NOT_FINITE, "values[0, 0]");
    const linreg_matrix row = linreg_row_major(pairs, 1, 3), column = linreg_vector(pairs, 3);
    assert_fails(linreg_model_test(model, 0, column, linreg_none(), tests), LINREG_ERROR_SHAPE,
                 "3 terms");
    assert_fails(linreg_model_test(model, 0, row, column, tests), LINREG_ERROR_SHAPE,
                 "values is 3 x 1");
    assert_refused(linreg_model_contrast_stats(model, 0, row, LINREG_TERM_VIF, figures, 1),
                   "statistic 4");
}

/* The groups' means are 2 and 7, and sigma^2 is 4 / 3. */
static void dependent_terms_have_estimable_contrasts(void **state) {
    (void)state;
    assert_ok(fit(LIST(1, 0, 5, 1, 0, 5, 1, 0, 5, 0, 1, 5, 0, 1, 5), LIST(1, 2, 3, 6, 8), 5, 3));
    assert_close(of_contrast(LIST(0, -1, 1, 0), LINREG_TERM_ESTIMATE), 5, 1e-14);
    assert_close(of_contrast(LIST(0, -1, 1, 0), LINREG_TERM_STD_ERROR), sqrt(10. / 9), 1e-14);
    assert_close(of_contrast(LIST(0, -1e-200, 1e-200, 0), LINREG_TERM_T_VALUE), sqrt(22.5), 1e-14);
    assert_close(of_contrast(LIST(0, -1, 1, 0), LINREG_TERM_P_VALUE),
                 overall(LINREG_STAT_F_P_VALUE), 1e-13);
    assert_close(of_contrast(LIST(2, 2, 0, 10), LINREG_TERM_STD_ERROR), 4. / 3, 1e-14);
    assert_close(of_contrast(LIST(1, 1, 0, 0), LINREG_TERM_ESTIMATE), 2, 1e-14);
    assert_true(isnan(of_contrast(LIST(0, 1, 0, 0), LINREG_TERM_ESTIMATE)));
    assert_true(isnan(of_contrast(LIST(0, -1, 1.000001, 0), LINREG_TERM_STD_ERROR)));
    assert_true(isnan(of_contrast(LIST(0, -1, 1, 1), LINREG_TERM_P_VALUE)));
    assert_true(isnan(of_contrast(LIST(0, 0, 0, 0), LINREG_TERM_T_VALUE)));
    assert_ok(test_rows(LIST(1, 1, 0, 0, 1, 0, 1, 0), 2, LIST(1, 5)));
    assert_close(tests->f, (3 + 2 * 4) / (4. / 3) / 2, 1e-14);
    assert_ok(test_rows(LIST(0, 1, 0, 0), 1, NULL));
    assert_true(isnan(tests->f) && isnan(tests->p));
}

static void contrasts_at_timestamps_keep_their_digits(void **state) {
    (void)state;
    enum {
        COUNT = 300
    };
    const double t = 1.7e12;
    double contrasts[COUNT][2];
    assert_ok(fit(LIST(t, t + 1, t + 2, t + 3), LIST(1, 3, 2, 5), 4, 1));
    for (size_t i = 0; i < COUNT; i++)
        memcpy(contrasts[i], LIST(1, t + (double)i), sizeof contrasts[i]);
    const linreg_matrix all = linreg_row_major(contrasts[0], COUNT, 2);
    assert_ok(linreg_model_contrast_stats(model, 0, all, LINREG_TERM_ESTIMATE, figures, COUNT));
    assert_ok(
        linreg_model_contrast_stats(model, 0, all, LINREG_TERM_STD_ERROR, upper_figures, COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        assert_close(figures[i], 1.1 + 1.1 * (double)i, 1e-13);
        assert_close(upper_figures[i], sqrt(1.35 * (0.25 + pow((double)i - 1.5, 2) / 5)), 1e-13);
    }
}

/* The sums of squares are from rational arithmetic. */
static void powers_of_years_are_tested_as_they_are_reported(void **state) {
    (void)state;
    double x[30], y[30];
    for (int i = 0; i < 30; i++) {
        x[i] = 1995 + i;
        y[i] = (1995 + i) % 7 + (i - 15) * (i - 15) / 10.0;
    }
    assert_ok(linreg_options_set_formula(options,
                                         "x0 + I(x0^2) + I(x0^3) + I(x0^4) + I(x0^5) + I(x0^6)"));
    assert_ok(fit(x, y, 30, 1));
    const double expected[2][6] = {{14.7786707452725, 1184.1412374861, 0.812126876851571,
                                    10.3326684398177, 0.0118710979538369, 8.08251667033483},
                                   {8.08071219010144, 8.08105204470844, 8.08140243021749,
                                    8.08176333781224, 8.08213475594394, 8.08251667033483}};
    for (int kind = 0; kind < 2; kind++) {
        assert_ok(linreg_model_anova(model, 0, (linreg_anova)kind, tests, figures, 6));
        for (size_t k = 0; k < 6; k++)
            assert_close(figures[k], expected[kind][k], 1e-10);
    }
    assert_close(pow(of_contrast(LIST(0, 0, 1, 0, 0, 0, 0), LINREG_TERM_T_VALUE), 2), tests[1].f,
                 1e-10);
}

static void nested_models_are_compared(void **state) {
    (void)state;
    fit_breaks("wool", 54);
    linreg_model *smaller = model;
    model = NULL;
    fit_breaks("wool * tension", 54);
    assert_ok(linreg_model_compare(smaller, model, 0, tests));
    assert_true(tests->df1 == 4 && tests->df2 == 48);
    assert_close(tests->f, 3037.03703704 / 4 / 119.689814815, 1e-10);
    assert_close(tests->p, 0.00035092, 1e-4);
    assert_refused(linreg_model_compare(model, smaller, 0, tests), "no higher rank");
    assert_refused(linreg_model_compare(NULL, model, 0, tests), "smaller is NULL");
    fit_breaks("wool * tension", 53);
    assert_fails(linreg_model_compare(smaller, model, 0, tests), LINREG_ERROR_SHAPE, "54 and 53");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_KNOWN));
    fit_breaks("wool * tension", 54);
    assert_fails(linreg_model_compare(smaller, model, 0, tests), unsupported, "only one");
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC0));
    fit_breaks("wool * tension", 54);
    assert_fails(linreg_model_compare(smaller, model, 0, tests), unsupported, "sandwich");
    linreg_model_free(smaller);
}

static void models_that_are_not_nested_are_refused(void **state) {
    (void)state;
    const double x[] = {1, 1, 0, 2, 0, 1, 3, 0, 0, 4, 1, 1, 5, 0, 0}, y[] = {1, 2, 3, 4, 6};
    assert_ok(linreg_options_set_formula(options, "x0"));
    assert_ok(fit(x, y, 5, 3));
    linreg_model *smaller = model;
    model = NULL;
    assert_ok(linreg_options_set_formula(options, "x1 + x2"));
    assert_ok(fit(x, y, 5, 3));
    assert_refused(linreg_model_compare(smaller, model, 0, tests), "fits worse");
    assert_ok(fit(x, LIST(1, 2, 3, 4, 7), 5, 3));
    assert_fails(linreg_model_compare(smaller, model, 0, tests), LINREG_ERROR_SHAPE, "values of y");
    linreg_model_free(smaller);
}

/* `squares` are those between and within the groups, by rational arithmetic on the data as doubles.
 */
static void assert_one_way(const char *name, const double *y, size_t groups, size_t size,
                           const double *squares) {
    const size_t rows = groups * size;
    double *x = test_calloc(rows, sizeof *x);
    for (size_t i = 0; i < rows; i++)
        x[i] = floor((double)i / (double)size);
    assert_ok(linreg_options_set_formula(options, "factor(x0)"));
    assert_ok(fit(x, y, rows, 1));
    test_free(x);
    double fewest = correct_digits(overall(LINREG_STAT_RSS), squares[1]);
    for (int kind = 0; kind < 2; kind++) {
        assert_ok(linreg_model_anova(model, 0, (linreg_anova)kind, tests, figures, 1));
        const double f = squares[0] / (double)(groups - 1) / squares[1] * (double)(rows - groups);
        fewest =
            fmin(fewest, fmin(correct_digits(figures[0], squares[0]), correct_digits(tests->f, f)));
    }
    print_message("%-8s %.1f digits\n", name, fewest);
    assert_true(fewest >= 14);
}

/* The data is that of NIST's Statistical Reference Datasets. */
static void nist_gets_all_the_digits_that_doubles_allow(void **state) {
    (void)state;
    static const double resistivity[] = {
        196.3052, 196.1240, 196.1890, 196.2569, 196.3403, 196.3042, 196.3825, 196.1669, 196.3257,
        196.0422, 196.1303, 196.2005, 196.2889, 196.0343, 196.1811, 196.2795, 196.1748, 196.1494,
        196.1485, 195.9885, 196.2119, 196.1051, 196.1850, 196.0052, 196.2090};
    static const double silver[] = {1568, 1465, 1572, 1785, 1446, 1903, 1526, 1494, 1616, 1587,
                                    1519, 1486, 1419, 1569, 1508, 1672, 1385, 1518, 1662, 1424,
                                    1360, 1333, 1610, 1477, 1079, 1344, 1513, 1197, 1604, 1385,
                                    1642, 1365, 1151, 1082, 1517, 1448, 1198, 1482, 1334, 1609,
                                    1101, 1512, 1469, 1360, 1254, 1261, 1450, 1368};
    static const double squares[9][2] = {
        {1.680000000000001, 1.8000000000000009},  {16.080000000000009, 18.000000000000011},
        {160.0800000000001, 180.00000000000009},  {1.6800000001490116, 1.8000000000931322},
        {16.080000001825393, 18.000000000931323}, {160.0800000185892, 180.00000000931323},
        {1.6801562694014696, 1.8000978373345875}, {16.081914284204238, 18.00097824625708},
        {160.09949443572512, 180.00978232919425}};
    static double y[9 * 2001];
    assert_one_way("SiRstv", resistivity, 5, 5, LIST(0.051146261599999521, 0.21663656000001649));
    for (size_t i = 0; i < 48; i++)
        y[i] = (1078680000 + silver[i]) / 1e7;
    assert_one_way("AtmWtAg", y, 2, 24, LIST(3.6383418747907132e-09, 1.049517291679747e-08));
    for (size_t set = 0; set < 9; set++) {
        const size_t size = (size_t[]){21, 201, 2001}[set % 3];
        for (size_t i = 0; i < 9 * size; i++) {
            const size_t group = i / size, k = i % size;
            const size_t tenths =
                (group == 0 ? 2 : 3 - group % 2 * 2) + (k == 0 ? 2 : 3 - k % 2 * 2);
            y[i] = (LIST(1e1, 1e7, 1e13)[set / 3] + (double)tenths) / 10;
        }
        const char name[] = {'S', 'm', 'L', 's', '0', (char)('1' + set), '\0'};
        assert_one_way(name, y, 9, size, squares[set]);
    }
}

int main(void) {
    const struct CMUnitTest all[] = {
        FIXTURE_TEST(the_table_is_rs),
        FIXTURE_TEST(a_contrast_that_follows_adds_nothing),
        FIXTURE_TEST(dependent_terms_have_estimable_contrasts),
        FIXTURE_TEST(contrasts_at_timestamps_keep_their_digits),
        FIXTURE_TEST(powers_of_years_are_tested_as_they_are_reported),
        FIXTURE_TEST(nested_models_are_compared),
        FIXTURE_TEST(models_that_are_not_nested_are_refused),
        FIXTURE_TEST(nist_gets_all_the_digits_that_doubles_allow),
    };
    return cmocka_run_group_tests(all, NULL, NULL);
}
