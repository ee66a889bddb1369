/* Operations on constants are done at once, and so a basis's arguments are compiled like any other
   expression. The columns are derived in an order that depends only on the text and on which
   columns of x are categories. So what one pass has learnt for its k-th serves the next pass's. */
#include "terms/compile.h"

#include "base/os/text.h"

enum {
    MOST_STEPS = 1 << 20, /* operations for one row, in all */
    MOST_TABLE_CELLS = 1 << 26,
    MOST_ITEMS = 10000, /* in a list of constants */
    MOST_LAG = 1000000000
};

static linreg_status compile(lr_compiler *c, const lr_tree *tree, size_t *node);

/* The same, for what must vary from row to row. */
static linreg_status compile_varying(lr_compiler *c, const lr_tree *tree, size_t *node) {
    LR_TRY(compile(c, tree, node));
    if (c->nodes[*node].kind == LR_NODE_CONSTANT)
        return LR_MISTAKE(c->in, tree->at, "this is a constant, where a column is needed");
    return LINREG_OK;
}

static bool is_operator(const lr_tree *tree, const char *symbol) {
    return tree->kind == LR_TREE_OPERATOR && tree->count == 2 && lr_is_word(tree->word, symbol);
}

static bool is_factor(const lr_tree *tree) {
    return (lr_is_call(tree, "factor") || lr_is_call(tree, "as.factor")) && tree->count == 1;
}

/* What is inside brackets and I(), which only keep it from being read as a formula. */
static const lr_tree *unwrap(const lr_tree *tree) {
    while (tree->kind == LR_TREE_BRACKETS || (lr_is_call(tree, "I") && tree->count == 1))
        tree = tree->first;
    return tree;
}

static linreg_status add_node(lr_compiler *c, const char *at, lr_node made, size_t *node) {
    made.registers = lr_max(made.registers, 1);
    made.steps++;
    for (size_t k = 0; k < made.count; k++) {
        const lr_node *operand = &c->nodes[made.operands[k]];
        const size_t waiting = made.kind == LR_NODE_LAG ? 2 : k; /* a lag's list of rows counts */
        made.flags |= operand->flags;
        made.registers = lr_max(made.registers, waiting + operand->registers);
        made.steps += operand->steps;
    }
    if (made.registers > LR_MOST_REGISTERS || made.steps > MOST_STEPS - c->steps)
        return LR_FAIL_IN(c->in, LINREG_ERROR_LIMIT, at,
                          "the expressions pass the limit of 2^20 operations for a row, or of %d "
                          "operands that wait at once",
                          LR_MOST_REGISTERS);
    *node = c->design->node_count;
    c->nodes = lr_grow(c->in->arena, c->nodes, sizeof made, *node + 1, &c->node_room);
    LR_TRY(c->in->arena->status);
    c->nodes[c->design->node_count++] = made;
    c->design->nodes = c->nodes;
    return LINREG_OK;
}

static linreg_status add_constant(lr_compiler *c, const char *at, double value, size_t *node) {
    return add_node(c, at, (lr_node){LR_NODE_CONSTANT, .value = value}, node);
}

static linreg_status add_operation(lr_compiler *c, const char *at, const lr_operation *operation,
                                   const size_t *operands, size_t *node) {
    lr_node made = {LR_NODE_OPERATION, operation->tolerates ? LR_TOLERATES : 0U,
                    operation->gives_truth, operation, .count = operation->count};
    double cells[3];
    bool constant = true;
    for (size_t k = 0; k < made.count; k++) {
        made.operands[k] = operands[k];
        cells[k] = c->nodes[operands[k]].value;
        constant &= c->nodes[operands[k]].kind == LR_NODE_CONSTANT;
    }
    if (made.count == 3) /* ifelse() */
        made.is_truth = c->nodes[operands[1]].is_truth && c->nodes[operands[2]].is_truth;
    if (made.count == 2 &&
        (operation->name[0] == '^' ||
         (strchr("*/", operation->name[0]) && c->nodes[operands[0]].kind != LR_NODE_CONSTANT &&
          c->nodes[operands[1]].kind != LR_NODE_CONSTANT)))
        made.flags |= LR_CURVES;
    if (!constant)
        return add_node(c, at, made, node);
    cells[0] = lr_operate_once(operation, cells);
    if (isnan(cells[0]))
        return LR_MISTAKE(c->in, at, "this is not a number");
    return add_node(c, at, (lr_node){LR_NODE_CONSTANT, 0, made.is_truth, .value = cells[0]}, node);
}

static linreg_status combine(lr_compiler *c, const char *at, const char *symbol, size_t left,
                             size_t right, size_t *node) {
    return add_operation(c, at, lr_find_operation(lr_text_of(symbol), 2),
                         (const size_t[3]){left, right}, node);
}

