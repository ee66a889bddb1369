/* Random problems of full rank against the oracle: the error bound of docs/accuracy.md, and what a
   model says of its own digits. */
#include "check.h"
#include "oracle.h"
#include "oracle_layout.h"

#include <math.h>

static const double u = 0x1p-53;

static bool in_range(const trial *t) {
    return t->exact.condition <= 1e10 && t->exact.condition * trial_offset(t) <= 1e13;
}

/* Makes the recipe's problem and solves it exactly. False if the guarantee doesn't cover it. */
static bool prepare(trial *t) {
    trial_generate(t);
    trial_solve(t);
    return in_range(t);
}

static bool fit_in_any_layout(trial *t) {
    const regression *p = &t->problem;
    const layout x = (layout)trial_between(t, 0, DOUBLE_LAYOUTS - 1);
    const layout y = (layout)trial_between(t, 0, LAYOUT_SELECTED_TWICE);
    assert_ok(linreg_options_set_threads(t->options, trial_between(t, 0, 3)));
    const linreg_matrix x_view = lay_out(t, x, p->x, p->rows, p->columns);
    const linreg_matrix y_view = lay_out(t, y, p->y, p->rows, p->targets);
    return trial_fit_views(t, x_view, y_view, lay_out(t, y, p->weights, p->rows, 1));
}

static void expect_within(trial *t, size_t term, double value, double exact, double floor) {
    const double allowed = 4 * u * fabs(exact) + floor;
    trial_expect(t, fabs(value - exact) <= allowed,
                 "term %zu is %.17g, not %.17g: %.2g times the bound", term, value, exact,
                 fabs(value - exact) / allowed);
}

/* The length of a target's w, scaled by the features' norms. */
static double length_of_w(const oracle *exact, size_t target) {
    double length = 0;
    for (size_t j = 0; j < exact->features; j++)
        length = hypot(length, exact->coefficients[target * exact->features + j] * exact->norms[j]);
    return length;
}

/* The part of the bound that is not w_j's own rounding, times |x_j|. A standardised penalty holds
 * the features' spreads as plain doubles. */
static double error_floor(const trial *t, size_t target) {
    const oracle *exact = &t->exact;
    const double k = exact->condition, y = exact->norms[exact->features + target];
    return 64 * u * u * k * (y + k * exact->residual_norms[target]) +
           (t->problem.standardize ? 64 * u * length_of_w(exact, target) : 0);
}

/* The intercept is a column of ones, and also inherits the others' errors times their means. */
static void expect_bound(trial *t) {
    const oracle *exact = &t->exact;
    const size_t features = exact->features;

    trial_expect(t, linreg_model_rank(t->model) == exact->rank, "rank %zu, not %zu",
                 linreg_model_rank(t->model), exact->rank);
    for (size_t target = 0; target < t->problem.targets; target++) {
        const double *w = linreg_model_coefficients(t->model, target);
        const double floor = error_floor(t, target);
        double inherited =
            4 * u * u * fabs(exact->means[features + target]) + floor / sqrt(exact->weight);
        for (size_t j = 0; j < features; j++) {
            expect_within(t, 1 + j, w[j], exact->coefficients[target * features + j],
                          floor / exact->norms[j]);
            inherited += fabs(exact->means[j]) * (floor / exact->norms[j]);
        }
        expect_within(t, 0, linreg_model_intercept(t->model, target), exact->intercepts[target],
                      inherited);
        const double promised = -log10(4 * u + floor / length_of_w(exact, target));
        const double claimed = trial_stat(t, target, LINREG_STAT_DIGITS);
        trial_expect(t, claimed >= promised - 1.5, "claims only %.1f digits of %.1f", claimed,
                     promised);
    }
}

static bool meets_bound(trial *t) {
    if (!in_range(t))
        return false;
    if (fit_in_any_layout(t)) {
        expect_bound(t);
        trial_expect_honesty(t);
    }
    return true;
}

