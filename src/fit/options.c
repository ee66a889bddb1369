#include "fit/options.h"

#include "linalg/linalg.h"
#include "model/methods.h"

#include <math.h>
#include <stdlib.h>

static const linreg_options defaults = {.problem.design = {.degree = 1, .intercept = true},
                                        .controls.refine = true};

const linreg_options *lr_options_or_defaults(const linreg_options *options) {
    return options ? options : &defaults;
}

linreg_status lr_options_problem(const linreg_options *options, size_t columns, size_t targets,
                                 lr_problem *problem) {
    if (options->described > 0 && options->described != columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the options describe %zu",
                       columns, options->described);
    *problem = options->problem;
    problem->design.columns = columns;
    problem->design.attributes = options->described ? options->attributes : NULL;
    problem->targets = targets;
    return lr_design_complete(&problem->design);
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
    for (size_t j = 0; j < options->described; j++)
        free(options->attribute_memory[j]);
    free(options->attributes);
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

/* One allocation holds the attributes and, after them, the list of their memory. */
static linreg_status grow_attributes(linreg_options *options) {
    const size_t capacity = 2 * options->capacity + 8;
    lr_attribute *attributes = lr_allocate(capacity, sizeof(lr_attribute) + sizeof(void *));
    if (!attributes)
        return LINREG_ERROR_MEMORY;
    void **memory = (void **)(attributes + capacity);
    for (size_t j = 0; j < options->described; j++) {
        attributes[j] = options->attributes[j];
        memory[j] = options->attribute_memory[j];
    }
    free(options->attributes);
    options->attributes = attributes;
    options->attribute_memory = memory;
    options->capacity = capacity;
    return LINREG_OK;
}

static linreg_status add_attribute(linreg_options *options, const lr_attribute *attribute) {
    LR_TRY(lr_check_name(attribute->name, options->described));
    if (options->described == options->capacity)
        LR_TRY(grow_attributes(options));
    void *memory = lr_allocate(lr_attributes_size(attribute, 1), 1);
    if (!memory)
        return LINREG_ERROR_MEMORY;
    options->attributes[options->described] = *lr_attributes_copy(attribute, 1, memory);
    options->attribute_memory[options->described++] = memory;
    return LINREG_OK;
}

linreg_status linreg_options_add_numeric(linreg_options *options, const char *name, size_t degree) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_TRY(lr_check_range("the degree", (double)degree, 0, LR_MOST_DEGREE));
    return add_attribute(options, &(lr_attribute){name, degree, 0, NULL});
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static linreg_status check_levels(const char *name, const char *const *levels, size_t count) {
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the category \"%.200s\" has no levels", name);
    if (count > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the category \"%.200s\" has %zu levels, and the limit is %d", name, count,
                       LR_MOST_FEATURES);
    for (size_t level = 0; level < count; level++)
        if (!levels[level])
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "level %zu of \"%.200s\" is NULL", level, name);
    const char **sorted = lr_allocate(count, sizeof *sorted);
    if (!sorted)
        return LINREG_ERROR_MEMORY;
    qsort(memcpy(sorted, levels, count * sizeof *sorted), count, sizeof *sorted, compare_texts);
    const char *repeated = NULL;
    for (size_t k = 1; k < count && !repeated; k++)
        repeated = strcmp(sorted[k - 1], sorted[k]) == 0 ? sorted[k] : NULL;
    free(sorted);
    if (repeated)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the category \"%.200s\" has the level \"%.200s\" twice", name, repeated);
    return LINREG_OK;
}

linreg_status linreg_options_add_category(linreg_options *options, const char *name,
                                          const char *const *levels, size_t count) {
    LR_REQUIRE(options);
    LR_REQUIRE(name);
    LR_REQUIRE(levels);
    LR_TRY(check_levels(name, levels, count));
    return add_attribute(options, &(lr_attribute){name, 0, count, levels});
}

static linreg_status set_penalty(linreg_options *options, lr_penalty_kind kind, double alpha,
                                 double l1_ratio) {
    LR_REQUIRE(options);
    LR_TRY(lr_check_range("alpha", alpha, 0, INFINITY));
    LR_TRY(lr_check_range("l1_ratio", l1_ratio, 0, 1));
    lr_penalty *penalty = &options->problem.penalty;
    *penalty = (lr_penalty){kind, alpha, l1_ratio, penalty->standardize};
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
