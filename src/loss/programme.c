/* The linear programme of quantile regression, solved in two stages.

   An interior point method comes near the minimum. It is the Frisch-Newton method of Portnoy and
   Koenker, "The Gaussian Hare and the Laplacian Tortoise" (1997), with Mehrotra's predictor and
   corrector. Each residual is split as above - below, both positive. Each row has a dual a between
   0 and 1, and the sum of cost (a - 1 + quantile) q must cancel the gradient from outside. At the
   minimum a below = 0 and (1 - a) above = 0. Newton's method holds both products at a value mu that
   falls to 0, and each of its steps is a weighted least-squares fit.

   The simplex method goes on to the vertex. It is that of Barrodale and Roberts, "An Improved
   Algorithm for Discrete l1 Linear Approximation" (1973), for any quantile. An edge lets one row of
   the basis go, up or down, and keeps the others. Along it the objective is convex and piecewise
   linear: its slope rises at each row that the fit crosses. Take the steepest edge as far as the
   row where the slope turns, and let that row into the basis. Where no edge goes down, the vertex
   is the minimum. */
#include "loss/programme.h"

#include "base/order.h"
#include "linalg/linalg.h"
#include "linalg/triangle.h"

enum {
    MOST_STEPS = 60, /* of the interior point method */
    CHUNK = 256      /* rows that are weighted at a time for the Gram kernel */
};

static bool has_iterations(const lr_programme *lp) {
    return lp->fit->iterations < lp->fit->most_iterations;
}

/* ---- Products with the rows, dense or sparse ---- */

static size_t term_at(const lr_programme *lp, size_t i, size_t k) {
    return lp->places ? lp->places[k * lp->q.stride + i] : k;
}

/* to += factor q_i */
static void add_row(const lr_programme *lp, size_t i, double factor, double *to) {
    for (size_t k = 0; k < lp->q.cols; k++)
        to[term_at(lp, i, k)] += factor * lr_col(lp->q, k)[i];
}

static double row_times(const lr_programme *lp, size_t i, const double *v) {
    double sum = 0;
    for (size_t k = 0; k < lp->q.cols; k++)
        sum += lr_col(lp->q, k)[i] * v[term_at(lp, i, k)];
    return sum;
}

/* out = factor Q v. BLAS would wake its threads for these two, and they spin for long afterwards.
 */
static void multiply(const lr_programme *lp, double factor, const double *v, double *out) {
    for (size_t i = 0; i < lp->q.rows; i++)
        out[i] = lp->places ? factor * row_times(lp, i, v) : 0;
    for (size_t k = 0; !lp->places && k < lp->terms; k++)
        lr_kernels()->axpy(factor * v[k], lr_col(lp->q, k), out, lp->q.rows);
}

/* to += factor Q^T v */
static void add_rows(const lr_programme *lp, double factor, const double *v, double *to) {
    for (size_t i = 0; lp->places && i < lp->q.rows; i++)
        add_row(lp, i, factor * v[i], to);
    for (size_t k = 0; !lp->places && k < lp->terms; k++)
        to[k] += factor * lr_kernels()->dot(lr_col(lp->q, k), v, lp->q.rows);
}

/* The upper triangle of the Gram matrix of the rows, each times its root. */
static void find_gram(const lr_programme *lp, const double *roots, lr_mat chunk, lr_mat gram) {
    const lr_mat q = lp->q;
    lr_mat_clear(gram);
    for (size_t first = 0; !lp->places && first < q.rows; first += CHUNK) {
        chunk.rows = lr_round_up(lr_min(CHUNK, q.rows - first), LR_PAD);
        for (size_t j = 0; j < q.cols; j++)
            for (size_t i = 0; i < chunk.rows; i++)
                lr_col(chunk, j)[i] = lr_col(q, j)[first + i] * roots[first + i];
        lr_kernels()->gram(chunk, gram, &(lr_ahead){0});
    }
    for (size_t i = 0; lp->places && i < q.rows; i++)
        for (size_t k = 0; k < q.cols; k++)
            add_row(lp, i, roots[i] * roots[i] * lr_col(q, k)[i], lr_col(gram, term_at(lp, i, k)));
}

/* ---- The interior point method ---- */

/* A value of each kind for each row. */
typedef struct {
    double *a, *below, *above;
} point;

typedef struct {
    const lr_programme *lp;
    size_t rows;
    double unit; /* of y: a typical residual */
    point at, step;
    double *weights, *work;
    double *balance, *d_step; /* what the sum of cost a q must be, and the step of d */
    lr_mat gram, chunk;
} path;

