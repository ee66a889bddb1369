/* The column that names a fit for each row, and the spans of groups. */
#include "rows/levels.h"
#include "rows/shares.h"
#include "rows/sort.h"
#include "rows/variables.h"
#include "run/batch/routes.h"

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
static linreg_status sort_ids(lr_arena *arena, lr_fit_column *groups, lr_sorted_rows *sorted) {
    lr_dataset data = groups->data;
    data.y = data.x; /* rows are skipped only where there is a y */
    data.design.skip_missing = true;
    LR_TRY(lr_count_and_mark_rows(arena, &data));
    if (data.present == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "all %zu ids in groups are missing", data.rows);
    uint32_t *ids;
    LR_TRY(lr_number_rows(arena, &data, 0, &groups->fits, &ids));
    return lr_sort_rows(arena, ids, data.rows, groups->fits.levels, false, sorted);
}

/* Numbered rows often come in order, and then one pass finds where each group starts. */
typedef struct {
    const lr_fit_column *groups;
    size_t *starts;
    atomic_bool shuffled;
} ordered_pass;

/* Threads write to the same start only in shuffled rows, where none is used. */
static void find_starts(void *context, size_t share, size_t first, size_t rows) {
    (void)share;
    ordered_pass *pass = context;
    const lr_dataset *data = &pass->groups->data;
    const size_t count = pass->groups->fits.levels;
    uint32_t ids[1 + LR_STEP + 1]; /* with the one before, and after the last row a greater one */
    if (pass->shuffled)
        return;
    *ids = 0;
    if (first > 0)
        lr_read_levels(data, 0, first - 1, 1, ids);
    lr_read_levels(data, 0, first, rows, ids + 1);
    ids[1 + rows] = LR_NO_LEVEL;
    for (size_t i = 0, end = rows + (first + rows == data->rows); i < end; i++) {
        if (ids[i + 1] == ids[i])
            continue;
        if (ids[i + 1] < ids[i]) {
            pass->shuffled = true;
            return;
        }
        for (size_t group = lr_min(ids[i + 1], count); group > ids[i]; group--)
            __atomic_store_n(pass->starts + group, first + i, __ATOMIC_RELAXED);
    }
}

static linreg_status sort_numbers(lr_arena *arena, const lr_fit_column *groups,
                                  lr_sorted_rows *sorted) {
    const size_t rows = groups->data.rows, count = groups->fits.levels;
    ordered_pass pass = {groups, .starts = lr_take(arena, count + 1, sizeof(size_t))};
    LR_TRY(arena->status);
    *pass.starts = 0;
    LR_TRY(lr_pass_shares(arena, rows, 1, lr_count_shares(arena, rows, 0), find_starts, &pass));
    *sorted = (lr_sorted_rows){pass.starts, NULL};
    if (!pass.shuffled)
        return LINREG_OK;
    uint32_t *ids = lr_take(arena, rows + LR_PAD, sizeof *ids);
    for (size_t first = 0; first < rows && lr_progress(arena, 10 * LR_STEP) == LINREG_OK;
         first += LR_STEP)
        lr_read_levels(&groups->data, 0, first, lr_min(LR_STEP, rows - first), ids + first);
    LR_TRY(arena->status);
    return lr_sort_rows(arena, ids, rows, count, false, sorted);
}

linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    lr_sorted_rows sorted;
    LR_TRY(groups->by_id ? sort_ids(arena, groups, &sorted) : sort_numbers(arena, groups, &sorted));
    const size_t count = groups->fits.levels;
    *spans = (lr_spans){count, sorted.starts, sorted.starts + 1, .order = sorted.order};
    for (size_t place = sorted.starts[count]; place < data->rows; place++)
        if (lr_row_is_present(data, lr_row_at(spans, place)))
            LR_TRY(lr_check_no_fit(groups, lr_row_at(spans, place), data->design.skip_missing));
    return LINREG_OK;
}
