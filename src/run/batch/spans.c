/* Which rows each fit has: the spans of windows, and of groups.

   Groups are put in order by a counting sort, which keeps each one's rows in their order. The rows
   are cut into slices. Each slice counts its rows of each group, the counts become its next free
   places, and it then lists its rows there. The result is the same for any slices. Rows that are in
   order already are not listed. */
#include "run/batch/routes.h"

linreg_status lr_open_fit_numbers(lr_arena *arena, const linreg_matrix *matrix, const char *name,
                                  size_t rows, lr_view *view) {
    LR_TRY(lr_open_view(arena, matrix, name, view));
    if (view->rows != rows || view->cols != 1)
        return LR_FAIL(LINREG_ERROR_SHAPE, "%s is %zu x %zu, but must be one column of %zu rows",
                       name, view->rows, view->cols, rows);
    return LINREG_OK;
}

linreg_status lr_refuse_fit_number(const lr_view *view, const char *name, size_t row,
                                   size_t count) {
    const double value = lr_view_cell(view, row, 0);
    LR_TRY(lr_check_finite(view, name, row, 0, value));
    const size_t source = lr_source_row(view, row);
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, source, 0,
                      "%s[%zu, 0] is %.15g, but must be a whole number from 0 to %zu", name, source,
                      value, count - 1);
}

static linreg_status check_windows(const lr_spans *spans, size_t rows) {
    const size_t *starts = spans->starts, *ends = spans->ends;
    LR_REQUIRE(starts);
    LR_REQUIRE(ends);
    for (size_t k = 0; k < spans->count; k++) {
        if (starts[k] > ends[k] || ends[k] > rows)
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "window %zu is from row %zu up to %zu, which is no span of the %zu rows",
                           k, starts[k], ends[k], rows);
        if (k > 0 && (starts[k] < starts[k - 1] || ends[k] < ends[k - 1]))
            return LR_FAIL(LINREG_ERROR_ARGUMENT,
                           "window %zu %s before window %zu does, but neither list may fall", k,
                           starts[k] < starts[k - 1] ? "starts" : "ends", k - 1);
    }
    return LINREG_OK;
}

/* With absent rows, each end of a window moves to the first place at or after it. */
linreg_status lr_spans_of_windows(lr_arena *arena, const lr_dataset *data, lr_spans *spans) {
    const lr_spans given = *spans;
    LR_TRY(check_windows(spans, data->rows));
    if (!data->has_absent_rows)
        return LINREG_OK;
    size_t *order = lr_take(arena, data->rows, sizeof(size_t)), length = 0;
    size_t *places = lr_take(arena, given.count, 2 * sizeof(size_t));
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        double weights[LR_STEP];
        const size_t rows = lr_min(LR_STEP, data->rows - first);
        lr_read_weights(data, first, rows, 1, weights);
        for (size_t i = 0; i < rows; i++)
            if (weights[i] > 0)
                order[length++] = first + i;
    }
    for (size_t k = 0, start = 0, end = 0; k < given.count; k++) {
        while (start < length && order[start] < given.starts[k])
            start++;
        while (end < length && order[end] < given.ends[k])
            end++;
        places[k] = start;
        places[given.count + k] = end;
    }
    *spans = (lr_spans){given.count, places, places + given.count, order};
    return LINREG_OK;
}

enum {
    LEAST_SLICE = 1 << 17,
    REPORTED_ROWS = 1 << 25
};

typedef struct {
    size_t *places;     /* one for each group, and one for the rows that are in none */
    size_t first, last; /* its least group, and that of its last row */
    bool falls;         /* some row's group is less than the one before */
    size_t bad_row;     /* the first whose group is no group; or LINREG_NOWHERE */
} slice;

typedef struct {
    const lr_dataset *data;
    lr_view view;
    size_t count, slice_rows;
    slice *slices;
    size_t *order;
} sorter;

