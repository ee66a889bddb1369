/* What makes the faults of faults.h strike. One file of a test includes it. */
#ifndef TESTS_FAULT_WRAPPERS_H
#define TESTS_FAULT_WRAPPERS_H

#include "faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__typeof__(malloc) __real_malloc;
__typeof__(free) __real_free;
__typeof__(pthread_create) __real_pthread_create;
__typeof__(write) __real_write;
__typeof__(fopen) __real_fopen;

/* NOLINTBEGIN(misc-definitions-in-headers) */
void *__wrap_malloc(size_t size) {
    void *memory = fault_strikes(FAULT_MEMORY) ? NULL : __real_malloc(size);
    live_allocations += memory != NULL;
    return memory;
}

void __wrap_free(void *memory) {
    live_allocations -= memory != NULL;
    __real_free(memory);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
                          void *context) {
    return fault_strikes(FAULT_THREAD) ? EAGAIN : __real_pthread_create(thread, how, run, context);
}

/* Writes are short, so that there are several. test_file_disk.c fails the calls after them. */
ssize_t __wrap_write(int file, const void *bytes, size_t length) {
    errno = ENOSPC;
    return fault_strikes(FAULT_FILE) ? -1
                                     : __real_write(file, bytes, (unsigned)length / 2 + !!length);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    errno = EMFILE;
    return fault_strikes(FAULT_FILE) ? NULL : __real_fopen(path, mode);
}
/* NOLINTEND(misc-definitions-in-headers) */

/* A progress callback. */
static inline bool go_on(const linreg_progress *progress, void *context) {
    (void)progress;
    (void)context;
    return !fault_strikes(FAULT_CANCEL);
}

#endif
