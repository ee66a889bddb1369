#include "refusals.h"

#include "check.h"

#include <string.h>

bool is_given(lr_abilities abilities, linreg_status status) {

    if (lr_can_combine(abilities)) {
        assert_ok(status);
        return true;
    }
    assert_fails(status, LINREG_ERROR_UNSUPPORTED, "");
    bool explained = false;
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
    case LINREG_STAT_ADJUSTED_R2:
    case LINREG_STAT_F:
    case LINREG_STAT_F_P_VALUE:
    case LINREG_STAT_CHI_SQUARE:
        return LR_WITH(OVERALL_TESTS);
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
