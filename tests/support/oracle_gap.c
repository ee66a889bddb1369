/* The dual point is the residual of v, the exact best coefficients that have w's zeros and signs.
   With c = X^T r at v, and any s that keeps the sum finite, the least objective is at least

       2 s y . r - s^2 |r|^2 - sum over j of max(s |c_j| - lasso, 0)^2 / ridge. */
#include "oracle_gap.h"

#include <math.h>
#include <mpfr.h>
#include <stdlib.h>

#define ROUND MPFR_RNDN

enum {
    BITS = 512
};

typedef struct {
    size_t n;     /* the features; y comes after them */
    mpfr_t *gram; /* (n + 1) x (n + 1) */
    mpfr_t *system, *v, *c;
    mpfr_t *s; /* scratch: 4 numbers */
} exact;

static mpfr_t *zeros(size_t count) {
    mpfr_t *array = malloc(count * sizeof *array);
    if (!array)
        abort();
    for (size_t k = 0; k < count; k++) {
        mpfr_init2(array[k], BITS);
        mpfr_set_zero(array[k], 1);
    }
    return array;
}

static void release(mpfr_t *array, size_t count) {
    for (size_t k = 0; k < count; k++)
        mpfr_clear(array[k]);
    free(array);
}

static mpfr_ptr at(const exact *e, mpfr_t *matrix, size_t i, size_t j) {
    return matrix[i * (e->n + 1) + j];
}

/* to -= a * b */
static void take_product(const exact *e, mpfr_ptr to, mpfr_ptr a, mpfr_ptr b) {
    mpfr_mul(e->s[3], a, b, ROUND);
    mpfr_sub(to, to, e->s[3], ROUND);
}

static double cell(const structured *data, size_t target, size_t row, size_t j) {
    return j < data->cols ? data->x[row * data->cols + j] : data->y[row * data->targets + target];
}

static void find_gram(const exact *e, const structured *data, size_t target, bool intercept) {
    mpfr_t *sums = e->c;
    for (size_t row = 0; row < data->rows; row++) {
        const double weight = data->weights ? data->weights[row] : 1;
        mpfr_add_d(e->s[0], e->s[0], weight, ROUND);
        for (size_t i = 0; i <= e->n && weight > 0; i++) {
            mpfr_set_d(e->s[1], weight, ROUND);
            mpfr_mul_d(e->s[1], e->s[1], cell(data, target, row, i), ROUND);
            mpfr_add(sums[i], sums[i], e->s[1], ROUND);
            for (size_t j = i; j <= e->n && !mpfr_zero_p(e->s[1]); j++) {
                mpfr_mul_d(e->s[2], e->s[1], cell(data, target, row, j), ROUND);
                mpfr_add(at(e, e->gram, i, j), at(e, e->gram, i, j), e->s[2], ROUND);
            }
        }
    }
    for (size_t i = 0; i <= e->n; i++) {
        mpfr_div(e->s[1], sums[i], e->s[0], ROUND);
        for (size_t j = i; j <= e->n; j++) {
            if (intercept)
                take_product(e, at(e, e->gram, i, j), e->s[1], sums[j]);
            mpfr_set(at(e, e->gram, j, i), at(e, e->gram, i, j), ROUND);
        }
    }
}

/* Gaussian elimination. A column that is held at 0, or is dependent, keeps a pivot of 0. */
static void eliminate(const exact *e, objective f, const double *w) {
    for (size_t i = 0; i < e->n; i++) {
        if (f.lasso > 0 && w[i] == 0)
            continue;
        for (size_t j = i; j <= e->n; j++)
            mpfr_set(at(e, e->system, i, j), at(e, e->gram, i, j), ROUND);
        mpfr_ptr pivot = at(e, e->system, i, i), right = at(e, e->system, i, e->n);
        mpfr_add_d(pivot, pivot, f.ridge, ROUND);
        mpfr_sub_d(right, right, copysign(f.lasso, w[i]), ROUND);
        for (size_t k = 0; k < i; k++) {
            if (mpfr_zero_p(at(e, e->system, k, k)))
                continue;
            mpfr_div(e->s[0], at(e, e->system, k, i), at(e, e->system, k, k), ROUND);
            for (size_t j = i; j <= e->n; j++)
                take_product(e, at(e, e->system, i, j), e->s[0], at(e, e->system, k, j));
        }
        if (mpfr_get_d(pivot, ROUND) < 1e-80 * (1 + mpfr_get_d(at(e, e->gram, i, i), ROUND)))
            mpfr_set_zero(pivot, 1);
    }
}

