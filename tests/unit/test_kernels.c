/* Every set of kernels that this processor can run, against scalar loops at awkward sizes. */
#include "check.h"
#include "kernels/precise.h"

#include <math.h>

static const size_t lengths[] = {0, 1, 2, 3, 7, 8, 9, 15, 17, 31, 32, 33, 63, 100};
static const size_t padded_lengths[] = {8, 16, 24, 32, 40, 72, 264};
static const size_t widths[] = {1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 17, 30};

#define EACH(name, list)                                                                           \
    for (size_t name##_at = 0, name; /* NOLINT(bugprone-macro-parentheses) */                      \
         name##_at < sizeof(list) / sizeof *(list) && ((name) = (list)[name##_at], true);          \
         name##_at++)

static lr_arena arena;
static uint64_t seed;

/* Whole numbers that are small enough for every sum of products to be exact in any order. */
static lr_mat whole_numbers(size_t rows, size_t cols) {
    const lr_mat a = lr_take_mat(&arena, rows, cols);
    assert_ok(arena.status);
    for (size_t k = 0; k < rows * cols; k++)
        a.values[k] = round(100 * random_normal(&seed));
    return a;
}

static lr_mat fractions(size_t rows, size_t cols, double size) {
    const lr_mat a = whole_numbers(rows, cols);
    for (size_t k = 0; k < rows * cols; k++)
        a.values[k] = size * (1 + random_uniform(&seed)) * (a.values[k] + 0.5);
    return a;
}

static lr_mat copy_of(lr_mat a) {
    const lr_mat copy = whole_numbers(a.rows, a.cols);
    lr_mat_copy(a, copy);
    return copy;
}

static const void *typed_cells(lr_mat a, bool floats) {
    float *cells = lr_take(&arena, a.rows * a.cols, sizeof *cells);
    for (size_t k = 0; k < a.rows * a.cols; k++)
        cells[k] = (float)a.values[k];
    return floats ? (void *)cells : a.values;
}

static void assert_same(lr_mat actual, lr_mat expected) {
    for (size_t j = 0; j < actual.cols; j++)
        for (size_t i = 0; i < actual.rows; i++)
            assert_close(lr_col(actual, j)[i], lr_col(expected, j)[i], 0);
}

/* A sum of `terms` terms in double-double, whose magnitudes add up to `size`. */
static void assert_dd_close(lr_dd actual, lr_dd expected, size_t terms, double size) {
    assert_close(lr_dd_subtract(actual, expected).hi / size, 0, (double)(terms + 8) * 0x1p-103);
}

static void check_copy(const lr_kernel_set *set, size_t count, bool floats) {
    const lr_mat from = whole_numbers(count, 1), to = whole_numbers(count + 2, 1);
    const lr_mat expected = copy_of(to);
    for (size_t i = 0; i < count; i++)
        expected.values[1 + i] = from.values[i] * 0.25 - 0.1;
    set->copy(typed_cells(from, floats), floats, count, 0.25, 0.1, to.values + 1);
    assert_same(to, expected);
}

/* The cells lie by rows, by columns, or with gaps both ways. */
static void check_read(const lr_kernel_set *set, size_t rows, size_t cols, bool floats, bool listed,
                       int layout) {
    const size_t stride = layout == 1 ? 1 : 2 * cols + 1, col_stride = layout == 1   ? rows + 1
                                                                       : layout == 2 ? 2
                                                                                     : 1;
    const lr_mat from = whole_numbers(2 * cols + 1, rows + 1),
                 to = whole_numbers(rows + 1, cols + 1);
    const lr_mat expected = copy_of(to), part = lr_part(to, 0, 0, rows, cols);
    double *scales = whole_numbers(cols, 1).values;
    const double *shifts = fractions(cols, 1, 1).values;
    ptrdiff_t *offsets = lr_take(&arena, rows, sizeof *offsets);
    for (size_t j = 0; j < cols; j++)
        scales[j] = exp2(scales[j]);
    for (size_t i = 0; i < rows; i++) {
        const size_t start = (listed ? (5 * i + 3) % rows : i) * stride;
        offsets[i] = (ptrdiff_t)start;
        for (size_t j = 0; j < cols; j++)
            lr_col(expected, j)[i] = from.values[start + j * col_stride] * scales[j] - shifts[j];
    }
    const lr_rows source = {typed_cells(from, floats), listed ? offsets : NULL, (ptrdiff_t)stride,
                            (ptrdiff_t)col_stride, floats};
    set->read(&source, scales, shifts, &part);
    assert_same(to, expected);
}

static void check_fill(const lr_kernel_set *set, size_t count) {
    const lr_mat to = whole_numbers(count + 2, 1), expected = copy_of(to);
    for (size_t i = 0; i < count; i++)
        expected.values[1 + i] = 0.1;
    set->fill(0.1, to.values + 1, count);
    assert_same(to, expected);
}

static void check_packing(const lr_kernel_set *set) {
    EACH(rows, lengths) {
        check_fill(set, rows);
        for (int form = 0; form < 12; form++) {
            check_copy(set, rows, form % 2);
            EACH(cols, widths) {
                check_read(set, rows, cols, form % 2, form / 2 % 2, form / 4);
            }
        }
    }
}

static double plain_dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void check_dot_and_axpy(const lr_kernel_set *set) {
    EACH(count, lengths) {
        const double *x = whole_numbers(count + 1, 1).values + 1;
        const lr_mat y = whole_numbers(count + 1, 1), expected = copy_of(y);
        assert_close(set->dot(x, y.values, count), plain_dot(x, y.values, count), 0);
        for (size_t i = 0; i < count; i++)
            expected.values[i] += -1.5 * x[i];
        set->axpy(-1.5, x, y.values, count);
        assert_same(y, expected);
    }
}

static void check_weight_tally(const lr_kernel_set *set, size_t rows) {
    double *weights = whole_numbers(rows, 1).values;
    lr_weight_tally tally = {.present = 2, .logs = 3, .most = 1}, expected = tally;
    for (size_t i = 0; i < rows; i++) {
        weights[i] = i == 5 ? 5e-324 : i % 7 ? exp(1400 * random_uniform(&seed) - 700) : 0;
        expected.present += weights[i] > 0;
        expected.logs += weights[i] > 0 ? log(weights[i]) : 0;
        expected.most = fmax(expected.most, weights[i]);
    }
    weights[0] = -0.0;
    set->tally_weights(weights, rows, &tally, NULL);
    assert_close(tally.present, expected.present, 0);
    assert_close(tally.logs - expected.logs, 0, 1e-12 * (double)rows);
    assert_close(tally.most, expected.most, 0);
    assert_false(tally.refused);

    const double refused[] = {-5e-324, -1, NAN, INFINITY, -INFINITY};
    for (size_t k = 0; k < 5; k++) {
        weights[rows - 1 - k] = refused[k];
        tally.refused = false;
        set->tally_weights(weights, rows, &tally, NULL);
        assert_true(tally.refused);
        weights[rows - 1 - k] = 1;
    }
}

/* An infinity is no missing cell, and without marks neither is NaN. */
static void check_clearing(const lr_kernel_set *set, size_t rows, bool weighted, bool marked) {
    const lr_mat cells = whole_numbers(rows, 4), expected = copy_of(cells);
    uint64_t marks[64] = {0};
    size_t missing = 0;
    for (size_t i = 0; i < rows; i++) {
        const double odd[] = {NAN, -INFINITY, INFINITY, 0, 1, 2, 3};
        lr_col(cells, i % 4)[i] = odd[i % 7];
    }
    lr_mat_copy(cells, expected);
    const size_t found = set->clear_absent(lr_cols(cells, 0, 3), weighted ? lr_col(cells, 3) : NULL,
                                           marked ? marks : NULL);
    for (size_t i = 0; i < rows; i++) {
        const bool gap = marked && i % 7 == 0 && i % 4 < 3u + weighted;
        const bool absent = gap || (weighted && lr_col(expected, 3)[i] == 0);
        assert_int_equal(marks[i / 64] >> i % 64 & 1, gap);
        missing += gap;
        for (size_t j = 0; j < 3u + weighted; j++)
            assert_close(lr_col(cells, j)[i], absent ? 0 : lr_col(expected, j)[i], 0);
    }
    assert_int_equal(found, missing);
}

static void check_weights(const lr_kernel_set *set) {
    check_weight_tally(set, 10008);
    EACH(rows, padded_lengths) {
        check_weight_tally(set, rows);
        for (int form = 1; form < 4; form++)
            check_clearing(set, rows, form & 1, form & 2);
        const lr_mat roots = whole_numbers(rows, 1), weights = copy_of(roots);
        for (size_t i = 0; i < rows; i++) {
            weights.values[i] *= roots.values[i];
            roots.values[i] = fabs(roots.values[i]);
        }
        assert_close(set->take_roots(weights.values, rows),
                     plain_dot(roots.values, roots.values, rows), 0);
        assert_same(weights, roots);
    }
}

static void check_tally(const lr_kernel_set *set, size_t rows, size_t cols, bool weighted) {
    const lr_mat a = lr_part(whole_numbers(rows + LR_PAD, cols), 0, 0, rows, cols);
    const lr_mat before = copy_of(a);
    const double *roots = weighted ? whole_numbers(rows, 1).values : NULL;
    const lr_tally start = {.sum = 1, .squares = 2, .least = -30, .most = 40};
    lr_tally *tallies = lr_take(&arena, cols, sizeof *tallies);
    for (size_t j = 0; j < cols; j++)
        tallies[j] = start;
    set->tally(a, roots, tallies, NULL);
    for (size_t j = 0; j < cols; j++) {
        lr_tally expected = start;
        for (size_t i = 0; i < rows; i++) {
            const double value = lr_col(before, j)[i], root = roots ? roots[i] : 1;
            assert_close(lr_col(a, j)[i], value * root, 0);
            expected.sum += root * root * value;
            expected.squares += root * root * value * value;
            expected.least = fmin(expected.least, value);
            expected.most = fmax(expected.most, value);
        }
        assert_memory_equal(&tallies[j], &expected, sizeof expected);
    }
}

static void check_gram(const lr_kernel_set *set, size_t rows, size_t features, size_t targets) {
    const size_t cols = features + targets;
    const lr_mat a = lr_part(whole_numbers(rows + LR_PAD, cols), 0, 0, rows, cols);
    const lr_mat padded = whole_numbers(lr_round_up(features, LR_PAD), cols);
    const lr_mat before = copy_of(padded), gram = lr_part(padded, 0, 0, features, cols);
    lr_ahead ahead = {.span = (const char *)a.values, .stride = 8, .spans = targets, .length = 8};
    set->gram(a, gram, &ahead);
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i <= j && i < features; i++)
            assert_close(lr_col(gram, j)[i],
                         lr_col(before, j)[i] + plain_dot(lr_col(a, i), lr_col(a, j), rows), 0);
}

