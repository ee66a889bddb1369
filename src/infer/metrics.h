/* A metric, pooled over batches of rows that may come in any order. */
#ifndef LR_METRICS_H
#define LR_METRICS_H

#include "model/model.h"

#include <linreg/score.h>

typedef struct {
    linreg_metric metric;
    double quantile; /* for the pinball loss */
    size_t targets;
    double weight_scale;
    bool x_is_predicted; /* so messages say "predicted" and "truth" for x and y */
    lr_dd weight;        /* the sum of the scaled weights so far */
    struct lr_target_sums *sums;
} lr_scorer;

/* Refuses an unknown metric, and the pinball loss unless there is a problem with a quantile. */
linreg_status lr_check_metric(linreg_metric metric, const lr_problem *problem);

/* Starts with no rows, for fits of a problem; or with none, for the predictions that x holds. Every
   batch must come from `whole` or from a selection of its rows. It borrows from the arena. */
linreg_status lr_scorer_init(lr_arena *arena, linreg_metric metric, const lr_problem *problem,
                             const lr_dataset *whole, lr_scorer *scorer);

/* Adds all the rows of a dataset, as a model predicts them; or with no model, as x has them. A row
   whose prediction is undetermined is left out. It fails at a bad cell, or where MAPE meets a 0,
   and names the caller's row. The arena is for scratch alone. */
linreg_status lr_scorer_add_model(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                  const linreg_model *model);

/* The power of y's unit that a metric's losses have. */
static inline int lr_metric_power(linreg_metric metric) {
    return metric == LINREG_METRIC_MAPE                                     ? 0
           : metric == LINREG_METRIC_MAE || metric == LINREG_METRIC_PINBALL ? 1
                                                                            : 2;
}

/* Gives a scorer that has no rows yet those that have these moments. `losses` has each target's
   weighted sum of them, in the moments' scaled units. */
void lr_scorer_set_losses(lr_scorer *scorer, const lr_moments *moments, const double *losses);

/* Moves all the rows of one scorer into another that started as it did. */
void lr_scorer_move(lr_scorer *from, lr_scorer *into);

/* The metric over the rows so far. It fails if there are none, for the R2 of a constant, or if the
   result overflows. */
linreg_status lr_scorer_result(const lr_scorer *scorer, double *out);

/* Scores a whole dataset in those ways; or by a model's `errors`, y - predicted and row-major,
   unless they are NULL. */
linreg_status lr_score_rows(lr_arena *arena, linreg_metric metric, const linreg_model *model,
                            const lr_dataset *data, const double *errors, double *out);

#endif
