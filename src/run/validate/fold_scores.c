/* Fitting and scoring the folds.

   On tall data each fold is summarised once, and both the fits and their squared errors come from
   the summaries. A range of folds is halved again and again, and each half inherits the summary of
   all the rows outside it, so that nothing is ever subtracted. While a range is long, each half is
   summarised from its rows, and memory doesn't grow with the folds. Once it is a *group* of few
   enough, one pass summarises them all.

   Other data is fitted from a selection of rows for each fold. Errors that no summary gives come
   from the held-out rows, which are read once for many alphas: those are the targets of one model.
 */
#include "rows/entries.h"
#include "run/validate/validation.h"
#include "summary/moments.h"

enum {
    LARGEST_GROUP = 32,      /* folds that one pass serves */
    GROUP_CELLS = 1 << 23,   /* that a group may always take, however small the data */
    MOST_SHARED_WIDTH = 256, /* past this, arithmetic outweighs reading the rows for each fold */
    WAITING_CELLS = 1 << 20, /* of the coefficients that wait for the rows */
    PREDICTED_CELLS = 1 << 17
};

typedef struct {
    lr_arena *arena;
    lr_validation *cv;
    lr_purpose purpose;
    size_t fold;
    lr_training training;         /* on the other folds, once their rows are needed */
    const lr_reduction *held_out; /* the fold's summary; or NULL */
    lr_scorer *scorers;           /* of the fold, for each alpha */
    double *work, *squares;
    /* The fits that wait for the fold's rows, as the targets of one estimate. */
    size_t waiting, capacity, *indices;
    lr_moments moments;
    lr_estimate estimate;
} folder;

static linreg_status select_folds(const folder *f, size_t first, size_t end, lr_dataset *rows) {
    return lr_select_folds(f->arena, &f->cv->training.data, &f->cv->folding, (lr_folds){first, end},
                           rows);
}

static linreg_status find_training_rows(void *context) {
    folder *f = context;
    return select_folds(f, f->fold + 1, f->fold + f->cv->folding.folds, &f->training.data);
}