static bool fit_meets_bound(trial *t) {
    return prepare(t) && meets_bound(t);
}

static void test_error_bound(void **state) {
    (void)state;
    run_trials(400, fit_meets_bound);
}

static bool long_fit_meets_bound(trial *t) {
    t->problem.columns = trial_between(t, 1, 4);
    t->problem.targets = 1;
    t->problem.rows = trial_between(t, 5000, 70000);
    return fit_meets_bound(t);
}

static void test_error_bound_with_many_rows(void **state) {
    (void)state;
    run_trials(6, long_fit_meets_bound);
}

static bool broad_fit_meets_bound(trial *t) {
    t->problem.columns = trial_between(t, 30, 110);
    t->problem.rows = t->problem.columns + trial_between(t, 4, 200);
    t->decades = fmin(t->decades, 9);
    return fit_meets_bound(t);
}

static void test_error_bound_with_many_columns(void **state) {
    (void)state;
    run_trials(3, broad_fit_meets_bound);
}

/* Past 1,600 features the Gram matrix is BLAS's work. That is too wide for the oracle, but whole
   numbers that fit perfectly are their own answer. */
static bool perfect_fit_is_recovered(trial *t) {
    const size_t columns = trial_between(t, 1601, 1620), rows = 2 * columns;
    double *x = trial_array(t, rows * columns, sizeof *x), *y = trial_array(t, rows, sizeof *y);
    for (size_t k = 0; k < rows * columns; k++) {
        x[k] = (double)trial_between(t, 1000, 1100);
        y[k / columns] += x[k] * (double)(1 + k % columns);
    }
    if (!trial_fit_views(t, linreg_row_major(x, rows, columns), linreg_vector(y, rows),
                         linreg_none()))
        return true;
    assert_int_equal(linreg_model_method(t->model), LINREG_METHOD_GRAM);
    for (size_t j = 0; j < columns; j++)
        expect_within(t, 1 + j, linreg_model_coefficients(t->model, 0)[j], (double)(1 + j), 0);
    return true;
}

static void test_over_a_thousand_columns(void **state) {
    (void)state;
    run_trials(1, perfect_fit_is_recovered);
}

/* Without an intercept, large means make the columns nearly parallel. */
static bool uncentred_fit_meets_bound(trial *t) {
    t->problem.intercept = true;
    t->offset = trial_magnitude(t, 0, 10 - log10(t->condition));
    trial_generate(t);
    t->problem.intercept = false;
    trial_solve(t);
    return meets_bound(t);
}

static void test_error_bound_with_means_but_no_intercept(void **state) {
    (void)state;
    run_trials(100, uncentred_fit_meets_bound);
}

/* A row that is s times as large has s^2 times the variance, as where errors are relative. The
   weights span up to 1e250. */
static bool graded_rows_meet_bound(trial *t) {
    regression *p = &t->problem;
    t->decades = fmin(t->decades, 9);
    t->weighting = WEIGHTS_MILD;
    trial_generate(t);
    const double decades = trial_magnitude(t, 0, 1.8);
    const size_t rarity = trial_one_in(t, 2) ? 1 : p->rows / 2;
    for (size_t i = 0; i < p->rows; i++) {
        const double s = trial_one_in(t, rarity) ? trial_magnitude(t, -decades, decades) : 1;
        p->weights[i] /= s * s;
        for (size_t j = 0; j < p->columns; j++)
            p->x[i * p->columns + j] *= s;
        for (size_t k = 0; k < p->targets; k++)
            p->y[i * p->targets + k] *= s;
    }
    t->decades = decades;
    trial_solve(t);
    return meets_bound(t);
}

static void test_error_bound_with_graded_rows(void **state) {
    (void)state;
    run_trials(100, graded_rows_meet_bound);
}

