#include "report/page.h"

#include "base/os/text.h"
#include "infer/applies.h"
#include "infer/covariance.h"
#include "terms/covariance_kinds.h"

#include <linreg/table.h>

enum {
    WIDEST_NAME = 40 /* a longer name pushes its own line out, not every line */
};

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

linreg_status lr_write_page(const linreg_model *model, size_t target,
                            linreg_status (*print)(lr_page *page, void *context), void *context,
                            char *text, size_t length, size_t *needed) {
    LR_TRY(lr_check_model(model, target, 0));
    if (length > 0) {
        LR_REQUIRE(text);
        text[0] = '\0';
    }
    LR_ARENA(arena);
    lr_page page = {model, target, arena, {text, length, 0}};
    LR_TRY(print(&page, context));
    if (needed)
        *needed = page.out.length + 1;
    if (text && page.out.length >= length)
        return LR_FAIL(LINREG_ERROR_SHAPE, "text has room for %zu bytes, but needs %zu", length,
                       page.out.length + 1);
    return LINREG_OK;
}

void lr_print_number(lr_page *page, int width, int digits, double value) {
    if (isnan(value))
        lr_print(&page->out, "%*s", width, "NA");
    else
        lr_print(&page->out, "%*.*g", width, digits, value + 0); /* + 0 turns -0 into 0 */
}

void lr_print_p_value(lr_page *page, int width, double p) {
    if (p < 1e-300)
        lr_print(&page->out, "%*s", width, "<1e-300");
    else
        lr_print_number(page, width, 3, p);
}

static const char *stars(double p) {
    static const struct {
        double below;
        const char *mark;
    } marks[] = {{0.001, " ***"}, {0.01, " **"}, {0.05, " *"}, {0.1, " ."}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (p < marks[i].below)
            return marks[i].mark;
    return "";
}

void lr_print_test(lr_page *page, double statistic, double p) {
    lr_print_number(page, 12, 4, statistic);
    lr_print_p_value(page, 11, p);
    lr_print(&page->out, "%s", stars(p));
}

void lr_print_legend(lr_page *page) {
    lr_print(&page->out, "---\np below: *** 0.001, ** 0.01, * 0.05, . 0.1\n");
}

size_t lr_widest_name(const char *const *names, size_t count) {
    size_t width = 0;
    for (size_t k = 0; k < count; k++)
        width = lr_max(width, lr_print_name(&(lr_printer){0}, names[k]));
    return lr_min(width, WIDEST_NAME);
}

void lr_print_label(lr_page *page, const char *name, size_t width) {
    const size_t used = lr_print_name(&page->out, name);
    lr_print(&page->out, "%*s", (int)(width - lr_min(used, width)), "");
}

void lr_print_target(lr_page *page) {
    const char *name = linreg_model_target_name(page->model, page->target);
    if (name) {
        lr_print(&page->out, ", for ");
        (void)lr_print_name(&page->out, name);
    } else if (page->model->problem.targets > 1) {
        lr_print(&page->out, ", for target %zu", page->target);
    }
}

static void print_clusters(lr_page *page) {
    const lr_column_list *columns = &page->model->problem.design.clusters;
    const size_t count = page->model->sandwich->groups;
    for (size_t k = 0; k < columns->count; k++) {
        lr_print(&page->out, k == 0 ? " by " : " and ");
        (void)lr_print_name(&page->out, page->model->column_names[columns->columns[k]]);
    }
    lr_print(&page->out, " (%zu cluster%s%s)", count, lr_plural((double)count),
             columns->count > 1 ? " in the one with fewer" : "");
}

void lr_print_covariance(lr_page *page) {
    const lr_problem *problem = &page->model->problem;
    if (problem->covariance == LINREG_COVARIANCE_CLASSICAL)
        return;
    lr_print(&page->out, "Covariance: %s",
             problem->covariance == LINREG_COVARIANCE_KNOWN
                 ? "from known variances"
                 : lr_covariance_name(problem->covariance));
    if (lr_has_lags(problem->covariance))
        lr_print(&page->out, ", with %zu lag%s", problem->lags, lr_plural((double)problem->lags));
    if (lr_has_clusters(problem->covariance) && page->model->sandwich)
        print_clusters(page);
    lr_print(&page->out, "\n");
}
