/* The examples' answer to any failure: say why, and stop. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <linreg.h>
#include <stdio.h>
#include <stdlib.h>

/* Exits with the library's message unless the call gives LINREG_OK. */
#define CHECK(call) check_status((call), __FILE__, __LINE__)

static inline void check_status(linreg_status status, const char *file, int line) {
    if (status == LINREG_OK)
        return;
    fprintf(stderr, "%s:%d: %s\n", file, line, linreg_last_error());
    exit(EXIT_FAILURE);
}

/* A zeroed array, for free(). */
static inline void *allocate(size_t count, size_t size) {
    void *array = calloc(count ? count : 1, size);
    if (array)
        return array;
    fprintf(stderr, "There is not enough memory.\n");
    exit(EXIT_FAILURE);
}

#endif
