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

/* Rounded to a common anchor's last place, the lanes' high parts add up exactly. */
INLINE lr_dd exact_sum_of(vec_dd v) {
    const vec anchor = splat(4 * sum_of(magnitude(v.hi)));
    const vec_dd sum = anchored_add(alone(anchor), v);
    return (lr_dd){sum_of(sum.hi - anchor), sum_of(sum.lo)};
}

INLINE vec_dd anchored_add_dd_product(vec_dd sum, vec_dd a, vec_dd b) {
    const vec hi = multiply_add(a.hi, b.hi, sum.hi);
    const vec rest = multiply_add(a.hi, b.lo, product_less(a.hi, b.hi, hi - sum.hi));
    return (vec_dd){hi, sum.lo + multiply_add(a.lo, b.hi, rest)};
}

#endif
