#include "model/effects.h"

#include "effects/inference.h"
#include "rows/variables.h"
#include "terms/layout.h"

#include <linreg/effects.h>
#include <stdio.h>

enum {
    RUN = 256 /* rows that are predicted together */
};

/* "firm", or for a slope "firm[[t]]". */
static const char *place_name(lr_layout *room, const lr_design *design,
                              const lr_absorbed_term *term) {
    char ids[2][LR_ID_TEXT];
    const bool slope = lr_is_slope(term);
    const char *column =
        term->column == LINREG_NOWHERE ? "" : lr_column_name(design, term->column, ids[0]);
    const char *number = slope ? lr_column_name(design, term->slope, ids[1]) : "";
    const size_t length = strlen(column) + strlen(number) + sizeof "[[]]";
    char *name = lr_place(room, length, 1);
    if (name)
        (void)snprintf(name, length, "%s%s%s%s", column, slope ? "[[" : "", number,
                       slope ? "]]" : "");
    return name;
}

static lr_panel_cells place_cells(lr_layout *room, const lr_panel *panel, size_t count) {
    lr_panel_cells cells = {panel->cells.groups, panel->cells.block, .others = panel->cells.others};
    bool sloped = false;
    for (size_t k = 0; k < panel->count; k++)
        sloped |= lr_is_slope(&panel->terms[k]);
    cells.inverses = lr_place(room, cells.groups * cells.block * cells.block, sizeof(double));
    cells.starts = lr_place(room, cells.groups + 1, sizeof(size_t));
    cells.nodes = lr_place(room, count * cells.others, sizeof(uint32_t));
    cells.weights = lr_place(room, count, sizeof(double));
    cells.values = sloped ? lr_place(room, count * panel->count, sizeof(double)) : NULL;
    return cells;
}

