#include "infer/applies.h"

#include "infer/dependence.h"
#include "terms/covariance_kinds.h"

/* What a fit is, if its problem and figures allow no classical inference. */
static const char *unsuited_fit(const lr_problem *problem, unsigned figures) {
    if (lr_is_penalised(&problem->penalty))
        return "a penalised fit, whose coefficients are biased";
    if (problem->loss.kind == LINREG_LOSS_QUANTILE)
        return "a quantile fit, whose errors depend on the unknown density of the noise there";
    if (problem->constraints.bounded)
        return "a fit with bounds, whose estimates are not normal near a bound";
    if (!(figures & LR_GIVES_RANK))
        return "an iterative fit, which has no factor of the data";
    if (problem->covariance == LINREG_COVARIANCE_NONE)
        return "a fit that kept no covariance, by LINREG_COVARIANCE_NONE";
    return "this figure of a fit with a robust loss, which gives only errors and Wald tests";
}

linreg_status lr_check_figures(const lr_problem *problem, unsigned figures, unsigned needed) {
    if (needed == 0 || figures & needed)
        return LINREG_OK;
    if (figures == 0)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "a model built from known coefficients has no statistics");
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "classical inference doesn't apply to %s",
                   unsuited_fit(problem, figures));
}

linreg_status lr_check_model(const linreg_model *model, size_t target, unsigned needed) {
    LR_REQUIRE(model);
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu, from 0",
                       target, model->problem.targets);
    return lr_check_figures(&model->problem, model->figures, needed);
}

linreg_status lr_check_not_absorbed(const lr_problem *problem, const char *figures) {
    if (problem->design.absorbed.count == 0)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                   "%s need the errors of the absorbed levels, which have none: make those columns "
                   "ordinary categories",
                   figures);
}

linreg_status lr_check_not_decayed(const linreg_model *model, const char *figures) {
    if (model->effective_rows == 0)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                   "%s need whole rows, and those of a stream that has decayed count only in part",
                   figures);
}

static linreg_status check_clusters(const lr_problem *problem) {
    const size_t count = problem->design.clusters.count;
    const char *name = lr_covariance_name(problem->covariance);
    if (!lr_has_clusters(problem->covariance) && count > 0)
        return LR_FAIL(
            LINREG_ERROR_UNSUPPORTED,
            "a column of clusters needs LINREG_COVARIANCE_CLUSTER or _JACKKNIFE, but the "
            "covariance is %s",
            name);
    if (lr_has_clusters(problem->covariance) && count == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "the %s covariance needs a column of "
                       "clusters: call linreg_options_add_cluster()",
                       name);
    const size_t most = problem->covariance == LINREG_COVARIANCE_CLUSTER ? LR_MOST_CLUSTERINGS : 1;
    if (count > most)
        return LR_FAIL(
            LINREG_ERROR_LIMIT,
            "there are %zu columns of clusters, but the limit is %zu for the %s covariance", count,
            most, name);
    return LINREG_OK;
}

linreg_status lr_check_panel_is_set(const lr_design *design, const char *what) {
    if (design->is_panel)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_ARGUMENT,
                   "%s needs to know which rows are neighbours in time%s: call "
                   "linreg_options_set_panel()",
                   what, design->absorbed.count > 0 ? ", since columns are absorbed" : "");
}

linreg_status lr_check_covariance(const lr_problem *problem, unsigned figures) {
    const linreg_covariance kind = problem->covariance;
    LR_TRY(check_clusters(problem));
    if (!lr_has_lags(kind) && problem->lags > 0)
        return LR_FAIL(
            LINREG_ERROR_UNSUPPORTED,
            "lags need LINREG_COVARIANCE_NEWEY_WEST or _DRISCOLL_KRAAY, but the covariance is %s",
            lr_covariance_name(kind));
    if (kind == LINREG_COVARIANCE_DRISCOLL_KRAAY ||
        (lr_has_lags(kind) && problem->design.absorbed.count > 0))
        LR_TRY(lr_check_panel_is_set(&problem->design, lr_covariance_name(kind)));
    if (kind != LINREG_COVARIANCE_CLASSICAL && kind != LINREG_COVARIANCE_NONE &&
        !(figures & LR_GIVES_CLASSICAL))
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "the %s covariance doesn't apply to %s",
                       lr_covariance_name(kind), unsuited_fit(problem, figures));
    return lr_needs_leverages(kind) || kind == LINREG_COVARIANCE_JACKKNIFE
               ? lr_check_not_absorbed(problem, "HC2 and HC3")
               : LINREG_OK;
}

linreg_status lr_check_confidence(double level) {
    if (level > 0 && level < 1)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_ARGUMENT, "the level is %g, but must lie between 0 and 1", level);
}

linreg_status lr_open_labelled(lr_arena *arena, const linreg_model *model, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data) {
    LR_TRY(lr_open_dataset(arena, &model->problem.design, x, y, weights, data));
    LR_TRY(lr_require_rows(data));
    if (data->targets != model->problem.targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "y has %zu columns, but the model has %zu targets",
                       data->targets, model->problem.targets);
    return LINREG_OK;
}
