/* The covariance is B M B. The bread B is the inverse Gram matrix, and the meat M is a sum of outer
   products of

   - the rows' scores themselves, for HC0 to HC3 (MacKinnon and White, 1985);
   - their sums over each cluster; with two columns, less those over each pair of clusters (Cameron,
     Gelbach and Miller, 2011);
   - their sums over each window of lags + 1 periods (Newey and West, 1987; Driscoll and Kraay,
     1998). Rows j apart share lags + 1 - j windows, which is Bartlett's weight times lags + 1.

   It is kept as a *root*, K B with K^T K = M, so that no product squares a condition number. These
   ways to K are tried in turn, until one leaves 10 digits in every standard error:

   1. The products are added up in double on all threads, and Cholesky's method factors them.
   2. QR takes the place of that, on one thread.
   3. With many levels of categories, a hat adds up the meat by the rows' entries. Where that is
      also the fastest way, it comes first.
   4. A hat applies the bread to each row, and QR takes the root. */
#include "infer/sandwich.h"

#include "infer/covariance.h"
#include "infer/influence.h"
#include "kernels/levels.h"
#include "kernels/scores.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

enum {
    PANEL = 504,          /* groups that are taken at a time: an odd number of cache lines */
    BATCH_CELLS = 1 << 15 /* targets share a pass while their sums fit in the second cache */
};

/* The most that each way may magnify its rounding error, which is 1e-16 in double and 1e-32 in
   double-double, to stay under LR_TOLERATED_ERROR with a margin. A Gram matrix squares it. */
static const double most_by_gram = 300, most_by_qr = 1e5, most_by_entries = 1e10;

typedef struct {
    lr_arena *arena;
    lr_sample sample;
    const lr_dependence *dependence;
    const double *multipliers;
    size_t size;       /* of a point */
    double *classical; /* the error of each of the roots' columns, in units of that of the mean */
    bool by_qr;

    /* Each target has `cells` of the pass's sums. With groups, those are a row of `stride` for each
       group. Otherwise they are the products, and then for a series its latest scores, by columns:
       `lead` rows from earlier blocks, and a block's own. */
    lr_pass pass;
    size_t cells, stride, lead;
    lr_mat stored; /* where each group is one row, its scores are a column of this instead */

    lr_mat roots;
    bool found;
} sandwich;

static lr_mat products_in(const sandwich *job, double *sums) {
    return (lr_mat){sums, job->size, job->size, job->stride};
}

static lr_mat series_in(const sandwich *job, double *sums) {
    const size_t stride = job->cells / job->size - job->stride;
    return (lr_mat){sums + job->stride * job->size + job->lead, 0, job->size, stride};
}

static void plan_sums(sandwich *job) {
    const lr_dependence *dependence = job->dependence;
    size_t rows = 0;
    for (size_t k = 0; k < dependence->count; k++)
        rows += dependence->groupings[k].count;
    job->stride = lr_round_up(job->size, rows > 0 ? lr_level_kernels()->lanes : LR_PAD);
    job->cells = job->stride * (rows > 0 ? rows : job->size);
    if (rows > 0 && dependence->kind == LINREG_COVARIANCE_NEWEY_WEST)
        job->stored = lr_mat_of(lr_take(job->arena, rows - 1, job->size * sizeof(double)),
                                job->size, rows - 1);
    if (rows == 0 && dependence->lags > 0) {
        job->lead = lr_round_up(dependence->lags + 1, LR_PAD);
        job->cells += job->size * (job->lead + lr_pass_rows(&job->sample, dependence->lags));
    }
}

/* Adds the rows' outer products to a Gram matrix, or to its root by QR. It overwrites them. */
static void add_products(const sandwich *job, lr_mat rows, lr_mat total, lr_ahead *ahead) {
    if (job->by_qr) {
        if (job->arena->status == LINREG_OK)
            job->arena->status = lr_qr_update(job->arena, total, rows, false, NULL);
        return;
    }
    const size_t count = rows.rows;
    rows.rows = lr_round_up(count, LR_PAD);
    if (rows.rows > count)
        lr_mat_clear(lr_part(rows, count, 0, rows.rows - count, rows.cols));
    lr_kernels()->gram(rows, total, ahead);
}

