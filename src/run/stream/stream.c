/* Making a stream, adding rows to it, and letting it forget them.

   A stream is a total (total.h): the means, and a triangular factor of the centred rows. A large
   chunk is reduced as for a fit in memory and then added to the total. A small one is rotated into
   the total row by row, or in a long run of them waits for a batch (pending.c). */
#include "run/stream/stream.h"

#include "base/crew.h"
#include "infer/applies.h"
#include "linalg/linalg.h"
#include "run/fit/options.h"
#include "terms/abilities.h"
#include "terms/formula.h"
#include "terms/origins.h"

#include <linreg/stream.h>
#include <stdlib.h>

enum {
    CALLS_BEFORE_WAITING = 16
};

static linreg_status check_needs_no_rows(const lr_problem *problem) {
    return lr_check_abilities(lr_abilities_of(problem) | LR_WITH(STREAM));
}

linreg_status lr_check_streamable(const lr_problem *problem) {
    LR_TRY(check_needs_no_rows(problem));
    LR_TRY(lr_check_problem(problem));
    LR_TRY(lr_check_covariance(problem));

    return lr_check_factor_size(problem->design.features, problem->design.features,
                                problem->targets);
}

/* A stream is one allocation, but for its pending rows and its refinement. */
static linreg_stream *place_stream(lr_layout *room, const lr_problem *problem, size_t origins) {
    linreg_stream *stream = lr_place(room, 1, sizeof *stream);
    double *own = lr_place(room, origins, sizeof(double));
    void *borrowed = lr_place(room, lr_problem_size(problem), 1);
    const lr_total total = lr_total_place(room, problem->design.features, problem->targets);
    if (stream)
        *stream = (linreg_stream){lr_problem_copy(problem, borrowed),
                                  .origins = origins > 0 ? own : NULL, .total = total};
    return stream;
}

linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream) {
    LR_TRY(lr_prepare_blas());
    LR_ARENA(arena);
    lr_problem own = *problem;
    own.design.origins = NULL;
    if (lr_takes_origins(problem))
        LR_TRY(lr_find_lowerings(arena, &own.design));
    const size_t origins = own.design.lowering_count > 0 ? own.design.columns : 0;
    lr_layout room = {NULL, 0};
    place_stream(&room, &own, origins);
    room = (lr_layout){lr_allocate(room.used, 1), 0};
    if (!room.memory)
        return LINREG_ERROR_MEMORY;
    *stream = place_stream(&room, &own, origins);
    (*stream)->run = lr_options_run(lr_options_or_defaults(options));
    lr_total_clear(&(*stream)->total);
    lr_stream_set_origins(*stream, problem->design.origins);
    return LINREG_OK;
}

