/* Expressions are read by precedence climbing.

       expression = ("-" | "+" | "!") expression | expression operator expression | primary
       primary    = number | text | name | "(" expression ")" | word "(" [arguments] ")"
       arguments  = [word "="] expression ["," arguments]

   A formula's terms have the same operators and precedence, so they are read as expressions too.
   terms.c gives them their meaning. */
#include "terms/syntax.h"

#include "base/os/text.h"
#include "terms/ids.h"
#include "terms/layout.h"

linreg_status lr_open_lexer(lr_arena *arena, const char *subject, const char *text, lr_lexer *in) {
    *in = (lr_lexer){arena, subject, text, .next = text};
    if (strnlen(text, LR_MOST_FORMULA + 1) <= LR_MOST_FORMULA)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_LIMIT, "the %s is longer than the limit of %d bytes", subject,
                   LR_MOST_FORMULA);
}

/* Places count from 1, and in characters of UTF-8. */
void lr_record_mistake(const lr_lexer *in, const char *at, const char *format, ...) {
    char problem[400];
    va_list arguments;
    va_start(arguments, format);
    lr_format_list(problem, sizeof problem, format, arguments);
    va_end(arguments);
    size_t place = 1;
    for (const char *c = in->text; c < at; c++)
        place += ((unsigned char)*c & 0xc0) != 0x80;
    size_t shown = strnlen(at, 24);
    while (shown > 0 && ((unsigned char)at[shown] & 0xc0) == 0x80)
        shown--;
    if (*at == '\0')
        lr_record_error(LINREG_NOWHERE, LINREG_NOWHERE, "at character %zu of the %s, its end: %s",
                        place, in->subject, problem);
    else
        lr_record_error(LINREG_NOWHERE, LINREG_NOWHERE,
                        "at character %zu of the %s, \"%.*s%s\": %s", place, in->subject,
                        (int)shown, at, at[shown] ? "..." : "", problem);
}

const char *lr_skip_spaces(lr_lexer *in) {
    return in->next += strspn(in->next, " \t\r\n");
}

