/* What a linreg_stream holds. */
#ifndef LR_STREAM_H
#define LR_STREAM_H

#include "direct/solve.h"
#include "io/format.h"
#include "stream/pending.h"

/* A solution, and the pass over the rows that will correct it. */
typedef struct {
    bool begun;
    lr_reduction total; /* what it solves */
    lr_solution solution;
    lr_residuals sums;
    lr_pending pending; /* rows of this pass that are not in the sums yet */
    lr_arena home;      /* what all this borrows from */
} lr_refinement;

struct linreg_stream {
    lr_problem problem; /* all that it points to is the stream's own */
    lr_run run;

    /* Each row is in the cascade, or still pending. */
    uint64_t rows;
    lr_cascade cascade;
    lr_pending pending;
    lr_arena home; /* what all the above borrows from */

    lr_refinement refinement;
};

/* Makes an empty stream. Of the options, which may be NULL, only the run is used. */
linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream);

/* Opens a chunk that must suit the stream. It may have no rows. */
linreg_status lr_stream_open(const linreg_stream *stream, const linreg_matrix *x,
                             const linreg_matrix *y, const linreg_matrix *weights,
                             lr_dataset *chunk);

/* The reduction of all the rows so far. It borrows from the arena. */
linreg_status lr_stream_total(lr_arena *arena, const linreg_stream *stream, lr_reduction *total);

/* Adds the rows of a reduction, which may have none. The arena is for scratch alone. */
linreg_status lr_stream_absorb(lr_arena *arena, linreg_stream *stream, const lr_reduction *part);

/* Solves the rows so far, and refuses to if there are none. The results borrow from the arena. */
linreg_status lr_stream_solve(lr_arena *arena, const linreg_stream *stream, lr_reduction *total,
                              lr_solution *solution);

#endif
