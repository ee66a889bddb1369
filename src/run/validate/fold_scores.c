/* Fitting and scoring the folds.

   On tall data each fold is summarised once, and both the fits and their squared errors come from
   the summaries. A range of folds is halved again and again, and each half inherits the summary of
   all the rows outside it, so that nothing is ever subtracted. While a range is long, each half is
   summarised from its rows, and memory doesn't grow with the folds. Once it is a *group* of few
   enough, one pass summarises them all.

   Other data is fitted from a selection of rows for each fold. Errors that no summary gives come
   from one more pass over the held-out rows, for all the alphas and a whole group. Where rows are
   not read as dense blocks, each fit's model predicts them. */
#include "rows/entries.h"
#include "run/path/errors.h"
#include "run/validate/validation.h"
#include "summary/merge.h"
#include "summary/moments.h"

enum {
    LARGEST_GROUP = 32,     /* folds that one pass serves */
    GROUP_CELLS = 1 << 23,  /* that a group may always take, however small the data */
    MOST_SHARED_WIDTH = 256 /* past this, arithmetic outweighs reading the rows for each fold */
};

typedef struct {
    lr_arena *arena;
    lr_validation *cv;
    const lr_run *run;
    lr_purpose purpose;
    bool by_summaries, by_blocks;
    bool overflowed; /* a loss from blocks was not finite, and models must tell why */
    lr_frame frame;  /* of the predictors: the scaled units of the first that a group has */
    double *work, *squares;

    /* The group. For each of its folds there is a scorer for each alpha, and a flag if that waits
       for the pass over the rows. */
    lr_folds group;
    lr_reduction summaries[LARGEST_GROUP];
    lr_predictors predictors[LARGEST_GROUP];
    lr_scorer *scorers;
    bool *waits, any_waits;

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

/* Scoring. */

static linreg_status score_model(const fold_job *f, const linreg_model *model, lr_scorer *scorer) {
    const lr_mark mark = lr_arena_mark(f->arena);
    lr_dataset rows;
    LR_TRY(select_folds(f, f->fold, f->fold + 1, &rows));
    LR_TRY(lr_scorer_add_model(f->arena, scorer, &rows, model));
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

/* MAPE needs the targets as they are. */
static void set_frame(fold_job *f, const lr_moments *moments, bool intercept) {
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const bool is_raw =
            !intercept || (j >= moments->features && f->cv->metric == LINREG_METRIC_MAPE);
        f->frame.scales[j] = moments->columns[j].scale;
        f->frame.shifts[j] = is_raw ? 0 : moments->columns[j].mean.hi;
    }
    f->frame.weight_scale = f->cv->training.data.weight_scale;
}

static linreg_status score_fit(void *context, lr_alpha_fit *fit) {
    fold_job *f = context;
    const size_t member = f->fold - f->group.first, place = member * f->cv->count + fit->index;
    const bool intercept = f->training.problem.design.intercept;
    if (!(fit->estimate ? fit->estimate->converged : fit->model->converged)) {
        f->cv->unconverged[fit->index] = true;
    } else if (!fit->estimate) {
        return score_model(f, fit->model, &f->scorers[place]);
    } else if (!f->by_blocks) {
        LR_TRY(lr_model_of_fit(fit, &f->model));
        return score_model(f, f->model, &f->scorers[place]);
    } else if (f->by_summaries && lr_metric_power(f->cv->metric) == 2 &&
               lr_squared_errors(&f->summaries[member], fit->moments, fit->estimate, intercept,
                                 f->work, f->squares)) {
        lr_scorer_set_losses(&f->scorers[place], &f->summaries[member].moments, f->squares);
    } else {
        if (!f->any_waits)
            set_frame(f, fit->moments, intercept);
        lr_set_predictors(fit->moments, fit->estimate, intercept, &f->frame,
                          fit->index * fit->moments->targets, &f->predictors[member]);
        f->any_waits = f->waits[place] = true;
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

static linreg_status open_group(fold_job *f, lr_folds folds) {
    const lr_validation *cv = f->cv;
    const lr_dataset *data = &cv->training.data;
    const size_t count = folds.end - folds.first,
                 columns = f->by_blocks ? cv->count * data->targets : 0;
    f->group = folds;
    f->any_waits = false;
    f->waits = lr_take_zeros(f->arena, count * cv->count, sizeof(bool));
    for (size_t k = 0; k < count; k++)
        f->predictors[k] = (lr_predictors){lr_take_mat(f->arena, data->design.features, columns),
                                           lr_take_zeros(f->arena, columns, sizeof(double)),
                                           lr_take_zeros(f->arena, columns, sizeof(double))};
    return f->arena->status;
}

static linreg_status read_group(const fold_job *f) {
    const lr_validation *cv = f->cv;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, f->group);
    if (!cv->folding.listed)
        return lr_add_losses(f->arena, &cv->training.data, &parts.partition, f->run, &f->frame,
                             cv->metric, f->predictors);
    for (size_t fold = f->group.first; fold < f->group.end; fold++) {
        lr_dataset rows;
        LR_TRY(select_folds(f, fold, fold + 1, &rows));
        if (rows.present > 0)
            LR_TRY(lr_add_losses(f->arena, &rows, NULL, f->run, &f->frame, cv->metric,
                                 &f->predictors[fold - f->group.first]));
    }
    return LINREG_OK;
}

/* Gives a scorer the losses that the pass found, in the units of its fold's moments. */
static void take_losses(fold_job *f, const lr_moments *moments, double *losses, lr_scorer *scorer) {
    for (size_t j = moments->features, t = 0; t < moments->targets; j++, t++) {
        const int units = ilogb(moments->columns[j].scale) - ilogb(f->frame.scales[j]);
        losses[t] =
            ldexp(losses[t], lr_metric_power(f->cv->metric) * units + ilogb(moments->weight_scale) -
                                 ilogb(f->frame.weight_scale));
        f->overflowed |= !isfinite(losses[t]);
    }
    lr_scorer_set_losses(scorer, moments, losses);
}

/* Notes each fold's scores, and pools them. */
static linreg_status close_group(fold_job *f) {
    lr_validation *cv = f->cv;
    if (f->any_waits)
        LR_TRY(read_group(f));
    for (size_t place = 0; place < (f->group.end - f->group.first) * cv->count; place++) {
        const size_t member = place / cv->count, k = place % cv->count,
                     fold = f->group.first + member;
        lr_scorer *scorer = &f->scorers[place];
        if (f->waits[place])
            take_losses(f, &f->summaries[member].moments,
                        f->predictors[member].losses + k * scorer->targets, scorer);
        if (cv->fold_scores.values) {
            if (lr_scorer_result(scorer, &lr_col(cv->fold_scores, fold)[k]) != LINREG_OK)
                lr_col(cv->fold_scores, fold)[k] = NAN;
            lr_col(cv->fold_weights, fold)[k] = scorer->weight.hi;
        }
        lr_scorer_move(scorer, &cv->scorers[k]);
    }
    return LINREG_OK;
}

/* Summaries. */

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
    const lr_folds folds = f->group;
    lr_reduction *summaries = f->summaries;
    const lr_dataset *data = &f->cv->training.data;
    const lr_folding *folding = &f->cv->folding;
    const size_t count = folds.end - folds.first, width = lr_dataset_width(data);
    const bool together = !folding->listed && width <= MOST_SHARED_WIDTH &&
                          data->rows / folding->folds > data->design.features;
    lr_visitor accumulators[LARGEST_GROUP];
    lr_frame frame;
    if (together) {
        const lr_fold_partition parts = lr_partition_folds(folding, folds);
        const size_t cells = width * width / 2;
        lr_sweep sweep;
        LR_TRY(lr_sweep_parts(f->arena, data, &parts.partition, f->run, f->run->threads,
                              4 * width + cells / 8, cells, &sweep));
        LR_TRY(lr_guess_frame(f->arena, data, sweep.blocks, &frame));
        for (size_t k = 0; k < count; k++)
            LR_TRY(lr_accumulator_init(f->arena, data, sweep.slots, &accumulators[k]));
        LR_TRY(lr_sweep_run(&sweep, &frame, accumulators));
    }
    for (size_t k = 0; k < count; k++) {
        bool reduced = false;
        lr_gram gram;
        if (together)
            LR_TRY(lr_accumulator_read(f->arena, &accumulators[k], data, &frame,
                                       &summaries[k].moments, &gram, &reduced));
        if (reduced)
            LR_TRY(lr_reduce_gram(f->arena, &gram, f->purpose, &summaries[k], &reduced));
        if (reduced)
            continue;
        lr_running alone;
        LR_TRY(lr_running_init(f->arena, data->design.features, data->targets, &alone));
        LR_TRY(add_rows(f, (lr_folds){folds.first + k, folds.first + k + 1}, &alone));
        LR_TRY(lr_running_round(f->arena, &alone, true, &summaries[k]));
    }
    return LINREG_OK;
}

/* A group's summaries and predictors take no more than half of what large data does. */
static size_t group_size(const lr_validation *cv) {
    const lr_dataset *data = &cv->training.data;
    const size_t width = lr_dataset_width(data), room = lr_max(data->rows / 2 * width, GROUP_CELLS);
    const size_t cells = (data->design.features + 16) * (width + cv->count * data->targets);
    return lr_max(lr_min(lr_min(room / cells, LARGEST_GROUP), cv->folding.folds), 1);
}

/* `outside` has the rows of all other folds. */
static linreg_status score_range(fold_job *f, lr_folds folds, bool in_group,
                                 const lr_running *outside) {
    const lr_dataset *data = &f->cv->training.data;
    const size_t count = folds.end - folds.first, middle = folds.first + count / 2;
    if (!in_group && count <= group_size(f->cv)) {
        LR_TRY(open_group(f, folds));
        LR_TRY(summarise_group(f));
        LR_TRY(score_range(f, folds, true, outside));
        return close_group(f);
    }
    if (count == 1) {
        f->fold = folds.first;
        f->training.data = *data;
        lr_reduction rest;
        LR_TRY(lr_running_round(f->arena, outside, true, &rest));
        return fit_fold(f, (size_t)f->summaries[f->fold - f->group.first].moments.rows, &rest);
    }
    const lr_folds halves[] = {{folds.first, middle}, {middle, folds.end}};
    for (size_t half = 0; half < 2; half++) {
        const lr_folds other = halves[1 - half];
        const lr_mark mark = lr_arena_mark(f->arena);
        lr_running others;
        LR_TRY(lr_running_init(f->arena, data->design.features, data->targets, &others));
        lr_running_assign(&others, outside);
        if (!in_group)
            LR_TRY(add_rows(f, other, &others));
        for (size_t fold = other.first; in_group && fold < other.end; fold++)
            LR_TRY(lr_running_merge(f->arena, &others, &f->summaries[fold - f->group.first]));
        LR_TRY(score_range(f, halves[half], in_group, &others));
        lr_arena_rewind(f->arena, mark);
    }
    return LINREG_OK;
}

/* Without summaries, each fold is a group. */
static linreg_status score_selections(fold_job *f) {
    const lr_mark mark = lr_arena_mark(f->arena);
    for (f->fold = 0; f->fold < f->cv->folding.folds; f->fold++) {
        LR_TRY(open_group(f, (lr_folds){f->fold, f->fold + 1}));
        LR_TRY(find_training_rows(f));
        lr_dataset rows;
        LR_TRY(select_folds(f, f->fold, f->fold + 1, &rows));
        LR_TRY(fit_fold(f, rows.present, NULL));
        if (f->any_waits)
            LR_TRY(lr_measure(f->arena, &rows, f->run, &f->summaries->moments, NULL));
        LR_TRY(close_group(f));
        lr_arena_rewind(f->arena, mark);
    }
    return LINREG_OK;
}

static linreg_status score_all(fold_job *f) {
    lr_validation *cv = f->cv;
    const lr_dataset *data = &cv->training.data;
    const size_t scorers = cv->count * (1 + (f->by_summaries ? group_size(cv) : 1));
    f->frame = lr_take_frame(f->arena, lr_dataset_width(data));
    f->work = lr_take(f->arena, data->design.features, sizeof(double));
    f->squares = lr_take(f->arena, data->targets, sizeof(double));
    cv->unconverged = lr_take_zeros(f->arena, cv->count, sizeof(bool));
    cv->scorers = lr_take(f->arena, scorers, sizeof(lr_scorer));
    LR_TRY(f->arena->status);
    f->scorers = cv->scorers + cv->count;
    for (size_t k = 0; k < scorers; k++)
        LR_TRY(lr_scorer_init(f->arena, cv->metric, &cv->training.problem, data, &cv->scorers[k]));
    if (!f->by_summaries)
        return score_selections(f);
    lr_running nothing;
    LR_TRY(lr_running_init(f->arena, data->design.features, data->targets, &nothing));
    return score_range(f, (lr_folds){0, cv->folding.folds}, false, &nothing);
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
    return f.overflowed ? score_all(&(fold_job){arena, cv, f.run, .training = cv->training})
                        : LINREG_OK;
}
