/* The linear programme of quantile regression, solved in two stages.

   An interior point method comes near the minimum. It is the Frisch-Newton method of Portnoy and
   Koenker, "The Gaussian Hare and the Laplacian Tortoise" (1997), with Mehrotra's predictor and
   corrector. Each residual is split as above - below, both positive. Each row has a dual a between
   0 and 1, and the sum of cost (a - 1 + quantile) q must cancel the gradient from outside. At the
   minimum a below = 0 and (1 - a) above = 0. Newton's method holds both products at a value mu that
   falls to 0, and each of its steps is a weighted least-squares fit. Its passes over the rows go by
   chunks, on several threads.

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

#include <float.h>

enum {
    MOST_STEPS = 60, /* of the interior point method */
    CHUNK = 256,     /* rows that it works on at a time, in the cache */
    MOST_TASKS = 16,
    LEAST_TASK_ROWS = 2048
};

/* The interior point method sees residuals in units of a typical one. It cuts them off at the first
   size, and stops telling them apart at the second, since in an exact fit they all vanish. */
static const double most_size = 0x1p16, least_size = 0x1p-26;

/* How near to 0 or 1 a dual may start, and the length of a step that shows there is no minimum. */
static const double least_dual = 0x1p-20, runaway = 0x1p100;

/* A bound on the rounding of a gradient, over the sum of its terms' sizes: 16 roundings. */
static const double gradient_rounding = 0x1p-48;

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

/* ---- The interior point method ---- */

/* How much of a step keeps a, and the parts of the residuals, inside their ranges. */
typedef struct {
    double dual, primal;
} lengths;

/* What the passes over the rows add up. */
typedef struct {
    double gap, sizes; /* of the residuals, times their costs */
    lengths most;
    double *right; /* the right side of Newton's equations */
    lr_mat gram;   /* and the upper triangle of their matrix */
    lr_mat room;
} totals;

/* A value of each kind for each row of a chunk. */
typedef struct {
    double a[CHUNK], below[CHUNK], above[CHUNK];
} point;

typedef struct {
    point at, step;
    double weights[CHUNK];
} chunk;

typedef struct path {
    const lr_programme *lp;
    chunk *chunks;
    double mu;
    lengths taken;
    double *balance, *d_step; /* what the sum of cost a q must be, and the step of d */
    /* A pass gives this each chunk, with the programme of its rows alone. */
    void (*visit)(const struct path *p, const lr_programme *lp, chunk *c, totals *sums);
    size_t tasks, workers;
    totals total, slots[MOST_TASKS];
} path;

/* The duality gap and the residuals' sizes, after the part of the step that is taken. */
static void measure(const path *p, const lr_programme *lp, chunk *c, totals *sums) {
    double products[CHUNK], sizes[CHUNK];
    for (size_t i = 0; i < lp->q.rows; i++) {
        const double a = c->at.a[i] + p->taken.dual * c->step.a[i];
        const double below = c->at.below[i] + p->taken.primal * c->step.below[i];
        const double above = c->at.above[i] + p->taken.primal * c->step.above[i];
        products[i] = a * below + (1 - a) * above;
        sizes[i] = least_size + (fabs(above - below) < 1 ? fabs(above - below) : 1);
    }
    sums->gap += lr_kernels()->dot(products, lp->costs, lp->q.rows);
    sums->sizes += lr_kernels()->dot(sizes, lp->costs, lp->q.rows);
}

/* Begins Newton's step toward products of mu, less the second-order terms of the step before. */
static void aim(const path *p, const lr_programme *lp, chunk *c, totals *sums) {
    point *at = &c->at, *step = &c->step;
    double work[CHUNK];
    for (size_t i = 0; i < lp->q.rows; i++) {
        step->below[i] = (p->mu - step->a[i] * step->below[i]) / at->a[i] - at->below[i];
        step->above[i] = (p->mu + step->a[i] * step->above[i]) / (1 - at->a[i]) - at->above[i];
        work[i] = lp->costs[i] * (at->a[i] + c->weights[i] * (step->below[i] - step->above[i]));
    }
    add_rows(lp, 1, work, sums->right);
}

