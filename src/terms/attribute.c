#include "terms/attribute.h"

#include "terms/layout.h"

/* Writes a NUL at `end` and the digits before it, and returns their start. */
static const char *write_key_before(uint64_t key, uint64_t zero, char *end) {
    char *first = end;
    *end = '\0';
    uint64_t size = key < zero ? zero - key : key - zero;
    do
        *--first = (char)('0' + size % 10);
    while ((size /= 10) > 0);
    if (key < zero)
        *--first = '-';
    return first;
}

lr_text lr_write_key(uint64_t key, uint64_t zero, char room[LR_KEY_TEXT]) {
    const char *first = write_key_before(key, zero, room + LR_KEY_TEXT - 1);
    return (lr_text){first, (size_t)(room + LR_KEY_TEXT - 1 - first)};
}

bool lr_read_key(lr_text text, uint64_t zero, uint64_t *key) {
    const bool negative = text.length > 0 && text.bytes[0] == '-';
    uint64_t size = 0;
    for (size_t i = negative; i < lr_min(text.length, LR_KEY_TEXT); i++)
        size = 10 * size + (uint64_t)(text.bytes[i] - '0');
    *key = negative ? zero - size : zero + size;
    char room[LR_KEY_TEXT];
    return lr_same_text(text, lr_write_key(*key, zero, room));
}

static bool has_numerals(const lr_attribute *attribute) {
    bool all = !attribute->keys;
    for (size_t level = 0; all && level < attribute->levels; level++) {
        const lr_text name = lr_text_of(attribute->level_names[level]);
        uint64_t key;
        all = lr_read_key(name, LR_SIGNED_ZERO, &key) || lr_read_key(name, 0, &key);
    }
    return all;
}

/* Keys that lie close together get a slot each. */
static void plan_index(lr_attribute *attribute) {
    const size_t levels = attribute->levels;
    const uint64_t span = attribute->keys ? attribute->keys[levels - 1] - attribute->keys[0] : 0;
    attribute->numerals = has_numerals(attribute);
    attribute->direct = attribute->keys && span < 8 * levels + 64;
    attribute->slots = attribute->direct ? span + 1 : 2;
    while (!attribute->direct && attribute->slots < 2 * levels)
        attribute->slots *= 2;
}

static size_t next_slot(const lr_attribute *attribute, uint64_t slot) {
    return (slot + 1) & (attribute->slots - 1);
}

static size_t first_slot(const lr_attribute *attribute, size_t level) {
    if (attribute->keys && attribute->direct)
        return attribute->keys[level] - attribute->keys[0];
    return next_slot(attribute, attribute->keys
                                    ? lr_hash(attribute->keys[level])
                                    : lr_hash_text(lr_text_of(attribute->level_names[level])));
}

static const uint32_t *fill_index(const lr_attribute *attribute, uint32_t *index) {
    memset(index, 0, attribute->slots * sizeof *index);
    for (size_t level = 0; level < attribute->levels; level++) {
        const char *const *names = attribute->keys ? NULL : attribute->level_names;
        size_t slot = first_slot(attribute, level);
        while (index[slot] != 0 && !(names && strcmp(names[index[slot] - 1], names[level]) == 0))
            slot = next_slot(attribute, slot);
        if (index[slot] == 0) /* else a file has repeated a name, and the first one stands */
            index[slot] = (uint32_t)level + 1;
    }
    return index;
}

linreg_status lr_index_levels(lr_arena *arena, lr_attribute *attribute) {
    plan_index(attribute);
    uint32_t *index = lr_take(arena, attribute->slots, sizeof *index);
    LR_TRY(arena->status);
    attribute->index = fill_index(attribute, index);
    return LINREG_OK;
}

