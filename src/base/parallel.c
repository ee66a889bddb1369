#include "base/parallel.h"

#include "base/crew.h"

#include <math.h>

_Static_assert((int)LR_MOST_WORKERS <= (int)LR_MOST_THREADS, "a group must hold every worker");

linreg_status lr_report(const lr_run *run, linreg_progress progress) {
    if (!run || !run->progress)
        return LINREG_OK;
    const bool held = lr_bring_floats_back();
    lr_crew *crew = lr_swap_crew(NULL);
    const bool go_on = run->progress(&progress, run->context);
    lr_swap_crew(crew);
    lr_resume_floats(held);
    return go_on ? LINREG_OK
                 : LR_FAIL(LINREG_ERROR_CANCELLED, "the progress callback cancelled the call");
}

linreg_status lr_report_part(const lr_run *run, linreg_stage stage, size_t done, size_t total) {
    return lr_report(run, (linreg_progress){stage, (double)done / (double)total, 0, NAN});
}

/* What the workers share. The monitor guards every field below it, and wakes when a slot is freed.
 */
typedef struct {
    const lr_loop *loop;
    const lr_run *run;
    linreg_status status; /* of the reports, which only worker 0 makes */
    size_t slots;
    lr_monitor monitor;
    size_t started, collected;
    bool collecting, cancelled;
    bool finished[2 * LR_MOST_WORKERS];
} task_queue;

/* Waits until the next task has a slot. Returns false if there is no next task. */
static bool claim_task(task_queue *queue, size_t *task) {
    lr_lock(&queue->monitor);
    while (!queue->cancelled && queue->started < queue->loop->tasks &&
           queue->started == queue->collected + queue->slots)
        lr_wait(&queue->monitor);
    const bool claimed = !queue->cancelled && queue->started < queue->loop->tasks;
    if (claimed)
        *task = queue->started++;
    lr_unlock(&queue->monitor);
    return claimed;
}

/* Marks a slot finished, and collects all that are due unless another worker is doing so. */
static void finish_task(task_queue *queue, size_t slot) {
    lr_lock(&queue->monitor);
    queue->finished[slot] = true;
    while (!queue->collecting && queue->finished[queue->collected % queue->slots]) {
        const size_t due = queue->collected % queue->slots;
        queue->collecting = true;
        lr_unlock(&queue->monitor);
        if (queue->loop->collect)
            queue->loop->collect(queue->loop->context, due);
        lr_lock(&queue->monitor);
        queue->collecting = queue->finished[due] = false;
        queue->collected++;
        lr_wake_all(&queue->monitor);
    }
    lr_unlock(&queue->monitor);
}

static void take_tasks(void *context, size_t worker) {
    task_queue *queue = context;
    const lr_loop *loop = queue->loop;
    for (size_t task = 0; claim_task(queue, &task);) {
        loop->work(loop->context, task, worker, task % queue->slots);
        finish_task(queue, task % queue->slots);
        if (worker > 0 || task + 1 == loop->tasks)
            continue;
        queue->status = lr_report_part(queue->run, loop->stage, task + 1, loop->tasks);
        if (queue->status != LINREG_OK) {
            lr_lock(&queue->monitor);
            queue->cancelled = true;
            lr_wake_all(&queue->monitor);
            lr_unlock(&queue->monitor);
        }
    }
}

static linreg_status run_with_helpers(const lr_loop *loop, const lr_run *run) {
    task_queue queue = {loop, run, .slots = lr_loop_slots(loop->workers),
                        .monitor = LR_MONITOR_INIT};
    lr_share_job(loop->workers - 1, take_tasks, &queue);
    lr_monitor_destroy(&queue.monitor);
    LR_TRY(queue.status);
    return lr_report_part(run, loop->stage, loop->tasks, loop->tasks);
}

linreg_status lr_parallel(const lr_loop *loop, const lr_run *run) {
    if (loop->workers > 1)
        return run_with_helpers(loop, run);
    for (size_t task = 0; task < loop->tasks; task++) {
        loop->work(loop->context, task, 0, 0);
        if (loop->collect)
            loop->collect(loop->context, 0);
        LR_TRY(lr_report_part(run, loop->stage, task + 1, loop->tasks));
    }
    return LINREG_OK;
}
