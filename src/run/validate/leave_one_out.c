/* Without row i, least squares would miss y_i by r_i / (1 - h_i), where r is the residual of the
   fit to all the rows and h the leverage. So one fit stands for as many as there are rows. */
#include "infer/applies.h"
#include "infer/influence.h"
#include "infer/metrics.h"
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

/* A row that is alone in a level or a cell is left out of the score. No other may have leverage 1.
 */
static linreg_status check_errors(lr_arena *arena, const leaving_out *job) {
    const lr_dataset *data = job->sample->whole;
    bool *undetermined;
    LR_TRY(lr_mark_undetermined(arena, data, NULL, &undetermined));
    for (size_t row = 0; row < data->rows; row++) {
        double *errors = job->errors + row * data->targets;
        if (undetermined && undetermined[row]) {
            lr_kernels()->fill(NAN, errors, data->targets);
        } else if (isnan(*errors) && !job->sample->model->effects) {
            const size_t source = lr_source_row(&data->x, row);
            return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, source, LINREG_NOWHERE,
                              "row %zu has leverage 1, so the other rows say nothing about it",
                              source);
        }
    }
    return LINREG_OK;
}

static linreg_status score_errors(lr_arena *arena, linreg_metric metric, const leaving_out *job,
                                  double *out) {
    const lr_dataset *data = job->sample->whole;
    const size_t step = lr_divide_up(4096, data->targets);
    lr_scorer scorer;
    LR_TRY(lr_scorer_init(arena, metric, &job->sample->model->problem, data, &scorer));
    for (size_t first = 0; first < data->rows; first += step)
        LR_TRY(lr_scorer_add_errors(arena, &scorer, data, first, lr_min(step, data->rows - first),
                                    job->errors + first * data->targets));
    return lr_scorer_result(&scorer, out);
}

/* No score depends on the covariance, and the leverages need the factor. */
static linreg_status check_training(lr_training *training) {
    lr_problem *problem = &training->problem;
    LR_TRY(lr_replace_covariance(training, LINREG_COVARIANCE_NONE));
    LR_TRY(lr_check_not_absorbed(problem, "leave-one-out's leverages"));
    lr_plan plan;
    LR_TRY(lr_plan_fit(training, &plan));
    problem->covariance = LINREG_COVARIANCE_CLASSICAL;
    if (lr_figures_of(problem, plan.method->id) & LR_GIVES_CLASSICAL)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                   "this fit is %s, so it has no leverages: use linreg_cross_validate(), with as "
                   "many folds as rows",
                   lr_is_robust(problem)          ? "not of least squares"
                   : problem->constraints.bounded ? "bounded"
                                                  : "penalised or iterative");
}

static linreg_status fit_and_score(lr_arena *arena, linreg_metric metric, lr_training *training,
                                   linreg_model **model, double *out) {
    LR_TRY(check_training(training));
    LR_TRY(lr_check_metric(metric, &training->problem));
    LR_TRY(lr_fit_from_origins(arena, training, model));
    const lr_dataset *data = &training->data;
    lr_sample sample = {*model, data, .run = &training->controls.run,
                        .stage = LINREG_STAGE_VALIDATE, .trusted = true};
    leaving_out job = {&sample, lr_take(arena, data->rows, data->targets * sizeof(double))};
    LR_TRY(lr_sample_init(arena, &sample, 0, data->targets));
    lr_pass pass = {&sample, .visit = write_errors, .context = &job, .threaded = true};
    LR_TRY(lr_find_leverages(arena, &pass));
    LR_TRY(check_errors(arena, &job));
    return score_errors(arena, metric, &job, out);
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
