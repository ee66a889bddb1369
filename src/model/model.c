/* Making a model, and the getters that only read it. */
#include "model/model.h"

#include "model/methods.h"
#include "rows/empty_cells.h"
#include "terms/names.h"

#include <linreg/file.h>
#include <linreg/table.h>
#include <stdlib.h>

static void lay_out(lr_layout *room, const lr_problem *problem, size_t basic, linreg_model *model) {
    const lr_design *design = &problem->design;
    const size_t features = design->features, targets = problem->targets,
                 width = features + targets;
    lr_place(room, 1, sizeof *model);
    model->coefficients = lr_place(room, features * targets, sizeof(double));
    model->intercepts = lr_place(room, targets, sizeof(double));
    model->means = lr_place(room, width, sizeof(double));
    model->means_low = lr_place(room, width, sizeof(double));
    model->deviations = lr_place(room, width, sizeof(double));
    model->reported =
        (lr_reported){model->coefficients, model->intercepts, model->means, model->deviations};
    if (design->origins) {
        model->reported.coefficients = lr_place(room, features * targets, sizeof(double));
        model->reported.intercepts = lr_place(room, targets, sizeof(double));
        model->reported.means = lr_place(room, width, sizeof(double));
        model->reported.deviations = lr_place(room, width, sizeof(double));
    }
    model->fits = lr_place(room, targets, sizeof(lr_target_fit));
    model->exact = lr_place(room, width, sizeof(bool));
    model->states = lr_place(room, features, 1);
    model->order = lr_place(room, features, sizeof(size_t));
    model->factor = lr_mat_of(lr_place(room, basic * features, sizeof(double)), basic, features);
    model->inputs = lr_place(room, design->columns, sizeof(size_t));
    model->problem = *problem;
    lr_place_problem(room, &model->problem);
    const lr_names names = lr_place_names(room, design);
    model->column_names = names.columns;
    model->term_names = names.terms;
    model->part_names = names.parts;
}

linreg_status lr_model_new(const lr_problem *problem, size_t basic, linreg_model **model) {
    linreg_model sizing;
    lr_layout room = {NULL, 0};
    lay_out(&room, problem, basic, &sizing);
    linreg_model *made = *model = lr_allocate(room.used, 1);
    if (!made)
        return LINREG_ERROR_MEMORY;
    room = (lr_layout){memset(made, 0, room.used), 0};
    lay_out(&room, problem, basic, made);
    made->converged = true;
    for (size_t j = 0; j < problem->design.columns; j++)
        if (lr_is_input(&problem->design, j))
            made->inputs[made->input_count++] = j;
    for (size_t j = 0; j < problem->design.features; j++)
        made->order[j] = j;
    return LINREG_OK;
}

linreg_status lr_make_restriction(linreg_model *model) {
    const size_t basic = model->factor.rows;
    model->restriction = lr_mat_of(lr_allocate(basic * basic + 1, sizeof(double)), basic, basic);
    return model->restriction.values ? LINREG_OK : LINREG_ERROR_MEMORY;
}

linreg_status lr_model_find_empty_cells(linreg_model *model) {
    if (model->method == LINREG_METHOD_NONE)
        return LINREG_OK;
    LR_ARENA(arena);
    const lr_empty_cells *found;
    LR_TRY(lr_find_empty_cells(arena, &model->problem, model->means, model->deviations,
                               model->states, &found));
    free(model->empty_cells);
    model->empty_cells = found ? lr_allocate(found->bytes, 1) : NULL;
    if (model->empty_cells)
        memcpy(model->empty_cells, found, found->bytes);
    return found && !model->empty_cells ? LINREG_ERROR_MEMORY : LINREG_OK;
}

linreg_status lr_keep_model_if(linreg_status status, linreg_model **model) {
    if (status != LINREG_OK) {
        linreg_model_free(*model);
        *model = NULL;
    }
    return status;
}

unsigned lr_figures_of(const lr_problem *problem, linreg_method method) {
    if (method == LINREG_METHOD_NONE)
        return 0;
    if (!lr_method_of(method)->solve || lr_has_l1(&problem->penalty))
        return LR_GIVES_TRAINING;
    if (lr_is_penalised(&problem->penalty) || problem->covariance == LINREG_COVARIANCE_NONE ||
        problem->constraints.bounded)
        return LR_GIVES_TRAINING | LR_GIVES_RANK;
    return LR_GIVES_TRAINING | LR_GIVES_RANK |
           (lr_is_robust(problem) ? LR_GIVES_SCALED : LR_GIVES_CLASSICAL);
}

