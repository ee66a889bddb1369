/* A model as text: a heading, a table of its terms, the fit's figures, and warnings. */
#include "infer/distributions.h"
#include "infer/overall.h"
#include "infer/terms.h"
#include "loss/loss.h"
#include "model/effects.h"
#include "model/instruments.h"
#include "model/methods.h"
#include "report/page.h"

#include <linreg/effects.h>

static bool is_fitted(const lr_page *page) {
    return page->model->figures & LR_GIVES_TRAINING;
}

static double figure(const lr_page *page, linreg_stat stat) {
    return lr_overall(page->model, page->target, stat);
}

static void print_figure(lr_page *page, const char *label, linreg_stat stat) {
    lr_print(&page->out, "%s", label);
    lr_print_number(page, 0, 6, figure(page, stat));
}

/* A count gets a decimal if it is a fraction, as after a stream has decayed. */
static void print_count(lr_page *page, const char *before, double count, const char *after) {
    lr_print(&page->out, "%s%.*f%s", before, count != floor(count), count, after);
}

static void print_freedom(lr_page *page) {
    const double df = page->model->residual_df;
    print_count(page, " on ", df, df == 1 ? " degree of freedom" : " degrees of freedom");
}

static void print_objective(lr_page *page) {
    const lr_problem *problem = &page->model->problem;
    const lr_penalty *penalty = &problem->penalty;
    const char *standardized = penalty->standardize ? ", standardised" : "";
    if (lr_is_robust(problem))
        lr_print(&page->out, "Regression by %s (parameter %g)",
                 lr_loss_type_of(problem->loss.kind)->name, problem->loss.parameter);
    else if (!lr_is_penalised(penalty))
        lr_print(&page->out,
                 problem->design.endogenous > 0 ? "Two-stage least squares" : "Least squares");
    else if (penalty->kind == LR_PENALTY_RIDGE)
        lr_print(&page->out, "Ridge (alpha %g%s)", penalty->alpha, standardized);
    else if (penalty->l1_ratio == 1)
        lr_print(&page->out, "Lasso (alpha %g%s)", penalty->alpha, standardized);
    else
        lr_print(&page->out, "Elastic net (alpha %g, L1 ratio %g%s)", penalty->alpha,
                 penalty->l1_ratio, standardized);
}

static void print_rows(lr_page *page) {
    const linreg_model *model = page->model;
    const double rows = (double)model->rows;
    if (model->effective_rows > 0)
        lr_print(&page->out, " on %.1f effective rows of %.0f", model->effective_rows, rows);
    else
        lr_print(&page->out, " on %.0f row%s", rows, lr_plural(rows));
    if (model->skipped > 0)
        lr_print(&page->out, " (%.0f more skipped for missing cells)", (double)model->skipped);
}

static bool is_at_bound(const lr_page *page, size_t term) {
    const lr_constraints *constraints = &page->model->problem.constraints;
    const double estimate = lr_term_estimate(page->model, page->target, term);
    return term > 0 && constraints->bounded &&
           (estimate == lr_lower_bounds(constraints)[term - 1] ||
            estimate == lr_upper_bounds(constraints)[term - 1]);
}

static void print_constraints(lr_page *page) {
    const lr_problem *problem = &page->model->problem;
    const size_t equalities = problem->constraints.equalities;
    size_t held = 0;
    for (size_t term = 1; term <= problem->design.features; term++)
        held += is_at_bound(page, term);
    lr_print(&page->out, "Constraints: ");
    if (equalities > 0)
        lr_print(&page->out, "%zu equalit%s%s", equalities, equalities == 1 ? "y" : "ies",
                 problem->constraints.bounded ? ", and " : "");
    if (problem->constraints.bounded)
        lr_print(&page->out, "bounds, with %zu coefficient%s at one", held,
                 lr_plural((double)held));
    lr_print(&page->out, "\n");
}

