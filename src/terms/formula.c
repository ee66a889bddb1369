/* A formula has up to five sections, each of which is read as an expression:

       [left "~"] [exogenous] ["|" absorbed] ["|" endogenous "~" instruments]

   compile.c makes columns of their variables, and terms.c the table of their terms. */
#include "terms/formula.h"

#include "terms/terms.h"

typedef struct {
    lr_tree *left, *absorbed, *lists[LR_TERM_LISTS];
} sections;

static linreg_status parse_sections(lr_lexer *in, sections *found) {
    lr_tree **lists = found->lists;
    if (*lr_skip_spaces(in) != '~' && *in->next != '|')
        LR_TRY(lr_parse_section(in, &lists[LR_EXOGENOUS]));
    if (lr_accept(in, "~")) {
        *found = (sections){.left = lists[LR_EXOGENOUS]};
        if (*lr_skip_spaces(in) != '|')
            LR_TRY(lr_parse_section(in, &lists[LR_EXOGENOUS]));
    }
    if (*lr_skip_spaces(in) == '~')
        return LR_MISTAKE(in, in->next,
                          "instruments come after a bar: y ~ x | endogenous ~ instruments");
    if (!lr_accept(in, "|"))
        return LINREG_OK;
    in->takes_slopes = true;
    LR_TRY(lr_parse_section(in, &lists[LR_ENDOGENOUS]));
    const char *bar = lr_skip_spaces(in);
    if (*bar != '~') {
        found->absorbed = lists[LR_ENDOGENOUS];
        lists[LR_ENDOGENOUS] = NULL;
        if (!lr_accept(in, "|"))
            return LINREG_OK;
        LR_TRY(lr_parse_section(in, &lists[LR_ENDOGENOUS]));
    }
    return lr_accept(in, "~")
               ? lr_parse_section(in, &lists[LR_INSTRUMENTS])
               : LR_MISTAKE(in, bar, "after a second bar comes endogenous ~ instruments");
}

/* Leaves the columns that a tree names out of `.`. */
static void hide_names(lr_compiler *c, const lr_tree *tree) {
    for (; tree && !c->takes_any; tree = tree->first) {
        const size_t column =
            tree->kind == LR_TREE_NAME ? lr_find_column(c, tree->word) : LR_ABSENT_COLUMN;
        if (column < c->design->columns)
            c->hidden[column] = true;
        for (const lr_tree *more = tree->first ? tree->first->next : NULL; more; more = more->next)
            hide_names(c, more);
    }
}

/* Several targets are written as cbind(a, b). */
static linreg_status read_left(lr_compiler *c, const lr_tree *tree) {
    const bool several = !c->design->is_expression && lr_is_call(tree, "cbind") && tree->count > 0;
    const size_t count = several ? tree->count : 1;
    size_t *columns = lr_take(c->in.arena, count, sizeof *columns);
    LR_TRY(c->in.arena->status);
    c->design->left = (lr_column_list){columns, count};
    for (const lr_tree *target = several ? tree->first : tree; target; target = target->next)
        LR_TRY(lr_compile_number(c, target, columns++));
    if (c->design->target_names.count == 0)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_ARGUMENT,
                   "the formula has a left side, so the options can't name targets too");
}

/* Adds a slope, unless it is there. They stay sorted by their absorbed column. */
static void add_slope(lr_slope *slopes, size_t *count, lr_slope slope) {
    size_t place = 0;
    for (; place < *count && slopes[place].absorbed <= slope.absorbed; place++)
        if (slopes[place].absorbed == slope.absorbed && slopes[place].column == slope.column)
            return;
    memmove(slopes + place + 1, slopes + place, ((*count)++ - place) * sizeof slope);
    slopes[place] = slope;
}

