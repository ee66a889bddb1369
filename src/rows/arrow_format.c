/* What an Arrow schema says of an array, and checking that the array's buffers are there. */
#include "rows/arrow.h"

#include "rows/view_kind.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    char format[5]; /* how it starts: a timestamp's zone follows, and changes nothing */
    lr_arrow_layout layout;
    linreg_type type;
    int decimals;
} formats[] = {
    {"g", LR_ARROW_NUMBERS, LINREG_TYPE_F64, 0},
    {"f", LR_ARROW_NUMBERS, LINREG_TYPE_F32, 0},
    {"l", LR_ARROW_NUMBERS, LINREG_TYPE_I64, 0},
    {"i", LR_ARROW_NUMBERS, LINREG_TYPE_I32, 0},
    {"s", LR_ARROW_NUMBERS, LINREG_TYPE_I16, 0},
    {"c", LR_ARROW_NUMBERS, LINREG_TYPE_I8, 0},
    {"L", LR_ARROW_NUMBERS, LINREG_TYPE_U64, 0},
    {"I", LR_ARROW_NUMBERS, LINREG_TYPE_U32, 0},
    {"S", LR_ARROW_NUMBERS, LINREG_TYPE_U16, 0},
    {"C", LR_ARROW_NUMBERS, LINREG_TYPE_U8, 0},
    {"e", LR_ARROW_HALVES, LINREG_TYPE_U16, 0},
    {"b", LR_ARROW_BITS, LINREG_TYPE_U8, 0},
    {"n", LR_ARROW_NULLS, LINREG_TYPE_U8, 0},
    {"u", LR_ARROW_STRINGS, LINREG_TYPE_I32, 0},
    {"U", LR_ARROW_STRINGS, LINREG_TYPE_I64, 0},
    {"vu", LR_ARROW_STRING_VIEWS, LINREG_TYPE_I32, 0},
    {"d:", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 0},
    /* Dates, timestamps, times of day and durations. */
    {"tdD", LR_ARROW_DAYS, LINREG_TYPE_I32, 0},
    {"tdm", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 3},
    {"tss:", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 0},
    {"tsm:", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 3},
    {"tsu:", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 6},
    {"tsn:", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 9},
    {"tts", LR_ARROW_DECIMALS, LINREG_TYPE_I32, 0},
    {"ttm", LR_ARROW_DECIMALS, LINREG_TYPE_I32, 3},
    {"ttu", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 6},
    {"ttn", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 9},
    {"tDs", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 0},
    {"tDm", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 3},
    {"tDu", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 6},
    {"tDn", LR_ARROW_DECIMALS, LINREG_TYPE_I64, 9},
};

static bool has_format(const char *format, const char *start) {
    for (; *start && *start == *format; start++, format++)
        if (*start == ':')
            return true;
    return *start == *format;
}

