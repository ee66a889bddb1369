#include "design/names.h"

static void append(lr_layout *room, const char *text) {
    for (; *text; text++, room->used++)
        if (room->memory)
            room->memory[room->used] = *text;
}

static void append_number(lr_layout *room, size_t number) {
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    append(room, first);
}

/* Writes "x3" or "age", then "^2" or "[level]" if there is one. The memory is zeros, so skipping a
   byte closes the text. */
static const char *write_name(lr_layout *room, const lr_design *design, size_t column, size_t power,
                              const char *level) {
    const char *name = lr_place(room, 0, 0);
    append(room, design->attributes ? design->attributes[column].name : "x");
    if (!design->attributes)
        append_number(room, column);
    if (level) {
        append(room, "[");
        append(room, level);
        append(room, "]");
    } else if (power > 1) {
        append(room, "^");
        append_number(room, power);
    }
    room->used++;
    return name;
}

void lr_write_names(lr_layout *room, const lr_design *design, const char **columns,
                    const char **terms) {
    if (room->memory)
        terms[0] = "(Intercept)";
    for (size_t column = 0, term = 1; column < design->columns; column++) {
        const lr_expansion expansion = lr_design_expansion(design, column);
        const char *own = write_name(room, design, column, 1, NULL);
        if (room->memory)
            columns[column] = own;
        for (size_t k = 0; k < expansion.count; k++, term++) {
            const char *level =
                expansion.levels ? design->attributes[column].level_names[expansion.first_level + k]
                                 : NULL;
            const char *name =
                level || k > 0 ? write_name(room, design, column, k + 1, level) : own;
            if (room->memory)
                terms[term] = name;
        }
    }
}
