/* Double-double arithmetic: a number as the unevaluated sum of two doubles, good to about 106 bits.
   The algorithms are Knuth's and Dekker's. They need floating-point contraction turned off. */
#ifndef LR_DD_H
#define LR_DD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    double hi, lo;
} lr_dd;

static inline lr_dd lr_dd_of(double a) {
    return (lr_dd){a, 0};
}

/* a + b, exactly. */
static inline lr_dd lr_two_sum(double a, double b) {
    const double sum = a + b, b_part = sum - a;
    return (lr_dd){sum, (a - (sum - b_part)) + (b - b_part)};
}

/* a b + c, rounded once. Outside the kernels fma() is a call, which costs more than the arithmetic
 * around it. */
static inline double lr_fused(double a, double b, double c) {
#if defined(__x86_64__) && !defined(__FMA__)
    if (__builtin_expect(__builtin_cpu_supports("fma") != 0, 1)) {
        __asm__ volatile("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
        return c;
    }
#endif
    return fma(a, b, c);
}

/* a * b, exactly. */
static inline lr_dd lr_two_product(double a, double b) {
    const double product = a * b;
    return (lr_dd){product, lr_fused(a, b, -product)};
}

/* The error is about 2^-106 of the larger operand. */
static inline lr_dd lr_dd_add(lr_dd a, lr_dd b) {
    const lr_dd sum = lr_two_sum(a.hi, b.hi);
    return lr_two_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

static inline lr_dd lr_dd_subtract(lr_dd a, lr_dd b) {
    return lr_dd_add(a, (lr_dd){-b.hi, -b.lo});
}

static inline lr_dd lr_dd_multiply(lr_dd a, lr_dd b) {
    const lr_dd product = lr_two_product(a.hi, b.hi);
    const double lo = product.lo + (a.hi * b.lo + a.lo * b.hi), hi = product.hi + lo;
    return (lr_dd){hi, lo - (hi - product.hi)};
}

static inline lr_dd lr_dd_divide(lr_dd a, lr_dd b) {
    const double quotient = a.hi / b.hi;
    const double rest = (lr_fused(-quotient, b.hi, a.hi) + a.lo) - quotient * b.lo;
    return lr_two_sum(quotient, rest / b.hi);
}

/* a times a power of two. */
static inline lr_dd lr_dd_scale(lr_dd a, double power) {
    return (lr_dd){a.hi * power, a.lo * power};
}

/* The power of two that brings a magnitude to between 1 and 2, as far as both it and its reciprocal
   stay normal. It is 1 for 0. */
static inline double lr_unit_scale(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    const uint64_t exponent = bits >> 52 & 0x7ff;
    bits = (2046 - (exponent < 1 ? 1 : exponent > 2045 ? 2045 : exponent)) << 52;
    double scale;
    memcpy(&scale, &bits, sizeof scale);
    return magnitude == 0 ? 1 : scale;
}

#endif
