#include "model/effects.h"

#include "effects/inference.h"
#include "linalg/triangle.h"

#include <linreg/effects.h>
#include <stdio.h>

/* "firm", or for a slope "firm[[t]]". */
static const char *name_of(lr_arena *arena, const lr_design *design, const lr_absorbed_term *term) {
    char texts[2][LR_ID_TEXT];
    const char *column =
        term->column == LINREG_NOWHERE ? "" : lr_column_name(design, term->column, texts[0]);
    const char *slope = term->power > 0 ? lr_column_name(design, term->slope, texts[1]) : "";
    const size_t size = strlen(column) + strlen(slope) + sizeof "[[]]";
    char *name = lr_take(arena, size, 1);
    if (name)
        (void)snprintf(name, size, term->power > 0 ? "%s[[%s]]" : "%s%s", column, slope);
    return name;
}

linreg_status lr_new_effects(linreg_model *model) {
    const lr_problem *problem = &model->problem;
    lr_effects *effects = model->effects = lr_allocate(1, sizeof *effects);
    if (!effects)
        return LINREG_ERROR_MEMORY;
    *effects = (lr_effects){.exact_rank = true};
    lr_arena *memory = &effects->memory;
    lr_arena_init(memory);
    LR_TRY(lr_list_absorbed(memory, &problem->design, &effects->graph));
    for (size_t k = 0; k < effects->graph.count; k++)
        effects->graph.terms[k].name = name_of(memory, &problem->design, &effects->graph.terms[k]);
    effects->within = lr_take_zeros(memory, problem->targets, sizeof(double));
    effects->constants = lr_take_zeros(memory, problem->targets, sizeof(double));
    effects->probe = lr_take_zeros(memory, problem->design.features + 1, sizeof(double));
    return memory->status;
}

linreg_status lr_reserve_values(lr_effects *effects, size_t targets) {
    const size_t rows = effects->graph.spare + 1;
    effects->values = lr_mat_of(lr_take(&effects->memory, rows, (targets + 1) * sizeof(double)),
                                rows, targets + 1);
    return effects->memory.status;
}

void lr_complete_effects(linreg_model *model) {
    lr_effects *effects = model->effects;
    effects->values.cols -= effects->probe_error == 0;
    for (size_t j = 0; j < effects->values.cols; j++)
        lr_col(effects->values, j)[effects->graph.spare] = NAN;
    /* A bound on the rank may be more than the rows that the features leave. A ridge's features are
       independent through its penalty, and so take none. */
    const double rows = lr_is_penalised(&model->problem.penalty)
                            ? (double)model->rows
                            : model->residual_df + model->problem.design.intercept;
    if (model->figures & LR_GIVES_RANK)
        effects->rank = (size_t)fmin((double)effects->rank, rows);
    model->rank += lr_absorbed_rank(model);
    model->residual_df -= (double)lr_absorbed_rank(model);
}

/* The features' part of the probe is a prediction, by a model that has nothing else. Where that
   fails, so does the caller's. */
static void start_probe(const linreg_model *model, const lr_dataset *data, size_t first,
                        size_t count, double *out) {
    double *probe = model->effects->probe;
    const size_t features = model->problem.design.features;
    lr_dataset rows = *data;
    linreg_model bare = *model;
    rows.design.offset = 0;
    bare.problem.targets = 1;
    bare.coefficients = probe;
    bare.centred = true;
    bare.fits = &(lr_target_fit){.at_means = probe[features]};
    bare.effects = NULL;
    (void)lr_predict_rows(&bare, &rows, first, count, out);
}

/* A slope that no row has settled is NaN, and yet adds nothing at its level's one number. */
static void add_term(const lr_graph *graph, const double *values, const uint32_t *nodes,
                     const double *numbers, size_t count, double *out, size_t step) {
    for (size_t i = 0; !numbers && i < count; i++)
        out[i * step] += values[nodes[i]];
    for (size_t i = 0; numbers && i < count; i++)
        if (numbers[i] != 0 || nodes[i] == graph->spare)
            out[i * step] += values[nodes[i]] * numbers[i];
}

