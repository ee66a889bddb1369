/* The options as an object: making, copying and freeing them, and the problem that they state. */
#include "run/fit/options.h"

#include "linalg/linalg.h"
#include "model/model.h"
#include "terms/formula.h"

#include <linreg/constraints.h>
#include <linreg/table.h>
#include <stdlib.h>

static const linreg_options defaults = {.problem.design = {.degree = 1, .intercept = true},
                                        .controls.refine = true};

const linreg_options *lr_options_or_defaults(const linreg_options *options) {
    return options ? options : &defaults;
}

linreg_status lr_options_begin(const linreg_options *options, size_t columns, size_t targets,
                               lr_problem *problem) {
    const size_t described = options->columns.count, named = options->targets.count;
    if (described > 0 && described != columns)
        return LR_FAIL(LINREG_ERROR_SHAPE, "x has %zu columns, but the options describe %zu",
                       columns, described);
    if (named > 0 && named != targets)
        return LR_FAIL(LINREG_ERROR_SHAPE, "there are %zu targets, but the options name %zu",
                       targets, named);
    *problem = options->problem;
    problem->targets = targets;
    lr_design *design = &problem->design;
    design->columns = columns;
    design->attributes = described ? options->columns.items : NULL;
    design->target_names = (lr_attribute_list){options->targets.items, named};
    design->cluster_names = (lr_attribute_list){options->clusters.items, options->clusters.count};
    return LINREG_OK;
}

linreg_status lr_options_open(lr_arena *arena, const linreg_options *options, size_t columns,
                              size_t targets, lr_problem *problem) {
    LR_TRY(lr_options_begin(options, columns, targets, problem));
    LR_TRY(lr_apply_formula(arena, &problem->design));
    LR_TRY(lr_design_complete(&problem->design));
    return lr_check_problem(problem);
}

lr_run lr_options_run(const linreg_options *options) {
    lr_run run = options->controls.run;
    if (run.threads == 0)
        run.threads = lr_blas_threads();
    return run;
}

linreg_status lr_keep_text(const char **own, const char *text) {
    char *copy = text ? lr_allocate(strlen(text) + 1, 1) : NULL;
    if (text && !copy)
        return LINREG_ERROR_MEMORY;
    free((void *)*own);
    *own = copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
    return LINREG_OK;
}

linreg_status lr_keep_reals(double **own, const double *reals, size_t count) {
    double *copy = reals ? lr_allocate(count, sizeof *copy) : NULL;
    if (reals && !copy)
        return LINREG_ERROR_MEMORY;
    free(*own);
    *own = copy ? memcpy(copy, reals, count * sizeof *copy) : NULL;
    return LINREG_OK;
}

linreg_status linreg_options_new(linreg_options **options) {
    LR_REQUIRE(options);
    *options = lr_allocate(1, sizeof defaults);
    if (!*options)
        return LINREG_ERROR_MEMORY;
    **options = defaults;
    return LINREG_OK;
}

void linreg_options_free(linreg_options *options) {
    if (!options)
        return;
    if (options->store)
        lr_arena_free(options->store);
    free(options->store);
    for (size_t k = 0; k < LR_INDEXES; k++)
        free((void *)options->problem.design.index_names[k]);
    free((void *)options->problem.design.formula);
    free((void *)options->problem.comment);
    free(options->feature_names);
    free(options->problem.constraints.values);
    free(options->problem.penalty.factors);
    free(options->controls.start.values);
    free(options);
}

/* A column whose levels were found, or are a formula's truth values, goes back to how it was
   described. A fit finds again those that a file has blanked. */
static linreg_status copy_attributes(lr_attribute_list from, linreg_options *options,
                                     lr_owned_attributes *to) {
    for (const lr_attribute *own = from.items; from.count-- > 0; own++) {
        const bool described = !own->found && !(own->roles & LR_ROLE_TRUTH);
        const lr_attribute bare = {own->name, own->degree,
                                   .roles = own->roles | (described ? LR_ROLE_CATEGORY : 0U)};
        LR_TRY(lr_add_attribute(options, to, described && !own->blank ? own : &bare));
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

/* Gives new options the settings of `from`, and their own copies of all that a problem borrows. The
   formula isn't checked again, since a saved model may have one with a slip. */
static linreg_status fill(linreg_options *options, const linreg_options *from,
                          const lr_problem *problem) {
    const lr_design *design = &problem->design;
    const lr_mat start = from->controls.start;
    *options =
        (linreg_options){*problem, from->controls, from->half_life, .min_rows = from->min_rows};
    lr_problem *own = &options->problem;
    own->constraints = (lr_constraints){0};
    own->penalty.factors = options->controls.start.values = NULL;
    own->comment = NULL;
    own->design = (lr_design){.degree = design->degree,
                              .intercept = design->intercept || design->says_intercept,
                              .skip_missing = design->skip_missing,
                              .is_panel = design->is_panel};
    const size_t described = design->attributes ? design->columns : 0;
    LR_TRY(copy_attributes((lr_attribute_list){design->attributes, described}, options,
                           &options->columns));
    LR_TRY(copy_attributes(design->target_names, options, &options->targets));
    LR_TRY(copy_attributes(design->cluster_names, options, &options->clusters));
    for (size_t k = 0; k < LR_INDEXES; k++)
        LR_TRY(lr_keep_text(&own->design.index_names[k], design->index_names[k]));
    LR_TRY(lr_keep_text(&own->design.formula, design->formula));
    LR_TRY(lr_keep_text(&own->comment, problem->comment));
    LR_TRY(
        lr_keep_reals(&own->penalty.factors, problem->penalty.factors, problem->penalty.features));
    LR_TRY(lr_keep_reals(&options->controls.start.values, start.values, start.rows * start.cols));
    return copy_constraints(&problem->constraints, options);
}

static linreg_status make_options(const linreg_options *from, const lr_problem *problem,
                                  linreg_options **options) {
    LR_TRY(linreg_options_new(options));
    const linreg_status status = fill(*options, from, problem);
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
    return make_options(options, &problem, copy);
}

linreg_status linreg_model_options(const linreg_model *model, linreg_options **options) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(options);
    *options = NULL;
    LR_REQUIRE(model);
    return make_options(&defaults, &model->problem, options);
}
