/* The floating-point state. The library counts on NaN and infinity passing quietly, and on rounding
   to nearest, whatever its host has set. */
#ifndef LR_FLOATS_H
#define LR_FLOATS_H

#include <fenv.h>

static inline fenv_t lr_hold_floats(void) {
    fenv_t host;
    fegetenv(&host);
    fesetenv(FE_DFL_ENV);
    return host;
}

static inline void lr_restore_floats(const fenv_t *host) {
    fesetenv(host);
}

/* The first statement of every public call that computes with doubles or compares them. The host's
   state comes back when the call returns. */
#define LR_HOLD_FLOATS()                                                                           \
    __attribute__((cleanup(lr_restore_floats), unused)) const fenv_t host_floats = lr_hold_floats()

#endif
