/* Every sort here is a stable counting sort, so the cost grows only with the rows. */
#include "rows/panel.h"

#include "rows/levels.h"
#include "rows/variables.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS
};

/* Makes the rows of a copy present, but for absent ones that lack a unit or a time. */
static linreg_status include_absent(lr_arena *arena, const lr_dataset *data, lr_dataset *all) {
    const lr_design *design = &data->design;
    lr_view_clear(&all->weights);
    all->has_absent_rows = all->design.skip_missing = false;
    all->skipped = 0;
    if (!data->has_absent_rows && !design->skip_missing)
        return LINREG_OK;
    double *weights = lr_take(arena, data->rows, sizeof *weights);
    LR_TRY(arena->status);
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, data->rows - first);
        uint64_t marks[LR_STEP / 64] = {0};
        for (size_t k = LR_UNIT; k <= LR_TIME; k++)
            if (design->index_names[k])
                lr_view_mark(&data->x, (lr_row_list){first, NULL}, count, design->index_columns[k],
                             1, marks);
        for (size_t i = 0; i < count; i++) {
            const bool left_out = (marks[i / 64] >> i % 64 & 1) &&
                                  (design->skip_missing || !lr_row_is_present(data, first + i));
            weights[first + i] = !left_out;
            all->has_absent_rows |= left_out;
        }
    }
    all->weights = lr_view_of_doubles(weights, data->rows, 1);
    return LINREG_OK;
}

static linreg_status read_units(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel) {
    lr_attribute levels = {.levels = 1};
    uint32_t *units;
    if (data->design.index_names[LR_UNIT]) {
        LR_TRY(lr_number_rows(arena, data, data->design.index_columns[LR_UNIT], &levels, &units));
    } else {
        units = lr_take_zeros(arena, data->rows, sizeof *units);
        LR_TRY(arena->status);
        for (size_t row = 0; data->has_absent_rows && row < data->rows; row++)
            units[row] = lr_row_is_present(data, row) ? 0 : LR_NO_LEVEL;
    }
    size_t *starts = lr_take_zeros(arena, levels.levels + 1, sizeof *starts);
    LR_TRY(arena->status);
    for (size_t row = 0; row < data->rows; row++)
        if (units[row] != LR_NO_LEVEL)
            starts[units[row] + 1]++;
    for (size_t unit = 0; unit < levels.levels; unit++)
        starts[unit + 1] += starts[unit];
    *panel = (lr_panel_rows){starts[levels.levels],     NULL, levels.levels, starts, units,
                             .time_type = LR_SIGNED_IDS};
    return LINREG_OK;
}

/* Text has no order in time, so a category serves only if its levels' names are numbers. */
static linreg_status read_named_times(lr_arena *arena, const lr_dataset *data, size_t column,
                                      lr_panel_rows *panel, uint64_t *times) {
    lr_attribute levels;
    uint32_t *ids;
    LR_TRY(lr_number_rows(arena, data, column, &levels, &ids));
    uint64_t *keys = lr_take(arena, levels.levels, sizeof *keys);
    LR_TRY(arena->status);
    char text[LR_COLUMN_TEXT], room[LR_ID_TEXT];
    for (size_t k = 0; k < levels.levels;) {
        const char *name = lr_level_name(&levels, k, room);
        if (lr_read_number(lr_text_of(name), panel->time_type, &keys[k++]))
            continue;
        if (lr_same_id_type(panel->time_type, LR_REAL_IDS))
            return LR_FAIL_AT(
                LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                "the time, %s of x, has the text \"%.100s\", but must hold numbers or dates",
                lr_column_text(&data->design, column, text), name);
        panel->time_type = LR_REAL_IDS;
        k = 0;
    }
    for (size_t row = 0; row < data->rows; row++)
        times[row] = ids[row] == LR_NO_LEVEL ? 0 : keys[ids[row]];
    return LINREG_OK;
}

