/* The caller's comment goes wherever the problem goes. */
#include "fault_wrappers.h"
#include "saved.h"

#include <stdlib.h>
#include <string.h>

static const char comment[] = "rain in mm\nsoil by the survey of 1990";

static void assert_comment_and_free(linreg_model *model) {
    assert_string_equal(linreg_model_comment(model), comment);
    assert_string_equal(linreg_model_column_name(model, 0), "rain");
    linreg_model_free(model);
}

static void is_kept_by_models_streams_and_files(void **state) {
    (void)state;
    linreg_options *options = harvest_options(), *again;
    char text[sizeof comment];
    assert_ok(linreg_options_set_comment(options, memcpy(text, comment, sizeof text)));
    text[0] = 'X';
    linreg_model *model = harvest_model(options), *other;
    linreg_stream *stream = harvest_stream(options);
    linreg_options_free(options);

    saved file = saved_model(model);
    assert_ok(linreg_model_options(model, &again));
    assert_comment_and_free(model);
    assert_ok(linreg_model_from_bytes(file.bytes, file.length, &other));
    free(file.bytes);
    assert_comment_and_free(other);
    assert_comment_and_free(harvest_model(again));

    file = saved_stream(stream);
    linreg_stream_free(stream);
    assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &stream));
    free(file.bytes);
    assert_ok(linreg_stream_fit(stream, &other));
    linreg_stream_free(stream);
    assert_comment_and_free(other);

    assert_ok(linreg_options_set_comment(again, NULL));
    model = harvest_model(again);
    assert_null(linreg_model_comment(model));
    assert_null(linreg_model_comment(NULL));
    assert_int_equal(linreg_options_set_comment(NULL, comment), LINREG_ERROR_ARGUMENT);
    linreg_model_free(model);
    linreg_options_free(again);
}

static void plain_options(outcome *made) {
    assert_ok(linreg_options_new(&made->options));
}

static linreg_status set_comment(outcome *made) {
    return linreg_options_set_comment(made->options, comment);
}

static void survives_failed_allocations(void **state) {
    (void)state;
    assert_survives(plain_options, set_comment);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_kept_by_models_streams_and_files),
                                       cmocka_unit_test(survives_failed_allocations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
