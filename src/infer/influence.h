/* A pass over the training rows that gives each one's residual, leverage and point. Every
   diagnostic and every sandwich is made of these. */
#ifndef LR_INFLUENCE_H
#define LR_INFLUENCE_H

#include "infer/hat.h"

/* One block of rows, in the sample's frame. Columns are padded to LR_PAD. A visit may overwrite
   them all. */
typedef struct {
    size_t first, count;
    bool is_lead_in; /* the rows come before the task's own */
    double *sums;    /* the task's part of the pass's */
    lr_ahead *ahead;
    double *shares; /* of the training weight; 0 for a row that is absent, and as padding */

    lr_mat residuals;
    double *leverages;
    double *complements; /* 1 - leverage; exactly 0 if the other rows say nothing about this one */
    /* The basis's features and then the constant; or if the pass needs it the whitened points, with
       a column to spare; or with a hat the bread times those. */
    lr_mat points;
    lr_mat scratch; /* of the same shape; for a single target, the points themselves */
} lr_influence;

/* What a pass needs beside the shares. */
enum {
    LR_NEEDS_RESIDUALS = 1 << 0,
    LR_NEEDS_LEVERAGES = 1 << 1,
    LR_NEEDS_WHITENING = 1 << 2
};

typedef struct {
    const lr_sample *sample;
    unsigned needs;
    void (*visit)(void *context, lr_influence *rows);
    void *context;
    size_t cells;   /* of the sums that the visits add to */
    size_t lead_in; /* how many of the rows before its own a task must be shown first */
    bool serial;    /* the caller's thread visits every block, and may fail in the arena */
    lr_hat *hat;    /* or NULL, to work in double from the model's factor */

    /* The results, which borrow from the arena: */
    double *sums;
    bool inaccurate; /* some leverage may have under 10 digits, which a hat would mend */
    size_t lone_row; /* the first of leverage 1 that is no singleton; or LINREG_NOWHERE */
} lr_pass;

/* The most rows in a block. They grow with a long lead-in, whose rows each block must look over. */
static inline size_t lr_pass_rows(const lr_sample *sample, size_t lead_in) {
    return lr_round_up(lr_max(lr_block_rows(sample->whole), lead_in / 4), LR_PAD);
}

/* Whether row i of a block is present. Its share may have underflowed. */
static inline bool lr_has_row(const lr_sample *sample, const lr_influence *rows, size_t i) {
    return rows->shares[i] > 0 || lr_row_is_present(&sample->data, rows->first + i);
}

/* Copies each of a block's rows to the column of a table that `places` has for it, if there is one.
 */
void lr_store_rows(lr_mat rows, const uint32_t *places, lr_mat table);

linreg_status lr_run_pass(lr_arena *arena, lr_pass *pass);

/* Gives a pass a hat and runs it, unless it has one already or can have none. */
linreg_status lr_repeat_by_hat(lr_arena *arena, lr_pass *pass);

/* Runs a pass in double where that is accurate and no slower, and otherwise with a hat. */
linreg_status lr_run_accurate_pass(lr_arena *arena, lr_pass *pass);

/* diagnostics.c: y less its prediction, for any model and any rows; NaN where a row is absent. */
linreg_status lr_find_residuals(lr_arena *arena, const linreg_model *model, size_t target,
                                const lr_dataset *data, double *out);

/* diagnostics.c: the sizes of a typical prediction's terms, added up. */
double lr_prediction_size(const linreg_model *model, size_t target);

/* Whether such a residual is within 64 roundings of 0. */
static inline bool lr_is_on_fit(double residual, double y, double prediction_size) {
    return fabs(residual) <= 0x1p-46 * (fabs(y) + prediction_size);
}

#endif
