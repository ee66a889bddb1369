/* Refining a stream's solution against its rows, as the caller offers them again. */
#include "run/stream/stream.h"
#include "terms/abilities.h"

#include <inttypes.h>
#include <linreg/stream.h>

static linreg_status begin(linreg_stream *stream) {
    LR_TRY(lr_check_abilities(LR_WITH(SECOND_PASS) |
                              (stream->counts.decay.begun ? LR_WITH(DECAY) : 0)));
    if (stream->refinement)
        return LINREG_OK;
    lr_refinement *made = stream->refinement = lr_allocate(1, sizeof *made);
    if (!made)
        return LINREG_ERROR_MEMORY;

    lr_arena_init(&made->home);
    made->home.run = lr_stream_run(stream);
    linreg_status status = lr_stream_solve(&made->home, stream, &made->solved);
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
    LR_TRY(begin(stream));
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
    const double slack = noise * (noise + 2 * sqrt(predicted)) + 1e-10 * length * length;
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
    LR_TRY(begin(stream));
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
