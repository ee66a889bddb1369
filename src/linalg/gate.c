/* OpenBLAS was not made for many callers. Those that meet in its thread pool spin, its table of
   buffers runs out, its serial build has no locks, and fork() hangs while a caller is inside.

   So a call that may use the pool takes the one lock for that. Any other takes one of a few lanes,
   each a lock of its own, and a thread keeps to its lane, so that small calls on different threads
   share no memory. In the serial build all calls take the one lock. fork() takes every lock, and so
   waits until BLAS is empty. */
#include "linalg/gate.h"

#include "linalg/vendor.h"

#include <stdatomic.h>

/* OpenBLAS has at least 50 buffers, and its own threads keep at most half. */
enum {
    LANES = 24
};

static struct { _Alignas(128) lr_mutex mutex; } lanes[LANES];
static lr_mutex pool = PTHREAD_MUTEX_INITIALIZER;

/* Locks aren't fair, so while a fork holds this one, callers wait here and not beside it. */
static lr_mutex entrance = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool closed;

static _Thread_local struct {
    bool known, used_pool;
    size_t lane, closings;
} caller;

static void close_gate(void) {
    if (caller.closings++ > 0)
        return;
    pthread_mutex_lock(&entrance);
    closed = true;
    pthread_mutex_lock(&pool);
    for (size_t lane = 0; lane < LANES; lane++)
        pthread_mutex_lock(&lanes[lane].mutex);
}

static void open_gate(void) {
    if (--caller.closings > 0)
        return;
    for (size_t lane = 0; lane < LANES; lane++)
        pthread_mutex_unlock(&lanes[lane].mutex);
    pthread_mutex_unlock(&pool);
    closed = false;
    pthread_mutex_unlock(&entrance);
}

static void open_gate_in_child(void) {
    if (caller.used_pool)
        lr_blas_forget_threads();
    open_gate();
}

static void watch_forks(void) {
    lr_at_fork(close_gate, open_gate, open_gate_in_child);
}

/* Forks are watched from the start, since one may be under way at the first call. They are watched
   again from that call, since the gate must close before OpenBLAS's own handler stops its pool:
   the last handler to be added runs first, and a static OpenBLAS starts up after this library, as
   does LLVM's OpenMP. */
__attribute__((constructor(101))) static void make_gate(void) {
    for (size_t lane = 0; lane < LANES; lane++)
        lanes[lane].mutex = (lr_mutex)PTHREAD_MUTEX_INITIALIZER;
    watch_forks();
}

static void watch_forks_again(void) {
    lr_blas_start();
    watch_forks();
}

static void meet_caller(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_size_t callers;
    pthread_once(&once, watch_forks_again);
    caller.lane = callers++ % LANES;
    caller.known = true;
}

static lr_mutex *take(lr_mutex *turn, bool wait) {
    return (wait ? pthread_mutex_lock(turn) : pthread_mutex_trylock(turn)) == 0 ? turn : NULL;
}

/* Moves to the next lane that is free, or if none is, comes back to its own. */
static lr_mutex *take_lane(bool wait) {
    for (size_t tried = 0; tried < LANES; tried++) {
        if (take(&lanes[caller.lane].mutex, false))
            return &lanes[caller.lane].mutex;
        caller.lane = (caller.lane + 1) % LANES;
    }
    return take(&lanes[caller.lane].mutex, wait);
}

lr_mutex *lr_ask_for_blas(bool small, bool wait) {
    if (!caller.known)
        meet_caller();
    if (closed) {
        if (!wait)
            return NULL;
        pthread_mutex_unlock(take(&entrance, true));
    }
    if (!lr_blas_is_reentrant())
        return take(&pool, wait);
    if (small || lr_blas_threads() == 1)
        return take_lane(wait);
    caller.used_pool = true;
    return take(&pool, wait);
}
