/* A model as text: a heading, a table of its terms, the fit's figures, and warnings. */
#include "model/methods.h"
#include "stats/applies.h"
#include "stats/distributions.h"
#include "stats/overall.h"
#include "stats/printer.h"
#include "stats/terms.h"

#include <float.h>
#include <stdlib.h>

enum {
    WIDEST_NAME = 40,  /* a longer name pushes its own line out, not every line */
    NAMES_LISTED = 6,  /* in one warning */
    TRUSTED_DIGITS = 7 /* one more than the table shows */
};

typedef struct {
    const linreg_model *model;
    size_t target;
    double *errors; /* the standard errors, for a classical model */
    lr_printer out;
} summary;

static bool is_fitted(const summary *page) {
    return page->model->figures & LR_GIVES_TRAINING;
}

static const char *plural(double count) {
    return count == 1 ? "" : "s";
}

static double figure(const summary *page, linreg_stat stat) {
    return lr_overall(page->model, page->target, stat);
}

static void print_number(summary *page, int width, int digits, double value) {
    if (isnan(value))
        lr_print(&page->out, "%*s", width, "NA");
    else
        lr_print(&page->out, "%*.*g", width, digits, value + 0); /* + 0 turns -0 into 0 */
}

static void print_p_value(summary *page, int width, double p) {
    if (p < 1e-300)
        lr_print(&page->out, "%*s", width, "<1e-300");
    else
        print_number(page, width, 3, p);
}

static void print_figure(summary *page, const char *label, linreg_stat stat) {
    lr_print(&page->out, "%s", label);
    print_number(page, 0, 6, figure(page, stat));
}

static void print_objective(summary *page) {
    const lr_penalty *penalty = &page->model->problem.penalty;
    const char *standardized = penalty->standardize ? ", standardised" : "";
    if (!lr_is_penalised(penalty))
        lr_print(&page->out, "Least squares");
    else if (penalty->kind == LR_PENALTY_RIDGE)
        lr_print(&page->out, "Ridge (alpha %g%s)", penalty->alpha, standardized);
    else if (penalty->l1_ratio == 1)
        lr_print(&page->out, "Lasso (alpha %g%s)", penalty->alpha, standardized);
    else
        lr_print(&page->out, "Elastic net (alpha %g, L1 ratio %g%s)", penalty->alpha,
                 penalty->l1_ratio, standardized);
}

static void print_heading(summary *page) {
    const linreg_model *model = page->model;
    const double rows = (double)model->rows, iterations = (double)model->iterations;
    if (!is_fitted(page)) {
        lr_print(&page->out, "Known coefficients");
    } else {
        print_objective(page);
        lr_print(&page->out, " on %.0f row%s", rows, plural(rows));
    }
    if (lr_method_of(model->method)->iterate)
        lr_print(&page->out, ", by %s in %.0f iteration%s", lr_method_of(model->method)->name,
                 iterations, plural(iterations));
    if (!model->problem.design.intercept)
        lr_print(&page->out, ", with no intercept");
    if (model->problem.targets > 1)
        lr_print(&page->out, ", for target %zu", page->target);
    lr_print(&page->out, "\n\n");
}

static const char *stars(double p) {
    static const struct {
        double below;
        const char *mark;
    } marks[] = {{0.001, " ***"}, {0.01, " **"}, {0.05, " *"}, {0.1, " ."}};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (p < marks[i].below)
            return marks[i].mark;
    return "";
}

static void print_term(summary *page, size_t term, size_t name_width) {
    const linreg_model *model = page->model;
    const double estimate = lr_term_estimate(model, page->target, term);
    const size_t width = lr_print_name(&page->out, model->term_names[term]);
    lr_print(&page->out, "%*s", (int)(name_width - lr_min(width, name_width)), "");
    print_number(page, 14, 6, estimate);
    if (is_fitted(page) && term == 0)
        lr_print(&page->out, "%*s", page->errors ? 14 : 0, "");
    else if (is_fitted(page))
        print_number(page, 14, 3, lr_term_standardized(model, page->target, term));
    if (page->errors) {
        const double t = estimate / page->errors[term], p = lr_t_tails(t, lr_residual_df(model));
        print_number(page, 14, 6, page->errors[term]);
        print_number(page, 12, 4, t);
        print_p_value(page, 11, p);
        lr_print(&page->out, "%s", stars(p));
    }
    lr_print(&page->out, "\n");
}

static void print_terms(summary *page) {
    const linreg_model *model = page->model;
    const size_t first = model->problem.design.intercept ? 0 : 1;
    size_t width = 0;
    for (size_t term = first; term <= model->problem.design.features; term++)
        width = lr_max(width, lr_name_width(model->term_names[term]));
    width = lr_min(width, WIDEST_NAME);
    lr_print(&page->out, "%*s%14s", (int)width, "", "Estimate");
    if (is_fitted(page))
        lr_print(&page->out, "%14s", "Standardised");
    if (page->errors)
        lr_print(&page->out, "%14s%12s%11s", "Std. error", "t value", "Pr(>|t|)");
    lr_print(&page->out, "\n");
    for (size_t term = first; term <= model->problem.design.features; term++)
        print_term(page, term, width);
}

