/* Every regression of two-stage least squares is among linear combinations of the columns

       U = [exogenous, endogenous, instruments, targets].

   If R is the triangular factor of U and M holds the combinations, R M has the same products as U
   M. So one pass over the rows serves them all, and each is then a small QR and an ordinary step.
   Only a sandwich reads the rows again, through a stage that multiplies them by M. */
#include "effects/instruments.h"

#include "linalg/linalg.h"

#include "terms/names.h"

/* The summary has 12 digits, so a combination of its columns has about this many times their
   rounding error. */
static const double summary_error = 0x1p12;

static size_t width_of(const lr_two_stages *stages) {
    return lr_dataset_width(&stages->training.data);
}

/* Combinations for so many features and targets: the exogenous features, and then zeros. Check the
   arena's status before using them. */
static lr_mat take_combinations(lr_arena *arena, const lr_two_stages *stages, size_t cols) {
    const lr_mat m = lr_take_mat(arena, width_of(stages), cols);
    for (size_t j = 0; m.values && j < stages->exogenous; j++)
        lr_col(m, j)[j] = 1;
    return m;
}

static void keep_columns(lr_mat m, size_t first, size_t end) {
    for (size_t j = first; j < end; j++)
        lr_col(m, j)[j] = 1;
}

/* The summary's column whose units and mean a combination takes. */
static size_t place_of(const lr_two_stages *stages, size_t features, size_t j) {
    return j < features ? j : j - features + stages->summary.moments.features;
}

/* With an intercept a constant makes no difference, so a combination keeps the mean of its place.
 */
static void describe_combination(const lr_two_stages *stages, const double *m, size_t place,
                                 lr_column *column, double *size) {
    const lr_moments *source = &stages->summary.moments;
    const bool intercept = stages->training.problem.design.intercept;
    double mean = 0, plain = 0, mixed = 0;
    size_t terms = 0;
    for (size_t i = 0; i < width_of(stages); i++) {
        const bool centred = intercept && source->columns[i].exact;
        mean += m[i] * source->columns[i].mean.hi;
        plain += fabs(m[i]) * (source->stage ? lr_staged_length(source, source->stage->sizes, i)
                                             : lr_column_length(source, i, centred));
        mixed += fabs(m[i]) * summary_error * lr_column_length(source, i, intercept);
        terms += m[i] != 0;
    }
    *column = source->columns[place];
    column->mean = intercept ? column->mean : lr_dd_of(mean);
    *size = (terms > 1 ? plain + mixed : plain) / sqrt(source->weight) / column->scale;
}

/* No refinement follows, so an exact fit is left with the rounding of the terms that cancel. Its
   residual becomes 0. */
static void round_off_residuals(const lr_two_stages *stages, lr_mat m, lr_solution *solution) {
    const size_t features = solution->system.reduction.moments.features;
    for (size_t t = 0; features + t < m.cols; t++) {
        const lr_dd *w = solution->estimate.coefficients + t * features;
        double terms = 0;
        for (size_t j = 0; j <= features; j++)
            for (size_t i = 0; i < m.rows; i++)
                terms += fabs(j < features ? w[j].hi * lr_col(m, j)[i] : lr_col(m, j + t)[i]) *
                         lr_column_length(&stages->summary.moments, i,
                                          stages->training.problem.design.intercept);
        if (sqrt(solution->estimate.residual_squares[t]) <= lr_rank_noise(features, 0, terms))
            solution->estimate.residual_squares[t] = 0;
    }
}