/* Takes the last step, weighs the rows, and aims again. */
static void move(const path *p, const lr_programme *lp, chunk *c, totals *sums) {
    const lr_mat q = lp->q, room = lr_part(sums->room, 0, 0, lr_round_up(q.rows, LR_PAD), q.cols);
    double roots[CHUNK] = {0};
    for (size_t i = 0; i < q.rows; i++) {
        const double a = c->at.a[i] += p->taken.dual * c->step.a[i];
        c->at.below[i] += p->taken.primal * c->step.below[i];
        c->at.above[i] += p->taken.primal * c->step.above[i];
        c->step.a[i] = 0;
        c->weights[i] = a * (1 - a) / (c->at.below[i] * (1 - a) + c->at.above[i] * a);
        roots[i] = sqrt(c->weights[i] * lp->costs[i]);
    }
    for (size_t k = 0; !lp->places && k < q.cols; k++)
        for (size_t i = 0; i < room.rows; i++)
            lr_col(room, k)[i] = lr_col(q, k)[i] * roots[i];
    if (!lp->places)
        lr_kernels()->gram(room, sums->gram, &(lr_ahead){0});
    for (size_t i = 0; lp->places && i < q.rows; i++)
        for (size_t k = 0; k < q.cols; k++)
            add_row(lp, i, roots[i] * roots[i] * lr_col(q, k)[i],
                    lr_col(sums->gram, term_at(lp, i, k)));
    aim(p, lp, c, sums);
}

/* Completes the step from that of d, and finds how much of it can be taken. */
static void complete(const path *p, const lr_programme *lp, chunk *c, totals *sums) {
    point *at = &c->at, *step = &c->step;
    lengths most = sums->most;
    multiply(lp, 1, p->d_step, step->a);
    for (size_t i = 0; i < lp->q.rows; i++) {
        step->a[i] = c->weights[i] * (step->below[i] - step->above[i] - step->a[i]);
        step->below[i] -= at->below[i] * step->a[i] / at->a[i];
        step->above[i] += at->above[i] * step->a[i] / (1 - at->a[i]);
    }
    for (size_t i = 0; i < lp->q.rows; i++) {
        const double a = at->a[i] + most.dual * step->a[i];
        if (a < 0 || a > 1)
            most.dual = ((a > 1) - at->a[i]) / step->a[i];
        if (at->below[i] + most.primal * step->below[i] < 0)
            most.primal = -at->below[i] / step->below[i];
        if (at->above[i] + most.primal * step->above[i] < 0)
            most.primal = -at->above[i] / step->above[i];
    }
    sums->most = most;
}

static totals cleared(const path *p, totals sums) {
    memset(sums.right, 0, p->lp->terms * sizeof(double));
    if (p->visit == move)
        lr_mat_clear(sums.gram);
    return (totals){0, 0, {2, 2}, sums.right, sums.gram, sums.room};
}

static void run_task(void *context, size_t task, size_t worker, size_t slot) {
    (void)worker;
    path *p = context;
    const size_t rows = p->lp->q.rows, chunks = lr_divide_up(rows, CHUNK);
    totals sums = cleared(p, p->slots[slot]);
    for (size_t k = task * chunks / p->tasks; k < (task + 1) * chunks / p->tasks; k++) {
        lr_programme part = *p->lp;
        part.q = lr_part(part.q, k * CHUNK, 0, lr_min(CHUNK, rows - k * CHUNK), part.q.cols);
        part.places = part.places ? part.places + k * CHUNK : NULL;
        part.costs += k * CHUNK;
        p->visit(p, &part, &p->chunks[k], &sums);
    }
    p->slots[slot] = sums;
}

static void collect(void *context, size_t slot) {
    path *p = context;
    totals *to = &p->total, from = p->slots[slot];
    to->gap += from.gap;
    to->sizes += from.sizes;
    to->most =
        (lengths){fmin(to->most.dual, from.most.dual), fmin(to->most.primal, from.most.primal)};
    lr_kernels()->axpy(1, from.right, to->right, p->lp->terms);
    if (p->visit == move)
        lr_kernels()->axpy(1, from.gram.values, to->gram.values, to->gram.stride * to->gram.cols);
}

static const totals *make_pass(path *p, void (*visit)(const path *, const lr_programme *, chunk *,
                                                      totals *)) {
    p->visit = visit;
    p->total = cleared(p, p->total);
    (void)lr_parallel(&(lr_loop){p->tasks, p->workers, run_task, collect, .context = p}, NULL);
    return &p->total;
}

/* Solves for the step that was aimed at. It stops just short of the ranges' ends. */
static void find_step(path *p) {
    for (size_t j = 0; j < p->lp->terms; j++)
        p->d_step[j] = p->total.right[j] - p->balance[j];
    lr_cholesky_solve(p->total.gram, p->d_step);
    const lengths most = make_pass(p, complete)->most;
    p->taken = (lengths){fmin(0.9995 * most.dual, 1), fmin(0.9995 * most.primal, 1)};
}

