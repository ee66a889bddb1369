/* Making a stream, adding rows to it, and letting it forget them.

   A stream is a running summary (summary/merge.h): the means, and a triangular factor of the
   centred rows. A large chunk is reduced as for a fit in memory and then added to the summary. A
   small one is rotated into the summary row by row, or in a long series of them waits until there
   are enough to reduce. */
#include "run/stream/stream.h"

#include "base/crew.h"
#include "infer/applies.h"
#include "linalg/linalg.h"
#include "rows/variables.h"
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
    lr_problem copy = *problem;
    lr_place_problem(room, &copy);
    const lr_running summary = lr_running_place(room, problem->design.features, problem->targets);
    if (stream)
        *stream = (linreg_stream){copy, .origins = origins > 0 ? own : NULL, .summary = summary};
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
    lr_stream_set_origins(*stream, problem->design.origins);
    return LINREG_OK;
}

linreg_status linreg_stream_new(size_t columns, size_t targets, const linreg_options *options,
                                linreg_stream **stream) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    *stream = NULL;
    if (columns == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one column");
    if (targets > LR_MOST_TARGETS)
        return LR_FAIL(LINREG_ERROR_LIMIT, "there are %zu targets, and the limit is %d", targets,
                       LR_MOST_TARGETS);
    options = lr_options_or_defaults(options);
    LR_TRY(lr_check_abilities(lr_solver_ability(options->controls.solver) | LR_WITH(STREAM)));
    LR_ARENA(arena);
    lr_problem problem;
    LR_TRY(lr_options_begin(options, columns, targets, &problem));
    LR_TRY(lr_apply_formula(arena, &problem.design));
    problem.targets = targets > 0 ? targets : problem.design.left.count;
    if (problem.targets == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "a stream needs at least one target");
    /* Completing the design would ask for the levels of a column that is refused in any case. */
    LR_TRY(check_needs_no_rows(&problem));
    LR_TRY(lr_design_complete(&problem.design));
    LR_TRY(lr_check_streamable(&problem));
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

/* Small chunks are gathered into batches, so that a row pays only its share of a reduction's fixed
   cost. */

enum {
    BATCH_CELLS = 1 << 14
};

/* How many rows like a chunk's make a batch. Adding a reduction to the summary costs about as much
   as reducing `features` dense rows, so a batch has the cells of twice those. Where a category is
   one cell, that is many more rows. */
static size_t batch_rows(const lr_dataset *chunk) {
    return lr_max(BATCH_CELLS, 2 * chunk->design.features * lr_dataset_width(chunk)) /
           (chunk->x.cols + chunk->targets);
}

/* The room doubles as rows come, but only as far as a batch needs. An odd number of rows keeps the
   columns from sharing cache sets. */
static linreg_status make_room(lr_pending *pending, const lr_dataset *chunk) {
    const size_t needed = pending->rows + chunk->rows, cols = chunk->x.cols + chunk->targets + 1;
    if (needed <= pending->cells.rows)
        return LINREG_OK;
    const size_t rows = lr_min(2 * needed, batch_rows(chunk)) | 1;
    const lr_mat cells = lr_mat_of(lr_allocate(rows, cols * sizeof(double)), rows, cols);
    if (!cells.values)
        return LINREG_ERROR_MEMORY;
    lr_mat_copy(lr_part(pending->cells, 0, 0, pending->rows, pending->cells.cols), cells);
    free(pending->cells.values);
    pending->cells = cells;
    pending->columns = chunk->x.cols;
    return LINREG_OK;
}

/* A column that isn't used may not be readable, and becomes zeros. */
static void copy_column(const lr_dataset *chunk, size_t j, double *to) {
    const bool used = lr_use_of(&chunk->design, j) != 0;
    if (used && lr_levels_of(&chunk->design, j) == 0) {
        lr_view_read_column(&chunk->x, j, 0, chunk->rows, to);
        return;
    }
    for (size_t first = 0; first < chunk->rows; first += LR_STEP) {
        uint32_t levels[LR_STEP];
        const size_t count = lr_min(LR_STEP, chunk->rows - first);
        if (used)
            lr_read_levels(chunk, j, first, count, levels);
        for (size_t i = 0; i < count; i++)
            to[first + i] = used ? levels[i] : 0;
    }
}

/* A block's reader costs more than a single row does. */
static inline void copy_cells(const lr_view *view, lr_mat to) {
    for (size_t j = 0; to.rows == 1 && j < to.cols; j++)
        *lr_col(to, j) = lr_view_cell(view, 0, j);
    if (to.rows > 1)
        lr_view_copy(view, 0, 0, to);
}

/* Copies a chunk, or fails at its first bad cell and keeps the rows that it had. A bad cell is
   refused here and now, while its place in the caller's chunk is known. */
static linreg_status add_to_pending(lr_pending *pending, const lr_dataset *chunk) {
    LR_TRY(make_room(pending, chunk));
    const size_t columns = pending->columns;
    const lr_mat to =
        lr_part(pending->cells, pending->rows, 0, chunk->rows, columns + chunk->targets);
    const bool as_is = chunk->design.plain || (lr_view_is_numeric(&chunk->x) && !chunk->by_value);
    if (as_is)
        copy_cells(&chunk->x, lr_cols(to, 0, columns));
    for (size_t j = 0; !as_is && j < columns; j++)
        copy_column(chunk, j, lr_col(to, j));
    copy_cells(&chunk->y, lr_cols(to, columns, chunk->targets));
    if (!chunk->design.plain || !lr_is_finite(to))
        LR_TRY(lr_find_bad_cell(chunk));
    lr_read_weights(chunk, 0, chunk->rows, 1, lr_col(to, to.cols));
    pending->rows += chunk->rows;
    pending->weighted |= lr_is_weighted(chunk);
    return LINREG_OK;
}

static lr_view view_of(const lr_pending *pending, size_t first, size_t cols) {
    lr_view view = lr_view_of_doubles(lr_col(pending->cells, first), pending->rows, cols);
    view.col_stride = (ptrdiff_t)pending->cells.stride;
    return view;
}

/* The rows that wait go on waiting. Those that were skipped have weight 0. */
linreg_status lr_stream_gather(lr_arena *arena, const linreg_stream *stream, lr_running *summary) {
    const lr_pending *pending = &stream->pending;
    const lr_design *design = &stream->problem.design;
    const size_t columns = pending->columns, targets = stream->problem.targets;
    LR_TRY(lr_running_init(arena, design->features, targets, summary));
    lr_running_assign(summary, &stream->summary);
    if (pending->rows == 0)
        return LINREG_OK;
    lr_dataset data = {view_of(pending, 0, columns), view_of(pending, columns, targets),
                       .design = *design, .rows = pending->rows, .targets = targets};
    data.design.skip_missing = false;
    if (pending->weighted)
        data.weights = view_of(pending, columns + targets, 1);
    LR_TRY(lr_count_rows(&data, NULL));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(lr_running_add(arena, summary, &data));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* Takes the pending rows into the summary, and then a chunk, unless that is NULL. Work that might
   fail half way is done on a copy, unless there is nothing to lose. */
static linreg_status take_rows(lr_arena *arena, linreg_stream *stream, const lr_dataset *chunk) {
    if (stream->pending.rows == 0 && chunk && chunk->rows <= LR_BAND)
        return lr_running_add(arena, &stream->summary, chunk);
    LR_KEEP_THREADS();
    if (stream->counts.rows == 0 && chunk) {
        const linreg_status status = lr_running_add(arena, &stream->summary, chunk);
        if (status != LINREG_OK)
            lr_running_clear(&stream->summary);
        return status;
    }
    lr_running next;
    LR_TRY(lr_stream_gather(arena, stream, &next));
    if (chunk)
        LR_TRY(lr_running_add(arena, &next, chunk));
    lr_running_assign(&stream->summary, &next);
    stream->pending.rows = 0;
    stream->pending.weighted = false;
    return LINREG_OK;
}

/* Waiting pays in a long series of chunks once the factor is full: until then rotating a row in is
   cheap, and keeps the factor as small as its rank. With a large category it pays at once. */
static bool should_wait(const linreg_stream *stream, const lr_dataset *chunk) {
    const size_t features = chunk->design.features;
    /* The check of a row that is not plain costs about as much as 1,000 of the features^3
       operations that waiting saves. */
    const bool worth_checking =
        chunk->design.plain || chunk->rows <= LR_BAND + features * features * features / 1000;
    if (!worth_checking || stream->pending.rows + chunk->rows >= batch_rows(chunk))
        return false;
    return (stream->calls == CALLS_BEFORE_WAITING && stream->summary.moments.rows > features) ||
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
        LR_TRY(should_wait(stream, &chunk) ? add_to_pending(&stream->pending, &chunk)
                                           : take_rows(arena, stream, &chunk));
        stream->calls += stream->calls < CALLS_BEFORE_WAITING;
        lr_stream_drop_refinement(stream);
    }
    stream->counts = counts;
    return LINREG_OK;
}

linreg_status lr_stream_round(lr_arena *arena, const linreg_stream *stream, bool square,
                              lr_reduction *reduction) {
    lr_running all = stream->summary;
    if (stream->pending.rows > 0)
        LR_TRY(lr_stream_gather(arena, stream, &all));
    return lr_running_round(arena, &all, square, reduction);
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
        lr_decay_apply(&stream->counts.decay, &stream->summary, factor);
    } else {
        lr_running_clear(&stream->summary);
        stream->counts = (lr_counts){.offered = stream->counts.offered};
    }
    free(stream->pending.cells.values);
    stream->pending = (lr_pending){0};
    stream->calls = 0;
    lr_stream_drop_refinement(stream);
    return LINREG_OK;
}
