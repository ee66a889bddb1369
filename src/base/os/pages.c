#define _DEFAULT_SOURCE /* for madvise() */
#include "base/os/pages.h"

#ifdef __linux__
#include <stdint.h>
#include <sys/mman.h>

void lr_prefer_huge_pages(void *memory, size_t bytes) {
    const size_t page = (size_t)2 << 20, before = -(uintptr_t)memory % page;
    if (bytes >= before + page)
        (void)madvise((char *)memory + before, (bytes - before) / page * page, MADV_HUGEPAGE);
}
#else
void lr_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}
#endif
