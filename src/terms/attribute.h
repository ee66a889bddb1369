/* A described column, and looking up its levels. */
#ifndef LR_ATTRIBUTE_H
#define LR_ATTRIBUTE_H

#include "terms/ids.h"
#include "terms/layout.h"

/* What a table has said of a column, beside its name and levels. Files hold these numbers. */
enum {
    LR_ROLE_INDEX = 1,    /* it labels a data frame's rows, so `.` leaves it out */
    LR_ROLE_CATEGORY = 2, /* a category whose levels a file didn't keep, so a fit finds them */
    LR_ROLE_TRUTH = 4,    /* booleans: 0 and 1, but a category in a formula */
    LR_ALL_ROLES = 7
};

typedef struct {
    const char *name;
    size_t degree;            /* of a number; 0 follows the design's */
    size_t levels;            /* 0 for a number */
    const char **level_names; /* with keys this may be NULL, but every copy has it */
    unsigned roles;
    bool found; /* it was described with no levels, and a fit found them */

    /* A file keeps only those levels of a compared column that the formula names. The others keep
       their places under one blank name, and this is the place of the first, plus 1; or they are
       left out if they have keys. It is 0 for a column that has all its levels. */
    size_t blank;
    bool hides_numbers; /* some level read as a number, before that */

    /* For levels that were found among numbers, which the cells then hold. They rise. */
    const uint64_t *keys;
    lr_id_type id_type;

    /* NULL, or the level of each row that was present in the view with these values, as the fit
       found them. A deep copy has none. */
    const uint32_t *row_levels;
    const void *rows_of;

    lr_numbering index; /* of the keys, or else the names */
    /* Private, and NULL unless some level's name reads as a number or a truth value. */
    struct lr_reading *readings;
    uint32_t *reading_slots; /* as many as the index has, and like those */
} lr_attribute;

typedef struct {
    const lr_attribute *items;
    size_t count;
} lr_attribute_list;

/* These stand for the column of a name that none has, and of one that several have. */
#define LR_ABSENT_COLUMN SIZE_MAX
#define LR_AMBIGUOUS_COLUMN (SIZE_MAX - 1)

/* Gives an attribute that has its keys their index, from the arena. */
linreg_status lr_index_keys(lr_arena *arena, lr_attribute *attribute);

/* Adding named levels takes two steps, of which only the first can fail. It makes room in the
   arena, and changes nothing that a copy of the struct can see. The second borrows the texts.
   Adding many lists costs no more than adding them as one. */
linreg_status lr_reserve_levels(lr_arena *arena, lr_attribute *attribute, const char *const *names,
                                size_t count);
void lr_append_levels(lr_attribute *attribute, const char *const *names, size_t count);

/* Both steps. */
linreg_status lr_add_levels(lr_arena *arena, lr_attribute *attribute, const char *const *names,
                            size_t count);

/* Whether some level is a number, or reads as one or as a truth value. */
static inline bool lr_has_numeric_levels(const lr_attribute *attribute) {
    return attribute->keys || attribute->readings || attribute->hides_numbers;
}

/* The level that has exactly this name, or LR_NO_LEVEL. */
uint32_t lr_level_of_text(const lr_attribute *attribute, lr_text text);

/* The level that is a number, or LR_NO_LEVEL. If `truth`, the number is a boolean's 0 or 1.

   Among named levels it is the one whose name reads as that number. Where several do, it is the
   one in the plainest spelling, and without such a one it is none. A boolean first tries "true" and
   "false" in any case, and a number tries them last. */
uint32_t lr_level_of_id(const lr_attribute *attribute, uint64_t key, lr_id_type type, bool truth);

/* Blanks the levels that are not marked as named, in a copy of the struct that is only to be saved.
   It changes the marks. */
linreg_status lr_blank_levels(lr_arena *arena, bool *named, lr_attribute *attribute);

static inline bool lr_is_blank_level(const lr_attribute *attribute, size_t level) {
    return attribute->blank && !attribute->keys &&
           strcmp(attribute->level_names[level], attribute->level_names[attribute->blank - 1]) == 0;
}

/* A level's name, which may be in `room`. */
static inline const char *lr_level_name(const lr_attribute *attribute, size_t level,
                                        char room[LR_ID_TEXT]) {
    return attribute->level_names
               ? attribute->level_names[level]
               : lr_write_id(attribute->keys[level], attribute->id_type, room).bytes;
}

/* Deep copies: of some attributes in a layout, and of one in an arena. NULL stays NULL. */
lr_attribute *lr_place_attributes(lr_layout *room, const lr_attribute *attributes, size_t count);
lr_attribute *lr_copy_attribute(lr_arena *arena, const lr_attribute *attribute);

#endif