/* A task has enough rows to outweigh adding up its matrix. */
static linreg_status open_path(lr_arena *arena, const lr_programme *lp, path *p) {
    const size_t terms = lp->terms, least = LEAST_TASK_ROWS + 8 * terms * terms / lp->q.cols;
    *p = (path){lp, lr_take_zeros(arena, lr_divide_up(lp->q.rows, CHUNK), sizeof(chunk)), .mu = 0};
    p->balance = lr_take_zeros(arena, terms, sizeof(double));
    p->d_step = lr_take(arena, terms, sizeof(double));
    p->tasks = lr_min(1 + lp->q.rows / least, MOST_TASKS);
    p->workers = lr_min(lp->fit->training->controls.run.threads, p->tasks);
    for (size_t k = 0; k <= lr_min(lr_loop_slots(p->workers), p->tasks); k++) {
        totals *sums = k ? &p->slots[k - 1] : &p->total;
        sums->right = lr_take(arena, terms, sizeof(double));
        sums->gram = lr_take_mat(arena, lr_round_up(terms, LR_PAD), terms);
        sums->gram.rows = terms;
        sums->room = lr_take_mat(arena, CHUNK + LR_PAD, k ? lp->q.cols : 0);
    }
    return arena->status;
}

/* Moves d from 0 until it is near enough to tell which rows the answer passes through. Residuals
   near 0 lie about a typical one over the rows apart, so a gap below that tells them apart. A gross
   y would slow the method down, and only its sign matters. `sizes` is scratch for the rows. */
static linreg_status approach_minimum(const lr_programme *lp, double *sizes) {
    const size_t rows = lp->q.rows;
    path p;
    LR_TRY(open_path(lp->fit->arena, lp, &p));
    double cost = 0;
    for (size_t i = 0; i < rows; i++) {
        sizes[i] = fabs(lp->y[i]);
        cost += lp->costs[i];
    }
    const double unit = fmax(lr_select(sizes, rows, rows - 1 - rows / 4), DBL_MIN);
    const double a = lr_is_zero(lp->outside, lp->terms)
                         ? fmin(fmax(1 - lp->quantile, least_dual), 1 - least_dual)
                         : 0.5;
    for (size_t i = 0; i < rows; i++) {
        point *at = &p.chunks[i / CHUNK].at;
        const double size = fmin(fabs(lp->y[i]) / unit, most_size);
        at->a[i % CHUNK] = a;
        at->above[i % CHUNK] = 0.5 + (lp->y[i] > 0 ? size : 0);
        at->below[i % CHUNK] = 0.5 + (lp->y[i] > 0 ? 0 : size);
    }
    lr_kernels()->axpy(-1, lp->outside, p.balance, lp->terms);
    add_rows(lp, 1 - lp->quantile, lp->costs, p.balance);
    for (int steps = 0; steps < MOST_STEPS && has_iterations(lp); steps++) {
        const double gap = make_pass(&p, measure)->gap;
        p.mu = 0;
        if (!(gap > 0.1 * p.total.sizes / (double)rows) || !lr_cholesky(make_pass(&p, move)->gram))
            break;
        find_step(&p);
        p.mu = pow(fmin(make_pass(&p, measure)->gap / gap, 1), 3) * gap / (2 * cost);
        make_pass(&p, aim);
        find_step(&p);
        if (!(lr_norm(p.d_step, lp->terms) < runaway))
            break; /* the rows can't cancel the gradient from outside */
        lr_kernels()->axpy(p.taken.primal * unit, p.d_step, lp->d, lp->terms);
        LR_TRY(lr_count_iteration(lp->fit));
    }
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
        at->rounding[j] = gradient_rounding * fabs(lp->outside[j]);
    }
    for (size_t i = 0; i < lp->q.rows; i++) {
        at->rates[i] = force_of(lp, i, lp->sides[i]);
        for (size_t k = 0; k < lp->q.cols; k++)
            at->rounding[term_at(lp, i, k)] +=
                gradient_rounding * fabs(at->rates[i] * lr_col(lp->q, k)[i]);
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
    walk at = {.lp = lp};
    at.residuals = lr_take(arena, rows, sizeof(double));
    at.rates = lr_take(arena, rows, sizeof(double));
    at.heap = lr_take(arena, rows, sizeof(keyed_row));
    at.gradient = lr_take(arena, lp->terms, sizeof(double));
    at.rounding = lr_take(arena, lp->terms, sizeof(double));
    at.work = lr_take(arena, lp->terms, sizeof(double));
    LR_TRY(arena->status);
    if (afresh) {
        const lr_mark mark = lr_arena_mark(arena);
        LR_TRY(approach_minimum(lp, at.rates));
        lr_arena_rewind(arena, mark);
        LR_TRY(choose_basis(&at));
        if (!lp->found)
            return LINREG_OK;
    }
    LR_TRY(solve_basis(&at));
    for (size_t i = 0; i < rows; i++)
        lp->sides[i] = at.residuals[i] > 0 ? 1 : -1;
    for (size_t k = 0; k < lp->terms; k++)
        lp->sides[lp->basis[k]] = 0;
    return descend(&at);
}
