#include "terms/numbering.h"

uint64_t lr_hash_text(lr_text text) {
    uint64_t hash = text.length, word = 0;
    size_t i = 0;
    for (; i + sizeof word <= text.length; i += sizeof word) {
        memcpy(&word, text.bytes + i, sizeof word);
        hash = lr_hash(hash) ^ word;
    }
    for (word = 0; i < text.length; i++)
        word = word << 8 | (unsigned char)text.bytes[i];
    return lr_hash(hash * 0x9e3779b97f4a7c15U + word);
}

void *lr_grow(lr_arena *arena, void *items, size_t size, size_t needed, size_t *capacity) {
    if (items && needed <= *capacity)
        return items;
    const size_t before = *capacity;
    *capacity = lr_max(lr_max(2 * before, needed), 16);
    void *larger = lr_take(arena, *capacity, size);
    return larger && items ? memcpy(larger, items, before * size) : larger;
}

static uint64_t four_bytes(const unsigned char *from) {
    return from[0] | (uint32_t)from[1] << 8 | (uint32_t)from[2] << 16 | (uint32_t)from[3] << 24;
}

/* A text of up to 7 bytes is its own key, so that it needs no comparing. It is read in pieces that
   may overlap, since a loop would mispredict its length. A longer one's key is its hash, with the
   top bit set. */
static inline uint64_t key_of_text(lr_text text) {
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    const uint64_t length = text.length;
    if (length >= sizeof(uint64_t))
        return lr_hash_text(text) | (uint64_t)1 << 63;
    if (length >= 4)
        return length << 56 | four_bytes(bytes) |
               four_bytes(bytes + length - 4) << 8 * (length - 4);
    return length == 0 ? 0
                       : length << 56 | bytes[0] | (uint64_t)bytes[length / 2] << 8 |
                             (uint64_t)bytes[length - 1] << 16;
}

/* The slot that holds a key, or the empty one that would. */
static inline uint32_t *slot_of(const lr_numbering *numbering, uint64_t key, uint64_t hash,
                                const lr_text *text) {
    const size_t mask = 2 * numbering->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        const uint32_t held = numbering->slots[at];
        if (held == 0 ||
            (numbering->keys[held - 1] == key &&
             (!text || key >> 63 == 0 || lr_same_text(numbering->texts[held - 1], *text))))
            return &numbering->slots[at];
    }
}

/* Makes room for so many in all. */
static linreg_status reserve(lr_numbering *numbering, size_t needed, bool texts) {
    lr_arena *arena = numbering->arena;
    size_t capacity = numbering->capacity, wanted = 16;
    if (numbering->keys && needed <= capacity)
        return LINREG_OK;
    while (wanted < needed)
        wanted *= 2;
    numbering->keys =
        lr_grow(arena, numbering->keys, sizeof(uint64_t), wanted, &numbering->capacity);
    if (texts)
        numbering->texts = lr_grow(arena, numbering->texts, sizeof(lr_text), wanted, &capacity);
    numbering->slots = lr_take_zeros(arena, 2 * wanted, sizeof(uint32_t));
    if (!numbering->keys || arena->status != LINREG_OK)
        return LINREG_ERROR_MEMORY;
    for (size_t k = 0; k < numbering->count; k++) {
        size_t at = lr_hash(numbering->keys[k]);
        while (numbering->slots[at &= 2 * wanted - 1])
            at++;
        numbering->slots[at] = (uint32_t)k + 1;
    }
    return LINREG_OK;
}

static inline uint32_t add(lr_numbering *numbering, uint64_t key, uint64_t hash,
                           const lr_text *text) {
    uint32_t *slot = slot_of(numbering, key, hash, text);
    if (*slot == 0) {
        numbering->keys[numbering->count] = key;
        if (text)
            numbering->texts[numbering->count] = *text;
        *slot = (uint32_t)++numbering->count;
    }
    return *slot - 1;
}

linreg_status lr_number_key(lr_numbering *numbering, uint64_t key, size_t *number) {
    LR_TRY(reserve(numbering, numbering->count + 1, false));
    *number = add(numbering, key, lr_hash(key), NULL);
    return LINREG_OK;
}

linreg_status lr_number_text(lr_numbering *numbering, lr_text text, size_t *number) {
    const uint64_t key = key_of_text(text);
    LR_TRY(reserve(numbering, numbering->count + 1, true));
    *number = add(numbering, key, lr_hash(key), &text);
    return LINREG_OK;
}

/* A large table is not in the cache, so slots are fetched well ahead, and then the keys that they
   lead to. */
linreg_status lr_number_many(lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                             size_t count, uint32_t *numbers) {
    uint64_t own[LR_MOST_NUMBERED], hashes[LR_MOST_NUMBERED];
    if (count == 0) /* which says nothing of whether the table is for texts */
        return LINREG_OK;
    LR_TRY(reserve(numbering, numbering->count + count, texts != NULL));
    lr_numbering table = *numbering; /* which no store can be taken to change */
    const size_t mask = 2 * table.capacity - 1;
    for (size_t i = 0; i < count; i++) {
        own[i] = texts ? key_of_text(texts[i]) : keys[i];
        hashes[i] = lr_hash(own[i]) & mask;
        __builtin_prefetch(table.slots + hashes[i]);
    }
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(table.keys + lr_max(table.slots[hashes[i]], 1) - 1);
    for (size_t i = 0; i < count; i++)
        numbers[i] = add(&table, own[i], hashes[i], texts ? texts + i : NULL);
    numbering->count = table.count;
    return LINREG_OK;
}

size_t lr_find_text(const lr_numbering *numbering, lr_text text) {
    const uint64_t key = key_of_text(text);
    const uint32_t held = numbering->count > 0 ? *slot_of(numbering, key, lr_hash(key), &text) : 0;
    return held > 0 ? held - 1 : LINREG_NOWHERE;
}
