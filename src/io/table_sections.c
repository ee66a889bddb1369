#include "io/table_sections.h"

#include "io/format.h"
#include "model/model.h"
#include "terms/formula.h"

static const lr_design *design_of(const void *problem) {
    return &((const lr_problem *)problem)->design;
}

static void put_names(lr_writer *out, lr_attribute_list names) {
    lr_put_count(out, names.count);
    for (size_t k = 0; k < names.count; k++)
        lr_put_text(out, names.items[k].name);
}

static linreg_status get_names(lr_arena *arena, lr_reader *in, lr_attribute_list *names) {
    const size_t count = lr_get_count(in, "number of names", in->left);
    lr_attribute *items = lr_take_zeros(arena, count, sizeof *items);
    LR_TRY(arena->status);
    for (size_t k = 0; k < count; k++) {
        items[k].name = lr_get_text(in);
        lr_expect(in, "name", strlen(items[k].name) <= LR_MOST_NAME);
    }
    *names = (lr_attribute_list){items, count};
    return in->status;
}

static bool has_targets(const void *problem) {
    return design_of(problem)->target_names.count > 0;
}

static void put_targets(lr_writer *out, const void *problem) {
    put_names(out, design_of(problem)->target_names);
}

static linreg_status get_targets(lr_arena *arena, lr_reader *in, void *object) {
    lr_problem *problem = object;
    LR_TRY(get_names(arena, in, &problem->design.target_names));
    lr_expect(in, "number of names", problem->design.target_names.count == problem->targets);
    return in->status;
}

const lr_section lr_targets_section = {"TARG", true, has_targets, put_targets, get_targets};

static bool skips_missing(const void *problem) {
    return design_of(problem)->skip_missing;
}

static void put_missing(lr_writer *out, const void *problem) {
    lr_put_count(out, skips_missing(problem));
}

static linreg_status get_missing(lr_arena *arena, lr_reader *in, void *problem) {
    (void)arena;
    ((lr_problem *)problem)->design.skip_missing = lr_get_flag(in, "flag for missing cells");
    return in->status;
}

const lr_section lr_missing_section = {"MISS", true, skips_missing, put_missing, get_missing};

static bool has_roles(const void *problem) {
    const lr_design *design = design_of(problem);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        if (lr_stored_attribute(design, j).roles)
            return true;
    return false;
}

static void put_roles(lr_writer *out, const void *problem) {
    for (size_t j = 0; j < design_of(problem)->columns; j++)
        lr_put_count(out, lr_stored_attribute(design_of(problem), j).roles);
}

static linreg_status get_roles(lr_arena *arena, lr_reader *in, void *problem) {
    (void)arena;
    const lr_design *design = design_of(problem);
    for (size_t j = 0; design->attributes && j < design->columns; j++)
        lr_loaded_attribute(design, j)->roles = (unsigned)lr_get_count(in, "role", LR_ALL_ROLES);
    return in->status;
}

const lr_section lr_roles_section = {"ROLE", true, has_roles, put_roles, get_roles};

static bool has_indexes(const void *problem) {
    return design_of(problem)->is_panel || lr_has_indexes(design_of(problem));
}

static void put_indexes(lr_writer *out, const void *problem) {
    const lr_design *design = design_of(problem);
    lr_put_count(out, design->is_panel);
    for (size_t k = 0; k < LR_INDEXES; k++) {
        lr_put_count(out, design->index_names[k] != NULL);
        if (design->index_names[k])
            lr_put_text(out, design->index_names[k]);
    }
}

static linreg_status get_indexes(lr_arena *arena, lr_reader *in, void *problem) {
    (void)arena;
    lr_design *design = &((lr_problem *)problem)->design;
    design->is_panel = lr_get_flag(in, "flag for a panel");
    for (size_t k = 0; k < LR_INDEXES; k++)
        design->index_names[k] = lr_get_flag(in, "flag for a column") ? lr_get_text(in) : NULL;
    lr_expect(in, "panel", !lr_has_indexes(design) || lr_has_section(in, &lr_formula_section));
    return in->status;
}

const lr_section lr_indexes_section = {"INDX", true, has_indexes, put_indexes, get_indexes};

static bool has_comment(const void *problem) {
    return ((const lr_problem *)problem)->comment != NULL;
}

static void put_comment(lr_writer *out, const void *problem) {
    lr_put_text(out, ((const lr_problem *)problem)->comment);
}

static linreg_status get_comment(lr_arena *arena, lr_reader *in, void *problem) {
    (void)arena;
    ((lr_problem *)problem)->comment = lr_get_text(in);
    return in->status;
}

const lr_section lr_comment_section = {"NOTE", false, has_comment, put_comment, get_comment};

/* Where a column's levels came from. The core has their names. */
enum {
    DESCRIBED,
    FOUND_TEXTS,
    FOUND_SIGNED,
    FOUND_UNSIGNED,
    FOUND_REALS,
    FOUND_DECIMALS /* plus their places after the first */
};

static uint64_t source_of(const lr_attribute *column) {
    if (!column->keys)
        return column->found ? FOUND_TEXTS : DESCRIBED;
    if (column->id_type.decimals == 0)
        return column->id_type.zero ? FOUND_SIGNED : FOUND_UNSIGNED;
    return column->id_type.decimals == LR_REAL_DECIMALS
               ? FOUND_REALS
               : FOUND_DECIMALS + (uint64_t)column->id_type.decimals - 1;
}

