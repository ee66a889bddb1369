#include "base/os/threads.h"

#include <signal.h>

static void create(lr_thread_group *group, size_t wanted, void *(*run)(void *), void *argument) {
    group->count = 0;
    while (group->count < wanted &&
           pthread_create(&group->threads[group->count], NULL, run, argument) == 0)
        group->count++;
}

void lr_start_threads(lr_thread_group *group, size_t wanted, void *(*run)(void *), void *argument) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &group->cancel_state);
#ifdef _WIN32
    create(group, wanted, run, argument);
#else
    /* Signals are for the program's own threads, but a fault in mapped input must reach its
       handler. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    create(group, wanted, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
}

void lr_join_threads(lr_thread_group *group) {
    while (group->count > 0)
        pthread_join(group->threads[--group->count], NULL);
    pthread_setcancelstate(group->cancel_state, &group->cancel_state);
}