static void check_sums(const lr_kernel_set *set) {
    EACH(rows, padded_lengths) {
        EACH(cols, widths) {
            check_tally(set, rows, cols, false);
            check_tally(set, rows, cols, true);
            check_gram(set, rows, cols, rows / LR_PAD % 4);
        }
    }
    /* Wide matrices are taken in bands. */
    for (size_t features = 139; features < 500; features += 51)
        check_gram(set, 16, features, features % 11);
}

static lr_dd cell_of(lr_mat high, lr_mat low, size_t i, size_t j) {
    return (lr_dd){lr_col(high, j)[i], low.values ? lr_col(low, j)[i] : 0};
}

static lr_dd *double_doubles(size_t count) {
    lr_dd *numbers = lr_take(&arena, count, sizeof *numbers);
    for (size_t k = 0; k < count; k++)
        numbers[k] = lr_two_product(random_normal(&seed), random_normal(&seed));
    return numbers;
}

/* y is the fitted value rounded to a double, so that the residual is all cancellation. */
static void check_residuals(const lr_kernel_set *set, lr_mat x, lr_mat low) {
    const lr_dd *w = double_doubles(x.cols), b = *double_doubles(1);
    lr_dd *fitted = double_doubles(x.rows);
    const lr_mat columns = whole_numbers(x.rows, 4);
    double *y = lr_col(columns, 0), *sizes = lr_col(columns, 1);
    double *r = lr_col(columns, 2), *r_low = lr_col(columns, 3);
    for (size_t i = 0; i < x.rows; i++) {
        fitted[i] = b;
        sizes[i] = fabs(b.hi);
        for (size_t j = 0; j < x.cols; j++) {
            fitted[i] = lr_dd_add(fitted[i], lr_dd_multiply(cell_of(x, low, i, j), w[j]));
            sizes[i] += fabs(lr_col(x, j)[i] * w[j].hi);
        }
        y[i] = i % 4 ? fitted[i].hi : y[i];
    }
    set->residuals(x, low, y, w, b, r, r_low, &(lr_ahead){0});
    for (size_t i = 0; i < x.rows; i++)
        assert_dd_close((lr_dd){r[i], r_low[i]}, lr_dd_subtract(lr_dd_of(y[i]), fitted[i]), x.cols,
                        sizes[i] + fabs(y[i]));
}

