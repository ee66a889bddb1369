/* Huber and bisquare on small tied data, where the scale may fall to 0, against plain reweighting
   in long double. */
#include "figures.h"
#include "generator.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 24,
    TERMS = 3,
    PLAIN_STEPS = 3000
};

typedef long double real;

typedef struct {
    size_t rows, cols;
    double x[MOST_ROWS * (TERMS - 1)], y[MOST_ROWS], weights[MOST_ROWS];
    linreg_loss loss;
} tied;

static tied draw_tied(uint64_t seed) {
    tied t = {.cols = 1 + seed % 2,
              .loss = seed / 2 % 2 ? LINREG_LOSS_BISQUARE : LINREG_LOSS_HUBER};
    const bool weighted = seed / 4 % 4 == 0;
    t.rows = 4 + (size_t)(random_uniform(&seed) * random_uniform(&seed) * (MOST_ROWS - 4));
    const double x_values = 2 + floor(3 * random_uniform(&seed));
    const double y_values = 2 + floor(4 * random_uniform(&seed));
    for (size_t i = 0; i < t.rows; i++) {
        for (size_t j = 0; j < t.cols; j++)
            t.x[i * t.cols + j] = floor(x_values * random_uniform(&seed));
        t.y[i] = floor(y_values * random_uniform(&seed)) + 50 * (random_uniform(&seed) < 0.05);
        t.weights[i] = weighted ? 1 + floor(3 * random_uniform(&seed)) : 1;
    }
    return t;
}

static real term_of(const tied *t, size_t i, size_t j) {
    return j ? t->x[i * t->cols + j - 1] : 1;
}

static int by_size(const void *a, const void *b) {
    return (*(const real *)a > *(const real *)b) - (*(const real *)a < *(const real *)b);
}

/* Returns the scale, and writes each row's weight. */
static real reweigh(const tied *t, const real *w, real *r, real *weights) {
    real sizes[MOST_ROWS];
    for (size_t i = 0; i < t->rows; i++) {
        r[i] = t->y[i];
        for (size_t j = 0; j <= t->cols; j++)
            r[i] -= w[j] * term_of(t, i, j);
        weights[i] = sizes[i] = fabsl(r[i]) * sqrtl(t->weights[i]);
    }
    qsort(sizes, t->rows, sizeof *sizes, by_size);
    const real scale = (sizes[(t->rows - 1) / 2] + sizes[t->rows / 2]) / 2 / 0.6745L;
    for (size_t i = 0; scale > 0 && i < t->rows; i++) {
        const real u = weights[i] / scale, v = 1 - fminl(u * u / (4.685L * 4.685L), 1);
        weights[i] = t->weights[i] * (t->loss == LINREG_LOSS_HUBER ? fminl(1, 1.345L / u) : v * v);
    }
    return scale;
}

/* Adds a step of weighted least squares to w, and returns its size; or NaN if it isn't determined.
 */
static real plain_step(const tied *t, const real *r, const real *weights, real *w) {
    const size_t terms = t->cols + 1;
    real a[TERMS][TERMS + 1] = {{0}}, size = 0;
    for (size_t i = 0; i < t->rows; i++)
        for (size_t j = 0; j < terms; j++)
            for (size_t k = 0; k <= terms; k++)
                a[j][k] += weights[i] * term_of(t, i, j) * (k < terms ? term_of(t, i, k) : r[i]);
    for (size_t j = 0; j < terms; j++) {
        if (!(a[j][j] > 1e-11L))
            return NAN;
        for (size_t i = 0; i < terms; i++)
            for (size_t k = terms; i != j && k > j; k--)
                a[i][k] -= a[i][j] / a[j][j] * a[j][k];
    }
    for (size_t j = 0; j < terms; j++) {
        w[j] += a[j][terms] / a[j][j];
        size += fabsl(a[j][terms] / a[j][j]);
    }
    return size;
}