/* The node that reads a column: its numbers, or with `levels` its levels' positions. */
static linreg_status add_column(lr_compiler *c, const char *at, size_t column, bool levels,
                                size_t *node) {
    const lr_derived *derived = lr_derived_of(c->design, column);
    lr_node made = {levels && !derived ? LR_NODE_LEVEL : LR_NODE_COLUMN, .column = column};
    if (derived) {
        const lr_node *root = &c->nodes[derived->root];
        made.flags = root->flags | (derived->waits ? LR_WAITS : 0U);
        made.registers = root->registers + 1; /* so that the limit bounds their nesting too */
        made.steps = root->steps;
    } else if (levels) {
        made.flags = lr_levels_of(c->design, column) == 0 ? LR_WAITS : 0U;
    } else {
        made.is_truth = lr_has_role(c->design, column, LR_ROLE_TRUTH);
    }
    return add_node(c, at, made, node);
}

/* Builds a column, with what an earlier pass has learnt for it, or from a sample. */
static linreg_status derive(lr_compiler *c, lr_derived made, lr_call call, size_t *column) {
    lr_design *design = c->design;
    const size_t k = design->derived_count;
    size_t budget = MOST_TABLE_CELLS - c->table_cells;
    *column = design->columns + k;
    LR_TRY(c->in->arena->status); /* of its name */
    if (k < c->previous->derived_count)
        made.learnt = c->previous->derived[k].learnt;
    if (c->sampler && lr_wants_sample(c->previous, *column))
        LR_TRY(c->sampler->sample(c->sampler->context, *column, &call.sample, &call.rows));
    const bool ready = !(c->nodes[made.root].flags & LR_WAITS);
    made.waits = !ready;
    call.in = c->in;
    call.budget = &budget;
    call.made = &made;
    if (made.basis->build)
        LR_TRY(made.basis->build(&call));
    made.wants_sample |= ready && made.waits;
    c->table_cells = MOST_TABLE_CELLS - budget;
    c->steps += c->nodes[made.root].steps;
    if (c->steps >= MOST_STEPS)
        return LR_FAIL_IN(c->in, LINREG_ERROR_LIMIT, call.at,
                          "the expressions pass the limit of 2^20 operations for a row");
    c->derived = lr_grow(c->in->arena, c->derived, sizeof made, k + 1, &c->derived_room);
    LR_TRY(c->in->arena->status);
    c->derived[design->derived_count++] = made;
    design->derived = c->derived;
    return LINREG_OK;
}

/* A column with a tree's name, and otherwise blank. */
static lr_derived named(const lr_compiler *c, const lr_tree *tree, const lr_basis *basis) {
    return (lr_derived){basis, .attribute.name = lr_spell(c->in->arena, "", tree, false)};
}

typedef linreg_status (*maker)(lr_compiler *c, const lr_tree *tree, size_t *column);

/* Finds a key's slot in `spelt`, which holds LINREG_NOWHERE if the key is new. */
static linreg_status recall(lr_compiler *c, const char *key, size_t *slot) {
    const size_t known = c->spellings.count;
    c->spellings.arena = c->in->arena;
    LR_TRY(c->in->arena->status);
    LR_TRY(lr_number_text(&c->spellings, lr_text_of(key), slot));
    c->spelt = lr_grow(c->in->arena, c->spelt, sizeof *c->spelt, *slot + 1, &c->spelt_room);
    LR_TRY(c->in->arena->status);
    c->spelt[*slot] = *slot < known ? c->spelt[*slot] : LINREG_NOWHERE;
    return LINREG_OK;
}

/* Gives the column that a tree had before, or else makes one and remembers it. `kind` is a letter
   that keeps apart the ways to compile the same text. */
static linreg_status make_once(lr_compiler *c, const char *kind, const lr_tree *tree, maker make,
                               size_t *column) {
    size_t slot;
    LR_TRY(recall(c, lr_spell(c->in->arena, kind, tree, true), &slot));
    *column = c->spelt[slot];
    if (*column == LINREG_NOWHERE)
        LR_TRY(make(c, tree, column));
    c->spelt[slot] = *column;
    return LINREG_OK;
}

/* Arguments. */

