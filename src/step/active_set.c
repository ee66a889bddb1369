/* The active-set method of Lawson and Hanson (1974) for bounds, which is also that of Osborne,
   Presnell and Turlach (2000) for the lasso.

   The *members* are the variables between breakpoints. With all others held, the objective is a
   quadratic, and one Newton step finds its minimum. If a member reaches a breakpoint on the way,
   the step stops there, that member leaves, and another step is taken. Then the variables that most
   violate their conditions for optimality enter. Each entry lowers the objective, so no set comes
   twice, and the method ends at the answer.

   The steps use R, the Cholesky factor of the members' Gram matrix plus their ridges. Along a
   lasso's path it changes by only a few columns from one alpha to the next. Every step starts from
   the gradient of the residual itself, so it also mends the rounding errors of the one before.

   A column that depends on the members enters with a tiny pivot. Newton's step then runs along the
   dependence, where only the penalty changes, until a member leaves: an exchange, as in the simplex
   method.

   Equalities are eliminated beforehand (constrained.c). All that is left of them here is that a
   basic variable can stop a step too. Where many are at breakpoints, steps have length 0 and pivots
   could cycle. So each counts as an infinitesimal random *margin* short of its breakpoint, and
   every step lowers the objective by something (Charnes's perturbation, 1952). */
#include "step/active_set.h"

#include "linalg/linalg.h"
#include "linalg/triangle.h"
#include "summary/tolerances.h"

#include <stdlib.h>

enum {
    MOST_FULL_STEPS = 4, /* in a row; all but the first only mend rounding */
    MOST_PROJECTIONS = 6,
    WIDEST_BLOCK = 32,    /* columns that enter together */
    BLOCK_CELLS = 1 << 16 /* so that they stay in the cache */
};

/* A pivot from the Gram matrix is the root of a difference. Down to this share of its column's
   length, it keeps 10 digits. */
static const double least_pivot = 1e-3;

typedef struct lr_candidate {
    double size;
    size_t variable;
} candidate;

linreg_status lr_active_set_init(lr_arena *arena, lr_quadratic *q, size_t capacity,
                                 lr_active_set *set) {
    const size_t variables = q->columns->count, rows = q->columns->length;
    const size_t width = lr_min(lr_min(1 + BLOCK_CELLS / (1 + rows), WIDEST_BLOCK), capacity);
    *set = (lr_active_set){q, .row = SIZE_MAX};
    set->members.features = lr_take(arena, capacity, sizeof(size_t));
    set->is_member = lr_take_zeros(arena, variables, sizeof(bool));
    set->sides = lr_take_zeros(arena, variables, sizeof(double));
    set->margins = lr_take_zeros(arena, variables, sizeof(double));
    set->r = lr_mat_of(lr_take(arena, capacity, capacity * sizeof(double)), capacity, capacity);
    set->slopes = lr_take_zeros(arena, capacity, sizeof(double));
    set->step = lr_take(arena, capacity + q->ties.rows, sizeof(double));
    set->changes = lr_take_zeros(arena, capacity, sizeof(double));
    set->candidates = lr_take(arena, variables, sizeof(candidate));
    set->block = lr_take_mat(arena, rows, width);
    set->products = lr_take_mat(arena, capacity, width);
    set->shares = lr_take(arena, capacity, sizeof(double));
    set->rest = lr_take(arena, rows, sizeof(double));
    return arena->status;
}

/* The factor. */

/* v = (R^T R)^-1 v */
static void solve(const lr_active_set *set, double *v) {
    const lr_mat r = lr_part(set->r, 0, 0, set->members.count, set->members.count);
    lr_count_cells(set->q->columns, r.rows * r.rows);
    lr_cholesky_solve(r, v);
}

/* A variable at `zero` takes the side that its gradient points to. */
static void choose_side(const lr_active_set *set, size_t j) {
    const lr_quadratic *q = set->q;
    const lr_coordinate c = q->coordinates[j];
    set->sides[j] =
        lr_side(c, q->w[j] != c.zero ? q->w[j] - c.zero : lr_violation(q, j, q->gradient[j]));
}

