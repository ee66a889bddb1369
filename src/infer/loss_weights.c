/* The weight that an M-estimator gives to each row. */
#include "infer/applies.h"
#include "infer/influence.h"
#include "loss/loss.h"

double lr_prediction_size(const linreg_model *model, size_t target) {
    const size_t features = model->problem.design.features;
    double size = fabs(model->intercepts[target]);
    for (size_t j = 0; j < features; j++)
        size += fabs(model->coefficients[target * features + j]) *
                hypot(model->means[j], model->deviations[j]);
    return size;
}

/* Replaces a target's predictions by the weights. With a scale of 0, a row is on the fit to within
   rounding, or else is set aside. */
static linreg_status weigh_target(const linreg_model *model, const lr_dataset *data, size_t target,
                                  double *out) {
    const lr_loss_type *loss = lr_loss_type_of(model->problem.loss.kind);
    const double limit = model->fits[target].scale * model->problem.loss.parameter;
    const double terms = lr_prediction_size(model, target);
    for (size_t i = 0; i < data->rows; i++) {
        double *cell = &out[i * data->targets + target];
        if (!lr_row_is_present(data, i)) {
            *cell = NAN;
            continue;
        }
        const double y = lr_view_cell(&data->y, i, target), r = fabs(y - *cell);
        if (!isfinite(r))
            LR_TRY(lr_find_bad_cell(data));
        if (!isfinite(r))
            return LR_FAIL(LINREG_ERROR_LIMIT, "the residual of row %zu overflows", i);
        *cell = limit > 0 ? loss->weight(r * sqrt(lr_row_weight(data, i)) / limit)
                          : lr_is_on_fit(r, y, terms);
    }
    return LINREG_OK;
}

linreg_status linreg_model_loss_weights(const linreg_model *model, linreg_matrix x, linreg_matrix y,
                                        linreg_matrix weights, double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    if (!lr_is_reweighted(&model->problem))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "only Huber's and the bisquare loss weigh the rows, and this model has %s",
                       lr_loss_type_of(model->problem.loss.kind)->name);
    LR_ARENA(arena);
    lr_dataset data;
    LR_TRY(lr_open_labelled(arena, model, &x, &y, &weights, &data));
    LR_TRY(lr_check_output("out", out, length, data.rows, data.targets));
    LR_TRY(lr_predict_rows(model, &data, 0, data.rows, out));
    for (size_t target = 0; target < data.targets; target++)
        LR_TRY(weigh_target(model, &data, target, out));
    return LINREG_OK;
}
