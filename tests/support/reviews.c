#include "reviews.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One use of a word. */
typedef struct {
    const char *word;
    size_t row;
    int32_t column;
} token;

static int by_word(const void *a, const void *b) {
    return strcmp(((const token *)a)->word, ((const token *)b)->word);
}

static int by_cell(const void *left, const void *right) {
    const token *a = left, *b = right;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row) : a->column - b->column;
}

/* Cuts the text into words, in place, and returns how many there are. */
static size_t split(reviews *data, token *tokens) {
    size_t count = 0;
    char *lines, *words;
    for (char *line = strtok_r(data->text, "\n", &lines); line;
         line = strtok_r(NULL, "\n", &lines)) {
        char *text;
        data->ratings[data->rows] = strtod(line + strcspn(line, "\t"), &text);
        for (char *c = text; *c; c++) {
            const int lower = *c | ('a' - 'A');
            *c = (char)(lower >= 'a' && lower <= 'z' ? lower : ' ');
        }
        for (char *word = strtok_r(text, " ", &words); word; word = strtok_r(NULL, " ", &words))
            tokens[count++] = (token){word, data->rows, 0};
        data->rows++;
    }
    return count;
}

static void count_words(reviews *data, token *tokens, size_t count) {
    qsort(tokens, count, sizeof *tokens, by_word);
    for (size_t k = 0; k < count; k++) {
        if (k == 0 || by_word(&tokens[k - 1], &tokens[k]) != 0)
            data->vocabulary[data->words++] = tokens[k].word;
        tokens[k].column = (int32_t)data->words - 1;
    }
    qsort(tokens, count, sizeof *tokens, by_cell);
    for (size_t k = 0; k < count; k++) {
        if (k == 0 || by_cell(&tokens[k - 1], &tokens[k]) != 0) {
            data->columns[data->entries++] = tokens[k].column;
            data->row_starts[tokens[k].row + 1]++;
        }
        data->counts[data->entries - 1]++;
    }
    for (size_t row = 0; row < data->rows; row++)
        data->row_starts[row + 1] += data->row_starts[row];
}

bool reviews_read(const char *path, reviews *data) {
    *data = (reviews){0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    const long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    rewind(file);
    data->text = length > 0 ? calloc((size_t)length + 1, 1) : NULL;
    const bool whole = data->text && fread(data->text, 1, (size_t)length, file) == (size_t)length;
    const bool read = fclose(file) == 0 && whole;

    const size_t most = read ? (size_t)length / 2 + 2 : 1; /* of words, and of lines */
    token *tokens = calloc(most, sizeof *tokens);
    data->counts = calloc(most, sizeof *data->counts);
    data->row_starts = calloc(most, sizeof *data->row_starts);
    data->columns = calloc(most, sizeof *data->columns);
    data->ratings = calloc(most, sizeof *data->ratings);
    data->vocabulary = calloc(most, sizeof *data->vocabulary);
    const bool ready = read && tokens && data->counts && data->row_starts && data->columns &&
                       data->ratings && data->vocabulary;
    if (ready)
        count_words(data, tokens, split(data, tokens));
    else
        reviews_free(data);
    free(tokens);
    return ready;
}

void reviews_free(reviews *data) {
    free(data->counts);
    free(data->row_starts);
    free(data->columns);
    free(data->ratings);
    free(data->vocabulary);
    free(data->text);
    *data = (reviews){0};
}
