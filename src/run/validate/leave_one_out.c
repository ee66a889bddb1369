/* Without row i, least squares would miss y_i by r_i / (1 - h_i), where r is the residual of the
   fit to all the rows and h the leverage. So one fit stands for as many as there are rows. The same
   holds for ridge, with the penalty kept as it is for all the rows. */
#include "base/crew.h"
#include "effects/within.h"
#include "infer/applies.h"
#include "infer/influence.h"
#include "infer/metrics.h"
#include "infer/points.h"
#include "linalg/linalg.h"
#include "rows/empty_cells.h"
#include "run/validate/validation.h"
#include "terms/origins.h"

#include <linreg/validation.h>

/* A penalty's root is kept between this and its inverse, so that its square is in range. */
static const double largest_root = 0x1p400;

/* The leverages of ridge. The rows D = [R RC] of a least-squares factor stand for the standardised
   data. Ridge adds a row for each feature's penalty, and an equality counts as a row of
   overwhelming weight. If F is the factor of them all, a point that least squares whitens to a has
   the variance |a D F^-1|^2. So a root of that takes the place of R^-1, as a restriction does.

   With more features than rows, and a plain penalty L on each, QR of (D L^-1/2)^T first turns them
   into as many as D has rows, each with a penalty of 1. */

/* The root of an equality's weight. It is met to 2^-46, and costs the other rows 2^-29. */
static const double overwhelming = 0x1p23;

/* The root of a reported coefficient's penalty, beside the mean squared residual. */
static double penalty_root(const linreg_model *model, size_t j) {
    const lr_penalty *penalty = &model->problem.penalty;

    const double weight = penalty->kind == LR_PENALTY_RIDGE
                              ? sqrt(model->mean_weight) * sqrt((double)model->rows)
                              : 1;
    return sqrt(penalty->alpha) * sqrt(lr_penalty_factor(penalty, j)) / weight *
           (penalty->standardize ? lr_reported_spread(model, j) : 1);
}

static double standardized_root(const linreg_model *ridge, const linreg_model *plain,
                                size_t place) {
    const size_t j = plain->order[place];
    return fmin(fmax(penalty_root(ridge, j) / lr_divisor(plain, j), 1 / largest_root),
                largest_root);
}

/* Replaces a matrix that isn't tall by a square one with the same products of rows. */
static linreg_status make_square(lr_arena *arena, lr_mat *a) {
    const lr_mat columns = lr_take_mat(arena, a->cols, a->rows),
                 r = lr_take_mat(arena, a->rows, a->rows);
    LR_TRY(arena->status);
    lr_transpose(*a, columns);
    LR_TRY(lr_qr_update(arena, r, columns, false, NULL));
    *a = lr_cols(*a, 0, a->rows);
    lr_transpose(r, *a);
    return LINREG_OK;
}

/* Adds to F the equalities, and then the penalties if powers about an origin mix them. */
static linreg_status add_contrasts(lr_arena *arena, const linreg_model *ridge,
                                   const linreg_model *plain, lr_mat f) {
    const lr_problem *problem = &ridge->problem;
    const size_t equalities = problem->constraints.equalities;
    const lr_mat rows =
        lr_take_mat(arena, equalities + (problem->design.origins ? f.cols : 0), f.cols);
    double *contrast = lr_take(arena, 1 + 2 * f.cols, sizeof(double));
    LR_TRY(arena->status);
    double *row = contrast + 1 + f.cols;
    for (size_t i = 0; i < rows.rows; i++) {
        memset(contrast, 0, (1 + f.cols) * sizeof(double));
        if (i < equalities)
            memcpy(contrast + 1, lr_equality(&problem->constraints, i), f.cols * sizeof(double));
        else
            contrast[1 + i - equalities] = penalty_root(ridge, i - equalities);
        lr_contrast_to_fitted(&problem->design, contrast);
        for (size_t k = 0; k < f.cols; k++)
            row[k] = contrast[1 + plain->order[k]] / lr_divisor(plain, plain->order[k]);
        const double length = lr_norm(row, f.cols);
        for (size_t k = 0; k < f.cols && length > 0; k++)
            lr_col(rows, k)[i] = i < equalities ? row[k] / length * overwhelming : row[k];
    }
    return lr_qr_update(arena, f, rows, false, NULL);
}

/* Makes a model that has the residuals and leverages of a ridge fit, from that and the fit of the
   same rows with no penalty and no equalities. It borrows both, and from the arena. */
