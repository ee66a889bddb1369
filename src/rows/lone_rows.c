#include "rows/lone_rows.h"

#include "rows/entries.h"

enum {
    RUN = 256 /* rows whose levels are read at once */
};

/* Numbers the cell of a part that each of some rows is in, with SIZE_MAX for a row that is absent
   or has no level. Returns how many cells there are. */
static size_t read_cells(const lr_dataset *data, const lr_design_part *part, size_t first,
                         size_t count, size_t *cells) {
    size_t all = 1;
    for (size_t i = 0; i < count; i++)
        cells[i] = lr_row_is_present(data, first + i) ? 0 : SIZE_MAX;
    for (size_t v = 0; v < part->order; v++) {
        const lr_variable variable = lr_part_variable(&data->design, part, v);
        uint32_t levels[RUN];
        if (variable.coding != LR_LEVELS)
            continue;
        (void)lr_read_levels(data, variable.column, first, count, levels);
        for (size_t i = 0; i < count; i++)
            cells[i] = cells[i] == SIZE_MAX || levels[i] == LR_NO_LEVEL
                           ? SIZE_MAX
                           : cells[i] + all * levels[i];
        all *= lr_levels_of(&data->design, variable.column);
    }
    return all;
}

static linreg_status mark_part(lr_arena *arena, const lr_dataset *data, const lr_design_part *part,
                               bool *marks) {
    size_t cells[RUN];
    unsigned char *counts =
        lr_take_zeros(arena, read_cells(data, part, 0, 1, cells), 1); /* up to 2 */
    LR_TRY(arena->status);
    for (int pass = 0; pass < 2; pass++)
        for (size_t row = 0; row < data->rows; row++) {
            if (row % RUN == 0)
                (void)read_cells(data, part, row, lr_min(RUN, data->rows - row), cells);
            const size_t cell = cells[row % RUN];
            if (cell != SIZE_MAX && counts[cell] < 2 && pass == 0)
                counts[cell]++;
            marks[row] |= pass == 1 && cell != SIZE_MAX && counts[cell] == 1;
        }
    return LINREG_OK;
}

linreg_status lr_mark_lone_rows(lr_arena *arena, const lr_dataset *data, bool **marks) {
    *marks = lr_take_zeros(arena, data->rows, sizeof **marks);
    for (lr_design_part part = {0}; lr_next_part(&data->design, &part);)
        if (part.count > 0 && lr_part_has_levels(&data->design, &part))
            LR_TRY(mark_part(arena, data, &part, *marks));
    return arena->status;
}
