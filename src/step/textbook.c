/* The textbook routes: LAPACK on a copy of the whole centred matrix. The reduction has already
   given the rank and the factor that inference needs, so only the coefficients come from here. */
#include "linalg/linalg.h"
#include "step/solve.h"

/* The noise must be under this share of the least true singular value. Then a cutoff halfway, in
   logarithms, is a factor of 100 from each. */
static const double clear_gap = 1e-4;

static linreg_status refuse_feature(const lr_design *design, size_t feature, const char *fault) {
    char text[LR_FEATURE_TEXT];
    lr_describe_feature(design, feature, text);
    return LR_FAIL_AT(LINREG_ERROR_DEPENDENT, LINREG_NOWHERE, lr_feature_column(design, feature),
                      "%s is %s, and LINREG_SOLVER_QR needs independent features: drop it, or use "
                      "the default solver",
                      text, fault);
}

static linreg_status require_independent(const lr_design *design, const lr_system *system) {
    const bool ridge = lr_is_penalised(&system->problem->penalty);
    for (size_t j = system->reduction.moments.features; j-- > 0;) {
        const bool constant = system->states[j] == LINREG_STATE_CONSTANT;
        if (system->states[j] == LINREG_STATE_DEPENDENT || (constant && !ridge))
            return refuse_feature(design, j, constant ? "constant" : "a combination of others");
    }
    return LINREG_OK;
}

/* Fills [A B] with the first a.cols features in unit coordinates, under the penalty's rows: from
   below, a strong penalty would swamp the data's digits. */
static linreg_status fill(lr_arena *arena, const lr_dataset *data, const lr_system *system,
                          lr_mat a, lr_mat b) {
    const lr_moments *moments = &system->reduction.moments;
    const bool intercept = system->problem->design.intercept;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat rows = lr_take_mat(arena, data->present, 1 + lr_dataset_width(data));
    LR_TRY(arena->status);
    LR_TRY(lr_weighted_rows(arena, data, moments, intercept, rows));
    const size_t top = a.rows - rows.rows;
    for (size_t place = 0; place < a.cols + b.cols; place++) {
        const bool feature = place < a.cols;
        const size_t j = feature ? system->order[place] : moments->features + place - a.cols;
        const double length = feature ? system->lengths[j] : 1;
        const double mean_low = intercept ? moments->columns[j].mean.lo : 0;
        double *column = feature ? lr_col(a, place) : lr_col(b, place - a.cols);
        for (size_t i = 0; i < rows.rows; i++)
            column[top + i] = (lr_col(rows, 1 + j)[i] - rows.values[i] * mean_low) / length;
        if (feature && top > 0)
            column[place] = sqrt(system->ridge[j]) / length;
    }
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

linreg_status lr_textbook(lr_arena *arena, const lr_training *training, lr_form form,
                          lr_solution *solution) {
    const linreg_method method =
        training->controls.solver == LINREG_SOLVER_QR ? LINREG_METHOD_QR : LINREG_METHOD_SVD;
    const lr_dataset *data = &training->data;
    LR_TRY(lr_check_factor_size(data->present, data->design.features, data->targets));
    if (training->problem.penalty.factors) /* only a square factor shows free features' rank */
        form = LR_BY_TRIANGLE;
    LR_TRY(lr_reduce_and_solve(arena, training, form, LR_FOR_ESTIMATES, solution));
    const lr_system *system = &solution->system;
    if (method == LINREG_METHOD_QR)
        LR_TRY(require_independent(&data->design, system));
    /* A cutoff must fall between the noise of the dependent features and the least real singular
       value. Where there is no such gap, they are left out and get their share from
       lr_minimise_norm(). */
    const double noise = lr_rank_noise(system->active, 0, 1) + system->misfit;
    const double least = 1 / system->inverse_norm;
    const size_t cols = noise < clear_gap * least ? system->active : system->basic;
    const size_t rows = data->present + (lr_is_penalised(&system->problem->penalty) ? cols : 0);
    LR_TRY(lr_check_factor_size(rows, cols, data->targets));
    const lr_mat a = lr_take_mat(arena, rows, cols), b = lr_take_mat(arena, rows, data->targets);
    const lr_mat w = lr_take_mat(arena, system->active, data->targets);
    LR_TRY(fill(arena, data, system, a, b));
    if (method == LINREG_METHOD_QR) {
        LR_TRY(lr_dgels(arena, a, b));
        lr_mat_copy(lr_part(b, 0, 0, cols, b.cols), w);
    } else {
        size_t rank;
        const double cutoff = cols > system->basic ? sqrt(noise * least) : 0;
        LR_TRY(lr_dgelsd(arena, a, b, cutoff, lr_part(w, 0, 0, cols, w.cols), &rank));
    }
    for (size_t target = 0; target < w.cols; target++)
        LR_TRY(lr_minimise_norm(arena, system, lr_col(w, target)));
    solution->estimate.method = method;
    LR_TRY(lr_solution_take(arena, w, solution));
    /* LAPACK's SVD stops iterating at about 100 roundoffs. */
    for (size_t target = 0; method == LINREG_METHOD_SVD && target < w.cols; target++)
        solution->digits[target] = fmin(solution->digits[target], 14);
    return LINREG_OK;
}
