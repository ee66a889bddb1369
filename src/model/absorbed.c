/* The model of the within data is turned into that of the data itself. Its figures are then those
   of the model written out, and only the features have terms. */
#include "model/absorbed.h"

#include "effects/absorb.h"
#include "effects/parts.h"
#include "model/assemble.h"
#include "model/effects.h"

static double deviation_of(const lr_moments *moments, size_t j) {
    return moments->columns[j].norm / sqrt(moments->weight) / moments->columns[j].scale;
}

/* The factor's columns are features over their deviations, which are about to grow. */
static void rescale_factor(const lr_within *within, linreg_model *model) {
    const lr_mat factor = model->factor;
    for (size_t place = 0; factor.rows > 0 && place < factor.cols; place++) {
        const size_t j = model->order[place];
        if (model->states[j] == LINREG_STATE_CONSTANT)
            continue;
        const double share = model->deviations[j] / deviation_of(&within->moments, j);
        for (size_t i = 0; i < factor.rows; i++) {
            const size_t row = model->order[i];
            lr_col(factor, place)[i] *=
                place < factor.rows
                    ? share
                    : share * (deviation_of(&within->moments, row) / model->deviations[row]);
        }
    }
}

static void restore_spreads(const lr_within *within, linreg_model *model) {
    const lr_moments *moments = &within->moments;
    rescale_factor(within, model);
    for (size_t j = 0; j < moments->features + moments->targets; j++) {
        const double left = model->deviations[j], whole = deviation_of(moments, j);
        model->reported.deviations[j] = model->deviations[j] = whole;
        if (j < moments->features) {
            if (within->explained[j] && lr_column_varies(moments, j, true))
                model->states[j] = LINREG_STATE_DEPENDENT;
            continue;
        }
        lr_target_fit *fit = &model->fits[j - moments->features];
        model->effects->within[j - moments->features] = left;
        fit->explained = hypot(fit->explained, sqrt(fdim(whole, left)) * sqrt(whole + left));
    }
}

/* The deviations that are reported are those of the powers of x, without its origin. */
static linreg_status report_spreads(lr_arena *arena, const lr_training *training,
                                    linreg_model *model) {
    lr_dataset data = training->data;
    lr_moments moments;
    data.design.origins = NULL;
    LR_TRY(lr_measure(arena, &data, &training->controls.run, &moments, NULL));
    for (size_t j = 0; j < moments.features; j++)
        model->reported.deviations[j] = deviation_of(&moments, j);
    return LINREG_OK;
}

/* A node's effect on a target is that on y, less those on the features times their coefficients. */
static void combine_effects(const lr_within *within, const lr_dd *w, size_t target, lr_dd *out) {
    const size_t features = within->moments.features, stride = within->effects.stride;
    for (size_t node = 0; node < within->panel.spare; node++) {
        const double *high = within->effects.values + node * stride;
        if (!within->effects_low) {
            out[node] = lr_dd_of(high[features + target]);
            for (size_t j = 0; j < features; j++)
                out[node].hi -= w[j].hi * high[j];
            continue;
        }
        const double *low = within->effects_low + node * stride;
        out[node] = (lr_dd){high[features + target], low[features + target]};
        for (size_t j = 0; j < features; j++)
            out[node] = lr_dd_subtract(out[node], lr_dd_multiply(w[j], (lr_dd){high[j], low[j]}));
    }
}

/* Moves the effect of a column's first level in each part over to the column's parent. `moved` is
   scratch for the parts. */
static void normalise(const lr_panel *panel, size_t k, const lr_effect_column *column,
                      lr_dd *effects, lr_dd *moved) {
    const lr_panel_column *own = &panel->columns[k], *parent = &panel->columns[own->parent];
    for (size_t level = own->levels; level-- > 0;)
        if (panel->weights[own->first + level] > 0)
            moved[column->own_parts ? column->own_parts[level] : 0] = effects[own->first + level];
    for (size_t level = 0, node = own->first; level < own->levels; level++, node++)
        if (panel->weights[node] > 0)
            effects[node] = lr_dd_subtract(effects[node],
                                           moved[column->own_parts ? column->own_parts[level] : 0]);
    for (size_t level = 0, node = parent->first; level < parent->levels; level++, node++)
        if (panel->weights[node] > 0)
            effects[node] = lr_dd_add(effects[node],
                                      moved[column->own_parts ? column->parent_parts[level] : 0]);
}

/* The effects were fitted in the frame. Returns what the first column's lack of the values that the
   model keeps, and moves the intercept among the effects' constants. */
