/* The covariance is B M B, where the bread B is the inverse Gram matrix and the meat M is a sum of
   outer products of the rows' scores (meat.h). It is kept as a root, K B, so that no product
   squares a condition number. The kinds are those of MacKinnon and White (1985), Newey and West
   (1987), Driscoll and Kraay (1998), and Cameron, Gelbach and Miller (2011).

   The routes are tried in turn, until one leaves 10 digits in every standard error:

   1. The scores are added up in double on all threads, and the bread is applied once at the end.
   2. The same on one thread, with the root taken by QR.
   3. With many levels of categories, the meat is added up by the rows' entries in double-double.
      Where that is also the fastest route, it comes first.
   4. The bread is applied to each row in double-double, and the root is taken by QR. */
#include "infer/sandwich.h"

#include "infer/drop.h"
#include "infer/influence.h"
#include "infer/meat.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"
#include "terms/covariance_kinds.h"

/* The most that each route may magnify its rounding errors. A Gram matrix squares them. */
static const double most_by_gram = 300, most_by_qr = 1e5, most_by_entries = 1e10;

/* A matrix counts as definite if it is so once its diagonal has grown by this share, and by its
   square for a diagonal of 0. That is the error that the routes may leave in it. */
static const double diagonal_slack = 1e-10, least_diagonal = 1e-20;

typedef struct {
    lr_root_job *job;
    double *classical; /* the error of each coordinate, in units of that of the mean */
    lr_pass pass;
    lr_meat *meats; /* one for each part of the pass */
    bool found;
} search;

/* Leaves the rows' multipliers in place of their shares. A row of leverage 1 has a residual of 0
   whatever its y. */
static const double *find_multipliers(const lr_root_job *job, const lr_influence *rows) {
    const linreg_covariance kind = job->dependence->kind;
    const size_t count = rows->block->count;
    double *multipliers = rows->shares;
    if (job->multipliers)
        return memcpy(multipliers, job->multipliers + rows->block->first, count * sizeof(double));
    lr_score_kernels()->scale(rows->residuals.values, multipliers, rows->residuals.rows,
                              multipliers, NULL);
    for (size_t i = 0; lr_needs_leverages(kind) && i < count; i++)
        multipliers[i] *= lr_leverage_adjustment(kind, rows->complements[i]);
    return multipliers;
}

static linreg_status add_scores(void *context, lr_influence *rows, size_t part) {
    const search *state = context;
    const linreg_model *model = state->job->sample->model;
    const double *multipliers = find_multipliers(state->job, rows);
    const lr_mat scores = lr_part(rows->points, 0, 0, rows->block->count, lr_dimensions(model));
    const bool has_points = state->pass.needs;
    if (!has_points)
        lr_kernels()->fill(lr_has_constant(model), scores.values, rows->points.rows);
    for (size_t k = 0; k < scores.cols; k++) {
        const double *from = has_points || k == 0
                                 ? lr_col(scores, k)
                                 : lr_col(rows->block->values, model->order[k - 1]);
        lr_score_kernels()->scale(from, multipliers, rows->points.rows, lr_col(scores, k),
                                  k % 3 ? NULL : rows->ahead);
    }
    return lr_meat_add(&state->meats[part], rows->block, scores, rows->is_lead_in, rows->ahead);
}

static void collect_scores(void *context, size_t part) {
    const search *state = context;
    lr_meat_collect(state->meats, &state->meats[part]);
}

