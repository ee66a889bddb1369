/* Worked examples whose coefficients are known from R or from published tables. */
#include "check.h"
#include "data.h"

#include <math.h>
#include <stdlib.h>

static linreg_matrix column_of(data_table table, size_t column) {
    return linreg_strided(table.values + column, table.rows, 1, (ptrdiff_t)table.cols, 1);
}

/* Some of a table's columns, row-major, for free(). */
static double *pick_columns(data_table table, const size_t *columns, size_t count) {
    double *values = malloc(table.rows * count * sizeof *values);
    assert_non_null(values);
    for (size_t k = 0; k < table.rows * count; k++)
        values[k] = table.values[k / count * table.cols + columns[k % count]];
    return values;
}

static void test_study_hours(void **state) {
    (void)state;
    const double hours[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const double marks[] = {55.9, 59.7, 66.2, 73.0, 74.5, 79.5, 88.1};
    linreg_model *model;
    double r2, mark;
    assert_ok(linreg_fit(linreg_vector(hours, 7), linreg_vector(marks, 7), NULL, &model));
    assert_close(linreg_model_intercept(model, 0), 50.342857142857, 1e-13);
    assert_close(linreg_model_coefficients(model, 0)[0], 5.160714285714, 1e-13);
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_R2, &r2));
    assert_close(r2, 0.98166868514, 1e-11);
    assert_ok(linreg_predict(model, linreg_vector(hours + 7, 1), &mark, 1));
    assert_close(mark, 91.628571428571, 1e-13);
    linreg_model_free(model);
}

static void test_house_prices(void **state) {
    (void)state;
    const data_table houses = data_read(data_path("housing/ex1data2.txt"), 0);
    linreg_model *model;
    assert_ok(linreg_fit(column_of(houses, 0), column_of(houses, 2), NULL, &model));
    assert_close(linreg_model_intercept(model, 0), 71270.4924487, 1e-12);
    assert_close(linreg_model_coefficients(model, 0)[0], 134.5252877, 4e-10);
    linreg_model_free(model);
    free(houses.values);
}

static void test_wine(void **state) {
    (void)state;
    static const double published[] = {0.017737,  -0.992560, -0.139629, -1.590943, 0.005597,
                                       -0.003520, 0.768590,  -0.437414, 0.812888,  0.301484};
    const data_table wines = data_read(data_path("wine/winequality-red.csv"), 1);
    const data_table held_out = data_read(data_path("wine/red-test-rows.txt"), 0);
    assert_int_equal(wines.rows, 1599);
    size_t training[1599], count = 0;
    for (size_t row = 0, next = 0; row < wines.rows; row++) {
        if (next < held_out.rows && held_out.values[next] == (double)row)
            next++;
        else
            training[count++] = row;
    }
    assert_int_equal(count, 1199);
    double *x = pick_columns(wines, (size_t[]){0, 1, 2, 4, 5, 6, 7, 8, 9, 10}, 10), squares;
    linreg_model *model;
    assert_ok(linreg_fit(linreg_select_rows(linreg_row_major(x, wines.rows, 10), training, count),
                         linreg_select_rows(column_of(wines, 11), training, count), NULL, &model));
    for (size_t j = 0; j < 10; j++)
        assert_close(linreg_model_coefficients(model, 0)[j] - published[j], 0, 5e-7);
    assert_ok(linreg_model_stat(model, 0, LINREG_STAT_RSS, &squares));
    assert_close(sqrt(squares / 1199), 0.652524, 1e-6);
    linreg_model_free(model);
    free(x);
    free(held_out.values);
    free(wines.values);
}

static void test_birth_weight(void **state) {
    (void)state;
    static const double from_r[] = {-2.122347137, 3.985207589,    -401.344545381,
                                    4.647216706,  -510.344337651, -397.954246770};
    const data_table births = data_read(data_path("birthwt/birthwt.csv"), 1);
    double *x = pick_columns(births, (size_t[]){2, 3, 5, 9, 4}, 5);
    for (size_t i = 0; i < births.rows; i++)
        x[5 * i + 4] -= 1; /* the file codes race from 1 */
    linreg_options *options;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    const char *const numbers[] = {"age", "lwt", "smoke", "ftv"}, *const races[] = {"1", "2", "3"};
    for (size_t j = 0; j < 4; j++)
        assert_ok(linreg_options_add_numeric(options, numbers[j], 0));
    assert_ok(linreg_options_add_category(options, "race", races, 3));
    assert_ok(
        linreg_fit(linreg_row_major(x, births.rows, 5), column_of(births, 10), options, &model));
    assert_close(linreg_model_intercept(model, 0) - 2841.2993735, 0, 5e-8);
    for (size_t j = 0; j < 6; j++)
        assert_close(linreg_model_coefficients(model, 0)[j] - from_r[j], 0, 5e-10);
    linreg_model_free(model);
    linreg_options_free(options);
    free(x);
    free(births.values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_study_hours),
        cmocka_unit_test(test_house_prices),
        cmocka_unit_test(test_wine),
        cmocka_unit_test(test_birth_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
