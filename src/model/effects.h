/* The effects of a model's absorbed terms: one allocation, in the caller's units. */
#ifndef LR_EFFECTS_H
#define LR_EFFECTS_H

#include "effects/panel.h"
#include "model/model.h"

typedef struct {
    lr_absorbed_term term;
    /* Of each level of the term and of its parent; NULL unless there are several parts. A row that
       spans two parts has no prediction. */
    uint32_t *own_parts, *parent_parts;
    double *values; /* levels x (targets + the probe), column-major; NaN for a level not seen */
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
} lr_effects;

/* Gives a model effects of 0, for terms that have their `seen`, `parent` and `parts`, and adds
   their rank to the model's. */
linreg_status lr_add_effects(linreg_model *model, const lr_absorbed_term *terms, size_t rank,
                             bool has_probe);

/* NULL is allowed. */
void lr_free_effects(lr_effects *effects);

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

#endif
