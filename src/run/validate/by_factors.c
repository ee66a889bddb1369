/* Cross-validation from the folds' factors.

   A range of folds is halved again and again, and each half inherits the factor of all the rows
   outside it. A single fold then has its training factor, and nothing was ever subtracted. While a
   range is long, each half is reduced from its rows, so memory doesn't grow with the folds. Once it
   is a *group* of few enough, one pass reduces them all. */
#include "linalg/linalg.h"
#include "run/validate/validation.h"
#include "step/ridge_path.h"
#include "summary/frame.h"

enum {
    LARGEST_GROUP = 32,      /* folds that one pass serves */
    GROUP_CELLS = 1 << 23,   /* that a group may always take, however small the data */
    MOST_SHARED_WIDTH = 256, /* past this, arithmetic outweighs reading the rows for each fold */
    GEMM_COLUMNS = 8         /* from here BLAS makes the predictions, on its own threads */
};

/* Squared errors from a Gram matrix are a difference. They may lose this much to cancellation. */
static const double most_cancellation = 1e5;

/* The first pass over the rows: a reduction of each fold. */

/* Merges the rows of some folds into a reduction. */
static linreg_status absorb_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                                  lr_reduction *into) {
    const lr_mark mark = lr_arena_mark(arena);
    lr_dataset rows;
    lr_reduction part;
    LR_TRY(lr_select_folds(arena, &cv->training.data, &cv->folding, folds, &rows));
    if (rows.present > 0) {
        LR_TRY(lr_reduce(arena, &rows, &cv->training.controls.run, LR_FOR_REFINEMENT, &part));
        LR_TRY(lr_reduction_merge(arena, into, &part));
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

typedef struct {
    size_t count;
    lr_visitor accumulators[LARGEST_GROUP];
    lr_frame frame;
} shared_pass;

static linreg_status measure_together(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                                      shared_pass *pass) {
    const lr_dataset *data = &cv->training.data;
    const lr_run *run = &cv->training.controls.run;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, folds);
    const size_t width = lr_dataset_width(data), cells = width * width / 2;
    lr_sweep sweep;
    LR_TRY(lr_sweep_parts(arena, data, &parts.partition, run, run->threads, 4 * width + cells / 8,
                          cells, &sweep));
    LR_TRY(lr_guess_frame(arena, data, sweep.blocks, &pass->frame));
    for (size_t k = 0; k < pass->count; k++)
        LR_TRY(lr_accumulator_init(arena, data, sweep.slots, &pass->accumulators[k]));
    return lr_sweep_run(&sweep, &pass->frame, pass->accumulators);
}

/* A fold that the shared pass doesn't serve well is read again by itself. */
static linreg_status reduce_folds(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                                  lr_reduction *reductions) {
    const lr_dataset *data = &cv->training.data;
    shared_pass pass = {.count = folds.end - folds.first};
    const bool together = !cv->folding.listed && lr_dataset_width(data) <= MOST_SHARED_WIDTH &&
                          data->rows / cv->folding.folds > data->design.features;
    if (together)
        LR_TRY(measure_together(arena, cv, folds, &pass));
    for (size_t k = 0; k < pass.count; k++) {
        bool reduced = false;
        lr_gram gram;
        if (together)
            LR_TRY(lr_accumulator_read(arena, &pass.accumulators[k], data, &pass.frame,
                                       &reductions[k].moments, &gram, &reduced));
        if (reduced)
            LR_TRY(lr_reduce_gram(arena, &gram, LR_FOR_REFINEMENT, &reductions[k], &reduced));
        if (reduced)
            continue;
        LR_TRY(lr_reduction_init(arena, data->design.features, data->targets, &reductions[k]));
        LR_TRY(absorb_folds(arena, cv, (lr_folds){folds.first + k, folds.first + k + 1},
                            &reductions[k]));
    }
    return LINREG_OK;
}

/* The second pass, for errors that the factors can't give. */

/* What the other folds predict for one: offsets + x w, with a column for each alpha and target. */
typedef struct {
    lr_mat w;
    double *offsets;
} fold_predictor;

static bool is_squared(linreg_metric metric) {
    return metric != LINREG_METRIC_MAE && metric != LINREG_METRIC_MAPE;
}

/* What one slot works with. It has a tally for each column of errors. */
typedef struct {
    lr_mat errors;
    lr_tally *tallies;
} slot_errors;

/* One fold's visitor. The slots and the losses are shared by all the folds. */
typedef struct {
    const fold_predictor *predictor;
    linreg_metric metric;
    slot_errors *slots;
    double *losses;
} error_pass;

static const double *target_of(const lr_block *block, const fold_predictor *predictor,
                               size_t column) {
    const size_t features = predictor->w.rows;
    return lr_col(block->values, features + column % (block->values.cols - features));
}

static void find_errors(const lr_block *block, const fold_predictor *predictor, lr_mat errors) {
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat w = predictor->w, x = lr_part(block->values, 0, 0, errors.rows, w.rows);
    for (size_t k = 0; k < w.cols; k++) {
        kernels->copy(target_of(block, predictor, k), false, x.rows, 1, predictor->offsets[k],
                      lr_col(errors, k));
        for (size_t j = 0; w.cols < GEMM_COLUMNS && j < w.rows; j++)
            kernels->axpy(-lr_col(w, k)[j], lr_col(x, j), lr_col(errors, k), x.rows);
    }
    if (w.cols >= GEMM_COLUMNS)
        lr_gemm(-1, x, LR_AS_IS, w, LR_AS_IS, 1, errors);
}

/* Turns a column of errors into weighted losses, with zeros as the padding. */
static void weigh_errors(linreg_metric metric, const lr_block *block, const double *y,
                         double *errors) {
    const size_t rows = block->count;
    const double *weights = block->weights;
    const bool squared = is_squared(metric);
    for (size_t i = 0; i < rows; i++)
        errors[i] =
            (squared ? errors[i] * errors[i] : fabs(errors[i])) * (weights ? weights[i] : 1);
    for (size_t i = 0; metric == LINREG_METRIC_MAPE && i < rows; i++)
        errors[i] /= weights && weights[i] == 0 ? 1 : fabs(y[i]);
    memset(errors + rows, 0, (block->values.rows - rows) * sizeof(double));
}

static void add_block(void *context, lr_block *block, lr_ahead *ahead, size_t slot) {
    const error_pass *pass = context;
    const fold_predictor *predictor = pass->predictor;
    slot_errors own = pass->slots[slot];
    own.errors.rows = block->values.rows;
    lr_block_round(block);
    find_errors(block, predictor, own.errors);
    for (size_t k = 0; k < own.errors.cols; k++)
        weigh_errors(pass->metric, block, target_of(block, predictor, k), lr_col(own.errors, k));
    lr_kernels()->tally(own.errors, NULL, own.tallies, ahead);
}

static void add_slot(void *context, size_t slot) {
    const error_pass *pass = context;
    const slot_errors *own = &pass->slots[slot];
    for (size_t k = 0; k < own->errors.cols; k++) {
        pass->losses[k] += own->tallies[k].sum;
        own->tallies[k] = (lr_tally){0};
    }
}

/* Adds each column's weighted errors on some folds to `losses`, in the frame's units. */
static linreg_status add_errors(lr_arena *arena, const lr_validation *cv, lr_folds folds,
                                const lr_frame *frame, const fold_predictor *predictors,
                                double *losses) {
    const lr_run *run = &cv->training.controls.run;
    const size_t columns = predictors->w.cols;
    const lr_fold_partition parts = lr_partition_folds(&cv->folding, folds);
    lr_sweep sweep;
    LR_TRY(lr_sweep_parts(arena, &cv->training.data, &parts.partition, run,
                          columns < GEMM_COLUMNS ? run->threads : 1,
                          (4 + columns) * (1 + predictors->w.rows), columns, &sweep));
    slot_errors *slots = lr_take(arena, sweep.slots, sizeof *slots);
    LR_TRY(arena->status);
    const size_t rows = lr_round_up(sweep.blocks->capacity, LR_PAD);
    for (size_t slot = 0; slot < sweep.slots; slot++)
        slots[slot] = (slot_errors){lr_take_mat(arena, rows, columns),
                                    lr_take_zeros(arena, columns, sizeof(lr_tally))};
    LR_TRY(arena->status);
    error_pass passes[LARGEST_GROUP];
    lr_visitor visitors[LARGEST_GROUP];
    for (size_t k = 0; k < parts.partition.parts; k++) {
        passes[k] = (error_pass){&predictors[k], cv->metric, slots, losses};
        visitors[k] = (lr_visitor){add_block, add_slot, &passes[k], LINREG_STAGE_REDUCE};
    }
    return lr_sweep_run(&sweep, frame, visitors);
}

/* Fitting and scoring the folds. */

typedef struct {
    lr_arena *arena;
    const lr_validation *cv;
    size_t features, targets, columns; /* a column for each alpha and target */
    size_t scored;                     /* folds */
    lr_reduction total;                /* of all rows; its scaled units are everything's here */
    double *losses;                    /* for each column */
} factor_job;

typedef struct {
    lr_folds folds;
    lr_reduction reductions[LARGEST_GROUP];
    fold_predictor predictors[LARGEST_GROUP];
    double *losses;
    bool needs_rows; /* the factors can't give the losses */
} group;

/* What turns column j from a part's scaled units into the total's. */
static double rescale(const factor_job *work, const lr_moments *part, size_t j) {
    return work->total.moments.columns[j].scale / part->columns[j].scale;
}

/* And back. It isn't 1 / rescale(), since that can underflow to 0. */
static double rescale_back(const factor_job *work, const lr_moments *part, size_t j) {
    return part->columns[j].scale / work->total.moments.columns[j].scale;
}

static lr_dd mean_of(const factor_job *work, const lr_moments *part, size_t j) {
    return lr_dd_scale(part->columns[j].mean, rescale(work, part, j));
}

/* The point that a fit passes through. */
static lr_dd pivot_of(const factor_job *work, const lr_moments *training, size_t j) {
    return work->cv->training.problem.design.intercept ? mean_of(work, training, j) : lr_dd_of(0);
}

static linreg_status solve_fold(const factor_job *work, const lr_reduction *training, lr_mat w) {
    const lr_validation *cv = work->cv;
    LR_TRY(lr_solve_alphas(work->arena, training, &cv->training.problem, cv->alphas, cv->count, w));
    for (size_t k = 0; k < w.cols; k++) {
        const double target = rescale(work, &training->moments, work->features + k % work->targets);
        for (size_t j = 0; j < w.rows; j++)
            lr_col(w, k)[j] *= target * rescale_back(work, &training->moments, j);
    }
    return LINREG_OK;
}

/* Whether a fold's squared errors are too small beside the terms that they are a difference of. */
static bool cancels(const factor_job *work, const lr_reduction *held_out, const double *w,
                    size_t target, double squares) {
    const lr_moments *moments = &held_out->moments;
    double terms = 0;
    for (size_t k = 0; k <= work->features; k++) {
        const size_t j = k < work->features ? k : k + target;
        const double term =
            moments->columns[j].norm * rescale(work, moments, j) * (k < work->features ? w[k] : 1);
        terms += term * term;
    }
    return held_out->gram_loss > 0 && terms > most_cancellation * squares;
}

/* A fold's squared errors are |z - R w|^2, what its own fit leaves over, and the error at its means
   once for each unit of weight. That last goes under [R z] as one more row. */
static linreg_status add_squared_errors(const factor_job *work, group *members,
                                        const lr_moments *training, const lr_reduction *held_out,
                                        lr_mat w) {
    const lr_moments *moments = &held_out->moments;
    const size_t n = work->features;
    const lr_mat rows = lr_take_mat(work->arena, n + 1, n + work->targets);
    const lr_mat errors = lr_take_mat(work->arena, n + 1, w.cols);
    LR_TRY(work->arena->status);
    for (size_t j = 0; j < rows.cols; j++) {
        lr_kernels()->copy(lr_col(held_out->factor, j), false, n, rescale(work, moments, j), 0,
                           lr_col(rows, j));
        const lr_dd gap = lr_dd_subtract(mean_of(work, moments, j), pivot_of(work, training, j));
        lr_col(rows, j)[n] = sqrt(moments->weight) * gap.hi;
    }
    for (size_t k = 0; k < w.cols; k += work->targets)
        lr_mat_copy(lr_cols(rows, n, work->targets), lr_cols(errors, k, work->targets));
    lr_gemm(-1, lr_cols(rows, 0, n), LR_AS_IS, w, LR_AS_IS, 1, errors);
    const double weight_ratio = work->total.moments.weight_scale / moments->weight_scale;
    for (size_t target = 0; target < work->targets; target++) {
        const double scale = rescale(work, moments, n + target);
        for (size_t k = target; k < w.cols; k += work->targets) {
            const double squares = lr_kernels()->dot(lr_col(errors, k), lr_col(errors, k), n + 1) +
                                   held_out->leftover[target] * scale * scale;
            members->needs_rows |= cancels(work, held_out, lr_col(w, k), target, squares);
            members->losses[k] += squares * weight_ratio;
        }
    }
    return LINREG_OK;
}

/* What the pass over the rows takes from column j. MAPE needs the targets as they are. */
static double shift_of(const factor_job *work, size_t j) {
    const bool raw = j >= work->features && work->cv->metric == LINREG_METRIC_MAPE;
    return raw ? 0 : pivot_of(work, &work->total.moments, j).hi;
}

static double shifted_pivot(const factor_job *work, const lr_moments *training, size_t j) {
    return lr_dd_subtract(pivot_of(work, training, j), lr_dd_of(shift_of(work, j))).hi;
}

static void set_offsets(const factor_job *work, const lr_moments *training,
                        const fold_predictor *predictor) {
    for (size_t k = 0; k < work->columns; k++)
        predictor->offsets[k] = shifted_pivot(work, training, work->features + k % work->targets);
    for (size_t j = 0; j < work->features; j++) {
        const double pivot = shifted_pivot(work, training, j);
        for (size_t k = 0; k < work->columns; k++)
            predictor->offsets[k] -= lr_col(predictor->w, k)[j] * pivot;
    }
}

static linreg_status fit_and_score(factor_job *work, group *members, size_t fold,
                                   const lr_reduction *training) {
    const lr_reduction *held_out = &members->reductions[fold - members->folds.first];
    const fold_predictor *predictor = &members->predictors[fold - members->folds.first];
    if (held_out->moments.rows == 0)
        return LINREG_OK;
    if (training->moments.rows == 0)
        return lr_refuse_fold(fold);
    if (work->total.moments.rows == 0) {
        LR_TRY(lr_reduction_merge(work->arena, &work->total, training));
        LR_TRY(lr_reduction_merge(work->arena, &work->total, held_out));
    }
    LR_TRY(solve_fold(work, training, predictor->w));
    set_offsets(work, &training->moments, predictor);
    return members->needs_rows
               ? LINREG_OK
               : add_squared_errors(work, members, &training->moments, held_out, predictor->w);
}

static linreg_status score_fold(factor_job *work, group *members, size_t fold,
                                const lr_reduction *training) {
    LR_TRY(fit_and_score(work, members, fold, training));
    return lr_report_fold(work->cv, work->scored++);
}

/* Merges the rows of some folds, which are either in the group or, if it is NULL, read now. */
static linreg_status merge_folds(const factor_job *work, const group *members, lr_folds folds,
                                 lr_reduction *into) {
    for (size_t fold = folds.first; members && fold < folds.end; fold++)
        LR_TRY(lr_reduction_merge(work->arena, into,
                                  &members->reductions[fold - members->folds.first]));
    return members ? LINREG_OK : absorb_folds(work->arena, work->cv, folds, into);
}

/* A group's factors and coefficients take no more than half of what large data does. */
static size_t group_size(const factor_job *work) {
    const size_t width = work->features + work->targets;
    const size_t room = lr_max(work->cv->training.data.rows / 2 * width, GROUP_CELLS);
    const size_t fold_cells = work->features * width + (work->features + 1) * work->columns;
    return lr_max(lr_min(room / fold_cells, LARGEST_GROUP), 1);
}

static linreg_status score_group(factor_job *work, lr_folds folds, const lr_reduction *outside);

/* `outside` has the rows of all other folds. `members` is NULL above the size of a group. */
static linreg_status score_folds(factor_job *work, group *members, lr_folds folds,
                                 const lr_reduction *outside) {
    const size_t count = folds.end - folds.first, middle = folds.first + count / 2;
    if (!members && count <= group_size(work))
        return score_group(work, folds, outside);
    if (count == 1)
        return score_fold(work, members, folds.first, outside);
    const lr_folds halves[] = {{folds.first, middle}, {middle, folds.end}};
    for (size_t half = 0; half < 2; half++) {
        const lr_mark mark = lr_arena_mark(work->arena);
        lr_reduction others;
        LR_TRY(lr_reduction_init(work->arena, work->features, work->targets, &others));
        LR_TRY(lr_reduction_merge(work->arena, &others, outside));
        LR_TRY(merge_folds(work, members, halves[1 - half], &others));
        LR_TRY(score_folds(work, members, halves[half], &others));
        lr_arena_rewind(work->arena, mark);
    }
    return LINREG_OK;
}

/* The pass needs strata. Without them, losses of NaN leave the job to refits. */
static linreg_status add_losses_by_rows(factor_job *work, const group *members) {
    if (work->cv->folding.listed) {
        lr_kernels()->fill(NAN, work->losses, work->columns);
        return LINREG_OK;
    }
    const lr_frame frame = lr_moments_frame(work->arena, &work->total.moments, false);
    LR_TRY(work->arena->status);
    for (size_t j = 0; j < work->features + work->targets; j++)
        frame.shifts[j] = shift_of(work, j);
    return add_errors(work->arena, work->cv, members->folds, &frame, members->predictors,
                      work->losses);
}

static linreg_status score_group(factor_job *work, lr_folds folds, const lr_reduction *outside) {
    const size_t count = folds.end - folds.first;
    group members = {.folds = folds,
                     .losses = lr_take_zeros(work->arena, work->columns, sizeof(double)),
                     .needs_rows = !is_squared(work->cv->metric)};
    for (size_t k = 0; k < count; k++)
        members.predictors[k] =
            (fold_predictor){lr_take_mat(work->arena, work->features, work->columns),
                             lr_take_zeros(work->arena, work->columns, sizeof(double))};
    LR_TRY(work->arena->status);
    LR_TRY(reduce_folds(work->arena, work->cv, folds, members.reductions));
    LR_TRY(score_folds(work, &members, folds, outside));
    if (members.needs_rows && work->total.moments.rows > 0)
        return add_losses_by_rows(work, &members);
    lr_kernels()->axpy(1, members.losses, work->losses, work->columns);
    return LINREG_OK;
}

static double score_of(const factor_job *work, size_t target, double loss) {
    const lr_moments *total = &work->total.moments;
    const lr_column *y = &total->columns[work->features + target];
    switch (work->cv->metric) {
    case LINREG_METRIC_MSE:
        return loss / total->weight / y->scale / y->scale;
    case LINREG_METRIC_RMSE:
        return sqrt(loss / total->weight) / y->scale;
    case LINREG_METRIC_MAE:
        return loss / total->weight / y->scale;
    case LINREG_METRIC_MAPE:
        return loss / total->weight;
    default:
        return lr_column_varies(total, work->features + target, true)
                   ? 1 - loss / (y->norm * y->norm)
                   : NAN;
    }
}

linreg_status lr_validate_by_factors(lr_arena *arena, const lr_validation *cv, double *scores) {
    const size_t features = cv->training.data.design.features, targets = cv->training.data.targets;
    LR_TRY(lr_check_factor_size(features, features, targets));
    factor_job work = {.arena = arena,
                       .cv = cv,
                       .features = features,
                       .targets = targets,
                       .columns = cv->count * targets,
                       .losses = lr_take_zeros(arena, cv->count * targets, sizeof(double))};
    lr_reduction nothing;
    LR_TRY(lr_reduction_init(arena, features, targets, &work.total));
    LR_TRY(lr_reduction_init(arena, features, targets, &nothing));
    LR_TRY(score_folds(&work, NULL, (lr_folds){0, cv->folding.folds}, &nothing));
    memset(scores, 0, cv->count * sizeof(double));
    for (size_t k = 0; k < work.columns; k++)
        scores[k / targets] += score_of(&work, k % targets, work.losses[k]) / (double)targets;
    return LINREG_OK;
}
