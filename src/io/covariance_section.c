#include "io/covariance_section.h"

static bool has_kind(const void *problem) {
    return ((const lr_problem *)problem)->covariance != LINREG_COVARIANCE_CLASSICAL;
}

static void put_kind(lr_writer *out, const void *object) {
    const lr_problem *problem = object;
    lr_put_count(out, problem->covariance);
    lr_put_count(out, problem->lags);
}

static linreg_status get_kind(lr_arena *arena, lr_reader *in, void *object) {
    (void)arena;
    lr_problem *problem = object;
    const uint64_t kind = lr_get_count(in, "covariance", UINT64_MAX);
    lr_expect_known(in, "covariance", kind, kind <= LINREG_COVARIANCE_NEWEY_WEST);
    problem->lags = lr_get_count(in, "number of lags", SIZE_MAX);
    LR_TRY(in->status);
    problem->covariance = (linreg_covariance)kind;
    return LINREG_OK;
}

const lr_section lr_covariance_section = {"COVA", true, has_kind, put_kind, get_kind};
