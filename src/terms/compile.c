/* Two functions call each other here. compile() turns a tree into *nodes*, which rows/derived.c
   evaluates. derive() turns a call of a basis, such as ns(log(x), 3), into a *derived column*: it
   compiles the first argument, and has the basis build the column from the others. Those are
   constants. They are compiled too, since an operation on constants is done at once.

   A formula is compiled again whenever a fit has found more in the data, such as levels or knots.
   The order of the derived columns depends only on the text and on which columns of x are
   categories, so the k-th takes over what the k-th of the pass before has learnt. */
#include "terms/compile.h"

enum {
    MOST_STEPS = 1 << 20, /* operations for one row, in all */
    MOST_TABLE_CELLS = 1 << 26,
    MOST_ITEMS = 10000, /* in a list of constants */
    MOST_LAG = 1000000000,
    MOST_DEPTH = 2 * LR_MOST_NESTING /* of derived columns, each of which takes a large frame */
};

/* The trees of a call's arguments, in the order of its function's. */
typedef struct {
    const lr_tree *at[LR_MOST_ARGUMENTS];
} operands;

static linreg_status compile(lr_compiler *c, const lr_tree *tree, size_t *node);
static linreg_status find_variable(lr_compiler *c, const lr_tree *tree, size_t *column);
static linreg_status derive(lr_compiler *c, const lr_basis *basis, const lr_tree *tree,
                            operands given, size_t *column);

/* Names. */

linreg_status lr_open_compiler(lr_arena *arena, const char *text, lr_design *design,
                               lr_compiler *c) {
    *c = (lr_compiler){.design = design,
                       .previous = *design,
                       .spellings.arena = arena,
                       .budget = MOST_TABLE_CELLS};
    c->hidden = lr_take_zeros(arena, design->columns, sizeof(bool));
    LR_TRY(lr_index_columns(arena, design, &c->index));
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        c->hidden[j] = lr_has_role(design, j, LR_ROLE_INDEX);
    design->derived_count = design->node_count = design->offset = 0;
    return lr_open_lexer(arena, design->is_expression ? "expression" : "formula", text, &c->in);
}

size_t lr_find_column(lr_compiler *c, lr_text name) {
    size_t column = LR_ABSENT_COLUMN;
    uint64_t number;
    if (c->takes_any)
        (void)lr_number_text(&c->index.names, name, &column);
    else if (c->design->attributes)
        column = lr_column_named(&c->index, name);
    else if (name.length > 1 && name.bytes[0] == 'x' &&
             lr_read_id((lr_text){name.bytes + 1, name.length - 1}, LR_UNSIGNED_IDS, &number) &&
             number < c->design->columns)
        column = (size_t)number;
    return column;
}

const char *lr_why_no_column(const lr_compiler *c, size_t found) {
    if (!c->design->attributes)
        return "the columns are not described, so they are x0, x1 and so on, and none is";
    return found == LR_ABSENT_COLUMN ? "no column is named" : "several columns are named";
}

/* If the text goes on to spell a column's name, such as "a-b", the hint is to use backticks. */
static linreg_status resolve_name(lr_compiler *c, const lr_tree *name, size_t *column) {
    if (!name->quoted && lr_is_word(name->word, "."))
        return LR_MISTAKE(&c->in, name->at, "a column's name should be here");
    *column = lr_find_column(c, name->word);
    if (*column < c->design->columns)
        return c->in.arena->status;
    lr_guess guess = {.wanted = name->word};
    for (size_t j = 0;
         c->design->attributes && *column == LR_ABSENT_COLUMN && j < c->design->columns; j++) {
        const char *own = c->design->attributes[j].name;
        if (strlen(own) > name->word.length && strncmp(own, name->at, strlen(own)) == 0)
            return LR_MISTAKE(&c->in, name->at, "this name needs backticks: `%.200s`", own);
        lr_offer_name(&guess, own);
    }
    char hint[LR_HINT_TEXT];
    return LR_MISTAKE(&c->in, name->at, "%s \"%.*s\"%s", lr_why_no_column(c, *column),
                      LR_SHOWN(name->word), lr_hint(&guess, hint));
}

