/* Recursive descent, with R's precedence. Each rule leaves its list of terms on the stack.

       formula     = [sum] ["|" id {"+" id}]
       sum         = ["+" | "-"] product {("+" | "-") product}
       product     = interaction {"*" interaction}
       interaction = power {":" power}
       power       = atom ["^" number]
       atom        = "(" sum ")" | "." | "0" | "1" | variable
       variable    = name | ("log" | "sqrt" | "factor") "(" name ")" | "I(" name ["^" number] ")"
*/
#include "terms/parser.h"

#include <stdio.h>

typedef struct {
    const char *text, *next;
    lr_scope *scope;
    lr_parsed *parsed;
    lr_terms *terms;
    size_t nesting;
    bool deleting; /* after a minus, 0 and 1 change places */
} parser;

/* Places count from 1, and in characters of UTF-8. */
static linreg_status refuse(const parser *p, linreg_status status, const char *at,
                            const char *problem) {
    size_t place = 1;
    for (const char *c = p->text; c < at; c++)
        place += ((unsigned char)*c & 0xc0) != 0x80;
    if (*at == '\0')
        return LR_FAIL(status, "at character %zu of the formula, its end: %s", place, problem);
    size_t shown = strnlen(at, 24);
    while (shown > 0 && ((unsigned char)at[shown] & 0xc0) == 0x80)
        shown--;
    return LR_FAIL(status, "at character %zu of the formula, \"%.*s%s\": %s", place, (int)shown, at,
                   at[shown] ? "..." : "", problem);
}

static linreg_status mistake(const parser *p, const char *at, const char *problem) {
    return refuse(p, LINREG_ERROR_ARGUMENT, at, problem);
}

static linreg_status refuse_name(const parser *p, const char *at, const char *problem,
                                 lr_text name) {
    char text[300];
    (void)snprintf(text, sizeof text, "%s \"%.*s\"", problem, (int)lr_min(name.length, 200),
                   name.bytes);
    return mistake(p, at, text);
}

/* Passes on the status of an operation on terms, with its place if it met a limit. */
static linreg_status placed(const parser *p, const char *at, linreg_status status) {
    return status == LINREG_ERROR_LIMIT ? refuse(p, status, at, p->terms->limit) : status;
}

static const char *skip_spaces(parser *p) {
    return p->next += strspn(p->next, " \t\r\n");
}

