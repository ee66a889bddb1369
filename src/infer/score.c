/* The public calls that score. */
#include "infer/applies.h"
#include "infer/metrics.h"

/* With no model, the dataset's x holds the predictions. */
static linreg_status score_dataset(const linreg_model *model, linreg_metric metric,
                                   const lr_dataset *data, double *out) {
    lr_arena arena;
    lr_arena_init(&arena);
    lr_scorer scorer;
    linreg_status status = lr_scorer_init(&arena, metric, data, &scorer);
    scorer.x_is_predicted = !model;
    if (status == LINREG_OK)
        status = lr_scorer_add_model(&arena, &scorer, data, model);
    if (status == LINREG_OK)
        status = lr_scorer_result(&scorer, out);
    lr_arena_free(&arena);
    return status;
}

static linreg_status check_shapes(const lr_view *truth, const lr_view *predicted) {
    if (truth->rows == 0 || truth->cols == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "truth is empty");
    if (truth->rows != predicted->rows || truth->cols != predicted->cols)
        return LR_FAIL(LINREG_ERROR_SHAPE, "truth is %zu x %zu, but predicted is %zu x %zu",
                       truth->rows, truth->cols, predicted->rows, predicted->cols);
    if (truth->cols > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "truth has %zu columns, and the limit is %d",
                       truth->cols, LR_MOST_TARGETS);
    return LINREG_OK;
}

linreg_status linreg_score(linreg_metric metric, linreg_matrix truth, linreg_matrix predicted,
                           linreg_matrix weights, double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    lr_dataset data = {0};
    LR_TRY(lr_view_open(&truth, "truth", &data.y));
    LR_TRY(lr_view_open(&predicted, "predicted", &data.x));
    LR_TRY(lr_view_open(&weights, "weights", &data.weights));
    LR_TRY(check_shapes(&data.y, &data.x));
    data.rows = data.y.rows;
    data.targets = data.y.cols;
    LR_TRY(lr_check_weights(&data));
    LR_TRY(lr_require_rows(&data));
    return score_dataset(NULL, metric, &data, out);
}

linreg_status linreg_model_score(const linreg_model *model, linreg_metric metric, linreg_matrix x,
                                 linreg_matrix y, linreg_matrix weights, double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    LR_REQUIRE(out);
    lr_dataset data;
    LR_TRY(lr_open_labelled(model, &x, &y, &weights, &data));
    return score_dataset(model, metric, &data, out);
}
