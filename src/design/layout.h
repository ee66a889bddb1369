/* Hands out the parts of one allocation of zeros. With no memory yet, it only adds up their sizes.
 */
#ifndef LR_LAYOUT_H
#define LR_LAYOUT_H

#include "base/memory.h"

typedef struct {
    char *memory;
    size_t used;
} lr_layout;

static inline void *lr_place(lr_layout *room, size_t count, size_t size) {
    void *part = room->memory ? room->memory + room->used : NULL;
    room->used += lr_round_up(count * size, sizeof(double));
    return part;
}

#endif