static linreg_status find_classical(lr_arena *arena, const linreg_model *model, double *errors) {
    const size_t size = lr_dimensions(model);
    const lr_mark mark = lr_arena_mark(arena);
    lr_points axes;
    LR_TRY(lr_take_axes(arena, model, &axes));
    LR_TRY(lr_apply_bread(arena, &axes));
    for (size_t k = 0; k < size; k++)
        errors[k] = lr_norm(lr_col(axes.whitened, k), size);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static void scale_roots(const lr_root_job *job) {
    const double factor = job->unit > 0 ? sqrt(job->dependence->factor) / job->unit : 0;
    for (size_t k = 0; k < job->roots.cols; k++)
        for (size_t i = 0; i < job->roots.rows; i++)
            lr_col(job->roots, k)[i] *= factor;
}

/* How many times a rounding error in the largest rows is magnified in the smallest standard error.
   One that is nothing but rounding doesn't count, since it will be NaN. */
static double magnification(const search *state) {
    const lr_mat roots = state->job->roots;
    double least = 1, most = 1;
    for (size_t k = 0; k < roots.cols; k++) {
        const double ratio = lr_norm(lr_col(roots, k), roots.cols) / state->classical[k];
        least = ratio > lr_least_error(state->job->sample->model) ? fmin(least, ratio) : least;
        most = fmax(most, ratio);
    }
    return most / least;
}

static unsigned needs_of(const lr_root_job *job) {
    return !job->multipliers && lr_needs_leverages(job->dependence->kind) ? LR_NEEDS_LEVERAGES : 0;
}

static linreg_status add_up_meat(lr_arena *arena, search *state, bool by_qr, bool whitened) {
    const lr_sample *sample = state->job->sample;
    const lr_dependence *dependence = state->job->dependence;
    lr_pass *pass = &state->pass;
    *pass = (lr_pass){sample,
                      needs_of(state->job) | (whitened ? LR_NEEDS_POINTS : 0),
                      pass->hat,
                      add_scores,
                      collect_scores,
                      state,
                      .threaded = !by_qr};
    pass->lead_in = dependence->count == 0 ? dependence->lags : 0;
    pass->part_rows = pass->lead_in + lr_dimensions(sample->model);
    for (size_t k = 0; k < dependence->count; k++)
        pass->part_rows += dependence->groupings[k].count;
    LR_TRY(lr_plan_pass(arena, pass));
    state->meats = lr_take(arena, pass->parts, sizeof(lr_meat));
    LR_TRY(arena->status);
    for (size_t part = 0; part < pass->parts; part++) {
        state->meats[part] = (lr_meat){sample, dependence, .scratch = by_qr ? arena : NULL};
        LR_TRY(lr_meat_init(arena, &state->meats[part]));
    }
    return lr_run_pass(pass);
}

/* Routes 1, 2 and 4. Whitening each row first keeps the condition number out of a Gram matrix. */
static linreg_status by_scores(lr_arena *arena, search *state, bool by_qr) {
    lr_root_job *job = state->job;
    const linreg_model *model = job->sample->model;
    const bool by_gram = !by_qr && !lr_has_clusters(job->dependence->kind);
    const bool whitened =
        by_qr || needs_of(job) || (by_gram && model->condition > most_by_gram / 10);
    const lr_mark mark = lr_arena_mark(arena);
    lr_points sums;
    LR_TRY(lr_points_room(arena, model, job->roots.rows, &sums));
    LR_TRY(add_up_meat(arena, state, by_qr, whitened));
    LR_TRY(lr_meat_roots(arena, state->meats, sums.whitened, &state->found));
    if (state->found) {
        LR_TRY(whitened ? LINREG_OK : lr_whiten_sums(arena, job->sample, &sums));
        LR_TRY(state->pass.hat ? LINREG_OK : lr_apply_bread(arena, &sums));
        lr_mat_copy(sums.whitened, job->roots);
        scale_roots(job);
        const double spread = magnification(state);
        state->found = !state->pass.inaccurate && spread * model->condition <= most_by_qr &&
                       (!by_gram || spread * (whitened ? 1 : model->condition) <= most_by_gram);
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

static linreg_status by_entries(lr_arena *arena, search *state) {
    const lr_root_job *job = state->job;
    lr_pass *pass = &state->pass;
    lr_mat_clear(job->roots);
    LR_TRY(lr_hat_roots(arena, pass->hat, job->dependence, job->multipliers, job->roots,
                        &pass->lone_row));
    scale_roots(job);
    state->found = pass->lone_row != LINREG_NOWHERE ||
                   magnification(state) * job->sample->model->condition <= most_by_entries;
    return LINREG_OK;
}

/* Whether the model's factor and coefficients are accurate enough for the routes in double. */
static bool suits_double(const lr_root_job *job) {
    return lr_factor_error(job->sample->model) <= LR_TOLERATED_ERROR &&
           (job->multipliers || lr_has_accurate_residuals(job->sample));
}

static linreg_status follow_routes(lr_arena *arena, search *state) {
    const lr_root_job *job = state->job;
    const bool entries = !lr_has_lags(job->dependence->kind) && lr_goes_by_entries(job->sample);
    const bool entries_first =
        entries && lr_hat_is_faster(job->sample, job->dependence->count != 1);
    const bool only_double = !lr_can_have_hat(job->sample);
    if (only_double || (suits_double(job) && !entries_first)) {
        LR_TRY(by_scores(arena, state, false));
        const bool qr_helps =
            !lr_has_clusters(job->dependence->kind) && !state->pass.inaccurate && !entries;
        if (!state->found && (only_double || qr_helps))
            LR_TRY(by_scores(arena, state, true));
    }
    if (state->found || only_double)
        return LINREG_OK;
    LR_TRY(lr_hat_new(arena, job->sample, needs_of(job), &state->pass.hat));
    if (entries)
        LR_TRY(by_entries(arena, state));
    return state->found ? LINREG_OK : by_scores(arena, state, true);
}

linreg_status lr_find_roots(lr_arena *arena, lr_root_job *job) {
    const lr_mark mark = lr_arena_mark(arena);
    search state = {job, lr_take(arena, job->roots.cols, sizeof(double)),
                    .pass = {.lone_row = LINREG_NOWHERE}};
    const bool has_value = isfinite(job->dependence->factor);
    if (has_value && job->dependence->kind == LINREG_COVARIANCE_JACKKNIFE) {
        LR_TRY(lr_jackknife(arena, job->sample, job->dependence->groupings, job->roots));
        scale_roots(job);
    } else if (has_value) {
        LR_TRY(find_classical(arena, job->sample->model, state.classical));
        LR_TRY(follow_routes(arena, &state));
    }
    job->lone_row = state.pass.lone_row;
    if (!has_value || job->lone_row != LINREG_NOWHERE)
        lr_kernels()->fill(NAN, job->roots.values, job->roots.rows * job->roots.cols);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_start_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model,
                                lr_sample *sample, lr_dependence *dependence) {
    const linreg_covariance kind = model->problem.covariance;
    *sample = lr_sample_of(model, training);
    LR_TRY(lr_sample_init(arena, sample, 0, 1));
    LR_TRY(lr_describe_effects(arena, sample,
                               lr_needs_leverages(kind) && !lr_is_robust(&model->problem)));
    LR_TRY(lr_find_dependence(arena, sample, kind, dependence));
    LR_TRY(lr_sandwich_new(model, dependence->count > 1 ? 2 : 1));
    model->sandwich->groups = dependence->groups;
    model->problem.lags = dependence->lags;
    return LINREG_OK;
}

/* Whether plus^T plus - minus^T minus has no eigenvalue that is negative by more than rounding. */
static linreg_status is_definite(lr_arena *arena, const lr_covariance *covariance, bool *definite) {
    const lr_mat plus = covariance->plus, minus = covariance->minus;
    *definite = true;
    bool has_values = minus.values;
    for (size_t k = 0; k < plus.cols; k++)
        has_values &= !isnan(*lr_col(plus, k));
    if (!has_values)
        return LINREG_OK;
    const lr_mat matrix = lr_take_mat(arena, plus.cols, plus.cols);
    LR_TRY(arena->status);
    LR_TRY(lr_before_product(arena, covariance->model, plus.cols));
    lr_syrk(plus, LR_TRANSPOSED, matrix);
    for (size_t k = 0; k < matrix.cols; k++)
        lr_col(matrix, k)[k] = lr_col(matrix, k)[k] * (1 + diagonal_slack) + least_diagonal;
    LR_TRY(lr_before_product(arena, covariance->model, plus.cols));
    lr_gemm(-1, minus, LR_TRANSPOSED, minus, LR_AS_IS, 1, matrix);
    *definite = lr_cholesky(matrix);
    return LINREG_OK;
}

linreg_status lr_finish_sandwich(lr_arena *arena, linreg_model *model, size_t target) {
    const lr_covariance covariance = lr_covariance_of(model, target);
    lr_sandwich_fit *fit = &model->sandwich->fits[target];
    LR_TRY(is_definite(arena, &covariance, &fit->definite));
    /* Under equalities, the model with no features may not be one of those allowed. */
    fit->f = NAN;
    if (model->restriction.values)
        return LINREG_OK;
    lr_drops drops;
    LR_TRY(lr_drop_every_feature(arena, &covariance, &drops));
    fit->f = lr_wald_test(&covariance, drops.effects, drops.count).f;
    return LINREG_OK;
}

linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model) {
    if (!lr_is_sandwich(model->problem.covariance))
        return LINREG_OK;
    const lr_mark all = lr_arena_mark(arena);
    lr_sample sample;
    lr_dependence dependence;
    LR_TRY(lr_start_sandwich(arena, training, model, &sample, &dependence));
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < model->problem.targets; target++) {
        LR_TRY(lr_sample_init(arena, &sample, target, 1));
        lr_root_job job = {&sample, &dependence, .roots = lr_sandwich_roots(model, target),
                           .unit = lr_classical_covariance(model, target).unit *
                                   sample.frame.scales[sample.y]};
        LR_TRY(lr_find_roots(arena, &job));
        if (job.lone_row != LINREG_NOWHERE)
            model->sandwich->lone_row = lr_source_row(&sample.data.x, job.lone_row);
        LR_TRY(lr_finish_sandwich(arena, model, target));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, all);
    return LINREG_OK;
}
