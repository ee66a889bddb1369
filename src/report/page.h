/* A page of text about one target of a model. */
#ifndef LR_PAGE_H
#define LR_PAGE_H

#include "model/model.h"

#include <linreg/hypothesis.h>

typedef struct {
    const linreg_model *model;
    size_t target;
    linreg_anova kind; /* of a table of analysis of variance */
    /* `length` counts all that was printed, without a NUL. The text holds as much of it as fits in
       `size` bytes with one. */
    char *text;
    size_t size, length;
    lr_arena *arena;
} lr_page;

/* Has `print` write a page into the caller's text, as linreg_model_summary() describes. */
linreg_status lr_write_page(lr_page page, linreg_status (*print)(lr_page *page), size_t *needed);

void lr_print(lr_page *page, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A user's UTF-8 name as it is shown, with \xNN for each byte that isn't text or could disturb the
   rest of the page. It borrows from the page's arena. */
const char *lr_shown(const lr_page *page, const char *name);

/* The columns that it then takes on a terminal. */
size_t lr_shown_width(const char *name);

static inline const char *lr_plural(double count) {
    return count == 1 ? "" : "s";
}

/* warnings.c: each as a paragraph. */
linreg_status lr_print_warnings(lr_page *page);

#endif
