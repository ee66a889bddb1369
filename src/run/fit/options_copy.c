/* Options from other options, or from a model. */
#include "model/model.h"
#include "run/fit/options.h"

#include <linreg/constraints.h>
#include <linreg/file.h>
#include <linreg/path.h>
#include <linreg/table.h>

/* A column whose levels were found, or are a formula's truth values, goes back to how it was
   described. */
static linreg_status copy_attributes(lr_attribute_list from, linreg_options *options,
                                     lr_owned_attributes *to) {
    for (size_t j = 0; j < from.count; j++) {
        const lr_attribute *own = &from.items[j];
        const lr_attribute bare = {own->name, own->degree, .roles = own->roles};
        LR_TRY(
            lr_add_attribute(options, to, own->found || own->roles & LR_ROLE_TRUTH ? &bare : own));
    }
    return LINREG_OK;
}

static linreg_status copy_constraints(const lr_constraints *from, linreg_options *options) {
    if (!from->values)
        return LINREG_OK;
    LR_TRY(linreg_options_set_bounds(options, lr_lower_bounds(from), lr_upper_bounds(from),
                                     from->features));
    for (size_t k = 0; k < from->equalities; k++)
        LR_TRY(linreg_options_add_equality(options, lr_equality(from, k), from->features,
                                           lr_equality(from, k)[from->features]));
    return LINREG_OK;
}

static linreg_status copy_problem(const lr_problem *problem, linreg_options *options) {
    const lr_design *design = &problem->design;
    options->problem = *problem;
    options->problem.constraints = (lr_constraints){0};
    options->problem.penalty.factors = NULL;
    options->problem.design = (lr_design){.degree = design->degree,
                                          .intercept = design->intercept || design->says_intercept,
                                          .skip_missing = design->skip_missing};
    const size_t described = design->attributes ? design->columns : 0;
    LR_TRY(copy_attributes((lr_attribute_list){design->attributes, described}, options,
                           &options->columns));
    LR_TRY(copy_attributes(design->target_names, options, &options->targets));
    LR_TRY(copy_attributes(design->cluster_names, options, &options->clusters));
    if (design->is_panel)
        LR_TRY(linreg_options_set_panel(options, design->index_names[LR_UNIT],
                                        design->index_names[LR_TIME]));
    LR_TRY(linreg_options_set_comment(options, problem->comment));
    LR_TRY(linreg_options_set_folds(options, design->index_names[LR_FOLD]));
    LR_TRY(lr_keep_formula(options, design->formula));
    LR_TRY(linreg_options_set_penalty_factors(options, problem->penalty.factors,
                                              problem->penalty.features));
    return copy_constraints(&problem->constraints, options);
}

static linreg_status copy_controls(const lr_controls *controls, linreg_options *options) {
    const lr_mat start = controls->start;
    options->controls = *controls;
    if (!start.values)
        return LINREG_OK;
    options->controls.start.values = lr_allocate(start.rows * start.cols, sizeof(double));
    if (!options->controls.start.values)
        return LINREG_ERROR_MEMORY;
    memcpy(options->controls.start.values, start.values, start.rows * start.cols * sizeof(double));
    return LINREG_OK;
}

static linreg_status make_options(const lr_problem *problem, const lr_controls *controls,
                                  linreg_options **options) {
    LR_TRY(linreg_options_new(options));
    linreg_status status = copy_problem(problem, *options);
    if (status == LINREG_OK)
        status = copy_controls(controls, *options);
    if (status != LINREG_OK) {
        linreg_options_free(*options);
        *options = NULL;
    }
    return status;
}

linreg_status linreg_options_copy(const linreg_options *options, linreg_options **copy) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(copy);
    options = lr_options_or_defaults(options);
    lr_problem problem;
    LR_TRY(lr_options_begin(options, options->columns.count, options->targets.count, &problem));
    return make_options(&problem, &options->controls, copy);
}

linreg_status linreg_model_options(const linreg_model *model, linreg_options **options) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    *options = NULL;
    LR_REQUIRE(model);
    return make_options(&model->problem, &lr_options_or_defaults(NULL)->controls, options);
}
