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

__attribute__((format(printf, 2, 0))) static void say(const char *path, const char *format,
                                                      va_list arguments) {
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    show_progress("", 1);
    table_put_text(path, stderr);
    fputs(*path ? ": " : "", stderr);
    table_put_text(message, stderr);
    fputc('\n', stderr);
    const size_t size = strlen(message) + 1;
    text_list_add(&table_notes, memcpy(allocate(size, 1), message, size));
}

void table_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("", format, arguments);
    va_end(arguments);
}

void table_stop(table *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(t->path, format, arguments);
    va_end(arguments);
    table_free(t);
    exit(EXIT_FAILURE);
}
