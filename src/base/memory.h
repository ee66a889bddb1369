/* Checked allocation. Objects that outlive a call use lr_allocate(), and all else an arena. */
#ifndef LR_MEMORY_H
#define LR_MEMORY_H

#include "base/error.h"

#include <linreg/options.h>

/* malloc(count * size), for free(). On overflow or failure it records why and returns NULL. */
void *lr_allocate(size_t count, size_t size);

/* Scratch memory that is given back all at once. Small arrays come from the arena itself, which
   usually lives on the stack, so that a small fit allocates only its model. A failure is sticky:
   take several arrays, then LR_TRY(arena->status) once. An arena can't be moved. */
typedef struct {
    linreg_status status;
    size_t used;
    struct lr_chunk *chunks;
    /* For lr_progress(): the run of the call that it serves, at first NULL; what the next report
       will say, at first that all is reduced; and the operations since the last. */
    const struct lr_run *run;
    linreg_stage stage;
    double fraction, operations;
    unsigned char room[16384];
} lr_arena;

/* Under AddressSanitizer every array is an allocation of its own, so that an overrun shows. */
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define LR_ARENAS_USE_ROOM false
#else
#define LR_ARENAS_USE_ROOM true
#endif

void lr_arena_init(lr_arena *arena);
void lr_arena_free(lr_arena *arena);

/* Declares a pointer to a new arena, which is freed when its block is left in any way. */
#define LR_ARENA(name)                                                                             \
    lr_arena name##_memory __attribute__((cleanup(lr_arena_free))), *const name = &name##_memory;  \
    lr_arena_init(name)

/* An array of count x size bytes, aligned for any vector; or NULL. */
void *lr_take(lr_arena *arena, size_t count, size_t size);
void *lr_take_zeros(lr_arena *arena, size_t count, size_t size);

/* Rewinding to a mark gives back everything that was taken since. */
typedef struct {
    size_t used;
    struct lr_chunk *chunks;
} lr_mark;

static inline lr_mark lr_arena_mark(const lr_arena *arena) {
    return (lr_mark){arena->used, arena->chunks};
}

void lr_arena_rewind(lr_arena *arena, lr_mark mark);

static inline size_t lr_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t lr_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t lr_divide_up(size_t count, size_t step) {
    return count / step + (count % step != 0);
}

static inline size_t lr_round_up(size_t count, size_t step) {
    return lr_divide_up(count, step) * step;
}

#endif
