/* Without row i, least squares would miss y_i by r_i / (1 - h_i), where r is the residual of the
   fit to all the rows and h the leverage. So one fit stands for as many as there are rows. The same
   holds for ridge, with the penalty kept as it is for all the rows. */
#include "base/crew.h"
#include "effects/within.h"
#include "infer/applies.h"
#include "infer/influence.h"
#include "infer/metrics.h"
#include "infer/ridge.h"
#include "rows/lone_rows.h"
#include "run/validate/validation.h"

#include <linreg/validation.h>

typedef struct {
    const lr_sample *sample;
    double *errors; /* what the other rows miss each one by, row-major; NaN at a leverage of 1 */
} leaving_out;

static linreg_status write_errors(void *context, lr_influence *rows, size_t part) {
    const leaving_out *job = context;
    const lr_sample *sample = job->sample;
    (void)part;
    for (size_t t = 0; t < sample->targets; t++) {
        const double *residuals = lr_col(rows->residuals, t);
        const double unit = 1 / sample->frame.scales[sample->y + t];
        double *errors = job->errors + rows->block->first * sample->targets + t;
        for (size_t i = 0; i < rows->block->count; i++)
            errors[i * sample->targets] =
                rows->complements[i] > 0 ? residuals[i] / rows->complements[i] * unit : NAN;
    }
    return LINREG_OK;
}

/* A row that is alone in a level or a cell, or that absorbed effects fit exactly, is left out of
   the score. No other may have leverage 1. */
static linreg_status check_errors(lr_arena *arena, const leaving_out *job) {
    const lr_dataset *data = job->sample->whole;
    const double *absorbed = job->sample->effect_leverages;
    bool *undetermined = NULL;
    if (!lr_is_penalised(&job->sample->model->problem.penalty))
        LR_TRY(lr_mark_lone_rows(arena, data, &undetermined));
    for (size_t row = 0; row < data->rows; row++) {
        double *errors = job->errors + row * data->targets;
        if ((undetermined && undetermined[row]) ||
            (absorbed && 1 - absorbed[row] < LR_TOLERATED_ERROR)) {
            lr_kernels()->fill(NAN, errors, data->targets);
        } else if (isnan(*errors)) {
            const size_t source = lr_source_row(&data->x, row);
            return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, source, LINREG_NOWHERE,
                              "row %zu has leverage 1, so the other rows say nothing about it",
                              source);
        }
    }
    return LINREG_OK;
}

/* `models` gets the fit, and under ridge the one without the penalty, which has the factor. */
static linreg_status fit_models(lr_arena *arena, linreg_metric metric, lr_training *training,
                                linreg_model *models[2], linreg_model *used) {
    LR_TRY(lr_replace_covariance(training, LINREG_COVARIANCE_CLASSICAL));

    LR_TRY(lr_check_abilities(lr_abilities_of(&training->problem) | LR_WITH(LEAVE_ONE_OUT) |
                              lr_solver_ability(training->controls.solver)));
    LR_TRY(lr_check_metric(metric, &training->problem));
    LR_TRY(lr_fit_from_origins(arena, training, &models[0]));
    LR_TRY(lr_check_model(models[0], 0, LR_WITH(LEAVE_ONE_OUT)));
    LR_TRY(lr_take_out_effects(arena, training));
    *used = *models[0];
    if (!lr_is_penalised(&training->problem.penalty))
        return LINREG_OK;
    lr_training plain = *training;
    plain.problem.penalty = (lr_penalty){0};
    plain.problem.constraints = (lr_constraints){0};
    LR_TRY(lr_fit(arena, &plain, &models[1]));
    LR_TRY(lr_check_model(models[1], 0, LR_WITH(LEAVE_ONE_OUT)));
    return lr_ridge_for_leverages(arena, models[0], models[1], used);
}

static void free_models(linreg_model *(*models)[2]) {
    linreg_model_free((*models)[0]);
    linreg_model_free((*models)[1]);
}

linreg_status linreg_leave_one_out(linreg_metric metric, linreg_matrix x, linreg_matrix y,
                                   linreg_matrix weights, const linreg_options *options,
                                   double *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    LR_KEEP_THREADS();
    LR_ARENA(arena);
    lr_training training;
    const lr_dataset *data = &training.data;
    linreg_model model, *models[2] __attribute__((cleanup(free_models))) = {NULL, NULL};
    LR_TRY(lr_open_training(arena, options, &x, &y, &weights, &training));
    LR_TRY(fit_models(arena, metric, &training, models, &model));
    lr_sample sample = {&model, data, &training.controls.run, .stage = LINREG_STAGE_VALIDATE};
    leaving_out job = {&sample, lr_take(arena, data->rows, data->targets * sizeof(double))};
    lr_pass pass = {&sample, .visit = write_errors, .context = &job, .threaded = true};
    LR_TRY(lr_sample_init(arena, &sample, 0, data->targets));
    LR_TRY(lr_describe_effects(arena, &sample, true));
    LR_TRY(lr_find_leverages(arena, &pass));
    LR_TRY(check_errors(arena, &job));
    return lr_score_rows(arena, metric, &model, data, job.errors, out);
}
