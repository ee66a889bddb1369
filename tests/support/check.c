#include "check.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

void check_status(linreg_status actual, linreg_status expected, const char *fragment,
                  const char *call, const char *file, int line) {
    const char *message = actual == LINREG_OK ? "" : linreg_last_error();
    if (actual == expected && strstr(message, fragment))
        return;
    print_error("%s\n  gave status %d \"%s\"\n  expected status %d \"%s\"\n", call, (int)actual,
                message, (int)expected, fragment);
    _fail(file, line);
}

static double relative_error(double actual, double expected) {
    if (actual == expected || (isnan(actual) && isnan(expected)))
        return 0;
    if (!isfinite(actual) || !isfinite(expected))
        return INFINITY;
    return fabs(actual - expected) / (expected == 0 ? 1 : fabs(expected));
}

void check_close(double actual, double expected, double tolerance, const char *expression,
                 const char *file, int line) {
    const double error = relative_error(actual, expected);
    if (error <= tolerance)
        return;
    print_error("%s is %.17g, not %.17g: the error %.2g is over %.2g\n", expression, actual,
                expected, error, tolerance);
    _fail(file, line);
}

double correct_digits(double actual, double expected) {
    return fmax(0, fmin(15, -log10(relative_error(actual, expected))));
}

double random_uniform(uint64_t *state) {
    return (double)(lr_random(state) >> 11) * 0x1p-53;
}

/* The Box-Muller transform. */
double random_normal(uint64_t *state) {
    const double radius = sqrt(-2 * log(1 - random_uniform(state)));
    return radius * cos(2 * acos(-1) * random_uniform(state));
}

void random_shuffle(uint64_t *state, size_t *items, size_t count) {
    for (size_t left = count; left > 1; left--) {
        const size_t pick = lr_random_below(state, left), item = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = item;
    }
}