/* Makes a member of the variable whose column of R has just been written. */
static void append(lr_active_set *set, size_t j) {
    choose_side(set, j);
    set->members.features[set->members.count++] = j;
    set->is_member[j] = true;
}

/* Without a member's column, each later one has a cell below the diagonal, which a rotation of two
   rows takes away. The shares and the step hold the rotations' cosines and sines. */
static void remove_member(lr_active_set *set, size_t place) {
    double *cosines = set->shares, *sines = set->step;
    set->is_member[set->members.features[place]] = false;
    set->members.count--;
    lr_count_cells(set->q->columns, (set->members.count - place) * set->members.count);
    for (size_t k = place; k < set->members.count; k++) {
        const double *from = lr_col(set->r, k + 1);
        double *to = lr_col(set->r, k), upper = from[place];
        memcpy(to, from, place * sizeof(double));
        for (size_t i = place; i < k; i++) {
            to[i] = cosines[i] * upper + sines[i] * from[i + 1];
            upper = cosines[i] * from[i + 1] - sines[i] * upper;
        }
        to[k] = hypot(upper, from[k + 1]);
        cosines[k] = upper / to[k];
        sines[k] = from[k + 1] / to[k];
        set->members.features[k] = set->members.features[k + 1];
        set->slopes[k] = set->slopes[k + 1];
        set->changes[k] = set->changes[k + 1];
    }
}

void lr_drop_members(lr_active_set *set) {
    while (set->members.count > 0)
        remove_member(set, set->members.count - 1);
}

/* One step of forward substitution: row i of the new columns of R, from `first` up to `end`. */
static void substitute(const lr_active_set *set, size_t i, size_t first, size_t end) {
    lr_vectors *columns = set->q->columns;
    const size_t j = set->members.features[i];
    const double *above = lr_col(set->r, i);
    for (size_t b = first; b < end; b++) {
        double *column = lr_col(set->products, b);
        const double product = lr_vector_dot(columns, j, lr_col(set->block, b));
        column[i] = (product - lr_kernels()->dot(above, column, i)) / above[i];
    }
    /* Most of them are in the cache. */
    lr_count_cells(columns, (end - first) * (lr_vector_cells(columns, j) + i) / 2);
}

static double squared_length(const lr_quadratic *q, size_t j) {
    return q->lengths[j] * q->lengths[j] + q->ridges[j];
}

/* Whether a pivot is far above the rounding of both the Gram matrix and the data. */
static bool is_clear(const lr_quadratic *q, size_t j, double squared_pivot) {
    const double share = least_pivot * least_pivot;
    return squared_pivot > share * squared_length(q, j) &&
           share * squared_pivot > q->noise[j] * q->noise[j];
}

/* Appends those of a block of candidates that are well clear of the members, by Cholesky's method.
   The members' columns are read once for the whole block. A tiny pivot would magnify the errors of
   all that follow, so then it appends none. */
static void append_block(lr_active_set *set, const candidate *candidates, size_t count) {
    const lr_quadratic *q = set->q;
    for (size_t k = 0; k < set->members.count; k++)
        if (!is_clear(q, set->members.features[k], pow(lr_col(set->r, k)[k], 2)))
            return;
    lr_mat_clear(lr_cols(set->block, 0, count));
    for (size_t b = 0; b < count; b++) {
        lr_vector_add(q->columns, candidates[b].variable, 1, lr_col(set->block, b));
        lr_vectors_centre(q->columns, lr_col(set->block, b));
    }
    for (size_t i = 0; i < set->members.count && lr_has_room(set); i++)
        substitute(set, i, 0, count);
    for (size_t b = 0; b < count && lr_has_room(set); b++) {
        const size_t j = candidates[b].variable, size = set->members.count;
        double *column = lr_col(set->products, b);
        const double squares = squared_length(q, j) - lr_kernels()->dot(column, column, size);
        if (!is_clear(q, j, squares))
            continue;
        column[size] = sqrt(squares);
        memcpy(lr_col(set->r, size), column, (size + 1) * sizeof(double));
        append(set, j);
        substitute(set, size, b + 1, count);
    }
}

/* Sets the rest from the shares, and returns its length with a row for each ridge. It is not
   updated, because early shares can be huge and would leave their rounding behind. */
