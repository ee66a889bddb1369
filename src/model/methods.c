#include "model/methods.h"

#include "loss/robust_fit.h"
#include "solvers/search.h"
#include "step/solve.h"

/* The first two are both the closed form. A model names the one by which its rows turned out to be
   reduced. */
static const lr_method methods[] = {
    {LINREG_METHOD_GRAM, "a Gram matrix", .solve = lr_closed_form},
    {LINREG_METHOD_HOUSEHOLDER, "Householder's QR", .solve = lr_closed_form},
    {LINREG_METHOD_QR, "dgels", lr_textbook, .solver = LINREG_SOLVER_QR},
    {LINREG_METHOD_SVD, "dgelsd", lr_textbook, .solver = LINREG_SOLVER_SVD},
    {LINREG_METHOD_REWEIGHTING, "reweighted least squares", .solve = lr_reweighting},
    {LINREG_METHOD_INTERIOR_POINT, "an interior point method", .solve = lr_quantile_regression},
    {LINREG_METHOD_GRADIENT_DESCENT, "gradient descent", .iterate = lr_gradient_descent,
     LINREG_SOLVER_GRADIENT_DESCENT, .sparse = LR_BY_SPARSE_ROWS},
    {LINREG_METHOD_SGD, "stochastic gradient descent", .iterate = lr_stochastic_descent,
     LINREG_SOLVER_SGD, LR_BY_BLOCKS, LR_BY_SPARSE_ROWS},
    {LINREG_METHOD_COORDINATE_DESCENT, "coordinate descent", .iterate = lr_coordinate_descent,
     .sparse = LR_BY_SPARSE_COLUMNS},
    {LINREG_METHOD_LSMR, "LSMR", .iterate = lr_lsmr, .sparse = LR_BY_SPARSE_ROWS},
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
