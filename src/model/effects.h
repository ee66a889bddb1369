/* The effects of a model's absorbed terms, in the caller's units. */
#ifndef LR_EFFECTS_H
#define LR_EFFECTS_H

#include "effects/within.h"
#include "model/model.h"

/* A prediction adds each constant's value, and each slope's times its centred number, to what the
   rest of the model gives.

   The *probe* says which predictions are undetermined. It is one more target: a random combination
   of features and effects that is 0 on every training row. Any multiple of it could be added to the
   model, so a prediction is determined only where the probe's is 0. */
typedef struct lr_effects {
    lr_arena memory; /* of all that follows; first, for linreg_model_free() */
    lr_graph graph;  /* its terms and centres; and its cells, if intervals are kept */
    size_t rank;     /* of all the terms, which span the intercept if there is one */
    bool exact_rank; /* in a file of release 1.1, that of three columns or more is an upper bound */
    double *within;  /* for each target, its root mean square once the effects are taken out */
    /* For each target, what the first constant's values lack of its effects: the constant that a
       centred model has in `at_means`, and that of powers about an origin. */
    double *constants;
    /* A row for each node, of NaN if it wasn't seen or is the spare one. A column for each target,
       and one for the probe if there is one. */
    lr_mat values;
    double *probe;      /* its coefficients, and then its value at the features' means */
    double probe_error; /* a bound on its rounding; 0 if there is no probe */

    /* For intervals at new points: the sum of the scaled weights, or 0 if they aren't kept; and the
       effects on the features, in a frame. That says too much of single rows to be saved. */
    double weight;
    lr_by_level of_features;
    lr_frame frame;
} lr_effects;

/* What intervals need is kept up to this many numbers. */
enum {
    LR_MOST_INTERVAL_NUMBERS = 1 << 20
};

/* Gives a model effects that have their terms, and zeros for their figures and the probe. */
linreg_status lr_new_effects(linreg_model *model);

/* Takes room for their values, the probe's included. */
linreg_status lr_reserve_values(lr_effects *effects, size_t targets);

/* Once they are filled in, adds their rank to the model's. */
void lr_complete_effects(linreg_model *model);

/* absorbed.c: turns a model that was fitted to a training's within rows into that of the data
   itself, with its effects. It does nothing if no effects were taken out. The arena is for scratch
   alone. */
linreg_status lr_restore_effects(lr_arena *arena, const lr_training *training, linreg_model *model);

/* absorbed.c: gives a model that was fitted to staged rows the means and spreads that they had
 * before. */
void lr_restore_moments(const lr_moments *moments, linreg_model *model);

/* What absorbed terms add to a model's rank, beside the intercept. */
static inline size_t lr_absorbed_rank(const linreg_model *model) {
    const bool counted = model->effects && model->figures & LR_GIVES_RANK;
    return counted ? model->effects->rank - model->problem.design.intercept : 0;
}

/* Adds the effects of up to LR_STEP rows from `first` to `out`, row-major, or NaN where the
   prediction is undetermined. Any thread can call it. */
void lr_predict_effects(const linreg_model *model, const lr_dataset *data, size_t first,
                        size_t count, double *out);

/* For intervals at a dataset's rows: gives it a stage that takes the effects out of its features,
   and finds the classical variance of each row's effects, in units of that of the mean of y. Both
   borrow from the arena. It fails if the model was too large to keep what that needs. */
linreg_status lr_effects_at(lr_arena *arena, const linreg_model *model, lr_dataset *data,
                            double **variances);

#endif
