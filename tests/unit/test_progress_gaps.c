/* A call reports, and so can be cancelled, between any two long steps of dense algebra. The steps
   are counted and not timed: one that is long here takes seconds at ten times the width. */
#include "fixture.h"
#include "linalg/linalg.h"

#include <stdlib.h>

enum {
    COLS = 330,
    ROWS = 420
};

/* A Cholesky factorisation of the whole width is just long. */
static const double long_step = 0.32 * COLS * COLS * COLS;
static char since_report[256], worst[256];
static size_t steps;

static void count_step(const char *name, size_t a, size_t b, size_t c, double factor) {
    if (factor * (double)a * (double)b * (double)c < long_step)
        return;
    steps++;
    const bool second = since_report[0] != '\0';
    strncat(since_report, name, sizeof since_report - 1 - strlen(since_report));
    if (second && strlen(since_report) > strlen(worst))
        memcpy(worst, since_report, sizeof worst);
}

static bool hear(const linreg_progress *progress, void *context) {
    (void)progress, (void)context;
    since_report[0] = '\0';
    return true;
}

/* A step is counted when it ends, so that a report at its own start is seen first. */
#define COUNTED(wrapper, real, parameters, arguments, ...)                                         \
    void real parameters;                                                                          \
    void wrapper parameters {                                                                      \
        real arguments;                                                                            \
        count_step(&#wrapper " "[7], __VA_ARGS__);                                                 \
    }
#define COUNTED_RESULT(type, wrapper, real, parameters, arguments, ...)                            \
    type real parameters;                                                                          \
    type wrapper parameters {                                                                      \
        const type result = real arguments;                                                        \
        count_step(&#wrapper " "[7], __VA_ARGS__);                                                 \
        return result;                                                                             \
    }

/* clang-format off */
COUNTED(__wrap_lr_gemm, __real_lr_gemm,
        (double alpha, lr_mat a, lr_op op_a, lr_mat b, lr_op op_b, double beta, lr_mat c),
        (alpha, a, op_a, b, op_b, beta, c), a.rows, a.cols, c.cols, 2)
COUNTED(__wrap_lr_add_square, __real_lr_add_square,
        (double alpha, lr_mat a, lr_op op, lr_mat c), (alpha, a, op, c),
        a.rows, a.cols, c.cols, 1)
COUNTED(__wrap_lr_solve_left, __real_lr_solve_left, (lr_mat r, lr_op op, lr_mat b), (r, op, b),
        b.rows, b.rows, b.cols, 1)
COUNTED(__wrap_lr_solve_right, __real_lr_solve_right, (lr_mat b, lr_mat r, lr_op op), (b, r, op),
        b.rows, b.cols, b.cols, 1)
COUNTED(__wrap_lr_invert_triangle, __real_lr_invert_triangle, (lr_mat r), (r),
        r.rows, r.rows, r.rows, 1.0 / 3)
COUNTED_RESULT(size_t, __wrap_lr_cholesky_skipping, __real_lr_cholesky_skipping,
               (lr_mat r, const double *floors, bool *skipped), (r, floors, skipped),
               r.rows, r.rows, r.rows, 1.0 / 3)
COUNTED_RESULT(linreg_status, __wrap_lr_qr_update, __real_lr_qr_update,
               (lr_arena *arena, lr_mat top, lr_mat bottom, bool triangular, double *leftover),
               (arena, top, bottom, triangular, leftover), top.rows, bottom.rows, bottom.cols, 1)
COUNTED_RESULT(linreg_status, __wrap_lr_qr, __real_lr_qr,
               (lr_arena *arena, lr_mat a, double *tau, size_t *order), (arena, a, tau, order),
               a.rows, a.cols, lr_min(a.rows, a.cols), 1)
COUNTED_RESULT(linreg_status, __wrap_lr_dgelsd, __real_lr_dgelsd,
               (lr_arena *arena, lr_mat a, lr_mat b, double cutoff, lr_mat x, size_t *rank),
               (arena, a, b, cutoff, x, rank), a.rows, a.cols, lr_min(a.rows, a.cols), 2)
COUNTED_RESULT(linreg_status, __wrap_lr_tridiagonalize, __real_lr_tridiagonalize,
               (lr_arena *arena, lr_mat a, lr_tridiagonal *form), (arena, a, form),
               a.rows, a.rows, a.rows, 1)
/* clang-format on */

static double x[ROWS * COLS], y[ROWS];
static size_t gaps;

static int make_data(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t k = 0; k < (size_t)ROWS * COLS; k++) {
        x[k] = random_normal(&seed);
        y[k % ROWS] += x[k] * random_uniform(&seed);
    }
    return 0;
}

static linreg_matrix x_of(size_t rows) {
    return linreg_strided(x, rows, COLS, 1, ROWS);
}

static void check_gaps(const char *what, linreg_status status) {
    assert_ok(status);
    if (worst[0])
        print_error("%s doesn't report between %s\n", what, worst);
    gaps += worst[0] != '\0';
    since_report[0] = worst[0] = '\0';
}

static void check_fit(const char *what, size_t rows) {
    check_gaps(what, fit_views(x_of(rows), linreg_vector(y, rows), linreg_none()));
}

static void check_stream(void) {
    linreg_stream *stream, *other;
    assert_ok(linreg_stream_new(COLS, 1, options, &stream));
    assert_ok(linreg_stream_new(COLS, 1, options, &other));
    const linreg_matrix target = linreg_vector(y, ROWS);
    check_gaps("adding", linreg_stream_add(stream, x_of(ROWS), target, linreg_none()));
    check_gaps("adding", linreg_stream_add(other, x_of(ROWS), target, linreg_none()));
    check_gaps("merging", linreg_stream_merge(stream, other));
    linreg_model_free(model);
    check_gaps("a stream's fit", linreg_stream_fit(stream, &model));
    linreg_stream_free(stream);
    linreg_stream_free(other);
}

static void check_validation(void) {
    const linreg_matrix all = x_of(ROWS), target = linreg_vector(y, ROWS), none = linreg_none();
    double alphas[12], scores[12];
    check_gaps("cross-validation",
               linreg_cross_validate(LINREG_METRIC_MSE, 2, all, target, none, options, scores));
    check_gaps("leaving one out",
               linreg_leave_one_out(LINREG_METRIC_MSE, all, target, none, options, scores));
    for (size_t k = 0; k < 12; k++)
        alphas[k] = (double)(k + 1);
    assert_ok(linreg_options_set_ridge(options, 1));
    check_gaps("a ridge path", linreg_cross_validate_alphas(LINREG_METRIC_MSE, 5, all, target, none,
                                                            options, alphas, scores, 12, NULL));
    assert_ok(linreg_options_set_ridge(options, 0));
}

static void long_steps_are_reported(void **state) {
    (void)state;
    assert_ok(linreg_options_set_progress(options, hear, NULL));
    check_fit("a fit", ROWS);
    check_fit("a wide fit", COLS - 10);
    check_validation();

    memcpy(x, x + ROWS, ROWS * sizeof *x);
    check_fit("a fit with a repeated column", ROWS);
    check_stream();
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_SVD));
    check_fit("the SVD", ROWS);
    assert_ok(linreg_options_set_solver(options, LINREG_SOLVER_AUTO));
    assert_ok(linreg_options_set_ridge(options, 1));
    check_fit("ridge", ROWS);
    check_fit("wide ridge", COLS - 10);
    assert_ok(linreg_options_set_elastic_net(options, 0.01, 1));
    check_fit("the lasso", ROWS);
    assert_true(steps > 20);
    assert_int_equal(gaps, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {FIXTURE_TEST(long_steps_are_reported)};
    return cmocka_run_group_tests(tests, make_data, NULL);
}
