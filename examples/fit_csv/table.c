/* A table's memory. Each column keeps its own text, so that it can let go of it once it is read. */
#include "table_private.h"

#include <csv.h>

struct table_block {
    struct table_block *next;
    max_align_t memory[];
};

void *table_allocate(table *t, size_t count, size_t size) {
    struct table_block *block = allocate(1, sizeof *block + count * size);
    block->next = t->blocks;
    t->blocks = block;
    return block->memory;
}

char *table_copy(table *t, const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(table_allocate(t, size, 1), text, size);
}

void text_list_add(text_list *list, const char *text) {
    if ((list->count & (list->count - 1)) == 0) { /* it is full at each power of two */
        const char **items = allocate(2 * list->count + 1, sizeof *items);
        for (size_t k = 0; k < list->count; k++)
            items[k] = list->items[k];
        free((void *)list->items);
        list->items = items;
    }
    list->items[list->count++] = text;
}

void buffer_grow(table *t, buffer *b, size_t size) {
    char *bytes = realloc(b->bytes, b->room = 2 * (b->size + size));
    if (!bytes)
        table_stop(t, "there is not enough memory.");
    b->bytes = bytes;
}

void column_forget_text(table_column *column) {
    free(column->text.bytes);
    free((void *)column->cells);
    column->text = (buffer){0};
    column->cells = NULL;
}

void table_remove_rows(table *t, const bool *gone) {
    if (!memchr(gone, true, t->rows))
        return;
    for (table_column *column = t->columns; column < t->columns + t->width; column++) {
        char *to = column->text.bytes;
        const char *from = to;
        for (size_t i = 0, size; i < t->rows; i++, from += size, to += gone[i - 1] ? 0 : size)
            memmove(to, from, size = strlen(from) + 1);
        free((void *)column->cells);
        column->cells = NULL;
    }
    size_t *lines = (size_t *)t->lines.bytes, rows = 0;
    for (size_t i = 0; i < t->rows; rows += !gone[i++])
        lines[rows] = lines[i];
    t->rows = rows;
    table_survey(t);
}

void table_free(table *t) {
    if (!t)
        return;
    for (size_t j = 0; j < t->width; j++)
        column_forget_text(&t->columns[j]);
    if (t->file && t->file != stdin)
        fclose(t->file);
    csv_free(t->parser);
    const buffer buffers[] = {t->head, t->chunk, t->cells, t->lines};
    for (size_t k = 0; k < sizeof buffers / sizeof *buffers; k++)
        free(buffers[k].bytes);
    for (struct table_block *block; (block = t->blocks); free(block))
        t->blocks = block->next;
    free(t);
}

size_t table_rows(const table *t) {
    return t->rows;
}

const char *table_text(const table *t, size_t row, size_t column) {
    if (row >= t->rows || column >= t->width || !t->columns[column].text.bytes)
        return "";
    table_column *c = &t->columns[column];
    if (!c->cells) {
        c->cells = allocate(t->rows, sizeof *c->cells);
        for (size_t i = 0; i < t->rows; i++)
            c->cells[i] = i ? next_cell(c->cells[i - 1]) : c->text.bytes;
    }
    return c->cells[row];
}

size_t table_line(const table *t, size_t row) {
    return ((const size_t *)t->lines.bytes)[row];
}