static lr_id_type id_type_of(uint64_t source) {
    if (source >= FOUND_DECIMALS)
        return (lr_id_type){LR_SIGNED_ZERO, (int)(source - FOUND_DECIMALS) + 1};
    return source == FOUND_SIGNED     ? LR_SIGNED_IDS
           : source == FOUND_UNSIGNED ? LR_UNSIGNED_IDS
                                      : LR_REAL_IDS;
}

static bool has_learnt(const void *problem) {
    const lr_design *design = design_of(problem);
    bool any = design->period > 0;
    for (size_t k = 0; k < design->derived_count; k++)
        any |= design->derived[k].learnt.count > 0;
    return any;
}

static void put_learnt(lr_writer *out, const void *problem) {
    const lr_design *design = design_of(problem);
    lr_put_count(out, design->period);
    lr_put_count(out, design->derived_count);
    for (size_t k = 0; k < design->derived_count; k++) {
        lr_put_count(out, design->derived[k].learnt.count);
        lr_put_reals(out, design->derived[k].learnt.values, design->derived[k].learnt.count);
    }
}

/* The columns have nothing else until the formula is read. Its bases check what they are given. */
static linreg_status get_learnt(lr_arena *arena, lr_reader *in, void *problem) {
    lr_design *design = &((lr_problem *)problem)->design;
    lr_expect(in, "list of sections", lr_has_section(in, &lr_formula_section));
    design->period = lr_get_count(in, "period", UINT64_MAX);
    design->derived_count = lr_get_count(in, "number of derived columns",
                                         lr_min(in->left / LR_FIELD_BYTES, LR_MOST_FORMULA));
    lr_derived *derived = lr_take_zeros(arena, design->derived_count, sizeof *derived);
    design->derived = derived;
    LR_TRY(arena->status);
    for (size_t k = 0; k < design->derived_count; k++) {
        const size_t count = lr_get_count(in, "number of learnt values", in->left / LR_FIELD_BYTES);
        double *values = count > 0 ? lr_take(arena, count, sizeof *values) : NULL;
        LR_TRY(arena->status);
        lr_get_reals(in, "learnt value", DBL_MAX, values, count);
        derived[k].learnt = (lr_reals){values, count};
    }
    return in->status;
}

const lr_section lr_learnt_section = {"LERN", true, has_learnt, put_learnt, get_learnt};

static bool has_formula(const void *problem) {
    return design_of(problem)->table != NULL;
}

static void put_formula(lr_writer *out, const void *problem) {
    const lr_design *design = design_of(problem);
    lr_put_text(out, design->formula ? design->formula : "");
    put_names(out, design->cluster_names);
    /* Even columns that are not described have a field, so that the bytes bound their number. */
    for (size_t j = 0; j < design->columns; j++) {
        const lr_attribute column =
            design->attributes ? lr_stored_attribute(design, j) : (lr_attribute){0};
        lr_put_count(out, source_of(&column));
        if (column.found)
            lr_put_count(out, column.degree);
    }
}

static linreg_status get_found(lr_arena *arena, lr_reader *in, lr_attribute *column) {
    const uint64_t source =
        lr_get_count(in, "source of levels", FOUND_DECIMALS + LR_MOST_DECIMALS - 1);
    column->found = source != DESCRIBED;
    lr_expect(in, "source of levels", !column->found || column->levels > 0);
    if (column->found)
        column->degree = lr_get_count(in, "degree", LR_MOST_DEGREE);
    if (source < FOUND_SIGNED || in->status != LINREG_OK)
        return in->status;
    uint64_t *keys = lr_take(arena, column->levels, sizeof *keys);
    LR_TRY(arena->status);
    column->keys = keys;
    column->id_type = id_type_of(source);
    for (size_t k = 0; k < column->levels && in->status == LINREG_OK; k++)
        lr_expect(in, "id",
                  lr_read_id(lr_text_of(column->level_names[k]), column->id_type, &keys[k]) &&
                      (k == 0 || keys[k] > keys[k - 1]));
    return in->status;
}

/* The table of terms is made again from the formula, and so needs no checks of its own. */
static linreg_status get_formula(lr_arena *arena, lr_reader *in, void *problem) {
    lr_design *design = &((lr_problem *)problem)->design;
    const char *formula = lr_get_text(in);
    design->formula = *formula ? formula : NULL;
    LR_TRY(get_names(arena, in, &design->cluster_names));
    for (size_t j = 0; j < design->columns; j++)
        if (design->attributes)
            LR_TRY(get_found(arena, in, lr_loaded_attribute(design, j)));
        else
            lr_get_count(in, "source of levels", DESCRIBED);
    LR_TRY(in->status);
    LR_TRY(lr_index_loaded_levels(arena, design));
    const bool intercept = design->intercept;
    const size_t derived = design->derived_count;
    const linreg_status status = lr_apply_formula(arena, design);
    if (status == LINREG_ERROR_MEMORY)
        return status;
    lr_expect(in, "formula",
              status == LINREG_OK && design->table && design->intercept == intercept &&
                  (derived == 0 || design->derived_count == derived));
    return in->status;
}

const lr_section lr_formula_section = {"FORM", true, has_formula, put_formula, get_formula};

static bool has_skipped(const void *model) {
    return ((const linreg_model *)model)->skipped > 0;
}

static void put_skipped(lr_writer *out, const void *model) {
    lr_put_count(out, ((const linreg_model *)model)->skipped);
}

static linreg_status get_skipped(lr_arena *arena, lr_reader *in, void *model) {
    (void)arena;
    ((linreg_model *)model)->skipped = lr_get_count(in, "number of skipped rows", LR_MOST_ROWS);
    return in->status;
}

const lr_section lr_skipped_section = {"SKIP", false, has_skipped, put_skipped, get_skipped};
