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

void table_free(table *t) {
    if (!t)
        return;
    for (size_t j = 0; j < t->width; j++)
        column_forget_text(&t->columns[j]);
    if (t->file && t->file != stdin)
        fclose(t->file);
    csv_free(t->parser);
    const buffer buffers[] = {t->head, t->chunk, t->cells, t->lines, t->summaries};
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
