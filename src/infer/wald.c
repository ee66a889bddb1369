/* One Gaussian elimination serves three times, as each equation goes by.

   1. In the reported terms, it finds the equations that follow from earlier ones.
   2. About an origin, a reported power is a sum of the fitted ones from it upwards, and those sums
      are nearly parallel. Elimination in the fitted terms separates them.
   3. A feature that is part of a dependence has a *gap* in each relation that it is in: what its
      contrast lacks of obeying that relation. The others make up for such a feature, so dropping it
      loses nothing. Its gaps are taken out of the later equations, and one that is left with none
      lowers the rank.

   The covariance matrix of what remains is a product of up to three triangles with their
   transposes: the classical one, a sandwich's relative to that, and what a second column of
   clusters takes away. Dividing the estimates by them gives the effects. */
#include "infer/wald.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "terms/origins.h"

/* The relations of a dependence are good to half the digits of a double. */
static const double least_gap = 1e-8;

/* A contrast depends on those before it if no more than this share of its length is its own. That
   is some dozens of roundings in the classical covariance, and the 10 digits of a restriction under
   equalities. A sandwich's root may come from a Gram matrix, which keeps half the digits. */
static const double least_share = 1e-14, least_restricted_share = 1e-10,
                    least_sandwich_share = 1e-7;

/* A root's rounding is that of a double for each unit of the condition number, and a pivot must
   keep 4 digits above it. A difference has 10 digits, and its pivots are square roots. */
static const double least_root_pivot = 1e-12, least_difference_pivot = 1e-5;

/* A refined coefficient is within a rounding of the truth, and a caller's factor may have one too.
   This is twice their sum. */
static const double coefficient_rounding = 0x1p-51;

static size_t terms_of(const linreg_model *model) {
    return 1 + model->problem.design.features;
}

/* A sum of products in double-double, and the sum of their sizes. */
typedef struct {
    lr_dd sum;
    double size;
} products;

static void add_product(products *total, double a, double b) {
    if (a == 0)
        return;
    total->sum = lr_dd_add(total->sum, lr_two_product(a, b));
    total->size += fabs(a * b);
}

/* For an equation of the fitted terms, from the prediction at the means. */
static products estimate_centred(const lr_covariance *covariance, const double *equation) {
    const linreg_model *model = covariance->model;
    const size_t features = model->problem.design.features;
    const double one = model->problem.design.intercept ? equation[0] : 0;
    const double *w = model->coefficients + covariance->target * features;
    products centred = {lr_dd_of(-equation[1 + features]), 0};
    add_product(&centred, one, model->fits[covariance->target].at_means);
    for (size_t j = 0; j < features; j++)
        add_product(&centred,
                    one == 0 ? equation[1 + j] : fma(-one, model->means[j], equation[1 + j]), w[j]);
    return centred;
}

/* It is taken from the reported terms, unless those cancel more. In an exact fit, what the rounding
   of the coefficients could have made is 0. */
double lr_estimate_equation(const lr_covariance *covariance, double *equation) {
    const linreg_model *model = covariance->model;
    products plain = {lr_dd_of(-equation[terms_of(model)]), 0};
    for (size_t term = 0; term < terms_of(model); term++)
        add_product(&plain, equation[term], lr_term_estimate(model, covariance->target, term));
    lr_contrast_to_fitted(&model->problem.design, equation);
    const products centred = estimate_centred(covariance, equation);
    const products best = centred.size < plain.size / 2 ? centred : plain;
    return covariance->is_certain && fabs(best.sum.hi) <= coefficient_rounding * best.size
               ? 0
               : best.sum.hi;
}

static lr_echelon take_echelon(lr_arena *arena, size_t first, size_t end, size_t length,
                               size_t most, double cancelled) {
    const lr_mat equations = lr_take_mat(arena, length, lr_min(most, end - first));
    return (lr_echelon){
        first, end, cancelled, equations, lr_take(arena, equations.cols, sizeof(size_t)), 0};
}