/* A sum of such as firm, firm^year, firm[t] and firm[[t]]; or a 0 for none. */
static linreg_status read_absorbed(lr_compiler *c, const lr_tree *top) {
    lr_arena *arena = c->in.arena;
    lr_design *design = c->design;
    const size_t most = (size_t)(top->end - top->at) / 2 + 1;
    size_t *columns = lr_take(arena, most, sizeof *columns);
    bool *slopes_only = lr_take(arena, most, sizeof *slopes_only);
    lr_slope *slopes = lr_take(arena, most, sizeof *slopes);
    lr_numbering distinct = {.arena = arena};
    LR_TRY(arena->status);
    if (top->kind == LR_TREE_NUMBER && top->number == 0)
        return LINREG_OK;
    const lr_tree *first = top;
    while (lr_is_infix(first, "+"))
        first = first->first;
    for (const lr_tree *sum = first; sum; sum = sum->parent) {
        const lr_tree *tree = sum == first ? first : sum->first->next;
        const bool only = lr_is_call(tree, "[["), sloped = only || lr_is_call(tree, "[");
        size_t column, k;
        LR_TRY(lr_compile_absorbed(c, sloped ? tree->first : tree, &column));
        LR_TRY(lr_number_key(&distinct, column, &k));
        columns[k] = column;
        slopes_only[k] = only && (k == design->absorbed.count || slopes_only[k]);
        design->absorbed = (lr_column_list){columns, distinct.count};
        for (const lr_tree *slope = sloped ? tree->first->next : NULL; slope; slope = slope->next) {
            LR_TRY(lr_compile_number(c, slope, &column));
            add_slope(slopes, &design->slopes.count, (lr_slope){k, column});
        }
    }
    design->slopes.items = slopes;
    design->slopes_only = slopes_only;
    return LINREG_OK;
}

/* Uses. They pass from a derived column down to the columns that it reads. */

static void use_column(lr_design *design, unsigned char *uses, size_t column, unsigned use);

static void use_node(lr_design *design, unsigned char *uses, size_t index, unsigned use) {
    const lr_node *node = &design->nodes[index];
    const unsigned kept = use & (LR_USE_TARGET | LR_USE_FIT_ONLY | LR_USE_OPTIONAL);
    if (node->kind == LR_NODE_LEVEL)
        use_column(design, uses, node->column,
                   kept | (use & LR_USE_ABSORBED ? LR_USE_ABSORBED : LR_USE_LEVELS));
    else if (node->kind == LR_NODE_COLUMN)
        use_column(design, uses, node->column,
                   node->column < design->columns ? kept | LR_USE_NUMBER : use);
    for (size_t k = 0; k < node->count; k++)
        use_node(design, uses, node->operands[k], use);
}

/* Most bits hold of a column if any of its uses has them, but these two only if all do. */
static void use_column(lr_design *design, unsigned char *uses, size_t column, unsigned use) {
    const unsigned of_all = LR_USE_FIT_ONLY | LR_USE_OPTIONAL, before = uses[column];
    uses[column] = (unsigned char)(before ? ((before | use) & ~of_all) | (before & use) : use);
    if (column < design->columns || uses[column] == before)
        return;
    const size_t root = lr_derived_of(design, column)->root;
    const unsigned flags = design->nodes[root].flags;
    design->has_lags |= (flags & LR_LAGS) != 0;
    design->predicts_by_lags |= flags & LR_LAGS && !(use & LR_USE_FIT_ONLY);
    use_node(design, uses, root, flags & (LR_TOLERATES | LR_LAGS) ? use | LR_USE_OPTIONAL : use);
}

/* A cluster or an index is needed in every row. No prediction reads it for that, so it leaves
   LR_USE_FIT_ONLY as it is. */
static void use_id(unsigned char *use, unsigned role) {
    *use = (unsigned char)((*use & ~(unsigned)LR_USE_OPTIONAL) | role);
}

static linreg_status list_uses(lr_arena *arena, lr_design *design) {
    unsigned char *uses = lr_take_zeros(arena, lr_all_columns(design), 1);
    LR_TRY(arena->status);
    const size_t own = design->instrument_parts ? design->table[design->parts].start : SIZE_MAX;
    for (size_t v = 0; v < lr_variable_count(design); v++) {
        const lr_variable variable = design->variables[v];
        const bool levels =
            variable.coding == LR_LEVELS ||
            (variable.coding == LR_BASIS && lr_is_category(design, variable.column));
        use_column(design, uses, variable.column,
                   (levels ? LR_USE_LEVELS : LR_USE_NUMBER) | (v < own ? 0U : LR_USE_FIT_ONLY));
    }
    for (size_t k = 0; k < design->absorbed.count; k++)
        use_column(design, uses, design->absorbed.columns[k], LR_USE_ABSORBED);
    for (size_t k = 0; k < design->slopes.count; k++)
        use_column(design, uses, design->slopes.items[k].column, LR_USE_NUMBER);
    if (design->offset)
        use_column(design, uses, design->offset, LR_USE_NUMBER);
    for (size_t k = 0; k < design->left.count; k++)
        use_column(design, uses, design->left.columns[k],
                   LR_USE_NUMBER | LR_USE_TARGET | LR_USE_FIT_ONLY);
    for (size_t k = 0; k < design->clusters.count; k++)
        use_id(&uses[design->clusters.columns[k]], LR_USE_CLUSTER);
    for (size_t k = 0; k < LR_INDEXES; k++)
        if (design->index_names[k])
            use_id(&uses[design->index_columns[k]], LR_USE_INDEX);
    design->uses = uses;
    return LINREG_OK;
}

