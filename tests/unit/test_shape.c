/* The size of a view. */
#include "check.h"

static void counts_rows_and_columns(void **state) {
    (void)state;
    const double cells[6] = {0};
    const linreg_matrix parts[] = {linreg_row_major(cells, 3, 2), linreg_col_major(cells, 1, 2)};
    size_t rows, cols;
    assert_ok(linreg_matrix_shape(linreg_stack(parts, 2), &rows, &cols));
    assert_true(rows == 4 && cols == 2);
    assert_int_equal(linreg_matrix_shape(linreg_join(parts, 2), &rows, &cols), LINREG_ERROR_SHAPE);
    assert_int_equal(linreg_matrix_shape(parts[0], NULL, &cols), LINREG_ERROR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_rows_and_columns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