linreg_status lr_wald_init(lr_arena *arena, lr_covariance covariance, size_t equations, bool drops,
                           lr_wald *wald) {
    const linreg_model *model = covariance.model;
    const size_t terms = terms_of(model), length = 2 * terms - model->factor.rows;
    const size_t most = lr_min(equations, drops ? model->factor.rows : terms);
    if (drops && equations * (length - 1) > LR_MOST_CELLS / 4)
        return LR_FAIL(LINREG_ERROR_LIMIT, "%zu features of %zu are too many to drop in turn",
                       equations, terms - 1);
    *wald = (lr_wald){lr_take_zeros(arena, 4 * length, sizeof(double)),
                      .effects = lr_take(arena, most, sizeof(double)), covariance, .drops = drops};
    wald->reported = take_echelon(arena, 0, terms, terms + 1, drops ? 0 : most, LR_CANCELLED);
    wald->fitted = take_echelon(arena, 0, terms, terms + 1,
                                model->problem.design.origins ? equations : 0, LR_CANCELLED);
    wald->gaps = take_echelon(arena, terms + 1, length, length, drops ? equations : 0, least_gap);
    LR_TRY(lr_points_init(arena, model, most, &wald->contrasts));
    wald->copy = wald->equation + length;
    wald->sizes = wald->copy + length;
    wald->divisors = wald->sizes + length;
    for (size_t row = 0; row < length; row++)
        wald->divisors[row] = row > 0 && row < terms ? lr_divisor(model, row - 1) : 1;
    return LINREG_OK;
}

/* Takes a term from a cell. The size of all that went into it decides whether it has cancelled, so
   the units don't matter. */
static void subtract(double *cell, double *size, double term, double cancelled) {
    *size += fabs(term);
    *cell = fabs(*cell - term) > cancelled * *size ? *cell - term : 0;
}

/* Reduces an equation by those that are known. If it has a pivot left, which is its largest
   standardised factor, it is kept, and this returns true. */
static bool eliminate(const lr_wald *wald, lr_echelon *known, double *equation) {
    const size_t length = known->equations.rows;
    for (size_t row = 0; row < length; row++)
        wald->sizes[row] = fabs(equation[row]);
    for (size_t k = 0; k < known->count; k++) {
        const double *old = lr_col(known->equations, k);
        const double ratio = equation[known->pivots[k]] / old[known->pivots[k]];
        for (size_t row = 0; ratio != 0 && row < length; row++)
            subtract(equation + row, wald->sizes + row, ratio * old[row], known->cancelled);
    }
    size_t pivot = LINREG_NOWHERE;
    double largest = -1;
    for (size_t row = known->first; row < known->end; row++) {
        if (equation[row] != 0 && fabs(equation[row]) / wald->divisors[row] > largest) {
            largest = fabs(equation[row]) / wald->divisors[row];
            pivot = row;
        }
    }
    if (pivot == LINREG_NOWHERE || known->count == known->equations.cols)
        return false;
    memcpy(lr_col(known->equations, known->count), equation, length * sizeof(double));
    known->pivots[known->count++] = pivot;
    return true;
}

/* Writes u_D - C^T u_B after the equation's value. */
static void write_gaps(const lr_wald *wald) {
    const linreg_model *model = wald->covariance.model;
    const size_t features = model->problem.design.features, basic = model->factor.rows;
    double *gaps = wald->equation + wald->gaps.first;
    memset(wald->sizes, 0, features * sizeof(double));
    for (size_t place = 0; place < features; place++) {
        const size_t term = 1 + model->order[place];
        const double u = wald->equation[term] / wald->divisors[term];
        for (size_t k = 0; u != 0 && place < basic && k < features - basic; k++)
            subtract(gaps + k, wald->sizes + k, u * lr_col(model->factor, basic + k)[place],
                     least_gap);
        if (place >= basic)
            subtract(gaps + place - basic, wald->sizes + place - basic, -u, least_gap);
    }
}

/* Steps 2 and 3. An equation that they have changed needs a new estimate, unless all so far were
   exactly 0, as in an exact fit: that could only gain rounding. */
static void add_independent(lr_wald *wald) {
    double estimate = lr_estimate_equation(&wald->covariance, wald->equation);
    wald->has_estimate |= estimate != 0;
    const bool changes = wald->fitted.count + wald->gaps.count > 0;
    (void)eliminate(wald, &wald->fitted, wald->equation);
    if (wald->drops) {
        write_gaps(wald);
        if (eliminate(wald, &wald->gaps, wald->equation) ||
            wald->contrasts.count == wald->contrasts.whitened.rows)
            return;
    }
    if (changes && wald->has_estimate)
        estimate = estimate_centred(&wald->covariance, wald->equation).sum.hi;
    wald->effects[wald->contrasts.count] = estimate;
    lr_add_contrast(&wald->contrasts, wald->equation);
}

