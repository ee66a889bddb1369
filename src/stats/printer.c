#define _XOPEN_SOURCE 700 /* for wcwidth() */
#include "stats/printer.h"

#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

static locale_t unicode;

/* Loading a locale reads files, so it is done once and kept. */
static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

void lr_print(lr_printer *printer, const char *format, ...) {
    const size_t room = printer->length < printer->size ? printer->size - printer->length : 0;
    va_list arguments;
    va_start(arguments, format);
    printer->length +=
        lr_format_list(room ? printer->text + printer->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* Unicode's embeddings, overrides and isolates would reorder the figures that follow them. */
static bool changes_direction(wchar_t c) {
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* Prints the first character of a text and steps past it. Returns its width. */
static size_t print_character(lr_printer *printer, const char **text) {
    wchar_t c = 0;
    mbstate_t state;
    memset(&state, 0, sizeof state);
    const size_t available = strnlen(*text, 4), bytes = mbrtowc(&c, *text, available, &state);
    const int width = bytes > available || changes_direction(c) ? -1 : wcwidth(c);
    if (width < 0) {
        lr_print(printer, "\\x%02x", (unsigned char)*(*text)++);
        return 4;
    }
    if (printer->length + bytes < printer->size)
        lr_print(printer, "%.*s", (int)bytes, *text);
    else
        printer->length += bytes;
    *text += bytes;
    return (size_t)width;
}

size_t lr_print_name(lr_printer *printer, const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    const locale_t previous = uselocale(unicode);
    size_t width = 0;
    while (*name)
        width += print_character(printer, &name);
    uselocale(previous);
    return width;
}

size_t lr_name_width(const char *name) {
    return lr_print_name(&(lr_printer){0}, name);
}
