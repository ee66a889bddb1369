/* The options as an object, and their setters. options_columns.c has those that name columns. */
#include "run/fit/options.h"

#include "linalg/linalg.h"
#include "loss/loss.h"
#include "model/methods.h"
#include "model/model.h"
#include "terms/covariance_kinds.h"
#include "terms/formula.h"

#include <linreg.h>
#include <stdlib.h>

static const linreg_options defaults = {.problem.design = {.degree = 1, .intercept = true},
                                        .controls.refine = true};

const linreg_options *lr_options_or_defaults(const linreg_options *options) {
    return options ? options : &defaults;
}

linreg_status lr_options_begin(const linreg_options *options, size_t columns, size_t targets,
                               lr_problem *problem) {
    *problem = options->problem;
    const size_t described = problem->design.columns, named = problem->design.target_names.count;
    if (described > 0 && described != columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the options describe %zu",
                       columns, described);
    if (named > 0 && named != targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "there are %zu targets, but the options name %zu",
                       targets, named);
    problem->targets = targets;
    problem->design.columns = columns;
    return LINREG_OK;
}

lr_run lr_options_run(const linreg_options *options) {
    lr_run run = options->controls.run;
    if (run.threads == 0)
        run.threads = lr_blas_threads();
    return run;
}

void *lr_options_buffer(linreg_options *options, size_t buffer, size_t room, const void *contents,
                        size_t length) {
    size_t capacity = options->buffers[buffer].capacity;
    void *bytes = lr_grow(options->store, options->buffers[buffer].bytes, 1, room, &capacity);
    if (!bytes)
        return NULL;
    options->buffers[buffer].bytes = bytes;
    options->buffers[buffer].capacity = capacity;
    return length > 0 && bytes != contents ? memmove(bytes, contents, length) : bytes;
}

/* These point `*own` to a copy in a buffer, or to NULL for NULL. */

static linreg_status keep_text(linreg_options *options, size_t buffer, const char *text,
                               const char **own) {
    const size_t bytes = text ? strlen(text) + 1 : 0;
    if (text && !(text = lr_options_buffer(options, buffer, bytes, text, bytes)))
        return LINREG_ERROR_MEMORY;
    *own = text;
    return LINREG_OK;
}

static linreg_status keep_reals(linreg_options *options, size_t buffer, const double *reals,
                                size_t count, double **own) {
    const size_t bytes = count * sizeof *reals;
    double *copy = reals ? lr_options_buffer(options, buffer, bytes, reals, bytes) : NULL;
    if (reals && !copy)
        return LINREG_ERROR_MEMORY;
    *own = copy;
    return LINREG_OK;
}

/* The store follows the options, in the same allocation. */
linreg_status linreg_options_new(linreg_options **options) {
    LR_REQUIRE(options);
    *options = lr_allocate(1, sizeof defaults + sizeof(lr_arena));
    if (!*options)
        return LINREG_ERROR_MEMORY;
    **options = defaults;
    lr_arena_init((*options)->store = (lr_arena *)(*options + 1));
    return LINREG_OK;
}

void linreg_options_free(linreg_options *options) {
    if (options)
        lr_arena_free(options->store);
    free(options);
}

linreg_status linreg_options_copy(const linreg_options *options, linreg_options **copy) {
    LR_TRY(linreg_options_new(copy));
    options = lr_options_or_defaults(options);
    linreg_options *made = *copy;
    *made = (linreg_options){options->problem, options->controls, options->half_life,
                             options->min_rows, .store = made->store};
    lr_mat *start = &made->controls.start;
    lr_problem measured = options->problem;
    lr_layout room = {NULL, 0};
    lr_place_problem(&room, &measured);
    room = (lr_layout){lr_take(made->store, room.used, 1), 0};
    if (!room.memory || keep_reals(made, LR_START_BUFFER, start->values, start->rows * start->cols,
                                   &start->values) != LINREG_OK) {
        linreg_options_free(made);
        *copy = NULL;
        return LINREG_ERROR_MEMORY;
    }
    lr_place_problem(&room, &made->problem);
    return LINREG_OK;
}

/* A column goes back to how it was described, so that a fit finds its ids afresh. It also finds
   the levels that a file has blanked. */