uint32_t lr_level_of_key(const lr_attribute *attribute, uint64_t key, uint64_t zero) {
    char room[LR_KEY_TEXT];
    if (!attribute->keys)
        return lr_level_of_text(attribute, lr_write_key(key, zero, room));
    if (zero != attribute->zero && key - zero >= LR_SIGNED_ZERO)
        return LR_NO_LEVEL; /* only one of the two types has this value */
    key += attribute->zero - zero;
    if (attribute->direct) {
        const uint64_t slot = key - attribute->keys[0];
        return slot < attribute->slots ? attribute->index[slot] - 1 : LR_NO_LEVEL;
    }
    for (size_t slot = next_slot(attribute, lr_hash(key));; slot = next_slot(attribute, slot)) {
        const uint32_t level = attribute->index[slot] - 1;
        if (level == LR_NO_LEVEL || attribute->keys[level] == key)
            return level;
    }
}

uint32_t lr_level_of_text(const lr_attribute *attribute, lr_text text) {
    uint64_t key;
    if (attribute->keys)
        return lr_read_key(text, attribute->zero, &key)
                   ? lr_level_of_key(attribute, key, attribute->zero)
                   : LR_NO_LEVEL;
    if (attribute->levels == 0)
        return LR_NO_LEVEL;
    for (size_t slot = next_slot(attribute, lr_hash_text(text));;
         slot = next_slot(attribute, slot)) {
        const uint32_t level = attribute->index[slot] - 1;
        if (level == LR_NO_LEVEL || lr_same_text(lr_text_of(attribute->level_names[level]), text))
            return level;
    }
}

/* Each has the room of the longest, which is the first or the last. */
static void place_key_names(lr_layout *room, const lr_attribute *from, const char **names) {
    char digits[LR_KEY_TEXT];
    const size_t first = lr_write_key(from->keys[0], from->zero, digits).length;
    const size_t last = lr_write_key(from->keys[from->levels - 1], from->zero, digits).length;
    const size_t size = lr_max(first, last) + 1;
    char *text = lr_place_bytes(room, from->levels * size);
    for (size_t level = 0; text && level < from->levels; level++)
        names[level] =
            write_key_before(from->keys[level], from->zero, text + (level + 1) * size - 1);
}

static void place_levels(lr_layout *room, const lr_attribute *from, lr_attribute *copy) {
    copy->keys = lr_place_copy(room, from->keys, from->levels, sizeof(uint64_t));
    const char **names = (const char **)lr_place(room, from->levels, sizeof *names);
    if (from->keys)
        place_key_names(room, from, names);
    for (size_t level = 0; !from->keys && level < from->levels; level++) {
        const char *name = lr_place_text(room, from->level_names[level]);
        if (names)
            names[level] = name;
    }
    copy->level_names = names;
    if (from->index) {
        copy->index = lr_place_copy(room, from->index, from->slots, sizeof(uint32_t));
        return;
    }
    lr_attribute planned = *from;
    plan_index(&planned);
    uint32_t *index = lr_place(room, planned.slots, sizeof *index);
    copy->slots = planned.slots;
    copy->direct = planned.direct;
    copy->numerals = planned.numerals;
    copy->index = index ? fill_index(&planned, index) : NULL;
}

static lr_attribute *place_attributes(lr_layout *room, const lr_attribute *attributes,
                                      size_t count) {
    lr_attribute *copies = lr_place(room, count, sizeof *copies);
    for (size_t j = 0; j < count; j++) {
        lr_attribute copy = attributes[j];
        copy.name = lr_place_text(room, attributes[j].name);
        if (copy.levels > 0)
            place_levels(room, &attributes[j], &copy);
        if (copies)
            copies[j] = copy;
    }
    return copies;
}

size_t lr_attributes_size(const lr_attribute *attributes, size_t count) {
    lr_layout room = {NULL, 0};
    if (attributes)
        place_attributes(&room, attributes, count);
    return room.used;
}

lr_attribute *lr_attributes_copy(const lr_attribute *attributes, size_t count, void *memory) {
    return attributes ? place_attributes(&(lr_layout){memory, 0}, attributes, count) : NULL;
}
