/* The fast routes to a diagnostic or a sandwich agree with the plain one, on any number of threads.
 */
#include "figures.h"
#include "infer/influence.h"
#include "saved.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 1500,
    LEVELS = 60,
    TERMS = 1 + LEVELS, /* x0 and all levels but the first */
    LONG = 100003
};

static double x[ROWS][2], written[ROWS][LEVELS], y[ROWS][2], weight[ROWS];

/* Level 5 is empty, and level 9 has one row if it is `lone`. */
static void make_levels(bool lone, double gross) {
    uint64_t seed = 17;
    memset(written, 0, sizeof written);
    for (size_t i = 0; i < ROWS; i++) {
        size_t level = i % LEVELS;
        level = level == 5 || (lone && level == 9 && i > 9) ? 0 : level;
        x[i][0] = written[i][0] = 1000 + random_normal(&seed);
        x[i][1] = (double)level;
        if (level > 0)
            written[i][level] = 1;
        y[i][0] = 1;
        y[i][1] = i == 100 ? gross
                           : x[i][0] + (double)(level % 3) * (1 + random_normal(&seed)) +
                                 random_normal(&seed);
        weight[i] = i % 7 == 6 ? 0 : 0.5 + random_uniform(&seed);
    }
}

static void describe_levels(void) {
    static char texts[LEVELS][2];
    const char *names[LEVELS];
    for (size_t level = 0; level < LEVELS; level++) {
        texts[level][0] = (char)('0' + level);
        names[level] = texts[level];
    }
    assert_ok(linreg_options_add_numeric(options, "x0", 1));
    assert_ok(linreg_options_add_category(options, "g", names, LEVELS));
}

static void assert_agree(size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(figures[k], upper_figures[k], 1e-8);
}

static void compare_with_indicators(bool lone) {
    const linreg_matrix levels = linreg_row_major(x[0], ROWS, 2),
                        plain = linreg_row_major(written[0], ROWS, LEVELS);
    const linreg_matrix ys = linreg_row_major(y[0], ROWS, 2), weights = linreg_vector(weight, ROWS);
    linreg_model *other;
    assert_ok(linreg_fit_weighted(plain, ys, weights, NULL, &other));
    assert_ok(fit_views(levels, ys, weights));
    lr_sample sample = {.model = model};
    LR_ARENA(arena);
    assert_ok(lr_open_dataset(arena, &model->problem.design, &levels, &ys, &weights, &sample.data));
    assert_true(lr_goes_by_entries(&sample));
    for (int stat = LINREG_ROW_LEVERAGE; stat <= LINREG_ROW_COOKS_DISTANCE; stat++) {
        assert_ok(linreg_model_row_stats(model, 1, (linreg_row_stat)stat, levels, ys, weights,
                                         figures, ROWS));
        assert_ok(linreg_model_row_stats(other, 1, (linreg_row_stat)stat, plain, ys, weights,
                                         upper_figures, ROWS));
        assert_agree(ROWS);
    }
    for (int kind = LINREG_ROBUST_HC1; kind <= LINREG_ROBUST_HC3; kind++) {
        assert_ok(linreg_model_robust_std_errors(model, 1, (linreg_robust)kind, levels, ys, weights,
                                                 figures, TERMS));
        assert_ok(linreg_model_robust_std_errors(other, 1, (linreg_robust)kind, plain, ys, weights,
                                                 upper_figures, TERMS));
        assert_agree(TERMS);
    }
    assert_ok(linreg_model_term_stats(model, 1, LINREG_TERM_STD_ERROR, figures, TERMS));
    assert_agree(TERMS);
    /* Leaving a lone row out of the score is the same as never having it. */
    const double own = weight[9];
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MAE, levels, ys, weights, options, figures));
    weight[9] = lone ? 0 : own;
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MAE, plain, ys, weights, NULL, upper_figures));
    weight[9] = own;
    assert_agree(1);
    linreg_model_free(other);
    x[0][0] += 30;
    assert_fails(
        linreg_model_row_stats(model, 1, LINREG_ROW_LEVERAGE, levels, ys, weights, figures, ROWS),
        LINREG_ERROR_SHAPE, "column 0 of x");
}

static void categories_go_by_their_entries(void **state) {
    (void)state;
    describe_levels();
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    for (int trial = 0; trial < 3; trial++) {
        make_levels(trial == 1, trial == 2 ? 1e12 : 1000);
        compare_with_indicators(trial == 1);
    }
}

static void fit_formula(const char *formula, linreg_covariance kind) {
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(linreg_options_set_covariance(options, kind));
    assert_ok(fit_views(linreg_row_major(x[0], ROWS, 2), linreg_strided(y[0] + 1, ROWS, 1, 2, 1),
                        linreg_vector(weight, ROWS)));
}