/* Reads the groups of up to LR_STEP rows. A row that is in none gets NaN. */
static void read_groups(const sorter *s, size_t first, size_t rows, double *groups) {
    double weights[LR_STEP];
    lr_view_read_column(&s->view, 0, first, rows, groups);
    if (!s->data->has_absent_rows)
        return;
    lr_read_weights(s->data, first, rows, 1, weights);
    for (size_t i = 0; i < rows; i++)
        groups[i] = weights[i] > 0 ? groups[i] : NAN;
}

/* The group of a row, `count` for none, or more for a value that is refused. */
static size_t group_of(const sorter *s, double value, size_t row) {
    const int64_t group = value >= 0 && value < 0x1p62 ? (int64_t)value : 0;
    if ((double)group == value && (size_t)group < s->count)
        return (size_t)group;
    const bool none =
        isnan(value) && (s->data->design.skip_missing || !lr_row_is_present(s->data, row));
    return none ? s->count : SIZE_MAX;
}

static void count_slice(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    (void)slot;
    const sorter s = *(const sorter *)context;
    slice own = s.slices[task];
    const size_t start = task * s.slice_rows, end = lr_min(start + s.slice_rows, s.data->rows);
    double values[LR_STEP];
    memset(own.places, 0, (s.count + 1) * sizeof(size_t));
    for (size_t first = start; first < end; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, end - first);
        read_groups(&s, first, rows, values);
        for (size_t i = 0, next = 1; i < rows; i = next++) {
            const size_t group = group_of(&s, values[i], first + i);
            if (group > s.count) {
                s.slices[task].bad_row = first + i;
                return;
            }
            while (next < rows && values[next] == values[i])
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
    const size_t end = lr_min((task + 1) * s.slice_rows, s.data->rows);
    size_t *next = s.slices[task].places, places[LR_STEP];
    double values[LR_STEP];
    for (size_t first = task * s.slice_rows; first < end; first += LR_STEP) {
        const size_t rows = lr_min(LR_STEP, end - first);
        read_groups(&s, first, rows, values);
        for (size_t i = 0; i < rows; i++) {
            places[i] = next[isnan(values[i]) ? s.count : (size_t)(int64_t)values[i]]++;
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
                                 const linreg_matrix *groups, size_t count, lr_spans *spans) {
    const lr_dataset *data = &training->data;
    const lr_run *run = &training->controls.run;
    const size_t slices = count_slices(data->rows, count, run->threads), length = count + 1;
    sorter s = {.data = data, .count = count, .slice_rows = lr_divide_up(data->rows, slices)};
    LR_TRY(lr_open_fit_numbers(arena, groups, "groups", data->rows, &s.view));
    size_t *starts = lr_take(arena, length, (1 + slices) * sizeof(size_t));
    s.slices = lr_take(arena, slices, sizeof(slice));
    LR_TRY(arena->status);
    for (size_t k = 0; k < slices; k++)
        s.slices[k] = (slice){starts + (1 + k) * length, SIZE_MAX, 0, false, LINREG_NOWHERE};
    lr_loop loop = {slices,      lr_min(slices, lr_min(run->threads, LR_MOST_WORKERS)),
                    count_slice, NULL,
                    &s,          LINREG_STAGE_REDUCE};
    LR_TRY(lr_parallel(&loop, run));
    bool sorted = true;
    for (size_t k = 0; k < slices; k++) {
        if (s.slices[k].bad_row != LINREG_NOWHERE)
            return lr_refuse_fit_number(&s.view, "groups", s.slices[k].bad_row, count);
        sorted &= !s.slices[k].falls && (k == 0 || s.slices[k].first >= s.slices[k - 1].last);
    }
    find_starts(&s, slices, starts);
    s.order = sorted ? NULL : lr_take(arena, data->rows, sizeof(size_t));
    LR_TRY(arena->status);
    *spans = (lr_spans){count, starts, starts + 1, s.order};
    loop.work = list_slice;
    return sorted ? LINREG_OK : lr_parallel(&loop, run);
}
