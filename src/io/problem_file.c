#include "io/problem_file.h"

#include "loss/loss.h"
#include "terms/covariance_kinds.h"
#include "terms/formula.h"
#include "terms/origins.h"
#include "terms/parts.h"

#include <math.h>

static linreg_status strip_column(lr_arena *arena, const lr_design *design, size_t column,
                                  lr_attribute *own) {
    if (!(lr_use_of(design, column) & (LR_USE_LEVELS | LR_USE_ABSORBED)) ||
        lr_is_instrument_only(design, column)) {
        const bool category = lr_is_category(design, column) && !(own->roles & LR_ROLE_TRUTH);
        *own = (lr_attribute){own->name, own->degree,
                              .roles = own->roles | (category ? LR_ROLE_CATEGORY : 0U)};
    }
    if (own->levels == 0 || design->derived_count == 0 || own->roles & LR_ROLE_TRUTH)
        return LINREG_OK;
    bool *named = lr_take_zeros(arena, own->levels, sizeof *named);
    LR_TRY(arena->status);
    return lr_find_named_levels(design, column, named) ? lr_blank_levels(arena, named, own)
                                                       : LINREG_OK;
}

linreg_status lr_strip_design(lr_arena *arena, lr_design *design) {
    lr_attribute *attributes =
        design->attributes ? lr_take(arena, design->columns, sizeof *attributes) : NULL;
    lr_derived *derived = lr_take(arena, design->derived_count, sizeof *derived);
    LR_TRY(arena->status);
    for (size_t j = 0; attributes && j < design->columns; j++) {
        attributes[j] = design->attributes[j];
        LR_TRY(strip_column(arena, design, j, &attributes[j]));
    }
    for (size_t k = 0; k < design->derived_count; k++) {
        derived[k] = design->derived[k];
        if (lr_is_instrument_only(design, design->columns + k))
            derived[k].learnt.count = 0;
    }
    design->attributes = attributes;
    design->derived = derived;
    return LINREG_OK;
}

/* A load fills in attributes that are otherwise constant. */
static lr_attribute *attribute_of(const lr_design *design, size_t column) {
    return (lr_attribute *)&design->attributes[column];
}

static linreg_status code_attribute(lr_file *file, lr_attribute *attribute) {
    size_t no_degree = 0; /* a column whose levels were found has its own in FORM */
    lr_code_text(file, &attribute->name);
    LR_CODE(file, "degree", *(attribute->found ? &no_degree : &attribute->degree), LR_MOST_DEGREE);
    LR_CODE(file, "number of levels", attribute->levels,
            attribute->degree ? 0 : lr_min(file->left, LR_MOST_FEATURES));
    if (attribute->levels > 0)
        LR_MAKE_ROOM(file, attribute->level_names, attribute->levels, 1);
    for (size_t level = 0; level < attribute->levels; level++)
        lr_code_text(file, &attribute->level_names[level]);
    return file->status;
}

/* Makes loaded levels ready to be looked up, once it is known which of them stand for ids. */
static linreg_status index_levels(lr_file *file, const lr_design *design) {
    for (size_t j = 0; design->attributes && j < design->columns; j++) {
        lr_attribute *attribute = attribute_of(design, j);
        const size_t levels = attribute->levels;
        if (attribute->index.slots)
            continue;
        attribute->levels = attribute->keys ? levels : 0;
        LR_TRY(attribute->keys
                   ? lr_index_keys(file->arena, attribute)
                   : lr_add_levels(file->arena, attribute, attribute->level_names, levels));
    }
    return LINREG_OK;
}

