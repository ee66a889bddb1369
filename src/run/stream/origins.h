/* A stream's origins, which follow its rows. terms/origins.h says what they are for. */
#ifndef LR_STREAM_ORIGINS_H
#define LR_STREAM_ORIGINS_H

#include "run/stream/stream.h"

/* Copies some origins, or NULL for none, to be a stream's. */
void lr_stream_set_origins(linreg_stream *stream, const double *origins);

/* Comes before a chunk that has rows present is added, and gives that the origins too. The first
   chunk chooses them. They move when the rows so far have left them behind. */
linreg_status lr_stream_follow(lr_arena *arena, linreg_stream *stream, lr_dataset *chunk);

/* Turns a total about the design's origins into one about others, which may be NULL. After a
   failure it is as it was. */
linreg_status lr_move_total(lr_arena *arena, const lr_design *design, const double *origins,
                            lr_total *total);

#endif
