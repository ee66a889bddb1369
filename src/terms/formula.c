/* The terms are put in rising order, and each category in a term is coded as R codes it: its
   baseline has no feature if the term without that category is empty, or within an earlier term.
   With no intercept, the first category that would have none gets one. */
#include "terms/formula.h"

#include "terms/parser.h"

#include <string.h>

linreg_status lr_check_formula(const char *text) {
    lr_arena arena;
    lr_arena_init(&arena);
    lr_scope scope;
    lr_parsed parsed;
    linreg_status status = lr_open_scope(&arena, NULL, &scope);
    if (status == LINREG_OK)
        status = lr_parse_formula(&arena, text, &scope, &parsed);
    lr_arena_free(&arena);
    return status;
}

static linreg_status hide_targets(lr_scope *scope, bool *any) {
    const lr_attribute_list *targets = &scope->design->target_names;
    for (size_t k = 0; k < targets->count; k++) {
        size_t column;
        const char *problem;
        LR_TRY(lr_find_column(scope, lr_text_of(targets->items[k].name), &column, &problem));
        if (problem && column == LINREG_NOWHERE && scope->design->attributes)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s \"%.200s\", which is a target's name",
                           problem, targets->items[k].name);
        if (!problem)
            *any = scope->hidden[column] = true;
    }
    return LINREG_OK;
}

static linreg_status find_clusters(lr_arena *arena, lr_scope *scope, lr_design *design) {
    const lr_attribute_list *names = &design->cluster_names;
    size_t *columns = lr_take(arena, names->count, sizeof *columns);
    LR_TRY(arena->status);
    for (size_t k = 0; k < names->count; k++) {
        const char *problem;
        LR_TRY(lr_find_column(scope, lr_text_of(names->items[k].name), &columns[k], &problem));
        if (problem)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no column to cluster by: %s \"%.200s\"",
                           problem, names->items[k].name);
        scope->hidden[columns[k]] = true;
    }
    design->clusters = (lr_column_list){columns, names->count};
    return LINREG_OK;
}

static linreg_status find_indexes(lr_scope *scope, lr_design *design) {
    static const char *const roles[LR_INDEXES] = {"units", "times", "folds"};
    for (size_t k = 0; k < LR_INDEXES; k++) {
        const char *name = design->index_names[k], *problem;
        if (!name)
            continue;
        LR_TRY(lr_find_column(scope, lr_text_of(name), &design->index_columns[k], &problem));
        if (problem)
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no column of %s: %s \"%.200s\"",
                           roles[k], problem, name);
        scope->hidden[design->index_columns[k]] = true;
    }
    return LINREG_OK;
}

typedef struct {
    lr_design *design;
    lr_terms *terms;
    lr_design_part *table;
    lr_variable *variables;
    size_t used; /* of those */
    bool spans_constant;
} builder;

static lr_variable code_variable(builder *b, const lr_term *variable, bool has_margin) {
    const size_t column = variable->column, levels = lr_levels_of(b->design, column);
    if (variable->coding != LR_LEVELS && variable->wrapped)
        return (lr_variable){column, (lr_coding)variable->coding, true, .first = variable->power,
                             1};
    if (variable->coding != LR_LEVELS)
        return (lr_variable){column, LR_POWERS, .first = 1, lr_degree_of(b->design, column)};
    const size_t first = has_margin && b->spans_constant && levels > 0;
    b->spans_constant = true;
    return (lr_variable){column, LR_LEVELS, variable->wrapped, .first = first, levels - first};
}

/* An earlier term holds a margin only if it is that margin, or has one variable more. So each term
   marks itself and its own margins for those that follow. */
static linreg_status add_part(builder *b, uint32_t term) {
    lr_terms *all = b->terms;
    lr_design *design = b->design;
    uint32_t variables[LR_MOST_ORDER];
    const size_t order = lr_unpack_term(all, term, variables);
    lr_design_part part = {design->features, 1, order, b->used, design->parts + 1};
    for (size_t v = 0; v < order; v++) {
        uint32_t margin;
        LR_TRY(lr_pack_term(all, variables, order, v, &margin));
        const bool held = all->terms[margin].mark == all->mark;
        lr_variable *variable = &b->variables[b->used++];
        *variable = code_variable(b, &all->terms[variables[v]], margin == 0 || held);
        variable->margin = all->terms[margin].holder;
        all->terms[margin].holder = held ? all->terms[margin].holder : (uint32_t)design->parts;
        all->terms[margin].mark = all->mark;
        part.count = lr_min(part.count * variable->count, LR_MOST_FEATURES + 1);
    }
    all->terms[term].holder = (uint32_t)design->parts;
    all->terms[term].mark = all->mark;
    b->table[design->parts++] = part;
    design->features += part.count;
    return LINREG_OK;
}

