#include "table_private.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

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
    table_progress("", 1);
    if (path) {
        table_put_text(path, stderr);
        fputs(": ", stderr);
    }
    table_put_text(message, stderr);
    fputc('\n', stderr);
}

void table_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(NULL, format, arguments);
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

void table_progress(const char *job, double fraction) {
    static clock_t last;
    static bool showing;
    if (fraction >= 1) {
        if (showing)
            fputs("\r\033[K", stderr);
        showing = false;
    } else if (clock() - last > CLOCKS_PER_SEC / 10) {
        last = clock();
        showing = isatty(STDERR_FILENO);
        if (showing)
            fprintf(stderr, "\r%s: %.0f%%\033[K", job, 100 * fraction);
    }
}
