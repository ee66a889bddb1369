/* Recursive descent, with R's precedence. Each rule leaves its list of terms on the stack.

       formula     = [expression "~"] [sum] ["|" absorbed {"+" absorbed}] ["|" sum "~" sum]
       sum         = ["+" | "-"] product {("+" | "-") product}
       product     = within {("*" | "/") within}
       within      = interaction {"%in%" interaction}
       interaction = power {":" power}
       power       = atom ["^" number]
       atom        = "(" sum ")" | "." | "0" | "1" | name | call
       absorbed    = id {"^" id} ["[" expressions "]" | "[[" expressions "]]"]

   terms/syntax.c reads the expressions and calls. */
#include "terms/parser.h"

typedef struct {
    lr_lexer *in;
    lr_compiler *compiler;
    lr_parsed *parsed;
    lr_terms *terms;
    size_t list;             /* LR_EXOGENOUS or another */
    const char *summand;     /* where the product that is being read starts */
    bool deleting;           /* after a minus, 0 and 1 change places */
    size_t numbers, offsets; /* that have been read as atoms, in the product at hand */
} parser;

/* Passes on the status of an operation on terms, with its place if it met a limit. */
static linreg_status placed(const parser *p, const char *at, linreg_status status) {
    return status == LINREG_ERROR_LIMIT ? LR_FAIL_IN(p->in, status, at, "%s", p->terms->limit)
                                        : status;
}

/* Refuses arithmetic among the terms, and shows it as it should be written. */
static linreg_status refuse_arithmetic(const parser *p, const char *at, const char *from,
                                       const char *problem) {
    const char *end = lr_find_symbol(at, "+-|~)");
    while ((*end == '-' || *end == '+') && end > at && strchr("^*/<>=eE", end[-1]))
        end = lr_find_symbol(end + 1, "+-|~)");
    while (end > from && strchr(" \t\r\n", end[-1]))
        end--;
    return LR_MISTAKE(p->in, at, "%s: for arithmetic, write I(%.*s)", problem,
                      LR_SHOWN(((lr_text){from, (size_t)(end - from)})));
}

static linreg_status refuse_operator(const parser *p, const char *wanted) {
    const char *at = lr_skip_spaces(p->in);
    if (*at && strchr("<>=!&%", *at) && p->summand)
        return refuse_arithmetic(p, at, p->summand, "this operator doesn't join terms");
    return LR_MISTAKE(p->in, at, "%s should be here%s", wanted,
                      lr_read_word(p->in).length > 0 ? ", or backticks around a name with spaces"
                                                     : "");
}

static linreg_status push_column(parser *p, const char *at, size_t column) {
    return placed(p, at, lr_push_variable(p->terms, (uint32_t)column));
}

static linreg_status push_indicators(parser *p, const lr_tree *call) {
    const size_t left = p->terms->height;
    size_t columns[2];
    LR_TRY(lr_compile_indicators(p->compiler, call, columns));
    LR_TRY(push_column(p, call->at, columns[0]));
    if (columns[1] == LINREG_NOWHERE)
        return LINREG_OK;
    LR_TRY(push_column(p, call->at, columns[1]));
    return placed(p, call->at, lr_interact(p->terms, left, left + 1));
}

static linreg_status parse_variable(parser *p) {
    lr_tree *tree;
    size_t column;
    LR_TRY(lr_parse_primary(p->in, &tree));
    if (tree->kind == LR_TREE_NUMBER)
        return refuse_arithmetic(p, tree->at, p->summand, "a number other than 0 or 1 is no term");
    if (lr_is_call(tree, "i"))
        return push_indicators(p, tree);
    if (lr_is_call(tree, "offset")) {
        if (p->deleting || p->list != LR_EXOGENOUS)
            return LR_MISTAKE(p->in, tree->at, "an offset can only be added to the model's terms");
        p->offsets++;
        return lr_compile_offset(p->compiler, tree, &p->compiler->design->offset);
    }
    LR_TRY(lr_compile_variable(p->compiler, tree, &column));
    return push_column(p, tree->at, column);
}

static linreg_status push_the_rest(parser *p, const char *at) {
    lr_scope *scope = p->compiler->scope;
    if (scope->takes_any) /* so that its names show the dot */
        return lr_number_text(&scope->names, (lr_text){at, 1}, &(size_t){0});
    for (size_t j = 0; j < scope->design->columns; j++)
        if (!scope->hidden[j])
            LR_TRY(push_column(p, at, j));
    return LINREG_OK;
}

static linreg_status parse_sum(parser *p);

