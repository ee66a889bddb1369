/* Advice about memory. */
#ifndef LR_PAGES_H
#define LR_PAGES_H

#include <stddef.h>

/* Asks for huge pages behind a block, where the system has them. The first touch of a large array
   then costs one page fault in place of 512. */
void lr_prefer_huge_pages(void *memory, size_t bytes);

#endif
