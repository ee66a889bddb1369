/* The threads of one call. They start when its first loop needs them, sleep between its loops, and
   are joined before it returns, so that a host can fork() or unload the library. */
#ifndef LR_CREW_H
#define LR_CREW_H

#include "base/os/threads.h"

typedef struct lr_crew {
    struct lr_crew *outer; /* the crew that this thread had before */
    lr_thread_group hired; /* by the caller; helpers hire the rest */
    lr_monitor monitor;    /* guards what follows */
    size_t size, wanted;   /* helpers that there are, and that there should be */
    size_t seats, seated,
        working; /* helpers that the job takes, that have begun it, and that are in it */
    void (*job)(void *context, size_t worker);
    void *context;
    bool busy, dismissed;
} lr_crew;

void lr_open_crew(lr_crew *crew);
void lr_dismiss_crew(lr_crew *crew);

/* Makes the parallel loops that run before its block ends share their threads. */
#define LR_KEEP_THREADS()                                                                          \
    lr_crew kept_crew __attribute__((cleanup(lr_dismiss_crew)));                                   \
    lr_open_crew(&kept_crew)

/* Gives this thread another crew, or none, and returns the one that it had. A callback runs with
   none, since the host may do anything there. */
lr_crew *lr_swap_crew(lr_crew *crew);

/* Runs a job on the caller's thread as worker 0, and on up to `helpers` others as workers from 1. A
   helper that comes after the caller has finished, or that can't start, does nothing. */
void lr_share_job(size_t helpers, void (*job)(void *context, size_t worker), void *context);

#endif
