/* Each thread that starts helps to start the rest, so n of them take the time of log2(n). */
#include "base/crew.h"

static _Thread_local lr_crew *current;

static void *help(void *argument);

/* These two are called with the lock held, and let go of it while they work. */
static void hire(lr_crew *crew, lr_thread_group *hired) {
    while (crew->size < crew->wanted && !crew->dismissed) {
        crew->size++;
        lr_unlock(&crew->monitor);
        const bool started = lr_start_thread(hired, help, crew);
        lr_lock(&crew->monitor);
        if (!started)
            crew->wanted = --crew->size;
    }
}

static void take_seat(lr_crew *crew) {
    const size_t worker = ++crew->seated;
    crew->working++;
    lr_unlock(&crew->monitor);
    crew->job(crew->context, worker);
    lr_lock(&crew->monitor);
    crew->seats = 0; /* a job ends only when nothing is left to take */
    if (--crew->working == 0)
        lr_wake_all(&crew->monitor);
}

static void *help(void *argument) {
    lr_crew *crew = argument;
    lr_thread_group hired = {.count = 0};
    lr_lock(&crew->monitor);
    for (hire(crew, &hired); !crew->dismissed;) {
        if (crew->seated < crew->seats)
            take_seat(crew);
        else
            lr_wait(&crew->monitor);
    }
    lr_unlock(&crew->monitor);
    lr_join_threads(&hired);
    return NULL;
}

/* It leaves the list of threads uncleared, which a tiny fit would notice. */
void lr_open_crew(lr_crew *crew) {
    crew->outer = current;
    crew->hired.count = crew->size = crew->working = 0;
    crew->monitor = (lr_monitor)LR_MONITOR_INIT;
    crew->busy = crew->dismissed = false;
    if (!current || current->busy)
        current = crew;
}

void lr_dismiss_crew(lr_crew *crew) {
    current = crew->outer;
    if (crew->hired.count > 0) {
        lr_lock(&crew->monitor);
        crew->dismissed = true;
        lr_wake_all(&crew->monitor);
        lr_unlock(&crew->monitor);
        lr_join_threads(&crew->hired);
    }
    lr_monitor_destroy(&crew->monitor);
}

lr_crew *lr_swap_crew(lr_crew *crew) {
    lr_crew *before = current;
    current = crew;
    return before;
}

void lr_share_job(size_t helpers, void (*job)(void *context, size_t worker), void *context) {
    LR_KEEP_THREADS();
    lr_crew *crew = current;
    crew->busy = true;
    lr_lock(&crew->monitor);
    crew->job = job;
    crew->context = context;
    crew->seats = crew->wanted = helpers;
    crew->seated = 0;
    lr_wake_all(&crew->monitor);
    hire(crew, &crew->hired);
    lr_unlock(&crew->monitor);

    job(context, 0);

    lr_lock(&crew->monitor);
    crew->seats = 0;
    while (crew->working > 0)
        lr_wait(&crew->monitor);
    lr_unlock(&crew->monitor);
    crew->busy = false;
}
