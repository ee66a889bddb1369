/* Text that doesn't depend on the program's locale. */
#ifndef LR_TEXT_H
#define LR_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* vsnprintf in the C locale. Returns the length that the whole text has. */
size_t lr_format_list(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

__attribute__((format(printf, 3, 4))) static inline size_t lr_format(char *text, size_t size,
                                                                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = lr_format_list(text, size, format, arguments);
    va_end(arguments);
    return length;
}

/* A character of UTF-8 text. Its width on a terminal is -1 if it isn't printable or isn't UTF-8. */
typedef struct {
    uint32_t code;
    size_t bytes;
    int width;
} lr_character;

/* The first character of a text that isn't empty. */
lr_character lr_first_character(const char *text);

#endif
