#include "fashion.h"

#include "check.h"

#include <zlib.h>

enum {
    MOST_ROWS = 60000,
    IDX_BYTES = 0x800 /* An IDX file of bytes starts with this plus its number of dimensions. */
};

_Noreturn static void fail(const char *path, const char *problem) {
    fprintf(stderr, "%s %s.\nInstall dataset-fashion-mnist, or name a folder that holds it.\n",
            path, problem);
    exit(EXIT_FAILURE);
}

/* A big-endian 32-bit number, or 0 past the end. */
static size_t read_number(gzFile file) {
    unsigned char bytes[4];
    if (gzread(file, bytes, sizeof bytes) != sizeof bytes)
        return 0;
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

/* Reads an IDX file of images, which has 3 dimensions, or of labels, which has 1. `*rows` is how
 * many there must be, or 0 to learn that. */
static unsigned char *read_idx(const char *folder, const char *part, size_t dimensions,
                               size_t *rows) {
    char path[8192];
    snprintf(path, sizeof path, "%s/%s-%s-idx%zu-ubyte.gz", folder, part,
             dimensions == 1 ? "labels" : "images", dimensions);
    gzFile file = gzopen(path, "rb");
    if (!file)
        fail(path, "can't be opened");

    size_t kind = read_number(file), count = read_number(file), width = 1;
    for (size_t i = 1; i < dimensions; i++)
        width *= read_number(file);
    if (kind != IDX_BYTES + dimensions || width != (dimensions == 1 ? 1 : FASHION_PIXELS) ||
        count == 0 || count > MOST_ROWS || (*rows && count != *rows))
        fail(path, "is not part of Fashion-MNIST");

    unsigned char *bytes = allocate(count, width);
    if (gzfread(bytes, width, count, file) != count || gzgetc(file) != -1 || gzclose(file) != Z_OK)
        fail(path, "is damaged");
    *rows = count;
    return bytes;
}

fashion fashion_read(const char *folder, const char *part) {
    if (!folder)
        folder = "/usr/share/datasets/fashion-mnist";
    fashion images = {0};
    unsigned char *pixels = read_idx(folder, part, 3, &images.rows);
    unsigned char *labels = read_idx(folder, part, 1, &images.rows);
    images.pixels = allocate(images.rows * FASHION_PIXELS, sizeof *images.pixels);
    images.labels = allocate(images.rows, sizeof *images.labels);
    for (size_t i = 0; i < images.rows * FASHION_PIXELS; i++)
        images.pixels[i] = pixels[i];
    for (size_t i = 0; i < images.rows; i++)
        images.labels[i] = labels[i];
    free(labels);
    free(pixels);
    return images;
}

void fashion_free(fashion *images) {
    free(images->pixels);
    free(images->labels);
}
