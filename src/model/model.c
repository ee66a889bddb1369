/* Making a model, and the getters that only read it. */
#include "model/model.h"

#include <stdlib.h>

/* Hands out the parts of one allocation. With no memory yet, it only adds up their sizes. */
typedef struct {
    char *memory;
    size_t used;
} layout;

static void *place(layout *room, size_t count, size_t size) {
    void *part = room->memory ? room->memory + room->used : NULL;
    room->used += lr_round_up(count * size, sizeof(double));
    return part;
}

static void append(layout *room, const char *text) {
    for (; *text; text++, room->used++)
        if (room->memory)
            room->memory[room->used] = *text;
}

static void append_number(layout *room, size_t number) {
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    append(room, first);
}

/* Writes "x3" or "age", then "^2" or "[level]" if there is one. The memory is zeros, so skipping a
   byte closes the text. */
static const char *write_name(layout *room, const lr_design *design, size_t column, size_t power,
                              const char *level) {
    const char *name = place(room, 0, 0);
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

static void write_names(layout *room, const lr_design *design, linreg_model *model) {
    for (size_t column = 0, term = 1; column < design->columns; column++) {
        const lr_expansion expansion = lr_design_expansion(design, column);
        const char *own = write_name(room, design, column, 1, NULL);
        if (room->memory)
            model->column_names[column] = own;
        for (size_t k = 0; k < expansion.count; k++, term++) {
            const char *level =
                expansion.levels ? design->attributes[column].level_names[expansion.first_level + k]
                                 : NULL;
            const char *name =
                level || k > 0 ? write_name(room, design, column, k + 1, level) : own;
            if (room->memory)
                model->term_names[term] = name;
        }
    }
}

static void lay_out(layout *room, const lr_design *design, size_t targets, size_t basic,
                    linreg_model *model) {
    const size_t features = design->features, width = features + targets;
    place(room, 1, sizeof *model);
    model->coefficients = place(room, features * targets, sizeof(double));
    model->intercepts = place(room, targets, sizeof(double));
    model->means = place(room, width, sizeof(double));
    model->means_low = place(room, width, sizeof(double));
    model->deviations = place(room, width, sizeof(double));
    model->fits = place(room, targets, sizeof(lr_target_fit));
    model->states = place(room, features, 1);
    model->order = place(room, features, sizeof(size_t));
    model->factor = lr_mat_of(place(room, basic * features, sizeof(double)), basic, features);
    model->column_names = place(room, design->columns, sizeof(char *));
    model->term_names = place(room, 1 + features, sizeof(char *));
    void *attributes = place(room, lr_attributes_size(design->attributes, design->columns), 1);
    model->design = *design;
    if (attributes)
        model->design.attributes =
            lr_attributes_copy(design->attributes, design->columns, attributes);
    write_names(room, design, model);
}

linreg_status lr_model_new(const lr_design *design, size_t targets, size_t basic,
                           linreg_model **model) {
    linreg_model sizing;
    layout room = {NULL, 0};
    lay_out(&room, design, targets, basic, &sizing);
    linreg_model *made = *model = lr_allocate(room.used, 1);
    if (!made)
        return LINREG_ERROR_MEMORY;
    room = (layout){memset(made, 0, room.used), 0};
    lay_out(&room, design, targets, basic, made);
    made->targets = targets;
    made->converged = true;
    made->term_names[0] = "(Intercept)";
    for (size_t j = 0; j < design->features; j++)
        made->order[j] = j;
    return LINREG_OK;
}

void linreg_model_free(linreg_model *model) {
    free(model);
}

size_t linreg_model_columns(const linreg_model *model) {
    return model ? model->design.columns : 0;
}

size_t linreg_model_targets(const linreg_model *model) {
    return model ? model->targets : 0;
}

size_t linreg_model_features(const linreg_model *model) {
    return model ? model->design.features : 0;
}

const double *linreg_model_coefficients(const linreg_model *model, size_t target) {
    return model && target < model->targets ? model->coefficients + target * model->design.features
                                            : NULL;
}

double linreg_model_intercept(const linreg_model *model, size_t target) {
    return model && target < model->targets ? model->intercepts[target] : NAN;
}

const char *linreg_model_term_name(const linreg_model *model, size_t term) {
    return model && term <= model->design.features ? model->term_names[term] : NULL;
}

const char *linreg_model_column_name(const linreg_model *model, size_t column) {
    return model && column < model->design.columns ? model->column_names[column] : NULL;
}

size_t linreg_model_levels(const linreg_model *model, size_t column) {
    if (!model || column >= model->design.columns || !model->design.attributes)
        return 0;
    return model->design.attributes[column].levels;
}

const char *linreg_model_level_name(const linreg_model *model, size_t column, size_t level) {
    if (level >= linreg_model_levels(model, column))
        return NULL;
    return model->design.attributes[column].level_names[level];
}

linreg_status linreg_model_find_level(const linreg_model *model, size_t column, const char *text,
                                      size_t *level) {
    LR_REQUIRE(model);
    LR_REQUIRE(text);
    LR_REQUIRE(level);
    if (column >= model->design.columns)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                          "there is no column %zu: the model has %zu", column,
                          model->design.columns);
    for (size_t k = 0; k < linreg_model_levels(model, column); k++) {
        if (strcmp(linreg_model_level_name(model, column, k), text) == 0) {
            *level = k;
            return LINREG_OK;
        }
    }
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                      "column \"%.200s\" has no level \"%.200s\"%s", model->column_names[column],
                      text, linreg_model_levels(model, column) ? "" : ": it is numeric");
}

linreg_method linreg_model_method(const linreg_model *model) {
    return model ? model->method : LINREG_METHOD_NONE;
}

bool linreg_model_converged(const linreg_model *model) {
    return model && model->converged;
}

size_t linreg_model_rank(const linreg_model *model) {
    return model ? model->rank : 0;
}

linreg_term_state linreg_model_term_state(const linreg_model *model, size_t term) {
    if (!model || term > model->design.features || model->method == LINREG_METHOD_NONE)
        return LINREG_STATE_UNKNOWN;
    return term == 0 ? LINREG_STATE_INDEPENDENT : (linreg_term_state)model->states[term - 1];
}