/* "d:precision,scale", and then ",bits" unless those are 128. */
static bool read_decimal_format(const char *format, lr_arrow_cells *cells) {
    char *next;
    const long precision = strtol(format + 2, &next, 10);
    const long scale = *next == ',' ? strtol(next + 1, &next, 10) : LONG_MAX;
    const long bits = *next == ',' ? strtol(next + 1, &next, 10) : 128;
    cells->decimals = (int)scale;
    cells->size = (size_t)bits / 8;
    return !*next && precision > 0 && scale >= -200 && scale <= 200 &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

/* Steps over one of metadata's texts, which is a length of 32 bits and then its bytes. */
static lr_text next_text(const char **metadata) {
    int32_t length;
    memcpy(&length, *metadata, sizeof length);
    const lr_text text = {*metadata + sizeof length, length > 0 ? (size_t)length : 0};
    *metadata = text.bytes + text.length;
    return text;
}

/* Metadata is a count, and then so many keys and values. The result has no bytes for none. */
static lr_text find_metadata(const struct ArrowSchema *schema, const char *key) {
    int32_t pairs = 0;
    if (schema->metadata)
        memcpy(&pairs, schema->metadata, sizeof pairs);
    for (const char *next = pairs > 0 ? schema->metadata + sizeof pairs : NULL; pairs > 0;
         pairs--) {
        const lr_text found = next_text(&next), value = next_text(&next);
        if (lr_same_text(found, lr_text_of(key)))
            return value;
    }
    return (lr_text){NULL, 0};
}

static lr_text extension_of(const struct ArrowSchema *schema) {
    return find_metadata(schema, "ARROW:extension:name");
}

lr_text lr_arrow_type_name(const struct ArrowSchema *schema) {
    const lr_text extension = extension_of(schema);
    if (extension.bytes)
        return extension;
    if (schema->dictionary && !schema->dictionary->dictionary)
        return lr_arrow_type_name(schema->dictionary);
    return lr_text_of(schema->format ? schema->format : "");
}

/* An extension's storage doesn't say what its cells mean, so only a known one is read. */
static bool read_type(const struct ArrowSchema *schema, lr_arrow_cells *cells) {
    size_t k = 0;
    while (!has_format(schema->format, formats[k].format))
        if (++k == sizeof formats / sizeof *formats)
            return false;
    cells->layout = formats[k].layout;
    cells->type = formats[k].type;
    cells->size = lr_type_size(cells->type);
    cells->decimals = formats[k].decimals;
    const lr_text extension = extension_of(schema);
    if (extension.bytes) {
        cells->layout = LR_ARROW_BYTES;
        return lr_same_text(extension, lr_text_of("arrow.bool8")) && *schema->format == 'c';
    }
    return *schema->format != 'd' || read_decimal_format(schema->format, cells);
}

/* A buffer of no bytes may be NULL. */
static bool has_buffers(const lr_arrow_cells *cells) {
    const struct ArrowArray *array = cells->array;
    if (cells->layout == LR_ARROW_NULLS || array->length == 0)
        return true;
    const int64_t needed = cells->layout >= LR_ARROW_STRINGS ? 3 : 2;
    if (array->n_buffers < needed || !array->buffers || !array->buffers[1] ||
        (array->null_count > 0 && !array->buffers[0]))
        return false;
    return cells->layout != LR_ARROW_STRING_VIEWS || array->n_buffers == 3 ||
           array->buffers[array->n_buffers - 1]; /* the sizes of those that hold long strings */
}

static const char *open_cells(const struct ArrowSchema *schema, const struct ArrowArray *array,
                              size_t first, size_t rows, lr_arrow_cells *cells) {
    if (!schema || !schema->format || !array)
        return "has a NULL for its schema, format or array";
    cells->array = array;
    cells->offset = (size_t)array->offset + first;
    if (!read_type(schema, cells))
        return lr_unknown_type;
    if ((uint64_t)array->offset > LR_MOST_ELEMENTS / 8 ||
        (uint64_t)array->length > LR_MOST_ELEMENTS / 8 || (size_t)array->length < first + rows)
        return "is shorter than its struct, or has an impossible length or offset";
    return has_buffers(cells) ? NULL : "lacks a buffer that its type needs";
}

const char *lr_arrow_open(const struct ArrowSchema *schema, const struct ArrowArray *array,
                          const struct ArrowArray *parent, size_t rows, lr_arrow_column *column) {
    column->parent = parent;
    column->dictionary.array = NULL;
    const char *problem =
        open_cells(schema, array, parent ? (size_t)parent->offset : 0, rows, &column->own);
    if (problem || !schema->dictionary)
        return problem;
    if (column->own.layout != LR_ARROW_NUMBERS || lr_is_floating(column->own.type) ||
        schema->dictionary->dictionary)
        return lr_unknown_type;
    return open_cells(schema->dictionary, array->dictionary, 0, 0, &column->dictionary);
}

/* The next character of a JSON string, in the UTF-16 of its escapes. */
static unsigned long next_escaped(const char **at, const char *end) {
    static const char letters[] = "b\bf\fn\nr\rt\t";
    const char symbol = *(*at)++, *letter = strchr(letters, symbol);
    if (symbol != 'u' || end - *at < 4)
        return (unsigned char)(letter && symbol > ' ' ? letter[1] : symbol);
    char digits[5] = {0};
    memcpy(digits, *at, 4);
    *at += 4;
    return strtoul(digits, NULL, 16);
}

/* Steps over a JSON string from after its opening quote, and says whether it is the name. */
static bool is_json_name(const char **at, const char *end, const char *name) {
    bool same = true;
    while (*at < end && **at != '"') {
        unsigned long code = (unsigned char)*(*at)++;
        int more = 0; /* bytes of UTF-8 after the first */
        if (code == '\\' && *at < end) {
            code = next_escaped(at, end);
            if (code >> 10 == 0x36 && end - *at >= 6 && *(*at)++ == '\\') /* a surrogate pair */
                code = 0x10000 + ((code & 0x3ff) << 10) + (next_escaped(at, end) & 0x3ff);
            more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
        }
        for (int left = more; same && left >= 0; left--) {
            const unsigned long bits = code >> 6 * left;
            const unsigned long byte = more == 0     ? bits
                                       : left < more ? 0x80 | (bits & 0x3f)
                                                     : (0xff80 >> more & 0xff) | bits;
            same = *name && (unsigned char)*name++ == byte;
        }
    }
    *at += *at < end;
    return same && !*name;
}

/* The metadata is JSON, such as {"index_columns": ["firm", {"kind": "range", ...}], ...}. Only a
   string that lies directly in that list names a column. */
bool lr_arrow_is_index(const struct ArrowSchema *table, const char *name) {
    const lr_text json = find_metadata(table, "pandas");
    bool listing = false;
    size_t depth = 0;
    for (const char *at = json.bytes, *end = at ? at + json.length : at; at != end;) {
        const char symbol = *at++;
        if (symbol == '"' && depth == 1)
            listing = is_json_name(&at, end, "index_columns");
        else if (symbol == '"' && is_json_name(&at, end, name) && listing && depth == 2)
            return true;
        depth += symbol == '[' || symbol == '{';
        if ((symbol == ']' || symbol == '}') && --depth == 1 && listing)
            return false;
    }
    return false;
}
