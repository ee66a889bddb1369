/* A batch's two routes, and what they are given. Groups, windows and rolling fits come to the same
   thing: the rows are put in an order, and each fit is a span of *places* in that order. */
#ifndef LR_BATCH_ROUTES_H
#define LR_BATCH_ROUTES_H

#include "rows/panel.h"
#include "rows/training.h"
#include "run/batch/batch.h"

#include <stdatomic.h>

typedef struct {
    size_t count;                /* of the fits */
    const size_t *starts, *ends; /* neither ever falls */
    const size_t *order;         /* the row at each place; or NULL, if that is the place itself */
    /* With a half-life: the time of each place and of each fit, and 1 / the half-life. `times` can
       be read for LR_PAD values past its end. */
    const double *times, *fit_times;
    double decay_rate;
    bool may_fade; /* a span can hold rows that no longer count */
} lr_spans;

static inline size_t lr_span_rows(const lr_spans *spans, size_t fit) {
    return spans->ends[fit] - spans->starts[fit];
}

/* The rows of all the fits together. */
static inline double lr_count_reads(const lr_spans *spans) {
    double reads = 0;
    for (size_t fit = 0; fit < spans->count; fit++)
        reads += (double)lr_span_rows(spans, fit);
    return reads;
}

static inline size_t lr_row_at(const lr_spans *spans, size_t place) {
    return spans->order ? spans->order[place] : place;
}

/* The factor of a place's weight, if that of a row at the time `now` is 1. */
static inline double lr_decay_at(const lr_spans *spans, size_t place, double now) {
    return exp2((spans->times[place] - now) * spans->decay_rate);
}

/* A penalty doesn't decay. So where weights are measured from an earlier time than the fit's own,
   alpha grows by this. It stops where the penalty is all that counts, short of overflow. */
static inline double lr_penalty_growth(const lr_spans *spans, size_t fit, double now) {
    return exp2(fmin((spans->fit_times[fit] - now) * spans->decay_rate, 250));
}

/* groups.c. A column that names a fit for each row: by its id, or by its number. */
typedef struct {
    const char *name;
    lr_attribute fits; /* one level for each */
    bool by_id;
    lr_dataset data; /* which points into this struct */
} lr_fit_column;

/* Opens one for `rows` rows. With no `ids`, it holds numbers below `count`, or if that is 0, ids
   that are still to be found. */
linreg_status lr_open_fit_column(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                 size_t rows, const lr_attribute *ids, size_t count,
                                 lr_fit_column *column);

/* Fails with the reason why a row names no fit, unless its cell is missing and that is allowed. */
linreg_status lr_check_no_fit(const lr_fit_column *column, size_t row, bool may_be_missing);

/* These three check their arguments, and give spans that hold absent rows too. The spans borrow
   from the arena. */
linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans);

/* windows.c */
linreg_status lr_check_windows(const lr_spans *spans, size_t rows);
linreg_status lr_spans_of_panel(lr_arena *arena, const lr_panel_rows *panel, size_t rows,
                                double span, double half_life, lr_spans *spans);

/* Tells a rolling batch which fit each row has. */
linreg_status lr_index_rolling_fits(const lr_panel_rows *panel, size_t rows, const lr_spans *spans,
                                    linreg_batch *batch);

/* Takes out of any spans the rows that are absent or marked in `gaps`, which may be NULL. Then it
 * takes out those that have faded below rounding, so long as `min_rows` are left. */
linreg_status lr_trim_spans(lr_arena *arena, const lr_dataset *data, const uint64_t *gaps,
                            size_t min_rows, lr_spans *spans);

/* The fits of some targets that have the same rows. */
typedef struct {
    lr_training training;  /* with only those targets */
    const size_t *targets; /* their numbers in the batch */
    lr_spans spans;        /* of present rows */
    size_t min_rows;       /* at least 1 */
    linreg_batch *batch;
    bool *unmade; /* for each fit, whether its figures are still to be written */
    bool streams; /* a stream could make its fits */
} lr_batch_job;

static inline bool lr_any_unmade(const lr_batch_job *job, size_t first, size_t end) {
    return memchr(job->unmade + first, true, end - first) != NULL;
}

/* Makes a fit that has no figures but its number of rows. */
static inline void lr_leave_blank(lr_batch_job *job, size_t fit) {
    for (size_t k = 0; k < job->training.problem.targets; k++)
        lr_batch_put_blank(job->batch, fit, job->targets[k], lr_span_rows(&job->spans, fit));
    job->unmade[fit] = false;
}

/* Whether a fit is unmade. One that has too few rows is left blank here. */
static inline bool lr_needs_fitting(lr_batch_job *job, size_t fit) {
    if (lr_span_rows(&job->spans, fit) < job->min_rows)
        lr_leave_blank(job, fit);
    return job->unmade[fit];
}

static inline size_t lr_count_workers(const lr_run *run, size_t wanted) {
    return lr_max(lr_min(lr_min(run->threads, LR_MOST_WORKERS), wanted), 1);
}

/* fit.c: shares tasks among workers, in no set order. A task reports through its worker's arena,
   and so hears if the caller has cancelled. Only worker 0 calls the caller's callback. */
typedef void (*lr_batch_task)(void *context, size_t task, size_t worker, lr_arena *arena);
linreg_status lr_share_tasks(const lr_run *run, size_t tasks, size_t workers, lr_batch_task work,
                             void *context);

/* tiles.c: makes the fits that tiles can vouch for. */
linreg_status lr_fit_tiles(lr_batch_job *job);

/* ordinary.c: makes the others, as linreg_fit() would. */
linreg_status lr_fit_the_rest(lr_batch_job *job);

#endif
