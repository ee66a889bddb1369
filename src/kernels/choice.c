/* Choosing the instruction set at run time. */
#include "kernels/kernels.h"

#include <linreg/version.h>
#include <stdatomic.h>
#include <stdlib.h>

static const lr_kernel_set *const sets[] = {LR_EACH_SET(LR_ADDRESS_IN_SET, lr_kernels)};

/* The processor can run this set, and all those before it. */
static size_t best_set(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 0;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl"))
        return 1;
#endif
    return sizeof sets / sizeof(void *) - 1;
}

const lr_kernel_set *lr_runnable_kernels(size_t index) {
    return index <= best_set() ? sets[best_set() - index] : NULL;
}

static size_t choose_set(void) {
    const char *wanted = getenv("LINREG_KERNELS"); /* NOLINT(concurrency-mt-unsafe) */
    const size_t best = best_set();
    for (size_t set = 0; wanted && set < best; set++)
        if (strcmp(sets[set]->name, wanted) == 0)
            return set;
    return best;
}

size_t lr_kernel_set_index(void) {
    /* Threads that race to be first all store the same choice. */
    static _Atomic size_t chosen = SIZE_MAX;
    size_t set = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (set == SIZE_MAX) {
        set = choose_set();
        atomic_store_explicit(&chosen, set, memory_order_relaxed);
    }
    return set;
}

const char *linreg_kernels(void) {
    return lr_kernels()->name;
}