static lr_dd take_constant(const lr_within *within, const lr_solution *solution, size_t target,
                           linreg_model *model) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const lr_dd *w = solution->estimate.coefficients + target * moments->features;
    const lr_dd intercept = lr_estimate_at(&solution->estimate, moments, true, target, NULL);
    lr_dd constant = lr_dd_of(within->frame.shifts[moments->features + target]);
    for (size_t j = 0; j < moments->features; j++)
        constant =
            lr_dd_subtract(constant, lr_dd_multiply(w[j], lr_dd_of(within->frame.shifts[j])));
    model->effects->constants[target] =
        model->reported.intercepts[target] - (model->centred ? 0 : model->intercepts[target]);
    model->reported.intercepts[target] = model->intercepts[target] = 0;
    return model->centred ? lr_dd_subtract(constant, intercept) : constant;
}

static linreg_status keep_effects(const lr_within *within, const lr_solution *solution,
                                  size_t target, lr_dd *effects, linreg_model *model) {
    const lr_panel *panel = &within->panel;
    const size_t features = within->moments.features;
    const double scale = within->frame.scales[features + target];
    const lr_dd constant = take_constant(within, solution, target, model);
    combine_effects(within, solution->estimate.coefficients + target * features, target, effects);
    for (size_t place = panel->count; place-- > 1;)
        normalise(panel, panel->order[place], &model->effects->columns[panel->order[place]],
                  effects, effects + panel->spare);
    for (size_t k = 0; k < panel->count; k++) {
        const lr_effect_column *column = &model->effects->columns[k];
        double *values = column->values + target * column->levels;
        for (size_t level = 0, node = panel->columns[k].first; level < column->levels;
             level++, node++) {
            const lr_dd effect = k == 0 ? lr_dd_add(effects[node], constant) : effects[node];
            values[level] = panel->weights[node] > 0 ? effect.hi / scale : NAN;
            if (panel->weights[node] > 0 && !isfinite(values[level]))
                return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, column->column,
                                  "an effect of column %zu overflows: rescale y", column->column);
        }
    }
    return LINREG_OK;
}

static void keep_parts(const lr_within *within, lr_effects *effects) {
    const lr_panel *panel = &within->panel;
    for (size_t k = 1; k < panel->count; k++) {
        const lr_panel_column *own = &panel->columns[k], *parent = &panel->columns[own->parent];
        if (own->parts == 1)
            continue;
        lr_find_parts(panel, k, own->parent, panel->scratch);
        memcpy(effects->columns[k].own_parts, panel->scratch + own->first,
               own->levels * sizeof(uint32_t));
        memcpy(effects->columns[k].parent_parts, panel->scratch + parent->first,
               parent->levels * sizeof(uint32_t));
    }
}

static linreg_status complete_model(lr_arena *arena, const lr_training *training,
                                    const lr_within *within, const lr_solution *solution,
                                    linreg_model *model) {
    const lr_panel *panel = &within->panel;
    const lr_mark mark = lr_arena_mark(arena);
    lr_effect_column *columns = lr_take(arena, panel->count, sizeof *columns);
    /* There are no more parts than nodes that are no group. */
    lr_dd *scratch = lr_take(arena, panel->spare + panel->first_group, sizeof(lr_dd));
    LR_TRY(arena->status);
    for (size_t k = 0; k < panel->count; k++) {
        const lr_panel_column *own = &panel->columns[k];
        columns[k] =
            (lr_effect_column){.seen = own->seen, .parent = own->parent, .parts = own->parts};
    }
    LR_TRY(lr_report_part(&training->controls.run, LINREG_STAGE_REFINE, 0, 1));
    LR_TRY(lr_add_effects(model, columns));
    keep_parts(within, model->effects);
    restore_spreads(within, model);
    if (model->problem.design.origins)
        LR_TRY(report_spreads(arena, training, model));
    for (size_t target = 0; target < model->problem.targets; target++) {
        LR_TRY(lr_report_part(&training->controls.run, LINREG_STAGE_REFINE, target,
                              model->problem.targets));
        LR_TRY(keep_effects(within, solution, target, scratch, model));
    }
    lr_arena_rewind(arena, mark);
    return lr_model_find_empty_cells(model);
}

linreg_status lr_fit_absorbed(lr_arena *arena, const lr_training *training, linreg_model **model,
                              const lr_within **within) {
    lr_within *made = lr_take(arena, 1, sizeof *made);
    lr_solution solution;
    LR_TRY(arena->status);
    LR_TRY(lr_absorb(arena, training, made, &solution));
    LR_TRY(lr_report_part(&training->controls.run, LINREG_STAGE_REFINE, 0, 1));
    LR_TRY(lr_model_of_solution(&solution, model));
    *within = made;
    return lr_keep_model_if(complete_model(arena, training, made, &solution, *model), model);
}
