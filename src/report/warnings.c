/* What a reader should know before trusting a model's figures. */
#include "infer/covariance.h"
#include "report/page.h"
#include "terms/parts.h"

#include <float.h>

enum {
    NAMES_LISTED = 6,   /* in one warning */
    ROUNDINGS = 4,      /* of a value, within which a column is constant or a fit exact */
    TRUSTED_DIGITS = 7, /* one more than the table shows */
    FEW_CLUSTERS = 10
};

/* Features that leave under this share of the squares of a column of ones span a constant. That is
   the rounding of a well-conditioned fit, with a margin. */
static const double least_unexplained = 1e-11;

static lr_page *warn(lr_page *page) {
    lr_print(page, "%sWarning: ", page->length > 0 ? "\n" : "");
    return page;
}

/* A warning that names its first few subjects, if it has any. */
typedef struct {
    lr_page *page;
    const char *warning;
    size_t count;
} name_list;

/* The subject is a term, or a level of a column. */
static void add_subject(name_list *list, const char *name, const char *level) {
    if (list->count++ == 0)
        lr_print(warn(list->page), "%s:\n  ", list->warning);
    if (list->count <= NAMES_LISTED)
        lr_print(list->page, "%s%s", list->count > 1 ? ", " : "", lr_shown(list->page, name));
    if (list->count <= NAMES_LISTED && level)
        lr_print(list->page, "[%s]", lr_shown(list->page, level));
}

static void end_list(const name_list *list) {
    if (list->count > 0)
        lr_print(list->page, list->count > NAMES_LISTED ? " and %zu more\n" : "\n",
                 list->count - NAMES_LISTED);
}

static bool is_category(const lr_design *design, const lr_design_part *part) {
    return part->order == 1 && lr_part_variable(design, part, 0).coding == LR_LEVELS;
}

/* The baseline has whatever weight the other levels leave. */
static void warn_of_empty_levels(lr_page *page) {
    const linreg_model *model = page->model;
    const lr_design *design = &model->problem.design;
    name_list list = {page, "these levels are empty, so nothing is known of them", 0};
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        if (!is_category(design, &part))
            continue;
        const lr_variable variable = lr_part_variable(design, &part, 0);
        const char *name = model->column_names[variable.column];
        lr_dd left = lr_dd_of(1);
        for (size_t j = part.first; j < part.first + part.count; j++)
            left = lr_dd_subtract(left, (lr_dd){model->means[j], model->means_low[j]});
        if (variable.first > 0 && left.hi < LR_CANCELLED)
            add_subject(&list, name, linreg_model_level_name(model, variable.column, 0));
        for (size_t k = 0; k < part.count; k++)
            if (model->means[part.first + k] == 0)
                add_subject(&list, name,
                            linreg_model_level_name(model, variable.column, variable.first + k));
    }
    end_list(&list);
}

/* Names the features in a state, which stand in for an empty baseline or don't. An empty level has
   a warning of its own. */
static void warn_of_terms(lr_page *page, linreg_term_state state, bool stand_in,
                          const char *warning) {
    const linreg_model *model = page->model;
    name_list list = {page, warning, 0};
    for (lr_design_part part = {0}; lr_next_part(&model->problem.design, &part);) {
        const bool may_be_empty =
            state == LINREG_STATE_CONSTANT && is_category(&model->problem.design, &part);
        for (size_t j = part.first; j < part.first + part.count; j++)
            if (model->states[j] == state && lr_stands_in(model, j) == stand_in &&
                !(may_be_empty && model->means[j] == 0))
                add_subject(&list, model->term_names[1 + j], NULL);
    }
    end_list(&list);
}

/* Without an intercept, the variance at the means is how much of a column of ones the features
   explain. That finds a constant that several of them add up to, as a category's indicators do. */
static linreg_status holds_constant(lr_page *page, bool *holds) {
    const linreg_model *model = page->model;
    const size_t features = model->problem.design.features;
    *holds = false;
    for (size_t j = 0; j < features; j++)
        *holds |= model->deviations[j] < ROUNDINGS * DBL_EPSILON * fabs(model->means[j]);
    if (*holds || !lr_model_is_classical(model) || model->residual_df <= 0)
        return LINREG_OK;
    double *contrast = lr_take_zeros(page->arena, 1 + features, sizeof(double));
    lr_points means;
    LR_TRY(lr_points_init(page->arena, model, 1, &means));
    memcpy(contrast + 1, model->means, features * sizeof(double));
    lr_add_contrast(&means, contrast);
    LR_TRY(lr_whiten(page->arena, &means));
    *holds = ldexp(means.variances[0], 2 * means.exponents[0]) > 1 - least_unexplained;
    return LINREG_OK;
}

