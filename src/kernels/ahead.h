/* Fetching the caller's memory ahead, from inside a loop that is bound by arithmetic. */
#ifndef LR_AHEAD_H
#define LR_AHEAD_H

#include "kernels/kernels.h"
#include "kernels/simd.h"

/* The next `bytes` of what is ahead, for a loop to fetch as it goes; or `idle`, which is in the
   cache already. A fetch past the end of a span is harmless.

   A span seldom starts on a cache line, so it touches one line more than its length says. The loop
   is aimed at the far end of each 64 bytes, since the first line came with the span before. */
INLINE uintptr_t claim_ahead(lr_ahead *ahead, size_t bytes, const void *idle) {
    if (!ahead || ahead->spans == 0)
        return (uintptr_t)idle;
    const uintptr_t start = (uintptr_t)ahead->span + ahead->done + (LR_CACHE_LINE - 1);
    ahead->done += bytes;
    if (ahead->done >= ahead->length) {
        ahead->done = 0;
        if (--ahead->spans > 0)
            ahead->span += ahead->stride;
        else if (ahead->then)
            *ahead = *ahead->then;
    }
    return start;
}

#endif
