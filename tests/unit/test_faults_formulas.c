/* Every allocation of the calls that take expressions fails in turn. */
#include "base/memory.h"
#include "fault_wrappers.h"
#include "saved.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = 90
};

static double cells[ROWS][4];
static linreg_options *source;
static linreg_model *fitted;
static saved bytes;

static linreg_matrix rows_of(size_t first, size_t count) {
    return linreg_row_major(cells[first], count, 4);
}

static linreg_status fit(outcome *made) {
    made->model = unset_handle();
    return linreg_fit(rows_of(0, ROWS), linreg_none(), source, &made->model);
}

static linreg_status load(outcome *made) {
    made->model = unset_handle();
    return linreg_model_from_bytes(bytes.bytes, bytes.length, &made->model);
}

static linreg_status predict_one(outcome *made) {
    made->count = 1;
    return linreg_predict(fitted, rows_of(5, 1), made->figures, 1);
}

static linreg_status evaluate(outcome *made) {
    double values[ROWS];
    const linreg_status status =
        linreg_evaluate("diff(scale(x0)) * (x1 %in% c('1', '2')) + (x2 %in% 1:400)",
                        rows_of(0, ROWS), source, values, ROWS);
    made->count = status == LINREG_OK;
    made->figures[0] = made->count ? values[50] : 0;
    return status;
}

static linreg_status test_named(outcome *made) {
    char text[600] = "`I(x0^2)` = 0, x0 = 1";
    for (size_t k = 0; k < 200; k++)
        memcpy(text + strlen(text), "+1", 3);
    linreg_test test;
    const linreg_status status = linreg_model_test_named(fitted, 0, text, &test);
    made->count = status == LINREG_OK;
    made->figures[0] = made->count ? test.f : 0;
    return status;
}

static linreg_status list_names(outcome *made) {
    const char *const *names;
    const unsigned *uses;
    size_t count;
    (void)made;
    return linreg_options_formula_names(source, &count, &names, &uses);
}

/* The first rows lie close together, so the origin moves. */
static linreg_status stream_rows(outcome *made) {
    linreg_stream *streams[2] = {NULL, NULL};
    linreg_status status = LINREG_OK;
    for (size_t k = 0; k < 2 && !status; k++) {
        status = linreg_stream_new(4, 1, source, &streams[k]);
        for (size_t i = 0; i < 3 && !status; i++)
            status =
                linreg_stream_add(streams[k], rows_of(10 * k + i, 1), linreg_none(), linreg_none());
    }
    status = status ? status : linreg_stream_merge(streams[0], streams[1]);
    status = status ? status : linreg_stream_fit(streams[0], &made->model);
    linreg_stream_free(streams[0]);
    linreg_stream_free(streams[1]);
    return status;
}

static void every_call_survives(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++)
        memcpy(cells[i],
               (double[]){1e6 + 9 * random_normal(&seed), (double)(i % 3), floor((double)i / 3),
                          random_normal(&seed)},
               sizeof *cells);
    assert_ok(linreg_options_new(&source));
    assert_ok(linreg_options_set_formula(source, "x3 ~ poly(x0, 3, raw = TRUE) * x2"));
    assert_survives(NULL, stream_rows);
    assert_ok(linreg_options_set_formula(source,
                                         "exp(x3) ~ x0 + I(x0^2) + ns(x2, 3) + poly(sin(x0), 2) + "
                                         "cut(cos(x0), 3) + scale(abs(x0 - 1e6)) +"
                                         " offset(x1) + i(x1, x2, ref = 1) + C(x2 %% 4, sum) + "
                                         "I(x1 == '2'):sin(x2) | x1^factor(x2 > 9)"));
    assert_ok(list_names(NULL)); /* so that the options hold a list before and after */
    assert_survives(NULL, list_names);
    assert_survives(NULL, fit);
    assert_ok(linreg_fit(rows_of(0, ROWS), linreg_none(), source, &fitted));
    bytes = saved_model(fitted);
    assert_survives(NULL, load);
    assert_survives(NULL, test_named);
    const size_t struck = faults_struck[FAULT_MEMORY];
    assert_survives(NULL, predict_one);
    if (LR_ARENAS_USE_ROOM)
        assert_int_equal(faults_struck[FAULT_MEMORY], struck); /* it allocates nothing */
    assert_ok(linreg_options_set_panel(source, "x1", "x2"));
    assert_survives(NULL, evaluate);
    free(bytes.bytes);
    linreg_model_free(fitted);
    linreg_options_free(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_call_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