static bool accept(parser *p, char symbol) {
    const bool found = *skip_spaces(p) == symbol;
    p->next += found;
    return found;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* A name or a number. Every byte past ASCII counts as a letter. */
static lr_text read_word(parser *p) {
    const char *start = skip_spaces(p);
    for (char c; (c = *p->next) != '\0'; p->next++)
        if (!is_digit(c) && !((c | 0x20) >= 'a' && (c | 0x20) <= 'z') && c != '.' && c != '_' &&
            (unsigned char)c < 0x80)
            break;
    return (lr_text){start, (size_t)(p->next - start)};
}

static bool is_word(lr_text word, const char *text) {
    return lr_same_text(word, lr_text_of(text));
}

static linreg_status parse_exponent(parser *p, size_t *power) {
    const lr_text word = read_word(p);
    uint64_t number = 0;
    if (!lr_read_id(word, LR_UNSIGNED_IDS, &number) || number < 1 || number > LR_MOST_DEGREE)
        return refuse(p,
                      number > LR_MOST_DEGREE && is_digit(*word.bytes) &&
                              !memchr(word.bytes, '.', word.length)
                          ? LINREG_ERROR_LIMIT
                          : LINREG_ERROR_ARGUMENT,
                      word.bytes, "a power must be a whole number from 1 to 64");
    *power = (size_t)number;
    return LINREG_OK;
}

static linreg_status parse_column(parser *p, lr_term *variable, lr_text *name) {
    const char *at = skip_spaces(p);
    if (accept(p, '`')) {
        *name = (lr_text){p->next, strcspn(p->next, "`")};
        p->next += name->length;
        if (!accept(p, '`'))
            return mistake(p, at, "this backtick is never closed");
    } else {
        *name = read_word(p);
        if (name->length == 0 || is_word(*name, "."))
            return mistake(p, at, "a column's name should be here");
        if (is_digit(*at))
            return mistake(p, at, "a name that starts with a digit needs backticks");
    }
    size_t column;
    const char *problem;
    LR_TRY(lr_find_column(p->scope, *name, &column, &problem));
    variable->column = (uint32_t)column;
    return problem ? refuse_name(p, at, problem, *name) : LINREG_OK;
}

static bool is_category(const parser *p, size_t column) {
    return p->scope->design && lr_is_category(p->scope->design, column);
}

static linreg_status parse_call(parser *p, lr_text function, lr_term *variable) {
    size_t coding = LR_POWERS, power = 1;
    while (coding <= LR_LEVELS && !is_word(function, lr_function_name((lr_coding)coding)))
        coding++;
    if (coding > LR_LEVELS)
        return refuse_name(p, function.bytes,
                           "the functions are log, sqrt, factor and I, and there is no", function);
    lr_text name;
    LR_TRY(parse_column(p, variable, &name));
    if (coding != LR_LEVELS && is_category(p, variable->column))
        return refuse_name(p, function.bytes, "this needs a number, not the category", name);
    if (coding == LR_POWERS && accept(p, '^'))
        LR_TRY(parse_exponent(p, &power));
    if (!accept(p, ')'))
        return mistake(p, p->next,
                       coding == LR_POWERS
                           ? "a ) should be here: I() takes one column's power, as in I(a^2)"
                           : "a ) should be here: a function takes one column");
    variable->coding = (unsigned char)coding;
    variable->power = (unsigned char)power;
    variable->wrapped = true;
    return LINREG_OK;
}

static linreg_status push_column(parser *p, const char *at, lr_term variable) {
    if (!variable.wrapped)
        variable.coding = is_category(p, variable.column) ? LR_LEVELS : LR_POWERS;
    return placed(p, at, lr_push_variable(p->terms, variable));
}

static linreg_status parse_variable(parser *p, lr_term *variable) {
    const lr_text word = read_word(p);
    *variable = (lr_term){0};
    if (word.length > 0 && accept(p, '('))
        return parse_call(p, word, variable);
    p->next = word.bytes;
    lr_text name;
    return parse_column(p, variable, &name);
}

static linreg_status parse_sum(parser *p);

static linreg_status parse_brackets(parser *p, const char *at) {
    if (++p->nesting > LR_MOST_NESTING)
        return refuse(p, LINREG_ERROR_LIMIT, at, "brackets nest deeper than the limit of 32");
    LR_TRY(parse_sum(p));
    p->nesting--;
    return accept(p, ')') ? LINREG_OK : mistake(p, p->next, "an operator or a ) should be here");
}

static linreg_status parse_atom(parser *p) {
    const char *at = skip_spaces(p);
    if (accept(p, '('))
        return parse_brackets(p, at);
    const lr_text word = read_word(p);
    const lr_design *design = p->scope->design;
    if (is_word(word, "0") || is_word(word, "1")) {
        p->parsed->says_intercept = true;
        p->parsed->intercept = is_word(word, "1") != p->deleting;
    } else if (is_word(word, ".")) {
        for (size_t j = 0; design && j < design->columns; j++)
            if (!p->scope->hidden[j])
                LR_TRY(push_column(p, at, (lr_term){.column = (uint32_t)j}));
    } else {
        lr_term variable;
        p->next = at;
        LR_TRY(parse_variable(p, &variable));
        return push_column(p, at, variable);
    }
    return LINREG_OK;
}

static linreg_status parse_power(parser *p) {
    const size_t list = p->terms->height;
    const char *at = skip_spaces(p);
    LR_TRY(parse_atom(p));
    if (!accept(p, '^'))
        return LINREG_OK;
    size_t power;
    LR_TRY(parse_exponent(p, &power));
    return placed(p, at, lr_raise(p->terms, list, power));
}

/* operand {symbol operand} */
static linreg_status parse_chain(parser *p, linreg_status (*operand)(parser *), char symbol,
                                 linreg_status (*combine)(lr_terms *, size_t, size_t)) {
    const size_t left = p->terms->height;
    LR_TRY(operand(p));
    while (accept(p, symbol)) {
        const char *at = p->next - 1;
        const size_t right = p->terms->height;
        LR_TRY(operand(p));
        LR_TRY(placed(p, at, combine(p->terms, left, right)));
    }
    return LINREG_OK;
}

static linreg_status parse_interaction(parser *p) {
    return parse_chain(p, parse_power, ':', lr_interact);
}

static linreg_status parse_sum(parser *p) {
    const size_t left = p->terms->height;
    for (bool first = true;; first = false) {
        const char *at = skip_spaces(p);
        const bool plus = accept(p, '+'), minus = accept(p, '-');
        if (!first && !plus && !minus)
            return LINREG_OK;
        const size_t right = p->terms->height;
        p->deleting ^= minus;
        LR_TRY(parse_chain(p, parse_interaction, '*', lr_cross));
        p->deleting ^= minus;
        if (minus) /* in a + -b, it is taken from nothing */
            LR_TRY(placed(p, at, lr_delete(p->terms, plus ? right : left, right)));
    }
}

static linreg_status parse_absorbed(parser *p) {
    do {
        const char *at = skip_spaces(p);
        lr_term id;
        LR_TRY(parse_variable(p, &id));
        if (id.wrapped && id.coding != LR_LEVELS)
            return mistake(p, at, "only a column's levels can be absorbed");
        if (p->scope->design)
            p->scope->hidden[id.column] = true;
        /* A power of 2 keeps it apart from the same variable before the bar. */
        LR_TRY(push_column(
            p, at,
            (lr_term){.column = id.column, .coding = LR_LEVELS, .power = 2, .wrapped = true}));
    } while (accept(p, '+'));
    lr_drop_repeats(p->terms, 0);
    p->parsed->absorbed = p->terms->height;
    return *skip_spaces(p) ? mistake(p, p->next, "after the bar come only columns, joined by +")
                           : LINREG_OK;
}

/* The first of a symbol that is outside backticks, or the text's end. */
static const char *find_symbol(const char *text, char symbol) {
    for (bool quoted = false; *text && (quoted || *text != symbol); text++)
        quoted ^= *text == '`';
    return text;
}

linreg_status lr_parse_formula(lr_arena *arena, const char *text, lr_scope *scope,
                               lr_parsed *parsed) {
    if (strnlen(text, LR_MOST_FORMULA + 1) > LR_MOST_FORMULA)
        return LR_FAIL(LINREG_ERROR_LIMIT, "the formula is longer than the limit of %d bytes",
                       LR_MOST_FORMULA);
    const size_t columns = scope->design ? scope->design->columns : 0;
    *parsed =
        (lr_parsed){.terms = {.numbering.arena = arena, .budget = LR_MOST_PAIRINGS + 4 * columns}};
    const char *tilde = find_symbol(text, '~'), *bar = find_symbol(text, '|');
    parser p = {text, bar, scope, parsed, &parsed->terms, 0, false};
    if (*tilde)
        return mistake(&p, tilde, "give only the right side, since the targets are y");
    if (accept(&p, '|')) /* first, so that `.` can leave those columns out */
        LR_TRY(parse_absorbed(&p));
    p.next = text;
    if (*skip_spaces(&p) != '|')
        LR_TRY(parse_sum(&p));
    if (skip_spaces(&p) != bar)
        return mistake(&p, p.next,
                       *p.next == ')' ? "this bracket was never opened"
                                      : "one of the operators + - : * ^ | should be here");
    lr_drop_repeats(p.terms, parsed->absorbed);
    return LINREG_OK;
}