static double find_rest(const lr_active_set *set, size_t j) {
    const lr_quadratic *q = set->q;
    memset(set->rest, 0, q->columns->length * sizeof(double));
    lr_vector_add(q->columns, j, 1, set->rest);
    lr_vectors_add(q->columns, set->members, -1, set->shares, set->rest);
    double squares = q->ridges[j];
    for (size_t k = 0; k < set->members.count; k++)
        squares += q->ridges[set->members.features[k]] * set->shares[k] * set->shares[k];
    return hypot(lr_norm(set->rest, q->columns->length), sqrt(squares));
}

/* Writes the next column of R for any variable, and returns whether that is independent of the
   members beyond the data's own rounding. This is Gram-Schmidt against Q = A R^-1, which is never
   stored. The projection is repeated while it takes away most of what is left (Daniel, Gragg,
   Kaufman and Stewart, 1976), and the pivot is the length of the rest, as good as QR's. */
static bool project(const lr_active_set *set, size_t j) {
    const lr_quadratic *q = set->q;
    const size_t count = set->members.count, *members = set->members.features;
    memset(set->shares, 0, count * sizeof(double));
    double length = find_rest(set, j), before = INFINITY;
    const double least = length > 0 ? 2 * LR_ROUNDOFF * length : 1 / (LR_LARGE * LR_LARGE);
    for (int done = 0; done < MOST_PROJECTIONS && length < before / 2 && length > least; done++) {
        before = length;
        lr_vectors_dot(q->columns, set->members, set->rest, set->step);
        for (size_t k = 0; k < count; k++)
            set->step[k] -= q->ridges[members[k]] * set->shares[k];
        solve(set, set->step);
        lr_kernels()->axpy(1, set->step, set->shares, count);
        length = find_rest(set, j);
    }
    double *column = lr_col(set->r, count);
    memset(column, 0, count * sizeof(double));
    for (size_t k = 0; k < count; k++) {
        lr_kernels()->axpy(set->shares[k], lr_col(set->r, k), column, k + 1);
        set->step[k] = set->shares[k] * q->noise[members[k]];
    }
    column[count] = fmax(length, least);
    return length > hypot(q->noise[j], lr_norm(set->step, count));
}

static int larger_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size)
                              : (a->variable > b->variable) - (a->variable < b->variable);
}

void lr_take_members(lr_active_set *set) {
    const lr_quadratic *q = set->q;
    size_t count = set->full_steps = 0;
    for (size_t k = set->members.count; k-- > 0;) {
        const size_t j = set->members.features[k];
        if (lr_is_at_breakpoint(q->coordinates[j], q->w[j]))
            remove_member(set, k);
        else
            choose_side(set, j);
    }
    for (size_t k = 0; k < q->working.count; k++) {
        const size_t j = q->working.features[k];
        if (!set->is_member[j] && !lr_is_at_breakpoint(q->coordinates[j], q->w[j]))
            set->candidates[count++] = (candidate){fabs(q->w[j]) * q->lengths[j], j};
    }
    qsort(set->candidates, count, sizeof(candidate), larger_first);
    for (size_t b = 0; b < count && !set->careful && lr_has_room(set); b += set->block.cols)
        append_block(set, set->candidates + b, lr_min(count - b, set->block.cols));
    for (size_t b = 0; b < count; b++) {
        const size_t j = set->candidates[b].variable;
        if (set->careful && lr_has_room(set) && project(set, j))
            append(set, j);
        if (set->is_member[j])
            continue;
        const double held = lr_clamp(q->coordinates[j], 0, 0);
        lr_vector_add(q->columns, j, q->w[j] - held, q->residual);
        q->w[j] = held;
    }
}

/* Newton's steps. */

/* The gradient at which a member is at its minimum. */
static double penalty_slope(const lr_active_set *set, size_t j) {
    const lr_coordinate c = set->q->coordinates[j];
    return set->sides[j] * c.lasso - c.linear + set->q->ridges[j] * set->q->w[j];
}

