/* Seeded randomness that is the same on every platform. Splits and folds are promised to stay the
   same across releases, so the sequence can't change. */
#ifndef LR_RANDOM_H
#define LR_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Steele, Lea and Flood's SplitMix64. The state starts as the seed. */
static inline uint64_t lr_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* A number below `bound`, with a bias of at most bound / 2^64. */
static inline size_t lr_random_below(uint64_t *state, size_t bound) {
    __extension__ typedef unsigned __int128 wide;
    return (size_t)((wide)lr_random(state) * bound >> 64);
}

#endif
