#include "rows/panel.h"

#include "rows/levels.h"
#include "rows/sort.h"
#include "rows/variables.h"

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
    *panel = (lr_panel_rows){.units = levels.levels, .unit_of = units, .time_type = LR_SIGNED_IDS};
    return LINREG_OK;
}

/* Text has no order in time, so a category serves only if its levels' names are numbers. */
static linreg_status read_named_times(lr_arena *arena, const lr_dataset *data, size_t column,
                                      lr_panel_rows *panel) {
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
        panel->times[row] = ids[row] == LR_NO_LEVEL ? 0 : keys[ids[row]];
    return LINREG_OK;
}

/* Times are taken as whole numbers until one isn't, and are then read again in a wider type. */
static linreg_status read_numeric_times(const lr_dataset *data, size_t column,
                                        lr_panel_rows *panel) {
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
            return read_numeric_times(data, column, panel);
        }
        memcpy(panel->times + first, ids.keys, count * sizeof *ids.keys);
    }
    return LINREG_OK;
}

/* Reads the units and the times, which are 0 if there is no column of them. */
static linreg_status read_panel(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel) {
    const size_t column = data->design.index_columns[LR_TIME];
    LR_TRY(read_units(arena, data, panel));
    if (!data->design.index_names[LR_TIME]) {
        panel->times = lr_take_zeros(arena, data->rows, sizeof *panel->times);
        return arena->status;
    }
    const lr_column_facts facts = lr_view_describe(&data->x, column);
    LR_TRY(lr_check_facts(&facts, "x", column, data->design.index_names[LR_TIME], true));
    panel->times = lr_take(arena, data->rows, sizeof *panel->times);
    LR_TRY(arena->status);
    return facts.kinds & LR_CELLS_TEXT || lr_holds_positions(data, column)
               ? read_named_times(arena, data, column, panel)
               : read_numeric_times(data, column, panel);
}

/* Tables mostly come by unit and time, or by time and unit, and then this has nothing to do. */
static linreg_status sort_by_time(lr_arena *arena, size_t first, size_t count, lr_item *items,
                                  lr_panel_rows *panel) {
    size_t rising = 1;
    while (rising < count && panel->times[lr_panel_row(panel, first + rising - 1)] <
                                 panel->times[lr_panel_row(panel, first + rising)])
        rising++;
    if (rising >= count)
        return LINREG_OK;
    if (!panel->order) {
        panel->order = lr_take(arena, panel->rows, sizeof *panel->order);
        LR_TRY(arena->status);
        for (size_t place = 0; place < panel->rows; place++)
            panel->order[place] = place;
    }
    size_t *order = panel->order + first;
    for (size_t k = 0; k < count; k++)
        items[k] = (lr_item){panel->times[order[k]], order[k]};
    LR_TRY(lr_sort_items(arena, items, items + count, count));
    for (size_t k = 0; k < count; k++) {
        order[k] = items[k].number;
        if (k > 0 && items[k].key == items[k - 1].key && panel->tie == 0)
            panel->tie = first + k;
    }
    return LINREG_OK;
}

linreg_status lr_sort_panel(lr_arena *arena, const lr_dataset *data, bool with_absent,
                            lr_panel_rows *panel) {
    lr_dataset rows = *data;
    lr_sorted_rows sorted;
    if (with_absent)
        LR_TRY(include_absent(arena, data, &rows));
    LR_TRY(read_panel(arena, &rows, panel));
    LR_TRY(lr_sort_rows(arena, panel->unit_of, data->rows, panel->units, rows.has_absent_rows,
                        &sorted));
    const size_t *starts = panel->starts = sorted.starts;
    panel->order = sorted.order;
    panel->rows = starts[panel->units];
    size_t longest = 0;
    for (size_t unit = 0; unit < panel->units; unit++)
        longest = lr_max(longest, starts[unit + 1] - starts[unit]);
    lr_item *items = lr_take(arena, longest, 2 * sizeof *items);
    for (size_t unit = 0; unit < panel->units; unit++) {
        const size_t count = starts[unit + 1] - starts[unit];
        LR_TRY(lr_progress(arena, 10 * (double)count));
        for (size_t k = 0; !data->design.index_names[LR_TIME] && k < count; k++)
            panel->times[lr_panel_row(panel, starts[unit] + k)] = LR_SIGNED_ZERO + k;
        LR_TRY(sort_by_time(arena, starts[unit], count, items, panel));
    }
    return arena->status;
}

