/* Fitting and scoring the folds.

   On tall data each fold is summarised once, and both the fits and their squared errors come from
   the summaries. A range of folds is halved again and again, and each half inherits the summary of
   all the rows outside it, so that nothing is ever subtracted. While a range is long, each half is
   summarised from its rows, and memory doesn't grow with the folds. Once it is a *group* of few
   enough, one pass summarises them all.

   Other data is fitted from a selection of rows for each fold. Errors that no summary gives come
   from one more pass over the held-out rows, for all the alphas and a whole group. Where rows are
   not read as dense blocks, each fit's model predicts them. */
#include "linalg/linalg.h"
#include "rows/entries.h"
#include "run/validate/validation.h"
#include "summary/merge.h"

enum {
    LARGEST_GROUP = 32,      /* folds that one pass serves */
    GROUP_CELLS = 1 << 23,   /* that a group may always take, however small the data */
    MOST_SHARED_WIDTH = 256, /* past this, arithmetic outweighs reading the rows for each fold */
    GEMM_COLUMNS = 8         /* from here BLAS makes the predictions, on its own threads */
};

/* One fold of a group. */
typedef struct {
    linreg_metric metric;
    lr_reduction summary; /* with no summaries, only its moments, and only for the pass */
    lr_scorer *scorers;   /* for each alpha */
    bool *waits;          /* whether that scorer waits for the pass over the rows */
    /* For that pass, with a column for each alpha and target: */
    lr_mat w;
    double *intercepts, *losses;
    lr_tally *tallies; /* of each slot */
} held_out;

typedef struct {
    lr_arena *arena;
    lr_validation *cv;
    const lr_run *run;
    lr_purpose purpose;
    bool by_summaries, by_blocks;
    bool overflowed; /* a loss from blocks was not finite, and models must tell why */
    double *work, *squares;

    lr_folds group;
    held_out members[LARGEST_GROUP];
    bool any_waits;
    lr_moments units; /* that the pass reads rows in: those of the first fit to wait for it */

    /* The fold that is being fitted. */
    size_t fold;
    lr_training training; /* on the other folds, once their rows are needed */
    linreg_model *model;
} fold_job;

static linreg_status select_folds(const fold_job *f, size_t first, size_t end, lr_dataset *rows) {
    return lr_select_folds(f->arena, &f->cv->training.data, &f->cv->folding, (lr_folds){first, end},
                           rows);
}

static linreg_status find_training_rows(void *context) {
    fold_job *f = context;
    return select_folds(f, f->fold + 1, f->fold + f->cv->folding.folds, &f->training.data);
}

/* ---- The pass over held-out rows ---- */

static void add_block(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const held_out *fold = context;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat w = fold->w, x = lr_cols(block->values, 0, w.rows);
    const lr_mat y = lr_cols(block->values, w.rows, lr_max(block->values.cols - w.rows, 1));
    const lr_mat errors = lr_part(block->room, 0, 0, x.rows, w.cols);
    const bool squared = lr_metric_power(fold->metric) == 2;
    const double *weights = block->weights;
    lr_block_round(block);
    for (size_t k = 0; k < w.cols; k++) {
        kernels->copy(lr_col(y, k % y.cols), false, x.rows, 1, fold->intercepts[k],
                      lr_col(errors, k));
        for (size_t j = 0; w.cols < GEMM_COLUMNS && j < w.rows; j++)
            kernels->axpy(-lr_col(w, k)[j], lr_col(x, j), lr_col(errors, k), x.rows);
    }
    if (w.cols >= GEMM_COLUMNS)
        lr_gemm(-1, x, LR_AS_IS, w, LR_AS_IS, 1, errors);
    for (size_t k = 0; k < w.cols; k++) {
        double *e = lr_col(errors, k);
        for (size_t i = 0; i < block->count; i++)
            e[i] = (squared ? e[i] * e[i] : fabs(e[i])) * (weights ? weights[i] : 1);
        for (size_t i = 0; fold->metric == LINREG_METRIC_MAPE && i < block->count; i++)
            e[i] /= weights && weights[i] == 0 ? 1 : fabs(lr_col(y, k % y.cols)[i]);
        memset(e + block->count, 0, (x.rows - block->count) * sizeof(double));
    }
    kernels->tally(errors, NULL, fold->tallies + slot * w.cols, ahead);
}

