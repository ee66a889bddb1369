#include "design/design.h"

#include <stdio.h>
#include <string.h>

lr_expansion lr_design_expansion(const lr_design *design, size_t column) {
    const lr_attribute *attribute = design->attributes ? &design->attributes[column] : NULL;
    if (!attribute || attribute->levels == 0)
        return (lr_expansion){attribute && attribute->degree ? attribute->degree : design->degree,
                              0, 0};
    const size_t first_level = column == design->full_category ? 0 : 1;
    return (lr_expansion){attribute->levels - first_level, attribute->levels, first_level};
}

/* Returns a feature's column, and leaves its number within that column. */
static size_t locate(const lr_design *design, size_t *feature) {
    size_t column = 0;
    while (*feature >= lr_design_expansion(design, column).count)
        *feature -= lr_design_expansion(design, column++).count;
    return column;
}

size_t lr_feature_column(const lr_design *design, size_t feature) {
    return locate(design, &feature);
}

void lr_describe_feature(const lr_design *design, size_t feature, char text[LR_FEATURE_TEXT]) {
    const size_t column = locate(design, &feature);
    const lr_expansion expansion = lr_design_expansion(design, column);
    const lr_attribute *attribute = design->attributes ? &design->attributes[column] : NULL;
    char part[120] = "", name[120] = "";
    if (attribute && attribute->levels > 0)
        (void)snprintf(part, sizeof part, "level \"%.100s\" of ",
                       attribute->level_names[expansion.first_level + feature]);
    else if (feature > 0)
        (void)snprintf(part, sizeof part, "power %zu of ", feature + 1);
    if (attribute)
        (void)snprintf(name, sizeof name, " (\"%.100s\")", attribute->name);
    (void)snprintf(text, LR_FEATURE_TEXT, "%scolumn %zu%s of x", part, column, name);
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
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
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

size_t lr_design_size(const lr_design *design) {
    return lr_attributes_size(design->attributes, design->columns);
}

lr_design lr_design_copy(const lr_design *design, void *memory) {
    lr_design copy = *design;
    copy.attributes = lr_attributes_copy(design->attributes, design->columns, memory);
    return copy;
}
