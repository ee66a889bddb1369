/* Splits and folds. The pinned values come from tests/reference/validation.py, and never change. */
#include "fixture.h"

#define ROWS(...) ((size_t[]){__VA_ARGS__})

static void splits_are_pinned(void **state) {
    (void)state;
    size_t train[14], test[6];
    assert_ok(linreg_split(0, train, 14, test, 6));
    assert_memory_equal(test, ROWS(2, 4, 6, 8, 16, 18), sizeof test);
    assert_memory_equal(train, ROWS(0, 1, 3, 5, 7, 9, 10, 11, 12, 13, 14, 15, 17, 19),
                        sizeof train);
    assert_ok(linreg_split(UINT64_MAX, train, 14, test, 6));
    assert_memory_equal(test, ROWS(2, 7, 9, 10, 12, 17), sizeof test);
}

static void folds_are_pinned(void **state) {
    (void)state;
    size_t folds[18];
    assert_ok(linreg_assign_folds(0, 4, folds, 18));
    assert_memory_equal(folds, ROWS(3, 0, 1, 2, 1, 2, 3, 0, 0, 1, 2, 3, 3, 0, 1, 2, 0, 1),
                        sizeof folds);
    assert_ok(linreg_assign_folds(UINT64_MAX, 4, folds, 18));
    assert_memory_equal(folds, ROWS(3, 0, 1, 2, 3, 0, 1, 2, 0, 1, 2, 3, 1, 2, 3, 0, 2, 3),
                        sizeof folds);
}

static void large_ones_are_pinned(void **state) {
    (void)state;
    static size_t list[100000];
    uint64_t sum = 0;
    assert_ok(linreg_split(42, list + 20000, 80000, list, 20000));
    for (size_t i = 0; i < 20000; i++)
        sum += list[i];
    assert_int_equal(sum, 1004975692);
    sum = 0;
    assert_ok(linreg_assign_folds(42, 10, list, 100000));
    for (size_t row = 0; row < 100000; row++)
        sum += row * list[row];
    assert_int_equal(sum, 22499768135);
}

/* Each of the 10 pairs from 5 rows is expected 1000 times, give or take 30. */
static void every_split_is_as_likely(void **state) {
    (void)state;
    size_t counts[5][5] = {{0}}, train[3], test[2];
    for (uint64_t seed = 0; seed < 10000; seed++) {
        assert_ok(linreg_split(seed, train, 3, test, 2));
        counts[test[0]][test[1]]++;
    }
    for (size_t second = 1; second < 5; second++)
        for (size_t first = 0; first < second; first++)
            assert_in_range(counts[first][second], 880, 1120);
}

static void fold_sizes_differ_by_one_at_most(void **state) {
    (void)state;
    for (size_t rows = 2; rows <= 40; rows++)
        for (size_t folds = 2; folds <= rows; folds++) {
            size_t fold_of_row[40], sizes[40] = {0};
            assert_ok(linreg_assign_folds(rows * folds, folds, fold_of_row, rows));
            for (size_t row = 0; row < rows; row++)
                sizes[fold_of_row[row]]++;
            for (size_t fold = 0; fold < folds; fold++)
                assert_in_range(sizes[fold], rows / folds, (rows + folds - 1) / folds);
        }
}

static void either_side_of_a_split_may_be_empty(void **state) {
    (void)state;
    size_t rows[3];
    assert_ok(linreg_split(1, NULL, 0, rows, 3));
    assert_memory_equal(rows, ROWS(0, 1, 2), sizeof rows);
    assert_ok(linreg_split(1, rows, 3, NULL, 0));
    assert_memory_equal(rows, ROWS(0, 1, 2), sizeof rows);
}

static void bad_arguments_are_refused(void **state) {
    (void)state;
    size_t rows[3];
    assert_refused(linreg_split(0, NULL, 1, rows, 1), "train is NULL");
    assert_refused(linreg_split(0, rows, 1, NULL, 1), "test is NULL");
    assert_fails(linreg_split(0, rows, SIZE_MAX, rows, 2), LINREG_ERROR_LIMIT, "no lists");
    assert_refused(linreg_assign_folds(0, 2, NULL, 3), "fold_of_row is NULL");
    assert_refused(linreg_assign_folds(0, 1, rows, 3), "folds is 1");
    assert_refused(linreg_assign_folds(0, 4, rows, 3), "number of rows, 3");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_are_pinned),
        cmocka_unit_test(folds_are_pinned),
        cmocka_unit_test(large_ones_are_pinned),
        cmocka_unit_test(every_split_is_as_likely),
        cmocka_unit_test(fold_sizes_differ_by_one_at_most),
        cmocka_unit_test(either_side_of_a_split_may_be_empty),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