/* With no memory yet, it only measures the room. */
static void lay_out(lr_layout *room, const lr_problem *problem, const lr_panel *panel,
                    lr_effects_shape shape) {
    const lr_absorbed_term *terms = panel->terms;
    const size_t count = panel->count, targets = problem->targets;
    const size_t width = lr_effect_width(problem, shape.has_probe, shape.weight);
    lr_effects *effects = lr_place(room, 1, sizeof *effects);
    lr_effect_column *columns = lr_place(room, count, sizeof *columns);
    double *figures = lr_place(room, 2 * targets, sizeof(double));
    double *probe =
        shape.has_probe ? lr_place(room, problem->design.features + 1, sizeof(double)) : NULL;
    const lr_panel_cells cells =
        shape.weight > 0 ? place_cells(room, panel, shape.cells) : (lr_panel_cells){0};
    if (effects)
        *effects =
            (lr_effects){count,         columns,           shape.rank, true,
                         figures,       figures + targets, probe,      .weight = shape.weight,
                         .cells = cells};
    for (size_t k = 0; k < count; k++) {
        const size_t levels = terms[k].levels;
        lr_effect_column column = {terms[k],
                                   .values = lr_place(room, levels * width, sizeof(double))};
        column.name = place_name(room, &problem->design, &terms[k]);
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

linreg_status lr_add_effects(linreg_model *model, const lr_panel *panel, lr_effects_shape shape) {
    lr_layout room = {NULL, 0};
    lay_out(&room, &model->problem, panel, shape);
    lr_effects *effects = model->effects = lr_allocate(room.used, 1);
    if (!effects)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(effects, 0, room.used), 0};
    lay_out(&room, &model->problem, panel, shape);

    if (model->figures & LR_GIVES_RANK) /* a bound may be more than the rows */
        effects->rank = (size_t)fmin((double)effects->rank,
                                     model->residual_df + model->problem.design.intercept);
    model->rank += lr_absorbed_rank(model);
    model->residual_df -= (double)lr_absorbed_rank(model);
    return LINREG_OK;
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

typedef struct {
    lr_stage stage;
    const linreg_model *model;
} point_stage;

static bool take_out_of_points(const lr_stage *stage, const lr_dataset *data, lr_block *block) {
    linreg_model one = *((const point_stage *)stage)->model;
    lr_effects effects = *one.effects;
    const size_t first = lr_effect_width(&one.problem, effects.probe, 0);
    one.effects = &effects;
    one.problem.targets = 1;
    for (size_t j = 0; j < data->design.features; j++) {
        effects.first_target = first + j;
        lr_predict_effects(&one, data, block->first, block->count, lr_col(block->values, j));
    }
    return true;
}

/* Reads the rows as a panel's nodes and values. One that lacks a level gets the spare node. */
static linreg_status read_points(lr_arena *arena, const lr_effects *effects, const lr_dataset *data,
                                 const lr_panel *panel, lr_row_levels *points) {
    uint32_t **lists = lr_take(arena, panel->count, sizeof *lists);
    double **values = lr_take_zeros(arena, panel->count, sizeof *values);
    LR_TRY(arena->status);
    *points = (lr_row_levels){lists, panel->count, 0, data->rows, values};
    for (size_t k = 0; k < panel->count; k++) {
        const lr_effect_column *column = &effects->columns[k];
        lists[k] = lr_take(arena, data->rows, sizeof **lists);
        values[k] = column->term.centres ? lr_take(arena, data->rows, sizeof **values) : NULL;
        LR_TRY(arena->status);
        lr_read_term_levels(data, &column->term, 0, data->rows, lists[k]);
        if (values[k])
            lr_view_read_column(&data->x, column->term.slope, 0, data->rows, values[k]);
        for (size_t i = 0; i < data->rows; i++) {
            const uint32_t level = lists[k][i];
            lists[k][i] = (uint32_t)(level + panel->firsts[k]);
            if (level == LR_NO_LEVEL)
                lists[0][i] = (uint32_t)panel->spare;
            else if (values[k])
                values[k][i] = (values[k][i] - column->term.centres[level]) * column->scale;
        }
    }
    return LINREG_OK;
}

linreg_status lr_effects_at(lr_arena *arena, const linreg_model *model, lr_dataset *data,
                            double **variances) {
    const lr_effects *effects = model->effects;
    if (effects->weight == 0)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "intervals at new points need each absorbed level's rows, which no file "
                       "holds, and a fit keeps only "
                       "up to %d numbers and %d levels outside the largest absorbed column",
                       LR_MOST_INTERVAL_NUMBERS, LR_MOST_OTHER_LEVELS);
    const size_t features = model->problem.design.features;
    lr_absorbed_term *terms = lr_take(arena, effects->count, sizeof *terms);
    point_stage *own = lr_take(arena, 1, sizeof *own);
    const lr_frame frame = lr_take_frame(arena, features + model->problem.targets);
    *variances = lr_take(arena, data->rows, sizeof(double));
    LR_TRY(arena->status);
    for (size_t k = 0; k < effects->count; k++)
        terms[k] = effects->columns[k].term;
    lr_panel panel;
    lr_effects_hat hat;
    lr_row_levels points;
    LR_TRY(lr_number_nodes(arena, terms, effects->count, &panel));
    panel.cells = effects->cells;
    LR_TRY(read_points(arena, effects, data, &panel, &points));
    LR_TRY(lr_effects_hat_init(arena, &panel, &hat));
    LR_TRY(lr_effect_variances(arena, &hat, points, *variances));
    for (size_t i = 0; i < data->rows; i++)
        (*variances)[i] *= effects->weight;
    if (model->problem.design.intercept)
        memcpy(frame.shifts, model->means, features * sizeof(double));
    *own = (point_stage){{take_out_of_points, .frame = frame, .removes_shifts = true}, model};
    data->stage = &own->stage;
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

size_t linreg_model_absorbed_terms(const linreg_model *model) {
    const lr_effects *effects = model ? model->effects : NULL;
    return effects ? effects->count -
                         (effects->columns[effects->count - 1].term.column == LINREG_NOWHERE)
                   : 0;
}

const char *linreg_model_absorbed_name(const linreg_model *model, size_t term) {
    return term < linreg_model_absorbed_terms(model) ? model->effects->columns[term].name : NULL;
}

size_t linreg_model_absorbed_column(const linreg_model *model, size_t term) {
    return term < linreg_model_absorbed_terms(model) ? model->effects->columns[term].term.column
                                                     : LINREG_NOWHERE;
}

linreg_status linreg_model_absorbed_effects(const linreg_model *model, size_t target, size_t term,
                                            double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    if (term >= linreg_model_absorbed_terms(model))
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no absorbed term %zu: the model has %zu",
                       term, linreg_model_absorbed_terms(model));
    return write_effects(model, target, term, out, length);
}
