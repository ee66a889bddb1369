/* Errors are bounded first in the fitted values, where refinement shrinks them steadily, and then
   carried to the coefficients by |R^-1|. The bounds are the first-order ones of least squares, with
   constants that the property tests hold against exact arithmetic. */
#include "step/accuracy.h"

#include "step/minimum_norm.h"

static const double u = 0x1p-53;

/* Past this condition the guarantee ends. It is 1e10, with room for the error of its estimate. */
static const double most_condition = 3e10;

typedef struct {
    double y, r, w;       /* lengths */
    double unpenalised_w; /* the length of w, scaled by the features alone without the penalty */
    double reach;         /* the most that the data makes up of a penalised column */
    double least_wanted;  /* the smallest size whose last digit matters */
    double origin;        /* the root of the leverage of x = 0 */
} sizes;

static sizes measure(const lr_system *system, const lr_target_solution *solution) {
    const lr_moments *moments = &system->reduction.moments;
    const bool intercept = system->problem->design.intercept;
    sizes size = {.least_wanted = INFINITY};
    double leverage = 1 / moments->weight; /* of the origin, on the intercept */
    for (size_t place = 0; place < system->active; place++) {
        const size_t j = system->order[place];
        const double w = fabs(solution->w[place]), shrink = 1 / system->lengths[j];
        const double share =
            system->ridge[j] > 0 ? lr_column_length(moments, j, intercept) * shrink : 1;
        const double mean = moments->columns[j].mean.hi * shrink;
        size.w += w * w;
        size.unpenalised_w += (w * share) * (w * share);
        size.reach = share > size.reach ? share : size.reach;
        if (w > 0 || !(system->problem->constraints.bounded ||
                       lr_has_l1(&system->problem->penalty))) /* a 0 at a corner is exact */
            size.least_wanted = w < size.least_wanted ? w : size.least_wanted;
        leverage += mean * mean;
    }
    size.origin = sqrt(leverage);
    if (intercept)
        size.least_wanted = fmin(size.least_wanted, fabs(solution->intercept) / size.origin);
    if (system->problem->design
            .origins) /* turning the powers back can cancel any number of digits */
        size.least_wanted = 0;
    size.w = sqrt(size.w);
    size.unpenalised_w = sqrt(size.unpenalised_w);
    size.y =
        size.reach * lr_column_length(moments, moments->features + solution->target, intercept);
    size.r = size.reach * sqrt(solution->residual_squares);
    return size;
}

/* `error` is that of the fitted values. */
static double digits(const lr_system *system, const lr_target_solution *solution, const sizes *size,
                     double error) {
    error =
        size->reach * (system->inverse_norm * error + lr_minimum_norm_error(system, solution->w));
    /* A standardised penalty holds the features' spreads, which are only plain doubles. */
    const lr_penalty *penalty = &system->problem->penalty;
    const double least = lr_is_penalised(penalty) && penalty->standardize ? 16 * u : u;
    const double relative = error == 0 ? least : least + error / size->unpenalised_w;
    return relative < 1 ? -log10(relative) : 0;
}

static lr_accuracy accuracy_of(const lr_system *system, const lr_target_solution *solution,
                               const sizes *size, double error) {
    const double coefficient = system->inverse_norm * error;
    return (lr_accuracy){digits(system, solution, size, error), error, coefficient,
                         coefficient * size->origin, true};
}

/* The error that arithmetic of roundoff 1 leaves in the fitted values. */
static double rounding(const lr_system *system, const sizes *size) {
    const double norm = system->condition / system->inverse_norm;
    return norm * size->w + size->y + system->inverse_norm * size->r;
}

static double plain_error(const lr_system *system, const sizes *size) {
    return 4 * u *
           (rounding(system, size) + sqrt(system->reduction.gram_loss) * (size->w + size->y));
}

lr_accuracy lr_plain_accuracy(const lr_system *system, const lr_target_solution *solution) {
    const sizes size = measure(system, solution);
    return accuracy_of(system, solution, &size, plain_error(system, &size));
}

lr_accuracy lr_refined_accuracy(const lr_system *system, const lr_target_solution *solution,
                                double step, double last_step, double noise) {
    const sizes size = measure(system, solution);
    /* A step leaves the factor's own relative error of itself, or as much as the last one left. */
    const double expected = 16 * u * (system->reduction.gram_loss + system->condition) +
                            system->inverse_norm * system->misfit;
    const double contraction = step == 0 ? 0 : fmin(fmax(expected, step / last_step), 1);
    const double left = contraction * step + system->inverse_norm * noise;
    const bool settled = !(step < last_step / 2) ||
                         system->inverse_norm * left <= u / 8 * size.least_wanted ||
                         left <= u * u * (size.y + system->inverse_norm * size.r);
    double error = step == 0 && size.w == 0 ? 0 : left + 16 * u * u * rounding(system, &size);
    /* An L1 factor is rounded to a double, which moves the answer as a plain solve's errors do. */
    if (system->condition > most_condition || system->row_space.confined ||
        lr_has_l1(&system->problem->penalty))
        error = fmax(error, plain_error(system, &size));
    lr_accuracy accuracy = accuracy_of(system, solution, &size, error);
    accuracy.settled = settled;
    return accuracy;
}