/* Returns the scale at which plain steps from least squares stand still, or NaN if they don't. */
static real reweight_plainly(const tied *t, real *w) {
    real r[MOST_ROWS], weights[MOST_ROWS];
    for (size_t i = 0; i < t->rows; i++) {
        r[i] = t->y[i];
        weights[i] = t->weights[i];
    }
    for (int steps = 0; steps < PLAIN_STEPS; steps++) {
        const real size = plain_step(t, r, weights, w), scale = reweigh(t, w, r, weights);
        if (isnan(size) || scale < 1e-9L)
            break;
        if (size < 1e-13L * scale)
            return scale;
    }
    return NAN;
}

static void fit_tied(const tied *t) {
    assert_ok(linreg_options_set_loss(options, t->loss, 0));
    assert_ok(fit_views(linreg_row_major(t->x, t->rows, t->cols), linreg_vector(t->y, t->rows),
                        linreg_vector(t->weights, t->rows)));
}

static void tied_fits_converge_where_plain_steps_lead(void **state) {
    (void)state;
    size_t compared = 0;
    for (uint64_t seed = 0; seed < 1200; seed++) {
        const tied t = draw_tied(seed);
        real w[TERMS] = {0}, r[MOST_ROWS], weights[MOST_ROWS];
        fit_tied(&t);
        assert_true(linreg_model_converged(model));
        const double scale = overall(LINREG_STAT_SIGMA);
        const double *found = of_terms(LINREG_TERM_ESTIMATE);
        if (!isnan(reweight_plainly(&t, w))) {
            compared++;
            for (size_t j = 0; j <= t.cols; j++)
                assert_close(found[j] - (double)w[j], 0, 1e-8);
        }
        for (size_t j = 0; j <= t.cols; j++)
            w[j] = found[j];
        assert_close((double)reweigh(&t, w, r, weights) - scale, 0, 1e-12);
        assert_false(scale > 0 && plain_step(&t, r, weights, w) > 1e-10);
    }
    assert_true(compared > 800);
}

static void a_scale_of_0_gives_the_limit(void **state) {
    (void)state;
    for (linreg_loss loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_BISQUARE; loss++) {
        assert_ok(linreg_options_set_loss(options, loss, 0));
        assert_ok(fit(LIST(0, 0, 0, 0, 1, 1, 1), LIST(0, 0, 0, 0, 4, 5, 1000), 7, 1));
        assert_memory_equal(of_terms(LINREG_TERM_ESTIMATE), LIST(0, 5), 2 * sizeof(double));
        assert_true(linreg_model_converged(model) && overall(LINREG_STAT_SIGMA) == 0);
    }
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    assert_ok(fit(LIST(0, 0, 0, 1), LIST(1, 1, 0, 3), 4, 1));
    assert_memory_equal(of_terms(LINREG_TERM_ESTIMATE), LIST(1, 2), 2 * sizeof(double));
    assert_true(linreg_model_converged(model));
}

static void rows_of_weight_0_change_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        tied t = draw_tied(seed);
        double without[TERMS];
        t.rows = t.rows < MOST_ROWS - 2 ? t.rows : MOST_ROWS - 2;
        fit_tied(&t);
        const double scale = overall(LINREG_STAT_SIGMA);
        memcpy(without, of_terms(LINREG_TERM_ESTIMATE), sizeof without);
        t.weights[t.rows] = t.weights[t.rows + 1] = 0;
        t.y[t.rows] = NAN;
        t.y[t.rows + 1] = without[0] + 1e-9;
        t.rows += 2;
        fit_tied(&t);
        assert_true(linreg_model_converged(model));
        assert_close(overall(LINREG_STAT_SIGMA) - scale, 0, 1e-10);
        for (size_t j = 0; j <= t.cols; j++)
            assert_close(of_terms(LINREG_TERM_ESTIMATE)[j] - without[j], 0, 1e-8);
    }
}

/* Levels are small, so some have only outliers, or rows that leave their effect open. Predictions
   are compared at the rows that keep weight. */
