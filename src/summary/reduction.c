#include "summary/reduction.h"

#include "linalg/linalg.h"

linreg_status lr_check_factor_size(size_t rows, size_t features, size_t targets) {
    if ((double)rows * ((double)features + (double)targets) <= (double)LR_MOST_CELLS)
        return LINREG_OK;
    return LR_FAIL(
        LINREG_ERROR_LIMIT,
        "%zu features and %zu targets need a matrix of %zu x %zu, past the limit of 2^30 "
        "cells",
        features, targets, rows, features + targets);
}
