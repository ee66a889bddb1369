#include "terms/numbering.h"

void *lr_grow(lr_arena *arena, void *items, size_t size, size_t needed, size_t *capacity) {
    if (items && needed <= *capacity)
        return items;
    const size_t before = *capacity;
    *capacity = lr_max(lr_max(2 * before, needed), 16);
    void *larger = lr_take(arena, *capacity, size);
    return larger && items ? memcpy(larger, items, before * size) : larger;
}

/* Texts are read in words that may overlap, since the end of a loop over bytes is mispredicted. */

static inline uint64_t word_at(const char *bytes) {
    uint64_t word;
    return memcpy(&word, bytes, sizeof word), word;
}

static inline uint64_t four_bytes(const unsigned char *from) {
    return from[0] | (uint32_t)from[1] << 8 | (uint32_t)from[2] << 16 | (uint32_t)from[3] << 24;
}

/* A text of up to 7 bytes is its own key, so that it needs no comparing. A longer one's key is a
   hash, with the top bit set. */
static inline uint64_t key_of_text(lr_text text) {
    const unsigned char *bytes = (const unsigned char *)text.bytes;
    const uint64_t length = text.length;
    if (length >= 8) {
        uint64_t hash = length;
        for (size_t i = 0; i + 8 < length; i += 8)
            hash = lr_hash(hash ^ word_at(text.bytes + i));
        return (hash + word_at(text.bytes + length - 8)) | (uint64_t)1 << 63;
    }
    if (length >= 4)
        return length << 56 | four_bytes(bytes) |
               four_bytes(bytes + length - 4) << 8 * (length - 4);
    return length == 0 ? 0
                       : length << 56 | bytes[0] | (uint64_t)bytes[length / 2] << 8 |
                             (uint64_t)bytes[length - 1] << 16;
}

uint64_t lr_hash_text(lr_text text) {
    return lr_hash(key_of_text(text));
}

/* Whether a text is the one of a number, which has the same key. */
static inline bool is_text_of(const lr_numbering *numbering, uint32_t number, lr_text text) {
    if (text.length < 8)
        return true;
    const lr_text own = numbering->texts[number];
    if (own.length != text.length)
        return false;
    uint64_t differing = word_at(own.bytes + own.length - 8) ^ word_at(text.bytes + own.length - 8);
    for (size_t i = 0; i + 8 < own.length; i += 8)
        differing |= word_at(own.bytes + i) ^ word_at(text.bytes + i);
    return differing == 0;
}

static inline uint32_t find_directly(const lr_numbering *numbering, uint64_t key) {
    const uint32_t held = numbering->slots[key & numbering->mask];
    return key - numbering->least <= numbering->most - numbering->least ? held - 1 : LR_NO_LEVEL;
}

static inline uint32_t find(const lr_numbering *numbering, uint64_t key, const lr_text *text) {
    if (numbering->count == 0)
        return LR_NO_LEVEL;
    if (numbering->direct)
        return find_directly(numbering, key);
    for (size_t at = lr_hash(key);; at++) {
        const uint32_t number = numbering->slots[at & numbering->mask] - 1;
        if (number == LR_NO_LEVEL ||
            (numbering->keys[number] == key && (!text || is_text_of(numbering, number, *text))))
            return number;
    }
}

size_t lr_find_text(const lr_numbering *numbering, lr_text text) {
    const uint32_t number = find(numbering, key_of_text(text), &text);
    return number == LR_NO_LEVEL ? LINREG_NOWHERE : number;
}

/* A large table is not in the cache, so each kind of access has a loop of its own, in which the
   processor can overlap them. Most keys are in the first slot that is tried. The others are listed
   without a branch, which would often be mispredicted. */