/* The constant that R has a name for, or NaN. Outside an argument, pi, T and F may be columns. */
static double builtin_of(lr_compiler *c, const lr_tree *tree) {
    static const struct {
        const char *name;
        double value;
    } builtins[] = {{"pi", 3.14159265358979323846},
                    {"Inf", INFINITY},
                    {"TRUE", 1},
                    {"FALSE", 0},
                    {"T", 1},
                    {"F", 0}};
    for (size_t k = 0; k < sizeof builtins / sizeof *builtins; k++)
        if (tree->kind == LR_TREE_NAME && !tree->quoted &&
            lr_is_word(tree->word, builtins[k].name) &&
            (c->in_constant || tree->word.length > 2 ||
             lr_find_column(c, tree->word) >= c->design->columns))
            return builtins[k].value;
    return NAN;
}

static bool is_constant(lr_compiler *c, const lr_tree *tree) {
    bool constant = tree->kind != LR_TREE_NAME || !isnan(builtin_of(c, tree));
    for (const lr_tree *child = tree->first; constant && child; child = child->next)
        constant = is_constant(c, child);
    return constant;
}

/* What is inside brackets and I(), which only keep it from being read as a formula. */
static const lr_tree *unwrap(const lr_tree *tree) {
    while (tree->kind == LR_TREE_BRACKETS || (lr_is_call(tree, "I") && tree->count == 1))
        tree = tree->first;
    return tree;
}

/* Nodes. */

static linreg_status add_node(lr_compiler *c, const lr_tree *tree, lr_node made, size_t *node) {
    made.registers = lr_max(made.registers, 1);
    made.steps++;
    for (size_t k = 0; k < made.count; k++) {
        const lr_node *operand = &c->nodes[made.operands[k]];
        const size_t waiting = made.kind == LR_NODE_LAG ? 2 : k; /* a lag's list of rows counts */
        made.flags |= operand->flags;
        made.registers = lr_max(made.registers, waiting + operand->registers);
        made.steps += operand->steps;
    }
    if (made.registers > LR_MOST_REGISTERS || c->steps + made.steps > MOST_STEPS)
        return LR_FAIL_IN(&c->in, LINREG_ERROR_LIMIT, tree->at,
                          "the expressions pass the limit of 2^20 operations for a row, or of %d "
                          "operands that wait at once",
                          LR_MOST_REGISTERS);
    *node = c->design->node_count++;
    c->design->nodes = c->nodes =
        lr_grow(c->in.arena, c->nodes, sizeof made, *node + 1, &c->node_room);
    LR_TRY(c->in.arena->status);
    c->nodes[*node] = made;
    return LINREG_OK;
}

static linreg_status add_constant(lr_compiler *c, const lr_tree *tree, double value, bool is_truth,
                                  size_t *node) {
    return isnan(value)
               ? LR_MISTAKE(&c->in, tree->at, "this is not a number")
               : add_node(c, tree, (lr_node){LR_NODE_CONSTANT, 0, is_truth, .value = value}, node);
}

static linreg_status add_operation(lr_compiler *c, const lr_tree *tree,
                                   const lr_operation *operation, const size_t nodes[3],
                                   size_t *node) {
    lr_node made = {LR_NODE_OPERATION, operation->tolerates ? LR_TOLERATES : 0U,
                    operation->gives_truth, operation, .count = operation->count};
    double cells[3];
    size_t varying = 0;
    for (size_t k = 0; k < made.count; k++) {
        made.operands[k] = nodes[k];
        cells[k] = c->nodes[nodes[k]].value;
        varying += c->nodes[nodes[k]].kind != LR_NODE_CONSTANT;
    }
    if (made.count == 3) /* ifelse() */
        made.is_truth = c->nodes[nodes[1]].is_truth && c->nodes[nodes[2]].is_truth;
    if (strchr(varying > 1 ? "^*/" : "^", operation->name[0]))
        made.flags |= LR_CURVES;
    return varying > 0
               ? add_node(c, tree, made, node)
               : add_constant(c, tree, lr_operate_once(operation, cells), made.is_truth, node);
}

/* Replaces a node by the result of an operator that has it on the left. */
static linreg_status combine(lr_compiler *c, const lr_tree *tree, const char *symbol, size_t right,
                             size_t *node) {
    return add_operation(c, tree, lr_find_operation(lr_text_of(symbol), 2),
                         (const size_t[3]){*node, right}, node);
}

