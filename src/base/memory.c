#include "base/memory.h"

#include "base/os/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    LARGE_BLOCK = 4 << 20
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
    else if (bytes >= LARGE_BLOCK)
        lr_prefer_huge_pages(memory, header + bytes);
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
