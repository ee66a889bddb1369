/* Where the values of t lie close together, beside their size, t^2 is a line in t but for its last
   digits. If no origin helps, a fit takes it as dependent, and so gives a flat curve. The rule that
   finds this needs to know nothing of the terms, since it tries them on other numbers.

   A fit is in doubt if a power or a product has come out dependent, or if its predictions cancel to
   a few digits. It is then made again with every number *jittered*: multiplied by a random factor
   that depends on its value alone, so that ties stay. There are three causes, and two sizes of
   jitter tell them apart.

   - An identity, too few distinct values, or too high a degree: no jitter mends the fit.
   - A coincidence in the data, such as a column that is twice another: the slightest mends it.
   - Values that lie too close together: only a jitter that spreads them out does. That is refused.
 */
#include "run/fit/lost_powers.h"

#include "effects/graph.h"
#include "rows/derived.h"
#include "run/fit/origins.h"
#include "run/fit/pipeline.h"

#include <float.h>

/* The slight jitter is far above rounding, and its square is far below. */
static const double slight_jitter = 0x1p-32, wide_jitter = 0.5;

/* Past this degree, any change of the numbers can tip the rank. So there a jitter has only mended a
   fit if it leaves a clear condition number. */
static const size_t low_degree = 5;
static const double clear_condition = 0x1p30;

/* Past the first, under 5 digits are left, and past the second under half of them. */
static const double most_cancellation = 0x1p36, half_the_digits = 0x1p26;

/* These judge a dependence with no jitter. If values differ by a share d of their size, their k-th
   power is within d^k of the span of the lower ones, and is lost at about 2^-47. So where a square
   is lost the first power cancels by about the root of that, and where a higher one is lost, those
   below it cancel by its 2/3 power or more. */
static const double before_lost_square = 0x1p22, before_lost_cube = 0x1p30;

/* Whether a design has a power or a product of numbers among its slopes, or among its features and
   instruments from the `first`. */
static bool has_curves(const lr_design *design, size_t first) {
    if (!design->powers && design->derived_count + design->instruments == 0)
        return false;
    const lr_design all = lr_with_instruments(design);
    bool any = false;
    for (lr_design_part part = {0}; lr_next_part(&all, &part);)
        any |= part.first >= first && lr_part_is_curved(&all, &part);
    for (size_t k = 0; k < design->slopes.count; k++)
        any |= lr_is_curved(design, design->slopes.items[k].column);
    return any;
}

/* What is amiss with a fit's *curves*: its powers and products of numbers. */
typedef struct {
    size_t rank;
    size_t degree; /* the highest of any curve */
    double condition;
    bool dependent, cancels;
    bool in_slopes;    /* an absorbed slope is in doubt */
    bool several;      /* the curves in doubt are not all of one column */
    size_t column;     /* of x, behind the curve that is furthest from 0 among those in doubt */
    double remoteness; /* that curve's size over its deviation */
} doubts;

static void blame(doubts *found, size_t column, double remoteness) {
    found->several |= found->remoteness > 0 && column != found->column;
    found->column = remoteness > found->remoteness ? column : found->column;
    found->remoteness = fmax(found->remoteness, remoteness);
}

/* A prediction adds up the features about their means. But an expression has been rounded before
   that, by a share of its whole size. A target is itself rounded by 2^-53 of its mean. */
static bool cancels(const linreg_model *model, size_t j, bool is_rounded, double limit) {
    const size_t features = model->problem.design.features;
    const double size =
        is_rounded ? hypot(model->means[j], model->deviations[j]) : lr_model_spread(model, j);
    bool any = false;
    for (size_t k = features; k < features + model->problem.targets; k++)
        any |= fabs(model->coefficients[(k - features) * features + j]) * size >
               limit * lr_model_spread(model, k) + 256 * fabs(model->means[k]);
    return any;
}

static doubts find_doubts(const linreg_model *model, double most_cancelling) {
    const lr_design *design = &model->problem.design;
    doubts found = {model->rank, .condition = model->condition};
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        found.degree = lr_max(found.degree, lr_part_degree(design, &part));
        if (!lr_part_is_curved(design, &part))
            continue;
        bool is_rounded = false;
        size_t column = 0;
        for (size_t v = 0; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            is_rounded |= variable.column >= design->columns;
            column =
                variable.coding == LR_LEVELS ? column : lr_first_input(design, variable.column);
        }
        const lr_variable first = lr_part_variable(design, &part, 0);
        const bool starts_straight = part.order == 1 && first.first == 1 && !is_rounded;
        for (size_t j = part.first + starts_straight; j < part.first + part.count; j++) {
            const bool dependent =
                model->states[j] != LINREG_STATE_INDEPENDENT && model->deviations[j] > 0;
            const bool cancelling = cancels(model, j, is_rounded, most_cancelling);
            found.dependent |= dependent;
            found.cancels |= cancelling;
            if (dependent || cancelling)
                blame(&found, column, hypot(1, model->means[j] / model->deviations[j]));
        }
    }
    return found;
}

