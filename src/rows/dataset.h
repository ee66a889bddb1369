/* x, y and the weights, checked against each other. */
#ifndef LR_DATASET_H
#define LR_DATASET_H

#include "base/parallel.h"
#include "rows/view.h"
#include "terms/design.h"

typedef struct {
    lr_view x, y, weights; /* y and the weights may be LR_VIEW_NONE */
    lr_design design;
    size_t rows, targets;
    /* NULL, or for each column whether its cells are values to look up, and not levels' positions.
     */
    const bool *by_value;
    struct lr_underlying *underlying; /* NULL unless the formula derives columns or targets */
    size_t first_target; /* the column of y that blocks start at; 0 but in a narrowed copy */
    size_t present;      /* the rows of positive weight, less those that are skipped */
    size_t skipped;      /* for a missing cell */
    bool has_absent_rows;
    double weight_scale; /* a power of 4 that brings the largest weight near 1 */
    double log_weights;  /* the sum of the positive weights' logarithms */
    /* Marks of the skipped rows, if they were kept, and the x that they are of. */
    const uint64_t *skips;
    const void *skips_of;
    const struct lr_sums *sums;   /* NULL unless the count added up the rows: see summary/sums.h */
    const struct lr_stage *stage; /* NULL, or what changes the rows as they are read: see block.h */
    const size_t *stage_rows;     /* in a selection of staged rows, the number that each had */
} lr_dataset;

/* Opens the three views, and checks their shapes and every weight. y and the weights may be NULL,
   for a dataset with none. It allows no rows and no weight, which lr_require_rows() refuses.
   The dataset borrows from the arena, unless its views are plain.

   Where missing cells are skipped and there is a y, it counts the rows that have one. Otherwise it
   doesn't read x or y. A bad cell shows as a NaN or an infinity in whatever is computed from the
   blocks, and only then does lr_find_bad_cell() look for it. */
linreg_status lr_open_dataset(lr_arena *arena, const lr_design *design, const linreg_matrix *x,
                              const linreg_matrix *y, const linreg_matrix *weights,
                              lr_dataset *data);

/* Its first two steps, after which comes lr_count_rows(). Binding matches the views' columns to the
   design's, and decides what their cells mean. The design's levels may still be unfound. */
linreg_status lr_open_views(lr_arena *arena, const linreg_matrix *x, const linreg_matrix *y,
                            const linreg_matrix *weights, lr_dataset *data);
linreg_status lr_bind_dataset(lr_arena *arena, const lr_design *design, bool with_targets,
                              lr_dataset *data);

linreg_status lr_require_rows(const lr_dataset *data);

/* Some rows of a dataset, for reading as blocks. The result borrows `rows`, and `room`, which holds
   lr_selection_room() numbers for each row. Its weights are not counted again. */
lr_dataset lr_dataset_rows(const lr_dataset *data, const size_t *rows, size_t count, size_t *room);

static inline size_t lr_selection_room(const lr_dataset *data) {
    return (size_t)(data->x.depth > 0) + (data->y.depth > 0) + (data->weights.depth > 0) +
           (data->stage_rows != NULL);
}

/* The same as a dataset in its own right, which borrows `rows` and from the arena. */
linreg_status lr_dataset_select(lr_arena *arena, const lr_dataset *data, const size_t *rows,
                                size_t count, lr_dataset *subset);

/* Checks that a view of weights is one column of `rows` finite values, none negative, and fills the
   dataset's last fields. Unless the design skips missing cells, it uses only `weights` and
   `rows`. */
linreg_status lr_count_rows(lr_dataset *data, const lr_run *run);

/* The same with the arena's run. It may keep a bit for each row there. */
linreg_status lr_count_and_mark_rows(lr_arena *arena, lr_dataset *data);

/* The steps of a count, for a pass that makes it on the way. The first checks the weights' shape
 * and describes a dataset with every row present. If there is an arena and the rows are many, it
 * takes room for the `*marks` of those that are skipped. The second adds a tally to a total, and
 * clears it. */
linreg_status lr_begin_count(lr_arena *arena, lr_dataset *data, uint64_t **marks);
void lr_move_tally(lr_weight_tally *from, lr_weight_tally *to);
linreg_status lr_end_count(lr_dataset *data, const lr_weight_tally *total);

enum {
    LR_FEW_ROWS = 1 << 16 /* a count of so many leaves them in the cache */
};

/* The same as lr_count_rows(), on the caller's thread alone. */
static inline linreg_status lr_check_weights(lr_dataset *data) {
    return lr_count_rows(data, NULL);
}

/* Fails at the first cell in use, in a row that is present, that is not finite, has a power or a
   product that overflows, has no logarithm or root, or is not one of its column's levels. With no y
   and missing cells skipped, it fails only for infinities and overflows. */
linreg_status lr_find_bad_cell(const lr_dataset *data);

/* Settles the prediction of a row in which something was amiss. It fails at a finite value that is
   no level, or has no logarithm or root; but not with no y and missing cells skipped. Otherwise
   `finite` is false if the prediction must be NaN. It takes no notice of absorbed columns. */
linreg_status lr_check_row_levels(const lr_dataset *data, size_t row, bool *finite);

/* Fails if a derived column has no finite value in a row, with the cell that is the cause. */
linreg_status lr_check_derived(const lr_dataset *data, size_t row, size_t column);

/* Fails with the reason why a cell has no level. */
linreg_status lr_refuse_level(const lr_dataset *data, size_t row, size_t column);

/* A row that is skipped for a missing cell is absent, just as a row of weight 0 is. So a dataset
   may be weighted with no view of weights, and only the calls below know a row's weight. */
static inline bool lr_is_weighted(const lr_dataset *data) {
    return data->weights.kind != LR_VIEW_NONE || data->has_absent_rows;
}

/* Whether a row that is present can weigh other than 1. If not, sums over blocks need no weights,
   since an absent row is all zeros. */
static inline bool lr_has_given_weights(const lr_dataset *data) {
    return data->weights.kind != LR_VIEW_NONE;
}

/* The weights of `count` rows from `first`, times `scale`. Any dataset has them. */
void lr_read_weights(const lr_dataset *data, size_t first, size_t count, double scale,
                     double *weights);

double lr_row_weight(const lr_dataset *data, size_t row);

static inline bool lr_row_is_present(const lr_dataset *data, size_t row) {
    return !data->has_absent_rows || lr_row_weight(data, row) > 0;
}

/* The features, then the targets. */
static inline size_t lr_dataset_width(const lr_dataset *data) {
    return data->design.features + data->targets;
}

#endif