static void absorbed_effects_come_before_every_part(void **state) {
    (void)state;
    make_levels(false, 1000);
    describe_levels();
    for (int kind = LINREG_COVARIANCE_CLASSICAL; kind <= LINREG_COVARIANCE_KNOWN; kind += 2) {
        linreg_test tests[3], absorbed[2];
        fit_formula("g + x0 + I(x0^2)", (linreg_covariance)kind);
        assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, tests, NULL, 3));
        const double f = overall(LINREG_STAT_F), left = overall(LINREG_STAT_RSS);
        assert_true(isnan(overall(LINREG_STAT_R2_WITHIN)));
        fit_formula("x0 + I(x0^2) | g", (linreg_covariance)kind);
        assert_ok(linreg_model_anova(model, 0, LINREG_ANOVA_SEQUENTIAL, absorbed, figures, 2));
        assert_close(absorbed[0].f, tests[1].f, 1e-10);
        assert_close(absorbed[1].p, tests[2].p, 1e-10);
        assert_close(overall(LINREG_STAT_F), f, 1e-10);
        assert_close(overall(LINREG_STAT_R2_WITHIN), 1 - left / (left + figures[0] + figures[1]),
                     1e-10);
    }
}

/* Two coefficients that must be equal are one, of their columns' sum. */
static void equalities_have_sandwiches(void **state) {
    (void)state;
    double sums[ROWS];
    make_levels(false, 1000);
    for (size_t i = 0; i < ROWS; i++)
        sums[i] = x[i][0] + x[i][1];
    for (int kind = LINREG_COVARIANCE_HC1; kind <= LINREG_COVARIANCE_HC3; kind += 2) {
        linreg_options_free(options);
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_covariance(options, (linreg_covariance)kind));
        assert_ok(fit_views(linreg_vector(sums, ROWS), linreg_strided(y[0] + 1, ROWS, 1, 2, 1),
                            linreg_vector(weight, ROWS)));
        memcpy(upper_figures, of_terms(LINREG_TERM_STD_ERROR), 2 * sizeof(double));
        upper_figures[2] = upper_figures[1];
        assert_ok(linreg_options_add_equality(options, LIST(1, -1), 2, 0));
        fit_formula(NULL, (linreg_covariance)kind);
        (void)of_terms(LINREG_TERM_STD_ERROR);
        assert_agree(3);
    }
}

/* A cluster is no feature, and its covariance changes no score. */
static void validation_leaves_the_covariance_out(void **state) {
    (void)state;
    make_levels(false, 1000);
    const linreg_matrix xs = linreg_row_major(x[0], ROWS, 2),
                        ys = linreg_strided(y[0] + 1, ROWS, 1, 2, 1);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "x1"));
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, xs, ys, linreg_none(), options, figures));
    assert_ok(linreg_leave_one_out(LINREG_METRIC_MSE, linreg_strided(x[0], ROWS, 1, 2, 1), ys,
                                   linreg_none(), NULL, upper_figures));
    assert_agree(1);
}

/* The slope's error through the origin, from the definition. */
static double error_by_definition(const double *cells, linreg_covariance kind, size_t lags) {
    static double scores[LONG], sums[500];
    const double slope = linreg_model_coefficients(model, 0)[0];
    double bread = 0, meat = 0;
    size_t n = 0;
    memset(sums, 0, sizeof sums);
    for (const double *row = cells; row < cells + 4 * LONG; row += 4) {
        bread += row[3] * row[0] * row[0];
        scores[n] = row[3] * row[0] * (row[2] - slope * row[0]);
        sums[(size_t)row[1]] += scores[n];
        n += row[3] > 0;
    }
    for (size_t g = 0; kind == LINREG_COVARIANCE_CLUSTER && g < 500; g++)
        meat += sums[g] * sums[g] * 500 / 499;
    for (size_t lag = 0; kind != LINREG_COVARIANCE_CLUSTER && lag <= lags; lag++)
        meat += (lag ? 2 : 1) * (1 - (double)lag / (double)(lags + 1)) *
                lr_kernels()->dot(scores, scores + lag, n - lag);
    return sqrt(meat) / bread;
}

