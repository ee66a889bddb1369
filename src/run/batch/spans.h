/* Which rows each fit has. Groups and windows come to the same thing: the rows that are present
   are put in an order, and each fit is a span of *places* in that order. */
#ifndef LR_SPANS_H
#define LR_SPANS_H

#include "base/parallel.h"
#include "rows/block.h"

typedef struct {
    size_t count;                /* of the fits */
    const size_t *starts, *ends; /* neither ever falls */
    const size_t *order;         /* the row at each place; or NULL, if that is the place itself */
} lr_spans;

/* These check their arguments. The spans borrow them, and from the arena. */
linreg_status lr_spans_of_groups(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                 const linreg_matrix *groups, size_t count, lr_spans *spans);
linreg_status lr_spans_of_windows(lr_arena *arena, const lr_dataset *data, const size_t *starts,
                                  const size_t *ends, size_t count, lr_spans *spans);

static inline size_t lr_span_rows(const lr_spans *spans, size_t fit) {
    return spans->ends[fit] - spans->starts[fit];
}

/* Opens a view that has one number of a fit for each of `rows` rows. */
linreg_status lr_open_fit_numbers(const linreg_matrix *matrix, const char *name, size_t rows,
                                  lr_view *view);

/* Fails with the reason why a row of such a view is not the number of one of `count` fits. */
linreg_status lr_refuse_fit_number(const lr_view *view, const char *name, size_t row, size_t count);

/* Reads places as a block, with the weights scaled and nothing else. */
typedef struct {
    const lr_dataset *data;
    const size_t *order;
    lr_frame frame;
    lr_block block;
    size_t *room; /* for selecting rows */
} lr_span_reader;

linreg_status lr_span_reader_init(lr_arena *arena, const lr_dataset *data, const lr_spans *spans,
                                  size_t capacity, lr_span_reader *reader);

/* Returns false if some value is not a level of its category. */
bool lr_read_span(lr_span_reader *reader, size_t first, size_t count);

#endif
