/* An iterative method follows a path from the largest alpha down (solvers/search.c), and the closed
   form solves all its alphas from one reduction (step/ridge_path.c). Any other problem, and any
   alpha that those can't serve, takes an ordinary fit. */
#include "run/path/alphas.h"

#include "model/effects.h"
#include "rows/sort.h"
#include "run/fit/lost_powers.h"
#include "run/fit/options.h"
#include "run/fit/origins.h"
#include "solvers/search.h"
#include "step/solve.h"

enum {
    MOST_ALPHAS = 1 << 16,
    MOST_FITS = 1 << 24 /* so that LAPACK can count them */
};

/* A fit with fewer correct digits than this is made again from the rows, and refined. */
static const double least_digits = 9;

/* Squared errors from a Gram matrix are a difference, which may lose this much to cancellation. */
static const double most_cancellation = 1e5;

linreg_status lr_check_alphas(const linreg_options *options, const char *name, const double *list,
                              size_t count) {
    if (count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but there must be an alpha");
    if (count > MOST_ALPHAS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu alphas, and the limit is %d", count,
                       MOST_ALPHAS);
    LR_TRY(lr_check_output(name, list, count, count, 1));
    if (lr_options_or_defaults(options)->problem.penalty.kind == LR_PENALTY_NONE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the options have no penalty: set ridge or the "
                                              "elastic net, with any alpha, to choose its kind");
    return LINREG_OK;
}

linreg_status lr_take_largest_alpha(const double *alphas, size_t count, lr_problem *problem) {
    double largest = 0;
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(alphas[k]) || alphas[k] < 0)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "alphas[%zu] is %g, but must be finite and at least 0", k, alphas[k]);
        largest = fmax(largest, alphas[k]);
    }
    problem->penalty.alpha = largest;
    if (count * problem->targets > MOST_FITS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu alphas for %zu targets make more than %d fits",
                       count, problem->targets, MOST_FITS);
    return LINREG_OK;
}

/* A ridge makes every feature that varies independent. */
linreg_status lr_model_of_fit(const lr_alpha_fit *fit, linreg_model **model) {
    if (*model) {
        (*model)->problem.penalty.alpha = fit->problem->penalty.alpha;
        return lr_model_take_estimate(fit->moments, fit->estimate, *model);
    }
    LR_TRY(lr_model_of_estimate(fit->problem, fit->moments, fit->estimate, model));
    if (!((*model)->figures & LR_GIVES_RANK))
        return LINREG_OK;
    (*model)->rank = fit->problem->design.intercept;
    for (size_t j = 0; j < fit->moments->features; j++)
        if ((*model)->states[j] != LINREG_STATE_CONSTANT) {
            (*model)->states[j] = LINREG_STATE_INDEPENDENT;
            (*model)->rank++;
        }
    (*model)->residual_df = (double)(*model)->rows - (double)(*model)->rank;
    return LINREG_OK;
}

/* How far the point that a fit passes through lies, in column j, from another mean. */
static double gap_between(const lr_alpha_fit *fit, const lr_column *columns, size_t j) {
    const lr_column *own = &fit->moments->columns[j];
    const lr_dd pivot = fit->problem->design.intercept ? own->mean : lr_dd_of(0);
    return lr_dd_subtract(lr_dd_scale(pivot, columns[j].scale / own->scale), columns[j].mean).hi;
}

double lr_express_fit(const lr_alpha_fit *fit, size_t target, const lr_column *columns, double *w) {
    const lr_column *own = fit->moments->columns;
    const size_t features = fit->moments->features, y = features + target;
    double intercept = gap_between(fit, columns, y);
    for (size_t j = 0; j < features; j++) {
        w[j] = fit->estimate->coefficients[target * features + j].hi;
        if (w[j] == 0)
            continue;
        w[j] = w[j] * (own[j].scale / columns[j].scale) * (columns[y].scale / own[y].scale);
        intercept -= w[j] * gap_between(fit, columns, j);
    }
    return intercept;
}

/* The sum has three parts: |z - R w|^2, the residual squares of the rows' own fit, and the total
   weight times the squared error at their means. */
