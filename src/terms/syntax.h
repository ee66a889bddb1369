/* Reading a formula's text: its words, its expressions as trees, and the places of its mistakes. */
#ifndef LR_SYNTAX_H
#define LR_SYNTAX_H

#include "terms/numbering.h"

enum {
    LR_MOST_FORMULA = 1 << 16, /* bytes */
    LR_MOST_NESTING = 32,
    LR_MOST_HEIGHT = 256 /* of an expression's tree, which bounds every recursion over it */
};

typedef struct {
    lr_arena *arena;
    const char *subject; /* what messages call the text */
    const char *text, *next;
    size_t nesting;
    bool takes_slopes; /* a[b] and a[[b]] are calls of "[" and "[[" */
} lr_lexer;

/* Starts at the beginning of a text, unless it is too long. */
linreg_status lr_open_lexer(lr_arena *arena, const char *subject, const char *text, lr_lexer *in);

/* Fails with "at character 8 of the formula, ...: " and the problem. */
void lr_record_mistake(const lr_lexer *in, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
#define LR_FAIL_IN(in, status, at, ...)                                                            \
    (lr_record_mistake(in, at, __VA_ARGS__), (linreg_status)(status))
#define LR_MISTAKE(in, at, ...) LR_FAIL_IN(in, LINREG_ERROR_ARGUMENT, at, __VA_ARGS__)

/* The arguments of "%.*s" for a text in a message. */
#define LR_SHOWN(text) (int)lr_min((text).length, 120), (text).bytes

const char *lr_skip_spaces(lr_lexer *in);

/* Steps over a symbol, if it comes next. */
bool lr_accept(lr_lexer *in, const char *symbol);

/* Fails because `wanted` should come next, with a guess at why it doesn't. */
linreg_status lr_refuse_next(lr_lexer *in, const char *wanted);

static inline bool lr_is_word(lr_text word, const char *text) {
    return lr_same_text(word, lr_text_of(text));
}

/* The first of some symbols that is outside quotes and brackets, or else the text's end. */
const char *lr_find_symbol(const char *text, const char *symbols);

typedef enum {
    LR_TREE_NUMBER,
    LR_TREE_TEXT,
    LR_TREE_NAME,
    LR_TREE_BRACKETS,
    LR_TREE_OPERATOR,
    LR_TREE_CALL
} lr_tree_kind;

typedef struct lr_tree {
    lr_tree_kind kind;
    const char *at, *end;
    lr_text word;  /* the number, text, name, operator or function, without quotes */
    lr_text label; /* of an argument that is given by name */
    bool quoted;   /* a name in backticks */
    double number;
    size_t count, height; /* of its operands or arguments, and of the tree */
    struct lr_tree *parent, *first, *next;
} lr_tree;

static inline bool lr_is_call(const lr_tree *tree, const char *function) {
    return tree->kind == LR_TREE_CALL && lr_is_word(tree->word, function);
}

static inline bool lr_is_infix(const lr_tree *tree, const char *symbol) {
    return tree->kind == LR_TREE_OPERATOR && tree->count == 2 && lr_is_word(tree->word, symbol);
}

/* An expression, with R's operators and their precedence. */
linreg_status lr_parse_expression(lr_lexer *in, lr_tree **tree);

/* The same up to a bar. It may be a sum of any number of terms, and so of any height. */
linreg_status lr_parse_section(lr_lexer *in, lr_tree **tree);

/* Refuses a tree that is too high to recurse over. */
linreg_status lr_check_height(const lr_lexer *in, const char *at, size_t height);

/* A tree as R prints it, after a prefix, in the arena; or NULL. Names that need backticks have them
   only if `quote`. */
const char *lr_spell(lr_arena *arena, const char *prefix, const lr_tree *tree, bool quote);

/* Finds which of several names was probably meant by one that is unknown. */
typedef struct {
    lr_text wanted;
    const char *nearest; /* or NULL */
    size_t distance;
} lr_guess;

void lr_offer_name(lr_guess *guess, const char *name);

/* Writes `: did you mean "name"?`, or nothing. */
enum {
    LR_HINT_TEXT = 160
};
const char *lr_hint(const lr_guess *guess, char text[LR_HINT_TEXT]);

#endif