static void check_gradient(const lr_kernel_set *set, lr_mat x, lr_mat low) {
    const lr_mat r = fractions(x.rows, 1, 1), r_low = fractions(x.rows, 1, 0x1p-63);
    const lr_dd *before = double_doubles(x.cols);
    lr_dd *gradient = memcpy(double_doubles(x.cols), before, x.cols * sizeof *before);
    set->gradient(x, low, r.values, r_low.values, gradient, &(lr_ahead){0});
    for (size_t j = 0; j < x.cols; j++) {
        lr_dd expected = before[j];
        double size = fabs(expected.hi);
        for (size_t i = 0; i < x.rows; i++) {
            const lr_dd term = lr_dd_multiply(cell_of(x, low, i, j), cell_of(r, r_low, i, 0));
            expected = lr_dd_add(expected, term);
            size += fabs(term.hi);
        }
        assert_dd_close(gradient[j], expected, x.rows, size);
    }
}

static void check_weighing(const lr_kernel_set *set, size_t rows, bool weighted) {
    const lr_mat high = fractions(rows, 1, 1), low = fractions(rows, 1, 0x1p-63);
    const lr_mat r = copy_of(high), r_low = copy_of(low);
    double *weights = whole_numbers(rows, 1).values, squares = 0, size = 1;
    for (size_t i = 0; i < rows; i++)
        weights[i] = weighted ? random_uniform(&seed) : 1;
    lr_dd sum = {1, 0x1p-60}, expected = sum;
    const double actual =
        set->weigh_residuals(weighted ? weights : NULL, rows, r.values, r_low.values, &sum, NULL);
    for (size_t i = 0; i < rows; i++) {
        const lr_dd term = lr_dd_multiply(cell_of(high, low, i, 0), lr_dd_of(weights[i]));
        assert_dd_close(cell_of(r, r_low, i, 0), term, 1, fabs(term.hi));
        expected = lr_dd_add(expected, term);
        size += fabs(term.hi);
        squares += term.hi * high.values[i];
    }
    assert_dd_close(sum, expected, rows, size);
    assert_close(actual, squares, 1e-14);
}