/* Times are taken as whole numbers until one isn't, and are then read again in a wider type. */
static linreg_status read_numeric_times(const lr_dataset *data, size_t column, lr_panel_rows *panel,
                                        uint64_t *times) {
    lr_ids ids;
    for (size_t first = 0; first < data->rows; first += LR_STEP) {
        const size_t count = lr_min(LR_STEP, data->rows - first);
        lr_view_ids(&data->x, column, first, count, &ids);
        const bool as_they_are = ids.all_good && lr_same_id_type(ids.type, panel->time_type);
        for (size_t i = 0; !as_they_are && i < count; i++) {
            if (panel->unit_of[first + i] == LR_NO_LEVEL ||
                (ids.states[i] == LR_ID_GOOD &&
                 lr_convert_key(ids.type, panel->time_type, &ids.keys[i])))
                continue;
            const lr_id_type wider = lr_wider_id_type(panel->time_type, ids.type);
            if (ids.states[i] != LR_ID_GOOD || lr_same_id_type(wider, panel->time_type))
                return lr_refuse_level(data, first + i, column);
            panel->time_type = wider;
            return read_numeric_times(data, column, panel, times);
        }
        memcpy(times + first, ids.keys, count * sizeof *times);
    }
    return LINREG_OK;
}

static linreg_status read_times(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel,
                                uint64_t *times) {
    const size_t column = data->design.index_columns[LR_TIME];
    const lr_column_facts facts = lr_view_describe(&data->x, column);
    LR_TRY(lr_check_facts(&facts, "x", column, data->design.index_names[LR_TIME], true));
    return facts.kinds & LR_CELLS_TEXT || lr_holds_positions(data, column)
               ? read_named_times(arena, data, column, panel, times)
               : read_numeric_times(data, column, panel, times);
}

static bool is_sorted(const lr_panel_rows *panel) {
    for (size_t place = 1; place < panel->rows; place++) {
        const size_t a = lr_panel_row(panel, place - 1), b = lr_panel_row(panel, place);
        if (panel->unit_of[a] > panel->unit_of[b] ||
            (panel->unit_of[a] == panel->unit_of[b] && panel->times[a] > panel->times[b]))
            return false;
    }
    return true;
}

/* `from` lists `count` rows, or is NULL for the first so many. */
static linreg_status sort_by_unit(lr_arena *arena, lr_panel_rows *panel, const size_t *from,
                                  size_t count) {
    size_t *next = lr_take(arena, panel->units, sizeof *next);
    size_t *order = lr_take(arena, panel->rows, sizeof *order);
    LR_TRY(arena->status);
    memcpy(next, panel->starts, panel->units * sizeof *next);
    for (size_t i = 0; i < count; i++) {
        const size_t row = from ? from[i] : i;
        if (panel->unit_of[row] != LR_NO_LEVEL)
            order[next[panel->unit_of[row]]++] = row;
    }
    panel->order = order;
    return LINREG_OK;
}

