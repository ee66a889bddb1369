/* A sample of the rows gives each column's range, which is widened a little. Ticks are only ever
   set, so that threads can share them. */
#include "rows/ticks.h"

enum {
    SAMPLED_STEPS = 32,
    TASK_ROWS = 1 << 16
};

static void plan_ticks(lr_arena *arena, const lr_dataset *data, lr_ticks *column) {
    const size_t steps = lr_divide_up(data->rows, LR_STEP), taken = lr_min(steps, SAMPLED_STEPS);
    uint64_t least = UINT64_MAX, most = 0;
    lr_ids ids;
    for (size_t k = 0; k < taken; k++) {
        const size_t first = (k + 1 < taken ? steps / taken * k : steps - 1) * LR_STEP;
        const size_t count = lr_min(LR_STEP, data->rows - first);
        lr_view_ids(&data->x, column->column, first, count, &ids);
        for (size_t i = 0; !ids.is_text && i < count; i++) {
            least = ids.states[i] == LR_ID_GOOD && ids.keys[i] < least ? ids.keys[i] : least;
            most = ids.states[i] == LR_ID_GOOD && ids.keys[i] > most ? ids.keys[i] : most;
        }
        column->type = ids.type;
    }
    const bool close = column->type.decimals == 0 && least <= most &&
                       most - least < lr_min(4 * data->rows, (size_t)1 << 27);
    atomic_init(&column->failed, !close);
    if (!close)
        return;
    const size_t margin = taken < steps ? (size_t)(most - least) / 4 + 4096 : 0;
    column->least = least > margin ? least - margin : 0;
    column->span =
        (size_t)((most < UINT64_MAX - margin ? most + margin : most) - column->least) + 1;
    column->ticks = lr_take_zeros(arena, column->span, sizeof *column->ticks);
}

static void tick_step(const lr_dataset *data, size_t first, size_t count, const double *weights,
                      lr_ticks *column) {
    const uint64_t least = column->least, span = column->span;
    atomic_bool *const ticks = column->ticks;
    lr_ids ids;
    lr_view_ids(&data->x, column->column, first, count, &ids);
    lr_convert_ids(&ids, count, column->type);
    for (size_t i = 0; i < count; i++) {
        if (weights && weights[i] == 0)
            continue;
        if (ids.states[i] != LR_ID_GOOD || ids.keys[i] - least >= span) {
            column->failed = true;
            return;
        }
        /* Reading first leaves the cache line shared. */
        if (!atomic_load_explicit(&ticks[ids.keys[i] - least], memory_order_relaxed))
            atomic_store_explicit(&ticks[ids.keys[i] - least], true, memory_order_relaxed);
    }
}

typedef struct {
    const lr_dataset *data;
    lr_ticks *columns;
    size_t count;
} pass;

static void work(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const pass *shared = context;
    const lr_dataset *data = shared->data;
    const size_t end = lr_min((task + 1) * TASK_ROWS, data->rows);
    for (size_t first = task * TASK_ROWS; first < end; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, end - first);
        double weights[LR_STEP];
        if (data->has_absent_rows)
            lr_read_weights(data, first, count, 1, weights);
        for (size_t k = 0; k < shared->count; k++)
            if (!shared->columns[k].failed)
                tick_step(data, first, count, data->has_absent_rows ? weights : NULL,
                          &shared->columns[k]);
    }
}

linreg_status lr_tick_off(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                          lr_ticks *columns, size_t count) {
    for (size_t k = 0; k < count; k++)
        plan_ticks(arena, data, &columns[k]);
    LR_TRY(arena->status);
    pass shared = {data, columns, count};
    const size_t tasks = lr_divide_up(data->rows, TASK_ROWS);
    const size_t workers = lr_max(lr_min(lr_min(run->threads, LR_MOST_WORKERS), tasks / 2), 1);
    const lr_loop loop = {tasks, workers, work, NULL, &shared, LINREG_STAGE_REDUCE};
    return lr_parallel(&loop, tasks > 1 ? run : NULL);
}
