#include "base/os/text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

/* The old msvcrt.dll has no locale for one thread, so with it the program's decimal mark stays. */
size_t lr_format_list(char *text, size_t size, const char *format, va_list arguments) {
    const bool plain = strcmp(localeconv()->decimal_point, ".") == 0;
    const int sharing = plain ? -1 : _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    char previous[256] = "";
    if (sharing != -1) {
        strncat(previous, setlocale(LC_NUMERIC, NULL), sizeof previous - 1);
        setlocale(LC_NUMERIC, "C");
    }
    const int length = vsnprintf(text, size, format, arguments);
    if (sharing != -1) {
        setlocale(LC_NUMERIC, previous);
        _configthreadlocale(sharing);
    }
    return length < 0 ? 0 : (size_t)length;
}

/* Windows has no wcwidth(), but knows which characters combine and which are East Asian. */
static int width_of(wchar_t code) {
    WORD kind = 0, script = 0;
    GetStringTypeW(CT_CTYPE1, &code, 1, &kind);
    GetStringTypeW(CT_CTYPE3, &code, 1, &script);
    if (kind & C1_CNTRL || code == 0x2028 || code == 0x2029)
        return -1;
    if (script & C3_NONSPACING && !(kind & C1_ALPHA))
        return 0;
    const bool wide = script & (C3_FULLWIDTH | C3_IDEOGRAPH | C3_HIRAGANA | C3_KATAKANA);
    return wide && !(script & C3_HALFWIDTH) ? 2 : 1;
}

lr_character lr_first_character(const char *text) {
    for (size_t bytes = 1; bytes <= strnlen(text, 4); bytes++) {
        wchar_t units[2];
        const int count =
            MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, (int)bytes, units, 2);
        if (count == 1)
            return (lr_character){units[0], bytes, width_of(units[0])};
        if (count == 2) /* mostly emoji and ideographs */
            return (lr_character){0x10000 + ((units[0] & 0x3ffU) << 10) + (units[1] & 0x3ffU),
                                  bytes, 2};
    }
    return (lr_character){0, 1, -1};
}
