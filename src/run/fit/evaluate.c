/* An expression's values are the targets of a formula that has nothing else. */
#include "run/fit/options.h"
#include "run/fit/training.h"

#include <linreg/formula.h>

linreg_status linreg_evaluate(const char *expression, linreg_matrix x,
                              const linreg_options *options, double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(expression);
    options = lr_options_or_defaults(options);
    const lr_design *given = &options->problem.design;
    linreg_options own = *lr_options_or_defaults(NULL);
    lr_design *design = &own.problem.design;
    own.controls.run = options->controls.run;
    design->columns = given->columns;
    design->attributes = given->attributes;
    design->formula = expression;
    design->is_expression = design->skip_missing = true;
    design->is_panel = given->is_panel;
    for (size_t k = LR_UNIT; k <= LR_TIME; k++)
        design->index_names[k] = given->index_names[k];
    LR_ARENA(arena);
    /* Opening fails if no row is present, which here is no failure: every value is then NaN. */
    lr_training training = {.data.present = 1};
    const linreg_matrix none = linreg_none();
    const linreg_status status = lr_open_training(arena, &own, &x, &none, NULL, &training);
    const lr_dataset *data = &training.data;
    if (data->present > 0)
        LR_TRY(status);
    if (data->rows == 0)
        return LINREG_OK;
    LR_TRY(lr_check_output("out", out, length, data->rows, 1));
    arena->stage = LINREG_STAGE_VALIDATE;
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, data->rows - first);
        lr_view_read_column(&data->y, 0, first, count, out + first);
        for (size_t i = first; i < first + count; i++)
            out[i] = isfinite(out[i]) ? out[i] : NAN;
        LR_TRY(lr_progress_at(arena, 10 * LR_STEP, first, data->rows));
    }
    return LINREG_OK;
}
