/* Where LAPACK doesn't do what its callers might expect. */
#include "check.h"
#include "linalg/linalg.h"

#include <math.h>

enum {
    ROWS = 150,
    COLS = 60,
    COPIES = 10,
    DISTINCT = COLS - COPIES
};

static double x[ROWS * COLS], y[ROWS];

/* Columns with a common factor, of which the last are copies of the first. y is the sum of all. */
static void make_copies(uint64_t seed, double size) {
    for (size_t i = 0; i < ROWS; i++) {
        const double common = random_normal(&seed);
        double *row = x + i * COLS;
        y[i] = 0;
        for (size_t j = 0; j < COLS; j++) {
            row[j] = j < DISTINCT ? size * (common + random_normal(&seed)) : row[j - DISTINCT];
            y[i] += row[j];
        }
    }
}

static void assert_copies_share(const linreg_options *options, size_t skipped) {
    linreg_model *model;
    assert_ok(linreg_fit(linreg_row_major(x, ROWS, COLS), linreg_vector(y, ROWS), options, &model));
    assert_int_equal(linreg_model_rank(model), 1 + DISTINCT);
    for (size_t j = 0; j < COLS; j++)
        if (j != skipped)
            assert_close(linreg_model_coefficients(model, 0)[j], 1, 1e-10);
    linreg_model_free(model);
}

/* dgelsd alone counts some of the copies as independent. */
static void copies_among_correlated_columns_are_found(void **state) {
    (void)state;
    linreg_options *svd;
    assert_ok(linreg_options_new(&svd));
    assert_ok(linreg_options_set_solver(svd, LINREG_SOLVER_SVD));
    for (uint64_t seed = 0; seed < 12; seed++) {
        make_copies(seed, 1);
        assert_copies_share(NULL, COLS);
        assert_copies_share(svd, COLS);
    }
    linreg_options_free(svd);
}

/* The penalty is lost in the large columns and crushes the small one, which spreads the singular
   values far past dgelsd's reach. */
static void copies_are_found_beside_a_crushed_column(void **state) {
    (void)state;
    linreg_options *ridge;
    assert_ok(linreg_options_new(&ridge));
    assert_ok(linreg_options_set_ridge(ridge, 1));
    const double sizes[] = {1e-3, 1e-12, 1e-100};
    for (uint64_t seed = 0; seed < 3; seed++) {
        make_copies(seed, 1e20);
        for (size_t i = 0; i < ROWS; i++) {
            y[i] -= x[i * COLS + COPIES];
            x[i * COLS + COPIES] *= 1e-20 * sizes[seed];
        }
        assert_copies_share(ridge, COPIES);
    }
    linreg_options_free(ridge);
}

static void assert_diagonal_is_solved(double first, double last, double cutoff, size_t expected) {
    lr_arena arena;
    lr_arena_init(&arena);
    const lr_mat a = lr_take_mat(&arena, COLS, COLS), b = lr_take_mat(&arena, COLS, 1);
    const lr_mat w = lr_take_mat(&arena, COLS, 1);
    for (size_t j = 0; j < COLS; j++)
        b.values[j] = lr_col(a, j)[j] = j + 1 < COLS ? first : last;
    size_t rank;
    assert_ok(lr_dgelsd(&arena, a, b, cutoff, w, &rank));
    assert_int_equal(rank, expected);
    for (size_t j = 0; j < COLS; j++)
        assert_close(w.values[j], j < expected, 1e-14);
    lr_arena_free(&arena);
}

static void the_cutoff_holds_at_any_size(void **state) {
    (void)state;
    assert_diagonal_is_solved(1, 1e-30, 0, COLS); /* dgelsd reads an rcond of 0 as epsilon */
    assert_diagonal_is_solved(1e30, 2, 1, COLS);
    assert_diagonal_is_solved(1e30, 0.5, 1, COLS - 1);
    assert_diagonal_is_solved(1e200, 1e200, 1, COLS);
    assert_diagonal_is_solved(1e-200, 1e-200, 0, COLS);
    assert_diagonal_is_solved(0.5, 0.5, 1, 0);
}

static void cholesky_refuses_nan(void **state) {
    (void)state;
    for (size_t n = 2; n <= COLS; n++) {
        const lr_mat r = lr_mat_of(x, n, n);
        lr_mat_clear(r);
        for (size_t j = 0; j < n; j++)
            lr_col(r, j)[j] = 1;
        assert_true(lr_cholesky(r));
        lr_col(r, 1)[0] = NAN;
        assert_false(lr_cholesky(r));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_among_correlated_columns_are_found),
                                       cmocka_unit_test(copies_are_found_beside_a_crushed_column),
                                       cmocka_unit_test(the_cutoff_holds_at_any_size),
                                       cmocka_unit_test(cholesky_refuses_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
