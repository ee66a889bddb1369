/* Writing text for people into the caller's buffer, the same in every locale. */
#ifndef LR_PRINTER_H
#define LR_PRINTER_H

#include <stddef.h>

/* `length` counts all that was printed, without a NUL. The text holds as much of it as fits in
   `size` bytes with one, in whole characters. With a size of 0 it only measures. */
typedef struct {
    char *text;
    size_t size, length;
} lr_printer;

void lr_print(lr_printer *printer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints a user's UTF-8 name, with \xNN for each byte that isn't text or could disturb the rest of
   the page. Returns the columns that it takes on a terminal. */
size_t lr_print_name(lr_printer *printer, const char *name);

/* Those columns, without printing. */
size_t lr_name_width(const char *name);

#endif
