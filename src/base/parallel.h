/* A parallel loop whose result doesn't depend on the number of threads, and progress reports. */
#ifndef LR_PARALLEL_H
#define LR_PARALLEL_H

#include "base/memory.h"

#include <linreg/options.h>

/* How a long computation runs. */
typedef struct lr_run {
    size_t threads;                    /* at least 1 */
    linreg_progress_callback progress; /* or NULL */
    void *context;
} lr_run;

/* Tells the callback, if there is one, and fails if it cancels. Only on the caller's thread. */
linreg_status lr_report(const lr_run *run, linreg_progress progress);

/* The same, for a stage that has no iterations and no loss. */
linreg_status lr_report_part(const lr_run *run, linreg_stage stage, size_t done, size_t total);

/* Lets the arena's run hear from the call, and cancel it, before a step of dense algebra that takes
   about so many operations. Steps too short to matter aren't reported. */
static inline linreg_status lr_heartbeat(const lr_arena *arena, double flops) {
    return flops < 1e7 ? LINREG_OK : lr_report_part(arena->run, LINREG_STAGE_REDUCE, 1, 1);
}

enum {
    LR_MOST_WORKERS = 64
};

/* Workers take the tasks in turn. Each task leaves its result in a slot, and the slots are added
   to the total one at a time in the tasks' order. So if the work is cut into tasks without regard
   to the threads, every sum is rounded in the same way for any number of them. */
typedef struct {
    size_t tasks;
    size_t workers; /* from 1 to LR_MOST_WORKERS; worker 0 is the caller's thread */
    void (*work)(void *context, size_t task, size_t worker, size_t slot);
    void (*collect)(void *context, size_t slot); /* or NULL */
    void *context;
    linreg_stage stage;
} lr_loop;

/* The slots that a loop needs. The spare ones let a worker run ahead of a slow neighbour. */
static inline size_t lr_loop_slots(size_t workers) {
    return workers > 1 ? 2 * workers : 1;
}

/* Runs the loop, and reports after each of the caller's own tasks unless `run` is NULL. Its threads
   are those of base/crew.h, and if one can't start the others do its share. Tasks call BLAS only
   through linalg/gate.h. It fails only by cancellation. */
linreg_status lr_parallel(const lr_loop *loop, const lr_run *run);

#endif
