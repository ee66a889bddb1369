/* Letting a stream forget. */
#include "run/fit/options.h"
#include "run/stream/stream.h"

#include <linreg/stream.h>

/* Rows that wait have not decayed, so they go into the total first. */
static linreg_status take_pending(linreg_stream *stream) {
    lr_arena arena;
    lr_stream_arena(stream, &arena);
    lr_total *all;
    const linreg_status status = lr_stream_gather(&arena, stream, &all);
    lr_arena_free(&arena);
    return lr_stream_replace_if(status, stream, all);
}

linreg_status linreg_stream_decay(linreg_stream *stream, double factor) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(stream);
    LR_TRY(lr_check_range("the factor of decay", factor, 0, 1));
    if (factor == 1)
        return LINREG_OK;
    if (factor == 0) {
        lr_total_clear(stream->total);
        stream->counts = (lr_counts){.offered = stream->counts.offered};
    } else {
        if (stream->pending.rows > 0)
            LR_TRY(take_pending(stream));
        lr_decay_apply(&stream->counts.decay, stream->total, factor);
    }
    lr_pending_free(&stream->pending);
    stream->calls = 0;
    lr_stream_drop_refinement(stream);
    return LINREG_OK;
}
