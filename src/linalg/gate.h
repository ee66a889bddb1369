/* The gate that calls of BLAS and LAPACK pass through. It is the library's only global lock, and is
   held for one such call at a time: never during a callback, an allocation or a wait for
   threads. */
#ifndef LR_GATE_H
#define LR_GATE_H

#include "base/mat.h"
#include "base/os/threads.h"

/* The sizes up to which OpenBLAS runs a call on one thread. */
enum {
    LR_SMALL_VECTOR = 10000,
    LR_SMALL_GEMV_CELLS = 9215,
    LR_SMALL_GER_CELLS = 8192,
    LR_SMALL_TRIANGULAR_CELLS = 1023, /* of what dtrsm or dtrmm changes */
    LR_SMALL_PRODUCTS = 1 << 18       /* in dgemm */
};

typedef pthread_mutex_t lr_mutex;

/* Gives a turn, or NULL if it would have to wait and may not. A call is `small` if BLAS will run it
   on the caller's thread alone. To be wrong about that costs only time. */
lr_mutex *lr_ask_for_blas(bool small, bool wait);

static inline lr_mutex *lr_enter_blas(bool small) {
    return lr_ask_for_blas(small, true);
}

static inline void lr_leave_blas(lr_mutex *turn) {
    pthread_mutex_unlock(turn);
}

/* Whether applying one Householder reflector to a is small. */
static inline bool lr_reflects_alone(lr_mat a) {
    return a.rows * a.cols <= LR_SMALL_GER_CELLS;
}

#endif