/* The node that reads a column: its numbers, or with `levels` its levels' positions. */
static linreg_status add_column(lr_compiler *c, const lr_tree *tree, size_t column, bool levels,
                                size_t *node) {
    const lr_derived *derived = lr_derived_of(c->design, column);
    lr_node made = {levels && !derived ? LR_NODE_LEVEL : LR_NODE_COLUMN, .column = column};
    if (derived) {
        const lr_node *root = &c->nodes[derived->root];
        made.flags = root->flags | (derived->waits ? LR_WAITS : 0U);
        made.is_truth =
            derived->basis == &lr_member_basis || derived->basis == &lr_number_member_basis;
        made.registers = root->registers + 1; /* so that the limit bounds their nesting too */
        made.steps = root->steps;
    } else if (levels) {
        made.flags = lr_levels_of(c->design, column) == 0 ? LR_WAITS : 0U;
    } else {
        made.is_truth = lr_has_role(c->design, column, LR_ROLE_TRUTH);
    }
    return add_node(c, tree, made, node);
}

/* Arguments. */

/* As in R: first those that have a name, or the start of one, and then the others in order. */
static linreg_status match_arguments(const lr_compiler *c, const lr_tree *call,
                                     const char *const *names, size_t count, operands *given) {
    *given = (operands){0};
    for (const lr_tree *item = call->first; item; item = item->next) {
        size_t found = 0, matches = 0;
        lr_guess guess = {.wanted = item->label};
        char hint[LR_HINT_TEXT];
        if (item->label.length == 0)
            continue;
        for (size_t k = 0; k < count && names[k]; k++) {
            lr_offer_name(&guess, names[k]);
            if (strncmp(names[k], item->label.bytes, item->label.length) == 0 && matches++ == 0)
                found = k;
        }
        if (matches != 1)
            return LR_MISTAKE(&c->in, item->label.bytes, "%.*s() has no argument \"%.*s\"%s",
                              LR_SHOWN(call->word), LR_SHOWN(item->label), lr_hint(&guess, hint));
        if (given->at[found])
            return LR_MISTAKE(&c->in, item->label.bytes, "this argument is given twice");
        given->at[found] = item;
    }
    size_t k = 0;
    for (const lr_tree *item = call->first; item; item = item->next) {
        while (k < count && given->at[k])
            k++;
        if (item->label.length == 0 && k == count)
            return LR_MISTAKE(&c->in, item->at, "%.*s() takes at most %zu argument%s",
                              LR_SHOWN(call->word), count, count == 1 ? "" : "s");
        if (item->label.length == 0)
            given->at[k] = item;
    }
    return given->at[0]
               ? LINREG_OK
               : LR_MISTAKE(&c->in, call->at, "%.*s() needs a column", LR_SHOWN(call->word));
}

static linreg_status read_constant(lr_compiler *c, const lr_tree *tree, lr_node *constant) {
    const bool outer = c->in_constant;
    size_t node = LINREG_NOWHERE;
    c->in_constant = true;
    if (is_constant(c, tree))
        LR_TRY(compile(c, tree, &node));
    c->in_constant = outer;
    if (node == LINREG_NOWHERE || c->nodes[node].kind != LR_NODE_CONSTANT)
        return LR_MISTAKE(&c->in, tree->at, "a constant should be here%s",
                          tree->kind == LR_TREE_NAME ? ": a level's name needs quotes" : "");
    *constant = c->nodes[node];
    return LINREG_OK;
}

typedef struct {
    lr_argument *list;
    size_t number_room, text_room;
} list_maker;

/* Adds a number, or if that is NaN the tree's text. */
static linreg_status add_item(lr_compiler *c, const lr_tree *tree, double number, list_maker *to) {
    lr_argument *list = to->list;
    if (list->count > 0 && list->is_text != (isnan(number) != 0))
        return LR_MISTAKE(&c->in, tree->at, "a list can't have both numbers and texts");
    if (list->count == MOST_ITEMS || ++c->steps >= MOST_STEPS)
        return LR_FAIL_IN(&c->in, LINREG_ERROR_LIMIT, tree->at,
                          "a list passes the limit of %d items, or all together that of 2^20",
                          MOST_ITEMS);
    const size_t k = list->count++;
    list->numbers = lr_grow(c->in.arena, list->numbers, sizeof number, k + 1, &to->number_room);
    list->texts = lr_grow(c->in.arena, list->texts, sizeof(lr_text), k + 1, &to->text_room);
    LR_TRY(c->in.arena->status);
    list->numbers[k] = number;
    list->texts[k] = tree->word;
    list->is_text = isnan(number);
    return LINREG_OK;
}

