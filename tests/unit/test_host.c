/* What a host may have set, or may lack, doesn't reach the library: a tour of the public calls
   gives the same bits under traps and other roundings, and on a small stack. */
#define _GNU_SOURCE /* for feenableexcept() */
#include "check.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum {
    ROWS = 300,
    COLS = 5,
    WIDE = 210, /* enough for OpenBLAS's threads */
    ROOM = 4096,
    STACK_PROMISED = 256 << 10
};

/* Columns 3 and 4 are ids. A tour also meets a y that is constant, one that is huge, and a NaN. */
static double x[ROWS * COLS], ys[4][ROWS], wide[ROWS * WIDE];
static const char *const names[COLS] = {"a", "b", "c", "firm", "year"};

typedef struct {
    int traps, rounding;
    unsigned sse;
} settings;

static settings read_settings(void) {
    settings now = {fegetexcept(), fegetround(), 0};
#ifdef __x86_64__
    now.sse = _mm_getcsr() & ~0x3fU;
#endif
    return now;
}

/* A tour does no arithmetic of its own. It only hashes what the calls leave. */
static struct {
    settings host;
    size_t changes, callbacks, successes;
    uint64_t hash;
    union {
        double figures[ROOM];
        linreg_test tests[ROOM / 4];
        char text[8 * ROOM];
        uint64_t words[ROOM];
    };
} seen;

static void check_settings(void) {
    const settings now = read_settings();
    seen.changes += memcmp(&now, &seen.host, sizeof now) != 0;
}

static bool note(linreg_status status) {
    check_settings();
    seen.successes += status == LINREG_OK;
    seen.hash += status;
    for (size_t k = 0; k < ROOM; k++)
        seen.hash = (seen.hash ^ seen.words[k]) * 0x100000001b3 + (seen.hash >> 32);
    return status == LINREG_OK;
}

static bool hear(const linreg_progress *progress, void *context) {
    (void)progress, (void)context;
    seen.callbacks++;
    check_settings();
    return true;
}

static void tour_model(linreg_model *model, linreg_matrix rows, linreg_matrix y) {
    const linreg_matrix none = linreg_none();
    const linreg_matrix contrast = linreg_row_major(wide, 1, 1 + linreg_model_features(model));
    double *out = seen.figures;
    size_t length;
    note(linreg_predict(model, rows, out, ROOM));
    note(linreg_predict(model, linreg_row_major(ys[3], 1, COLS), out, 1));
    note(linreg_predict_intervals(model, LINREG_INTERVAL_PREDICTION, 0.9, rows, none, out,
                                  out + ROWS, ROWS));
    for (int stat = 0; stat <= LINREG_STAT_R2_WITHIN; stat++)
        note(linreg_model_stat(model, 0, (linreg_stat)stat, out));
    for (int stat = 0; stat <= LINREG_TERM_SD; stat++)
        note(linreg_model_term_stats(model, 0, (linreg_term_stat)stat, out, ROOM));
    note(linreg_model_term_intervals(model, 0, 0.9, out, out + ROWS, ROWS));
    note(linreg_model_covariance(model, 0, out, ROOM));
    note(linreg_model_row_stats(model, 0, LINREG_ROW_COOKS_DISTANCE, rows, y, none, out, ROOM));
    note(linreg_model_robust_std_errors(model, 0, LINREG_ROBUST_HC3, rows, y, none, out, ROOM));
    note(linreg_model_score(model, LINREG_METRIC_R2, rows, y, none, out));
    note(linreg_model_loss_weights(model, rows, y, none, out, ROOM));
    note(linreg_model_fixed_effects(model, 0, 3, out, ROOM));
    note(linreg_model_test(model, 0, contrast, none, seen.tests));
    note(linreg_model_anova(model, 0, LINREG_ANOVA_MARGINAL, seen.tests, out + ROOM / 2, ROWS));
    note(linreg_model_summary(model, 0, seen.text, sizeof seen.text, NULL));
    const bool saved = note(linreg_model_to_bytes(model, seen.text, sizeof seen.text, &length));
    linreg_model_free(model);
    if (saved && note(linreg_model_from_bytes(seen.text, length, &model)))
        linreg_model_free(model);
}

static void tour_options(const linreg_options *options, linreg_matrix rows, linreg_matrix y) {
    const linreg_matrix none = linreg_none();
    linreg_model *model;
    linreg_stream *stream;
    if (note(linreg_fit(rows, y, options, &model)))
        tour_model(model, rows, y);
    note(linreg_cross_validate(LINREG_METRIC_R2, 3, rows, y, none, options, seen.figures));
    note(linreg_suggest_alphas(rows, y, none, options, seen.figures, 3));
    if (!note(linreg_stream_new(COLS, 1, options, &stream)))
        return;
    note(linreg_stream_add(stream, rows, y, none));
    note(linreg_stream_decay(stream, 0.3));
    if (note(linreg_stream_fit(stream, &model)))
        tour_model(model, rows, y);
    linreg_stream_free(stream);
}