linreg_status lr_code_problem(lr_file *file, lr_problem *problem) {
    lr_design *design = &problem->design;
    lr_penalty *penalty = &problem->penalty;
    LR_CODE(file, "number of columns", design->columns,
            (file->left + file->section_bytes) / LR_FIELD_BYTES);
    LR_CODE(file, "number of targets", problem->targets, LR_MOST_TARGETS);
    LR_CODE(file, "intercept flag", design->intercept, 1);
    LR_CODE(file, "degree", design->degree, LR_MOST_DEGREE);
    lr_expect(file, "shape", design->columns > 0 && problem->targets > 0 && design->degree > 0);
    LR_CODE(file, "penalty", penalty->kind, LR_PENALTY_ELASTIC_NET);
    lr_code_reals(file, "alpha", &penalty->alpha, 1, 0,
                  penalty->kind == LR_PENALTY_NONE ? 0 : DBL_MAX);
    lr_code_reals(file, "l1_ratio", &penalty->l1_ratio, 1, 0,
                  penalty->kind == LR_PENALTY_RIDGE ? 0 : 1);
    LR_CODE(file, "standardize flag", penalty->standardize, 1);
    lr_code_reals(file, "rank tolerance", &problem->rank_tolerance, 1, 0, nextafter(1, 0));
    if (lr_code_count(file, "described flag", design->attributes != NULL, 1))
        LR_MAKE_ROOM(file, design->attributes, design->columns, 2 * LR_FIELD_BYTES);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        LR_TRY(code_attribute(file, attribute_of(design, j)));
    if (!file->loading)
        return LINREG_OK;
    lr_file sections = *file; /* the core goes on afterwards */
    sections.left = 0;
    LR_TRY(lr_code_problem_sections(&sections, problem));
    LR_TRY(index_levels(file, design));
    LR_TRY(lr_expect(file, "design", lr_design_complete(design) == LINREG_OK));
    return lr_expect(file, "loss or constraints", lr_check_problem(problem) == LINREG_OK);
}

static linreg_status code_names(lr_file *file, lr_attribute_list *names) {
    LR_CODE(file, "number of names", names->count, file->left);
    LR_MAKE_ROOM(file, names->items, names->count, 1);
    for (size_t k = 0; k < names->count; k++) {
        lr_code_text(file, (const char **)&names->items[k].name);
        lr_expect(file, "name", strlen(names->items[k].name) <= LR_MOST_NAME);
    }
    return file->status;
}

/* ROLE and BLNK have fields for every described column, if any has something to say. */
static void code_roles_and_blanks(lr_file *file, const lr_design *design) {
    const size_t described = design->attributes ? design->columns : 0;
    bool roles = false, blanks = false;
    for (size_t j = 0; j < described; j++) {
        roles |= design->attributes[j].roles != 0;
        blanks |= design->attributes[j].blank != 0;
    }
    if (lr_section(file, "ROLE", roles))
        for (size_t j = 0; j < described; j++)
            LR_CODE(file, "role", attribute_of(design, j)->roles, LR_ALL_ROLES);
    if (lr_section(file, "BLNK", blanks))
        for (size_t j = 0; j < described; j++) {
            lr_attribute *column = attribute_of(design, j);
            LR_CODE(file, "blank level", column->blank, column->levels);
            LR_CODE(file, "flag for numbers", column->hides_numbers, column->blank > 0);
        }
}

static void code_indexes(lr_file *file, lr_design *design) {
    LR_CODE(file, "flag for a panel", design->is_panel, 1);
    for (size_t k = 0; k < LR_INDEXES; k++)
        if (lr_code_count(file, "flag for a column", design->index_names[k] != NULL, 1))
            lr_code_text(file, &design->index_names[k]);
    lr_expect(file, "panel", !lr_has_indexes(design) || lr_has_section(file, "FORM"));
}

/* A load gives the derived columns only what they learnt. Reading the formula then builds them
   from that, and their bases check it. */
