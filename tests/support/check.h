/* cmocka, assertions for statuses and numbers, and seeded random numbers. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linreg.h>

/* The call succeeds. If it doesn't, the library's message is printed. */
#define assert_ok(call) check_status(call, LINREG_OK, "", #call, __FILE__, __LINE__)

/* The call fails with this status, and a message that holds `fragment`. */
#define assert_fails(call, status, fragment)                                                       \
    check_status(call, status, fragment, #call, __FILE__, __LINE__)

/* |actual - expected| <= tolerance |expected|, or <= tolerance where 0 is expected. NaN is close
   only to NaN, and an infinity only to itself. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, #actual, __FILE__, __LINE__)

/* -log10 of the error that assert_close() measures, kept between 0 and 15. */
double correct_digits(double actual, double expected);

/* In [0, 1), and standard normal. The state starts as any seed. */
double random_uniform(uint64_t *state);
double random_normal(uint64_t *state);

/* The Fisher-Yates shuffle. */
void random_shuffle(uint64_t *state, size_t *items, size_t count);

void check_status(linreg_status actual, linreg_status expected, const char *fragment,
                  const char *call, const char *file, int line);
void check_close(double actual, double expected, double tolerance, const char *expression,
                 const char *file, int line);

#endif
