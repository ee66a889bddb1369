/* Lack of memory and cancellation leave a stream as it was. */
#include "check.h"
#include "saved.h"

#include <stdlib.h>

enum {
    COLUMNS = 50,
    ROWS = 1200
};

static double table[ROWS][COLUMNS + 1];
static size_t countdown; /* the allocation or report that is this many from now fails */

static bool strikes(void) {
    return countdown > 0 && --countdown == 0;
}

void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    return strikes() ? NULL : __real_malloc(size);
}

static bool go_on(const linreg_progress *progress, void *context) {
    (void)progress;
    (void)context;
    return !strikes();
}

static linreg_matrix part(size_t row, size_t rows, size_t col, size_t cols) {
    return linreg_strided(&table[row][col], rows, cols, COLUMNS + 1, 1);
}

typedef enum {
    ADD,
    REVISIT,
    REFINE,
    MERGE,
    RELOAD
} action;

typedef struct {
    action what;
    size_t first, rows;
} step;

static linreg_status reload(linreg_stream **stream, const linreg_options *options) {
    static unsigned char bytes[1 << 16];
    size_t length;
    linreg_stream *loaded;
    linreg_status status = linreg_stream_to_bytes(*stream, bytes, sizeof bytes, &length);
    if (status == LINREG_OK)
        status = linreg_stream_from_bytes(bytes, length, options, &loaded);
    if (status == LINREG_OK) {
        linreg_stream_free(*stream);
        *stream = loaded;
    }
    return status;
}

static linreg_status take(step next, linreg_stream **stream, const linreg_options *options) {
    const linreg_matrix x = part(next.first, next.rows, 0, COLUMNS);
    const linreg_matrix y = part(next.first, next.rows, COLUMNS, 1);
    bool converged;
    switch (next.what) {
    case ADD:
        return linreg_stream_add(*stream, x, y, linreg_none());
    case REVISIT:
        return linreg_stream_revisit(*stream, x, y, linreg_none());
    case REFINE:
        return linreg_stream_refine(*stream, &converged);
    case MERGE:
        return linreg_stream_merge(*stream, *stream);
    default:
        return reload(stream, options);
    }
}

static bool is_fault(linreg_status status) {
    return status == LINREG_ERROR_MEMORY || status == LINREG_ERROR_CANCELLED;
}

/* A call that fails is made again. */
#define persist(call)                                                                              \
    do {                                                                                           \
        const linreg_status first_try = (call);                                                    \
        assert_ok(is_fault(first_try) ? (call) : first_try);                                       \
    } while (0)

/* The model that a stream's life ends in, with a fault at the nth chance. */
static saved live(const linreg_options *options, size_t nth, bool *struck) {
    static const step steps[] = {{ADD, 0, 200},     {ADD, 200, 200},     {ADD, 400, 700},
                                 {RELOAD, 0, 0},    {ADD, 1100, 100},    {MERGE, 0, 0},
                                 {REVISIT, 0, 200}, {REVISIT, 200, 200}, {REVISIT, 400, 800},
                                 {REVISIT, 0, 9},   {REVISIT, 9, 1191},  {REFINE, 0, 0}};
    linreg_stream *stream;
    linreg_model *model;
    countdown = nth;
    persist(linreg_stream_new(COLUMNS, 1, options, &stream));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        persist(take(steps[i], &stream, options));
    persist(linreg_stream_fit(stream, &model));
    *struck = countdown == 0;
    countdown = 0;
    const saved result = saved_model(model);
    linreg_model_free(model);
    linreg_stream_free(stream);
    return result;
}

static void a_call_that_failed_can_be_made_again(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j <= COLUMNS; j++)
            table[i][j] = random_uniform(&seed);
    linreg_options *options;
    assert_ok(linreg_options_new(&options));
    assert_ok(linreg_options_set_threads(options, 1));
    assert_ok(linreg_options_set_progress(options, go_on, NULL));
    bool struck;
    const saved untroubled = live(options, 0, &struck);
    size_t nth = 0;
    while (struck)
        assert_same_bytes(untroubled, live(options, ++nth, &struck));
    assert_true(nth > 20);
    free(untroubled.bytes);
    linreg_options_free(options);
}

static void loading_a_model_survives_lack_of_memory(void **state) {
    (void)state;
    linreg_model *model = NULL;
    size_t nth = 0;
    while (!model) {
        countdown = ++nth;
        const linreg_status status =
            linreg_model_load(TESTS_DIR "/fixtures/model-v1.linreg", &model);
        assert_int_equal(status, model ? LINREG_OK : LINREG_ERROR_MEMORY);
    }
    assert_true(nth > 1);
    countdown = 1;
    assert_fails(linreg_model_save(model, "unused"), LINREG_ERROR_MEMORY, "no memory");
    linreg_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_call_that_failed_can_be_made_again),
                                       cmocka_unit_test(loading_a_model_survives_lack_of_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
