/* Skipping missing cells gives, in every call, what the complete rows alone give. */
#include "figures.h"
#include "generator.h"
#include "model/model.h"
#include "refusals.h"
#include "saved.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 600,
    COLUMNS = 4, /* a, b, g and id */
    TARGETS = 2,
    WIDTH = COLUMNS + TARGETS + 1
};

static double cells[ROWS][WIDTH];
static size_t kept[ROWS], complete;
static bool is_kept[ROWS];
static linreg_model *reference;
static linreg_solver solver;
static lr_abilities abilities; /* of the options */

/* With the gaps, or only the complete rows. */
typedef struct {
    linreg_matrix x, y, weights;
} views;

static views gappy, whole;

static void make_data(size_t used, bool weighted) {
    generated data = generate((data_description){15,
                                                 ROWS,
                                                 2,
                                                 TARGETS,
                                                 {3, 12},
                                                 .noise = 1,
                                                 .coefficients = LIST(1, 1, 0.25, -1),
                                                 .least_weight = 0.5,
                                                 .weight_decades = 0.5,
                                                 .missing = 0.03});
    data.x[0] = NAN;
    complete = 0;
    for (size_t i = 0; i < ROWS; i++) {
        const double *x = data.x + i * COLUMNS, *y = data.y + i * TARGETS;
        const double row[WIDTH] = {100 + x[0], exp(x[1]), x[2],           1000 * x[3],
                                   100 + y[0], y[1],      data.weights[i]};
        memcpy(cells[i], row, sizeof row);
        is_kept[i] = true;
        for (size_t j = 0; j < WIDTH; j++)
            is_kept[i] &=
                !isnan(row[j]) || (j >= used && j < COLUMNS) || (j == WIDTH - 1 && !weighted);
        if (is_kept[i])
            kept[complete++] = i;
    }
    generated_free(&data);
    gappy =
        (views){linreg_strided(cells[0], ROWS, COLUMNS, WIDTH, 1),
                linreg_strided(cells[0] + COLUMNS, ROWS, TARGETS, WIDTH, 1),
                weighted ? linreg_strided(cells[0] + WIDTH - 1, ROWS, 1, WIDTH, 1) : linreg_none()};
    whole = (views){linreg_select_rows(gappy.x, kept, complete),
                    linreg_select_rows(gappy.y, kept, complete),
                    linreg_select_rows(gappy.weights, kept, complete)};
}

static void assert_same_fit(const linreg_model *fitted, double tolerance) {
    assert_int_equal(linreg_model_skipped_rows(fitted), ROWS - complete);
    assert_int_equal(linreg_model_features(fitted), linreg_model_features(reference));
    for (size_t target = 0; target < TARGETS; target++)
        for (size_t j = 0; j < linreg_model_features(reference); j++)
            assert_close(linreg_model_coefficients(fitted, target)[j],
                         linreg_model_coefficients(reference, target)[j], tolerance);
    for (linreg_stat stat = LINREG_STAT_ROWS; stat <= LINREG_STAT_BIC; stat++) {
        double value, expected;
        if (is_given(abilities | ability_of_stat(stat),
                     linreg_model_stat(fitted, 0, stat, &value))) {
            assert_ok(linreg_model_stat(reference, 0, stat, &expected));
            assert_close(value, expected, 1000 * tolerance);
        }
    }
}

/* Makes a call with the gaps. If the table allows it, makes it without them too, and is true. */
#define COMPARED(needed, call)                                                                     \
    (m = model, v = gappy, out = figures,                                                          \
     is_given(abilities | (needed), call) &&                                                       \
         (m = reference, v = whole, out = upper_figures, assert_ok(call), true))

/* What such a call is made of. */
static const linreg_model *m;
static views v;
static double *out;

static void assert_same_figures(size_t count) {
    for (size_t k = 0; k < count; k++)
        assert_close(figures[k], upper_figures[k], 1e-8);
}

static void assert_rows_keep_their_places(void) {
    for (size_t i = 0, k = 0; i < ROWS; i++)
        assert_close(figures[i], is_kept[i] ? upper_figures[k++] : NAN, 1e-7);
}

