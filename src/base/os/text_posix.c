#define _XOPEN_SOURCE 700 /* for wcwidth() */
#include "base/os/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#ifdef __APPLE__
#include <xlocale.h>
#define UNICODE_LOCALE "UTF-8"
#else
#define UNICODE_LOCALE "C.UTF-8"
#endif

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

static locale_t unicode;

/* Loading a locale reads files, so it is done once and kept. */
static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, UNICODE_LOCALE, (locale_t)0);
}

lr_character lr_first_character(const char *text) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    const locale_t previous = uselocale(unicode);
    wchar_t code = 0;
    mbstate_t state;
    memset(&state, 0, sizeof state);
    const size_t available = strnlen(text, 4), bytes = mbrtowc(&code, text, available, &state);
    const int width = bytes > available ? -1 : wcwidth(code);
    uselocale(previous);
    return (lr_character){(uint32_t)code, bytes, width};
}
