#include "report/page.h"

#include "base/os/text.h"
#include "infer/applies.h"

void lr_print(lr_page *page, const char *format, ...) {
    const size_t room = page->length < page->size ? page->size - page->length : 0;
    va_list arguments;
    va_start(arguments, format);
    page->length +=
        lr_format_list(room ? page->text + page->length : NULL, room, format, arguments);
    va_end(arguments);
}

/* Unicode's embeddings, overrides and isolates would reorder the figures that follow them. */
static bool changes_direction(uint32_t c) {
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

/* Returns the name's width. */
static size_t print_name(lr_page *page, const char *name) {
    size_t width = 0;
    while (*name) {
        const lr_character next = lr_first_character(name);
        const bool is_plain = next.width >= 0 && !changes_direction(next.code);
        if (!is_plain)
            lr_print(page, "\\x%02x", (unsigned char)*name);
        else if (page->text)
            lr_print(page, "%.*s", (int)next.bytes, name);
        name += is_plain ? next.bytes : 1;
        width += is_plain ? (size_t)next.width : 4;
    }
    return width;
}

const char *lr_shown(const lr_page *page, const char *name) {
    lr_page own = {.size = 4 * strlen(name) + 1};
    own.text = lr_take_zeros(page->arena, own.size, 1);
    if (own.text)
        (void)print_name(&own, name);
    return own.text ? own.text : "";
}

size_t lr_shown_width(const char *name) {
    return print_name(&(lr_page){0}, name);
}

linreg_status lr_write_page(lr_page page, linreg_status (*print)(lr_page *page), size_t *needed) {
    char *text = page.text;
    LR_TRY(lr_check_model(page.model, page.target, 0));
    if (page.size > 0) {
        LR_REQUIRE(text);
        text[0] = '\0';
    }
    LR_ARENA(arena);
    page.arena = arena;
    LR_TRY(print(&page));
    LR_TRY(arena->status);
    if (needed)
        *needed = page.length + 1;
    if (!text || page.length < page.size)
        return LINREG_OK;
    /* The text must not end inside a character. */
    size_t last = lr_max(page.size, 2) - 2;
    while (last > 0 && (text[last] & 0xc0) == 0x80)
        last--;
    if (page.size > 1 && text[last] & 0x80 && lr_first_character(text + last).width < 0)
        text[last] = '\0';
    return LR_FAIL(LINREG_ERROR_SHAPE, "text has room for %zu bytes, but needs %zu", page.size,
                   page.length + 1);
}
