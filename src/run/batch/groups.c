/* The spans of groups.

   Groups are put in order by a counting sort, which keeps each one's rows in their order. The rows
   are cut into slices. Each slice counts its rows of each group, the counts become its next free
   places, and it then lists its rows there. The result is the same for any slices. Rows that are in
   order already are not listed. */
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

enum {
    LEAST_SLICE = 1 << 17,
    REPORTED_ROWS = 1 << 25
};

typedef struct {
    size_t *places;     /* one for each group, and one for the rows that are in none */
    size_t first, last; /* its least group, and that of its last row */
    bool falls;         /* some row's group is less than the one before */
} slice;

typedef struct {
    const lr_dataset *column;
    uint32_t *ids; /* each row's group, if they have been read */
    size_t count, slice_rows;
    slice *slices;
    size_t *order;
} sorter;

/* The groups of up to LR_STEP rows. */
static const uint32_t *read_groups(const sorter *s, size_t first, size_t rows, uint32_t *room) {
    if (s->ids)
        return s->ids + first;
    lr_read_levels(s->column, 0, first, rows, room);
    return room;
}

static void count_slice(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const sorter s = *(const sorter *)context;
    slice own = s.slices[task];
    const size_t start = task * s.slice_rows, end = lr_min(start + s.slice_rows, s.column->rows);
    uint32_t room[LR_STEP];
    memset(own.places, 0, (s.count + 1) * sizeof(size_t));
    for (size_t first = start; first < end; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, end - first);
        const uint32_t *groups = read_groups(&s, first, rows, room);
        for (size_t i = 0, next = 1; i < rows; i = next++) {
            const size_t group = lr_min(groups[i], s.count);
            while (next < rows && groups[next] == groups[i])
                next++;
            own.places[group] += next - i;
            own.falls |= group < own.last;
            own.first = lr_min(own.first, group);
            own.last = group;
        }
    }
    s.slices[task] = own;
}

static void list_slice(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const sorter s = *(const sorter *)context;
    const size_t end = lr_min((task + 1) * s.slice_rows, s.column->rows);
    size_t *next = s.slices[task].places, places[LR_STEP];
    uint32_t room[LR_STEP];
    for (size_t first = task * s.slice_rows; first < end; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, end - first);
        const uint32_t *groups = read_groups(&s, first, rows, room);
        for (size_t i = 0; i < rows; i++) {
            places[i] = next[lr_min(groups[i], s.count)]++;
            __builtin_prefetch(s.order + places[i], 1);
        }
        for (size_t i = 0; i < rows; i++)
            s.order[places[i]] = first + i;
    }
}

/* Turns the slices' counts into their first places, and finds where each group starts. */
static void find_starts(const sorter *s, size_t slices, size_t *starts) {
    for (size_t group = 0, place = 0; group <= s->count; group++) {
        starts[group] = place;
        for (size_t k = 0; k < slices; k++) {
            const size_t rows = s->slices[k].places[group];
            s->slices[k].places[group] = place;
            place += rows;
        }
    }
}

/* All the slices' counts take less room than the list of rows. */
static size_t count_slices(size_t rows, size_t count, size_t threads) {
    const size_t wanted = lr_max(lr_min(threads, LR_MOST_WORKERS), rows / REPORTED_ROWS);
    return lr_max(lr_min(wanted, rows / lr_max(LEAST_SLICE, count)), 1);
}

linreg_status lr_spans_of_groups(lr_arena *arena, const lr_training *training,
                                 lr_fit_column *groups, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    const lr_run *run = &training->controls.run;
    sorter s = {.column = &groups->data};
    if (groups->by_id)
        LR_TRY(find_ids(arena, groups, &s.ids));
    s.count = groups->fits.levels;
    const size_t slices = count_slices(data->rows, s.count, run->threads), length = s.count + 1;
    s.slice_rows = lr_divide_up(data->rows, slices);
    size_t *starts = lr_take(arena, length, (1 + slices) * sizeof(size_t));
    s.slices = lr_take(arena, slices, sizeof(slice));
    LR_TRY(arena->status);
    for (size_t k = 0; k < slices; k++)
        s.slices[k] = (slice){starts + (1 + k) * length, SIZE_MAX, 0, false};
    const size_t workers = lr_min(slices, lr_min(run->threads, LR_MOST_WORKERS));
    lr_loop loop = {slices, workers, count_slice, NULL, &s, LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, run));
    bool sorted = true;
    for (size_t k = 0; k < slices; k++)
        sorted &= !s.slices[k].falls && (k == 0 || s.slices[k].first >= s.slices[k - 1].last);
    find_starts(&s, slices, starts);
    s.order = sorted ? NULL : lr_take(arena, data->rows, sizeof(size_t));
    LR_TRY(arena->status);
    *spans = (lr_spans){s.count, starts, starts + 1, .order = s.order};
    loop.work = list_slice;
    LR_TRY(sorted ? LINREG_OK : lr_parallel(&loop, run));
    /* The rows that are in no group come last. An absent one may hold anything. */
    for (size_t place = starts[s.count]; place < data->rows; place++)
        if (lr_row_is_present(data, lr_row_at(spans, place)))
            LR_TRY(lr_check_no_fit(groups, lr_row_at(spans, place), data->design.skip_missing));
    return LINREG_OK;
}
