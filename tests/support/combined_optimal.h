/* Judges a fit of the problem written out by mathematics alone, in long double: its coefficients by
   the conditions of optimality, and its errors by the textbook's formulas. */
#ifndef TESTS_COMBINED_OPTIMAL_H
#define TESTS_COMBINED_OPTIMAL_H

#include "combined.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef long double real;
typedef real square[MOST_TERMS][MOST_TERMS];

/* One target's rows, each multiplied by the root of its weight. Term 0 is the intercept. */
typedef struct {
    size_t rows, terms, first; /* the first term that is fitted */
    real z[ROWS][MOST_TERMS], residuals[ROWS];
    real scale;                                /* of an M-estimator */
    real loss_weights[ROWS], curvatures[ROWS]; /* psi(u) / u and psi'(u), at u = residual / scale */
} weighted_rows;

static int compare_reals(const void *a, const void *b) {
    return (*(const real *)a > *(const real *)b) - (*(const real *)a < *(const real *)b);
}

static void apply_loss(const posed *p, weighted_rows *w) {
    real sizes[ROWS];
    for (size_t i = 0; i < w->rows; i++)
        sizes[i] = fabsl(w->residuals[i]);
    qsort(sizes, w->rows, sizeof *sizes, compare_reals);
    w->scale = (sizes[(w->rows - 1) / 2] + sizes[w->rows / 2]) / 2 / 0.6745L;
    for (size_t i = 0; i < w->rows; i++) {
        const real u = fabsl(w->residuals[i]) / w->scale, v = fminl(u * u / (4.685L * 4.685L), 1);
        w->loss_weights[i] = has(p, HUBER)      ? fminl(1, 1.345L / u)
                             : has(p, BISQUARE) ? (1 - v) * (1 - v)
                                                : 1;
        w->curvatures[i] = has(p, HUBER)      ? u <= 1.345L
                           : has(p, BISQUARE) ? (1 - v) * (1 - 5 * v)
                                              : 1;
    }
}

/* A prediction is x . w, plus an amount that only the absorbed levels decide. */
static void weigh_rows(const posed *p, const written_out *data, const linreg_model *model,
                       size_t target, weighted_rows *w) {
    double predicted[ROWS * MOST_TARGETS];
    real rest[ROWS];
    assert_ok(linreg_predict(model, written_x(data), predicted, ROWS * MOST_TARGETS));
    *w =
        (weighted_rows){data->rows, 1 + p->features + p->indicators, .first = has(p, NO_INTERCEPT)};
    for (size_t i = 0; i < data->rows; i++) {
        const double *x = data->x + i * data->columns;
        const real root = sqrtl(data->weights[i]);
        for (size_t term = 0; term < w->terms; term++)
            w->z[i][term] = root * (term ? x[term - 1] : 1);
        rest[i] = predicted[i * p->targets + target];
        w->residuals[i] = root * (data->y[i * p->targets + target] - rest[i]);
        for (size_t j = 0; j < p->features; j++)
            rest[i] -= (real)x[j] * linreg_model_coefficients(model, target)[j];
        size_t twin = 0;
        while (memcmp(x + p->features, data->x + twin * data->columns + p->features,
                      p->indicators * sizeof *x) != 0)
            twin++;
        assert_close((double)(rest[i] - (w->first ? 0 : rest[twin])), 0, 1e-10);
    }
    apply_loss(p, w);
}

/* The sum over the rows of factor * z_a * z_b. NULL factors are 1. */
static real product_of(const weighted_rows *w, const real *factors, size_t a, size_t b) {
    real sum = 0;
    for (size_t i = 0; i < w->rows; i++)
        sum += (factors ? fabsl(factors[i]) : 1) * w->z[i][a] * w->z[i][b];
    return sum;
}

/* No step in one coefficient lowers the pinball loss. */
static void assert_least_pinball(const weighted_rows *w) {
    for (size_t term = w->first; term < w->terms; term++) {
        real slope = 0, up = 0, down = 0;
        for (size_t i = 0; i < w->rows; i++) {
            const real x = w->z[i][0] * w->z[i][term], q = posed_quantile;
            if (fabsl(w->residuals[i]) > 1e-10) {
                slope -= x * (q - (w->residuals[i] < 0));
            } else {
                up += fmaxl(x * (1 - q), -x * q);
                down += fmaxl(x * q, x * (q - 1));
            }
        }
        if (slope + up < -1e-9 || down - slope < -1e-9)
            fail_msg("moving term %zu lowers the pinball loss", term);
    }
}

