/* The model of a stream's rows. */
#include "model/assemble.h"
#include "run/stream/stream.h"
#include "terms/origins.h"

#include <linreg/stream.h>

/* Under this condition number, rounding leaves 9 digits whatever the residual. */
static const double least_wound_condition = 1024;

/* Each file moves a column by under a rounding, in a direction of its own. After some thousands
   that passes the noise that every fit allows for, and dependent columns would seem independent. */
static double tolerance_for(const lr_problem *problem, double loss) {
    const double drift = 4 * LR_ROUNDOFF * sqrt(loss);
    return drift > lr_rank_noise(1, 0, 1) ? fmin(fmax(problem->rank_tolerance, drift), 0.5)
                                          : problem->rank_tolerance;
}

/* Old rows fade, and a direction in which only they differ shrinks to a length s. Rounding then
   moves its coefficient by u |r| / s^2, without limit. Rows that still count don't do that: noise
   gives such a direction a coefficient of |r| / s, so only the digits that the condition explains
   are lost. */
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

/* A direction that has wound up counts as having no data. */
static linreg_status solve_decayed(lr_arena *arena, lr_stream_solution *solved) {
    const lr_mark mark = lr_arena_mark(arena);
    for (;;) {
        LR_TRY(lr_solve(arena, &solved->reduction, &solved->problem, &solved->solution));
        const double tolerance =
            4 * fmax(1 / solved->solution.system.inverse_norm, solved->problem.rank_tolerance);
        if (!has_wound_up(&solved->solution) || tolerance > 4 / least_wound_condition)
            return LINREG_OK;
        solved->problem.rank_tolerance = tolerance;
        lr_arena_rewind(arena, mark);
    }
}

static linreg_status solve_rounded(lr_arena *arena, const linreg_stream *stream,
                                   const double *origins, lr_stream_solution *solved) {
    solved->problem = stream->problem;
    solved->problem.design.origins = origins;
    solved->problem.rank_tolerance = tolerance_for(&stream->problem, solved->reduction.gram_loss);
    if (stream->counts.decay.begun)
        return solve_decayed(arena, solved);
    return lr_solve(arena, &solved->reduction, &solved->problem, &solved->solution);
}

static linreg_status solve_without_origins(lr_arena *arena, const linreg_stream *stream,
                                           lr_stream_solution *solved) {
    lr_total all;
    LR_TRY(lr_stream_gather(arena, stream, &all));
    LR_TRY(lr_move_total(arena, &stream->problem.design, NULL, &all));
    LR_TRY(lr_total_round(arena, &all, false, &solved->reduction));
    return solve_rounded(arena, stream, NULL, solved);
}

/* Dependent powers follow the rule of lr_fit_from_origins(). */
linreg_status lr_stream_solve(lr_arena *arena, const linreg_stream *stream,
                              lr_stream_solution *solved) {
    const lr_design *design = &stream->problem.design;
    if (stream->counts.rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the stream is empty: it has no rows");
    LR_TRY(lr_stream_round(arena, stream, false, &solved->reduction));
    LR_TRY(solve_rounded(arena, stream, design->origins, solved));
    if (!lr_has_dependent_powers(design, solved->solution.system.states))
        return LINREG_OK;
    const lr_stream_solution shifted = *solved;
    LR_TRY(solve_without_origins(arena, stream, solved));
    if (solved->solution.system.basic < shifted.solution.system.basic)
        *solved = shifted;
    return LINREG_OK;
}

static linreg_status make_model(const linreg_stream *stream, const lr_solution *solution,
                                linreg_model **model) {
    LR_TRY(lr_model_of_solution(solution, model));
    (*model)->skipped = stream->counts.skipped;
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
    LR_TRY(lr_stream_solve(arena, stream, &solved));
    return make_model(stream, &solved.solution, model);
}