static linreg_status ridge_for_leverages(lr_arena *arena, const linreg_model *ridge,
                                         const linreg_model *plain, linreg_model *out) {
    const lr_problem *problem = &ridge->problem;
    const size_t basic = plain->factor.rows, features = problem->design.features;
    lr_mat d = lr_take_mat(arena, basic, features);
    LR_TRY(arena->status);
    for (size_t k = 0; k < basic; k++)
        memcpy(lr_col(d, k), lr_col(plain->factor, k), (k + 1) * sizeof(double));
    lr_gemm(1, lr_cols(d, 0, basic), LR_AS_IS, lr_cols(plain->factor, basic, features - basic),
            LR_AS_IS, 0, lr_cols(d, basic, features - basic));
    const bool wide = features > ridge->rows && !problem->design.origins &&
                      !problem->penalty.factors && problem->constraints.equalities == 0;
    for (size_t k = 0; wide && k < features; k++)
        for (size_t i = 0; i < basic; i++)
            lr_col(d, k)[i] /= standardized_root(ridge, plain, k);
    LR_TRY(wide ? make_square(arena, &d) : LINREG_OK);
    const lr_mat f = lr_take_mat(arena, d.cols, d.cols), copy = lr_take_mat(arena, basic, d.cols);
    LR_TRY(arena->status);
    for (size_t k = 0; k < f.cols; k++)
        lr_col(f, k)[k] = wide                      ? 1
                          : problem->design.origins ? 1 / largest_root
                                                    : standardized_root(ridge, plain, k);
    LR_TRY(wide ? LINREG_OK : add_contrasts(arena, ridge, plain, f));
    lr_mat_copy(d, copy);
    LR_TRY(lr_qr_update(arena, f, copy, false, NULL));
    lr_solve_right(d, f, LR_AS_IS);
    LR_TRY(make_square(arena, &d));
    lr_solve_left(lr_triangle(plain), LR_AS_IS, d);
    *out = *plain;
    out->problem = *problem;
    out->coefficients = ridge->coefficients;
    out->fits = ridge->fits;
    out->condition = fmin(ridge->condition, plain->condition);
    out->restriction = d;
    return LINREG_OK;
}

typedef struct {
    const lr_sample *sample;
    double *errors; /* what the other rows miss each one by, row-major; NaN for a singleton */
} leaving_out;

static void write_errors(void *context, lr_influence *rows) {
    const leaving_out *job = context;
    const lr_sample *sample = job->sample;
    const size_t targets = sample->data.targets;
    for (size_t i = 0; sample->singletons && i < rows->count; i++)
        rows->complements[i] = sample->singletons[rows->first + i] ? NAN : rows->complements[i];
    for (size_t t = 0; t < targets; t++) {
        const double *residuals = lr_col(rows->residuals, t);
        const double unit = 1 / sample->frame.scales[sample->y + t];
        double *errors = job->errors + rows->first * targets + t;
        for (size_t i = 0; i < rows->count; i++)
            errors[i * targets] = residuals[i] / rows->complements[i] * unit;
    }
}

/* A row that is alone in a level or a cell, or that absorbed effects fit exactly, is left out of
   the score, as a singleton. No other may have leverage 1. */
static linreg_status mark_singletons(lr_arena *arena, lr_sample *sample) {
    bool *alone = NULL;
    if (!lr_is_penalised(&sample->model->problem.penalty))
        LR_TRY(lr_mark_lone_rows(arena, sample->whole, &alone));
    if (sample->effect_leverages && !alone)
        alone = lr_take_zeros(arena, sample->data.rows, sizeof *alone);
    LR_TRY(arena->status);
    for (size_t row = 0; sample->effect_leverages && row < sample->data.rows; row++)
        alone[row] |= 1 - sample->effect_leverages[row] < LR_TOLERATED_ERROR;
    sample->singletons = alone;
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
    return ridge_for_leverages(arena, models[0], models[1], used);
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
    lr_sample sample;
    leaving_out job = {&sample, lr_take(arena, data->rows, data->targets * sizeof(double))};
    lr_pass pass = {&sample, LR_NEEDS_LEVERAGES | LR_NEEDS_RESIDUALS, write_errors,
                    .context = &job};
    arena->stage = LINREG_STAGE_VALIDATE;
    LR_TRY(lr_open_sample(arena, &model, &training, true, &sample));
    LR_TRY(mark_singletons(arena, &sample));
    LR_TRY(lr_run_accurate_pass(arena, &pass));
    if (pass.lone_row != LINREG_NOWHERE) {
        const size_t row = lr_source_row(&data->x, pass.lone_row);
        return LR_FAIL_AT(LINREG_ERROR_UNDEFINED, row, LINREG_NOWHERE,
                          "row %zu has leverage 1, so the other rows say nothing about it", row);
    }
    return lr_score_rows(arena, metric, &model, data, job.errors, out);
}
