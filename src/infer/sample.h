/* Rows of data as a model sees them: scaled by powers of two, and less the model's means. */
#ifndef LR_SAMPLE_H
#define LR_SAMPLE_H

#include "infer/points.h"
#include "rows/training.h"

typedef struct {
    const linreg_model *model;
    const lr_dataset *whole; /* with the stage that takes out any absorbed effects */
    const lr_run *run;
    /* Of any absorbed effects, for each row; or NULL: */
    const bool *singletons;
    size_t singleton_count;
    const double *effect_leverages;

    /* From lr_choose_targets(): */
    lr_dataset data; /* what blocks are read from, without the other targets */
    size_t y;        /* the column of a block that holds the first target */
    lr_frame frame;
    double *lows;  /* for each column of a block, what the frame's shift lacks of its mean */
    lr_mat slopes; /* for each target, the constant and the slopes that predict it in the frame */
    double share;  /* what turns a weight in the frame into its *share* of the training weight */
} lr_sample;

/* The relative error that a route may leave in a figure before a more careful one takes over. It
   leaves a margin of two digits over the 8 that are promised. */
#define LR_TOLERATED_ERROR 1e-10

/* A model's training rows, with all the targets that they have, and their leverages in any absorbed
   effects if those are wanted. It borrows both, and from the arena. */
linreg_status lr_open_sample(lr_arena *arena, const linreg_model *model,
                             const lr_training *training, bool with_leverages, lr_sample *sample);

/* Gives a sample that has its model and rows `count` of the model's targets, from `first`. */
linreg_status lr_choose_targets(lr_arena *arena, lr_sample *sample, size_t first, size_t count);

/* Reads `count` rows from `first`, in plain double. Any thread can call it. */
static inline void lr_sample_read(const lr_sample *sample, lr_block *block, size_t first,
                                  size_t count) {
    (void)lr_block_read(block, &sample->data, &sample->frame, first, count);
    lr_block_round(block);
}

/* A feature's or a target's spread, in the frame's units. */
static inline double lr_sample_spread(const lr_sample *sample, size_t column) {
    const size_t j = column < sample->y ? column : column + sample->data.first_target;
    return lr_model_spread(sample->model, j) * sample->frame.scales[column];
}

/* The root mean square of one of the sample's targets' residuals, in the frame's units. */
static inline double lr_sample_residual(const lr_sample *sample, size_t target) {
    return sample->model->fits[sample->data.first_target + target].residual *
           sample->frame.scales[sample->y + target];
}

/* The points along the axes: the identity, but for a 0 where there is no constant. */
linreg_status lr_take_axes(lr_arena *arena, const linreg_model *model, lr_mat *axes);

/* Whitens rows that hold (1, x_B) in the frame, or sums of those. */
linreg_status lr_whiten_sums(lr_arena *arena, const lr_sample *sample, lr_mat rows);

/* How wrong a residual may be when it is worked out in double, from the model's coefficients. */
double lr_residual_error(const lr_sample *sample, size_t target);

/* Whether that is negligible beside every target's residuals. */
bool lr_has_accurate_residuals(const lr_sample *sample);

/* The relative error that a model's factor may leave in a leverage or in the bread. */
double lr_factor_error(const linreg_model *model);

/* Marks every column of a model exact if it has an exact fit, and its first rows hold only whole
   numbers. The summary does so only for large ones, but here no rounding is too small to matter: it
   decides whether an intercept far from the data is significant. The arena is for scratch alone. */
linreg_status lr_mark_whole_numbers(lr_arena *arena, const lr_dataset *data, linreg_model *model);

#endif
