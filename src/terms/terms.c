/* The algebra of a formula's terms, by R's rules (Chambers and Hastie, Statistical Models in S,
   chapter 2). A term is a set of variables, and a tree stands for a list of terms. The lists that
   are being worked on lie on one stack, so that a + b is already the two lists side by side.

   The terms are then put in rising order, as the design's parts, and each category is coded as R
   codes it: its baseline has no feature if the term without that category is empty, or within an
   earlier term. With no intercept, the first category that would have none gets one. */
#include "terms/terms.h"

enum {
    MOST_TERMS = 100000,    /* in a product or a power */
    MOST_PAIRINGS = 1 << 22 /* of terms, in all of a formula's products */
};

/* Each distinct term has a number, from 0 for the empty one. A variable goes by the number of the
   term that it is alone, and so variables rise in the order that the formula first has them. */
typedef struct {
    uint32_t rest, last; /* the term less its highest variable, and that variable */
    uint32_t order;
    uint32_t column; /* of a variable: of x, or a derived one */
    uint32_t mark;   /* equals the algebra's if it has been seen in the list at hand */
    uint32_t holder; /* the first part that has all its variables, plus 1; or 0 */
} term;

typedef struct {
    lr_compiler *c;
    lr_arena *arena;
    lr_numbering numbering;
    term *terms;
    uint32_t *stack, mark;
    size_t term_room, stack_room, height;
    size_t budget;  /* the pairings that are left */
    size_t list;    /* LR_EXOGENOUS or another */
    size_t offsets; /* that have been read */
    bool deleting;  /* after a minus, 0 and 1 change places */
    const char *at; /* the operator at hand, for a limit's message */
} algebra;

/* Terms. If memory runs out these give the empty one, and the arena remembers. */

static uint32_t number_term(algebra *all, uint64_t key, term made) {
    size_t known = all->numbering.count, number;
    term *terms = lr_grow(all->arena, all->terms, sizeof made, known + 1, &all->term_room);
    if (all->arena->status || lr_number_key(&all->numbering, key, &number))
        return 0;
    all->terms = terms;
    made.last = made.order == 1 ? (uint32_t)number : made.last;
    if (number == known)
        terms[number] = made;
    return (uint32_t)number;
}

/* A term with one more variable, which is higher than those that it has. */
static uint32_t extend(algebra *all, uint32_t rest, uint32_t last) {
    return rest == 0 ? last
                     : number_term(all, (uint64_t)rest << 32 | last,
                                   (term){rest, last, .order = all->terms[rest].order + 1});
}

static uint32_t unite(algebra *all, uint32_t a, uint32_t b) {
    if (a == 0 || b == 0 || a == b)
        return a ? a : b;
    const term p = all->terms[a], q = all->terms[b];
    return extend(all, unite(all, p.last >= q.last ? p.rest : a, q.last >= p.last ? q.rest : b),
                  p.last > q.last ? p.last : q.last);
}

static uint32_t without(algebra *all, uint32_t whole, uint32_t variable) {
    const term own = all->terms[whole];
    return own.last == variable ? own.rest
                                : extend(all, without(all, own.rest, variable), own.last);
}

/* Lists. */

static linreg_status refuse_limit(const algebra *all, const char *problem) {
    return LR_FAIL_IN(&all->c->in, LINREG_ERROR_LIMIT, all->at, "%s", problem);
}

static linreg_status spend(algebra *all, size_t pairings) {
    if (pairings > all->budget)
        return refuse_limit(
            all, "multiplying this out takes more than the limit of 2^22 pairs of terms");
    all->budget -= pairings;
    return LINREG_OK;
}

static linreg_status check_order(const algebra *all, uint32_t made) {
    LR_TRY(all->arena->status);
    return all->terms[made].order <= LR_MOST_ORDER
               ? LINREG_OK
               : refuse_limit(all, "this makes a term of more than the limit of 16 variables");
}

static linreg_status push(algebra *all, uint32_t made) {
    all->stack = lr_grow(all->arena, all->stack, sizeof made, all->height + 1, &all->stack_room);
    LR_TRY(check_order(all, made));
    all->stack[all->height++] = made;
    return LINREG_OK;
}