linreg_status lr_check_panel_ties(const lr_dataset *data, const lr_panel_rows *panel) {
    if (panel->tie == 0)
        return LINREG_OK;
    const size_t first = lr_source_row(&data->x, lr_panel_row(panel, panel->tie - 1));
    const size_t second = lr_source_row(&data->x, lr_panel_row(panel, panel->tie));
    return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, second, data->design.index_columns[LR_TIME],
                      "rows %zu and %zu have the same %s, so a lag has no meaning", first, second,
                      data->design.index_names[LR_UNIT] ? "unit and time"
                                                        : "time, and no unit is set");
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Numbers the times of the rows that take part, in the order that they first appear. */
static linreg_status number_times(const lr_panel_rows *panel, size_t rows, lr_numbering *distinct,
                                  uint32_t *numbers) {
    for (size_t first = 0, end; first < rows; first = end) {
        for (end = first;
             end < lr_min(first + LR_MOST_NUMBERED, rows) && panel->unit_of[end] != LR_NO_LEVEL;)
            end++;
        if (end == first)
            numbers[end++] = LR_NO_LEVEL;
        else
            LR_TRY(
                lr_number_many(distinct, panel->times + first, NULL, end - first, numbers + first));
        LR_TRY(lr_progress(distinct->arena, 30 * (double)(end - first)));
    }
    return LINREG_OK;
}

linreg_status lr_find_periods(lr_arena *arena, const lr_dataset *data, const lr_panel_rows *panel,
                              lr_periods *periods) {
    const bool timed = data->design.index_names[LR_TIME];
    lr_panel_rows own;
    lr_dataset series = *data;
    series.design.index_names[LR_UNIT] = NULL;
    if (!panel)
        LR_TRY(timed ? read_panel(arena, &series, &own) : lr_sort_panel(arena, data, false, &own));
    panel = panel ? panel : &own;
    lr_numbering distinct = {.arena = arena};
    uint32_t *of_row = lr_take(arena, lr_round_up(data->rows, LR_PAD), sizeof *of_row);
    LR_TRY(arena->status);
    LR_TRY(number_times(panel, data->rows, &distinct, of_row));
    lr_item *items = lr_take(arena, distinct.count, 2 * sizeof *items);
    LR_TRY(arena->status);
    bool rising = true;
    for (size_t k = 0; k < distinct.count; k++) {
        items[k] = (lr_item){distinct.keys[k], k};
        rising &= k == 0 || items[k].key > items[k - 1].key;
    }
    LR_TRY(rising ? LINREG_OK
                  : lr_sort_items(arena, items, items + distinct.count, distinct.count));
    const bool whole =
        timed && panel->time_type.decimals == 0 &&
        !(lr_view_describe(&data->x, data->design.index_columns[LR_TIME]).kinds & LR_CELLS_TIMES);
    /* The table has served, and its arrays are long enough. */
    uint32_t *ranks = distinct.slots;
    *periods = (lr_periods){distinct.count, of_row, distinct.keys, 0};
    for (size_t k = 1; whole && k < distinct.count; k++)
        periods->step = common_divisor(periods->step, items[k].key - items[k - 1].key);
    for (size_t k = 0; k < distinct.count; k++) {
        periods->numbers[k] = periods->step > 0 ? (items[k].key - items->key) / periods->step : k;
        ranks[items[k].number] = (uint32_t)k;
    }
    for (size_t row = 0; !rising && row < data->rows; row++)
        of_row[row] = of_row[row] == LR_NO_LEVEL ? LR_NO_LEVEL : ranks[of_row[row]];
    return LINREG_OK;
}
