/* What the reader says. The fuzzer has its own file in place of this one. */
#include "table_private.h"

#include <stdarg.h>

text_list table_notes;

void table_put_text(const char *text, FILE *stream) {
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '\t' || *c == '\n')
            fputs(*c == '\t' ? "\\t" : "\\n", stream);
        else if (*c < ' ' || *c == 0x7f)
            fprintf(stream, "\\x%02x", *c);
        else
            fputc(*c, stream);
    }
}

void table_say(FILE *stream, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    show_progress("", 1);
    table_put_text(message, stream);
    fputc('\n', stream);
    const size_t size = strlen(message) + 1;
    if (stream == stderr)
        text_list_add(&table_notes, memcpy(allocate(size, 1), message, size));
} // NOLINT(clang-analyzer-unix.Malloc): the list keeps it

void table_quit(table *t, const char *message) {
    table_note("%s: %s", t->path, message);
    table_free(t);
    exit(EXIT_FAILURE);
}
