/* Solving a stream's rows for a model, and refining that solution. */
#include "model/assemble.h"
#include "run/fit/lost_powers.h"
#include "run/stream/stream.h"
#include "terms/abilities.h"
#include "terms/origins.h"

#include <inttypes.h>
#include <linreg/stream.h>

/* Under this condition number, rounding leaves 9 digits whatever the residual. */
static const double least_wound_condition = 1024;

/* The share of y's squares by which a Gram matrix may have moved the residual's, with a margin. */
static const double gram_error = 1e-10;

/* Each file moves a column by under a rounding, in a direction of its own. After some thousands
   that passes the noise that every fit allows for, and dependent columns would seem independent. */
static double tolerance_for(const lr_problem *problem, double loss) {
    const double drift = 4 * LR_ROUNDOFF * sqrt(loss);
    return drift > lr_rank_noise(1, 0, 1) ? fmin(fmax(problem->rank_tolerance, drift), 0.5)
                                          : problem->rank_tolerance;
}

/* This is the *windup* of recursive least squares. Old rows fade, and a direction in which only
   they differ shrinks to a length s. Rounding then moves its coefficient by u |r| / s^2, without
   limit. Rows that still count don't do that: noise gives such a direction a coefficient of |r| /
   s, so only the digits that the condition explains are lost. */
static bool has_wound_up(const lr_solution *solution) {
    const lr_system *system = &solution->system;
    if (system->condition < least_wound_condition || system->basic < 2 ||
        lr_is_penalised(&system->problem->penalty))
        return false;
    double digits = INFINITY;
    for (size_t target = 0; target < system->problem->targets; target++)
        digits = fmin(digits, solution->digits[target]);
    return digits < 1 || (digits < 7 && digits < -log10(LR_ROUNDOFF * system->condition) - 3);
}

/* Solves a reduction that is about these origins. A direction that has wound up counts as having no
   data. */
static linreg_status solve_rounded(lr_arena *arena, const linreg_stream *stream,
                                   const double *origins, lr_stream_solution *solved) {
    lr_problem *problem = &solved->problem;
    *problem = stream->problem;
    problem->design.origins = origins;
    problem->rank_tolerance = tolerance_for(problem, solved->reduction.gram_loss);
    for (const lr_mark mark = lr_arena_mark(arena);; lr_arena_rewind(arena, mark)) {
        LR_TRY(lr_solve(arena, &solved->reduction, problem, &solved->solution));
        if (!stream->counts.decay.begun || !has_wound_up(&solved->solution))
            return LINREG_OK;
        const double least =
            fmax(1 / solved->solution.system.inverse_norm, problem->rank_tolerance);
        if (least > 1 / least_wound_condition)
            return LINREG_OK;
        problem->rank_tolerance = 4 * least;
    }
}

/* Solves the rows so far, and refuses to if there are none. The result borrows from the arena.
   Dependent powers follow the rule of lr_fit_from_origins(). */