/* Adds the windows that end at a series' `count` newest scores, and moves on past them. */
static void slide(const sandwich *job, const lr_influence *rows, size_t count, double *sums) {
    const size_t window = job->dependence->lags + 1;
    for (size_t k = 0; k < job->size; k++) {
        double *scores = lr_col(series_in(job, sums), k);
        lr_score_kernels()->windows(scores, window, count, lr_col(rows->scratch, k),
                                    k % 3 ? NULL : rows->ahead);
        memmove(scores - window, scores - window + count, window * sizeof(double));
    }
    if (!rows->is_lead_in)
        add_products(job, lr_part(rows->scratch, 0, 0, count, job->size), products_in(job, sums),
                     rows->ahead);
}

/* Absent rows leave no gap between the others. After the last block come the windows that run past
   it. */
static void add_to_series(const sandwich *job, const lr_influence *rows, double *sums) {
    const lr_dataset *data = &job->sample.data;
    lr_mat scores = series_in(job, sums);
    scores.rows = data->has_absent_rows ? 0 : rows->count;
    for (size_t i = 0; data->has_absent_rows && i < rows->count; i++) {
        for (size_t k = 0; scores.rows < i && k < scores.cols; k++)
            lr_col(scores, k)[scores.rows] = lr_col(scores, k)[i];
        scores.rows += lr_has_row(&job->sample, rows, i);
    }
    slide(job, rows, scores.rows, sums);
    const bool is_last = rows->first + rows->count == data->rows;
    for (size_t left = is_last ? job->dependence->lags : 0; left > 0; left -= scores.rows) {
        scores.rows = lr_min(left, scores.stride - job->lead);
        lr_mat_clear(scores);
        slide(job, rows, scores.rows, sums);
    }
}

/* A row's score is its point times its multiplier, which takes the place of its residual. */
static const double *find_multipliers(const sandwich *job, const lr_influence *rows,
                                      size_t target) {
    double *multipliers = lr_col(rows->residuals, target);
    const lr_mat column = lr_mat_of(multipliers, rows->count, 1);
    lr_score_kernels()->scale(column, rows->shares, column, NULL);
    if (job->multipliers)
        memcpy(multipliers, job->multipliers + rows->first, rows->count * sizeof(double));
    for (size_t i = 0; job->pass.needs & LR_NEEDS_LEVERAGES && i < rows->count; i++)
        multipliers[i] *= lr_leverage_adjustment(job->dependence->kind, rows->complements[i]);
    return multipliers;
}

static void add_to_groups(const sandwich *job, const lr_influence *rows, const double *multipliers,
                          double *sums) {
    for (size_t k = 0; k < job->dependence->count; k++) {
        const lr_grouping *groups = &job->dependence->groupings[k];
        const lr_row_levels ids = {&groups->ids, 1, rows->first, .length = job->sample.data.rows};
        lr_level_kernels()->add_rows(lr_part(rows->points, 0, 0, rows->count, job->size),
                                     multipliers, ids, (lr_by_level){sums, job->stride},
                                     rows->ahead);
        sums += groups->count * job->stride;
    }
}

static void add_scores(void *context, lr_influence *rows) {
    const sandwich *job = context;
    const lr_mat scores = lr_part(rows->scratch, 0, 0, rows->count, job->size);
    for (size_t t = 0; t < rows->residuals.cols; t++) {
        const double *multipliers = find_multipliers(job, rows, t);
        double *sums = rows->sums + t * job->cells;
        if (job->dependence->count > 0 && !job->stored.values) {
            add_to_groups(job, rows, multipliers, sums);
            continue;
        }
        lr_score_kernels()->scale(rows->points, multipliers,
                                  job->lead > 0 ? series_in(job, sums) : scores, rows->ahead);
        if (job->stored.values)
            lr_store_rows(scores, job->dependence->groupings->ids + rows->first, job->stored);
        else if (job->lead > 0)
            add_to_series(job, rows, sums);
        else
            add_products(job, scores, products_in(job, sums), rows->ahead);
    }
}

static bool needs_leverages(const sandwich *job) {
    return !job->multipliers && lr_needs_leverages(job->dependence->kind);
}

/* Whitening each row first keeps the condition number out of a Gram matrix. */
static linreg_status make_pass(sandwich *job, lr_hat *hat) {
    const bool whitens = job->by_qr || needs_leverages(job) ||
                         (job->sample.model->condition > most_by_gram / 10 &&
                          !lr_has_clusters(job->dependence->kind));
    const unsigned needs = (job->multipliers ? 0 : LR_NEEDS_RESIDUALS) |
                           (needs_leverages(job) ? LR_NEEDS_LEVERAGES : 0) |
                           (whitens ? LR_NEEDS_WHITENING : 0);
    job->pass = (lr_pass){&job->sample,
                          needs,
                          add_scores,
                          job,
                          job->stored.values ? 0 : job->cells * job->sample.data.targets,
                          job->lead > 0 ? job->dependence->lags : 0,
                          job->by_qr,
                          .hat = hat};
    return lr_run_pass(job->arena, &job->pass);
}

