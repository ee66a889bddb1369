/* Without row i, least squares would miss y_i by r_i / (1 - h_i), where r is the residual of the
   fit to all the rows and h the leverage. So one fit stands for as many as there are rows. */
#include "infer/applies.h"
#include "infer/influence.h"
#include "infer/metrics.h"
#include "run/validate/validation.h"

#include <linreg/validation.h>

typedef struct {
    linreg_metric metric;
    bool *undetermined; /* rows that are alone in a level or a cell; or NULL */
    size_t lone_row;    /* the first other of leverage 1 */
    double score;
} scoring;

/* What the other rows miss each of these by, row-major. */
static void find_errors(const lr_influence *rows, size_t first, scoring *job, double *errors) {
    const lr_sample *sample = rows->sample;
    for (size_t i = 0; i < rows->count; i++) {
        const bool counts = !isnan(rows->shares[i]) && rows->complements[i] > 0;
        const bool left_out = job->undetermined && job->undetermined[first + i];
        if (!counts && !left_out && !isnan(rows->shares[i]) && job->lone_row == LINREG_NOWHERE)
            job->lone_row = lr_source_row(&sample->data.x, first + i);
        for (size_t t = 0; t < sample->targets; t++)
            *errors++ = left_out ? NAN
                        : counts ? lr_col(rows->residuals, t)[i] / rows->complements[i] /
                                       sample->frame.scales[sample->y + t]
                                 : 0;
    }
}

static linreg_status score_rows(lr_arena *arena, lr_influence *rows, void *context) {
    scoring *job = context;
    const lr_dataset *data = rows->sample->whole;
    double *errors = lr_take(arena, rows->capacity, data->targets * sizeof(double));
    lr_scorer scorer;
    LR_TRY(lr_scorer_init(arena, job->metric, &rows->sample->model->problem, data, &scorer));
    job->lone_row = LINREG_NOWHERE;
    for (size_t first = 0; first < data->rows; first += rows->count) {
        LR_TRY(lr_influence_read(rows, first));
        find_errors(rows, first, job, errors);
        LR_TRY(lr_scorer_add_errors(arena, &scorer, data, first, rows->count, errors));
    }
    return lr_scorer_result(&scorer, &job->score);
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
    lr_sample sample = {*model, &training->data, .run = &training->controls.run,
                        .stage = LINREG_STAGE_VALIDATE, .targets = training->data.targets};
    scoring job = {.metric = metric};
    LR_TRY(lr_mark_undetermined(arena, &training->data, NULL, &job.undetermined));
    LR_TRY(lr_sample_init(arena, &sample));
    LR_TRY(lr_pass_over_influence(arena, &sample, LR_NEEDS_LEVERAGES, score_rows, &job));
    if (job.lone_row != LINREG_NOWHERE)
        return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, job.lone_row, LINREG_NOWHERE,
                          "row %zu has leverage 1, so the other rows say nothing about it",
                          job.lone_row);
    *out = job.score;
    return LINREG_OK;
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
