/* The rows D = [R RC] of a least-squares factor stand for the standardised data. Ridge adds a row
   for each feature's penalty, and an equality counts as a row of overwhelming weight. If F is the
   factor of them all, a point that least squares whitens to a has the variance |a D F^-1|^2. So a
   root of that takes the place of R^-1, as a restriction does.

   With more features than rows, and a plain penalty L on each, QR of (D L^-1/2)^T first turns them
   into as many as D has rows, each with a penalty of 1. */
#include "infer/ridge.h"

#include "infer/points.h"
#include "linalg/linalg.h"
#include "terms/origins.h"

/* The root of an equality's weight. It is met to 2^-46, and costs the other rows 2^-29. */
static const double overwhelming = 0x1p23;

/* The root of a reported coefficient's penalty, beside the mean squared residual. */
static double penalty_root(const linreg_model *model, size_t j) {
    const lr_penalty *penalty = &model->problem.penalty;
    const double spread = hypot(model->reported.deviations[j],
                                model->problem.design.intercept ? 0 : model->reported.means[j]);
    const double weight = penalty->kind == LR_PENALTY_RIDGE
                              ? sqrt(model->mean_weight) * sqrt((double)model->rows)
                              : 1;
    return sqrt(penalty->alpha) * sqrt(lr_penalty_factor(penalty, j)) / weight *
           (penalty->standardize ? spread : 1);
}

static double standardized_root(const linreg_model *ridge, const linreg_model *plain,
                                size_t place) {
    const size_t j = plain->order[place];
    return fmin(fmax(penalty_root(ridge, j) / lr_divisor(plain, j), 0x1p-400), 0x1p400);
}

/* Replaces a matrix that isn't tall by a square one with the same products of rows. */
static linreg_status make_square(lr_arena *arena, lr_mat *a) {
    const lr_mat columns = lr_take_mat(arena, a->cols, a->rows),
                 r = lr_take_mat(arena, a->rows, a->rows);
    LR_TRY(arena->status);
    lr_transpose(*a, columns);
    LR_TRY(lr_absorb_rows(arena, r, columns, false, NULL));
    *a = lr_cols(*a, 0, a->rows);
    lr_transpose(r, *a);
    return LINREG_OK;
}

/* Adds to F the equalities, and then the penalties if powers about an origin mix them. */
static linreg_status add_contrasts(lr_arena *arena, const linreg_model *ridge,
                                   const linreg_model *plain, lr_mat f) {
    const lr_problem *problem = &ridge->problem;
    const size_t equalities = problem->constraints.equalities;
    const lr_mat rows =
        lr_take_mat(arena, equalities + (problem->design.origins ? f.cols : 0), f.cols);
    double *contrast = lr_take(arena, 1 + 2 * f.cols, sizeof(double)), *row = contrast + 1 + f.cols;
    LR_TRY(arena->status);
    for (size_t i = 0; i < rows.rows; i++) {
        memset(contrast, 0, (1 + f.cols) * sizeof(double));
        if (i < equalities)
            memcpy(contrast + 1, lr_equality(&problem->constraints, i), f.cols * sizeof(double));
        else
            contrast[1 + i - equalities] = penalty_root(ridge, i - equalities);
        lr_contrast_to_fitted(&problem->design, contrast);
        for (size_t k = 0; k < f.cols; k++)
            row[k] = contrast[1 + plain->order[k]] / lr_divisor(plain, plain->order[k]);
        const double length = lr_norm(row, f.cols);
        for (size_t k = 0; k < f.cols && length > 0; k++)
            lr_col(rows, k)[i] = i < equalities ? row[k] / length * overwhelming : row[k];
    }
    return lr_absorb_rows(arena, f, rows, false, NULL);
}

linreg_status lr_ridge_for_leverages(lr_arena *arena, const linreg_model *ridge,
                                     const linreg_model *plain, linreg_model *out) {
    const lr_problem *problem = &ridge->problem;
    const size_t basic = plain->factor.rows, features = problem->design.features;
    lr_mat d = lr_take_mat(arena, basic, features);
    LR_TRY(arena->status);
    for (size_t k = 0; k < basic; k++)
        memcpy(lr_col(d, k), lr_col(plain->factor, k), (k + 1) * sizeof(double));
    lr_gemm(1, lr_cols(d, 0, basic), LR_AS_IS, lr_cols(plain->factor, basic, features - basic),
            LR_AS_IS, 0, lr_cols(d, basic, features - basic));
    const bool wide = features > ridge->rows && !problem->design.origins &&
                      !problem->penalty.factors && problem->constraints.equalities == 0;
    for (size_t k = 0; wide && k < features; k++)
        for (size_t i = 0; i < basic; i++)
            lr_col(d, k)[i] /= standardized_root(ridge, plain, k);
    LR_TRY(wide ? make_square(arena, &d) : LINREG_OK);
    const lr_mat f = lr_take_mat(arena, d.cols, d.cols), copy = lr_take_mat(arena, basic, d.cols);
    LR_TRY(arena->status);
    for (size_t k = 0; k < f.cols; k++)
        lr_col(f, k)[k] = wide                      ? 1
                          : problem->design.origins ? 0x1p-400
                                                    : standardized_root(ridge, plain, k);
    LR_TRY(wide ? LINREG_OK : add_contrasts(arena, ridge, plain, f));
    lr_mat_copy(d, copy);
    LR_TRY(lr_absorb_rows(arena, f, copy, false, NULL));
    lr_solve_right(d, f, LR_AS_IS);
    LR_TRY(make_square(arena, &d));
    lr_solve_left(lr_triangle(plain), LR_AS_IS, d);
    *out = *plain;
    out->problem = *problem;
    out->coefficients = ridge->coefficients;
    out->fits = ridge->fits;
    out->condition = fmin(ridge->condition, plain->condition);
    out->restriction = d;
    return LINREG_OK;
}
