/* Finding columns by name. Those that are not described are x0, x1 and so on. */
#ifndef LR_SCOPE_H
#define LR_SCOPE_H

#include "terms/design.h"

typedef struct {
    const lr_design *design;
    bool takes_any; /* there are no columns to go by, so each new name is the next column */
    bool strict;    /* refuse likely mistakes, such as x^2 for I(x^2); old files may have them */
    lr_numbering names;
    size_t *columns; /* by a name's number; LINREG_NOWHERE for a name that several have */
    size_t known;    /* the names that are columns' */
    bool *hidden;    /* the columns that `.` leaves out */
} lr_scope;

linreg_status lr_open_scope(lr_arena *arena, const lr_design *design, lr_scope *scope);

/* Finds the column of a name. If there is none, `problem` says why; else it is NULL. */
linreg_status lr_find_column(lr_scope *scope, lr_text name, size_t *column, const char **problem);

/* The same for a name in a formula. It refuses one that is unknown, and says what was meant. */
linreg_status lr_resolve_name(lr_scope *scope, const lr_lexer *in, const lr_tree *name,
                              size_t *column);

#endif