/* A sample of the rows says little about a column that is mostly zeros, or has one huge value. */
static bool lopsided_columns_meet_bound(trial *t) {
    regression *p = &t->problem;
    p->rows += 20;
    t->decades = fmin(t->decades, 9);
    t->weighting = trial_one_in(t, 2) ? WEIGHTS_NONE : WEIGHTS_MILD;
    trial_generate(t);
    for (size_t j = 0; j <= p->columns; j++) {
        double *column = j < p->columns ? p->x + j : p->y;
        const size_t stride = j < p->columns ? p->columns : p->targets;
        const size_t rarity = trial_between(t, 1, p->rows),
                     chosen = trial_between(t, 0, p->rows - 1);
        const double rare = trial_magnitude(t, -130, 130);
        const double common = trial_one_in(t, 2) ? 0 : rare * trial_magnitude(t, -160, 0);
        for (size_t i = 0; i < p->rows; i++)
            column[i * stride] *= i == chosen || trial_one_in(t, rarity) ? rare : common;
    }
    trial_solve(t);
    return t->exact.rank == p->columns + p->intercept && meets_bound(t);
}

static void test_error_bound_with_lopsided_columns(void **state) {
    (void)state;
    run_trials(100, lopsided_columns_meet_bound);
}

static void choose_powers(trial *t) {
    t->problem.columns = trial_between(t, 1, 3);
    t->problem.degree = trial_between(t, 2, 10 / t->problem.columns);
    t->problem.rows += 10;
    t->condition = trial_magnitude(t, 0, 1);
    t->offset = trial_magnitude(t, -1, 9 / (double)t->problem.degree);
    t->decades = fmin(t->decades, 9);
    if (t->order == ROWS_OUTLIERS)
        t->order = ROWS_SHUFFLED;
}

static bool polynomial_meets_bound(trial *t) {
    choose_powers(t);
    return fit_meets_bound(t);
}

static void test_error_bound_with_powers(void **state) {
    (void)state;
    run_trials(150, polynomial_meets_bound);
}

static void choose_ridge(trial *t) {
    t->problem.standardize = trial_one_in(t, 2);
    t->problem.ridge = trial_magnitude(t, -18, 8);
    t->decades = fmin(t->decades, 9);
}

static bool ridge_meets_bound(trial *t) {
    if (trial_one_in(t, 5))
        choose_powers(t);
    choose_ridge(t);
    return fit_meets_bound(t);
}

static void test_error_bound_with_ridge(void **state) {
    (void)state;
    run_trials(200, ridge_meets_bound);
}

static bool noisy_fit_has_every_digit(trial *t) {
    t->noise = trial_magnitude(t, -3, 1);
    if (!prepare(t))
        return false;
    for (size_t k = 0; k < t->problem.targets && (k > 0 || fit_in_any_layout(t)); k++) {
        const double *w = linreg_model_coefficients(t->model, k);
        double digits = correct_digits(linreg_model_intercept(t->model, k), t->exact.intercepts[k]);
        for (size_t j = 0; j < t->exact.features; j++)
            digits = fmin(digits,
                          correct_digits(w[j], t->exact.coefficients[k * t->exact.features + j]));
        trial_expect(t, digits >= 14.5, "the worst term has %.1f digits", digits);
    }
    return true;
}

static void test_noisy_problems_have_every_digit(void **state) {
    (void)state;
    run_trials(300, noisy_fit_has_every_digit);
}

/* What a backward-stable solver is sure of: an error of u (k + k^2 |r| / |y|) in the first target.
 */
static double stable_digits(const trial *t) {
    const oracle *exact = &t->exact;
    const double k = exact->condition, total = exact->norms[exact->features];
    return -log10(2 * u * k * (1 + (total + k * exact->residual_norms[0]) / length_of_w(exact, 0)));
}