static linreg_status read_formula(lr_compiler *c) {
    lr_design *design = c->design;
    sections found = {0};
    design->left.count = design->absorbed.count = design->slopes.count = 0;
    LR_TRY(design->is_expression ? lr_parse_expression(&c->in, &found.left)
                                 : parse_sections(&c->in, &found));
    if (*lr_skip_spaces(&c->in))
        return lr_refuse_next(&c->in, design->is_expression ? "an operator"
                                                            : "one of the operators + - : * / ^ |");
    const lr_tree *others[] = {found.left, found.absorbed, found.lists[LR_ENDOGENOUS],
                               found.lists[LR_INSTRUMENTS]};
    for (size_t k = 0; k < 4; k++)
        hide_names(c, others[k]);
    LR_TRY(found.left ? read_left(c, found.left) : LINREG_OK);
    LR_TRY(found.absorbed ? read_absorbed(c, found.absorbed) : LINREG_OK);
    LR_TRY(lr_make_table(c, found.lists));
    return list_uses(c->in.arena, design);
}

/* The text can't have more names than bytes. */
linreg_status lr_check_formula(lr_arena *arena, const char *text, bool strict,
                               lr_formula_names *found) {
    lr_design design = {
        .columns = strnlen(text, LR_MOST_FORMULA) + 1, .degree = 1, .is_panel = true};
    lr_compiler c;
    LR_TRY(lr_open_compiler(arena, text, &design, &c));
    c.takes_any = true;
    c.strict = strict;
    LR_TRY(read_formula(&c));
    *found = (lr_formula_names){c.index.names.count, c.index.names.texts, design.uses};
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

/* Finds a column that the options name, and leaves it out of `.`. */
static linreg_status find_named(lr_compiler *c, const char *name, const char *role,
                                size_t *column) {
    *column = lr_find_column(c, lr_text_of(name));
    if (*column >= c->design->columns)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no column %s: %s \"%.200s\"", role,
                       lr_why_no_column(c, *column), name);
    c->hidden[*column] = true;
    return LINREG_OK;
}

linreg_status lr_learn_formula(lr_arena *arena, const lr_sampler *sampler, lr_design *design) {
    static const char *const roles[LR_INDEXES] = {"of units", "of times", "of folds"};
    const lr_attribute_list targets = design->target_names, clusters = design->cluster_names;
    bool needed = design->formula || clusters.count > 0 || lr_has_indexes(design);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        needed |= lr_has_role(design, j, LR_ROLE_INDEX | LR_ROLE_CATEGORY);
    if (!needed && targets.count == 0)
        return LINREG_OK;
    LR_TRY(lr_check_columns(design->columns));
    LR_TRY(design->formula ? name_truths(arena, design) : LINREG_OK);
    size_t column, *columns = lr_take(arena, clusters.count, sizeof *columns);
    lr_compiler c;
    LR_TRY(lr_open_compiler(arena, design->formula ? design->formula : ".", design, &c));
    c.sampler = sampler;
    for (size_t k = 0; k < targets.count; k++) { /* which need not be among the columns */
        if (lr_find_column(&c, lr_text_of(targets.items[k].name)) == LR_ABSENT_COLUMN)
            continue;
        LR_TRY(find_named(&c, targets.items[k].name, "for a target", &column));
        needed = true;
    }
    if (!needed)
        return LINREG_OK;
    design->clusters = (lr_column_list){columns, clusters.count};
    for (size_t k = 0; k < clusters.count; k++)
        LR_TRY(find_named(&c, clusters.items[k].name, "to cluster by", &columns[k]));
    for (size_t k = 0; k < LR_INDEXES; k++)
        if (design->index_names[k])
            LR_TRY(find_named(&c, design->index_names[k], roles[k], &design->index_columns[k]));
    return read_formula(&c);
}

linreg_status lr_apply_formula(lr_arena *arena, lr_design *design) {
    return lr_learn_formula(arena, NULL, design);
}
