/* A set of abilities is refused if one of them needs something that another doesn't offer. Each row
   of the table is one such need. Any pair that no row holds works, by composition. */
#include "terms/abilities.h"

_Static_assert(LR_ABILITY_COUNT <= 64, "a set of abilities is 64 bits");

const char *const lr_ability_names[LR_ABILITY_COUNT] = {
    [LR_ABILITY_RIDGE] = "ridge",
    [LR_ABILITY_L1] = "an L1 penalty",
    [LR_ABILITY_BOUNDS] = "bounds",
    [LR_ABILITY_EQUALITIES] = "equalities",
    [LR_ABILITY_RANK_TOLERANCE] = "a rank tolerance",
    [LR_ABILITY_ABSORBED] = "absorbed columns",
    [LR_ABILITY_INSTRUMENTS] = "instruments",
    [LR_ABILITY_LAGS] = "lag() and diff()",
    [LR_ABILITY_HUBER] = "Huber's loss",
    [LR_ABILITY_BISQUARE] = "the bisquare loss",
    [LR_ABILITY_QUANTILE] = "the quantile loss",
    [LR_ABILITY_NO_COVARIANCE] = "LINREG_COVARIANCE_NONE",
    [LR_ABILITY_KNOWN_VARIANCES] = "known variances",
    [LR_ABILITY_HC0] = "HC0",
    [LR_ABILITY_HC1] = "HC1",
    [LR_ABILITY_HC2] = "HC2",
    [LR_ABILITY_HC3] = "HC3",
    [LR_ABILITY_CLUSTERS] = "clustered errors",
    [LR_ABILITY_NEWEY_WEST] = "Newey-West",
    [LR_ABILITY_DRISCOLL_KRAAY] = "Driscoll-Kraay",
    [LR_ABILITY_JACKKNIFE] = "the jackknife",
    [LR_ABILITY_QR] = "LINREG_SOLVER_QR",
    [LR_ABILITY_SVD] = "LINREG_SOLVER_SVD",
    [LR_ABILITY_DESCENT] = "gradient descent",
    [LR_ABILITY_LSMR] = "LSMR",
    [LR_ABILITY_STREAM] = "a stream",
    [LR_ABILITY_DECAY] = "a stream that has decayed",
    [LR_ABILITY_SECOND_PASS] = "refining a stream",
    [LR_ABILITY_BATCH] = "a batch",
    [LR_ABILITY_CROSS_VALIDATION] = "cross-validation",
    [LR_ABILITY_LEAVE_ONE_OUT] = "leave-one-out",
    [LR_ABILITY_KNOWN_COEFFICIENTS] = "known coefficients",
    [LR_ABILITY_TRAINING_FIGURES] = "statistics of the training data",
    [LR_ABILITY_RANK] = "the rank",
    [LR_ABILITY_ERRORS] = "standard errors and tests",
    [LR_ABILITY_INFLATION] = "variance inflation",
    [LR_ABILITY_OVERALL_TESTS] = "the overall statistics",
    [LR_ABILITY_LIKELIHOOD] = "the likelihood",
    [LR_ABILITY_DIAGNOSTICS] = "row diagnostics",
    [LR_ABILITY_RESIDUAL_TESTS] = "tests of the residuals",
    [LR_ABILITY_PREDICTION_INTERVALS] = "prediction intervals",
    [LR_ABILITY_ABSORBED_INTERVALS] = "intervals at new points with absorbed columns",
    [LR_ABILITY_MARGINAL_ANOVA] = "marginal analysis of variance",
    [LR_ABILITY_SEQUENTIAL_ANOVA] = "sequential analysis of variance",
    [LR_ABILITY_COMPARISON] = "comparing two fits"};

