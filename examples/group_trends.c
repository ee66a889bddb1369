/* One trend for each group: which shops' sales are growing? */
#include "helpers/check.h"

#include <linreg.h>
#include <stdio.h>

enum {
    SHOPS = 4
};

typedef struct {
    int32_t shop, year;
    double sales;
} report;

/* In any order, and with any ids. Shop 950 has just opened, so it has no trend yet. */
static const report reports[] = {{17, 2020, 101}, {204, 2020, 88}, {17, 2021, 108}, {311, 2021, 52},
                                 {204, 2021, 84}, {17, 2022, 118}, {204, 2022, 83}, {311, 2022, 57},
                                 {311, 2023, 49}, {17, 2023, 124}, {204, 2023, 77}, {950, 2024, 40},
                                 {17, 2024, 134}, {204, 2024, 73}, {311, 2024, 55}};

int main(void) {
    /* Each field of the array is a column as it lies. A count of 0 finds the groups. */
    const size_t rows = sizeof reports / sizeof *reports;
    linreg_matrix shop = linreg_column(LINREG_TYPE_I32, &reports->shop, rows, sizeof(report));
    linreg_matrix year = linreg_column(LINREG_TYPE_I32, &reports->year, rows, sizeof(report));
    linreg_matrix sales = linreg_column(LINREG_TYPE_F64, &reports->sales, rows, sizeof(report));
    linreg_batch *batch;
    CHECK(linreg_fit_groups(year, sales, linreg_none(), shop, 0, NULL, &batch));

    /* A figure comes for all the fits at once. Each fit's terms are the intercept and the slope. */
    double estimates[2 * SHOPS], p[2 * SHOPS];
    const size_t length = sizeof p / sizeof *p;
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_ESTIMATE, estimates, length));
    CHECK(linreg_batch_term_stats(batch, 0, LINREG_TERM_P_VALUE, p, length));
    printf("shop  growth       p\n");
    for (size_t k = 0; k < linreg_batch_count(batch); k++)
        printf("%4s  %6.2f  %6.4f\n", linreg_batch_group_name(batch, k), estimates[2 * k + 1],
               p[2 * k + 1]);

    /* A row to predict names its group by the same id. */
    double next = 2025, id = 204, forecast;
    CHECK(
        linreg_batch_predict(batch, linreg_vector(&next, 1), linreg_vector(&id, 1), &forecast, 1));
    printf("\nShop %.0f in %.0f: %.1f\n", id, next, forecast);
    linreg_batch_free(batch);
    return 0;
}
