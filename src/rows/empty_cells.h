/* The levels, and the cells of interactions, that had no rows in a fit. The data doesn't determine
   a prediction there, so it is NaN. */
#ifndef LR_EMPTY_CELLS_H
#define LR_EMPTY_CELLS_H

#include "rows/dataset.h"
#include "terms/problem.h"

/* The parts that may have such a cell, and after them a flag for each of their cells. It holds no
   pointer, so a copy of its bytes is as good. */
typedef struct lr_empty_cells {
    size_t bytes, count;
    lr_design_part parts[];
} lr_empty_cells;

/* Finds them from what a fit knows of each feature, in the caller's units: its mean, its root mean
   square about that, and its linreg_term_state. `*cells` borrows from the arena. It is NULL if
   there are none, and under a penalty, which determines every coefficient. */
linreg_status lr_find_empty_cells(lr_arena *arena, const lr_problem *problem, const double *means,
                                  const double *deviations, const unsigned char *states,
                                  const lr_empty_cells **cells);

/* Makes NaN of the predictions of those of up to LR_STEP rows from `first` that lie in an empty
   cell. `out` has `width` values for each row, and `cells` may be NULL. Any thread can call it. */
void lr_blank_empty_cells(const lr_empty_cells *cells, const lr_dataset *data, size_t first,
                          size_t count, size_t width, double *out);

/* Flags the rows that are alone in a level or a cell, which a fit to the others would have empty.
   The flags borrow from the arena, and are NULL if there is no category. */
linreg_status lr_mark_lone_rows(lr_arena *arena, const lr_dataset *data, bool **marks);

#endif
