/* Dependent and constant columns, and more columns than rows, against the exact pseudo-inverse. */
#include "check.h"
#include "oracle.h"
#include "oracle_trial.h"

#include <math.h>
#include <string.h>

static double *cell(const trial *t, size_t row, size_t column) {
    return t->problem.x + row * t->problem.columns + column;
}

static void scale_column(trial *t, size_t column, double scale) {
    for (size_t i = 0; i < t->problem.rows; i++)
        *cell(t, i, column) *= scale;
}

/* Makes the recipe's data as whole numbers, so that combinations of its columns are exact. */
static void generate_whole_numbers(trial *t) {
    t->decades = 0;
    t->offset = fmin(t->offset, 1e4);
    t->condition = trial_magnitude(t, 0, 2);
    t->noise = trial_magnitude(t, -3, 0);
    trial_generate(t);
    for (size_t k = 0; k < t->problem.rows * t->problem.columns; k++)
        t->problem.x[k] = round(1e4 * t->problem.x[k]);
}

/* Replaces a column by a constant plus up to three others, or by the constant alone. */
static void make_dependent(trial *t, size_t column) {
    const double constant = trial_one_in(t, 2) ? 0 : (double)trial_between(t, 1, 99999);
    for (size_t i = 0; i < t->problem.rows; i++)
        *cell(t, i, column) = constant;
    for (size_t count = trial_between(t, 0, 3); count > 0; count--) {
        const size_t other = trial_between(t, 0, t->problem.columns - 1);
        const double factor = (double)trial_between(t, 1, 3) * (trial_one_in(t, 2) ? 1 : -1);
        for (size_t i = 0; i < t->problem.rows && other != column; i++)
            *cell(t, i, column) += factor * *cell(t, i, other);
    }
}

/* Units are powers of two up to 2^bits either way, which keep the dependence exact. */
static void choose_units(trial *t, size_t bits) {
    for (size_t j = 0; j < t->problem.columns; j++)
        scale_column(t, j, ldexp(1, (int)trial_between(t, 0, 2 * bits) - (int)bits));
    t->decades = round((double)bits * log10(2));
}

static void generate_dependent(trial *t) {
    t->problem.columns += 1;
    t->problem.rows += 2;
    generate_whole_numbers(t);
    for (size_t count = trial_between(t, 1, 3); count > 0; count--)
        make_dependent(t, trial_between(t, 1, t->problem.columns - 1));
}

static bool expect_rank_and_states(trial *t) {
    const size_t rank = linreg_model_rank(t->model);
    trial_expect(t, rank == t->exact.rank, "rank %zu, not %zu", rank, t->exact.rank);
    for (size_t j = 0; j < t->exact.features; j++) {
        const linreg_term_state state = linreg_model_term_state(t->model, 1 + j);
        trial_expect(t, state == t->exact.states[j], "feature %zu has state %u, not %u", j, state,
                     t->exact.states[j]);
        if (state == LINREG_STATE_CONSTANT)
            trial_expect(t, linreg_model_coefficients(t->model, 0)[j] == 0, "w[%zu] isn't 0", j);
    }
    return !t->failed;
}

/* Scaled by the spreads, w shows whether it fits; unscaled, whether it is the shortest. */
static void expect_pseudo_inverse(trial *t, double digits) {
    const size_t features = t->exact.features;
    for (size_t k = 0; k < t->problem.targets; k++) {
        const double *w = linreg_model_coefficients(t->model, k);
        const double *exact = t->exact.coefficients + k * features, b = t->exact.intercepts[k];
        double error = 0, length = 0, parts = fabs(b);
        for (size_t j = 0; j < features; j++) {
            error = hypot(error, w[j] - exact[j]);
            length = hypot(length, exact[j]);
            parts += fabs(exact[j] * t->exact.means[j]);
        }
        const double scaled = oracle_digits(&t->exact, k, w), tolerance = pow(10, -digits);
        trial_expect(t, scaled >= digits, "w has %.1f digits when scaled", scaled);
        trial_expect(t, error <= 100 * tolerance * length, "w is out by %.2g", error / length);
        error = fabs(linreg_model_intercept(t->model, k) - b);
        trial_expect(t, error <= 100 * tolerance * parts, "b is out by %.2g", error / parts);
    }
}

