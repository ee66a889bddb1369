/* From a formula's text to its lists of terms. docs/formulas.md has the grammar. */
#ifndef LR_PARSER_H
#define LR_PARSER_H

#include "terms/terms.h"

enum {
    LR_MOST_FORMULA = 1 << 16, /* bytes */
    LR_MOST_NESTING = 32
};

/* The columns that names can stand for. */
typedef struct {
    const lr_design *design; /* or NULL, to take any name and only check the text */
    lr_numbering names;
    size_t *columns; /* by a name's number; LINREG_NOWHERE for a name that several have */
    size_t known;    /* the names that are columns' */
    bool *hidden;    /* the columns that `.` leaves out */
} lr_scope;

linreg_status lr_open_scope(lr_arena *arena, const lr_design *design, lr_scope *scope);

/* Finds the column of a name. If there is none, `problem` says why; else it is NULL. */
linreg_status lr_find_column(lr_scope *scope, lr_text name, size_t *column, const char **problem);

typedef struct {
    /* On its stack are the variables after the bar, up to `absorbed`, and then the model's terms.
     */
    lr_terms terms;
    size_t absorbed;
    bool says_intercept, intercept;
} lr_parsed;

/* Hides the absorbed columns in the scope. A mistake is refused with its place in the text. */
linreg_status lr_parse_formula(lr_arena *arena, const char *text, lr_scope *scope,
                               lr_parsed *parsed);

#endif