static linreg_status build_table(lr_arena *arena, lr_parsed *parsed, lr_design *design) {
    lr_terms *all = &parsed->terms;
    size_t variables = 0, highest = 0;
    for (size_t i = parsed->absorbed; i < all->height; i++) {
        variables += all->terms[all->stack[i]].order;
        highest = lr_max(highest, all->terms[all->stack[i]].order);
    }
    builder b = {.design = design, .terms = all, .spans_constant = design->intercept};
    design->table = b.table = lr_take(arena, all->height - parsed->absorbed, sizeof *b.table);
    design->variables = b.variables = lr_take(arena, variables, sizeof *b.variables);
    LR_TRY(arena->status);
    design->parts = design->features = 0;
    all->mark++;
    for (size_t order = 1; order <= highest; order++)
        for (size_t i = parsed->absorbed; i < all->height; i++)
            if (all->terms[all->stack[i]].order == order)
                LR_TRY(add_part(&b, all->stack[i]));
    return LINREG_OK;
}

static linreg_status list_columns(lr_arena *arena, const lr_parsed *parsed, lr_design *design) {
    size_t *absorbed = lr_take(arena, parsed->absorbed, sizeof *absorbed);
    unsigned char *uses = lr_take_zeros(arena, design->columns, 1);
    LR_TRY(arena->status);
    for (size_t k = 0; k < parsed->absorbed; k++) {
        absorbed[k] = parsed->terms.terms[parsed->terms.stack[k]].column;
        uses[absorbed[k]] |= LR_USE_ABSORBED;
    }
    for (size_t k = 0; k < design->clusters.count; k++)
        uses[design->clusters.columns[k]] |= LR_USE_CLUSTER;
    for (size_t k = 0; k < LR_INDEXES; k++)
        if (design->index_names[k])
            uses[design->index_columns[k]] |= LR_USE_INDEX;
    for (size_t v = 0; v < lr_variable_count(design); v++)
        uses[design->variables[v].column] |=
            design->variables[v].coding == LR_LEVELS ? LR_USE_LEVELS : LR_USE_NUMBER;
    design->absorbed = (lr_column_list){absorbed, parsed->absorbed};
    design->uses = uses;
    return LINREG_OK;
}

/* As in R, booleans are a category in a formula. */
static linreg_status name_truths(lr_arena *arena, lr_design *design) {
    static const char *const names[] = {"false", "true"};
    lr_attribute *own = NULL, truths = {0};
    for (size_t j = 0; j < design->columns; j++) {
        if (!lr_has_role(design, j, LR_ROLE_TRUTH) || lr_levels_of(design, j) > 0)
            continue;
        if (!own) {
            own = lr_take(arena, design->columns, sizeof *own);
            LR_TRY(lr_add_levels(arena, &truths, names, 2));
            design->attributes = memcpy(own, design->attributes, design->columns * sizeof *own);
        }
        truths.name = own[j].name;
        truths.roles = own[j].roles;
        own[j] = truths;
    }
    return LINREG_OK;
}

linreg_status lr_apply_formula(lr_arena *arena, lr_design *design) {
    bool needed = design->formula || design->cluster_names.count > 0 || lr_has_indexes(design);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        needed |= lr_has_role(design, j, LR_ROLE_INDEX | LR_ROLE_CATEGORY);
    if (!needed && design->target_names.count == 0)
        return LINREG_OK;
    LR_TRY(lr_check_columns(design->columns));
    if (design->formula)
        LR_TRY(name_truths(arena, design));
    lr_scope scope;
    LR_TRY(lr_open_scope(arena, design, &scope));
    LR_TRY(hide_targets(&scope, &needed));
    if (!needed)
        return LINREG_OK;
    LR_TRY(find_clusters(arena, &scope, design));
    LR_TRY(find_indexes(&scope, design));
    lr_parsed parsed;
    LR_TRY(lr_parse_formula(arena, design->formula ? design->formula : ".", &scope, &parsed));
    design->says_intercept = parsed.says_intercept || parsed.absorbed > 0;
    if (design->says_intercept)
        design->intercept = parsed.intercept || parsed.absorbed > 0;
    LR_TRY(build_table(arena, &parsed, design));
    return list_columns(arena, &parsed, design);
}
