/* What an Arrow schema says of an array, and checking that the array's buffers are there. */
#include "rows/arrow.h"

#include <limits.h>
#include <stdlib.h>

static bool is_struct(const struct ArrowSchema *schema) {
    return schema->format && strcmp(schema->format, "+s") == 0;
}

static bool has_name(const struct ArrowSchema *schema) {
    return schema && schema->name && *schema->name;
}

linreg_matrix linreg_arrow(const struct ArrowSchema *schema, const struct ArrowArray *array) {
    const bool live = schema && array && schema->release && array->release;
    const bool table = live && is_struct(schema);
    lr_view view = {LR_VIEW_ARROW, array, live ? (size_t)array->length : 0,
                    table ? (size_t)schema->n_children : 1, .schema = schema};
    view.is_table = table || !live; /* so that it is refused for that, and not its width */
    view.is_named = live && !table && has_name(schema);
    for (int64_t j = 0; table && schema->children && j < schema->n_children && !view.is_named; j++)
        view.is_named = has_name(schema->children[j]);
    return (lr_both_forms){.view = view}.matrix;
}

linreg_status lr_check_arrow(const lr_view *view, const char *name) {
    const struct ArrowSchema *schema = view->schema;
    const struct ArrowArray *array = view->values;
    const size_t cols = lr_source_cols(view);
    if (!schema || !array || !schema->release || !array->release)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the Arrow %s of %s %s",
                       schema && (!array || schema->release) ? "array" : "schema", name,
                       schema && array ? "has been released" : "is NULL");
    if (lr_max((size_t)array->length, (size_t)array->offset) > LR_MOST_ELEMENTS / 4)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the Arrow array of %s has the length %lld and the offset %lld", name,
                       (long long)array->length, (long long)array->offset);
    if ((size_t)array->length != lr_source_rows(view) || is_struct(schema) != view->is_table)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the Arrow array of %s has changed since its view was made", name);
    if (!view->is_table)
        return LINREG_OK;
    if (schema->n_children != array->n_children || (size_t)schema->n_children != cols ||
        cols > LR_MOST_ELEMENTS)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the Arrow schema of %s has %lld columns, but its array has %lld", name,
                       (long long)schema->n_children, (long long)array->n_children);
    bool sound = (array->buffers || array->n_buffers == 0) &&
                 (cols == 0 || (schema->children && array->children));
    for (size_t j = 0; sound && j < cols; j++)
        sound = schema->children[j] != NULL;
    return sound ? LINREG_OK
                 : LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "the Arrow struct of %s has a NULL for its buffers or a child", name);
}

static const struct ArrowSchema *schema_of(const lr_view *view, size_t col) {
    return view->is_table ? view->schema->children[col] : view->schema;
}

const char *lr_arrow_name(const lr_view *view, size_t col) {
    const char *name = schema_of(view, col)->name;
    return !view->is_named ? NULL : name ? name : "";
}