/* Rounding errors in the null space grow with the condition number of the other columns. */
static bool matches_oracle(trial *t, double digits) {
    trial_solve(t);
    if (t->exact.condition > 1e6)
        return false;
    if (trial_fit(t) && expect_rank_and_states(t)) {
        trial_expect_honesty(t);
        expect_pseudo_inverse(t, digits - log10(fmax(t->exact.condition, 1)));
    }
    return true;
}

static bool dependent_fit_is_shortest(trial *t) {
    generate_dependent(t);
    return matches_oracle(t, 13);
}

static void test_dependent_columns(void **state) {
    (void)state;
    run_trials(200, dependent_fit_is_shortest);
}

static bool units_leave_it_shortest(trial *t) {
    generate_dependent(t);
    choose_units(t, trial_one_in(t, 4) ? 100 : 30);
    return matches_oracle(t, 13);
}

static void test_dependent_columns_in_any_units(void **state) {
    (void)state;
    run_trials(200, units_leave_it_shortest);
}

static bool rows_leave_it_shortest(trial *t) {
    t->problem.columns = trial_between(t, 1, 3);
    t->problem.targets = 1;
    t->problem.rows = trial_between(t, 10000, 60000);
    return units_leave_it_shortest(t);
}

static void test_dependent_columns_with_many_rows(void **state) {
    (void)state;
    run_trials(4, rows_leave_it_shortest);
}

static bool unrefined_is_shortest(trial *t) {
    if (trial_one_in(t, 2))
        assert_ok(linreg_options_set_solver(t->options, LINREG_SOLVER_SVD));
    else
        assert_ok(linreg_options_set_refinement(t->options, false));
    generate_dependent(t);
    choose_units(t, trial_one_in(t, 2) ? 0 : 30);
    return matches_oracle(t, 10);
}

static void test_dependent_columns_unrefined(void **state) {
    (void)state;
    run_trials(150, unrefined_is_shortest);
}

/* Forty bits of each value leave room for a high condition or a large offset. */
static bool hard_dependent_fit_is_honest(trial *t) {
    t->problem.columns += 2;
    t->problem.rows += 4;
    t->decades = 0;
    t->condition = trial_magnitude(t, 2, 9);
    t->offset = trial_magnitude(t, 0, 10 - log10(t->condition));
    t->order = trial_one_in(t, 2) ? ROWS_SHUFFLED : ROWS_SORTED;
    trial_generate(t);
    for (size_t k = 0; k < t->problem.rows * t->problem.columns; k++)
        t->problem.x[k] = round(0x1p40 / t->offset * t->problem.x[k]);
    make_dependent(t, trial_between(t, 0, t->problem.columns - 1));
    choose_units(t, trial_one_in(t, 2) ? 0 : 30);
    trial_solve(t);
    if (t->exact.condition > 1e10 || t->exact.condition * trial_offset(t) > 1e12)
        return false;
    if (trial_fit(t) && expect_rank_and_states(t))
        trial_expect_honesty(t);
    return true;
}

static void test_dependent_among_ill_conditioned_columns(void **state) {
    (void)state;
    run_trials(100, hard_dependent_fit_is_honest);
}

/* A column with few distinct values has few independent powers. Their combinations have entries of
   many sizes, and the small ones carry fewer digits. */
static bool spare_powers_share(trial *t) {
    regression *problem = &t->problem;
    problem->columns = trial_between(t, 1, 3);
    problem->degree = trial_between(t, 2, 5);
    problem->rows += 20;
    generate_whole_numbers(t);
    for (size_t j = 0; j < problem->columns; j++) {
        const double start = trial_one_in(t, 2) ? 0 : random_normal(&t->random);
        const double step = trial_magnitude(t, -1, 1);
        const size_t last = trial_between(t, 1, problem->degree);
        for (size_t i = 0; i < problem->rows; i++)
            *cell(t, i, j) = start + step * (double)trial_between(t, 0, last);
    }
    return matches_oracle(t, 10);
}