#define PENALTIES (LR_WITH(RIDGE) | LR_WITH(L1))
#define CONSTRAINTS (LR_WITH(BOUNDS) | LR_WITH(EQUALITIES))
#define M_ESTIMATORS (LR_WITH(HUBER) | LR_WITH(BISQUARE))
#define LOSSES (M_ESTIMATORS | LR_WITH(QUANTILE))
#define SANDWICHES                                                                                 \
    (LR_WITH(HC0) | LR_WITH(HC1) | LR_WITH(HC2) | LR_WITH(HC3) | LR_WITH(CLUSTERS) |               \
     LR_WITH(NEWEY_WEST) | LR_WITH(DRISCOLL_KRAAY) | LR_WITH(JACKKNIFE))
#define CHOSEN_SOLVERS (LR_WITH(QR) | LR_WITH(SVD) | LR_WITH(DESCENT))
#define ANOVA (LR_WITH(MARGINAL_ANOVA) | LR_WITH(SEQUENTIAL_ANOVA))
#define LEAST_SQUARES_FIGURES                                                                      \
    (LR_WITH(OVERALL_TESTS) | LR_WITH(LIKELIHOOD) | LR_WITH(DIAGNOSTICS) |                         \
     LR_WITH(RESIDUAL_TESTS) | LR_WITH(PREDICTION_INTERVALS) | ANOVA | LR_WITH(COMPARISON))
#define INFERRED_FIGURES (LR_WITH(ERRORS) | LR_WITH(INFLATION) | LEAST_SQUARES_FIGURES)
#define INFERENCE (LR_WITH(KNOWN_VARIANCES) | SANDWICHES | INFERRED_FIGURES)