static void substitute_back(const exact *e) {
    for (size_t i = e->n; i-- > 0;) {
        mpfr_set_zero(e->v[i], 1);
        if (mpfr_zero_p(at(e, e->system, i, i)))
            continue;
        mpfr_set(e->v[i], at(e, e->system, i, e->n), ROUND);
        for (size_t j = i + 1; j < e->n; j++)
            take_product(e, e->v[i], at(e, e->system, i, j), e->v[j]);
        mpfr_div(e->v[i], e->v[i], at(e, e->system, i, i), ROUND);
    }
}

/* Sets c to [X y]^T r at v, and returns |r|^2. */
static double find_residual(const exact *e) {
    for (size_t i = 0; i <= e->n; i++) {
        mpfr_set(e->c[i], at(e, e->gram, i, e->n), ROUND);
        for (size_t j = 0; j < e->n; j++)
            take_product(e, e->c[i], at(e, e->gram, i, j), e->v[j]);
    }
    mpfr_set(e->s[0], e->c[e->n], ROUND);
    for (size_t j = 0; j < e->n; j++)
        take_product(e, e->s[0], e->c[j], e->v[j]);
    return fabs(mpfr_get_d(e->s[0], ROUND));
}

static double dual_value(const exact *e, objective f) {
    const double squares = find_residual(e);
    double s = 1, conjugates = 0;
    for (size_t j = 0; j < e->n; j++) {
        mpfr_abs(e->s[0], e->c[j], ROUND);
        mpfr_sub_d(e->s[0], e->s[0], f.lasso, ROUND);
        const double over = fmax(mpfr_get_d(e->s[0], ROUND), 0);
        if (f.ridge > 0)
            conjugates += over * over / f.ridge;
        if (f.lasso > 0)
            s = fmin(s, f.lasso / (f.lasso + over));
    }
    /* With a ridge there is a choice: s = 1, or one that leaves no conjugates. */
    const double along = mpfr_get_d(e->c[e->n], ROUND), scaled = 2 * s * along - s * s * squares;
    if (f.ridge == 0)
        return scaled;
    return fmax(2 * along - squares - conjugates, f.lasso > 0 ? scaled : 0);
}

duality_gap oracle_gap(const structured *data, size_t target, objective f, const double *w) {
    const size_t n = data->cols, square = (n + 1) * (n + 1);
    const exact e = {n, zeros(square), zeros(square), zeros(n), zeros(n + 1), zeros(4)};
    find_gram(&e, data, target, f.intercept);
    duality_gap result = {.terms = mpfr_get_d(at(&e, e.gram, n, n), ROUND)};
    for (size_t j = 0; j < n; j++) {
        mpfr_set_d(e.v[j], w[j], ROUND);
        result.value += f.ridge * w[j] * w[j] + 2 * f.lasso * fabs(w[j]);
        result.terms += w[j] * w[j] * mpfr_get_d(at(&e, e.gram, j, j), ROUND);
    }
    result.value += find_residual(&e);
    eliminate(&e, f, w);
    substitute_back(&e);
    result.gap = result.value - dual_value(&e, f);
    release(e.gram, square);
    release(e.system, square);
    release(e.v, n);
    release(e.c, n + 1);
    release(e.s, 4);
    return result;
}