static void test_dependent_powers(void **state) {
    (void)state;
    run_trials(60, spare_powers_share);
}

static bool ridge_settles_dependence(trial *t) {
    generate_dependent(t);
    t->problem.standardize = trial_one_in(t, 2);
    t->problem.ridge = trial_magnitude(t, -4, 10);
    return matches_oracle(t, t->problem.standardize ? 14 : 15);
}

static void test_dependent_columns_with_ridge(void **state) {
    (void)state;
    run_trials(100, ridge_settles_dependence);
}

/* Units that are not powers of two leave the columns dependent only up to rounding. */
static bool rounding_leaves_the_rank(trial *t) {
    generate_dependent(t);
    trial_solve(t);
    for (size_t j = 0; j < t->problem.columns; j++)
        scale_column(t, j, trial_magnitude(t, -30, 30));
    if (t->exact.condition > 1e6)
        return false;
    if (trial_fit(t))
        expect_rank_and_states(t);
    return true;
}

static void test_dependent_up_to_rounding(void **state) {
    (void)state;
    run_trials(200, rounding_leaves_the_rank);
}

static void generate_wide(trial *t) {
    regression *problem = &t->problem;
    problem->rows = trial_between(t, 2, 16);
    problem->columns = problem->rows + trial_between(t, 0, 20);
    generate_whole_numbers(t);
    if (trial_one_in(t, 3))
        make_dependent(t, trial_between(t, 0, problem->columns - 1));
    for (size_t i = 1; i < problem->rows; i++)
        if (trial_one_in(t, 12) && (!problem->weights || problem->weights[i - 1] > 0))
            memcpy(cell(t, i, 0), cell(t, i - 1, 0), problem->columns * sizeof(double));
    choose_units(t, trial_one_in(t, 2) ? 0 : 20);
}

static bool wide_fit_is_shortest(trial *t) {
    generate_wide(t);
    if (trial_one_in(t, 5))
        assert_ok(linreg_options_set_solver(t->options, LINREG_SOLVER_SVD));
    return matches_oracle(t, 12);
}

static void test_more_columns_than_rows(void **state) {
    (void)state;
    run_trials(150, wide_fit_is_shortest);
}

static bool wide_ridge_is_exact(trial *t) {
    generate_wide(t);
    t->problem.standardize = trial_one_in(t, 2);
    t->problem.ridge = trial_magnitude(t, -2, 10);
    return matches_oracle(t, t->problem.standardize ? 14 : 15);
}

static void test_more_columns_than_rows_with_ridge(void **state) {
    (void)state;
    run_trials(100, wide_ridge_is_exact);
}

/* With e, f and g orthogonal, the columns are e + 2^-20 f, e - 2^-20 f and 1e9 g. At length 1 their
   least singular value is 2^-19.5, which is 1.35e-6. y is 2e + 2f + g. */
static linreg_status fit_near_twins(double tolerance, linreg_solver solver, linreg_model **model) {
    const double d = 0x1p-20, y[] = {5, -1, -1, -3};
    const double x[] = {1 + d, 1 - d,  1e9,  1 - d,  1 + d, -1e9,
                        d - 1, -1 - d, -1e9, -1 - d, d - 1, 1e9};
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_rank_tolerance(options, tolerance));
    assert_ok(linreg_options_set_solver(options, solver));
    const linreg_status status =
        linreg_fit(linreg_row_major(x, 4, 3), linreg_vector(y, 4), options, model);
    linreg_options_free(options);
    return status;
}

