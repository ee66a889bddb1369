/* Without row i, least squares would miss y_i by r_i / (1 - h_i), where r is the residual of the
   fit to all the rows and h the leverage. So one fit stands for as many as there are rows. */
#include "fit/fit.h"
#include "stats/leverage.h"
#include "stats/metrics.h"

#include <linreg/validation.h>

enum {
    BATCH_CELLS = 1 << 16
};

/* Turns a row's fitted values into what the other rows predict for it. */
static linreg_status leave_out(const lr_dataset *data, size_t row, double leverage,
                               double *predicted) {
    if (leverage == 1) {
        const size_t source = lr_source_row(&data->x, row);
        return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, source, LINREG_NOWHERE,
                          "row %zu has leverage 1, so the other rows say nothing about it", source);
    }
    for (size_t target = 0; target < data->targets; target++) {
        const double residual = lr_view_cell(&data->y, row, target) - predicted[target];
        predicted[target] -= residual * leverage / (1 - leverage);
    }
    return LINREG_OK;
}

static linreg_status score_rows(lr_arena *arena, const linreg_model *model, const lr_dataset *data,
                                const lr_run *run, lr_scorer *scorer) {
    const size_t batch = lr_min(data->rows, lr_divide_up(BATCH_CELLS, data->targets));
    double *leverages = lr_take(arena, batch, sizeof(double));
    double *predicted = lr_take(arena, batch * data->targets, sizeof(double));
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += batch) {
        const size_t count = lr_min(batch, data->rows - first);
        LR_TRY(lr_leverages(arena, model, data, first, count, leverages));
        LR_TRY(lr_predict_rows(model, data, first, count, predicted));
        for (size_t i = 0; i < count; i++)
            LR_TRY(leave_out(data, first + i, leverages[i], predicted + i * data->targets));
        LR_TRY(lr_scorer_add(arena, scorer, data, first, count, predicted));
        LR_TRY(lr_report_part(run, LINREG_STAGE_VALIDATE, first + count, data->rows));
    }
    return LINREG_OK;
}

static linreg_status fit_and_score(lr_arena *arena, linreg_metric metric,
                                   const lr_training *training, linreg_model **model, double *out) {
    lr_plan plan;
    LR_TRY(lr_plan_fit(training, &plan));
    if (!(lr_figures_of(&training->problem, plan.method->id) & LR_GIVES_CLASSICAL))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "this fit is penalised or iterative, so it has no leverages: use "
                       "linreg_cross_validate(), with as many folds as rows");
    lr_scorer scorer;
    LR_TRY(lr_scorer_init(arena, metric, &training->data, &scorer));
    LR_TRY(lr_fit(arena, training, model));
    LR_TRY(score_rows(arena, *model, &training->data, &training->controls.run, &scorer));
    return lr_scorer_result(&scorer, out);
}

linreg_status linreg_leave_one_out(linreg_metric metric, linreg_matrix x, linreg_matrix y,
                                   linreg_matrix weights, const linreg_options *options,
                                   double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    lr_arena arena;
    lr_arena_init(&arena);
    lr_training training;
    linreg_model *model = NULL;
    linreg_status status = lr_open_training(&arena, options, &x, &y, &weights, &training);
    if (status == LINREG_OK)
        status = fit_and_score(&arena, metric, &training, &model, out);
    linreg_model_free(model);
    lr_arena_free(&arena);
    return status;
}
