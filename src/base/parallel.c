#include "base/parallel.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>

linreg_status lr_report(const lr_run *run, linreg_progress progress) {
    if (run && run->progress && !run->progress(&progress, run->context))
        return LR_FAIL(LINREG_ERROR_CANCELLED, "the progress callback cancelled the call");
    return LINREG_OK;
}

linreg_status lr_report_part(const lr_run *run, linreg_stage stage, size_t done, size_t total) {
    return lr_report(run, (linreg_progress){stage, (double)done / (double)total, 0, NAN});
}

/* What the workers share. The lock guards every field below it. */
typedef struct {
    const lr_loop *loop;
    size_t slots;
    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    size_t hired, started, collected;
    bool collecting, cancelled;
    bool finished[2 * LR_MOST_WORKERS];
} crew;

/* Waits until the next task has a slot. Returns false if there is no next task. */
static bool claim_task(crew *shared, size_t *task) {
    pthread_mutex_lock(&shared->lock);
    while (!shared->cancelled && shared->started < shared->loop->tasks &&
           shared->started == shared->collected + shared->slots)
        pthread_cond_wait(&shared->slot_freed, &shared->lock);
    const bool claimed = !shared->cancelled && shared->started < shared->loop->tasks;
    if (claimed)
        *task = shared->started++;
    pthread_mutex_unlock(&shared->lock);
    return claimed;
}

/* Marks a slot finished, and collects all that are due unless another worker is doing so. */
static void finish_task(crew *shared, size_t slot) {
    pthread_mutex_lock(&shared->lock);
    shared->finished[slot] = true;
    while (!shared->collecting && shared->finished[shared->collected % shared->slots]) {
        const size_t due = shared->collected % shared->slots;
        shared->collecting = true;
        pthread_mutex_unlock(&shared->lock);
        if (shared->loop->collect)
            shared->loop->collect(shared->loop->context, due);
        pthread_mutex_lock(&shared->lock);
        shared->collecting = shared->finished[due] = false;
        shared->collected++;
        pthread_cond_broadcast(&shared->slot_freed);
    }
    pthread_mutex_unlock(&shared->lock);
}

static linreg_status take_tasks(crew *shared, size_t worker, const lr_run *run) {
    const lr_loop *loop = shared->loop;
    for (size_t task = 0; claim_task(shared, &task);) {
        loop->work(loop->context, task, worker, task % shared->slots);
        finish_task(shared, task % shared->slots);
        if (task + 1 < loop->tasks)
            LR_TRY(lr_report_part(run, loop->stage, task + 1, loop->tasks));
    }
    return LINREG_OK;
}

static void *helper_thread(void *argument) {
    crew *shared = argument;
    pthread_mutex_lock(&shared->lock);
    const size_t worker = ++shared->hired;
    pthread_mutex_unlock(&shared->lock);
    take_tasks(shared, worker, NULL);
    return NULL;
}

/* Returns how many started. They block signals, which are for the program's own threads. */
static size_t start_helpers(crew *shared, pthread_t *helpers, size_t wanted) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* but a fault in mapped input must reach the program's handler */
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    size_t count = 0;
    while (count < wanted && pthread_create(&helpers[count], NULL, helper_thread, shared) == 0)
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

static linreg_status run_with_helpers(const lr_loop *loop, const lr_run *run) {
    crew shared = {.loop = loop,
                   .slots = lr_loop_slots(loop->workers),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .slot_freed = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[LR_MOST_WORKERS];
    int cancel_state; /* the helpers use this stack, so pthread_cancel() must wait for them */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    size_t count = start_helpers(&shared, helpers, loop->workers - 1);

    const linreg_status status = take_tasks(&shared, 0, run);
    pthread_mutex_lock(&shared.lock);
    shared.cancelled = status != LINREG_OK;
    pthread_cond_broadcast(&shared.slot_freed);
    pthread_mutex_unlock(&shared.lock);

    while (count > 0)
        pthread_join(helpers[--count], NULL);
    pthread_setcancelstate(cancel_state, &cancel_state);
    pthread_cond_destroy(&shared.slot_freed);
    pthread_mutex_destroy(&shared.lock);
    LR_TRY(status);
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