/* As in R: first those that have a name, or the start of one, and then the others in order. */
static linreg_status match_arguments(const lr_compiler *c, const lr_tree *call,
                                     const char *const names[LR_MOST_ARGUMENTS],
                                     const lr_tree *given[LR_MOST_ARGUMENTS]) {
    size_t count = 0;
    for (size_t k = 0; k < LR_MOST_ARGUMENTS; k++) {
        given[k] = NULL;
        count += names[k] != NULL;
    }
    for (const lr_tree *item = call->first; item; item = item->next) {
        if (item->label.length == 0)
            continue;
        size_t found = 0, matches = 0;
        lr_guess guess = {.wanted = item->label};
        char hint[LR_HINT_TEXT];
        for (size_t k = 0; k < count; k++) {
            lr_offer_name(&guess, names[k]);
            if (strncmp(names[k], item->label.bytes, item->label.length) == 0 && matches++ == 0)
                found = k;
        }
        if (matches != 1)
            return LR_MISTAKE(c->in, item->label.bytes, "%.*s() has no argument \"%.*s\"%s",
                              LR_SHOWN(call->word), LR_SHOWN(item->label), lr_hint(&guess, hint));
        if (given[found])
            return LR_MISTAKE(c->in, item->label.bytes, "this argument is given twice");
        given[found] = item;
    }
    size_t k = 0;
    for (const lr_tree *item = call->first; item; item = item->next) {
        while (k < count && given[k])
            k++;
        if (item->label.length == 0 && k == count)
            return LR_MISTAKE(c->in, item->at, "%.*s() takes at most %zu argument%s",
                              LR_SHOWN(call->word), count, count == 1 ? "" : "s");
        if (item->label.length == 0)
            given[k] = item;
    }
    return given[0] ? LINREG_OK
                    : LR_MISTAKE(c->in, call->at, "%.*s() needs a column", LR_SHOWN(call->word));
}

/* The constants that R names. */
static bool read_builtin(const lr_tree *tree, lr_node *constant) {
    static const struct {
        const char *name;
        double value;
        bool is_truth;
    } builtins[] = {{"pi", 3.14159265358979323846, false},
                    {"Inf", INFINITY, false},
                    {"TRUE", 1, true},
                    {"FALSE", 0, true},
                    {"T", 1, true},
                    {"F", 0, true}};
    for (size_t k = 0; k < sizeof builtins / sizeof *builtins; k++)
        if (tree->kind == LR_TREE_NAME && !tree->quoted &&
            lr_is_word(tree->word, builtins[k].name)) {
            *constant =
                (lr_node){LR_NODE_CONSTANT, 0, builtins[k].is_truth, .value = builtins[k].value};
            return true;
        }
    return false;
}

static bool is_constant(const lr_tree *tree) {
    bool constant = tree->kind != LR_TREE_NAME || read_builtin(tree, &(lr_node){0});
    for (const lr_tree *child = tree->first; constant && child; child = child->next)
        constant = is_constant(child);
    return constant;
}

static linreg_status read_constant(lr_compiler *c, const lr_tree *tree, lr_node *constant) {
    if (read_builtin(tree, constant))
        return LINREG_OK;
    size_t node;
    if (is_constant(tree)) {
        const bool outer = c->in_constant;
        c->in_constant = true;
        LR_TRY(compile(c, tree, &node));
        c->in_constant = outer;
        *constant = c->nodes[node];
        if (constant->kind == LR_NODE_CONSTANT)
            return LINREG_OK;
    }
    return LR_MISTAKE(c->in, tree->at, "a constant should be here%s",
                      tree->kind == LR_TREE_NAME ? ": a level's name needs quotes" : "");
}

typedef struct {
    lr_argument *list;
    size_t number_room, text_room;
} list_maker;

/* Adds a number, or if `text` has bytes that text. */
static linreg_status add_item(lr_compiler *c, const char *at, list_maker *to, double number,
                              lr_text text) {
    lr_arena *arena = c->in->arena;
    lr_argument *list = to->list;
    if (list->count > 0 && !list->texts != !text.bytes)
        return LR_MISTAKE(c->in, at, "a list can't have both numbers and texts");
    if (list->count == MOST_ITEMS || ++c->steps >= MOST_STEPS)
        return LR_FAIL_IN(c->in, LINREG_ERROR_LIMIT, at,
                          "a list passes the limit of %d items, or all together that of 2^20",
                          MOST_ITEMS);
    list->numbers = lr_grow(arena, list->numbers, sizeof number, list->count + 1, &to->number_room);
    char *copy = text.bytes ? lr_take_zeros(arena, text.length + 1, 1) : NULL;
    if (copy)
        list->texts = (const char **)lr_grow(arena, (void *)list->texts, sizeof(char *),
                                             list->count + 1, &to->text_room);
    LR_TRY(arena->status);
    if (copy)
        list->texts[list->count] = memcpy(copy, text.bytes, text.length);
    list->numbers[list->count++] = number;
    return LINREG_OK;
}

