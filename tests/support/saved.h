/* Models and streams as bytes, and a small table to make them from. */
#ifndef TESTS_SAVED_H
#define TESTS_SAVED_H

#include <linreg.h>

typedef struct {
    unsigned char *bytes; /* for free() */
    size_t length;
} saved;

saved saved_model(const linreg_model *model);
saved saved_stream(const linreg_stream *stream);
saved saved_file(const char *path);

/* Asserts that two are the same, and frees the second. */
void assert_same_bytes(saved expected, saved actual);

/* Mends the length and the checksum of bytes that were changed. */
void reseal(saved file);

/* Made-up harvests. Each row is rain, soil (a category of sand, clay and loam), two targets and a
   weight. The options describe it, with the square of rain. */
enum {
    HARVEST_ROWS = 10
};
linreg_matrix harvest_x(void), harvest_y(void), harvest_weights(void);
linreg_options *harvest_options(void);

/* All its rows, with its own options if these are NULL. */
linreg_model *harvest_model(const linreg_options *options);
linreg_stream *harvest_stream(const linreg_options *options);

#endif