bool lr_squared_errors(const lr_alpha_fit *fit, const lr_reduction *rows, double *work,
                       double *squares) {
    const lr_column *columns = rows->moments.columns;
    const size_t features = rows->moments.features, length = rows->factor.rows;
    double *w = work, *r = work + features;
    bool has_digits = true;
    for (size_t t = 0; t < rows->moments.targets; t++) {
        const double at_means = lr_express_fit(fit, t, columns, w);
        double terms = pow(columns[features + t].norm, 2);
        memcpy(r, lr_col(rows->factor, features + t), length * sizeof *r);
        for (size_t j = 0; j < features; j++) {
            terms += pow(w[j] * columns[j].norm, 2);
            if (w[j] != 0)
                lr_kernels()->axpy(-w[j], lr_col(rows->factor, j), r,
                                   length == features ? j + 1 : length);
        }
        squares[t] = lr_kernels()->dot(r, r, length) + rows->leftover[t] +
                     rows->moments.weight * at_means * at_means;
        has_digits &= isfinite(squares[t]) &&
                      (rows->gram_loss == 0 || terms <= most_cancellation * squares[t]);
    }
    return has_digits;
}

/* Whether a problem has more to it than a penalty on its features as they are read. */
static bool needs_ordinary_fits(const lr_problem *problem) {
    return problem->design.endogenous > 0 ||
           (problem->design.origins && lr_is_penalised(&problem->penalty));
}

bool lr_takes_summary(const lr_training *training, lr_plan plan) {
    const bool by_lasso = plan.method->id == LINREG_METHOD_COORDINATE_DESCENT;
    return plan.form == LR_BY_TRIANGLE && training->data.design.absorbed.count == 0 &&
           !needs_ordinary_fits(&training->problem) &&
           (by_lasso || plan.method->id == LINREG_METHOD_GRAM);
}

typedef struct {
    lr_arena *arena;
    const lr_training *training;
    const lr_reduction *summary;
    const lr_alphas *job;
    lr_training shared; /* the training with its effects taken out */

    /* The alphas that share their work, from the largest down, and their places in the job's. */
    size_t count;
    double *alphas;
    lr_item *places;
} fitter;

/* Restores any absorbed effects. An estimate can't hold them, so the fit then becomes a model. */
static linreg_status complete(const fitter *f, lr_alpha_fit *fit) {
    if (!f->shared.data.stage)
        return LINREG_OK;
    if (!fit->model)
        LR_TRY(lr_model_of_fit(fit, &fit->model));
    fit->estimate = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a call that succeeds gives a model */
    fit->model->skipped = f->shared.data.skipped;
    return lr_restore_effects(f->arena, &f->shared, fit->model);
}

static linreg_status visit(const fitter *f, lr_alpha_fit fit) {
    linreg_status status = fit.moments ? complete(f, &fit) : LINREG_OK;
    if (status == LINREG_OK)
        status = f->job->visit(f->job->context, &fit);
    linreg_model_free(fit.model);
    return status;
}

