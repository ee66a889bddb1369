/* Threads and locks. Every system has POSIX's, Windows through MinGW-w64's winpthreads. They differ
   in signals and in fork(), which Windows lacks. */
#ifndef LR_THREADS_H
#define LR_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* A lock, and a condition to wait for under it. */
typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} lr_monitor;

#define LR_MONITOR_INIT                                                                            \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

static inline void lr_lock(lr_monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

static inline void lr_unlock(lr_monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

/* Unlocks, sleeps until it is woken or for no reason, and locks again. */
static inline void lr_wait(lr_monitor *monitor) {
    pthread_cond_wait(&monitor->changed, &monitor->mutex);
}

static inline void lr_wake_all(lr_monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

static inline void lr_monitor_destroy(lr_monitor *monitor) {
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

enum {
    LR_MOST_THREADS = 64
};

/* Threads that are started and joined by one caller. They may use its stack, so
   pthread_cancel() waits until they are joined. */
typedef struct {
    pthread_t threads[LR_MOST_THREADS];
    size_t count;
    int cancel_state;
} lr_thread_group;

/* Adds a thread to a group, whose count starts at 0. False if the system allows no more. */
bool lr_start_thread(lr_thread_group *group, void *(*run)(void *), void *argument);
void lr_join_threads(lr_thread_group *group);

/* Has fork() call these. Of several such sets, the last one's `before` runs first. */
void lr_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* How many processors the process could use when this was first asked. */
size_t lr_processors(void);

#endif
