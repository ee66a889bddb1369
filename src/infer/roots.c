/* The covariance is B M B, where the bread B is the inverse Gram matrix and the meat M is a sum of
   outer products (meat.h). It is kept as a root, K B, so that no product squares a condition
   number.

   1. A fast pass adds up the rows' scores, and the bread is applied once, at the end. With many
      levels of categories, the meat of HC0 to HC3 is instead the fit's own reduction, with the
      squared residuals as its weights.
   2. If that leaves under 10 digits, or can't give the leverages, a slower pass applies the bread
   to each row and takes the root by QR. That goes on to double-double if it has to (influence.h).

   The kinds are those of MacKinnon and White (1985), Newey and West (1987), and Cameron, Gelbach
   and Miller (2011). */
#include "infer/roots.h"

#include "infer/covariance.h"
#include "infer/influence.h"
#include "infer/overall.h"
#include "infer/scores.h"
#include "linalg/linalg.h"
#include "terms/covariance_kinds.h"

static linreg_status find_classical(lr_arena *arena, const linreg_model *model, lr_recipe *job) {
    const size_t size = lr_dimensions(model);
    job->classical = lr_take(arena, size, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    lr_points axes;
    LR_TRY(lr_points_room(arena, model, size, &axes));
    for (size_t k = model->problem.design.intercept && !model->effects ? 0 : 1; k < size; k++)
        lr_col(axes.whitened, k)[k] = 1;
    LR_TRY(lr_before_product(arena, model, size));
    lr_to_moves(&axes);
    for (size_t k = 0; k < size; k++)
        job->classical[k] = lr_norm(lr_col(axes.whitened, k), size);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Brings the roots from the frame's units to those of the classical error of the mean. */
static void scale_roots(const lr_recipe *job) {
    const lr_sample *sample = job->sample;
    const double unit = lr_classical_covariance(sample->model, sample->target).unit *
                        sample->frame.scales[sample->y];
    const double factor = unit > 0 ? sqrt(job->factor) / unit : 0;
    for (size_t k = 0; k < job->roots.cols; k++)
        for (size_t i = 0; i < job->roots.rows; i++)
            lr_col(job->roots, k)[i] *= factor;
}

/* How many times a rounding error in the largest rows is magnified in the smallest standard error.
   One that is nothing but rounding doesn't count, since it will be NaN. */
static double magnification(const lr_recipe *job) {
    const linreg_model *model = job->sample->model;
    double least = 1, most = 1;
    for (size_t k = 0; k < job->roots.cols; k++) {
        const double ratio = lr_norm(lr_col(job->roots, k), job->roots.cols) / job->classical[k];
        least = ratio > lr_sandwich_blur(model) ? fmin(least, ratio) : least;
        most = fmax(most, ratio);
    }
    return model->condition * most / least;
}

/* Applies the bread to the roots of a meat of standardised scores. Indicators that are nested in
   the clusters have errors that cancel nearly to 0. With very many of them, the last digits of
   those errors are not worth a pass that costs their square. */
static linreg_status add_bread(const lr_arena *arena, const lr_recipe *job, lr_points *sums,
                               bool by_gram, bool *found) {
    const double size = (double)job->roots.cols, rows = (double)job->sample->data.rows;
    LR_TRY(lr_before_product(arena, sums->model, job->roots.rows));
    lr_whiten_in_place(sums);
    LR_TRY(lr_before_product(arena, sums->model, job->roots.rows));
    lr_to_moves(sums);
    lr_mat_copy(sums->whitened, job->roots);
    scale_roots(job);
    const bool costly = job->clusters.count > 0 && size > 100 && rows * size * size > 1e10;
    *found = costly || magnification(job) <= (by_gram ? 300 : 1e5);
    return LINREG_OK;
}

static linreg_status by_scores(lr_arena *arena, lr_recipe *job, bool *found) {
    lr_meat meat = {job->sample, &job->clusters, job->window, .scratch = NULL};
    lr_points sums;
    LR_TRY(lr_meat_init(arena, &meat));
    LR_TRY(lr_points_room(arena, job->sample->model, job->roots.rows, &sums));
    LR_TRY(lr_add_scores(arena, &meat));
    LR_TRY(lr_meat_roots(arena, &meat, sums.whitened, found));
    if (!*found)
        return LINREG_OK;
    lr_standardize_scores(job->sample, sums.whitened);
    return add_bread(arena, job, &sums, job->clusters.count == 0, found);
}

static void note_lone_row(const lr_influence *rows, size_t first, lr_recipe *job) {
    if (!(rows->needs & LR_NEEDS_LEVERAGES))
        return;
    for (size_t i = 0; i < rows->count && job->lone_row == LINREG_NOWHERE; i++)
        if (rows->complements[i] == 0 && !isnan(rows->shares[i]))
            job->lone_row = lr_source_row(&rows->sample->data.x, first + i);
}

static void clear_roots(const lr_recipe *job, double value) {
    for (size_t k = 0; k < job->roots.cols; k++)
        lr_kernels()->fill(value, lr_col(job->roots, k), job->roots.rows);
}

static linreg_status by_moves(lr_arena *arena, lr_influence *rows, void *context) {
    lr_recipe *job = context;
    lr_meat meat = {job->sample, &job->clusters, job->window, .scratch = arena};
    LR_TRY(lr_meat_init(arena, &meat));
    job->lone_row = LINREG_NOWHERE;
    for (size_t first = 0; first < job->sample->data.rows; first += rows->count) {
        LR_TRY(lr_influence_read(rows, first));
        note_lone_row(rows, first, job);
        if (job->lone_row == LINREG_NOWHERE)
            LR_TRY(lr_meat_add(&meat, rows->read, lr_influence_moves(rows, job->kind), NULL));
    }
    clear_roots(job, job->lone_row == LINREG_NOWHERE ? 0 : NAN);
    if (job->lone_row != LINREG_NOWHERE)
        return LINREG_OK;
    bool found;
    LR_TRY(lr_meat_lead_out(&meat, rows->points.whitened));
    LR_TRY(lr_meat_roots(arena, &meat, job->roots, &found));
    scale_roots(job);
    rows->in_doubt |= magnification(job) > 1e5;
    return LINREG_OK;
}

typedef struct {
    lr_recipe *job;
    double *weights; /* for each row, the square of its share times its noise */
} reweighting;

static linreg_status find_weights(lr_arena *arena, lr_influence *rows, void *context) {
    (void)arena;
    const reweighting *pass = context;
    for (size_t first = 0; first < rows->sample->data.rows; first += rows->count) {
        LR_TRY(lr_influence_read(rows, first));
        note_lone_row(rows, first, pass->job);
        for (size_t i = 0; i < rows->count; i++) {
            const double noise = lr_influence_noise(rows, pass->job->kind, i);
            pass->weights[first + i] = noise != 0 ? pow(noise * rows->shares[i], 2) : 0;
        }
    }
    return LINREG_OK;
}

static unsigned needs_of(const lr_recipe *job) {
    return lr_needs_leverages(job->kind) ? LR_NEEDS_LEVERAGES : 0;
}

static linreg_status by_reduction(lr_arena *arena, lr_recipe *job, bool *found) {
    const lr_sample *sample = job->sample;
    reweighting pass = {job, lr_take(arena, sample->data.rows, sizeof(double))};
    lr_points sums;
    LR_TRY(lr_points_room(arena, sample->model, job->roots.rows, &sums));
    LR_TRY(lr_pass_over_influence(arena, sample, needs_of(job), find_weights, &pass));
    *found = job->lone_row != LINREG_NOWHERE;
    clear_roots(job, NAN);
    if (*found)
        return LINREG_OK;
    LR_TRY(lr_reduce_scores(arena, sample, pass.weights, sums.whitened));
    return add_bread(arena, job, &sums, false, found);
}

static bool suits_scores(const lr_recipe *job) {
    const lr_sample *sample = job->sample;
    const double residual =
        sample->model->fits[sample->target].residual * sample->frame.scales[sample->y];
    return !lr_needs_leverages(job->kind) &&
           sample->model->condition <= (job->clusters.count > 0 ? 1e5 : 300) &&
           (sample->within || lr_residual_blur(sample, 0) <= 1e-11 * residual);
}

linreg_status lr_find_roots(lr_arena *arena, lr_recipe *job, bool trusted) {
    if (trusted && !isfinite(job->factor)) {
        clear_roots(job, NAN);
        return LINREG_OK;
    }
    const lr_mark mark = lr_arena_mark(arena);
    bool found = false;
    if (job->clusters.count == 0 && job->window == 1 && lr_goes_by_entries(job->sample))
        LR_TRY(by_reduction(arena, job, &found));
    else if (trusted && suits_scores(job))
        LR_TRY(by_scores(arena, job, &found));
    lr_arena_rewind(arena, mark);
    if (found)
        return LINREG_OK;
    return lr_pass_over_influence(arena, job->sample, needs_of(job) | LR_NEEDS_MOVES, by_moves,
                                  job);
}

linreg_status lr_recipe_init(lr_arena *arena, const linreg_model *model, linreg_covariance kind,
                             lr_recipe *job) {
    const double rows = (double)model->rows, df = lr_residual_df(model);
    *job = (lr_recipe){.kind = kind, .window = 1, .lone_row = LINREG_NOWHERE};
    job->factor = (kind == LINREG_COVARIANCE_HC1 ? rows : df) / df;
    if (kind == LINREG_COVARIANCE_NEWEY_WEST) {
        /* A longer window would only add more sums of all the scores, which are 0. */
        job->window = 1 + lr_min(model->problem.lags, model->rows - 1);
        job->factor /= (double)model->problem.lags + 1;
    }
    return find_classical(arena, model, job);
}