/* Returns false after the last kind of fit. */
static bool choose(linreg_options *options, int kind) {
    static const double zeros[COLS];
    switch (kind) {
    case 0:
        return note(linreg_options_set_formula(options, "a * factor(year) + I(b^2) + log(c)"));
    case 1:
        return note(linreg_options_set_formula(options, "a + b | firm + year")) &&
               note(linreg_options_add_cluster(options, "firm")) &&
               note(linreg_options_set_covariance(options, LINREG_COVARIANCE_CLUSTER));
    case 2:
        return note(linreg_options_set_covariance(options, LINREG_COVARIANCE_HC3));
    case 3:
        return note(linreg_options_set_ridge(options, 0.1));
    case 4:
        return note(linreg_options_set_elastic_net(options, 0.1, 0.5));
    case 5:
        return note(linreg_options_set_loss(options, LINREG_LOSS_BISQUARE, 0));
    case 6:
        return note(linreg_options_set_loss(options, LINREG_LOSS_QUANTILE, 0.9));
    case 7:
        return note(linreg_options_set_bounds(options, zeros, NULL, COLS));
    default:
        return note(linreg_options_set_max_iterations(options, 5)) &&
               note(linreg_options_set_solver(options, (linreg_solver)(kind - 8)));
    }
}

static void tour_wide(void) {
    linreg_model *model;
    for (size_t rows = WIDE - 10; rows <= ROWS; rows += 100)
        if (linreg_fit(linreg_row_major(wide, rows, WIDE), linreg_vector(ys[0], rows), NULL,
                       &model) == LINREG_OK)
            tour_model(model, linreg_row_major(wide, rows, WIDE), linreg_vector(ys[0], rows));
}

static void *tour(void *unused) {
    memset(&seen, 0, sizeof seen);
    seen.host = read_settings();
    bool more = true;
    for (int kind = 0; more; kind++) {
        linreg_options *options;
        more = note(linreg_options_new(&options)) &&
               note(linreg_options_set_progress(options, hear, NULL));
        note(linreg_options_set_ridge(options, NAN));
        note(linreg_options_set_tolerance(options, NAN));
        for (size_t j = 0; j < COLS; j++)
            note(linreg_options_add_numeric(options, names[j], 1));
        more = more && choose(options, kind);
        for (size_t k = 0; more && k < 4; k++)
            tour_options(options, linreg_row_major(x, ROWS, COLS), linreg_vector(ys[k], ROWS));
        linreg_options_free(options);
    }
    tour_wide();
    return unused;
}

static uint64_t expected_hash;

static int set_up(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++) {
        const double row[] = {random_normal(&seed), random_normal(&seed), 1 + random_uniform(&seed),
                              (double)(i % 20), (double)(i % 7)};
        memcpy(x + i * COLS, row, sizeof row);
        ys[0][i] = row[0] - row[1] + random_normal(&seed);
        ys[1][i] = DBL_TRUE_MIN;
        ys[2][i] = 1e300 * ys[0][i];
        ys[3][i] = i == 2 ? NAN : ys[2][i];
    }
    for (size_t k = 0; k < (size_t)ROWS * WIDE; k++)
        wide[k] = k % WIDE == 1 ? wide[k - 1] : random_normal(&seed);
    tour(NULL);
    expected_hash = seen.hash;
    return seen.successes < 1000 || seen.callbacks == 0;
}

static void assert_tour_was_the_same(void) {
    fesetenv(FE_DFL_ENV);
    assert_int_equal(seen.changes, 0);
    assert_int_equal(seen.hash, expected_hash);
}

static void no_call_traps(void **state) {
    (void)state;
    feclearexcept(FE_ALL_EXCEPT);
    if (feenableexcept(FE_ALL_EXCEPT) == -1)
        skip(); /* most Arm processors can't trap */
    tour(NULL);
    assert_tour_was_the_same();
}

static void rounding_and_flushing_change_nothing(void **state) {
    (void)state;
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | 0x8040); /* as -ffast-math does */
#endif
    tour(NULL);
    assert_tour_was_the_same();
}

/* The stack is large and painted, and what the tour has used is what has lost its paint. */
static void calls_keep_within_the_promised_stack(void **state) {
    (void)state;
    const size_t size = 8 << 20;
    unsigned char *stack =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(stack != MAP_FAILED);
    memset(stack, 0xa5, size);
    pthread_attr_t attributes;
    pthread_t thread;
    assert_false(pthread_attr_init(&attributes) ||
                 pthread_attr_setstack(&attributes, stack, size) ||
                 pthread_create(&thread, &attributes, tour, NULL) || pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
    size_t painted = 0;
    while (stack[painted] == 0xa5)
        painted++;
    munmap(stack, size);
    print_message("The tour took %zu KiB of stack.\n", (size - painted) >> 10);
    assert_tour_was_the_same();
#ifdef NDEBUG /* sanitizers take more */
    assert_in_range(size - painted, 1, STACK_PROMISED);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_call_traps),
                                       cmocka_unit_test(rounding_and_flushing_change_nothing),
                                       cmocka_unit_test(calls_keep_within_the_promised_stack)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
