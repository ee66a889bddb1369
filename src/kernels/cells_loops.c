/* See cells.h. The loops are plain and have no branches, for the compiler to vectorise. */
#include "kernels/cells.h"

#include "kernels/simd.h"

#define CASE(name, type)                                                                           \
    case LINREG_TYPE_##name: {                                                                     \
        type value;                                                                                \
        memcpy(&value, cell, sizeof value);                                                        \
        return (double)value;                                                                      \
    }

INLINE double value_at(const char *cell, linreg_type type) {
    switch (type) {
        CASE(F64, double)
        CASE(F32, float)
        CASE(I8, int8_t)
        CASE(I16, int16_t)
        CASE(I32, int32_t)
        CASE(I64, int64_t)
        CASE(U8, uint8_t)
        CASE(U16, uint16_t)
        CASE(U32, uint32_t)
        CASE(U64, uint64_t)
    }
    return NAN;
}

INLINE void convert_as(lr_cells from, linreg_type type, size_t count, double scale, double shift,
                       double *restrict to) {
    const size_t size = lr_type_size(type);
    if (!from.rows && from.stride == (ptrdiff_t)size)
        for (size_t i = 0; i < count; i++)
            to[i] = value_at(from.first + i * size, type) * scale - shift;
    else
        for (size_t i = 0; i < count; i++)
            to[i] = value_at(lr_cell_at(from, i), type) * scale - shift;
}

#undef CASE
#define CASE(name)                                                                                 \
    case LINREG_TYPE_##name:                                                                       \
        convert_as(from, LINREG_TYPE_##name, count, scale, shift, to);                             \
        break;

static void convert(lr_cells from, size_t count, double scale, double shift, double *to) {
    switch (from.type) {
        CASE(F64)
        CASE(F32)
        CASE(I8)
        CASE(I16)
        CASE(I32)
        CASE(I64)
        CASE(U8)
        CASE(U16)
        CASE(U32)
        CASE(U64)
    }
}

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Adding this rounds a number below 2^51 to a whole one, which the low bits then hold. */
static const double rounder = 0x1.8p52;

/* Zero just if a finite value is unchanged by that. */
INLINE uint64_t fraction_of(double value) {
    return bits_of((value + rounder) - rounder - value) << 1;
}

static bool keys(const double *restrict from, size_t count, uint64_t *restrict to) {
    uint64_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t whole = bits_of(from[i] + rounder) - bits_of(rounder);
        wrong |= fraction_of(from[i]) | (whole + ((uint64_t)1 << 51)) >> 52;
        to[i] = whole + ((uint64_t)1 << 63);
    }
    return wrong == 0;
}

static bool levels(const double *restrict from, size_t count, size_t known, uint32_t *restrict to) {
    uint32_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t whole = bits_of(from[i] + rounder) - bits_of(rounder);
        const uint64_t rest = fraction_of(from[i]) | whole >> 32;
        const uint32_t bad =
            (((uint32_t)rest | (uint32_t)(rest >> 32)) != 0) | ((uint32_t)whole >= (uint32_t)known);
        to[i] = (uint32_t)whole | -bad;
        wrong |= bad;
    }
    return wrong == 0;
}

INLINE void mark_nans_as(lr_cells from, linreg_type type, size_t count, uint64_t *marks) {
    const size_t size = lr_type_size(type);
    size_t i = 0;
    for (; !from.rows && from.stride == (ptrdiff_t)size && i + 64 <= count; i += 64) {
        uint64_t word = 0;
        UNROLLED for (size_t k = 0; k < 64; k += LANES) {
            const void *at = from.first + (i + k) * size;
            const vec cells = type == LINREG_TYPE_F64 ? load(at) : load_f32(at);
            word |= lane_bits(is_nan(cells)) << k;
        }
        marks[i / 64] |= word;
    }
    for (; i < count; i++)
        lr_set_mark(marks, i, isnan(value_at(lr_cell_at(from, i), type)));
}

static void mark_nans(lr_cells from, size_t count, uint64_t *marks) {
    if (from.type == LINREG_TYPE_F64)
        mark_nans_as(from, LINREG_TYPE_F64, count, marks);
    else
        mark_nans_as(from, LINREG_TYPE_F32, count, marks);
}

static void arithmetic(char symbol, const double *a, const double *b, size_t count, double *to) {
#define OPERATE(x, y)                                                                              \
    (symbol == '+' ? (x) + (y) : symbol == '-' ? (x) - (y) : symbol == '*' ? (x) * (y) : (x) / (y))
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        store(to + i, OPERATE(load(a + i), load(b + i)));
    for (; i < count; i++)
        to[i] = OPERATE(a[i], b[i]);
#undef OPERATE
}

const lr_cell_kernel_set LR_KERNELS_OF(lr_cell_kernels) = {convert, keys, levels, mark_nans,
                                                           arithmetic};
