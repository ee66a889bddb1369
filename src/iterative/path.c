#include "iterative/path.h"

#include "fit/fit.h"
#include "iterative/search.h"

#include <stdlib.h>

/* A sparse x with up to NARROW features is always read in dense blocks, and one with more than WIDE
   never. In between it depends on the cost of the Gram matrix, rows * features^2: the closed
   form is far slower there than LSMR, but worth about a second for its statistics. */
enum {
    NARROW = 256,
    WIDE = 2048
};

static const double affordable = 1e11;

static bool stays_sparse(const lr_dataset *data) {
    return lr_view_is_sparse(&data->x) && data->design.plain && data->design.features > NARROW;
}

bool lr_prefers_lsmr(const lr_dataset *data) {
    const size_t features = data->design.features;
    const double cost = (double)data->present * (double)(features * features);
    return (lr_view_is_sparse(&data->x) && features > WIDE) ||
           (stays_sparse(data) && (features >= data->present || cost > affordable));
}

static linreg_status choose_method(const linreg_options *options, const lr_dataset *data,
                                   const lr_penalty *strongest, linreg_method *method) {
    if (lr_has_l1(strongest) && options->solver != LINREG_SOLVER_AUTO)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "an L1 penalty has no gradient at 0, so it needs coordinate descent: "
                       "leave the solver at LINREG_SOLVER_AUTO");
    if (options->solver == LINREG_SOLVER_GRADIENT_DESCENT)
        *method = LINREG_METHOD_GRADIENT_DESCENT;
    else if (options->solver == LINREG_SOLVER_SGD)
        *method = LINREG_METHOD_SGD;
    else if (lr_has_l1(strongest) || !stays_sparse(data))
        *method = LINREG_METHOD_COORDINATE_DESCENT;
    else
        *method = LINREG_METHOD_LSMR;
    return LINREG_OK;
}

static lr_form form_for(const lr_dataset *data, linreg_method method) {
    if (stays_sparse(data))
        return method == LINREG_METHOD_COORDINATE_DESCENT ? LR_BY_SPARSE_COLUMNS
                                                          : LR_BY_SPARSE_ROWS;
    if (method == LINREG_METHOD_SGD)
        return LR_BY_BLOCKS;
    const bool square_is_small =
        lr_view_is_sparse(&data->x) || data->present > data->design.features;
    return square_is_small ? LR_BY_GRAM : LR_BY_DENSE_COLUMNS;
}

static linreg_status prepare(lr_arena *arena, const linreg_options *options, const lr_dataset *data,
                             linreg_method method, lr_operator *op) {
    const size_t features = data->design.features;
    const lr_form form = form_for(data, method);
    const lr_run run = lr_options_run(options);
    if (lr_view_is_sparse(&data->x) && !data->design.plain && features > WIDE)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "powers and categories would make this sparse x dense, with %zu features: "
                       "the limit is %d, so put their columns in x yourself",
                       features, WIDE);
    if (form == LR_BY_GRAM || form == LR_BY_DENSE_COLUMNS)
        LR_TRY(lr_check_factor_size(lr_min(data->present, features), features, data->targets));
    return lr_operator_init(arena, data, options->problem.intercept, form, &run, op);
}

static linreg_status check_start(const linreg_options *options, const lr_dataset *data) {
    if (!options->start || (options->start_features == data->design.features &&
                            options->start_targets == data->targets))
        return LINREG_OK;
    return LR_FAIL(
        LINREG_ERROR_SHAPE,
        "the starting model has %zu features and %zu targets, but this fit has %zu and %zu",
        options->start_features, options->start_targets, data->design.features, data->targets);
}

/* Sets w to the starting model's coefficients, in scaled units. */
static linreg_status scale_start(const double *start, const lr_operator *op, lr_mat w) {
    const lr_column *columns = op->moments.columns;
    for (size_t t = 0; t < w.cols; t++)
        for (size_t j = 0; j < w.rows; j++) {
            const double given = op->lengths[j] > 0 ? start[t * w.rows + j] : 0;
            lr_col(w, t)[j] =
                ldexp(given, ilogb(columns[w.rows + t].scale) - ilogb(columns[j].scale));
            if (fabs(lr_col(w, t)[j]) > 1e100)
                return LR_FAIL(
                    LINREG_ERROR_LIMIT,
                    "the starting model's coefficient %zu, %g, is far too large for this data", j,
                    given);
        }
    return LINREG_OK;
}

