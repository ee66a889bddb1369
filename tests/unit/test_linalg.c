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
    static double cells[200 * 200];
    for (size_t n = 2; n <= 200; n += 1 + n / 8) {
        const lr_mat r = lr_mat_of(cells, n, n);
        lr_mat_clear(r);
        for (size_t j = 0; j < n; j++)
            lr_col(r, j)[j] = 1;
        assert_true(lr_cholesky(r));
        lr_col(r, 1)[0] = NAN;
        assert_false(lr_cholesky(r));
    }
}

static lr_mat random_matrix(lr_arena *arena, size_t rows, size_t cols, uint64_t seed) {
    const lr_mat a = lr_take_mat(arena, rows, cols);
    for (size_t k = 0; k < rows * cols; k++)
        a.values[k] = random_normal(&seed);
    return a;
}

/* The sizes here and below lie on each side of where the routines change. */
static void pivoted_qr_gives_back_its_matrix(void **state) {
    (void)state;
    static const size_t shapes[][2] = {{40, 30}, {100, 100}, {300, 40}, {40, 300}, {200, 190}};
    for (size_t s = 0; s < 5; s++) {
        lr_arena arena;
        lr_arena_init(&arena);
        const size_t rows = shapes[s][0], cols = shapes[s][1];
        const lr_mat a = random_matrix(&arena, rows, cols, s), qr = lr_take_mat(&arena, rows, cols);
        const lr_mat r = lr_take_mat(&arena, rows, cols);
        for (size_t k = 0; k < rows * cols; k++)
            qr.values[k] = ldexp(a.values[k], (int)(k / rows % 5) * 300 - 600);
        double tau[300];
        size_t order[300];
        assert_ok(lr_qr(&arena, qr, tau, order));
        for (size_t j = 0; j < cols; j++)
            memcpy(lr_col(r, j), lr_col(qr, j), lr_min(j + 1, rows) * sizeof(double));
        for (size_t j = 1; j < lr_min(rows, cols); j++)
            assert_true(fabs(lr_col(r, j)[j]) <= fabs(lr_col(r, j - 1)[j - 1]) * (1 + 1e-7));
        assert_ok(lr_apply_q(&arena, qr, tau, LR_AS_IS, r));
        for (size_t k = 0; k < rows * cols; k++) {
            const size_t j = order[k / rows];
            assert_close(ldexp(r.values[k], 600 - (int)(j % 5) * 300) - lr_col(a, j)[k % rows], 0,
                         1e-13);
        }
        lr_arena_free(&arena);
    }
}

/* The last column repeats the first, so the shortest solution gives the two the same weight. */
static void shortest_solutions_at_every_size(void **state) {
    (void)state;
    for (size_t cols = 32; cols <= 129; cols += cols % 32 ? 31 : 1) {
        lr_arena arena;
        lr_arena_init(&arena);
        const size_t rows = cols + 20;
        const lr_mat a = random_matrix(&arena, rows, cols, 1),
                     w = random_matrix(&arena, cols, 2, 2);
        const lr_mat b = lr_take_mat(&arena, rows, 2), found = lr_take_mat(&arena, cols, 2);
        lr_mat_copy(lr_cols(a, 0, 1), lr_cols(a, cols - 1, 1));
        lr_mat_copy(lr_part(w, 0, 0, 1, 2), lr_part(w, cols - 1, 0, 1, 2));
        lr_gemm(1, a, LR_AS_IS, w, LR_AS_IS, 0, b);
        size_t rank;
        assert_ok(lr_dgelsd(&arena, a, b, 1e-10, found, &rank));
        assert_int_equal(rank, cols - 1);
        for (size_t k = 0; k < 2 * cols; k++)
            assert_close(found.values[k] - w.values[k], 0, 1e-12);
        lr_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_among_correlated_columns_are_found),
                                       cmocka_unit_test(copies_are_found_beside_a_crushed_column),
                                       cmocka_unit_test(the_cutoff_holds_at_any_size),
                                       cmocka_unit_test(cholesky_refuses_nan),
                                       cmocka_unit_test(pivoted_qr_gives_back_its_matrix),
                                       cmocka_unit_test(shortest_solutions_at_every_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
