/* A new column of R comes from Gram-Schmidt against Q = A R^-1, which is never stored, so sparse
   columns stay sparse. The projection is repeated while it takes away most of what is left (Daniel,
   Gragg, Kaufman and Stewart, 1976), and the pivot is the length of the rest, not a difference of
   squares. So R is as good as QR would make it. A ridge is one more row for each feature. A column
   leaves by plane rotations. */
#include "solvers/subset_factor.h"

#include "linalg/triangle.h"

#include <float.h>

enum {
    MOST_PROJECTIONS = 6
};

linreg_status lr_subset_factor_init(lr_arena *arena, const lr_search *search, size_t capacity,
                                    lr_subset_factor *factor) {
    *factor = (lr_subset_factor){.search = search};
    factor->members.features = lr_take(arena, capacity, sizeof(size_t));
    factor->r = lr_mat_of(lr_take(arena, capacity, capacity * sizeof(double)), capacity, capacity);
    factor->shares = lr_take(arena, capacity, sizeof(double));
    factor->rest = lr_take(arena, search->op->vectors.length, sizeof(double));
    factor->work = lr_take(arena, capacity, sizeof(double));
    return arena->status;
}

/* R, for work that reads all of it. */
static lr_mat triangle(const lr_subset_factor *f) {
    const size_t count = f->members.count;
    lr_pulse_add(&f->search->op->pulse, count * count);
    return lr_part(f->r, 0, 0, count, count);
}

/* Sets the rest from the shares, and returns its length with the ridges' rows. It is not updated,
   because early shares can be huge and would leave their rounding behind. */
static double find_rest(const lr_subset_factor *f, size_t feature) {
    lr_operator *op = f->search->op;
    const double *ridges = f->search->ridges;
    memset(f->rest, 0, op->vectors.length * sizeof(double));
    lr_vector_add(&op->vectors, feature, 1, f->rest);
    lr_operator_add(op, f->members, -1, f->shares, f->rest);
    double squares = lr_kernels()->dot(f->rest, f->rest, op->vectors.length) + ridges[feature];
    for (size_t k = 0; k < f->members.count; k++)
        squares += ridges[f->members.features[k]] * f->shares[k] * f->shares[k];
    return sqrt(squares);
}

/* Adds to the shares the rest's projection on the members. */
static void project_rest(const lr_subset_factor *f) {
    lr_operator_dots(f->search->op, f->members, f->rest, f->work);
    for (size_t k = 0; k < f->members.count; k++)
        f->work[k] -= f->search->ridges[f->members.features[k]] * f->shares[k];
    lr_subset_solve(f, f->work);
    lr_kernels()->axpy(1, f->work, f->shares, f->members.count);
}

/* The length that the data's own rounding can give to the rest. */
static double noise_of_rest(const lr_subset_factor *f, size_t feature) {
    const lr_operator *op = f->search->op;
    double noise = lr_column_noise(&op->moments, feature, op->intercept);
    for (size_t k = 0; k < f->members.count; k++)
        noise = hypot(noise, f->shares[k] * lr_column_noise(&op->moments, f->members.features[k],
                                                            op->intercept));
    return noise;
}

bool lr_subset_project(const lr_subset_factor *factor, size_t feature) {
    const size_t count = factor->members.count;
    memset(factor->shares, 0, count * sizeof(double));
    double length = find_rest(factor, feature), before = INFINITY;
    const double least = DBL_EPSILON * length;
    for (int done = 0; done < MOST_PROJECTIONS && length < before / 2 && length > least; done++) {
        before = length;
        project_rest(factor);
        length = find_rest(factor, feature);
    }
    double *column = lr_col(factor->r, count); /* R times the shares, then the pivot */
    memset(column, 0, count * sizeof(double));
    for (size_t k = 0; k < count; k++)
        lr_kernels()->axpy(factor->shares[k], lr_col(factor->r, k), column, k + 1);
    column[count] = fmax(length, least);
    return length > noise_of_rest(factor, feature);
}

void lr_subset_append(lr_subset_factor *factor, size_t feature) {
    factor->members.features[factor->members.count++] = feature;
}

/* Without the column, each later one has a cell below the diagonal, which a rotation of two rows
   takes away. The shares and the work hold the rotations' cosines and sines. */
void lr_subset_remove(lr_subset_factor *factor, size_t place) {
    const lr_mat r = triangle(factor);
    double *cosines = factor->shares, *sines = factor->work;
    factor->members.count--;
    for (size_t k = place; k < factor->members.count; k++) {
        const double *from = lr_col(r, k + 1);
        double *to = lr_col(r, k), upper = from[place];
        memcpy(to, from, place * sizeof(double));
        for (size_t i = place; i < k; i++) {
            to[i] = cosines[i] * upper + sines[i] * from[i + 1];
            upper = cosines[i] * from[i + 1] - sines[i] * upper;
        }
        to[k] = hypot(upper, from[k + 1]);
        cosines[k] = upper / to[k];
        sines[k] = from[k + 1] / to[k];
        factor->members.features[k] = factor->members.features[k + 1];
    }
}

void lr_subset_solve(const lr_subset_factor *factor, double *v) {
    const lr_mat r = triangle(factor);
    lr_forward_solve(r, v);
    lr_back_solve(r, v);
}
