/* A covariance that is estimated from the rows' own residuals. */
#ifndef LR_SANDWICH_H
#define LR_SANDWICH_H

#include "infer/points.h"
#include "rows/training.h"

typedef struct {
    double f;      /* Wald's test that every feature's coefficient is 0 */
    bool definite; /* false if two columns of clusters leave a matrix that isn't positive */
} lr_sandwich_fit;

/* It is one allocation, which the model owns. */
typedef struct lr_sandwich {
    size_t roots;    /* for each target: 2 with two columns of clusters, and otherwise 1 */
    size_t clusters; /* with rows, in the column that has fewer */
    size_t lone_row; /* the caller's first with leverage 1, under HC2 or HC3; or LINREG_NOWHERE */
    lr_sandwich_fit *fits;
    double *values;
} lr_sandwich;

/* A target's roots, one above the other, and one of them. See lr_covariance. */
static inline lr_mat lr_sandwich_roots(const linreg_model *model, size_t target) {
    const size_t size = lr_dimensions(model), rows = model->sandwich->roots * size;
    return lr_mat_of(model->sandwich->values + target * rows * size, rows, size);
}

static inline lr_mat lr_sandwich_root(const linreg_model *model, size_t target, size_t which) {
    const size_t size = lr_dimensions(model);
    return lr_part(lr_sandwich_roots(model, target), which * size, 0, size, size);
}

/* Gives a model a sandwich of zeros. */
linreg_status lr_sandwich_new(linreg_model *model, size_t roots);

/* Finds the sandwich that a model's problem asks for, if it does. `within` is NULL unless effects
   were absorbed. The arena is for scratch alone. */
linreg_status lr_add_sandwich(lr_arena *arena, const lr_training *training,
                              const struct lr_within *within, linreg_model *model);

#endif