static void add_slot(void *context, size_t slot) {
    const held_out *fold = context;
    lr_tally *tallies = fold->tallies + slot * fold->w.cols;
    for (size_t k = 0; k < fold->w.cols; k++) {
        fold->losses[k] += tallies[k].sum;
        tallies[k] = (lr_tally){0};
    }
}

/* Adds up the losses of a partition's folds; or with none, of one whose rows these are. */
static linreg_status add_losses(const fold_job *f, const lr_dataset *data,
                                const lr_partition *partition, held_out *folds) {
    const size_t columns = folds->w.cols;
    const lr_frame frame = lr_moments_frame(f->arena, &f->units, true);
    lr_visitor visitors[LARGEST_GROUP];
    lr_sweep sweep;
    LR_TRY(lr_sweep_plan(f->arena, data, partition, lr_block_rows(data), f->run,
                         columns < GEMM_COLUMNS ? f->run->threads : 1,
                         (4 + columns) * (1 + folds->w.rows), columns, &sweep));
    for (size_t k = 0; k < (partition ? partition->parts : 1); k++) {
        folds[k].tallies = lr_take_zeros(f->arena, sweep.slots, columns * sizeof(lr_tally));
        visitors[k] = (lr_visitor){add_block, add_slot, &folds[k], LINREG_STAGE_REDUCE};
    }
    LR_TRY(lr_sweep_room(f->arena, &sweep, columns));
    return lr_sweep_run(&sweep, &frame, visitors);
}

/* Leaves a fit for the pass. A frame shifts by doubles, and MAPE needs the targets as they are. */
static void defer(fold_job *f, const lr_alpha_fit *fit, const held_out *fold) {
    const size_t features = fit->moments->features, targets = fit->moments->targets;
    for (size_t j = 0; !f->any_waits && j < features + targets; j++) {
        const bool is_raw = !fit->problem->design.intercept ||
                            (j >= features && fold->metric == LINREG_METRIC_MAPE);
        f->units.columns[j] = fit->moments->columns[j];
        f->units.columns[j].mean = lr_dd_of(is_raw ? 0 : f->units.columns[j].mean.hi);
    }
    for (size_t t = 0, k = fit->index * targets; t < targets; t++, k++)
        fold->intercepts[k] = lr_express_fit(fit, t, f->units.columns, lr_col(fold->w, k));
    f->any_waits = fold->waits[fit->index] = true;
}

/* Gives a scorer the losses that the pass found, in the units of its fold's moments. */
static void take_losses(fold_job *f, const held_out *fold, size_t alpha) {
    const lr_moments *own = &fold->summary.moments;
    double *losses = fold->losses + alpha * own->targets;
    for (size_t j = own->features, t = 0; t < own->targets; j++, t++) {
        const int units = ilogb(own->columns[j].scale) - ilogb(f->units.columns[j].scale);
        losses[t] = ldexp(losses[t], lr_metric_power(fold->metric) * units +
                                         ilogb(own->weight_scale) - ilogb(f->units.weight_scale));
        f->overflowed |= !isfinite(losses[t]);
    }
    lr_scorer_set_losses(&fold->scorers[alpha], own, losses);
}

/* ---- Scoring ---- */

