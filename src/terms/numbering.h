/* Numbers distinct integers, or distinct texts, from 0 in the order that they first appear. */
#ifndef LR_NUMBERING_H
#define LR_NUMBERING_H

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

/* Stands for what has no number: a cell that is missing, or is none of its column's levels. */
#define LR_NO_LEVEL UINT32_MAX

/* Whether none of some numbers is that, which alone has the highest bit. */
static inline bool lr_are_levels(const uint32_t *numbers, size_t count) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= numbers[i];
    return bits >> 31 == 0;
}

/* Bytes that need not end with a NUL. */
typedef struct {
    const char *bytes;
    size_t length;
} lr_text;

static inline lr_text lr_text_of(const char *text) {
    return (lr_text){text, strlen(text)};
}

static inline bool lr_same_text(lr_text a, lr_text b) {
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline uint64_t lr_hash(uint64_t key) {
    return lr_random(&key);
}

uint64_t lr_hash_text(lr_text text);

/* A hash table with linear probing. It starts as zeros but for its arena, and borrows its texts.
   While its integers lie close together it is *direct*: each is its own hash, and none collide. */
typedef struct {
    lr_arena *arena;
    size_t count, capacity;
    uint64_t *keys;  /* by number: the integers, or keys that stand for the texts */
    lr_text *texts;  /* by number; NULL for integers */
    uint32_t *slots; /* mask + 1 of them, each a number plus 1, or 0 */
    size_t mask;
    uint64_t least, most; /* of the keys */
    bool direct;
} lr_numbering;

enum {
    LR_MOST_NUMBERED = 256
};

/* These give the next number to what is new. They fail only for memory. The last takes up to
   LR_MOST_NUMBERED texts, or if those are NULL, integers. */
linreg_status lr_number_key(lr_numbering *numbering, uint64_t key, size_t *number);
linreg_status lr_number_text(lr_numbering *numbering, lr_text text, size_t *number);
linreg_status lr_number_many(lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                             size_t count, uint32_t *numbers);

/* As the last, but what is new gets LR_NO_LEVEL. Returns whether none was. */
bool lr_find_many(const lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                  size_t count, uint32_t *numbers);

/* The number that a text has, or LINREG_NOWHERE. */
size_t lr_find_text(const lr_numbering *numbering, lr_text text);

/* Makes the slots afresh, for the capacity and the keys that the fields give. */
linreg_status lr_fill_slots(lr_numbering *numbering);

/* Gives a text the next number, for which there must be capacity. If it has one, that stands. */
void lr_append_text(lr_numbering *numbering, lr_text text);

/* Room for at least `needed` items, with those of the `*capacity` that are there kept; or NULL. */
void *lr_grow(lr_arena *arena, void *items, size_t size, size_t needed, size_t *capacity);

#endif
