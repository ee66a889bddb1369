/* Writing text for people into the caller's buffer, the same in every locale. */
#ifndef LR_PRINTER_H
#define LR_PRINTER_H

#include <locale.h>
#include <stddef.h>

/* `length` counts all that was printed, without a NUL. The text holds as much of it as fits in
   `size` bytes with one, in whole characters. With a size of 0 it only measures. */
typedef struct {
    char *text;
    size_t size, length;
    locale_t unicode; /* for reading names; or 0 if the system has none */
} lr_printer;

/* Loading the locale reads files, so one printer should serve a whole page. */
lr_printer lr_printer_open(char *text, size_t size);
void lr_printer_close(const lr_printer *printer);

void lr_print(lr_printer *printer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints a user's UTF-8 name, with \xNN for each byte that isn't text or could disturb the rest of
   the page. Returns the columns that it takes on a terminal. */
size_t lr_print_name(lr_printer *printer, const char *name);

/* Those columns, without printing. */
size_t lr_name_width(const lr_printer *printer, const char *name);

#endif
