/* A page of text about one target of a model, and what the different pages share. */
#ifndef LR_PAGE_H
#define LR_PAGE_H

#include "model/model.h"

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

typedef struct {
    const linreg_model *model;
    size_t target;
    lr_arena *arena;
    lr_printer out;
} lr_page;

/* Has `print` write a page into the caller's text, as linreg_model_summary() describes. */
linreg_status lr_write_page(const linreg_model *model, size_t target,
                            linreg_status (*print)(lr_page *page, void *context), void *context,
                            char *text, size_t length, size_t *needed);

static inline const char *lr_plural(double count) {
    return count == 1 ? "" : "s";
}

/* Each is set to the right in `width` columns, with NA for NaN. */
void lr_print_number(lr_page *page, int width, int digits, double value);
void lr_print_p_value(lr_page *page, int width, double p);

/* The last columns of a table: a statistic, its p and its stars. Then what the stars mean. */
void lr_print_test(lr_page *page, double statistic, double p);
void lr_print_legend(lr_page *page);

/* The width of a table's first column, and a name in it. */
size_t lr_widest_name(const char *const *names, size_t count);
void lr_print_label(lr_page *page, const char *name, size_t width);

/* The end of a heading that says which target it is, where that needs saying. */
void lr_print_target(lr_page *page);

/* A line that names the covariance, unless it is the classical one. */
void lr_print_covariance(lr_page *page);

/* warnings.c: each as a paragraph. It takes no context. */
linreg_status lr_print_warnings(lr_page *page, void *context);

#endif