/* from:to, or seq(from, to, by). Like R, it lets a rounding error not cost the last item. */
static linreg_status add_sequence(lr_compiler *c, const lr_tree *tree, list_maker *to) {
    static const char *const names[LR_MOST_ARGUMENTS] = {"from", "to", "by"};
    const lr_tree *given[LR_MOST_ARGUMENTS];
    lr_node ends[3] = {0};
    LR_TRY(match_arguments(c, tree, names, given));
    if (!given[1])
        return LR_MISTAKE(c->in, tree->at, "seq() needs from and to");
    for (size_t k = 0; k < 3 && given[k]; k++)
        LR_TRY(read_constant(c, given[k], &ends[k]));
    const double from = ends[0].value, span = ends[1].value - from;
    const double by = given[2] ? ends[2].value : span < 0 ? -1 : 1, steps = span / by + 1e-10;
    if (!(steps >= 0) || !isfinite(span) || !isfinite(by))
        return LR_MISTAKE(c->in, tree->at, "these steps never reach the end");
    for (size_t k = 0; (double)k <= steps; k++) {
        const double item = from + (double)k * by;
        LR_TRY(
            add_item(c, tree->at, to, (by > 0 ? fmin : fmax)(item, ends[1].value), (lr_text){0}));
    }
    return LINREG_OK;
}

static linreg_status add_items(lr_compiler *c, const lr_tree *tree, list_maker *to) {
    tree = unwrap(tree);
    if (tree->kind == LR_TREE_TEXT)
        return add_item(c, tree->at, to, 0, tree->word);
    if (is_operator(tree, ":") || lr_is_call(tree, "seq"))
        return add_sequence(c, tree, to);
    if (lr_is_call(tree, "c") || lr_is_call(tree, "list")) {
        for (const lr_tree *item = tree->first; item; item = item->next)
            LR_TRY(add_items(c, item, to));
        return LINREG_OK;
    }
    lr_node constant;
    LR_TRY(read_constant(c, tree, &constant));
    to->list->is_truth = constant.is_truth;
    return add_item(c, tree->at, to, constant.value, (lr_text){0});
}

/* An argument isn't given if it has no tree, or is R's NULL. */
static linreg_status read_argument(lr_compiler *c, const lr_tree *tree, lr_argument *argument) {
    *argument = (lr_argument){0};
    if (!tree || (tree->kind == LR_TREE_NAME && lr_is_word(tree->word, "NULL")))
        return LINREG_OK;
    argument->at = tree->at;
    return add_items(c, tree, &(list_maker){.list = argument});
}

/* Past 2^53, one double stands for several whole numbers. So a constant that spells out such an id
   would match its neighbours, or one of them in its place. */
static linreg_status check_exact_ids(const lr_compiler *c, const lr_tree *tree) {
    uint64_t id;
    if (tree->kind == LR_TREE_NUMBER && tree->number >= 0x1p53 &&
        lr_read_id(tree->word, LR_UNSIGNED_IDS, &id))
        return LR_MISTAKE(c->in, tree->at,
                          "this number would be rounded: to name an id exactly, put it in quotes");
    for (const lr_tree *child = tree->first; child; child = child->next)
        LR_TRY(check_exact_ids(c, child));
    return LINREG_OK;
}

/* Bases. */

static const lr_basis *basis_of(const lr_tree *tree) {
    for (const lr_basis *const *basis = lr_named_bases; *basis; basis++)
        if (lr_is_call(tree, (*basis)->name))
            return *basis;
    return NULL;
}

/* Makes a category the input of a basis that takes levels. Until a fit has found the levels of a
   column that isn't described, it may have no attribute. */
static linreg_status read_levels(lr_compiler *c, const lr_tree *tree, lr_call *call, size_t *root) {
    size_t column;
    LR_TRY(lr_compile_levels(c, tree, &column));
    call->categories[0] = lr_attribute_of(c->design, column);
    return add_column(c, tree->at, column, true, root);
}

/* The second argument of i() is its reference if it is a constant, and otherwise a variable. */
static linreg_status match_basis(const lr_compiler *c, const lr_basis *basis, const lr_tree *tree,
                                 const lr_tree *given[LR_MOST_ARGUMENTS], const lr_tree **second) {
    LR_TRY(match_arguments(c, tree, basis->arguments, given));
    *second = basis == &lr_indicator_basis ? given[1] : NULL;
    if (*second && !given[2] && (*second)->kind != LR_TREE_NAME && is_constant(*second)) {
        given[2] = *second;
        *second = NULL;
    }
    given[1] = basis == &lr_indicator_basis ? NULL : given[1];
    return LINREG_OK;
}