/* A gross y would slow the method down, and only its sign matters. */
static void start(path *p) {
    const lr_programme *lp = p->lp;
    const size_t terms = lp->terms;
    for (size_t i = 0; i < p->rows; i++)
        p->work[i] = fabs(lp->y[i]);
    p->unit = fmax(lr_select(p->work, p->rows, p->rows - 1 - p->rows / 4), 0x1p-1022);
    const double a = lr_norm(lp->outside, terms) > 0 ? 0.5 : 1 - lp->quantile;
    for (size_t i = 0; i < p->rows; i++) {
        const double size = fmin(fabs(lp->y[i]) / p->unit, 0x1p16);
        p->at.a[i] = fmin(fmax(a, 0x1p-20), 1 - 0x1p-20);
        p->at.above[i] = 0.5 + (lp->y[i] > 0 ? size : 0);
        p->at.below[i] = 0.5 + (lp->y[i] > 0 ? 0 : size);
    }
    lr_kernels()->axpy(-1, lp->outside, p->balance, terms);
    add_rows(lp, 1 - lp->quantile, lp->costs, p->balance);
}

static bool factor(const path *p) {

    const point at = p->at;
    for (size_t i = 0; i < p->rows; i++) {
        p->weights[i] =
            at.a[i] * (1 - at.a[i]) / (at.below[i] * (1 - at.a[i]) + at.above[i] * at.a[i]);
        p->work[i] = sqrt(p->weights[i] * p->lp->costs[i]);
    }
    find_gram(p->lp, p->work, p->chunk, p->gram);
    return lr_cholesky(p->gram);
}

/* Newton's step toward products of mu, less the second-order terms of the step before. */
static void find_step(const path *p, double mu) {
    const lr_programme *lp = p->lp;
    const point at = p->at, step = p->step;
    for (size_t i = 0; i < p->rows; i++) {
        step.below[i] = (mu - step.a[i] * step.below[i]) / at.a[i] - at.below[i];
        step.above[i] = (mu + step.a[i] * step.above[i]) / (1 - at.a[i]) - at.above[i];
    }
    for (size_t i = 0; i < p->rows; i++)
        p->work[i] = lp->costs[i] * (at.a[i] + p->weights[i] * (step.below[i] - step.above[i]));
    lr_kernels()->copy(p->balance, false, lp->terms, -1, 0, p->d_step);
    add_rows(lp, 1, p->work, p->d_step);
    lr_forward_solve(p->gram, p->d_step);
    lr_back_solve(p->gram, p->d_step);
    multiply(lp, 1, p->d_step, p->work);
    for (size_t i = 0; i < p->rows; i++)
        step.a[i] = p->weights[i] * (step.below[i] - step.above[i] - p->work[i]);
    for (size_t i = 0; i < p->rows; i++) {
        step.below[i] -= at.below[i] * step.a[i] / at.a[i];
        step.above[i] += at.above[i] * step.a[i] / (1 - at.a[i]);
    }
}

/* How much of a step keeps a, and the parts of the residuals, inside their ranges. */
typedef struct {
    double dual, primal;
} lengths;

static lengths find_lengths(const path *p) {
    const point at = p->at, step = p->step;
    lengths most = {2, 2};
    for (size_t i = 0; i < p->rows; i++) {
        const double a = at.a[i] + most.dual * step.a[i];
        if (a < 0 || a > 1)
            most.dual = ((a > 1) - at.a[i]) / step.a[i];
        if (at.below[i] + most.primal * step.below[i] < 0)
            most.primal = -at.below[i] / step.below[i];
        if (at.above[i] + most.primal * step.above[i] < 0)
            most.primal = -at.above[i] / step.above[i];
    }
    return (lengths){fmin(0.9995 * most.dual, 1), fmin(0.9995 * most.primal, 1)};
}

/* The duality gap after some of the step. */
static double gap_after(const path *p, lengths taken) {
    const point at = p->at, step = p->step;
    for (size_t i = 0; i < p->rows; i++) {
        const double a = at.a[i] + taken.dual * step.a[i];
        p->work[i] = a * (at.below[i] + taken.primal * step.below[i]) +
                     (1 - a) * (at.above[i] + taken.primal * step.above[i]);
    }
    return lr_kernels()->dot(p->work, p->lp->costs, p->rows);
}

/* Residuals near 0 lie about a typical one over the rows apart, so a gap below that tells them
   apart. In an exact fit they all vanish with the gap. */
