#include "loss/loss.h"

#include <math.h>

static double huber_weight(double u) {
    return 1 / (u > 1 ? u : 1);
}

static double huber_slope(double u) {
    return u <= 1;
}

static double bisquare_weight(double u) {
    return u < 1 ? (1 - u * u) * (1 - u * u) : 0;
}

static double bisquare_slope(double u) {
    return u < 1 ? (1 - u * u) * (1 - 5 * u * u) : 0;
}

/* The M-estimators' defaults make them 95% as efficient as least squares on Gaussian noise. */
static const lr_loss_type types[] = {
    [LINREG_LOSS_SQUARED] = {"the squared loss", 0, 0, true, NULL, NULL},
    [LINREG_LOSS_HUBER] = {"Huber's loss", 1.345, INFINITY, true, huber_weight, huber_slope},
    [LINREG_LOSS_BISQUARE] = {"the bisquare loss", 4.685, INFINITY, false, bisquare_weight,
                              bisquare_slope},
    [LINREG_LOSS_QUANTILE] = {"the quantile loss", 0.5, 1, true, NULL, NULL},
};

const lr_loss_type *lr_loss_type_of(uint64_t kind) {
    return kind < sizeof types / sizeof *types ? &types[kind] : NULL;
}

linreg_status lr_make_loss(uint64_t kind, double parameter, lr_loss *loss) {
    const lr_loss_type *type = lr_loss_type_of(kind);
    if (!type)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no loss %d", (int)kind);
    if (parameter != 0 && type->limit == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s has no parameter, so pass 0, not %g", type->name,
                       parameter);
    if (parameter != 0 && !(parameter > 0 && parameter < type->limit))
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the parameter of %s is %g, but must be above 0 and below %g", type->name,
                       parameter, type->limit);
    *loss = (lr_loss){(linreg_loss)kind, parameter == 0 ? type->usual : parameter};
    return LINREG_OK;
}
