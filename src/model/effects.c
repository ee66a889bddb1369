#include "model/effects.h"

#include "terms/layout.h"

#include <linreg/effects.h>
#include <stdlib.h>

/* With no memory yet, `effects` is NULL. */
static void lay_out(lr_layout *room, const lr_problem *problem, const lr_effect_column *columns) {
    const lr_design *design = &problem->design;
    const size_t count = design->absorbed.count;
    lr_effects *effects = lr_place(room, 1, sizeof *effects + count * sizeof *columns);
    double *figures = lr_place(room, 2 * problem->targets, sizeof(double));
    if (effects)
        *effects = (lr_effects){count, 0, count <= 2, figures, figures + problem->targets};
    for (size_t k = 0; k < count; k++) {
        lr_effect_column column = columns[k];
        column.column = design->absorbed.columns[k];
        column.levels = lr_levels_of(design, column.column);
        column.values = lr_place(room, column.levels * problem->targets, sizeof(double));
        if (column.parts > 1) {
            const size_t parent = design->absorbed.columns[column.parent];
            column.own_parts = lr_place(room, column.levels, sizeof(uint32_t));
            column.parent_parts = lr_place(room, lr_levels_of(design, parent), sizeof(uint32_t));
        }
        if (effects) {
            effects->columns[k] = column;
            effects->rank += column.seen - column.parts;
        }
    }
}

linreg_status lr_add_effects(linreg_model *model, const lr_effect_column *columns) {
    lr_layout room = {NULL, 0};
    lay_out(&room, &model->problem, columns);
    model->effects = lr_allocate(room.used, 1);
    if (!model->effects)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(model->effects, 0, room.used), 0};
    lay_out(&room, &model->problem, columns);
    /* Past two columns the rank is a bound, which may be more than the rows. */
    model->effects->rank = (size_t)fmin((double)model->effects->rank, model->residual_df + 1);
    model->rank += lr_absorbed_rank(model);
    model->residual_df -= (double)lr_absorbed_rank(model);
    return LINREG_OK;
}

void lr_free_effects(lr_effects *effects) {
    free(effects);
}

linreg_status linreg_model_fixed_effects(const linreg_model *model, size_t target, size_t column,
                                         double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu", target,
                       model->problem.targets);
    const lr_effects *effects = model->effects;
    for (size_t k = 0; effects && k < effects->count; k++) {
        const lr_effect_column *found = &effects->columns[k];
        if (found->column != column)
            continue;
        LR_TRY(lr_check_output("out", out, length, found->levels, 1));
        const double constant = k == 0 ? effects->constants[target] : 0;
        for (size_t level = 0; level < found->levels; level++)
            out[level] = found->values[target * found->levels + level] + constant;
        return LINREG_OK;
    }
    return LR_FAIL_AT(
        LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
        "column %zu is not absorbed: only those after a formula's | have fixed effects", column);
}