/* Adds the errors of a model that has the targets of the fits at `count` alphas. */
static linreg_status score_rows(const folder *f, const linreg_model *model, const size_t *indices,
                                size_t count) {
    const lr_mark mark = lr_arena_mark(f->arena);
    lr_dataset rows;
    LR_TRY(select_folds(f, f->fold, f->fold + 1, &rows));
    const size_t width = count * rows.targets;
    const size_t capacity = lr_min(rows.rows, 1 + PREDICTED_CELLS / width);
    double *predicted = lr_take(f->arena, capacity, width * sizeof(double));
    double *errors = lr_take(f->arena, capacity, rows.targets * sizeof(double));
    const lr_frame frame = lr_take_frame(f->arena, rows.targets);
    lr_mat y = lr_take_mat(f->arena, capacity, rows.targets);
    LR_TRY(f->arena->status);
    for (size_t first = 0; first < rows.rows; first += y.rows) {
        y.rows = lr_min(capacity, rows.rows - first);
        LR_TRY(
            lr_heartbeat(f->arena, (double)y.rows * (double)width * (double)rows.design.features));
        LR_TRY(lr_predict_rows(model, &rows, first, y.rows, predicted));
        lr_view_read(&rows.y, first, frame.scales, frame.shifts, y);
        for (size_t k = 0; k < count; k++) {
            for (size_t t = 0; t < y.cols; t++)
                for (size_t i = 0; i < y.rows; i++)
                    errors[i * y.cols + t] =
                        lr_col(y, t)[i] - predicted[i * width + k * y.cols + t];
            LR_TRY(lr_scorer_add_errors(f->arena, &f->scorers[indices[k]], &rows, first, y.rows,
                                        errors));
        }
    }
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

static linreg_status score_waiting(folder *f) {
    const size_t count = f->waiting;
    lr_problem problem = f->cv->training.problem;
    f->moments.targets = problem.targets *= count;
    f->waiting = 0;
    linreg_model *model;
    LR_TRY(lr_model_of_estimate(&problem, &f->moments, &f->estimate, &model));
    const linreg_status status = score_rows(f, model, f->indices, count);
    linreg_model_free(model);
    return status;
}

static linreg_status wait_for_rows(folder *f, const lr_alpha_fit *fit) {
    const size_t features = fit->moments->features, targets = fit->moments->targets;
    const size_t first = f->waiting * targets;
    lr_column *columns = f->moments.columns;
    f->moments = *fit->moments;
    f->moments.columns = columns;
    if (f->waiting == 0)
        memcpy(columns, fit->moments->columns, features * sizeof *columns);
    memcpy(columns + features + first, fit->moments->columns + features, targets * sizeof *columns);
    memcpy(f->estimate.coefficients + first * features, fit->estimate->coefficients,
           features * targets * sizeof(lr_dd));
    f->indices[f->waiting++] = fit->index;
    return f->waiting == f->capacity ? score_waiting(f) : LINREG_OK;
}

static linreg_status score_fit(void *context, lr_alpha_fit *fit) {
    folder *f = context;
    const linreg_metric metric = f->cv->metric;
    if (!(fit->estimate ? fit->estimate->converged : fit->model->converged)) {
        f->cv->unconverged[fit->index] = true;
        return LINREG_OK;
    }
    if (!fit->estimate)
        return score_rows(f, fit->model, &fit->index, 1);
    const bool is_squared =
        metric == LINREG_METRIC_MSE || metric == LINREG_METRIC_RMSE || metric == LINREG_METRIC_R2;
    if (!is_squared || !f->held_out || !lr_squared_errors(f->held_out, fit, f->work, f->squares))
        return wait_for_rows(f, fit);
    lr_scorer_set_squares(&f->scorers[fit->index], &f->held_out->moments, f->squares);
    return LINREG_OK;
}

/* `others` is the summary of the other folds, or NULL if the training has their rows. */
static linreg_status score_fold(folder *f, size_t rows, const lr_reduction *others) {
    lr_validation *cv = f->cv;
    const lr_alphas job = {cv->alphas, cv->count, score_fit, find_training_rows, f};
    if (rows == cv->training.data.present)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "fold %zu has every row of positive weight, which leaves none to fit",
                       f->fold);
    if (rows > 0)
        LR_TRY(lr_fit_alphas(f->arena, &f->training, others, &job));
    if (f->waiting > 0)
        LR_TRY(score_waiting(f));
    for (size_t k = 0; k < cv->count; k++) {
        if (cv->fold_scores.values) {
            double *score = &lr_col(cv->fold_scores, f->fold)[k];
            if (lr_scorer_result(&f->scorers[k], score) != LINREG_OK)
                *score = NAN;
            lr_col(cv->fold_weights, f->fold)[k] = f->scorers[k].weight.hi;
        }
        lr_scorer_move(&f->scorers[k], &cv->scorers[k]);
    }
    return lr_report_part(&cv->training.controls.run, LINREG_STAGE_VALIDATE, f->fold + 1,
                          cv->folding.folds);
}

/* Summaries. */

