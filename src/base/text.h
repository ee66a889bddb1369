/* Formatting that doesn't depend on the program's locale. */
#ifndef LR_TEXT_H
#define LR_TEXT_H

#include <stdarg.h>
#include <stddef.h>

/* vsnprintf in the C locale. Returns the length that the whole text has. */
size_t lr_format_list(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

#endif
