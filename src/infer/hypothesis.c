/* The caller's own contrasts, one by one or jointly. */
#include "infer/applies.h"
#include "infer/terms.h"
#include "linalg/linalg.h"
#include "terms/origins.h"

enum {
    PANEL = 128
};

/* A sum that cancels to this share of its terms, some hundreds of roundings, is 0. */
static const double cancelled = 1e-13;

typedef struct {
    lr_covariance covariance;
    lr_view contrasts, values;
    size_t terms;
} hypothesis;

static linreg_status open_hypothesis(lr_arena *arena, const linreg_model *model, size_t target,
                                     const linreg_matrix *contrasts, hypothesis *job) {
    LR_TRY(lr_check_model(model, target, LR_WITH(ERRORS)));
    *job =
        (hypothesis){lr_covariance_of(model, target), .terms = 1 + model->problem.design.features};
    LR_TRY(lr_open_view(arena, contrasts, "contrasts", &job->contrasts));
    if (job->contrasts.rows == 0)
        return LR_FAIL(LINREG_ERROR_ARGUMENT, "there are no contrasts");
    if (job->contrasts.cols != job->terms)
        return LR_FAIL(LINREG_ERROR_SHAPE,
                       "contrasts has %zu columns, but the model has %zu terms with the intercept",
                       job->contrasts.cols, job->terms);
    return LINREG_OK;
}

static linreg_status read_contrast(const hypothesis *job, size_t row, double *contrast) {
    lr_view_copy(&job->contrasts, row, 0, lr_mat_of(contrast, 1, job->terms));
    for (size_t term = 0; term < job->terms; term++)
        LR_TRY(lr_check_finite(&job->contrasts, "contrasts", row, term, contrast[term]));
    return LINREG_OK;
}

/* A sum of products in double-double, and the sum of their sizes. */
typedef struct {
    lr_dd sum;
    double size;
} products;

static void add_product(products *total, double a, double b) {
    total->sum = lr_dd_add(total->sum, lr_two_product(a, b));
    total->size += fabs(a * b);
}

/* Adds a contrast of the fitted terms to the points, and returns its estimate less `value`, from
   the prediction at the means. */
static products add_fitted(const hypothesis *job, const double *contrast, double value,
                           lr_points *points) {
    const linreg_model *model = job->covariance.model;
    const size_t target = job->covariance.target;
    lr_add_contrast(points, contrast);
    const double one = model->problem.design.intercept ? contrast[0] : 0;
    const double *w = model->coefficients + target * (job->terms - 1);
    products centred = {lr_dd_of(-value), 0};
    add_product(&centred, one, model->fits[target].at_means);
    for (size_t j = 0; j + 1 < job->terms; j++)
        add_product(&centred, fma(-one, model->means[j], contrast[1 + j]), w[j]);
    return centred;
}

/* The same for a contrast of the terms as they are reported. The estimate is taken from those,
   unless that cancels more. */
static double add_contrast(const hypothesis *job, double *contrast, double value,
                           lr_points *points) {
    const linreg_model *model = job->covariance.model;
    products plain = {lr_dd_of(-value), 0};
    for (size_t term = 0; term < job->terms; term++)
        add_product(&plain, contrast[term], lr_term_estimate(model, job->covariance.target, term));
    lr_contrast_to_fitted(&model->problem.design, contrast);
    const products centred = add_fitted(job, contrast, value, points);
    return centred.size < plain.size / 2 ? centred.sum.hi : plain.sum.hi;
}

static linreg_status find_contrast_stats(lr_arena *arena, const hypothesis *job,
                                         linreg_term_stat stat, double *out) {
    const size_t rows = job->contrasts.rows, capacity = lr_min(rows, PANEL);
    double *contrast = lr_take(arena, job->terms, sizeof(double)), variances[PANEL];
    lr_points points;
    LR_TRY(lr_contrasts_init(arena, job->covariance.model, capacity, &points));
    for (size_t first = 0; first < rows; first += capacity, out += capacity) {
        points.count = 0;
        for (size_t i = 0; i < lr_min(capacity, rows - first); i++) {
            LR_TRY(read_contrast(job, first + i, contrast));
            out[i] = add_contrast(job, contrast, 0, &points);
        }
        lr_whiten(&points);
        lr_points_mask(&points);
        LR_TRY(lr_variances(arena, &job->covariance, &points, variances));
        for (size_t i = 0; i < points.count; i++) {
            const double error =
                lr_contrast_error(&job->covariance, variances[i], points.exponents[i]);
            if (isnan(points.variances[i]))
                out[i] = NAN;
            else if (stat != LINREG_TERM_ESTIMATE)
                out[i] = lr_error_figure(&job->covariance, stat, out[i], error);
        }
        if (points.count < capacity)
            break;
    }
    return LINREG_OK;
}