/* from:to, or seq(from, to, by). Like R, it lets a rounding error not cost the last item. */
static linreg_status add_sequence(lr_compiler *c, const lr_tree *tree, list_maker *to) {
    operands given;
    lr_node ends[3] = {0};
    LR_TRY(match_arguments(c, tree, (const char *const[]){"from", "to", "by"}, 3, &given));
    if (!given.at[1])
        return LR_MISTAKE(&c->in, tree->at, "seq() needs from and to");
    for (size_t k = 0; k < 3 && given.at[k]; k++)
        LR_TRY(read_constant(c, given.at[k], &ends[k]));
    const double from = ends[0].value, span = ends[1].value - from;
    const double by = given.at[2] ? ends[2].value : span < 0 ? -1 : 1, steps = span / by + 1e-10;
    if (!(steps >= 0) || !isfinite(span) || !isfinite(by))
        return LR_MISTAKE(&c->in, tree->at, "these steps never reach the end");
    for (size_t k = 0; (double)k <= steps; k++)
        LR_TRY(add_item(c, tree, (by > 0 ? fmin : fmax)(from + (double)k * by, ends[1].value), to));
    return LINREG_OK;
}

static linreg_status add_items(lr_compiler *c, const lr_tree *tree, list_maker *to) {
    tree = unwrap(tree);
    if (tree->kind == LR_TREE_TEXT)
        return add_item(c, tree, NAN, to);
    if (lr_is_infix(tree, ":") || lr_is_call(tree, "seq"))
        return add_sequence(c, tree, to);
    if (lr_is_call(tree, "c") || lr_is_call(tree, "list")) {
        for (const lr_tree *item = tree->first; item; item = item->next)
            LR_TRY(add_items(c, item, to));
        return LINREG_OK;
    }
    lr_node constant;
    LR_TRY(read_constant(c, tree, &constant));
    to->list->is_truth = constant.is_truth;
    return add_item(c, tree, constant.value, to);
}

/* Past 2^53, one double stands for several whole numbers. So a constant that spells out such an id
   would match its neighbours, or one of them in its place. */
static linreg_status check_exact_ids(const lr_compiler *c, const lr_tree *tree) {
    if (tree->kind == LR_TREE_NUMBER && tree->number >= 0x1p53 &&
        lr_read_id(tree->word, LR_UNSIGNED_IDS, &(uint64_t){0}))
        return LR_MISTAKE(&c->in, tree->at,
                          "this number would be rounded: to name an id exactly, put it in quotes");
    for (const lr_tree *child = tree->first; child; child = child->next)
        LR_TRY(check_exact_ids(c, child));
    return LINREG_OK;
}

/* An argument isn't given if it has no tree, or is R's NULL. */
static linreg_status read_argument(lr_compiler *c, const lr_tree *tree, bool of_ids,
                                   lr_argument *argument) {
    *argument = (lr_argument){0};
    if (!tree || (tree->kind == LR_TREE_NAME && lr_is_word(tree->word, "NULL")))
        return LINREG_OK;
    argument->tree = tree;
    LR_TRY(of_ids ? check_exact_ids(c, tree) : LINREG_OK);
    return add_items(c, tree, &(list_maker){.list = argument});
}

/* Derived columns. */

/* Whether a tree is a category, other than one of truth values. */
static linreg_status has_levels(lr_compiler *c, const lr_tree *tree, bool *levels) {
    size_t column;
    LR_TRY(find_variable(c, unwrap(tree), &column));
    *levels = column != LINREG_NOWHERE && lr_is_category(c->design, column) &&
              !lr_has_role(c->design, column, LR_ROLE_TRUTH);
    return LINREG_OK;
}

/* The column with the levels of a category, or with the distinct values of anything else. */
static linreg_status find_levels(lr_compiler *c, const lr_tree *tree, size_t *column) {
    tree = unwrap(tree);
    if (lr_is_call(tree, "i"))
        return LR_MISTAKE(&c->in, tree->at, "i() makes terms, and can't be used as a category");
    LR_TRY(find_variable(c, tree, column));
    if (*column < c->design->columns)
        return LINREG_OK;
    if (*column == LINREG_NOWHERE || !lr_is_category(c->design, *column))
        return derive(c, &lr_distinct_basis, tree, (operands){{tree}}, column);
    *column = lr_derived_of(c->design, *column)->variable.column;
    return LINREG_OK;
}

