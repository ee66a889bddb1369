/* Stands in for as much of cmocka as the tests use, since no package has it for cross-compiling to
   Windows. A failure or a skip ends its test. */
#ifndef TESTS_WINDOWS_CMOCKA_H
#define TESTS_WINDOWS_CMOCKA_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    int (*set_up)(void **state), (*tear_down)(void **state);
    void *state;
};

#define cmocka_unit_test_prestate_setup_teardown(test, before, after, state)                       \
    { #test, test, before, after, state }
#define cmocka_unit_test_setup_teardown(test, before, after)                                       \
    { #test, test, before, after, NULL }
#define cmocka_unit_test_setup(test, before)                                                       \
    { #test, test, before, NULL, NULL }
#define cmocka_unit_test_teardown(test, after)                                                     \
    { #test, test, NULL, after, NULL }
#define cmocka_unit_test(test)                                                                     \
    { #test, test, NULL, NULL, NULL }

#define cmocka_run_group_tests(tests, before, after)                                               \
    run_test_group(tests, sizeof(tests) / sizeof *(tests), before, after)
int run_test_group(const struct CMUnitTest *tests, size_t count, int (*set_up)(void **),
                   int (*tear_down)(void **));

_Noreturn void _fail(const char *file, int line);
_Noreturn void skip(void);
void assert_that(int holds, const char *claim, const char *file, int line);
int lies_between(uintmax_t value, uintmax_t least, uintmax_t most);
int same_text(const char *a, const char *b);

#define test_malloc malloc
#define test_calloc calloc
#define test_free free
#define print_message(...) printf(__VA_ARGS__)
#define print_error(...) printf(__VA_ARGS__)
#define fail() _fail(__FILE__, __LINE__)
#define fail_msg(...) (printf(__VA_ARGS__), fail())

#define assert_true(claim) assert_that((uintmax_t)(claim) != 0, #claim, __FILE__, __LINE__)
#define assert_false(claim) assert_true(!(claim))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_non_null(pointer) assert_true((uintptr_t)(pointer))
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_ptr_not_equal(a, b) assert_true((const void *)(a) != (const void *)(b))
#define assert_string_equal(a, b) assert_true(same_text(a, b))
#define assert_string_not_equal(a, b) assert_true(strcmp(a, b) != 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_memory_not_equal(a, b, size) assert_true(memcmp(a, b, size) != 0)
#define assert_float_equal(a, b, error)                                                            \
    assert_true(fabsf((float)(a) - (float)(b)) <= (float)(error))
#define assert_in_range(value, least, most)                                                        \
    assert_true(lies_between((uintmax_t)(value), (uintmax_t)(least), (uintmax_t)(most)))

#endif
