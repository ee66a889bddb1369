/* The fitted model, which never changes. It is in the caller's units. */
#ifndef LR_MODEL_H
#define LR_MODEL_H

#include "step/estimate.h"

/* Throughout, the training weights are taken as divided by their mean, so that they add up to
   `rows`, and sums of squares are kept as root mean squares, which can't overflow. So the weighted
   sum of squared residuals is rows * mean_weight * residual^2. */
typedef struct {
    double at_means;  /* the prediction where each feature j is means[j] */
    double residual;  /* root mean square */
    double explained; /* the same of the fitted values, about their mean if there is an intercept;
                         only for a classical fit */
    double digits;    /* NaN unless it is the closed form */
    /* For a reweighted fit: rlm's scale, and its standard deviation over sqrt(the total weight). */
    double scale, error_of_mean;
} lr_target_fit;

/* The figures that a model can give, beside its coefficients and predictions. */
enum {
    LR_GIVES_TRAINING = 1 << 0,  /* those of its training data: rows, means, residuals */
    LR_GIVES_RANK = 1 << 1,      /* the rank, the condition and the digits */
    LR_GIVES_CLASSICAL = 1 << 2, /* inference, from the factor */
    LR_GIVES_SCALED = 1 << 3,    /* errors from the factor, with an M-estimator's own scale */
    LR_KEEPS_FACTOR = LR_GIVES_CLASSICAL | LR_GIVES_SCALED
};

/* What is reported of the terms. With origins, all the rest of a model is about the powers of
   x - origin, and these are about those of x. Without, they are the model's other arrays. */
typedef struct {
    double *coefficients, *intercepts, *means, *deviations;
} lr_reported;

struct linreg_model {
    lr_problem problem; /* all that it points to is the model's own */
    unsigned figures;
    const char **column_names, **term_names, **part_names;
    size_t *inputs, input_count; /* the columns that prediction reads */

    double *coefficients; /* features x targets */
    double *intercepts;
    bool centred; /* b + w.x would cancel, so predict at_means + w.(x - means) */

    lr_reported reported;

    /* The rest is 0 or NaN for LINREG_METHOD_NONE. */
    linreg_method method;
    uint64_t iterations;
    bool converged;

    uint64_t rows;
    uint64_t skipped;      /* rows, for a missing cell */
    double effective_rows; /* of a stream that has decayed, (sum d)^2 / sum d^2; otherwise 0 */
    double mean_weight;
    double log_weights; /* the sum of log(weight / mean_weight) */
    /* For the features and then the targets: the mean as a double-double, and the root mean square
       about it, which is exactly 0 for a constant. */
    double *means, *means_low, *deviations;
    bool *exact; /* for the same columns, whether they are whole numbers that were never rounded */
    lr_target_fit *fits;
    unsigned char *states; /* each feature's linreg_term_state */

    size_t rank;        /* counts the intercept */
    double residual_df; /* the rows that inference counts, less the rank */
    double condition;

    /* For a classical fit. Let z_j = (x_j - means[j]) / (deviations[j] sqrt(rows)) be the features
       centred and scaled to weighted length 1; without an intercept, only scaled, by their root
       mean square about 0. `order` lists the features: first a basis of factor.rows independent
       ones, z_B, then the others, z_D. `factor` is [R C] in that order. R is upper triangular with
       R^T R = Z_B^T W Z_B, and Z_D = Z_B C, with exact zeros where a feature takes no part. The
       column of C for a constant feature is all zeros.

       So a point is estimable if z_D = C^T z_B, and then its leverage at weight 1 is
       |R^-T z_B|^2, plus 1 / rows with an intercept. Other fits have no rows in `factor`. */
    size_t *order;
    lr_mat factor;

    /* Each of these is NULL, or one more allocation that the model owns. */
    struct lr_sandwich *sandwich;
    struct lr_effects *effects;
    struct linreg_test *instrument_tests; /* see instruments.h */
    struct lr_empty_cells *empty_cells;
    lr_mat restriction; /* under equalities, the W that takes the place of R^-1 in the covariance */
};

/* The figures that a method gives for a problem. */
unsigned lr_figures_of(const lr_problem *problem, linreg_method method);

/* Makes a model with room for a basis of `basic` features. It has its problem and names, `order`
   counts up, it is marked converged, and all else is 0. */
linreg_status lr_model_new(const lr_problem *problem, size_t basic, linreg_model **model);

/* Finds the cells that had no rows, once a model has its means, deviations and states. */
linreg_status lr_model_find_empty_cells(linreg_model *model);

/* Frees a model, and sets it to NULL, if its making has failed. Returns the status. */
linreg_status lr_keep_model_if(linreg_status status, linreg_model **model);

/* Whether a model should have a `restriction`. */
static inline bool lr_is_restricted(const linreg_model *model) {
    return model->problem.constraints.equalities > 0 && model->figures & LR_KEEPS_FACTOR;
}

/* Allocates the restriction, and leaves it to be filled in. */
linreg_status lr_make_restriction(linreg_model *model);

/* The rows that inference counts. */
static inline double lr_counted_rows(const linreg_model *model) {
    return model->effective_rows > 0 ? model->effective_rows : (double)model->rows;
}

static inline bool lr_model_is_classical(const linreg_model *model) {
    return model->figures & LR_GIVES_CLASSICAL;
}

/* The root mean square of a feature or target about its mean, or without an intercept about 0. */
static inline double lr_model_spread(const linreg_model *model, size_t j) {
    return model->problem.design.intercept ? model->deviations[j]
                                           : hypot(model->deviations[j], model->means[j]);
}

/* The same for a feature as it is reported. */
static inline double lr_reported_spread(const linreg_model *model, size_t j) {
    const lr_reported *reported = &model->reported;
    return hypot(reported->deviations[j], model->problem.design.intercept ? 0 : reported->means[j]);
}

/* Predicts `count` rows from `first` into `out`, row-major, for a dataset that was opened with the
   model's design. A row of weight 0 gets any value. It fails only for memory, or at a finite value
   that is no level. */
linreg_status lr_predict_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                              size_t count, double *out);

#endif
