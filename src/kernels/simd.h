/* The vector type of the instruction set being compiled for, and the few operations on it that the
   compilers' vector extensions lack. */
#ifndef LR_SIMD_H
#define LR_SIMD_H

#include "base/dd.h"

#include <stdint.h>
#include <string.h>

/* NATIVE names an x86 intrinsic of the right width, and EACH_LANE lists f(lane, step). */
#if defined(__AVX512F__)
#define LANES 8
#define NATIVE(operation) _mm512_##operation##_pd
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s), f(4, s), f(5, s), f(6, s), f(7, s)
#elif defined(__AVX2__)
#define LANES 4
#define NATIVE(operation) _mm256_##operation##_pd
#define EACH_LANE(f, s) f(0, s), f(1, s), f(2, s), f(3, s)
#else
#define LANES 2
#define EACH_LANE(f, s) f(0, s), f(1, s)
#ifdef __SSE2__
#define NATIVE(operation) _mm_##operation##_pd
#endif
#endif

#ifdef NATIVE
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

typedef double vec __attribute__((vector_size(LANES * sizeof(double))));
typedef float vec_f32 __attribute__((vector_size(LANES * sizeof(float))));
typedef int64_t vec_bits __attribute__((vector_size(LANES * sizeof(double))));

/* A function whose size arguments are constants at each call, so that its UNROLLED loops become
   straight code on registers. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

/* With memcpy(), GCC moves a vector as integers, and may then pass it through the stack. */
typedef vec unaligned_vec __attribute__((aligned(1), may_alias));

INLINE vec load(const void *from) {
    return *(const unaligned_vec *)from;
}

INLINE vec load_f32(const void *from) {
    vec_f32 v;
    memcpy(&v, from, sizeof v);
    return __builtin_convertvector(v, vec);
}

INLINE void store(double *to, vec v) {
    *(unaligned_vec *)to = v;
}

/* Keeps the compiler from loading a vector again for each of its uses. */
INLINE vec in_register(vec v) {
#ifdef NATIVE
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* Hides how an address was made, so that the compiler doesn't make it again inside a loop. */
INLINE const double *pinned(const double *address) {
    __asm__("" : "+r"(address));
    return address;
}

INLINE vec splat(double a) {
    return a - (vec){0};
}

/* a where the mask of a comparison holds, and b elsewhere. */
INLINE vec choose(vec_bits mask, vec a, vec b) {
    return (vec)((mask & (vec_bits)a) | (~mask & (vec_bits)b));
}

/* Bit k says whether the mask holds in lane k. */
INLINE uint64_t lane_bits(vec_bits mask) {
#if LANES == 8
    return _mm512_movepi64_mask((__m512i)mask);
#elif defined(NATIVE)
    return (uint64_t)NATIVE(movemask)((vec)mask);
#else
    return (uint64_t)(mask[0] & 1) | (uint64_t)(mask[1] & 2);
#endif
}

INLINE vec_bits is_nan(vec a) {
    return (vec_bits)(a != a); /* NOLINT(misc-redundant-expression) */
}

INLINE vec magnitude(vec a) {
    return (vec)((vec_bits)a & INT64_MAX);
}

#ifdef NATIVE
INLINE vec lesser(vec a, vec b) {
    return NATIVE(min)(a, b);
}

INLINE vec greater(vec a, vec b) {
    return NATIVE(max)(a, b);
}

INLINE vec root(vec a) {
    return NATIVE(sqrt)(a);
}
#else
INLINE vec lesser(vec a, vec b) {
    return choose((vec_bits)(a < b), a, b);
}

INLINE vec greater(vec a, vec b) {
    return choose((vec_bits)(a > b), a, b);
}

INLINE vec root(vec a) {
    return (vec){sqrt(a[0]), sqrt(a[1])};
}
#endif

/* multiply_add() is a b + c, fused if that is fast. product_less() is a b - c with the product
   exact, for a c that is near it. */
#if defined(__FMA__) || defined(__aarch64__)
INLINE vec multiply_add(vec a, vec b, vec c) {
#ifdef NATIVE
    return NATIVE(fmadd)(a, b, c);
#else
    return (vec)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
#endif
}

INLINE vec product_less(vec a, vec b, vec c) {
    return multiply_add(a, b, -c);
}
#else
INLINE vec multiply_add(vec a, vec b, vec c) {
    return a * b + c;
}

/* Dekker's product, from halves of 26 bits whose products are exact. */
INLINE vec product_less(vec a, vec b, vec c) {
    const vec a_big = a * (0x1p27 + 1), a_hi = a_big - (a_big - a), a_lo = a - a_hi;
    const vec b_big = b * (0x1p27 + 1), b_hi = b_big - (b_big - b), b_lo = b - b_hi;
    const vec product = a * b;
    return (product - c) + (((a_hi * b_hi - product) + a_hi * b_lo + a_lo * b_hi) + a_lo * b_lo);
}
#endif

#ifdef __clang__
#define SHUFFLE(a, b, f, s) __builtin_shufflevector(a, b, EACH_LANE(f, s))
#else
#define SHUFFLE(a, b, f, s) __builtin_shuffle(a, b, (vec_bits){EACH_LANE(f, s)})
#endif
#define EVEN_GROUPS(lane, s) ((lane) & (s) ? LANES + (lane) - (s) : (lane))
#define ODD_GROUPS(lane, s) ((lane) & (s) ? LANES + (lane) : ((lane) + (s)) % LANES)
#define BUTTERFLY(a, b, f, step)                                                                   \
    ((step) == 1 ? SHUFFLE(a, b, f, 1) : (step) == 2 ? SHUFFLE(a, b, f, 2) : SHUFFLE(a, b, f, 4))

/* Cut into groups of `step` lanes, a = a0 a1 a2 a3 and b = b0 b1 b2 b3 give a0 b0 a2 b2. */
INLINE vec even_groups(vec a, vec b, int step) {
    return BUTTERFLY(a, b, EVEN_GROUPS, step);
}

/* And these give a1 b1 a3 b3. */
INLINE vec odd_groups(vec a, vec b, int step) {
    return BUTTERFLY(a, b, ODD_GROUPS, step);
}

enum {
    HALVINGS = LANES == 8 ? 3 : LANES / 2
};

INLINE void transpose_square(vec v[LANES]) {
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        const int step = 1 << halving;
        UNROLLED for (int k = 0; k < LANES; k++) {
            if (k & step)
                continue;
            const vec a = v[k], b = v[k + step];
            v[k] = even_groups(a, b, step);
            v[k + step] = odd_groups(a, b, step);
        }
    }
}

/* Lane k of the result is the sum of v[k]. It spoils v. */
INLINE vec sum_each(vec v[LANES]) {
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        const int step = 1 << halving;
        UNROLLED for (int k = 0; k < LANES; k += 2 * step) {
            v[k] = even_groups(v[k], v[k + step], step) + odd_groups(v[k], v[k + step], step);
        }
    }
    return v[0];
}

INLINE double sum_of(vec v) {
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        v += odd_groups(v, v, 1 << halving);
    }
    return v[0];
}

INLINE double most_of(vec v) {
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        v = greater(v, odd_groups(v, v, 1 << halving));
    }
    return v[0];
}

#endif
