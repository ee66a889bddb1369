#include "io/effects_section.h"

#include "model/effects.h"
#include "model/instruments.h"

static bool has_effects(const void *model) {
    return ((const linreg_model *)model)->effects != NULL;
}

static void put_numbers(lr_writer *out, const uint32_t *numbers, size_t count) {
    for (size_t k = 0; k < count; k++)
        lr_put_count(out, numbers[k]);
}

static void put_effects(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    const lr_effects *effects = model->effects;
    const lr_effect_column *end = effects->columns + effects->count;
    const size_t targets = model->problem.targets;
    lr_put_count(out, effects->rank);
    lr_put_count(out, effects->exact_rank);
    lr_put_count(out, effects->probe != NULL);
    const size_t width = targets + (effects->probe != NULL);
    for (const lr_effect_column *column = effects->columns; column < end; column++) {
        lr_put_count(out, column->term.seen);
        lr_put_count(out, column->term.parent);
        lr_put_count(out, column->term.parts);
    }
    lr_put_reals(out, effects->within, targets);
    lr_put_reals(out, effects->constants, targets);
    for (const lr_effect_column *column = effects->columns; column < end; column++) {
        lr_put_reals(out, column->values, column->term.levels * width);
        if (column->term.centres)
            lr_put_reals(out, column->term.centres, column->term.levels);
        if (column->term.parts > 1) {
            put_numbers(out, column->own_parts, column->term.levels);
            put_numbers(out, column->parent_parts,
                        effects->columns[column->term.parent].term.levels);
        }
    }
    if (effects->probe) {
        lr_put_reals(out, effects->probe, model->problem.design.features + 1);
        lr_put_real(out, effects->tolerance);
    }
}

/* Reads the terms' counts, and makes room for their effects once the bytes are known to be there.
   Before format 3 the rank is the bound that those counts give. */
static linreg_status get_terms(lr_arena *arena, lr_reader *in, linreg_model *model) {
    const lr_design *design = &model->problem.design;
    const size_t count = lr_list_absorbed(design, NULL);
    const bool recent = in->version >= 3;
    lr_expect(in, "absorbed effects", count > 0 && model->rows > 0 && model->residual_df >= 0);
    lr_effects_shape shape = {.rank = recent ? lr_get_count(in, "rank of the effects", model->rows)
                                             : 0};
    const bool exact = recent ? lr_get_flag(in, "exactness of the rank") : count <= 2;
    shape.has_probe = recent && lr_get_flag(in, "presence of a probe");
    lr_absorbed_term *terms = lr_take(arena, count, sizeof *terms);
    LR_TRY(arena->status);
    lr_list_absorbed(design, terms);
    uint64_t fields = shape.has_probe ? design->features : 0;
    size_t bound = 0, constants = 0;
    for (lr_absorbed_term *term = terms; term < terms + count && in->status == LINREG_OK; term++) {
        term->seen = lr_get_count(in, "number of levels seen", term->levels);
        term->parent = lr_get_count(in, "parent column", count - 1);
        term->parts = lr_get_count(in, "number of parts", term->seen);
        const bool tied = !lr_is_slope(term) && constants++ > 0;
        lr_expect(in, "number of parts",
                  (term->seen > 0 || lr_is_slope(term)) && (term->parts > 0) == tied);
        bound += term->seen - term->parts;
        fields += (uint64_t)term->levels * (model->problem.targets + shape.has_probe);
        if (term->parts > 1)
            fields += term->levels + terms[term->parent].levels;
        LR_TRY(lr_expect_bytes(in, fields * LR_FIELD_BYTES));
    }
    lr_expect(in, "rank of the effects",
              !recent || (shape.rank <= bound && shape.rank >= design->intercept));
    LR_TRY(in->status);
    shape.rank = recent ? shape.rank : bound;
    LR_TRY(lr_add_effects(model, &(lr_panel){.count = count, .terms = terms}, shape));
    model->effects->exact_rank = exact;
    return LINREG_OK;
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
    LR_TRY(get_terms(arena, in, model));
    const size_t width = targets + (model->effects->probe != NULL);
    lr_effects *effects = model->effects;
    for (size_t target = 0; target < targets; target++)
        effects->within[target] = lr_get_real(in, "deviation within", 0, INFINITY);
    lr_get_reals(in, "constant", DBL_MAX, effects->constants, targets);
    for (size_t k = 0; k < effects->count; k++) {
        const lr_effect_column *column = &effects->columns[k];
        const lr_absorbed_term *term = &column->term;
        for (size_t cell = 0; cell < term->levels * width; cell++) {
            column->values[cell] = lr_get_any_real(in);
            lr_expect(in, "effect", !isinf(column->values[cell]));
        }
        if (term->centres)
            lr_get_reals(in, "centre", DBL_MAX, term->centres, term->levels);
        if (term->parts > 1) {
            get_parts(in, term->parts, column->own_parts, term->levels);
            get_parts(in, term->parts, column->parent_parts,
                      effects->columns[term->parent].term.levels);
        }
    }
    if (effects->probe) {
        lr_get_reals(in, "probe", INFINITY, effects->probe, model->problem.design.features + 1);
        effects->tolerance = lr_get_real(in, "tolerance of the probe", 0, INFINITY);
    }

    return in->status;
}

const lr_section lr_effects_section = {"FIXD", true, has_effects, put_effects, get_effects};

static bool has_tests(const void *model) {
    return ((const linreg_model *)model)->instrument_tests != NULL;
}

static void put_tests(lr_writer *out, const void *object) {
    const linreg_model *model = object;
    for (size_t k = 0; k < lr_instrument_test_count(model); k++) {
        const linreg_test test = model->instrument_tests[k];
        lr_put_reals(out, (double[]){test.f, test.df1, test.df2, test.p}, 4);
    }
}

static linreg_status get_tests(lr_arena *arena, lr_reader *in, void *object) {
    linreg_model *model = object;
    const size_t count = lr_instrument_test_count(model);
    (void)arena;
    lr_expect(in, "tests of instruments", model->problem.design.endogenous > 0);
    LR_TRY(lr_expect_bytes(in, (uint64_t)count * 4 * LR_FIELD_BYTES));
    model->instrument_tests = lr_allocate(count, sizeof(linreg_test));
    if (!model->instrument_tests)
        return LINREG_ERROR_MEMORY;
    for (linreg_test *test = model->instrument_tests; test < model->instrument_tests + count;
         test++) {
        test->f = lr_get_any_real(in);
        test->df1 = lr_get_real(in, "degrees of freedom", 0, LR_MOST_FEATURES);
        test->df2 = lr_get_any_real(in);
        test->p = lr_get_any_real(in);
        lr_expect(in, "test of instruments",
                  !(test->f < 0 || test->df2 < 0 || test->p < 0 || test->p > 1));
    }
    return in->status;
}

const lr_section lr_instruments_section = {"INST", false, has_tests, put_tests, get_tests};