static linreg_status push_variable(algebra *all, size_t column) {
    LR_TRY(spend(all, 1));
    return push(all, number_term(all, (uint64_t)1 << 63 | column,
                                 (term){.order = 1, .column = (uint32_t)column}));
}

/* Marks a term, and says whether it had no mark. */
static bool is_new(algebra *all, uint32_t own) {
    const bool fresh = all->terms[own].mark != all->mark;
    all->terms[own].mark = all->mark;
    return fresh;
}

/* Makes the terms from `from` to `end` that have no mark the top list, at `to`. */
static void keep_new(algebra *all, size_t from, size_t end, size_t to) {
    for (all->height = to; from < end; from++)
        if (is_new(all, all->stack[from]))
            all->stack[all->height++] = all->stack[from];
}

/* Moves the top list down to `to`, without its repeats. */
static void drop_repeats(algebra *all, size_t list, size_t to) {
    all->mark++;
    keep_new(all, list, all->height, to);
}

/* Multiplies two lists: the stack from `left` to `left_end`, and from `right` to its top. Their
   distinct products are pushed. The result is all that then lies from `from` up, moved to `to`. */
static linreg_status multiply(algebra *all, size_t left, size_t left_end, size_t right, size_t from,
                              size_t to) {
    const size_t end = all->height;
    LR_TRY(spend(all, (left_end - left) * (end - right) + (end - from)));
    all->mark++;
    for (size_t i = left; i < left_end; i++)
        for (size_t j = right; j < end; j++) {
            const uint32_t product = unite(all, all->stack[i], all->stack[j]);
            LR_TRY(is_new(all, product) ? push(all, product) : all->arena->status);
            if (all->height - end > MOST_TERMS)
                return refuse_limit(all, "this expands to more than the limit of 100,000 terms");
        }
    drop_repeats(all, from, to);
    return LINREG_OK;
}

/* Adds all the variables of one list's terms to each term of another. */
static linreg_status add_variables(algebra *all, size_t from, size_t from_end, size_t to,
                                   size_t to_end) {
    uint32_t together = 0;
    LR_TRY(spend(all, from_end - from + to_end - to));
    for (size_t i = from; i < from_end; i++)
        LR_TRY(check_order(all, together = unite(all, together, all->stack[i])));
    for (size_t i = to; i < to_end; i++)
        LR_TRY(check_order(all, all->stack[i] = unite(all, together, all->stack[i])));
    return LINREG_OK;
}

/* Trees. */

static linreg_status expand(algebra *all, const lr_tree *top);

static bool is_sum(const lr_tree *tree) {
    return lr_is_infix(tree, "+") || lr_is_infix(tree, "-");
}

static bool is_product(const lr_tree *tree) {
    return lr_is_infix(tree, "*") || lr_is_infix(tree, "/") || lr_is_infix(tree, ":") ||
           lr_is_infix(tree, "%in%");
}

static bool is_dot(const lr_tree *tree) {
    return tree->kind == LR_TREE_NAME && !tree->quoted && lr_is_word(tree->word, ".");
}

/* What is inside any brackets and signs. */
static const lr_tree *innermost(const lr_tree *tree) {
    while (tree->kind != LR_TREE_CALL && tree->count == 1)
        tree = tree->first;
    return tree;
}

/* Refuses arithmetic among the terms, and shows it as it should be written. A comparison takes in
   the sums on both its sides, but was meant for the nearest term of each. */
static linreg_status refuse_arithmetic(const algebra *all, const char *at, const lr_tree *tree,
                                       const char *problem) {
    while (!lr_is_infix(tree, "^") && tree->parent && is_product(tree->parent))
        tree = tree->parent;
    const lr_tree *first = tree, *last = tree;
    if (tree->kind == LR_TREE_OPERATOR && tree->count == 2) {
        first = is_sum(tree->first) ? tree->first->first->next : tree;
        for (last = tree->first->next; is_sum(last);)
            last = last->first;
    }
    return LR_MISTAKE(&all->c->in, at, "%s: for arithmetic, write I(%.*s)", problem,
                      LR_SHOWN(((lr_text){first->at, (size_t)(last->end - first->at)})));
}