/* Solves the regression among the combinations in `m`, for the problem in the fit's training. */
static linreg_status solve_combined(lr_arena *arena, const lr_two_stages *stages, lr_mat m,
                                    lr_combined_fit *fit) {
    const lr_reduction *summary = &stages->summary;
    const size_t features = fit->training.problem.design.features, targets = m.cols - features;
    const lr_mat rows = lr_take_mat(arena, summary->factor.rows, m.cols);
    double *sizes = lr_take_zeros(arena, 2 * m.cols, sizeof *sizes);
    lr_reduction reduction;
    LR_TRY(lr_reduction_init(arena, features, targets, &reduction));
    LR_TRY(lr_heartbeat(arena, lr_reflection_flops(m.rows, rows)));
    lr_gemm(1, summary->factor, LR_AS_IS, m, LR_AS_IS, 0, rows);
    lr_column *columns = reduction.moments.columns;
    for (size_t j = 0; j < m.cols; j++) {
        double outside = 0; /* a target's squares that lie outside the summary's features */
        for (size_t t = 0; j >= features && t < summary->moments.targets; t++)
            outside += pow(lr_col(m, j)[summary->moments.features + t], 2) * summary->leftover[t];
        if (j >= features)
            reduction.leftover[j - features] = outside;
        describe_combination(stages, lr_col(m, j), place_of(stages, features, j), &columns[j],
                             &sizes[j]);
        columns[j].norm = hypot(lr_norm(lr_col(rows, j), rows.rows), sqrt(outside));
    }
    const lr_stage *inner = summary->moments.stage;
    fit->stage =
        (lr_stage){.means = inner ? inner->means : NULL, .sizes = sizes, .errors = sizes + m.cols};
    reduction.moments = summary->moments;
    reduction.moments.features = features;
    reduction.moments.targets = targets;
    reduction.moments.columns = columns;
    reduction.moments.stage = &fit->stage;
    reduction.gram_loss = summary->gram_loss;
    LR_TRY(lr_qr_update(arena, reduction.factor, rows, false, reduction.leftover));
    LR_TRY(lr_solve(arena, &reduction, &fit->training.problem, &fit->solution));
    round_off_residuals(stages, m, &fit->solution);
    return LINREG_OK;
}

/* The combinations are made in the block's spare columns, and then moved to their places. */
static bool combine_rows(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    const lr_combined_fit *fit = (const lr_combined_fit *)stage;
    const lr_kernel_set *kernels = lr_kernels();
    const lr_mat u = block->values;
    const size_t wide = data->design.features, features = fit->training.data.design.features;
    const size_t skipped = data->first_target - stage->first_target,
                 count = features - fit->kept + data->targets;
    const bool known = !fit->inner || fit->inner->apply(fit->inner, data, block);
    lr_block_round(block);
    lr_mat_clear(block->low);
    for (size_t k = 0; k < count; k++) {
        const size_t own = k + (fit->kept + k < features ? 0 : skipped);
        double *to = lr_col(u, u.cols + k);
        kernels->fill(fit->constants[own], to, u.rows);
        for (size_t i = 0; i < u.cols; i++) {
            const double weight = lr_col(fit->weights, own)[i < wide ? i : i + skipped];
            if (weight != 0)
                kernels->axpy(weight, lr_col(u, i), to, u.rows);
        }
    }
    for (size_t k = 0; k < count; k++)
        memcpy(lr_col(u, fit->kept + k), lr_col(u, u.cols + k), u.rows * sizeof(double));
    return known;
}

/* Gives a solved fit's rows their stage. It works in the effects' frame if there are any, and `m`
   is turned into that. */
static linreg_status stage_combinations(lr_arena *arena, const lr_two_stages *stages, lr_mat m,
                                        lr_combined_fit *fit) {
    const lr_dataset *source = &stages->training.data;
    const lr_moments *moments = &stages->summary.moments;
    const lr_stage *inner = fit->inner = source->stage;
    const bool intercept = source->design.intercept;
    const lr_frame frame = inner ? inner->frame : lr_moments_frame(arena, moments, intercept);
    fit->kept = stages->exogenous;
    fit->weights = lr_cols(m, fit->kept, m.cols - fit->kept);
    fit->constants = lr_take_zeros(arena, fit->weights.cols, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < fit->weights.cols; k++) {
        const size_t place = place_of(stages, fit->training.problem.design.features, fit->kept + k);
        double *weights = lr_col(fit->weights, k);
        const bool has_lows = intercept && !inner; /* of the means, which the shifts lack */
        fit->constants[k] = has_lows ? moments->columns[place].mean.lo : 0;
        for (size_t i = 0; i < m.rows; i++) {
            fit->constants[k] -= has_lows ? weights[i] * moments->columns[i].mean.lo : 0;
            weights[i] *= moments->columns[i].scale / frame.scales[i] *
                          (frame.scales[place] / moments->columns[place].scale);
        }
    }
    fit->stage.apply = combine_rows;
    fit->stage.source = &source->design;
    fit->stage.frame = frame;
    fit->stage.first_target = source->first_target;
    fit->stage.spare = fit->weights.cols;
    fit->stage.removes_shifts = inner != NULL;
    fit->stage.has_low = inner ? inner->has_low : source->design.powers;
    fit->stage.within = lr_within_of(source);
    fit->training.data.design = fit->training.problem.design;
    fit->training.data.targets = fit->training.problem.targets;
    fit->training.data.stage = &fit->stage;
    return LINREG_OK;
}

