/* The spans of windows: those that the caller lists, and those of a panel's rows. */
#include "run/batch/routes.h"

#include <float.h>

/* A row this many half-lives older than a window's latest has faded below rounding, even in the
   squares of a trend's square, where its age gives back 80^4 = 2^25 of the 2^-80. Such rows
   leave together, once one is overdue, so that in between the windows only grow. */
static const double faded = 80, overdue = 88;

linreg_status lr_check_windows(const lr_spans *spans, size_t rows) {
    const size_t *starts = spans->starts, *ends = spans->ends;
    if (spans->count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "count is 0, but a batch needs at least one fit");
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

static uint64_t key_at(const lr_panel_rows *panel, size_t place) {
    return panel->times[lr_panel_row(panel, place)];
}

/* The greatest difference of decimal keys that is less than a span. The span counts as the decimal
   that it is nearest to, so that 1.1 is 110 hundredths. */
static uint64_t most_steps(double span, double steps_in_unit) {
    const double steps = ceil(span * steps_in_unit);
    if (steps >= 0x1p64)
        return UINT64_MAX;
    return (uint64_t)steps - (steps < 0x1p53 && (steps - 1) / steps_in_unit >= span ? 2 : 1);
}

/* Each time of each unit gets a fit. Rows that have no unit or no time share an empty one, last. */
linreg_status lr_spans_of_panel(lr_arena *arena, const lr_panel_rows *panel, size_t rows,
                                double span, double half_life, lr_spans *spans) {
    if (!(span > 0))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "the span is %g, but must be more than 0", span);
    size_t *starts = lr_take(arena, rows, 2 * sizeof *starts), count = 0;
    double *times = half_life > 0 ? lr_take(arena, rows + LR_PAD, 2 * sizeof *times) : NULL;
    LR_TRY(arena->status);
    size_t *ends = starts + rows;
    const bool real = panel->time_type.decimals == LR_REAL_DECIMALS;
    const double steps_in_unit = real ? 1 : lr_decimal_value(1, -panel->time_type.decimals);
    const uint64_t most = most_steps(span, steps_in_unit);
    for (size_t unit = 0; unit < panel->units; unit++) {
        const size_t first = panel->starts[unit], last = panel->starts[unit + 1];
        for (size_t place = first, start = first; place < last; place++) {
            const uint64_t now = key_at(panel, place);
            if (times)
                times[place] = real ? lr_real_of_key(now) : (double)(now - key_at(panel, first));
            if (place + 1 < last && key_at(panel, place + 1) == now)
                continue;
            while (real ? key_at(panel, start) < now &&
                              lr_real_of_key(key_at(panel, start)) <= lr_real_of_key(now) - span
                        : now - key_at(panel, start) > most)
                start++;
            starts[count] = start;
            ends[count++] = place + 1;
        }
    }
    /* Without ties in time, each place has its own fit. */
    double *fit_times = times && count < panel->rows ? times + rows : times;
    for (size_t fit = 0; fit_times != times && fit < count; fit++)
        fit_times[fit] = times[ends[fit] - 1];
    if (panel->rows < rows) {
        starts[count] = ends[count] = panel->rows;
        count++;
    }
    *spans = (lr_spans){count,
                        starts,
                        ends,
                        panel->order,
                        times,
                        fit_times,
                        times ? fmin(1 / (half_life * steps_in_unit), DBL_MAX) : 0,
                        times && span > overdue * half_life};
    return LINREG_OK;
}

linreg_status lr_index_rolling_fits(const lr_panel_rows *panel, size_t rows, const lr_spans *spans,
                                    linreg_batch *batch) {
    batch->count = rows;
    batch->opens_unit = lr_take(&batch->store, spans->count, sizeof *batch->opens_unit);
    if (panel->order || spans->count != rows)
        batch->fit_of_row = lr_take(&batch->store, rows, sizeof *batch->fit_of_row);
    LR_TRY(batch->store.status);
    for (size_t row = 0; panel->rows < rows && row < rows; row++)
        batch->fit_of_row[row] = spans->count - 1;
    for (size_t fit = 0, place = 0, unit = 0; fit < spans->count; place = spans->ends[fit++]) {
        while (panel->starts[unit] < place)
            unit++;
        batch->opens_unit[fit] = panel->starts[unit] == place;
        for (; batch->fit_of_row && place < spans->ends[fit]; place++)
            batch->fit_of_row[lr_panel_row(panel, place)] = fit;
    }
    return LINREG_OK;
}

/* Each end of a span moves to the first present row at or after it. */
static linreg_status drop_absent_rows(lr_arena *arena, const lr_dataset *data, const uint64_t *gaps,
                                      lr_spans *spans) {
    const lr_spans given = *spans;
    const size_t places = given.ends[given.count - 1];
    size_t *order = lr_take(arena, places, sizeof *order);
    size_t *bounds = lr_take(arena, given.count, 2 * sizeof *bounds);
    double *times = given.times ? lr_take(arena, places + LR_PAD, sizeof *times) : NULL;
    bool *present = lr_take(arena, data->rows, sizeof *present);
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        double weights[LR_STEP];
        const size_t rows = lr_min(LR_STEP, data->rows - first);
        lr_read_weights(data, first, rows, 1, weights);
        for (size_t i = 0; i < rows; i++)
            present[first + i] = weights[i] > 0 && !(gaps && gaps[(first + i) / 64] >> i % 64 & 1);
    }
    for (size_t fit = 0, start = 0, end = 0, passed = 0, kept = 0; fit < given.count; fit++) {
        for (; start < given.starts[fit]; start++)
            passed += present[lr_row_at(&given, start)];
        for (; end < given.ends[fit]; kept += present[lr_row_at(&given, end++)]) {
            order[kept] = lr_row_at(&given, end);
            if (times)
                times[kept] = given.times[end];
        }
        bounds[fit] = passed;
        bounds[given.count + fit] = kept;
    }
    *spans = (lr_spans){given.count, bounds,          bounds + given.count, order,
                        times,       given.fit_times, given.decay_rate,     given.may_fade};
    return LINREG_OK;
}

linreg_status lr_trim_spans(lr_arena *arena, const lr_dataset *data, const uint64_t *gaps,
                            size_t min_rows, lr_spans *spans) {
    if (data->has_absent_rows || gaps)
        LR_TRY(drop_absent_rows(arena, data, gaps, spans));
    if (!spans->may_fade)
        return LINREG_OK;
    size_t *starts = lr_take(arena, spans->count, sizeof *starts);
    LR_TRY(arena->status);
    for (size_t fit = 0, start = 0; fit < spans->count; starts[fit++] = start) {
        const size_t end = spans->ends[fit];
        start = lr_max(start, spans->starts[fit]);
        const size_t kept = start;
        while (end - start > min_rows &&
               (spans->times[end - 1] - spans->times[start]) * spans->decay_rate >
                   (start == kept ? overdue : faded))
            start++;
    }
    spans->starts = starts;
    return LINREG_OK;
}
