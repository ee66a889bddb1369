/* A method is one row of the table in model/methods.c. */
#ifndef LR_METHOD_H
#define LR_METHOD_H

#include "rows/training.h"

#include <linreg/model.h>

/* The form in which a method takes the data. */
typedef enum {
    LR_NO_FORM,           /* where a method leaves a form unset */
    LR_BY_TRIANGLE,       /* a triangular factor with a row for each feature */
    LR_BY_ROW_SPACE,      /* a factor with a row for each row */
    LR_BY_BLOCKS,         /* not held at all: each product reads the caller's data again */
    LR_BY_SPARSE_COLUMNS, /* a transposed copy of a sparse x */
    LR_BY_SPARSE_ROWS     /* the caller's sparse x, in place */
} lr_form;

struct lr_solution;
struct lr_search;

/* A direct method factors the data, and fills in a solution. An iterative one moves a search's
   points, and leaves every one evaluated. Both take scratch from the arena. */
typedef linreg_status lr_direct_method(lr_arena *arena, const lr_training *training, lr_form form,
                                       struct lr_solution *solution);
typedef linreg_status lr_iterative_method(lr_arena *arena, struct lr_search *search);

typedef struct {
    linreg_method id;
    const char *name;        /* as the summary says it: "by gradient descent" */
    lr_direct_method *solve; /* it has one of these two */
    lr_iterative_method *iterate;
    linreg_solver solver; /* the option that asks for it; LINREG_SOLVER_AUTO if the planner does */
    /* It takes a factor, unless it sets a form for dense data, or for a sparse x that is too wide
       to read in dense blocks. */
    lr_form dense, sparse;
} lr_method;

/* The route of a fit. run/fit/plan.c chooses it. */
typedef struct {
    const lr_method *method;
    lr_form form;
} lr_plan;

#endif