/* "d:precision,scale", and then ",bits" unless those are 128. */
static bool read_decimal_format(const char *format, lr_arrow_cells *cells) {
    char *next;
    const long precision = strtol(format + 2, &next, 10);
    const long scale = *next == ',' ? strtol(next + 1, &next, 10) : LONG_MAX;
    const long bits = *next == ',' ? strtol(next + 1, &next, 10) : 128;
    cells->layout = LR_ARROW_DECIMALS;
    cells->decimals = (int)scale;
    cells->size = (size_t)bits / 8;
    return !*next && precision > 0 && scale >= -200 && scale <= 200 &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

/* "t", then d, s, t or D for a date, a timestamp, a time of day or a duration, and then the unit. A
   timestamp's zone follows a colon, and changes nothing. */
static bool read_time_format(const char *format, lr_arrow_cells *cells) {
    static const char units[] = "smun";
    if (!format[1] || !format[2] || format[3] != (format[1] == 's' ? ':' : '\0'))
        return false;
    const char *unit = strchr(units, format[2]);
    const bool days = format[1] == 'd' && format[2] == 'D';
    cells->layout = days ? LR_ARROW_DAYS : LR_ARROW_DECIMALS;
    cells->decimals = unit ? 3 * (int)(unit - units) : 0;
    cells->size = days || (format[1] == 't' && cells->decimals <= 3) ? 4 : 8;
    return format[1] == 'd' ? days || format[2] == 'm' : unit && strchr("stD", format[1]);
}

/* A column is opened for every block, so a format of one letter is looked up directly. */
static bool read_format(const char *format, lr_arrow_cells *cells) {
    static const struct {
        unsigned char size, type, layout;
    } letters[256] = {['g'] = {8, LINREG_TYPE_F64, LR_ARROW_NUMBERS},
                      ['f'] = {4, LINREG_TYPE_F32, LR_ARROW_NUMBERS},
                      ['c'] = {1, LINREG_TYPE_I8, LR_ARROW_NUMBERS},
                      ['C'] = {1, LINREG_TYPE_U8, LR_ARROW_NUMBERS},
                      ['s'] = {2, LINREG_TYPE_I16, LR_ARROW_NUMBERS},
                      ['S'] = {2, LINREG_TYPE_U16, LR_ARROW_NUMBERS},
                      ['i'] = {4, LINREG_TYPE_I32, LR_ARROW_NUMBERS},
                      ['I'] = {4, LINREG_TYPE_U32, LR_ARROW_NUMBERS},
                      ['l'] = {8, LINREG_TYPE_I64, LR_ARROW_NUMBERS},
                      ['L'] = {8, LINREG_TYPE_U64, LR_ARROW_NUMBERS},
                      ['u'] = {4, LINREG_TYPE_I32, LR_ARROW_STRINGS},
                      ['U'] = {8, LINREG_TYPE_I64, LR_ARROW_STRINGS},
                      ['b'] = {1, LINREG_TYPE_U8, LR_ARROW_BITS},
                      ['e'] = {2, LINREG_TYPE_U16, LR_ARROW_HALVES},
                      ['n'] = {1, LINREG_TYPE_U8, LR_ARROW_NULLS},
                      ['v'] = {16, LINREG_TYPE_I32, LR_ARROW_STRING_VIEWS}};
    const unsigned char letter = (unsigned char)format[0];
    cells->size = letters[letter].size;
    cells->type = cells->size > 0 ? (linreg_type)letters[letter].type : LINREG_TYPE_I64;
    cells->layout = (lr_arrow_layout)letters[letter].layout;
    if (cells->size > 0)
        return letter == 'v' ? strcmp(format, "vu") == 0 : !format[1];
    if (letter == 't')
        return read_time_format(format, cells);
    return strncmp(format, "d:", 2) == 0 && read_decimal_format(format, cells);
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

/* An extension's storage doesn't say what its cells mean, so only a known one is read. */
static bool read_type(const struct ArrowSchema *schema, lr_arrow_cells *cells) {
    const bool known = read_format(schema->format, cells);
    const lr_text extension = schema->metadata ? extension_of(schema) : (lr_text){NULL, 0};
    if (!known || !extension.bytes)
        return known;
    cells->layout = LR_ARROW_BYTES;
    return lr_same_text(extension, lr_text_of("arrow.bool8")) && *schema->format == 'c';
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

static inline const char *open_cells(const struct ArrowSchema *schema,
                                     const struct ArrowArray *array, size_t first, size_t rows,
                                     lr_arrow_cells *cells) {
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

const char *lr_arrow_open(const lr_view *view, size_t col, lr_arrow_column *column) {
    const struct ArrowSchema *schema = schema_of(view, col);
    const struct ArrowArray *parent = column->parent = view->is_table ? view->values : NULL;
    const struct ArrowArray *array = parent ? parent->children[col] : view->values;
    column->dictionary.array = NULL;
    const char *problem = open_cells(schema, array, parent ? (size_t)parent->offset : 0,
                                     lr_source_rows(view), &column->own);
    if (problem || !schema->dictionary)
        return problem;
    if (column->own.layout != LR_ARROW_NUMBERS || lr_is_floating(column->own.type) ||
        schema->dictionary->dictionary)
        return lr_unknown_type;
    return open_cells(schema->dictionary, array->dictionary, 0, 0, &column->dictionary);
}

static unsigned kind_of(const lr_arrow_column *column) {
    const lr_arrow_cells *values = lr_arrow_values(column);
    const bool coded = column->dictionary.array != NULL;
    if (values->layout >= LR_ARROW_STRINGS)
        return coded ? LR_CELLS_TEXT_ENTRIES : LR_CELLS_STRINGS;
    if (coded && values->layout == LR_ARROW_NUMBERS && !lr_is_floating(values->type))
        return LR_CELLS_INTEGER_ENTRIES;
    if (values->layout == LR_ARROW_NULLS)
        return 0;
    return lr_arrow_is_truth(values) ? LR_CELLS_TRUTHS : LR_CELLS_NUMBERS;
}

/* A type is called by its extension's name, or else by the format of its values. */
void lr_arrow_describe(const lr_view *view, size_t col, lr_column_facts *facts) {
    lr_arrow_column column;
    const struct ArrowSchema *schema = schema_of(view, col), *entries = schema->dictionary;
    const char *problem = lr_arrow_open(view, col, &column);
    if (entries && !entries->dictionary && !extension_of(schema).bytes)
        schema = entries;
    if (!problem) {
        facts->kinds |= kind_of(&column) | (*schema->format == 't' ? LR_CELLS_TIMES : 0U);
    } else if (!facts->problem) {
        const lr_text extension = extension_of(schema);
        facts->problem = problem;
        facts->type = extension.bytes || !schema->format ? extension : lr_text_of(schema->format);
    }
}

/* The slices of one long array each come with all of its dictionary. */
static bool is_same_memory(const struct ArrowArray *a, const struct ArrowArray *b) {
    bool same = a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers;
    for (int64_t k = 0; same && a->length > 0 && k < a->n_buffers; k++)
        same = a->buffers[k] == b->buffers[k];
    return same;
}

bool lr_next_dictionary(const lr_view *view, size_t col, lr_view *entries) {
    lr_arrow_column column;
    if (lr_arrow_open(view, col, &column) || !(kind_of(&column) & LR_CELLS_ENTRIES) ||
        (entries->values && is_same_memory(entries->values, column.dictionary.array)))
        return false;
    *entries =
        (lr_view){LR_VIEW_ARROW, column.dictionary.array, (size_t)column.dictionary.array->length,
                  1, .schema = schema_of(view, col)->dictionary};
    return true;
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
bool lr_arrow_is_index(const lr_view *view, size_t col) {
    const char *name = lr_arrow_name(view, col);
    const lr_text json =
        name && view->is_table ? find_metadata(view->schema, "pandas") : (lr_text){0};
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