static lr_attribute as_described(const lr_attribute *column) {
    const bool described = !column->found && !(column->roles & LR_ROLE_TRUTH);
    if (described && !column->blank)
        return *column;
    return (lr_attribute){column->name, column->degree,
                          .roles = column->roles | (described ? LR_ROLE_CATEGORY : 0U)};
}

/* The formula isn't checked again, since a saved model may have one that the setter refuses,
   such as x^2. */
linreg_status linreg_model_options(const linreg_model *model, linreg_options **options) {
    LR_REQUIRE(options);
    *options = NULL;
    LR_REQUIRE(model);
    LR_ARENA(arena);
    const lr_design *design = &model->problem.design;
    const size_t described = design->attributes ? design->columns : 0;
    lr_attribute *columns = lr_take(arena, described, sizeof *columns);
    LR_TRY(arena->status);
    for (size_t j = 0; j < described; j++)
        columns[j] = as_described(&design->attributes[j]);
    linreg_options given = {model->problem, .controls = defaults.controls};
    given.problem.design = (lr_design){described,
                                       described > 0 ? columns : NULL,
                                       design->degree,
                                       design->formula,
                                       design->target_names,
                                       design->cluster_names,
                                       .intercept = design->intercept || design->says_intercept,
                                       .skip_missing = design->skip_missing,
                                       .is_panel = design->is_panel};
    for (size_t k = 0; k < LR_INDEXES; k++)
        given.problem.design.index_names[k] = design->index_names[k];
    return linreg_options_copy(&given, options);
}

/* Settings. */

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
    lr_mat *start = &options->controls.start;
    LR_TRY(keep_reals(options, LR_START_BUFFER, linreg_model_coefficients(model, 0),
                      features * targets, &start->values));
    *start = lr_mat_of(start->values, features, targets);
    return LINREG_OK;
}

linreg_status linreg_options_set_progress(linreg_options *options,
                                          linreg_progress_callback callback, void *context) {
    LR_REQUIRE(options);
    options->controls.run.progress = callback;
    options->controls.run.context = context;
    return LINREG_OK;
}

linreg_status linreg_options_set_covariance(linreg_options *options, linreg_covariance kind) {
    LR_REQUIRE(options);
    if (!lr_is_covariance(kind))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no kind of covariance %d", (int)kind);
    options->problem.covariance = kind;
    return LINREG_OK;
}

linreg_status linreg_options_set_lags(linreg_options *options, size_t lags) {
    LR_REQUIRE(options);
    options->problem.lags = lags;
    options->problem.has_lags = true;
    return LINREG_OK;
}

linreg_status linreg_options_set_penalty_factors(linreg_options *options, const double *factors,
                                                 size_t features) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    if (factors)
        LR_TRY(
            lr_check_range("the number of penalty factors", (double)features, 1, LR_MOST_FEATURES));
    for (size_t j = 0; factors && j < features; j++)
        if (!isfinite(factors[j]) || factors[j] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "factors[%zu] is %g, but must be finite and at least 0", j, factors[j]);
    LR_TRY(keep_reals(options, LR_FACTORS_BUFFER, factors, features,
                      &options->problem.penalty.factors));
    options->problem.penalty.features = factors ? features : 0;
    return LINREG_OK;
}

linreg_status linreg_options_set_loss(linreg_options *options, linreg_loss loss, double parameter) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    return lr_make_loss((uint64_t)loss, parameter, &options->problem.loss);
}

linreg_status linreg_options_set_skip_missing(linreg_options *options, bool skip) {
    LR_REQUIRE(options);
    options->problem.design.skip_missing = skip;
    return LINREG_OK;
}

linreg_status linreg_options_set_comment(linreg_options *options, const char *text) {
    LR_REQUIRE(options);
    return keep_text(options, LR_COMMENT_BUFFER, text, &options->problem.comment);
}

linreg_status linreg_options_set_folds(linreg_options *options, const char *column) {
    LR_REQUIRE(options);
    return keep_text(options, LR_FOLD, column, &options->problem.design.index_names[LR_FOLD]);
}

