/* Files that the tests read. Fixtures are under TESTS_DIR, which the build defines as the source
   tree's tests folder: TESTS_DIR "/fixtures/name". */
#ifndef TESTS_DATA_H
#define TESTS_DATA_H

#include <stddef.h>

/* The path of a public data file, such as "nist/Filip.dat", until the next call. Without
   LINREG_DATA_DIR this skips the running test and doesn't return, so call it before allocating. */
const char *data_path(const char *name);

typedef struct {
    double *values; /* row-major, for free() */
    size_t rows, cols;
} data_table;

/* Reads the numbers that follow a file's first `skipped_lines`, parted by commas, semicolons or
   white space. A missing file, a word or a ragged row fails the running test. */
data_table data_read(const char *path, size_t skipped_lines);

#endif