void lr_predict_effects(const linreg_model *model, const lr_dataset *data, size_t first,
                        size_t count, double *out) {
    const lr_effects *effects = model->effects;
    if (!effects)
        return;
    const lr_graph *graph = &effects->graph;
    const size_t targets = model->problem.targets;
    double probe[LR_STEP] = {0}, numbers[LR_STEP];
    uint32_t nodes[LR_STEP];
    if (effects->probe_error > 0 && !lr_is_zero(effects->probe, model->problem.design.features))
        start_probe(model, data, first, count, probe);
    for (const lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        (void)lr_read_nodes(graph, term, data, first, count, nodes, numbers);
        for (size_t i = 0; term->power > 0 && i < count; i++)
            numbers[i] = lr_centred_number(graph, term, nodes[i], numbers[i]);
        for (size_t j = 0; j < effects->values.cols; j++)
            add_term(graph, lr_col(effects->values, j), nodes, term->power > 0 ? numbers : NULL,
                     count, j < targets ? out + j : probe, j < targets ? targets : 1);
    }
    for (size_t i = 0; effects->probe_error > 0 && i < count; i++)
        if (fabs(probe[i]) > effects->probe_error)
            lr_kernels()->fill(NAN, out + i * targets, targets);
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
    lr_within *within = lr_take(arena, 1, sizeof *within);
    bool *explained = lr_take_zeros(arena, effects->of_features.stride, sizeof *explained);
    *variances = lr_take(arena, data->rows, sizeof(double));
    LR_TRY(arena->status);
    *within = (lr_within){
        {lr_subtract_effects, .frame = effects->frame, .removes_shifts = true, .within = within},
        .graph = effects->graph,
        .effects = effects->of_features,
        .explained = explained};
    LR_TRY(lr_reserve_rows(arena, data->rows, false, &within->graph));
    (void)lr_read_rows(&within->graph, data, 0, data->rows); /* the others have no predictions */
    LR_TRY(lr_centre_slopes(arena, &within->graph, false));
    LR_TRY(lr_effect_leverages(arena, &within->graph, *variances));
    lr_kernels()->copy(*variances, false, data->rows, effects->weight, 0, *variances);
    data->stage = &within->stage;
    return LINREG_OK;
}

/* The values are those of powers about the centres, and the effects those of powers about 0. */
static linreg_status write_effects(const linreg_model *model, size_t target, size_t k, double *out,
                                   size_t length) {
    const lr_graph *graph = &model->effects->graph;
    const lr_absorbed_term *own = &graph->terms[k];
    if (target >= model->problem.targets)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there is no target %zu: the model has %zu", target,
                       model->problem.targets);
    LR_TRY(lr_check_output("out", out, length, own->levels, 1));
    const double *values = lr_col(model->effects->values, target);
    for (size_t level = 0; level < own->levels; level++) {
        out[level] = values[own->first + level];
        for (const lr_absorbed_term *slope = own + 1;
             slope < graph->terms + graph->count && slope->column == own->column; slope++)
            if (!isnan(values[slope->first + level]))
                out[level] +=
                    values[slope->first + level] * lr_lower_power(graph, slope, own, level);
        out[level] += own->power == 0 && own->parts == 0 ? model->effects->constants[target] : 0;
    }
    return LINREG_OK;
}

linreg_status linreg_model_fixed_effects(const linreg_model *model, size_t target, size_t column,
                                         double *out, size_t length) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    for (size_t k = 0; k < linreg_model_absorbed_terms(model); k++)
        if (model->effects->graph.terms[k].column == column &&
            model->effects->graph.terms[k].power == 0)
            return write_effects(model, target, k, out, length);
    return LR_FAIL_AT(
        LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
        "column %zu is not absorbed: only those after a formula's | have fixed effects", column);
}

size_t linreg_model_absorbed_terms(const linreg_model *model) {
    const lr_graph *graph = model && model->effects ? &model->effects->graph : NULL;
    return graph ? graph->count - (graph->terms[graph->count - 1].column == LINREG_NOWHERE) : 0;
}

const char *linreg_model_absorbed_name(const linreg_model *model, size_t term) {
    return term < linreg_model_absorbed_terms(model) ? model->effects->graph.terms[term].name
                                                     : NULL;
}

size_t linreg_model_absorbed_column(const linreg_model *model, size_t term) {
    return term < linreg_model_absorbed_terms(model) ? model->effects->graph.terms[term].column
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
