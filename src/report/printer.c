#include "report/printer.h"

#include "base/os/text.h"

#include <stdbool.h>

void lr_print(lr_printer *printer, const char *format, ...) {
    const size_t room = printer->length < printer->size ? printer->size - printer->length : 0;
    va_list arguments;
    va_start(arguments, format);
    printer->length +=
        lr_format_list(room ? printer->text + printer->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* Unicode's embeddings, overrides and isolates would reorder the figures that follow them. */
static bool changes_direction(uint32_t c) {
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* Prints the first character of a text and steps past it. Returns its width. */
static size_t print_character(lr_printer *printer, const char **text) {
    const lr_character next = lr_first_character(*text);
    if (next.width < 0 || changes_direction(next.code)) {
        lr_print(printer, "\\x%02x", (unsigned char)*(*text)++);
        return 4;
    }
    if (printer->length + next.bytes < printer->size)
        lr_print(printer, "%.*s", (int)next.bytes, *text);
    else
        printer->length += next.bytes;
    *text += next.bytes;
    return (size_t)next.width;
}

size_t lr_print_name(lr_printer *printer, const char *name) {
    size_t width = 0;
    while (*name)
        width += print_character(printer, &name);
    return width;
}

size_t lr_name_width(const char *name) {
    return lr_print_name(&(lr_printer){0}, name);
}
