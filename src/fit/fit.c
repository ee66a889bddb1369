/* A fit in memory: view -> blocks -> reduce -> solve -> refine -> model. */
#include "fit/fit.h"

#include "direct/simple_regression.h"
#include "iterative/path.h"

#include <linreg/fit.h>

linreg_status lr_open_training(const linreg_options *options, const linreg_matrix *x,
                               const linreg_matrix *y, const linreg_matrix *weights,
                               lr_dataset *data) {
    lr_design design;
    LR_TRY(lr_options_design(options, lr_matrix_cols(x), &design));
    LR_TRY(lr_dataset_open(&design, x, y, weights, data));
    return lr_require_rows(data);
}

static bool is_textbook(const linreg_options *options) {
    return options->solver == LINREG_SOLVER_QR || options->solver == LINREG_SOLVER_SVD;
}

bool lr_takes_closed_form(const linreg_options *options, const lr_dataset *data) {
    if (lr_has_l1(&options->problem.penalty))
        return false;
    return is_textbook(options) ||
           (options->solver == LINREG_SOLVER_AUTO && !lr_prefers_lsmr(data));
}

static linreg_status reduce_and_solve(lr_arena *arena, const linreg_options *options,
                                      const lr_dataset *data, const lr_run *run, lr_purpose purpose,
                                      lr_solution *solution) {
    lr_reduction reduction;
    if (data->present <= data->design.features)
        LR_TRY(lr_reduce_wide(arena, data, run, &reduction));
    else
        LR_TRY(lr_reduce(arena, data, run, purpose, &reduction));
    return lr_solve(arena, &reduction, &options->problem, solution);
}

static linreg_status solve_closed_form(lr_arena *arena, const linreg_options *options,
                                       const lr_dataset *data, lr_solution *solution) {
    const lr_run run = lr_options_run(options);
    if (is_textbook(options)) {
        const bool qr = options->solver == LINREG_SOLVER_QR;
        LR_TRY(lr_check_factor_size(data->present, data->design.features, data->targets));
        LR_TRY(reduce_and_solve(arena, options, data, &run, LR_FOR_ESTIMATES, solution));
        return lr_solve_textbook(arena, data, qr ? LINREG_METHOD_QR : LINREG_METHOD_SVD, solution);
    }
    if (!options->refine)
        return reduce_and_solve(arena, options, data, &run, LR_FOR_ESTIMATES, solution);
    bool solved;
    LR_TRY(lr_simple_regression(arena, data, &options->problem, &run, solution, &solved));
    if (solved)
        return LINREG_OK;
    LR_TRY(reduce_and_solve(arena, options, data, &run, LR_FOR_REFINEMENT, solution));
    return lr_refine(arena, data, &run, solution);
}

static linreg_status keep_model(void *place, size_t index, linreg_model *model) {
    ((linreg_model **)place)[index] = model;
    return LINREG_OK;
}

linreg_status lr_fit_dataset(const linreg_options *options, const lr_dataset *data,
                             linreg_model **model) {
    *model = NULL;
    if (!lr_takes_closed_form(options, data))
        return lr_fit_path(options, data, &options->problem.penalty.alpha, 1, keep_model, model);
    lr_arena arena;
    lr_arena_init(&arena);
    lr_solution solution;
    linreg_status status = solve_closed_form(&arena, options, data, &solution);
    if (status == LINREG_OK)
        status = lr_model_of_solution(&data->design, &solution, model);
    lr_arena_free(&arena);
    return status;
}

static linreg_status fit(const linreg_matrix *x, const linreg_matrix *y,
                         const linreg_matrix *weights, const linreg_options *options,
                         linreg_model **model) {
    LR_REQUIRE(model);
    *model = NULL;
    options = lr_options_or_defaults(options);
    lr_dataset data;
    LR_TRY(lr_open_training(options, x, y, weights, &data));
    return lr_fit_dataset(options, &data, model);
}

linreg_status linreg_fit(linreg_matrix x, linreg_matrix y, const linreg_options *options,
                         linreg_model **model) {
    return fit(&x, &y, NULL, options, model);
}

linreg_status linreg_fit_weighted(linreg_matrix x, linreg_matrix y, linreg_matrix weights,
                                  const linreg_options *options, linreg_model **model) {
    return fit(&x, &y, &weights, options, model);
}