static void print_absorbed(lr_page *page) {
    const lr_effects *effects = page->model->effects;
    for (size_t k = 0; k < linreg_model_absorbed_terms(page->model); k++) {
        const lr_absorbed_term *column = &effects->graph.terms[k];
        lr_print(&page->out, k == 0 ? "Absorbed: " : ", ");
        (void)lr_print_name(&page->out, column->name);
        lr_print(&page->out, " (%zu level%s)", column->seen, lr_plural((double)column->seen));
    }
    lr_print(&page->out, "%s\n",
             effects->exact_rank ? "" : "; the degrees of freedom are a lower bound");
}

static void print_heading(lr_page *page) {
    const linreg_model *model = page->model;
    const double iterations = (double)model->iterations;
    if (!is_fitted(page)) {
        lr_print(&page->out, "Known coefficients");
    } else {
        print_objective(page);
        print_rows(page);
    }
    if (lr_method_of(model->method)->iterate)
        lr_print(&page->out, ", by %s in %.0f iteration%s", lr_method_of(model->method)->name,
                 iterations, lr_plural(iterations));
    if (!model->problem.design.intercept)
        lr_print(&page->out, ", with no intercept");
    lr_print_target(page);
    lr_print(&page->out, "\n");
    if (model->effects)
        print_absorbed(page);
    if (is_fitted(page) && lr_is_constrained(&model->problem))
        print_constraints(page);
    if (is_fitted(page))
        lr_print_covariance(page);
    lr_print(&page->out, "\n");
}

static void print_term(lr_page *page, size_t term, const double *errors) {
    const linreg_model *model = page->model;
    const double estimate = lr_term_estimate(model, page->target, term);
    lr_print_number(page, 14, 6, estimate);
    if (is_fitted(page) && term == 0)
        lr_print(&page->out, "%*s", errors ? 14 : 0, "");
    else if (is_fitted(page))
        lr_print_number(page, 14, 3, lr_term_standardized(model, page->target, term));
    if (errors) {
        const size_t terms = 1 + model->problem.design.features;
        lr_print_number(page, 14, 6, errors[term]);
        lr_print_test(page, errors[terms + term], errors[2 * terms + term]);
    }
    lr_print(&page->out, "%s\n", is_at_bound(page, term) ? "  at its bound" : "");
}

/* `errors` is NULL for a model that has none, and otherwise the terms' errors, t and p. */
static void print_terms(lr_page *page, const double *errors) {
    const linreg_model *model = page->model;
    const size_t first = model->problem.design.intercept && !model->effects ? 0 : 1;
    const size_t terms = 1 + model->problem.design.features;
    const size_t width = lr_widest_name(model->term_names + first, terms - first);
    const bool normal = model->problem.covariance == LINREG_COVARIANCE_KNOWN;
    lr_print(&page->out, "%*s%14s", (int)width, "", "Estimate");
    if (is_fitted(page))
        lr_print(&page->out, "%14s", "Standardised");
    if (errors)
        lr_print(&page->out, "%14s%12s%11s", "Std. error", normal ? "z value" : "t value",
                 normal ? "Pr(>|z|)" : "Pr(>|t|)");
    lr_print(&page->out, "\n");
    for (size_t term = first; term < terms; term++) {
        lr_print_label(page, model->term_names[term], width);
        print_term(page, term, errors);
    }
    if (errors)
        lr_print_legend(page);
}

static void print_r2(lr_page *page) {
    print_figure(
        page, page->model->problem.design.intercept ? "\nR-squared: " : "\nUncentred R-squared: ",
        LINREG_STAT_R2);
    if (lr_model_is_classical(page->model))
        print_figure(page, ", adjusted: ", LINREG_STAT_ADJUSTED_R2);
    if (page->model->effects)
        print_figure(page, ", within: ", LINREG_STAT_R2_WITHIN);
}

static void print_f(lr_page *page, const char *label, linreg_test test) {
    lr_print(&page->out, "%s", label);
    lr_print_number(page, 0, 6, test.f);
    print_count(page, " on ", test.df1, isinf(test.df2) ? " and infinite" : "");
    if (!isinf(test.df2))
        print_count(page, " and ", test.df2, "");
    lr_print(&page->out, " degrees of freedom, p-value: ");
    lr_print_p_value(page, 0, test.p);
}

