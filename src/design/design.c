#include "design/design.h"

#include "design/layout.h"

#include <string.h>

lr_variable lr_design_expansion(const lr_design *design, size_t column) {
    const lr_attribute *attribute = design->attributes ? &design->attributes[column] : NULL;
    if (!attribute || attribute->levels == 0)
        return (lr_variable){column, LR_POWERS, false, 1,
                             attribute && attribute->degree ? attribute->degree : design->degree};
    const size_t first = column == design->full_category ? 0 : 1;
    return (lr_variable){column, LR_LEVELS, false, first, attribute->levels - first};
}

linreg_status lr_check_name(const char *name, size_t column) {
    if (strnlen(name, LR_MOST_NAME + 1) <= LR_MOST_NAME)
        return LINREG_OK;
    return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, column,
                      "the name of column %zu is longer than the limit of %d bytes", column,
                      LR_MOST_NAME);
}

linreg_status lr_design_complete(lr_design *design) {
    if (design->columns > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT, "x has %zu columns, and the limit is %d",
                       design->columns, LR_MOST_FEATURES);
    design->full_category = LINREG_NOWHERE;
    design->parts = design->columns;
    design->features = design->attributes ? 0 : design->columns * design->degree;
    design->plain = design->attributes || design->degree == 1;
    design->powers = !design->plain;
    for (size_t j = 0; design->attributes && j < design->columns; j++) {
        LR_TRY(lr_check_name(design->attributes[j].name, j));
        const bool category = design->attributes[j].levels > 0;
        if (category && !design->intercept && design->full_category == LINREG_NOWHERE)
            design->full_category = j;
        const size_t count = lr_design_expansion(design, j).count;
        design->features += count;
        design->powers |= !category && count > 1;
        design->plain &= !category && count == 1;
    }
    if (design->features > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the columns expand to %zu features, and the limit is %d", design->features,
                       LR_MOST_FEATURES);
    return LINREG_OK;
}

size_t lr_attributes_size(const lr_attribute *attributes, size_t count) {
    size_t size = 0;
    for (size_t j = 0; attributes && j < count; j++) {
        size += sizeof(lr_attribute) + strlen(attributes[j].name) + 1;
        for (size_t level = 0; level < attributes[j].levels; level++)
            size += sizeof(char *) + strlen(attributes[j].level_names[level]) + 1;
    }
    return size;
}

static const char *copy_text(const char *text, char **room) {
    const size_t size = strlen(text) + 1;
    *room += size;
    return memcpy(*room - size, text, size);
}

/* The memory takes the attributes, then their lists of levels, then all the text. */
lr_attribute *lr_attributes_copy(const lr_attribute *attributes, size_t count, void *memory) {
    if (!attributes)
        return NULL;
    lr_attribute *copies = memory;
    const char **level_names = (const char **)(copies + count);
    size_t levels = 0;
    for (size_t j = 0; j < count; j++)
        levels += attributes[j].levels;
    char *text = (char *)(level_names + levels);
    for (size_t j = 0; j < count; j++) {
        copies[j] = attributes[j];
        copies[j].name = copy_text(attributes[j].name, &text);
        copies[j].level_names = level_names;
        for (size_t level = 0; level < attributes[j].levels; level++)
            *level_names++ = copy_text(attributes[j].level_names[level], &text);
    }
    return copies;
}

static const void *place_copy(lr_layout *room, const void *array, size_t count, size_t size) {
    void *copy = array ? lr_place(room, count, size) : NULL;
    return copy ? memcpy(copy, array, count * size) : NULL;
}

static void place_list(lr_layout *room, lr_column_list *list) {
    list->columns = place_copy(room, list->columns, list->count, sizeof(size_t));
}

/* Points a design to copies of all that it borrows, or with no memory only counts their bytes. */
static void place_design(lr_layout *room, lr_design *design) {
    void *attributes = lr_place(room, lr_attributes_size(design->attributes, design->columns), 1);
    if (attributes)
        design->attributes = lr_attributes_copy(design->attributes, design->columns, attributes);
    design->origins = place_copy(room, design->origins, design->columns, sizeof(double));
    place_list(room, &design->absorbed);
    place_list(room, &design->clusters);
}

size_t lr_design_size(const lr_design *design) {
    lr_layout room = {NULL, 0};
    lr_design copy = *design;
    place_design(&room, &copy);
    return room.used;
}

lr_design lr_design_copy(const lr_design *design, void *memory) {
    lr_layout room = {memory, 0};
    lr_design copy = *design;
    place_design(&room, &copy);
    return copy;
}