static linreg_status call_basis(lr_compiler *c, const lr_tree *tree, size_t *column) {
    const lr_basis *const *basis = lr_named_bases;
    while (!lr_is_call(tree, (*basis)->name))
        basis++;
    lr_derived made = named(c, tree, *basis);
    lr_call call = {.at = tree->at};
    const lr_tree *given[LR_MOST_ARGUMENTS], *second;
    LR_TRY(match_basis(c, made.basis, tree, given, &second));
    LR_TRY(made.basis->takes_levels ? read_levels(c, given[0], &call, &made.root)
                                    : compile_varying(c, given[0], &made.root));
    lr_tree contrasts; /* C(a, sum) has a function's name, with no quotes */
    if (lr_is_call(tree, "C") && given[1] && given[1]->kind == LR_TREE_NAME) {
        contrasts = *given[1];
        contrasts.kind = LR_TREE_TEXT;
        given[1] = &contrasts;
    }
    for (size_t k = 1; k < LR_MOST_ARGUMENTS; k++) {
        if (given[k] && made.basis->takes_levels)
            LR_TRY(check_exact_ids(c, given[k]));
        LR_TRY(read_argument(c, given[k], &call.arguments[k]));
    }
    return derive(c, made, call, column);
}

/* Expressions. */

static linreg_status refuse_category(const lr_compiler *c, const lr_tree *tree, size_t column) {
    return LR_MISTAKE(c->in, tree->at, "this needs a number, not the category \"%.200s\"",
                      lr_attribute_of(c->design, column)->name);
}

static linreg_status compile_name(lr_compiler *c, const lr_tree *tree, size_t *node) {
    size_t column;
    const char *problem = "";
    lr_node constant;
    if (read_builtin(tree, &constant)) {
        if (!c->in_constant && tree->word.length <= 2) /* pi, T and F may well be columns */
            LR_TRY(lr_find_column(c->scope, tree->word, &column, &problem));
        if (problem)
            return add_node(c, tree->at, constant, node);
    }
    LR_TRY(lr_resolve_name(c->scope, c->in, tree, &column));
    if (lr_is_category(c->design, column) && !lr_has_role(c->design, column, LR_ROLE_TRUTH))
        return refuse_category(c, tree, column);
    return add_column(c, tree->at, column, false, node);
}

/* Whether a tree is a category, other than one of truth values. */
static linreg_status has_levels(lr_compiler *c, const lr_tree *tree, bool *levels) {
    tree = unwrap(tree);
    const lr_basis *basis = basis_of(tree);
    *levels = is_factor(tree) || (basis && (basis->takes_levels || basis == &lr_cut_basis));
    size_t column;
    const char *problem;
    if (tree->kind != LR_TREE_NAME || c->scope->takes_any)
        return LINREG_OK;
    LR_TRY(lr_find_column(c->scope, tree->word, &column, &problem));
    *levels = !problem && lr_is_category(c->design, column) &&
              !lr_has_role(c->design, column, LR_ROLE_TRUTH);
    return LINREG_OK;
}

/* Whether a node equals one of some numbers. Halving the list keeps the tree shallow. */
static linreg_status equal_any(lr_compiler *c, const char *at, size_t subject,
                               const double *numbers, size_t count, size_t *node) {
    size_t left, right;
    if (count == 1) {
        LR_TRY(add_constant(c, at, numbers[0], &right));
        return combine(c, at, "==", subject, right, node);
    }
    LR_TRY(equal_any(c, at, subject, numbers, count / 2, &left));
    LR_TRY(equal_any(c, at, subject, numbers + count / 2, count - count / 2, &right));
    return combine(c, at, "|", left, right, node);
}

/* Whether `subject` is in a list of constants. Text makes a category of it. It isn't inlined, so
   that the recursion's frames stay small. */
__attribute__((noinline)) static linreg_status compile_member(lr_compiler *c, const lr_tree *whole,
                                                              const lr_tree *subject,
                                                              const lr_tree *list, size_t *node) {
    lr_derived made = named(c, whole, &lr_member_basis);
    lr_call call = {.at = whole->at};
    lr_argument *items = &call.arguments[1];
    bool levels;
    size_t column;
    LR_TRY(has_levels(c, subject, &levels));
    LR_TRY(check_exact_ids(c, list));
    LR_TRY(read_argument(c, list, items));
    if (items->count == 0 || (items->count > 1 && !is_operator(whole, "%in%")))
        return LR_MISTAKE(c->in, list->at, "%s",
                          items->count ? "to compare with a list, use %in%" : "this list is empty");
    if (!levels && !items->texts) {
        LR_TRY(compile(c, subject, node));
        return equal_any(c, whole->at, *node, items->numbers, items->count, node);
    }
    LR_TRY(read_levels(c, subject, &call, &made.root));
    LR_TRY(derive(c, made, call, &column));
    LR_TRY(add_column(c, whole->at, column, false, node));
    c->nodes[*node].is_truth = true;
    return LINREG_OK;
}

