/* One fit for each group or each row's window, as a table with a line for each term of each. */
#include "analysis.h"

static void print_fits(const analysis *a, const batch_figures *fits) {
    static const int digits[BATCH_FIGURES] = {6, 6, 3, 3};
    const bool brief = a->c.coefficients;
    if (!brief)
        printf("%s\tterm\testimate\tstd_error\tt\tp\trows\tr2\n", a->c.by ? "group" : "line");
    for (size_t at = 0; at < fits->count * fits->terms; at++) {
        const size_t fit = at / fits->terms;
        if (a->c.by)
            put_cell(a->data.group_names[fit]);
        else
            printf("%zu", table_line(a->table, fit));
        putchar('\t');
        put_cell(linreg_batch_term_name(fits->batch, at % fits->terms));
        for (size_t k = 0; k < (brief ? 1 : BATCH_FIGURES); k++)
            put_number(fits->figures[k][at], brief ? 17 : digits[k]);
        if (!brief) {
            put_number(fits->rows[fit], 10);
            put_number(fits->r2[fit], 4);
        }
        putchar('\n');
    }
}

void fit_batch(const analysis *a) {
    const table_data d = a->data;
    batch_figures fits;
    require(a, a->c.by
                   ? linreg_fit_groups(d.x, d.y, d.weights, d.groups, d.group_count, a->options,
                                       &fits.batch)
                   : linreg_fit_rolling(d.x, d.y, d.weights, a->c.span, a->options, &fits.batch));
    fits.count = linreg_batch_count(fits.batch);
    fits.terms = linreg_batch_terms(fits.batch);
    fits.rows = table_doubles(a->table, 2 * fits.count);
    fits.r2 = fits.rows + fits.count;
    CHECK(linreg_batch_stats(fits.batch, 0, LINREG_STAT_ROWS, fits.rows, fits.count));
    CHECK(linreg_batch_stats(fits.batch, 0, LINREG_STAT_R2, fits.r2, fits.count));
    const size_t cells = fits.count * fits.terms;
    size_t unknown = 0;
    for (size_t k = 0; k < BATCH_FIGURES; k++) {
        double *values = fits.figures[k] = table_doubles(a->table, cells);
        const bool refused =
            linreg_batch_term_stats(fits.batch, 0, (linreg_term_stat)k, values, cells);
        for (size_t at = 0; at < cells; at++) {
            values[at] = refused ? NAN : values[at];
            unknown += k == LINREG_TERM_ESTIMATE && isnan(values[at]);
        }
    }
    if (unknown)
        table_note("%zu of %zu estimates are NA: their rows don't determine them.", unknown, cells);
    (a->c.json ? print_json : print_fits)(a, &fits);
    linreg_batch_free(fits.batch);
}
