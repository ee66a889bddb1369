#include "infer/applies.h"

#include "effects/within.h"
#include "infer/dependence.h"
#include "linalg/linalg.h"
#include "rows/entries.h"
#include "summary/reduce.h"
#include "terms/covariance_kinds.h"

#include <float.h>

/* The rows offered are the training rows if each figure agrees to this fraction. That is far more
   than any route's rounding error, and other rows seldom come so near. */
static const double same_figure = 1e-4;

/* A deviation is known only to the rounding of the values, so this share of the mean is added to
   it. */
static const double share_of_mean = 1e-10;

static lr_abilities abilities_of(const linreg_model *model) {
    lr_abilities set = lr_abilities_of(&model->problem);
    if (model->method == LINREG_METHOD_NONE)
        return set | LR_WITH(KNOWN_COEFFICIENTS);
    if (!(model->figures & LR_GIVES_RANK) && !(set & LR_WITH(L1)))
        set |= model->method == LINREG_METHOD_LSMR ? LR_WITH(LSMR) : LR_WITH(DESCENT);
    /* Files of formats 1 and 2 have no covariance for a quantile. */
    if (set & LR_WITH(QUANTILE) && !model->sandwich)
        set |= LR_WITH(NO_COVARIANCE);
    return model->effective_rows > 0 ? set | LR_WITH(DECAY) : set;
}

linreg_status lr_check_model(const linreg_model *model, size_t target, lr_abilities needed) {
    LR_REQUIRE(model);
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu, from 0",
                       target, model->problem.targets);
    const lr_abilities has = abilities_of(model);
    for (const lr_need *need = lr_needs; need->reason; need++)
        if (need->needed_by & needed && need->lacking_in & has)
            return lr_check_abilities((need->needed_by & needed) | (need->lacking_in & has));
    return LINREG_OK;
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

linreg_status lr_check_covariance(const lr_problem *problem) {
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
    return LINREG_OK;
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

/* Whether an error in a figure is no more than rounding or underflow could make. */
static bool is_small(double error, double figure) {
    return fabs(error) <= same_figure * figure + 4 * DBL_TRUE_MIN;
}

/* Other rows than the training rows would give figures that look right and mean nothing. They
   seldom have the same total weight, and the same spread about the fit's mean in each column. */
static linreg_status check_moments(const linreg_model *model, size_t target,
                                   const lr_moments *moments) {
    static const char advice[] = "pass the x, y and weights that the model was fitted to";
    const lr_design *design = &model->problem.design;
    const double mean_weight = moments->weight / (double)moments->rows / moments->weight_scale;
    if (!is_small(mean_weight - model->mean_weight, model->mean_weight))
        return LR_FAIL(LINREG_ERROR_SHAPE, "the weights don't add up as at the fit: %s", advice);
    for (size_t k = 0; k <= design->features; k++) {
        const lr_column *column = &moments->columns[k];
        const bool is_y = k == design->features;
        const size_t j = is_y ? k + target : k;
        const double offset = (column->mean.hi / column->scale - model->means[j]) +
                              (column->mean.lo / column->scale - model->means_low[j]);
        const double spread = hypot(column->norm / sqrt(moments->weight) / column->scale, offset);
        if (is_small(spread - model->deviations[j],
                     model->deviations[j] + share_of_mean * fabs(model->means[j])))
            continue;
        const size_t place = is_y ? target : lr_feature_column(design, j);
        return LR_FAIL_AT(LINREG_ERROR_SHAPE, LINREG_NOWHERE, place,
                          "column %zu of %s is not spread as at the fit: %s", place,
                          is_y ? "y" : "x", advice);
    }
    return LINREG_OK;
}

linreg_status lr_reopen_training(lr_arena *arena, const linreg_model *model, size_t target,
                                 const linreg_matrix *x, const linreg_matrix *y,
                                 const linreg_matrix *weights, lr_training *training) {
    *training = (lr_training){model->problem,
                              .controls = {.refine = true, .run = {.threads = lr_blas_threads()}}};
    LR_TRY(lr_open_labelled(arena, model, x, y, weights, &training->data));
    lr_dataset one = training->data;
    if (one.present != model->rows)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the data has %zu rows of positive weight, but the fit had %.0f",
                       one.present, (double)model->rows);
    one.first_target = target;
    one.targets = 1;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_run *run = &training->controls.run;
    lr_reduction found;
    /* Entries can't hold a level whose values are tiny beside another's. */
    const linreg_status status = lr_suits_entries(&one)
                                     ? lr_reduce_categories(arena, &one, run, &found)
                                     : LINREG_ERROR_LIMIT;
    LR_TRY(status == LINREG_ERROR_LIMIT ? lr_measure(arena, &one, run, &found.moments, NULL)
                                        : status);
    LR_TRY(check_moments(model, target, &found.moments));
    lr_arena_rewind(arena, mark);
    LR_TRY(lr_take_out_effects(arena, training));
    training->data.first_target = target;
    training->data.targets = 1;
    return LINREG_OK;
}
