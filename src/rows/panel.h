/* A dataset's rows by unit and time, from the columns that linreg_options_set_panel() names. */
#ifndef LR_ROWS_PANEL_H
#define LR_ROWS_PANEL_H

#include "rows/dataset.h"

/* It borrows from an arena. */
typedef struct {
    size_t rows;          /* that take part */
    size_t *order;        /* those rows, by unit and then time, with ties in place; NULL if that is
                                   all rows as they lie */
    size_t units;         /* 1 for a single series; a described unit may have no rows */
    const size_t *starts; /* each unit's first place in the order, and then the end */
    size_t tie;           /* the first place with the unit and time of the one before; or 0 */

    /* For each row of the dataset. */
    const uint32_t *unit_of; /* LR_NO_LEVEL if it takes no part */
    uint64_t *times;         /* as keys; with no column, its place among its unit's rows */
    lr_id_type time_type;
} lr_panel_rows;

static inline size_t lr_panel_row(const lr_panel_rows *panel, size_t place) {
    return panel->order ? panel->order[place] : place;
}

/* Sorts the rows that are present. If `with_absent`, so does every other that has a unit and a
 * time. */
linreg_status lr_sort_panel(lr_arena *arena, const lr_dataset *data, bool with_absent,
                            lr_panel_rows *panel);

/* The distinct times of a panel, in rising order. Whole numbers step by the greatest common divisor
   of their differences. Dates and fractions step through their distinct values. */
typedef struct {
    size_t count;
    uint32_t *of_row;  /* which of them each row has; LR_NO_LEVEL if it takes no part */
    uint64_t *numbers; /* the period that each is, from 0 */
    uint64_t step;     /* of whole numbers, from one period to the next; or 0 */
} lr_periods;

/* `panel` may be NULL, for the rows that are present. The result borrows from the arena. */
linreg_status lr_find_periods(lr_arena *arena, const lr_dataset *data, const lr_panel_rows *panel,
                              lr_periods *periods);

static inline uint64_t lr_period_of(const lr_periods *periods, size_t row) {
    return periods->numbers[periods->of_row[row]];
}

/* Refuses two rows of one unit at one time, which leave a lag undefined. */
linreg_status lr_check_panel_ties(const lr_dataset *data, const lr_panel_rows *panel);

#endif