/* What the penalty multiplies a feature's coefficient by. */
static real penalty_unit(const posed *p, const weighted_rows *w, size_t term) {
    if (!has(p, STANDARDIZED_RIDGE) && !has(p, ELASTIC_NET))
        return 1;
    if (p->spreads)
        return p->spreads[term - 1];
    const real weight = product_of(w, NULL, 0, 0);
    const real mean = w->first ? 0 : product_of(w, NULL, 0, term) / weight;
    return sqrtl(product_of(w, NULL, term, term) / weight - mean * mean);
}

/* The Karush-Kuhn-Tucker conditions. For each term, the loss's slope downhill must be met by the
   penalty and the bound, which leaves an interval for the equality's multiplier times its factor.
 */
static void assert_stationary(const posed *p, const weighted_rows *w, const double *coefficients,
                              double alpha) {
    const real weight = product_of(w, NULL, 0, 0), ratio = posed_l1_ratio(p);
    const real l1 = alpha * ratio * weight;
    const real l2 = ratio > 0 ? alpha * (1 - ratio) * weight : has_penalty(p) ? alpha : 0;
    real least = -INFINITY, most = INFINITY, squares = 0, sum = 0; /* of the multiplier */
    for (size_t i = 0; i < w->rows; i++)
        squares += w->residuals[i] * w->residuals[i];
    for (size_t term = w->first; term < w->terms; term++) {
        const bool is_feature = term > 0 && term <= p->features;
        const real value = is_feature ? coefficients[term - 1] : 0;
        const real unit = is_feature ? penalty_unit(p, w, term) : 0;
        const real share =
            has(p, PENALTY_FACTORS) && is_feature ? posed_penalty_factors[(term - 1) % 3] : 1;
        real slope = -l2 * share * unit * unit * value;
        for (size_t i = 0; i < w->rows; i++)
            slope += w->loss_weights[i] * w->residuals[i] * w->z[i][term];
        const real slack =
            (iterates(p) ? 1e-8 : 1e-12) * sqrtl(squares * product_of(w, NULL, term, term));
        real low = slope - (value < 0 ? -l1 : l1) * share * unit - slack;
        const real high = slope - (value > 0 ? l1 : -l1) * share * unit + slack;
        if (has(p, BOUNDS) && term == 1) {
            assert_true(value <= posed_bound);
            low = value == posed_bound ? -INFINITY : low;
        }
        const real factor = has(p, EQUALITY) && is_feature ? posed_factors[term - 1] : 0;
        sum += factor * value;
        if (factor > 0) {
            least = fmaxl(least, low / factor);
            most = fminl(most, high / factor);
        }
        if (factor > 0 ? !(least <= most) : !(low <= 0 && high >= 0))
            fail_msg("term %zu, at %g, is not optimal: its slope is %g to %g", term, (double)value,
                     (double)low, (double)high);
    }
    if (has(p, EQUALITY))
        assert_close((double)sum, posed_value, 1e-12);
}

/* The inverse of sum |factor| z z', by Gauss and Jordan, restricted to the equality. */
static void find_bread(const posed *p, const weighted_rows *w, const real *factors, square b) {
    memset(b, 0, sizeof(square));
    for (size_t j = w->first; j < w->terms; j++)
        for (size_t k = w->first; k < w->terms; k++)
            b[j][k] = product_of(w, factors, j, k);
    for (size_t j = w->first; j < w->terms; j++) {
        const real pivot = b[j][j];
        b[j][j] = 1;
        for (size_t k = 0; k < w->terms; k++)
            b[j][k] /= pivot;
        for (size_t i = 0; i < w->terms; i++) {
            const real multiple = i == j ? 0 : b[i][j];
            b[i][j] -= multiple;
            for (size_t k = 0; k < w->terms; k++)
                b[i][k] -= multiple * b[j][k];
        }
    }
    real along[MOST_TERMS] = {0}, length = 0;
    for (size_t j = 0; j < w->terms; j++)
        for (size_t k = 0; k < p->features; k++)
            along[j] += b[j][1 + k] * posed_factors[k];
    for (size_t k = 0; k < p->features; k++)
        length += posed_factors[k] * along[1 + k];
    for (size_t j = 0; has(p, EQUALITY) && j < w->terms; j++)
        for (size_t k = 0; k < w->terms; k++)
            b[j][k] -= along[j] * along[k] / length;
}