/* Step 1 works on a copy, lest it add rounding; but turning to an origin would lose more. */
bool lr_add_equation(lr_wald *wald) {
    const linreg_model *model = wald->covariance.model;
    const size_t terms = terms_of(model);
    memcpy(wald->copy, wald->equation, (terms + 1) * sizeof(double));
    double *reduced = model->problem.design.origins ? wald->equation : wald->copy;
    const bool is_new = eliminate(wald, &wald->reported, reduced);
    const bool agrees = is_new || reduced[terms] == 0;
    if (is_new)
        add_independent(wald);
    memset(wald->equation, 0, wald->gaps.end * sizeof(double));
    return agrees;
}

/* A stand-in's coefficient is 0 by definition. The equation is scaled by a power of 2 so that its
   standardised factors are in range. */
void lr_drop_features(lr_wald *wald, size_t first, size_t count) {
    const linreg_model *model = wald->covariance.model;
    for (size_t j = first + count; j-- > first;) {
        const double scale = 1 / lr_unit_scale(wald->divisors[1 + j]);
        wald->equation[1 + j] = 1;
        for (size_t term = 1; term < terms_of(model); term++)
            if (wald->equation[term] != 0)
                wald->equation[term] *= lr_stands_in(model, term - 1) ? 0 : scale;
        if (!lr_is_zero(wald->equation, terms_of(model)))
            add_independent(wald);
        memset(wald->equation, 0, wald->gaps.end * sizeof(double));
    }
}

/* Replaces columns by their QR. They are `independent` if each has a part of its own that is more
   than `least`, and than `share` of its length. */
static linreg_status triangulate(lr_arena *arena, lr_mat columns, double *tau, double least,
                                 double share, bool *independent) {
    for (size_t k = 0; k < columns.cols; k++)
        *independent &= isfinite(lr_dot(lr_col(columns, k), lr_col(columns, k), columns.rows));
    LR_TRY(*independent ? lr_qr(arena, columns, tau, NULL) : LINREG_OK);
    for (size_t k = 0; *independent && k < columns.cols; k++)
        *independent =
            fabs(lr_col(columns, k)[k]) > fmax(least, share * lr_norm(lr_col(columns, k), k + 1));
    return LINREG_OK;
}

/* Without values, the classical effects are also the whitened coefficients as QR rotates them,
   which spares them the triangle's condition number. Those are R times the standardised
   coefficients of the basis, with the dependent features' folded in. Any that no contrast involves
   is left out, since it would only add rounding. */
static linreg_status rotate_coefficients(lr_arena *arena, const lr_wald *wald, lr_mat qr,
                                         const double *tau) {
    const linreg_model *model = wald->covariance.model;
    const size_t features = model->problem.design.features, basic = model->factor.rows;
    const double *w = model->coefficients + wald->covariance.target * features;
    double *whitened = wald->equation;
    for (size_t k = 0; k < basic; k++) {
        if (lr_is_zero(lr_col(wald->contrasts.standardized, model->order[k]), qr.cols))
            continue;
        double coefficient = w[model->order[k]] * lr_model_spread(model, model->order[k]);
        for (size_t other = basic; other < features; other++)
            coefficient += lr_col(model->factor, other)[k] *
                           (w[model->order[other]] * lr_model_spread(model, model->order[other]));
        lr_axpy(coefficient, lr_col(model->factor, k), whitened + 1, k + 1);
    }
    LR_TRY(lr_apply_q(arena, qr, tau, LR_TRANSPOSED, lr_mat_of(whitened, qr.rows, 1)));
    memcpy(wald->effects, whitened, qr.cols * sizeof(double));
    return LINREG_OK;
}

