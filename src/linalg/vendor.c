#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for   \
                           MAP_ANONYMOUS */
#include "linalg/vendor.h"

#include "base/os/threads.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

/* What openblas_get_parallel() says. */
enum {
    NOT_OPENBLAS = -1,
    SERIAL = 0,
    OPENMP = 2
};

/* The build defines LR_OPENBLAS if it links that by name. A generic libblas.so may turn out to be
   OpenBLAS only when it is loaded, which ELF's weak symbols can tell. */
#if defined(LR_OPENBLAS)
int openblas_get_parallel(void);
int openblas_get_num_threads(void);
static const bool is_openblas = true;
#elif defined(__ELF__)
__attribute__((weak)) int openblas_get_parallel(void);
__attribute__((weak)) int openblas_get_num_threads(void);
#define is_openblas (openblas_get_parallel && openblas_get_num_threads)
#else
#define openblas_get_parallel() NOT_OPENBLAS
#define openblas_get_num_threads() 1
static const bool is_openblas = false;
#endif

static int openblas_build(void) {
    return is_openblas ? openblas_get_parallel() : NOT_OPENBLAS;
}

size_t lr_blas_threads(void) {
    if (!is_openblas)
        return lr_processors();
    const int threads = openblas_get_num_threads();
    return threads > 1 ? (size_t)threads : 1;
}

bool lr_blas_is_reentrant(void) {
    return openblas_build() != SERIAL;
}

bool lr_blas_pools_every_trmv(void) {
    return openblas_build() == OPENMP;
}

bool lr_blas_may_skip_zeros(void) {
    return !is_openblas;
}

/* OpenBLAS maps 128 MiB and a page, and if that fails tries again for ever. */
bool lr_blas_has_room(void) {
#ifdef __linux__
    const size_t size = (size_t)129 << 20;
    void *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return buffer == MAP_FAILED ? !is_openblas
                                : munmap(buffer, size) == 0; /* NOLINT(performance-no-int-to-ptr) */
#else
    return true;
#endif
}

#ifdef __ELF__
__attribute__((weak)) int MKL_Get_Max_Threads(void);
__attribute__((weak)) int omp_get_max_threads(void);
__attribute__((weak)) void omp_set_num_threads(int threads);

void lr_blas_start(void) {
    if (MKL_Get_Max_Threads)
        MKL_Get_Max_Threads();
    else if (openblas_build() == OPENMP && omp_get_max_threads)
        omp_get_max_threads();
}
/* GNU's OpenMP would wait for ever for the parent's threads, so the child does without. The other
   systems' OpenMP, and OpenBLAS's own pool, start new ones. */
void lr_blas_forget_threads(void) {
    if (openblas_build() == OPENMP && omp_set_num_threads)
        omp_set_num_threads(1);
}
#else
void lr_blas_start(void) {}
void lr_blas_forget_threads(void) {}
#endif
