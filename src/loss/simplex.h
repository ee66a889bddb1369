/* The exact minimum of a quantile program: a vertex, which passes through as many rows as it has
   terms. */
#ifndef LR_SIMPLEX_H
#define LR_SIMPLEX_H

#include "loss/program.h"

typedef struct {
    size_t *basis;      /* those rows */
    lr_mat inverse;     /* of their matrix */
    signed char *sides; /* each row's: 1 above the fit, -1 below it, 0 in the basis */
    bool found;         /* false if the rows leave a direction free, or iterations ran out */
} lr_vertex;

/* Chooses as the basis the independent rows that are nearest to d, if there are enough. */
linreg_status lr_nearest_vertex(const lr_program *program, lr_vertex *vertex);

/* Moves from the basis to the minimum, and fills in d and the rest of the vertex. */
linreg_status lr_simplex(const lr_program *program, lr_vertex *vertex);

#endif
