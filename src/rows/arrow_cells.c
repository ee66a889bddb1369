/* Reading the cells of an Arrow column. Nothing under a null is followed, since it may be junk. */
#include "rows/arrow.h"

static bool bit_at(const void *bits, size_t at) {
    return ((const unsigned char *)bits)[at / 8] >> (at % 8) & 1;
}

/* Those of numbers, times or codes. */
static lr_cells cells_of(const lr_arrow_cells *cells, lr_row_list from) {
    const size_t size = cells->size;
    return lr_listed_cells(cells->type,
                           (const char *)cells->array->buffers[1] + cells->offset * size,
                           (ptrdiff_t)size, from);
}

/* A signed integer of 32 or 64 bits. */
static int64_t integer_at(const char *cell, size_t size) {
    int32_t narrow;
    int64_t wide;
    if (size == sizeof narrow)
        return memcpy(&narrow, cell, sizeof narrow), narrow;
    return memcpy(&wide, cell, sizeof wide), wide;
}

/* The digits of a decimal or a time, in two's complement. Of 256 bits, those above the low 128 come
   apart, as `*above` times 2^128. */
static lr_int128 digits_at(const lr_arrow_cells *cells, size_t row, lr_int128 *above) {
    const char *cell = cells_of(cells, (lr_row_list){row, NULL}).first;
    lr_int128 halves[2];
    *above = 0;
    if (cells->size <= sizeof(int64_t))
        return (lr_int128)integer_at(cell, cells->size) *
               (cells->layout == LR_ARROW_DAYS ? 86400 : 1);
    memcpy(halves, cell, cells->size);
    if (cells->size == sizeof *halves)
        return halves[0];
    const size_t low = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    if (__builtin_add_overflow(halves[1 - low], halves[low] < 0, above))
        *above = halves[1 - low]; /* which is past any decimal's 76 digits */
    return halves[low];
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
    if (cells->layout >= LR_ARROW_NULLS)
        return NAN;
    const char *cell = cells_of(cells, (lr_row_list){row, NULL}).first;
    if (cells->layout == LR_ARROW_HALVES)
        return half_at(cell);
    if (cells->layout == LR_ARROW_BYTES)
        return *cell != 0;
    lr_int128 above;
    const double value = lr_decimal_value(digits_at(cells, row, &above), cells->decimals);
    return above == 0 ? value : value + 0x1p128 * lr_decimal_value(above, cells->decimals);
}

/* The 64 bits from `at`, which must all be in the bitmap. */
static uint64_t word_at(const unsigned char *bitmap, size_t at) {
    const unsigned char *bytes = bitmap + at / 8;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        word = __builtin_bswap64(word);
    return at % 8 == 0 ? word : word >> at % 8 | (uint64_t)bytes[8] << (64 - at % 8);
}

static void mark_nulls(const struct ArrowArray *array, size_t offset, lr_row_list from,
                       size_t count, uint64_t *marks) {
    if (array->null_count == 0 || array->n_buffers < 1 || !array->buffers[0])
        return;
    size_t i = 0;
    for (; !from.rows && i + 64 <= count; i += 64)
        marks[i / 64] |= ~word_at(array->buffers[0], offset + from.first + i);
    for (; i < count; i++)
        lr_set_mark(marks, i, !bit_at(array->buffers[0], offset + lr_listed_row(from, i)));
}

static void mark_null_cells(const lr_arrow_cells *cells, lr_row_list from, size_t count,
                            uint64_t *marks) {
    if (cells->layout != LR_ARROW_NULLS)
        mark_nulls(cells->array, cells->offset, from, count, marks);
    for (size_t i = 0; cells->layout == LR_ARROW_NULLS && i < count; i++)
        lr_set_mark(marks, i, true);
}

static void mark_own_nulls(const lr_arrow_column *column, lr_row_list from, size_t count,
                           uint64_t *marks) {
    if (column->parent)
        mark_nulls(column->parent, (size_t)column->parent->offset, from, count, marks);
    mark_null_cells(&column->own, from, count, marks);
}

/* Up to LR_STEP rows, as rows of the cells that give the values. A stray is a code that is not in
   its dictionary. It stands as the dictionary's first row, and a null overrules it. */
