#include "model/reported.h"

#include "terms/origins.h"

typedef lr_dd series[LR_MOST_DEGREE + 1]; /* a number for each power, from 0 */

/* The rows of the reduction's factor stand for the centred rows of the data. So they turn into
   powers of x just as the means do, and the lengths of the columns then give the deviations. */
static void report_moments(const lr_reduction *reduction, const lr_polynomial *p,
                           linreg_model *model) {
    const lr_column *columns = reduction->moments.columns;
    const double origin = model->problem.design.origins[p->column];
    series means = {{1, 0}};
    for (size_t k = 1; k <= p->degree; k++) {
        const size_t j = p->features[k];
        means[k] = (lr_dd){model->means[j], model->means_low[j]};
        model->reported.deviations[j] = 0;
    }
    lr_shift_powers(means, p->degree, origin);
    for (size_t k = 1; k <= p->degree; k++)
        model->reported.means[p->features[k]] = means[k].hi;
    const double root_weight = sqrt(reduction->moments.weight);
    for (size_t i = 0; i < reduction->factor.rows; i++) {
        series row = {{0, 0}};
        for (size_t k = 1; k <= p->degree; k++) {
            const size_t j = p->features[k];
            row[k].hi = lr_col(reduction->factor, j)[i] / root_weight / columns[j].scale;
        }
        lr_shift_powers(row, p->degree, origin);
        for (size_t k = 1; k <= p->degree; k++) {
            double *deviation = &model->reported.deviations[p->features[k]];
            *deviation = hypot(*deviation, row[k].hi);
        }
    }
}

/* One target's intercept, and the length of its coefficients' errors, each times its deviation. */
typedef struct {
    lr_dd intercept;
    double intercept_error, error;
} turned;

static void report_coefficients(const lr_solution *solution, const lr_polynomial *p, size_t target,
                                linreg_model *model, turned *total) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const lr_error_bounds bounds = solution->estimate.bounds[target];
    const size_t first = target * moments->features;
    const double origin = model->problem.design.origins[p->column];
    const double scale = moments->columns[moments->features + target].scale;
    series c = {total->intercept}, errors = {{total->intercept_error, 0}};
    for (size_t k = 1; k <= p->degree; k++) {
        const size_t j = p->features[k];
        const lr_dd w = solution->estimate.coefficients[first + j];
        const double unit = moments->columns[j].scale, length = solution->system.lengths[j];
        c[k] = (lr_dd){lr_unscale(w.hi, unit, scale), lr_unscale(w.lo, unit, scale)};
        errors[k].hi = length > 0 ? lr_unscale(bounds.coefficient / length, unit, scale) : 0;
    }
    lr_shift_coefficients(c, p->degree, -origin);
    lr_shift_coefficients(errors, p->degree, fabs(origin));
    for (size_t k = 1; k <= p->degree; k++) {
        const size_t j = p->features[k];
        const bool zero = bounds.exact && fabs(c[k].hi) <= errors[k].hi;
        model->reported.coefficients[first + j] = zero ? 0 : c[k].hi;
        total->error = hypot(total->error, errors[k].hi * model->reported.deviations[j]);
    }
    total->intercept = c[0];
    total->intercept_error = errors[0].hi;
}

static linreg_status report_target(const lr_solution *solution, size_t target,
                                   linreg_model *model) {
    const lr_moments *moments = &solution->system.reduction.moments;
    const lr_error_bounds bounds = solution->estimate.bounds[target];
    const double unit = 1 / moments->columns[moments->features + target].scale;
    const lr_dd b = lr_estimate_at(&solution->estimate, moments, true, target, NULL);
    turned total = {lr_dd_scale(b, unit), bounds.intercept * unit, 0};
    for (lr_polynomial p = {0}; lr_next_shifted(&model->problem.design, &p);)
        report_coefficients(solution, &p, target, model, &total);
    const bool zero = bounds.exact && fabs(total.intercept.hi) <= total.intercept_error;
    model->reported.intercepts[target] = zero ? 0 : total.intercept.hi;

    const double *w = model->reported.coefficients + target * moments->features;
    bool finite = isfinite(total.intercept.hi);
    double size = 0;
    for (size_t j = 0; j < moments->features; j++) {
        finite = finite && isfinite(w[j]);
        size = hypot(size, w[j] * model->reported.deviations[j]);
    }
    if (!finite)
        return LR_FAIL(LINREG_ERROR_LIMIT,
                       "the coefficient of a power overflows: centre x, or rescale y");
    if (total.error > 0)
        model->fits[target].digits =
            fmin(model->fits[target].digits, fmax(-log10(0x1p-53 + total.error / size), 0));
    return LINREG_OK;
}

linreg_status lr_report_terms(const lr_solution *solution, linreg_model *model) {
    const size_t features = model->problem.design.features, targets = model->problem.targets;
    memcpy(model->reported.coefficients, model->coefficients, features * targets * sizeof(double));
    memcpy(model->reported.means, model->means, (features + targets) * sizeof(double));
    memcpy(model->reported.deviations, model->deviations, (features + targets) * sizeof(double));
    for (lr_polynomial p = {0}; lr_next_shifted(&model->problem.design, &p);)
        report_moments(&solution->system.reduction, &p, model);
    for (size_t target = 0; target < targets; target++)
        LR_TRY(report_target(solution, target, model));
    return LINREG_OK;
}