static void check_model_calls(void) {
    const size_t terms = linreg_model_features(model) + 1;
    if (COMPARED(LR_WITH(ERRORS), linreg_model_term_stats(m, 1, LINREG_TERM_STD_ERROR, out, terms)))
        assert_same_figures(terms);
    size_t every[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        every[i] = ROWS - 1 - i;
    for (linreg_metric metric = LINREG_METRIC_MSE; metric <= LINREG_METRIC_R2; metric++) {
        if (metric == LINREG_METRIC_R2 && terms == 1) { /* the mean explains nothing */
            assert_ok(linreg_model_score(model, metric, gappy.x, gappy.y, gappy.weights, figures));
            assert_close(figures[0], 0, 1e-15);
            continue;
        }
        assert_true(COMPARED(0, linreg_model_score(m, metric, v.x, v.y, v.weights, out)));
        assert_same_figures(1);
        assert_ok(linreg_model_score(model, metric, linreg_select_rows(gappy.x, every, ROWS),
                                     linreg_select_rows(gappy.y, every, ROWS),
                                     linreg_select_rows(gappy.weights, every, ROWS), figures));
        assert_same_figures(1);
    }
    for (linreg_row_stat stat = LINREG_ROW_RESIDUAL; stat <= LINREG_ROW_COOKS_DISTANCE; stat++)
        if (COMPARED(stat == LINREG_ROW_RESIDUAL ? 0 : LR_WITH(DIAGNOSTICS),
                     linreg_model_row_stats(m, 0, stat, v.x, v.y, v.weights, out, ROWS)))
            assert_rows_keep_their_places();
    if (COMPARED(LR_WITH(DIAGNOSTICS), linreg_model_robust_std_errors(m, 0, LINREG_ROBUST_HC3, v.x,
                                                                      v.y, v.weights, out, terms)))
        assert_same_figures(terms);
}

/* A skipped row keeps its place in the folds, as a row of weight 0 does. */
static void check_folds(linreg_metric metric, bool weighted) {
    double weights[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        weights[i] = !is_kept[i] ? 0 : weighted ? cells[i][WIDTH - 1] : 1;
    assert_ok(linreg_options_set_skip_missing(options, false));
    assert_ok(linreg_cross_validate(metric, 5, gappy.x, gappy.y, linreg_vector(weights, ROWS),
                                    options, upper_figures));
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_cross_validate(metric, 5, gappy.x, gappy.y, gappy.weights, options, figures));
    assert_same_figures(1);
}

static void check_validation(bool weighted) {
    check_folds(LINREG_METRIC_MSE, weighted);
    check_folds(LINREG_METRIC_MAE, weighted);
    if (COMPARED(LR_WITH(LEAVE_ONE_OUT),
                 linreg_leave_one_out(LINREG_METRIC_MSE, v.x, v.y, v.weights, options, out)))
        assert_same_figures(1);
    if (abilities & (LR_WITH(RIDGE) | LR_WITH(L1)) &&
        COMPARED(0, linreg_suggest_alphas(v.x, v.y, v.weights, options, out, 3)))
        assert_same_figures(3);
}

static void check_stream(const char *formula) {
    linreg_stream *stream;
    const linreg_status status = linreg_stream_new(COLUMNS, TARGETS, options, &stream);
    if (formula && strstr(formula, "factor(id)")) {
        assert_fails(status, LINREG_ERROR_UNSUPPORTED, "find the levels");
        return;
    }
    if (!is_given(abilities | LR_WITH(STREAM), status))
        return;
    size_t rows[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        rows[i] = i;
    for (size_t first = 0, count = 1; first < ROWS; first += count, count *= 3) {
        count = count < ROWS - first ? count : ROWS - first;
        assert_ok(linreg_stream_add(stream, linreg_select_rows(gappy.x, rows + first, count),
                                    linreg_select_rows(gappy.y, rows + first, count),
                                    linreg_select_rows(gappy.weights, rows + first, count)));
    }
    const saved bytes = saved_stream(stream);
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(bytes.bytes, bytes.length, NULL, &stream));
    free(bytes.bytes);
    bool converged;
    assert_ok(linreg_stream_revisit(stream, gappy.x, gappy.y, gappy.weights));
    assert_ok(linreg_stream_refine(stream, &converged));
    linreg_model *streamed;
    assert_ok(linreg_stream_fit(stream, &streamed));
    assert_same_fit(streamed, 1e-8);
    linreg_model_free(streamed);
    linreg_stream_free(stream);
}

/* `used` is how many of the columns are in use. The model that is checked has been through a file.
 */
static void check_every_call(const char *formula, size_t used) {
    assert_ok(linreg_options_set_formula(options, formula));
    for (int weighted = 0; weighted < 2; weighted++) {
        make_data(used, weighted);
        assert_ok(linreg_options_set_skip_missing(options, false));
        assert_fails(fit_views(gappy.x, gappy.y, gappy.weights), LINREG_ERROR_NOT_FINITE, "NaN");
        assert_ok(linreg_fit_weighted(whole.x, whole.y, whole.weights, options, &reference));
        abilities = lr_abilities_of(&reference->problem) | lr_solver_ability(solver);
        assert_ok(linreg_options_set_skip_missing(options, true));
        assert_ok(fit_views(gappy.x, gappy.y, gappy.weights));
        const saved bytes = saved_model(model);
        linreg_model_free(model);
        assert_ok(linreg_model_from_bytes(bytes.bytes, bytes.length, &model));
        free(bytes.bytes);
        assert_same_fit(model, 1e-9);
        check_model_calls();
        check_validation(weighted);
        check_stream(formula);
        linreg_model_free(reference);
    }
}

static void describe(void) {
    assert_ok(linreg_options_add_numeric(options, "a", 0));
    assert_ok(linreg_options_add_numeric(options, "b", 0));
    assert_ok(linreg_options_add_category(options, "g", (const char *[]){"p", "q", "r"}, 3));
    assert_ok(linreg_options_add_numeric(options, "id", 0));
}

static void plain_columns(void **state) {
    (void)state;
    check_every_call(NULL, 4);
    check_every_call("x0", 1);
    check_every_call("1", 0);
    assert_ok(linreg_options_set_degree(options, 3));
    check_every_call(NULL, 4);
}

static void formulas(void **state) {
    (void)state;
    describe();
    check_every_call(NULL, 4);
    check_every_call("a + log(b) * g", 3);
    check_every_call("a + b:g + factor(id)", 4);
    check_every_call("a + b * g | id", 4);
}

static void solvers_and_penalties(void **state) {
    (void)state;
    describe();
    for (solver = LINREG_SOLVER_QR; solver <= LINREG_SOLVER_GRADIENT_DESCENT; solver++) {
        assert_ok(linreg_options_set_solver(options, solver));
        check_every_call("a + b", 2);
    }
    assert_ok(linreg_options_set_solver(options, solver = LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_ridge(options, 3));
    check_every_call("a + b * g", 3);
    assert_ok(linreg_options_set_elastic_net(options, 0.01, 0.5));
    check_every_call("a + b * g", 3);
}

static void covariances(void **state) {
    (void)state;
    describe();
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    check_every_call("a + b * g", 3);
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_NEWEY_WEST));
    assert_ok(linreg_options_set_lags(options, 3));
    check_every_call("a + b * g", 3);
    assert_ok(linreg_options_set_lags(options, 0));
    assert_ok(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    assert_ok(linreg_options_add_cluster(options, "id"));
    check_every_call(NULL, 4);
}

static void losses_and_constraints(void **state) {
    (void)state;
    describe();
    for (linreg_loss loss = LINREG_LOSS_HUBER; loss <= LINREG_LOSS_QUANTILE; loss++) {
        assert_ok(linreg_options_set_loss(options, loss, 0));
        check_every_call("a + b + g", 3);
    }
    assert_ok(linreg_options_set_loss(options, LINREG_LOSS_SQUARED, 0));
    assert_ok(linreg_options_set_bounds(options, NULL, LIST(0.5, 9), 2));
    check_every_call("a + b", 2);
}

static void a_bad_row_spoils_only_its_own_prediction(void **state) {
    (void)state;
    describe();
    make_data(4, false);
    assert_ok(linreg_options_set_formula(options, "a + log(b) + g + factor(id)"));
    const double rows[][COLUMNS] = {{100, 1, 0, 0}, {NAN, 1, 0, 0},   {100, 1, NAN, 0},
                                    {100, 1, 7, 0}, {100, 1, 0, 555}, {100, 0, 0, 0}};
    for (int skip = 0; skip < 2; skip++) {
        assert_ok(linreg_options_set_skip_missing(options, skip));
        assert_ok(fit_views(whole.x, whole.y, linreg_none()));
        for (size_t i = 3; !skip && i < 6; i++)
            assert_refused(linreg_predict(model, linreg_row_major(rows[i], 1, COLUMNS), figures, 2),
                           i == 3   ? "levels of \"g\" are 0 to 2"
                           : i == 4 ? "\"555\", which is none"
                                    : "no logarithm");
    }
    const linreg_matrix x = linreg_row_major(rows[0], 6, COLUMNS);
    for (int intervals = 0; intervals < 2; intervals++) {
        assert_ok(intervals ? linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, x,
                                                       linreg_none(), figures, upper_figures, 12)
                            : linreg_predict(model, x, figures, 12));
        for (size_t k = 0; k < 12; k++)
            assert_int_equal(isnan(figures[k]) != 0, k >= TARGETS);
    }
    assert_ok(linreg_predict(model, linreg_row_major(rows[1], 1, COLUMNS), figures, 2));
    assert_true(isnan(figures[0]));
}

