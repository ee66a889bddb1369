/* Counts the words of texts, as a sparse matrix. A word is a run of the letters a to z, in either
 * case. */
#ifndef EXAMPLES_WORDS_H
#define EXAMPLES_WORDS_H

#include "fit_csv/table.h"

/* A row for each text and a column for each word, as the arguments of linreg_csr(). Each use of a
 * word is an entry of 1: a row's entries in the same column add up. */
typedef struct {
    double *values;
    int32_t *row_starts, *columns;
    size_t entries, rows, cols;
    char **words; /* each column's, in lower case and in order */
} word_counts;

/* Counts the words in one column of a table. */
word_counts words_count(const table *texts, size_t column);

void words_free(word_counts *counts);

#endif
