/* Hands out the parts of one allocation. With no memory yet, it only adds up their sizes. */
#ifndef LR_LAYOUT_H
#define LR_LAYOUT_H

#include "terms/numbering.h"

#include <string.h>

typedef struct {
    char *memory;
    size_t used;
} lr_layout;

static inline void *lr_place_bytes(lr_layout *room, size_t bytes) {
    room->used += bytes;
    return room->memory ? room->memory + room->used - bytes : NULL;
}

static inline void lr_append(lr_layout *room, lr_text text) {
    char *to = lr_place_bytes(room, text.length);
    if (to)
        memcpy(to, text.bytes, text.length);
}

/* An array, aligned for any scalar. */
static inline void *lr_place(lr_layout *room, size_t count, size_t size) {
    room->used = lr_round_up(room->used, sizeof(double));
    return lr_place_bytes(room, lr_round_up(count * size, sizeof(double)));
}

/* A copy of an array or a text. NULL stays NULL. */
static inline void *lr_place_copy(lr_layout *room, const void *array, size_t count, size_t size) {
    void *copy = array ? lr_place(room, count, size) : NULL;
    return copy ? memcpy(copy, array, count * size) : NULL;
}

static inline const char *lr_place_text(lr_layout *room, const char *text) {
    const size_t size = text ? strlen(text) + 1 : 0;
    char *copy = text ? lr_place_bytes(room, size) : NULL;
    return copy ? memcpy(copy, text, size) : NULL;
}

#endif