static linreg_status parse_brackets(parser *p, const char *at) {
    const char *summand = p->summand;
    const size_t numbers = p->numbers, list = p->terms->height;
    LR_TRY(lr_enter_brackets(p->in, at));
    LR_TRY(parse_sum(p));
    p->in->nesting--;
    if (!lr_accept(p->in, ")"))
        return refuse_operator(p, "an operator or a )");
    p->summand = summand;
    p->numbers = numbers + (p->terms->height == list ? p->numbers : 0);
    return LINREG_OK;
}

static linreg_status parse_atom(parser *p) {
    const char *at = lr_skip_spaces(p->in);
    if (lr_accept(p->in, "("))
        return parse_brackets(p, at);
    const lr_text word = lr_read_word(p->in);
    if (lr_is_word(word, "."))
        return push_the_rest(p, at);
    if (!lr_is_word(word, "0") && !lr_is_word(word, "1")) {
        p->in->next = at;
        return parse_variable(p);
    }
    if (p->list != LR_EXOGENOUS)
        return LR_MISTAKE(p->in, at, "the intercept belongs with the terms before the bar");
    p->numbers++;
    p->parsed->says_intercept = true;
    p->parsed->intercept = lr_is_word(word, "1") != p->deleting;
    return LINREG_OK;
}

static linreg_status parse_power(parser *p) {
    const size_t list = p->terms->height;
    const char *at = lr_skip_spaces(p->in);
    LR_TRY(parse_atom(p));
    const lr_text base = {at, (size_t)(p->in->next - at)};
    if (!lr_accept(p->in, "^"))
        return LINREG_OK;
    const lr_text word = lr_read_word(p->in);
    uint64_t power = 0;
    const bool whole = lr_read_id(word, LR_UNSIGNED_IDS, &power) && power > 0;
    const bool alone =
        p->terms->height == list + 1 && (*at != '(' || !memchr(at, '.', base.length));
    if (alone && (!whole || power > 1) && p->compiler->scope->strict &&
        p->terms->terms[p->terms->stack[list]].order == 1)
        return refuse_arithmetic(p, at, at, "^ crosses terms, and leaves one variable as it is");
    if (!whole || power > LR_MOST_DEGREE)
        return LR_FAIL_IN(p->in, whole ? LINREG_ERROR_LIMIT : LINREG_ERROR_ARGUMENT, word.bytes,
                          "a power must be a whole number from 1 to %d", LR_MOST_DEGREE);
    return placed(p, at, lr_raise(p->terms, list, (size_t)power));
}

/* The operators that multiply terms, from the loosest. */
static const struct {
    const char *symbol;
    unsigned precedence;
    linreg_status (*combine)(lr_terms *all, size_t left, size_t right);
} operators[] = {
    {"*", 0, lr_cross}, {"/", 0, lr_nest}, {"%in%", 1, lr_within}, {":", 2, lr_interact}};

enum {
    OPERATORS = sizeof operators / sizeof *operators,
    TIGHTEST = 2
};

static linreg_status parse_product(parser *p, unsigned precedence) {
    if (precedence > TIGHTEST)
        return parse_power(p);
    const size_t left = p->terms->height, offsets = p->offsets;
    LR_TRY(parse_product(p, precedence + 1));
    for (;;) {
        const char *at = lr_skip_spaces(p->in);
        size_t k = 0;
        while (k < OPERATORS &&
               (operators[k].precedence != precedence || !lr_accept(p->in, operators[k].symbol)))
            k++;
        if (k == OPERATORS)
            return LINREG_OK;
        const size_t right = p->terms->height;
        LR_TRY(parse_product(p, precedence + 1));
        if (p->offsets > offsets)
            return LR_MISTAKE(p->in, at, "an offset can only be added to the model's terms");
        if (p->numbers > 0 && p->compiler->scope->strict)
            return refuse_arithmetic(p, at, p->summand,
                                     "0 and 1 stand for the intercept, and are added with +");
        LR_TRY(placed(p, at, operators[k].combine(p->terms, left, right)));
    }
}

static linreg_status parse_sum(parser *p) {
    const size_t left = p->terms->height;
    for (bool first = true;; first = false) {
        const char *at = lr_skip_spaces(p->in);
        const bool plus = lr_accept(p->in, "+"), minus = lr_accept(p->in, "-");
        if (!first && !plus && !minus)
            return LINREG_OK;
        const size_t right = p->terms->height;
        p->summand = lr_skip_spaces(p->in);
        p->numbers = 0;
        p->deleting ^= minus;
        LR_TRY(parse_product(p, 0));
        p->deleting ^= minus;
        if (minus) /* in a + -b, it is taken from nothing */
            LR_TRY(placed(p, at, lr_delete(p->terms, plus ? right : left, right)));
    }
}

