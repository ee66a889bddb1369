/* The fit as text. */
#include "analysis.h"
#include "helpers/influence.h"

#define MOST_INFLUENCES 10

double *term_stats(const analysis *a, linreg_term_stat stat) {
    const size_t terms = 1 + linreg_model_features(a->model);
    double *values = table_doubles(a->table, terms);
    if (linreg_model_term_stats(a->model, 0, stat, values, terms) != LINREG_OK)
        for (size_t term = 0; term < terms; term++)
            values[term] = NAN;
    return values;
}

char *page_of(const analysis *a, page_writer *write) {
    size_t size;
    CHECK(write(a->model, 0, NULL, 0, &size));
    char *text = table_allocate(a->table ? a->table : a->other, size, 1);
    CHECK(write(a->model, 0, text, size, NULL));
    return text;
}

/* A spreadsheet would run a cell that starts like a formula, even in quotes. An apostrophe before
 * it keeps it text. A negative number is harmless. */
void put_cell(const char *text) {
    const bool is_number = *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
    if (*text && strchr("=+-@\"", *text) && !is_number)
        putchar('\'');
    table_put_text(text, stdout);
}

void put_number(double value, int digits) {
    printf(isfinite(value) ? "\t%.*g" : "\tNA", digits, value);
}

void print_coefficients(const analysis *a) {
    const double *estimates = term_stats(a, LINREG_TERM_ESTIMATE);
    for (size_t term = 0; term <= linreg_model_features(a->model); term++) {
        put_cell(linreg_model_term_name(a->model, term));
        put_number(estimates[term], 17);
        putchar('\n');
    }
}

static void print_influence(const analysis *a) {
    const size_t features = linreg_model_features(a->model);
    const size_t count = features < MOST_INFLUENCES ? features : MOST_INFLUENCES;
    size_t terms[MOST_INFLUENCES];
    double values[MOST_INFLUENCES];
    if (count == 0 || strongest_terms(a->model, count, terms, values) != LINREG_OK)
        return;
    printf("\nTerms by influence (standardised coefficients):\n");
    for (size_t k = 0; k < count; k++)
        table_say(stdout, "%10s  %s",
                  isnan(values[k]) ? "NA" : table_printf(a->table, "%.4f", values[k]),
                  linreg_model_term_name(a->model, terms[k]));
    if (count < features)
        printf("%10s  and %zu weaker\n", "", features - count);
}

static void print_held_out(const analysis *a) {
    static const char *const names[METRICS] = {"MSE", "RMSE", "MAE", "MAPE"};
    held_out h;
    if (!hold_out(a, &h)) {
        printf("\nThere are too few rows to hold out %g%%, and measure the error.\n",
               100 * a->c.holdout);
        return;
    }
    printf("\nError on %zu held-out row%s, of a fit to the other %zu", h.test, plural(h.test),
           h.train);
    printf(h.transform ? ", with the %s undone:\n" : ":\n", h.transform);
    for (size_t k = 0; k < METRICS; k++)
        if (isnan(h.errors[k]))
            table_say(stdout, "  %-5s undefined: %s", names[k], h.reasons[k]);
        else
            printf(k == LINREG_METRIC_MAPE ? "  %-5s %.6g (%.3g%%)\n" : "  %-5s %.6g\n", names[k],
                   h.errors[k], 100 * h.errors[k]);
    if (h.unpredicted)
        printf("That fit has no prediction for %zu of them, as at a level that it has not seen.\n",
               h.unpredicted);
}

/* What may be refused comes first, so that there is no half of a report. */
void print_report(const analysis *a) {
    const linreg_anova kind = (linreg_anova)(a->c.anova - 1);
    const named_test *tests = run_tests(a);
    size_t size = 1;
    require(a,
            a->c.anova ? linreg_model_anova_summary(a->model, 0, kind, NULL, 0, &size) : LINREG_OK);
    char *anova = table_allocate(a->table, size, 1);
    require(a, a->c.anova ? linreg_model_anova_summary(a->model, 0, kind, anova, size, NULL)
                          : LINREG_OK);
    table_say(stdout, "Target: %s", a->target);
    printf("\n%s%s%s%s", page_of(a, linreg_model_summary), *anova ? "\n" : "", anova,
           tests->name ? "\n" : "");
    for (const linreg_test *t = &tests->test; tests->name; t = &(++tests)->test)
        if (isinf(t->df2))
            table_say(stdout, "%s: chi-square %.5g on %g, p = %.4g", tests->name, t->f * t->df1,
                      t->df1, t->p);
        else
            table_say(stdout, "%s: F %.5g on %g and %g, p = %.4g", tests->name, t->f, t->df1,
                      t->df2, t->p);
    print_influence(a);
    if (a->c.holdout > 0)
        print_held_out(a);
}
