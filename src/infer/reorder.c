/* Whitening contrasts inverts the factor R, and decorrelating them inverts that again, so the error
   grows with the square of the condition number. Coefficients need neither step. Move their columns
   of R to the end, and make it triangular again: its last rows, times the coefficients, are what
   each adds to the features before it (Golub and Van Loan, Matrix Computations, section 6.5). */
#include "infer/reorder.h"

#include "linalg/linalg.h"

/* Up to this condition number the usual way keeps 10 digits, and it is cheaper. */
static const double harmless = 1e3;

/* The place in the basis of the one feature that a contrast names; or SIZE_MAX. */
static size_t place_of(const lr_points *contrasts, size_t i) {
    const linreg_model *model = contrasts->model;
    size_t place = SIZE_MAX, named = 0;
    for (size_t k = 0; k < model->factor.rows; k++)
        if (lr_col(contrasts->standardized, model->order[k])[i] != 0) {
            place = k;
            named++;
        }
    return named == 1 && contrasts->whitened.values[i] == 0 ? place : SIZE_MAX;
}

/* Lists the places that no contrast names, and then those of the contrasts from the last to the
   first. False unless each contrast has a place of its own. */
static bool list_places(const lr_points *contrasts, bool *tested, size_t *places) {
    const size_t basic = contrasts->model->factor.rows;
    for (size_t i = 0; i < contrasts->count; i++) {
        const size_t place = place_of(contrasts, i);
        if (place == SIZE_MAX || tested[place])
            return false;
        tested[place] = true;
        places[basic - 1 - i] = place;
    }
    for (size_t place = 0; place < basic; place++)
        if (!tested[place])
            *places++ = place;
    return true;
}

linreg_status lr_decorrelate_by_reordering(lr_arena *arena, const lr_points *contrasts,
                                           double *estimates, bool *done) {
    const linreg_model *model = contrasts->model;
    const size_t basic = model->factor.rows;
    *done = false;
    if (contrasts->count < 2 || model->condition <= harmless || model->restriction.values)
        return LINREG_OK;
    bool *tested = lr_take_zeros(arena, basic, sizeof(bool));
    size_t *places = lr_take(arena, basic, sizeof(size_t));
    LR_TRY(arena->status);
    if (!list_places(contrasts, tested, places))
        return LINREG_OK;
    const lr_mat r = lr_take_mat(arena, basic, basic);
    double *tau = lr_take(arena, basic, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < basic; k++)
        memcpy(lr_col(r, k), lr_col(model->factor, places[k]), (places[k] + 1) * sizeof(double));
    LR_TRY(lr_qr(arena, r, tau, NULL));
    for (size_t i = 0; i < contrasts->count; i++)
        estimates[i] /= lr_col(contrasts->standardized, model->order[places[basic - 1 - i]])[i];
    for (size_t i = contrasts->count; i-- > 0;) {
        double effect = 0;
        for (size_t k = 0; k <= i; k++)
            effect += lr_col(r, basic - 1 - k)[basic - 1 - i] * estimates[k];
        estimates[i] = effect;
    }
    *done = true;
    return LINREG_OK;
}