static void absorbed_effects_agree_with_their_indicators(void **state) {
    (void)state;
    enum {
        ROWS = 60
    };
    for (uint64_t seed = 0; seed < 72; seed++) {
        const double grid = seed % 5 == 0;
        generated data = generate((data_description){seed,
                                                     ROWS,
                                                     1,
                                                     1,
                                                     {10, 3},
                                                     .grid = grid,
                                                     .ids = (id_pattern)(seed / 2 % ID_PATTERNS),
                                                     .lone_levels = 1,
                                                     .noise = 0.3,
                                                     .target_grid = grid,
                                                     .least_weight = seed % 3 == 0,
                                                     .weight_decades = 1,
                                                     .zero_weights = ZERO_WEIGHTS_REGULAR});
        const linreg_matrix x = generated_x(&data), y = generated_y(&data),
                            weights = generated_weights(&data);
        double predicted[2][ROWS], kept[ROWS], slopes[2], scales[2];
        data.y[data.odd_row] += LIST(10, 1e4, 1e9)[seed / 8 % 3];
        assert_ok(linreg_options_set_loss(options,
                                          seed % 2 ? LINREG_LOSS_BISQUARE : LINREG_LOSS_HUBER, 0));
        assert_ok(linreg_options_set_skip_missing(options, true));
        for (size_t absorbed = 0; absorbed < 2; absorbed++) {
            assert_ok(linreg_options_set_formula(
                options, absorbed ? "x0 | x1 + x2" : "x0 + factor(x1) + factor(x2)"));
            assert_ok(fit_views(x, y, weights));
            assert_true(linreg_model_converged(model));
            assert_ok(linreg_predict(model, x, predicted[absorbed], ROWS));
            slopes[absorbed] = of_terms(LINREG_TERM_ESTIMATE)[1];
            scales[absorbed] = overall(LINREG_STAT_SIGMA);
        }
        assert_ok(linreg_model_loss_weights(model, x, y, weights, kept, ROWS));
        assert_close(slopes[1], slopes[0], 1e-8);
        assert_close(scales[1] - scales[0], 0, 1e-8);
        for (size_t i = 0; i < ROWS; i++)
            if (kept[i] > 0.9)
                assert_close((predicted[1][i] - predicted[0][i]) / (1 + fabs(predicted[0][i])), 0,
                             1e-7);
        generated_free(&data);
    }
}

/* y = 10 + 3 x0 but for one row, and x1 is always 1. Its bound, and then an equality, make its
   coefficient 2. */
static void constraints_hold_at_a_scale_of_0(void **state) {
    (void)state;
    const double x[] = {0, 1, 1, 1, 2, 1, 3, 1, 4, 1, 5, 1, 6, 1};
    const double y[] = {10, 13, 16, 50, 22, 25, 28};
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_HUBER, 0));
    for (int bounded = 1; bounded >= 0; bounded--) {
        assert_ok(linreg_options_set_bounds(options, LIST(0, bounded ? 2 : 0), NULL, 2));
        if (!bounded)
            assert_ok(linreg_options_add_equality(options, LIST(1, 1), 2, 5));
        assert_ok(fit(x, y, 7, 2));
        assert_close(linreg_model_intercept(model, 0), 8, 1e-13);
        assert_close(linreg_model_coefficients(model, 0)[0], 3, 1e-13);
        assert_close(linreg_model_coefficients(model, 0)[1], 2, 1e-13);
    }
}

/* Three absorbed columns fit most of so few rows exactly. The weights can then be too uneven for
   the effects to be found, and a fit that goes on from there diverges. */