bool lr_curves_cancel(const linreg_model *model) {
    return find_doubts(model, half_the_digits).cancels;
}

/* A model shows neither the rank nor the coefficients of its absorbed slopes. So curves that have
   been rounded are always in doubt, and are taken to cancel by the square of their remoteness. */
static linreg_status doubt_slopes(lr_arena *arena, const lr_dataset *data, doubts *found) {
    lr_graph graph = {0};
    if (data->design.slopes.count > 0)
        LR_TRY(lr_list_absorbed(arena, &data->design, &graph));
    for (size_t k = 0; k < graph.count; k++) {
        if (!graph.terms[k].is_rounded)
            continue;
        const lr_location at = lr_locate_column(data, graph.terms[k].slope);
        const double remoteness = at.spread > 0 ? hypot(1, at.centre / at.spread) : 1;
        found->dependent = found->in_slopes = true;
        found->cancels |=
            data->design.slopes.count > 1 && remoteness * remoteness > most_cancellation;
        blame(found, lr_first_input(&data->design, graph.terms[k].slope), remoteness);
    }
    return LINREG_OK;
}

static linreg_status refuse(const lr_design *design, size_t column) {
    char text[LR_COLUMN_TEXT];
    return LR_FAIL_AT(LINREG_ERROR_DEPENDENT, LINREG_NOWHERE, column,
                      "the values in %s of x lie so close together, beside their size, that "
                      "rounding would decide the fit of its powers and products: centre it, or use "
                      "poly()",
                      lr_column_text(design, column, text));
}

/* The least squares or ridge that shows what rounding does to a problem. The lasso leaves out a
   direction whose penalty is steeper than the residual can be, and so forbids what a ridge of
   (its factor / the target's length)^2 does. Without a penalty it needs no moments. */
static lr_problem stand_in(const lr_problem *problem, const lr_moments *moments) {
    lr_problem plain = {lr_with_instruments(&problem->design), problem->targets, problem->penalty,
                        problem->rank_tolerance, .covariance = LINREG_COVARIANCE_NONE};
    if (!lr_has_l1(&problem->penalty))
        return plain;
    double length = DBL_MIN;
    for (size_t k = moments->features; k < moments->features + moments->targets; k++)
        length = fmax(length, lr_column_length(moments, k, problem->design.intercept) /
                                  moments->columns[k].scale);
    const double lasso = problem->penalty.alpha * problem->penalty.l1_ratio / length;
    plain.penalty.alpha = fmin(problem->penalty.alpha * (1 - problem->penalty.l1_ratio) +
                                   moments->weight * lasso * lasso,
                               DBL_MAX);
    plain.penalty.l1_ratio = 0;
    return plain;
}

/* Whether a ridge outweighs the rounding of every curve, as all but the slightest do. */
static bool outweighs_rounding(const lr_problem *ridge, const lr_moments *moments) {
    const lr_design *design = &ridge->design;
    bool all = design->slopes.count == 0;
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t j = part.first; j < part.first + part.count; j++)
            all &= !lr_part_is_curved(design, &part) ||
                   most_cancellation * sqrt(lr_ridge_factor(ridge, moments, j)) >=
                       lr_column_length(moments, j, false);
    return all;
}

/* A fit that can't be made has a rank of 0, and so shows nothing. */
static linreg_status try_fit(lr_arena *arena, lr_training training, double jitter, doubts *found) {
    linreg_model *model;
    *found = (doubts){0};
    if (jitter > 0)
        LR_TRY(lr_jitter(arena, jitter, &training.data));
    const linreg_status status = lr_fit(arena, &training, &model);
    if (status == LINREG_OK)
        *found = find_doubts(model, most_cancellation);
    linreg_model_free(model);
    return status == LINREG_ERROR_MEMORY || status == LINREG_ERROR_CANCELLED ? status : LINREG_OK;
}

/* `model` is the training's fit, or NULL. It serves as the plain fit if it is one. A caller who
   sets a tolerance for the rank has asked to lose more than rounding does. */
