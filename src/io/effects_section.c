#include "io/effects_section.h"

#include "model/effects.h"

static bool has_effects(const void *model) {
    return ((const linreg_model *)model)->effects != NULL;
}

static void put_parts(lr_writer *out, const uint32_t *parts, size_t levels) {
    for (size_t level = 0; level < levels; level++)
        lr_put_count(out, parts[level]);
}

static void put_effects(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    const lr_effects *effects = model->effects;
    const lr_effect_column *end = effects->columns + effects->count;
    for (const lr_effect_column *column = effects->columns; column < end; column++) {
        lr_put_count(out, column->seen);
        lr_put_count(out, column->parent);
        lr_put_count(out, column->parts);
    }
    lr_put_reals(out, effects->within, model->problem.targets);
    lr_put_reals(out, effects->constants, model->problem.targets);
    for (const lr_effect_column *column = effects->columns; column < end; column++) {
        lr_put_reals(out, column->values, column->levels * model->problem.targets);
        if (column->parts > 1) {
            put_parts(out, column->own_parts, column->levels);
            put_parts(out, column->parent_parts, effects->columns[column->parent].levels);
        }
    }
}

/* Reads the columns' counts, and makes room for their effects once the bytes are known to be there.
 */
static linreg_status get_columns(lr_arena *arena, lr_reader *in, linreg_model *model) {
    const lr_design *design = &model->problem.design;
    const lr_column_list absorbed = design->absorbed;
    lr_expect(in, "absorbed effects",
              absorbed.count > 0 && design->intercept && model->figures & LR_GIVES_RANK &&
                  model->residual_df >= 0);
    lr_effect_column *columns = lr_take_zeros(arena, absorbed.count, sizeof *columns);
    LR_TRY(arena->status);
    uint64_t fields = 0;
    for (size_t k = 0; k < absorbed.count && in->status == LINREG_OK; k++) {
        const size_t levels = lr_levels_of(design, absorbed.columns[k]);
        lr_effect_column *column = &columns[k];
        column->seen = lr_get_count(in, "number of levels seen", levels);
        column->parent = lr_get_count(in, "parent column", absorbed.count - 1);
        column->parts = lr_get_count(in, "number of parts", column->seen);
        lr_expect(in, "number of parts", column->seen > 0 && (column->parts == 0) == (k == 0));
        fields += (uint64_t)levels * model->problem.targets;
        if (column->parts > 1)
            fields += levels + lr_levels_of(design, absorbed.columns[column->parent]);
        LR_TRY(lr_expect_bytes(in, fields * LR_FIELD_BYTES));
    }
    LR_TRY(in->status);
    return lr_add_effects(model, columns);
}

static void get_parts(lr_reader *in, size_t count, uint32_t *parts, size_t levels) {
    for (size_t level = 0; level < levels; level++) {
        parts[level] = (uint32_t)lr_get_count(in, "part", UINT32_MAX);
        lr_expect(in, "part", parts[level] < count || parts[level] == UINT32_MAX);
    }
}

static linreg_status get_effects(lr_arena *arena, lr_reader *in, void *object) {
    linreg_model *model = object;
    const size_t targets = model->problem.targets;
    LR_TRY(get_columns(arena, in, model));
    const lr_effects *effects = model->effects;
    for (size_t target = 0; target < targets; target++)
        effects->within[target] = lr_get_real(in, "deviation within", 0, INFINITY);
    lr_get_reals(in, "constant", DBL_MAX, effects->constants, targets);
    for (size_t k = 0; k < effects->count; k++) {
        const lr_effect_column *column = &effects->columns[k];
        for (size_t cell = 0; cell < column->levels * targets; cell++) {
            column->values[cell] = lr_get_any_real(in);
            lr_expect(in, "effect", !isinf(column->values[cell]));
        }
        if (column->parts > 1) {
            get_parts(in, column->parts, column->own_parts, column->levels);
            get_parts(in, column->parts, column->parent_parts,
                      effects->columns[column->parent].levels);
        }
    }
    return in->status;
}

const lr_section lr_effects_section = {"FIXD", true, has_effects, put_effects, get_effects};
