/* A described column, and looking up its levels. */
#ifndef LR_ATTRIBUTE_H
#define LR_ATTRIBUTE_H

#include "terms/numbering.h"

/* Stands for a cell that is missing, or that is none of its column's levels. */
#define LR_NO_LEVEL UINT32_MAX

/* An integer's *key* is its value plus a `zero`, so that keys sort as unsigned numbers. That is 0
   for a uint64_t, and this for any other type. */
#define LR_SIGNED_ZERO ((uint64_t)1 << 63)

typedef struct {
    const char *name;
    size_t degree; /* of a number; 0 follows the design's */
    size_t levels; /* 0 for a number */
    /* With keys this may be NULL, but every copy has it. */
    const char *const *level_names;
    bool found; /* it was described as a number, and a fit found its levels */
    /* For levels that were found among integers, which the cells then hold. They rise. */
    const uint64_t *keys;
    uint64_t zero;
    /* From a key or a name to its level plus 1, with 0 in a free slot. Every copy has it. */
    const uint32_t *index;
    size_t slots;
    bool direct;   /* a key's slot is its distance from the first; else it is a hash table */
    bool numerals; /* there are no keys, but every level's name is an integer */
} lr_attribute;

typedef struct {
    const lr_attribute *items;
    size_t count;
} lr_attribute_list;

/* Gives an attribute its index, from the arena. */
linreg_status lr_index_levels(lr_arena *arena, lr_attribute *attribute);

/* The level that is an integer or a text, or LR_NO_LEVEL. Either kind can stand for the other. */
uint32_t lr_level_of_key(const lr_attribute *attribute, uint64_t key, uint64_t zero);
uint32_t lr_level_of_text(const lr_attribute *attribute, lr_text text);

/* An integer in decimal. The result is in `room`, and ends with a NUL. */
enum {
    LR_KEY_TEXT = 24
};
lr_text lr_write_key(uint64_t key, uint64_t zero, char room[LR_KEY_TEXT]);

/* Reads just what lr_write_key() writes. */
bool lr_read_key(lr_text text, uint64_t zero, uint64_t *key);

/* A level's name, which may be in `room`. */
static inline const char *lr_level_name(const lr_attribute *attribute, size_t level,
                                        char room[LR_KEY_TEXT]) {
    return attribute->level_names
               ? attribute->level_names[level]
               : lr_write_key(attribute->keys[level], attribute->zero, room).bytes;
}

/* The bytes that a deep copy of the attributes takes, and making it there. The memory is aligned
   for any scalar. Returns the copies, or NULL for none. */
size_t lr_attributes_size(const lr_attribute *attributes, size_t count);
lr_attribute *lr_attributes_copy(const lr_attribute *attributes, size_t count, void *memory);

#endif
