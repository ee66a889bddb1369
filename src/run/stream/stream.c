/* Making and freeing a stream. */
#include "run/stream/stream.h"

#include "infer/applies.h"
#include "linalg/linalg.h"
#include "run/fit/options.h"
#include "terms/abilities.h"
#include "terms/formula.h"

#include <linreg/stream.h>
#include <stdlib.h>

static linreg_status check_needs_no_rows(const lr_problem *problem) {
    return lr_check_abilities(lr_abilities_of(problem) | LR_WITH(STREAM));
}

linreg_status lr_check_streamable(const lr_problem *problem) {
    LR_TRY(check_needs_no_rows(problem));
    LR_TRY(lr_check_problem(problem));
    LR_TRY(lr_check_covariance(problem, lr_figures_of(problem, LINREG_METHOD_GRAM)));

    return lr_check_factor_size(problem->design.features, problem->design.features,
                                problem->targets);
}

linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream) {
    LR_TRY(lr_prepare_blas());
    linreg_stream *made = lr_allocate(1, sizeof *made + lr_problem_size(problem));
    if (!made)
        return LINREG_ERROR_MEMORY;
    *made = (linreg_stream){.problem = lr_problem_copy(problem, made + 1),
                            .run = lr_options_run(lr_options_or_defaults(options))};
    const linreg_status status =
        lr_total_new(problem->design.features, problem->targets, &made->total);
    if (status == LINREG_OK)
        *stream = made;
    else
        free(made);
    return status;
}

static linreg_status check_request(size_t columns, size_t targets, const linreg_options *options) {
    if (columns == 0 || targets == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one %s",
                       columns == 0 ? "column" : "target");
    if (targets > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu targets, and the limit is %d", targets,
                       LR_MOST_TARGETS);
    return lr_check_abilities(lr_solver_ability(options->controls.solver) | LR_WITH(STREAM));
}

/* Completing the design would ask for the levels of a column that is refused in any case. */
static linreg_status open_problem(lr_arena *arena, const linreg_options *options, size_t columns,
                                  size_t targets, lr_problem *problem) {
    LR_TRY(lr_options_begin(options, columns, targets, problem));
    LR_TRY(lr_apply_formula(arena, &problem->design));
    LR_TRY(check_needs_no_rows(problem));
    LR_TRY(lr_design_complete(&problem->design));
    return lr_check_streamable(problem);
}

linreg_status linreg_stream_new(size_t columns, size_t targets, const linreg_options *options,
                                linreg_stream **stream) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    *stream = NULL;
    options = lr_options_or_defaults(options);
    LR_TRY(check_request(columns, targets, options));
    lr_arena arena;
    lr_arena_init(&arena);
    lr_problem problem;
    linreg_status status = open_problem(&arena, options, columns, targets, &problem);
    if (status == LINREG_OK)
        status = lr_stream_new(&problem, options, stream);
    lr_arena_free(&arena);
    return status;
}

void lr_stream_drop_refinement(linreg_stream *stream) {
    if (!stream->refinement)
        return;
    lr_pending_free(&stream->refinement->pending);
    lr_arena_free(&stream->refinement->home);
    free(stream->refinement);
    stream->refinement = NULL;
}

void linreg_stream_free(linreg_stream *stream) {
    if (!stream)
        return;
    lr_stream_drop_refinement(stream);
    lr_pending_free(&stream->pending);
    free(stream->total);
    free(stream);
}

uint64_t linreg_stream_rows(const linreg_stream *stream) {
    return stream ? stream->counts.rows : 0;
}

uint64_t linreg_stream_offered(const linreg_stream *stream) {
    return stream ? stream->counts.offered : 0;
}

void lr_stream_arena(const linreg_stream *stream, lr_arena *arena) {
    static const lr_run quietly = {.threads = 1};
    lr_arena_init(arena);
    arena->run = stream->problem.design.features < LR_SLOW_FEATURES ? &quietly : &stream->run;
}
