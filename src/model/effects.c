#include "model/effects.h"

#include "rows/variables.h"
#include "terms/layout.h"

#include <linreg/effects.h>
#include <stdlib.h>

enum {
    RUN = 256 /* rows that are predicted together */
};

/* With no memory yet, it only measures the room. */
static void lay_out(lr_layout *room, const lr_problem *problem, const lr_absorbed_term *terms,
                    bool has_probe) {
    const size_t count = lr_list_absorbed(&problem->design, NULL), targets = problem->targets;
    lr_effects *effects = lr_place(room, 1, sizeof *effects);
    lr_effect_column *columns = lr_place(room, count, sizeof *columns);
    double *figures = lr_place(room, 2 * targets, sizeof(double));
    double *probe = has_probe ? lr_place(room, problem->design.features + 1, sizeof(double)) : NULL;
    if (effects)
        *effects =
            (lr_effects){count, columns, 0, true, figures, figures + targets, .probe = probe};
    for (size_t k = 0; k < count; k++) {
        const size_t levels = terms[k].levels;
        lr_effect_column column = {
            terms[k], .values = lr_place(room, levels * (targets + has_probe), sizeof(double))};
        column.term.centres =
            lr_is_slope(&terms[k]) ? lr_place(room, levels, sizeof(double)) : NULL;
        if (terms[k].parts > 1) {
            column.own_parts = lr_place(room, levels, sizeof(uint32_t));
            column.parent_parts = lr_place(room, terms[terms[k].parent].levels, sizeof(uint32_t));
        }
        if (effects)
            columns[k] = column;
    }
}

linreg_status lr_add_effects(linreg_model *model, const lr_absorbed_term *terms, size_t rank,
                             bool has_probe) {
    lr_layout room = {NULL, 0};
    lay_out(&room, &model->problem, terms, has_probe);
    lr_effects *effects = model->effects = lr_allocate(room.used, 1);
    if (!effects)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(effects, 0, room.used), 0};
    lay_out(&room, &model->problem, terms, has_probe);
    effects->rank = rank;
    if (model->figures & LR_GIVES_RANK) /* a bound may be more than the rows */
        effects->rank = (size_t)fmin((double)effects->rank,
                                     model->residual_df + model->problem.design.intercept);
    model->rank += lr_absorbed_rank(model);
    model->residual_df -= (double)lr_absorbed_rank(model);
    return LINREG_OK;
}

void lr_free_effects(lr_effects *effects) {
    free(effects);
}

/* Reads a term's levels. A row whose levels in it and its parent lie in different parts has none.
 */
static void read_levels(const lr_effects *effects, const lr_effect_column *column,
                        const lr_dataset *data, size_t first, size_t count, uint32_t *levels) {
    uint32_t parents[RUN];
    lr_read_term_levels(data, &column->term, first, count, levels);
    if (!column->own_parts)
        return;
    lr_read_term_levels(data, &effects->columns[column->term.parent].term, first, count, parents);
    for (size_t i = 0; i < count; i++)
        if (levels[i] != LR_NO_LEVEL && parents[i] != LR_NO_LEVEL &&
            column->own_parts[levels[i]] != column->parent_parts[parents[i]])
            levels[i] = LR_NO_LEVEL;
}

/* A slope that no row has settled is NaN, and yet adds nothing at its level's one number. */
static void add_column(const linreg_model *model, const lr_effect_column *column,
                       const lr_dataset *data, size_t first, size_t count, double *out) {
    const size_t targets = model->problem.targets;
    const double *centres = column->term.centres;
    uint32_t levels[RUN];
    double numbers[RUN];
    read_levels(model->effects, column, data, first, count, levels);
    if (centres)
        lr_view_read_column(&data->x, column->term.slope, first, count, numbers);
    for (size_t target = 0; target < targets; target++) {
        const double *values =
            column->values + (model->effects->first_target + target) * column->term.levels;
        for (size_t i = 0; i < count; i++) {
            const uint32_t level = levels[i];
            if (level == LR_NO_LEVEL || !centres)
                out[i * targets + target] += level == LR_NO_LEVEL ? NAN : values[level];
            else if (numbers[i] != centres[level])
                out[i * targets + target] += values[level] * (numbers[i] - centres[level]);
        }
    }
}

void lr_predict_effects(const linreg_model *model, const lr_dataset *data, size_t first,
                        size_t count, double *out) {
    for (size_t done = 0; model->effects && done < count; done += RUN)
        for (size_t k = 0; k < model->effects->count; k++)
            add_column(model, &model->effects->columns[k], data, first + done,
                       lr_min(RUN, count - done), out + done * model->problem.targets);
}

linreg_status lr_blank_open_rows(const linreg_model *model, const lr_dataset *data, size_t first,
                                 size_t count, double *out) {
    if (!model->effects || !model->effects->probe)
        return LINREG_OK;
    const size_t targets = model->problem.targets;
    lr_effects effects = *model->effects;
    lr_target_fit fit = {.at_means = effects.probe[model->problem.design.features]};
    linreg_model probe = *model;
    probe.problem.targets = 1;
    probe.coefficients = effects.probe;
    probe.centred = true;
    probe.fits = &fit;
    probe.effects = &effects;
    probe.empty_cells = NULL;
    effects.probe = NULL;
    effects.first_target = targets;
    for (size_t done = 0; done < count; done += RUN) {
        double values[RUN];
        const size_t rows = lr_min(RUN, count - done);
        LR_TRY(lr_predict_rows(&probe, data, first + done, rows, values));
        for (size_t i = 0; i < rows; i++)
            if (fabs(values[i]) > effects.tolerance)
                lr_kernels()->fill(NAN, out + (done + i) * targets, targets);
    }
    return LINREG_OK;
}

/* A constant is given where its column's slopes have numbers of 0. */
static linreg_status write_effects(const linreg_model *model, size_t target, size_t k, double *out,
                                   size_t length) {
    const lr_effects *effects = model->effects;
    const lr_effect_column *own = &effects->columns[k], *end = effects->columns + effects->count;
    const size_t levels = own->term.levels;
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu", target,
                       model->problem.targets);
    LR_TRY(lr_check_output("out", out, length, levels, 1));
    const bool constant = !lr_is_slope(&own->term);
    for (size_t level = 0; level < levels; level++) {
        out[level] = own->values[target * levels + level];
        for (const lr_effect_column *slope = own + 1;
             constant && slope < end && slope->term.column == own->term.column; slope++)
            if (!isnan(slope->values[target * levels + level]))
                out[level] -= slope->values[target * levels + level] * slope->term.centres[level];
        out[level] += constant && own->term.parts == 0 ? effects->constants[target] : 0;
    }
    return LINREG_OK;
}

linreg_status linreg_model_fixed_effects(const linreg_model *model, size_t target, size_t column,
                                         double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    for (size_t k = 0; model->effects && column != LINREG_NOWHERE && k < model->effects->count; k++)
        if (model->effects->columns[k].term.column == column &&
            !lr_is_slope(&model->effects->columns[k].term))
            return write_effects(model, target, k, out, length);
    return LR_FAIL_AT(
        LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
        "column %zu is not absorbed: only those after a formula's | have fixed effects", column);
}
