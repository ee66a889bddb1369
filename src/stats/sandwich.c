/* The covariance is B M B, where the bread B is the inverse Gram matrix and the meat M is a sum of
   outer products (meat.h). It is kept as a root, K B, so that no product squares a condition
   number.

   1. One fast pass adds up the rows' scores, and the bread is applied once, at the end.
   2. If that leaves under 10 digits, or the kind needs leverages, a second pass applies the bread
   to each row and takes the root by QR. That goes on to double-double if it has to (influence.h).

   The kinds are those of MacKinnon and White (1985), Newey and West (1987), and Cameron, Gelbach
   and Miller (2011). */
#include "stats/sandwich.h"

#include "data/variables.h"
#include "design/covariance_kinds.h"
#include "design/layout.h"
#include "levels/within.h"
#include "linalg/linalg.h"
#include "stats/drop.h"
#include "stats/influence.h"
#include "stats/overall.h"
#include "stats/scores.h"

typedef struct {
    const lr_sample *sample;
    linreg_covariance kind;
    lr_clusters clusters;
    size_t window;
    double factor;     /* of the meat */
    double *classical; /* the error of each coordinate, in units of that of the mean */
    lr_mat roots;
    size_t lone_row;
} recipe;

static linreg_status find_classical(lr_arena *arena, const linreg_model *model, recipe *job) {
    const size_t size = lr_dimensions(model);
    job->classical = lr_take(arena, size, sizeof(double));
    const lr_mark mark = lr_arena_mark(arena);
    lr_points axes;
    LR_TRY(lr_points_room(arena, model, size, &axes));
    for (size_t k = model->problem.design.intercept && !model->effects ? 0 : 1; k < size; k++)
        lr_col(axes.whitened, k)[k] = 1;
    lr_to_moves(&axes, true);
    for (size_t k = 0; k < size; k++)
        job->classical[k] = lr_norm(lr_col(axes.whitened, k), size);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Brings the roots from the frame's units to those of the classical error of the mean. */
static void scale_roots(const recipe *job) {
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
static double magnification(const recipe *job) {
    const linreg_model *model = job->sample->model;
    double least = 1, most = 1;
    for (size_t k = 0; k < job->roots.cols; k++) {
        const double ratio = lr_norm(lr_col(job->roots, k), job->roots.cols) / job->classical[k];
        least = ratio > lr_sandwich_blur(model) ? fmin(least, ratio) : least;
        most = fmax(most, ratio);
    }
    return model->condition * most / least;
}

/* Indicators that are nested in the clusters have errors that cancel nearly to 0. With very many of
   them, the last digits of those errors are not worth a pass that costs their square. */
static bool is_good_enough(const recipe *job) {
    const double size = (double)job->roots.cols, rows = (double)job->sample->data.rows;
    if (job->clusters.count == 0)
        return magnification(job) <= 300;
    return magnification(job) <= (size > 100 && rows * size * size > 1e10 ? 1e13 : 1e5);
}

static linreg_status by_scores(lr_arena *arena, recipe *job, bool *found) {
    lr_meat meat = {job->sample, &job->clusters, job->window, .scratch = NULL};
    lr_points sums;
    LR_TRY(lr_meat_init(arena, &meat));
    LR_TRY(lr_points_room(arena, job->sample->model, job->roots.rows, &sums));
    LR_TRY(lr_add_scores(arena, &meat));
    LR_TRY(lr_meat_roots(arena, &meat, sums.whitened, found));
    if (!*found)
        return LINREG_OK;
    lr_standardize_scores(job->sample, sums.whitened);
    lr_to_moves(&sums, false);
    lr_mat_copy(sums.whitened, job->roots);
    scale_roots(job);
    *found = is_good_enough(job);
    return LINREG_OK;
}

static void note_lone_row(const lr_influence *rows, size_t first, recipe *job) {
    for (size_t i = 0; i < rows->count && job->lone_row == LINREG_NOWHERE; i++)
        if (rows->complements[i] == 0 && !isnan(rows->shares[i]))
            job->lone_row = lr_source_row(&rows->sample->data.x, first + i);
}

static void clear_roots(const recipe *job, double value) {
    for (size_t k = 0; k < job->roots.cols; k++)
        lr_kernels()->fill(value, lr_col(job->roots, k), job->roots.rows);
}

static linreg_status by_moves(lr_arena *arena, lr_influence *rows, void *context) {
    recipe *job = context;
    lr_meat meat = {job->sample, &job->clusters, job->window, .scratch = arena};
    LR_TRY(lr_meat_init(arena, &meat));
    job->lone_row = LINREG_NOWHERE;
    for (size_t first = 0; first < job->sample->data.rows; first += rows->count) {
        LR_TRY(lr_influence_read(rows, first));
        if (rows->needs_leverages)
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

static bool suits_scores(const recipe *job) {
    const lr_sample *sample = job->sample;
    const double residual =
        sample->model->fits[sample->target].residual * sample->frame.scales[sample->y];
    return !lr_needs_leverages(job->kind) &&
           sample->model->condition <= (job->clusters.count > 0 ? 1e5 : 300) &&
           (sample->within || lr_residual_blur(sample, 0) <= 1e-11 * residual);
}

static linreg_status find_roots(lr_arena *arena, recipe *job) {
    if (!(job->factor > 0 && isfinite(job->factor))) {
        clear_roots(job, NAN);
        return LINREG_OK;
    }
    const lr_mark mark = lr_arena_mark(arena);
    bool found = false;
    if (suits_scores(job))
        LR_TRY(by_scores(arena, job, &found));
    lr_arena_rewind(arena, mark);
    if (found)
        return LINREG_OK;
    return lr_pass_over_influence(arena, job->sample, lr_needs_leverages(job->kind), by_moves, job);
}

static linreg_status start(lr_arena *arena, const linreg_model *model, linreg_covariance kind,
                           recipe *job) {
    const double rows = (double)model->rows, df = lr_residual_df(model);
    *job = (recipe){.kind = kind, .window = 1, .lone_row = LINREG_NOWHERE};
    job->factor = (kind == LINREG_COVARIANCE_HC1 ? rows : df) / df;
    if (kind == LINREG_COVARIANCE_NEWEY_WEST) {
        /* A longer window would only add more sums of all the scores, which are 0. */
        job->window = 1 + lr_min(model->problem.lags, model->rows - 1);
        job->factor /= (double)model->problem.lags + 1;
    }
    return find_classical(arena, model, job);
}

linreg_status lr_find_robust_root(lr_arena *arena, const lr_sample *sample, linreg_covariance kind,
                                  lr_mat root) {
    recipe job;
    LR_TRY(start(arena, sample->model, kind, &job));
    job.sample = sample;
    job.roots = root;
    return lr_pass_over_influence(arena, sample, lr_needs_leverages(kind), by_moves, &job);
}

static linreg_status take_clusters(lr_arena *arena, const lr_training *training,
                                   const struct lr_within *within, const linreg_model *model,
                                   recipe *job) {
    const lr_column_list *columns = &training->data.design.clusters;
    uint32_t *ids[LR_MOST_CLUSTERINGS];
    for (size_t k = 0; k < columns->count; k++)
        LR_TRY(lr_take_ids(arena, &training->data, &training->controls.run, columns->columns[k],
                           &ids[k]));
    const double rows = (double)model->rows;
    const double parameters =
        (double)(within ? model->factor.rows + lr_within_parameters(within,
                                                                    (const uint32_t *const *)ids,
                                                                    columns->count)
                        : model->rank);
    LR_TRY(lr_find_clusters(arena, &training->data, ids, &job->clusters));
    const double count = (double)job->clusters.fewest;
    job->factor *= count / (count - 1) * (rows - 1) / (rows - parameters);
    return LINREG_OK;
}

/* Whether plus^T plus - minus^T minus has no eigenvalue that is negative by more than rounding. */
static linreg_status is_definite(lr_arena *arena, const lr_covariance *covariance, bool *definite) {
    const lr_mat plus = covariance->plus, minus = covariance->minus;
    *definite = true;
    if (!minus.values || isnan(plus.values[0]))
        return LINREG_OK;
    const lr_mat matrix = lr_take_mat(arena, plus.cols, plus.cols);
    LR_TRY(arena->status);
    lr_syrk(plus, LR_TRANSPOSED, matrix);
    for (size_t k = 0; k < matrix.cols; k++)
        lr_col(matrix, k)[k] = lr_col(matrix, k)[k] * (1 + 1e-10) + 1e-20;
    lr_gemm(-1, minus, LR_TRANSPOSED, minus, LR_AS_IS, 1, matrix);
    *definite = lr_cholesky(matrix);
    return LINREG_OK;
}

static linreg_status add_target(lr_arena *arena, lr_sample sample, recipe job,
                                linreg_model *model) {
    lr_sandwich_fit *fit = &model->sandwich->fits[sample.target];
    LR_TRY(lr_sample_init(arena, &sample));
    job.sample = &sample;
    job.roots = lr_sandwich_roots(model, sample.target);
    LR_TRY(find_roots(arena, &job));
    model->sandwich->lone_row = job.lone_row;
    const lr_covariance covariance = lr_covariance_of(model, sample.target);
    LR_TRY(is_definite(arena, &covariance, &fit->definite));
    fit->f = NAN;
    return isnan(job.roots.values[0]) ? LINREG_OK : lr_test_features(arena, &covariance, &fit->f);
}

linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training,
                              const struct lr_within *within, linreg_model *model) {
    if (!lr_is_sandwich(model->problem.covariance))
        return LINREG_OK;
    const lr_mark all = lr_arena_mark(arena);
    recipe job;
    LR_TRY(start(arena, model, model->problem.covariance, &job));
    if (job.kind == LINREG_COVARIANCE_CLUSTER)
        LR_TRY(take_clusters(arena, training, within, model, &job));
    LR_TRY(lr_sandwich_new(model, job.clusters.count > 1 ? 2 : 1));
    model->sandwich->clusters = job.clusters.fewest;
    const lr_mark mark = lr_arena_mark(arena);
    for (size_t target = 0; target < model->problem.targets; target++) {
        const lr_sample sample = {
            model,  &training->data, within, &training->controls.run, LINREG_STAGE_REFINE,
            target, .targets = 1};
        LR_TRY(add_target(arena, sample, job, model));
        lr_arena_rewind(arena, mark);
    }
    lr_arena_rewind(arena, all);
    return LINREG_OK;
}

static lr_sandwich *lay_out(lr_layout *room, const linreg_model *model, size_t roots) {
    const size_t size = lr_dimensions(model), targets = model->problem.targets;
    lr_sandwich *sandwich = lr_place(room, 1, sizeof *sandwich);
    lr_sandwich_fit *fits = lr_place(room, targets, sizeof *fits);
    double *values = lr_place(room, targets * roots * size * size, sizeof *values);
    if (sandwich)
        *sandwich = (lr_sandwich){roots, 0, LINREG_NOWHERE, fits, values};
    return sandwich;
}

linreg_status lr_sandwich_new(linreg_model *model, size_t roots) {
    lr_layout room = {NULL, 0};
    (void)lay_out(&room, model, roots);
    char *memory = lr_allocate(room.used, 1);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    model->sandwich = lay_out(&(lr_layout){memset(memory, 0, room.used), 0}, model, roots);
    return LINREG_OK;
}
