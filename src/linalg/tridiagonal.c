#include "linalg/tridiagonal.h"

#include "linalg/gate.h"
#include "linalg/routines.h"

/* From the lower triangle, dsytrd leaves Q in the form that a QR factorisation has, one row down.
 */
linreg_status lr_tridiagonalize(lr_arena *arena, lr_mat a, lr_tridiagonal *form) {
    LR_TRY(lr_heartbeat(arena, lr_reflection_flops(a.rows, a)));
    const size_t n = a.rows, size = 32 * n;
    double *vectors = lr_take_zeros(arena, 3 * n + size, sizeof(double));
    LR_TRY(arena->status);
    *form = (lr_tridiagonal){lr_part(a, 1, 0, n - 1, n - 1), vectors, vectors + n, vectors + 2 * n};
    for (size_t j = 0; j < n; j++)
        for (size_t i = j + 1; i < n; i++)
            lr_col(a, j)[i] = lr_col(a, i)[j];
    lr_mutex *turn = lr_enter_blas(false); /* dsymv uses the pool at any size */
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', (int)n, a.values, (int)a.stride, form->diagonal,
                        form->beside, form->tau, vectors + 3 * n, (int)size);
    lr_leave_blas(turn);
    return LINREG_OK;
}

linreg_status lr_tridiagonal_rotate(lr_arena *arena, const lr_tridiagonal *form, lr_op op,
                                    lr_mat b) {
    return lr_apply_q(arena, form->reflectors, form->tau, op, lr_part(b, 1, 0, b.rows - 1, b.cols));
}