static linreg_status code_learnt(lr_file *file, lr_design *design) {
    size_t values = 0;
    for (size_t k = 0; k < design->derived_count; k++)
        values += design->derived[k].learnt.count;
    if (!lr_section(file, "LERN", design->period > 0 || values > 0))
        return file->status;
    lr_expect(file, "list of sections", lr_has_section(file, "FORM"));
    LR_CODE(file, "period", design->period, UINT64_MAX);
    LR_CODE(file, "number of derived columns", design->derived_count, LR_MOST_FORMULA);
    LR_MAKE_ROOM(file, design->derived, design->derived_count, LR_FIELD_BYTES);
    for (size_t k = 0; k < design->derived_count; k++) {
        lr_reals *learnt = (lr_reals *)&design->derived[k].learnt;
        LR_CODE(file, "number of learnt values", learnt->count, file->left);
        if (learnt->count > 0)
            LR_MAKE_ROOM(file, learnt->values, learnt->count, LR_FIELD_BYTES);
        lr_code_finite(file, "learnt value", (double *)learnt->values, learnt->count);
    }
    return file->status;
}

/* Where a column's levels came from. The core has their names. */
enum {
    DESCRIBED,
    FOUND_TEXTS,
    FOUND_SIGNED,
    FOUND_UNSIGNED,
    FOUND_REALS,
    FOUND_DECIMALS /* plus their places after the first */
};

static lr_id_type id_type_of(uint64_t source) {
    if (source >= FOUND_DECIMALS)
        return (lr_id_type){LR_SIGNED_ZERO, (int)(source - FOUND_DECIMALS) + 1};
    return source == FOUND_SIGNED     ? LR_SIGNED_IDS
           : source == FOUND_UNSIGNED ? LR_UNSIGNED_IDS
                                      : LR_REAL_IDS;
}

static linreg_status code_source(lr_file *file, lr_attribute *column) {
    uint64_t source = column->keys ? FOUND_SIGNED : column->found ? FOUND_TEXTS : DESCRIBED;
    while (column->keys && !lr_same_id_type(id_type_of(source), column->id_type))
        source++;
    LR_CODE(file, "source of levels", source,
            column->levels > 0 ? FOUND_DECIMALS + LR_MOST_DECIMALS - 1 : DESCRIBED);
    if (source != DESCRIBED)
        LR_CODE(file, "degree", column->degree, LR_MOST_DEGREE);
    if (!file->loading)
        return LINREG_OK;
    column->found = source != DESCRIBED;
    if (source < FOUND_SIGNED)
        return file->status;
    LR_MAKE_ROOM(file, column->keys, column->levels, 0);
    uint64_t *keys = (uint64_t *)column->keys;
    column->id_type = id_type_of(source);
    for (size_t k = 0; k < column->levels; k++)
        LR_TRY(
            lr_expect(file, "id",
                      lr_read_id(lr_text_of(column->level_names[k]), column->id_type, &keys[k]) &&
                          (k == 0 || keys[k] > keys[k - 1])));
    return LINREG_OK;
}

/* A load makes the table of terms again from the formula, so that needs no checks of its own. */
static linreg_status code_formula(lr_file *file, lr_design *design) {
    const char *formula = design->formula ? design->formula : "";
    lr_code_text(file, &formula);
    LR_TRY(code_names(file, &design->cluster_names));
    /* Even columns that are not described have a field, so that the bytes bound their number. */
    for (size_t j = 0; j < design->columns; j++)
        LR_TRY(
            code_source(file, design->attributes ? attribute_of(design, j) : &(lr_attribute){0}));
    if (!file->loading)
        return LINREG_OK;
    design->formula = *formula ? formula : NULL;
    LR_TRY(index_levels(file, design));
    const bool intercept = design->intercept;
    const size_t derived = design->derived_count;
    const linreg_status status = lr_apply_formula(file->arena, design);
    if (status == LINREG_ERROR_MEMORY)
        return status;
    return lr_expect(file, "formula",
                     status == LINREG_OK && design->table && design->intercept == intercept &&
                         (derived == 0 || design->derived_count == derived));
}

linreg_status lr_complete_origins(lr_file *file, lr_problem *problem) {
    lr_design *design = &problem->design;
    if (!design->origins)
        return LINREG_OK;
    LR_TRY(lr_find_lowerings(file->arena, design));
    return lr_expect(file, "origin",
                     lr_takes_origins(problem) &&
                         lr_drop_origins(design, (double *)design->origins) == 0);
}

