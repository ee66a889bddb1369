/* The column that names a fit for each row, and the spans of groups. */
#include "rows/levels.h"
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
static linreg_status find_ids(lr_arena *arena, lr_fit_column *groups, uint32_t **ids) {
    lr_dataset data = groups->data;
    data.y = data.x; /* rows are skipped only where there is a y */
    data.design.skip_missing = true;
    LR_TRY(lr_count_and_mark_rows(arena, &data));
    if (data.present == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "all %zu ids in groups are missing", data.rows);
    return lr_number_rows(arena, &data, 0, &groups->fits, ids);
}

/* The groups of up to LR_STEP rows, from `ids` if they have been read already. */
static linreg_status read_groups(const lr_arena *arena, const lr_fit_column *groups,
                                 const uint32_t *ids, size_t first, size_t count, uint32_t *to) {
    if (ids)
        memcpy(to, ids + first, count * sizeof *to);
    else
        lr_read_levels(&groups->data, 0, first, count, to);
    return (first + count) % LR_ROWS_A_REPORT == 0
               ? lr_report_part(arena->run, LINREG_STAGE_REDUCE, 0, 1)
               : LINREG_OK;
}

/* A counting sort, which keeps each group's rows in their order. The rows that are in no group come
   last. Rows that are in order already are not listed. */
linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    uint32_t *ids = NULL, room[LR_STEP];
    LR_TRY(groups->by_id ? find_ids(arena, groups, &ids) : LINREG_OK);
    const size_t count = groups->fits.levels, rows = data->rows;
    size_t *starts = lr_take_zeros(arena, count + 3, sizeof *starts);
    LR_TRY(arena->status);
    size_t *next = starts + 1;
    bool sorted = true;
    for (size_t first = 0, last = 0; first < rows; first += LR_STEP) {
        const size_t step = lr_min(LR_STEP, rows - first);
        LR_TRY(read_groups(arena, groups, ids, first, step, room));
        for (size_t i = 0, end = 1; i < step; i = end++) {
            const size_t group = lr_min(room[i], count);
            while (end < step && room[end] == room[i])
                end++;
            next[group + 1] += end - i;
            sorted &= group >= last;
            last = group;
        }
    }
    for (size_t group = 0; group <= count; group++)
        next[group + 1] += next[group];
    size_t *order = sorted ? NULL : lr_take(arena, rows, sizeof *order);
    LR_TRY(arena->status);
    for (size_t first = 0; order && first < rows; first += LR_STEP) {
        const size_t step = lr_min(LR_STEP, rows - first);
        size_t places[LR_STEP];
        LR_TRY(read_groups(arena, groups, ids, first, step, room));
        for (size_t i = 0; i < step; i++) {
            places[i] = next[lr_min(room[i], count)]++;
            __builtin_prefetch(order + places[i], 1);
        }
        for (size_t i = 0; i < step; i++)
            order[places[i]] = first + i;
    }
    starts = order ? starts : next; /* listing has moved each group's start to the next one's */
    *spans = (lr_spans){count, starts, starts + 1, .order = order};
    for (size_t place = starts[count]; place < rows; place++)
        if (lr_row_is_present(data, lr_row_at(spans, place)))
            LR_TRY(lr_check_no_fit(groups, lr_row_at(spans, place), data->design.skip_missing));
    return LINREG_OK;
}
