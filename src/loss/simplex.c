/* The simplex method of Barrodale and Roberts, "An Improved Algorithm for Discrete l1 Linear
   Approximation" (1973), for any quantile.

   An edge lets one row of the basis go, up or down, and keeps the others. Along it the objective is
   convex and piecewise linear: its slope rises at each row that the fit crosses. Take the steepest
   edge as far as the row where the slope turns, and let that row into the basis. Where no edge goes
   down, the vertex is the minimum. */
#include "loss/simplex.h"

#include "linalg/linalg.h"
#include "loss/order.h"

typedef struct {
    const lr_program *program;
    lr_vertex *vertex;
    double *residuals, *rates; /* of each row; the fit's, along an edge */
    lr_keyed *heap;
    double *gradient; /* downhill, from the pull and the rows outside the basis */
    double *noise;    /* its rounding */
    double *row;
} walk;

static void read_row(lr_mat q, size_t i, double *row) {
    for (size_t j = 0; j < q.cols; j++)
        row[j] = lr_col(q, j)[i];
}

static void find_residuals(const lr_program *program, double *residuals) {
    memcpy(residuals, program->y, program->q.rows * sizeof(double));
    lr_gemv(-1, program->q, LR_AS_IS, program->d, 1, residuals);
}

/* Gram-Schmidt: adds a row to the first `count` orthonormal columns, if `least` of it is new. */
static bool adds_direction(lr_mat q, size_t i, double least, lr_mat directions, size_t count) {
    const lr_kernel_set *kernels = lr_kernels();
    double *v = lr_col(directions, count);
    read_row(q, i, v);
    const double whole = lr_norm(v, q.cols);
    for (size_t k = 0; k < 2 * count; k++) {
        const double *direction = lr_col(directions, k % count);
        kernels->axpy(-kernels->dot(direction, v, q.cols), direction, v, q.cols);
    }
    const double rest = lr_norm(v, q.cols);
    for (size_t j = 0; rest > 0 && j < q.cols; j++)
        v[j] /= rest;
    return rest > least * whole;
}