/* A radix sort of the distances from the least time, from the lowest digit up. */
static linreg_status sort_by_time(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel) {
    size_t *rows = lr_take(arena, panel->rows, 2 * sizeof *rows),
           *starts = lr_take(arena, DIGITS + 1, sizeof *starts);
    LR_TRY(arena->status);
    size_t *spare = rows + panel->rows;
    const uint64_t *times = panel->times;
    uint64_t least = UINT64_MAX, bits = 0;
    for (size_t row = 0, count = 0; row < data->rows; row++)
        if (panel->unit_of[row] != LR_NO_LEVEL) {
            rows[count++] = row;
            least = times[row] < least ? times[row] : least;
        }
    for (size_t i = 0; i < panel->rows; i++)
        bits |= times[rows[i]] - least;
    for (int shift = bits ? __builtin_ctzll(bits) : 64; shift < 64 && bits >> shift;
         shift += DIGIT_BITS) {
        memset(starts, 0, (DIGITS + 1) * sizeof *starts);
        for (size_t i = 0; i < panel->rows; i++)
            starts[((times[rows[i]] - least) >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < panel->rows; i++)
            spare[starts[((times[rows[i]] - least) >> shift) % DIGITS]++] = rows[i];
        size_t *sorted = spare;
        spare = rows;
        rows = sorted;
        if (panel->rows > LR_ROWS_A_REPORT)
            LR_TRY(lr_report_part(arena->run, LINREG_STAGE_REDUCE, 0, 1));
    }
    panel->by_time = rows;
    return LINREG_OK;
}

linreg_status lr_sort_panel(lr_arena *arena, const lr_dataset *data, bool with_absent,
                            lr_panel_rows *panel) {
    lr_dataset rows = *data;
    if (with_absent)
        LR_TRY(include_absent(arena, data, &rows));
    LR_TRY(read_units(arena, &rows, panel));
    uint64_t *times = lr_take(arena, data->rows, sizeof *times);
    LR_TRY(arena->status);
    panel->times = times;
    const bool timed = data->design.index_names[LR_TIME] != NULL;
    if (timed)
        LR_TRY(read_times(arena, &rows, panel, times));
    else
        memset(times, 0, data->rows * sizeof *times);
    /* Tables mostly come by unit and time, or by time and unit. */
    if (panel->rows < data->rows || !is_sorted(panel))
        LR_TRY(sort_by_unit(arena, panel, NULL, data->rows));
    if (panel->order && !is_sorted(panel)) {
        LR_TRY(sort_by_time(arena, data, panel));
        LR_TRY(sort_by_unit(arena, panel, panel->by_time, panel->rows));
    }
    for (size_t unit = 0; !timed && unit < panel->units; unit++)
        for (size_t place = panel->starts[unit]; place < panel->starts[unit + 1]; place++)
            times[lr_panel_row(panel, place)] = LR_SIGNED_ZERO + (place - panel->starts[unit]);
    return LINREG_OK;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

linreg_status lr_find_periods(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel) {
    if (!panel->by_time)
        LR_TRY(sort_by_time(arena, data, panel));
    uint64_t *periods = lr_take_zeros(arena, data->rows, sizeof *periods), step = 0;
    LR_TRY(arena->status);
    const uint64_t *times = panel->times;
    const size_t *rows = panel->by_time;
    panel->periods = periods;
    panel->distinct_periods = panel->rows > 0;
    for (size_t i = 1; i < panel->rows; i++) {
        const uint64_t gap = times[rows[i]] - times[rows[i - 1]];
        step = common_divisor(step, gap);
        panel->distinct_periods += gap > 0;
        periods[rows[i]] = panel->distinct_periods - 1;
    }
    const bool whole =
        panel->time_type.decimals == 0 && data->design.index_names[LR_TIME] &&
        !(lr_view_describe(&data->x, data->design.index_columns[LR_TIME]).kinds & LR_CELLS_TIMES);
    panel->step = whole ? step : 0;
    for (size_t i = 1; whole && step > 0 && i < panel->rows; i++)
        periods[rows[i]] = (times[rows[i]] - times[rows[0]]) / step;
    return LINREG_OK;
}

linreg_status lr_check_panel_ties(const lr_dataset *data, const lr_panel_rows *panel) {
    for (size_t place = 1; place < panel->rows; place++) {
        const size_t a = lr_panel_row(panel, place - 1), b = lr_panel_row(panel, place);
        if (panel->unit_of[a] != panel->unit_of[b] || panel->times[a] != panel->times[b])
            continue;
        const size_t first = lr_source_row(&data->x, a), second = lr_source_row(&data->x, b);
        return LR_FAIL_AT(
            LINREG_ERROR_ARGUMENT, second, data->design.index_columns[LR_TIME],
            "rows %zu and %zu have the same %s, so a lag has no meaning", first, second,
            data->design.index_names[LR_UNIT] ? "unit and time" : "time, and no unit is set");
    }
    return LINREG_OK;
}
