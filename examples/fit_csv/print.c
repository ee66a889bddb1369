/* The fit as text. */
#include "analysis.h"
#include "helpers/influence.h"

enum {
    MOST_INFLUENCES = 10
};

double *term_stats(const linreg_model *model, linreg_term_stat stat) {
    const size_t terms = 1 + linreg_model_features(model);
    double *values = allocate(terms, sizeof *values);
    if (linreg_model_term_stats(model, 0, stat, values, terms) != LINREG_OK)
        for (size_t term = 0; term < terms; term++)
            values[term] = NAN;
    return values;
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
    if (isfinite(value))
        printf("\t%.*g", digits, value);
    else
        printf("\tNA");
}

void print_coefficients(const linreg_model *model) {
    double *estimates = term_stats(model, LINREG_TERM_ESTIMATE);
    for (size_t term = 0; term <= linreg_model_features(model); term++) {
        put_cell(linreg_model_term_name(model, term));
        printf("\t%.17g\n", estimates[term]);
    }
    free(estimates);
}

typedef linreg_status page_writer(const linreg_model *, size_t, char *, size_t, size_t *);

static void print_page(const linreg_model *model, page_writer *write, FILE *stream) {
    size_t size;
    CHECK(write(model, 0, NULL, 0, &size));
    char *text = allocate(size, 1);
    CHECK(write(model, 0, text, size, NULL));
    fputs(text, stream);
    free(text);
}

void print_warnings(const linreg_model *model) {
    print_page(model, linreg_model_warnings, stderr);
}

static char *anova_text(const analysis *a) {
    size_t size;
    require(a, linreg_model_anova_summary(a->model, 0, (linreg_anova)(a->c->anova - 1), NULL, 0,
                                          &size));
    char *text = allocate(size, 1);
    CHECK(
        linreg_model_anova_summary(a->model, 0, (linreg_anova)(a->c->anova - 1), text, size, NULL));
    return text;
}

static void print_influence(const linreg_model *model) {
    const size_t features = linreg_model_features(model);
    const size_t count = features < MOST_INFLUENCES ? features : MOST_INFLUENCES;
    size_t terms[MOST_INFLUENCES];
    double values[MOST_INFLUENCES];
    if (count == 0 || strongest_terms(model, count, terms, values) != LINREG_OK)
        return;
    printf("\nTerms by influence (standardised coefficients):\n");
    for (size_t k = 0; k < count; k++) {
        if (isnan(values[k]))
            printf("%10s  ", "NA");
        else
            printf("%10.4f  ", values[k]);
        table_put_text(linreg_model_term_name(model, terms[k]), stdout);
        printf("\n");
    }
    if (count < features)
        printf("%10s  and %zu weaker\n", "", features - count);
}

static void print_held_out(const analysis *a) {
    held_out h;
    if (!hold_out(a, &h)) {
        printf(
            "\nMSE, RMSE, MAE and MAPE are undefined: there are too few rows to hold out %g%%.\n",
            100 * a->c->holdout);
        return;
    }
    printf("\nError on %zu held-out row%s, of a fit to the other %zu", h.test, plural(h.test),
           h.train);
    if (a->transform)
        printf(", with the %s undone", a->transform->name);
    printf(":\n");
    for (size_t k = 0; k < METRICS; k++) {
        printf("  %-5s ", metric_names[k]);
        if (isnan(h.errors[k])) {
            printf("undefined: ");
            table_put_text(h.reasons[k], stdout);
        } else {
            printf("%.6g", h.errors[k]);
            if (k == LINREG_METRIC_MAPE)
                printf(" (%.3g%%)", 100 * h.errors[k]);
        }
        printf("\n");
    }
    if (h.unlearned)
        printf("That fit could not learn %zu of the terms, such as levels that only held-out rows "
               "have.\n",
               h.unlearned);
    if (h.unpredicted)
        printf(
            "It has no prediction for %zu of those rows, whose absorbed levels it has not seen.\n",
            h.unpredicted);
}

void print_report(const analysis *a) {
    char *anova = a->c->anova ? anova_text(a) : NULL; /* first, since it may be refused */
    printf("Target: ");
    table_put_text(a->target, stdout);
    printf("\n\n");
    print_page(a->model, linreg_model_summary, stdout);
    if (anova)
        printf("\n%s", anova);
    free(anova);
    print_influence(a->model);
    if (a->c->holdout > 0)
        print_held_out(a);
}
