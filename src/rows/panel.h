/* A dataset's rows by unit and time, from the columns that linreg_options_set_panel() names. */
#ifndef LR_ROWS_PANEL_H
#define LR_ROWS_PANEL_H

#include "rows/dataset.h"

/* It borrows from an arena. */
typedef struct {
    size_t rows;          /* that take part */
    const size_t *order;  /* those rows, by unit and then time, with ties in place; NULL if that is
                             all rows as they lie */
    size_t units;         /* 1 for a single series; a described unit may have no rows */
    const size_t *starts; /* each unit's first place in the order, and then the end */

    /* For each row of the dataset. */
    const uint32_t *unit_of; /* LR_NO_LEVEL if it takes no part */
    const uint64_t *times;   /* as keys; with no column, its place among its unit's rows */
    lr_id_type time_type;

    /* From lr_find_periods(). */
    const uint64_t *periods; /* for each row, from 0 */
    const size_t *by_time;   /* the rows that take part, by time alone */
    size_t distinct_periods;
    uint64_t step; /* of whole-numbered times, from one period to the next; or 0 */
} lr_panel_rows;

static inline size_t lr_panel_row(const lr_panel_rows *panel, size_t place) {
    return panel->order ? panel->order[place] : place;
}

/* Sorts the rows that are present. If `with_absent`, so does every other that has a unit and a
 * time. */
linreg_status lr_sort_panel(lr_arena *arena, const lr_dataset *data, bool with_absent,
                            lr_panel_rows *panel);

/* Whole numbers step by the greatest common divisor of their differences. Dates and fractions step
   through their distinct values. */
linreg_status lr_find_periods(lr_arena *arena, const lr_dataset *data, lr_panel_rows *panel);

/* Refuses two rows of one unit at one time, which leave a lag undefined. */
linreg_status lr_check_panel_ties(const lr_dataset *data, const lr_panel_rows *panel);

#endif
