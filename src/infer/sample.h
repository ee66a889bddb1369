/* Rows of data as a model sees them: scaled by powers of two, and less the model's means. */
#ifndef LR_SAMPLE_H
#define LR_SAMPLE_H

#include "model/model.h"

struct lr_within;

typedef struct {
    /* Given: */
    const linreg_model *model;
    const lr_dataset *whole;
    const struct lr_within *within; /* takes out absorbed effects; or NULL */
    const lr_run *run;              /* or NULL */
    linreg_stage stage;             /* of its reports */
    size_t target, targets;         /* the first that is wanted, and how many */
    /* Worked out by lr_sample_init(): */
    lr_dataset data; /* what blocks are read from, without the other targets if it can be */
    size_t y;        /* the column of a block that holds the first target */
    lr_frame frame;
    double *lows; /* for each column of a block, what the frame's shift lacks of its mean */
} lr_sample;

linreg_status lr_sample_init(lr_arena *arena, lr_sample *sample);

/* Reads `count` rows from `first`, in plain double. Any thread can call it. */
void lr_sample_read(const lr_sample *sample, lr_block *block, size_t first, size_t count);

/* Reports that a pass has done this many rows. */
linreg_status lr_sample_report(const lr_sample *sample, size_t done);

/* A feature's spread, and its coefficient for one of the sample's targets, in the frame's units. */
static inline double lr_sample_spread(const lr_sample *sample, size_t j) {
    return lr_model_spread(sample->model, j) * sample->frame.scales[j];
}

double lr_sample_slope(const lr_sample *sample, size_t target, size_t j);

/* For column j as some pass has measured it: what turns its scaled units into the frame's, and how
   far its mean is from the model's in those. */
static inline double lr_sample_rescale(const lr_sample *sample, const lr_column *column, size_t j) {
    return sample->frame.scales[j] / column->scale;
}

static inline double lr_sample_offset(const lr_sample *sample, const lr_column *column, size_t j) {
    const lr_dd mean = lr_dd_scale(column->mean, lr_sample_rescale(sample, column, j));
    return (mean.hi - sample->frame.shifts[j]) + (mean.lo - sample->lows[j]);
}

/* The size of the terms that cancel to leave a target's residuals, in the frame's units. */
double lr_sample_size(const lr_sample *sample, size_t target);

/* How wrong a residual may be when it is worked out in double, from the model's coefficients. */
double lr_residual_blur(const lr_sample *sample, size_t target);

/* Other rows than the training rows would give figures that look right and mean nothing. They
   seldom have the same total weight and the same spreads about the fit's means. `squares` has the
   sum of share times square for each standardised feature, each centred target, and then for 1. */
linreg_status lr_require_training_spreads(const lr_sample *sample, const double *squares);

/* What turns a weight in a block into its *share* of all the training weight. */
static inline double lr_share_of_weight(const lr_sample *sample) {
    return 1 / (sample->model->mean_weight * sample->frame.weight_scale) /
           (double)sample->model->rows;
}

/* Whether row i of a block is present. Its weight may have underflowed. */
static inline bool lr_sample_has_row(const lr_sample *sample, const lr_block *block, size_t i) {
    return !block->weights || block->weights[i] > 0 ||
           lr_row_is_present(&sample->data, block->first + i);
}

/* Where a feature stands for the *anchor*, the point whose prediction a sandwich keeps in place of
   the intercept. It is 0, so that an outlier in the mean can't blur the intercept's error, unless
   the data is far from there. */
static inline double lr_anchor(const linreg_model *model, size_t j) {
    const bool far = fabs(model->means[j]) > 4 * model->deviations[j];
    return model->problem.design.intercept && far ? model->means[j] : 0;
}

/* How many spreads a feature's mean lies from the anchor. */
static inline double lr_anchor_offset(const linreg_model *model, size_t j) {
    if (!model->problem.design.intercept)
        return 0;
    return (model->means[j] - lr_anchor(model, j) + model->means_low[j]) /
           lr_model_spread(model, j);
}

#endif
