/* The floating-point state. The library counts on NaN and infinity passing quietly, on rounding to
   nearest and on gradual underflow, whatever its host has set. Nearly every host has set nothing,
   and then holding the state costs one look at the control registers. */
#ifndef LR_FLOATS_H
#define LR_FLOATS_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum {
    LR_SSE_DEFAULT = 0x1f80, /* every trap masked, and nothing flushed to zero */
    LR_SSE_FLAGS = 0x3f
};

/* OpenBLAS and libm still use the x87. Windows keeps it at 53 bits and Unix at 64: either will do.
 */
static inline bool lr_x87_is_default(void) {
    uint16_t control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return (control & 0xe3f) == 0x23f;
}

static inline bool lr_floats_are_default(void) {
    uint32_t control;
    __asm__ volatile("stmxcsr %0" : "=m"(control));
    return (control & ~(uint32_t)LR_SSE_FLAGS) == LR_SSE_DEFAULT && lr_x87_is_default();
}
#elif defined(__aarch64__)
static inline bool lr_floats_are_default(void) {
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
}
#else
static inline bool lr_floats_are_default(void) {
    return false;
}
#endif

/* Puts this thread's state aside for the default one. False if one has been put aside already. */
bool lr_set_floats_aside(void) __attribute__((cold));

/* Brings back the state that was put aside. False if there is none. */
bool lr_bring_floats_back(void);

static inline bool lr_hold_floats(void) {
    return !lr_floats_are_default() && lr_set_floats_aside();
}

static inline void lr_release_floats(const bool *held) {
    if (*held)
        lr_bring_floats_back();
}

/* The first statement of every public call that computes with doubles or compares them. The host's
   state comes back when the call returns. */
#define LR_HOLD_FLOATS()                                                                           \
    __attribute__((cleanup(lr_release_floats), unused)) const bool floats_held = lr_hold_floats()

/* A callback runs in the host's state, between lr_bring_floats_back() and this, which takes what
   that returned. */
void lr_resume_floats(bool held);

#endif