/* Reads the text from `from` to `end` as one of the lists of terms. */
static linreg_status parse_list(parser *p, size_t list, const char *from, const char *end) {
    const size_t start = p->parsed->starts[list] = p->terms->height;
    p->list = list;
    p->in->next = from;
    if (list != LR_EXOGENOUS || *lr_skip_spaces(p->in) != '|')
        LR_TRY(parse_sum(p));
    if (lr_skip_spaces(p->in) != end)
        return *p->in->next == ')' ? LR_MISTAKE(p->in, p->in->next, "this bracket was never opened")
                                   : refuse_operator(p, "one of the operators + - : * / ^ |");
    lr_drop_repeats(p->terms, start);
    p->parsed->starts[list + 1] = p->terms->height;
    if (list != LR_EXOGENOUS && p->terms->height == start)
        return LR_MISTAKE(p->in, from, "this leaves no term");
    return LINREG_OK;
}

/* Leaves the columns that a tree names out of `.`. */
static linreg_status hide_names(lr_scope *scope, const lr_tree *tree) {
    size_t column;
    const char *problem = "";
    if (tree->kind == LR_TREE_NAME && !scope->takes_any)
        LR_TRY(lr_find_column(scope, tree->word, &column, &problem));
    if (!problem)
        scope->hidden[column] = true;
    for (const lr_tree *child = tree->first; child; child = child->next)
        LR_TRY(hide_names(scope, child));
    return LINREG_OK;
}

/* Several targets are written as cbind(a, b). */
static linreg_status parse_left(parser *p, const char *tilde) {
    lr_tree *tree;
    if (*tilde && lr_skip_spaces(p->in) == tilde)
        return LINREG_OK;
    LR_TRY(lr_parse_expression(p->in, &tree));
    if (lr_skip_spaces(p->in) != tilde)
        return refuse_operator(p, *p->in->next == '=' ? "an operator such as ==" : "an operator");
    LR_TRY(hide_names(p->compiler->scope, tree));
    const bool several = *tilde && lr_is_call(tree, "cbind") && tree->count > 0;
    const size_t count = several ? tree->count : 1;
    size_t *columns = lr_take(p->in->arena, count, sizeof *columns);
    LR_TRY(p->in->arena->status);
    p->compiler->design->left = (lr_column_list){columns, count};
    for (const lr_tree *target = several ? tree->first : tree; target; target = target->next)
        LR_TRY(lr_compile_number(p->compiler, target, columns++));
    return LINREG_OK;
}

/* The lists of what is absorbed, with room for as many as the text could hold. */
typedef struct {
    size_t *columns;
    bool *slopes_only;
    lr_slope *slopes;
    lr_numbering distinct, distinct_slopes;
} absorbed_lists;

static linreg_status parse_id(parser *p, size_t *column) {
    lr_tree *tree;
    LR_TRY(lr_parse_primary(p->in, &tree));
    if (tree->kind == LR_TREE_BRACKETS)
        return LR_MISTAKE(p->in, tree->at, "a column's name should be here");
    LR_TRY(hide_names(p->compiler->scope, tree));
    return lr_compile_levels(p->compiler, tree, column);
}

/* The slopes stay sorted by their absorbed column. */
static linreg_status parse_slope(parser *p, absorbed_lists *lists, size_t absorbed) {
    lr_tree *tree;
    size_t column, k;
    const size_t known = lists->distinct_slopes.count;
    LR_TRY(lr_parse_expression(p->in, &tree));
    LR_TRY(hide_names(p->compiler->scope, tree));
    LR_TRY(lr_compile_number(p->compiler, tree, &column));
    LR_TRY(lr_number_key(&lists->distinct_slopes, (uint64_t)absorbed << 32 | column, &k));
    if (k < known)
        return LINREG_OK;
    for (; k > 0 && lists->slopes[k - 1].absorbed > absorbed; k--)
        lists->slopes[k] = lists->slopes[k - 1];
    lists->slopes[k] = (lr_slope){absorbed, column};
    return LINREG_OK;
}

static linreg_status parse_absorbed_term(parser *p, absorbed_lists *lists) {
    const char *at = lr_skip_spaces(p->in);
    const size_t known = lists->distinct.count;
    size_t column, other, k;
    LR_TRY(parse_id(p, &column));
    while (lr_accept(p->in, "^")) {
        LR_TRY(parse_id(p, &other));
        LR_TRY(lr_compile_pair(p->compiler, at, column, other, &column));
    }
    LR_TRY(lr_number_key(&lists->distinct, column, &k));
    const bool only = lr_accept(p->in, "[[");
    lists->columns[k] = column;
    lists->slopes_only[k] = only && (k == known || lists->slopes_only[k]);
    if (!only && !lr_accept(p->in, "["))
        return LINREG_OK;
    do
        LR_TRY(parse_slope(p, lists, k));
    while (lr_accept(p->in, ","));
    if (!lr_accept(p->in, only ? "]]" : "]"))
        return LR_MISTAKE(p->in, p->in->next, "%s should be here", only ? "]]" : "a ]");
    return LINREG_OK;
}

