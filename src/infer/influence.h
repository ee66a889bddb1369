/* A pass over the training rows that gives each one's residual, leverage and features. Every
   diagnostic and every sandwich is made of these. */
#ifndef LR_INFLUENCE_H
#define LR_INFLUENCE_H

#include "infer/hat.h"

/* One block of rows, in the sample's frame. Columns are padded to LR_PAD. */
typedef struct {
    const lr_block *block;
    lr_ahead *ahead;
    bool is_lead_in;
    double *shares; /* of the training weight; 0 for a row that is absent, and as padding */
    lr_mat residuals;
    double *leverages;
    double *complements; /* 1 - leverage; exactly 0 if the other rows say nothing about this one */
    /* The whitened points; or with a hat, the bread times the points. If the pass doesn't need
       them it is scratch. It has one column to spare. */
    lr_mat points;
} lr_influence;

/* What a pass needs beside the shares and the residuals. */
enum {
    LR_NEEDS_LEVERAGES = 1 << 0,
    LR_NEEDS_POINTS = 1 << 1
};

typedef struct {
    /* Given: */
    const lr_sample *sample;
    unsigned needs;
    lr_hat *hat; /* or NULL, to work in double from the model's factor */
    /* `visit` adds a block to one *part* of the result, and may spoil the block. Part 0 is the
       whole, and `collect`, if there is one, moves another part into it. */
    linreg_status (*visit)(void *context, lr_influence *rows, size_t part);
    void (*collect)(void *context, size_t part);
    void *context;
    bool threaded;    /* any thread may visit, and visits don't fail */
    size_t part_rows; /* the size of a part, in rows as long as a point */
    size_t lead_in;   /* how many of the rows before its own a part must be shown first */

    /* Set by lr_plan_pass(): */
    size_t parts;
    lr_loop loop;
    size_t task_rows;
    lr_mat whitening;
    double *slopes;
    struct lr_pass_worker *workers;

    /* Set by lr_run_pass(), if it needs leverages: */
    bool inaccurate; /* some figure may have under 10 digits, which a hat would mend */
    size_t lone_row; /* the first of leverage 1 that is no singleton; or LINREG_NOWHERE */
} lr_pass;

/* It borrows from the arena. The pass can't be moved afterwards. */
linreg_status lr_plan_pass(lr_arena *arena, lr_pass *pass);

linreg_status lr_run_pass(lr_pass *pass);

/* Plans and runs a pass that needs leverages and has only one part. It does so in double, unless
 a hat is faster; and again with a hat if that was inaccurate. */
linreg_status lr_find_leverages(lr_arena *arena, lr_pass *pass);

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
