/* The terms are put in rising order, and each category in a term is coded as R codes it: its
   baseline has no feature if the term without that category is empty, or within an earlier term.
   With no intercept, the first category that would have none gets one. */
#include "terms/formula.h"

#include "terms/parser.h"

#include <string.h>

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

/* The reference of an i() has no feature, whatever the other terms are. */
static lr_variable code_category(builder *b, lr_variable variable, bool has_margin) {
    const lr_derived *derived = lr_derived_of(b->design, variable.column);
    const size_t levels = lr_levels_of(b->design, variable.column);
    const bool fixed = derived && derived->has_reference;
    const bool contrasted = fixed || (has_margin && b->spans_constant);
    b->spans_constant |= !fixed;
    variable.margin = fixed && !has_margin ? LINREG_NOWHERE : variable.margin;
    variable.coding = contrasted && derived && derived->width > 0 ? LR_BASIS : LR_LEVELS;
    variable.first = variable.coding == LR_LEVELS && contrasted && levels > 0;
    variable.count = variable.coding == LR_BASIS ? derived->width : levels - variable.first;
    return variable;
}

static lr_variable code_variable(builder *b, size_t column, bool has_margin, size_t margin) {
    const lr_design *design = b->design;
    const lr_derived *derived = lr_derived_of(design, column);
    lr_variable variable = {column, LR_POWERS, .first = 1, .count = 1, .margin = margin};
    const bool powers = derived && derived->basis == &lr_powers_basis;
    const bool factor = derived && derived->basis == &lr_factor_basis;
    const lr_node *root = derived ? &design->nodes[derived->root] : NULL;
    if (factor || (powers && root->kind == LR_NODE_COLUMN)) {
        variable.label = column;
        variable.column = root->column;
    }
    if (factor || lr_is_category(design, column))
        return code_category(b, variable, has_margin);
    if (!derived) {
        variable.count = lr_degree_of(design, column);
    } else if (derived->width > 0) {
        variable.coding = powers ? LR_POWERS : LR_BASIS;
        variable.first = powers ? derived->degree + 1 - derived->width : 0;
        variable.count = derived->width;
    }
    return variable;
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
        *variable = code_variable(b, all->terms[variables[v]].column, margin == 0 || held,
                                  all->terms[margin].holder);
        all->terms[margin].holder = held ? all->terms[margin].holder : (uint32_t)design->parts;
        all->terms[margin].mark = all->mark;
        part.count = lr_min(part.count * variable->count, LR_MOST_FEATURES + 1);
    }
    all->terms[term].holder = (uint32_t)design->parts;
    all->terms[term].mark = all->mark;
    b->table[design->parts++] = part;
    design->features += part.count;
    design->highest_order = lr_max(design->highest_order, order);
    return LINREG_OK;
}

static linreg_status add_list(builder *b, const lr_parsed *parsed, size_t list) {
    const lr_terms *all = b->terms;
    for (size_t order = 1, highest = 1; order <= highest; order++)
        for (size_t i = parsed->starts[list]; i < parsed->starts[list + 1]; i++) {
            highest = lr_max(highest, all->terms[all->stack[i]].order);
            if (all->terms[all->stack[i]].order == order)
                LR_TRY(add_part(b, all->stack[i]));
        }
    return LINREG_OK;
}

/* The instruments are coded beside the exogenous terms alone, as in the first stage. */
static linreg_status build_table(lr_arena *arena, lr_parsed *parsed, lr_design *design) {
    lr_terms *all = &parsed->terms;
    size_t variables = 0;
    for (size_t i = 0; i < all->height; i++)
        variables += all->terms[all->stack[i]].order;
    builder b = {.design = design, .terms = all, .spans_constant = design->intercept};
    design->table = b.table = lr_take(arena, all->height, sizeof *b.table);
    design->variables = b.variables = lr_take(arena, variables, sizeof *b.variables);
    LR_TRY(arena->status);
    design->parts = design->features = 0;
    all->mark++;
    LR_TRY(add_list(&b, parsed, LR_EXOGENOUS));
    const size_t exogenous_parts = design->parts, exogenous = design->features;
    const bool spans_constant = b.spans_constant;
    LR_TRY(add_list(&b, parsed, LR_ENDOGENOUS));
    const size_t parts = design->parts, features = design->features;
    for (size_t term = 0; parts > exogenous_parts && term < all->numbering.count; term++)
        all->terms[term].mark =
            all->terms[term].holder < exogenous_parts ? all->terms[term].mark : 0;
    b.spans_constant = spans_constant;
    LR_TRY(add_list(&b, parsed, LR_INSTRUMENTS));
    design->endogenous = features - exogenous;
    design->instruments = design->features - features;
    design->instrument_parts = design->parts - parts;
    design->parts = parts;
    design->features = features;
    return LINREG_OK;
}

/* While the uses are gathered, LR_USE_FIT_ONLY and LR_USE_OPTIONAL have the opposite sense. */
enum {
    PREDICTS = LR_USE_FIT_ONLY,
    REQUIRED = LR_USE_OPTIONAL
};

static void use_column(lr_design *design, unsigned char *uses, size_t column, unsigned use);

/* A fit finds a column's levels among the rows that are present, so those must have one. */
static void use_node(lr_design *design, unsigned char *uses, size_t index, unsigned use) {
    const lr_node *node = &design->nodes[index];
    const unsigned kept = use & ~(unsigned)(LR_USE_NUMBER | LR_USE_ID);
    const unsigned levels = use & LR_USE_ABSORBED ? LR_USE_ABSORBED : LR_USE_LEVELS;
    if (node->kind == LR_NODE_LEVEL)
        use_column(design, uses, node->column, kept | levels | REQUIRED);
    else if (node->kind == LR_NODE_COLUMN)
        use_column(design, uses, node->column,
                   node->column < design->columns ? kept | LR_USE_NUMBER : use);
    for (size_t k = 0; k < node->count; k++)
        use_node(design, uses, node->operands[k], use);
}

