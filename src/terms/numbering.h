/* Numbers distinct integers, or distinct texts, from 0 in the order that they first appear. */
#ifndef LR_NUMBERING_H
#define LR_NUMBERING_H

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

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

/* A hash table with linear probing. It starts as zeros but for its arena, and borrows its texts. */
typedef struct {
    lr_arena *arena;
    size_t count, capacity;
    uint64_t *keys;  /* by number: the integers, or keys that stand for the texts */
    lr_text *texts;  /* by number; NULL for integers */
    uint32_t *slots; /* twice the capacity: a number plus 1, or 0 */
} lr_numbering;

/* These give the next number to what is new. They fail only for memory. */
linreg_status lr_number_key(lr_numbering *numbering, uint64_t key, size_t *number);
linreg_status lr_number_text(lr_numbering *numbering, lr_text text, size_t *number);

enum {
    LR_MOST_NUMBERED = 256
};

/* The same for up to that many texts, or if those are NULL, integers. */
linreg_status lr_number_many(lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                             size_t count, uint32_t *numbers);

/* The number that a text has, or LINREG_NOWHERE. */
size_t lr_find_text(const lr_numbering *numbering, lr_text text);

/* Room for at least `needed` items, with those of the `*capacity` that are there kept; or NULL. */
void *lr_grow(lr_arena *arena, void *items, size_t size, size_t needed, size_t *capacity);

#endif