static bool is_near(const path *p, double gap) {
    for (size_t i = 0; i < p->rows; i++) {
        const double size = fabs(p->at.above[i] - p->at.below[i]);
        p->work[i] = size < 1 ? size + 0x1p-26 : 1;
    }
    return !(gap > 0.1 * lr_kernels()->dot(p->work, p->lp->costs, p->rows) / (double)p->rows);
}

static linreg_status follow(const path *p) {
    const lr_programme *lp = p->lp;
    const lr_kernel_set *kernels = lr_kernels();
    double cost = 0;
    for (size_t i = 0; i < p->rows; i++)
        cost += lp->costs[i];
    for (int steps = 0; steps < MOST_STEPS && has_iterations(lp); steps++) {
        const double gap = gap_after(p, (lengths){0, 0});
        if (is_near(p, gap) || !factor(p))
            break;
        memset(p->step.a, 0, p->rows * sizeof(double));
        find_step(p, 0);
        const double shrinkage = fmin(gap_after(p, find_lengths(p)) / gap, 1);
        find_step(p, shrinkage * shrinkage * shrinkage * gap / (2 * cost));
        const lengths taken = find_lengths(p);
        if (!(lr_norm(p->d_step, lp->terms) < 0x1p100))
            break; /* the rows can't cancel the gradient from outside */
        kernels->axpy(taken.dual, p->step.a, p->at.a, p->rows);
        kernels->axpy(taken.primal, p->step.below, p->at.below, p->rows);
        kernels->axpy(taken.primal, p->step.above, p->at.above, p->rows);
        kernels->axpy(taken.primal * p->unit, p->d_step, lp->d, lp->terms);
        LR_TRY(lr_count_iteration(lp->fit));
    }
    return LINREG_OK;
}

/* Moves d from 0 until it is near enough to tell which rows the answer passes through. */
static linreg_status approach_minimum(const lr_programme *lp) {
    lr_arena *arena = lp->fit->arena;
    const size_t terms = lp->terms;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat room = lr_take_mat(arena, lp->q.stride, 8);
    path p = {.lp = lp, .rows = lp->q.rows};
    p.balance = lr_take_zeros(arena, terms, sizeof(double));
    p.d_step = lr_take(arena, terms, sizeof(double));
    p.gram = lr_take_mat(arena, lr_round_up(terms, LR_PAD), terms);
    p.chunk = lr_take_mat(arena, CHUNK + LR_PAD, lp->q.cols);
    LR_TRY(arena->status);
    p.gram.rows = terms;
    p.at = (point){lr_col(room, 0), lr_col(room, 1), lr_col(room, 2)};
    p.step = (point){lr_col(room, 3), lr_col(room, 4), lr_col(room, 5)};
    p.weights = lr_col(room, 6);
    p.work = lr_col(room, 7);
    start(&p);
    LR_TRY(follow(&p));
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* ---- The simplex method ---- */

/* A binary heap gives the nearest few rows without sorting them all. */
typedef struct {
    double key;
    size_t row;
} keyed_row;

static void sift_down(keyed_row *heap, size_t count, size_t place) {
    const keyed_row item = heap[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1].key < heap[child].key;
        if (!(heap[child].key < item.key))
            break;
        heap[place] = heap[child];
    }
    heap[place] = item;
}

static void make_heap(keyed_row *heap, size_t count) {
    for (size_t place = count / 2; place-- > 0;)
        sift_down(heap, count, place);
}

static keyed_row pop_least(keyed_row *heap, size_t *count) {
    const keyed_row least = heap[0];
    heap[0] = heap[--*count];
    sift_down(heap, *count, 0);
    return least;
}

typedef struct {
    lr_programme *lp;
    double *residuals, *rates; /* of each row; the fit's, along an edge */
    keyed_row *heap;
    double *gradient; /* downhill, of all the rows but those of the basis */
    double *rounding; /* a bound on its error */
    double *work;     /* a value for each term */
} walk;

static void find_residuals(const walk *at) {
    multiply(at->lp, -1, at->lp->d, at->residuals);
    lr_kernels()->axpy(1, at->lp->y, at->residuals, at->lp->q.rows);
}

/* Writes a row in the coordinates of the basis. */
static void express_row(const walk *at, size_t i) {
    for (size_t k = 0; k < at->lp->terms; k++)
        at->work[k] = row_times(at->lp, i, lr_col(at->lp->inverse, k));
}