static linreg_status refuse_offset(const algebra *all) {
    return LR_MISTAKE(&all->c->in, all->at, "an offset can only be added to the model's terms");
}

/* Pushes a list that is to be taken away. */
static linreg_status expand_deleted(algebra *all, const lr_tree *tree) {
    all->deleting = !all->deleting;
    LR_TRY(expand(all, tree));
    all->deleting = !all->deleting;
    return LINREG_OK;
}

static linreg_status expand_operand(algebra *all, const lr_tree *tree) {
    lr_compiler *c = all->c;
    const size_t start = all->height;
    const int sign = tree->kind == LR_TREE_OPERATOR && tree->count == 1 ? tree->word.bytes[0] : 0;
    all->at = tree->at;
    if (tree->kind == LR_TREE_BRACKETS || sign == '+')
        return expand(all, tree->first);
    if (sign == '-') { /* it is taken from nothing */
        LR_TRY(expand_deleted(all, tree->first));
        all->height = start;
        return LINREG_OK;
    }
    if (tree->kind == LR_TREE_OPERATOR)
        return refuse_arithmetic(all, tree->word.bytes, tree, "this operator doesn't join terms");
    if (tree->kind == LR_TREE_NUMBER) {
        if (tree->number != 0 && tree->number != 1)
            return refuse_arithmetic(all, tree->at, tree, "a number other than 0 or 1 is no term");
        if (all->list != LR_EXOGENOUS)
            return LR_MISTAKE(&c->in, tree->at,
                              "the intercept belongs with the terms before the bar");
        c->design->says_intercept = true;
        c->design->intercept = (tree->number == 1) != all->deleting;
        return LINREG_OK;
    }
    if (is_dot(tree) && c->takes_any) /* so that the formula's names show it */
        return lr_number_text(&c->index.names, tree->word, &(size_t){0});
    if (is_dot(tree)) {
        for (size_t j = 0; j < c->design->columns; j++)
            LR_TRY(c->hidden[j] ? LINREG_OK : push_variable(all, j));
        return LINREG_OK;
    }
    if (lr_is_call(tree, "offset")) {
        all->offsets++;
        return all->deleting || all->list != LR_EXOGENOUS ? refuse_offset(all)
                                                          : lr_compile_offset(c, tree);
    }
    size_t columns[2];
    LR_TRY(lr_compile_term(c, tree, columns));
    LR_TRY(push_variable(all, columns[0]));
    if (columns[1] == LINREG_NOWHERE)
        return LINREG_OK;
    LR_TRY(push_variable(all, columns[1]));
    return multiply(all, start, start + 1, start + 1, all->height, start);
}

/* Replaces the top list by its power. */
static linreg_status raise_list(algebra *all, const lr_tree *tree, size_t list) {
    const lr_tree *base = innermost(tree->first), *exponent = tree->first->next;
    const double power = exponent->kind == LR_TREE_NUMBER ? exponent->number : 0;
    const bool whole = power >= 1 && power == floor(power);
    if (all->c->strict && power != 1 && base->kind != LR_TREE_OPERATOR && !is_dot(base))
        return refuse_arithmetic(all, tree->at, tree,
                                 "^ crosses terms, and leaves one variable as it is");
    if (!whole || power > LR_MOST_DEGREE)
        return LR_FAIL_IN(&all->c->in, whole ? LINREG_ERROR_LIMIT : LINREG_ERROR_ARGUMENT,
                          exponent->at, "a power must be a whole number from 1 to %d",
                          LR_MOST_DEGREE);
    drop_repeats(all, list, list);
    const size_t end = all->height;
    for (size_t k = 2; (double)k <= power; k++)
        LR_TRY(multiply(all, list, end, k == 2 ? list : end, all->height,
                        (double)k < power ? end : list));
    return LINREG_OK;
}

/* Applies an operator to the top list, which is its left side's, and to its right side. `offsets`
   had been read before that list. */
