/* A new column of R comes from Gram-Schmidt against Q = A R^-1, which is never stored, so sparse
   columns stay sparse. The projection is repeated while it takes away most of what is left (Daniel,
   Gragg, Kaufman and Stewart, 1976), and the pivot is the length of the rest, not a difference of
   squares. So R is as good as QR would make it. A ridge is one more row for each feature. A column
   leaves by plane rotations. */
#include "iterative/subset_factor.h"

#include "linalg/triangle.h"

#include <float.h>

enum {
    MOST_PROJECTIONS = 4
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

/* Takes from the rest its projection on the members, and adds that to the shares and to R's next
   column. Returns the length of what is left, with the ridges' rows. */
static double project_rest(const lr_subset_factor *f, size_t feature) {
    lr_operator *op = f->search->op;
    const double *ridges = f->search->ridges;
    const size_t count = f->members.count, *members = f->members.features;
    const lr_mat r = triangle(f);
    lr_operator_dots(op, f->members, f->rest, f->work);
    for (size_t k = 0; k < count; k++)
        f->work[k] -= ridges[members[k]] * f->shares[k];
    lr_forward_solve(r, f->work);
    lr_kernels()->axpy(1, f->work, lr_col(f->r, count), count);
    lr_back_solve(r, f->work);
    lr_operator_add(op, f->members, -1, f->work, f->rest);
    double squares = lr_kernels()->dot(f->rest, f->rest, op->vectors.length) + ridges[feature];
    for (size_t k = 0; k < count; k++) {
        f->shares[k] += f->work[k];
        squares += ridges[members[k]] * f->shares[k] * f->shares[k];
    }
    return sqrt(squares);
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
    lr_operator *op = factor->search->op;
    const size_t count = factor->members.count;
    double *column = lr_col(factor->r, count);
    memset(column, 0, count * sizeof(double));
    memset(factor->shares, 0, count * sizeof(double));
    memset(factor->rest, 0, op->vectors.length * sizeof(double));
    lr_operator_add(op, (lr_subset){&feature, 1}, 1, &(double){1}, factor->rest);
    double length = 1 / sqrt(factor->search->per_curvature[feature]), before = INFINITY;
    const double least = DBL_EPSILON * length;
    for (int done = 0; done < MOST_PROJECTIONS && length < before / 2 && length > least; done++) {
        before = length;
        length = project_rest(factor, feature);
    }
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
