/* "Converged" is true: on structured data, each iterative solver is held to an exact duality gap.
 */
#include "check.h"
#include "oracle.h"
#include "oracle_gap.h"
#include "trial.h"

#include <math.h>

#ifndef SEEDS
#define SEEDS 1
#endif

enum {
    PADDED_COLS = 2049 /* empty columns make a sparse x wide */
};

typedef struct {
    linreg_solver solver;
    bool sparse, intercept;
    double alpha, l1_ratio; /* of the elastic net */
    bool may_give_up;
} setting;

static linreg_model *fit(structured *data, setting s) {
    linreg_options *options = trial_options(s.solver);
    assert_ok(linreg_options_set_intercept(options, s.intercept));
    assert_ok(linreg_options_set_elastic_net(options, s.alpha, s.l1_ratio));
    linreg_matrix x = structured_x(data);
    if (s.sparse) {
        structured_csr(data);
        const bool for_lsmr = s.solver == LINREG_SOLVER_AUTO && s.l1_ratio == 0;
        x = linreg_csr(data->values, data->row_starts, data->columns,
                       (size_t)data->row_starts[data->rows], data->rows,
                       for_lsmr ? PADDED_COLS : data->cols + 257);
    }
    linreg_model *model;
    assert_ok(
        linreg_fit_weighted(x, structured_y(data), structured_weights(data), options, &model));
    linreg_options_free(options);
    return model;
}

static double total_weight(const structured *data) {
    double sum = 0;
    for (size_t i = 0; i < data->rows; i++)
        sum += data->weights ? data->weights[i] : 1;
    return sum;
}

/* Returns whether the fit converged, which it must unless it descends or may give up. */
static bool check_fit(structured *data, setting s) {
    linreg_model *model = fit(data, s);
    const bool converged = linreg_model_converged(model), descends = s.solver != LINREG_SOLVER_AUTO;
    const double strength = s.alpha * total_weight(data);
    const objective f = {s.intercept, strength * (1 - s.l1_ratio), strength * s.l1_ratio};
    for (size_t t = 0; t < data->targets && (converged || !(descends || s.may_give_up)); t++) {
        const duality_gap d = oracle_gap(data, t, f, linreg_model_coefficients(model, t));
        const double promised = s.solver == LINREG_SOLVER_SGD ? 1e-4 : 1e-8;
        if (!converged || !(d.gap <= promised * d.value + (descends ? 1e-24 : 1e-27) * d.terms))
            fail_msg("%s, %zu x %zu, seed %d, method %d, sparse %d, intercept %d, alpha %g, l1 %g: "
                     "converged %d with a gap of %g in %g",
                     structure_name(data->kind), data->rows, data->cols, (int)data->seed,
                     linreg_model_method(model), s.sparse, s.intercept, s.alpha, s.l1_ratio,
                     converged, d.gap, d.value);
    }
    linreg_model_free(model);
    return converged;
}

/* Runs a check on each kind of data, tall and wide. The variant's bits choose the rest. */
static void on_structured_data(void (*check)(structured *data, setting s)) {
    for (unsigned k = 0; k < SEEDS * STRUCTURE_COUNT * 4; k++) {
        uint64_t state = k;
        const bool wide = k & 1;
        structured data = structured_make((structured){.kind = k / 4 % STRUCTURE_COUNT,
                                                       .rows = wide ? 14 : 70,
                                                       .cols = wide ? 30 : 9,
                                                       .targets = 1 + (k % 5 == 0),
                                                       .weighted = random_uniform(&state) < 0.4,
                                                       .seed = k});
        check(&data, (setting){.sparse = k & 2, .intercept = random_uniform(&state) < 0.7});
        structured_free(&data);
    }
}

static void check_lasso(structured *data, setting s) {
    for (size_t k = 0; k < 6; k++) {
        s.alpha = (double[]){1, 1e-2, 1e-6}[k / 2];
        s.l1_ratio = k % 2 ? 0.7 : 1;
        check_fit(data, s);
    }
}

static void the_lasso_reaches_its_least(void **state) {
    (void)state;
    on_structured_data(check_lasso);
}

static void check_lsmr(structured *data, setting s) {
    s.sparse = true;
    for (size_t k = 0; k < 3; k++) {
        s.alpha = (double[]){0, 1e-6, 0.1}[k];
        check_fit(data, s);
    }
}

