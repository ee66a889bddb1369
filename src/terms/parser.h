/* From a formula's text to its lists of terms. docs/formulas.md has the grammar. */
#ifndef LR_PARSER_H
#define LR_PARSER_H

#include "terms/compile.h"
#include "terms/terms.h"

/* The lists of a formula's terms, in the order of the design's table. */
enum {
    LR_EXOGENOUS,
    LR_ENDOGENOUS,
    LR_INSTRUMENTS,
    LR_TERM_LISTS
};

typedef struct {
    lr_terms terms;
    size_t starts[LR_TERM_LISTS + 1]; /* of the lists on its stack, and then the end */
    bool says_intercept, intercept;
} lr_parsed;

/* Gives the compiler's design its left side, offset, absorbed columns and slopes. A mistake is
   refused with its place in the text. */
linreg_status lr_parse_formula(lr_lexer *in, lr_compiler *compiler, lr_parsed *parsed);

#endif
