#include "step/baseline.h"

#include "terms/parts.h"

/* The baseline is empty if the other levels' indicators add up to 1 in every row. Their means show
   whether that may be, and the factor whether the sum varies by more than rounding. */
static linreg_status is_baseline_empty(lr_arena *arena, const lr_reduction *reduction,
                                       const lr_design_part *part, bool *empty) {
    const lr_moments *moments = &reduction->moments;
    double share = 0, noise = 0;
    for (size_t j = part->first; j < part->first + part->count; j++)
        share += moments->columns[j].mean.hi / moments->columns[j].scale;
    *empty = false;
    if (fabs(share - 1) > 1e-9)
        return LINREG_OK;
    const size_t rows = reduction->factor.rows;
    double *sum = lr_take_zeros(arena, rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t j = part->first; j < part->first + part->count; j++) {
        const double unit = 1 / moments->columns[j].scale;
        lr_kernels()->axpy(unit, lr_col(reduction->factor, j), sum, rows);
        noise = hypot(noise, unit * lr_column_noise(moments, j, true));
    }
    *empty = sqrt(lr_kernels()->dot(sum, sum, rows)) <= noise;
    return LINREG_OK;
}

/* Whether an indicator is ever 1. Rounding may leave a trace of a mean where it isn't. */
static bool has_rows(const lr_moments *moments, size_t j) {
    return lr_column_varies(moments, j, true) ||
           moments->columns[j].mean.hi >= moments->columns[j].scale / 2;
}

void lr_mark_stand_in(const lr_design *design, size_t column, size_t level, unsigned char *states) {
    for (lr_design_part part = {0}; lr_next_part(design, &part);)
        for (size_t v = 0, stride = 1; v < part.order; v++) {
            const lr_variable variable = lr_part_variable(design, &part, v);
            const bool contrasted =
                variable.column == column && variable.coding == LR_LEVELS && variable.first == 1;
            for (size_t k = 0; contrasted && k < part.count; k++)
                if (k / stride % variable.count == level)
                    states[part.first + k] = LINREG_STATE_CONSTANT;
            stride *= variable.count;
        }
}

linreg_status lr_mark_stand_ins(lr_arena *arena, lr_system *system) {
    const lr_problem *problem = system->problem;
    const lr_design *design = &problem->design;
    const lr_moments *moments = &system->reduction.moments;
    /* A penalty or a constraint tells the levels apart, so there the baseline is part of the model.
     */
    if (design->plain || lr_is_penalised(&problem->penalty) || lr_is_constrained(problem))
        return LINREG_OK;
    for (lr_design_part part = {0}; lr_next_part(design, &part);) {
        const lr_variable variable = lr_part_variable(design, &part, 0);
        if (part.order > 1 || variable.coding != LR_LEVELS)
            continue;
        /* A baseline that has a feature of its own may still have none in an interaction. */
        const size_t own = variable.first == 0;
        bool empty = own && !has_rows(moments, part.first);
        if (!own)
            LR_TRY(is_baseline_empty(arena, &system->reduction, &part, &empty));
        if (!empty)
            continue;
        size_t level = 0;
        while (own + level + 1 < part.count && !has_rows(moments, part.first + own + level))
            level++;
        lr_mark_stand_in(design, variable.column, level, system->states);
    }
    return LINREG_OK;
}
