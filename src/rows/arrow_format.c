/* What an Arrow array's format says of its buffers, and checking that they are there. */
#include "rows/arrow.h"

#include "rows/view_kind.h"

static const struct {
    const char *format; /* how it starts: a timestamp's zone follows, and changes nothing */
    lr_arrow_layout layout;
    linreg_type type;
    int64_t ticks;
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
    {"u", LR_ARROW_STRINGS, LINREG_TYPE_I32, 0},
    {"U", LR_ARROW_STRINGS, LINREG_TYPE_I64, 0},
    {"vu", LR_ARROW_STRING_VIEWS, LINREG_TYPE_I32, 0},
    {"tdD", LR_ARROW_TIMES, LINREG_TYPE_I32, 0},
    {"tdm", LR_ARROW_TIMES, LINREG_TYPE_I64, 1000},
    {"tss:", LR_ARROW_TIMES, LINREG_TYPE_I64, 1},
    {"tsm:", LR_ARROW_TIMES, LINREG_TYPE_I64, 1000},
    {"tsu:", LR_ARROW_TIMES, LINREG_TYPE_I64, 1000000},
    {"tsn:", LR_ARROW_TIMES, LINREG_TYPE_I64, 1000000000},
};

static bool has_format(const char *format, const char *start) {
    for (; *start && *start == *format; start++, format++)
        if (*start == ':')
            return true;
    return *start == *format;
}

static bool has_buffers(const lr_arrow_cells *cells) {
    const struct ArrowArray *array = cells->array;
    const int64_t needed = cells->layout >= LR_ARROW_STRINGS ? 3 : 2;
    if (array->n_buffers < needed || !array->buffers || (array->length > 0 && !array->buffers[1]))
        return false;
    return cells->layout != LR_ARROW_STRING_VIEWS || array->n_buffers == 3 ||
           array->buffers[array->n_buffers - 1]; /* the sizes of those that hold long strings */
}

static const char *open_cells(const struct ArrowSchema *schema, const struct ArrowArray *array,
                              size_t first, size_t rows, lr_arrow_cells *cells) {
    if (!schema || !schema->format || !array)
        return "has a NULL for its schema, format or array";
    size_t k = 0;
    while (k < sizeof formats / sizeof *formats && !has_format(schema->format, formats[k].format))
        k++;
    if (k == sizeof formats / sizeof *formats)
        return lr_unknown_type;
    *cells = (lr_arrow_cells){array, (size_t)array->offset + first, formats[k].layout,
                              formats[k].type, formats[k].ticks};
    if ((uint64_t)array->offset > LR_MOST_ELEMENTS / 4 ||
        (uint64_t)array->length > LR_MOST_ELEMENTS / 4 || (size_t)array->length < first + rows)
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
