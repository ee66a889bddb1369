/* The effects of a model's absorbed terms: one allocation, in the caller's units. */
#ifndef LR_EFFECTS_H
#define LR_EFFECTS_H

#include "effects/panel.h"
#include "model/model.h"

typedef struct {
    lr_absorbed_term term;
    const char *name;
    /* Of each level of the term and of its parent; NULL unless there are several parts. A row that
       spans two parts has no prediction. */
    uint32_t *own_parts, *parent_parts;
    double *values; /* a column of the levels for each of lr_effect_width(); NaN for one not seen */
    double scale;   /* of a slope's values in the cells */
} lr_effect_column;

/* A prediction adds each constant's value, and each slope's times its centred number, to what the
   rest of the model gives.

   Beyond the parts, the *probe* says which predictions are open. It is one more target: a random
   combination of features and effects that is 0 on every training row. Any multiple of it could be
   added to the model, so a prediction is determined only where the probe's is 0. */
typedef struct lr_effects {
    size_t count;
    lr_effect_column *columns;
    size_t rank;     /* of all the terms, which span the intercept if there is one */
    bool exact_rank; /* in a file of release 1.1, that of three columns or more is an upper bound */
    double *within;  /* for each target, its root mean square once the effects are taken out */
    /* For each target, what the first constant's values lack of its effects: the constant that a
       centred model has in `at_means`, and that of powers about an origin. */
    double *constants;
    double *probe;       /* NULL, or its coefficients and then its value at the features' means */
    double tolerance;    /* the probe's rounding error */
    size_t first_target; /* the column of the values that predictions start at; 0 but in a copy */

    /* Intervals at new points need D^T W D, as the panel's cells, and minus each feature's effects,
       as more columns of the values. `weight` is the sum of the scaled weights, or 0 if none of
       that is kept. It says too much of single rows to be saved. */
    double weight;
    lr_panel_cells cells;
} lr_effects;

/* What intervals need is kept up to this many numbers. */
enum {
    LR_MOST_INTERVAL_NUMBERS = 1 << 20
};

typedef struct {
    size_t rank;
    bool has_probe;
    double weight;
    size_t cells; /* with other terms than the groups' */
} lr_effects_shape;

/* Gives a model effects of 0, for a numbered panel whose terms have their `seen`, `parent` and
   `parts`, and adds their rank to the model's. */
linreg_status lr_add_effects(linreg_model *model, const lr_panel *panel, lr_effects_shape shape);

/* The columns of the values: the targets, then the probe and the features if they are kept. */
static inline size_t lr_effect_width(const lr_problem *problem, bool has_probe, double weight) {
    return problem->targets + has_probe + (weight > 0 ? problem->design.features : 0);
}

/* What absorbed terms add to a model's rank, beside the intercept. */
static inline size_t lr_absorbed_rank(const linreg_model *model) {
    const bool counted = model->effects && model->figures & LR_GIVES_RANK;
    return counted ? model->effects->rank - model->problem.design.intercept : 0;
}

/* Adds the effects of `count` rows from `first` to `out`, row-major. Any thread can call it. */
void lr_predict_effects(const linreg_model *model, const lr_dataset *data, size_t first,
                        size_t count, double *out);

/* Sets the predictions of those rows to NaN where the probe shows them to be open. */
linreg_status lr_blank_open_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                                 size_t count, double *out);

/* For intervals at a dataset's rows: gives it a stage that takes the effects out of its features,
   and finds the classical variance of each row's effects, in units of that of the mean of y. Both
   borrow from the arena. It fails if the model was too large to keep what that needs. */
linreg_status lr_effects_at(lr_arena *arena, const linreg_model *model, lr_dataset *data,
                            double **variances);

#endif
