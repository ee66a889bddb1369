#include "fit/training.h"

#include "fit/options.h"

linreg_status lr_open_training(lr_arena *arena, const linreg_options *options,
                               const linreg_matrix *x, const linreg_matrix *y,
                               const linreg_matrix *weights, lr_training *training) {
    LR_TRY(arena->status);
    options = lr_options_or_defaults(options);
    training->controls = options->controls;
    training->controls.run = lr_options_run(options);
    LR_TRY(lr_options_problem(options, lr_matrix_cols(x), lr_matrix_cols(y), &training->problem));
    LR_TRY(lr_dataset_open(&training->problem.design, x, y, weights, &training->data));
    return lr_require_rows(&training->data);
}
