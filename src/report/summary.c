/* A model's summary, and its analysis of variance, as text: a heading, a table, the fit's figures,
   and warnings. */
#include "base/os/text.h"
#include "infer/distributions.h"
#include "infer/wald.h"
#include "loss/loss.h"
#include "model/effects.h"
#include "model/instruments.h"
#include "model/methods.h"
#include "report/page.h"

#include <linreg/effects.h>
#include <linreg/table.h>

enum {
    WIDEST_NAME = 40 /* a longer name pushes its own line out, not every line */
};

/* A figure as text, which lasts to the end of the statement that prints it. */
typedef struct {
    char text[64];
} figure;

static figure number(int digits, double value) {
    figure out = {"NA"};
    if (!isnan(value))
        lr_format(out.text, sizeof out.text, "%.*g", digits, value + 0); /* + 0 turns -0 into 0 */
    return out;
}

static figure p_value(double p) {
    return p < 1e-300 ? (figure){"<1e-300"} : number(3, p);
}

static figure statistic(const lr_page *page, linreg_stat stat) {
    return number(6, lr_overall(page->model, page->target, stat));
}

/* A count gets a decimal if it is a fraction, as after a stream has decayed. */
static figure counted(double count, const char *noun) {
    figure out;
    lr_format(out.text, sizeof out.text, "%.*f %s%s", count != floor(count), count, noun,
              lr_plural(count));
    return out;
}

/* The last columns of a table: a statistic, its p and its stars. */
static void print_test(lr_page *page, double value, double p) {
    static const char *const stars[] = {"", " .", " *", " **", " ***"};
    lr_print(page, "%12s%11s%s", number(4, value).text, p_value(p).text,
             stars[(p < 0.1) + (p < 0.05) + (p < 0.01) + (p < 0.001)]);
}

static const char legend[] = "---\np below: *** 0.001, ** 0.01, * 0.05, . 0.1\n";

/* The width of a table's first column, and a name in it. */
static size_t widest_name(const char *const *names, size_t count) {
    size_t width = 0;
    for (size_t k = 0; k < count; k++)
        width = lr_max(width, lr_shown_width(names[k]));
    return lr_min(width, WIDEST_NAME);
}

static void print_label(lr_page *page, const char *name, size_t width) {
    const lr_mark mark = lr_arena_mark(page->arena);
    lr_print(page, "%s%*s", lr_shown(page, name),
             (int)(width - lr_min(lr_shown_width(name), width)), "");
    lr_arena_rewind(page->arena, mark);
}

/* Ends a heading with which target it is, where that needs saying. */
static void print_target(lr_page *page) {
    const char *name = linreg_model_target_name(page->model, page->target);
    if (name)
        lr_print(page, ", for %s", lr_shown(page, name));
    else if (page->model->problem.targets > 1)
        lr_print(page, ", for target %zu", page->target);
    lr_print(page, "\n");
}

static void print_covariance(lr_page *page) {
    const linreg_model *model = page->model;
    const linreg_covariance kind = model->problem.covariance;
    const lr_column_list *columns = &model->problem.design.clusters;
    if (kind == LINREG_COVARIANCE_CLASSICAL)
        return;
    lr_print(page, "Covariance: %s",
             kind == LINREG_COVARIANCE_KNOWN ? "from known variances" : lr_covariance_name(kind));
    if (lr_has_lags(kind))
        lr_print(page, ", with %s", counted((double)model->problem.lags, "lag").text);
    if (lr_has_clusters(kind) && model->sandwich) {
        for (size_t k = 0; k < columns->count; k++)
            lr_print(page, " %s %s", k == 0 ? "by" : "and",
                     lr_shown(page, model->column_names[columns->columns[k]]));
        lr_print(page, " (%s%s)", counted((double)model->sandwich->groups, "cluster").text,
                 columns->count > 1 ? " in the one with fewer" : "");
    }
    lr_print(page, "\n");
}

static bool is_fitted(const lr_page *page) {
    return page->model->figures & LR_GIVES_TRAINING;
}

static void print_objective(lr_page *page) {
    const linreg_model *model = page->model;
    const lr_problem *problem = &model->problem;
    const lr_penalty *penalty = &problem->penalty;
    const char *standardized = penalty->standardize ? ", standardised" : "";
    if (!lr_is_penalised(penalty))
        lr_print(page, lr_is_robust(problem)            ? "Regression"
                       : problem->design.endogenous > 0 ? "Two-stage least squares"
                                                        : "Least squares");
    else if (penalty->kind == LR_PENALTY_RIDGE || penalty->l1_ratio == 1)
        lr_print(page, "%s (alpha %g%s)", penalty->kind == LR_PENALTY_RIDGE ? "Ridge" : "Lasso",
                 penalty->alpha, standardized);
    else
        lr_print(page, "Elastic net (alpha %g, L1 ratio %g%s)", penalty->alpha, penalty->l1_ratio,
                 standardized);
    if (lr_is_robust(problem))
        lr_print(page, " by %s (parameter %g)", lr_loss_type_of(problem->loss.kind)->name,
                 problem->loss.parameter);
    if (model->effective_rows > 0)
        lr_print(page, " on %.1f effective rows of %.0f", model->effective_rows,
                 (double)model->rows);
    else
        lr_print(page, " on %s", counted((double)model->rows, "row").text);
    if (model->skipped > 0)
        lr_print(page, " (%.0f more skipped for missing cells)", (double)model->skipped);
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
    double held = 0;
    for (size_t term = 1; term <= problem->design.features; term++)
        held += is_at_bound(page, term);
    lr_print(page, "Constraints: ");
    if (equalities > 0)
        lr_print(page, "%zu equalit%s%s", equalities, equalities == 1 ? "y" : "ies",
                 problem->constraints.bounded ? ", and " : "\n");
    if (problem->constraints.bounded)
        lr_print(page, "bounds, with %s at one\n", counted(held, "coefficient").text);
}