static void check_refinement(const lr_kernel_set *set) {
    EACH(rows, padded_lengths) {
        check_weighing(set, rows, false);
        check_weighing(set, rows, true);
        EACH(cols, widths) {
            const lr_mat x = lr_part(fractions(rows + LR_PAD, cols, 1), 0, 0, rows, cols);
            const lr_mat lows[] = {{0}, fractions(rows, cols, 0x1p-63)};
            for (size_t k = 0; k < 2; k++) {
                check_residuals(set, x, lows[k]);
                check_gradient(set, x, lows[k]);
            }
        }
    }
}

static void check_precise_sums(const lr_precise_set *set, size_t rows, size_t cols, bool has_low,
                               const double *weights) {
    const lr_dd_mat a = {fractions(rows, cols, 1),
                         has_low ? fractions(rows, cols, 0x1p-63) : (lr_mat){0}};
    const lr_precise_gram gram =
        lr_take_precise_gram(&arena, cols - rows / LR_PAD % 3 % cols, cols);
    lr_tally *ranges = lr_take_zeros(&arena, cols, sizeof *ranges);
    set->gram(&a, weights, &gram, ranges, whole_numbers(LR_PAD, cols).values, &(lr_ahead){0});
    const lr_dd *total = gram.cells;
    for (size_t j = 0; j < cols; j++)
        for (size_t k = j; k < (j < gram.rows ? cols : j + 1); k++) {
            lr_dd expected = {0};
            double left = 0, right = 0;
            for (size_t i = 0; i < rows; i++) {
                const double weight = weights ? weights[i] : 1;
                const lr_dd x = cell_of(a.high, a.low, i, j), y = cell_of(a.high, a.low, i, k);
                expected =
                    lr_dd_add(expected, lr_dd_multiply(lr_dd_of(weight), lr_dd_multiply(x, y)));
                left += weight * x.hi * x.hi;
                right += weight * y.hi * y.hi;
                assert_true(ranges[j].least <= x.hi && x.hi <= ranges[j].most);
            }
            assert_ptr_equal(lr_gram_cell(&gram, k, j), total);
            assert_dd_close(*total++, expected, rows, sqrt(left * right));
        }
    assert_ptr_equal(total, gram.cells + gram.count);
}

