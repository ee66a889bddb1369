/* Cross-validation from the folds' factors.

   A range of folds is halved again and again, and each half inherits the factor of all the rows
   outside it. A single fold then has its training factor, and nothing was ever subtracted. While a
   range is long, each half is reduced from its rows, so memory doesn't grow with the folds. Once it
   is a *group* of few enough, one pass reduces them all. */
#include "linalg/linalg.h"
#include "run/validate/fold_passes.h"
#include "step/ridge_path.h"

enum {
    GROUP_CELLS = 1 << 23 /* that a group may always take, however small the data */
};

/* Squared errors from a Gram matrix are a difference. They may lose this much to cancellation. */
static const double most_cancellation = 1e5;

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
    lr_reduction reductions[LR_LARGEST_GROUP];
    lr_predictor predictors[LR_LARGEST_GROUP];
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
                        const lr_predictor *predictor) {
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
    const lr_predictor *predictor = &members->predictors[fold - members->folds.first];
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
    return members ? LINREG_OK : lr_absorb_folds(work->arena, work->cv, folds, into);
}

/* A group's factors and coefficients take no more than half of what large data does. */
static size_t group_size(const factor_job *work) {
    const size_t width = work->features + work->targets;
    const size_t room = lr_max(work->cv->training.data.rows / 2 * width, GROUP_CELLS);
    const size_t fold_cells = work->features * width + (work->features + 1) * work->columns;
    return lr_max(lr_min(room / fold_cells, LR_LARGEST_GROUP), 1);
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

static linreg_status add_losses_by_rows(factor_job *work, const group *members) {
    const lr_frame frame = lr_moments_frame(work->arena, &work->total.moments, false);
    LR_TRY(work->arena->status);
    for (size_t j = 0; j < work->features + work->targets; j++)
        frame.shifts[j] = shift_of(work, j);
    return lr_add_errors(work->arena, work->cv, members->folds, &frame, members->predictors,
                         work->losses);
}

static linreg_status score_group(factor_job *work, lr_folds folds, const lr_reduction *outside) {
    const size_t count = folds.end - folds.first;
    group members = {.folds = folds,
                     .losses = lr_take_zeros(work->arena, work->columns, sizeof(double)),
                     .needs_rows = !lr_is_squared(work->cv->metric)};
    for (size_t k = 0; k < count; k++)
        members.predictors[k] =
            (lr_predictor){lr_take_mat(work->arena, work->features, work->columns),
                           lr_take_zeros(work->arena, work->columns, sizeof(double))};
    LR_TRY(work->arena->status);
    LR_TRY(lr_reduce_folds(work->arena, work->cv, folds, members.reductions));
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
