/* A batch's two routes, and what they are given. Groups and windows come to the same thing: the
   rows that are present are put in an order, and each fit is a span of *places* in that order. */
#ifndef LR_BATCH_ROUTES_H
#define LR_BATCH_ROUTES_H

#include "rows/training.h"
#include "run/batch/batch.h"

typedef struct {
    size_t count;                /* of the fits */
    const size_t *starts, *ends; /* neither ever falls */
    const size_t *order;         /* the row at each place; or NULL, if that is the place itself */
} lr_spans;

static inline size_t lr_span_rows(const lr_spans *spans, size_t fit) {
    return spans->ends[fit] - spans->starts[fit];
}

/* spans.c. These check their arguments. The spans borrow them, and from the arena. */
linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 const linreg_matrix *groups, size_t count, lr_spans *spans);
linreg_status lr_spans_of_windows(lr_arena *arena, const lr_dataset *data, lr_spans *spans);

/* Opens a view that has one number of a fit for each of `rows` rows. */
linreg_status lr_open_fit_numbers(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                  size_t rows, lr_view *view);

/* Fails with the reason why a row of such a view is not the number of one of `count` fits. */
linreg_status lr_refuse_fit_number(const lr_view *view, const char *name, size_t row, size_t count);

/* runs.c: makes the fits that tiles can vouch for, and marks the others as still to be made. */
linreg_status lr_fit_tiles(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                           linreg_batch *batch);

/* ordinary.c: makes each fit that is so marked, as linreg_fit() would. */
linreg_status lr_fit_the_rest(lr_arena *arena, const lr_training *training, const lr_spans *spans,
                              linreg_batch *batch);

#endif
