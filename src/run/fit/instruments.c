/* Two-stage least squares. Each of its regressions is among linear combinations of the columns

       U = [exogenous, endogenous, instruments, targets].

   If R is the triangular factor of U and M holds the combinations, R M has the same products as
   U M. So one pass over the rows serves them all, and each is then a small QR and an ordinary step.
   They all have the exogenous features, and a feature that takes no part is 0.

   - A first stage is an endogenous feature on the instruments. Wald's test of those says whether
     they are weak.
   - The second is y - (X - fitted X) b on the fitted X. That has the coefficients b and the
     residuals y - X b, so all of its inference is that of two-stage least squares.
   - Wu and Hausman's test is Wald's for adding the first stages' residuals to X.
   - Sargan's is n R^2 of the residuals on the instruments.

   Refinement reads the rows again, and so does a sandwich, through a stage that multiplies by M. */
#include "run/fit/instruments.h"

#include "infer/applies.h"
#include "infer/sandwich.h"
#include "infer/wald.h"
#include "linalg/linalg.h"
#include "model/assemble.h"
#include "model/effects.h"
#include "model/instruments.h"
#include "terms/names.h"
#include "terms/parts.h"

/* The summary has 12 digits, so a combination of its columns has about this many times their
   rounding error. */
static const double summary_error = 0x1p12;

/* A correction changes the residuals by about 2^-46 of y, which the squares from before it miss. So
   under this share of y they are added up again, to keep 12 digits. */
static const double least_residual = 0x1p-5;

typedef struct {
    lr_training training;         /* its features go on with the instruments */
    const lr_summed_rows *summed; /* or NULL */
    lr_reduction summary;
    size_t exogenous, features, all, width; /* where the four kinds of columns end */
    /* Combinations, in the summary's scaled units. */
    lr_mat fitted;    /* each endogenous feature's first-stage fit */
    lr_mat residuals; /* each target's y - X b; or y, until b is known */
} two_stages;

/* It can't be moved once it is solved. */
typedef struct {
    lr_stage stage;
    const two_stages *stages;
    lr_mat m;          /* for its features and then its targets */
    double *constants; /* that the stage adds to each */
    lr_training training;
    lr_solution solution;
} regression;

/* Starts a regression with the exogenous features and those from `first` up to `end`. Its other
   features, and its targets, are 0. */
static linreg_status start(lr_arena *arena, const two_stages *stages, size_t first, size_t end,
                           size_t targets, regression *fit) {
    *fit = (regression){.stages = stages,
                        .m = lr_take_mat(arena, stages->width, stages->all + targets),
                        .training = stages->training};
    fit->training.problem.targets = fit->training.data.targets = targets;
    for (size_t j = 0; fit->m.values && j < stages->all; j++)
        lr_col(fit->m, j)[j] = j < stages->exogenous || (j >= first && j < end);
    return arena->status;
}

/* The summary's column whose units a combination takes. With an intercept a constant makes no
   difference, so it takes that column's mean too. */
static size_t place_of(const regression *fit, size_t j) {
    const size_t features = fit->training.problem.design.features;
    return j < features ? j : j - features + fit->stages->all;
}

/* Returns the size that its rounding follows. */
static double describe_combination(const regression *fit, size_t j, lr_column *column) {
    const lr_moments *source = &fit->stages->summary.moments;
    const bool intercept = fit->training.problem.design.intercept;
    const double *m = lr_col(fit->m, j);
    /* A first-stage fit has errors in proportion to its feature, however little it explains. */
    const bool is_fitted = j < fit->stages->features && m[j] == 0;
    double mean = 0, plain = 0,
           mixed = is_fitted ? summary_error * lr_column_length(source, j, intercept) : 0;
    size_t terms = is_fitted;
    for (size_t i = 0; i < fit->m.rows; i++) {
        const bool centred = intercept && source->columns[i].exact;
        mean += m[i] * source->columns[i].mean.hi;
        plain += fabs(m[i]) * (source->stage ? lr_staged_length(source, source->stage->sizes, i)
                                             : lr_column_length(source, i, centred));
        mixed += fabs(m[i]) * summary_error * lr_column_length(source, i, intercept);
        terms += m[i] != 0;
    }
    *column = source->columns[place_of(fit, j)];
    column->mean = intercept ? column->mean : lr_dd_of(mean);
    return (terms > 1 ? plain + mixed : plain) / sqrt(source->weight) / column->scale;
}