static linreg_status check(lr_arena *arena, const lr_training *given, const linreg_model *model) {
    const lr_problem *problem = &given->problem;
    const bool has_states =
        model && model->figures & LR_GIVES_RANK && !lr_has_l1(&problem->penalty);
    doubts own = has_states ? find_doubts(model, most_cancellation) : (doubts){0}, wide, slight;
    if (problem->rank_tolerance > 0 ||
        (has_states && !own.dependent && !own.cancels &&
         !has_curves(&problem->design, problem->design.features - problem->design.endogenous)))
        return LINREG_OK;
    const bool is_stand_in = has_states && !lr_is_constrained(problem) && !lr_is_robust(problem) &&
                             !problem->design.instruments;
    const bool measures = !is_stand_in && lr_is_penalised(&problem->penalty);
    lr_moments moments = {0};
    if (measures)
        LR_TRY(lr_measure(arena, &given->data, &given->controls.run, &moments, NULL));
    lr_training plain = {
        stand_in(problem, &moments), {.refine = true, .run = given->controls.run}, given->data};
    plain.data.design = lr_with_instruments(&given->data.design);
    if (measures && outweighs_rounding(&plain.problem, &moments))
        return LINREG_OK;
    if (!is_stand_in)
        LR_TRY(try_fit(arena, plain, 0, &own));
    own.dependent &= own.rank < given->data.present; /* or the fit goes through every row */
    doubts all = own;
    LR_TRY(doubt_slopes(arena, &plain.data, &all));
    if (own.rank == 0 || (!all.dependent && !all.cancels))
        return LINREG_OK;

    /* The wide jitter must gain a rank, or where the doubt is cancellation, keep it. */
    LR_TRY(try_fit(arena, plain, wide_jitter, &wide));
    if (wide.rank + all.cancels <= own.rank ||
        (own.degree > low_degree && wide.condition > clear_condition))
        return LINREG_OK;

    LR_TRY(try_fit(arena, plain, slight_jitter, &slight));
    const bool eased = own.cancels && !slight.cancels;
    const bool independent = slight.rank >= wide.rank || (!slight.dependent && !all.in_slopes);
    const bool wholly = independent && (eased || !all.cancels);
    /* The square of a coincidence among several columns takes the wide jitter too. */
    const bool mended = (slight.rank > own.rank || eased) && (wholly || own.several);
    return mended ? LINREG_OK : refuse(&plain.problem.design, all.column);
}

/* Instruments that rounding has lost identify nothing, which is the only sign that they give. */
linreg_status lr_check_fitted_powers(lr_arena *arena, const lr_training *training,
                                     linreg_status status, linreg_model **model) {
    if ((status != LINREG_OK && status != LINREG_ERROR_UNDEFINED) ||
        !has_curves(&training->problem.design, 0))
        return status;
    const lr_mark mark = lr_arena_mark(arena);
    LR_TRY(lr_keep_model_if(check(arena, training, *model), model));
    lr_arena_rewind(arena, mark);
    return status;
}

linreg_status lr_check_powers(lr_arena *arena, const lr_training *training, const double *alphas,
                              size_t count) {
    lr_training least = *training;
    for (size_t k = 0; k < count; k++)
        least.problem.penalty.alpha = fmin(least.problem.penalty.alpha, alphas[k]);
    return lr_check_fitted_powers(arena, &least, LINREG_OK, &(linreg_model *){NULL});
}

/* Nothing can be jittered, so a dependence is judged by the terms that remain. */
linreg_status lr_check_summed_powers(lr_arena *arena, const lr_solution *solution) {
    const lr_problem *problem = solution->system.problem;
    const lr_reduction *reduction = &solution->system.reduction;
    if (!has_curves(&problem->design, 0))
        return LINREG_OK;
    const lr_problem plain = stand_in(problem, &reduction->moments);
    lr_solution other;
    linreg_model *model;
    if (outweighs_rounding(&plain, &reduction->moments))
        return LINREG_OK;
    if (lr_has_l1(&problem->penalty) || lr_is_constrained(problem)) {
        LR_TRY(lr_solve(arena, reduction, &plain, &other));
        solution = &other;
    }
    LR_TRY(lr_model_of_solution(solution, &model));
    const doubts found = find_doubts(model, most_cancellation);
    bool lost = found.remoteness > before_lost_square ||
                found.remoteness * model->condition > before_lost_cube;
    linreg_model_free(model);
    const lr_system *system = &solution->system;
    for (size_t k = 0; found.dependent && k < lr_min(system->basic, system->factor.rows); k++) {
        const lr_design_part part = lr_part_of_feature(&problem->design, system->order[k]);
        lost |= before_lost_square * fabs(lr_col(system->factor, k)[k]) < 1 &&
                !lr_part_is_curved(&problem->design, &part);
    }
    return found.cancels || (found.dependent && lost) ? refuse(&problem->design, found.column)
                                                      : LINREG_OK;
}
