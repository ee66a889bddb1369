/* A loss changes two things in a sandwich. A row's score is its features times the loss's
   derivative, and the bread is that of least squares weighted by the second derivative.

   For Huber's and the bisquare loss those are psi and |psi'|, and HC2 and HC3 take the leverages of
   the last reweighted fit (Zeileis, 2006). The quantile's second derivative is the density of the
   residuals at 0, which a Gaussian kernel estimates (Powell, 1991) with the bandwidth of Hall and
   Sheather (1988). Unless rows may be correlated, its squared derivative is replaced by its mean,
   q (1 - q). */

#include "base/order.h"
#include "infer/covariance.h"
#include "infer/distributions.h"
#include "infer/influence.h"
#include "infer/sandwich.h"
#include "linalg/linalg.h"
#include "loss/loss.h"
#include "run/auxiliary/auxiliary.h"
#include "terms/covariance_kinds.h"

/* A normal distribution's interquartile range, in standard deviations. */
static const double normal_range = 1.34;

/* A row of weight 0 would be absent, and have no score. So no curvature is under the first, which
   rounding hides even in double-double. Taking out absorbed effects resolves only the second. */
static const double least_curvature = 0x1p-200, least_with_effects = 0x1p-44;

/* Each array has a value for each row. Weights are over their mean. */
typedef struct {
    const lr_training *training;
    linreg_model *model;
    size_t target;
    const lr_dependence *dependence;
    double least; /* curvature */
    double *weights, *residuals, *curvatures, *multipliers;
} loss_job;

static void differentiate_m_estimator(const loss_job *job, bool reweighted) {
    const linreg_model *model = job->model;
    const lr_loss_type *loss = lr_loss_type_of(model->problem.loss.kind);
    const double limit =
        model->fits[job->target].scale / sqrt(model->mean_weight) * model->problem.loss.parameter;
    for (size_t i = 0; i < job->training->data.rows; i++) {
        const double w = job->weights[i], u = fabs(job->residuals[i]) * sqrt(w) / limit;
        job->curvatures[i] =
            w * fmax(reweighted ? loss->weight(u) : fabs(loss->slope(u)), job->least);
        if (reweighted)
            job->multipliers[i] = w * job->residuals[i] * loss->weight(u);
    }
}

static double normal_density(double z) {
    return 0.3989422804014327 * exp(-z * z / 2); /* the factor is 1 / sqrt(2 pi) */
}

static double normal_quantile(double p) {
    return p == 0.5 ? 0 : copysign(lr_t_critical(fabs(2 * p - 1), INFINITY), p - 0.5);
}

/* R's default, which interpolates. It reorders the values. */
static double sample_quantile(double *values, size_t count, double p) {
    const double place = p * (double)(count - 1), below = lr_select(values, count, (size_t)place);
    const double above = lr_select(values, count, (size_t)ceil(place));
    return below + (place - floor(place)) * (above - below);
}

/* The bandwidth in probability, turned into one in the residuals by their spread. */
static double find_bandwidth(const loss_job *job) {
    double *values = job->curvatures, mean = 0;
    size_t count = 0;
    for (size_t i = 0; i < job->training->data.rows; i++)
        if (job->weights[i] > 0)
            mean += values[count++] = job->weights[i] * job->residuals[i];
    const double range =
        sample_quantile(values, count, 0.75) - sample_quantile(values, count, 0.25);
    const double n = (double)count, q = job->model->problem.loss.parameter, z = normal_quantile(q);
    for (size_t i = 0; i < count; i++)
        values[i] -= mean / n;
    const double density = normal_density(z);
    double h = cbrt(pow(normal_quantile(0.975) * density, 2) * 1.5 / (2 * z * z + 1) / n);
    while (q - h < 0 || q + h > 1)
        h /= 2;
    return (normal_quantile(q + h) - normal_quantile(q - h)) *
           fmin(lr_norm(values, count) / sqrt(n - 1), range / normal_range);
}

/* The rows that the fit passes through have residuals of 0 but for rounding. Returns false if so
   many do that the residuals have no spread. */