/* An exact fit is left with the rounding of the terms that cancel. Its residual becomes 0. */
static void round_off_residuals(regression *fit) {
    const lr_design *design = &fit->training.problem.design;
    const lr_estimate *estimate = &fit->solution.estimate;
    for (size_t t = 0, features = design->features; features + t < fit->m.cols; t++) {
        const lr_dd *w = estimate->coefficients + t * features;
        double terms = 0;
        for (size_t j = 0; j <= features; j++)
            for (size_t i = 0; i < fit->m.rows; i++)
                terms +=
                    fabs(j < features ? w[j].hi * lr_col(fit->m, j)[i] : lr_col(fit->m, j + t)[i]) *
                    lr_column_length(&fit->stages->summary.moments, i, design->intercept);
        if (sqrt(estimate->residual_squares[t]) <= lr_rank_noise(features, 0, terms))
            estimate->residual_squares[t] = 0;
    }
}

static linreg_status solve(lr_arena *arena, regression *fit) {
    const lr_reduction *summary = &fit->stages->summary;
    const lr_mat m = fit->m, rows = lr_take_mat(arena, summary->factor.rows, m.cols);
    const size_t features = fit->training.problem.design.features;
    double *sizes = lr_take_zeros(arena, 2 * m.cols, sizeof *sizes);
    lr_reduction reduction;
    LR_TRY(lr_reduction_init(arena, features, m.cols - features, &reduction));
    LR_TRY(lr_progress(arena, lr_reflection_flops(m.rows, rows)));
    lr_gemm(1, summary->factor, LR_AS_IS, m, LR_AS_IS, 0, rows);
    lr_column *columns = reduction.moments.columns;
    for (size_t j = 0; j < m.cols; j++) {
        double outside = 0; /* a target's squares that lie outside the summary's features */
        for (size_t t = 0; j >= features && t < summary->moments.targets; t++)
            reduction.leftover[j - features] = outside +=
                pow(lr_col(m, j)[fit->stages->all + t], 2) * summary->leftover[t];
        sizes[j] = describe_combination(fit, j, &columns[j]);
        columns[j].norm = hypot(lr_norm(lr_col(rows, j), rows.rows), sqrt(outside));
    }
    const lr_stage *inner = summary->moments.stage;
    fit->stage = (lr_stage){.means = inner ? inner->means : NULL,
                            .sizes = sizes,
                            .errors = sizes + m.cols,
                            .within = lr_within_of(&fit->stages->training.data)};
    reduction.moments = summary->moments;
    reduction.moments.features = features;
    reduction.moments.targets = m.cols - features;
    reduction.moments.columns = columns;
    reduction.moments.stage = &fit->stage;
    reduction.gram_loss = summary->gram_loss;
    LR_TRY(lr_qr_update(arena, reduction.factor, rows, false, reduction.leftover));
    LR_TRY(lr_solve(arena, &reduction, &fit->training.problem, &fit->solution));
    round_off_residuals(fit);
    return LINREG_OK;
}

/* The combinations are made in the block's spare columns, and then moved to their places. A
   narrowed dataset skips some targets. */
static bool combine_rows(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    const regression *fit = (const regression *)stage;
    const lr_stage *inner = fit->stages->training.data.stage;
    const lr_mat u = block->values;
    const size_t first = fit->stages->exogenous, features = fit->training.data.design.features;
    const size_t skipped = data->first_target - stage->first_target;
    const bool known = !inner || inner->apply(inner, data, block);
    lr_block_round(block);
    lr_mat_clear(block->low);
    const lr_mat made = lr_cols(u, u.cols, features + data->targets - first);
    for (size_t k = 0; k < made.cols; k++) {
        const size_t j = first + k + (first + k < features ? 0 : skipped);
        lr_kernels()->fill(fit->constants[j], lr_col(made, k), u.rows);
        for (size_t i = 0; i < u.cols; i++) {
            const double weight = lr_col(fit->m, j)[i < fit->stages->all ? i : i + skipped];
            if (weight != 0)
                lr_kernels()->axpy(weight, lr_col(u, i), lr_col(made, k), u.rows);
        }
    }
    lr_mat_copy(made, lr_cols(u, first, made.cols));
    return known;
}

