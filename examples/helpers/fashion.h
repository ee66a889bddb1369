/* Reads Fashion-MNIST: small grey pictures of clothes, in ten classes. */
#ifndef EXAMPLES_FASHION_H
#define EXAMPLES_FASHION_H

#include <stddef.h>

enum {
    FASHION_PIXELS = 28 * 28
};

typedef struct {
    size_t rows;
    float *pixels; /* rows x FASHION_PIXELS, from 0 to 255 */
    double *labels;
} fashion;

/* Reads the part called "train" or "t10k" from the .gz files in `folder`; NULL is where Debian's
 * dataset-fashion-mnist puts them. On a failure it says why, and exits. */
fashion fashion_read(const char *folder, const char *part);

void fashion_free(fashion *images);

#endif