/* The absorbed terms, or a 0 for none. */
static linreg_status parse_absorbed(parser *p, const char *from, const char *end) {
    lr_arena *arena = p->in->arena;
    const size_t most = (size_t)(end - from) / 2 + 1;
    absorbed_lists lists = {lr_take(arena, most, sizeof(size_t)),
                            lr_take(arena, most, sizeof(bool)),
                            lr_take(arena, most, sizeof(lr_slope)), .distinct.arena = arena,
                            .distinct_slopes.arena = arena};
    LR_TRY(arena->status);
    p->in->next = from;
    if (lr_accept(p->in, "0") && lr_skip_spaces(p->in) == end)
        return LINREG_OK;
    p->in->next = from;
    do
        LR_TRY(parse_absorbed_term(p, &lists));
    while (lr_accept(p->in, "+"));
    if (lr_skip_spaces(p->in) != end)
        return LR_MISTAKE(p->in, p->in->next, "after the bar come only columns, joined by +%s",
                          *p->in->next == ':' || *p->in->next == '*'
                              ? ": write a^b for their pairs, or a[b] for slopes"
                              : "");
    lr_design *design = p->compiler->design;
    design->absorbed = (lr_column_list){lists.columns, lists.distinct.count};
    design->slopes = (lr_slope_list){lists.slopes, lists.distinct_slopes.count};
    design->slopes_only = lists.slopes_only;
    return LINREG_OK;
}

/* Leaves all the columns that the rest of the text names out of `.`. */
static linreg_status hide_the_rest(parser *p, const char *from) {
    for (p->in->next = from; *lr_skip_spaces(p->in);) {
        lr_tree *tree;
        if (lr_accept(p->in, "%in%") || (strchr("+-*/:^()~", *p->in->next) && p->in->next++))
            continue;
        LR_TRY(lr_parse_primary(p->in, &tree));
        LR_TRY(hide_names(p->compiler->scope, tree));
    }
    return LINREG_OK;
}

/* No term may be in two lists. */
static linreg_status check_apart(const parser *p, const char *at) {
    const size_t height = p->terms->height;
    lr_drop_repeats(p->terms, 0);
    if (p->terms->height == height)
        return LINREG_OK;
    return LR_MISTAKE(p->in, at,
                      "a term can be only one of exogenous, endogenous and an instrument: those "
                      "before the bar are their own instruments");
}

linreg_status lr_parse_formula(lr_lexer *in, lr_compiler *compiler, lr_parsed *parsed) {
    const size_t columns = compiler->scope->takes_any ? 0 : compiler->design->columns;
    *parsed = (lr_parsed){
        .terms = {.numbering.arena = in->arena, .budget = LR_MOST_PAIRINGS + 4 * columns}};
    parser p = {in, compiler, parsed, .terms = &parsed->terms};
    if (compiler->design->is_expression)
        return parse_left(&p, in->text + strlen(in->text));
    const char *right = in->text, *bar = lr_find_symbol(right, "|~");
    if (*bar == '~') {
        LR_TRY(parse_left(&p, bar));
        right = bar + 1;
        bar = lr_find_symbol(right, "|~");
    }
    if (*bar == '~')
        return LR_MISTAKE(in, bar,
                          "instruments come after a bar: y ~ x | endogenous ~ instruments");
    /* What follows the bars comes first, so that `.` can leave those columns out. */
    const char *last_bar = bar, *tilde = *bar ? lr_find_symbol(bar + 1, "|~") : bar;
    if (*bar && *tilde != '~') {
        LR_TRY(parse_absorbed(&p, bar + 1, tilde));
        last_bar = tilde;
        tilde = *tilde ? lr_find_symbol(tilde + 1, "|~") : tilde;
    }
    if (*last_bar && *tilde != '~')
        return LR_MISTAKE(in, last_bar, "after a second bar comes endogenous ~ instruments");
    if (*last_bar)
        LR_TRY(hide_the_rest(&p, last_bar + 1));
    LR_TRY(parse_list(&p, LR_EXOGENOUS, right, bar));
    parsed->starts[LR_INSTRUMENTS] = parsed->starts[LR_TERM_LISTS] = p.terms->height;
    if (!*last_bar)
        return LINREG_OK;
    LR_TRY(parse_list(&p, LR_ENDOGENOUS, last_bar + 1, tilde));
    LR_TRY(parse_list(&p, LR_INSTRUMENTS, tilde + 1, tilde + strlen(tilde)));
    return check_apart(&p, last_bar);
}