void linreg_model_free(linreg_model *model) {
    if (!model)
        return;
    free(model->sandwich);
    if (model->effects) /* which start with their arena */
        lr_arena_free((lr_arena *)model->effects);
    free(model->effects);
    free(model->instrument_tests);
    free(model->empty_cells);
    free(model->restriction.values);
    free(model);
}

size_t linreg_model_columns(const linreg_model *model) {
    return model ? model->problem.design.columns : 0;
}

size_t linreg_model_targets(const linreg_model *model) {
    return model ? model->problem.targets : 0;
}

size_t linreg_model_features(const linreg_model *model) {
    return model ? model->problem.design.features : 0;
}

const double *linreg_model_coefficients(const linreg_model *model, size_t target) {
    return model && target < model->problem.targets
               ? model->reported.coefficients + target * model->problem.design.features
               : NULL;
}

double linreg_model_intercept(const linreg_model *model, size_t target) {
    return model && target < model->problem.targets ? model->reported.intercepts[target] : NAN;
}

const char *linreg_model_term_name(const linreg_model *model, size_t term) {
    return model && term <= model->problem.design.features ? model->term_names[term] : NULL;
}

const char *linreg_model_column_name(const linreg_model *model, size_t column) {
    return model && column < lr_all_columns(&model->problem.design) ? model->column_names[column]
                                                                    : NULL;
}

size_t linreg_model_levels(const linreg_model *model, size_t column) {
    return model && column < lr_all_columns(&model->problem.design)
               ? lr_levels_of(&model->problem.design, column)
               : 0;
}

const char *linreg_model_level_name(const linreg_model *model, size_t column, size_t level) {
    if (level >= linreg_model_levels(model, column))
        return NULL;
    return lr_attribute_of(&model->problem.design, column)->level_names[level];
}

linreg_status linreg_model_find_level(const linreg_model *model, size_t column, const char *text,
                                      size_t *level) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(model);
    LR_REQUIRE(text);
    LR_REQUIRE(level);
    if (column >= model->problem.design.columns)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                          "there is no column %zu: the model has %zu", column,
                          model->problem.design.columns);
    const lr_attribute *attribute = lr_attribute_of(&model->problem.design, column);
    const bool category = attribute && attribute->levels > 0;
    uint64_t id = category ? lr_level_of_text(attribute, lr_text_of(text)) : LR_NO_LEVEL;
    bool known = id != LR_NO_LEVEL || (category && attribute->blank);
    if (known && attribute->keys)
        known = lr_read_id(lr_text_of(text), attribute->id_type, &id);
    else if (known && id == LR_NO_LEVEL)
        id = attribute->blank - 1;
    if (!known)
        return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, LINREG_NOWHERE, column,
                          "column \"%.200s\" has no level \"%.200s\"%s",
                          model->column_names[column], text, category ? "" : ": it is numeric");
    if (attribute->keys && !lr_convert_key(attribute->id_type, LR_UNSIGNED_IDS, &id))
        return LR_FAIL_AT(LINREG_ERROR_LIMIT, LINREG_NOWHERE, column,
                          "column \"%.200s\" holds the id %s itself, which a size_t can't",
                          model->column_names[column], text);
    *level = id;
    return LINREG_OK;
}

linreg_method linreg_model_method(const linreg_model *model) {
    return model ? model->method : LINREG_METHOD_NONE;
}

bool linreg_model_converged(const linreg_model *model) {
    return model && model->converged;
}

size_t linreg_model_rank(const linreg_model *model) {
    return model ? model->rank : 0;
}

linreg_term_state linreg_model_term_state(const linreg_model *model, size_t term) {
    if (!model || term > model->problem.design.features || model->method == LINREG_METHOD_NONE)
        return LINREG_STATE_UNKNOWN;
    return term == 0 ? LINREG_STATE_INDEPENDENT : (linreg_term_state)model->states[term - 1];
}

const char *linreg_model_target_name(const linreg_model *model, size_t target) {
    if (model && target < model->problem.design.left.count)
        return model->column_names[model->problem.design.left.columns[target]];
    const lr_attribute_list *names = model ? &model->problem.design.target_names : NULL;
    return names && target < names->count ? names->items[target].name : NULL;
}

const char *linreg_model_comment(const linreg_model *model) {
    return model ? model->problem.comment : NULL;
}

const char *linreg_model_formula(const linreg_model *model) {
    return model ? model->problem.design.formula : NULL;
}

uint64_t linreg_model_skipped_rows(const linreg_model *model) {
    return model ? model->skipped : 0;
}

const size_t *linreg_model_inputs(const linreg_model *model, size_t *count) {
    if (count)
        *count = model ? model->input_count : 0;
    return model ? model->inputs : NULL;
}
