#include "refusals.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

/* Pairs that the table allows, but that may still be refused. */
static bool is_pending(lr_abilities set) {
    const lr_abilities robust = LR_WITH(HUBER) | LR_WITH(BISQUARE),
                       steps = LR_WITH(RIDGE) | LR_WITH(L1) | LR_WITH(BOUNDS) | LR_WITH(EQUALITIES),
                       solvers = LR_WITH(QR) | LR_WITH(SVD) | LR_WITH(DESCENT),
                       sandwiches = 2 * LR_WITH(NEWEY_WEST) - LR_WITH(HC0);
    const lr_abilities pending[][2] = {
        {LR_WITH(ABSORBED), steps | solvers | robust},
        {LR_WITH(ABSORBED), LR_WITH(HC2) | LR_WITH(HC3) | LR_WITH(LEAVE_ONE_OUT) |
                                LR_WITH(DIAGNOSTICS) | LR_WITH(PREDICTION_INTERVALS) |
                                LR_WITH(ABSORBED_INTERVALS)},
        {robust, steps | sandwiches},
        {LR_WITH(RIDGE), LR_WITH(LEAVE_ONE_OUT)},
        {LR_WITH(BATCH), ~LR_WITH(BATCH)}};
    for (size_t k = 0; k < sizeof pending / sizeof *pending; k++)
        if (set & pending[k][0] && set & pending[k][1])
            return !getenv("LINREG_NONE_PENDING");
    return false;
}

bool is_given(lr_abilities abilities, linreg_status status) {
    if (status == LINREG_ERROR_UNSUPPORTED && is_pending(abilities))
        return false;
    if (lr_can_combine(abilities)) {
        assert_ok(status);
        return true;
    }
    assert_fails(status, LINREG_ERROR_UNSUPPORTED, "");
    bool explained = !getenv("LINREG_NONE_PENDING");
    for (const lr_need *need = lr_needs; need->reason; need++)
        explained |= abilities & need->needed_by && abilities & need->lacking_in &&
                     strstr(linreg_last_error(), need->reason);
    if (!explained)
        fail_msg("the table has no such reason: %s", linreg_last_error());
    return false;
}

lr_abilities ability_of_stat(linreg_stat stat) {
    switch (stat) {
    case LINREG_STAT_ROWS:
    case LINREG_STAT_RSS:
    case LINREG_STAT_R2:
    case LINREG_STAT_CONDITION:
    case LINREG_STAT_DIGITS:
    case LINREG_STAT_ITERATIONS:
    case LINREG_STAT_R2_WITHIN:
        return LR_WITH(TRAINING_FIGURES);
    case LINREG_STAT_RANK:
        return LR_WITH(RANK);
    case LINREG_STAT_SIGMA:
    case LINREG_STAT_DF_MODEL:
    case LINREG_STAT_DF_RESIDUAL:
    case LINREG_STAT_DF_TESTS:
        return LR_WITH(ERRORS);
    default:
        return LR_WITH(LIKELIHOOD);
    }
}

lr_abilities ability_of_term_stat(int stat) {
    return stat == LINREG_TERM_ESTIMATE  ? 0
           : stat <= LINREG_TERM_P_VALUE ? LR_WITH(ERRORS)
           : stat == LINREG_TERM_VIF     ? LR_WITH(INFLATION)
                                         : LR_WITH(TRAINING_FIGURES);
}