/* Gives a solved regression's rows their stage. It works in the effects' frame if there are any,
   and the combinations are turned into that. */
static linreg_status add_stage(lr_arena *arena, regression *fit) {
    const lr_dataset *source = &fit->stages->training.data;
    const lr_column *columns = fit->stages->summary.moments.columns;
    const lr_stage *inner = source->stage;
    const bool centred = source->design.intercept && !inner; /* by shifts that lack the low parts */
    const lr_frame frame =
        inner ? inner->frame : lr_moments_frame(arena, &fit->stages->summary.moments, centred);
    fit->constants = lr_take(arena, fit->m.cols, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = fit->stages->exogenous; j < fit->m.cols; j++) {
        const size_t place = place_of(fit, j);
        double *m = lr_col(fit->m, j), low = columns[place].mean.lo;
        for (size_t i = 0; i < fit->m.rows; i++) {
            low -= m[i] * columns[i].mean.lo;
            m[i] *=
                columns[i].scale / frame.scales[i] * (frame.scales[place] / columns[place].scale);
        }
        fit->constants[j] = centred ? low : 0;
    }
    fit->stage.apply = combine_rows;
    fit->stage.source = &source->design;
    fit->stage.frame = frame;
    fit->stage.first_target = source->first_target;
    fit->stage.spare = fit->m.cols - fit->stages->exogenous;
    fit->stage.removes_shifts = inner != NULL;
    fit->stage.has_low = inner ? inner->has_low : source->design.powers;
    fit->training.data.design = fit->training.problem.design;
    fit->training.data.stage = &fit->stage;
    return LINREG_OK;
}

/* For the endogenous feature j. */
static linreg_status solve_first_stage(lr_arena *arena, const two_stages *stages, size_t j,
                                       regression *fit) {
    LR_TRY(start(arena, stages, stages->features, stages->all, 1, fit));
    lr_col(fit->m, stages->all)[j] = 1;
    return solve(arena, fit);
}

static linreg_status solve_second_stage(lr_arena *arena, const two_stages *stages,
                                        const lr_problem *problem, regression *fit) {
    LR_TRY(start(arena, stages, 0, 0, problem->targets, fit));
    fit->training.problem = *problem;
    fit->m.cols = stages->features + problem->targets;
    lr_mat_copy(stages->fitted, lr_cols(fit->m, stages->exogenous, stages->fitted.cols));
    for (size_t t = 0; t < problem->targets; t++) {
        double *m = lr_col(fit->m, stages->features + t);
        m[stages->all + t] = 1;
        for (size_t j = stages->exogenous; j < stages->features; j++) {
            m[j] = lr_col(stages->residuals, t)[j];
            lr_kernels()->axpy(-m[j], lr_col(fit->m, j), m, stages->width);
        }
    }
    return solve(arena, fit);
}

