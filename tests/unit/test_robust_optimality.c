/* The conditions that define each answer, on seeded hard data. */
#include "figures.h"
#include "generator.h"
#include "structured.h"

#include <stdlib.h>
#include <string.h>

enum {
    COLS = 6,
    TARGETS = 2,
    MANY_ROWS = 8000
};

/* One target's residuals, and for each the size of the terms that it is a difference of. */
typedef struct {
    double *r, *sizes;
} residuals;

static double weight_of(const structured *s, size_t i) {
    return s->weights ? s->weights[i] : 1;
}

/* Column `cols` is the intercept's. */
static double cell(const structured *s, size_t i, size_t j) {
    return j < s->cols ? s->x[i * s->cols + j] : 1;
}

static residuals residuals_of(const structured *s, size_t target) {
    double *r = calloc(2 * s->rows, sizeof *r), *sizes = r + s->rows;
    assert_non_null(r);
    for (size_t i = 0; i < s->rows; i++) {
        r[i] = s->y[i * TARGETS + target];
        sizes[i] = fabs(r[i]);
        for (size_t j = 0; j <= s->cols; j++) {
            const double term =
                cell(s, i, j) * (j < s->cols ? linreg_model_coefficients(model, target)[j]
                                             : linreg_model_intercept(model, target));
            r[i] -= term;
            sizes[i] += fabs(term);
        }
    }
    return (residuals){r, sizes};
}

/* The sum of weight * r * x_j, and its rounding. */
static double gradient(const structured *s, residuals e, size_t j, double *noise) {
    double sum = 0;
    *noise = 0;
    for (size_t i = 0; i < s->rows; i++) {
        sum += weight_of(s, i) * e.r[i] * cell(s, i, j);
        *noise += 1e-12 * weight_of(s, i) * e.sizes[i] * fabs(cell(s, i, j));
    }
    return sum;
}

/* In one case of three, the last column is the sum of two others. */
static structured hard_data(uint64_t seed, size_t rows, size_t cols) {
    structured s = structured_make((structured){.kind = (structure)(seed % STRUCTURE_COUNT),
                                                .rows = rows,
                                                .cols = cols,
                                                .targets = TARGETS,
                                                .weighted = seed % 2 == 1,
                                                .seed = seed});
    for (size_t i = 0; seed / STRUCTURE_COUNT % 3 == 2 && cols > 2 && i < rows; i++)
        s.x[i * cols + cols - 1] = s.x[i * cols + cols - 2] + s.x[i * cols + cols - 3];
    for (size_t k = 0; s.kind == STRUCTURE_COUNTS && k < rows * TARGETS; k++)
        s.y[k] = round(s.y[k]); /* for ties */
    return s;
}

static void fit_structured(const structured *s) {
    assert_ok(fit_views(structured_x(s), structured_y(s), structured_weights(s)));
    assert_true(linreg_model_converged(model));
}

/* The even coefficients add up to a value, and so do the odd ones. */
typedef struct {
    double lower[COLS], upper[COLS], sums[2], alpha;
    bool summed;
} limits;

/* The equalities are given mixed, with a third that follows from them. */
static limits set_limits(uint64_t seed) {
    limits set = {.summed = seed % 5 < 3, .alpha = seed % 7 == 0};
    for (size_t j = 0; j < COLS; j++) {
        const double pick = random_uniform(&seed);
        set.lower[j] = pick < 0.2 ? -INFINITY : pick < 0.8 ? 0 : -0.5;
        set.upper[j] = random_uniform(&seed) < 0.6 ? INFINITY : floor(2 * random_uniform(&seed));
        set.sums[j % 2] += fmin(set.upper[j], floor(2 * random_uniform(&seed)));
    }
    linreg_options_free(options);
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_ridge(options, set.alpha));
    assert_ok(linreg_options_set_bounds(options, set.lower, set.upper, COLS));
    static const double mixes[3][2] = {{1, 1}, {2, -1}, {0.1, 0.7}};
    for (size_t k = 0; set.summed && k < 3; k++) {
        const double a = mixes[k][0], b = mixes[k][1];
        assert_ok(linreg_options_add_equality(options, LIST(a, b, a, b, a, b), COLS,
                                              a * set.sums[0] + b * set.sums[1]));
    }
    return set;
}

