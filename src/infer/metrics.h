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

/* How many of `count` rows to predict at once, so that the predictions stay in the cache. */
static inline size_t lr_batch_rows(const lr_dataset *data, size_t count) {
    return lr_min(count, lr_max(8192 / data->targets, 1));
}

linreg_status lr_check_metric(linreg_metric metric);

/* The same, and refuses the pinball loss unless there is a problem and it has a quantile. */
linreg_status lr_check_metric_for(linreg_metric metric, const lr_problem *problem);

/* Starts with no rows, or refuses an unknown metric. Every batch must come from `whole` or from a
   selection of its rows. The scorer borrows a few doubles a target from the arena. */
linreg_status lr_scorer_init(lr_arena *arena, linreg_metric metric, const lr_dataset *whole,
                             lr_scorer *scorer);

/* Adds any `count` rows of a dataset from `first`, reading their y and weights. `predicted` has
   count x targets values, row-major, and those of a row of weight 0 are ignored. It fails at a bad
   cell, or where MAPE meets a 0, and names the caller's row. The arena is for scratch alone. */
linreg_status lr_scorer_add(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                            size_t first, size_t count, const double *predicted);

/* The same from the errors, y - predicted, for a caller that knows them better than that. */
linreg_status lr_scorer_add_errors(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                   size_t first, size_t count, const double *errors);

/* Adds all the rows of a dataset, as a model predicts them; or with no model, as x has them. Only
   this call can score the pinball loss, since the model gives its quantile. */
linreg_status lr_scorer_add_model(lr_arena *arena, lr_scorer *scorer, const lr_dataset *data,
                                  const linreg_model *model);

/* The metric over the rows so far, of which one at least had a positive weight. It fails for the R2
   of a constant, or if the result overflows. */
linreg_status lr_scorer_result(const lr_scorer *scorer, double *out);

#endif