/* Compiles the first argument of a basis that takes levels, as the position of each row's level. A
   pair's is the first position times the second column's levels, plus the second position. For a
   factor() of numbers that lists its levels, the list stands in for the rows' distinct values. */
static linreg_status read_levels(lr_compiler *c, const lr_tree *tree, operands given,
                                 lr_call *call) {
    const lr_argument *listed = &call->arguments[2];
    size_t *root = &call->made->root, columns[2], node;
    bool levels = true;
    if (call->made->basis == &lr_factor_basis && listed->count > 0 && !listed->is_text &&
        !listed->is_truth)
        LR_TRY(has_levels(c, given.at[0], &levels));
    LR_TRY(levels ? find_levels(c, given.at[0], columns)
                  : derive(c, &lr_distinct_basis, tree, given, columns));
    LR_TRY(add_column(c, tree, columns[0], true, root));
    if (call->made->basis == &lr_pair_basis) {
        LR_TRY(lr_compile_absorbed(c, given.at[1], &columns[1]));
        call->categories[1] = lr_attribute_of(c->design, columns[1]);
        LR_TRY(add_constant(c, tree, (double)lr_levels_of(c->design, columns[1]), false, &node));
        LR_TRY(combine(c, tree, "*", node, root));
        LR_TRY(add_column(c, tree, columns[1], true, &node));
        LR_TRY(combine(c, tree, "+", node, root));
    }
    call->categories[0] = lr_attribute_of(c->design, columns[0]);
    return LINREG_OK;
}

static linreg_status compile_varying(lr_compiler *c, const lr_tree *tree, size_t *node) {
    LR_TRY(compile(c, tree, node));
    if (c->nodes[*node].kind == LR_NODE_CONSTANT)
        return LR_MISTAKE(&c->in, tree->at, "this is a constant, where a column is needed");
    return LINREG_OK;
}

/* Gives the column that a basis has made of the same tree before. Or else it builds one, with what
   an earlier pass has learnt for it or from a sample. */
static linreg_status derive(lr_compiler *c, const lr_basis *basis, const lr_tree *tree,
                            operands given, size_t *column) {
    lr_arena *arena = c->in.arena;
    lr_design *design = c->design;
    const char *key = lr_spell(arena, basis->name, tree, true);
    lr_derived made = {basis,
                       .attribute.name = lr_spell(arena, "", tree, basis == &lr_number_basis)};
    LR_TRY(arena->status);
    size_t k = lr_find_text(&c->spellings, lr_text_of(key));
    *column = design->columns + k;
    if (k != LINREG_NOWHERE)
        return LINREG_OK;
    lr_call call = {&c->in, tree->at, &made, &c->budget, .arguments[1].tree = given.at[1]};
    for (size_t i = 1 + basis->takes_name; i < LR_MOST_ARGUMENTS; i++)
        LR_TRY(read_argument(c, given.at[i], basis->takes_levels, &call.arguments[i]));
    if (++c->depth > MOST_DEPTH)
        return LR_FAIL_IN(&c->in, LINREG_ERROR_LIMIT, tree->at,
                          "columns are made from others more than the limit of %d deep",
                          MOST_DEPTH);
    LR_TRY(basis->takes_levels ? read_levels(c, tree, given, &call)
                               : compile_varying(c, given.at[0], &made.root));
    c->depth--;
    LR_TRY(lr_number_text(&c->spellings, lr_text_of(key), &k));
    *column = design->columns + k;
    made.variable = (lr_variable){*column, LR_POWERS, .first = 1, .count = 1};
    made.learnt = k < c->previous.derived_count ? c->previous.derived[k].learnt : made.learnt;
    if (c->sampler && lr_wants_sample(&c->previous, *column))
        LR_TRY(c->sampler->sample(c->sampler->context, *column, &call.sample, &call.rows));
    const bool ready = !(c->nodes[made.root].flags & LR_WAITS);
    made.waits = !ready;
    call.nodes = c->nodes;
    LR_TRY(basis->build ? basis->build(&call) : LINREG_OK);
    made.wants_sample |= ready && made.waits;
    c->steps += c->nodes[made.root].steps;
    design->derived = c->derived = lr_grow(arena, c->derived, sizeof made, k + 1, &c->derived_room);
    LR_TRY(arena->status);
    c->derived[design->derived_count++] = made;
    return LINREG_OK;
}

