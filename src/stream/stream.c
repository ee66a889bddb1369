/* Making a stream, adding rows to it, and fitting them. */
#include "stream/stream.h"

#include "fit/options.h"
#include "model/assemble.h"
#include "model/methods.h"

#include <linreg/stream.h>
#include <stdlib.h>

linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream) {
    const lr_design *design = &problem->design;
    LR_TRY(lr_check_factor_size(design->features, design->features, problem->targets));
    linreg_stream *made = lr_allocate(1, sizeof *made + lr_problem_size(problem));
    if (!made)
        return LINREG_ERROR_MEMORY;
    made->problem = lr_problem_copy(problem, made + 1);
    made->run = lr_options_run(lr_options_or_defaults(options));
    made->rows = 0;
    made->cascade = lr_cascade_of(&made->home, design->features, made->problem.targets);
    made->pending = (lr_pending){0};
    made->refinement.begun = false;
    lr_arena_init(&made->home);
    lr_arena_init(&made->refinement.home);
    *stream = made;
    return LINREG_OK;
}

static linreg_status check_request(size_t columns, size_t targets, const linreg_options *options) {
    if (columns == 0 || targets == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one %s",
                       columns == 0 ? "column" : "target");
    if (targets > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu targets, and the limit is %d", targets,
                       LR_MOST_TARGETS);
    if (!(lr_method_for(options->controls.solver)->abilities & LR_TAKES_MERGES))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "only LINREG_SOLVER_AUTO can stream: the others need all the rows at once");
    if (lr_has_l1(&options->problem.penalty))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "a stream can't have an L1 penalty, only ridge");
    return LINREG_OK;
}

linreg_status linreg_stream_new(size_t columns, size_t targets, const linreg_options *options,
                                linreg_stream **stream) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    *stream = NULL;
    options = lr_options_or_defaults(options);
    LR_TRY(check_request(columns, targets, options));
    lr_problem problem;
    LR_TRY(lr_options_problem(options, columns, targets, &problem));
    return lr_stream_new(&problem, options, stream);
}

void linreg_stream_free(linreg_stream *stream) {
    if (!stream)
        return;
    lr_arena_free(&stream->home);
    lr_arena_free(&stream->refinement.home);
    free(stream);
}

uint64_t linreg_stream_rows(const linreg_stream *stream) {
    return stream ? stream->rows : 0;
}

linreg_status lr_stream_open(const linreg_stream *stream, const linreg_matrix *x,
                             const linreg_matrix *y, const linreg_matrix *weights,
                             lr_dataset *chunk) {
    LR_REQUIRE(stream);
    LR_TRY(lr_dataset_open(&stream->problem.design, x, y, weights, chunk));
    if (chunk->targets != stream->problem.targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "y has %zu columns, but the stream takes %zu",
                       chunk->targets, stream->problem.targets);
    return LINREG_OK;
}

/* Comes before every addition. An earlier lack of memory must not stick to the stream. */
static linreg_status prepare_for_rows(linreg_stream *stream, uint64_t rows) {
    stream->home.status = LINREG_OK;
    if (rows > LR_MOST_ROWS - stream->rows)
        return LR_FAIL(LINREG_ERROR_LIMIT, "a stream can't take more than 2^62 rows");
    return LINREG_OK;
}

/* Comes after every addition. New rows make a refined solution stale. */
static void count_rows(linreg_stream *stream, uint64_t rows) {
    stream->rows += rows;
    if (rows > 0 && stream->refinement.begun) {
        stream->refinement.begun = false;
        lr_arena_free(&stream->refinement.home);
    }
}

static linreg_status add_batch(void *context, const lr_dataset *batch) {
    linreg_stream *stream = context;
    lr_arena arena;
    lr_arena_init(&arena);
    lr_reduction part;
    linreg_status status = lr_reduce(&arena, batch, &stream->run, LR_FOR_QR_DIGITS, &part);
    if (status == LINREG_OK)
        status = lr_cascade_add(&arena, &stream->cascade, &part);
    lr_arena_free(&arena);
    return status;
}

linreg_status linreg_stream_add(linreg_stream *stream, linreg_matrix x, linreg_matrix y,
                                linreg_matrix weights) {
    LR_HOLD_FLOATS();
    lr_dataset chunk;
    LR_TRY(lr_stream_open(stream, &x, &y, &weights, &chunk));
    LR_TRY(prepare_for_rows(stream, chunk.present));
    LR_TRY(lr_pending_add(&stream->home, &stream->pending, &chunk, add_batch, stream));
    count_rows(stream, chunk.present);
    return LINREG_OK;
}

linreg_status lr_stream_absorb(lr_arena *arena, linreg_stream *stream, const lr_reduction *part) {
    LR_TRY(prepare_for_rows(stream, part->moments.rows));
    if (part->moments.rows > 0)
        LR_TRY(lr_cascade_add(arena, &stream->cascade, part));
    count_rows(stream, part->moments.rows);
    return LINREG_OK;
}

typedef struct {
    lr_arena *arena;
    lr_reduction *total;
} running_total;

static linreg_status add_to_total(void *context, const lr_dataset *batch) {
    const running_total *sum = context;
    const lr_run quietly = {.threads = 1};
    lr_reduction part;
    LR_TRY(lr_reduce(sum->arena, batch, &quietly, LR_FOR_QR_DIGITS, &part));
    return lr_reduction_merge(sum->arena, sum->total, &part);
}

linreg_status lr_stream_total(lr_arena *arena, const linreg_stream *stream, lr_reduction *total) {
    LR_TRY(
        lr_reduction_init(arena, stream->problem.design.features, stream->problem.targets, total));
    const lr_mark mark = lr_arena_mark(arena);
    running_total sum = {arena, total};
    LR_TRY(lr_pending_show(&stream->pending, &stream->problem.design, add_to_total, &sum));
    lr_arena_rewind(arena, mark);
    return lr_cascade_total(arena, &stream->cascade, total);
}

linreg_status lr_stream_solve(lr_arena *arena, const linreg_stream *stream, lr_reduction *total,
                              lr_solution *solution) {
    if (stream->rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the stream is empty: it has no rows");
    LR_TRY(lr_stream_total(arena, stream, total));
    return lr_solve(arena, total, &stream->problem, solution);
}

linreg_status linreg_stream_fit(const linreg_stream *stream, linreg_model **model) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    *model = NULL;
    LR_REQUIRE(stream);
    if (stream->refinement.begun)
        return lr_model_of_solution(&stream->refinement.solution, model);
    lr_arena arena;
    lr_arena_init(&arena);
    lr_reduction total;
    lr_solution solution;
    linreg_status status = lr_stream_solve(&arena, stream, &total, &solution);
    if (status == LINREG_OK)
        status = lr_model_of_solution(&solution, model);
    lr_arena_free(&arena);
    return status;
}
