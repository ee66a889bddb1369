#include "words.h"

#include "check.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* One use of a word: where it stands in the text, and which entry of the matrix it is. */
typedef struct {
    const char *start;
    size_t length, entry;
} use;

static int alphabetical(const void *left, const void *right) {
    const use *a = left, *b = right;
    int order = strncasecmp(a->start, b->start, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Adds a text's words to the `count` in `uses`, or only counts them if that is NULL. */
static size_t split(const char *text, use *uses, size_t count) {
    for (text = strpbrk(text, LETTERS); text; count++) {
        size_t length = strspn(text, LETTERS);
        if (uses)
            uses[count] = (use){text, length, count};
        text = strpbrk(text + length, LETTERS);
    }
    return count;
}

static char *lower_case(use word) {
    char *text = allocate(word.length + 1, 1);
    for (size_t i = 0; i < word.length; i++)
        text[i] = (char)tolower((unsigned char)word.start[i]);
    return text;
}

/* Sorting brings the uses of a word together, and each such run is a column. */
static void assign_columns(word_counts *counts, use *uses) {
    qsort(uses, counts->entries, sizeof *uses, alphabetical);
    for (size_t i = 0; i < counts->entries; i++) {
        if (i == 0 || alphabetical(&uses[i - 1], &uses[i]))
            counts->words[counts->cols++] = lower_case(uses[i]);
        counts->columns[uses[i].entry] = (int32_t)(counts->cols - 1);
        counts->values[uses[i].entry] = 1;
    }
}

word_counts words_count(const table *texts, size_t column) {
    word_counts counts = {.rows = table_rows(texts)};
    for (size_t row = 0; row < counts.rows; row++)
        counts.entries = split(table_text(texts, row, column), NULL, counts.entries);
    if (counts.entries > INT32_MAX) {
        fprintf(stderr, "The texts have more words than 32-bit indices can count.\n");
        exit(EXIT_FAILURE);
    }
    counts.values = allocate(counts.entries, sizeof *counts.values);
    counts.columns = allocate(counts.entries, sizeof *counts.columns);
    counts.words = (char **)allocate(counts.entries, sizeof *counts.words);
    counts.row_starts = allocate(counts.rows + 1, sizeof *counts.row_starts);

    use *uses = allocate(counts.entries, sizeof *uses);
    for (size_t row = 0; row < counts.rows; row++)
        counts.row_starts[row + 1] =
            (int32_t)split(table_text(texts, row, column), uses, (size_t)counts.row_starts[row]);
    assign_columns(&counts, uses);
    free(uses);
    return counts;
}

void words_free(word_counts *counts) {
    for (size_t i = 0; i < counts->cols; i++)
        free(counts->words[i]);
    free((void *)counts->words);
    free(counts->row_starts);
    free(counts->columns);
    free(counts->values);
}
