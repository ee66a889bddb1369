/* The options as an object: making, copying and freeing them, and the problem that they state. */
#include "run/fit/options.h"

#include "linalg/linalg.h"
#include "model/model.h"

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

lr_run lr_options_run(const linreg_options *options) {
    lr_run run = options->controls.run;
    if (run.threads == 0)
        run.threads = lr_blas_threads();
    return run;
}

void *lr_options_buffer(linreg_options *options, size_t buffer, size_t bytes) {
    size_t capacity = options->buffers[buffer].capacity;
    void *room = lr_grow(options->store, options->buffers[buffer].bytes, 1, bytes, &capacity);
    if (room) {
        options->buffers[buffer].bytes = room;
        options->buffers[buffer].capacity = capacity;
    }
    return room;
}

linreg_status lr_keep_text(linreg_options *options, size_t buffer, const char *text,
                           const char **own) {
    char *room = text ? lr_options_buffer(options, buffer, strlen(text) + 1) : NULL;
    if (text && !room)
        return LINREG_ERROR_MEMORY;
    *own = text ? memmove(room, text, strlen(text) + 1) : NULL;
    return LINREG_OK;
}

linreg_status lr_keep_reals(linreg_options *options, size_t buffer, const double *reals,
                            size_t count, double **own) {
    double *room = reals ? lr_options_buffer(options, buffer, count * sizeof *room) : NULL;
    if (reals && !room)
        return LINREG_ERROR_MEMORY;
    *own = reals ? memcpy(room, reals, count * sizeof *room) : NULL;
    return LINREG_OK;
}

/* The store follows the options, in the same allocation. */
linreg_status linreg_options_new(linreg_options **options) {
    LR_REQUIRE(options);
    *options = lr_allocate(1, sizeof defaults + sizeof(lr_arena));
    if (!*options)
        return LINREG_ERROR_MEMORY;
    **options = defaults;
    lr_arena_init((*options)->store = (lr_arena *)(*options + 1));
    return LINREG_OK;
}

void linreg_options_free(linreg_options *options) {
    if (options)
        lr_arena_free(options->store);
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

/* Gives new options the settings of `from`, and their own copies of all that a problem borrows. The
   formula isn't checked again, since a saved model may have one with a slip. */
static linreg_status fill(linreg_options *options, const linreg_options *from,
                          const lr_problem *problem) {
    const lr_design *design = &problem->design;
    lr_problem given = *problem;
    given.design = (lr_design){.degree = design->degree,

                               .intercept = design->intercept || design->says_intercept,
                               .skip_missing = design->skip_missing,
                               .is_panel = design->is_panel};
    void *memory = lr_take(options->store, lr_problem_size(&given), 1);
    LR_TRY(options->store->status);
    *options = (linreg_options){lr_problem_copy(&given, memory), from->controls, from->half_life,
                                from->min_rows, .store = options->store};
    const size_t described = design->attributes ? design->columns : 0;
    LR_TRY(copy_attributes((lr_attribute_list){design->attributes, described}, options,
                           &options->columns));
    LR_TRY(copy_attributes(design->target_names, options, &options->targets));
    LR_TRY(copy_attributes(design->cluster_names, options, &options->clusters));
    for (size_t k = 0; k < LR_INDEXES; k++)
        LR_TRY(lr_keep_text(options, k, design->index_names[k],
                            &options->problem.design.index_names[k]));
    LR_TRY(lr_keep_text(options, LR_FORMULA_BUFFER, design->formula,
                        &options->problem.design.formula));
    lr_mat *start = &options->controls.start;
    return lr_keep_reals(options, LR_START_BUFFER, start->values, start->rows * start->cols,
                         &start->values);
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