static linreg_status apply(algebra *all, const lr_tree *tree, size_t left, size_t offsets) {
    const size_t right = all->height;
    const char symbol = tree->word.bytes[0];
    const lr_tree *second = tree->first->next;
    LR_TRY(symbol == '^' ? LINREG_OK : (symbol == '-' ? expand_deleted : expand)(all, second));
    all->at = tree->word.bytes;
    if (!is_sum(tree) && all->offsets > offsets)
        return refuse_offset(all);
    if (is_product(tree) && all->c->strict &&
        (innermost(tree->first)->kind == LR_TREE_NUMBER ||
         innermost(second)->kind == LR_TREE_NUMBER))
        return refuse_arithmetic(all, all->at, tree,
                                 "0 and 1 stand for the intercept, and are added with +");
    switch (symbol) {
    case '-':
        drop_repeats(all, right, right);
        keep_new(all, left, right, left);
        return spend(all, (right - left) / 64);
    case ':':
        return multiply(all, left, right, right, all->height, left);
    case '*':
        return multiply(all, left, right, right, left, left);
    case '/':
        return add_variables(all, left, right, right, all->height);
    case '%':
        LR_TRY(add_variables(all, right, all->height, left, right));
        all->height = right;
        return LINREG_OK;
    default:
        return symbol == '^' ? raise_list(all, tree, left) : LINREG_OK;
    }
}

/* Pushes a tree's list. A long sum is deep on the left, so that side takes no recursion. */
static linreg_status expand(algebra *all, const lr_tree *top) {
    const size_t left = all->height, offsets = all->offsets;
    const lr_tree *tree = top;
    while (is_sum(tree) || is_product(tree) || lr_is_infix(tree, "^"))
        tree = tree->first;
    LR_TRY(expand_operand(all, tree));
    for (bool negated = tree->kind == LR_TREE_OPERATOR && lr_is_word(tree->word, "-");
         tree != top;) {
        tree = tree->parent;
        LR_TRY(apply(all, tree, left, offsets));
        negated &= !is_sum(tree); /* the sign in -a * b is that of the whole product */
        all->height = negated ? left : all->height;
    }
    return LINREG_OK;
}

/* The table. */

typedef struct {
    lr_design_part *parts;
    lr_variable *variables;
    size_t used;         /* of those */
    bool spans_constant; /* so far */
} table;

/* A category's baseline has no feature if the earlier parts span its margin. The reference of an
   i() never has one. */
static lr_variable code_variable(const lr_design *design, size_t column, bool has_margin,
                                 size_t margin, table *made) {
    lr_variable variable =
        column >= design->columns
            ? lr_derived_of(design, column)->variable
            : (lr_variable){column, lr_is_category(design, column) ? LR_LEVELS : LR_POWERS,
                            .first = 1, lr_degree_of(design, column)};
    variable.margin = margin;
    if (variable.coding != LR_LEVELS)
        return variable;
    const lr_derived *derived = lr_derived_of(design, variable.column);
    const size_t levels = lr_levels_of(design, variable.column);
    const bool fixed = derived && derived->has_reference;
    const bool contrasted = levels > 0 && (fixed || (has_margin && made->spans_constant));
    made->spans_constant |= !fixed;
    variable.margin = fixed && !has_margin ? LINREG_NOWHERE : margin;
    variable.count = levels - contrasted;
    if (contrasted && levels > 1 && derived && derived->basis->feature)
        variable.coding = LR_BASIS;
    variable.first = contrasted && variable.coding == LR_LEVELS;
    return variable;
}

/* A *margin* of a term is the term less one variable. Terms come in rising order, so an earlier one
   that contains a margin is either that margin or has it as a margin too. It is thus enough that
   each term notes itself as the holder of itself and of its margins. */