static void print_instrument_tests(lr_page *page) {
    const linreg_model *model = page->model;
    const size_t terms = 1 + model->problem.design.features;
    for (size_t term = terms - model->problem.design.endogenous; term < terms; term++) {
        lr_print(&page->out, "\nWeak instruments for ");
        (void)lr_print_name(&page->out, model->term_names[term]);
        print_f(page, ": F ", *lr_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, term));
    }
    print_f(page, "\nWu-Hausman: F ",
            *lr_instrument_test(model, page->target, LINREG_INSTRUMENTS_WU_HAUSMAN, 0));
    const linreg_test sargan =
        *lr_instrument_test(model, page->target, LINREG_INSTRUMENTS_SARGAN, 0);
    if (!(sargan.df1 > 0))
        return;
    lr_print(&page->out, "\nSargan: chi-square ");
    lr_print_number(page, 0, 6, sargan.f * sargan.df1);
    print_count(page, " on ", sargan.df1, sargan.df1 == 1 ? " degree" : " degrees");
    lr_print(&page->out, " of freedom, p-value: ");
    lr_print_p_value(page, 0, sargan.p);
}

static void print_inference(lr_page *page, linreg_test overall) {
    if (page->model->problem.covariance == LINREG_COVARIANCE_KNOWN) {
        print_figure(page, "\nChi-square: ", LINREG_STAT_CHI_SQUARE);
        print_freedom(page);
        lr_print(&page->out, ", p-value: ");
        lr_print_p_value(page, 0, figure(page, LINREG_STAT_CHI_SQUARE_P_VALUE));
    }
    print_figure(page, "\nResidual standard error: ", LINREG_STAT_SIGMA);
    print_freedom(page);
    print_r2(page);
    print_f(page, "\nF statistic: ", overall);
    if (page->model->instrument_tests) {
        print_instrument_tests(page);
        return;
    }
    print_figure(page, "\nLog-likelihood: ", LINREG_STAT_LOG_LIKELIHOOD);
    print_figure(page, ", AIC: ", LINREG_STAT_AIC);
    print_figure(page, ", BIC: ", LINREG_STAT_BIC);
}

static linreg_status print_figures(lr_page *page) {
    if (lr_model_is_classical(page->model)) {
        linreg_test overall;
        LR_TRY(lr_overall_test(page->model, page->target, &overall));
        print_inference(page, overall);
    } else if (page->model->figures & LR_GIVES_SCALED && lr_is_reweighted(&page->model->problem)) {
        print_figure(page, "\nScale of the residuals: ", LINREG_STAT_SIGMA);
        print_freedom(page);
    } else {
        lr_print(&page->out, "\nRMSE in training: %g", page->model->fits[page->target].residual);
        print_r2(page);
    }
    lr_print(&page->out, "\n");
    return LINREG_OK;
}

static linreg_status print_summary(lr_page *page, void *context) {
    double *errors = NULL;
    const size_t terms = 1 + page->model->problem.design.features;
    if (page->model->figures & LR_KEEPS_FACTOR) {
        errors = lr_take(page->arena, 3 * terms, sizeof(double));
        LR_TRY(page->arena->status);
        LR_TRY(lr_standard_errors(lr_covariance_of(page->model, page->target), errors));
        LR_TRY(linreg_model_term_stats(page->model, page->target, LINREG_TERM_T_VALUE,
                                       errors + terms, terms));
        for (size_t term = 0; term < terms; term++)
            errors[2 * terms + term] =
                lr_t_tails(errors[terms + term], lr_covariance_of(page->model, page->target).df);
    }
    print_heading(page);
    print_terms(page, errors);
    if (is_fitted(page))
        LR_TRY(print_figures(page));
    return lr_print_warnings(page, context);
}

linreg_status linreg_model_summary(const linreg_model *model, size_t target, char *text,
                                   size_t length, size_t *needed) {
    LR_HOLD_FLOATS();
    return lr_write_page(model, target, print_summary, NULL, text, length, needed);
}
