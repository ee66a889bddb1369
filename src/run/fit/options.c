#include "run/fit/options.h"

#include "linalg/linalg.h"
#include "model/methods.h"
#include "terms/formula.h"

#include <math.h>
#include <stdlib.h>

static const linreg_options defaults = {.problem.design = {.degree = 1, .intercept = true},
                                        .controls.refine = true};

const linreg_options *lr_options_or_defaults(const linreg_options *options) {
    return options ? options : &defaults;
}

linreg_status lr_options_begin(const linreg_options *options, size_t columns, size_t targets,
                               lr_problem *problem) {
    const size_t described = options->columns.count, named = options->targets.count;
    if (described > 0 && described != columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the options describe %zu",
                       columns, described);
    if (named > 0 && named != targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "there are %zu targets, but the options name %zu",
                       targets, named);
    *problem = options->problem;
    problem->targets = targets;
    lr_design *design = &problem->design;
    design->columns = columns;
    design->attributes = described ? options->columns.items : NULL;
    design->formula = options->formula;
    design->target_names = (lr_attribute_list){options->targets.items, named};
    design->cluster_names = (lr_attribute_list){options->clusters.items, options->clusters.count};
    return LINREG_OK;
}

linreg_status lr_options_open(lr_arena *arena, const linreg_options *options, size_t columns,
                              size_t targets, lr_problem *problem) {
    LR_TRY(lr_options_begin(options, columns, targets, problem));
    LR_TRY(lr_apply_formula(arena, &problem->design));
    LR_TRY(lr_design_complete(&problem->design));
    return lr_check_problem(problem);
}

lr_run lr_options_run(const linreg_options *options) {
    lr_run run = options->controls.run;
    if (run.threads == 0)
        run.threads = lr_blas_threads();
    return run;
}

linreg_status linreg_options_new(linreg_options **options) {
    LR_REQUIRE(options);
    *options = lr_allocate(1, sizeof defaults);
    if (!*options)
        return LINREG_ERROR_MEMORY;
    **options = defaults;
    return LINREG_OK;
}

void linreg_options_free(linreg_options *options) {
    if (!options)
        return;
    if (options->store)
        lr_arena_free(options->store);
    free(options->store);
    free(options->formula);
    free(options->feature_names);
    free(options->problem.constraints.values);
    free(options->problem.penalty.factors);
    free(options->controls.start.values);
    free(options);
}

linreg_status lr_check_range(const char *name, double value, double least, double most) {
    if (value >= least && value <= most && isfinite(value))
        return LINREG_OK;
    if (isinf(most))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is %g, but must be finite and at least %g", name,
                       value, least);
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "%s is %g, but must be from %g to %g", name, value, least,
                   most);
}

linreg_status linreg_options_set_intercept(linreg_options *options, bool fit_intercept) {
    LR_REQUIRE(options);
    options->problem.design.intercept = fit_intercept;
    return LINREG_OK;
}

linreg_status linreg_options_set_degree(linreg_options *options, size_t degree) {
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the degree", (double)degree, 1, LR_MOST_DEGREE));
    options->problem.design.degree = degree;
    return LINREG_OK;
}

static linreg_status set_penalty(linreg_options *options, lr_penalty_kind kind, double alpha,
                                 double l1_ratio) {
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("alpha", alpha, 0, INFINITY));
    LR_TRY(lr_check_range("l1_ratio", l1_ratio, 0, 1));
    lr_penalty *penalty = &options->problem.penalty;
    penalty->kind = kind;
    penalty->alpha = alpha;
    penalty->l1_ratio = l1_ratio;
    return LINREG_OK;
}

linreg_status linreg_options_set_ridge(linreg_options *options, double alpha) {
    LR_HOLD_FLOATS();
    return set_penalty(options, LR_PENALTY_RIDGE, alpha, 0);
}

linreg_status linreg_options_set_elastic_net(linreg_options *options, double alpha,
                                             double l1_ratio) {
    LR_HOLD_FLOATS();
    return set_penalty(options, LR_PENALTY_ELASTIC_NET, alpha, l1_ratio);
}

linreg_status linreg_options_set_standardize(linreg_options *options, bool standardize) {
    LR_REQUIRE(options);
    options->problem.penalty.standardize = standardize;
    return LINREG_OK;
}

linreg_status linreg_options_set_solver(linreg_options *options, linreg_solver solver) {
    LR_REQUIRE(options);
    if (!lr_method_for(solver))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no solver %d", (int)solver);
    options->controls.solver = solver;
    return LINREG_OK;
}

linreg_status linreg_options_set_refinement(linreg_options *options, bool refine) {
    LR_REQUIRE(options);
    options->controls.refine = refine;
    return LINREG_OK;
}

linreg_status linreg_options_set_rank_tolerance(linreg_options *options, double tolerance) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    if (!(tolerance >= 0 && tolerance < 1))
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the rank tolerance is %g, but must be at least 0 and below 1", tolerance);
    options->problem.rank_tolerance = tolerance;
    return LINREG_OK;
}

linreg_status linreg_options_set_threads(linreg_options *options, size_t threads) {
    LR_REQUIRE(options);
    options->controls.run.threads = threads;
    return LINREG_OK;
}

linreg_status linreg_options_set_learning_rate(linreg_options *options, double rate) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the learning rate", rate, 0, INFINITY));
    options->controls.learning_rate = rate;
    return LINREG_OK;
}

linreg_status linreg_options_set_batch_size(linreg_options *options, size_t rows) {
    LR_REQUIRE(options);
    options->controls.batch_size = rows;
    return LINREG_OK;
}

linreg_status linreg_options_set_max_iterations(linreg_options *options, size_t iterations) {
    LR_REQUIRE(options);
    options->controls.iterations = iterations;
    return LINREG_OK;
}

linreg_status linreg_options_set_tolerance(linreg_options *options, double tolerance) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("the tolerance", tolerance, 0, INFINITY));
    options->controls.tolerance = tolerance;
    return LINREG_OK;
}

linreg_status linreg_options_set_seed(linreg_options *options, uint64_t seed) {
    LR_REQUIRE(options);
    options->controls.seed = seed;
    return LINREG_OK;
}

linreg_status linreg_options_set_start(linreg_options *options, const linreg_model *model) {
    LR_REQUIRE(options);
    const size_t features = linreg_model_features(model), targets = linreg_model_targets(model);
    double *start = NULL;
    if (model) {
        start = lr_allocate(features * targets, sizeof(double));
        if (!start)
            return LINREG_ERROR_MEMORY;
        memcpy(start, linreg_model_coefficients(model, 0), features * targets * sizeof(double));
    }
    free(options->controls.start.values);
    options->controls.start = lr_mat_of(start, features, targets);
    return LINREG_OK;
}

linreg_status linreg_options_set_progress(linreg_options *options,
                                          linreg_progress_callback callback, void *context) {
    LR_REQUIRE(options);
    options->controls.run.progress = callback;
    options->controls.run.context = context;
    return LINREG_OK;
}