static linreg_status score_fit(void *context, lr_alpha_fit *fit) {
    fold_job *f = context;
    const held_out *fold = &f->members[f->fold - f->group.first];
    lr_scorer *scorer = &fold->scorers[fit->index];
    if (!(fit->estimate ? fit->estimate->converged : fit->model->converged)) {
        f->cv->unconverged[fit->index] = true;
    } else if (!fit->estimate || !f->by_blocks) {
        const lr_mark mark = lr_arena_mark(f->arena);
        lr_dataset rows;
        LR_TRY(fit->estimate ? lr_model_of_fit(fit, &f->model) : LINREG_OK);
        LR_TRY(select_folds(f, f->fold, f->fold + 1, &rows));
        const linreg_model *model = fit->estimate ? f->model : fit->model;
        rows.design.origins = model->problem.design.origins; /* an ordinary fit chooses its own */
        LR_TRY(lr_scorer_add_model(f->arena, scorer, &rows, model));
        lr_arena_rewind(f->arena, mark);
    } else if (f->by_summaries && lr_metric_power(fold->metric) == 2 &&
               lr_squared_errors(fit, &fold->summary, f->work, f->squares)) {
        lr_scorer_set_losses(scorer, &fold->summary.moments, f->squares);
    } else {
        defer(f, fit, fold);
    }
    return LINREG_OK;
}

/* `others` is the summary of the other folds, or NULL if the training has their rows. */
static linreg_status fit_fold(fold_job *f, size_t rows, const lr_reduction *others) {
    const lr_validation *cv = f->cv;
    const lr_alphas job = {cv->alphas, cv->count, score_fit, find_training_rows, f};
    if (rows == cv->training.data.present)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "fold %zu has every row of positive weight, which leaves none to fit",
                       f->fold);
    const linreg_status status =
        rows > 0 ? lr_fit_alphas(f->arena, &f->training, others, &job) : LINREG_OK;
    linreg_model_free(f->model);
    f->model = NULL;
    LR_TRY(status);
    return lr_report_part(f->run, LINREG_STAGE_VALIDATE, f->fold + 1, cv->folding.folds);
}

/* One for each alpha. */
static linreg_status take_scorers(const fold_job *f, lr_scorer **scorers) {
    const lr_validation *cv = f->cv;
    *scorers = lr_take(f->arena, cv->count, sizeof **scorers);
    LR_TRY(f->arena->status);
    for (size_t k = 0; k < cv->count; k++)
        LR_TRY(lr_scorer_init(f->arena, cv->metric, &cv->training.problem, &cv->training.data,
                              *scorers + k));
    return LINREG_OK;
}

static linreg_status open_group(fold_job *f, lr_folds folds) {
    const size_t columns = f->by_blocks ? f->cv->count * f->units.targets : 0;
    f->group = folds;
    f->any_waits = false;
    for (held_out *fold = f->members; fold < f->members + (folds.end - folds.first); fold++) {
        fold->metric = f->cv->metric;
        fold->waits = lr_take_zeros(f->arena, f->cv->count, sizeof(bool));
        fold->w = lr_take_mat(f->arena, f->units.features, columns);
        fold->intercepts = lr_take_zeros(f->arena, columns, sizeof(double));
        fold->losses = lr_take_zeros(f->arena, columns, sizeof(double));
        LR_TRY(take_scorers(f, &fold->scorers));
    }
    return LINREG_OK;
}

/* Makes the pass if any fit waits for it, notes each fold's scores, and pools them. */
static linreg_status close_group(fold_job *f) {
    lr_validation *cv = f->cv;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, f->group);
    const bool together = f->by_summaries && !cv->folding.listed;
    if (f->any_waits && together)
        LR_TRY(add_losses(f, &cv->training.data, &parts.partition, f->members));
    for (size_t number = f->group.first; number < f->group.end; number++) {
        held_out *fold = &f->members[number - f->group.first];
        if (!together && memchr(fold->waits, true, cv->count)) {
            lr_dataset rows;
            LR_TRY(select_folds(f, number, number + 1, &rows));
            LR_TRY(add_losses(f, &rows, NULL, fold));
            if (!f->by_summaries)
                LR_TRY(lr_measure(f->arena, &rows, f->run, &fold->summary.moments, NULL));
        }
        for (size_t k = 0; k < cv->count; k++) {
            if (fold->waits[k])
                take_losses(f, fold, k);
            if (cv->fold_scores.values) {
                double *score = &lr_col(cv->fold_scores, number)[k];
                *score = lr_scorer_result(&fold->scorers[k], score) == LINREG_OK ? *score : NAN;
                lr_col(cv->fold_weights, number)[k] = fold->scorers[k].weight.hi;
            }
            lr_scorer_move(&fold->scorers[k], &cv->scorers[k]);
        }
    }
    return LINREG_OK;
}