bool lr_accept(lr_lexer *in, const char *symbol) {
    const bool found = strncmp(lr_skip_spaces(in), symbol, strlen(symbol)) == 0;
    in->next += found ? strlen(symbol) : 0;
    return found;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_in_words(char c) {
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '.' || c == '_' ||
           (unsigned char)c >= 0x80;
}

static lr_text read_word(lr_lexer *in) {
    const char *start = lr_skip_spaces(in);
    while (is_in_words(*in->next))
        in->next++;
    return (lr_text){start, (size_t)(in->next - start)};
}

linreg_status lr_refuse_next(lr_lexer *in, const char *wanted) {
    const char *at = lr_skip_spaces(in);
    return LR_MISTAKE(in, at, "%s should be here%s", wanted,
                      *at == '='                   ? ": to compare, write =="
                      : is_in_words(*at)           ? ": a name with spaces needs backticks"
                      : *at == ')' && !in->nesting ? ": this bracket was never opened"
                                                   : "");
}

const char *lr_find_symbol(const char *text, const char *symbols) {
    for (size_t depth = 0; *text && (depth > 0 || !strchr(symbols, *text)); text++) {
        const char *closing = strchr("`'\"", *text) ? strchr(text + 1, *text) : NULL;
        depth += *text == '(' || *text == '[';
        depth -= (*text == ')' || *text == ']') && depth > 0;
        text = closing ? closing : text;
    }
    return text;
}

/* R's precedence, from the loosest. */
enum {
    OR = 1,
    AND,
    NOT,
    COMPARISON,
    SUM,
    PRODUCT,
    SPECIAL,
    RANGE,
    SIGN,
    POWER
};

/* A symbol comes before any that it starts with. R prints some with no spaces around them. */
static const struct infix {
    const char *symbol;
    unsigned char precedence;
    bool tight;
} infixes[] = {{"|", OR, false},          {"&", AND, false},         {"==", COMPARISON, false},
               {"!=", COMPARISON, false}, {"<=", COMPARISON, false}, {">=", COMPARISON, false},
               {"<", COMPARISON, false},  {">", COMPARISON, false},  {"+", SUM, false},
               {"-", SUM, false},         {"*", PRODUCT, false},     {"/", PRODUCT, true},
               {"%%", SPECIAL, true},     {"%/%", SPECIAL, true},    {"%in%", SPECIAL, false},
               {":", RANGE, true},        {"^", POWER, true}};

static const struct infix *infix_at(const char *text) {
    for (size_t k = 0; k < sizeof infixes / sizeof *infixes; k++)
        if (strncmp(text, infixes[k].symbol, strlen(infixes[k].symbol)) == 0)
            return &infixes[k];
    return NULL;
}

static linreg_status new_tree(lr_lexer *in, lr_tree_kind kind, const char *at, lr_text word,
                              lr_tree **tree) {
    *tree = lr_take(in->arena, 1, sizeof **tree);
    LR_TRY(in->arena->status);
    **tree = (lr_tree){kind, at, word.bytes + word.length, word, .height = 1};
    return LINREG_OK;
}

linreg_status lr_check_height(const lr_lexer *in, const char *at, size_t height) {
    if (height <= LR_MOST_HEIGHT)
        return LINREG_OK;
    return LR_FAIL_IN(in, LINREG_ERROR_LIMIT, at,
                      "an expression is deeper than the limit of %d operations", LR_MOST_HEIGHT);
}

/* Counts a child that has been linked to a tree. */
static void adopt(lr_tree *tree, lr_tree *child) {
    child->parent = tree;
    tree->count++;
    tree->height = lr_max(tree->height, child->height + 1);
    tree->end = child->end;
}

/* Makes a tree the first child of a new one, for a symbol that has just been passed. */
static linreg_status wrap(lr_lexer *in, lr_tree_kind kind, const char *symbol, lr_tree **tree) {
    lr_tree *child = *tree;
    LR_TRY(new_tree(in, kind, child->at, (lr_text){symbol, (size_t)(in->next - symbol)}, tree));
    adopt(*tree, (*tree)->first = child);
    return LINREG_OK;
}

static linreg_status parse_from(lr_lexer *in, unsigned least, size_t depth, lr_tree **tree);

/* What is between a pair of quotes or backticks. */
static linreg_status parse_quoted(lr_lexer *in, lr_tree **tree) {
    const char *at = in->next, *closing = strchr(at + 1, *at);
    if (!closing)
        return LR_MISTAKE(in, at, "this %s is never closed", *at == '`' ? "backtick" : "quote");
    LR_TRY(new_tree(in, *at == '`' ? LR_TREE_NAME : LR_TREE_TEXT, at,
                    (lr_text){at + 1, (size_t)(closing - at - 1)}, tree));
    (*tree)->end = in->next = closing + 1;
    (*tree)->quoted = true;
    return LINREG_OK;
}

/* The word has stopped at an exponent's sign, if there is one. R's integers end in L. */
static linreg_status parse_number(lr_lexer *in, lr_text word, lr_tree **tree) {
    if ((in->next[-1] | 0x20) == 'e' && (*in->next == '-' || *in->next == '+') &&
        is_digit(in->next[1])) {
        in->next++;
        word.length += 1 + read_word(in).length;
    }
    uint64_t key;
    if (!lr_read_number((lr_text){word.bytes, word.length - (in->next[-1] == 'L')}, LR_REAL_IDS,
                        &key))
        return LR_MISTAKE(in, word.bytes,
                          "this is no number, and a name that starts with a digit needs backticks");
    LR_TRY(new_tree(in, LR_TREE_NUMBER, word.bytes, word, tree));
    (*tree)->number = lr_real_of_key(key);
    return LINREG_OK;
}

/* What follows an opening bracket: one expression, or for a call a list of arguments. */
static linreg_status parse_inside(lr_lexer *in, size_t depth, const char *closing, lr_tree *tree) {
    const bool call = tree->kind == LR_TREE_CALL;
    if (++in->nesting > LR_MOST_NESTING)
        return LR_FAIL_IN(in, LINREG_ERROR_LIMIT, in->next - 1,
                          "brackets nest deeper than the limit of %d", LR_MOST_NESTING);
    lr_tree **link = tree->first ? &tree->first->next : &tree->first;
    for (bool more = !call || *lr_skip_spaces(in) != ')'; more; more = call && lr_accept(in, ",")) {
        lr_text label = read_word(in);
        if (!call || label.length == 0 || !lr_accept(in, "=") || *in->next == '=') {
            in->next = label.bytes;
            label.length = 0;
        }
        LR_TRY(parse_from(in, OR, depth, link));
        (*link)->label = label;
        adopt(tree, *link);
        link = &(*link)->next;
    }
    if (!lr_accept(in, closing))
        return lr_refuse_next(in, *closing == ')' ? "an operator or a )"
                                  : closing[1]    ? "]]"
                                                  : "a ]");
    in->nesting--;
    tree->end = in->next;
    return LINREG_OK;
}

static linreg_status parse_operand(lr_lexer *in, size_t depth, lr_tree **tree) {
    const lr_text word = read_word(in);
    const char *at = word.bytes;
    if (*at == '-' || *at == '+' || *at == '!') {
        LR_TRY(new_tree(in, LR_TREE_OPERATOR, at, (lr_text){in->next++, 1}, tree));
        LR_TRY(parse_from(in, *at == '!' ? NOT : SIGN, depth, &(*tree)->first));
        adopt(*tree, (*tree)->first);
        return LINREG_OK;
    }
    if (*at == '*' && at > in->text && at[-1] == '*')
        return LR_MISTAKE(in, at - 1, "a power is written with ^");
    if (*at && strchr("`'\"", *at))
        return parse_quoted(in, tree);
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
        return parse_number(in, word, tree);
    if (lr_accept(in, "(")) {
        LR_TRY(new_tree(in, word.length > 0 ? LR_TREE_CALL : LR_TREE_BRACKETS, at, word, tree));
        return parse_inside(in, depth, ")", *tree);
    }
    return word.length > 0 ? new_tree(in, LR_TREE_NAME, at, word, tree)
                           : LR_MISTAKE(in, at, "a column's name should be here");
}

/* An expression whose operators have at least this precedence. Only ^ groups from the right. */
static linreg_status parse_from(lr_lexer *in, unsigned least, size_t depth, lr_tree **tree) {
    LR_TRY(lr_check_height(in, in->next, ++depth));
    LR_TRY(parse_operand(in, depth, tree));
    for (unsigned before = 0;;) {
        const char *at = lr_skip_spaces(in);
        const struct infix *infix = infix_at(at);
        /* Slopes belong to the whole of firm^year. */
        if (in->takes_slopes && least <= PRODUCT && (lr_accept(in, "[[") || lr_accept(in, "["))) {
            LR_TRY(wrap(in, LR_TREE_CALL, at, tree));
            LR_TRY(parse_inside(in, depth, in->next - at > 1 ? "]]" : "]", *tree));
            continue;
        }
        if (!infix || infix->precedence < least)
            return LINREG_OK;
        if (before == COMPARISON && infix->precedence == COMPARISON)
            return LR_MISTAKE(in, at, "comparisons don't chain: join them with &");
        before = infix->precedence;
        in->next += strlen(infix->symbol);
        LR_TRY(wrap(in, LR_TREE_OPERATOR, at, tree));
        in->next += before <= AND && *in->next == *at; /* && and || are & and | */
        LR_TRY(parse_from(in, before == POWER ? SIGN : before + 1, depth, &(*tree)->first->next));
        adopt(*tree, (*tree)->first->next);
    }
}

linreg_status lr_parse_expression(lr_lexer *in, lr_tree **tree) {
    LR_TRY(parse_from(in, OR, 0, tree));
    return lr_check_height(in, (*tree)->at, (*tree)->height);
}

linreg_status lr_parse_section(lr_lexer *in, lr_tree **tree) {
    return parse_from(in, AND, 0, tree);
}

static void write_between(lr_layout *out, const char *before, lr_text text, const char *after) {
    lr_append(out, lr_text_of(before));
    lr_append(out, text);
    lr_append(out, lr_text_of(after));
}

static bool needs_backticks(lr_text name) {
    bool plain = name.length > 0 && !is_digit(name.bytes[0]) && name.bytes[0] != '.';
    for (size_t k = 0; k < name.length; k++)
        plain &= is_in_words(name.bytes[k]);
    return !plain;
}

static void spell(lr_layout *out, const lr_tree *tree, bool quote) {
    const lr_text word = tree->word;
    const char *around = "";
    if (tree->kind == LR_TREE_TEXT)
        around = memchr(word.bytes, '"', word.length) ? "'" : "\"";
    if (tree->kind == LR_TREE_NAME && quote && needs_backticks(word))
        around = "`";
    const lr_tree *child = tree->first;
    if (tree->kind == LR_TREE_OPERATOR && tree->count == 2) {
        spell(out, child, quote);
        child = child->next;
        around = infix_at(word.bytes)->tight ? "" : " ";
    }
    const bool bracketed = tree->kind == LR_TREE_CALL || tree->kind == LR_TREE_BRACKETS;
    write_between(out, around, word, bracketed ? "(" : around);
    for (; child; child = child->next) {
        if (child->label.length > 0)
            write_between(out, "", child->label, " = ");
        spell(out, child, quote);
        write_between(out, "", lr_text_of(child->next ? ", " : ""), "");
    }
    write_between(out, "", lr_text_of(bracketed ? ")" : ""), "");
}

const char *lr_spell(lr_arena *arena, const char *prefix, const lr_tree *tree, bool quote) {
    lr_layout out = {NULL, strlen(prefix) + 1};
    spell(&out, tree, quote);
    out = (lr_layout){lr_take_zeros(arena, out.used, 1), 0};
    write_between(&out, "", lr_text_of(prefix), "");
    spell(&out, tree, quote);
    return out.memory;
}

/* The edits that turn one text into another, where swapping two neighbours is one and case doesn't
   count; or `most` + 1 if that takes more. */
static size_t count_edits(lr_text a, lr_text b, size_t most) {
    while (a.length > 0 && b.length > 0 && (*a.bytes | 0x20) == (*b.bytes | 0x20)) {
        a = (lr_text){a.bytes + 1, a.length - 1};
        b = (lr_text){b.bytes + 1, b.length - 1};
    }
    if (a.length == 0 || b.length == 0 || most == 0)
        return lr_min(a.length + b.length, most + 1);
    static const size_t skips[4][2] = {{1, 1}, {1, 0}, {0, 1}, {2, 2}};
    const bool swapped =
        a.length > 1 && b.length > 1 && a.bytes[0] == b.bytes[1] && a.bytes[1] == b.bytes[0];
    size_t least = most;
    for (size_t k = 0; k < 3U + swapped; k++)
        least = lr_min(least, count_edits((lr_text){a.bytes + skips[k][0], a.length - skips[k][0]},
                                          (lr_text){b.bytes + skips[k][1], b.length - skips[k][1]},
                                          most - 1));
    return least + 1;
}

/* A short name is near too many others, so it may differ by less. */
void lr_offer_name(lr_guess *guess, const char *name) {
    const size_t most = lr_min(guess->wanted.length / 3, 2);
    const size_t distance = count_edits(guess->wanted, lr_text_of(name), most);
    if (distance <= most && (!guess->nearest || distance < guess->distance))
        *guess = (lr_guess){guess->wanted, name, distance};
}

const char *lr_hint(const lr_guess *guess, char text[LR_HINT_TEXT]) {
    text[0] = '\0';
    if (guess->nearest)
        lr_format(text, LR_HINT_TEXT, ": did you mean \"%.120s\"?", guess->nearest);
    return text;
}