/* The rank of the exogenous features with those from `first` up to `end`. */
static linreg_status rank_with(lr_arena *arena, const two_stages *stages, size_t first, size_t end,
                               size_t *rank) {
    const lr_mark mark = lr_arena_mark(arena);
    regression fit;
    LR_TRY(start(arena, stages, first, end, 1, &fit));
    LR_TRY(solve(arena, &fit));
    *rank = fit.solution.system.basic;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Fails with a message that names a feature's term. */
static linreg_status refuse(lr_arena *arena, const two_stages *stages, size_t feature,
                            const char *what, const char *why) {
    const lr_design *design = &stages->training.problem.design;
    const lr_design_part part = lr_part_of_feature(design, feature);
    lr_layout room = {NULL, 0};
    (void)lr_write_part_name(&room, design, &part);
    room = (lr_layout){lr_take(arena, room.used, 1), 0};
    LR_TRY(arena->status);
    return LR_FAIL(LINREG_ERROR_UNDEFINED, "%s \"%.200s\" %s", what,
                   lr_write_part_name(&room, design, &part), why);
}

/* A term of instruments may have dependent features, as an interaction's empty cells are, but it
   must add something to those before it. */
static linreg_status check_instruments(lr_arena *arena, const two_stages *stages,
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

/* The fitted features must be as independent as the features are. */
static linreg_status check_identified(lr_arena *arena, const two_stages *stages,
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

/* Takes the summary of a training that is widened, and finds the first stages and b. */
static linreg_status solve_both_stages(lr_arena *arena, const lr_problem *problem,
                                       two_stages *stages) {
    const lr_design *design = &problem->design;
    stages->exogenous = design->features - design->endogenous;
    stages->features = design->features;
    stages->all = stages->summary.moments.features;
    stages->width = stages->all + problem->targets;
    if (design->instruments < design->endogenous)
        return refuse(
            arena, stages, stages->exogenous + design->instruments,
            "there are too few instruments:", "has none, and each endogenous term needs one");
    stages->fitted = lr_take_mat(arena, stages->width, design->endogenous);
    stages->residuals = lr_take_mat(arena, stages->width, problem->targets);
    const lr_mark mark = lr_arena_mark(arena);
    regression fit;
    for (size_t k = 0; k < design->endogenous; k++) {
        LR_TRY(solve_first_stage(arena, stages, stages->exogenous + k, &fit));
        for (size_t j = 0; j < stages->all; j++)
            lr_col(stages->fitted, k)[j] = fit.solution.estimate.coefficients[j].hi;
        if (k == 0)
            LR_TRY(check_instruments(arena, stages, fit.solution.system.basic));
        lr_arena_rewind(arena, mark);
    }
    LR_TRY(solve_second_stage(arena, stages, problem, &fit));
    LR_TRY(check_identified(arena, stages, &fit.solution.system));
    for (size_t t = 0; t < problem->targets; t++) {
        lr_col(stages->residuals, t)[stages->all + t] = 1;
        for (size_t j = 0; j < stages->features; j++)
            lr_col(stages->residuals, t)[j] =
                -fit.solution.estimate.coefficients[t * stages->features + j].hi;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Adds up U^T e in double-double, for e = y - X b, less the fitted values of `explained` if any. */
static linreg_status add_up_residuals(lr_arena *arena, const regression *second,
                                      const lr_estimate *explained, lr_residuals *sums) {
    const two_stages *stages = second->stages;
    const lr_estimate *b = &second->solution.estimate;
    const size_t count = stages->all * stages->residuals.cols;
    lr_solution wide = {
        {.reduction = stages->summary, .problem = &stages->training.problem},
        .estimate = {.coefficients = lr_take(arena, count, sizeof(lr_dd)), .offsets = b->offsets}};
    LR_TRY(lr_residuals_init(arena, &stages->summary.moments, sums));
    for (size_t cell = 0; cell < count; cell++) {
        const size_t t = cell / stages->all, j = cell % stages->all;
        wide.estimate.coefficients[cell] = lr_dd_add(
            j < stages->features ? b->coefficients[t * stages->features + j] : lr_dd_of(0),
            explained ? explained->coefficients[cell] : lr_dd_of(0));
    }
    if (stages->summed)
        stages->summed->find_residuals(stages->summed->context, &wide, sums);
    return stages->summed ? LINREG_OK
                          : lr_residuals_add(arena, &wide, &stages->training.data,
                                             &stages->training.controls.run, sums);
}

/* The second stage's gradient is (fitted X)^T r. Let e be what the instruments Z leave of r, and
   Z P the fitted X. Then it is X^T (r - e) + P^T Z^T e, and since Z^T e is nearly 0, the errors in
   P and e reach it only as their product. With no instrument to spare, e is r. */
static linreg_status correct(lr_arena *arena, const lr_estimate *explained, regression *second) {
    const two_stages *stages = second->stages;
    const lr_column *columns = stages->summary.moments.columns;
    lr_residuals of_r, of_e, sums;
    LR_TRY(add_up_residuals(arena, second, NULL, &of_r));
    of_e = of_r;
    if (explained)
        LR_TRY(add_up_residuals(arena, second, explained, &of_e));
    double *offsets = lr_take_zeros(arena, stages->all, sizeof *offsets); /* means less shifts */
    LR_TRY(lr_residuals_init(arena, &second->solution.system.reduction.moments, &sums));
    for (size_t i = 0; stages->training.problem.design.intercept && i < stages->all; i++)
        offsets[i] = columns[i].mean.hi - lr_exact_shift(&columns[i]);
    for (size_t t = 0; t < stages->residuals.cols; t++) {
        const lr_dd *r = of_r.gradients + t * (stages->all + 1),
                    *e = of_e.gradients + t * (stages->all + 1);
        lr_dd *gradient = sums.gradients + t * (stages->features + 1);
        for (size_t j = 0; j < stages->features; j++) {
            double small = offsets[j] * e[stages->all].hi;
            for (size_t i = 0; i < stages->all; i++)
                small += lr_col(second->m, j)[i] * (e[i].hi - offsets[i] * e[stages->all].hi);
            gradient[j] = j < stages->exogenous
                              ? r[j]
                              : lr_dd_add(lr_dd_subtract(r[j], e[j]), lr_dd_of(small));
        }
        gradient[stages->features] = r[stages->all];
    }
    sums.squares = of_r.squares;
    return lr_correct(arena, &sums, &second->solution);
}

static linreg_status refine(lr_arena *arena, const lr_estimate *explained, regression *second) {
    const lr_moments *moments = &second->stages->summary.moments;
    bool again = false;
    for (size_t t = 0; t < moments->targets; t++)
        again |= sqrt(second->solution.estimate.residual_squares[t]) <
                 least_residual * moments->columns[moments->features + t].norm;
    for (size_t round = 0; round <= again || !second->solution.settled; round++)
        LR_TRY(correct(arena, explained, second));
    round_off_residuals(second);
    return LINREG_OK;
}

/* Tests, for each target, that the features in the places of the instruments can be dropped. */
static linreg_status test_regression(lr_arena *arena, regression *fit, linreg_test *tests) {
    linreg_model *model;
    LR_TRY(add_stage(arena, fit));
    LR_TRY(lr_model_of_solution(&fit->solution, &model));
    linreg_status status = lr_restore_effects(arena, &fit->training, model);
    status = status ? status : lr_add_sandwich(arena, &fit->training, model);
    for (size_t t = 0; !status && t < model->problem.targets; t++)
        status =
            lr_test_features(arena, lr_covariance_of(model, t), fit->stages->features, &tests[t]);
    linreg_model_free(model);
    return status;
}

/* A first stage's residual takes the place of an instrument that varies, whose spread a model can
   measure it by. */
static linreg_status test_exogeneity(lr_arena *arena, const two_stages *stages,
                                     linreg_test *tests) {
    regression fit;
    LR_TRY(start(arena, stages, 0, stages->features, stages->residuals.cols, &fit));
    for (size_t j = stages->all; j < stages->width; j++)
        lr_col(fit.m, j)[j] = 1;
    for (size_t k = 0, j = stages->features; k < stages->fitted.cols && j < stages->all; j++) {
        if (!lr_column_varies(&stages->summary.moments, j, fit.training.problem.design.intercept))
            continue;
        lr_col(fit.m, j)[stages->exogenous + k] = 1;
        lr_kernels()->axpy(-1, lr_col(stages->fitted, k++), lr_col(fit.m, j), stages->width);
    }
    LR_TRY(solve(arena, &fit));
    return test_regression(arena, &fit, tests);
}

/* `explained` is the regression of the residuals on the instruments. */
static linreg_status complete_model(lr_arena *arena, const regression *explained,
                                    linreg_model *model) {
    const two_stages *stages = explained->stages;
    lr_restore_moments(&stages->summary.moments, model);
    LR_TRY(lr_model_find_empty_cells(model));
    if (!lr_model_is_classical(model) || stages->summed)
        return LINREG_OK;
    linreg_test *tests = model->instrument_tests =
        lr_allocate(lr_instrument_test_count(model), sizeof *tests);
    if (!tests)
        return LINREG_ERROR_MEMORY;
    const double df = (double)(explained->solution.system.basic - model->factor.rows);
    for (size_t t = 0; t < model->problem.targets; t++) {
        const double squares = explained->solution.explained_squares[t];
        const double r2 = squares / (squares + explained->solution.estimate.residual_squares[t]);
        *lr_instrument_test(model, t, LINREG_INSTRUMENTS_SARGAN, 0) =
            lr_chi_square_test(model->fits[t].residual > 0 ? (double)model->rows * r2 : NAN, df);
    }
    for (size_t j = stages->exogenous; j < stages->features; j++) {
        const lr_mark mark = lr_arena_mark(arena);
        regression fit;
        LR_TRY(solve_first_stage(arena, stages, j, &fit));
        LR_TRY(test_regression(arena, &fit, tests++));
        lr_arena_rewind(arena, mark);
    }
    return test_exogeneity(arena, stages, tests);
}

linreg_status lr_fit_instrumented(lr_arena *arena, lr_training *training,
                                  const lr_summed_rows *summed, linreg_model **model) {
    two_stages *stages = lr_take(arena, 1, sizeof *stages);
    regression *second = lr_take(arena, 1, sizeof *second), explained;
    LR_TRY(arena->status);
    lr_training *wide = &stages->training;
    *wide = *training;
    wide->data.design = wide->problem.design = lr_with_instruments(&training->problem.design);
    LR_TRY(lr_take_out_effects(arena, wide));
    stages->summed = summed;
    if (summed)
        stages->summary = *summed->summary;
    else
        LR_TRY(
            lr_reduce(arena, &wide->data, &wide->controls.run, LR_FOR_ESTIMATES, &stages->summary));
    LR_TRY(solve_both_stages(arena, &training->problem, stages));
    LR_TRY(solve_second_stage(arena, stages, &training->problem, second));
    LR_TRY(start(arena, stages, stages->features, stages->all, wide->problem.targets, &explained));
    lr_mat_copy(stages->residuals, lr_cols(explained.m, stages->all, wide->problem.targets));
    LR_TRY(solve(arena, &explained));
    const bool spare = explained.solution.system.basic > second->solution.system.basic;
    if (training->controls.refine)
        LR_TRY(refine(arena, spare ? &explained.solution.estimate : NULL, second));
    LR_TRY(add_stage(arena, second));
    LR_TRY(lr_model_of_solution(&second->solution, model));
    training->data = second->training.data;
    return lr_keep_model_if(complete_model(arena, &explained, *model), model);
}

size_t linreg_model_endogenous(const linreg_model *model) {
    return model ? model->problem.design.endogenous : 0;
}

linreg_status linreg_model_instrument_test(const linreg_model *model, size_t target,
                                           linreg_instrument_test kind, size_t term,
                                           linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    LR_REQUIRE(out);
    const size_t features = model->problem.design.features,
                 endogenous = model->problem.design.endogenous;
    if ((unsigned)kind > LINREG_INSTRUMENTS_SARGAN)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no test of instruments %d", (int)kind);
    if (!model->instrument_tests)
        return LR_FAIL(
            LINREG_ERROR_UNSUPPORTED,
            "the model has no instruments: name them in its formula, as in y ~ x | price ~ cost");
    if (kind == LINREG_INSTRUMENTS_WEAK && (term > features || term + endogenous <= features))
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "term %zu is not endogenous: those are the terms from %zu to %zu", term,
                       features - endogenous + 1, features);
    *out = *lr_instrument_test(model, target, kind, term);
    return LINREG_OK;
}
