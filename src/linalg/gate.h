/* The gate that calls of BLAS and LAPACK pass through. It is the library's only global lock, and is
   held for one such call at a time: never during a callback, an allocation or a wait for threads.
 */
#ifndef LR_GATE_H
#define LR_GATE_H

#include "base/mat.h"
#include "base/os/threads.h"

/* Waits for a turn. A call is `small` if BLAS will run it on the caller's thread alone. To be wrong
   about that costs only time. */
lr_mutex *lr_enter_blas(bool small);

static inline void lr_leave_blas(lr_mutex *turn) {
    lr_mutex_unlock(turn);
}

/* Whether applying one Householder reflector to a is small. */
static inline bool lr_reflects_alone(lr_mat a) {
    return a.rows * a.cols <= 8192;
}

#endif