/* Sets the slopes from the gradient, and returns whether all are well within what is allowed. */
static bool find_slopes(const lr_active_set *set) {
    bool settled = true;
    for (size_t k = 0; k < set->members.count; k++) {
        const size_t j = set->members.features[k];
        set->slopes[k] = set->q->gradient[j] - penalty_slope(set, j);
        settled &= 2 * fabs(set->slopes[k]) <= set->q->allowed[j];
    }
    return settled;
}

/* The variable at a place in the step. */
static size_t variable_at(const lr_active_set *set, size_t k) {
    const size_t count = set->members.count;
    return k < count ? set->members.features[k] : set->q->basic[k - count];
}

/* Newton's step, and then the basic variables' own, which is 0 where it is only rounding. */
static void find_step(const lr_active_set *set) {
    const size_t count = set->members.count;
    memcpy(set->step, set->slopes, count * sizeof(double));
    solve(set, set->step);
    for (size_t i = 0; i < set->q->ties.rows; i++) {
        double move = 0, terms = 0;
        for (size_t k = 0; k < count; k++) {
            const double term = lr_col(set->q->ties, set->members.features[k])[i] * set->step[k];
            move -= term;
            terms += fabs(term);
        }
        set->step[count + i] = fabs(move) > LR_SUM_ERROR * terms ? move : 0;
    }
}

/* The breakpoint that the variable at a place meets next along the step. It may be infinite. */
static double breakpoint_ahead(const lr_active_set *set, size_t k) {
    const size_t j = variable_at(set, k);
    return lr_clamp(set->q->coordinates[j], set->sides[j], copysign(INFINITY, set->step[k]));
}

/* The share of the step that takes the variable at a place there. */
static double reach_at(const lr_active_set *set, size_t k) {
    return fabs((breakpoint_ahead(set, k) - set->q->w[variable_at(set, k)]) / set->step[k]);
}

/* Goes along Newton's step until a variable reaches a breakpoint, and returns that one's place; or
   SIZE_MAX if none does. The margins decide a dead heat, and after them the last member wins, which
   is the cheapest to remove. The slopes shrink in proportion, so the data isn't read. */
static size_t advance(const lr_active_set *set) {
    const lr_quadratic *q = set->q;
    const size_t count = set->members.count, places = count + q->ties.rows;
    size_t first = SIZE_MAX;
    double length = 1, in_margins = INFINITY;
    find_step(set);
    for (size_t k = 0; k < places; k++) {
        const double reach = reach_at(set, k);
        const double margin = set->margins[variable_at(set, k)] / fabs(set->step[k]);
        if (reach < length || (reach == length && margin <= in_margins)) {
            length = reach;
            in_margins = margin;
            first = k;
        }
    }
    for (size_t k = 0; k < places; k++) {
        const size_t j = variable_at(set, k);
        const double moved = q->w[j] + length * set->step[k];
        if (length == 0)
            set->margins[j] += (reach_at(set, k) == 0 ? -1 : 1) * in_margins * fabs(set->step[k]);
        q->w[j] = k == first ? breakpoint_ahead(set, k)
                             : lr_clamp(q->coordinates[j], set->sides[j], moved);
    }
    for (size_t k = 0; k < count; k++) {
        set->changes[k] += length * set->step[k];
        set->slopes[k] *= 1 - length;
    }
    return first;
}

/* Ends a move at the row of a basic variable, which the member with the largest tie should take. */
static void block_at(lr_active_set *set, size_t row) {
    const lr_mat ties = set->q->ties;
    set->row = row;
    set->blocked = true;
    set->entering = set->members.features[0];
    for (size_t k = 1; k < set->members.count; k++)
        if (fabs(lr_col(ties, set->members.features[k])[row]) >
            fabs(lr_col(ties, set->entering)[row]))
            set->entering = set->members.features[k];
}

void lr_minimise_members(lr_active_set *set) {
    const lr_quadratic *q = set->q;
    (void)find_slopes(set);
    memset(set->changes, 0, set->members.count * sizeof(double));
    size_t k = advance(set);
    for (; k < set->members.count && q->columns->arena->status == LINREG_OK; k = advance(set)) {
        lr_vector_add(q->columns, set->members.features[k], -set->changes[k], q->residual);
        remove_member(set, k);
    }
    lr_vectors_add(q->columns, set->members, -1, set->changes, q->residual);
    if (k != SIZE_MAX && k >= set->members.count)
        block_at(set, k - set->members.count);
}