/* The second argument of i() is its reference if it is a constant, and otherwise a variable. */
static linreg_status match_basis(lr_compiler *c, const lr_basis *basis, const lr_tree *call,
                                 operands *given) {
    size_t count = 0;
    while (count < LR_MOST_ARGUMENTS && basis->arguments[count])
        count++;
    LR_TRY(match_arguments(c, call, basis->arguments, count, given));
    const lr_tree *second = given->at[1];
    if (lr_is_call(call, "i") && second && !given->at[2] && is_constant(c, second))
        *given = (operands){{given->at[0], NULL, second}};
    return LINREG_OK;
}

/* The column of a name, or of a call of a basis. Any other tree has LINREG_NOWHERE. */
static linreg_status find_variable(lr_compiler *c, const lr_tree *tree, size_t *column) {
    *column = LINREG_NOWHERE;
    if (tree->kind == LR_TREE_NAME && isnan(builtin_of(c, tree)))
        return resolve_name(c, tree, column);
    for (const lr_basis *const *basis = lr_named_bases; *basis; basis++) {
        operands given;
        if (!lr_is_call(tree, (*basis)->name))
            continue;
        LR_TRY(match_basis(c, *basis, tree, &given));
        return derive(c, *basis, tree, given, column);
    }
    return LINREG_OK;
}

/* Expressions. */

/* %in%, or == or != with a constant on one side. A text makes a category of the other. */
static linreg_status compile_member(lr_compiler *c, const lr_tree *tree, const lr_tree *subject,
                                    const lr_tree *list, size_t *node) {
    lr_argument items;
    bool levels;
    size_t column, constant;
    LR_TRY(has_levels(c, subject, &levels));
    LR_TRY(read_argument(c, list, true, &items));
    if (items.count == 0 || (items.count > 1 && !lr_is_infix(tree, "%in%")))
        return LR_MISTAKE(&c->in, list->at, "%s",
                          items.count ? "to compare with a list, use %in%" : "this list is empty");
    const lr_basis *basis = levels || items.is_text ? &lr_member_basis : &lr_number_member_basis;
    if (basis == &lr_number_member_basis && items.count == 1) {
        LR_TRY(compile(c, subject, node));
        LR_TRY(add_constant(c, tree, items.numbers[0], false, &constant));
        return combine(c, tree, lr_is_infix(tree, "!=") ? "!=" : "==", constant, node);
    }
    LR_TRY(derive(c, basis, tree, (operands){{subject, list}}, &column));
    LR_TRY(add_column(c, tree, column, false, node));
    if (!lr_is_infix(tree, "!="))
        return LINREG_OK;
    return add_operation(c, tree, lr_find_operation(lr_text_of("!"), 1), (const size_t[3]){*node},
                         node);
}

/* lag(x, k), and diff(x, k), which is x less that. */
static linreg_status compile_lag(lr_compiler *c, const lr_tree *tree, size_t *node) {
    operands given;
    lr_node periods = {.value = 1};
    size_t lagged = 0;
    LR_TRY(match_arguments(c, tree, (const char *const[]){"x", "k"}, 2, &given));
    LR_TRY(compile_varying(c, given.at[0], node));
    LR_TRY(given.at[1] ? read_constant(c, given.at[1], &periods) : LINREG_OK);
    if (!(fabs(periods.value) <= MOST_LAG) || periods.value != floor(periods.value))
        return LR_MISTAKE(&c->in, tree->at, "a lag must be a whole number of periods, up to 1e9");
    if (!c->design->is_panel)
        return LR_MISTAKE(&c->in, tree->at,
                          "a lag needs the panel's unit and time: call linreg_options_set_panel()");
    LR_TRY(add_node(c, tree,
                    (lr_node){LR_NODE_LAG, LR_LAGS, c->nodes[*node].is_truth, .count = 1,
                              .operands = {*node}, .value = periods.value},
                    lr_is_call(tree, "lag") ? node : &lagged));
    return lr_is_call(tree, "lag") ? LINREG_OK : combine(c, tree, "-", lagged, node);
}

