/* Makes a call again and again, with its Nth chance of a fault taken, for every N. */
#ifndef TESTS_FAULTS_H
#define TESTS_FAULTS_H

#include "check.h"

typedef enum {
    FAULT_MEMORY, /* an allocation fails */
    FAULT_THREAD, /* a thread doesn't start */
    FAULT_FILE,   /* a file can't be opened or written */
    FAULT_CANCEL, /* the progress callback cancels */
    FAULT_KINDS
} fault_kind;

/* The test's wrappers ask this at each chance, and keep count of what is allocated. */
bool fault_strikes(fault_kind kind);
extern _Atomic long live_allocations;
extern size_t faults_struck[FAULT_KINDS];

enum {
    MOST_FIGURES = 1 << 19
};

/* All that a call may make or change. It starts empty, and is freed after each try. */
typedef struct {
    linreg_options *options; /* judged by the model that they give for the harvests of saved.h */
    linreg_model *model;
    linreg_stream *stream;
    const char *path; /* of a file that is there */
    double *figures;  /* room for MOST_FIGURES */
    size_t count;     /* of the figures that the call gives */
} outcome;

/* For an out-handle, which a call that fails must set to NULL. */
void *unset_handle(void);

/* After each fault the call must give what it gives untroubled, bit for bit; or else fail with that
   fault's status, change nothing, and work when it is made again. It may leak no memory and no
   file. `prepare`, or NULL, makes the objects that it changes. */
void assert_survives(void (*prepare)(outcome *), linreg_status (*call)(outcome *));

#endif