/* == and != with a text or a category on one side. Otherwise `node` is LINREG_NOWHERE. */
static linreg_status compare_levels(lr_compiler *c, const lr_tree *tree, size_t *node) {
    const lr_tree *sides[2] = {tree->first, tree->first->next};
    *node = LINREG_NOWHERE;
    for (size_t k = 0; k < 2 && *node == LINREG_NOWHERE; k++) {
        bool levels;
        if (is_constant(sides[k]))
            LR_TRY(check_exact_ids(c, sides[k]));
        LR_TRY(has_levels(c, sides[k], &levels));
        if (levels || unwrap(sides[1 - k])->kind == LR_TREE_TEXT)
            LR_TRY(compile_member(c, tree, sides[k], sides[1 - k], node));
    }
    if (*node == LINREG_NOWHERE || is_operator(tree, "=="))
        return LINREG_OK;
    return add_operation(c, tree->at, lr_find_operation(lr_text_of("!"), 1),
                         (const size_t[3]){*node}, node);
}

/* lag(x, k), and diff(x, k), which is x less that. */
static linreg_status compile_lag(lr_compiler *c, const lr_tree *tree, size_t *node) {
    static const char *const names[LR_MOST_ARGUMENTS] = {"x", "k"};
    const lr_tree *given[LR_MOST_ARGUMENTS];
    lr_node periods = {.value = 1};
    size_t now;
    LR_TRY(match_arguments(c, tree, names, given));
    LR_TRY(compile_varying(c, given[0], &now));
    if (given[1])
        LR_TRY(read_constant(c, given[1], &periods));
    if (given[1] && (!(fabs(periods.value) <= MOST_LAG) || periods.value != floor(periods.value)))
        return LR_MISTAKE(c->in, given[1]->at,
                          "a lag must be a whole number of periods, up to 1e9");
    if (!c->design->is_panel)
        return LR_MISTAKE(c->in, tree->at,
                          "a lag needs the panel's unit and time: call linreg_options_set_panel()");
    LR_TRY(add_node(c, tree->at,
                    (lr_node){LR_NODE_LAG, LR_LAGS, c->nodes[now].is_truth, .count = 1,
                              .operands = {now}, .value = periods.value},
                    node));
    return lr_is_call(tree, "lag") ? LINREG_OK : combine(c, tree->at, "-", now, *node, node);
}

static linreg_status refuse_function(const lr_compiler *c, const lr_tree *tree) {
    static const char *const others[] = {"I",   "offset", "lag", "diff", "as.factor",
                                         "seq", "c",      ":",   "cbind"};
    lr_guess guess = {.wanted = tree->word};
    char hint[LR_HINT_TEXT];
    for (const lr_operation *operation = lr_operations; operation->name; operation++) {
        if (lr_is_word(tree->word, operation->name))
            return LR_MISTAKE(c->in, tree->at, "%s() doesn't take %zu arguments", operation->name,
                              tree->count);
        lr_offer_name(&guess, operation->name);
    }
    for (const lr_basis *const *basis = lr_named_bases; *basis; basis++)
        lr_offer_name(&guess, (*basis)->name);
    for (size_t k = 0; k < sizeof others / sizeof *others; k++) {
        if (lr_is_word(tree->word, others[k]))
            return LR_MISTAKE(c->in, tree->word.bytes, "\"%s\" can't be used like this", others[k]);
        lr_offer_name(&guess, others[k]);
    }
    guess.nearest = lr_is_word(tree->word, "ln") ? "log" : guess.nearest;
    return LR_MISTAKE(c->in, tree->at, "there is no function \"%.*s\"%s", LR_SHOWN(tree->word),
                      lr_hint(&guess, hint));
}

/* pmin() and pmax() take any number of operands. Only these arguments have names that matter. */
static linreg_status compile_operation(lr_compiler *c, const lr_tree *tree, size_t *node) {
    const bool folds = (lr_is_call(tree, "pmin") || lr_is_call(tree, "pmax")) && tree->count > 2 &&
                       tree->count <= LR_MOST_NESTING;
    const lr_operation *operation = lr_find_operation(tree->word, folds ? 2 : tree->count);
    if (!operation)
        return refuse_function(c, tree);
    const char *const names[LR_MOST_ARGUMENTS] = {tree->count == 3 ? "test" : "x",
                                                  tree->count == 3          ? "yes"
                                                  : tree->count == 1        ? NULL
                                                  : lr_is_call(tree, "log") ? "base"
                                                                            : "digits",
                                                  tree->count == 3 ? "no" : NULL};
    const lr_tree *given[LR_MOST_ARGUMENTS] = {tree->first, tree->first->next};
    if (!folds)
        LR_TRY(match_arguments(c, tree, names, given));
    size_t operands[3] = {0};
    for (size_t k = 0; k < operation->count; k++)
        LR_TRY(compile(c, given[k], &operands[k]));
    LR_TRY(add_operation(c, tree->at, operation, operands, node));
    for (const lr_tree *more = folds ? given[1]->next : NULL; more; more = more->next) {
        LR_TRY(compile(c, more, &operands[0]));
        operands[1] = *node;
        LR_TRY(add_operation(c, tree->at, operation, operands, node));
    }
    return LINREG_OK;
}