/* ---- Summaries ---- */

/* Merges the rows of some folds into a summary. */
static linreg_status add_rows(const fold_job *f, lr_folds folds, lr_running *into) {
    const lr_mark mark = lr_arena_mark(f->arena);
    lr_dataset rows;
    lr_reduction part;
    LR_TRY(select_folds(f, folds.first, folds.end, &rows));
    if (rows.present > 0) {
        LR_TRY(lr_reduce(f->arena, &rows, f->run, f->purpose, &part));
        LR_TRY(lr_running_merge(f->arena, into, &part));
    }
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

/* Folds that go by strata share one pass. One that it doesn't serve well is read again by
   itself. */
static linreg_status summarise_group(fold_job *f) {
    const lr_dataset *data = &f->cv->training.data;
    const lr_folding *folding = &f->cv->folding;
    const lr_fold_partition parts = lr_partition_folds(folding, f->group);
    const size_t width = lr_dataset_width(data), cells = width * width / 2;
    const bool together = !folding->listed && width <= MOST_SHARED_WIDTH &&
                          data->rows / folding->folds > data->design.features;
    lr_visitor accumulators[LARGEST_GROUP];
    lr_frame frame;
    if (together) {
        lr_sweep sweep;
        LR_TRY(lr_sweep_plan(f->arena, data, &parts.partition, lr_block_rows(data), f->run,
                             f->run->threads, 4 * width + cells / 8, cells, &sweep));
        LR_TRY(lr_guess_frame(f->arena, data, sweep.blocks, false, &frame));
        for (size_t k = 0; k < parts.partition.parts; k++)
            LR_TRY(lr_accumulator_init(f->arena, data, sweep.slots, &accumulators[k]));
        LR_TRY(lr_sweep_run(&sweep, &frame, accumulators));
    }
    for (size_t k = 0, fold = f->group.first; fold < f->group.end; k++, fold++) {
        lr_reduction *summary = &f->members[k].summary;
        bool reduced = false;
        lr_gram gram;
        if (together)
            LR_TRY(lr_accumulator_read(f->arena, &accumulators[k], data, &frame, &summary->moments,
                                       &gram, &reduced));
        if (reduced)
            LR_TRY(lr_reduce_gram(f->arena, &gram, f->purpose, summary, &reduced));
        if (reduced)
            continue;
        lr_running alone;
        LR_TRY(lr_running_init(f->arena, data->design.features, data->targets, &alone));
        LR_TRY(add_rows(f, (lr_folds){fold, fold + 1}, &alone));
        LR_TRY(lr_running_round(f->arena, &alone, true, summary));
    }
    return LINREG_OK;
}

/* A group's summaries and coefficients take no more than half of what large data does. */
static size_t group_size(const lr_validation *cv) {
    const lr_dataset *data = &cv->training.data;
    const size_t width = lr_dataset_width(data), room = lr_max(data->rows / 2 * width, GROUP_CELLS);
    const size_t cells = (data->design.features + 16) * (width + cv->count * data->targets);
    return lr_max(lr_min(room / cells, LARGEST_GROUP), 1);
}

/* `outside` has the rows of all other folds. */
static linreg_status score_range(fold_job *f, lr_folds folds, bool in_group,
                                 const lr_running *outside) {
    const size_t count = folds.end - folds.first, middle = folds.first + count / 2;
    if (!in_group && count <= group_size(f->cv)) {
        LR_TRY(open_group(f, folds));
        LR_TRY(summarise_group(f));
        LR_TRY(score_range(f, folds, true, outside));
        return close_group(f);
    }
    if (count == 1) {
        lr_reduction rest;
        f->fold = folds.first;
        f->training.data = f->cv->training.data;
        LR_TRY(lr_running_round(f->arena, outside, true, &rest));
        return fit_fold(f, (size_t)f->members[f->fold - f->group.first].summary.moments.rows,
                        &rest);
    }
    const lr_folds halves[] = {{folds.first, middle}, {middle, folds.end}};
    for (size_t half = 0; half < 2; half++) {
        const lr_folds other = halves[1 - half];
        const lr_mark mark = lr_arena_mark(f->arena);
        lr_running others;
        LR_TRY(lr_running_init(f->arena, f->units.features, f->units.targets, &others));
        lr_running_assign(&others, outside);
        if (!in_group)
            LR_TRY(add_rows(f, other, &others));
        for (size_t fold = other.first; in_group && fold < other.end; fold++)
            LR_TRY(lr_running_merge(f->arena, &others, &f->members[fold - f->group.first].summary));
        LR_TRY(score_range(f, halves[half], in_group, &others));
        lr_arena_rewind(f->arena, mark);
    }
    return LINREG_OK;
}

/* ---- The whole ---- */

/* Without summaries, each fold is a group. */
static linreg_status score_all(fold_job *f) {
    lr_validation *cv = f->cv;
    const lr_dataset *data = &cv->training.data;
    f->units =
        (lr_moments){data->design.features, data->targets, .weight_scale = data->weight_scale,
                     .columns = lr_take(f->arena, lr_dataset_width(data), sizeof(lr_column))};
    f->work = lr_take(f->arena, data->design.features, 2 * sizeof(double));
    f->squares = lr_take(f->arena, data->targets, sizeof(double));
    cv->unconverged = lr_take_zeros(f->arena, cv->count, sizeof(bool));
    LR_TRY(take_scorers(f, &cv->scorers));
    if (f->by_summaries) {
        lr_running nothing;
        LR_TRY(lr_running_init(f->arena, data->design.features, data->targets, &nothing));
        return score_range(f, (lr_folds){0, cv->folding.folds}, false, &nothing);
    }
    const lr_mark mark = lr_arena_mark(f->arena);
    for (f->fold = 0; f->fold < cv->folding.folds; f->fold++) {
        LR_TRY(open_group(f, (lr_folds){f->fold, f->fold + 1}));
        LR_TRY(find_training_rows(f));
        LR_TRY(fit_fold(f, data->present - f->training.data.present, NULL));
        LR_TRY(close_group(f));
        lr_arena_rewind(f->arena, mark);
    }
    return LINREG_OK;
}

/* A summary suits data that has more training rows than features. With many levels it costs more
   than the rows do, and so do blocks. */
linreg_status lr_score_folds(lr_arena *arena, lr_validation *cv) {
    const lr_dataset *data = &cv->training.data;
    fold_job f = {arena, cv, &cv->training.controls.run, .training = cv->training};
    lr_plan plan;
    LR_TRY(lr_plan_fit(&cv->training, &plan));
    f.purpose = plan.method->iterate ? LR_FOR_ITERATION : LR_FOR_REFINEMENT;
    f.by_summaries = lr_takes_summary(&cv->training, plan) && !lr_suits_entries(data) &&
                     data->present - data->present / cv->folding.folds > data->design.features;
    /* Blocks have y less a formula's offset, and these two metrics need y itself. */
    const bool needs_y = cv->metric == LINREG_METRIC_R2 || cv->metric == LINREG_METRIC_MAPE;
    f.by_blocks = (f.by_summaries || (!lr_suits_entries(data) && !lr_view_is_sparse(&data->x))) &&
                  !(needs_y && data->design.offset);
    LR_TRY(score_all(&f));
    f.by_summaries = f.by_blocks = false;
    return f.overflowed ? score_all(&f) : LINREG_OK;
}