static void warn_of_digits(lr_page *page, const char *figures, double digits) {
    if (digits < TRUSTED_DIGITS)
        lr_print(warn(page), "the %s may have only %.0f correct digit%s (condition number %.2g).\n",
                 figures, floor(fdim(digits, 0)), lr_plural(floor(digits)), page->model->condition);
}

static linreg_status warn_of_clusters(lr_page *page) {
    const size_t count = page->model->sandwich->groups;
    if (count < 2)
        lr_print(warn(page), "there are too few clusters: one says nothing of the errors.\n");
    else if (count <= page->model->factor.rows)
        lr_print(warn(page),
                 "there are too few clusters for F: %zu can test at most %zu term%s at "
                 "once.\n",
                 count, count - 1, lr_plural((double)count - 1));
    if (count >= 2 && count < FEW_CLUSTERS &&
        page->model->problem.covariance == LINREG_COVARIANCE_CLUSTER)
        lr_print(warn(page),
                 "with too few clusters, here %zu, standard errors tend to be too small.\n  The "
                 "jackknife's are safer.\n",
                 count);
    bool definite;
    LR_TRY(lr_is_definite(page->arena, lr_covariance_of(page->model, page->target), &definite));
    if (!definite)
        lr_print(warn(page), "the two-way clustered covariance is not positive definite, so some "
                             "errors\n  or tests have no value.\n");
    return LINREG_OK;
}

static void warn_of_inference(lr_page *page) {
    const linreg_model *model = page->model;
    const bool known = model->problem.covariance == LINREG_COVARIANCE_KNOWN;
    const double unit = lr_covariance_of(model, page->target).unit;
    if (!known && isnan(lr_residual_df(model)))
        lr_print(warn(page), "there are too few rows to estimate the error.\n");
    else if (model->problem.loss.kind == LINREG_LOSS_QUANTILE && isnan(unit))
        lr_print(warn(page), "half of the residuals or more are tied, so their density is unknown "
                             "and there\n  are no standard errors.\n");
    else if (isnan(unit) && model->fits[page->target].scale > 0 && !model->sandwich)
        lr_print(warn(page), "the rows that keep a weight can't tell every coefficient, so there "
                             "are no\n  standard errors.\n");
    else if (!known && lr_is_exact_fit(model, page->target, ROUNDINGS))
        lr_print(warn(page), "the fit is exact but for rounding, so its standard errors and tests "
                             "mean little.\n");
    else
        warn_of_digits(page, "standard errors", -log10(DBL_EPSILON * model->condition));
    if (model->sandwich && model->sandwich->lone_row != LINREG_NOWHERE)
        lr_print(warn(page), "row %zu has leverage 1, so %s has no value. HC1 has one.\n",
                 model->sandwich->lone_row, lr_covariance_name(model->problem.covariance));
}

linreg_status lr_print_warnings(lr_page *page) {
    const linreg_model *model = page->model;
    if (!(model->figures & LR_GIVES_TRAINING))
        return LINREG_OK;
    warn_of_terms(page, LINREG_STATE_DEPENDENT, false,
                  "these terms are dependent, so the data can't tell their coefficients apart");
    warn_of_empty_levels(page);
    warn_of_terms(page, LINREG_STATE_CONSTANT, true,
                  "these terms stand in for an empty baseline, so their coefficients are 0");
    warn_of_terms(page, LINREG_STATE_CONSTANT, false,
                  lr_is_constrained(&model->problem)
                      ? "these terms are constant, so only the constraints set their coefficients"
                      : "these terms are constant, so their coefficients are set to 0");
    bool holds = false;
    LR_TRY(model->problem.design.intercept ? LINREG_OK : holds_constant(page, &holds));
    if (holds)
        lr_print(warn(page), "R-squared and F are measured about 0, not about the mean, though a "
                             "column is\n  constant or several add up to one. Fit an intercept to "
                             "have the usual figures.\n");
    warn_of_digits(page, "estimates", model->fits[page->target].digits);
    if (model->figures & LR_KEEPS_FACTOR)
        warn_of_inference(page);
    if (model->sandwich && lr_has_clusters(model->problem.covariance))
        LR_TRY(warn_of_clusters(page));
    if (!model->converged)
        lr_print(warn(page), "the solver did not converge: it ran out of iterations, or could not "
                             "show\n  that its answer is the minimum.\n");
    return LINREG_OK;
}

linreg_status linreg_model_warnings(const linreg_model *model, size_t target, char *text,
                                    size_t length, size_t *needed) {
    LR_HOLD_FLOATS();
    return lr_write_page((lr_page){model, target, .text = text, length}, lr_print_warnings, needed);
}
