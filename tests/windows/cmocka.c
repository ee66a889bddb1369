#include "cmocka.h"

#include <setjmp.h>

enum {
    PASSED,
    FAILED,
    SKIPPED
};

static jmp_buf ending;

void _fail(const char *file, int line) {
    printf("\n%s:%d: failure\n", file, line);
    longjmp(ending, FAILED);
}

void skip(void) {
    longjmp(ending, SKIPPED);
}

void assert_that(int holds, const char *claim, const char *file, int line) {
    if (holds)
        return;
    printf("%s is false", claim);
    _fail(file, line);
}

int lies_between(uintmax_t value, uintmax_t least, uintmax_t most) {
    return value >= least && value <= most;
}

int same_text(const char *a, const char *b) {
    if (strcmp(a, b) == 0)
        return 1;
    printf("\"%s\" is not \"%s\"\n", a, b);
    return 0;
}

static int run_test(const struct CMUnitTest *test, void *state) {
    switch (setjmp(ending)) {
    case FAILED:
        return FAILED;
    case SKIPPED:
        return SKIPPED;
    default:
        assert_false(test->set_up && test->set_up(&state));
        test->run(&state);
        assert_false(test->tear_down && test->tear_down(&state));
        return PASSED;
    }
}

int run_test_group(const struct CMUnitTest *tests, size_t count, int (*set_up)(void **),
                   int (*tear_down)(void **)) {
    static const char *const words[] = {"       OK ", "  FAILED  ", "  SKIPPED "};
    void *state = NULL;
    volatile int failures = 0;
    if (setjmp(ending) || (set_up && set_up(&state)))
        return 1;
    for (size_t k = 0; k < count; k++) {
        const int result = run_test(&tests[k], state ? state : tests[k].state);
        printf("[%s] %s\n", words[result], tests[k].name);
        fflush(stdout);
        failures += result == FAILED;
    }
    if (setjmp(ending) || (tear_down && tear_down(&state)))
        return 1;
    return failures;
}
