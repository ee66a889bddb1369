#define _GNU_SOURCE /* for sched_getaffinity() */
#include "base/os/threads.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

/* A helper may run a whole fit, which needs more stack than some systems give by default. */
static bool create(pthread_t *thread, void *(*run)(void *), void *argument) {
    const size_t least_stack = (size_t)1 << 20;
    pthread_attr_t attributes;
    size_t stack;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    if (pthread_attr_getstacksize(&attributes, &stack) == 0 && stack < least_stack)
        pthread_attr_setstacksize(&attributes, least_stack);
    const bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

bool lr_start_thread(lr_thread_group *group, void *(*run)(void *), void *argument) {
#ifdef _WIN32
    const bool started = create(&group->threads[group->count], run, argument);
#else
    /* Signals are for the program's own threads, but a fault in mapped input must reach its
       handler. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    const bool started = create(&group->threads[group->count], run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
    if (started && group->count++ == 0)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &group->cancel_state);
    return started;
}

void lr_join_threads(lr_thread_group *group) {
    for (size_t k = 0; k < group->count; k++)
        pthread_join(group->threads[k], NULL);
    if (group->count > 0)
        pthread_setcancelstate(group->cancel_state, &group->cancel_state);
}

void lr_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
#ifdef _WIN32
    (void)before, (void)in_parent, (void)in_child;
#else
    pthread_atfork(before, in_parent, in_child);
#endif
}

static long count_processors(void) {
#if defined(_WIN32)
    return pthread_num_processors_np();
#else
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

size_t lr_processors(void) {
    static atomic_long known;
    if (known == 0)
        known = count_processors();
    return known > 1 ? (size_t)known : 1;
}
