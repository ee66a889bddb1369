/* Progress reports from inside long work. Loops count the cells that they read, and every few
   million the callback is called. A cancellation is sticky, as an arena's failure is: the loops end
   early with results that mean nothing, and whoever would use those checks the status first. */
#ifndef LR_PULSE_H
#define LR_PULSE_H

#include "base/parallel.h"

#include <math.h>

enum {
    LR_PULSE_CELLS = 1 << 22 /* some milliseconds */
};

typedef struct {
    const lr_run *run;
    linreg_stage stage;
    double fraction;          /* what the reports say is done */
    uint64_t cells, reported; /* all that were read, and those at the last report */
    linreg_status status;
} lr_pulse;

/* Counts some work, and says whether to go on. Only on the caller's thread. */
static inline bool lr_pulse_add(lr_pulse *pulse, size_t cells) {
    pulse->cells += cells;
    if (pulse->cells - pulse->reported >= LR_PULSE_CELLS && pulse->status == LINREG_OK) {
        pulse->reported = pulse->cells;
        pulse->status =
            lr_report(pulse->run, (linreg_progress){pulse->stage, pulse->fraction, 0, NAN});
    }
    return pulse->status == LINREG_OK;
}

/* The same in a pass that has done `done` of its `total` rows. */
static inline bool lr_pulse_row(lr_pulse *pulse, size_t cells, size_t done, size_t total) {
    pulse->fraction = (double)done / (double)total;
    return lr_pulse_add(pulse, cells);
}

#endif