static linreg_status compile(lr_compiler *c, const lr_tree *tree, size_t *node) {
    tree = unwrap(tree);
    if (tree->kind == LR_TREE_NUMBER)
        return add_constant(c, tree->at, tree->number, node);
    if (tree->kind == LR_TREE_NAME)
        return compile_name(c, tree, node);
    if (tree->kind == LR_TREE_TEXT)
        return LR_MISTAKE(c->in, tree->at,
                          "text can only be compared with a category, by ==, != or %%in%%, and a "
                          "column's name takes backticks");
    if (is_operator(tree, "%in%"))
        return compile_member(c, tree, tree->first, tree->first->next, node);
    if (is_operator(tree, "==") || is_operator(tree, "!=")) {
        LR_TRY(compare_levels(c, tree, node));
        if (*node != LINREG_NOWHERE)
            return LINREG_OK;
    }
    if (lr_is_call(tree, "lag") || lr_is_call(tree, "diff"))
        return compile_lag(c, tree, node);
    if (!basis_of(tree) && !is_factor(tree))
        return compile_operation(c, tree, node);
    if (basis_of(tree) != &lr_scale_basis)
        return LR_MISTAKE(c->in, tree->at, "this needs a number, not what %.*s() makes",
                          LR_SHOWN(tree->word));
    size_t column;
    LR_TRY(make_once(c, "v", tree, call_basis, &column));
    return add_column(c, tree->at, column, false, node);
}

/* Columns. */

static bool is_plain_column(const lr_compiler *c, size_t node) {
    return c->nodes[node].kind == LR_NODE_COLUMN && c->nodes[node].column < c->design->columns &&
           !c->nodes[node].is_truth;
}

/* A whole power of a column is made in double-double, and may get an origin. */
static linreg_status make_expression(lr_compiler *c, const lr_tree *tree, size_t *column) {
    lr_derived made = named(c, tree, &lr_expression_basis);
    LR_TRY(compile_varying(c, tree, &made.root));
    const lr_node *root = &c->nodes[made.root];
    const bool raised = is_operator(unwrap(tree), "^");
    const lr_node *exponent = raised ? &c->nodes[root->operands[1]] : NULL;
    const double degree = !raised ? 1 : exponent->kind == LR_NODE_CONSTANT ? exponent->value : 0;
    const size_t base = raised ? root->operands[0] : made.root;
    if (is_plain_column(c, base) && degree >= 1 && degree <= LR_MOST_DEGREE &&
        degree == floor(degree)) {
        made.basis = &lr_powers_basis;
        made.root = base;
        made.degree = (size_t)degree;
        made.width = 1;
    } else if (root->is_truth) {
        made.basis = &lr_truth_basis;
    }
    return derive(c, made, (lr_call){.at = tree->at}, column);
}

static linreg_status make_distinct(lr_compiler *c, const lr_tree *tree, size_t *column) {
    lr_derived made = named(c, tree, &lr_distinct_basis);
    LR_TRY(compile_varying(c, tree, &made.root));
    made.basis = c->nodes[made.root].is_truth ? &lr_truth_basis : made.basis;
    return derive(c, made, (lr_call){.at = tree->at}, column);
}

linreg_status lr_compile_levels(lr_compiler *c, const lr_tree *tree, size_t *column) {
    for (tree = unwrap(tree); is_factor(tree);)
        tree = unwrap(tree->first);
    if (tree->kind == LR_TREE_NAME)
        return lr_resolve_name(c->scope, c->in, tree, column);
    bool levels;
    LR_TRY(has_levels(c, tree, &levels));
    if (lr_is_call(tree, "i"))
        return LR_MISTAKE(c->in, tree->at, "i() makes terms, and can't be used as a category");
    return make_once(c, levels ? "v" : "d", tree, levels ? call_basis : make_distinct, column);
}

/* Another name for a column's levels. */
static linreg_status make_factor(lr_compiler *c, const lr_tree *tree, size_t *column) {
    lr_derived made = named(c, tree, &lr_factor_basis);
    lr_call call = {.at = tree->at};
    LR_TRY(read_levels(c, tree, &call, &made.root));
    return derive(c, made, call, column);
}

linreg_status lr_compile_variable(lr_compiler *c, const lr_tree *tree, size_t *column) {
    if (tree->kind == LR_TREE_NAME)
        return lr_resolve_name(c->scope, c->in, tree, column);
    return make_once(c, "v", tree,
                     is_factor(tree)  ? make_factor
                     : basis_of(tree) ? call_basis
                                      : make_expression,
                     column);
}

