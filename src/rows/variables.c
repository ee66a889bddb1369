#include "rows/variables.h"

#include "kernels/cells.h"

#include <stdatomic.h>

enum {
    TASK_ROWS = 1 << 16
};

/* A dictionary that the levels were taken from has them in the same order. */
static uint32_t level_of_text(const lr_attribute *attribute, lr_text text, uint64_t guess) {
    if (guess < attribute->levels && attribute->level_names &&
        lr_same_text(lr_text_of(attribute->level_names[guess]), text))
        return (uint32_t)guess;
    return lr_level_of_text(attribute, text);
}

static bool look_up_close_keys(const lr_attribute *attribute, const uint64_t *keys, size_t count,
                               uint32_t *restrict levels) {
    const uint64_t least = attribute->keys[0], slots = attribute->slots;
    const uint32_t *index = attribute->index;
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        levels[i] = keys[i] - least < slots ? index[keys[i] - least] - 1 : LR_NO_LEVEL;
        all &= levels[i] != LR_NO_LEVEL;
    }
    return all;
}

static bool look_up(const lr_dataset *data, size_t column, size_t first, size_t count,
                    uint32_t *levels) {
    const lr_attribute *attribute = &data->design.attributes[column];
    lr_ids ids;
    lr_view_ids(&data->x, column, first, count, &ids);
    if (attribute->direct && ids.all_good && !ids.is_text &&
        lr_same_id_type(ids.type, attribute->id_type))
        return look_up_close_keys(attribute, ids.keys, count, levels);
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        if (ids.states[i] != LR_ID_GOOD)
            levels[i] = LR_NO_LEVEL;
        else if (ids.is_text)
            levels[i] = level_of_text(attribute, ids.texts[i], ids.keys[i]);
        else
            levels[i] = lr_level_of_id(attribute, ids.keys[i], ids.type, ids.are_truths);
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
    uint32_t *ids;
    atomic_bool lacking; /* some row that is present has no level */
} id_pass;

static void read_ids(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    id_pass *pass = context;
    const lr_dataset *data = pass->data;
    const size_t end = lr_min((task + 1) * TASK_ROWS, data->rows);
    for (size_t first = task * TASK_ROWS; first < end; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, end - first);
        uint32_t *levels = pass->ids + first;
        if (lr_read_levels(data, pass->column, first, count, levels) && !data->has_absent_rows)
            continue;
        double weights[LR_STEP];
        lr_read_weights(data, first, count, 1, weights);
        for (size_t i = 0; i < count; i++) {
            if (weights[i] == 0)
                levels[i] = LR_NO_LEVEL;
            else if (levels[i] == LR_NO_LEVEL)
                pass->lacking = true;
        }
    }
}

linreg_status lr_take_ids(lr_arena *arena, const lr_dataset *data, const lr_run *run, size_t column,
                          uint32_t **ids) {
    *ids = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof **ids);
    LR_TRY(arena->status);
    id_pass pass = {data, column, *ids, false};
    const size_t tasks = lr_divide_up(data->rows, TASK_ROWS);
    const size_t workers = lr_min(lr_min(run ? run->threads : 1, LR_MOST_WORKERS), tasks / 2);
    const lr_loop loop = {tasks, lr_max(workers, 1), read_ids, NULL, &pass, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, data->rows > LR_ROWS_A_REPORT ? run : NULL));
    for (size_t row = 0; pass.lacking && row < data->rows; row++)
        if ((*ids)[row] == LR_NO_LEVEL && lr_row_is_present(data, row))
            return lr_refuse_level(data, row, column);
    return LINREG_OK;
}
