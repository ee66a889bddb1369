#include "run/fit/origins.h"

#include "rows/locations.h"
#include "run/fit/plan.h"

linreg_status lr_choose_origins(lr_arena *arena, lr_training *training) {
    lr_design *design = &training->problem.design;
    if (!lr_takes_origins(&training->problem) || !lr_plan_allows_origins(training))
        return LINREG_OK;
    lr_location *locations;
    double *origins = lr_take(arena, design->columns, sizeof *origins);
    LR_TRY(lr_locate_columns(arena, &training->data, &locations));
    if (!lr_propose_origins(design, locations, origins))
        return LINREG_OK;
    LR_TRY(lr_find_lowerings(arena, design));
    lr_drop_origins(design, origins);
    for (size_t j = 0; j < design->columns; j++)
        design->origins = origins[j] != 0 ? origins : design->origins;
    training->data.design.origins = design->origins;
    training->data.design.lowerings = design->lowerings;
    training->data.design.lowering_count = design->lowering_count;
    return LINREG_OK;
}
