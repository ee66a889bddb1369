/* One of the kernels on a panel's cells, over all its groups, on several threads where that pays.
 */
#ifndef LR_CELL_PASS_H
#define LR_CELL_PASS_H

#include "effects/panel.h"

typedef void (*lr_cell_kernel)(const lr_cells *cells, size_t first, size_t end, lr_by_level in,
                               double *out);

typedef struct {
    const lr_cells *cells;
    size_t stride, length; /* of a table for the nodes that are no groups */
    size_t tasks, workers;
    double *slots;
} lr_cell_pass;

/* Plans the passes over tables of one stride. It borrows the panel, and from the arena. */
linreg_status lr_cell_pass_init(lr_arena *arena, const lr_panel *panel, size_t stride,
                                size_t threads, lr_cell_pass *pass);

/* Runs a kernel that adds to a table of those nodes, or to one of the groups. */
void lr_add_to_nodes(const lr_cell_pass *pass, lr_cell_kernel kernel, double *in, double *out);
void lr_add_to_groups(const lr_cell_pass *pass, lr_cell_kernel kernel, double *in, double *out);

#endif
