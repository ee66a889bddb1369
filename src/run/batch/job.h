/* What the threads that fit a batch share, and what each has of its own. */
#ifndef LR_JOB_H
#define LR_JOB_H

#include "rows/training.h"
#include "run/batch/batch.h"
#include "run/batch/spans.h"

enum {
    LR_CACHED_BLOCKS = 4
};

typedef struct {
    const lr_dataset *data;
    lr_spans spans;
    linreg_batch *batch;
    const lr_tile_kernel_set *kernels;
    lr_tile_plan plan;
    lr_ahead first_row[LR_AHEAD_LINKS]; /* its memory, from which any row's follows */
    size_t block_rows;                  /* a power of two */
    size_t most_reread; /* the rows of the longest fit whose residuals a worker can find */
    size_t chunk;       /* how many fits' suffixes are held at once */
    size_t checkpoints; /* and how many chunks a run can have */
} lr_job;

/* Packed rows, for the places from `first`. */
typedef struct {
    size_t first, last_use;
    double *rows, *weights;
} lr_cached_block;

typedef struct {
    _Alignas(64) lr_tile tile;
    const lr_job *job;
    lr_span_reader reader;

    /* For sums.c: */
    lr_cached_block cache[LR_CACHED_BLOCKS], *current;
    size_t uses;
    double *scratch;
    const double *zeros; /* a record of no rows */
    double *origins;     /* a ring of LR_TILE packed rows, which is as many as a tile can need */
    size_t runs;         /* so far */

    /* For runs.c, records; and where each is, since one may repeat another: */
    double *prefix, *suffix_room, *checkpoint_room;
    const double **suffixes, **checkpoints;

    /* For tile.c: */
    unsigned char *states; /* one for each feature */
    size_t given_up;

    /* For residuals.c: */
    lr_dd *coefficients;
    lr_mat inverse, columns;
} lr_worker;

/* sums.c: plans the sums of a problem. The plan borrows from the arena. */
linreg_status lr_plan_sums(lr_arena *arena, const lr_training *training, lr_job *job);
linreg_status lr_sums_init(lr_arena *arena, lr_worker *worker);

/* Copies the row at a place into the ring of origins. Without an intercept the origin is 0. */
double *lr_take_origin(lr_worker *worker, size_t place);

/* Adds the rows from place `first` up to `end`, less the origin, to the record `from`. Returns
   where the result is: in `to`, or if there are no rows, `from`. */
const double *lr_add_places(lr_worker *worker, const double *origin, const double *from,
                            size_t first, size_t end, double *to);

/* Scans the rows from a place. There may be no more of them than lr_scan_room() gives. */
void lr_scan_places(lr_worker *worker, const double *origin, size_t place, const lr_scan *scan);
size_t lr_scan_room(const lr_job *job, size_t place, ptrdiff_t direction);

/* Adds up a fit that shares no rows, about an origin of its own, and returns that. */
const double *lr_add_up_alone(lr_worker *worker, size_t first, size_t end, double *to);

/* tile.c: solves the worker's tile, whose first fit is `first`, and writes its figures. */
linreg_status lr_tile_init(lr_arena *arena, lr_worker *worker);
void lr_solve_tile(lr_worker *worker, size_t first);

/* residuals.c: reads the rows of a fit in the worker's tile again, for the figures that need its
   residuals. Returns false if it can't vouch for them. */
linreg_status lr_reread_init(lr_arena *arena, lr_worker *worker);
bool lr_reread_fit(lr_worker *worker, size_t fit);

/* runs.c: makes all the fits that tiles can vouch for, and counts the others, which get a NaN as
   their rank. */
linreg_status lr_fit_tiles(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                           linreg_batch *batch, size_t *given_up);

#endif
