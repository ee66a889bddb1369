#include "data/variables.h"

#include "base/dd.h"

bool lr_read_levels(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels) {
    const size_t known = lr_levels_of(&data->design, column);
    bool all = true;
    for (size_t done = 0; done < count; done += LR_STEP) {
        double cells[LR_STEP];
        const size_t rows = lr_min(LR_STEP, count - done);
        lr_view_read_column(&data->x, column, first + done, rows, cells);
        for (size_t i = 0; i < rows; i++) {
            const bool is_level = lr_is_level(cells[i], known);
            levels[done + i] = is_level ? (uint32_t)cells[i] : LR_NO_LEVEL;
            all &= is_level;
        }
    }
    return all;
}

void lr_read_numbers(const lr_dataset *data, lr_variable variable, size_t first, size_t count,
                     double *high, double *low) {
    lr_view_read_column(&data->x, variable.column, first, count, high);
    const double *origins = variable.coding == LR_POWERS ? data->design.origins : NULL;
    if (low)
        memset(low, 0, count * sizeof(double));
    for (size_t i = 0; variable.coding == LR_LOG && i < count; i++)
        high[i] = log(high[i]);
    for (size_t i = 0; variable.coding == LR_SQRT && i < count; i++)
        high[i] = sqrt(high[i]);
    for (size_t i = 0; origins && origins[variable.column] != 0 && i < count; i++) {
        const lr_dd moved = lr_two_sum(high[i], -origins[variable.column]);
        high[i] = moved.hi;
        if (low)
            low[i] = moved.lo;
    }
}

linreg_status lr_take_ids(lr_arena *arena, const lr_dataset *data, const lr_run *run, size_t column,
                          uint32_t **ids) {
    (void)run;
    uint32_t *levels = *ids = lr_take(arena, data->rows, sizeof *levels);
    LR_TRY(arena->status);
    if (lr_read_levels(data, column, 0, data->rows, levels) && !data->has_absent_rows)
        return LINREG_OK;
    for (size_t i = 0; i < data->rows; i++) {
        if (!lr_row_is_present(data, i))
            levels[i] = LR_NO_LEVEL;
        else if (levels[i] == LR_NO_LEVEL)
            return lr_refuse_level(data, i, column);
    }
    return LINREG_OK;
}

void lr_read_columns(const lr_dataset *data, size_t first, lr_mat to) {
    lr_view_copy(&data->x, first, 0, to);
}
