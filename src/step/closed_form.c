/* The default solver, for least squares and ridge.

   1. Reduce. One pass turns the rows into their means and a small factor R: by Cholesky's method on
      the Gram matrix where that keeps 12 digits, and otherwise by Householder's QR. (summary/)
   2. Solve. dgels on R gives the coefficients, or dgelsd if its columns are dependent. (factor.c)
   3. Refine. A pass takes the residual r and X^T r in double-double, and R^T R step = X^T r
      corrects the coefficients. It repeats until a bound on the error says that no digit is left
      to gain, which on ordinary data is at once. (refine.c, solve.c, accuracy.c)

   For a few columns the first pass is itself in double-double, and serves for both. (one_pass.c)

   That is the corrected seminormal equations of Bjorck, "Numerical Methods for Least Squares
   Problems" (1996), with the residual in extra precision. */
#include "step/closed_form.h"

#include "step/one_pass.h"
#include "summary/householder.h"
#include "summary/sums.h"

linreg_status lr_reduce_to(lr_arena *arena, const lr_training *training, lr_form form,
                           lr_purpose purpose, lr_reduction *reduction) {
    const lr_run *run = &training->controls.run;
    if (form == LR_BY_ROW_SPACE)
        return lr_reduce_wide(arena, &training->data, run, reduction);
    return lr_reduce(arena, &training->data, run, purpose, reduction);
}

linreg_status lr_reduce_and_solve(lr_arena *arena, const lr_training *training, lr_form form,
                                  lr_purpose purpose, lr_solution *solution) {
    lr_reduction reduction;
    LR_TRY(lr_reduce_to(arena, training, form, purpose, &reduction));
    return lr_solve(arena, &reduction, &training->problem, solution);
}

static linreg_status closed_form(lr_arena *arena, const lr_training *training, lr_form form,
                                 lr_solution *solution) {
    const lr_dataset *data = &training->data;
    const lr_run *run = &training->controls.run;
    const lr_mark mark = lr_arena_mark(arena);
    bool solved = false;

    if (form == LR_BY_TRIANGLE && training->controls.refine && lr_suits_sums(data))
        LR_TRY(lr_solve_in_one_pass(arena, training, solution, &solved));
    if (!solved)
        lr_arena_rewind(arena, mark);
    if (!training->controls.refine)
        return lr_reduce_and_solve(arena, training, form, LR_FOR_ESTIMATES, solution);
    if (!solved)
        LR_TRY(lr_reduce_and_solve(arena, training, form, LR_FOR_REFINEMENT, solution));
    return lr_refine(arena, data, run, solution);
}

/* They are one route. The data decides which of the two a model names. */
const lr_method lr_gram_cholesky = {
    .id = LINREG_METHOD_GRAM,
    .name = "a Gram matrix",
    .solver = LINREG_SOLVER_AUTO,
    .abilities = LR_FINDS_RANK | LR_TAKES_MERGES,
    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_ROW_SPACE,

    .solve = closed_form,
};

const lr_method lr_householder_qr = {
    .id = LINREG_METHOD_HOUSEHOLDER,
    .name = "Householder's QR",
    .solver = LINREG_SOLVER_AUTO,
    .abilities = LR_FINDS_RANK | LR_TAKES_MERGES,
    .tall = LR_BY_TRIANGLE,
    .wide = LR_BY_ROW_SPACE,

    .solve = closed_form,
};