static linreg_status check_request(size_t columns, size_t targets, const linreg_options *options) {
    if (columns == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one column");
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
    if (targets == 0)
        problem->targets = problem->design.left.count;
    if (problem->targets == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one target");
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
    LR_ARENA(arena);
    lr_problem problem;
    LR_TRY(open_problem(arena, options, columns, targets, &problem));
    return lr_stream_new(&problem, options, stream);
}

void lr_stream_drop_refinement(linreg_stream *stream) {
    if (!stream->refinement)
        return;

    lr_arena_free(&stream->refinement->home);
    free(stream->refinement);
    stream->refinement = NULL;
}

void linreg_stream_free(linreg_stream *stream) {
    if (!stream)
        return;
    lr_stream_drop_refinement(stream);
    free(stream->pending.cells.values);
    free(stream);
}

uint64_t linreg_stream_rows(const linreg_stream *stream) {
    return stream ? stream->counts.rows : 0;
}

uint64_t linreg_stream_offered(const linreg_stream *stream) {
    return stream ? stream->counts.offered : 0;
}

const lr_run *lr_stream_run(const linreg_stream *stream) {
    static const lr_run quietly = {.threads = 1};
    return stream->problem.design.features < LR_SLOW_FEATURES ? &quietly : &stream->run;
}

linreg_status lr_stream_open(lr_arena *arena, const linreg_stream *stream, const linreg_matrix *x,
                             const linreg_matrix *y, const linreg_matrix *weights,
                             lr_dataset *chunk) {
    LR_REQUIRE(stream);
    LR_TRY(lr_open_dataset(arena, &stream->problem.design, x, y, weights, chunk));
    if (chunk->targets != stream->problem.targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "y has %zu columns, but the stream takes %zu",
                       chunk->targets, stream->problem.targets);
    return LINREG_OK;
}

linreg_status lr_stream_count(const linreg_stream *stream, const lr_counts *more, lr_counts *sum) {
    const lr_counts *own = &stream->counts;
    if (more->offered > LR_MOST_ROWS - own->offered || more->rows > LR_MOST_ROWS - own->rows ||
        more->skipped > LR_MOST_ROWS - own->skipped)
        return LR_FAIL(LINREG_ERROR_LIMIT, "a stream can't take more than 2^62 rows");
    *sum = (lr_counts){own->rows + more->rows, own->skipped + more->skipped,
                       own->offered + more->offered,
                       lr_decay_join(&own->decay, own->rows, &more->decay, more->rows)};
    return LINREG_OK;
}

linreg_status lr_stream_gather(lr_arena *arena, const linreg_stream *stream, lr_total *total) {
    LR_TRY(lr_total_copy(arena, &stream->total, total));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(lr_pending_give(arena, &stream->pending, &stream->problem.design, total));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Takes the pending rows into the total, and then a chunk, unless that is NULL. Work that might
 * fail half way is done on a copy. */
static linreg_status take_rows(lr_arena *arena, linreg_stream *stream, const lr_dataset *chunk) {
    if (stream->pending.rows == 0 && chunk && chunk->rows <= LR_BAND)
        return lr_total_add(arena, &stream->total, chunk);
    LR_KEEP_THREADS();
    lr_total next;
    LR_TRY(lr_stream_gather(arena, stream, &next));
    if (chunk)
        LR_TRY(lr_total_add(arena, &next, chunk));
    lr_total_assign(&stream->total, &next);
    stream->pending.rows = 0;
    stream->pending.weighted = false;
    return LINREG_OK;
}

/* Waiting pays in a long run of chunks once the factor is full: until then rotating a row in is
   cheap, and keeps the factor as small as its rank. With a large category it pays at once. */
static bool should_wait(const linreg_stream *stream, const lr_dataset *chunk) {
    const size_t features = chunk->design.features;
    /* The check of a row that is not plain costs about as much as 1,000 of the features^3
     * operations that waiting saves. */
    const bool worth_checking =
        chunk->design.plain || chunk->rows <= LR_BAND + features * features * features / 1000;
    if (!worth_checking || stream->pending.rows + chunk->rows >= lr_batch_rows(chunk))
        return false;
    return (stream->calls == CALLS_BEFORE_WAITING && stream->total.moments.rows > features) ||
           (features >= LR_SLOW_FEATURES && features > LR_BAND * chunk->x.cols);
}

linreg_status linreg_stream_add(linreg_stream *stream, linreg_matrix x, linreg_matrix y,
                                linreg_matrix weights) {
    LR_HOLD_FLOATS();
    LR_ARENA(arena);
    lr_dataset chunk;
    lr_counts counts;
    LR_TRY(lr_stream_open(arena, stream, &x, &y, &weights, &chunk));
    LR_TRY(lr_stream_count(
        stream, &(lr_counts){chunk.present, chunk.skipped, .offered = chunk.rows}, &counts));
    if (chunk.present > 0) {
        arena->run = &stream->run;
        LR_TRY(lr_stream_follow(arena, stream, &chunk));
        LR_TRY(should_wait(stream, &chunk) ? lr_pending_add(&stream->pending, &chunk)
                                           : take_rows(arena, stream, &chunk));
        stream->calls += stream->calls < CALLS_BEFORE_WAITING;
        lr_stream_drop_refinement(stream);
    }
    stream->counts = counts;
    return LINREG_OK;
}

linreg_status lr_stream_round(lr_arena *arena, const linreg_stream *stream, bool square,
                              lr_reduction *reduction) {
    lr_total all = stream->total;
    if (stream->pending.rows > 0)
        LR_TRY(lr_stream_gather(arena, stream, &all));
    return lr_total_round(arena, &all, square, reduction);
}

linreg_status linreg_stream_decay(linreg_stream *stream, double factor) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    LR_TRY(lr_check_range("the factor of decay", factor, 0, 1));
    if (factor == 1)
        return LINREG_OK;
    if (factor > 0 && stream->pending.rows > 0) { /* rows that wait must decay too */
        LR_ARENA(arena);
        arena->run = lr_stream_run(stream);
        LR_TRY(take_rows(arena, stream, NULL));
    }
    if (factor > 0) {
        lr_decay_apply(&stream->counts.decay, &stream->total, factor);
    } else {
        lr_total_clear(&stream->total);
        stream->counts = (lr_counts){.offered = stream->counts.offered};
    }
    free(stream->pending.cells.values);
    stream->pending = (lr_pending){0};
    stream->calls = 0;
    lr_stream_drop_refinement(stream);
    return LINREG_OK;
}
