#include "model/methods.h"

#include "loss/robust_fit.h"
#include "solvers/search.h"
#include "step/solve.h"

/* The first two are both the closed form. A model names the one by which its rows turned out to be
   reduced. */
static const lr_method methods[] = {
    {LINREG_METHOD_GRAM, "a Gram matrix", LINREG_SOLVER_AUTO, LR_BY_TRIANGLE, LR_BY_ROW_SPACE,
     .solve = lr_closed_form},
    {LINREG_METHOD_HOUSEHOLDER, "Householder's QR", LINREG_SOLVER_AUTO, LR_BY_TRIANGLE,
     LR_BY_ROW_SPACE, .solve = lr_closed_form},
    {LINREG_METHOD_QR, "dgels", LINREG_SOLVER_QR, LR_BY_TRIANGLE, LR_BY_ROW_SPACE,
     .solve = lr_textbook},
    {LINREG_METHOD_SVD, "dgelsd", LINREG_SOLVER_SVD, LR_BY_TRIANGLE, LR_BY_ROW_SPACE,
     .solve = lr_textbook},
    {LINREG_METHOD_REWEIGHTING, "reweighted least squares", LINREG_SOLVER_AUTO, LR_BY_TRIANGLE,
     LR_BY_ROW_SPACE, .solve = lr_reweighting},
    {LINREG_METHOD_INTERIOR_POINT, "an interior point method", LINREG_SOLVER_AUTO, LR_BY_TRIANGLE,
     LR_BY_ROW_SPACE, .solve = lr_quantile_regression},
    {LINREG_METHOD_GRADIENT_DESCENT, "gradient descent", LINREG_SOLVER_GRADIENT_DESCENT,
     LR_BY_TRIANGLE, LR_BY_DENSE_COLUMNS, LR_BY_SPARSE_ROWS, .iterate = lr_gradient_descent},
    {LINREG_METHOD_SGD, "stochastic gradient descent", LINREG_SOLVER_SGD, LR_BY_BLOCKS,
     LR_BY_BLOCKS, LR_BY_SPARSE_ROWS, .iterate = lr_stochastic_descent},
    {LINREG_METHOD_COORDINATE_DESCENT, "coordinate descent", LINREG_SOLVER_AUTO, LR_BY_TRIANGLE,
     LR_BY_DENSE_COLUMNS, LR_BY_SPARSE_COLUMNS, .iterate = lr_coordinate_descent},
    {LINREG_METHOD_LSMR, "LSMR", LINREG_SOLVER_AUTO, .sparse = LR_BY_SPARSE_ROWS,
     .iterate = lr_lsmr},
    {.id = LINREG_METHOD_NONE} /* for coefficients that were given */
};

const lr_method *lr_method_of(uint64_t id) {
    for (size_t k = 0; k < sizeof methods / sizeof *methods; k++)
        if (methods[k].id == id)
            return &methods[k];
    return NULL;
}

const lr_method *lr_method_for(linreg_solver solver) {
    for (size_t k = 0; k < sizeof methods / sizeof *methods; k++)
        if (methods[k].solver == solver)
            return &methods[k];
    return NULL;
}