static real dot(const real *a, const real *b, size_t count) {
    real sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += a[k] * b[k];
    return sum;
}

static real fitted_terms(const posed *p, const weighted_rows *w) {
    return (real)(w->terms - w->first - has(p, EQUALITY));
}

/* The noise's variance, with Huber's correction as in MASS's summary of rlm. For least squares
   every curvature is 1, and this is the residual sum of squares over its degrees of freedom. */
static real noise_variance(const posed *p, const weighted_rows *w) {
    const real n = (real)w->rows, k = fitted_terms(p, w);
    real squares = 0, mean = 0, variance = 0;
    for (size_t i = 0; i < w->rows; i++) {
        squares += powl(w->loss_weights[i] * w->residuals[i], 2);
        mean += w->curvatures[i] / n;
    }
    for (size_t i = 0; i < w->rows; i++)
        variance += powl(w->curvatures[i] - mean, 2) / (n - 1);
    return squares / (n - k) * powl((1 + k * variance / (n * mean * mean)) / mean, 2);
}

/* Each row's psi, over what HC2 or HC3 makes of its leverage in the last weighted step. */
static void find_scores(const posed *p, const weighted_rows *w, real *scores) {
    square step;
    find_bread(p, w, w->loss_weights, step);
    for (size_t i = 0; i < w->rows; i++) {
        real left = 1;
        for (size_t j = 0; j < w->terms; j++)
            left -= w->loss_weights[i] * w->z[i][j] * dot(step[j], w->z[i], w->terms);
        scores[i] = w->loss_weights[i] * w->residuals[i] /
                    (has(p, HC3)   ? left
                     : has(p, HC2) ? sqrtl(left)
                                   : 1);
    }
}

/* How far two rows may be correlated. Without a panel each is a period. */
static real correlation(const posed *p, const written_out *data, size_t a, size_t b) {
    if (has(p, CLUSTERS))
        return written_cell(data, a, REGION) == written_cell(data, b, REGION);
    if (!has(p, NEWEY_WEST) && !has_panel_errors(p))
        return a == b;
    if (has(p, PANEL_NEWEY_WEST) && written_cell(data, a, UNIT) != written_cell(data, b, UNIT))
        return 0;
    const real lag = has_panel_errors(p) ? written_cell(data, a, TIME) - written_cell(data, b, TIME)
                                         : (real)a - (real)b;
    return fmaxl(1 - fabsl(lag) / (LAGS + 1), 0);
}

static bool is_first_with(const written_out *data, size_t row, size_t variable) {
    size_t first = 0;
    while (written_cell(data, first, variable) != written_cell(data, row, variable))
        first++;
    return first == row;
}

/* The sum over pairs of rows of their influences on a term, times their correlation. */
static real sandwich_variance(const posed *p, const written_out *data, const weighted_rows *w,
                              const real *influences) {
    const real n = (real)w->rows, k = fitted_terms(p, w);
    const bool grouped = has(p, CLUSTERS) || has_panel_errors(p);
    real sum = 0, groups = 0;
    for (size_t a = 0; a < w->rows; a++) {
        for (size_t b = 0; b <= a; b++)
            sum += (a == b ? 1 : 2) * influences[a] * influences[b] * correlation(p, data, a, b);
        groups += grouped && is_first_with(data, a, has_panel_errors(p) ? TIME : REGION);
    }
    return sum * (has(p, HC1) ? n / (n - k)
                  : grouped   ? groups / (groups - 1) * (n - 1) / (n - k)
                              : 1);
}