static void lsmr_reaches_its_least(void **state) {
    (void)state;
    on_structured_data(check_lsmr);
}

static void check_descent(structured *data, setting s) {
    const bool is_easy = data->kind == STRUCTURE_GAUSSIAN || data->kind == STRUCTURE_EXACT_FIT;
    s.alpha = data->seed % 3 == 0 ? 0.1 : 0;
    for (s.solver = LINREG_SOLVER_GRADIENT_DESCENT; s.solver <= LINREG_SOLVER_SGD; s.solver++)
        assert_true(check_fit(data, s) || !is_easy || data->rows < data->cols);
}

static void descent_reaches_its_least_or_says_not(void **state) {
    (void)state;
    on_structured_data(check_descent);
}

static structured with_sentinel(size_t rows, size_t cols, double sentinel) {
    structured data = structured_make(
        (structured){.kind = STRUCTURE_SENTINEL_ROW, .rows = rows, .cols = cols, .seed = rows});
    for (size_t j = 0; j < 5; j++)
        data.x[data.odd_row * cols + j] = sentinel;
    data.y[data.odd_row] = sentinel;
    return data;
}

static void one_huge_row_stops_no_solver_early(void **state) {
    (void)state;
    for (size_t k = 0; k < 8; k++) {
        structured data = with_sentinel(300, 5, (double[]){9999, 999999, -999999999, 1e11}[k / 2]);
        setting s = {.sparse = k % 2, .intercept = true, .alpha = 0.01, .l1_ratio = 1};
        check_fit(&data, s);
        s.alpha = s.l1_ratio = 0;
        for (s.solver = LINREG_SOLVER_GRADIENT_DESCENT; s.solver <= LINREG_SOLVER_SGD && !s.sparse;
             s.solver++)
            check_fit(&data, s);
        if (s.sparse)
            check_lsmr(&data, (setting){.intercept = true});
        structured_free(&data);
    }
}

static void lsmr_gives_the_dense_fit_beside_a_huge_row(void **state) {
    (void)state;
    for (size_t k = 0; k < 4; k++) {
        trial t = trial_make((trial){k % 2 ? 900 : 150, 400, 1, 0.05, 1, .seed = k});
        for (size_t j = 0; j < 5; j++)
            t.x[7 * t.cols + j] = t.y[7] = k & 2 ? 99999999 : 999999;
        structured data = {.rows = t.rows, .cols = t.cols, .targets = 1, .x = t.x, .y = t.y};
        setting s = {.intercept = true, .alpha = k % 2 ? 0 : 1.0 / 150};
        linreg_model *dense = fit(&data, s);
        s.sparse = true;
        linreg_model *sparse = fit(&data, s);
        assert_int_equal(linreg_model_method(sparse), LINREG_METHOD_LSMR);
        assert_true(linreg_model_converged(sparse));
        double worst = 0;
        for (size_t j = 0; j < t.cols; j++)
            worst = fmax(worst, fabs(linreg_model_coefficients(sparse, 0)[j] -
                                     linreg_model_coefficients(dense, 0)[j]));
        assert_close(worst, 0, 1e-13 * t.y[7]);
        linreg_model_free(dense);
        linreg_model_free(sparse);
        data.x = data.y = NULL;
        structured_free(&data);
        trial_free(&t);
    }
}

static void lsmr_converges_on_wide_data_in_mixed_units(void **state) {
    (void)state;
    structured data =
        structured_make((structured){.kind = STRUCTURE_MIXED_UNITS, .rows = 60, .cols = 90});
    for (size_t k = 0; k < 2; k++)
        check_fit(&data, (setting){.sparse = true, .intercept = true, .alpha = k ? 1e-6 : 0});
    structured_free(&data);
}

/* The longer of two parallel columns is the cheaper, and its w is 100 - alpha / var(x1). */
static void the_lasso_prefers_the_longer_of_parallel_columns(void **state) {
    (void)state;
    double x[] = {1000, 2000, 2000, 4000, 3000, 6000, 4000, 8000}, y[] = {2e5, 4e5, 6e5, 8e5};
    structured data = {.rows = 4, .cols = 2, .targets = 1, .x = x, .y = y};
    linreg_model *model = fit(&data, (setting){.intercept = true, .alpha = 1, .l1_ratio = 1});
    assert_true(linreg_model_converged(model));
    assert_true(linreg_model_coefficients(model, 0)[0] == 0);
    assert_close(linreg_model_coefficients(model, 0)[1], 99.9999998, 1e-13);
    linreg_model_free(model);
}

