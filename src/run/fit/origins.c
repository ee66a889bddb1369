#include "run/fit/origins.h"

#include "rows/variables.h"
#include "run/fit/plan.h"
#include "terms/origins.h"

#include <stdlib.h>

enum {
    SAMPLE = 65
};

/* Powers whose condition number is less than about this are fitted as they are. */
static const double harmless = 300;

static int compare_numbers(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Takes a value from each stretch of the rows that has one present, and sorts them. */
static size_t sample_column(const lr_dataset *data, size_t column, double values[SAMPLE]) {
    const lr_variable variable = {.column = column, .coding = LR_POWERS, .first = 1, .count = 1};
    const size_t stretch = lr_divide_up(data->rows, SAMPLE);
    size_t count = 0;
    for (size_t first = 0; first < data->rows; first += stretch) {
        const size_t length = lr_min(stretch, data->rows - first);
        for (size_t tried = 0; tried < length; tried++) {
            /* Start further into each stretch, so as not to keep step with periodic data. */
            const size_t row = first + (count * (count + 1) / 2 + tried) % length;
            if (!lr_row_is_present(data, row))
                continue;
            lr_read_numbers(data, variable, row, 1, &values[count], NULL);
            count += isfinite(values[count]) != 0;
            break;
        }
    }
    qsort(values, count, sizeof *values, compare_numbers);
    return count;
}

/* About the median, or 0 if that would gain little or its own powers are out of range. Each power
   multiplies the condition number by about the distance from 0 over the spread. */
static double origin_of(const lr_dataset *data, const lr_polynomial *polynomial) {
    double values[SAMPLE];
    const size_t count = sample_column(data, polynomial->column, values);
    if (count == 0)
        return 0;
    const double median = values[count / 2], degree = (double)polynomial->degree;
    const double spread = (values[count - 1 - count / 8] - values[count / 8]) / 2;
    const bool in_range = fabs(degree * log2(fabs(median))) < 900;
    if (!in_range || !(pow(1 + fabs(median) / spread, degree - 1) > harmless))
        return 0;
    /* Files hold the origin, so it is rounded until it is no row's own value. */
    const double unit = 1 / lr_unit_scale(spread > 0 ? spread / 4 : 0x1p-30 * fabs(median));
    return unit * round(median / unit);
}

linreg_status lr_choose_origins(lr_arena *arena, lr_training *training) {
    const lr_design *design = &training->problem.design;
    if (!design->powers || !lr_plan_allows_origins(training))
        return LINREG_OK;
    double *origins = NULL;
    for (lr_polynomial polynomial = {0}; lr_next_polynomial(design, &polynomial);) {
        const double origin = origin_of(&training->data, &polynomial);
        if (origin == 0)
            continue;
        origins = origins ? origins : lr_take_zeros(arena, design->columns, sizeof(double));
        LR_TRY(arena->status);
        origins[polynomial.column] = origin;
    }
    training->problem.design.origins = training->data.design.origins = origins;
    return LINREG_OK;
}
