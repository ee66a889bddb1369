/* What a fuzzer asks of every call: it may be refused, but only with a message. */
#ifndef TESTS_PROMISES_H
#define TESTS_PROMISES_H

#include <linreg.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define require(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

static _Noreturn void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s (last error: %s)\n", file, line, condition, linreg_last_error());
    abort();
}

/* BLAS and LAPACK call this to print that they were given a bad argument. */
void xerbla_(const char *routine, const int *argument, size_t length) {
    fprintf(stderr, "%.*s refused argument %d\n", (int)length, routine, *argument);
    abort();
}

/* After a failure it plants a known message, which the next failure must replace. */
static inline bool ok(linreg_status status) {
    if (status == LINREG_OK)
        return true;
    require(status <= LINREG_ERROR_CANCELLED && status != LINREG_ERROR_MEMORY);
    require(*linreg_last_error() && !strstr(linreg_last_error(), "777777"));
    linreg_assign_folds(0, 777777, &(size_t){0}, 1);
    return false;
}

static inline bool all_finite(const double *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (!isfinite(values[k]))
            return false;
    return true;
}

static inline bool same(const double *a, const double *b, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (a[k] != b[k] && !(isnan(a[k]) && isnan(b[k])))
            return false;
    return true;
}

#endif