static void print_heading(lr_page *page) {
    const linreg_model *model = page->model;
    if (is_fitted(page))
        print_objective(page);
    else
        lr_print(page, "Known coefficients");
    if (lr_method_of(model->method)->iterate)
        lr_print(page, ", by %s in %s", lr_method_of(model->method)->name,
                 counted((double)model->iterations, "iteration").text);
    if (!model->problem.design.intercept)
        lr_print(page, ", with no intercept");
    print_target(page);
    for (size_t k = 0; k < linreg_model_absorbed_terms(model); k++) {
        const lr_absorbed_term *term = &model->effects->graph.terms[k];
        lr_print(page, "%s%s (%s)", k == 0 ? "Absorbed: " : ", ", lr_shown(page, term->name),
                 counted((double)term->seen, "level").text);
    }
    if (model->effects)
        lr_print(page, model->effects->exact_rank ? "\n"
                                                  : "; the degrees of freedom are a lower bound\n");
    if (is_fitted(page) && lr_is_constrained(&model->problem))
        print_constraints(page);
    if (is_fitted(page))
        print_covariance(page);
}

static linreg_status print_terms(lr_page *page) {
    const linreg_model *model = page->model;
    const size_t first = lr_has_constant(model) ? 0 : 1, terms = 1 + model->problem.design.features;
    const size_t width = widest_name(model->term_names + first, terms - first);
    const bool has_errors = model->figures & LR_KEEPS_FACTOR;
    const char letter = model->problem.covariance == LINREG_COVARIANCE_KNOWN ? 'z' : 't';
    double *errors = lr_take(page->arena, terms, 3 * sizeof(double));
    LR_TRY(page->arena->status);
    double *t = errors + terms, *standardized = t + terms;
    lr_print(page, "\n%*s      Estimate", (int)width, "");
    if (is_fitted(page)) {
        LR_TRY(linreg_model_term_stats(model, page->target, LINREG_TERM_STANDARDIZED, standardized,
                                       terms));
        lr_print(page, "  Standardised");
    }
    if (has_errors) {
        LR_TRY(linreg_model_term_stats(model, page->target, LINREG_TERM_STD_ERROR, errors, terms));
        LR_TRY(linreg_model_term_stats(model, page->target, LINREG_TERM_T_VALUE, t, terms));
        lr_print(page, "    Std. error     %c value   Pr(>|%c|)", letter, letter);
    }
    for (size_t term = first; term < terms; term++) {
        lr_print(page, "\n");
        print_label(page, model->term_names[term], width);
        lr_print(page, "%14s", number(6, lr_term_estimate(model, page->target, term)).text);
        if (is_fitted(page) && term > 0)
            lr_print(page, "%14s", number(3, standardized[term]).text);
        if (has_errors) {
            lr_print(page, "%*s", term > 0 ? 14 : 28, number(6, errors[term]).text);
            print_test(page, t[term],
                       lr_t_tails(t[term], lr_covariance_of(model, page->target).df));
        }
        if (is_at_bound(page, term))
            lr_print(page, "  at its bound");
    }
    lr_print(page, "\n%s", has_errors ? legend : "");
    return LINREG_OK;
}

static void print_r2(lr_page *page) {
    lr_print(page, "\n%sR-squared: %s", page->model->problem.design.intercept ? "" : "Uncentred ",
             statistic(page, LINREG_STAT_R2).text);
    if (lr_model_is_classical(page->model))
        lr_print(page, ", adjusted: %s", statistic(page, LINREG_STAT_ADJUSTED_R2).text);
    if (page->model->effects)
        lr_print(page, ", within: %s", statistic(page, LINREG_STAT_R2_WITHIN).text);
}

static void print_sigma(lr_page *page, const char *label) {
    lr_print(page, "\n%s: %s on %s of freedom", label, statistic(page, LINREG_STAT_SIGMA).text,
             counted(page->model->residual_df, "degree").text);
}

static void print_f(lr_page *page, const char *label, linreg_test test) {
    lr_print(page, "%s %s on %.0f and %s of freedom, p-value: %s", label, number(6, test.f).text,
             test.df1, isinf(test.df2) ? "infinite degrees" : counted(test.df2, "degree").text,
             p_value(test.p).text);
}