static void use_column(lr_design *design, unsigned char *uses, size_t column, unsigned use) {
    const lr_derived *derived = lr_derived_of(design, column);
    const bool known = (uses[column] & use) == use;
    uses[column] |= (unsigned char)use;
    if (!derived || known)
        return;
    const unsigned flags = design->nodes[derived->root].flags;
    design->has_lags |= (flags & LR_LAGS) != 0;
    design->predicts_by_lags |= flags & LR_LAGS && use & PREDICTS;
    use_node(design, uses, derived->root,
             flags & (LR_TOLERATES | LR_LAGS) ? use & ~(unsigned)REQUIRED : use);
}

static linreg_status list_uses(lr_arena *arena, lr_derived *derived, lr_design *design) {
    unsigned char *uses = lr_take_zeros(arena, lr_all_columns(design), 1);
    LR_TRY(arena->status);
    const size_t own = design->instrument_parts ? design->table[design->parts].start : SIZE_MAX;
    for (size_t v = 0; v < lr_variable_count(design); v++) {
        const lr_variable variable = design->variables[v];
        const bool levels =
            variable.coding != LR_POWERS &&
            (variable.coding == LR_LEVELS || lr_is_category(design, variable.column));
        use_column(design, uses, variable.column,
                   (levels ? LR_USE_LEVELS : LR_USE_NUMBER) | REQUIRED | (v < own ? PREDICTS : 0U));
    }
    for (size_t k = 0; k < design->absorbed.count; k++)
        use_column(design, uses, design->absorbed.columns[k],
                   LR_USE_ABSORBED | REQUIRED | PREDICTS);
    for (size_t k = 0; k < design->slopes.count; k++)
        use_column(design, uses, design->slopes.items[k].column,
                   LR_USE_NUMBER | REQUIRED | PREDICTS);
    if (design->offset)
        use_column(design, uses, design->offset, LR_USE_NUMBER | REQUIRED | PREDICTS);
    for (size_t k = 0; k < design->left.count; k++)
        use_column(design, uses, design->left.columns[k], LR_USE_NUMBER | LR_USE_TARGET | REQUIRED);
    for (size_t j = 0; j < lr_all_columns(design); j++)
        uses[j] ^= uses[j] ? PREDICTS | REQUIRED : 0;
    for (size_t k = 0; k < design->clusters.count + LR_INDEXES; k++) {
        if (k < LR_INDEXES && !design->index_names[k])
            continue;
        unsigned char *use = &uses[k < LR_INDEXES ? design->index_columns[k]
                                                  : design->clusters.columns[k - LR_INDEXES]];
        *use = (unsigned char)((*use & ~LR_USE_OPTIONAL) |
                               (k < LR_INDEXES ? LR_USE_INDEX : LR_USE_CLUSTER));
    }
    for (size_t k = 0; k < design->derived_count; k++)
        derived[k].is_unused = !uses[design->columns + k];
    design->uses = uses;
    return LINREG_OK;
}

/* Readies a design to be worked out again, and a compiler that remembers it as it was. */
static lr_compiler start_again(const lr_lexer *in, lr_scope *scope, const lr_sampler *sampler,
                               lr_design *design, lr_design *previous) {
    *previous = *design;
    design->derived_count = design->node_count = design->offset = 0;
    design->left.count = design->absorbed.count = design->slopes.count = 0;
    return (lr_compiler){in, scope, design, previous, .sampler = sampler};
}

static linreg_status read_formula(lr_arena *arena, const char *text, lr_scope *scope,
                                  const lr_sampler *sampler, lr_design *design) {
    lr_lexer in;
    lr_design previous;
    lr_parsed parsed;
    LR_TRY(lr_open_lexer(arena, design->is_expression ? "expression" : "formula", text, &in));
    lr_compiler compiler = start_again(&in, scope, sampler, design, &previous);
    LR_TRY(lr_parse_formula(&in, &compiler, &parsed));
    if (design->left.count > 0 && design->target_names.count > 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the formula has a left side, so the options can't name targets too");
    bool has_effects = false;
    for (size_t k = 0; k < design->absorbed.count; k++)
        has_effects |= !design->slopes_only[k];
    design->says_intercept = parsed.says_intercept || has_effects;
    if (design->says_intercept)
        design->intercept = parsed.intercept || has_effects;
    LR_TRY(build_table(arena, &parsed, design));
    return list_uses(arena, compiler.derived, design);
}

/* The text can't have more names than bytes. */
linreg_status lr_check_formula(lr_arena *arena, const char *text, bool strict,
                               lr_formula_names *found) {
    lr_design design = {
        .columns = strnlen(text, LR_MOST_FORMULA) + 1, .degree = 1, .is_panel = true};
    lr_scope scope = {&design, true, strict, .names.arena = arena};
    LR_TRY(read_formula(arena, text, &scope, NULL, &design));
    *found = (lr_formula_names){scope.names.count, scope.names.texts, design.uses};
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

linreg_status lr_learn_formula(lr_arena *arena, const lr_sampler *sampler, lr_design *design) {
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
    return read_formula(arena, design->formula ? design->formula : ".", &scope, sampler, design);
}

linreg_status lr_apply_formula(lr_arena *arena, lr_design *design) {
    return lr_learn_formula(arena, NULL, design);
}