static linreg_status fit_alone(const fitter *f, size_t index) {
    const lr_mark mark = lr_arena_mark(f->arena);
    if (f->summary)
        LR_TRY(f->job->find_rows(f->job->context));
    lr_training training = *f->training;
    training.problem.penalty.alpha = f->job->alphas[index];
    linreg_model *model;
    LR_TRY(lr_fit_from_origins(f->arena, &training, &model));
    LR_TRY(visit(f, (lr_alpha_fit){index, .model = model}));
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

static linreg_status visit_estimate(void *context, size_t place, const lr_problem *problem,
                                    const lr_moments *moments, const lr_estimate *estimate) {
    const fitter *f = context;
    return visit(f, (lr_alpha_fit){f->places[place].number, problem, moments, estimate, NULL});
}

/* A penalty just above the rounding of dependent features leaves their split to that rounding. */
static bool needs_refinement(const lr_solution *solution) {
    bool has_digits = true;
    for (size_t target = 0; target < solution->system.problem->targets; target++)
        has_digits &= !(solution->digits[target] < least_digits);
    return lr_is_penalised(&solution->system.problem->penalty) && !solution->settled && !has_digits;
}

/* Solves one alpha from a reduction. A model knows the rank, the active bounds and the levels that
   it can't predict at. A summary's fit is only scored, which needs just the last of those. */
static linreg_status solve_alone(const fitter *f, const lr_reduction *rows, size_t index) {
    const lr_mark mark = lr_arena_mark(f->arena);
    lr_problem problem = f->training->problem;
    problem.penalty.alpha = f->job->alphas[index];
    lr_solution solution;
    LR_TRY(lr_solve(f->arena, rows, &problem, &solution));
    lr_alpha_fit fit = {index, &problem, &rows->moments, &solution.estimate, NULL};
    if (needs_refinement(&solution))
        return fit_alone(f, index);
    if (!f->summary || !problem.design.plain) {
        LR_TRY(lr_model_of_solution(&solution, &fit.model));
        fit.model->skipped = f->training->data.skipped;
        fit.estimate = f->summary && !fit.model->empty_cells ? fit.estimate : NULL;
    }
    LR_TRY(visit(f, fit));
    lr_arena_rewind(f->arena, mark);
    return LINREG_OK;
}

static linreg_status solve_together(fitter *f, lr_form form) {
    lr_problem problem = f->training->problem;
    const size_t features = problem.design.features, cells = features * problem.targets;
    lr_reduction own;
    if (!f->summary)
        LR_TRY(lr_reduce_to(f->arena, &f->shared, form, LR_FOR_ESTIMATES, &own));
    const lr_reduction *rows = f->summary ? f->summary : &own;
    const lr_mat w = lr_take_mat(f->arena, features, f->count * problem.targets);
    double *work = lr_take(f->arena, features, 2 * sizeof(double));
    lr_estimate estimate;
    LR_TRY(lr_estimate_init(f->arena, &rows->moments,
                            rows->gram_loss > 0 ? LINREG_METHOD_GRAM : LINREG_METHOD_HOUSEHOLDER,
                            &estimate));
    LR_TRY(lr_solve_alphas(f->arena, rows, &problem, f->alphas, f->count, w));
    for (size_t k = 0; k < f->count; k++) {
        lr_alpha_fit fit = {f->places[k].number, &problem, &rows->moments, &estimate, NULL};
        bool solved = true;
        problem.penalty.alpha = f->alphas[k];
        LR_TRY(lr_progress(f->arena, (double)cells * (double)(10 + rows->factor.rows)));
        for (size_t cell = 0; cell < cells; cell++) {
            estimate.coefficients[cell] = lr_dd_of(w.values[k * cells + cell]);
            solved &= !isnan(estimate.coefficients[cell].hi);
        }
        if (!solved)
            LR_TRY(solve_alone(f, rows, fit.index));
        else if (f->summary || lr_squared_errors(&fit, rows, work, estimate.residual_squares))
            LR_TRY(visit(f, fit));
        else
            LR_TRY(fit_alone(f, fit.index));
    }
    return LINREG_OK;
}

linreg_status lr_fit_alphas(lr_arena *arena, const lr_training *training,
                            const lr_reduction *summary, const lr_alphas *job) {
    fitter f = {arena, training, summary, job, .shared = *training};
    f.places = lr_take(arena, job->count, 2 * sizeof(lr_item));
    f.alphas = lr_take(arena, job->count, sizeof(double));
    LR_TRY(arena->status);
    lr_plan plan;
    LR_TRY(lr_plan_fit(training, &plan));
    if (!summary)
        LR_TRY(lr_choose_origins(arena, &f.shared));
    const bool shares =
        summary || (job->count > 1 && !needs_ordinary_fits(&f.shared.problem) &&
                    (plan.method->iterate || plan.method->id == LINREG_METHOD_GRAM));
    for (size_t k = 0; k < job->count; k++) {
        if (!shares || job->alphas[k] == 0) {
            LR_TRY(summary ? solve_alone(&f, summary, k) : fit_alone(&f, k));
            continue;
        }
        uint64_t bits; /* which rise with a positive double */
        memcpy(&bits, &job->alphas[k], sizeof bits);
        f.places[f.count++] = (lr_item){~bits, k};
    }
    if (f.count == 0)
        return LINREG_OK;
    LR_TRY(lr_sort_items(arena, f.places, f.places + f.count, f.count));
    for (size_t k = 0; k < f.count; k++)
        f.alphas[k] = job->alphas[f.places[k].number];
    LR_TRY(summary ? LINREG_OK : lr_check_powers(arena, &f.shared, f.alphas, f.count));
    LR_TRY(lr_take_out_effects(arena, &f.shared));
    return plan.method->iterate ? lr_follow_path(arena, &f.shared, plan, summary, f.alphas, f.count,
                                                 visit_estimate, &f)
                                : solve_together(&f, plan.form);
}
