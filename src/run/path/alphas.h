/* One problem fitted at many alphas, which paths and cross-validation share. */
#ifndef LR_ALPHAS_H
#define LR_ALPHAS_H

#include "run/fit/fit.h"
#include "step/estimate.h"
#include "summary/reduce.h"

/* Checks a list of `count` values that has one for each alpha, and that the options, which may be
   NULL, have a kind of penalty. */
linreg_status lr_check_alphas(const linreg_options *options, const char *name, const double *list,
                              size_t count);

/* Refuses an alpha that isn't valid, and gives the problem the largest. */
linreg_status lr_take_largest_alpha(const double *alphas, size_t count, lr_problem *problem);

/* The fit at alphas[index]. Where the alphas share their work it is an estimate, and all estimates
   have the same moments. Otherwise it is a model. Whatever `model` holds after the visit is
   freed. */
typedef struct {
    size_t index;
    const lr_problem *problem;
    const lr_moments *moments;
    const lr_estimate *estimate; /* or NULL */
    linreg_model *model;
} lr_alpha_fit;

typedef struct {
    const double *alphas;
    size_t count;
    linreg_status (*visit)(void *context, lr_alpha_fit *fit); /* a failure ends the work */
    /* For a summary: makes the training's dataset that of its rows, when they are needed. */
    linreg_status (*find_rows)(void *context);
    void *context;
} lr_alphas;

/* Whether a square reduction of a training's rows can stand for them under this plan. */
bool lr_takes_summary(const lr_training *training, lr_plan plan);

/* Visits the fit at each alpha, in any order. The training's own alpha is the largest. `summary` is
   NULL, or such a reduction. It takes scratch from the arena. */
linreg_status lr_fit_alphas(lr_arena *arena, const lr_training *training,
                            const lr_reduction *summary, const lr_alphas *job);

/* The model of a fit that is an estimate. `*model` is NULL, or that of an earlier estimate, which
   is used again with all its names. */
linreg_status lr_model_of_fit(const lr_alpha_fit *fit, linreg_model **model);

/* Writes a target's coefficients, of a fit that is an estimate, for columns that have other scales
   and are measured from other means. Returns the intercept for those. */
double lr_express_fit(const lr_alpha_fit *fit, size_t target, const lr_column *columns, double *w);

/* Sets each target's weighted sum of such a fit's squared errors on some rows, in their scaled
   units. Returns false if cancellation has left fewer than 10 digits in one. `work` has room for
   the features twice. */
bool lr_squared_errors(const lr_alpha_fit *fit, const lr_reduction *rows, double *work,
                       double *squares);

#endif
