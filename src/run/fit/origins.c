#include "run/fit/origins.h"

#include "run/fit/plan.h"

enum {
    SAMPLE = 65
};

/* Takes a value from each stretch of the rows that has one present. */
lr_location lr_locate_column(const lr_dataset *data, size_t column) {
    double values[SAMPLE];
    const size_t stretch = lr_divide_up(data->rows, SAMPLE);
    size_t count = 0;
    for (size_t first = 0; first < data->rows; first += stretch) {
        const size_t length = lr_min(stretch, data->rows - first);
        for (size_t tried = 0; tried < length; tried++) {
            /* Start further into each stretch, so as not to keep step with periodic data. */
            const size_t row = first + (count * (count + 1) / 2 + tried) % length;
            if (!lr_row_is_present(data, row))
                continue;
            values[count] = lr_view_cell(&data->x, row, column);
            count += isfinite(values[count]) != 0;
            break;
        }
    }
    if (count == 0)
        return (lr_location){0, 0};
    lr_sort_reals(values, count);
    const double middle = (values[count - 1 - count / 8] - values[count / 8]) / 2;
    return (lr_location){values[count / 2],
                         middle > 0 ? middle : (values[count - 1] - values[0]) / 2};
}

linreg_status lr_locate_columns(lr_arena *arena, const lr_dataset *data, lr_location **locations) {
    const lr_design *design = &data->design;
    *locations = lr_take_zeros(arena, design->columns, sizeof **locations);
    LR_TRY(arena->status);
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t v = 0; lr_multiplies_numbers(design, &part) && v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            if (variable.coding == LR_POWERS && variable.column < design->columns &&
                (*locations)[variable.column].centre == 0 &&
                (*locations)[variable.column].spread == 0)
                (*locations)[variable.column] = lr_locate_column(data, variable.column);
        }
    return LINREG_OK;
}

linreg_status lr_choose_origins(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    if (!lr_takes_origins(&training->problem) || !lr_plan_allows_origins(training))
        return LINREG_OK;
    lr_location *locations;
    double *origins = lr_take(arena, design->columns, sizeof *origins);
    LR_TRY(lr_locate_columns(arena, &training->data, &locations));
    if (!lr_propose_origins(design, locations, origins))
        return LINREG_OK;
    LR_TRY(lr_find_lowerings(arena, design));
    lr_drop_origins(design, origins);
    for (size_t j = 0; j < design->columns; j++)
        design->origins = origins[j] != 0 ? origins : design->origins;
    training->data.design.origins = design->origins;
    training->data.design.lowerings = design->lowerings;
    training->data.design.lowering_count = design->lowering_count;
    return LINREG_OK;
}
