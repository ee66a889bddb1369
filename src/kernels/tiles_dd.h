/* Double-double arithmetic where no bound on the terms is known beforehand, and on a tile's lanes.
   Part of tiles_loops.c. */
#ifndef LR_TILES_DD_H
#define LR_TILES_DD_H

#include "kernels/simd_dd.h"
#include "kernels/tiles.h"

/* Repeats a statement for each vector of a tile, whose first lane is `at`. */
#define EACH_VECTOR(at) for (size_t at = 0; (at) < LR_TILE; (at) += LANES)

INLINE vec_dd load_dd(const lr_lanes_dd *from, size_t at) {
    return (vec_dd){load(from->hi + at), load(from->lo + at)};
}

INLINE void store_dd(lr_lanes_dd *to, size_t at, vec_dd a) {
    store(to->hi + at, a.hi);
    store(to->lo + at, a.lo);
}

/* a where the mask of a comparison holds, and 0 elsewhere. */
INLINE vec only(vec_bits mask, vec a) {
    return (vec)(mask & (vec_bits)a);
}

INLINE vec_dd only_dd(vec_bits mask, vec_dd a) {
    return (vec_dd){only(mask, a.hi), only(mask, a.lo)};
}

INLINE vec_dd choose_dd(vec_bits mask, vec_dd a, vec_dd b) {
    return (vec_dd){choose(mask, a.hi, b.hi), choose(mask, a.lo, b.lo)};
}

/* Every bit set is a NaN. */
INLINE vec nan_where(vec_bits mask, vec a) {
    return (vec)(mask | (vec_bits)a);
}

INLINE bool any(vec_bits mask) {
    return sum_of(only(mask, splat(1))) > 0;
}

INLINE vec_dd negated(vec_dd a) {
    return (vec_dd){-a.hi, -a.lo};
}

/* The sums below leave a low part that is small only beside their terms. This makes it small beside
   the high part, as a factor's must be. */
INLINE vec_dd normalised(vec_dd a) {
    return two_sum(a.hi, a.lo);
}

INLINE vec_dd plus(vec_dd a, vec_dd b) {
    const vec_dd sum = two_sum(a.hi, b.hi);
    return (vec_dd){sum.hi, sum.lo + (a.lo + b.lo)};
}

/* sum + a b. It is Knuth's two-sum, in which the product's own error comes along at no cost. */
INLINE vec_dd plus_product(vec_dd sum, vec_dd a, vec_dd b) {
    const vec hi = sum.hi + a.hi * b.hi, part = hi - sum.hi;
    const vec rest = product_less(a.hi, b.hi, part);
    const vec lo = multiply_add(a.lo, b.hi, multiply_add(a.hi, b.lo, rest));
    return (vec_dd){hi, sum.lo + (lo + (sum.hi - (hi - part)))};
}

/* a / b, given 1 / b.hi. It is 0 where that is given as 0. */
INLINE vec_dd quotient(vec_dd a, vec_dd b, vec reciprocal) {
    const vec hi = a.hi * reciprocal;
    const vec excess = multiply_add(hi, b.lo, product_less(hi, b.hi, a.hi));
    return (vec_dd){hi, (a.lo - excess) * reciprocal};
}

#endif