linreg_status linreg_model_contrast_stats(const linreg_model *model, size_t target,
                                          linreg_matrix contrasts, linreg_term_stat stat,
                                          double *out, size_t length) {
    LR_HOLD_FLOATS();
    if ((unsigned)stat > LINREG_TERM_P_VALUE)
        return LR_FAIL(LINREG_ERROR_ARGUMENT,
                       "a contrast has an estimate, an error, t and p, but no statistic %d",
                       (int)stat);
    hypothesis job;
    LR_ARENA(arena);
    LR_TRY(open_hypothesis(arena, model, target, &contrasts, &job));
    LR_TRY(lr_check_output("out", out, length, job.contrasts.rows, 1));
    if (stat != LINREG_TERM_STD_ERROR)
        job.covariance = lr_covariance_for_t(job.covariance);
    return find_contrast_stats(arena, &job, stat, out);
}

/* Gaussian elimination on the equations so far. Each is a column: its factors, and then its
   value. */
typedef struct {
    lr_mat equations;
    size_t *pivots, count;
} echelon;

/* Reduces the next equation by those before it, and keeps it if it has a factor left. A cell that
   cancels to the rounding of what went into it is 0, so the terms' units don't matter. */
static bool is_new(echelon *known, double *sizes) {
    const size_t terms = known->equations.rows - 1;
    double *next = lr_col(known->equations, known->count);
    for (size_t term = 0; term <= terms; term++)
        sizes[term] = fabs(next[term]);
    for (size_t k = 0; k < known->count; k++) {
        const double *old = lr_col(known->equations, k);
        const double ratio = next[known->pivots[k]] / old[known->pivots[k]];
        for (size_t term = 0; ratio != 0 && term <= terms; term++) {
            next[term] -= ratio * old[term];
            sizes[term] += fabs(ratio * old[term]);
            next[term] = fabs(next[term]) > cancelled * sizes[term] ? next[term] : 0;
        }
    }
    size_t pivot = 0;
    for (size_t term = 1; term < terms; term++)
        pivot = fabs(next[term]) > fabs(next[pivot]) ? term : pivot;
    known->pivots[known->count] = pivot;
    known->count += next[pivot] != 0;
    return next[pivot] != 0;
}

/* Uses equation k to take a term out of all the others. */
static void take_out(const echelon *known, size_t k, size_t term) {
    const double *own = lr_col(known->equations, k);
    for (size_t i = 0; own[term] != 0 && i < known->count; i++) {
        double *other = lr_col(known->equations, i);
        if (i == k || other[term] == 0)
            continue;
        lr_kernels()->axpy(-other[term] / own[term], own, other, known->equations.rows);
        other[term] = 0;
    }
}

/* The term with the largest standardised factor. */
static size_t largest_term(const hypothesis *job, const double *equation) {
    size_t largest = 0;
    double most = fabs(equation[0]);
    for (size_t term = 1; term < job->terms; term++) {
        const double spread = lr_model_spread(job->covariance.model, term - 1);
        if (spread > 0 && fabs(equation[term]) / spread > most) {
            most = fabs(equation[term]) / spread;
            largest = term;
        }
    }
    return largest;
}

/* About an origin, a reported power is a sum of the fitted ones from it upwards, and those sums are
   nearly parallel. So each equation of one term takes that term out of the others, and then each
   takes out its largest. The equations that result replace the points. */