static linreg_status refuse_function(const lr_compiler *c, const lr_tree *tree) {
    static const char *const others[] = {"I", "offset", "lag", "diff", "seq",
                                         "c", "cbind",  ":",   "[",    "[["};
    lr_guess guess = {.wanted = tree->word};
    char hint[LR_HINT_TEXT];
    for (const lr_operation *operation = lr_operations; operation->name; operation++) {
        if (lr_is_word(tree->word, operation->name))
            return LR_MISTAKE(&c->in, tree->at, "%s() doesn't take %zu arguments", operation->name,
                              tree->count);
        lr_offer_name(&guess, operation->name);
    }
    for (const lr_basis *const *basis = lr_named_bases; *basis; basis++)
        lr_offer_name(&guess, (*basis)->name);
    for (size_t k = 0; k < sizeof others / sizeof *others; k++) {
        if (lr_is_word(tree->word, others[k]))
            return LR_MISTAKE(&c->in, tree->word.bytes, "\"%s\" can't be used like this",
                              others[k]);
        lr_offer_name(&guess, others[k]);
    }
    guess.nearest = lr_is_word(tree->word, "ln") ? "log" : guess.nearest;
    return LR_MISTAKE(&c->in, tree->at, "there is no function \"%.*s\"%s", LR_SHOWN(tree->word),
                      lr_hint(&guess, hint));
}

/* An operand is a number. But is.na() takes a category too, as a comparison with no levels, which
   is missing just where the cell is and lets a file leave out the levels' names. */
static linreg_status compile_operand(lr_compiler *c, const lr_tree *call, const lr_tree *tree,
                                     size_t *node) {
    bool levels = false;
    size_t column;
    LR_TRY(lr_is_call(call, "is.na") ? has_levels(c, tree, &levels) : LINREG_OK);
    if (!levels)
        return compile(c, tree, node);
    LR_TRY(derive(c, &lr_member_basis, tree, (operands){{tree}}, &column));
    return add_column(c, tree, column, false, node);
}

/* pmin() and pmax() take more operands, one after another. */
static linreg_status compile_operation(lr_compiler *c, const lr_tree *tree, size_t *node) {
    const bool folds = (lr_is_call(tree, "pmin") || lr_is_call(tree, "pmax")) && tree->count > 2 &&
                       tree->count <= LR_MOST_NESTING;
    const lr_operation *operation = lr_find_operation(tree->word, folds ? 2 : tree->count);
    if (!operation || !tree->first)
        return refuse_function(c, tree);
    operands given = {{tree->first, tree->first->next}};
    size_t nodes[3] = {0};
    if (operation->arguments[0])
        LR_TRY(match_arguments(c, tree, operation->arguments, operation->count, &given));
    for (size_t k = 0; k < operation->count && given.at[k]; k++)
        LR_TRY(compile_operand(c, tree, given.at[k], &nodes[k]));
    LR_TRY(add_operation(c, tree, operation, nodes, node));
    for (const lr_tree *more = folds ? given.at[1]->next : NULL; more; more = more->next) {
        LR_TRY(compile(c, more, nodes));
        LR_TRY(combine(c, tree, operation->name, nodes[0], node));
    }
    return LINREG_OK;
}

static linreg_status compile(lr_compiler *c, const lr_tree *tree, size_t *node) {
    tree = unwrap(tree);
    const lr_tree *left = tree->first, *right = left ? left->next : NULL;
    const bool compares = right && (lr_is_infix(tree, "==") || lr_is_infix(tree, "!="));
    const double builtin = builtin_of(c, tree);
    if (tree->kind == LR_TREE_NUMBER)
        return add_constant(c, tree, tree->number, false, node);
    if (!isnan(builtin))
        return add_constant(c, tree, builtin, builtin <= 1, node);
    if (tree->kind == LR_TREE_TEXT)
        return LR_MISTAKE(&c->in, tree->at,
                          "text can only be compared with a category, by ==, != or %%in%%, and a "
                          "column's name takes backticks");
    if ((right && lr_is_infix(tree, "%in%")) || (compares && is_constant(c, right)))
        return compile_member(c, tree, left, right, node);
    if (compares && is_constant(c, left))
        return compile_member(c, tree, right, left, node);
    if (lr_is_call(tree, "lag") || lr_is_call(tree, "diff"))
        return compile_lag(c, tree, node);
    size_t column;
    LR_TRY(find_variable(c, tree, &column));
    if (column == LINREG_NOWHERE)
        return compile_operation(c, tree, node);
    if (tree->kind == LR_TREE_CALL && !lr_is_call(tree, "scale"))
        return LR_MISTAKE(&c->in, tree->at, "this needs a number, not what %.*s() makes",
                          LR_SHOWN(tree->word));
    if (lr_is_category(c->design, column) && !lr_has_role(c->design, column, LR_ROLE_TRUTH))
        return LR_MISTAKE(&c->in, tree->at, "this needs a number, not the category \"%.*s\"%s",
                          LR_SHOWN(tree->word),
                          lr_is_infix(tree->parent ? tree->parent : tree, "==")
                              ? ": a level's name needs quotes"
                              : "");
    return add_column(c, tree, column, false, node);
}