static void expect_stable_and_honest(trial *t, double spare_digits) {
    const double digits = oracle_digits(&t->exact, 0, linreg_model_coefficients(t->model, 0));
    const double claimed = trial_stat(t, 0, LINREG_STAT_DIGITS), sure = stable_digits(t);
    trial_expect(t, digits >= sure - spare_digits, "has %.1f digits, not %.1f", digits, sure);
    trial_expect(t, claimed >= sure - spare_digits - 1, "claims %.1f digits, not %.1f", claimed,
                 sure);
    trial_expect(t, trial_stat(t, 0, LINREG_STAT_ITERATIONS) == 0, "it was refined");
    trial_expect_honesty(t);
}

static bool unrefined_fit_is_honest(trial *t) {
    if (trial_one_in(t, 5))
        choose_powers(t);
    if (trial_one_in(t, 4))
        choose_ridge(t);
    assert_ok(linreg_options_set_refinement(t->options, false));
    if (!prepare(t))
        return false;
    if (trial_fit(t))
        expect_stable_and_honest(t, 3);
    return true;
}

static void test_without_refinement(void **state) {
    (void)state;
    run_trials(250, unrefined_fit_is_honest);
}

static bool textbook_fit_is_honest(trial *t) {
    const bool qr = trial_one_in(t, 2);
    if (trial_one_in(t, 5))
        choose_powers(t);
    if (trial_one_in(t, 4))
        choose_ridge(t);
    assert_ok(linreg_options_set_solver(t->options, qr ? LINREG_SOLVER_QR : LINREG_SOLVER_SVD));
    if (!prepare(t))
        return false;
    if (trial_fit(t)) {
        assert_int_equal(linreg_model_method(t->model), qr ? LINREG_METHOD_QR : LINREG_METHOD_SVD);
        expect_stable_and_honest(t, 2);
    }
    return true;
}

static void test_textbook_solvers(void **state) {
    (void)state;
    run_trials(250, textbook_fit_is_honest);
}

/* While the rank is full the problem is the oracle's, however hard. Once the library drops a
   direction that is not exactly null, only the fit itself can be compared. */
static bool hard_fit_is_honest(trial *t) {
    t->problem.columns += t->problem.columns == 1;
    t->condition = trial_magnitude(t, 10, 16);
    t->offset = trial_one_in(t, 2) ? 0 : trial_magnitude(t, 0, 2);
    prepare(t);
    if (trial_fit(t) && linreg_model_rank(t->model) == t->exact.rank)
        trial_expect_honesty(t);
    return true;
}

static void test_past_the_guarantee(void **state) {
    (void)state;
    run_trials(200, hard_fit_is_honest);
}

/* An estimate in another norm can be out by a factor of the number of features. */
static bool condition_is_close(trial *t) {
    if (trial_one_in(t, 4))
        choose_ridge(t);
    if (!prepare(t))
        return false;
    if (trial_fit(t)) {
        const double ratio = trial_stat(t, 0, LINREG_STAT_CONDITION) / t->exact.condition;
        trial_expect(t, ratio >= 1.0 / 3 && ratio <= 1.1 * (double)t->exact.features,
                     "the estimate is %.2g times the condition number", ratio);
    }
    return true;
}

static void test_condition_estimate(void **state) {
    (void)state;
    run_trials(150, condition_is_close);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_error_bound),
        cmocka_unit_test(test_error_bound_with_many_rows),
        cmocka_unit_test(test_error_bound_with_many_columns),
        cmocka_unit_test(test_over_a_thousand_columns),
        cmocka_unit_test(test_error_bound_with_means_but_no_intercept),
        cmocka_unit_test(test_error_bound_with_graded_rows),
        cmocka_unit_test(test_error_bound_with_lopsided_columns),
        cmocka_unit_test(test_error_bound_with_powers),
        cmocka_unit_test(test_error_bound_with_ridge),
        cmocka_unit_test(test_noisy_problems_have_every_digit),
        cmocka_unit_test(test_without_refinement),
        cmocka_unit_test(test_textbook_solvers),
        cmocka_unit_test(test_past_the_guarantee),
        cmocka_unit_test(test_condition_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