/* Adds a group's sums to a panel of rows, and a full panel to the total. So does NULL. */
static void enqueue(const sandwich *job, const double *sums, double factor, lr_mat *panel,
                    lr_mat total) {
    for (size_t k = 0; sums && k < job->size; k++)
        lr_col(*panel, k)[panel->rows] = factor * sums[k];
    if (sums && ++panel->rows < PANEL)
        return;
    if (lr_progress(job->arena, (double)(PANEL * job->size * (job->size + 10))) == LINREG_OK)
        add_products(job, *panel, total, NULL);
    panel->rows = 0;
}

/* The window that ends at period t holds the groups from t - lags to t. Its sum changes only when a
   group enters or leaves, and counts once for each period until then. Times may wrap around, so
   only their differences are compared. */
static void enqueue_windows(const sandwich *job, double *window, lr_mat *panel, lr_mat total) {
    const uint64_t *times = job->dependence->times, lags = job->dependence->lags;
    const size_t groups = job->dependence->groupings[0].count - 1;
    const lr_mat sums =
        job->stored.values ? job->stored : lr_mat_of(job->pass.sums, job->stride, groups);
    uint64_t now = 0;
    for (size_t oldest = 0, next = 0; oldest < groups && job->arena->status == LINREG_OK;) {
        const uint64_t leaves = times[oldest] + lags + 1;
        const uint64_t then =
            next < groups && times[next] - times[oldest] <= lags ? times[next] : leaves;
        if (next > oldest)
            enqueue(job, window, then - now > 1 ? sqrt((double)(then - now)) : 1, panel, total);
        const bool enters = next < groups && times[next] == then;
        const double *leaving = lr_col(sums, oldest),
                     *entering = lr_col(sums, enters ? next : oldest);
        oldest += leaves == then;
        const double kept = next > oldest, out = leaves == then, in = enters;
        for (size_t k = 0; k < job->size; k++)
            window[k] = kept * (window[k] - out * leaving[k]) + in * entering[k];
        next += enters;
        now = then;
    }
}

/* Adds up the products of the groups' sums: those of the pairs of clusters, or else the others. */
static linreg_status add_groups(const sandwich *job, bool of_pairs, lr_mat *total) {
    const lr_dependence *dependence = job->dependence;
    const size_t groups = job->cells / job->stride,
                 first_pair = groups - dependence->groupings[2].count;
    lr_mat panel = lr_take_mat(job->arena, PANEL, job->size);
    double *window = lr_take_zeros(job->arena, job->size, sizeof(double));
    *total = lr_take_mat(job->arena, lr_round_up(job->size, LR_PAD), job->size);
    LR_TRY(job->arena->status);
    total->rows = job->size;
    panel.rows = 0;
    if (dependence->times)
        enqueue_windows(job, window, &panel, *total);
    else
        for (size_t id = of_pairs ? first_pair : 0; id < (of_pairs ? groups : first_pair); id++)
            enqueue(job, job->pass.sums + id * job->stride, 1, &panel, *total);
    enqueue(job, NULL, 0, &panel, *total);
    return job->arena->status;
}

/* Fails to factor a Gram matrix whose pivots would leave too few digits. The column of a constant
   that the rows lack is all zeros, and stays so. */
static bool factor_gram(lr_mat gram, size_t constant) {
    double *own = lr_col(gram, constant) + constant;
    const bool lacking = *own == 0;
    *own += lacking;
    bool found = lr_cholesky(gram);
    for (size_t k = 0; found && k < gram.cols; k++)
        found = lr_col(gram, k)[k] > lr_norm(lr_col(gram, k), k + 1) / most_by_gram;
    *own -= lacking;
    return found;
}

/* Brings the roots to their unit, and returns how many times a rounding error in the largest rows
   is magnified in the smallest standard error. One that is nothing but rounding doesn't count,
   since it will be NaN. */