/* What a formula asks for. A section may be of any height, so each first bounds its own tree. */

/* The second variable of i() is a column of its own, so that no other term is its margin. */
linreg_status lr_compile_term(lr_compiler *c, const lr_tree *tree, size_t columns[2]) {
    operands given = {{tree}};
    bool levels;
    columns[1] = LINREG_NOWHERE;
    LR_TRY(lr_check_height(&c->in, tree->at, tree->height));
    LR_TRY((tree->kind == LR_TREE_NAME ? resolve_name : find_variable)(c, tree, columns));
    if (columns[0] == LINREG_NOWHERE)
        return derive(c, &lr_term_basis, tree, given, columns);
    if (lr_is_call(tree, "i"))
        LR_TRY(match_basis(c, lr_derived_of(c->design, columns[0])->basis, tree, &given));
    if (!given.at[1])
        return LINREG_OK;
    LR_TRY(has_levels(c, given.at[1], &levels));
    LR_TRY(derive(c, levels ? &lr_factor_basis : &lr_number_basis, tree, (operands){{given.at[1]}},
                  &columns[1]));
    c->derived[columns[1] - c->design->columns].is_unnamed = true;
    return LINREG_OK;
}

linreg_status lr_compile_number(lr_compiler *c, const lr_tree *tree, size_t *column) {
    size_t node;
    LR_TRY(lr_check_height(&c->in, tree->at, tree->height));
    if (tree->kind == LR_TREE_NAME) {
        LR_TRY(compile(c, tree, &node));
        if (lr_whole_power(c->nodes, node, column) == 1)
            return LINREG_OK;
    }
    return derive(c, &lr_number_basis, tree, (operands){{tree}}, column);
}

linreg_status lr_compile_absorbed(lr_compiler *c, const lr_tree *tree, size_t *column) {
    LR_TRY(lr_check_height(&c->in, tree->at, tree->height));
    if (lr_is_infix(tree, "^"))
        return derive(c, &lr_pair_basis, tree, (operands){{tree->first, tree->first->next}},
                      column);
    if (tree->kind == LR_TREE_NAME || tree->kind == LR_TREE_CALL)
        return (tree->kind == LR_TREE_NAME ? resolve_name : find_levels)(c, tree, column);
    if (tree->kind != LR_TREE_OPERATOR)
        return LR_MISTAKE(&c->in, tree->at, "a column's name should be here");
    return LR_MISTAKE(&c->in, tree->word.bytes,
                      "after the bar come only columns, joined by +: write a^b for their pairs, or "
                      "a[b] for slopes");
}

/* As in R, an offset that is repeated counts once. */
linreg_status lr_compile_offset(lr_compiler *c, const lr_tree *call) {
    const size_t known = lr_all_columns(c->design), before = c->design->offset;
    operands given;
    size_t column, node;
    LR_TRY(lr_check_height(&c->in, call->at, call->height));
    LR_TRY(match_arguments(c, call, (const char *const[]){"object"}, 1, &given));
    LR_TRY(derive(c, &lr_number_basis, call, given, &column));
    if (column < known)
        return LINREG_OK;
    c->design->offset = column;
    if (!before)
        return LINREG_OK;
    lr_derived *sum = &c->derived[column - c->design->columns];
    LR_TRY(add_column(c, call, before, false, &node));
    LR_TRY(combine(c, call, "+", node, &sum->root));
    sum->waits = c->nodes[sum->root].flags & LR_WAITS;
    return LINREG_OK;
}
