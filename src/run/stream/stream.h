/* What a linreg_stream holds. */
#ifndef LR_STREAM_H
#define LR_STREAM_H

#include "io/fields.h"
#include "model/model.h"
#include "step/solve.h"
#include "summary/merge.h"

enum {
    LR_SLOW_FEATURES = 256 /* with fewer, work on a whole factor is too short to report */
};

/* decay.c. A row's *decay* d is the product of the factors that came after it. */

/* Until it has begun every d is 1, and the rest is not kept. With no rows the sums are 0. */
typedef struct {
    bool begun;
    lr_dd sum;           /* of d */
    lr_dd concentration; /* sum d^2 / (sum d)^2, which no factor changes */
} lr_decay;

/* The sum of d never falls below this, so that its low part stays a normal number. */
#define LR_LEAST_DECAY 0x1p-960

/* The decay of two sets of rows together. */
lr_decay lr_decay_join(const lr_decay *a, uint64_t a_rows, const lr_decay *b, uint64_t b_rows);

/* Multiplies the weights of a summary's rows by a factor between 0 and 1. */
void lr_decay_apply(lr_decay *decay, lr_running *summary, double factor);

/* Makes the model of rows that have decayed count their effective number. */
void lr_decay_describe(const lr_decay *decay, const lr_moments *moments, linreg_model *model);

/* Rows that wait to be reduced together, as copies of their cells, with a category as its level's
   position. All zeros is an empty one. Its cells are for free(). */
typedef struct {
    lr_mat cells; /* [x y weights], with as many rows as there is room for */
    size_t columns, rows;
    bool weighted;
} lr_pending;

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
    lr_arena home; /* what the solution and the sums borrow from */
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

    /* Each row is in the summary, or still pending. */
    lr_running summary;
    lr_pending pending;
    size_t calls; /* that have added rows since the last decay; only the first few are counted */

    lr_refinement *refinement; /* or NULL */
};

/* Refuses a problem that needs more of its rows than their reduction, with the reason. */
linreg_status lr_check_streamable(const lr_problem *problem);

/* Makes an empty stream. Of the options, which may be NULL, only the run is used. */
linreg_status lr_stream_new(const lr_problem *problem, const linreg_options *options,
                            linreg_stream **stream);

/* The run of a call that works on the summary alone, which reports only if that is slow. */
const lr_run *lr_stream_run(const linreg_stream *stream);

/* Opens a chunk that must suit the stream. It may have no rows, and borrows from the arena. */
linreg_status lr_stream_open(lr_arena *arena, const linreg_stream *stream, const linreg_matrix *x,
                             const linreg_matrix *y, const linreg_matrix *weights,
                             lr_dataset *chunk);

/* Refuses more rows than a stream can count. Otherwise `sum` gets its counts with these added. */
linreg_status lr_stream_count(const linreg_stream *stream, const lr_counts *more, lr_counts *sum);

/* A summary of all the rows so far, which borrows from the arena. */
linreg_status lr_stream_gather(lr_arena *arena, const linreg_stream *stream, lr_running *summary);

/* The reduction of all the rows so far, as lr_running_round() gives it. */
linreg_status lr_stream_round(lr_arena *arena, const linreg_stream *stream, bool square,
                              lr_reduction *reduction);

/* New rows, or new weights, make a refined solution stale. */
void lr_stream_drop_refinement(linreg_stream *stream);

/* origins.c */

/* Copies some origins, or NULL for none, to be a stream's. */
void lr_stream_set_origins(linreg_stream *stream, const double *origins);

/* Comes before a chunk that has rows present is added, and gives that the origins too. The first
   chunk chooses them. They move when the rows so far have left them behind. */
linreg_status lr_stream_follow(lr_arena *arena, linreg_stream *stream, lr_dataset *chunk);

/* Rounds the summary of some of a stream's rows, and turns it into one about other origins, which
   may be NULL. Its factor is then no longer triangular. It borrows from the arena. */
linreg_status lr_round_about(lr_arena *arena, const linreg_stream *stream,
                             const lr_running *summary, const double *origins,
                             lr_reduction *rounded);

/* As lr_stream_gather(), about other origins. */
linreg_status lr_gather_about(lr_arena *arena, const linreg_stream *stream, const double *origins,
                              lr_running *summary);

#endif