static void print_chi_square(lr_page *page, const char *label, double value, double df, double p) {
    lr_print(page, "\n%s %s on %s of freedom, p-value: %s", label, number(6, value).text,
             counted(df, "degree").text, p_value(p).text);
}

static void print_instrument_tests(lr_page *page) {
    const linreg_model *model = page->model;
    const size_t terms = 1 + model->problem.design.features;
    for (size_t term = terms - model->problem.design.endogenous; term < terms; term++) {
        lr_print(page, "\nWeak instruments for %s", lr_shown(page, model->term_names[term]));
        print_f(page, ": F", *lr_instrument_test(model, 0, LINREG_INSTRUMENTS_WEAK, term));
    }
    print_f(page, "\nWu-Hausman: F",
            *lr_instrument_test(model, page->target, LINREG_INSTRUMENTS_WU_HAUSMAN, 0));
    const linreg_test sargan =
        *lr_instrument_test(model, page->target, LINREG_INSTRUMENTS_SARGAN, 0);
    if (sargan.df1 > 0)
        print_chi_square(page, "Sargan: chi-square", sargan.f * sargan.df1, sargan.df1, sargan.p);
}

static linreg_status print_inference(lr_page *page) {
    const linreg_model *model = page->model;
    linreg_test overall;
    LR_TRY(lr_overall_test(model, page->target, &overall));
    if (model->problem.covariance == LINREG_COVARIANCE_KNOWN)
        print_chi_square(
            page, "Chi-square:", lr_overall(model, page->target, LINREG_STAT_CHI_SQUARE),
            model->residual_df, lr_overall(model, page->target, LINREG_STAT_CHI_SQUARE_P_VALUE));
    print_sigma(page, "Residual standard error");
    print_r2(page);
    print_f(page, "\nF statistic:", overall);
    if (model->instrument_tests)
        print_instrument_tests(page);
    else
        lr_print(page, "\nLog-likelihood: %s, AIC: %s, BIC: %s",
                 statistic(page, LINREG_STAT_LOG_LIKELIHOOD).text,
                 statistic(page, LINREG_STAT_AIC).text, statistic(page, LINREG_STAT_BIC).text);
    return LINREG_OK;
}

static linreg_status print_summary(lr_page *page) {
    const linreg_model *model = page->model;
    print_heading(page);
    LR_TRY(print_terms(page));
    if (!is_fitted(page))
        return LINREG_OK;
    if (lr_model_is_classical(model)) {
        LR_TRY(print_inference(page));
    } else if (model->figures & LR_GIVES_SCALED && lr_is_reweighted(&model->problem)) {
        print_sigma(page, "Scale of the residuals");
    } else {
        lr_print(page, "\nRMSE in training: %g", model->fits[page->target].residual);
        print_r2(page);
    }
    lr_print(page, "\n");
    return lr_print_warnings(page);
}

linreg_status linreg_model_summary(const linreg_model *model, size_t target, char *text,
                                   size_t length, size_t *needed) {
    LR_HOLD_FLOATS();
    return lr_write_page((lr_page){model, target, .text = text, length}, print_summary, needed);
}

static void print_squares(lr_page *page, const char *name, size_t width, double df,
                          double squares) {
    print_label(page, name, width);
    lr_print(page, "%9s", number(7, df).text);
    if (!page->model->sandwich)
        lr_print(page, "%14s%14s", number(6, squares).text,
                 number(6, df > 0 ? squares / df : NAN).text);
}

static linreg_status print_anova(lr_page *page) {
    static const char *const kinds[] = {"sequential (type I)", "marginal (type II)",
                                        "partial (type III)"};
    const linreg_model *model = page->model;
    const size_t parts = model->problem.design.parts;
    linreg_test *tests = lr_take(page->arena, parts, sizeof *tests);
    double *squares = lr_take(page->arena, parts, sizeof *squares);
    LR_TRY(page->arena->status);
    LR_TRY(linreg_model_anova(model, page->target, page->kind, tests, squares, parts));
    const size_t width = lr_max(widest_name(model->part_names, parts), strlen("Residuals"));
    lr_print(page, "Analysis of variance, %s", kinds[page->kind]);
    print_target(page);
    print_covariance(page);
    lr_print(page, "\n%*s       Df%s     F value     Pr(>F)\n", (int)width, "",
             model->sandwich ? "" : "        Sum Sq       Mean Sq");
    for (size_t k = 0; k < parts; k++) {
        print_squares(page, model->part_names[k], width, tests[k].df1, squares[k]);
        print_test(page, tests[k].f, tests[k].p);
        lr_print(page, "\n");
    }
    print_squares(page, "Residuals", width,
                  model->sandwich ? lr_overall(model, page->target, LINREG_STAT_DF_TESTS)
                                  : model->residual_df,
                  lr_overall(model, page->target, LINREG_STAT_RSS));
    lr_print(page, "\n%s", legend);
    return lr_print_warnings(page);
}

linreg_status linreg_model_anova_summary(const linreg_model *model, size_t target,
                                         linreg_anova kind, char *text, size_t length,
                                         size_t *needed) {
    LR_HOLD_FLOATS();
    return lr_write_page((lr_page){model, target, kind, text, .size = length}, print_anova, needed);
}