static void check_precise_gram(const lr_kernel_set *set) {
    static const lr_kernel_set *const plain[] = {LR_EACH_SET(LR_ADDRESS_IN_SET, lr_kernels)};
    static const lr_precise_set *const precise[] = {
        LR_EACH_SET(LR_ADDRESS_IN_SET, lr_precise_kernels)};
    size_t index = 0;
    for (size_t k = 0; k < sizeof plain / sizeof(const void *); k++)
        index = plain[k] == set ? k : index;
    EACH(rows, padded_lengths) {
        double *weights = whole_numbers(rows, 1).values;
        for (size_t i = 0; i < rows; i++)
            weights[i] = i % 7 ? random_uniform(&seed) : 0;
        for (size_t cols = 1; cols <= 14; cols++)
            for (int form = 0; form < 4; form++)
                check_precise_sums(precise[index], rows, cols, form % 2, form / 2 ? weights : NULL);
    }
}

typedef struct {
    void (*check)(const lr_kernel_set *);
} kernel_test;

static void test_each_set(void **state) {
    const kernel_test *test = *state;
    for (size_t index = 0; lr_runnable_kernels(index); index++) {
        print_message("%s\n", lr_runnable_kernels(index)->name);
        lr_arena_init(&arena);
        test->check(lr_runnable_kernels(index));
        lr_arena_free(&arena);
    }
}

#define FOR_EACH_SET(check)                                                                        \
    {                                                                                              \
#check, test_each_set, NULL, NULL, &(kernel_test) {                                        \
            check                                                                                  \
        }                                                                                          \
    }

static void test_choice(void **state) {
    (void)state;
    size_t count = 0, chosen = 0;
    for (; lr_runnable_kernels(count); count++)
        chosen += lr_runnable_kernels(count) == lr_kernels();
    assert_int_equal(chosen, 1);
    assert_string_equal(lr_runnable_kernels(count - 1)->name, "baseline");
    assert_string_equal(linreg_kernels(), lr_kernels()->name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FOR_EACH_SET(check_packing),    FOR_EACH_SET(check_dot_and_axpy),
        FOR_EACH_SET(check_weights),    FOR_EACH_SET(check_sums),
        FOR_EACH_SET(check_refinement), FOR_EACH_SET(check_precise_gram),
        cmocka_unit_test(test_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
