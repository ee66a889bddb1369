/* Double-double arithmetic on vectors.

   A general double-double addition takes 8 operations. These sums take 2, by the extraction of
   Rump, Ogita and Oishi: the high part starts from an *anchor*, 4 times a bound on all the terms
   together. It then never moves by a factor of 2, so the difference of two successive values is
   exact, and what that difference lacks of the term goes to the low part. */
#ifndef LR_SIMD_DD_H
#define LR_SIMD_DD_H

#include "kernels/simd.h"

typedef struct {
    vec hi, lo;
} vec_dd;

/* Adding -0 changes nothing, so the compiler leaves it out. */
INLINE vec_dd alone(vec a) {
    return (vec_dd){a, splat(-0.0)};
}

INLINE vec_dd two_sum(vec a, vec b) {
    const vec sum = a + b, b_part = sum - a;
    return (vec_dd){sum, (a - (sum - b_part)) + (b - b_part)};
}

INLINE vec_dd anchored_add(vec_dd sum, vec_dd a) {
    const vec hi = sum.hi + a.hi;
    return (vec_dd){hi, sum.lo + ((a.hi - (hi - sum.hi)) + a.lo)};
}

/* sum + a (b + b_low) */
INLINE vec_dd anchored_add_product(vec_dd sum, vec a, vec b, vec b_low) {
    const vec hi = multiply_add(a, b, sum.hi);
    return (vec_dd){hi, sum.lo + multiply_add(a, b_low, product_less(a, b, hi - sum.hi))};
}

INLINE vec_dd times(vec a, vec_dd b) {
    const vec hi = a * b.hi;
    return (vec_dd){hi, multiply_add(a, b.lo, product_less(a, b.hi, hi))};
}

/* Its low part is left as it comes, and may be more than a rounding error of the high one. */
INLINE vec_dd loose_add(vec_dd a, vec_dd b) {
    const vec_dd sum = two_sum(a.hi, b.hi);
    return (vec_dd){sum.hi, sum.lo + (a.lo + b.lo)};
}

INLINE vec_dd add_dds(vec_dd a, vec_dd b) {
    const vec_dd sum = loose_add(a, b);
    return two_sum(sum.hi, sum.lo);
}

/* LANES double-doubles. Those of the first half go to the even lanes, and the rest to the odd. */
INLINE vec_dd load_dds(const lr_dd *from) {
    const vec a = load(from), b = load(from + LANES / 2);
    return (vec_dd){even_groups(a, b, 1), odd_groups(a, b, 1)};
}

INLINE void store_dds(lr_dd *to, vec_dd v) {
    store(&to->hi, even_groups(v.hi, v.lo, 1));
    store(&to[LANES / 2].hi, odd_groups(v.hi, v.lo, 1));
}

/* Adds the lanes of sums[k] to totals[k], for a `count` of up to LANES. */
static __attribute__((noinline, unused)) void add_each(const vec_dd *sums, size_t count,
                                                       lr_dd *totals) {
    vec_dd v[LANES];
    UNROLLED for (size_t k = 0; k < LANES; k++) {
        const size_t from =
            k / 2 + k % 2 * (LANES / 2); /* the order in which load_dds() has them */
        v[k] = sums[from < count ? from : 0];
    }
    UNROLLED for (int halving = 0; halving < HALVINGS; halving++) {
        const int step = 1 << halving;
        UNROLLED for (int k = 0; k < LANES; k += 2 * step) {
            const vec_dd a = v[k], b = v[k + step];
            v[k] = loose_add((vec_dd){even_groups(a.hi, b.hi, step), even_groups(a.lo, b.lo, step)},
                             (vec_dd){odd_groups(a.hi, b.hi, step), odd_groups(a.lo, b.lo, step)});
        }
    }
    if (count == LANES)
        store_dds(totals, add_dds(load_dds(totals), v[0]));
    for (size_t k = 0; count < LANES && k < count; k++) {
        const size_t lane = k % (LANES / 2) * 2 + k / (LANES / 2);
        totals[k] = lr_dd_add(totals[k], (lr_dd){v[0].hi[lane], v[0].lo[lane]});
    }
}

#endif
