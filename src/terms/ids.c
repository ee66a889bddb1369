#include "terms/ids.h"

#include "base/dd.h"
#include "base/os/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Ten times a number below this, and a digit more, still fits in 128 bits. */
static const lr_int128 most_digits = (lr_int128)1 << 123;

/* Powers of ten up to 10^22 are exact, so with up to 53 bits one division rounds correctly. */
double lr_decimal_value(lr_int128 digits, int decimals) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const int64_t high = (int64_t)(digits >> 64);
    const uint64_t low = (uint64_t)digits;
    if (digits > -((int64_t)1 << 53) && digits < (int64_t)1 << 53 && decimals >= 0 &&
        decimals <= 22)
        return (double)(int64_t)low / tens[decimals];
    const double quarters[] = {(double)(high >> 32), (uint32_t)high, (double)(low >> 32),
                               (uint32_t)low};
    lr_dd value = {0, 0};
    for (size_t k = 0; k < 4; k++)
        value = lr_dd_add(lr_dd_scale(value, 0x1p32), lr_dd_of(quarters[k]));
    for (int left = abs(decimals); left > 0; left -= 22) {
        const lr_dd power = lr_dd_of(tens[left < 22 ? left : 22]);
        value = decimals > 0 ? lr_dd_divide(value, power) : lr_dd_multiply(value, power);
    }
    return value.hi;
}

/* Flipping the other bits of a negative double puts all doubles in the order of their bits. */
static uint64_t key_of_bits(double real) {
    uint64_t bits;
    real += 0.0; /* turns -0 into 0 */
    memcpy(&bits, &real, sizeof bits);
    return bits >> 63 ? ~bits : bits | LR_SIGNED_ZERO;
}

double lr_real_of_key(uint64_t key) {
    const uint64_t bits = key >> 63 ? key - LR_SIGNED_ZERO : ~key;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

bool lr_key_of_decimal(lr_int128 digits, int decimals, lr_id_type type, uint64_t *key) {
    for (; decimals > type.decimals && digits != 0; decimals--, digits /= 10)
        if (digits % 10 != 0)
            return false;
    for (; decimals < type.decimals && digits != 0; decimals++, digits *= 10)
        if (digits >= most_digits || digits <= -most_digits)
            return false;
    *key = (uint64_t)digits + type.zero;
    return digits >= -(lr_int128)type.zero && digits <= UINT64_MAX - type.zero;
}

/* A double is the decimal of which it is the nearest, as 0.1 is. */
bool lr_key_of_real(double real, lr_id_type type, uint64_t *key) {
    *key = key_of_bits(real);
    if (type.decimals == LR_REAL_DECIMALS)
        return isfinite(real);
    if (!(fabs(real) < 0x1p64))
        return false;
    const double whole = trunc(real), unit = lr_decimal_value(1, -type.decimals);
    const lr_int128 digits = (lr_int128)whole * (int64_t)unit + llrint((real - whole) * unit);
    return lr_decimal_value(digits, type.decimals) == real &&
           lr_key_of_decimal(digits, type.decimals, type, key);
}

bool lr_convert_key(lr_id_type from, lr_id_type to, uint64_t *key) {
    if (lr_same_id_type(from, to))
        return true;
    if (from.decimals == LR_REAL_DECIMALS)
        return lr_key_of_real(lr_real_of_key(*key), to, key);
    const lr_int128 digits = (lr_int128)*key - from.zero;
    if (to.decimals != LR_REAL_DECIMALS)
        return lr_key_of_decimal(digits, from.decimals, to, key);
    const double real = lr_decimal_value(digits, from.decimals);
    uint64_t back;
    const bool exact = lr_key_of_real(real, from, &back) && back == *key;
    *key = key_of_bits(real);
    return exact;
}

lr_id_type lr_wider_id_type(lr_id_type a, lr_id_type b) {
    if (a.decimals == LR_REAL_DECIMALS || b.decimals == LR_REAL_DECIMALS)
        return LR_REAL_IDS;
    if (a.decimals != b.decimals)
        return a.decimals > b.decimals ? a : b;
    return a.zero < b.zero ? a : b;
}

static lr_text write_real(double real, char room[LR_ID_TEXT]) {
    uint64_t back = 0;
    lr_text text = {room, 0};
    for (int digits = 15; digits <= 17 && back != key_of_bits(real); digits++) {
        text.length = lr_format(room, LR_ID_TEXT, "%.*g", digits, real);
        (void)lr_read_number(text, LR_REAL_IDS, &back);
    }
    return text;
}

lr_text lr_write_id(uint64_t key, lr_id_type type, char room[LR_ID_TEXT]) {
    if (type.decimals == LR_REAL_DECIMALS)
        return write_real(lr_real_of_key(key), room);
    char *const end = room + LR_ID_TEXT - 1, *first = end;
    uint64_t size = key < type.zero ? type.zero - key : key - type.zero;
    *end = '\0';
    for (int place = 0; place < type.decimals; place++, size /= 10)
        if (size % 10 != 0 || first < end)
            *--first = (char)('0' + size % 10);
    if (first < end)
        *--first = '.';
    do
        *--first = (char)('0' + size % 10);
    while ((size /= 10) > 0);
    if (key < type.zero)
        *--first = '-';
    return (lr_text){first, (size_t)(end - first)};
}

static bool accept(lr_text *text, const char *symbols) {
    const bool found = text->length > 0 && *text->bytes && strchr(symbols, *text->bytes);
    *text = (lr_text){text->bytes + found, text->length - found};
    return found;
}

/* Appends the digits that come next to a number, and counts them. It stops where that is full. */
static int read_digits(lr_text *text, lr_int128 *number) {
    int count = 0;
    for (; count < 400 && *number < most_digits && accept(text, "0123456789"); count++)
        *number = 10 * *number + (text->bytes[-1] - '0');
    return count;
}

static bool read_minus(lr_text *text) {
    return accept(text, "+-") && text->bytes[-1] == '-';
}

bool lr_read_number(lr_text text, lr_id_type type, uint64_t *key) {
    lr_int128 digits = 0, exponent = 0;
    const bool negative = read_minus(&text);
    const int before = read_digits(&text, &digits);
    int decimals = accept(&text, ".") ? read_digits(&text, &digits) : 0;
    if (before + decimals == 0)
        return false;
    if (accept(&text, "eE")) {
        const bool small = read_minus(&text);
        if (read_digits(&text, &exponent) == 0 || exponent > 400)
            return false;
        decimals += small ? (int)exponent : -(int)exponent;
    }
    if (text.length > 0)
        return false;
    if (type.decimals != LR_REAL_DECIMALS)
        return lr_key_of_decimal(negative ? -digits : digits, decimals, type, key);
    /* With no decimal mark, strtod() reads the same in every locale. */
    const uint64_t half = 10000000000000000000U;
    char plain[64];
    (void)snprintf(plain, sizeof plain, "%s%llu%019llue%d", negative ? "-" : "",
                   (unsigned long long)(digits / half), (unsigned long long)(digits % half),
                   -decimals);
    return lr_key_of_real(strtod(plain, NULL), type, key);
}

bool lr_read_id(lr_text text, lr_id_type type, uint64_t *key) {
    char room[LR_ID_TEXT];
    return lr_read_number(text, type, key) && lr_same_text(text, lr_write_id(*key, type, room));
}
