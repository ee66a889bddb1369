/* The caller's own contrasts, one by one or jointly. */
#include "infer/applies.h"
#include "infer/wald.h"

typedef struct {
    lr_covariance covariance;
    lr_view contrasts;
    size_t terms;
} hypothesis;

static linreg_status open_hypothesis(lr_arena *arena, const linreg_model *model, size_t target,
                                     const linreg_matrix *contrasts, hypothesis *job) {
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    *job =
        (hypothesis){lr_covariance_of(model, target), .terms = 1 + model->problem.design.features};
    LR_TRY(lr_open_view(arena, contrasts, "contrasts", &job->contrasts));
    if (job->contrasts.rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there are no contrasts");
    if (job->contrasts.cols != job->terms)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "contrasts has %zu columns, but the model has %zu terms with the intercept",
                       job->contrasts.cols, job->terms);
    return LINREG_OK;
}

static linreg_status read_contrast(const hypothesis *job, size_t row, double *contrast) {
    lr_view_copy(&job->contrasts, row, 0, lr_mat_of(contrast, 1, job->terms));
    for (size_t term = 0; term < job->terms; term++)
        LR_TRY(lr_check_finite(&job->contrasts, "contrasts", row, term, contrast[term]));
    return LINREG_OK;
}

/* Writes the figures of `count` contrasts from `first`. */
static linreg_status find_contrast_stats(const hypothesis *job, linreg_term_stat stat, size_t first,
                                         size_t count, double *out) {
    LR_ARENA(arena);
    double *equation = lr_take_zeros(arena, job->terms + 1, sizeof(double));
    double errors[LR_POINTS_AT_ONCE];
    lr_points points;
    LR_TRY(lr_points_init(arena, job->covariance.model, count, &points));
    for (size_t i = 0; i < count; i++) {
        LR_TRY(read_contrast(job, first + i, equation));
        out[i] = lr_estimate_equation(&job->covariance, equation);
        lr_add_contrast(&points, equation);
    }
    LR_TRY(lr_whiten(arena, &points));
    lr_points_mask(&points);
    LR_TRY(lr_find_errors(arena, job->covariance, &points, errors));
    for (size_t i = 0; i < count; i++)
        out[i] = isnan(points.variances[i])
                     ? NAN
                     : lr_error_figure(&job->covariance, stat, out[i], errors[i]);
    return LINREG_OK;
}

linreg_status linreg_model_contrast_stats(const linreg_model *model, size_t target,
                                          linreg_matrix contrasts, linreg_term_stat stat,
                                          double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_TERM_P_VALUE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "a contrast has an estimate, an error, t and p, but no statistic %d",
                       (int)stat);
    hypothesis job;
    LR_ARENA(arena);
    LR_TRY(open_hypothesis(arena, model, target, &contrasts, &job));
    LR_TRY(lr_check_output("out", out, length, job.contrasts.rows, 1));
    if (stat != LINREG_TERM_STD_ERROR)
        job.covariance = lr_covariance_for_t(job.covariance);
    for (size_t first = 0, rows = job.contrasts.rows; first < rows; first += LR_POINTS_AT_ONCE)
        LR_TRY(find_contrast_stats(&job, stat, first, lr_min(LR_POINTS_AT_ONCE, rows - first),
                                   out + first));
    return LINREG_OK;
}

linreg_status linreg_model_test(const linreg_model *model, size_t target, linreg_matrix contrasts,
                                linreg_matrix values, linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    hypothesis job;
    LR_ARENA(arena);
    LR_TRY(open_hypothesis(arena, model, target, &contrasts, &job));
    lr_view view;
    lr_wald wald;
    LR_TRY(lr_open_view(arena, &values, "values", &view));
    if (view.kind != LR_VIEW_NONE && (view.rows != job.contrasts.rows || view.cols != 1))
        return LR_FAIL(LINREG_ERROR_SHAPE, "values is %zu x %zu, but must be one column of %zu",
                       view.rows, view.cols, job.contrasts.rows);
    LR_TRY(lr_wald_init(arena, job.covariance, job.contrasts.rows, false, &wald));
    for (size_t row = 0; row < job.contrasts.rows; row++) {
        wald.equation[job.terms] = view.kind == LR_VIEW_NONE ? 0 : lr_view_cell(&view, row, 0);
        LR_TRY(lr_check_finite(&view, "values", row, 0, wald.equation[job.terms]));
        LR_TRY(read_contrast(&job, row, wald.equation));
        if (!lr_add_equation(&wald))
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, LINREG_NOWHERE,
                              "contrast %zu follows from those before it, but its value doesn't",
                              row);
    }
    if (wald.contrasts.count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "every contrast is all zeros");
    LR_TRY(lr_find_effects(arena, &wald));
    *out = lr_wald_test(&wald, 0, wald.contrasts.count);
    return LINREG_OK;
}
