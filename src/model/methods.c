#include "model/methods.h"

/* A new solver adds its descriptor here. */
#define METHODS(ROW)                                                                               \
    ROW(lr_gram_cholesky)                                                                          \
    ROW(lr_householder_qr)                                                                         \
    ROW(lr_textbook_qr)                                                                            \
    ROW(lr_textbook_svd)                                                                           \
    ROW(lr_gradient_descent)                                                                       \
    ROW(lr_stochastic_descent)                                                                     \
    ROW(lr_coordinate_descent)                                                                     \
    ROW(lr_lsmr)                                                                                   \
    ROW(lr_reweighting)                                                                            \
    ROW(lr_quantile_regression)

#define DECLARE(method) extern const lr_method method;
#define LIST(method) &(method),

METHODS(DECLARE)

static const lr_method known_coefficients = {.id = LINREG_METHOD_NONE};
static const lr_method *const methods[] = {METHODS(LIST) NULL};

const lr_method *lr_method_of(uint64_t id) {
    const lr_method *const *method = methods;
    while (*method && (*method)->id != id)
        method++;
    return id == LINREG_METHOD_NONE ? &known_coefficients : *method;
}

const lr_method *lr_method_for(linreg_solver solver) {
    const lr_method *const *method = methods;
    while (*method && (*method)->solver != solver)
        method++;
    return *method;
}