static double scale_roots(const sandwich *job) {
    const linreg_model *model = job->sample.model;
    const double unit =
        job->multipliers ? 1 : lr_sample_residual(&job->sample, 0) / sqrt(lr_residual_df(model));
    const double factor = unit > 0 ? sqrt(job->dependence->factor) / unit : 0;
    double least = 1, most = 1;
    for (size_t k = 0; k < job->size; k++) {
        double *column = lr_col(job->roots, k);
        for (size_t i = 0; i < job->roots.rows; i++)
            column[i] *= factor;
        const double ratio = lr_norm(column, job->size) / job->classical[k];
        least = ratio > lr_least_error(model) ? fmin(least, ratio) : least;
        most = fmax(most, ratio);
    }
    return most / least;
}

/* Finishes ways 1, 2 and 4 from the pass's sums. */
static linreg_status take_roots(sandwich *job) {
    const linreg_model *model = job->sample.model;
    const bool whitened = job->pass.needs & LR_NEEDS_WHITENING;
    const size_t constant = whitened ? 0 : job->size - 1; /* it comes first in the roots */
    job->found = false;
    lr_mat_clear(job->roots);
    for (size_t top = 0; top < job->roots.rows; top += job->size) {
        lr_mat total = products_in(job, job->pass.sums);
        LR_TRY(job->dependence->count > 0 ? add_groups(job, top > 0, &total) : LINREG_OK);
        LR_TRY(lr_before_product(job->arena, model, job->size));
        if (!job->by_qr && !factor_gram(total, constant))
            return LINREG_OK;
        for (size_t k = 0; k < job->size; k++)
            memcpy(lr_col(job->roots, (k + job->size - constant) % job->size) + top,
                   lr_col(total, k), (k + 1) * sizeof(double));
    }
    LR_TRY(whitened ? LINREG_OK : lr_whiten_sums(job->arena, &job->sample, job->roots));
    LR_TRY(job->pass.hat ? LINREG_OK : lr_apply_bread(job->arena, model, job->roots));
    const double magnified = scale_roots(job);
    job->found = !job->pass.inaccurate && magnified * model->condition <= most_by_qr &&
                 (job->by_qr || magnified * (whitened ? 1 : model->condition) <= most_by_gram);
    return LINREG_OK;
}

/* Way 3. The bread costs several times less in double, so that is tried first if it may serve. */
static linreg_status take_roots_by_entries(sandwich *job, lr_hat *hat, bool in_double) {
    const linreg_model *model = job->sample.model;
    LR_TRY(lr_hat_roots(job->arena, hat, job->dependence, job->multipliers, !in_double, job->roots,
                        &job->pass.lone_row));
    if (in_double) {
        LR_TRY(lr_whiten_sums(job->arena, &job->sample, job->roots));
        LR_TRY(lr_apply_bread(job->arena, model, job->roots));
    }
    job->found =
        scale_roots(job) * model->condition <= (in_double ? most_by_qr : most_by_entries) ||
        job->pass.lone_row != LINREG_NOWHERE;
    return in_double && !job->found ? take_roots_by_entries(job, hat, false) : LINREG_OK;
}

static bool has_accurate_bread(const sandwich *job) {
    return lr_factor_error(job->sample.model) <= LR_TOLERATED_ERROR;
}

/* Whether the first way's pass is to be made. */
static bool starts_in_double(const sandwich *job) {
    const linreg_covariance kind = job->dependence->kind;
    const size_t clusters = lr_has_clusters(kind) ? job->cells / job->stride : 0;
    const bool is_slower =
        !lr_has_lags(kind) && lr_hat_is_faster(&job->sample, clusters == 0, clusters);
    return kind != LINREG_COVARIANCE_JACKKNIFE &&
           (!lr_can_have_hat(&job->sample) || (has_accurate_bread(job) && !is_slower));
}

/* For one target, which has had any pass of the first way. Groups' sums serve the second too. */
static linreg_status try_each_way(sandwich *job) {
    const lr_sample *sample = &job->sample;
    const bool only_double = !lr_can_have_hat(sample), grouped = job->dependence->count > 0;
    const bool by_entries = !lr_has_lags(job->dependence->kind) && lr_goes_by_entries(sample);
    const bool in_double =
        job->pass.sums &&
        (only_double ||
         (!job->pass.inaccurate && (job->multipliers || lr_has_accurate_residuals(sample))));
    LR_TRY(in_double ? take_roots(job) : LINREG_OK);
    job->by_qr = true;
    if (in_double && !job->found && (grouped || !by_entries)) {
        LR_TRY(grouped ? LINREG_OK : make_pass(job, NULL));
        LR_TRY(take_roots(job));
    }
    if (job->found || only_double)
        return LINREG_OK;
    lr_hat *hat;
    LR_TRY(lr_hat_new(job->arena, sample, needs_leverages(job), &hat));
    LR_TRY(by_entries
               ? take_roots_by_entries(job, hat, has_accurate_bread(job) && !(in_double && grouped))
               : LINREG_OK);
    if (job->found)
        return LINREG_OK;
    LR_TRY(make_pass(job, hat));
    return take_roots(job);
}