/* Merges the rows of some folds into a summary. */
static linreg_status add_rows(const folder *f, lr_folds folds, lr_reduction *into) {
    const lr_mark mark = lr_arena_mark(f->arena);
    lr_dataset rows;
    lr_reduction part;
    LR_TRY(select_folds(f, folds.first, folds.end, &rows));
    if (rows.present > 0) {
        LR_TRY(lr_reduce(f->arena, &rows, &f->training.controls.run, f->purpose, &part));
        LR_TRY(lr_reduction_merge(f->arena, into, &part));
    }
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

/* Folds that go by strata share one pass. One that it doesn't serve well is read again by itself.
 */
static linreg_status summarise_group(const folder *f, lr_folds folds, lr_reduction *summaries) {
    const lr_dataset *data = &f->cv->training.data;
    const lr_folding *folding = &f->cv->folding;
    const lr_run *run = &f->training.controls.run;
    const size_t count = folds.end - folds.first, width = lr_dataset_width(data);
    const bool together = !folding->listed && width <= MOST_SHARED_WIDTH &&
                          data->rows / folding->folds > data->design.features;
    lr_visitor accumulators[LARGEST_GROUP];
    lr_frame frame;
    if (together) {
        const lr_fold_partition parts = lr_partition_folds(folding, folds);
        const size_t cells = width * width / 2;
        lr_sweep sweep;
        LR_TRY(lr_sweep_parts(f->arena, data, &parts.partition, run, run->threads,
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
        LR_TRY(lr_reduction_init(f->arena, data->design.features, data->targets, &summaries[k]));
        LR_TRY(add_rows(f, (lr_folds){folds.first + k, folds.first + k + 1}, &summaries[k]));
    }
    return LINREG_OK;
}

/* A group's summaries take no more than half of what large data does. */
static size_t group_size(const lr_dataset *data) {
    const size_t width = lr_dataset_width(data), room = lr_max(data->rows / 2 * width, GROUP_CELLS);
    return lr_max(lr_min(room / (width * width), LARGEST_GROUP), 1);
}

/* `outside` has the rows of all other folds. `summaries` has one for each of these folds, or is
   NULL above the size of a group. */
static linreg_status score_range(folder *f, lr_folds folds, const lr_reduction *summaries,
                                 const lr_reduction *outside) {
    const lr_dataset *data = &f->cv->training.data;
    const size_t count = folds.end - folds.first, middle = folds.first + count / 2;
    if (!summaries && count <= group_size(data)) {
        lr_reduction *group = lr_take(f->arena, count, sizeof *group);
        LR_TRY(f->arena->status);
        LR_TRY(summarise_group(f, folds, group));
        summaries = group;
    }
    if (count == 1) {
        f->fold = folds.first;
        f->held_out = summaries;
        f->training.data = *data;
        return score_fold(f, (size_t)summaries->moments.rows, outside);
    }
    const lr_folds halves[] = {{folds.first, middle}, {middle, folds.end}};
    for (size_t half = 0; half < 2; half++) {
        const lr_folds own = halves[half], other = halves[1 - half];
        const lr_mark mark = lr_arena_mark(f->arena);
        lr_reduction others;
        LR_TRY(lr_reduction_init(f->arena, data->design.features, data->targets, &others));
        LR_TRY(lr_reduction_merge(f->arena, &others, outside));
        if (!summaries)
            LR_TRY(add_rows(f, other, &others));
        for (size_t fold = other.first; summaries && fold < other.end; fold++)
            LR_TRY(lr_reduction_merge(f->arena, &others, &summaries[fold - folds.first]));
        LR_TRY(
            score_range(f, own, summaries ? summaries + (own.first - folds.first) : NULL, &others));
        lr_arena_rewind(f->arena, mark);
    }
    return LINREG_OK;
}

static linreg_status prepare(folder *f) {
    lr_validation *cv = f->cv;
    const lr_dataset *data = &cv->training.data;
    const size_t features = data->design.features;
    f->capacity = lr_min(cv->count, 1 + WAITING_CELLS / (1 + features) / data->targets);
    f->moments = (lr_moments){features, .targets = f->capacity * data->targets};
    f->moments.columns = lr_take(f->arena, features + f->moments.targets, sizeof(lr_column));
    f->indices = lr_take(f->arena, f->capacity, sizeof(size_t));
    f->work = lr_take(f->arena, features, sizeof(double));
    f->squares = lr_take(f->arena, data->targets, sizeof(double));
    cv->unconverged = lr_take_zeros(f->arena, cv->count, sizeof(bool));
    cv->scorers = lr_take(f->arena, 2 * cv->count, sizeof(lr_scorer));
    LR_TRY(lr_estimate_init(f->arena, &f->moments, LINREG_METHOD_COORDINATE_DESCENT, &f->estimate));
    f->scorers = cv->scorers + cv->count;
    for (size_t k = 0; k < 2 * cv->count; k++)
        LR_TRY(lr_scorer_init(f->arena, cv->metric, &cv->training.problem, data, &cv->scorers[k]));
    return LINREG_OK;
}

/* A summary suits data that has more training rows than features. With many levels it costs more
   than the rows do. */
linreg_status lr_score_folds(lr_arena *arena, lr_validation *cv) {
    const lr_dataset *data = &cv->training.data;
    const size_t folds = cv->folding.folds;
    folder f = {arena, cv, LR_FOR_REFINEMENT, .training = cv->training};
    lr_plan plan;
    LR_TRY(lr_plan_fit(&cv->training, &plan));
    LR_TRY(prepare(&f));
    if (lr_takes_summary(&cv->training, plan) && !lr_suits_entries(data) &&
        data->present - data->present / folds > data->design.features) {
        lr_reduction nothing;
        bool iterates = plan.method->iterate;
        for (size_t k = 0; k < cv->count; k++)
            iterates &= cv->alphas[k] > 0;
        f.purpose = iterates ? LR_FOR_ITERATION : LR_FOR_REFINEMENT;
        LR_TRY(lr_reduction_init(arena, data->design.features, data->targets, &nothing));
        return score_range(&f, (lr_folds){0, folds}, NULL, &nothing);
    }
    const lr_mark mark = lr_arena_mark(arena);
    for (; f.fold < folds; f.fold++) {
        LR_TRY(find_training_rows(&f));
        LR_TRY(score_fold(&f, data->present - f.training.data.present, NULL));
        lr_arena_rewind(arena, mark);
    }
    return LINREG_OK;
}