static void test_rank_tolerance(void **state) {
    (void)state;
    const linreg_solver solvers[] = {LINREG_SOLVER_AUTO, LINREG_SOLVER_SVD};
    linreg_model *model;
    for (size_t k = 0; k < 2; k++) {
        assert_ok(fit_near_twins(1.2e-6, solvers[k], &model));
        assert_int_equal(linreg_model_rank(model), 4);
        assert_close(linreg_model_coefficients(model, 0)[0], 1 + 0x1p20, 1e-8);
        linreg_model_free(model);

        assert_ok(fit_near_twins(1.5e-6, solvers[k], &model));
        assert_int_equal(linreg_model_rank(model), 3);
        for (size_t j = 0; j < 3; j++) {
            assert_close(linreg_model_coefficients(model, 0)[j], j < 2 ? 1 : 1e-9, 1e-5);
            assert_int_equal(linreg_model_term_state(model, 1 + j),
                             j < 2 ? LINREG_STATE_DEPENDENT : LINREG_STATE_INDEPENDENT);
        }
        linreg_model_free(model);
    }
    assert_fails(fit_near_twins(1.5e-6, LINREG_SOLVER_QR, &model), LINREG_ERROR_DEPENDENT, "");
    assert_null(model);
}

static linreg_model *fit_or_stream(linreg_matrix x, linreg_matrix y, size_t cols, int route) {
    linreg_options *options;
    linreg_stream *stream;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    if (route < 2) {
        assert_ok(linreg_options_set_solver(options, route ? LINREG_SOLVER_SVD : 0));
        assert_ok(linreg_fit(x, y, options, &model));
    } else {
        assert_ok(linreg_stream_new(cols, 1, options, &stream));
        assert_ok(linreg_stream_add(stream, x, y, linreg_none()));
        assert_ok(linreg_stream_fit(stream, &model));
        linreg_stream_free(stream);
    }
    linreg_options_free(options);
    return model;
}

/* With fewer distinct rows than columns, the rank is their number, and each one's prediction is the
   mean of its targets. Here those are its own number, plus and minus 1. */
static void check_replicates(size_t distinct, size_t copies, size_t cols, uint64_t seed) {
    static double x[20 * 300], y[4000], predicted[20];
    static size_t picks[4000];
    const size_t rows = distinct * copies;
    for (size_t k = 0; k < distinct * cols; k++)
        x[k] = random_normal(&seed);
    for (size_t i = 0; i < rows; i++) {
        picks[i] = i / copies;
        y[i] = (double)picks[i] + (copies == 1 ? 0 : i % 2 ? 1 : -1);
    }
    const linreg_matrix once = linreg_row_major(x, distinct, cols);
    for (int route = 0; route < 3; route++) {
        linreg_model *model = fit_or_stream(linreg_select_rows(once, picks, rows),
                                            linreg_vector(y, rows), cols, route);
        assert_int_equal(linreg_model_rank(model), distinct);
        assert_ok(linreg_predict(model, once, predicted, distinct));
        for (size_t i = 0; i < distinct; i++)
            assert_close(1 + predicted[i], 1 + (double)i, 1e-11);
        linreg_model_free(model);
    }
}

static void test_repeated_rows(void **state) {
    (void)state;
    const size_t shapes[][3] = {{2, 2000, 2}, {2, 2000, 3},  {3, 1000, 5},   {3, 600, 20},
                                {4, 500, 90}, {2, 500, 100}, {20, 100, 200}, {13, 1, 300}};
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        check_replicates(shapes[k][0], shapes[k][1], shapes[k][2], k);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_dependent_columns),
        cmocka_unit_test(test_dependent_columns_in_any_units),
        cmocka_unit_test(test_dependent_columns_with_many_rows),
        cmocka_unit_test(test_dependent_columns_unrefined),
        cmocka_unit_test(test_dependent_among_ill_conditioned_columns),
        cmocka_unit_test(test_dependent_powers),
        cmocka_unit_test(test_dependent_columns_with_ridge),
        cmocka_unit_test(test_dependent_up_to_rounding),
        cmocka_unit_test(test_more_columns_than_rows),
        cmocka_unit_test(test_more_columns_than_rows_with_ridge),
        cmocka_unit_test(test_rank_tolerance),
        cmocka_unit_test(test_repeated_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
