#include "terms/attribute.h"

#include "base/parallel.h"

/* What a level's name reads as. A number has the first of these types that holds it. */
enum {
    AS_SIGNED,
    AS_UNSIGNED,
    AS_REAL,
    AS_TRUTH, /* with the key of a signed 0 or 1 */
    AS_NOTHING
};

typedef struct lr_reading {
    uint64_t key;
    unsigned char as;
    bool plain;  /* the name is the id's own */
    bool shared; /* another name reads the same, and neither is plain */
} reading;

static lr_id_type type_of(unsigned as) {
    return as == AS_UNSIGNED ? LR_UNSIGNED_IDS : as == AS_REAL ? LR_REAL_IDS : LR_SIGNED_IDS;
}

static bool is_word(const char *name, const char *word) {
    for (; *word && (*name | 0x20) == *word; word++)
        name++;
    return !*word && !*name;
}

static reading read_name(const char *name) {
    static const char *const truths[] = {"false", "true"};
    for (size_t k = 0; k < 2; k++)
        if (is_word(name, truths[k]))
            return (reading){LR_SIGNED_ZERO + k, AS_TRUTH, strcmp(name, truths[k]) == 0, false};
    const lr_text text = lr_text_of(name);
    uint64_t key;
    for (unsigned char as = AS_SIGNED; *name <= '9' && as <= (unsigned char)AS_REAL; as++)
        if (lr_read_number(text, type_of(as), &key))
            return (reading){key, as, lr_read_id(text, type_of(as), &(uint64_t){0}), false};
    return (reading){.as = AS_NOTHING};
}

/* The slot that has a level which reads so, or the free one that would. */
static uint32_t *slot_of_reading(const lr_attribute *attribute, uint64_t key, unsigned as) {
    for (size_t at = lr_hash(key);; at++) {
        uint32_t *held = &attribute->reading_slots[at & attribute->index.mask];
        if (!*held ||
            (attribute->readings[*held - 1].key == key && attribute->readings[*held - 1].as == as))
            return held;
    }
}

linreg_status lr_index_keys(lr_arena *arena, lr_attribute *attribute) {
    uint64_t *keys = (uint64_t *)attribute->keys; /* to which nothing is ever added */
    const size_t count = attribute->levels;
    attribute->index =
        (lr_numbering){arena, count, count, keys, .least = keys[0], .most = keys[count - 1]};
    attribute->readings = NULL;
    attribute->reading_slots = NULL;
    return lr_fill_slots(&attribute->index);
}

static void index_reading(lr_attribute *attribute, size_t level) {
    const reading own = attribute->readings[level] = read_name(attribute->level_names[level]);
    if (own.as == AS_NOTHING)
        return;
    uint32_t *slot = slot_of_reading(attribute, own.key, own.as);
    reading *rival = *slot ? &attribute->readings[*slot - 1] : NULL;
    if (!rival || (own.plain && !rival->plain))
        *slot = (uint32_t)level + 1;
    else
        rival->shared = !rival->plain;
}

void lr_append_levels(lr_attribute *attribute, const char *const *names, size_t count) {
    for (size_t k = 0; k < count; k++) {
        const size_t level = attribute->levels++;
        attribute->level_names[level] = names[k];
        lr_append_text(&attribute->index, lr_text_of(names[k]));
        if (attribute->readings)
            index_reading(attribute, level);
    }
}

linreg_status lr_reserve_levels(lr_arena *arena, lr_attribute *attribute, const char *const *names,
                                size_t count) {
    const lr_attribute old = *attribute;
    bool numeric = old.readings != NULL;
    for (size_t k = 0; k < count && !numeric; k++)
        numeric = read_name(names[k]).as != AS_NOTHING;
    if (old.levels + count <= old.index.capacity && numeric == (old.readings != NULL))
        return LINREG_OK;
    const size_t capacity = lr_max(old.levels + count, 2 * old.levels);
    lr_numbering *index = &attribute->index;
    *index = (lr_numbering){arena, 0, capacity, lr_take(arena, capacity, sizeof(uint64_t)),
                            .texts = lr_take(arena, capacity, sizeof(lr_text))};
    attribute->level_names = (const char **)lr_take(arena, capacity, sizeof(char *));
    LR_TRY(lr_fill_slots(index));
    if (numeric) {
        attribute->readings = lr_take(arena, capacity, sizeof(reading));
        attribute->reading_slots = lr_take_zeros(arena, index->mask + 1, sizeof(uint32_t));
    }
    LR_TRY(arena->status);
    attribute->levels = 0;
    lr_append_levels(attribute, old.level_names, old.levels);
    return LINREG_OK;
}

linreg_status lr_add_levels(lr_arena *arena, lr_attribute *attribute, const char *const *names,
                            size_t count) {
    LR_TRY(lr_reserve_levels(arena, attribute, names, count));
    for (size_t k = 0; k < count && lr_progress(arena, 100) == LINREG_OK; k++)
        lr_append_levels(attribute, names + k, 1);
    return arena->status;
}

static uint32_t level_of_key(const lr_attribute *attribute, uint64_t key) {
    uint32_t level;
    lr_find_many(&attribute->index, &key, NULL, 1, &level);
    return level;
}