/* Finishes target t of a batch. */
static linreg_status finish_target(sandwich job, size_t t, size_t *lone_row) {
    const lr_mark mark = lr_arena_mark(job.arena);
    LR_TRY(lr_choose_targets(job.arena, &job.sample, job.sample.data.first_target + t, 1));
    job.roots = lr_cols(job.roots, t * job.size, job.size);
    job.pass.sums = job.pass.sums ? job.pass.sums + t * job.cells : NULL;
    if (job.dependence->kind == LINREG_COVARIANCE_JACKKNIFE) {
        LR_TRY(lr_jackknife(job.arena, &job.sample, job.dependence->groupings, job.roots));
        (void)scale_roots(&job);
    } else {
        LR_TRY(try_each_way(&job));
    }
    if (job.pass.lone_row != LINREG_NOWHERE) {
        *lone_row = lr_source_row(&job.sample.data.x, job.pass.lone_row);
        lr_kernels()->fill(NAN, job.roots.values, job.roots.rows * job.size);
    }
    lr_arena_rewind(job.arena, mark);
    return LINREG_OK;
}

static linreg_status find_classical(lr_arena *arena, const linreg_model *model, double *errors) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_mat axes;
    LR_TRY(lr_take_axes(arena, model, &axes));
    LR_TRY(lr_apply_bread(arena, model, axes));
    for (size_t k = 0; k < axes.cols; k++)
        errors[k] = lr_norm(lr_col(axes, k), axes.rows);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_find_roots(lr_arena *arena, const lr_sample *sample,
                            const lr_dependence *dependence, const double *multipliers,
                            lr_mat roots, size_t *lone_row) {
    const size_t size = roots.cols, targets = sample->data.targets;
    sandwich all = {arena,
                    *sample,
                    dependence,
                    multipliers,
                    size,
                    lr_take(arena, size, sizeof(double)),
                    .pass.lone_row = LINREG_NOWHERE};
    LR_TRY(find_classical(arena, sample->model, all.classical));
    if (!isfinite(dependence->factor)) {
        lr_kernels()->fill(NAN, roots.values, roots.rows * size * targets);
        return LINREG_OK;
    }
    plan_sums(&all);
    const lr_mark mark = lr_arena_mark(arena);
    const size_t most = all.stored.values ? 1 : 1 + BATCH_CELLS / (all.cells + 2 * PANEL);
    for (size_t first = 0; first < targets; first += most) {
        const size_t count = lr_min(targets - first, most);
        sandwich batch = all;
        LR_TRY(lr_choose_targets(arena, &batch.sample, sample->data.first_target + first, count));
        batch.roots = lr_cols(roots, first * size, count * size);
        LR_TRY(starts_in_double(&batch) ? make_pass(&batch, NULL) : LINREG_OK);
        for (size_t t = 0; t < count; t++)
            LR_TRY(finish_target(batch, t, lone_row));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}

linreg_status lr_start_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model,
                                lr_sample *sample, lr_dependence *dependence) {
    const linreg_covariance kind = model->problem.covariance;
    arena->stage = LINREG_STAGE_REFINE;
    LR_TRY(lr_open_sample(arena, model, training,
                          lr_needs_leverages(kind) && !lr_is_robust(&model->problem), sample));
    LR_TRY(lr_find_dependence(arena, sample, kind, dependence));
    LR_TRY(lr_sandwich_new(model, dependence->count > 1 ? 2 : 1));
    model->sandwich->groups = dependence->groups;
    model->problem.lags = dependence->lags;
    return LINREG_OK;
}

linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training, linreg_model *model) {
    if (!lr_is_sandwich(model->problem.covariance))
        return LINREG_OK;
    const lr_mark mark = lr_arena_mark(arena);
    lr_sample sample;
    lr_dependence dependence;
    LR_TRY(lr_start_sandwich(arena, training, model, &sample, &dependence));
    LR_TRY(lr_find_roots(arena, &sample, &dependence, NULL, lr_sandwich_roots(model, 0),
                         &model->sandwich->lone_row));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
