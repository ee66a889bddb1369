/* Reading the cells of an Arrow column. Nothing under a null is followed, since it may be junk. */
#include "data/arrow.h"

#include "data/view_kind.h"

static bool bit_at(const void *bits, size_t at) {
    return ((const unsigned char *)bits)[at / 8] >> (at % 8) & 1;
}

static lr_cells cells_of(const lr_arrow_cells *cells, lr_row_list from) {
    const size_t size = lr_type_size(cells->type);
    return lr_listed_cells(cells->type,
                           (const char *)cells->array->buffers[1] + cells->offset * size,
                           (ptrdiff_t)size, from);
}

/* A signed integer of 32 or 64 bits. */
static int64_t integer_at(const char *cell, linreg_type type) {
    int32_t narrow;
    int64_t wide;
    if (type == LINREG_TYPE_I32)
        return memcpy(&narrow, cell, sizeof narrow), narrow;
    return memcpy(&wide, cell, sizeof wide), wide;
}

/* Whole seconds and the rest apart, so that an instant has the same bits in every unit. */
static double seconds_of(int64_t time, int64_t ticks) {
    if (ticks == 0)
        return (double)time * 86400;
    const int64_t whole = time / ticks;
    return (double)whole + (double)(time % ticks) / (double)ticks;
}

static double half_at(const char *cell) {
    uint16_t bits;
    memcpy(&bits, cell, sizeof bits);
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double odd_value(const lr_arrow_cells *cells, size_t row) {
    if (cells->layout == LR_ARROW_BITS)
        return bit_at(cells->array->buffers[1], cells->offset + row);
    if (cells->layout >= LR_ARROW_STRINGS)
        return NAN;
    const char *cell = cells_of(cells, (lr_row_list){row, NULL}).first;
    return cells->layout == LR_ARROW_HALVES
               ? half_at(cell)
               : seconds_of(integer_at(cell, cells->type), cells->ticks);
}

/* Lists the places of an array's null rows, among `count` up to LR_STEP, after those in `places`.
   Most bytes of the bitmap have none. */
static size_t list_nulls(const struct ArrowArray *array, size_t offset, lr_row_list from,
                         size_t count, uint16_t *places) {
    if (!lr_arrow_has_nulls(array))
        return 0;
    const unsigned char *valid = array->buffers[0];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t at = offset + lr_listed_row(from, i);
        if (!from.rows && valid[at / 8] == 0xff)
            i += 7 - at % 8;
        else if (!bit_at(valid, at))
            places[found++] = (uint16_t)i;
    }
    return found;
}

/* A step's rows, as rows of the cells that give the values. A row that is null, or whose code is
   not in the dictionary, is listed as a gap, and has some row of the dictionary. */
typedef struct {
    lr_row_list rows;
    bool readable; /* false for an empty dictionary */
    size_t strays, gaps;
    uint16_t places[4 * LR_STEP]; /* of the stray codes, and then of the nulls, which overrule */
    size_t codes[LR_STEP];
} step;

static void decode(const lr_arrow_column *column, lr_row_list from, size_t count, step *found) {
    const size_t length = (size_t)column->dictionary.array->length;
    double codes[LR_STEP];
    lr_cell_kernels()->convert(cells_of(&column->own, from), count, 1, 0, codes);
    for (size_t i = 0; i < count; i++) {
        const bool known = codes[i] >= 0 && codes[i] < (double)length;
        found->codes[i] = known ? (size_t)(int64_t)codes[i] : 0;
        if (!known)
            found->places[found->strays++] = (uint16_t)i;
    }
    found->rows = (lr_row_list){0, found->codes};
    found->readable = length > 0;
}

static void open_step(const lr_arrow_column *column, lr_row_list from, size_t count, step *found) {
    const lr_arrow_cells *own = &column->own, *dictionary = &column->dictionary;
    found->rows = from;
    found->readable = true;
    found->strays = 0;
    if (dictionary->array)
        decode(column, from, count, found);
    uint16_t *end = found->places + found->strays;
    if (dictionary->array && found->readable)
        end += list_nulls(dictionary->array, dictionary->offset, found->rows, count, end);
    if (column->parent)
        end += list_nulls(column->parent, (size_t)column->parent->offset, from, count, end);
    end += list_nulls(own->array, own->offset, from, count, end);
    found->gaps = (size_t)(end - found->places);
}