static void a_wide_lasso_in_large_units_has_fewer_features_than_rows(void **state) {
    (void)state;
    structured data = structured_make((structured){.rows = 50, .cols = 500});
    for (size_t k = 0; k < data.rows * data.cols; k++)
        data.x[k] *= 1e4;
    for (size_t i = 0; i < data.rows; i++)
        data.y[i] *= 1e4;
    const setting s = {.intercept = true, .alpha = 1, .l1_ratio = 1};
    linreg_model *model = fit(&data, s);
    size_t used = 0;
    for (size_t j = 0; j < data.cols; j++)
        used += linreg_model_coefficients(model, 0)[j] != 0;
    assert_true(linreg_model_converged(model));
    assert_int_equal(used, 49);
    linreg_model_free(model);
    structured_free(&data);
}

static void a_ridge_that_is_lost_in_timestamps_is_found_or_given_up(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        structured data = structured_make((structured){STRUCTURE_COUNTS, 40, 120, .seed = seed});
        uint64_t random = seed;
        for (size_t cell = 0; cell < data.rows * data.cols; cell++)
            data.x[cell] = cell % data.cols < 10 ? 1.7e9 + round(1e3 * random_normal(&random))
                                                 : data.x[cell] * (cell % 2 ? 1e5 : 1e-3);
        check_fit(&data, (setting){LINREG_SOLVER_AUTO, true, seed % 2, 1e-5, 0, true});
        structured_free(&data);
    }
}

/* x1 is x0 but for (0, 0, 1, 1), which is 1e-11 of its length. Exactly, w0 = -w1 = 19/27. */
static void nearly_equal_timestamps_do_not_pass_for_converged(void **state) {
    (void)state;
    const double y[] = {0, 10, 1, 11};
    const int32_t starts[] = {0, 3, 6, 9, 12}, columns[] = {0, 1, 2, 0, 1, 3, 0, 1, 2, 0, 1, 3};
    double values[4][3];
    for (size_t i = 0; i < 4; i++) {
        values[i][0] = 1e12 + 1.5e11 * (double)i;
        values[i][1] = values[i][0] + (i >= 2);
        values[i][2] = 1;
    }
    const linreg_solver solvers[] = {LINREG_SOLVER_AUTO, LINREG_SOLVER_GRADIENT_DESCENT,
                                     LINREG_SOLVER_SGD};
    for (size_t k = 0; k < 4; k++) {
        linreg_options *options = trial_options(solvers[k % 3]);
        linreg_model *model;
        assert_ok(linreg_options_set_ridge(options, 1));
        assert_ok(linreg_options_set_max_iterations(options, 300));
        assert_ok(
            linreg_fit(linreg_csr((double *)values, starts, columns, 12, 4, k < 3 ? 300 : 30000),
                       linreg_vector(y, 4), options, &model));
        const double *w = linreg_model_coefficients(model, 0);
        assert_true(!linreg_model_converged(model) ||
                    fabs(w[0] - 19.0 / 27) + fabs(w[1] + 19.0 / 27) < 1e-3);
        linreg_model_free(model);
        linreg_options_free(options);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearly_equal_timestamps_do_not_pass_for_converged),
        cmocka_unit_test(the_lasso_reaches_its_least),
        cmocka_unit_test(lsmr_reaches_its_least),
        cmocka_unit_test(descent_reaches_its_least_or_says_not),
        cmocka_unit_test(one_huge_row_stops_no_solver_early),
        cmocka_unit_test(lsmr_gives_the_dense_fit_beside_a_huge_row),
        cmocka_unit_test(lsmr_converges_on_wide_data_in_mixed_units),
        cmocka_unit_test(a_ridge_that_is_lost_in_timestamps_is_found_or_given_up),
        cmocka_unit_test(the_lasso_prefers_the_longer_of_parallel_columns),
        cmocka_unit_test(a_wide_lasso_in_large_units_has_fewer_features_than_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
