/* The column that names a fit for each row, and the spans of groups. */
#include "rows/levels.h"
#include "rows/sort.h"
#include "rows/variables.h"
#include "run/batch/routes.h"

enum {
    TASK_ROWS = 256 * LR_STEP
};

linreg_status lr_open_fit_column(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                 size_t rows, const lr_attribute *ids, size_t count,
                                 lr_fit_column *column) {
    *column = (lr_fit_column){name, ids ? *ids : (lr_attribute){name, .levels = count},
                              .by_id = ids || count == 0};
    lr_dataset *data = &column->data;
    *data = (lr_dataset){.design = {1, &column->fits, .degree = 1},
                         .rows = rows,
                         .by_value = &column->by_id,
                         .present = rows};
    LR_TRY(lr_open_any_view(arena, matrix, name, &data->x));
    if (data->x.rows != rows || data->x.cols != 1)
        return LR_FAIL(LINREG_ERROR_SHAPE, "%s is %zu x %zu, but must be one column of %zu rows",
                       name, data->x.rows, data->x.cols, rows);
    const lr_column_facts facts = lr_view_describe(&data->x, 0);
    return lr_check_facts(&facts, name, 0, NULL, column->by_id);
}

linreg_status lr_check_no_fit(const lr_fit_column *column, size_t row, bool may_be_missing) {
    const lr_view *view = &column->data.x;
    const size_t source = lr_source_row(view, row);
    uint64_t missing = 0;
    lr_view_mark(view, (lr_row_list){row, NULL}, 1, 0, 1, &missing);
    if (missing)
        return may_be_missing ? LINREG_OK
                              : LR_FAIL_AT(LINREG_ERROR_NOT_FINITE, source, 0,
                                           "%s[%zu, 0] is NaN or null", column->name, source);
    const double value = lr_view_cell(view, row, 0);
    LR_TRY(lr_check_finite(view, column->name, row, 0, value));
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, source, 0,
                      "%s[%zu, 0] is %.15g, but must be a whole number from 0 to %zu", column->name,
                      source, value, column->fits.levels - 1);
}

/* Every id is a group, even if none of its rows is present. */
static linreg_status find_ids(lr_arena *arena, lr_fit_column *groups, uint32_t **ids) {
    lr_dataset data = groups->data;
    data.y = data.x; /* rows are skipped only where there is a y */
    data.design.skip_missing = true;
    LR_TRY(lr_count_and_mark_rows(arena, &data));
    if (data.present == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "all %zu ids in groups are missing", data.rows);
    return lr_number_rows(arena, &data, 0, &groups->fits, ids);
}

typedef struct {
    const lr_dataset *data;
    uint32_t *ids;
} numbers;

static void read_numbers(void *context, size_t task, size_t worker, lr_arena *arena) {
    (void)worker;
    const numbers *job = context;
    const size_t end = lr_min((task + 1) * TASK_ROWS, job->data->rows);
    for (size_t first = task * TASK_ROWS; first < end; first += LR_STEP)
        lr_read_levels(job->data, 0, first, lr_min(LR_STEP, end - first), job->ids + first);
    (void)lr_progress(arena, 10 * TASK_ROWS);
}

linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    numbers job = {&groups->data,
                   groups->by_id ? NULL : lr_take(arena, data->rows + LR_PAD, sizeof(uint32_t))};
    const size_t tasks = lr_divide_up(data->rows, TASK_ROWS);
    LR_TRY(arena->status);
    LR_TRY(groups->by_id
               ? find_ids(arena, groups, &job.ids)
               : lr_share_tasks(&training->controls.run, tasks, tasks / 2, read_numbers, &job));
    const size_t count = groups->fits.levels;
    lr_sorted_rows sorted;
    LR_TRY(lr_sort_rows(arena, job.ids, data->rows, count, false, &sorted));
    *spans = (lr_spans){count, sorted.starts, sorted.starts + 1, .order = sorted.order};
    for (size_t place = sorted.starts[count]; place < data->rows; place++)
        if (lr_row_is_present(data, lr_row_at(spans, place)))
            LR_TRY(lr_check_no_fit(groups, lr_row_at(spans, place), data->design.skip_missing));
    return LINREG_OK;
}
