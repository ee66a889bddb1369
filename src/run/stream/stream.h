/* What a linreg_stream holds. */
#ifndef LR_STREAM_H
#define LR_STREAM_H

#include "io/fields.h"
#include "run/stream/decay.h"
#include "run/stream/pending.h"
#include "step/solve.h"

/* The solution of a stream's rows, with all that it borrows but for an arena. */
typedef struct {
    lr_problem problem; /* the stream's, with a rank tolerance that covers its files' rounding */
    lr_reduction reduction;
    lr_solution solution;
} lr_stream_solution;

/* A solution, and the pass over the rows that will correct it. */
typedef struct {
    lr_stream_solution solved;
    lr_residuals sums;
    lr_pending pending; /* rows of this pass that are not in the sums yet */
    lr_arena home;      /* what the solution and the sums borrow from */
} lr_refinement;

/* What is counted of a stream's rows, waiting or not. */
typedef struct {
    uint64_t rows;    /* of positive weight */
    uint64_t skipped; /* for a missing cell */
    uint64_t offered; /* all that were given, even before a decay by 0 */
    lr_decay decay;
} lr_counts;

struct linreg_stream {
    lr_problem problem; /* all that it points to is the stream's own */
    lr_run run;
    lr_counts counts;
    double *origins; /* room for the design's, or NULL if it can have none */

    /* Each row is in the total, or still pending. */
    lr_total *total;
    lr_pending pending;
    size_t calls; /* that have added rows since the last decay, as far as a few */

    lr_refinement *refinement; /* or NULL */
};

/* Refuses a problem that needs more of its rows than their reduction, with the reason. */
linreg_status lr_check_streamable(const lr_problem *problem);

/* Makes an empty stream. Of the options, which may be NULL, only the run is used. */
linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream);

/* The run of a call that works on the total alone, which reports only if that is slow. */
const lr_run *lr_stream_run(const linreg_stream *stream);

/* Opens a chunk that must suit the stream. It may have no rows, and borrows from the arena. */
linreg_status lr_stream_open(lr_arena *arena, const linreg_stream *stream, const linreg_matrix *x,
                             const linreg_matrix *y, const linreg_matrix *weights,
                             lr_dataset *chunk);

/* Refuses more rows than a stream can count. Otherwise `sum` gets its counts with these added. */
linreg_status lr_stream_count(const linreg_stream *stream, const lr_counts *more, lr_counts *sum);

/* Makes a new total of all the rows so far. Free it, even after a failure. */
linreg_status lr_stream_gather(lr_arena *arena, const linreg_stream *stream, lr_total **total);

/* If `status` is good, makes `next` the stream's total. It frees the one that is left over. */
linreg_status lr_stream_replace_if(linreg_status status, linreg_stream *stream, lr_total *next);

/* The reduction of all the rows so far, as lr_total_round() gives it. */
linreg_status lr_stream_round(lr_arena *arena, const linreg_stream *stream, bool square,
                              lr_reduction *reduction);

/* Solves the rows so far, and refuses to if there are none. The result borrows from the arena. */
linreg_status lr_stream_solve(lr_arena *arena, const linreg_stream *stream,
                              lr_stream_solution *solved);

/* New rows, or new weights, make a refined solution stale. */
void lr_stream_drop_refinement(linreg_stream *stream);

#endif
