#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

enum {
    ALIGNMENT = 64,
    HUGE_PAGE = 2 << 20
};

struct lr_chunk {
    struct lr_chunk *previous;
};

static void *allocate(size_t header, size_t count, size_t size) {
    size_t bytes;
    const bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2;
    void *memory = overflows ? NULL : malloc(lr_max(header + bytes, 1));
    if (!memory)
        lr_record_error(LINREG_NOWHERE, LINREG_NOWHERE, "there is no memory for %.3g bytes",
                        (double)count * (double)size);
#ifdef __linux__
    /* With huge pages, the first touch of a large array costs one page fault in place of 512. */
    const size_t before = -(uintptr_t)memory % HUGE_PAGE;
    if (memory && bytes >= (size_t)2 * HUGE_PAGE)
        (void)madvise((char *)memory + before, (header + bytes - before) / HUGE_PAGE * HUGE_PAGE,
                      MADV_HUGEPAGE);
#endif
    return memory;
}

void *lr_allocate(size_t count, size_t size) {
    return allocate(0, count, size);
}

static void *align(void *memory) {
    return (unsigned char *)memory + -(uintptr_t)memory % ALIGNMENT;
}

void lr_arena_init(lr_arena *arena) {
    arena->status = LINREG_OK;
    arena->used = 0;
    arena->chunks = NULL;
    arena->run = NULL;
    arena->stage = LINREG_STAGE_REDUCE;
    arena->fraction = 1;
    arena->operations = 0;
}

static __attribute__((noinline)) void *take_chunk(lr_arena *arena, size_t count, size_t size) {
    struct lr_chunk *chunk = allocate(ALIGNMENT, count, size);
    if (!chunk) {
        arena->status = LINREG_ERROR_MEMORY;
        return NULL;
    }
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return align(chunk + 1);
}

void *lr_take(lr_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (!LR_ARENAS_USE_ROOM || __builtin_mul_overflow(count, size, &bytes) ||
        bytes > sizeof arena->room - ALIGNMENT - arena->used)
        return take_chunk(arena, count, size);
    void *array = (unsigned char *)align(arena->room) + arena->used;
    arena->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return array;
}

void *lr_take_zeros(lr_arena *arena, size_t count, size_t size) {
    void *array = lr_take(arena, count, size);
    return array ? memset(array, 0, count * size) : NULL;
}

void lr_arena_rewind(lr_arena *arena, lr_mark mark) {
    while (arena->chunks != mark.chunks) {
        struct lr_chunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    arena->used = mark.used;
}

void lr_arena_free(lr_arena *arena) {
    lr_arena_rewind(arena, (lr_mark){0, NULL});
    arena->status = LINREG_OK;
}