linreg_status lr_nearest_vertex(const lr_program *program, lr_vertex *vertex) {
    lr_arena *arena = program->plane->arena;
    const lr_mat q = program->q;
    const lr_mark mark = lr_arena_mark(arena);
    double *residuals = lr_take(arena, q.rows, sizeof(double));
    lr_keyed *heap = lr_take(arena, q.rows, sizeof(lr_keyed));
    LR_TRY(arena->status);
    find_residuals(program, residuals);
    size_t count = 0;
    for (int digits = 12; digits <= 48 && count < q.cols; digits += 12) {
        for (size_t i = 0; i < q.rows; i++)
            heap[i] = (lr_keyed){fabs(residuals[i]), i};
        lr_heap_make(heap, q.rows);
        for (size_t left = q.rows; left > 0 && count < q.cols;) {
            const size_t i = lr_heap_pop(heap, &left).row;
            if (adds_direction(q, i, ldexp(1, -digits), vertex->inverse, count))
                vertex->basis[count++] = i;
        }
    }
    vertex->found = count == q.cols;
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* The inverse, d and the residuals, from the basis alone. */
static linreg_status solve_basis(const walk *at) {
    const lr_program *program = at->program;
    const lr_vertex *vertex = at->vertex;
    lr_arena *arena = program->plane->arena;
    const size_t terms = program->q.cols;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat rows = lr_take_mat(arena, terms, terms);
    LR_TRY(arena->status);
    lr_mat_clear(vertex->inverse);
    for (size_t k = 0; k < terms; k++) {
        lr_col(vertex->inverse, k)[k] = 1;
        at->row[k] = program->y[vertex->basis[k]];
        for (size_t j = 0; j < terms; j++)
            lr_col(rows, j)[k] = lr_col(program->q, j)[vertex->basis[k]];
    }
    LR_TRY(lr_dgels(arena, rows, vertex->inverse));
    lr_gemv(1, vertex->inverse, LR_AS_IS, at->row, 0, program->d);
    find_residuals(program, at->residuals);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* How hard a row on one side pulls the fit up. */
static double pull_of(const lr_program *program, size_t i, int side) {
    return side == 0 ? 0 : program->costs[i] * (program->quantile - (side < 0));
}

static void find_gradient(const walk *at) {
    const lr_program *program = at->program;
    const lr_mat q = program->q;
    for (size_t i = 0; i < q.rows; i++)
        at->rates[i] = pull_of(program, i, at->vertex->sides[i]);
    for (size_t j = 0; j < q.cols; j++) {
        double terms = fabs(program->pull[j]);
        for (size_t i = 0; i < q.rows; i++)
            terms += fabs(at->rates[i] * lr_col(q, j)[i]);
        at->gradient[j] = program->pull[j] + lr_kernels()->dot(at->rates, lr_col(q, j), q.rows);
        at->noise[j] = 0x1p-48 * terms;
    }
}

static void set_side(const walk *at, size_t i, int side) {
    const lr_program *program = at->program;
    const double change = pull_of(program, i, side) - pull_of(program, i, at->vertex->sides[i]);
    for (size_t j = 0; j < program->q.cols; j++)
        at->gradient[j] += change * lr_col(program->q, j)[i];
    at->vertex->sides[i] = (signed char)side;
}

typedef struct {
    size_t place; /* in the basis, of the row that is let go */
    int side;     /* where it ends up */
    double fall;  /* the objective's, for a unit of that row's residual, beyond rounding */
} edge;

static edge steepest_edge(const walk *at) {
    const size_t terms = at->program->q.cols;
    edge best = {0};
    double steepest = 0;
    for (size_t k = 0; k < terms; k++) {
        const double *direction = lr_col(at->vertex->inverse, k);
        const double gain = lr_kernels()->dot(at->gradient, direction, terms);
        const int side = gain > 0 ? -1 : 1;
        double fall = fabs(gain) - fabs(pull_of(at->program, at->vertex->basis[k], side));
        for (size_t j = 0; j < terms; j++)
            fall -= at->noise[j] * fabs(direction[j]);
        if (fall > 0 && fall / lr_norm(direction, terms) > steepest) {
            steepest = fall / lr_norm(direction, terms);
            best = (edge){k, side, fall};
        }
    }
    return best;
}

/* Goes down an edge, and returns the row where it ends; or LINREG_NOWHERE if it never does. */
static size_t follow_edge(const walk *at, edge down) {
    const lr_program *program = at->program;
    const lr_mat q = program->q;
    const signed char *sides = at->vertex->sides;
    lr_gemv(-down.side, q, LR_AS_IS, lr_col(at->vertex->inverse, down.place), 0, at->rates);
    size_t count = 0;
    for (size_t i = 0; i < q.rows; i++) {
        at->heap[count] = (lr_keyed){at->residuals[i] / at->rates[i], i};
        count += sides[i] * at->rates[i] > 0;
    }
    lr_heap_make(at->heap, count);
    while (count > 0) {
        const lr_keyed next = lr_heap_pop(at->heap, &count);
        down.fall -= program->costs[next.row] * fabs(at->rates[next.row]);
        set_side(at, next.row, down.fall > 0 ? -sides[next.row] : 0);
        if (!(down.fall > 0)) {
            lr_kernels()->axpy(-fmax(next.key, 0), at->rates, at->residuals, q.rows);
            return next.row;
        }
    }
    return LINREG_NOWHERE;
}

static void exchange(const walk *at, edge down, size_t entering) {
    const lr_mat inverse = at->vertex->inverse;
    double *pivots = lr_col(inverse, down.place);
    set_side(at, at->vertex->basis[down.place], down.side);
    at->vertex->basis[down.place] = entering;
    read_row(at->program->q, entering, at->row);
    const double pivot = lr_kernels()->dot(at->row, pivots, inverse.rows);
    for (size_t j = 0; j < inverse.rows; j++)
        pivots[j] /= pivot;
    for (size_t k = 0; k < inverse.cols; k++)
        if (k != down.place)
            lr_kernels()->axpy(-lr_kernels()->dot(at->row, lr_col(inverse, k), inverse.rows),
                               pivots, lr_col(inverse, k), inverse.rows);
}

/* Updates drift, so all is worked out afresh every so often, and before the minimum is believed. */
static linreg_status descend(const walk *at) {
    const lr_program *program = at->program;
    for (at->vertex->found = false; !at->vertex->found;) {
        find_gradient(at);
        edge down = steepest_edge(at);
        at->vertex->found = down.fall == 0;
        for (size_t pivots = 0; down.fall > 0 && pivots < 16 + program->q.cols; pivots++) {
            const size_t entering =
                lr_has_iterations(program) ? follow_edge(at, down) : LINREG_NOWHERE;
            if (entering == LINREG_NOWHERE)
                return solve_basis(at);
            exchange(at, down, entering);
            LR_TRY(lr_plane_count(program->plane, program->limit));
            down = steepest_edge(at);
        }
        if (!at->vertex->found)
            LR_TRY(solve_basis(at));
    }
    return LINREG_OK;
}

linreg_status lr_simplex(const lr_program *program, lr_vertex *vertex) {
    lr_arena *arena = program->plane->arena;
    const lr_mat q = program->q;
    const lr_mark mark = lr_arena_mark(arena);
    walk at = {.program = program, .vertex = vertex};
    at.residuals = lr_take(arena, q.rows, sizeof(double));
    at.rates = lr_take(arena, q.rows, sizeof(double));
    at.heap = lr_take(arena, q.rows, sizeof(lr_keyed));
    at.gradient = lr_take(arena, q.cols, sizeof(double));
    at.noise = lr_take(arena, q.cols, sizeof(double));
    at.row = lr_take(arena, q.cols, sizeof(double));
    LR_TRY(arena->status);
    LR_TRY(solve_basis(&at));
    for (size_t i = 0; i < q.rows; i++)
        vertex->sides[i] = at.residuals[i] > 0 ? 1 : -1;
    for (size_t k = 0; k < q.cols; k++)
        vertex->sides[vertex->basis[k]] = 0;
    LR_TRY(descend(&at));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}