static void what_is_still_refused(void **state) {
    (void)state;
    assert_ok(linreg_options_set_skip_missing(options, true));
    const double *y = LIST(1, 3, 9, 2, 5);
    assert_ok(fit(LIST(0, 1, NAN, 2, 3), y, 5, 1));
    assert_model(2, LIST(1.1, 1.1));
    assert_fails(fit(LIST(NAN, 1, INFINITY, 2, 3), y, 5, 1), LINREG_ERROR_NOT_FINITE,
                 "x[2, 0] is infinite");
    assert_refused(fit(LIST(NAN, 1), LIST(1, NAN), 2, 1), "all 2 rows have a missing cell");
    const linreg_matrix view = linreg_vector(y, 3), gap = linreg_vector(LIST(1, NAN, -1), 3);
    assert_refused(fit_views(view, view, gap), "weights[2, 0] is negative");
    assert_fails(linreg_score(LINREG_METRIC_MSE, view, gap, linreg_none(), figures),
                 LINREG_ERROR_NOT_FINITE, "NaN");
}

/* Enough rows for threads to count them, and a sparse x that stays sparse. */
static void large_and_sparse_data(void **state) {
    (void)state;
    enum {
        MANY = 600000,
        WIDE = 3000
    };
    double *x = malloc(sizeof(double[MANY])), *y = malloc(sizeof(double[MANY]));
    int32_t *starts = malloc(sizeof(int32_t[2][2 * WIDE + 1])), *columns = starts + 2 * WIDE + 1;
    for (size_t i = 0; i < MANY; i++) {
        y[i] = 1 + 2 * (double)(i % 11);
        x[i] = i % 100 == 7 ? NAN : (double)(i % 11);
    }
    assert_ok(linreg_options_set_skip_missing(options, true));
    assert_ok(linreg_options_set_threads(options, 2));
    assert_ok(fit(x, y, MANY, 1));
    assert_model(2, LIST(1, 2));
    assert_int_equal(linreg_model_skipped_rows(model), MANY / 100);
    /* The marks that a large fit keeps must follow it into its folds, and into another solver. */
    const linreg_matrix some_x = linreg_vector(x, 70001), some_y = linreg_vector(y, 70001);
    assert_ok(linreg_cross_validate(LINREG_METRIC_MAE, 3, some_x, some_y, linreg_none(), options,
                                    figures));
    assert_close(figures[0], 0, 1e-13);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_SGD));
    assert_ok(linreg_options_set_max_iterations(options, 3));
    assert_ok(fit_views(some_x, some_y, linreg_none()));
    assert_close(linreg_model_coefficients(model, 0)[0], 2, 1e-3);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_max_iterations(options, 0));
    for (int32_t i = 0; i <= 2 * WIDE; i++) {
        starts[i] = i;
        columns[i] = (i + i / WIDE) % WIDE;
    }
    assert_ok(fit_views(linreg_csr(x, starts, columns, 2 * WIDE, 2 * WIDE, WIDE),
                        linreg_vector(y, 2 * WIDE), linreg_none()));
    assert_int_equal(linreg_model_method(model), LINREG_METHOD_LSMR);
    assert_int_equal(linreg_model_skipped_rows(model), 2 * WIDE / 100);
    assert_close(linreg_model_coefficients(model, 0)[7], 2, 1e-6);
    free(x);
    free(y);
    free(starts);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(plain_columns),
                                       FIXTURE_TEST(formulas),
                                       FIXTURE_TEST(solvers_and_penalties),
                                       FIXTURE_TEST(covariances),
                                       FIXTURE_TEST(losses_and_constraints),
                                       FIXTURE_TEST(a_bad_row_spoils_only_its_own_prediction),
                                       FIXTURE_TEST(what_is_still_refused),
                                       FIXTURE_TEST(large_and_sparse_data)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
