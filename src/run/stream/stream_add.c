/* Adding rows to a stream, and gathering those that wait.

   A stream is a total (total.h): the means, and a triangular factor of the centred rows. A large
   chunk is reduced as for a fit in memory and then added to the total. A small one is rotated into
   the total row by row, or in a long run of them waits for a batch (pending.h). */
#include "run/stream/stream.h"

#include <linreg/stream.h>
#include <stdlib.h>

enum {
    CALLS_BEFORE_WAITING = 16
};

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

linreg_status lr_stream_replace_if(linreg_status status, linreg_stream *stream, lr_total *next) {
    free(status == LINREG_OK ? stream->total : next);
    if (status == LINREG_OK)
        stream->total = next;
    return status;
}

typedef struct {
    lr_arena *arena;
    linreg_stream *stream;
} addition;

/* Work that might fail half way is done on a copy. */
static linreg_status add_batch(void *context, const lr_dataset *batch) {
    const addition *to = context;
    if (batch->rows <= LR_BAND)
        return lr_total_add(to->arena, to->stream->total, batch);
    lr_total *next;
    LR_TRY(lr_total_copy(to->stream->total, &next));
    return lr_stream_replace_if(lr_total_add(to->arena, next, batch), to->stream, next);
}

/* Waiting pays only in a long run of chunks. It also waits until the factor is full, since until
   then rotating a row in is cheap, and keeps the factor as small as its rank. */
static linreg_status add_chunk(lr_arena *arena, linreg_stream *stream, const lr_dataset *chunk) {
    addition to = {arena, stream};
    if (stream->calls < CALLS_BEFORE_WAITING || stream->total->rows <= chunk->design.features)
        return add_batch(&to, chunk);
    return lr_pending_add(arena, &stream->pending, chunk, add_batch, &to);
}

static linreg_status add(lr_arena *arena, linreg_stream *stream, const linreg_matrix *x,
                         const linreg_matrix *y, const linreg_matrix *weights) {
    lr_dataset chunk;
    lr_counts counts;
    LR_TRY(lr_stream_open(arena, stream, x, y, weights, &chunk));
    LR_TRY(lr_stream_count(
        stream, &(lr_counts){chunk.present, chunk.skipped, .offered = chunk.rows}, &counts));
    if (chunk.present > 0) {
        arena->run = &stream->run;
        LR_TRY(add_chunk(arena, stream, &chunk));
        stream->calls += stream->calls < CALLS_BEFORE_WAITING;
        lr_stream_drop_refinement(stream);
    }
    stream->counts = counts;
    return LINREG_OK;
}

linreg_status linreg_stream_add(linreg_stream *stream, linreg_matrix x, linreg_matrix y,
                                linreg_matrix weights) {
    LR_HOLD_FLOATS();
    lr_arena arena;
    lr_arena_init(&arena);
    const linreg_status status = add(&arena, stream, &x, &y, &weights);
    lr_arena_free(&arena);
    return status;
}

typedef struct {
    lr_arena *arena;
    lr_total *total;
} gathering;

static linreg_status gather_batch(void *context, const lr_dataset *batch) {
    const gathering *into = context;
    return lr_total_add(into->arena, into->total, batch);
}

linreg_status lr_stream_gather(lr_arena *arena, const linreg_stream *stream, lr_total **total) {
    LR_TRY(lr_total_copy(stream->total, total));
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(lr_pending_show(&stream->pending, gather_batch, &(gathering){arena, *total}));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_stream_round(lr_arena *arena, const linreg_stream *stream, bool square,
                              lr_reduction *reduction) {
    if (stream->pending.rows == 0)
        return lr_total_round(arena, stream->total, square, reduction);
    lr_total *all;
    linreg_status status = lr_stream_gather(arena, stream, &all);
    if (status == LINREG_OK)
        status = lr_total_round(arena, all, square, reduction);
    free(all);
    return status;
}
