/* Workers who seldom leave their firm, which has many levels beside theirs. */
#include "fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    YEARS = 6,
    MOST_ROWS = 1 << 18,
    COLUMNS = 5
};

static double x[MOST_ROWS][COLUMNS], y[MOST_ROWS], weights[MOST_ROWS];

/* The firms lie on a ring, and a row is at a neighbour of its worker's own once in `stay`. */
static size_t make_ring(size_t workers, size_t firms, uint64_t stay) {
    uint64_t seed = 7;
    for (size_t i = 0; i < workers * YEARS; i++) {
        const size_t worker = i / YEARS, draw = (size_t)(1e6 * fabs(random_normal(&seed)));
        const size_t firm = (worker + (draw % stay == 0 ? 1 + draw / stay % 2 : 0)) % firms;
        memcpy(x[i],
               LIST(random_normal(&seed), (double)worker, (double)firm, 2000 + (double)(i % YEARS),
                    (double)(draw / 1000 % 20)),
               sizeof *x);
        y[i] = x[i][0] + sin((double)firm) + random_normal(&seed);
        weights[i] = (double)(1 + i % 3);
    }
    return workers * YEARS;
}

static void fit_ring(const char *formula, const char *cluster, size_t rows) {
    static const char *const names[] = {"x", "worker", "firm", "t", "batch"};
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    for (size_t j = 0; j < COLUMNS; j++)
        assert_ok(linreg_options_add_numeric(options, names[j], 0));
    assert_ok(linreg_options_set_formula(options, formula));
    if (cluster) {
        assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_JACKKNIFE));
        assert_ok(linreg_options_add_cluster(options, cluster));
    }
    assert_ok(fit_views(linreg_row_major(x[0], rows, COLUMNS), linreg_vector(y, rows),
                        linreg_vector(weights, rows)));
}

/* With few movers, leaving out a cluster often loses a firm or cuts the ring. */
static void the_jackknife_is_that_of_refits(void **state) {
    (void)state;
    const struct {
        const char *formula, *cluster;
        size_t column, clusters;
    } cases[] = {
        {"x | worker + firm", "worker", 1, 70},   {"x | worker + firm", "firm", 2, 40},
        {"x | worker + firm", "batch", 4, 20},    {"x | worker[t] + firm", "firm", 2, 40},
        {"x | worker[t] + firm", "batch", 4, 20}, {"x | worker + firm + t", "t", 3, YEARS}};
    const size_t rows = make_ring(70, 40, 5);
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        double errors[2], squares = 0;
        fit_ring(cases[k].formula, cases[k].cluster, rows);
        assert_ok(linreg_model_term_stats(model, 0, LINREG_TERM_STD_ERROR, errors, 2));
        const double whole = linreg_model_coefficients(model, 0)[0],
                     first = cases[k].column == 3 ? 2000 : 0;
        for (size_t out = 0; out < cases[k].clusters; out++) {
            for (size_t i = 0; i < rows; i++)
                weights[i] = x[i][cases[k].column] == first + (double)out ? 0 : (double)(1 + i % 3);
            fit_ring(cases[k].formula, NULL, rows);
            squares += pow(linreg_model_coefficients(model, 0)[0] - whole, 2);
        }
        assert_close(errors[1], sqrt(squares * (1 - 1 / (double)cases[k].clusters)), 1e-9);
        make_ring(70, 40, 5);
    }
}

/* The diagonal alone takes steps in proportion to the firms. */
static void trends_beside_firms_years_take_few_steps(void **state) {
    (void)state;
    const size_t rows = make_ring(3000, 200, 10);
    double steps;
    for (size_t i = 0; i < rows; i++)
        y[i] = 2 * x[i][0] + sin(x[i][1]) * (x[i][3] - 2002) + cos(x[i][2] / 30 * (x[i][3] - 1999));
    fit_ring("x | worker[t] + firm^t", NULL, rows);
    assert_true(linreg_model_converged(model));
    assert_close(linreg_model_coefficients(model, 0)[0], 2, 1e-13);
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_ITERATIONS, &steps));
    assert_true(steps < 600);
}

/* Enough rows for flags to find the close ids, and for a second thread to make the graph. */
static void close_and_far_ids_are_all_levels(void **state) {
    (void)state;
    const double ids[] = {5, 4, -131067, -131068, 131076, 131077, 1e12, -1e12, 0};
    uint64_t seed = 1;
    for (size_t i = 0; i < MOST_ROWS; i++) {
        memcpy(x[i], LIST(random_normal(&seed), ids[i % 9], (double)(i % 7), 0, 0), sizeof *x);
        y[i] = 3 * x[i][0] + (double)(i % 9 + i % 7);
        weights[i] = 1;
    }
    for (size_t fractions = 0; fractions < 2; fractions++) {
        x[MOST_ROWS - 1][1] += 0.5 * (double)fractions;
        fit_ring("x | worker + firm", NULL, MOST_ROWS);
        assert_int_equal(linreg_model_rank(model), 1 + 9 + 6 + fractions);
        assert_close(linreg_model_coefficients(model, 0)[0], 3, 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(the_jackknife_is_that_of_refits),
                                       FIXTURE_TEST(trends_beside_firms_years_take_few_steps),
                                       FIXTURE_TEST(close_and_far_ids_are_all_levels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