linreg_status linreg_options_set_panel(linreg_options *options, const char *unit,
                                       const char *time) {
    LR_REQUIRE(options);
    const char **names = options->problem.design.index_names;
    if (unit && time && strcmp(unit, time) == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "\"%.200s\" can't be both the unit and the time",
                       unit);
    /* The unit gets its room first, so that both change or neither does. */
    if (unit && !lr_options_buffer(options, LR_UNIT, strlen(unit) + 1, NULL, 0))
        return LINREG_ERROR_MEMORY;
    LR_TRY(keep_text(options, LR_TIME, time, &names[LR_TIME]));
    options->problem.design.is_panel = true;
    return keep_text(options, LR_UNIT, unit, &names[LR_UNIT]);
}

linreg_status linreg_options_set_formula(linreg_options *options, const char *formula) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_ARENA(arena);
    if (formula)
        LR_TRY(lr_check_formula(arena, formula, true, &(lr_formula_names){0}));
    return keep_text(options, LR_FORMULA_BUFFER, formula, &options->problem.design.formula);
}

/* Constraints. */

enum {
    MOST_FACTORS = 1 << 26
};

static linreg_status check_count(size_t features, size_t earlier) {
    if (features == 0 || features > LR_MOST_FEATURES)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there are %zu features, but must be from 1 to %d",
                       features, LR_MOST_FEATURES);
    if (earlier > 0 && features != earlier)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "there are %zu features, but the earlier constraints have %zu", features,
                       earlier);
    return LINREG_OK;
}

/* Makes room for `equalities`. For a new number of features the constraints start again, with no
   bounds. */
static linreg_status make_room(linreg_options *options, size_t features, size_t equalities) {
    lr_constraints *constraints = &options->problem.constraints;
    const lr_constraints room = {features, .equalities = equalities};
    const size_t kept = features == constraints->features ? lr_constraint_cells(constraints) : 0;
    double *values = lr_options_buffer(options, LR_CONSTRAINTS_BUFFER,
                                       lr_constraint_cells(&room) * sizeof(double),
                                       constraints->values, kept * sizeof(double));
    if (!values)
        return LINREG_ERROR_MEMORY;
    for (size_t j = kept; j < 2 * features; j++)
        values[j] = j < features ? -INFINITY : INFINITY;
    constraints->features = features;
    constraints->values = values;
    return LINREG_OK;
}

linreg_status linreg_options_set_bounds(linreg_options *options, const double *lower,
                                        const double *upper, size_t features) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    lr_constraints *constraints = &options->problem.constraints;
    if (!lower && !upper && constraints->equalities == 0) {
        *constraints = (lr_constraints){0};
        return LINREG_OK;
    }
    features = lower || upper ? features : constraints->features;
    LR_TRY(check_count(features, constraints->equalities > 0 ? constraints->features : 0));
    bool bounded;
    LR_TRY(lr_check_bounds(lower, upper, features, &bounded));
    LR_TRY(make_room(options, features, constraints->equalities));
    for (size_t j = 0; j < features; j++) {
        lr_lower_bounds(constraints)[j] = lower ? lower[j] : -INFINITY;
        lr_upper_bounds(constraints)[j] = upper ? upper[j] : INFINITY;
    }
    constraints->bounded = bounded;
    return LINREG_OK;
}

linreg_status linreg_options_add_equality(linreg_options *options, const double *factors,
                                          size_t features, double value) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    LR_REQUIRE(factors);
    lr_constraints *constraints = &options->problem.constraints;
    const size_t count = constraints->equalities;
    LR_TRY(check_count(features, constraints->features));
    if ((count + 1) * features > MOST_FACTORS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu equalities of %zu factors pass the limit of 2^26",
                       count + 1, features);
    for (size_t j = 0; j < features; j++)
        if (!isfinite(factors[j]))
            return LR_FAIL(LINREG_ERROR_ARGUMENT, "factors[%zu] is %g, but must be finite", j,
                           factors[j]);
    if (!isfinite(value))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the value is %g, but must be finite", value);
    LR_TRY(make_room(options, features, count + 1));
    double *equality = lr_equality(constraints, constraints->equalities++);
    memcpy(equality, factors, features * sizeof(double));
    equality[features] = value;
    return LINREG_OK;
}