uint32_t lr_level_of_text(const lr_attribute *attribute, lr_text text) {
    uint64_t key;
    if (attribute->keys)
        return lr_read_id(text, attribute->id_type, &key) ? level_of_key(attribute, key)
                                                          : LR_NO_LEVEL;
    return (uint32_t)lr_find_text(&attribute->index, text);
}

uint32_t lr_level_of_id(const lr_attribute *attribute, uint64_t key, lr_id_type type, bool truth) {
    if (attribute->keys)
        return lr_convert_key(type, attribute->id_type, &key) ? level_of_key(attribute, key)
                                                              : LR_NO_LEVEL;
    for (unsigned as = AS_SIGNED; attribute->readings && as <= AS_REAL; as++) {
        uint64_t own = key;
        if (!lr_convert_key(type, type_of(as), &own))
            continue;
        uint32_t held = *slot_of_reading(attribute, own, truth ? AS_TRUTH : as);
        if (!held && as == AS_SIGNED)
            held = *slot_of_reading(attribute, own, truth ? as : AS_TRUTH);
        return held && !attribute->readings[held - 1].shared ? held - 1 : LR_NO_LEVEL;
    }
    return LR_NO_LEVEL;
}

linreg_status lr_blank_levels(lr_arena *arena, bool *named, lr_attribute *attribute) {
    /* Other spellings of a named number stay, since they decide which level that number is. The
       first round marks the level that stands for them all, and the second the rest. */
    for (size_t round = 0; attribute->readings && round < 2; round++)
        for (size_t level = 0; level < attribute->levels; level++) {
            const reading own = attribute->readings[level];
            const size_t other =
                own.as == AS_NOTHING ? level : *slot_of_reading(attribute, own.key, own.as) - 1;
            named[level] = named[other] = named[level] || named[other];
        }
    named[0] |= attribute->keys && !memchr(named, true, attribute->levels); /* one must stay */
    size_t longest = 0, kept = 0;
    for (size_t level = 0; level < attribute->levels; level++)
        longest = lr_max(longest, named[level] ? strlen(attribute->level_names[level]) : 0);
    const char **names = (const char **)lr_take(arena, attribute->levels, sizeof *names);
    char *blank = lr_take_zeros(arena, longest + 2, 1);
    LR_TRY(arena->status);
    const uint32_t empty = lr_level_of_text(attribute, lr_text_of(""));
    if (empty != LR_NO_LEVEL && named[empty]) /* then the blank name is spaces */
        memset(blank, ' ', longest + 1);
    for (size_t level = 0; level < attribute->levels; level++) {
        if (!named[level] && !attribute->blank)
            attribute->blank = attribute->keys ? 1 : level + 1;
        if (named[level] || !attribute->keys)
            names[kept++] = named[level] ? attribute->level_names[level] : blank;
    }
    attribute->hides_numbers = attribute->blank && lr_has_numeric_levels(attribute);
    attribute->level_names = names;
    attribute->levels = kept;
    return LINREG_OK;
}

/* Each name has the room of the longest. Of whole numbers, that is the first or the last. */
static void place_id_names(lr_layout *room, const lr_attribute *from, const char **names) {
    char digits[LR_ID_TEXT];
    const size_t first = lr_write_id(from->keys[0], from->id_type, digits).length;
    const size_t last = lr_write_id(from->keys[from->levels - 1], from->id_type, digits).length;
    const size_t size = from->id_type.decimals == 0 ? lr_max(first, last) + 1 : LR_ID_TEXT;
    char *text = lr_place_bytes(room, from->levels * size);
    for (size_t level = 0; text && level < from->levels; level++) {
        const lr_text name = lr_write_id(from->keys[level], from->id_type, digits);
        names[level] = memcpy(text + level * size, name.bytes, name.length + 1);
    }
}

static void place_levels(lr_layout *room, const lr_attribute *from, lr_attribute *copy) {
    const char **names = copy->level_names =
        (const char **)lr_place(room, from->levels, sizeof *names);
    lr_numbering *index = &copy->index;
    const size_t slots = index->mask + 1;
    index->capacity = from->levels;
    index->keys = lr_place_copy(room, index->keys, from->levels, sizeof(uint64_t));
    index->texts = lr_place_copy(room, index->texts, from->levels, sizeof(lr_text));
    index->slots = lr_place_copy(room, index->slots, slots, sizeof(uint32_t));
    copy->row_levels = NULL;
    copy->keys = from->keys ? index->keys : NULL;
    copy->readings = lr_place_copy(room, from->readings, from->levels, sizeof(reading));
    copy->reading_slots = lr_place_copy(room, from->reading_slots, slots, sizeof(uint32_t));
    if (from->keys && !from->level_names)
        place_id_names(room, from, names);
    for (size_t level = 0; from->level_names && level < from->levels; level++) {
        const char *name = lr_place_text(room, from->level_names[level]);
        if (names)
            names[level] = name;
        if (index->texts)
            index->texts[level].bytes = name;
    }
}

lr_attribute *lr_place_attributes(lr_layout *room, const lr_attribute *attributes, size_t count) {
    if (!attributes)
        return NULL;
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

lr_attribute *lr_copy_attribute(lr_arena *arena, const lr_attribute *attribute) {
    lr_layout room = {NULL, 0};
    lr_place_attributes(&room, attribute, 1);
    return lr_place_attributes(&(lr_layout){lr_take(arena, room.used, 1), 0}, attribute, 1);
}
