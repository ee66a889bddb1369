/* Compiled expressions, and the operations that they are made of. */
#ifndef LR_EXPRESSION_H
#define LR_EXPRESSION_H

#include "terms/numbering.h"

#include <math.h>

/* Evaluating an expression takes a strip of cells for each operand that is waiting. */
enum {
    LR_MOST_REGISTERS = 128,
    LR_MOST_DEGREE = 64
};

/* Stands for a cell that is present, but is none of its column's levels. */
#define LR_UNKNOWN_LEVEL (-(double)INFINITY)

typedef enum {
    LR_NODE_CONSTANT,
    LR_NODE_COLUMN, /* the numbers of a column of x, or of a derived one */
    LR_NODE_LEVEL,  /* the position of a cell of x among its column's levels */
    LR_NODE_LAG,    /* its operand, `value` periods earlier */
    LR_NODE_OPERATION
} lr_node_kind;

/* What holds of a node if it holds of any node below it. */
enum {
    LR_WAITS = 1,     /* for levels, knots or the like, which only data can give */
    LR_TOLERATES = 2, /* it may have a value though a cell of the row is missing */
    LR_LAGS = 4,
    LR_CURVES = 8 /* it multiplies or divides two numbers that vary, or raises one to a power */
};

/* A design has all its expressions' nodes in one array, each after its operands. */
typedef struct {
    lr_node_kind kind;
    unsigned flags;
    bool is_truth;
    const struct lr_operation *operation;
    size_t count, operands[3];
    size_t column;
    double value;
    size_t registers, steps; /* what evaluating it takes, with all that it reads */
} lr_node;

typedef struct lr_operation {
    const char *name;
    size_t count; /* of operands */
    double (*unary)(double);
    double (*binary)(double, double);
    const char *holds; /* of a comparison: '1' or '0' for each of less, equal and more */
    bool gives_truth, tolerates;
    const char *arguments[3]; /* their names, where a call may need them */
    const char *lacks;        /* what a value outside its domain has none of, as in "logarithm" */
} lr_operation;

/* Ends with one that has no name. */
extern const lr_operation lr_operations[];

/* The operator or function that has a name and takes so many operands; or NULL. */
const lr_operation *lr_find_operation(lr_text name, size_t count);

/* Whether an operation is one of + - * / ^, or a sign. */
static inline bool lr_is_arithmetic(const lr_operation *operation) {
    return operation && strchr("+-*/^", operation->name[0]);
}

/* If a node is a whole power of a column, as t^2 and t * t are, gives both. Otherwise it is 0. */
size_t lr_whole_power(const lr_node *nodes, size_t index, size_t *column);

/* Writes `count` results, which may take the first operand's place. A missing value is NaN. */
void lr_operate(const lr_operation *operation, const double *const operands[3], size_t count,
                double *out);

/* The same for one. */
static inline double lr_operate_once(const lr_operation *operation, const double operands[3]) {
    double result;
    lr_operate(operation, (const double *[]){operands, operands + 1, operands + 2}, 1, &result);
    return result;
}

#endif