static linreg_status divide_by_sandwich(lr_arena *arena, const lr_wald *wald, lr_mat classical,
                                        double *tau, bool *definite) {
    const linreg_model *model = wald->covariance.model;
    const size_t count = classical.cols, size = lr_dimensions(model);
    lr_mat columns;
    LR_TRY(lr_apply_roots(arena, wald->covariance.roots, &wald->contrasts, &columns));
    lr_solve_right(columns, classical, LR_AS_IS);
    const lr_mat triangle = lr_part(columns, 0, 0, count, count);
    const lr_mat minus = lr_part(columns, size, 0, columns.rows - size, count);
    LR_TRY(triangulate(arena, lr_part(columns, 0, 0, size, count), tau,
                       fmax(lr_least_error(model), least_root_pivot * model->condition),
                       least_sandwich_share, definite));
    lr_forward_solve(triangle, wald->effects);
    if (!*definite || minus.rows == 0)
        return LINREG_OK;
    lr_solve_right(minus, triangle, LR_AS_IS);
    lr_mat_clear(triangle);
    for (size_t k = 0; k < count; k++)
        lr_col(triangle, k)[k] = 1;
    lr_add_square(-1, minus, LR_TRANSPOSED, triangle);
    *definite = lr_cholesky(triangle);
    for (size_t k = 0; k < count; k++)
        *definite &= lr_col(triangle, k)[k] > least_difference_pivot;
    lr_forward_solve(triangle, wald->effects);
    return LINREG_OK;
}

static linreg_status decorrelate(lr_arena *arena, const lr_wald *wald, bool *definite) {
    const linreg_model *model = wald->covariance.model;
    const size_t count = wald->contrasts.count;
    const lr_mat qr = lr_take_mat(arena, lr_dimensions(model), count);
    const lr_mat triangle = lr_part(qr, 0, 0, count, count);
    double *tau = lr_take(arena, count, sizeof(double));
    LR_TRY(arena->status);
    lr_transpose(wald->contrasts.whitened, qr);
    LR_TRY(triangulate(arena, qr, tau, 0,
                       model->restriction.values ? least_restricted_share : least_share, definite));
    if (!*definite)
        return LINREG_OK;
    if (wald->drops && !wald->covariance.roots.values)
        return rotate_coefficients(arena, wald, qr, tau);
    lr_forward_solve(triangle, wald->effects);
    return wald->covariance.roots.values ? divide_by_sandwich(arena, wald, triangle, tau, definite)
                                         : LINREG_OK;
}

/* The scores of G clusters add up to 0, so they can't test more than G - 1 contrasts. */
linreg_status lr_find_effects(lr_arena *arena, lr_wald *wald) {
    const linreg_model *model = wald->covariance.model;
    lr_points *contrasts = &wald->contrasts;
    bool definite = contrasts->count <= lr_dimensions(model) &&
                    (!lr_has_clusters(model->problem.covariance) ||
                     (double)contrasts->count <= wald->covariance.df);
    LR_TRY(lr_whiten(arena, contrasts));
    if (!wald->drops)
        lr_points_mask(contrasts);
    for (size_t i = 0; i < contrasts->count; i++) {
        definite &= !isnan(contrasts->variances[i]);
        wald->effects[i] = ldexp(wald->effects[i], -contrasts->exponents[i]);
    }
    LR_TRY(definite ? decorrelate(arena, wald, &definite) : LINREG_OK);
    if (!definite)
        lr_kernels()->fill(NAN, wald->effects, contrasts->count);
    return LINREG_OK;
}

linreg_test lr_wald_test(const lr_wald *wald, size_t first, size_t end) {
    const lr_covariance for_t = lr_covariance_for_t(wald->covariance);
    const double t = lr_t_value(&for_t, lr_norm(wald->effects + first, end - first), for_t.unit);
    const double count = (double)(end - first);
    return lr_f_test(&wald->covariance, count > 0 ? t * t / count : NAN, count);
}

linreg_status lr_test_features(lr_arena *arena, lr_covariance covariance, size_t first,
                               linreg_test *out) {
    const lr_mark mark = lr_arena_mark(arena);
    const size_t count = covariance.model->problem.design.features - first;
    lr_wald wald;
    LR_TRY(lr_wald_init(arena, covariance, count, true, &wald));
    lr_drop_features(&wald, first, count);
    LR_TRY(lr_find_effects(arena, &wald));
    *out = lr_wald_test(&wald, 0, wald.contrasts.count);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
