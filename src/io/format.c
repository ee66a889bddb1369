#include "io/format.h"

#include <math.h>

lr_attribute lr_stored_attribute(const lr_design *design, size_t column) {
    const lr_attribute *own = &design->attributes[column];
    if (lr_use_of(design, column) & (LR_USE_LEVELS | LR_USE_ABSORBED))
        return *own;
    const bool category = lr_is_category(design, column) && !(own->roles & LR_ROLE_TRUTH);
    return (lr_attribute){own->name, own->degree,
                          .roles = own->roles | (category ? LR_ROLE_CATEGORY : 0U)};
}

static void put_attribute(lr_writer *out, const lr_attribute *attribute) {
    lr_put_text(out, attribute->name);
    lr_put_count(out, attribute->found ? 0 : attribute->degree);
    lr_put_count(out, attribute->levels);
    for (size_t level = 0; level < attribute->levels; level++)
        lr_put_text(out, attribute->level_names[level]);
}

static linreg_status get_attribute(lr_arena *arena, lr_reader *in, lr_attribute *attribute) {
    *attribute = (lr_attribute){.name = lr_get_text(in)};
    attribute->degree = lr_get_count(in, "degree", LR_MOST_DEGREE);
    const size_t levels = lr_get_count(in, "number of levels",
                                       attribute->degree ? 0 : lr_min(in->left, LR_MOST_FEATURES));
    if (levels == 0)
        return in->status;
    const char **names = (const char **)lr_take(arena, levels, sizeof *names);
    LR_TRY(arena->status);
    for (size_t level = 0; level < levels; level++)
        names[level] = lr_get_text(in);
    LR_TRY(in->status);
    /* Its index is made once it is known whether the names stand for ids. */
    attribute->level_names = names;
    attribute->levels = levels;
    return LINREG_OK;
}

static linreg_status index_levels(lr_arena *arena, lr_attribute *attribute) {
    const size_t levels = attribute->levels;
    if (attribute->keys)
        return lr_index_keys(arena, attribute);
    attribute->levels = 0;
    return lr_add_levels(arena, attribute, attribute->level_names, levels);
}

linreg_status lr_index_loaded_levels(lr_arena *arena, const lr_design *design) {
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        if (!design->attributes[j].index)
            LR_TRY(index_levels(arena, lr_loaded_attribute(design, j)));
    return LINREG_OK;
}

static linreg_status get_attributes(lr_arena *arena, lr_reader *in, lr_design *design) {
    LR_TRY(lr_expect_bytes(in, design->columns * 2 * LR_FIELD_BYTES));
    lr_attribute *attributes = lr_take(arena, design->columns, sizeof *attributes);
    LR_TRY(arena->status);
    for (size_t column = 0; column < design->columns; column++)
        LR_TRY(get_attribute(arena, in, &attributes[column]));
    design->attributes = attributes;
    return LINREG_OK;
}

static void put_penalty(lr_writer *out, const lr_penalty *penalty) {
    lr_put_count(out, penalty->kind);
    lr_put_real(out, penalty->alpha);
    lr_put_real(out, penalty->l1_ratio);
    lr_put_count(out, penalty->standardize);
}

static void get_penalty(lr_reader *in, lr_penalty *penalty) {
    penalty->kind = (lr_penalty_kind)lr_get_count(in, "penalty", LR_PENALTY_ELASTIC_NET);
    penalty->alpha = lr_get_real(in, "alpha", 0, penalty->kind == LR_PENALTY_NONE ? 0 : DBL_MAX);
    penalty->l1_ratio = lr_get_real(in, "l1_ratio", 0, penalty->kind == LR_PENALTY_RIDGE ? 0 : 1);
    penalty->standardize = lr_get_flag(in, "standardize flag");
}

void lr_put_problem(lr_writer *out, const lr_problem *problem) {
    const lr_design *design = &problem->design;
    lr_put_count(out, design->columns);
    lr_put_count(out, problem->targets);
    lr_put_count(out, design->intercept);
    lr_put_count(out, design->degree);
    put_penalty(out, &problem->penalty);
    lr_put_real(out, problem->rank_tolerance);
    lr_put_count(out, design->attributes != NULL);
    for (size_t column = 0; design->attributes && column < design->columns; column++) {
        const lr_attribute stored = lr_stored_attribute(design, column);
        put_attribute(out, &stored);
    }
}

linreg_status lr_get_problem(lr_arena *arena, lr_reader *in, lr_problem *problem) {
    lr_design *design = &problem->design;
    *problem = (lr_problem){0};
    design->columns =
        lr_get_count(in, "number of columns", (in->left + in->section_bytes) / LR_FIELD_BYTES);
    problem->targets = lr_get_count(in, "number of targets", LR_MOST_TARGETS);
    design->intercept = lr_get_flag(in, "intercept flag");
    design->degree = lr_get_count(in, "degree", LR_MOST_DEGREE);
    lr_expect(in, "shape", design->columns > 0 && problem->targets > 0 && design->degree > 0);
    get_penalty(in, &problem->penalty);
    problem->rank_tolerance = lr_get_real(in, "rank tolerance", 0, nextafter(1, 0));
    if (lr_get_flag(in, "described flag"))
        LR_TRY(get_attributes(arena, in, design));
    LR_TRY(lr_get_sections(arena, in, lr_problem_sections, problem));
    LR_TRY(lr_index_loaded_levels(arena, design));
    lr_expect(in, "design", lr_design_complete(design) == LINREG_OK);
    LR_TRY(in->status);
    lr_expect(in, "loss or constraints", lr_check_problem(problem) == LINREG_OK);
    return in->status;
}

void lr_put_factor(lr_writer *out, lr_mat factor) {
    for (size_t j = 0; factor.rows > 0 && j < factor.cols; j++)
        lr_put_reals(out, lr_col(factor, j), lr_min(j + 1, factor.rows));
}

void lr_get_factor(lr_reader *in, double largest, lr_mat factor) {
    for (size_t j = 0; factor.rows > 0 && j < factor.cols; j++)
        lr_get_reals(in, "factor", largest, lr_col(factor, j), lr_min(j + 1, factor.rows));
}
