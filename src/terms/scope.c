#include "terms/scope.h"

linreg_status lr_open_scope(lr_arena *arena, const lr_design *design, lr_scope *scope) {
    *scope = (lr_scope){.design = design, .names.arena = arena};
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
    if (!scope->takes_any && !scope->design->attributes) {
        if (!is_numbered(scope->design, name, column))
            *problem = "the columns are not described, so they are x0, x1 and so on, and none is";
        return LINREG_OK;
    }
    LR_TRY(lr_number_text(&scope->names, name, column));
    if (scope->takes_any)
        return LINREG_OK;
    if (*column >= scope->known)
        *problem = "no column is named";
    else if ((*column = scope->columns[*column]) == LINREG_NOWHERE)
        *problem = "several columns are named";
    return LINREG_OK;
}

/* If the text goes on to spell a column's name, such as "a-b", the hint is to use backticks. */
linreg_status lr_resolve_name(lr_scope *scope, const lr_lexer *in, const lr_tree *name,
                              size_t *column) {
    const char *problem;
    LR_TRY(lr_find_column(scope, name->word, column, &problem));
    if (!problem)
        return LINREG_OK;
    lr_guess guess = {.wanted = name->word};
    const lr_design *design = scope->design;
    for (size_t j = 0; design->attributes && *column != LINREG_NOWHERE && j < design->columns;
         j++) {
        const char *own = design->attributes[j].name;
        if (strlen(own) > name->word.length && strncmp(own, name->at, strlen(own)) == 0)
            return LR_MISTAKE(in, name->at, "this name needs backticks: `%.200s`", own);
        lr_offer_name(&guess, own);
    }
    char hint[LR_HINT_TEXT];
    return LR_MISTAKE(in, name->at, "%s \"%.*s\"%s", problem, LR_SHOWN(name->word),
                      lr_hint(&guess, hint));
}