/* Some multiplier of the group's equality leaves no gradient pointing where there is room. */
static void assert_group_optimal(const structured *s, const limits *set, size_t target,
                                 size_t group) {
    const double *w = linreg_model_coefficients(model, target);
    const residuals e = residuals_of(s, target);
    double least = set->summed ? -INFINITY : 0, most = set->summed ? INFINITY : 0;
    double sum = 0, terms = 1, noise;
    for (size_t j = group; j < COLS; j += 2) {
        const double g = gradient(s, e, j, &noise) - set->alpha * w[j];
        noise += 1e-12 * set->alpha * fabs(w[j]);
        assert_true(w[j] >= set->lower[j] && w[j] <= set->upper[j]);
        least = w[j] < set->upper[j] ? fmax(least, g - noise) : least;
        most = w[j] > set->lower[j] ? fmin(most, g + noise) : most;
        if (w[j] == set->lower[j] || w[j] == set->upper[j])
            assert_int_equal(linreg_model_term_state(model, 1 + j), LINREG_STATE_AT_BOUND);
        sum += w[j];
        terms += fabs(w[j]);
    }
    assert_true(least <= most);
    assert_true(!set->summed || fabs(sum - set->sums[group]) <= 1e-15 * terms);
    const double at_intercept = gradient(s, e, COLS, &noise);
    assert_true(fabs(at_intercept) <= noise);
    free(e.r);
}

static void constrained_fits_meet_the_kuhn_tucker_conditions(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 540; seed++) {
        structured s = hard_data(seed, seed % 11 == 0 ? 5 : 40, COLS);
        const limits set = set_limits(seed);
        fit_structured(&s);
        for (size_t k = 0; k < 2 * TARGETS; k++)
            assert_group_optimal(&s, &set, k / 2, k % 2);
        structured_free(&s);
    }
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double scale_of(const structured *s, residuals e) {
    double *sorted = malloc(s->rows * sizeof *sorted);
    assert_non_null(sorted);
    size_t count = 0;
    for (size_t i = 0; i < s->rows; i++)
        if (weight_of(s, i) > 0)
            sorted[count++] = fabs(e.r[i]) * sqrt(weight_of(s, i));
    qsort(sorted, count, sizeof *sorted, by_size);
    const double median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    free(sorted);
    return median / 0.6745;
}

static void assert_fixed_point(const structured *s, linreg_loss loss, size_t target) {
    const residuals e = residuals_of(s, target);
    double scale, noise;
    assert_ok(linreg_model_stat(model, target, LINREG_STAT_SIGMA, &scale));
    assert_close(scale_of(s, e), scale, scale > 0 ? 1e-7 : 1e-14);
    for (size_t i = 0; scale > 0 && i < s->rows; i++) {
        const double u = fabs(e.r[i]) * sqrt(weight_of(s, i)) / scale;
        e.r[i] *=
            loss == LINREG_LOSS_HUBER ? fmin(1.345 / u, 1) : pow(1 - pow(fmin(u / 4.685, 1), 2), 2);
    }
    for (size_t j = 0; scale > 0 && j <= s->cols; j++) {
        const double g = gradient(s, e, j, &noise);
        assert_true(fabs(g) <= noise);
    }
    free(e.r);
}

static void m_estimates_are_fixed_points(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 117; seed++) {
        const linreg_loss loss = seed < 63 ? LINREG_LOSS_HUBER : LINREG_LOSS_BISQUARE;
        structured s = seed < 9 ? hard_data(seed, MANY_ROWS, 4) : hard_data(seed, 70, COLS);
        assert_ok(linreg_options_set_loss(options, loss, 0));
        fit_structured(&s);
        for (size_t target = 0; target < TARGETS; target++)
            assert_fixed_point(&s, loss, target);
        structured_free(&s);
    }
}

/* Past 2^15 rows the steps' changes are sketched, and the programme is cut into tasks. */
static void many_rows_reach_the_same_answer_on_any_threads(void **state) {
    (void)state;
    structured s = hard_data(0, 34000, 2);
    for (linreg_loss loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_QUANTILE; loss++) {
        assert_ok(linreg_options_set_loss(options, loss, 0));
        double alone[2];
        for (size_t threads = 1; threads <= 3; threads += 2) {
            assert_ok(linreg_options_set_threads(options, threads));
            fit_structured(&s);
            if (threads == 1)
                memcpy(alone, linreg_model_coefficients(model, 1), sizeof alone);
        }
        assert_memory_equal(alone, linreg_model_coefficients(model, 1), sizeof alone);
        if (loss != LINREG_LOSS_QUANTILE)
            assert_fixed_point(&s, loss, 1);
    }
    structured_free(&s);
}

/* The rows that the fit passes through must be able to balance the pull of the others, each with a
   share from quantile - 1 to quantile. Finding the shares is least squares within bounds, which the
   test above holds to its own conditions. */