static void a_fit_that_lost_its_effects_has_not_converged(void **state) {
    (void)state;
    enum {
        ROWS = 8
    };
    assert_ok(linreg_options_set_formula(options, "x0 | x1 + x2 + x3"));
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_BISQUARE, 0));
    assert_ok(linreg_options_set_max_iterations(options, 60));
    size_t converged = 0;
    for (uint64_t trial = 0, seed = 1; trial < 150; trial++) {
        double x[ROWS][4], y[ROWS], predicted[ROWS], rss;
        for (size_t i = 0; i < ROWS; i++) {
            for (size_t j = 0; j < 4; j++)
                x[i][j] = j > 0 ? floor(3 * random_uniform(&seed)) : random_normal(&seed);
            y[i] = random_normal(&seed);
        }
        assert_ok(fit(x[0], y, ROWS, 4));
        if (!linreg_model_converged(model))
            continue;
        converged++;
        assert_ok(linreg_model_stat(model, 0, LINREG_STAT_RSS, &rss));
        assert_ok(linreg_predict(model, linreg_row_major(x[0], ROWS, 4), predicted, ROWS));
        assert_true(rss < 1e6);
        for (size_t i = 0; i < ROWS; i++)
            assert_true(fabs(predicted[i]) < 1e3);
    }
    assert_true(converged > 100);
}

/* Level 0 lies on y = 2 x. The three rows of level 1 are 0, 1 and 100 above it. */
static void a_rare_level_takes_its_median_at_a_scale_of_0(void **state) {
    (void)state;
    enum {
        ROWS = 15
    };
    double x[ROWS][2], y[ROWS], predicted[ROWS], rss;
    for (size_t i = 0; i < ROWS; i++) {
        x[i][0] = (double)(i * 7 % ROWS);
        x[i][1] = i < 3;
        y[i] = 2 * x[i][0] + (i == 1) + 100 * (i == 2);
    }
    assert_ok(linreg_options_set_formula(options, "x0 | x1"));
    for (linreg_loss loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_BISQUARE; loss++) {
        assert_ok(linreg_options_set_loss(options, loss, 0));
        assert_ok(fit(x[0], y, ROWS, 2));
        assert_ok(linreg_predict(model, linreg_row_major(x[0], ROWS, 2), predicted, ROWS));
        assert_ok(linreg_model_stat(model, 0, LINREG_STAT_RSS, &rss));
        assert_close(predicted[0], 2 * x[0][0] + 1, 1e-9);
        assert_close(rss, 1 + 99 * 99, 1e-9);
    }
}

/* With a slope for each level, most of these rows are fitted exactly, and the rest set aside. */
static void residual_squares_are_those_of_the_effects_kept(void **state) {
    (void)state;
    enum {
        ROWS = 10
    };
    assert_ok(linreg_options_set_formula(options, "x0 | x1[x2]"));
    assert_ok(linreg_options_set_max_iterations(options, 200));
    for (uint64_t trial = 0, seed = 2; trial < 60; trial++) {
        double x[ROWS][3], y[ROWS], predicted[ROWS], rss, squares = 0;
        for (size_t i = 0; i < ROWS; i++) {
            for (size_t j = 0; j < 3; j++)
                x[i][j] = j == 1 ? floor(4 * random_uniform(&seed)) : random_normal(&seed);
            y[i] = random_normal(&seed);
        }
        assert_ok(linreg_options_set_loss(options,
                                          trial % 2 ? LINREG_LOSS_HUBER : LINREG_LOSS_BISQUARE, 0));
        assert_ok(fit(x[0], y, ROWS, 3));
        assert_ok(linreg_model_stat(model, 0, LINREG_STAT_RSS, &rss));
        assert_ok(linreg_predict(model, linreg_row_major(x[0], ROWS, 3), predicted, ROWS));
        for (size_t i = 0; i < ROWS; i++)
            squares += (y[i] - predicted[i]) * (y[i] - predicted[i]);
        assert_true(fabs(rss - squares) <= 1e-9 * (1 + squares));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(tied_fits_converge_where_plain_steps_lead),
                                       FIXTURE_TEST(a_scale_of_0_gives_the_limit),
                                       FIXTURE_TEST(absorbed_effects_agree_with_their_indicators),
                                       FIXTURE_TEST(rows_of_weight_0_change_nothing),
                                       FIXTURE_TEST(constraints_hold_at_a_scale_of_0),
                                       FIXTURE_TEST(a_rare_level_takes_its_median_at_a_scale_of_0),
                                       FIXTURE_TEST(residual_squares_are_those_of_the_effects_kept),
                                       FIXTURE_TEST(a_fit_that_lost_its_effects_has_not_converged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
