#include "io/penalty_section.h"

static bool has_factors(const void *problem) {
    return ((const lr_problem *)problem)->penalty.factors;
}

static void put(lr_writer *out, const void *object) {
    const lr_penalty *penalty = &((const lr_problem *)object)->penalty;
    lr_put_count(out, penalty->features);
    lr_put_reals(out, penalty->factors, penalty->features);
}

static linreg_status get(lr_arena *arena, lr_reader *in, void *object) {
    lr_penalty *penalty = &((lr_problem *)object)->penalty;
    penalty->features = lr_get_count(in, "number of penalty factors", in->left / LR_FIELD_BYTES);
    lr_expect(in, "number of penalty factors", penalty->features > 0);
    penalty->factors = lr_take(arena, penalty->features, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = 0; j < penalty->features; j++)
        penalty->factors[j] = lr_get_real(in, "penalty factor", 0, DBL_MAX);
    return in->status;
}

const lr_section lr_penalty_section = {"PENF", true, has_factors, put, get};