static bool differentiate_quantile(const loss_job *job) {
    const lr_dataset *data = &job->training->data;
    const double q = job->model->problem.loss.parameter;
    const double size = lr_prediction_size(job->model, job->target);
    for (size_t i = 0; i < data->rows; i++)
        if (lr_is_on_fit(job->residuals[i], lr_view_cell(&data->y, i, job->target), size))
            job->residuals[i] = 0;
    const double h = find_bandwidth(job);
    const bool independent = job->dependence->kind == LINREG_COVARIANCE_CLASSICAL;
    for (size_t i = 0; h > 0 && i < data->rows; i++) {
        const double w = job->weights[i], u = w * job->residuals[i] / h;
        job->curvatures[i] = w * w * fmax(normal_density(u), job->least);
        job->multipliers[i] = w * h * (independent ? sqrt(q * (1 - q)) : q - (u < 0));
    }
    return h > 0;
}

static void keep_complements(void *complements, lr_influence *rows) {
    memcpy((double *)complements + rows->first, rows->complements, rows->count * sizeof(double));
}

/* Fits the multipliers, whose size suits the roots' units, with the curvatures as weights. */
static linreg_status fit_curvatures(lr_arena *arena, const loss_job *job, bool with_leverages,
                                    lr_auxiliary *fit, lr_sample *sample) {
    const lr_mat y = lr_mat_of(job->multipliers, job->training->data.rows, 1);
    LR_TRY(lr_fit_auxiliary(arena, job->training, y, job->curvatures, fit));
    return lr_open_sample(arena, fit->model, &fit->training, with_leverages, sample);
}