static linreg_status make_number(lr_compiler *c, const lr_tree *tree, size_t *column) {
    lr_derived made = {&lr_expression_basis,
                       .attribute.name = lr_spell(c->in->arena, "", tree, true)};
    LR_TRY(compile_varying(c, tree, &made.root));
    if (tree->kind != LR_TREE_NAME || !is_plain_column(c, made.root))
        return derive(c, made, (lr_call){.at = tree->at}, column);
    *column = c->nodes[made.root].column;
    return LINREG_OK;
}

linreg_status lr_compile_number(lr_compiler *c, const lr_tree *tree, size_t *column) {
    return make_once(c, "n", tree, make_number, column);
}

linreg_status lr_compile_pair(lr_compiler *c, const char *at, size_t first, size_t second,
                              size_t *column) {
    char rooms[2][LR_ID_TEXT];
    const char *a = lr_column_name(c->design, first, rooms[0]);
    const char *b = lr_column_name(c->design, second, rooms[1]);
    const size_t size = strlen(a) + strlen(b) + 2, key_size = (size_t)2 * LR_ID_TEXT;
    char *name = lr_take(c->in->arena, size + key_size, 1);
    LR_TRY(c->in->arena->status);
    lr_format(name, size, "%s^%s", a, b);
    lr_format(name + size, key_size, "p%zu^%zu", lr_min(first, second), lr_max(first, second));
    size_t slot, nodes[3];
    LR_TRY(recall(c, name + size, &slot));
    *column = c->spelt[slot];
    if (*column != LINREG_NOWHERE)
        return LINREG_OK;
    lr_derived made = {&lr_pair_basis, .attribute.name = name};
    LR_TRY(add_column(c, at, first, true, &nodes[0]));
    LR_TRY(add_constant(c, at, (double)lr_levels_of(c->design, second), &nodes[1]));
    LR_TRY(add_column(c, at, second, true, &nodes[2]));
    LR_TRY(combine(c, at, "*", nodes[0], nodes[1], &made.root));
    LR_TRY(combine(c, at, "+", made.root, nodes[2], &made.root));
    const lr_call call = {
        .at = at,
        .categories = {lr_attribute_of(c->design, first), lr_attribute_of(c->design, second)}};
    LR_TRY(derive(c, made, call, column));
    c->spelt[slot] = *column;
    return LINREG_OK;
}

/* As in R, an offset that is repeated counts once. */
linreg_status lr_compile_offset(lr_compiler *c, const lr_tree *call, size_t *column) {
    static const char *const names[LR_MOST_ARGUMENTS] = {"object"};
    const lr_tree *given[LR_MOST_ARGUMENTS];
    lr_derived made = named(c, call, &lr_expression_basis);
    size_t slot, before;
    LR_TRY(match_arguments(c, call, names, given));
    LR_TRY(recall(c, lr_spell(c->in->arena, "o", call, true), &slot));
    if (c->spelt[slot] != LINREG_NOWHERE)
        return LINREG_OK;
    LR_TRY(compile_varying(c, given[0], &made.root));
    if (*column) {
        LR_TRY(add_column(c, call->at, *column, false, &before));
        LR_TRY(combine(c, call->at, "+", before, made.root, &made.root));
    }
    LR_TRY(derive(c, made, (lr_call){.at = call->at}, column));
    c->spelt[slot] = *column;
    return LINREG_OK;
}

/* The second variable of i() is a column of its own, so that no other term is its margin. */
static linreg_status make_multiplier(lr_compiler *c, const lr_tree *tree, size_t *column) {
    const lr_tree *given[LR_MOST_ARGUMENTS], *second;
    bool levels;
    LR_TRY(match_basis(c, &lr_indicator_basis, tree, given, &second));
    LR_TRY(has_levels(c, second, &levels));
    lr_derived made = named(c, second, levels ? &lr_factor_basis : &lr_expression_basis);
    lr_call call = {.at = second->at};
    made.is_unnamed = true;
    LR_TRY(levels ? read_levels(c, second, &call, &made.root)
                  : compile_varying(c, second, &made.root));
    return derive(c, made, call, column);
}

linreg_status lr_compile_indicators(lr_compiler *c, const lr_tree *call, size_t columns[2]) {
    const lr_tree *given[LR_MOST_ARGUMENTS], *second;
    LR_TRY(match_basis(c, &lr_indicator_basis, call, given, &second));
    LR_TRY(make_once(c, "v", call, call_basis, &columns[0]));
    columns[1] = LINREG_NOWHERE;
    return second ? make_once(c, "m", call, make_multiplier, &columns[1]) : LINREG_OK;
}
