/* The column that names a fit for each row, and the spans of groups. */
#include "rows/levels.h"
#include "rows/variables.h"
#include "run/batch/routes.h"

enum {
    LEAST_SLICE = 1 << 17 /* rows that are worth a thread */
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

/* A counting sort, in which each thread has a slice of the rows. It keeps each group's rows in
   their order. The rows that are in no group come last. */
typedef struct {
    const lr_fit_column *groups;
    const uint32_t *ids; /* if they have been read already */
    size_t slices;
    size_t *next;  /* for each slice: a 0, and each group's count, which becomes its next place */
    size_t *order; /* NULL while counting */
    atomic_bool shuffled;
} sorting;

static const uint32_t *read_groups(const sorting *job, size_t first, size_t count, uint32_t *room) {
    if (job->ids)
        return job->ids + first;
    lr_read_levels(&job->groups->data, 0, first, count, room);
    return room;
}

static void sort_slice(void *context, size_t slice, size_t worker, lr_arena *arena) {
    (void)worker;
    sorting *job = context;
    const size_t count = job->groups->fits.levels, rows = job->groups->data.rows;
    const size_t length = lr_divide_up(rows, job->slices), end = lr_min((slice + 1) * length, rows);
    size_t *next = job->next + slice * (count + 2) + 1, *order = job->order, first = slice * length;
    uint32_t room[LR_STEP], last = first > 0 ? *read_groups(job, first - 1, 1, room) : 0;
    bool shuffled = false;
    for (; first < end && lr_progress(arena, 10 * LR_STEP) == LINREG_OK; first += LR_STEP) {
        const size_t step = lr_min(LR_STEP, end - first);
        const uint32_t *ids = read_groups(job, first, step, room);
        size_t places[LR_STEP];
        for (size_t i = 0, after = 1; !order && i < step; i = after++) {
            while (after < step && ids[after] == ids[i])
                after++;
            next[lr_min(ids[i], count)] += after - i;
            shuffled |= ids[i] < last;
            last = ids[i];
        }
        for (size_t i = 0; order && i < step; i++) {
            places[i] = next[lr_min(ids[i], count)]++;
            __builtin_prefetch(order + places[i], 1);
        }
        for (size_t i = 0; order && i < step; i++)
            order[places[i]] = first + i;
    }
    if (shuffled)
        job->shuffled = true;
}

/* Rows that are in order already are not listed. */
linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    const lr_run *run = &training->controls.run;
    uint32_t *ids = NULL;
    LR_TRY(groups->by_id ? find_ids(arena, groups, &ids) : LINREG_OK);
    const size_t count = groups->fits.levels, rows = data->rows, stride = count + 2;
    const size_t slices =
        lr_min(lr_min(run->threads, LR_MOST_WORKERS), 1 + rows / (2 * count + LEAST_SLICE));
    sorting job = {groups, ids, slices,
                   .next = lr_take_zeros(arena, slices, stride * sizeof(size_t))};
    LR_TRY(arena->status);
    LR_TRY(lr_share_tasks(run, slices, slices, sort_slice, &job));
    for (size_t group = 0, place = 0; group <= count; group++)
        for (size_t slice = 0; slice < slices; slice++) {
            size_t *next = job.next + slice * stride + 1 + group;
            place += *next;
            *next = place - *next;
        }
    const size_t *starts = job.next + 1;
    if (job.shuffled) {
        job.order = lr_take(arena, rows, sizeof *job.order);
        LR_TRY(arena->status);
        LR_TRY(lr_share_tasks(run, slices, slices, sort_slice, &job));
        starts = job.next + (slices - 1) * stride; /* the last slice has reached each group's end */
    }
    *spans = (lr_spans){count, starts, starts + 1, .order = job.order};
    for (size_t place = starts[count]; place < rows; place++)
        if (lr_row_is_present(data, lr_row_at(spans, place)))
            LR_TRY(lr_check_no_fit(groups, lr_row_at(spans, place), data->design.skip_missing));
    return LINREG_OK;
}
