/* Reading an Arrow stream: every batch is taken, and all is released once, whatever fails. */
#include "arrow_stream.h"
#include "fault_wrappers.h"
#include "fixture.h"

#include <errno.h>

static producer source;

static void every_batch_is_fitted(void **state) {
    (void)state;
    for (size_t batches = 3; batches < MOST_BATCHES; batches += 149) {
        linreg_table *table;
        assert_ok(linreg_table_read(produce(&source, batches, 0), &table));
        assert_null(source.stream.release);
        assert_int_equal(source.live, 1 + batches);
        assert_ok(linreg_options_set_formula(options, "1"));
        assert_ok(fit_views(linreg_table_view(table), linreg_table_view(table), linreg_none()));
        assert_close(linreg_model_intercept(model, 0), (double)(source.rows - 1) / 2, 1e-15);
        linreg_table_free(table);
        assert_int_equal(source.live, 0);
    }
}

static void a_stream_of_no_rows_keeps_its_columns(void **state) {
    (void)state;
    for (size_t batches = 0; batches < 2; batches++) {
        linreg_table *table;
        assert_ok(linreg_table_read(produce(&source, batches, 0), &table));
        const linreg_matrix view = linreg_table_view(table);
        assert_ok(linreg_options_add_columns(options, view));
        assert_refused(fit_views(view, view, linreg_none()), "no rows");
        assert_ok(fit(LIST(0, 1), LIST(1, 3), 2, 1));
        assert_string_equal(linreg_model_column_name(model, 0), "x");
        assert_ok(linreg_predict(model, view, NULL, 0));
        linreg_table_free(table);
        assert_int_equal(source.live, 0);
    }
}

static void the_producers_error_comes_through(void **state) {
    (void)state;
    linreg_table *table = unset_handle();
    source.text = "the disk is gone %s";
    assert_fails(linreg_table_read(produce(&source, 5, EIO), &table), LINREG_ERROR_IO, source.text);
    assert_true(!table && source.live == 0);
    assert_fails(linreg_table_read(produce(&source, 0, EINVAL), &table), LINREG_ERROR_IO,
                 "its schema");
    assert_true(!table && source.live == 0);
    source.text = NULL;
    assert_fails(linreg_table_read(produce(&source, 1, ENOMEM), &table), LINREG_ERROR_MEMORY,
                 "after 1");
    assert_true(!table && source.live == 0);
    assert_refused(linreg_table_read(&source.stream, &table), "released");
    assert_refused(linreg_table_read(NULL, &table), "stream");
    assert_refused(linreg_table_read(produce(&source, 2, 0), NULL), "table");
    assert_int_equal(source.live, 0);
    produce(&source, 2, 0)->get_next = NULL;
    assert_refused(linreg_table_read(&source.stream, &table), "callback");
    assert_int_equal(source.live, 0);
    linreg_table_free(NULL);
}

static linreg_status read_and_fit(outcome *made) {
    linreg_table *table;
    linreg_status status = linreg_table_read(produce(&source, MOST_BATCHES - 1, 0), &table);
    if (status == LINREG_OK)
        status = linreg_fit(linreg_table_view(table), linreg_table_view(table), NULL, &made->model);
    linreg_table_free(table);
    assert_int_equal(source.live, 0);
    return status;
}

static void allocations_may_fail(void **state) {
    (void)state;
    assert_survives(NULL, read_and_fit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_batch_is_fitted),
        FIXTURE_TEST(a_stream_of_no_rows_keeps_its_columns),
        FIXTURE_TEST(the_producers_error_comes_through),
        FIXTURE_TEST(allocations_may_fail),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