/* Entries. */

/* Lets in those of the worst violators that are clear of the members. Returns whether any moved. */
static bool enter_block(lr_active_set *set, size_t count) {
    const size_t before = set->members.count;
    double were[WIDEST_BLOCK];
    for (size_t b = 0; b < count; b++)
        were[b] = set->q->w[set->candidates[b].variable];
    append_block(set, set->candidates, count);
    if (set->members.count > before)
        lr_minimise_members(set);
    bool moved = set->members.count != before;
    for (size_t b = 0; b < count; b++)
        moved |= set->q->w[set->candidates[b].variable] != were[b];
    return moved;
}

/* Projects a column, and gives it the gradient that it has once the members' slopes are exactly 0.
   That is free of their rounding, which a nearly dependent column would magnify. Returns whether it
   is still a violator. */
static bool is_worth_entering(const lr_active_set *set, size_t j) {
    const lr_quadratic *q = set->q;
    const bool independent = project(set, j);
    double product =
        independent ? lr_kernels()->dot(set->rest, q->residual, q->columns->length) : 0;
    double terms = 0;
    for (size_t k = 0; k < set->members.count; k++) {
        const double term = set->shares[k] * penalty_slope(set, set->members.features[k]);
        product += term;
        terms += fabs(term);
    }
    q->gradient[j] = product;
    const double pivot = lr_col(set->r, set->members.count)[set->members.count];
    return fabs(lr_violation(q, j, product)) - q->allowed[j] / 2 >
           (independent ? q->least_gain * pivot : q->least_saving * terms);
}

/* Lets in the variable that was last projected, unless it should become basic instead. Such a pivot
   takes no notice of the margins, so a stalled search makes none. */
static void enter_alone(lr_active_set *set, size_t j) {
    const lr_quadratic *q = set->q;
    double largest = LR_LARGEST_TIE;
    for (size_t i = 0; i < q->ties.rows && !set->stalled; i++)
        if (fabs(lr_col(q->ties, j)[i]) > largest) {
            largest = fabs(lr_col(q->ties, j)[i]);
            set->row = i;
        }
    set->entering = j;
    set->blocked = false;
    for (size_t k = 0; k < set->members.count; k++)
        q->gradient[set->members.features[k]] = penalty_slope(set, set->members.features[k]);
    append(set, j);
    if (set->row == SIZE_MAX)
        lr_minimise_members(set);
}

/* Lets in a block of the worst violators, or if none of those moves, the worst whose violation is
   more than rounding. Returns whether any entered. */
static bool enter_violators(lr_active_set *set) {
    const lr_quadratic *q = set->q;
    size_t count = 0, gainful = 0;
    for (size_t k = 0; k < q->working.count; k++) {
        const size_t j = q->working.features[k];
        const double violation = fabs(lr_violation(q, j, q->gradient[j]));
        if (set->is_member[j] || !(violation > q->allowed[j]))
            continue;
        const double gain = violation / sqrt(squared_length(q, j)); /* at the least */
        set->candidates[count++] = (candidate){gain, j};
        gainful += gain > q->least_gain;
    }
    qsort(set->candidates, count, sizeof(candidate), larger_first);
    if (gainful > 0 && !set->careful && q->ties.rows == 0 &&
        enter_block(set, lr_min(gainful, set->block.cols)))
        return true;
    for (size_t b = 0; b < count && lr_has_room(set); b++)
        if (is_worth_entering(set, set->candidates[b].variable)) {
            enter_alone(set, set->candidates[b].variable);
            return true;
        }
    return false;
}

bool lr_active_set_move(lr_active_set *set) {
    set->row = SIZE_MAX;
    set->settled = find_slopes(set);
    if (!set->settled && set->full_steps++ < (set->is_rough ? 1 : MOST_FULL_STEPS)) {
        lr_minimise_members(set);
        return true;
    }
    set->full_steps = 0;
    return lr_has_room(set) && enter_violators(set);
}
