/* Hutto and Gilbert's rated movie reviews, as counts of words. It needs neither cmocka nor the
   library, so that the benchmark can use it too. */
#ifndef TESTS_REVIEWS_H
#define TESTS_REVIEWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REVIEWS_FILE "text/movieReviewSnippets_GroundTruth.txt"

typedef struct {
    size_t rows, words, entries;
    /* Compressed rows, with rising columns. */
    double *counts;
    int32_t *row_starts, *columns;
    double *ratings;
    const char **vocabulary; /* in alphabetical order */
    char *text;              /* what the words live in */
} reviews;

/* Reads lines of a number, a rating and a text, parted by tabs. A word is a run of the letters a to
   z, in either case. Returns false, with nothing to free, if the file can't be read. */
bool reviews_read(const char *path, reviews *data);

void reviews_free(reviews *data);

/* Every fifth row is held out. */
static inline bool reviews_holds_out(size_t row) {
    return row % 5 == 4;
}

#endif
