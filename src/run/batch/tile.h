/* Taking a tile of fits from their sums to their figures in the batch. */
#ifndef LR_BATCH_TILE_H
#define LR_BATCH_TILE_H

#include "rows/block.h"
#include "run/batch/routes.h"

/* What the threads that fit tiles share. */
typedef struct {
    lr_batch_job *fits;
    lr_dataset data; /* which no longer looks for absent rows, since the spans have none */
    const lr_tile_kernel_set *kernels;
    lr_tile_plan plan;
    size_t most_reread; /* the rows of the longest fit whose sandwich a tile can find */
    bool in_basis;      /* this is the second try, for the fits that the first gave up */
} lr_tile_job;

/* What each of them has of its own. */
typedef struct {
    _Alignas(64) lr_tile tile;
    /* With a half-life: the time that each fit's decays are from, and their sums. */
    lr_lanes now, decays, squared_decays;
    const lr_tile_job *job;
    lr_frame frame; /* which only scales the weights */
    lr_block block;
    size_t *room;          /* for selecting rows */
    unsigned char *states; /* one for each feature */
    lr_dd *coefficients;
    lr_mat inverse, columns;
    /* For the second try: */
    lr_dd *basis, *sample;
    size_t *sampled_rows;
    lr_mat high, low;  /* the block in that basis */
    lr_lanes *figures; /* the tile's, until it is known which of them are wanted */
} lr_tile_solver;

/* Makes a solver that was all zeros ready to read at least so many rows at once. */
linreg_status lr_tile_solver_init(lr_arena *arena, const lr_tile_job *job, size_t rows,
                                  lr_tile_solver *solver);

/* Reads `count` places from `first` into the solver's block. Returns false if some value is not a
   level of its category. */
bool lr_read_span(lr_tile_solver *solver, size_t first, size_t count);

/* Chooses a basis in which `count` places from `first` are nearly orthogonal. */
void lr_choose_basis(lr_tile_solver *solver, size_t first, size_t count);

/* Writes the block in that basis, as `high` and `low`. */
void lr_change_basis(lr_tile_solver *solver);

/* Solves the tile, whose first fit is `first`, and writes its figures. */
void lr_solve_tile(lr_tile_solver *solver, size_t first);

#endif