static void assert_balanced(const structured *s, double quantile, size_t target) {
    const residuals e = residuals_of(s, target);
    const size_t terms = s->cols + 1;
    double *on = calloc(s->rows * (terms + 2), sizeof *on), pull[COLS + 1] = {0},
           size[COLS + 1] = {0};
    assert_non_null(on);
    double *lower = on + s->rows * terms, *upper = lower + s->rows;
    for (size_t k = 0; k < s->rows * terms; k++)
        size[k % terms] += weight_of(s, k / terms) * fabs(cell(s, k / terms, k % terms)) + 1e-300;
    size_t count = 0;
    for (size_t i = 0; i < s->rows; i++) {
        const bool through = fabs(e.r[i]) <= 1e-14 * e.sizes[i];
        for (size_t j = 0; j < terms; j++) {
            on[count * terms + j] = weight_of(s, i) * cell(s, i, j) / size[j];
            pull[j] -= through ? 0 : (quantile - (e.r[i] < 0)) * on[count * terms + j];
        }
        lower[count] = quantile - 1;
        upper[count] = quantile;
        count += through;
    }
    linreg_options *within;
    linreg_model *shares;
    double left;
    assert_ok(linreg_options_new(&within));
    assert_ok(linreg_options_set_intercept(within, false));
    assert_ok(linreg_options_set_bounds(within, lower, upper, count));
    assert_ok(linreg_fit(linreg_col_major(on, terms, count), linreg_vector(pull, terms), within,
                         &shares));
    assert_ok(linreg_model_stat(shares, 0, LINREG_STAT_RSS, &left));
    assert_close(sqrt(left), 0, 1e-12);
    linreg_model_free(shares);
    linreg_options_free(within);
    free(on);
    free(e.r);
}

static void check_quantile(uint64_t seed, size_t rows, size_t cols) {
    const double quantile = LIST(0.5, 0.1, 0.75, 0.5, 0.995)[seed % 5];
    structured s = hard_data(seed, rows, cols);
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, quantile));
    fit_structured(&s);
    for (size_t target = 0; target < TARGETS; target++)
        assert_balanced(&s, quantile, target);
    structured_free(&s);
}

static void quantile_fits_are_optimal_vertices(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 135; seed++)
        check_quantile(seed, seed % 11 == 0 ? 5 : 60, COLS);
}

static void setting_rows_aside_keeps_the_optimum(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 27; seed++)
        check_quantile(seed, MANY_ROWS, 4);
}

/* The indicators written out as numbers take the dense route. Their minimum may be another one. */
static void large_categories_reach_the_same_minimum(void **state) {
    (void)state;
    enum {
        ROWS = 1200,
        LEVELS = 40,
        WIDTH = 2 * LEVELS
    };
    static double written[ROWS][WIDTH];
    for (uint64_t seed = 0; seed < 6; seed++) {
        generated data = generate((data_description){seed,
                                                     ROWS,
                                                     1,
                                                     1,
                                                     {LEVELS},
                                                     .mean = 3,
                                                     .lone_levels = 2,
                                                     .noise = 1,
                                                     .grid = (double)(seed % 2),
                                                     .target_grid = (double)(seed % 2),
                                                     .least_weight = (double)(seed / 2 % 2),
                                                     .weight_decades = 1,
                                                     .zero_weights = ZERO_WEIGHTS_REGULAR});
        const linreg_matrix y = generated_y(&data), weights = generated_weights(&data);
        const bool slopes = seed >= 3;
        double losses[2];
        memset(written, 0, sizeof written);
        for (size_t i = 0; i < ROWS; i++) {
            const size_t level = (size_t)data.x[2 * i + 1];
            written[i][level] = 1;
            written[i][LEVELS + (slopes ? level : 0)] = data.x[2 * i];
        }
        assert_ok(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, seed % 3 ? 0.5 : 0.8));
        for (size_t dense = 0; dense < 2; dense++) {
            const linreg_matrix x =
                dense ? linreg_row_major(written[0], ROWS, WIDTH) : generated_x(&data);
            assert_ok(linreg_options_set_formula(options, dense    ? NULL
                                                          : slopes ? "x0 * factor(x1)"
                                                                   : "x0 + factor(x1)"));
            assert_ok(fit_views(x, y, weights));
            assert_true(linreg_model_converged(model));
            assert_ok(
                linreg_model_score(model, LINREG_METRIC_PINBALL, x, y, weights, &losses[dense]));
        }
        assert_close(losses[0], losses[1], 1e-12);
        generated_free(&data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(constrained_fits_meet_the_kuhn_tucker_conditions),
        FIXTURE_TEST(m_estimates_are_fixed_points),
        FIXTURE_TEST(many_rows_reach_the_same_answer_on_any_threads),
        FIXTURE_TEST(quantile_fits_are_optimal_vertices),
        FIXTURE_TEST(large_categories_reach_the_same_minimum),
        FIXTURE_TEST(setting_rows_aside_keeps_the_optimum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
