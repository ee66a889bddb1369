/* A parallel loop whose result doesn't depend on the number of threads, and progress reports. */
#ifndef LR_PARALLEL_H
#define LR_PARALLEL_H

#include "base/memory.h"

#include <math.h>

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

/* Counts roughly the operations that are about to be done, or have just been, and reports to the
   arena's run each time that they add up to some milliseconds. It is cheap enough for any loop. A
   cancellation sticks in the arena's status, as a failed allocation does. */
static inline linreg_status lr_progress(lr_arena *arena, double operations) {
    arena->operations += operations;
    if (arena->operations >= 1e7 && arena->status == LINREG_OK) {
        arena->operations = 0;
        arena->status =
            lr_report(arena->run, (linreg_progress){arena->stage, arena->fraction, 0, NAN});
    }
    return arena->status;
}

/* The same in a pass that has done `done` of its `total` parts. */
static inline linreg_status lr_progress_at(lr_arena *arena, double operations, size_t done,
                                           size_t total) {
    arena->fraction = (double)done / (double)total;
    return lr_progress(arena, operations);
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