/* Solves for the summary's own features and so many targets. */
static linreg_status solve_wide(lr_arena *arena, const lr_two_stages *stages, lr_mat m,
                                lr_combined_fit *fit) {
    LR_TRY(arena->status);
    fit->training = stages->training;
    fit->training.problem.targets = m.cols - stages->summary.moments.features;
    return solve_combined(arena, stages, m, fit);
}

static linreg_status solve_first(lr_arena *arena, const lr_two_stages *stages, size_t k, lr_mat *m,
                                 lr_combined_fit *fit) {
    const size_t wide = stages->summary.moments.features;
    *m = take_combinations(arena, stages, wide + 1);
    LR_TRY(arena->status);
    keep_columns(*m, stages->features, wide);
    lr_col(*m, wide)[stages->exogenous + k] = 1;
    return solve_wide(arena, stages, *m, fit);
}

/* The rank of the exogenous features with the summary's features from `first` up to `end`. */
static linreg_status rank_with(lr_arena *arena, const lr_two_stages *stages, size_t first,
                               size_t end, size_t *rank) {
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat m = take_combinations(arena, stages, stages->summary.moments.features + 1);
    lr_combined_fit fit;
    LR_TRY(arena->status);
    keep_columns(m, first, end);
    LR_TRY(solve_wide(arena, stages, m, &fit));
    *rank = fit.solution.system.basic;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Fails with a message that names a feature's term. */
static linreg_status refuse(lr_arena *arena, const lr_two_stages *stages, size_t feature,
                            const char *what, const char *why) {
    const lr_design *design = &stages->training.problem.design;
    lr_design_part part = {0};
    while (lr_next_part(design, &part) && part.first + part.count <= feature)
        continue;
    lr_layout room = {NULL, 0};
    (void)lr_write_part_name(&room, design, &part);
    room = (lr_layout){lr_take(arena, room.used, 1), 0};
    LR_TRY(arena->status);
    return LR_FAIL(LINREG_ERROR_UNDEFINED, "%s \"%.200s\" %s", what,
                   lr_write_part_name(&room, design, &part), why);
}

/* A term of instruments may have dependent features, as an interaction's empty cells are, but it
   must add something to those before it. */
static linreg_status check_instruments(lr_arena *arena, const lr_two_stages *stages,
                                       size_t whole_rank) {
    const lr_design *design = &stages->training.problem.design;
    size_t rank;
    LR_TRY(rank_with(arena, stages, 0, 0, &rank));
    if (whole_rank == rank + design->features - stages->features)
        return LINREG_OK;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const size_t before = rank;
        if (part.first < stages->features || part.count == 0)
            continue;
        LR_TRY(rank_with(arena, stages, stages->features, part.first + part.count, &rank));
        if (rank == before)
            return refuse(arena, stages, part.first, "the instrument",
                          "adds nothing to the exogenous terms, the absorbed effects and the "
                          "instruments before it");
    }
    return LINREG_OK;
}

/* The combinations for the fitted features, and for the targets as they are. */
static lr_mat take_second_stage(lr_arena *arena, const lr_two_stages *stages) {
    const size_t targets = stages->summary.moments.targets;
    const lr_mat m = take_combinations(arena, stages, stages->features + targets);
    if (m.values)
        lr_mat_copy(stages->fitted, lr_cols(m, stages->exogenous, stages->endogenous));
    for (size_t t = 0; m.values && t < targets; t++)
        lr_col(m, stages->features + t)[stages->summary.moments.features + t] = 1;
    return m;
}

/* The fitted features must be as independent as the features are. */
static linreg_status check_identified(lr_arena *arena, const lr_two_stages *stages,
                                      const lr_system *second) {
    size_t rank = second->basic;
    if (rank < stages->features)
        LR_TRY(rank_with(arena, stages, stages->exogenous, stages->features, &rank));
    if (rank <= second->basic)
        return LINREG_OK;
    size_t j = stages->features - 1;
    while (j > stages->exogenous && second->states[j] == LINREG_STATE_INDEPENDENT)
        j--;
    return refuse(
        arena, stages, j, "the instruments explain nothing of",
        "that the other terms don't: each endogenous term needs an instrument of its own");
}