/* Puts the row that was last expressed at a place in the basis, by a step of Gauss and Jordan. */
static void pivot(const walk *at, size_t i, size_t place) {
    const lr_mat inverse = at->lp->inverse;
    double *pivots = lr_col(inverse, place);
    at->lp->basis[place] = i;
    for (size_t j = 0; j < inverse.rows; j++)
        pivots[j] /= at->work[place];
    for (size_t k = 0; k < inverse.cols; k++)
        if (k != place && at->work[k] != 0)
            lr_kernels()->axpy(-at->work[k], pivots, lr_col(inverse, k), inverse.rows);
}

static void set_identity(lr_mat a) {
    lr_mat_clear(a);
    for (size_t k = 0; k < a.cols; k++)
        lr_col(a, k)[k] = 1;
}

/* The empty place in the basis where a row has its largest pivot, if that is more than `least` of
   its length; or else LINREG_NOWHERE. */
static size_t place_for(const walk *at, size_t i, double least) {
    const lr_programme *lp = at->lp;
    size_t best = LINREG_NOWHERE;
    double largest = 0;
    for (size_t k = 0; k < lp->q.cols; k++)
        largest = fmax(largest, least * fabs(lr_col(lp->q, k)[i]));
    express_row(at, i);
    for (size_t k = 0; k < lp->terms; k++)
        if (lp->basis[k] == LINREG_NOWHERE && fabs(at->work[k]) > largest)
            largest = fabs(at->work[best = k]);
    return best;
}

/* Fills the basis with the independent rows that are nearest to d, if there are enough. Rows that
   are only barely independent wait for a later round. */
static linreg_status choose_basis(const walk *at) {
    lr_programme *lp = at->lp;
    size_t count = 0;
    find_residuals(at);
    set_identity(lp->inverse);
    for (size_t k = 0; k < lp->terms; k++)
        lp->basis[k] = LINREG_NOWHERE;
    for (int digits = 12; digits <= 48 && count < lp->terms; digits += 12) {
        for (size_t i = 0; i < lp->q.rows; i++)
            at->heap[i] = (keyed_row){fabs(at->residuals[i]), i};
        make_heap(at->heap, lp->q.rows);
        for (size_t left = lp->q.rows; left > 0 && count < lp->terms;) {
            const size_t i = pop_least(at->heap, &left).row,
                         place = place_for(at, i, ldexp(1, -digits));
            LR_TRY(lr_progress(lp->fit->arena, 2 * (double)(lp->terms * lp->q.cols)));
            if (place == LINREG_NOWHERE)
                continue;
            pivot(at, i, place);
            count++;
        }
    }
    lp->found = count == lp->terms;
    return LINREG_OK;
}

/* The inverse, d and the residuals, from the basis alone. */
static linreg_status solve_basis(const walk *at) {
    const lr_programme *lp = at->lp;

    lr_arena *arena = lp->fit->arena;
    const size_t terms = lp->terms;
    const lr_mark mark = lr_arena_mark(arena);
    const lr_mat rows = lr_take_mat(arena, terms, terms);
    LR_TRY(arena->status);
    set_identity(lp->inverse);
    for (size_t k = 0; k < terms; k++) {
        const size_t i = lp->basis[k];
        at->work[k] = lp->y[i];
        for (size_t j = 0; j < lp->q.cols; j++)
            lr_col(rows, term_at(lp, i, j))[k] += lr_col(lp->q, j)[i];
    }
    LR_TRY(lr_dgels(arena, rows, lp->inverse));
    lr_gemv(1, lp->inverse, LR_AS_IS, at->work, 0, lp->d);
    find_residuals(at);
    lr_arena_rewind(arena, mark);
    return LINREG_OK;
}

/* How fast a row's loss falls as the fit rises there. */
static double force_of(const lr_programme *lp, size_t i, int side) {
    return side == 0 ? 0 : lp->costs[i] * (lp->quantile - (side < 0));
}

static void find_gradient(const walk *at) {
    const lr_programme *lp = at->lp;
    for (size_t j = 0; j < lp->terms; j++) {
        at->gradient[j] = lp->outside[j];
        at->rounding[j] = 0x1p-48 * fabs(lp->outside[j]);
    }
    for (size_t i = 0; i < lp->q.rows; i++) {
        at->rates[i] = force_of(lp, i, lp->sides[i]);
        for (size_t k = 0; k < lp->q.cols; k++)
            at->rounding[term_at(lp, i, k)] += 0x1p-48 * fabs(at->rates[i] * lr_col(lp->q, k)[i]);
    }
    add_rows(lp, 1, at->rates, at->gradient);
}