static void find_hashed(const lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                        size_t count, uint32_t *restrict numbers) {
    const lr_numbering table = *numbering; /* which no store can be taken to change */
    uint64_t own[LR_MOST_NUMBERED];
    size_t others[LR_MOST_NUMBERED], left = 0;
    uint64_t bits = 0;
    for (size_t i = 0; texts && i < count; i++)
        bits |= own[i] = key_of_text(texts[i]);
    const bool long_texts = bits >> 63;
    keys = texts ? own : keys;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (uint32_t)(lr_hash(keys[i]) & table.mask);
        __builtin_prefetch(table.slots + numbers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t held = table.slots[numbers[i]];
        numbers[i] = held - (held > 0);
        __builtin_prefetch(table.keys + numbers[i]);
        if (long_texts)
            __builtin_prefetch(table.texts + numbers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        others[left] = i;
        left += table.keys[numbers[i]] != keys[i] ? 1 : 0;
    }
    for (size_t i = 0; long_texts && i < count; i++)
        __builtin_prefetch(table.texts[numbers[i]].bytes);
    for (size_t k = 0; k < left; k++)
        numbers[others[k]] = find(&table, keys[others[k]], NULL);
    for (size_t i = 0; long_texts && i < count; i++)
        if (numbers[i] != LR_NO_LEVEL && !is_text_of(&table, numbers[i], texts[i]))
            numbers[i] = find(&table, keys[i], &texts[i]);
}

bool lr_find_many(const lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                  size_t count, uint32_t *restrict numbers) {
    const lr_numbering table = *numbering;
    if (table.count == 0)
        memset(numbers, 0xff, count * sizeof *numbers);
    else if (!table.direct)
        find_hashed(numbering, keys, texts, count, numbers);
    else
        for (size_t i = 0; i < count; i++)
            numbers[i] = find_directly(&table, keys[i]);
    return lr_are_levels(numbers, count);
}

static inline void fill_slot(const lr_numbering *numbering, size_t number) {
    size_t at = numbering->direct ? numbering->keys[number] : lr_hash(numbering->keys[number]);
    while (numbering->slots[at & numbering->mask])
        at++;
    numbering->slots[at & numbering->mask] = (uint32_t)number + 1;
}

linreg_status lr_fill_slots(lr_numbering *numbering) {
    const uint64_t span = numbering->most - numbering->least;
    numbering->direct = !numbering->texts && span < 8 * numbering->count + 64;
    const size_t last = numbering->direct ? span : 2 * numbering->capacity - 1;
    numbering->mask = SIZE_MAX >> __builtin_clzll(last | 15);
    numbering->slots = lr_take_zeros(numbering->arena, numbering->mask + 1, sizeof(uint32_t));
    LR_TRY(numbering->arena->status);
    for (size_t number = 0; number < numbering->count; number++)
        fill_slot(numbering, number);
    return LINREG_OK;
}

void lr_append_text(lr_numbering *numbering, lr_text text) {
    numbering->keys[numbering->count] = key_of_text(text);
    numbering->texts[numbering->count] = text;
    fill_slot(numbering, numbering->count++);
}

static inline linreg_status add(lr_numbering *numbering, uint64_t key, const lr_text *text,
                                size_t *number) {
    *number = find(numbering, key, text);
    if (*number != LR_NO_LEVEL)
        return LINREG_OK;
    size_t count = *number = numbering->count;
    const bool full = count == numbering->capacity;
    if (full) {
        lr_arena *arena = numbering->arena;
        numbering->keys =
            lr_grow(arena, numbering->keys, sizeof key, count + 1, &numbering->capacity);
        if (text)
            numbering->texts = lr_grow(arena, numbering->texts, sizeof *text, count + 1, &count);
        LR_TRY(arena->status);
    }
    numbering->least = *number == 0 || key < numbering->least ? key : numbering->least;
    numbering->most = key > numbering->most ? key : numbering->most;
    if (full || (numbering->direct && numbering->most - numbering->least > numbering->mask))
        LR_TRY(lr_fill_slots(numbering));
    numbering->keys[*number] = key;
    if (text)
        numbering->texts[*number] = *text;
    fill_slot(numbering, numbering->count++);
    return LINREG_OK;
}

linreg_status lr_number_key(lr_numbering *numbering, uint64_t key, size_t *number) {
    return add(numbering, key, NULL, number);
}

linreg_status lr_number_text(lr_numbering *numbering, lr_text text, size_t *number) {
    return add(numbering, key_of_text(text), &text, number);
}

linreg_status lr_number_many(lr_numbering *numbering, const uint64_t *keys, const lr_text *texts,
                             size_t count, uint32_t *numbers) {
    if (lr_find_many(numbering, keys, texts, count, numbers))
        return LINREG_OK;
    size_t fresh[LR_MOST_NUMBERED], left = 0;
    for (size_t i = 0; i < count; i++) {
        fresh[left] = i;
        left += numbers[i] == LR_NO_LEVEL;
    }
    for (size_t k = 0, number; k < left; k++) {
        const size_t i = fresh[k];
        LR_TRY(texts ? lr_number_text(numbering, texts[i], &number)
                     : add(numbering, keys[i], NULL, &number));
        numbers[i] = (uint32_t)number;
    }
    return LINREG_OK;
}
