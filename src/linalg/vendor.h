/* All that differs between the makers of BLAS. */
#ifndef LR_VENDOR_H
#define LR_VENDOR_H

#include <stdbool.h>
#include <stddef.h>

/* How many threads OpenBLAS uses. For another BLAS, how many processors there are. */
size_t lr_blas_threads(void);

/* False for OpenBLAS's serial build, which may hand two callers the same buffer. */
bool lr_blas_is_reentrant(void);

/* True for OpenBLAS's OpenMP build, where even the smallest dtrmv claims the pool, and spins until
   it is free. */
bool lr_blas_pools_every_trmv(void);

/* True unless it is OpenBLAS. BLIS's dgemv skips a column whose factor is 0, and so loses a NaN. */
bool lr_blas_may_skip_zeros(void);

/* False if a limit on the address space leaves no room for a buffer of OpenBLAS's. */
bool lr_blas_has_room(void);

/* Starts the OpenMP runtime of a BLAS that has one, so that it adds its handlers for fork() now. */
void lr_blas_start(void);

/* For the child of a thread that has used BLAS's threads, which a fork leaves behind. */
void lr_blas_forget_threads(void);

#endif
