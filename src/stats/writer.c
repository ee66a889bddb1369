#define _XOPEN_SOURCE 700 /* for wcwidth() */
#include "stats/writer.h"

#include "base/text.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

void lr_print(lr_writer *writer, const char *format, ...) {
    const size_t room = writer->length < writer->size ? writer->size - writer->length : 0;
    va_list arguments;
    va_start(arguments, format);
    writer->length +=
        lr_format_list(room ? writer->text + writer->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* Unicode's embeddings, overrides and isolates would reorder the figures that follow them. */
static bool changes_direction(wchar_t c) {
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* Prints the first character of a text and steps past it. Returns its width. */
static size_t print_character(lr_writer *writer, const char **text) {
    wchar_t c = 0;
    mbstate_t state;
    memset(&state, 0, sizeof state);
    const size_t available = strnlen(*text, 4), bytes = mbrtowc(&c, *text, available, &state);
    const int width = bytes > available || changes_direction(c) ? -1 : wcwidth(c);
    if (width < 0) {
        lr_print(writer, "\\x%02x", (unsigned char)*(*text)++);
        return 4;
    }
    if (writer->length + bytes < writer->size)
        lr_print(writer, "%.*s", (int)bytes, *text);
    else
        writer->length += bytes;
    *text += bytes;
    return (size_t)width;
}

size_t lr_print_name(lr_writer *writer, const char *name) {
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t previous = uselocale(unicode);
    size_t width = 0;
    while (*name)
        width += print_character(writer, &name);
    uselocale(previous);
    if (unicode)
        freelocale(unicode);
    return width;
}
