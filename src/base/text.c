#include "base/text.h"

#include <locale.h>
#include <stdio.h>

size_t lr_format_list(char *text, size_t size, const char *format, va_list arguments) {
    /* uselocale() touches this thread alone, and given no locale it changes nothing. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const locale_t previous = uselocale(plain);
    const int length = vsnprintf(text, size, format, arguments);
    uselocale(previous);
    if (plain)
        freelocale(plain);
    return length < 0 ? 0 : (size_t)length;
}
