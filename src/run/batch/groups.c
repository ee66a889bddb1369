/* The spans of groups, by a counting sort, which keeps each group's rows in their order.

   The rows are cut into slices. Each slice counts its rows of each group, the counts become its
   next free places, and it then lists its rows there. The result is the same for any slices. Rows
   that are in order already are not listed. */
#include "run/batch/spans.h"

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

linreg_status lr_spans_of_groups(lr_arena *arena, const lr_dataset *data, const lr_run *run,
                                 const linreg_matrix *groups, size_t count, lr_spans *spans) {
    const size_t slices = count_slices(data->rows, count, run->threads);
    const size_t length = lr_max(count, count + 1);
    sorter s = {.data = data, .count = count, .slice_rows = lr_divide_up(data->rows, slices)};
    LR_TRY(lr_open_fit_numbers(groups, "groups", data->rows, &s.view));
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