linreg_status lr_solve_two_stages(lr_arena *arena, const lr_training *training,
                                  lr_two_stages *stages) {
    const lr_design *design = &training->problem.design;
    *stages = (lr_two_stages){*training, .exogenous = design->features - design->endogenous,
                              .endogenous = design->endogenous, .features = design->features};
    lr_training *wide = &stages->training;
    wide->data.design = wide->problem.design = lr_with_instruments(design);
    if (design->instruments < design->endogenous)
        return refuse(
            arena, stages, stages->exogenous + design->instruments,
            "there are too few instruments:", "has none, and each endogenous term needs one");
    LR_TRY(lr_take_out_effects(arena, wide));
    LR_TRY(
        lr_reduce(arena, &wide->data, &training->controls.run, LR_FOR_ESTIMATES, &stages->summary));
    const size_t all = wide->problem.design.features, targets = wide->problem.targets;
    stages->fitted = lr_take_mat(arena, width_of(stages), stages->endogenous);
    stages->residuals = lr_take_mat(arena, width_of(stages), targets);
    const lr_mark mark = lr_arena_mark(arena);
    lr_combined_fit fit;
    lr_mat m;
    for (size_t k = 0; k < stages->endogenous; k++) {
        LR_TRY(solve_first(arena, stages, k, &m, &fit));
        for (size_t j = 0; j < all; j++)
            lr_col(stages->fitted, k)[j] = fit.solution.estimate.coefficients[j].hi;
        if (k == 0)
            LR_TRY(check_instruments(arena, stages, fit.solution.system.basic));
        lr_arena_rewind(arena, mark);
    }
    m = take_second_stage(arena, stages);
    LR_TRY(arena->status);
    fit.training = *training;
    LR_TRY(solve_combined(arena, stages, m, &fit));
    LR_TRY(check_identified(arena, stages, &fit.solution.system));
    for (size_t t = 0; t < targets; t++) {
        lr_col(stages->residuals, t)[all + t] = 1;
        for (size_t j = 0; j < stages->features; j++)
            lr_col(stages->residuals, t)[j] =
                -fit.solution.estimate.coefficients[t * stages->features + j].hi;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_second_stage(lr_arena *arena, const lr_two_stages *stages,
                              const lr_problem *problem, lr_combined_fit *fit) {
    const lr_mat m = take_second_stage(arena, stages);
    LR_TRY(arena->status);
    for (size_t t = 0; t < problem->targets; t++) {
        for (size_t k = 0, j = stages->exogenous; k < stages->endogenous; k++, j++) {
            const double minus_b = lr_col(stages->residuals, t)[j];
            lr_col(m, stages->features + t)[j] = minus_b;
            lr_kernels()->axpy(-minus_b, lr_col(stages->fitted, k), lr_col(m, stages->features + t),
                               m.rows);
        }
    }
    fit->training = stages->training;
    fit->training.problem = *problem;
    LR_TRY(solve_combined(arena, stages, m, fit));
    return stage_combinations(arena, stages, m, fit);
}

linreg_status lr_first_stage(lr_arena *arena, const lr_two_stages *stages, size_t k,
                             lr_combined_fit *fit) {
    lr_mat m;
    LR_TRY(solve_first(arena, stages, k, &m, fit));
    return stage_combinations(arena, stages, m, fit);
}

/* A residual takes the place of an instrument that varies, whose spread a model can measure it by.
 */
linreg_status lr_control_function(lr_arena *arena, const lr_two_stages *stages,
                                  lr_combined_fit *fit) {
    const lr_moments *moments = &stages->summary.moments;
    const lr_mat m = take_combinations(arena, stages, width_of(stages));
    LR_TRY(arena->status);
    keep_columns(m, stages->exogenous, stages->features);
    keep_columns(m, moments->features, m.cols);
    for (size_t k = 0, j = stages->features; k < stages->endogenous && j < moments->features; j++) {
        if (!lr_column_varies(moments, j, stages->training.problem.design.intercept))
            continue;
        lr_col(m, j)[stages->exogenous + k] = 1;
        lr_kernels()->axpy(-1, lr_col(stages->fitted, k++), lr_col(m, j), m.rows);
    }
    LR_TRY(solve_wide(arena, stages, m, fit));
    return stage_combinations(arena, stages, m, fit);
}

linreg_status lr_explain_residuals(lr_arena *arena, const lr_two_stages *stages,
                                   lr_combined_fit *fit) {
    const size_t all = stages->summary.moments.features;
    const lr_mat m = take_combinations(arena, stages, width_of(stages));
    LR_TRY(arena->status);
    keep_columns(m, stages->features, all);
    lr_mat_copy(stages->residuals, lr_cols(m, all, stages->residuals.cols));
    return solve_wide(arena, stages, m, fit);
}