static void add_part(algebra *all, uint32_t whole, table *made) {
    lr_design *design = all->c->design;
    const size_t order = all->terms[whole].order;
    lr_design_part part = {design->features, 1, order, made->used, ++design->parts};
    uint32_t variables[LR_MOST_ORDER];
    for (size_t v = order, rest = whole; v-- > 0; rest = all->terms[rest].rest)
        variables[v] = all->terms[rest].last;
    for (size_t v = 0; v < order; v++) {
        const uint32_t margin = without(all, whole, variables[v]),
                       holder = all->terms[margin].holder;
        made->variables[made->used] =
            code_variable(design, all->terms[variables[v]].column, margin == 0 || holder > 0,
                          holder - (holder > 0), made);
        all->terms[margin].holder = holder > 0 ? holder : (uint32_t)design->parts;
        part.count = lr_min(part.count * made->variables[made->used++].count, LR_MOST_FEATURES + 1);
    }
    all->terms[whole].holder = (uint32_t)design->parts;
    made->parts[design->parts - 1] = part;
    design->features += part.count;
    design->highest_order = lr_max(design->highest_order, order);
}

static void add_list(algebra *all, size_t start, size_t end, table *made) {
    for (size_t order = 1; order <= LR_MOST_ORDER; order++)
        for (size_t i = start; i < end; i++)
            if (all->terms[all->stack[i]].order == order)
                add_part(all, all->stack[i], made);
}

/* The instruments are coded beside the exogenous terms alone, as in the first stage. */
static linreg_status make_parts(algebra *all, const size_t ends[LR_TERM_LISTS]) {
    lr_design *design = all->c->design;
    size_t variables = 0;
    for (size_t i = 0; i < all->height; i++)
        variables += all->terms[all->stack[i]].order;
    table made = {.spans_constant = design->intercept};
    design->table = made.parts = lr_take(all->arena, all->height, sizeof *made.parts);
    design->variables = made.variables = lr_take(all->arena, variables, sizeof *made.variables);
    LR_TRY(all->arena->status);
    design->parts = design->features = 0;
    add_list(all, 0, ends[LR_EXOGENOUS], &made);
    const size_t exogenous = design->features;
    const bool spans_constant = made.spans_constant;
    add_list(all, ends[LR_EXOGENOUS], ends[LR_ENDOGENOUS], &made);
    const size_t features = design->features;
    for (size_t k = 0; k < all->numbering.count; k++)
        all->terms[k].holder = all->terms[k].holder > ends[LR_EXOGENOUS] ? 0 : all->terms[k].holder;
    made.spans_constant = spans_constant;
    add_list(all, ends[LR_ENDOGENOUS], all->height, &made);
    design->endogenous = features - exogenous;
    design->instruments = design->features - features;
    design->instrument_parts = all->height - ends[LR_ENDOGENOUS];
    design->parts = ends[LR_ENDOGENOUS];
    design->features = features;
    return all->arena->status;
}

linreg_status lr_make_table(lr_compiler *c, lr_tree *const lists[LR_TERM_LISTS]) {
    lr_design *design = c->design;
    algebra all = {c, c->in.arena, .numbering.arena = c->in.arena,
                   .budget = MOST_PAIRINGS + (c->takes_any ? 0 : 4 * design->columns)};
    size_t ends[LR_TERM_LISTS] = {0};
    number_term(&all, 0, (term){0});
    LR_TRY(all.arena->status);
    design->says_intercept = false;
    for (; all.list < LR_TERM_LISTS; ends[all.list++] = all.height) {
        const lr_tree *tree = lists[all.list];
        const size_t start = all.height;
        if (!tree)
            continue;
        LR_TRY(expand(&all, tree));
        drop_repeats(&all, start, start);
        if (all.list != LR_EXOGENOUS && all.height == start)
            return LR_MISTAKE(&c->in, tree->at, "this leaves no term");
        const size_t height = all.height;
        drop_repeats(&all, 0, 0);
        if (all.height < height)
            return LR_MISTAKE(&c->in, tree->at,
                              "a term can be only one of exogenous, endogenous and an instrument: "
                              "those before the bar are their own instruments");
    }
    for (size_t k = 0; k < design->absorbed.count; k++)
        if (!design->slopes_only[k])
            design->intercept = design->says_intercept = true;
    return make_parts(&all, ends);
}