typedef struct {
    lr_row_list rows;
    bool readable; /* false for an empty dictionary */
    uint64_t strays[LR_STEP / 64], nulls[LR_STEP / 64];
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
            lr_set_mark(found->strays, i, true);
    }
    found->rows = (lr_row_list){0, found->codes};
    found->readable = length > 0;
    if (found->readable)
        mark_null_cells(&column->dictionary, found->rows, count, found->nulls);
    for (size_t word = 0; word < LR_STEP / 64; word++)
        found->nulls[word] &= ~found->strays[word];
}

static void open_step(const lr_arrow_column *column, lr_row_list from, size_t count, step *found) {
    found->rows = from;
    found->readable = true;
    for (size_t word = 0; word < LR_STEP / 64; word++)
        found->strays[word] = found->nulls[word] = 0;
    if (column->dictionary.array)
        decode(column, from, count, found);
    mark_own_nulls(column, from, count, found->nulls);
}

static void read_step(const lr_arrow_column *column, step *found, size_t count, double scale,
                      double shift, double *to) {
    const lr_arrow_cells *values = lr_arrow_values(column);
    if (found->readable && values->layout == LR_ARROW_NUMBERS)
        lr_cell_kernels()->convert(cells_of(values, found->rows), count, scale, shift, to);
    else
        for (size_t i = 0; found->readable && i < count; i++)
            to[i] = odd_value(values, lr_listed_row(found->rows, i)) * scale - shift;
    for (size_t i = 0; lr_pop_mark(found->strays, count, &i);)
        to[i] = INFINITY;
    lr_fill_marked(NAN, found->nulls, count, to);
}

void lr_arrow_read(const lr_view *view, size_t col, lr_row_list from, size_t count, double scale,
                   double shift, double *to) {
    lr_arrow_column column;
    step found;
    if (lr_arrow_open(view, col, &column)) {
        lr_kernels()->fill(NAN, to, count);
        return;
    }
    for (size_t done = 0; done < count; done += LR_STEP, from.first += LR_STEP) {
        open_step(&column, from, lr_min(LR_STEP, count - done), &found);
        read_step(&column, &found, lr_min(LR_STEP, count - done), scale, shift, to + done);
    }
}

/* Halves, and a dictionary's numbers, have to be read to see whether they are NaN. */
void lr_arrow_mark(const lr_view *view, size_t col, lr_row_list from, size_t count,
                   uint64_t *marks) {
    lr_arrow_column column;
    if (lr_arrow_open(view, col, &column))
        return;
    if (!column.dictionary.array && column.own.layout != LR_ARROW_HALVES) {
        mark_own_nulls(&column, from, count, marks);
        if (lr_is_floating(column.own.type))
            lr_cell_kernels()->mark_nans(cells_of(&column.own, from), count, marks);
        return;
    }
    for (size_t done = 0; done < count; done += LR_STEP, from.first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, count - done);
        double cells[LR_STEP];
        step found;
        open_step(&column, from, rows, &found);
        for (size_t word = 0; word * 64 < rows; word++)
            marks[done / 64 + word] |= found.nulls[word];
        if (lr_arrow_values(&column)->layout < LR_ARROW_STRINGS) {
            read_step(&column, &found, rows, 1, 0, cells);
            lr_mark_doubles(cells, rows, marks + done / 64);
        }
    }
}

bool lr_arrow_ahead(const lr_view *view, size_t col, size_t first, size_t count, lr_ahead *link) {
    lr_arrow_column column;
    if (lr_arrow_open(view, col, &column) || column.own.layout == LR_ARROW_BITS ||
        column.own.layout >= LR_ARROW_NULLS)
        return false;
    *link = (lr_ahead){.span = cells_of(&column.own, (lr_row_list){first, NULL}).first,
                       .spans = 1,
                       .length = count * column.own.size};
    return true;
}

/* A string view is a length, and then either up to 12 bytes, or 4 of them, a buffer's number and an
   offset. Where the buffers contradict themselves, the result has no bytes. */