static linreg_status solve_stream(lr_arena *arena, const linreg_stream *stream,
                                  lr_stream_solution *solved) {
    const lr_design *design = &stream->problem.design;
    if (stream->counts.rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the stream is empty: it has no rows");
    LR_TRY(lr_stream_round(arena, stream, false, &solved->reduction));
    LR_TRY(solve_rounded(arena, stream, design->origins, solved));
    /* About origins, what a decayed stream lacks has faded, and has not been lost. */
    if (stream->problem.rank_tolerance == 0 && !(stream->counts.decay.begun && design->origins))
        LR_TRY(lr_check_summed_powers(arena, &solved->solution));
    if (!lr_has_dependent_powers(design, solved->solution.system.states))
        return LINREG_OK;
    const lr_stream_solution shifted = *solved;
    lr_running all;
    LR_TRY(lr_gather_about(arena, stream, NULL, &all));
    LR_TRY(lr_running_round(arena, &all, false, &solved->reduction));
    LR_TRY(solve_rounded(arena, stream, NULL, solved));
    const linreg_status lost = lr_check_summed_powers(arena, &solved->solution);
    if (lost != LINREG_OK || solved->solution.system.basic < shifted.solution.system.basic)
        *solved = shifted;
    return lost == LINREG_ERROR_DEPENDENT ? LINREG_OK : lost;
}

static linreg_status make_model(const linreg_stream *stream, const lr_solution *solution,
                                linreg_model **model) {
    LR_TRY(lr_model_of_solution(solution, model));
    (*model)->skipped = stream->counts.skipped;
    /* The solve may have raised the tolerance, and no problem has one beside constraints. */
    if (lr_is_constrained(&stream->problem))
        (*model)->problem.rank_tolerance = 0;
    if (stream->counts.decay.begun)
        lr_decay_describe(&stream->counts.decay, &solution->system.reduction.moments, *model);
    return LINREG_OK;
}

linreg_status linreg_stream_fit(const linreg_stream *stream, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    LR_REQUIRE(stream);
    if (stream->refinement)
        return make_model(stream, &stream->refinement->solved.solution, model);
    LR_ARENA(arena);
    arena->run = lr_stream_run(stream);
    lr_stream_solution solved;
    LR_TRY(solve_stream(arena, stream, &solved));
    return make_model(stream, &solved.solution, model);
}

/* Refining a stream's solution against its rows, as the caller offers them again. */

static linreg_status begin_refinement(linreg_stream *stream) {
    LR_TRY(lr_check_abilities(LR_WITH(SECOND_PASS) |
                              (stream->counts.decay.begun ? LR_WITH(DECAY) : 0)));
    if (stream->refinement)
        return LINREG_OK;
    lr_refinement *made = stream->refinement = lr_allocate(1, sizeof *made);
    if (!made)
        return LINREG_ERROR_MEMORY;
    lr_arena_init(&made->home);
    made->home.run = lr_stream_run(stream);
    linreg_status status = solve_stream(&made->home, stream, &made->solved);
    if (status == LINREG_OK)
        status = lr_residuals_init(&made->home, &made->solved.reduction.moments, &made->sums);
    if (status != LINREG_OK)
        lr_stream_drop_refinement(stream);
    return status;
}

linreg_status linreg_stream_revisit(linreg_stream *stream, linreg_matrix x, linreg_matrix y,
                                    linreg_matrix weights) {
    LR_HOLD_FLOATS();
    LR_ARENA(arena);
    lr_dataset chunk;
    LR_TRY(lr_stream_open(arena, stream, &x, &y, &weights, &chunk));
    LR_TRY(begin_refinement(stream));
    lr_refinement *refinement = stream->refinement;
    chunk.design.origins = refinement->solved.problem.design.origins;
    return lr_residuals_add(arena, &refinement->solved.solution, &chunk, &stream->run,
                            &refinement->sums);
}

/* Whether a pass's sum of squared residuals is the one that the solution predicts, to within far
   more than rounding can explain. Rounding moves the residual's length by the noise in y and in
   each w_j x_j, more after many files, and a Gram matrix moves its square by a fraction of y's. */
static bool is_plausible(const linreg_stream *stream, size_t target) {
    const lr_refinement *refinement = stream->refinement;
    const lr_moments *moments = &refinement->solved.reduction.moments;
    const lr_estimate *estimate = &refinement->solved.solution.estimate;
    const bool intercept = stream->problem.design.intercept;
    const size_t features = moments->features;
    double noise = lr_column_noise(moments, features + target, intercept);
    for (size_t j = 0; j < features; j++)
        noise += fabs(estimate->coefficients[target * features + j].hi) *
                 lr_column_noise(moments, j, intercept);
    noise *= 100 + sqrt(refinement->solved.reduction.gram_loss) / 16;
    const double length = lr_column_length(moments, features + target, intercept);
    const double predicted = estimate->residual_squares[target];
    const double slack = noise * (noise + 2 * sqrt(predicted)) + gram_error * length * length;
    return fabs(refinement->sums.squares[target] - predicted) <= slack;
}

static linreg_status check_pass(const linreg_stream *stream) {
    const uint64_t rows = stream->refinement->sums.rows;
    if (rows != stream->counts.rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the pass had %" PRIu64 " rows, but the stream has %" PRIu64, rows,
                       stream->counts.rows);
    for (size_t target = 0; target < stream->problem.targets; target++)
        if (!is_plausible(stream, target))
            return LR_FAIL(LINREG_ERROR_SHAPE,
                           "the pass had other rows or weights than were added: the residuals of "
                           "target %zu are not the same",
                           target);
    return LINREG_OK;
}

linreg_status linreg_stream_refine(linreg_stream *stream, bool *converged) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(converged);
    *converged = false;
    LR_REQUIRE(stream);
    LR_TRY(begin_refinement(stream));
    lr_refinement *refinement = stream->refinement;
    LR_ARENA(arena);
    arena->run = lr_stream_run(stream);
    const linreg_status status = check_pass(stream);
    if (status == LINREG_OK) {
        LR_TRY(lr_correct(arena, &refinement->sums, &refinement->solved.solution));
        *converged = refinement->solved.solution.settled;
    }
    lr_residuals_clear(&refinement->solved.reduction.moments, &refinement->sums);
    return status;
}