/* Without a cluster, the estimates move by the others' bread times its scores. */
static void assert_jackknife_errors(const posed *p, const written_out *data, const weighted_rows *w,
                                    const double *errors) {
    real squares[MOST_TERMS] = {0}, clusters = 0;
    for (size_t row = 0; row < w->rows; row++) {
        real kept[ROWS], score[MOST_TERMS] = {0};
        square bread;
        if (!is_first_with(data, row, REGION))
            continue;
        for (size_t i = 0; i < w->rows; i++) {
            kept[i] = written_cell(data, i, REGION) != written_cell(data, row, REGION);
            for (size_t term = 0; term < w->terms; term++)
                score[term] += (1 - kept[i]) * w->z[i][term] * w->residuals[i];
        }
        find_bread(p, w, kept, bread);
        for (size_t term = 0; term < w->terms; term++)
            squares[term] += powl(dot(bread[term], score, w->terms), 2);
        clusters++;
    }
    for (size_t term = w->first + absorbs(p); term <= p->features; term++)
        assert_close(errors[term], (double)sqrtl(squares[term] * (clusters - 1) / clusters), 1e-9);
}

/* Two-stage least squares is least squares with the endogenous term replaced by its fit on the
   other terms and the instruments, but for the residuals. */
static void project_on_instruments(const posed *p, const written_out *data, weighted_rows *w) {
    weighted_rows stage = *w;
    real products[MOST_TERMS] = {0};
    square bread;
    stage.terms++;
    for (size_t i = 0; i < w->rows; i++) {
        stage.z[i][p->features] = w->z[i][0] * written_cell(data, i, TAX);
        stage.z[i][w->terms] = w->z[i][0] * written_cell(data, i, COST);
        for (size_t term = 0; term < stage.terms; term++)
            products[term] += stage.z[i][term] * w->z[i][p->features];
    }
    find_bread(p, &stage, NULL, bread);
    for (size_t i = 0; i < w->rows; i++) {
        w->z[i][p->features] = 0;
        for (size_t term = 0; term < stage.terms; term++)
            w->z[i][p->features] += stage.z[i][term] * dot(bread[term], products, stage.terms);
    }
}

static void assert_textbook_errors(const posed *p, const written_out *data, const weighted_rows *w,
                                   const double *errors) {
    const bool sandwich = p->uses & FROM_TO(HC0, PANEL_NEWEY_WEST);
    const real noise = has(p, KNOWN_VARIANCES) ? 1 : noise_variance(p, w);
    real scores[ROWS], influences[ROWS];
    square bread;
    find_scores(p, w, scores);
    find_bread(p, w, sandwich ? w->curvatures : NULL, bread);
    for (size_t term = w->first + absorbs(p); term <= p->features; term++) {
        for (size_t i = 0; i < w->rows; i++)
            influences[i] = scores[i] * dot(bread[term], w->z[i], w->terms);
        const real variance =
            sandwich ? sandwich_variance(p, data, w, influences) : noise * bread[term][term];
        assert_close(errors[term], (double)sqrtl(variance), iterates(p) ? 1e-7 : 1e-9);
    }
}

/* `data` has only rows that are present. A quantile's errors are held to R's in another test. */
static void assert_optimal(const posed *p, const written_out *data, const linreg_model *model,
                           double alpha) {
    assert_true(linreg_model_converged(model));
    for (size_t target = 0; target < p->targets; target++) {
        weighted_rows w;
        double errors[MOST_TERMS];
        weigh_rows(p, data, model, target, &w);
        if (has(p, INSTRUMENTS))
            project_on_instruments(p, data, &w);
        if (has(p, QUANTILE))
            assert_least_pinball(&w);
        else
            assert_stationary(p, &w, linreg_model_coefficients(model, target), alpha);
        if (is_given(p->abilities | LR_WITH(ERRORS),
                     linreg_model_term_stats(model, target, LINREG_TERM_STD_ERROR, errors,
                                             MOST_TERMS)) &&
            !has(p, QUANTILE))
            (has(p, JACKKNIFE) ? assert_jackknife_errors : assert_textbook_errors)(p, data, &w,
                                                                                   errors);
    }
}

#endif
