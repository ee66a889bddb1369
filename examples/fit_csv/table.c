/* A table's memory. Each column keeps its own text, so that it can let go of it once it is read. */
#include "table_private.h"

#include <csv.h>
#include <stdarg.h>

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

char *table_printf(table *t, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = table_allocate(t, size, 1);
    vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

void text_list_add(text_list *list, const char *text) {
    list->items = (const char **)realloc((void *)list->items, (list->count + 1) * sizeof text);
    if (!list->items) {
        perror("Can't keep a note or an option");
        exit(EXIT_FAILURE);
    }
    list->items[list->count++] = text;
}

void buffer_add(table *t, buffer *b, const void *bytes, size_t size) {
    char *room =
        b->size + size < b->room ? b->bytes : realloc(b->bytes, b->room = 2 * (b->size + size + 1));
    if (!room)
        table_stop(t, "there is not enough memory.");
    memcpy((b->bytes = room) + b->size, bytes, size);
    b->size += size;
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
    for (size_t j = 0; j < t->width; j++) {
        free(t->columns[j].text.bytes);
        free((void *)t->columns[j].cells);
    }
    if (t->file && t->file != stdin)
        fclose(t->file);
    csv_free(t->parser);
    linreg_options_free(t->options);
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
    if (row >= t->rows || column >= t->width)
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