static lr_text string_view_at(const lr_arrow_cells *cells, size_t row) {
    const struct ArrowArray *array = cells->array;
    const char *view = (const char *)array->buffers[1] + cells->size * (cells->offset + row);
    int32_t fields[4];
    memcpy(fields, view, sizeof fields);
    const int64_t length = fields[0], buffer = fields[2], start = fields[3];
    if (length >= 0 && length <= 12)
        return (lr_text){view + 4, (size_t)length};
    const char *sizes = array->buffers[array->n_buffers - 1];
    if (length < 0 || start < 0 || buffer < 0 || buffer >= array->n_buffers - 3 ||
        !array->buffers[2 + buffer] || start + length > integer_at(sizes + 8 * buffer, 8))
        return (lr_text){NULL, 0};
    return (lr_text){(const char *)array->buffers[2 + buffer] + start, (size_t)length};
}

static void read_texts(const lr_arrow_cells *values, lr_row_list from, size_t count, lr_ids *ids) {
    const struct ArrowArray *array = values->array;
    const size_t size = values->size;
    const bool views = values->layout == LR_ARROW_STRING_VIEWS;
    const char *offsets = (const char *)array->buffers[1] + values->offset * size;
    const char *bytes = array->buffers[2];
    const size_t rows = (size_t)(array->offset + array->length) - values->offset;
    const int64_t last = bytes && !views ? integer_at(offsets + rows * size, size) : 0;
    for (size_t i = 0; i < count; i++) {
        if (ids->states[i] != LR_ID_GOOD)
            continue;
        const size_t row = lr_listed_row(from, i);
        lr_text text = {NULL, 0};
        if (views) {
            text = string_view_at(values, row);
        } else {
            const int64_t start = integer_at(offsets + row * size, size);
            const int64_t end = integer_at(offsets + (row + 1) * size, size);
            if (start >= 0 && start < end && end <= last)
                text = (lr_text){bytes + start, (size_t)(end - start)};
            else if (start == end)
                text.bytes = "";
        }
        ids->texts[i] = text;
        if (!text.bytes)
            lr_refuse_id(ids, i, LR_ID_BAD);
    }
}

/* Times keep their own unit. A decimal of 128 bits or more takes only the places that its cells
   use, since a database's ids often come with many more. */
static void read_decimal_ids(const lr_arrow_cells *values, lr_row_list from, size_t count,
                             lr_ids *ids) {
    const int most =
        values->decimals < 0 ? 0 : (int)lr_min((size_t)values->decimals, LR_MOST_DECIMALS);
    ids->type.decimals = values->size <= sizeof(int64_t) ? most : 0;
    for (size_t i = 0; i < count; i++) {
        if (ids->states[i] != LR_ID_GOOD)
            continue;
        lr_int128 above;
        const lr_int128 digits = digits_at(values, lr_listed_row(from, i), &above);
        lr_id_type type = ids->type;
        while (type.decimals <= most &&
               !lr_key_of_decimal(digits, values->decimals, type, &ids->keys[i]))
            type.decimals++;
        if (above != 0 || type.decimals > most)
            lr_refuse_id(ids, i, LR_ID_BAD);
        else
            lr_convert_ids(ids, i, type);
    }
}

bool lr_arrow_ids(const lr_view *view, size_t col, lr_row_list from, size_t count, lr_ids *ids) {
    lr_arrow_column column;
    if (lr_arrow_open(view, col, &column))
        return false;
    const lr_arrow_cells *values = lr_arrow_values(&column);
    ids->is_text = values->layout >= LR_ARROW_STRINGS;
    ids->are_truths = lr_arrow_is_truth(values);
    const bool decimal = values->layout == LR_ARROW_DECIMALS;
    if (!ids->is_text && !decimal &&
        (values->layout != LR_ARROW_NUMBERS || !lr_is_long(values->type)))
        return false;
    step found;
    open_step(&column, from, count, &found);
    for (size_t i = 0; lr_pop_mark(found.strays, count, &i);)
        lr_refuse_id(ids, i, LR_ID_BAD);
    for (size_t i = 0; lr_pop_mark(found.nulls, count, &i);)
        lr_refuse_id(ids, i, LR_ID_MISSING);
    if (!found.readable)
        return true;
    if (ids->is_text)
        read_texts(values, found.rows, count, ids);
    else if (decimal)
        read_decimal_ids(values, found.rows, count, ids);
    else
        lr_read_long_ids(cells_of(values, found.rows), count, ids);
    return true;
}
