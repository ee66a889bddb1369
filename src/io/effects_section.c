#include "io/effects_section.h"

#include "model/effects.h"

static void code_shape(lr_file *file, const linreg_model *model, lr_effects_shape *shape,
                       bool *exact_rank) {
    LR_CODE(file, "rank of the effects", shape->rank, model->rows);
    LR_CODE(file, "exactness of the rank", *exact_rank, 1);
    LR_CODE(file, "presence of a probe", shape->has_probe, 1);
}

static void code_term(lr_file *file, lr_absorbed_term *term, size_t terms) {
    LR_CODE(file, "number of levels seen", term->seen, term->levels);
    LR_CODE(file, "parent column", term->parent, terms - 1);
    LR_CODE(file, "number of parts", term->parts, term->seen);
}

static void save_terms(lr_file *file, const linreg_model *model) {
    lr_effects *effects = model->effects;
    lr_effects_shape shape = {.rank = effects->rank, .has_probe = effects->probe};
    code_shape(file, model, &shape, &effects->exact_rank);
    for (size_t k = 0; k < effects->count; k++)
        code_term(file, &effects->columns[k].term, effects->count);
}

/* Makes room for the effects once their bytes are known to be there. Before format 3 the rank is
   the bound that the terms' counts give. */
static linreg_status load_terms(lr_file *file, linreg_model *model) {
    lr_effects_shape shape = {0};
    const lr_design *design = &model->problem.design;
    const size_t count = lr_list_absorbed(design, NULL);
    bool exact_rank = count <= 2;
    lr_expect(file, "absorbed effects", count > 0 && model->rows > 0 && model->residual_df >= 0);
    if (file->version >= 3)
        code_shape(file, model, &shape, &exact_rank);
    lr_absorbed_term *terms = lr_take(file->arena, count, sizeof *terms);
    LR_TRY(file->arena->status);
    lr_list_absorbed(design, terms);
    uint64_t fields = shape.has_probe ? design->features : 0;
    size_t bound = 0, constants = 0;
    for (lr_absorbed_term *term = terms; term < terms + count; term++) {
        code_term(file, term, count);
        const bool tied = !lr_is_slope(term) && constants++ > 0;
        lr_expect(file, "number of parts",
                  (term->seen > 0 || lr_is_slope(term)) && (term->parts > 0) == tied);
        bound += term->seen - term->parts;
        fields += (uint64_t)term->levels * (model->problem.targets + shape.has_probe);
        fields += term->parts > 1 ? term->levels + terms[term->parent].levels : 0;
        LR_TRY(lr_expect_bytes(file, fields * LR_FIELD_BYTES));
    }
    shape.rank = file->version >= 3 ? shape.rank : bound;
    LR_TRY(lr_expect(file, "rank of the effects",
                     shape.rank <= bound && shape.rank >= design->intercept));
    LR_TRY(lr_add_effects(model, &(lr_panel){.count = count, .terms = terms}, shape));
    model->effects->exact_rank = exact_rank;
    return LINREG_OK;
}

static void code_parts(lr_file *file, uint32_t *parts, size_t levels, size_t count) {
    for (size_t level = 0; level < levels; level++) {
        LR_CODE(file, "part", parts[level], UINT32_MAX);
        lr_expect(file, "part", parts[level] < count || parts[level] == UINT32_MAX);
    }
}

linreg_status lr_code_effects(lr_file *file, void *object) {
    linreg_model *model = object;
    const size_t targets = model->problem.targets;
    if (lr_omit_section(file, !model->effects))
        return LINREG_OK;
    if (file->loading)
        LR_TRY(load_terms(file, model));
    else
        save_terms(file, model);
    lr_effects *effects = model->effects;
    const size_t width = targets + (effects->probe != NULL);
    lr_code_reals(file, "deviation within", effects->within, targets, 0, INFINITY);
    lr_code_finite(file, "constant", effects->constants, targets);
    for (lr_effect_column *column = effects->columns; column < effects->columns + effects->count;
         column++) {
        const lr_absorbed_term *term = &column->term;
        lr_code_any(file, column->values, term->levels * width);
        for (size_t cell = 0; cell < term->levels * width; cell++)
            lr_expect(file, "effect", !isinf(column->values[cell]));
        if (term->centres)
            lr_code_finite(file, "centre", term->centres, term->levels);
        if (term->parts > 1) {
            code_parts(file, column->own_parts, term->levels, term->parts);
            code_parts(file, column->parent_parts, effects->columns[term->parent].term.levels,
                       term->parts);
        }
    }
    if (effects->probe) {
        lr_code_reals(file, "probe", effects->probe, model->problem.design.features + 1, -INFINITY,
                      INFINITY);
        lr_code_reals(file, "tolerance of the probe", &effects->tolerance, 1, 0, INFINITY);
    }
    return file->status;
}
