/* One fit for each group, as a table with a row for each term of each. */
#include "analysis.h"

static double *group_stats(const linreg_batch *batch, linreg_stat stat) {
    const size_t count = linreg_batch_count(batch);
    double *values = allocate(count, sizeof *values);
    CHECK(linreg_batch_stats(batch, 0, stat, values, count));
    return values;
}

typedef struct {
    const char *text;
    size_t count, first;
} warning;

/* A batch has no warnings of its own, but its figures show the fits that would have had one. */
static void warn(const analysis *a, const group_fits *fits) {
    warning all[] = {
        {.text = "some terms are constant or dependent, so the data can't tell their coefficients"},
        {.text = "there are no more rows than terms, so there are no errors"},
        {.text = "the fit is exact, so its errors and tests mean little"}};
    double *ranks = group_stats(fits->batch, LINREG_STAT_RANK);
    bool has_intercept = false;
    for (size_t g = 0; g < a->data.group_count; g++)
        has_intercept |= fabs(fits->figures[LINREG_TERM_ESTIMATE][g * fits->terms]) > 0;
    for (size_t g = 0; g < a->data.group_count; g++) {
        const bool applies[] = {ranks[g] < (double)(fits->terms - !has_intercept),
                                fits->rows[g] <= ranks[g] && a->alpha == 0,
                                fits->rows[g] > ranks[g] && fits->r2[g] == 1};
        for (size_t k = 0; k < sizeof all / sizeof *all; k++)
            if (applies[k] && all[k].count++ == 0)
                all[k].first = g;
    }
    for (size_t k = 0; k < sizeof all / sizeof *all; k++)
        if (all[k].count)
            table_note("Warning: in %zu of %zu groups, such as \"%.60s\", %s.", all[k].count,
                       a->data.group_count, a->data.group_names[all[k].first], all[k].text);
    free(ranks);
}

static void print_groups(const analysis *a, const group_fits *fits) {
    const bool brief = a->c->coefficients;
    if (!brief)
        printf("group\tterm\testimate\tstd_error\tt\tp\trows\tr2\n");
    for (size_t at = 0; at < a->data.group_count * fits->terms; at++) {
        const size_t g = at / fits->terms;
        put_cell(a->data.group_names[g]);
        putchar('\t');
        put_cell(linreg_batch_term_name(fits->batch, at % fits->terms));
        for (size_t k = 0; k < (brief ? 1 : GROUP_FIGURES); k++)
            put_number(fits->figures[k][at], brief ? 17 : k < LINREG_TERM_T_VALUE ? 6 : 3);
        if (!brief) {
            put_number(fits->rows[g], 17);
            put_number(fits->r2[g], 4);
        }
        putchar('\n');
    }
}

void fit_groups(const analysis *a) {
    const table_data *d = &a->data;
    group_fits fits;
    linreg_options *options = make_options(a);
    require(a, linreg_fit_groups(d->x, d->y, d->weights, d->groups, d->group_count, options,
                                 &fits.batch));
    linreg_options_free(options);
    fits.terms = linreg_batch_terms(fits.batch);
    fits.rows = group_stats(fits.batch, LINREG_STAT_ROWS);
    fits.r2 = group_stats(fits.batch, LINREG_STAT_R2);
    const size_t cells = d->group_count * fits.terms;
    for (size_t k = 0; k < GROUP_FIGURES; k++) {
        fits.figures[k] = allocate(cells, sizeof(double));
        if (linreg_batch_term_stats(fits.batch, 0, (linreg_term_stat)k, fits.figures[k], cells) !=
            LINREG_OK)
            for (size_t at = 0; at < cells; at++)
                fits.figures[k][at] = NAN;
    }
    warn(a, &fits);
    if (a->c->json)
        print_groups_json(a, &fits);
    else
        print_groups(a, &fits);
    for (size_t k = 0; k < GROUP_FIGURES; k++)
        free(fits.figures[k]);
    free(fits.rows);
    free(fits.r2);
    linreg_batch_free(fits.batch);
}
