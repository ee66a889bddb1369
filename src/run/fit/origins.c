#include "run/fit/origins.h"

#include "rows/locations.h"
#include "run/fit/lost_powers.h"
#include "run/fit/plan.h"

/* `*enough` says that no power of a column is left without an origin that it wants. */
static linreg_status give_origins(lr_arena *arena, lr_training *training, bool *enough) {
    lr_design *design = &training->problem.design;

    lr_location *locations;
    double *origins = lr_take(arena, design->columns, sizeof *origins);
    LR_TRY(lr_locate_columns(arena, &training->data, &locations));
    *enough = !lr_propose_origins(design, locations, origins);
    if (*enough)
        return LINREG_OK;
    LR_TRY(lr_find_lowerings(arena, design));
    *enough = lr_drop_origins(design, origins) == 0;
    for (size_t j = 0; j < design->columns; j++)
        design->origins = origins[j] != 0 ? origins : design->origins;
    training->data.design.origins = design->origins;
    training->data.design.lowerings = design->lowerings;
    training->data.design.lowering_count = design->lowering_count;
    return LINREG_OK;
}

linreg_status lr_choose_origins(lr_arena *arena, lr_training *training) {
    const lr_design *design = &training->problem.design;
    bool enough = false;
    if (lr_takes_origins(&training->problem) && lr_plan_allows_origins(training))
        LR_TRY(give_origins(arena, training, &enough));
    return enough && design->derived_count + design->instruments == 0
               ? LINREG_OK
               : lr_check_powers(arena, training, NULL, 0);
}
