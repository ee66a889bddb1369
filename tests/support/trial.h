/* The generator's preset for the iterative solvers, and their objectives in long double. */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "check.h"

typedef struct {
    /* Given: */
    size_t rows, cols, targets;
    double density; /* the share of the cells that are not 0 */
    double noise;
    bool weighted; /* then every seventh row has weight 0 */
    bool sparse;   /* how x is passed */
    uint64_t seed;
    /* Made by trial_make(), and free to change: */
    double *x, *y, *weights; /* row-major */
    /* Made by each trial_x(): */
    double *values;
    int32_t *row_starts, *columns;
    size_t entries;
} trial;

trial trial_make(trial given);
void trial_free(trial *t);

/* x becomes x * scale + offset in one column. */
void trial_rescale(trial *t, size_t col, double scale, double offset);

/* A sparse x has its columns in falling order, and each row's first cell split into two entries. */
linreg_matrix trial_x(trial *t);
linreg_matrix trial_y(const trial *t);
linreg_matrix trial_weights(const trial *t);

linreg_status trial_try(trial *t, const linreg_options *options, linreg_model **model);
/* These two fail the running test if the library fails. */
linreg_model *trial_fit(trial *t, const linreg_options *options);
linreg_options *trial_options(linreg_solver solver);

double trial_weight(const trial *t);

/* The root mean square of a column about its mean, or without an intercept about 0. */
double trial_spread(const trial *t, size_t col, bool intercept);

/* Returns the weighted mean of r^2 for the coefficients w and the best intercept, or none. Unless
   it is NULL, gradient[j] gets the weighted mean of r * x_j. A NULL w is all zeros. */
double trial_error(const trial *t, size_t target, const double *w, bool intercept,
                   double *gradient);

/* Each target's coefficients are the expected ones, to a fraction of the largest. Both are first
   multiplied by their columns' spreads. */
void assert_same_fit(const trial *t, const linreg_model *actual, const linreg_model *expected,
                     double tolerance);

/* A progress callback that keeps the losses, and cancels at an iteration unless that is 0. */
typedef struct {
    size_t cancel_at, count;
    double first, last;
    bool rose;
} loss_log;

bool log_loss(const linreg_progress *progress, void *log);

#endif
