/* What a stream costs: its memory, the size of a wide one's factor, and its reports of progress. */
#include "check.h"
#include "run/stream/stream.h"
#include "saved.h"
#include "structured.h"

#include <math.h>
#include <stdlib.h>

__typeof__(malloc) __real_malloc;
static size_t allocated;

void *__wrap_malloc(size_t size) {
    allocated += size;
    return __real_malloc(size);
}

static linreg_status add_rows(linreg_stream *stream, const structured *s, size_t first,
                              size_t rows) {
    return linreg_stream_add(stream, linreg_row_major(s->x + first * s->cols, rows, s->cols),
                             linreg_vector(s->y + first, rows),
                             s->weights ? linreg_vector(s->weights + first, rows) : linreg_none());
}

static size_t waiting_bytes(const linreg_stream *stream) {
    return stream->pending.cells.rows * stream->pending.cells.cols * sizeof(double);
}

static void memory_grows_only_with_the_rows_that_wait(void **state) {
    (void)state;
    structured s = structured_make((structured){.rows = 10000, .cols = 3});
    linreg_stream *stream;
    allocated = 0;
    assert_ok(linreg_stream_new(3, 1, NULL, &stream));
    assert_in_range(allocated, 1, 2048);
    for (size_t i = 0; i < s.rows; i++) {
        assert_ok(add_rows(stream, &s, i, 1));
        assert_true(waiting_bytes(stream) <= (i < 16 ? 0 : 80 * i));
        assert_true(waiting_bytes(stream) < 170000);
    }
    assert_ok(linreg_stream_decay(stream, 0.5));
    assert_int_equal(waiting_bytes(stream), 0);
    linreg_stream_free(stream);
    structured_free(&s);
}

static void assert_fits_as_in_memory(const linreg_stream *stream, const structured *s,
                                     const linreg_options *options) {
    lr_arena arena;
    lr_reduction reduction;
    lr_arena_init(&arena);
    assert_ok(lr_stream_round(&arena, stream, false, &reduction));
    assert_true(reduction.factor.rows < s->rows);
    lr_arena_free(&arena);

    linreg_model *model, *expected;
    double error = 0, length = 0;
    assert_ok(linreg_stream_fit(stream, &model));
    assert_ok(linreg_fit_weighted(structured_x(s), structured_y(s), structured_weights(s), options,
                                  &expected));
    assert_int_equal(linreg_model_rank(model), linreg_model_rank(expected));
    for (size_t j = 0; j < s->cols; j++) {
        const double w = linreg_model_coefficients(expected, 0)[j];
        error = hypot(error, linreg_model_coefficients(model, 0)[j] - w);
        length = hypot(length, w);
    }
    assert_close(error / length, 0, 1e-8);
    linreg_model_free(model);
    linreg_model_free(expected);
}

/* Half of the rows come singly, and half through a file and a merge. */
static void a_wide_stream_solves_only_its_rows(void **state) {
    (void)state;
    for (unsigned trial = 0; trial < 3 * STRUCTURE_COUNT; trial++) {
        structured s = structured_make((structured){.kind = (structure)(trial / 3),
                                                    .rows = 40,
                                                    .cols = 90,
                                                    .weighted = trial % 2,
                                                    .seed = trial});
        linreg_options *options;
        linreg_stream *stream, *other;
        assert_ok(linreg_options_new(&options));
        assert_ok(linreg_options_set_intercept(options, trial % 3 != 1));
        assert_ok(linreg_options_set_ridge(options, trial % 3 == 2));
        assert_ok(linreg_stream_new(s.cols, 1, options, &stream));
        assert_ok(linreg_stream_new(s.cols, 1, options, &other));
        for (size_t i = 0; i < 20; i++)
            assert_ok(add_rows(stream, &s, i, 1));
        assert_ok(add_rows(other, &s, 20, 20));
        const saved file = saved_stream(other);
        linreg_stream_free(other);
        assert_ok(linreg_stream_from_bytes(file.bytes, file.length, NULL, &other));
        assert_ok(linreg_stream_merge(stream, other));
        assert_fits_as_in_memory(stream, &s, options);
        free(file.bytes);
        linreg_stream_free(stream);
        linreg_stream_free(other);
        linreg_options_free(options);
        structured_free(&s);
    }
}

static bool cancel_at_zero(const linreg_progress *progress, void *reports_left) {
    assert_true(progress->fraction >= 0 && progress->fraction <= 1);
    return (*(size_t *)reports_left)-- > 0;
}

static void long_calls_report_and_can_be_cancelled(void **state) {
    (void)state;
    structured s = structured_make((structured){.rows = 300, .cols = LR_SLOW_FEATURES});
    for (size_t i = 0; i < s.rows; i++) /* finding the rank makes the fit long enough to report */
        s.x[i * s.cols + 1] = s.x[i * s.cols];
    size_t reports_left = SIZE_MAX;
    linreg_options *options;
    linreg_stream *stream, *loaded;
    linreg_model *model;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_progress(options, cancel_at_zero, &reports_left));
    assert_ok(linreg_options_set_rank_tolerance(options, 1e-8)); /* which takes the SVD */
    assert_ok(linreg_stream_new(s.cols, 1, options, &stream));
    assert_ok(add_rows(stream, &s, 0, 100));
    assert_ok(linreg_stream_merge(stream, stream));
    const saved before = saved_stream(stream);
    const linreg_status cancelled = LINREG_ERROR_CANCELLED;
    reports_left = 1;
    assert_fails(add_rows(stream, &s, 100, 200), cancelled, "");
    reports_left = 1;
    assert_fails(linreg_stream_merge(stream, stream), cancelled, "");
    reports_left = 1;
    assert_fails(linreg_stream_from_bytes(before.bytes, before.length, options, &loaded), cancelled,
                 "");
    assert_null(loaded);
    assert_same_bytes(before, saved_stream(stream));
    reports_left = SIZE_MAX;
    assert_ok(add_rows(stream, &s, 100, 200));
    const saved after = saved_stream(stream);
    reports_left = 0;
    assert_fails(linreg_stream_fit(stream, &model), cancelled, "");
    assert_same_bytes(after, saved_stream(stream));
    free(after.bytes);
    free(before.bytes);
    linreg_stream_free(stream);
    linreg_options_free(options);
    structured_free(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_grows_only_with_the_rows_that_wait),
                                       cmocka_unit_test(a_wide_stream_solves_only_its_rows),
                                       cmocka_unit_test(long_calls_report_and_can_be_cancelled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
