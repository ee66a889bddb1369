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

/* A text of up to 7 bytes is its own key, so that it needs no comparing. A longer one's key is its
 * hash, with the top bit set. */
static uint64_t key_of_text(lr_text text) {
    if (text.length >= sizeof(uint64_t))
        return lr_hash_text(text) | (uint64_t)1 << 63;
    uint64_t key = text.length;
    for (size_t i = 0; i < text.length; i++)
        key = key << 8 | (unsigned char)text.bytes[i];
    return key;
}

/* The slot that holds a key, or the empty one that would. */
static uint32_t *slot_of(const lr_numbering *numbering, uint64_t key, const lr_text *text) {
    const size_t mask = 2 * numbering->capacity - 1;
    for (size_t at = lr_hash(key) & mask;; at = (at + 1) & mask) {
        const uint32_t held = numbering->slots[at];
        if (held == 0 ||
            (numbering->keys[held - 1] == key &&
             (!text || key >> 63 == 0 || lr_same_text(numbering->texts[held - 1], *text))))
            return &numbering->slots[at];
    }
}

static linreg_status enlarge(lr_numbering *numbering, bool texts) {
    lr_arena *arena = numbering->arena;
    const size_t count = numbering->count;
    size_t capacity = numbering->capacity;
    numbering->keys =
        lr_grow(arena, numbering->keys, sizeof(uint64_t), count + 1, &numbering->capacity);
    if (texts)
        numbering->texts = lr_grow(arena, numbering->texts, sizeof(lr_text), count + 1, &capacity);
    numbering->slots = lr_take_zeros(arena, 2 * numbering->capacity, sizeof(uint32_t));
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++)
        *slot_of(numbering, numbering->keys[k], texts ? &numbering->texts[k] : NULL) =
            (uint32_t)k + 1;
    return LINREG_OK;
}

static linreg_status add(lr_numbering *numbering, uint64_t key, const lr_text *text,
                         size_t *number) {
    if (numbering->count == numbering->capacity)
        LR_TRY(enlarge(numbering, text != NULL));
    uint32_t *slot = slot_of(numbering, key, text);
    if (*slot == 0) {
        numbering->keys[numbering->count] = key;
        if (text)
            numbering->texts[numbering->count] = *text;
        *slot = (uint32_t)++numbering->count;
    }
    *number = *slot - 1;
    return LINREG_OK;
}

linreg_status lr_number_key(lr_numbering *numbering, uint64_t key, size_t *number) {
    return add(numbering, key, NULL, number);
}

linreg_status lr_number_text(lr_numbering *numbering, lr_text text, size_t *number) {
    return add(numbering, key_of_text(text), &text, number);
}

/* A large table is not in the cache, so slots are fetched well ahead, and then the keys that they
 * lead to. */
linreg_status lr_number_texts(lr_numbering *numbering, const lr_text *texts, size_t count,
                              uint64_t *numbers) {
    const size_t mask = 2 * numbering->capacity - 1;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = key_of_text(texts[i]);
        if (numbering->slots)
            __builtin_prefetch(numbering->slots + (lr_hash(numbers[i]) & mask));
    }
    for (size_t i = 0; numbering->slots && i < count; i++)
        __builtin_prefetch(numbering->keys +
                           lr_max(numbering->slots[lr_hash(numbers[i]) & mask], 1) - 1);
    for (size_t i = 0, number; i < count; numbers[i++] = number)
        LR_TRY(add(numbering, numbers[i], &texts[i], &number));
    return LINREG_OK;
}

size_t lr_find_text(const lr_numbering *numbering, lr_text text) {
    const uint32_t held = numbering->count > 0 ? *slot_of(numbering, key_of_text(text), &text) : 0;
    return held > 0 ? held - 1 : LINREG_NOWHERE;
}
