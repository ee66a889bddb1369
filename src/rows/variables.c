#include "rows/variables.h"

#include "kernels/cells.h"
#include "rows/shares.h"

#include <stdatomic.h>

static bool look_up(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels) {
    const lr_attribute *attribute = &data->design.attributes[column];
    if (attribute->row_levels && attribute->rows_of == data->x.values && data->x.depth == 0) {
        memcpy(levels, attribute->row_levels + first, count * sizeof *levels);
        if (lr_are_levels(levels, count))
            return true;
    }
    lr_ids ids;
    lr_view_ids(&data->x, column, first, count, &ids);
    const bool indexed = ids.is_text == !attribute->keys;
    if (indexed && !ids.is_text)
        lr_convert_ids(&ids, count, attribute->id_type);
    for (size_t i = 0; !ids.all_good && i < count; i++)
        if (ids.states[i] != LR_ID_GOOD) {
            ids.keys[i] = 0;
            ids.texts[i] = (lr_text){"", 0};
        }
    bool all = !indexed || lr_find_many(&attribute->index, ids.keys, ids.is_text ? ids.texts : NULL,
                                        count, levels);
    for (size_t i = 0; !(indexed && ids.all_good) && i < count; i++) {
        if (ids.states[i] != LR_ID_GOOD)
            levels[i] = LR_NO_LEVEL;
        else if (!indexed)
            levels[i] = ids.is_text
                            ? lr_level_of_text(attribute, ids.texts[i])
                            : lr_level_of_id(attribute, ids.keys[i], ids.type, ids.are_truths);
        all &= levels[i] != LR_NO_LEVEL;
    }
    return all;
}

static bool read_positions(const lr_dataset *data, size_t column, size_t first, size_t count,
                           uint32_t *levels) {
    double cells[LR_STEP];
    lr_view_read_column(&data->x, column, first, count, cells);
    return lr_cell_kernels()->levels(cells, count, lr_levels_of(&data->design, column), levels);
}

bool lr_read_levels(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels) {
    const bool positions = lr_holds_positions(data, column);
    bool all = true;
    for (size_t done = 0; done < count; done += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, count - done);
        all &= positions ? read_positions(data, column, first + done, rows, levels + done)
                         : look_up(data, column, first + done, rows, levels + done);
    }
    return all;
}

void lr_read_numbers(const lr_dataset *data, lr_variable variable, size_t first, size_t count,
                     double *high, double *low) {
    lr_view_read_column(&data->x, variable.column, first, count, high);
    const double origin = lr_origin_of(&data->design, variable);
    if (low)
        memset(low, 0, count * sizeof(double));
    for (size_t done = 0; variable.coding == LR_BASIS && done < count; done += LR_STEP) {
        const lr_derived *derived = lr_derived_of(&data->design, variable.column);
        const size_t rows = lr_min(LR_STEP, count - done);
        double cells[LR_STEP], spare[LR_STEP];
        memcpy(cells, high + done, rows * sizeof *cells);
        derived->basis->feature(derived, 0, cells, spare, rows, high + done);
    }
    for (size_t i = 0; origin != 0 && i < count; i++) {
        const lr_dd moved = lr_two_sum(high[i], -origin);
        high[i] = moved.hi;
        if (low)
            low[i] = moved.lo;
    }
}

typedef struct {
    const lr_dataset *data;
    size_t column;
    uint32_t *numbers;
    atomic_bool lacking; /* some row that is present has no level */
} lookup;

static void look_up_step(void *context, size_t share, size_t first, size_t count) {
    (void)share;
    lookup *job = context;
    uint32_t *levels = job->numbers + first;
    double weights[LR_STEP];
    if (lr_read_levels(job->data, job->column, first, count, levels) && !job->data->has_absent_rows)
        return;
    lr_read_weights(job->data, first, count, 1, weights);
    for (size_t i = 0; i < count; i++) {
        if (weights[i] > 0 && levels[i] == LR_NO_LEVEL)
            job->lacking = true;
        levels[i] = weights[i] > 0 ? levels[i] : LR_NO_LEVEL;
    }
}

linreg_status lr_take_ids(lr_arena *arena, const lr_dataset *data, const lr_run *run, size_t column,
                          uint32_t **ids) {
    LR_ARENA(scratch);
    scratch->run = run;
    *ids = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof **ids);
    LR_TRY(arena->status);
    lookup job = {data, column, *ids, false};
    LR_TRY(lr_pass_shares(scratch, data->rows, 1, lr_count_shares(scratch, data->rows, 0),
                          look_up_step, &job));
    for (size_t row = 0; job.lacking && row < data->rows; row++)
        if ((*ids)[row] == LR_NO_LEVEL && lr_row_is_present(data, row))
            return lr_refuse_level(data, row, column);
    return LINREG_OK;
}
