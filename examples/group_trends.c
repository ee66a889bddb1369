/* One trend for each group: which shops' sales are growing? */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

enum {
    SHOPS = 5
};

static const char *const shops[SHOPS] = {"Harbour", "Market", "Station", "Airport", "Mall"};

typedef struct {
    int32_t shop, year;
    double sales;
} report;

/* In any order. The airport's shop has just opened, and the mall's has not. */
static const report reports[] = {{0, 2020, 101}, {1, 2020, 88},  {0, 2021, 108}, {2, 2021, 52},
                                 {1, 2021, 84},  {0, 2022, 118}, {1, 2022, 83},  {2, 2022, 57},
                                 {2, 2023, 49},  {0, 2023, 124}, {1, 2023, 77},  {3, 2024, 40},
                                 {0, 2024, 134}, {1, 2024, 73},  {2, 2024, 55}};

int main(void) {
    /* Each field of the array is a column as it lies. */
    const size_t rows = sizeof reports / sizeof *reports;
    linreg_matrix shop = linreg_column(LINREG_TYPE_I32, &reports->shop, rows, sizeof(report));
    linreg_matrix year = linreg_column(LINREG_TYPE_I32, &reports->year, rows, sizeof(report));
    linreg_matrix sales = linreg_column(LINREG_TYPE_F64, &reports->sales, rows, sizeof(report));

    linreg_batch *batch;
    CHECK(linreg_fit_groups(year, sales, linreg_none(), shop, SHOPS, NULL, &batch));

    /* A figure comes for all the fits at once. Each fit's terms are the intercept and the slope. */
    double years[SHOPS], ranks[SHOPS], estimates[2 * SHOPS], p[2 * SHOPS];
    const size_t length = SHOPS * linreg_batch_terms(batch);
    CHECK(linreg_batch_stats(batch, 0, LINREG_STAT_ROWS, years, SHOPS));
    CHECK(linreg_batch_stats(batch, 0, LINREG_STAT_RANK, ranks, SHOPS));
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, estimates, length));
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_P_VALUE, p, length));

    /* Each row to predict names the fit that predicts it. */
    const double next[SHOPS] = {2025, 2025, 2025, 2025, 2025}, fits[SHOPS] = {0, 1, 2, 3, 4};
    double forecasts[SHOPS];
    CHECK(linreg_batch_predict(batch, linreg_vector(next, SHOPS), linreg_vector(fits, SHOPS),
                               forecasts, SHOPS));

    printf("shop     years  growth       p    2025\n");
    for (size_t k = 0; k < SHOPS; k++)
        if (ranks[k] < 2)
            printf("%-8s %5.0f  too few years for a trend\n", shops[k], years[k]);
        else
            printf("%-8s %5.0f  %+6.2f  %6.4f  %6.1f\n", shops[k], years[k], estimates[2 * k + 1],
                   p[2 * k + 1], forecasts[k]);

    linreg_batch_free(batch);
    return 0;
}