static void separate_powers(const hypothesis *job, echelon *known, lr_points *points,
                            double *estimates) {
    for (size_t k = 0; k < known->count; k++) {
        double *equation = lr_col(known->equations, k);
        size_t named = 0;
        for (size_t term = 0; term < job->terms; term++)
            named += equation[term] != 0;
        known->pivots[k] = named == 1 ? known->pivots[k] : SIZE_MAX;
        lr_contrast_to_fitted(&job->covariance.model->problem.design, equation);
    }
    for (size_t k = 0; k < known->count; k++)
        if (known->pivots[k] != SIZE_MAX)
            take_out(known, k, known->pivots[k]);
    for (size_t k = 0; k < known->count; k++)
        take_out(known, k, largest_term(job, lr_col(known->equations, k)));
    points->count = 0;
    for (size_t k = 0; k < known->count; k++) {
        const double *equation = lr_col(known->equations, k);
        estimates[k] = add_fitted(job, equation, equation[job->terms], points).sum.hi;
    }
}

/* Adds each contrast that doesn't follow from those before it, with its estimate less its value. */
static linreg_status add_equations(lr_arena *arena, const hypothesis *job, size_t most,
                                   lr_points *points, double *estimates) {
    echelon known = {lr_take_mat(arena, job->terms + 1, most + 1),
                     lr_take(arena, most + 1, sizeof(size_t)), 0};
    double *contrast = lr_take(arena, 2 * job->terms + 1, sizeof(double));
    LR_TRY(arena->status);
    for (size_t row = 0; row < job->contrasts.rows; row++) {
        double *equation = lr_col(known.equations, known.count);
        const double value =
            job->values.kind == LR_VIEW_NONE ? 0 : lr_view_cell(&job->values, row, 0);
        LR_TRY(lr_check_finite(&job->values, "values", row, 0, value));
        LR_TRY(read_contrast(job, row, contrast));
        memcpy(equation, contrast, job->terms * sizeof(double));
        equation[job->terms] = value;
        if (is_new(&known, contrast + job->terms))
            estimates[known.count - 1] = add_contrast(job, contrast, value, points);
        else if (equation[job->terms] != 0)
            return LR_FAIL_AT(LINREG_ERROR_ARGUMENT, row, LINREG_NOWHERE,
                              "contrast %zu follows from those before it, but its value doesn't",
                              row);
    }
    /* Estimates that are all exactly 0, as in an exact fit, could only gain rounding. */
    if (known.count > 1 && job->covariance.model->problem.design.origins &&
        lr_norm(estimates, known.count) > 0)
        separate_powers(job, &known, points, estimates);
    return known.count > 0 ? LINREG_OK
                           : LR_FAIL(LINREG_ERROR_ARGUMENT, "every contrast is all zeros");
}

static linreg_status test_jointly(lr_arena *arena, const hypothesis *job, linreg_test *out) {
    const size_t most = lr_min(job->contrasts.rows, job->terms);
    double *estimates = lr_take(arena, most, sizeof(double));
    lr_points points;
    LR_TRY(lr_contrasts_init(arena, job->covariance.model, most, &points));
    LR_TRY(add_equations(arena, job, most, &points, estimates));
    lr_whiten(&points);
    lr_points_mask(&points);
    LR_TRY(lr_decorrelate(arena, &job->covariance, &points, NULL, estimates));
    *out = lr_wald_test(&job->covariance, estimates, points.count);
    return LINREG_OK;
}

linreg_status linreg_model_test(const linreg_model *model, size_t target, linreg_matrix contrasts,
                                linreg_matrix values, linreg_test *out) {
    LR_HOLD_FLOATS();
    LR_REQUIRE(out);
    hypothesis job;
    LR_ARENA(arena);
    LR_TRY(open_hypothesis(arena, model, target, &contrasts, &job));
    LR_TRY(lr_open_view(arena, &values, "values", &job.values));
    if (job.values.kind != LR_VIEW_NONE &&
        (job.values.rows != job.contrasts.rows || job.values.cols != 1))
        return LR_FAIL(LINREG_ERROR_SHAPE, "values is %zu x %zu, but must be one column of %zu",
                       job.values.rows, job.values.cols, job.contrasts.rows);
    return test_jointly(arena, &job, out);
}