static linreg_status adjust_for_leverages(lr_arena *arena, const loss_job *job) {
    const size_t rows = job->training->data.rows;
    const lr_mark mark = lr_arena_mark(arena);
    double *complements = lr_take(arena, rows, sizeof(double));
    lr_sample sample;
    lr_pass pass = {&sample, LR_NEEDS_LEVERAGES, keep_complements, .context = complements};
    LR_AUXILIARY(fit);
    LR_TRY(fit_curvatures(arena, job, true, &fit, &sample));
    LR_TRY(lr_run_accurate_pass(arena, &pass));
    for (size_t i = 0; i < rows; i++)
        job->multipliers[i] *= lr_leverage_adjustment(job->dependence->kind, complements[i]);
    if (pass.lone_row != LINREG_NOWHERE)
        job->model->sandwich->lone_row = lr_source_row(&sample.data.x, pass.lone_row);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Adds `factor` times what the data tells of the feature in a place of the basis: its coefficient,
   and those of the dependent features as far as they are made of it. */
static void add_estimable(const linreg_model *model, size_t place, double factor,
                          double *contrast) {
    const size_t own = model->order[place];
    contrast[1 + own] += factor;
    for (size_t other = model->factor.rows; other < model->problem.design.features; other++) {
        const size_t j = model->order[other];
        const double share = lr_col(model->factor, other)[place];
        if (share != 0)
            contrast[1 + j] +=
                factor * share * (lr_model_spread(model, j) / lr_model_spread(model, own));
    }
}

/* A model's roots are of its prediction at the anchor and its standardised coefficients. */
static void write_coordinate(const linreg_model *model, size_t k, double *contrast) {
    const size_t features = model->problem.design.features;
    memset(contrast, 0, (1 + features) * sizeof *contrast);
    if (k > 0)
        add_estimable(model, k - 1, lr_model_spread(model, model->order[k - 1]), contrast);
    if (k > 0 || !lr_has_constant(model))
        return;
    contrast[0] = 1;
    for (size_t j = 0; j < features; j++)
        contrast[1 + j] = model->states[j] == LINREG_STATE_CONSTANT ? 0 : model->means[j];
    for (size_t place = 0; place < model->factor.rows; place++) {
        const size_t j = model->order[place];
        add_estimable(model, place, lr_anchor(model, j) - model->means[j], contrast);
    }
}

/* Turns the roots of the weighted fit into the model's own. An estimate that rests on rows with
   no curvature has a variance of 1 / least, or more. The limit lies three quarters of the way there
   from 1, in digits, and past it an estimate has none. */
static linreg_status convert_roots(lr_arena *arena, const loss_job *job,
                                   const linreg_model *weighted, lr_mat found) {
    const lr_mat roots = lr_sandwich_roots(job->model, job->target);
    double *contrast = lr_take(arena, 1 + job->model->problem.design.features, sizeof(double));
    lr_points points;
    lr_mat columns;
    LR_TRY(lr_points_init(arena, weighted, roots.cols, &points));
    for (size_t k = 0; k < roots.cols; k++) {
        write_coordinate(job->model, k, contrast);
        lr_add_contrast(&points, contrast);
    }
    LR_TRY(lr_whiten(arena, &points));
    lr_points_mask(&points);
    LR_TRY(lr_apply_roots(arena, found, &points, &columns));
    lr_mat_clear(roots);
    for (size_t k = 0; k < roots.cols; k++) {
        const double scale = ldexp(1, points.exponents[k]);
        const bool known = points.variances[k] * scale * scale < pow(job->least, -0.75);
        for (size_t which = 0; which < job->model->sandwich->roots; which++)
            lr_kernels()->axpy(known ? scale : NAN, lr_col(columns, k) + which * found.cols,
                               lr_col(roots, k) + which * roots.cols,
                               lr_min(found.cols, roots.cols));
    }
    return LINREG_OK;
}

static linreg_status find_roots(lr_arena *arena, const loss_job *job) {
    const size_t rows = job->training->data.rows;
    const double length = lr_norm(job->multipliers, rows);
    if (!(length > 0))
        return LINREG_OK;
    for (size_t i = 0; i < rows; i++)
        job->multipliers[i] /= length;
    lr_sample sample;
    LR_AUXILIARY(fit);
    LR_TRY(fit_curvatures(arena, job, false, &fit, &sample));
    const size_t size = lr_dimensions(fit.model);
    const lr_mat found = lr_take_mat(arena, job->model->sandwich->roots * size, size);
    LR_TRY(lr_find_roots(arena, &sample, job->dependence, job->multipliers, found, &(size_t){0}));
    job->model->fits[job->target].error_of_mean =
        length / (fit.model->mean_weight * (double)fit.model->rows);
    return convert_roots(arena, job, fit.model, found);
}

static linreg_status add_target(lr_arena *arena, const loss_job *job) {
    linreg_model *model = job->model;
    lr_dataset data = job->training->data;
    const lr_mat roots = lr_sandwich_roots(model, job->target);
    lr_kernels()->fill(NAN, roots.values, roots.rows * roots.cols);
    model->fits[job->target].error_of_mean = NAN;
    data.stage = NULL;
    LR_TRY(lr_find_residuals(arena, model, job->target, &data, job->residuals));
    for (size_t i = 0; i < data.rows; i++)
        job->residuals[i] = job->weights[i] > 0 ? job->residuals[i] : 0;
    if (!lr_is_reweighted(&model->problem))
        return differentiate_quantile(job) ? find_roots(arena, job) : LINREG_OK;
    if (!(model->fits[job->target].scale > 0))
        return LINREG_OK;
    differentiate_m_estimator(job, true);
    if (lr_needs_leverages(job->dependence->kind))
        LR_TRY(adjust_for_leverages(arena, job));
    differentiate_m_estimator(job, false);
    return model->sandwich->lone_row == LINREG_NOWHERE ? find_roots(arena, job) : LINREG_OK;
}

linreg_status lr_add_loss_sandwich(lr_arena *arena, const lr_training *training,
                                   linreg_model *model) {
    if (!lr_has_sandwich(&model->problem))
        return LINREG_OK;
    const size_t rows = training->data.rows;
    lr_sample sample;
    lr_dependence dependence;
    LR_TRY(lr_start_sandwich(arena, training, model, &sample, &dependence));
    loss_job job = {training, model, 0, &dependence,
                    .least = model->effects ? least_with_effects : least_curvature};
    job.weights = lr_take(arena, rows, sizeof(double));
    job.residuals = lr_take(arena, rows, sizeof(double));
    job.curvatures = lr_take(arena, rows, sizeof(double));
    job.multipliers = lr_take(arena, rows, sizeof(double));
    LR_TRY(arena->status);
    lr_read_weights(&training->data, 0, rows, 1, job.weights);
    for (size_t i = 0; i < rows; i++)
        job.weights[i] /= model->mean_weight;
    const lr_mark mark = lr_arena_mark(arena);
    for (; job.target < model->problem.targets; job.target++) {
        LR_TRY(add_target(arena, &job));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
