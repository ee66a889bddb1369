/* The effects of a model's absorbed columns: one allocation, in the caller's units. */
#ifndef LR_EFFECTS_H
#define LR_EFFECTS_H

#include "model/model.h"

typedef struct {
    size_t column;       /* of x */
    size_t levels, seen; /* all of them, and those that had rows */
    /* Each absorbed column but the first is tied to a parent, another of them. Rows join the levels
       of the two into connected parts, and a row that spans two parts has no prediction. */
    size_t parent, parts;
    uint32_t *own_parts, *parent_parts; /* of each level; NULL unless there are several parts */
    double *values;                     /* levels x targets, column-major; NaN for one not seen */
} lr_effect_column;

/* A prediction adds each column's value to what the rest of the model gives. */
typedef struct lr_effects {
    size_t count;
    size_t rank;     /* of all the indicators, which span the intercept */
    bool exact_rank; /* with more than two columns it is an upper bound */
    double *within;  /* for each target, its root mean square once the effects are taken out */
    /* For each target, what the first column's values lack of its effects: the constant that a
       centred model has in `at_means`, and that of powers about an origin. */
    double *constants;
    lr_effect_column columns[];
} lr_effects;

/* Gives a model effects of 0, for columns that have their `seen`, `parent` and `parts`. It adds
   their rank to the model's. */
linreg_status lr_add_effects(linreg_model *model, const lr_effect_column *columns);

/* NULL is allowed. */
void lr_free_effects(lr_effects *effects);

/* What absorbed columns add to a model's rank, beside the intercept. */
static inline size_t lr_absorbed_rank(const linreg_model *model) {
    return model->effects ? model->effects->rank - 1 : 0;
}

#endif
