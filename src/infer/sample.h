/* Rows of data as a model sees them: scaled by powers of two, and less the model's means. */
#ifndef LR_SAMPLE_H
#define LR_SAMPLE_H

#include "model/model.h"
#include "rows/training.h"

typedef struct {
    /* Given: */
    const linreg_model *model;
    const lr_dataset *whole; /* with the stage that takes out any absorbed effects */
    const lr_run *run;       /* or NULL */
    linreg_stage stage;      /* of its reports */

    /* From lr_describe_effects(), for each row; or NULL: */
    const bool *singletons;
    size_t singleton_count;
    const double *effect_leverages;
    /* Worked out by lr_sample_init(): */
    size_t target, targets; /* the first that is wanted, and how many */
    lr_dataset data;        /* what blocks are read from, without the other targets */
    size_t y;               /* the column of a block that holds the first target */
    lr_frame frame;
    double *lows; /* for each column of a block, what the frame's shift lacks of its mean */
} lr_sample;

/* The relative error that a route may leave in a figure before a more careful one takes over. */
#define LR_TOLERATED_ERROR 1e-10

/* The sample of a model's training rows, ready for lr_sample_init(). */
static inline lr_sample lr_sample_of(const linreg_model *model, const lr_training *training) {
    return (lr_sample){model, &training->data, &training->controls.run,
                       .stage = LINREG_STAGE_REFINE};
}

linreg_status lr_sample_init(lr_arena *arena, lr_sample *sample, size_t target, size_t targets);

/* Finds the singletons of any absorbed effects, and each row's leverage in them if that is wanted.
   They borrow from the arena. */
linreg_status lr_describe_effects(lr_arena *arena, lr_sample *sample, bool with_leverages);

/* Reads `count` rows from `first`, in plain double. Any thread can call it. */
static inline void lr_sample_read(const lr_sample *sample, lr_block *block, size_t first,
                                  size_t count) {
    (void)lr_block_read(block, &sample->data, &sample->frame, first, count);
    lr_block_round(block);
}

/* Reports that a pass has done this many rows. */
static inline linreg_status lr_sample_report(const lr_sample *sample, size_t done) {
    return lr_report_part(sample->run, sample->stage, done, sample->data.rows);
}

/* A feature's spread, and its coefficient for one of the sample's targets, in the frame's units. */
static inline double lr_sample_spread(const lr_sample *sample, size_t j) {
    return lr_model_spread(sample->model, j) * sample->frame.scales[j];
}

double lr_sample_slope(const lr_sample *sample, size_t target, size_t j);

/* How wrong a residual may be when it is worked out in double, from the model's coefficients. */
double lr_residual_error(const lr_sample *sample, size_t target);

/* Whether that is negligible beside the first target's residuals. */
bool lr_has_accurate_residuals(const lr_sample *sample);

/* The relative error that a model's factor may leave in a leverage or in the bread. */
double lr_factor_error(const linreg_model *model);

/* Reports that a loop is alive, each time that the operations in `*work` come to a long step. */
static inline linreg_status lr_pace(const lr_arena *arena, double flops, double *work) {
    const double done = *work + flops;
    *work = done < 1e8 ? done : 0;
    return *work > 0 ? LINREG_OK : lr_heartbeat(arena, done);
}

/* The residual degrees of freedom, or NaN for none: then all that needs them is NaN too. */
static inline double lr_residual_df(const linreg_model *model) {
    return model->residual_df > 0 ? model->residual_df : NAN;
}

/* The size that a column's rounding follows: its values' own, or if those are exact its spread. */
static inline double lr_rounded_size(const linreg_model *model, size_t j) {
    return model->exact[j] ? lr_model_spread(model, j)
                           : hypot(model->means[j], model->deviations[j]);
}

/* Whether the rows that inference reads have a column of ones. Absorbed effects take it out. */
static inline bool lr_has_constant(const linreg_model *model) {
    return model->problem.design.intercept && !model->effects;
}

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
   the intercept. It is 0, so that an outlier in the mean can't spoil the intercept's error, unless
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