static void set_side(const walk *at, size_t i, int side) {
    const lr_programme *lp = at->lp;
    add_row(lp, i, force_of(lp, i, side) - force_of(lp, i, lp->sides[i]), at->gradient);
    lp->sides[i] = (signed char)side;
}

typedef struct {
    size_t place; /* in the basis, of the row that is let go */
    int side;     /* where it ends up */
    double fall;  /* the objective's, for a unit of that row's residual, beyond rounding */
} edge;

static edge steepest_edge(const walk *at) {
    const size_t terms = at->lp->terms;
    edge best = {0};
    double steepest = 0;
    for (size_t k = 0; k < terms; k++) {
        const double *direction = lr_col(at->lp->inverse, k);
        const double gain = lr_kernels()->dot(at->gradient, direction, terms);
        const int side = gain > 0 ? -1 : 1;
        double fall = fabs(gain) - fabs(force_of(at->lp, at->lp->basis[k], side));
        for (size_t j = 0; j < terms; j++)
            fall -= at->rounding[j] * fabs(direction[j]);
        if (fall > 0 && fall / lr_norm(direction, terms) > steepest) {
            steepest = fall / lr_norm(direction, terms);
            best = (edge){k, side, fall};
        }
    }
    return best;
}

/* Goes down an edge, and returns the row where it ends; or LINREG_NOWHERE if it never does. */
static size_t follow_edge(const walk *at, edge down) {
    const lr_programme *lp = at->lp;
    const lr_mat q = lp->q;
    const signed char *sides = at->lp->sides;
    multiply(lp, -down.side, lr_col(lp->inverse, down.place), at->rates);
    size_t count = 0;
    for (size_t i = 0; i < q.rows; i++) {
        at->heap[count] = (keyed_row){at->residuals[i] / at->rates[i], i};
        count += sides[i] * at->rates[i] > 0;
    }
    make_heap(at->heap, count);
    while (count > 0) {
        const keyed_row next = pop_least(at->heap, &count);
        down.fall -= lp->costs[next.row] * fabs(at->rates[next.row]);
        set_side(at, next.row, down.fall > 0 ? -sides[next.row] : 0);
        if (!(down.fall > 0)) {
            lr_kernels()->axpy(-fmax(next.key, 0), at->rates, at->residuals, q.rows);
            return next.row;
        }
    }
    return LINREG_NOWHERE;
}

/* Updates drift, so all is worked out afresh every so often, and before the minimum is believed. */
static linreg_status descend(const walk *at) {
    const lr_programme *lp = at->lp;
    for (at->lp->found = false; !at->lp->found;) {
        find_gradient(at);
        edge down = steepest_edge(at);
        at->lp->found = down.fall == 0;
        for (size_t pivots = 0; down.fall > 0 && pivots < 16 + lp->terms; pivots++) {
            const size_t entering = has_iterations(lp) ? follow_edge(at, down) : LINREG_NOWHERE;
            if (entering == LINREG_NOWHERE)
                return solve_basis(at);
            set_side(at, lp->basis[down.place], down.side);
            express_row(at, entering);
            pivot(at, entering, down.place);
            LR_TRY(lr_count_iteration(lp->fit));
            down = steepest_edge(at);
        }
        if (!at->lp->found)
            LR_TRY(solve_basis(at));
    }
    return LINREG_OK;
}

linreg_status lr_solve_programme(lr_programme *lp, bool afresh) {
    lr_arena *arena = lp->fit->arena;
    const size_t rows = lp->q.rows;
    if (rows < lp->terms)
        return LINREG_OK;
    if (afresh)
        LR_TRY(approach_minimum(lp));
    walk at = {.lp = lp};
    at.residuals = lr_take(arena, rows, sizeof(double));
    at.rates = lr_take(arena, rows, sizeof(double));
    at.heap = lr_take(arena, rows, sizeof(keyed_row));
    at.gradient = lr_take(arena, lp->terms, sizeof(double));
    at.rounding = lr_take(arena, lp->terms, sizeof(double));
    at.work = lr_take(arena, lp->terms, sizeof(double));
    LR_TRY(arena->status);
    if (afresh)
        LR_TRY(choose_basis(&at));
    if (afresh && !lp->found)
        return LINREG_OK;
    LR_TRY(solve_basis(&at));
    for (size_t i = 0; i < rows; i++)
        lp->sides[i] = at.residuals[i] > 0 ? 1 : -1;
    for (size_t k = 0; k < lp->terms; k++)
        lp->sides[lp->basis[k]] = 0;
    return descend(&at);
}
