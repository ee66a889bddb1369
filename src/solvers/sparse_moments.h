/* The moments of a sparse x that is too wide to read in dense blocks. */
#ifndef LR_SPARSE_MOMENTS_H
#define LR_SPARSE_MOMENTS_H

#include "solvers/sparse_rows.h"
#include "summary/moments.h"

/* Measures the rows and y that lr_open_sparse_rows() gave, or fails at the first bad cell.
   Afterwards x stands for A, and y is b. The results borrow from the arena. */
linreg_status lr_measure_sparse(lr_arena *arena, const lr_dataset *data, bool intercept,
                                lr_pulse *pulse, lr_sparse_rows *x, lr_mat y, lr_moments *moments);

#endif
