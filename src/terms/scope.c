/* Finding columns by name. Those that are not described are x0, x1 and so on. */
#include "terms/parser.h"

linreg_status lr_open_scope(lr_arena *arena, const lr_design *design, lr_scope *scope) {
    *scope = (lr_scope){.design = design, .names.arena = arena};
    if (!design)
        return LINREG_OK;
    scope->hidden = lr_take_zeros(arena, design->columns, sizeof(bool));
    scope->columns = lr_take(arena, design->attributes ? design->columns : 0, sizeof(size_t));
    LR_TRY(arena->status);
    for (size_t j = 0; design->attributes && j < design->columns; j++) {
        size_t number;
        LR_TRY(lr_number_text(&scope->names, lr_text_of(design->attributes[j].name), &number));
        scope->columns[number] = number < scope->known ? LINREG_NOWHERE : j;
        scope->known = scope->names.count;
        scope->hidden[j] = lr_has_role(design, j, LR_ROLE_INDEX);
    }
    return LINREG_OK;
}

static bool is_numbered(const lr_design *design, lr_text name, size_t *column) {
    uint64_t number = 0;
    const bool read =
        name.length > 1 && name.bytes[0] == 'x' &&
        lr_read_id((lr_text){name.bytes + 1, name.length - 1}, LR_UNSIGNED_IDS, &number);
    *column = (size_t)number;
    return read && number < design->columns;
}

linreg_status lr_find_column(lr_scope *scope, lr_text name, size_t *column, const char **problem) {
    *problem = NULL;
    if (scope->design && !scope->design->attributes) {
        if (!is_numbered(scope->design, name, column))
            *problem = "the columns are not described, so they are x0, x1 and so on, and none is";
        return LINREG_OK;
    }
    LR_TRY(lr_number_text(&scope->names, name, column));
    if (!scope->design)
        return LINREG_OK;
    if (*column >= scope->known)
        *problem = "no column is named";
    else if ((*column = scope->columns[*column]) == LINREG_NOWHERE)
        *problem = "several columns are named";
    return LINREG_OK;
}