const lr_need lr_needs[] = {
    /* Finding the coefficients. */
    {LR_WITH(L1), CHOSEN_SOLVERS,
     "the penalty has no gradient at 0 and needs coordinate descent, so leave the solver at "
     "LINREG_SOLVER_AUTO"},
    {CONSTRAINTS | LOSSES, CHOSEN_SOLVERS,
     "that solver takes only least squares or ridge, so leave the solver at LINREG_SOLVER_AUTO"},
    {PENALTIES | CONSTRAINTS, LR_WITH(QUANTILE),
     "the quantile loss is solved as a linear programme in free, unpenalised coefficients"},
    {LR_WITH(ABSORBED), LR_WITH(QUANTILE),
     "taking out the levels' means changes a quantile's solution, so name those columns before the "
     "|, as factor(column)"},
    {CONSTRAINTS, LR_WITH(RANK_TOLERANCE),
     "a constraint may need a direction that the tolerance would drop"},

    {LR_WITH(INSTRUMENTS),
     PENALTIES | CONSTRAINTS | LOSSES | CHOSEN_SOLVERS | LR_WITH(LSMR) | LR_WITH(RANK_TOLERANCE),
     "both stages are plain least squares, from one factor of the rows"},

    /* Calls. */
    {LR_WITH(INSTRUMENTS), LR_WITH(STREAM), "a stream keeps no instruments"},
    {LR_WITH(INSTRUMENTS), LR_WITH(KNOWN_COEFFICIENTS), "only a fit uses instruments"},
    {LOSSES | SANDWICHES, LR_WITH(STREAM),
     "that needs every row's residual, and a stream keeps no rows"},
    {CHOSEN_SOLVERS, LR_WITH(STREAM),
     "that solver needs all the rows at once, so only LINREG_SOLVER_AUTO can stream"},
    {LR_WITH(ABSORBED), LR_WITH(STREAM),
     "a stream's size would grow with the levels, so describe the column as a category, before the "
     "|"},
    {LR_WITH(LAGS), LR_WITH(STREAM),
     "an earlier row may be in another chunk, and a stream keeps no rows"},
    {LR_WITH(SECOND_PASS), LR_WITH(DECAY), "the stream doesn't know what each row weighs now"},
    {LR_WITH(ABSORBED), LR_WITH(KNOWN_COEFFICIENTS), "only a fit can give the levels' effects"},
    {LR_WITH(LEAVE_ONE_OUT), LR_WITH(L1) | LR_WITH(BOUNDS) | LOSSES,
     "such a fit isn't linear in y, so it has no leverages: use linreg_cross_validate(), with as "
     "many folds as rows"},

    /* Inference. */
    {LR_WITH(TRAINING_FIGURES) | LR_WITH(RANK) | INFERRED_FIGURES, LR_WITH(KNOWN_COEFFICIENTS),
     "a model that was not fitted has no statistics"},
    {INFERENCE, PENALTIES, "a penalised fit's coefficients are biased"},
    {INFERENCE, LR_WITH(BOUNDS), "estimates are not normal near a bound"},
    {LR_WITH(HC2) | LR_WITH(HC3), LR_WITH(QUANTILE), "a quantile fit has no leverages"},
    {LR_WITH(JACKKNIFE), LOSSES,
     "such a fit isn't linear in y, so it would need a refit for each cluster"},
    {INFERENCE | LR_WITH(RANK) | LR_WITH(LEAVE_ONE_OUT), LR_WITH(DESCENT) | LR_WITH(LSMR),
     "an iterative fit has no factor of the data, and so no leverages, rank or covariance"},
    {LR_WITH(RANK), LR_WITH(L1), "such a fit factors only the features that it keeps, if any"},
    {INFERRED_FIGURES, LR_WITH(NO_COVARIANCE), "the fit kept no covariance"},
    {LR_WITH(KNOWN_VARIANCES), LOSSES,
     "a robust loss estimates the scale of its covariance from the residuals"},
    {LEAST_SQUARES_FIGURES, LOSSES,
     "that is a figure of least squares, and a robust loss gives only errors and Wald tests"},
    {LR_WITH(HC2) | LR_WITH(HC3) | LR_WITH(JACKKNIFE) | LR_WITH(LEAVE_ONE_OUT) |
         LR_WITH(DIAGNOSTICS),
     LR_WITH(INSTRUMENTS),
     "a row counts in both stages, so no leverage says what leaving it out would do"},
    {LR_WITH(LIKELIHOOD) | LR_WITH(INFLATION) | LR_WITH(RESIDUAL_TESTS) |
         LR_WITH(PREDICTION_INTERVALS) | ANOVA | LR_WITH(COMPARISON),
     LR_WITH(INSTRUMENTS),
     "that needs residuals that are orthogonal to the features, so use linreg_model_test()"},
    {LR_WITH(PREDICTION_INTERVALS), SANDWICHES, "a sandwich leaves a new row's variance unknown"},
    {LR_WITH(ABSORBED_INTERVALS), SANDWICHES | M_ESTIMATORS,
     "that covariance is not kept for the absorbed effects"},
    {LR_WITH(SEQUENTIAL_ANOVA) | LR_WITH(COMPARISON), SANDWICHES,
     "sums of squares give only the classical test, so under a sandwich use LINREG_ANOVA_MARGINAL "
     "or linreg_model_test()"},
    {LR_WITH(INFLATION) | ANOVA, LR_WITH(EQUALITIES),
     "that drops terms from the model, which an equality may not allow"},
    {LR_WITH(RESIDUAL_TESTS), LR_WITH(EQUALITIES),
     "they assume residuals that are orthogonal to every feature"},
    {LR_WITH(DIAGNOSTICS) | LR_WITH(RESIDUAL_TESTS) | LR_WITH(COMPARISON), LR_WITH(DECAY),
     "that needs whole rows, and decayed rows count only in part"},
    {0, 0, NULL}};

lr_abilities lr_solver_ability(linreg_solver solver) {
    static const lr_abilities of[] = {[LINREG_SOLVER_QR] = LR_WITH(QR),
                                      [LINREG_SOLVER_SVD] = LR_WITH(SVD),
                                      [LINREG_SOLVER_GRADIENT_DESCENT] = LR_WITH(DESCENT),
                                      [LINREG_SOLVER_SGD] = LR_WITH(DESCENT)};
    return of[solver];
}

