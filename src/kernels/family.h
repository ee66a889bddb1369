/* A *family* of kernels is a struct of functions, defined in a file named *_loops.c. The build
   compiles that file once for each instruction set, with LR_KERNEL_SET as the set's name. */
#ifndef LR_FAMILY_H
#define LR_FAMILY_H

#include <stddef.h>

#if defined(__x86_64__)
#define LR_EACH_SET(f, family) f(family, baseline), f(family, avx2), f(family, avx512)
#elif defined(__aarch64__)
#define LR_EACH_SET(f, family) f(family, baseline), f(family, neon)
#else
#define LR_EACH_SET(f, family) f(family, baseline)
#endif

#define LR_IN_SET(family, set) family##_##set
#define LR_ADDRESS_IN_SET(family, set) &family##_##set
#define LR_IN_NAMED_SET(family, set) LR_IN_SET(family, set)

/* The place in LR_EACH_SET of the set that is in use. */
size_t lr_kernel_set_index(void);

/* For the family's header: declares `const type *family(void)`, which gives the set in use. */
#define LR_DECLARE_KERNELS(type, family)                                                           \
    extern const type LR_EACH_SET(LR_IN_SET, family);                                              \
    static inline const type *family(void) {                                                       \
        static const type *const sets[] = {LR_EACH_SET(LR_ADDRESS_IN_SET, family)};                \
        return sets[lr_kernel_set_index()];                                                        \
    }

/* For its loops: `const type LR_KERNELS_OF(family) = {...};` */
#define LR_KERNELS_OF(family) LR_IN_NAMED_SET(family, LR_KERNEL_SET)

#endif
