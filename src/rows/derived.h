/* The derived columns of a dataset, and targets that come from its formula. Both are views, so
   whatever reads x and y reads them too. */
#ifndef LR_ROWS_DERIVED_H
#define LR_ROWS_DERIVED_H

#include "rows/dataset.h"

/* For a dataset that has just been bound: x gets the derived columns after its own. If it has
   targets, y becomes the left side, or what it was, less the offset. */
linreg_status lr_derive_columns(lr_arena *arena, bool with_targets, lr_dataset *data);

/* Makes x read with each number multiplied by a factor within `size` of 1, which is random but for
   being the same for equal numbers. In an expression, the numbers are the operands of its outermost
   arithmetic. Levels, and what a basis is given, stay as they are. */
linreg_status lr_jitter(lr_arena *arena, double size, lr_dataset *data);

/* Gives a dataset the same design with more levels found, or more learnt. */
void lr_update_design(lr_dataset *data, const lr_design *design);

/* Reads a derived column's expression, before its basis transforms it. */
void lr_read_expression(const lr_dataset *data, size_t column, size_t first, size_t count,
                        double *to);

/* Adds the offset to `width` predictions for each of some rows, unless the dataset was bound with a
   y, from which it has been taken. Returns false if it isn't finite in some row. */
bool lr_add_offset(const lr_dataset *data, size_t first, size_t count, size_t width, double *out);

/* Why a derived column has no finite value in a row. */
typedef enum {
    LR_FAULT_NONE,
    LR_FAULT_NO_EARLIER_ROW,
    LR_FAULT_MISSING, /* or infinite */
    LR_FAULT_LEVEL,   /* the cell is none of its column's levels */
    LR_FAULT_OPERATION,
    LR_FAULT_BASIS /* it can't transform its expression's value */
} lr_fault_kind;

typedef struct {
    lr_fault_kind kind;
    size_t row, column;        /* a cell that the fault comes from, in lr_underlying() */
    const lr_derived *derived; /* where it is */
    const lr_node *node;
    double operands[3];
} lr_fault;

lr_fault lr_find_fault(const lr_dataset *data, size_t row, size_t column);

/* The dataset as the caller gave it, before anything was derived. */
const lr_dataset *lr_underlying(const lr_dataset *data);

#endif