static lr_abilities loss_ability(linreg_loss loss) {
    static const lr_abilities of[] = {[LINREG_LOSS_HUBER] = LR_WITH(HUBER),
                                      [LINREG_LOSS_BISQUARE] = LR_WITH(BISQUARE),
                                      [LINREG_LOSS_QUANTILE] = LR_WITH(QUANTILE)};
    return of[loss];
}

static lr_abilities covariance_ability(linreg_covariance covariance) {
    static const lr_abilities of[] = {[LINREG_COVARIANCE_NONE] = LR_WITH(NO_COVARIANCE),
                                      [LINREG_COVARIANCE_KNOWN] = LR_WITH(KNOWN_VARIANCES),
                                      [LINREG_COVARIANCE_HC0] = LR_WITH(HC0),
                                      [LINREG_COVARIANCE_HC1] = LR_WITH(HC1),
                                      [LINREG_COVARIANCE_HC2] = LR_WITH(HC2),
                                      [LINREG_COVARIANCE_HC3] = LR_WITH(HC3),
                                      [LINREG_COVARIANCE_CLUSTER] = LR_WITH(CLUSTERS),
                                      [LINREG_COVARIANCE_NEWEY_WEST] = LR_WITH(NEWEY_WEST),
                                      [LINREG_COVARIANCE_DRISCOLL_KRAAY] = LR_WITH(DRISCOLL_KRAAY),
                                      [LINREG_COVARIANCE_JACKKNIFE] = LR_WITH(JACKKNIFE)};
    return of[covariance];
}

lr_abilities lr_abilities_of(const lr_problem *problem) {
    lr_abilities set = loss_ability(problem->loss.kind) | covariance_ability(problem->covariance);
    if (lr_is_penalised(&problem->penalty))
        set |= lr_has_l1(&problem->penalty) ? LR_WITH(L1) : LR_WITH(RIDGE);
    if (problem->constraints.bounded)
        set |= LR_WITH(BOUNDS);
    if (problem->constraints.equalities > 0)
        set |= LR_WITH(EQUALITIES);
    if (problem->rank_tolerance > 0)
        set |= LR_WITH(RANK_TOLERANCE);
    if (problem->design.absorbed.count > 0)
        set |= LR_WITH(ABSORBED);
    if (problem->design.instrument_parts > 0)
        set |= LR_WITH(INSTRUMENTS);
    if (problem->design.has_lags)
        set |= LR_WITH(LAGS);
    return set;
}

/* It takes two abilities to be refused, and most fits have fewer. */
static const lr_need *first_unmet(lr_abilities set) {
    for (const lr_need *need = lr_needs; set & (set - 1) && need->reason; need++)
        if (set & need->needed_by && set & need->lacking_in)
            return need;
    return NULL;
}

bool lr_can_combine(lr_abilities set) {
    return first_unmet(set) == NULL;
}

static const char *first_name(lr_abilities set) {
    return lr_ability_names[__builtin_ctzll(set)];
}

linreg_status lr_check_abilities(lr_abilities set) {
    const lr_need *need = first_unmet(set);
    if (!need)
        return LINREG_OK;
    return LR_FAIL(LINREG_ERROR_UNSUPPORTED, "%s can't go with %s: %s",
                   first_name(set & need->needed_by), first_name(set & need->lacking_in),
                   need->reason);
}

linreg_status lr_check_problem(const lr_problem *problem) {
    const size_t left = problem->design.left.count;
    if (left > 0 && left != problem->targets)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "there are %zu targets, but the formula's left side has %zu",
                       problem->targets, left);
    const lr_constraints *constraints = &problem->constraints;
    if (constraints->values && constraints->features != problem->design.features)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "the bounds and equalities are for %zu features, but the model has %zu",
                       constraints->features, problem->design.features);
    if (problem->penalty.factors && problem->penalty.features != problem->design.features)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "there are %zu penalty factors, but the model has %zu features",
                       problem->penalty.features, problem->design.features);
    return lr_check_abilities(lr_abilities_of(problem));
}
