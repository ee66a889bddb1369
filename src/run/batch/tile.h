/* Taking a tile of fits from their sums to their figures in the batch. */
#ifndef LR_BATCH_TILE_H
#define LR_BATCH_TILE_H

#include "rows/block.h"
#include "run/batch/routes.h"

/* Lists the cells of a plan that has its features, its targets and whether it is weighted and
   decayed. They borrow from the arena. */
linreg_status lr_plan_cells(lr_arena *arena, bool fourth_moments, lr_tile_plan *plan);

/* How many products of four of so many columns there are. */
static inline size_t lr_count_moments(size_t columns) {
    return columns * (columns + 1) * (columns + 2) * (columns + 3) / 24;
}

/* A block as the kernels take it. */
typedef struct {
    lr_block block;
    lr_tile_rows rows;
    lr_mat low; /* room for a change of basis */
    lr_ahead ahead[LR_AHEAD_LINKS];
} lr_tile_block;

linreg_status lr_tile_block_init(lr_arena *arena, const lr_dataset *data, size_t capacity,
                                 lr_tile_block *block);

/* Returns false if some value is not a level of its category. */
bool lr_tile_block_read(lr_tile_block *block, const lr_dataset *data, const lr_frame *frame,
                        size_t first, size_t count);

/* What the threads that fit tiles share. */
typedef struct {
    lr_batch_job *fits;
    lr_dataset data; /* which no longer looks for absent rows, since the spans have none */
    lr_frame frame;  /* which only scales the weights */
    const lr_tile_kernel_set *kernels;
    lr_tile_plan plan;

    size_t most_reread; /* for a sandwich; 0 if none needs its rows */
    bool in_basis;      /* this is the second try, for the fits that the first gave up */
} lr_tile_job;

/* What each of them has of its own. */
typedef struct {
    _Alignas(64) lr_tile tile;
    size_t fits[LR_TILE];
    double now[LR_TILE]; /* with a half-life: the time that each fit's decays are from */
    const lr_tile_job *job;
    size_t *room;          /* for selecting rows */
    unsigned char *states; /* one for each feature */
    lr_tile_block whole;   /* for all the rows of a fit, or of a tile of groups */
                           /* For a sandwich: */
    lr_dd *basis;
    double *influences;
} lr_tile_solver;

/* Makes a solver that can read so many rows at once. */
linreg_status lr_tile_solver_init(lr_arena *arena, const lr_tile_job *job, size_t rows,
                                  lr_tile_solver *solver);

/* Reads `count` places from `first`, in a basis unless that is NULL. The kernels will fetch as many
 of the next ones. */
void lr_read_span(const lr_tile_solver *solver, size_t first, size_t count, const lr_dd *basis,
                  lr_tile_block *to);

/* Solves the tile's fits, writes their figures or leaves them unmade, and empties it. */
void lr_solve_tile(lr_tile_solver *solver);

#endif
