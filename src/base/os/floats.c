#include "base/os/floats.h"

#if defined(__x86_64__)
/* <fenv.h> would save and load the whole x87 each time, at ten times the cost of a one-row
   prediction. A host built with -ffast-math has changed only SSE, and needn't pay for that. */
typedef struct {
    uint32_t sse, x87[7];
    bool has_x87;
} float_state;

static void save(float_state *state) {
    __asm__ volatile("stmxcsr %0" : "=m"(state->sse));
    state->has_x87 = !lr_x87_is_default();
    if (state->has_x87)
        __asm__ volatile("fnstenv %0" : "=m"(state->x87));
}

static void load(const float_state *state) {
    __asm__ volatile("ldmxcsr %0" : : "m"(state->sse));
    if (state->has_x87)
        __asm__ volatile("fldenv %0" : : "m"(state->x87));
}

static void load_default(void) {
    load(&(float_state){.sse = LR_SSE_DEFAULT});
    if (!lr_x87_is_default())
        __asm__ volatile("fninit");
}
#else
#include <fenv.h>

typedef fenv_t float_state;

static void save(float_state *state) {
    fegetenv(state);
}

static void load(const float_state *state) {
    fesetenv(state);
}

static void load_default(void) {
    fesetenv(FE_DFL_ENV);
}
#endif

static _Thread_local struct {
    bool aside;
    float_state state;
} host;

bool lr_set_floats_aside(void) {
    if (host.aside)
        return false;
    save(&host.state);
    load_default();
    host.aside = true;
    return true;
}

bool lr_bring_floats_back(void) {
    if (!host.aside)
        return false;
    load(&host.state);
    host.aside = false;
    return true;
}

void lr_resume_floats(bool held) {
    if (held)
        lr_set_floats_aside();
    else if (!lr_floats_are_default())
        load_default();
}
