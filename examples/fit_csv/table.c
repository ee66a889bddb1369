/* A table's life: its memory, and the bytes of its file. */
#include "table_private.h"

#include "helpers/check.h"

#include <errno.h>
#include <string.h>

struct table_block {
    struct table_block *next;
    max_align_t memory[];
};

void *table_allocate(table *t, size_t count, size_t size) {
    struct table_block *block = NULL;
    if (size == 0 || count < SIZE_MAX / 2 / size)
        block = calloc(1, sizeof *block + count * size);
    if (!block)
        table_stop(t, "there is not enough memory.");
    block->next = t->blocks;
    t->blocks = block;
    return block->memory;
}

char *table_copy(table *t, const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(table_allocate(t, size, 1), text, size);
}

void table_free(table *t) {
    if (!t)
        return;
    while (t->blocks) {
        struct table_block *block = t->blocks;
        t->blocks = block->next;
        free(block);
    }
    grid_free(&t->grid);
    free(t->bytes);
    free(t);
}

/* Reads a file or a pipe to its end, or to its first NUL, which no text has. */
static size_t read_bytes(table *t, const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        table_stop(t, "can't open it: %s.", strerror(errno));
    size_t capacity = 0;
    ssize_t size = getdelim(&t->bytes, &capacity, '\0', file);
    int error = errno;
    bool failed = ferror(file) || (size < 0 && !feof(file));
    if (file != stdin)
        fclose(file);
    if (failed)
        table_stop(t, "can't read it: %s.", strerror(error));
    if (size <= 0)
        table_stop(t, "it is empty.");
    return (size_t)size;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static void require_text(table *t, size_t size) {
    const char *advice = "Save it as \"CSV UTF-8\".";
    if (starts_with(t->bytes, "PK\3\4") || starts_with(t->bytes, "\xd0\xcf\x11\xe0"))
        table_stop(t, "it is a workbook or an archive, not text. %s", advice);
    if (starts_with(t->bytes, "\xff\xfe") || starts_with(t->bytes, "\xfe\xff"))
        table_stop(t, "it is UTF-16 text. %s", advice);
    if (t->bytes[size - 1] != '\0')
        return;
    size_t line = 1;
    for (const char *c = t->bytes; *c; c++)
        line += *c == '\n' || (*c == '\r' && c[1] != '\n');
    table_stop(t, "line %zu has a NUL byte, as UTF-16 and binary files do. %s", line, advice);
}

table *table_read(const char *path, const table_format *format) {
    table *t = allocate(1, sizeof *t);
    t->path = table_copy(t, strcmp(path, "-") == 0 ? "standard input" : path);
    if (format)
        t->format = *format;
    size_t size = read_bytes(t, path);
    require_text(t, size);
    size_t mark = starts_with(t->bytes, "\xef\xbb\xbf") ? 3 : 0;
    table_split(t, t->bytes + mark, size - mark);
    free(t->bytes);
    t->bytes = NULL;
    table_lay_out(t);
    table_name_columns(t);
    return t;
}

size_t table_rows(const table *t) {
    return t->rows;
}

const char *table_text(const table *t, size_t row, size_t column) {
    return row < t->rows && column < t->width ? t->records[row].cells[column] : "";
}

size_t table_line(const table *t, size_t row) {
    return t->records[row].line;
}
