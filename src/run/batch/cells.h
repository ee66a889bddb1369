/* What the kernels of kernels/tiles.h need to add up rows: a list of the cells, and blocks. */
#ifndef LR_BATCH_CELLS_H
#define LR_BATCH_CELLS_H

#include "kernels/tiles.h"
#include "rows/block.h"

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
                                 void *scratch, lr_tile_block *block);

/* Returns false if some value is not a level of its category. */
bool lr_tile_block_read(lr_tile_block *block, const lr_dataset *data, const lr_frame *frame,
                        size_t first, size_t count);

#endif