static void print_r2(summary *page) {
    print_figure(page,
                 page->model->problem.design.intercept ? "R-squared: " : "Uncentred R-squared: ",
                 LINREG_STAT_R2);
}

static void print_training_error(summary *page) {
    lr_print(&page->out, "\nRMSE in training: %g\n", page->model->fits[page->target].residual);
    print_r2(page);
    lr_print(&page->out, "\n");
}

static void print_inference(summary *page) {
    const double df = figure(page, LINREG_STAT_DF_RESIDUAL);
    lr_print(&page->out, "---\np below: *** 0.001, ** 0.01, * 0.05, . 0.1\n\n");
    print_figure(page, "Residual standard error: ", LINREG_STAT_SIGMA);
    lr_print(&page->out, " on %.0f degree%s of freedom\n", df, plural(df));
    print_r2(page);
    print_figure(page, ", adjusted: ", LINREG_STAT_ADJUSTED_R2);
    print_figure(page, "\nF statistic: ", LINREG_STAT_F);
    lr_print(&page->out,
             " on %.0f and %.0f degrees of freedom, p-value: ", figure(page, LINREG_STAT_DF_MODEL),
             df);
    print_p_value(page, 0, figure(page, LINREG_STAT_F_P_VALUE));
    print_figure(page, "\nLog-likelihood: ", LINREG_STAT_LOG_LIKELIHOOD);
    print_figure(page, ", AIC: ", LINREG_STAT_AIC);
    print_figure(page, ", BIC: ", LINREG_STAT_BIC);
    lr_print(&page->out, "\n");
}

/* Names the first few terms that are in a state, if any is. */
static void warn_of_state(summary *page, linreg_term_state state, const char *warning) {
    size_t count = 0;
    for (size_t j = 0; j < page->model->problem.design.features; j++) {
        if (page->model->states[j] != state || count++ >= NAMES_LISTED)
            continue;
        if (count == 1)
            lr_print(&page->out, "\nWarning: %s:\n ", warning);
        lr_print(&page->out, count == 1 ? " " : ", ");
        (void)lr_print_name(&page->out, page->model->term_names[1 + j]);
    }
    if (count > NAMES_LISTED)
        lr_print(&page->out, " and %zu more", count - NAMES_LISTED);
    if (count > 0)
        lr_print(&page->out, "\n");
}

static void warn_of_digits(summary *page, const char *figures, double digits) {
    if (digits < TRUSTED_DIGITS)
        lr_print(&page->out,
                 "\nWarning: the %s may have only %.0f correct digit%s (condition number %.2g).\n",
                 figures, floor(fdim(digits, 0)), plural(floor(digits)), page->model->condition);
}

static void warn_of_inference(summary *page) {
    const linreg_model *model = page->model;
    const size_t y = model->problem.design.features + page->target;
    if (isnan(lr_residual_df(model)))
        lr_print(&page->out, "\nWarning: there are too few rows to estimate the error.\n");
    else if (model->fits[page->target].residual <=
             4 * DBL_EPSILON * hypot(model->means[y], model->deviations[y]))
        lr_print(&page->out, "\nWarning: the fit is exact but for rounding, so its standard "
                             "errors and tests mean little.\n");
    else
        warn_of_digits(page, "standard errors", -log10(DBL_EPSILON * model->condition));
}

static void print_warnings(summary *page) {
    warn_of_state(page, LINREG_STATE_DEPENDENT,
                  "these terms are dependent, so the data can't tell their coefficients apart");
    warn_of_state(page, LINREG_STATE_CONSTANT,
                  "these terms are constant, so their coefficients are set to 0");
    warn_of_digits(page, "estimates", figure(page, LINREG_STAT_DIGITS));
    if (page->errors)
        warn_of_inference(page);
    if (!page->model->converged)
        lr_print(&page->out, "\nWarning: the solver ran out of iterations before it converged.\n");
}

static linreg_status print_summary(summary *page) {
    if (page->errors)
        LR_TRY(lr_standard_errors(page->model, page->target, page->errors));
    print_heading(page);
    print_terms(page);
    if (!is_fitted(page))
        return LINREG_OK;
    if (page->errors)
        print_inference(page);
    else
        print_training_error(page);
    print_warnings(page);
    return LINREG_OK;
}

linreg_status linreg_model_summary(const linreg_model *model, size_t target, char *text,
                                   size_t length, size_t *needed) {
    LR_HOLD_FLOATS();
    LR_TRY(lr_check_model(model, target, 0));
    if (length > 0)
        LR_REQUIRE(text);
    summary page = {.model = model, .target = target};
    if (lr_model_is_classical(model)) {
        page.errors = lr_allocate(1 + model->problem.design.features, sizeof(double));
        if (!page.errors)
            return LINREG_ERROR_MEMORY;
    }
    page.out = (lr_printer){text, length, 0};
    const linreg_status status = print_summary(&page);
    free(page.errors);
    LR_TRY(status);
    if (needed)
        *needed = page.out.length + 1;
    if (text && page.out.length >= length)
        return LR_FAIL(LINREG_ERROR_SHAPE, "text has room for %zu bytes, but needs %zu", length,
                       page.out.length + 1);
    return LINREG_OK;
}
