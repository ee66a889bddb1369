#include "run/fit/plan.h"

#include "infer/applies.h"
#include "linalg/linalg.h"
#include "loss/loss.h"
#include "model/methods.h"
#include "terms/abilities.h"

/* A sparse x with up to NARROW features is always read in dense blocks, and one with more than WIDE
   never. In between it depends on the cost of the Gram matrix, rows * features^2: the closed
   form is far slower there than LSMR, but worth about a second for its statistics. */
enum {
    NARROW = 256,
    WIDE = 2048
};

static const double affordable = 1e11;

static bool stays_sparse(const lr_dataset *data) {
    return lr_view_is_sparse(&data->x) && data->design.plain && data->design.features > NARROW;
}

static bool prefers_lsmr(const lr_dataset *data) {
    const size_t features = data->design.features;
    const double cost = (double)data->present * (double)(features * features);
    return (lr_view_is_sparse(&data->x) && features > WIDE) ||
           (stays_sparse(data) && (features >= data->present || cost > affordable));
}

static lr_form form_for(const lr_dataset *data, const lr_method *method) {
    if (method->sparse && stays_sparse(data))
        return method->sparse;
    if (method->dense)
        return method->dense;
    return data->present > data->design.features ? LR_BY_TRIANGLE : LR_BY_ROW_SPACE;
}

linreg_status lr_plan_method(const lr_training *training, linreg_method method, lr_plan *plan) {
    const lr_dataset *data = &training->data;
    const size_t features = data->design.features;
    LR_TRY(lr_prepare_blas());
    plan->method = lr_method_of(method);
    plan->form = form_for(data, plan->method);
    if (plan->method->iterate && lr_view_is_sparse(&data->x) && !data->design.plain &&
        features > WIDE)
        return LR_FAIL(LINREG_ERROR_UNSUPPORTED,
                       "powers and categories would make this sparse x dense, with %zu features: "
                       "the limit is %d, so put their columns in x yourself",
                       features, WIDE);
    return LINREG_OK;
}

static linreg_method choose_method(const lr_training *training, bool has_origins) {
    const lr_problem *problem = &training->problem;
    if (lr_is_robust(problem))
        return lr_is_reweighted(problem) ? LINREG_METHOD_REWEIGHTING : LINREG_METHOD_INTERIOR_POINT;
    /* Equalities and origins tie the coefficients together, so none can move alone. */
    if (lr_has_l1(&problem->penalty) ? problem->constraints.equalities > 0 || has_origins
                                     : lr_is_constrained(problem))
        return LINREG_METHOD_GRAM;
    if (training->controls.solver != LINREG_SOLVER_AUTO)
        return lr_method_for(training->controls.solver)->id;
    if (lr_has_l1(&problem->penalty))
        return LINREG_METHOD_COORDINATE_DESCENT;
    return prefers_lsmr(&training->data) ? LINREG_METHOD_LSMR : LINREG_METHOD_GRAM;
}

linreg_status lr_plan_fit(const lr_training *training, lr_plan *plan) {
    const linreg_method method = choose_method(training, training->problem.design.origins);

    LR_TRY(lr_check_abilities(lr_abilities_of(&training->problem) |
                              lr_solver_ability(training->controls.solver) |
                              (method == LINREG_METHOD_LSMR ? LR_WITH(LSMR) : 0)));
    LR_TRY(lr_check_covariance(&training->problem));
    return lr_plan_method(training, method, plan);
}

/* With no more rows than features the terms are dependent, and origins cost a second fit for the
   shortest solution. So only small fits of that shape take them. */
bool lr_plan_allows_origins(const lr_training *training) {
    const lr_problem *problem = &training->problem;
    const size_t features = problem->design.features;
    return (choose_method(training, true) == LINREG_METHOD_GRAM || lr_is_robust(problem)) &&
           (training->data.present > features || features <= NARROW);
}
