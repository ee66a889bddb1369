#include "io/effects_section.h"

#include "effects/projection.h"
#include "model/effects.h"

/* Before format 3 the rank is the bound that the terms' counts give. */
static linreg_status code_terms(lr_file *file, const linreg_model *model, lr_effects *effects,
                                bool *has_probe) {
    const lr_graph *graph = &effects->graph;
    size_t bound = 0, constants = 0;
    if (file->version >= 3) {
        LR_CODE(file, "rank of the effects", effects->rank, model->rows);
        LR_CODE(file, "exactness of the rank", effects->exact_rank, 1);
        LR_CODE(file, "presence of a probe", *has_probe, 1);
    }
    for (lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        LR_CODE(file, "number of levels seen", term->seen, term->levels);
        LR_CODE(file, "parent column", term->parent, graph->count - 1);
        LR_CODE(file, "number of parts", term->parts, term->seen);
        const bool tied = term->power == 0 && constants++ > 0;
        lr_expect(file, "number of parts",
                  (term->seen > 0 || term->power > 0) && (term->parts > 0) == tied);
        bound += term->seen - term->parts;
    }
    if (file->version < 3) {
        effects->rank = bound;
        effects->exact_rank = graph->count <= 2;
    }
    return lr_expect(file, "rank of the effects",
                     effects->rank <= bound && effects->rank >= model->problem.design.intercept);
}

/* Before format 3 a file had each level's part, and no probe. */
static linreg_status load_parts(lr_file *file, lr_absorbed_term *term, lr_effects *effects,
                                uint64_t *seed) {
    lr_graph *graph = &effects->graph;
    const lr_mark mark = lr_arena_mark(file->arena);
    const lr_absorbed_term *pair[] = {term, &graph->terms[term->parent]};
    term->part_of = lr_take(file->arena, graph->spare, sizeof *term->part_of);
    LR_TRY(file->arena->status);
    for (size_t k = 0; k < 2; k++) {
        for (size_t node = pair[k]->first; node < pair[k]->first + pair[k]->levels; node++) {
            const uint64_t part = lr_code_count(file, "part", 0, UINT32_MAX);
            lr_expect(file, "part", part < term->parts || part == UINT32_MAX);
            term->part_of[node] = part < term->parts ? (uint32_t)part : 0;
        }
    }
    lr_mark_parts(graph, term, seed);
    effects->probe_error = graph->null_error;
    lr_arena_rewind(file->arena, mark);
    return file->status;
}

static linreg_status code_values(lr_file *file, const lr_problem *problem, bool has_probe,
                                 lr_effects *effects) {
    const lr_graph *graph = &effects->graph;
    uint64_t seed = 0;
    lr_code_reals(file, "deviation within", effects->within, problem->targets, 0, INFINITY);
    lr_code_finite(file, "constant", effects->constants, problem->targets);
    for (lr_absorbed_term *term = graph->terms; term < graph->terms + graph->count; term++) {
        for (size_t j = 0; j < problem->targets + has_probe; j++) {
            double *values = lr_col(effects->values, j) + term->first;
            lr_code_any(file, values, term->levels);
            for (size_t level = 0; level < term->levels; level++)
                lr_expect(file, "effect", !isinf(values[level]));
        }
        if (term->power > 0)
            lr_code_finite(file, "centre", graph->centres + term->first, term->levels);
        if (file->version < 3 && term->parts > 1)
            LR_TRY(load_parts(file, term, effects, &seed));
    }
    if (has_probe) {
        lr_code_reals(file, "probe", effects->probe, problem->design.features + 1, -INFINITY,
                      INFINITY);
        lr_code_reals(file, "tolerance of the probe", &effects->probe_error, 1, DBL_MIN, INFINITY);
    }
    return file->status;
}

linreg_status lr_code_effects(lr_file *file, linreg_model *model) {
    const lr_problem *problem = &model->problem;
    if (file->loading) {
        LR_TRY(lr_expect(file, "section of absorbed effects",
                         problem->design.absorbed.count > 0 && model->rows > 0 &&
                             (model->residual_df >= 0 || lr_is_penalised(&problem->penalty))));
        const linreg_status status = lr_new_effects(model);
        LR_TRY(lr_expect(file, "number of absorbed terms", status != LINREG_ERROR_LIMIT));
        LR_TRY(status);
    }
    lr_effects *effects = model->effects;
    bool has_probe = effects->probe_error > 0;
    LR_TRY(code_terms(file, model, effects, &has_probe));
    if (!file->loading)
        return code_values(file, problem, has_probe, effects);
    const size_t nodes = effects->graph.spare;
    LR_TRY(lr_expect_bytes(file, (uint64_t)nodes * problem->targets * LR_FIELD_BYTES));
    LR_TRY(lr_reserve_values(effects, problem->targets));
    effects->graph.null_vector =
        memset(lr_col(effects->values, problem->targets), 0, nodes * sizeof(double));
    LR_TRY(code_values(file, problem, has_probe, effects));
    lr_complete_effects(model);
    return LINREG_OK;
}