static void code_covariance(lr_file *file, lr_problem *problem) {
    LR_CODE(file, "covariance", problem->covariance, INT32_MAX);
    lr_expect_known(file, "covariance", problem->covariance, lr_is_covariance(problem->covariance));
    LR_CODE(file, "number of lags", problem->lags, SIZE_MAX);
    if (file->loading && file->status == LINREG_OK)
        problem->has_lags = lr_has_lags(problem->covariance);
}

static void code_loss(lr_file *file, lr_loss *loss) {
    LR_CODE(file, "loss", loss->kind, INT32_MAX);
    lr_expect_known(file, "loss", loss->kind, lr_loss_type_of(loss->kind) != NULL);
    lr_code_reals(file, "loss's parameter", &loss->parameter, 1, DBL_TRUE_MIN, DBL_MAX);
    if (file->status == LINREG_OK)
        lr_expect(file, "loss's parameter",
                  lr_make_loss(loss->kind, loss->parameter, &(lr_loss){0}) == LINREG_OK);
}

static linreg_status code_constraints(lr_file *file, lr_constraints *constraints) {
    LR_CODE(file, "number of features", constraints->features, LR_MOST_FEATURES);
    lr_expect(file, "number of features", constraints->features > 0);
    LR_CODE(file, "number of equalities", constraints->equalities, UINT32_MAX);
    const size_t bounds = 2 * constraints->features, cells = lr_constraint_cells(constraints);
    LR_MAKE_ROOM(file, constraints->values, cells, LR_FIELD_BYTES);
    lr_code_any(file, constraints->values, bounds);
    lr_code_finite(file, "equality", constraints->values + bounds, cells - bounds);
    LR_TRY(file->status);
    return lr_expect(file, "bound",
                     lr_check_bounds(lr_lower_bounds(constraints), lr_upper_bounds(constraints),
                                     constraints->features, &constraints->bounded) == LINREG_OK);
}

/* The formula comes after the sections that its terms depend on. */
linreg_status lr_code_problem_sections(lr_file *file, lr_problem *problem) {
    lr_design *design = &problem->design;
    lr_penalty *penalty = &problem->penalty;
    if (lr_section(file, "TARG", design->target_names.count > 0)) {
        LR_TRY(code_names(file, &design->target_names));
        lr_expect(file, "number of names", design->target_names.count == problem->targets);
    }
    code_roles_and_blanks(file, design);
    if (lr_section(file, "MISS", design->skip_missing))
        LR_CODE(file, "flag for missing cells", design->skip_missing, 1);
    if (lr_section(file, "INDX", design->is_panel || lr_has_indexes(design)))
        code_indexes(file, design);
    LR_TRY(code_learnt(file, design));
    if (lr_section(file, "FORM", design->table))
        LR_TRY(code_formula(file, design));
    if (lr_section(file, "ORIG", design->origins)) {
        LR_MAKE_ROOM(file, design->origins, design->columns, LR_FIELD_BYTES);
        lr_code_finite(file, "origin", (double *)design->origins, design->columns);
    }
    if (lr_section(file, "COVA", problem->covariance != LINREG_COVARIANCE_CLASSICAL))
        code_covariance(file, problem);
    if (lr_section(file, "LOSS", lr_is_robust(problem)))
        code_loss(file, &problem->loss);
    if (lr_section(file, "CONS", lr_is_constrained(problem)))
        LR_TRY(code_constraints(file, &problem->constraints));
    if (lr_section(file, "NOTE", problem->comment))
        lr_code_text(file, &problem->comment);
    if (lr_section(file, "PENF", penalty->factors)) {
        LR_CODE(file, "number of penalty factors", penalty->features, LR_MOST_FEATURES);
        LR_MAKE_ROOM(file, penalty->factors, penalty->features, LR_FIELD_BYTES);
        lr_code_reals(file, "penalty factor", penalty->factors, penalty->features, 0, DBL_MAX);
    }
    return lr_end_section(file);
}
