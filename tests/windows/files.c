/* Saving and loading on Windows, through the DLL, in an empty folder. */
#include "cmocka.h"

#include <linreg.h>
#include <windows.h>

static const char name[] = "mod\xc3\xa8le \xe6\xa8\xa1\xe5\x9e\x8b";
static const wchar_t wide_name[] = L"mod\u00e8le \u6a21\u578b";

static linreg_status save(double slope, const char *path) {
    linreg_model *model;
    assert_false(linreg_model_from_coefficients(linreg_vector(&slope, 1), linreg_vector(&slope, 1),
                                                NULL, &model));
    const linreg_status status = linreg_model_save(model, path);
    linreg_model_free(model);
    return status;
}

static void assert_is_the_only_file(double slope) {
    linreg_model *model;
    assert_false(linreg_model_load(name, &model));
    assert_true(linreg_model_coefficients(model, 0)[0] == slope);
    linreg_model_free(model);
    WIN32_FIND_DATAW found;
    assert_true(FindFirstFileW(L".linreg*", &found) == INVALID_HANDLE_VALUE);
}

static void paths_are_utf8(void **state) {
    (void)state;
    assert_false(save(1, name) || save(2, name));
    assert_int_not_equal(GetFileAttributesW(wide_name), INVALID_FILE_ATTRIBUTES);
    assert_is_the_only_file(2);
    assert_int_equal(save(1, "\xff"), LINREG_ERROR_IO);
}

static void a_save_that_fails_leaves_the_old_file(void **state) {
    (void)state;
    assert_false(save(3, name));
    const HANDLE reader = CreateFileW(wide_name, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                      NULL, OPEN_EXISTING, 0, NULL);
    assert_int_equal(save(4, name), LINREG_ERROR_IO);
    CloseHandle(reader);
    assert_is_the_only_file(3);
}

static void only_a_regular_file_is_saved(void **state) {
    (void)state;
    linreg_model *model;
    assert_int_equal(save(1, "."), LINREG_ERROR_IO);
    assert_int_equal(save(1, "NUL"), LINREG_ERROR_IO);
    assert_int_equal(save(1, "no\\file"), LINREG_ERROR_IO);
    assert_non_null(strstr(linreg_last_error(), "can't save to no\\file: "));
    assert_int_equal(linreg_model_load("absent", &model), LINREG_ERROR_IO);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(paths_are_utf8),
                                       cmocka_unit_test(a_save_that_fails_leaves_the_old_file),
                                       cmocka_unit_test(only_a_regular_file_is_saved)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
