/* Which of the library's abilities go together. Every refusal of a pair comes from the table in
   abilities.c, and so does docs/combinations.md. */
#ifndef LR_ABILITIES_H
#define LR_ABILITIES_H

#include "terms/problem.h"

#include <linreg/options.h>
#include <stdint.h>

/* What goes with everything, such as weights, views and formulas, needs no entry. */
typedef enum {
    /* In a problem: lr_abilities_of() finds these. */
    LR_ABILITY_RIDGE,
    LR_ABILITY_L1,
    LR_ABILITY_BOUNDS,
    LR_ABILITY_EQUALITIES,
    LR_ABILITY_RANK_TOLERANCE,
    LR_ABILITY_ABSORBED,
    LR_ABILITY_INSTRUMENTS,
    LR_ABILITY_LAGS,
    LR_ABILITY_HUBER,
    LR_ABILITY_BISQUARE,
    LR_ABILITY_QUANTILE,
    LR_ABILITY_NO_COVARIANCE,
    LR_ABILITY_KNOWN_VARIANCES,
    LR_ABILITY_HC0,
    LR_ABILITY_HC1,
    LR_ABILITY_HC2,
    LR_ABILITY_HC3,
    LR_ABILITY_CLUSTERS,
    LR_ABILITY_NEWEY_WEST,
    LR_ABILITY_DRISCOLL_KRAAY,
    LR_ABILITY_JACKKNIFE,
    /* Solvers. The last is chosen by the planner, and the others by the caller. */
    LR_ABILITY_QR,
    LR_ABILITY_SVD,
    LR_ABILITY_DESCENT,
    LR_ABILITY_LSMR,
    /* Calls other than the fit in memory. */
    LR_ABILITY_STREAM,
    LR_ABILITY_DECAY,
    LR_ABILITY_SECOND_PASS, /* that refines a stream */
    LR_ABILITY_BATCH,
    LR_ABILITY_CROSS_VALIDATION,
    LR_ABILITY_LEAVE_ONE_OUT,
    LR_ABILITY_KNOWN_COEFFICIENTS,
    /* Figures that are asked of a model. */
    LR_ABILITY_TRAINING_FIGURES, /* rows, RSS, R2, means */
    LR_ABILITY_RANK,
    LR_ABILITY_ERRORS, /* with sigma, t, p, confidence intervals and Wald tests */
    LR_ABILITY_INFLATION,
    LR_ABILITY_OVERALL_TESTS, /* adjusted R2 and the overall F */
    LR_ABILITY_LIKELIHOOD,    /* with AIC and BIC */
    LR_ABILITY_DIAGNOSTICS,
    LR_ABILITY_RESIDUAL_TESTS,
    LR_ABILITY_PREDICTION_INTERVALS,
    LR_ABILITY_ABSORBED_INTERVALS, /* of either kind, at new points */
    LR_ABILITY_MARGINAL_ANOVA,
    LR_ABILITY_SEQUENTIAL_ANOVA,
    LR_ABILITY_COMPARISON,
    LR_ABILITY_COUNT
} lr_ability;

/* A set, such as LR_WITH(STREAM) | LR_WITH(DECAY). */
typedef uint64_t lr_abilities;

#define LR_WITH(name) ((lr_abilities)1 << LR_ABILITY_##name)

/* What a problem uses. A penalty is RIDGE or L1, never both. */
lr_abilities lr_abilities_of(const lr_problem *problem);

/* Empty for LINREG_SOLVER_AUTO. */
lr_abilities lr_solver_ability(linreg_solver solver);

/* Whether a set can be had at once. */
bool lr_can_combine(lr_abilities set);

/* If it can't, fails with LINREG_ERROR_UNSUPPORTED, naming a pair and the reason. */
linreg_status lr_check_abilities(lr_abilities set);

/* A row of the table: something that some abilities need, and that others don't offer. */
typedef struct {
    lr_abilities needed_by, lacking_in;
    const char *reason;
} lr_need;

/* The table, which ends with a row of zeros, and what messages call each ability. */
extern const lr_need lr_needs[];
extern const char *const lr_ability_names[LR_ABILITY_COUNT];

#endif