static void read_step(const lr_arrow_column *column, lr_row_list from, size_t count, double scale,
                      double shift, double *to) {
    const lr_arrow_cells *values = lr_arrow_values(column);
    step found;
    open_step(column, from, count, &found);
    if (found.readable && values->layout == LR_ARROW_NUMBERS)
        lr_cell_kernels()->convert(cells_of(values, found.rows), count, scale, shift, to);
    else
        for (size_t i = 0; found.readable && i < count; i++)
            to[i] = odd_value(values, lr_listed_row(found.rows, i)) * scale - shift;
    for (size_t k = 0; k < found.gaps; k++)
        to[found.places[k]] = k < found.strays ? INFINITY : NAN;
}

void lr_arrow_read(const lr_arrow_column *column, lr_row_list from, size_t count, double scale,
                   double shift, double *to) {
    for (size_t done = 0; done < count; done += LR_STEP) {
        read_step(column, from, lr_min(LR_STEP, count - done), scale, shift, to + done);
        from.first += LR_STEP;
    }
}

/* These two give a text with no bytes where the buffers contradict themselves. */
static lr_text string_at(const lr_arrow_cells *cells, size_t row) {
    const lr_cells offsets = cells_of(cells, (lr_row_list){0, NULL});
    const int64_t start = integer_at(lr_cell_at(offsets, row), cells->type);
    const int64_t end = integer_at(lr_cell_at(offsets, row + 1), cells->type);
    const size_t rows = (size_t)(cells->array->offset + cells->array->length) - cells->offset;
    const char *bytes = cells->array->buffers[2];
    if (start == end)
        return (lr_text){"", 0};
    if (!bytes || start < 0 || end < start ||
        end > integer_at(lr_cell_at(offsets, rows), cells->type))
        return (lr_text){NULL, 0};
    return (lr_text){bytes + start, (size_t)(end - start)};
}

/* A view is a length, and then up to 12 bytes or else 4 of them, a buffer's number and an offset.
 */
static lr_text string_view_at(const lr_arrow_cells *cells, size_t row) {
    const struct ArrowArray *array = cells->array;
    const char *view = (const char *)array->buffers[1] + 16 * (cells->offset + row);
    int32_t fields[4];
    memcpy(fields, view, sizeof fields);
    const int64_t length = fields[0], buffer = fields[2], start = fields[3];
    if (length >= 0 && length <= 12)
        return (lr_text){view + 4, (size_t)length};
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (length < 0 || start < 0 || buffer < 0 || buffer >= array->n_buffers - 3 ||
        !array->buffers[2 + buffer] ||
        start + length > integer_at(sizes + 8 * buffer, LINREG_TYPE_I64))
        return (lr_text){NULL, 0};
    return (lr_text){(const char *)array->buffers[2 + buffer] + start, (size_t)length};
}

static void read_texts(const lr_arrow_cells *values, lr_row_list from, size_t count, lr_ids *ids) {
    for (size_t i = 0; i < count; i++) {
        if (ids->states[i] != LR_ID_GOOD)
            continue;
        const size_t row = ids->keys[i] = lr_listed_row(from, i);
        ids->texts[i] = values->layout == LR_ARROW_STRINGS ? string_at(values, row)
                                                           : string_view_at(values, row);
        if (!ids->texts[i].bytes)
            lr_spoil_id(ids, i, LR_ID_BAD);
    }
}

bool lr_arrow_ids(const lr_arrow_column *column, lr_row_list from, size_t count, lr_ids *ids) {
    const lr_arrow_cells *values = lr_arrow_values(column);
    ids->is_text = lr_arrow_is_text(column);
    if (!ids->is_text && (values->layout != LR_ARROW_NUMBERS || !lr_is_long(values->type)))
        return false;
    step found;
    open_step(column, from, count, &found);
    for (size_t k = 0; k < found.gaps; k++)
        lr_spoil_id(ids, found.places[k], k < found.strays ? LR_ID_BAD : LR_ID_MISSING);
    if (ids->is_text)
        read_texts(values, found.rows, count, ids);
    else if (found.readable)
        lr_read_long_ids(cells_of(values, found.rows), count, ids);
    return true;
}