/* Windows run from one task into the next, and over a long stretch of absent rows. */
static void long_passes_are_cut_into_tasks(void **state) {
    (void)state;
    enum {
        WIDTH = 12 /* columns of zeros, which make a row cost more, and so the tasks shorter */
    };
    double *cells = test_calloc(4 * LONG, sizeof *cells);
    uint64_t seed = 3;
    for (size_t i = 0; i < LONG; i++) {
        double *row = cells + 4 * i;
        row[0] = 1 + random_normal(&seed);
        row[1] = floor(500 * random_uniform(&seed));
        row[2] = row[0] + random_normal(&seed) + sin((double)i / 50);
        row[3] = i % 5 == 0 || i / 1000 == 49 ? 0 : 1 + random_uniform(&seed);
    }
    const double zero = 0;
    const linreg_matrix parts[] = {linreg_strided(cells, LONG, 2, 4, 1),
                                   linreg_strided(&zero, LONG, WIDTH, 0, 0)};
    assert_ok(linreg_options_set_intercept(options, false));
    for (size_t trial = 0; trial < 4; trial++) {
        const linreg_covariance kind =
            trial < 3 ? LINREG_COVARIANCE_NEWEY_WEST : LINREG_COVARIANCE_CLUSTER;
        const size_t lags = (size_t[]){0, 7, 600, 0}[trial];
        assert_ok(linreg_options_set_covariance(options, kind));
        assert_ok(linreg_options_set_lags(options, lags));
        assert_ok(linreg_options_set_formula(options, ". - x1"));
        if (trial == 3)
            assert_ok(linreg_options_add_cluster(options, "x1"));
        saved files[2];
        for (size_t k = 0; k < 2; k++) {
            assert_ok(linreg_options_set_threads(options, 1 + 2 * k));
            assert_ok(fit_views(linreg_join(parts, 2), linreg_strided(cells + 2, LONG, 1, 4, 1),
                                linreg_strided(cells + 3, LONG, 1, 4, 1)));
            files[k] = saved_model(model);
        }
        assert_same_bytes(files[0], files[1]);
        free(files[0].bytes);
        assert_close(of_terms(LINREG_TERM_STD_ERROR)[1], error_by_definition(cells, kind, lags),
                     1e-11);
    }
    test_free(cells);
}

static void choose_covariance(linreg_covariance kind, const char *formula, const char *clusters) {
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_formula(options, formula));
    assert_ok(linreg_options_set_covariance(options, kind));
    if (kind == LINREG_COVARIANCE_CLUSTER)
        assert_ok(linreg_options_add_cluster(options, clusters));
}

/* There are more targets than share a pass, and the gross ones leave it for a slower way. */
static void targets_have_the_sandwiches_of_separate_fits(void **state) {
    (void)state;
    enum {
        FEW = 600,
        TARGETS = 40
    };
    static double ys[TARGETS][FEW];
    uint64_t seed = 8;
    make_levels(false, 1);
    for (size_t t = 0; t < TARGETS; t++)
        for (size_t i = 0; i < FEW; i++)
            ys[t][i] = random_normal(&seed) * (1 + x[i][1]) + (t % 13 == 0 ? 1e9 * x[i][0] : 0);
    const linreg_matrix xs = linreg_row_major(x[0], FEW, 2), weights = linreg_vector(weight, FEW);
    for (int kind = LINREG_COVARIANCE_HC3; kind <= LINREG_COVARIANCE_NEWEY_WEST; kind++) {
        linreg_model *all;
        choose_covariance((linreg_covariance)kind, "x0", "x1");
        assert_ok(
            linreg_fit_weighted(xs, linreg_col_major(ys[0], FEW, TARGETS), weights, options, &all));
        for (size_t t = 0; t < TARGETS; t += 3) {
            assert_ok(linreg_model_term_stats(all, t, LINREG_TERM_STD_ERROR, upper_figures, 2));
            assert_ok(fit_views(xs, linreg_vector(ys[t], FEW), weights));
            (void)of_terms(LINREG_TERM_STD_ERROR);
            assert_agree(2);
        }
        linreg_model_free(all);
    }
}

/* With a category alone, HC0 gives a level's mean the variance sum r^2 / n^2, and clusters of pairs
   of its rows that of their sums. One level's residuals may be 1e7 times the others'. */
static void many_levels_have_their_own_variances(void **state) {
    (void)state;
    enum {
        MANY = 200,
        EACH = 6
    };
    static double ids[MANY * EACH][2], ys[MANY * EACH];
    for (int trial = 0; trial < 4; trial++) {
        double sizes[MANY];
        for (size_t i = 0; i < MANY * EACH; i++) {
            const size_t level = i / EACH, pair = i / 2;
            sizes[level] = level == 7 && trial > 1 ? 1e7 : (double)(1 + level % 5);
            ids[i][0] = (double)level;
            ids[i][1] = (double)pair;
            ys[i] = (double)level + sizes[level] * (double[]){1, 1, -2, -1, 0, 1}[i % EACH];
        }
        const bool paired = trial % 2;
        choose_covariance(paired ? LINREG_COVARIANCE_CLUSTER : LINREG_COVARIANCE_HC0, "factor(x0)",
                          "x1");
        assert_ok(fit(ids[0], ys, MANY * EACH, 2));
        const double unit = (paired ? 14 * (600. / 599) * (1199. / 1000) : 8) / (EACH * EACH);
        (void)of_terms(LINREG_TERM_STD_ERROR);
        for (size_t level = 0; level < MANY; level++)
            assert_close(figures[level], sqrt(unit) * hypot(sizes[0], level ? sizes[level] : 0),
                         1e-10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(categories_go_by_their_entries),
                                       FIXTURE_TEST(absorbed_effects_come_before_every_part),
                                       FIXTURE_TEST(equalities_have_sandwiches),
                                       FIXTURE_TEST(validation_leaves_the_covariance_out),
                                       FIXTURE_TEST(long_passes_are_cut_into_tasks),
                                       FIXTURE_TEST(targets_have_the_sandwiches_of_separate_fits),
                                       FIXTURE_TEST(many_levels_have_their_own_variances)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