static linreg_status run_solver(lr_arena *arena, linreg_method method, lr_search *search) {
    switch (method) {
    case LINREG_METHOD_GRADIENT_DESCENT:
        return lr_gradient_descent(arena, search);
    case LINREG_METHOD_SGD:
        return lr_stochastic_descent(arena, search);
    case LINREG_METHOD_COORDINATE_DESCENT:
        return lr_coordinate_descent(arena, search);
    default:
        return lr_lsmr(arena, search);
    }
}

/* What the fits along a path share. */
typedef struct {
    const linreg_options *options;
    linreg_method method;
    lr_operator op;
    lr_mat w; /* the latest coefficients */
} path;

static linreg_status fit_at(lr_arena *arena, path *p, double alpha, linreg_model **model) {
    const linreg_options *options = p->options;
    const lr_controls controls = {.learning_rate = options->learning_rate,
                                  .tolerance = options->tolerance,
                                  .batch_size = options->batch_size,
                                  .iterations = options->iterations,
                                  .seed = options->seed,
                                  .run = lr_options_run(options)};
    lr_problem problem = options->problem;
    problem.penalty.alpha = alpha;
    lr_search search;
    lr_estimate estimate;
    LR_TRY(lr_search_init(arena, &p->op, &problem, &controls, p->w, &search));
    LR_TRY(run_solver(arena, p->method, &search));
    LR_TRY(lr_search_estimate(arena, &search, p->method, &estimate));
    return lr_model_of_estimate(&p->op.data->design, &problem, &p->op.moments, &estimate, model);
}

/* For pointers into one array of alphas. Equal ones keep their order. */
static int larger_first(const void *left, const void *right) {
    const double *a = *(const double *const *)left, *b = *(const double *const *)right;
    return *a != *b ? (*a < *b) - (*a > *b) : (a > b) - (a < b);
}

static linreg_status follow_path(lr_arena *arena, const linreg_options *options,
                                 const lr_dataset *data, const double *alphas, size_t count,
                                 lr_path_visitor visit, void *context) {
    const double **order = lr_take(arena, count, sizeof *order);
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++)
        order[k] = &alphas[k];
    qsort(order, count, sizeof *order, larger_first);

    path p = {.options = options};
    lr_penalty strongest = options->problem.penalty;
    strongest.alpha = *order[0];
    LR_TRY(choose_method(options, data, &strongest, &p.method));
    LR_TRY(check_start(options, data));
    LR_TRY(prepare(arena, options, data, p.method, &p.op));
    p.w = lr_take_mat(arena, data->design.features, data->targets);
    LR_TRY(arena->status);
    if (options->start)
        LR_TRY(scale_start(options->start, &p.op, p.w));

    const lr_mark mark = lr_arena_mark(arena);
    for (size_t k = 0; k < count; k++) {
        linreg_model *model;
        LR_TRY(fit_at(arena, &p, *order[k], &model));
        lr_arena_rewind(arena, mark);
        LR_TRY(visit(context, (size_t)(order[k] - alphas), model));
    }
    return LINREG_OK;
}

linreg_status lr_fit_path(const linreg_options *options, const lr_dataset *data,
                          const double *alphas, size_t count, lr_path_visitor visit,
                          void *context) {
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = follow_path(&arena, options, data, alphas, count, visit, context);
    lr_arena_free(&arena);
    return status;
}

/* The factors of a penalty are proportional to its alpha, so here that is 1. */
static double zeroing_alpha(const lr_operator *op, const lr_problem *problem) {
    double most = 0;
    for (size_t t = 0; t < op->moments.targets; t++)
        for (size_t j = 0; j < op->moments.features; j++)
            if (op->lengths[j] > 0)
                most = fmax(most, fabs(lr_col(op->at_zero, t)[j]) /
                                      lr_lasso_factor(problem, &op->moments, j, t));
    return most;
}

static double halving_alpha(const lr_operator *op, const lr_problem *problem) {
    double sum = 0, count = 0;
    for (size_t j = 0; j < op->moments.features; j++)
        if (op->lengths[j] > 0) {
            sum += op->lengths[j] * op->lengths[j] / lr_ridge_factor(problem, &op->moments, j);
            count++;
        }
    return count > 0 ? sum / count : 0;
}

linreg_status lr_natural_alpha(const linreg_options *options, const lr_dataset *data,
                               double *alpha) {
    lr_problem problem = options->problem;
    problem.penalty.alpha = 1;
    lr_arena arena;
    lr_arena_init(&arena);
    lr_operator op;
    /* SGD's form is the cheapest to prepare. */
    const linreg_status status = prepare(&arena, options, data, LINREG_METHOD_SGD, &op);
    if (status == LINREG_OK)
        *alpha = lr_has_l1(&problem.penalty) ? zeroing_alpha(&op, &problem)
                                             : halving_alpha(&op, &problem);
    lr_arena_free(&arena);
    return status;
}
