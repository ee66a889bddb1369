/* Every allocation of the calls for tables and formulas fails in turn. */
#include "arrow_arrays.h"
#include "fault_wrappers.h"
#include "saved.h"

static arrow rain, soil, table;
static linreg_options *source;
static linreg_model *fitted;

static linreg_matrix chunk(const char *level) {
    const char *const soils[HARVEST_ROWS] = {"a", "b", "a", level, "b", "a", "b", level, "a", "b"};
    static const double cells[HARVEST_ROWS] = {1, 2, 4, 1e9, 5, 2, 1, 4, 5, 1e9};
    return MAKE_STRUCT(&table, make_array(&rain, "rain", "g", cells, HARVEST_ROWS),
                       make_strings(&soil, "soil", "u", soils, HARVEST_ROWS));
}

static void plain_options(outcome *made) {
    assert_ok(linreg_options_new(&made->options));
}

static void first_chunk(outcome *made) {
    plain_options(made);
    assert_ok(linreg_options_add_columns(made->options, chunk("a")));
}

static linreg_status add_columns(outcome *made) {
    return linreg_options_add_columns(made->options, chunk("c"));
}

/* It has enough terms to outgrow an arena's own room. */
static const char formula[] = "(rain + log(rain) + sqrt(rain) + I(rain^2) + I(rain^3) + I(rain^4) +"
                              " I(rain^5) + I(rain^6))^8 - (rain + log(rain) + sqrt(rain) +"
                              " I(rain^2) + I(rain^3) + I(rain^4) + I(rain^5) + I(rain^6))^8 +"
                              " factor(soil) + factor(rain)";

static linreg_status set_formula(outcome *made) {
    return linreg_options_set_formula(made->options, formula);
}

static linreg_status add_target(outcome *made) {
    return linreg_options_add_target(made->options, "wheat");
}

static linreg_status list_features(outcome *made) {
    const char *const *names;
    size_t count;
    return linreg_options_features(made->options, &count, &names);
}

static linreg_status copy_options(outcome *made) {
    made->options = unset_handle();
    return linreg_options_copy(source, &made->options);
}

static linreg_status model_options(outcome *made) {
    made->options = unset_handle();
    return linreg_model_options(fitted, &made->options);
}

static linreg_status fit_table(outcome *made) {
    made->model = unset_handle();
    return linreg_fit(chunk("c"), harvest_y(), source, &made->model);
}

static saved bytes;

static linreg_status load(outcome *made) {
    made->model = unset_handle();
    return linreg_model_from_bytes(bytes.bytes, bytes.length, &made->model);
}

static void setting_options(void **state) {
    (void)state;
    assert_survives(plain_options, add_columns);
    assert_survives(first_chunk, add_columns);
    assert_survives(plain_options, set_formula);
    assert_survives(plain_options, add_target);
    assert_survives(first_chunk, list_features);
}

static void fitting_loading_and_copying(void **state) {
    (void)state;
    assert_ok(linreg_options_new(&source));
    assert_ok(linreg_options_set_formula(source, formula));
    assert_ok(linreg_options_add_target(source, "wheat"));
    assert_ok(linreg_options_add_target(source, "barley"));
    assert_survives(NULL, fit_table);
    assert_ok(linreg_options_add_numeric(source, "rain", 0));
    assert_ok(linreg_options_add_numeric(source, "soil", 0));
    assert_survives(NULL, fit_table);
    assert_ok(linreg_fit(chunk("c"), harvest_y(), source, &fitted));
    bytes = saved_model(fitted);
    assert_survives(NULL, load);
    assert_survives(NULL, model_options);
    assert_ok(linreg_options_set_start(source, fitted));
    assert_survives(NULL, copy_options);
    free(bytes.bytes);
    linreg_model_free(fitted);
    linreg_options_free(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(setting_options),
                                       cmocka_unit_test(fitting_loading_and_copying)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
