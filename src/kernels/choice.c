/* Choosing the instruction set at run time. */
#include "kernels/kernels.h"

#include <linreg/version.h>
#include <stdatomic.h>
#include <stdlib.h>

extern const lr_kernel_set lr_kernels_baseline, lr_kernels_avx2, lr_kernels_avx512, lr_kernels_neon;

const lr_kernel_set *lr_runnable_kernels(size_t index) {
    const lr_kernel_set *sets[3];
    size_t count = 0;
#if defined(__x86_64__)
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        sets[count++] = &lr_kernels_avx512;
    if (avx2)
        sets[count++] = &lr_kernels_avx2;
#elif defined(__aarch64__)
    sets[count++] = &lr_kernels_neon;
#endif
    sets[count++] = &lr_kernels_baseline;
    return index < count ? sets[index] : NULL;
}

static const lr_kernel_set *choose_kernels(void) {
    const char *wanted = getenv("LINREG_KERNELS"); /* NOLINT(concurrency-mt-unsafe) */
    for (size_t i = 0; wanted && lr_runnable_kernels(i); i++)
        if (strcmp(lr_runnable_kernels(i)->name, wanted) == 0)
            return lr_runnable_kernels(i);
    return lr_runnable_kernels(0);
}

const lr_kernel_set *lr_kernels(void) {
    /* Threads that race to be first all store the same choice. */
    static const lr_kernel_set *_Atomic chosen;
    const lr_kernel_set *set = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!set) {
        set = choose_kernels();
        atomic_store_explicit(&chosen, set, memory_order_relaxed);
    }
    return set;
}

const char *linreg_kernels(void) {
    return lr_kernels()->name;
}
